"""Whether the ROI lies in the segment that the result names, and whether the model set can measure that site."""

from collections.abc import Iterator

import numpy as np

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline.corrections import Corrections
from CIMTAnalysisLib.pipeline.findings import Finding
from CIMTAnalysisLib.pipeline.result import RoiSource
from CIMTAnalysisLib.pipeline.wall.landmarks import LandmarkColumn, Landmarks
from CIMTAnalysisLib.pipeline.wall.roi import TracedRoi
from CIMTAnalysisLib.pipeline.wall.tracer import TracedWall, WallTracer
from CIMTAnalysisLib.stages.sites import Segment

OVERLAP_MM = 1.0
"""An ROI may reach this far past a landmark, into the next segment."""
MAX_ELSEWHERE = 0.75
"""Without a landmark, an ROI is in another segment if the network gives that a higher mean probability than this."""


def segment_not_in_view(segment: Segment, wall: TracedWall, corrections: Corrections) -> CimtError:
    if segment is Segment.ICA and not _divider_is_known(wall, corrections):
        message = "This model set cannot find the flow divider. Place the divider or the ROI yourself in Slicer."
        return CimtError(message, "no_divider")
    message = (
        f"Too little of the {segment.in_words} is in view. Check the segment, or place the ROI yourself in Slicer."
    )
    return CimtError(message, "segment_not_in_view")


def site_doubts(
    tracer: WallTracer, roi: TracedRoi, segment: Segment, marks: Landmarks, corrections: Corrections
) -> Iterator[Finding]:
    if not roi.trace.is_drawn and roi.trace.wall not in tracer.method.measured_walls:
        yield Finding(
            "near_wall_edges",
            "This model set was not trained for the near wall's IMT, and traces its interfaces too far out. "
            "Trace the wall yourself, on the trailing edges of its echoes.",
        )
    if segment is Segment.BULB and roi.source is not RoiSource.USER and not _divider_is_known(roi.wall, corrections):
        message = "This model set cannot find the flow divider. Place it, or check that the ROI ends before it."
        yield Finding("no_divider", message)

    x_px = roi.trace.x_px
    in_bulb, in_ica = roi.wall.artery.segment_probabilities(x_px) if roi.wall.artery else (None, None)

    def reaches(mark: LandmarkColumn | None, placed: bool, beyond: np.ndarray | None, direction: int) -> bool:
        """Whether the ROI lies beyond a landmark (direction 1) or before it (-1)."""
        if mark is not None:
            from_mark_mm = mark.side * (x_px - mark.on(roi.wall.index, tracer)) * roi.trace.spacing_mm[0]
            return bool(np.max(direction * from_mark_mm) > OVERLAP_MM)
        # A reader who says that a landmark is not in view has overruled the network.
        if placed or beyond is None:
            return False
        return bool(np.mean(beyond if direction > 0 else 1 - beyond) > MAX_ELSEWHERE)

    origin = marks.origin, corrections.bulb is not None, in_bulb
    divider = marks.divider, corrections.divider is not None, in_ica if _finds_divider(roi.wall) else None
    if segment is Segment.CCA:
        if roi.source is not RoiSource.BULB and reaches(*origin, 1):
            message = "The ROI seems to lie in the bulb, not in the common carotid artery. Check its place."
            yield Finding("in_bulb", message)
    elif reaches(*origin, -1) or reaches(*divider, 1 if segment is Segment.BULB else -1):
        yield Finding("other_segment", f"The ROI does not seem to lie in the {segment.in_words}. Check its place.")


def _finds_divider(wall: TracedWall) -> bool:
    return wall.artery is not None and wall.artery.in_ica is not None


def _divider_is_known(wall: TracedWall, corrections: Corrections) -> bool:
    """Either where it is, or that it is not in view."""
    return corrections.divider is not None or _finds_divider(wall)
