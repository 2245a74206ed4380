"""The reasons to have a reader look at a measured IMT."""

from collections.abc import Iterator, Sequence

import numpy as np

from CIMTAnalysisLib.pipeline.checks.plausibility import rough_lumen_mm, size_doubts
from CIMTAnalysisLib.pipeline.findings import Doubt, Finding
from CIMTAnalysisLib.pipeline.result import Result, RoiSource
from CIMTAnalysisLib.pipeline.wall.roi import TracedRoi
from CIMTAnalysisLib.stages.frames.selection import FrameSource
from CIMTAnalysisLib.stages.roi.placement import MIN_LENGTH_MM
from CIMTAnalysisLib.stages.roi.protocols import Protocol

MIN_QUALITY = 0.8
"""A clear wall scores about 0.93. On held-out real pictures, the curves began to stray below this."""
MAX_BEAT_RANGE_MM = 0.15
"""The same wall differs far less than this from one end-diastole to the next."""
MAX_UPSIDE_DOWN = 0.45
"""This is under a half, because a needless review costs less than a near wall that is taken for the far one."""


def wall_doubts(
    result: Result, rois: Sequence[TracedRoi], protocol: Protocol, age_years: float | None
) -> Iterator[Finding]:
    assert result.imt_mean_mm is not None and result.quality is not None and result.length_mm is not None
    lumen_mm, artery = result.lumen_diameter_mm, rois[0].wall.artery
    if lumen_mm is None and artery is not None:
        lumen_mm = rough_lumen_mm(artery, rois[0].trace.x_px, result.imt_mean_mm)
    yield from size_doubts(lumen_mm, result.imt_mean_mm, age_years)
    if _upside_down(rois):
        yield Finding("upside_down", "The picture seems to be upside down. Export it with the skin at the top.")
    if result.frame_source is FrameSource.NONE:
        message = "The cardiac phase is unknown: no ECG and no whole beat. Choose an end-diastolic frame."
        yield Finding("unknown_phase", message)
    if result.quality < MIN_QUALITY:
        yield Finding("unclear_wall", "The far wall is unclear. Check the curves.")
    if result.length_mm < min(MIN_LENGTH_MM, 0.9 * protocol.length_mm) - 0.1:
        yield Finding("short_wall", f"Only {result.length_mm:.1f} mm of wall was measured. Check the ROI.")
    if np.ptp([frame.imt_mean_mm for frame in result.frames]) > MAX_BEAT_RANGE_MM:
        yield Finding("beats_disagree", "The thickness differs between the frames. Check the curves on each.")
    if protocol.plaque_free and any(plaque.in_roi for plaque in result.plaques):
        message = "The ROI holds plaque, which this protocol leaves out. Check it, or use distal-1cm."
        yield Finding("plaque_in_roi", message, Doubt.IMT | Doubt.PROTOCOL)
    if result.roi_source is RoiSource.BEST_SEGMENT and _in_bulb(rois[0]):
        yield Finding("in_bulb", "The ROI seems to lie in the bulb, not in the common carotid artery. Check its place.")


def _upside_down(rois: Sequence[TracedRoi]) -> bool:
    signs = [roi.wall.artery.upside_down for roi in rois if roi.wall.artery and not roi.trace.is_drawn]
    return bool(signs) and bool(np.mean(signs) > MAX_UPSIDE_DOWN)


def _in_bulb(roi: TracedRoi) -> bool:
    if roi.offset_mm is not None:
        return roi.offset_mm < -1
    artery = roi.wall.artery
    return artery is not None and bool(artery.along(roi.trace.x_px, artery.in_bulb).mean() > 0.75)
