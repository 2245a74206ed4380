"""Whether the end-diastolic frames all show the same piece of the same artery."""

from collections.abc import Sequence

import numpy as np

from CIMTAnalysisLib.pipeline.cycle.tracking import MIN_VISIBLE_SHARE, near_and_far, wall_guide
from CIMTAnalysisLib.pipeline.findings import Doubt, Finding
from CIMTAnalysisLib.pipeline.wall.roi import TracedRoi
from CIMTAnalysisLib.pipeline.wall.tracer import WallTracer
from CIMTAnalysisLib.stages.frames.echoes import follow_walls

MAX_DIAMETER_CHANGE = 0.08
"""An artery's end-diastolic diameter varies by a few percent. A larger change means another vessel or scale."""
MAX_PULSE = 0.2
"""Not even a child's artery widens by a larger share in systole."""
FRAMES_DIFFER = Finding("frames_differ", "The frames do not seem to show the same artery. Check the ROI on each.")


def matching_beats(tracer: WallTracer, rois: Sequence[TracedRoi]) -> tuple[list[TracedRoi], list[Finding]]:
    """The largest group of frames between which the walls can be followed, and a finding for each of the others.

    This is the test by which every-frame tracking loses a frame, so a lost frame does not enter the IMT.
    A frame that the reader corrected is always kept.
    """
    kept: list[TracedRoi] = []
    for reference in rois:
        if len(kept) <= len(rois) / 2:
            kept = max(kept, [roi for roi in rois if roi is reference or _follows(tracer, reference, roi)], key=len)
    clearest = max(roi.unpinned.visible.mean() for roi in kept)
    outvoted = len(kept) > len(rois) / 2
    kept = [roi for roi in kept if roi.unpinned.visible.mean() >= MIN_VISIBLE_SHARE * clearest]
    kept = [roi for roi in rois if roi in kept or roi.is_corrected]
    findings = [
        Finding("frame_lost", f"Frame {roi.wall.index} was left out: the wall cannot be followed to it.", Doubt.NOTHING)
        for roi in rois
        if roi not in kept
    ]
    return kept, findings if outvoted else [*findings, FRAMES_DIFFER]


def chosen_frame_doubts(tracer: WallTracer, rois: Sequence[TracedRoi]) -> list[Finding]:
    """Frames that the user chose are all measured, at any phase, but they too must show one artery."""
    first, *others = rois
    return [] if all(roi.is_corrected or _follows(tracer, first, roi, MAX_PULSE) for roi in others) else [FRAMES_DIFFER]


def _follows(
    tracer: WallTracer, reference: TracedRoi, other: TracedRoi, max_change: float = MAX_DIAMETER_CHANGE
) -> bool:
    wall, indices = reference.wall, [reference.wall.index, other.wall.index]
    guides = [
        wall_guide(trace, reference.unpinned)
        for trace in near_and_far(wall.trace, (tracer.opposite(wall) or wall).trace)
    ]
    sideways_px = np.array([0, tracer.drift_px(wall.index, other.wall.index)[0]])
    near_px, far_px = follow_walls(
        tracer.clip.frames[indices], 0, (guides[0], guides[1]), wall.region.spacing_mm, sideways_px
    )[1]
    diameter_px = np.mean(guides[1] - guides[0], axis=0)[1]
    return bool(abs(np.mean(far_px - near_px)) <= max_change * max(diameter_px, 1))
