"""The reasons to have a reader look at a measured IMT."""

from collections.abc import Iterator, Sequence

import numpy as np

from CIMTAnalysisLib.pipeline.checks.plausibility import rough_lumen_mm, size_doubts
from CIMTAnalysisLib.pipeline.findings import Doubt, Finding
from CIMTAnalysisLib.pipeline.result import Result
from CIMTAnalysisLib.pipeline.wall.roi import TracedRoi
from CIMTAnalysisLib.stages.frames.selection import FrameSource
from CIMTAnalysisLib.stages.roi.placement import MIN_LENGTH_MM
from CIMTAnalysisLib.stages.roi.protocols import Protocol

MIN_QUALITY = 0.8
"""A clear wall scores about 0.93. On held-out real pictures, the curves began to stray below this."""
MAX_BEAT_RANGE_MM = 0.15
"""The same wall differs far less than this from one end-diastole to the next."""
MAX_LUMEN_RANGE = 0.05
"""The end-diastolic diameters of one clip differ by a smaller share than this, unless a curve has strayed."""
MAX_UPSIDE_DOWN = 0.45
"""This is under a half, because a needless review costs less than a near wall that is taken for the far one."""


def wall_doubts(
    result: Result, rois: Sequence[TracedRoi], protocol: Protocol, age_years: float | None
) -> Iterator[Finding]:
    assert result.imt_mean_mm is not None and result.quality is not None and result.length_mm is not None
    lumen_mm, artery = result.lumen_diameter_mm, rois[0].wall.artery
    if lumen_mm is None and artery is not None:
        lumen_mm = rough_lumen_mm(artery, rois[0].trace.x_px, result.imt_mean_mm)
    yield from size_doubts(lumen_mm, result.imt_mean_mm, result.segment, age_years)
    if _upside_down(rois):
        yield Finding("upside_down", "The picture seems to be upside down. Export it with the skin at the top.")
    if result.frame_source is FrameSource.NONE:
        message = "The cardiac phase is unknown: no ECG and no whole beat. Choose an end-diastolic frame."
        yield Finding("unknown_phase", message)
    if result.quality < MIN_QUALITY:
        yield Finding("unclear_wall", f"The {result.wall} wall is unclear. Check the curves.")
    if result.length_mm < min(MIN_LENGTH_MM, 0.9 * protocol.length_mm) - 0.1:
        yield Finding("short_wall", f"Only {result.length_mm:.1f} mm of wall was measured. Check the ROI.")
    if np.ptp([frame.imt_mean_mm for frame in result.frames]) > MAX_BEAT_RANGE_MM:
        yield Finding("beats_disagree", "The thickness differs between the frames. Check the curves on each.")
    if protocol.plaque_free and any(plaque.in_roi for plaque in result.plaques):
        message = "The ROI holds plaque, which this protocol leaves out. Check it, or use distal-1cm."
        yield Finding("plaque_in_roi", message, Doubt.IMT | Doubt.PROTOCOL)
    lumens_mm = [frame.lumen_diameter_mm for frame in result.frames if frame.lumen_diameter_mm]
    if lumens_mm and not any(roi.opposite_is_clear for roi in rois):
        message = f"The {result.wall.opposite} wall is unclear. Check its curves before using the diameters."
        yield Finding("unclear_opposite_wall", message, Doubt.DIAMETERS)
    at_one_phase = result.frame_source is not FrameSource.USER
    if at_one_phase and lumens_mm and np.ptp(lumens_mm) > MAX_LUMEN_RANGE * np.median(lumens_mm):
        message = "The lumen's diameter differs between the frames. Check the curves of the opposite wall on each."
        yield Finding("diameters_disagree", message, Doubt.DIAMETERS)


def _upside_down(rois: Sequence[TracedRoi]) -> bool:
    signs = [roi.wall.artery.upside_down for roi in rois if roi.wall.artery and not roi.trace.is_drawn]
    return bool(signs) and bool(np.mean(signs) > MAX_UPSIDE_DOWN)
