"""Real pictures with a ruler: calibrated from it, given a wrong scale in four ways, and spoilt in four others.

PYTHONPATH=Testing python Testing/validation/scale.py [--every 1]
"""

import argparse
import os
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
from support.wrong_scales import changing_depth, enlarged, with_zoom_inset

from CIMTAnalysisLib import Clip, analyze, read_clip
from CIMTAnalysisLib.evaluation.cubs import read_cubs

SCALE_CODES = {
    "ruler_conflict", "two_rulers", "header_conflict", "picture_changes", "marks_on_wall", "too_bright",
    "two_arteries", "frames_differ",
}  # fmt: skip
TISSUE = np.s_[52:, 90:724]
"""The Cyprus scanner's picture and ruler, without the text around them."""


def wrong_scales(picture, spacing_mm):
    """Each kind's name, its result, and the true spacing of the pixels that the result measured."""
    yield "typed 30 % high", analyze(Clip(picture[None]), 1.3 * spacing_mm), spacing_mm
    for factor in (1.1, 1.25):
        yield "enlarged", analyze(enlarged(picture, spacing_mm, factor)), spacing_mm / factor
    yield "zoom inset", analyze(with_zoom_inset(picture, spacing_mm, TISSUE)), spacing_mm
    for zoom in (0.8, 1.15):
        for header_zoom in (1, zoom):
            result = analyze(changing_depth(picture, spacing_mm / header_zoom, zoom, TISSUE))
            zooms = {1 if frame.index < 12 else zoom for frame in result.frames}
            yield "change of depth", result, spacing_mm / zooms.pop() if len(zooms) == 1 else np.inf


def spoilt(picture, other, frame, rng):
    """Each kind's name and picture. `other` shows another artery, and `frame` is the sound picture's measurement."""
    yield "dual screen, side by side", np.hstack([picture[:, 150:660], other[:, 150:660]])
    yield "dual screen, one above the other", np.vstack([picture[60:420, 90:690], other[60:420, 90:690]])
    yield "2.2 times the gain", cv2.convertScaleAbs(picture, alpha=2.2)
    marked, grey, thickness = picture.copy(), int(rng.integers(150, 256)), int(rng.integers(1, 3))
    for curve in (frame.li_px, frame.ma_px):
        points = np.round(np.add(curve, (0, rng.uniform(-2, 2)))).astype(np.int32)
        cv2.polylines(marked, [points], False, grey, thickness, int(rng.choice([cv2.LINE_8, cv2.LINE_AA])))
    yield "the scanner's own IMT lines", marked


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="use every Nth picture")
    every, data = parser.parse_args().every, Path(os.environ["CIMT_DATA"])
    tried, measured, wrong, doubted, differences_um = Counter(), Counter(), Counter(), [], {}
    carotids = [traced for traced in read_cubs(data / "cyprus").pictures if traced.artery == "carotid"][::every]
    changes_um, rng = defaultdict(list), np.random.default_rng(1)
    for at, traced in enumerate(carotids):
        picture, spacing_mm = read_clip(traced.path).frames[0], traced.spacing_mm[1]
        calibrated, by_ruler = analyze(traced.path, spacing_mm), analyze(traced.path, tick_mm=5)
        doubted += [traced.id] * bool(SCALE_CODES & set(calibrated.reason_codes))
        if by_ruler.imt_mean_mm is not None:
            differences_um[traced.id] = 1000 * abs(by_ruler.imt_mean_mm - calibrated.imt_mean_mm)
        for kind, result, true_mm in wrong_scales(picture, spacing_mm):
            tried[kind] += 1
            if result.status == "measured":
                measured[kind] += 1
                if abs(result.spacing_mm[1] / true_mm - 1) > 0.05:
                    wrong[kind] += 1
                    print(f"{traced.id}, {kind}: measured at {result.spacing_mm[1]:.4f} mm, truly {true_mm:.4f}")
        other = read_clip(carotids[at - len(carotids) // 2].path).frames[0]
        for kind, changed in spoilt(picture, other, calibrated.frames[0], rng):
            result = analyze(Clip(changed[None]), spacing_mm)
            is_measured = result.status == "measured"
            changes_um[kind].append(1000 * abs(result.imt_mean_mm - calibrated.imt_mean_mm) if is_measured else None)
    for kind, changes in changes_um.items():
        left = [change for change in changes if change is not None]
        print(f"{kind}: {len(changes)} tried, {len(left)} measured, off by at most {max(left, default=0):.0f} µm.")
    worst = max(differences_um, key=differences_um.get)
    print(
        f"Calibrated from the ruler: {len(differences_um)} of {len(carotids)}. The IMT differs from that with the "
        f"calibration file by {np.mean(list(differences_um.values())):.1f} µm on average, and by "
        f"{differences_um[worst]:.1f} at most ({worst}); over 10 µm: {sum(d > 10 for d in differences_um.values())}."
    )
    for kind, count in tried.items():
        print(f"{kind}: {count} tried, {measured[kind]} measured, {wrong[kind]} of them more than 5 % off.")

    others = [(path, 0.05) for path in [*sorted(data.glob("plaque/images/*"))[::every], data / "loops" / "carotid"]]
    others += [(path, 0.06) for path in sorted(data.glob("views/long*"))]
    doubted += [path.name for path, mm in others if SCALE_CODES & set(analyze(path, mm).reason_codes)]
    print(f"Of {len(carotids) + len(others)} sound pictures, these checks sent {len(doubted)} to review: {doubted}")


if __name__ == "__main__":
    main()
