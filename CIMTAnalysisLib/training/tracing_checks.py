"""Measuring traced pictures, and refusing a folder whose calibration or tracings cannot be right."""

from collections.abc import Sequence

import numpy as np

from CIMTAnalysisLib.clip import read_clip
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation.cubs import TracedPicture
from CIMTAnalysisLib.geometry import at_columns, polyline_distance
from CIMTAnalysisLib.pipeline import Analyzer, Corrections, Options, Result, Roi
from CIMTAnalysisLib.pipeline.scale.calibration import MAX_SPACING_MM
from CIMTAnalysisLib.pipeline.wall.roi import box_around
from CIMTAnalysisLib.stages.models import ModelSet

SPACING_MM = (0.01, MAX_SPACING_MM[1])
"""No carotid probe has finer pixels, and the pipeline refuses coarser ones."""
THICKNESS_MM = (0.2, 4.0)
"""The range of one wall's mean thickness, plaque included."""
MEDIAN_THICKNESS_MM, MEDIAN_LUMEN_MM = (0.35, 1.5), (3.5, 9.0)
"""The ranges of a whole study's medians."""
SAME_INTERFACE_MM = 0.4
"""Readers place an interface up to about 0.2 mm from where the network does. Twice as far is another echo."""
MAX_ASTRAY_SHARE = 0.3
CHECKED_PICTURES = 30


def measure_traced(picture: TracedPicture, models: ModelSet) -> Result:
    """The ROI is given, since a picture that is cropped to its wall shows no artery that could be found."""
    roi = Roi(0, box_around(picture.reference.li_px, picture.reference.ma_px, picture.spacing_mm))
    analyzer = Analyzer(read_clip(picture.path), Options(picture.spacing_mm, models=str(models.folder)))
    return analyzer.run(Corrections(roi=roi))


def traced_imt_mm(picture: TracedPicture) -> float:
    return polyline_distance(picture.reference.li_px * picture.spacing_mm, picture.reference.ma_px * picture.spacing_mm)


def check_tracings(pictures: Sequence[TracedPicture], models: ModelSet) -> None:
    """Every picture's numbers are checked. An even spread of the pictures is also measured, to compare with them."""
    for picture in pictures:
        li_px, ma_px = picture.reference.li_px, picture.reference.ma_px
        _check_range(picture.spacing_mm[1], SPACING_MM, f"The size of a pixel in {picture.id}")
        points_px = np.vstack([li_px, ma_px])
        if (points_px < -1).any() or (points_px > read_clip(picture.path).size_px).any():
            raise CimtError(
                f"The tracing of {picture.id} lies outside its picture. Give its points in pixels, as x and y.",
                "dataset",
            )
        if np.mean(li_px[:, 1] >= ma_px[:, 1]) > 0.1:
            raise CimtError(
                f"In {picture.id}, LI is not above MA. Trace the far wall, and do not swap the two files.", "dataset"
            )
        _check_range(traced_imt_mm(picture), THICKNESS_MM, f"The traced thickness of {picture.id}")
    _check_range(np.median(list(map(traced_imt_mm, pictures))), MEDIAN_THICKNESS_MM, "The median traced thickness")

    results = {p: measure_traced(p, models) for p in pictures[:: -(-len(pictures) // CHECKED_PICTURES)]}
    lumens_mm = [result.lumen_diameter_mm for result in results.values() if result.lumen_diameter_mm]
    if 2 * len(lumens_mm) > len(results):
        _check_range(np.median(lumens_mm), MEDIAN_LUMEN_MM, "The median lumen diameter")
    astray = [picture.id for picture, result in results.items() if not _is_on_wall(picture, result)]
    if len(astray) > MAX_ASTRAY_SHARE * len(results):
        raise CimtError(
            f"The tracings do not lie on a wall in {len(astray)} of {len(results)} pictures, such as {astray[0]}. "
            "Check that the tracings and calibrations belong to these pictures, and that the pictures were not "
            "cropped or resized afterwards.",
            "dataset",
        )


def _check_range(value_mm: float, range_mm: tuple[float, float], what: str) -> None:
    if not range_mm[0] <= value_mm <= range_mm[1]:
        raise CimtError(
            f"{what} is {value_mm:.3g} mm, but it must be {range_mm[0]:g} to {range_mm[1]:g} mm. "
            "Check the tracings, and that the CF files give millimetres per pixel.",
            "dataset",
        )


def _is_on_wall(picture: TracedPicture, result: Result) -> bool:
    if not result.frames:
        return False
    pairs = (result.frames[0].li_px, picture.reference.li_px), (result.frames[0].ma_px, picture.reference.ma_px)
    apart_px = max(
        np.median(np.abs(at_columns(np.array(found), traced[:, 0]) - traced)[:, 1]) for found, traced in pairs
    )
    return apart_px * picture.spacing_mm[1] < SAME_INTERFACE_MM
