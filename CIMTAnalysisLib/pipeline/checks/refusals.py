"""The pictures that get no number at all."""

from collections.abc import Sequence

import numpy as np

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline.findings import Finding
from CIMTAnalysisLib.pipeline.result import Result
from CIMTAnalysisLib.pipeline.wall.roi import TracedRoi
from CIMTAnalysisLib.stages.roi.colour_flow import flow_mask
from CIMTAnalysisLib.stages.sites import Wall

MIN_QUALITY = 0.12
"""Below this, the curves are too unclear to be worth a reader's time."""
MIN_QUALITY_AT_DOUBTFUL_SCALE = 0.45
"""At a wrong scale the networks take other layers of tissue for a wall, so more is asked of the curves."""
MAX_FLOW_ON_WALL = 0.08
"""The share of coloured pixels in the band that holds the wall and the last millimetre of lumen."""
MAX_FLOW_IN_PICTURE = 0.02
"""With a larger share of coloured pixels, colour flow is the likely reason why no artery was found."""


def no_artery(clip: Clip, index: int) -> CimtError:
    if clip.colour is not None and flow_mask(clip.colour(index)).mean() > MAX_FLOW_IN_PICTURE:
        message = "No carotid artery was found, and the picture holds colour flow. Record with Doppler switched off."
        return CimtError(message, "colour_flow")
    return CimtError(
        "No carotid artery was found lengthwise. Check that this is a longitudinal B-mode view of the carotid "
        "artery and that the spacing is right, or place the ROI yourself in Slicer.",
        "no_artery",
    )


def wall_not_seen(wall: Wall) -> CimtError:
    return CimtError(
        f"The {wall} wall's two interfaces cannot be seen. Use a view with the wall square to the beam, "
        "or place the ROI yourself in Slicer.",
        "wall_not_seen",
    )


def check_colour_flow(clip: Clip, roi: TracedRoi) -> None:
    if clip.colour is None:
        return
    region, trace = roi.wall.region, roi.trace
    flow = flow_mask(clip.colour(roi.wall.index)[region.y0 : region.y1, region.x0 : region.x1])
    columns = np.clip(trace.x_px - region.x0, 0, flow.shape[1] - 1).astype(int)
    rows = (
        np.linspace(trace.li_px[:, 1] - trace.wall.direction / region.spacing_mm[1], trace.ma_px[:, 1], 16) - region.y0
    )
    if flow[np.clip(rows, 0, len(flow) - 1).astype(int), columns].mean() > MAX_FLOW_ON_WALL:
        raise CimtError("Colour flow covers the wall. Record the artery with Doppler switched off.", "colour_flow")


def check_quality(result: Result, findings: Sequence[Finding]) -> None:
    scale_in_doubt = any(
        finding.code in ("spacing_conflict", "ruler_conflict", "implausible_lumen") for finding in findings
    )
    # A plaque often hides the wall, and is itself worth a reader's time.
    least = MIN_QUALITY_AT_DOUBTFUL_SCALE if scale_in_doubt else 0 if result.plaques else MIN_QUALITY
    if (result.quality or 0) < least:
        raise wall_not_seen(result.wall)
