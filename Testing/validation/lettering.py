"""How often the overlays hide something in a real picture, and how well they hide a name that is burned into it.

PYTHONPATH=Testing python Testing/validation/lettering.py
"""

import os
from pathlib import Path

import numpy as np
from support.lettering import burn_in_a_name

from CIMTAnalysisLib import analyze, read_clip
from CIMTAnalysisLib.report.overlay.lettering import find_lettering
from CIMTAnalysisLib.report.overlay.vessel import view_vessel

NAMES_PER_PICTURE = 4
MIN_VISIBLE_PX = 15


def main(data):
    plaque = sorted(data.glob("plaque/images/*"))
    groups = {
        "Cyprus (the thresholds were set on these)": (sorted(data.glob("cyprus/images/*")), 0.06),
        "Every fourth plaque picture (set on these too)": (plaque[::4], 0.05),
        "The other plaque pictures": ([path for number, path in enumerate(plaque) if number % 4], 0.05),
    }
    rng = np.random.default_rng(0)
    for name, (paths, spacing_mm) in groups.items():
        touched, shares_left, count = [], [], 0
        for clip in map(read_clip, paths):
            result = analyze(clip, spacing_mm)
            if not result.frames:
                continue
            count += 1
            view = view_vessel(clip, result.frames[0], result.spacing_mm)
            touched += [Path(clip.source).name] * bool(view.lettering.any())
            (x, y), (height, width) = view.origin_px, view.picture.shape
            for _ in range(NAMES_PER_PICTURE):
                named, ink = burn_in_a_name(clip.frames[0, y : y + height, x : x + width], rng)
                if ink.sum() > MIN_VISIBLE_PX:
                    shares_left.append(np.count_nonzero(ink & ~find_lettering(named)) / ink.sum())
        print(f"{name}: something was hidden in {len(touched)} of {count} overlays {touched}.")
        left = [sum(share > limit for share in shares_left) for limit in (0.1, 0.5)]
        print(f"  Of {len(shares_left)} names, {left[0]} kept over a tenth of their pixels and {left[1]} over half.")


if __name__ == "__main__":
    main(Path(os.environ["CIMT_DATA"]))
