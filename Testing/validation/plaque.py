"""Reported plaque against the masks of the plaque pictures. Needs CIMT_DATA and the training extra.

python Testing/validation/plaque.py FOLDS
"""

import os
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.evaluation.model_sets import ScoredModels
from CIMTAnalysisLib.pipeline import analyze
from CIMTAnalysisLib.stages.interfaces.strip import Wall
from CIMTAnalysisLib.stages.roi.plaque import MAX_THICKNESS_MM, MIN_LENGTH_MM
from CIMTAnalysisLib.training.data_sets import plaque_sources
from CIMTAnalysisLib.training.real_examples import mask_edges


def outcomes(example, models):
    """Pairs of a question and its answer, for the questions that the picture's mask allows."""
    result, inverted = (
        analyze(Clip(np.ascontiguousarray(picture[None])), example.spacing_mm, models=models.folder)
        for picture in (example.picture, example.picture[::-1])
    )
    yield "refused", result.status == "refused"
    yield "measured", result.status == "measured"
    yield "taken to be upside down", "upside_down" in result.reason_codes
    yield "measured when turned upside down", inverted.status == "measured"
    x_mm, x_px = example.spacing_mm[0], np.arange(example.picture.shape[1], dtype=float)
    heights_mm = {wall.name.lower(): mask_edges(example, wall, x_px)[1] for wall in Wall}
    for wall, height_mm in heights_mm.items():
        reported = [plaque.columns_px for plaque in result.plaques if plaque.wall == wall]
        if not np.any([*heights_mm.values()]):
            yield f"{wall} wall: plaque reported, of pictures with an empty mask", bool(reported)
        elif (height_mm > MAX_THICKNESS_MM).sum() * x_mm >= MIN_LENGTH_MM:
            hit = any(height_mm[round(left) : round(right) + 1].any() for left, right in reported)
            yield f"{wall} wall: plaque found, of pictures with one over {MAX_THICKNESS_MM} mm", hit
    if result.status == "measured":
        left, _, right, _ = map(round, result.frames[0].roi_px)
        on_plaque_mm = (heights_mm["far"][left:right] > MAX_THICKNESS_MM).sum() * x_mm
        yield "the ROI holds such a plaque, of measured pictures", on_plaque_mm >= MIN_LENGTH_MM


def main(folds):
    method, counts = ScoredModels.of_folds(folds), Counter()
    for source in plaque_sources(Path(os.environ["CIMT_DATA"])):
        if (example := source.load()) and example.far_px is not None:
            counts.update(outcomes(example, method.models_for(source.subject)))
    for question in sorted({question for question, _ in counts}):
        yes, total = counts[question, True], counts[question, True] + counts[question, False]
        print(f"{question}: {yes} of {total}, {yes / total:.0%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
