"""How often the depth ruler is found, and how exactly, on real screens and on simulated ones.

    CIMT_DATA=DATA PYTHONPATH=Testing python Testing/validation/ruler.py [--count 30] [--seed 12]

A ruler is right when its spacing is within 1 % of the truth. Any other ruler that is reported makes a picture wrong.
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from support.ruler_screens import (
    DEVELOPMENT_STYLES,
    LEFT_OUT_STYLES,
    RulerScreen,
    RulerStyle,
    exported,
    ruler_screen,
)

from CIMTAnalysisLib.clip import read_clip
from CIMTAnalysisLib.stages.ruler import find_rulers

TICKS_MM = {
    "dicom/duplex.dcm": 50,
    "dicom/palette-16bit-split-screen.dcm": 10,
    "dicom/palette-rle-two-regions.dcm": 10,
    "dicom/ybr422-linear-probe.dcm": 5,
    "ecg-loops/toshiba-1.dcm": 10,
    "ecg-loops/toshiba-2.dcm": 10,
    "ecg-loops/toshiba-3.dcm": 10,
}
"""Files whose header gives the truth."""
TICKS_PX = {
    "dicom/BIGENDIAN": 22.4,
    "dicom/jpeg2000-uncalibrated.dcm": 78.0,
    "dicom/resized-after-calibration.dcm": 9.8,
    "loops/brachial.mov": 33.8,
}
"""Files without a calibration. Their spacing is model-labelled, from enlarged pictures."""
SLANTED = ["dicom/jpeg-lossless.dcm", "dicom/jpegls-frozen-ecg.dcm", "dicom/negative-delta-*", "ecg-loops/hp-*"]
"""Cardiac sectors with ticks along their slanted edge, which the search does not look for."""


def cyprus_spacing_mm(path: Path) -> float:
    return float((path.parents[1] / "CF" / f"{path.stem}_CF.txt").read_text())


def cyprus(data: Path) -> Iterator[RulerScreen]:
    for path in sorted(data.glob("cyprus/images/*")):
        yield RulerScreen(read_clip(path).frames[0], 5 / cyprus_spacing_mm(path))


def other_scanners(data: Path) -> Iterator[RulerScreen]:
    for name in [*TICKS_MM, *TICKS_PX]:
        clip = read_clip(data / name)
        yield RulerScreen(clip.frames[0].copy(), TICKS_PX.get(name) or TICKS_MM[name] / clip.spacing_mm[1])


def without_ruler(data: Path, patterns: list[str]) -> Iterator[RulerScreen]:
    return (RulerScreen(read_clip(path).frames[0], None) for pattern in patterns for path in sorted(data.glob(pattern)))


def simulated(data: Path, style: RulerStyle | None, count: int, seed: list[int]) -> Iterator[RulerScreen]:
    """Every second screen shows real tissue, and every fifth is a frame of an MPEG-4 video."""
    tissues = sorted(data.glob("plaque/images/*"))
    for index in range(count):
        rng = np.random.default_rng([*seed, index])
        tissue = read_clip(tissues[rng.integers(len(tissues))]).frames[0][:, 120:-60] if index % 2 else None
        screen = ruler_screen(rng, style, tissue)
        yield through_video(screen) if index % 5 == 0 else exported(screen, rng)


def through_video(screen: RulerScreen) -> RulerScreen:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "screen.mp4")
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 25, screen.picture.shape[::-1], False)
        for _ in range(2):
            writer.write(screen.picture)
        writer.release()
        return RulerScreen(read_clip(path).frames[-1], screen.tick_px)


def score(name: str, screens: Iterable[RulerScreen]) -> None:
    counts, errors, times_ms = Counter(), [0.0], []
    for screen in screens:
        start = time.process_time()
        rulers = find_rulers(screen.picture)
        times_ms.append(1000 * (time.process_time() - start))
        off = [abs(ruler.tick_px / screen.tick_px - 1) if screen.tick_px else np.inf for ruler in rulers]
        verdict = "none" if not rulers else "right" if max(off) <= 0.01 else "wrong"
        counts[verdict] += 1
        errors += off if verdict == "right" else []
    cells = name, counts.total(), counts["right"], counts["wrong"], f"{max(errors):.2%}", f"{np.median(times_ms):.1f}"
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=30, help="simulated screens of each style")
    parser.add_argument("--seed", type=int, default=12)
    arguments, data = parser.parse_args(), Path(os.environ["CIMT_DATA"])
    print("| Pictures | Count | Right | Wrong | Largest error | Median CPU time, ms |\n|---|---|---|---|---|---|")
    score("Cyprus", cyprus(data))
    score("Other scanners", other_scanners(data))
    rng = np.random.default_rng(arguments.seed)
    score("Both, exported again", (exported(screen, rng) for screen in [*cyprus(data), *other_scanners(data)]))
    score("Real, with a slanted ruler", without_ruler(data, SLANTED))
    score("Real, without a ruler", without_ruler(data, ["plaque/images/*", "views/*", "loops/carotid"]))
    for number, (name, style) in enumerate((DEVELOPMENT_STYLES | LEFT_OUT_STYLES).items()):
        group = "Left out" if name in LEFT_OUT_STYLES else "Development"
        score(f"{group}: {name}", simulated(data, style, arguments.count, [arguments.seed, 1, number]))
    score("Simulated, without a ruler", simulated(data, None, 8 * arguments.count, [arguments.seed, 0]))


if __name__ == "__main__":
    main()
