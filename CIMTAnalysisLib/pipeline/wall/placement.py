"""Stage 2 for a clip: one piece of wall, chosen over all the measured frames."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.pipeline.options import Options
from CIMTAnalysisLib.pipeline.wall.landmarks import LandmarkColumn, Landmarks
from CIMTAnalysisLib.pipeline.wall.tracer import TracedWall, WallTracer
from CIMTAnalysisLib.stages.roi.placement import LandmarkPosition, Span, WallProfile
from CIMTAnalysisLib.stages.roi.segments import in_segment
from CIMTAnalysisLib.stages.sites import Segment


@dataclass(frozen=True)
class RoiEnds:
    """The ROI's left and right ends on one frame. The other frames follow the tissue from there."""

    frame: int
    columns_px: tuple[float, float]
    span: Span


def place_roi(tracer: WallTracer, walls: Sequence[TracedWall], marks: Landmarks, options: Options) -> RoiEnds | None:
    """The frames' walls are laid over the first one's, and a piece of their average is chosen.

    None if the segment is not in view.
    """
    first = walls[0]
    x_px = first.trace.x_px
    drifts_px = {wall: tracer.drift_px(first.index, wall.index)[0] for wall in walls}

    def average(values: Callable[[TracedWall], np.ndarray]) -> Floats:
        overlaid = [np.interp(x_px, wall.trace.x_px - drifts_px[wall], values(wall), 0, 0) for wall in walls]
        return np.mean(overlaid, axis=0)

    def to_mm(wall: TracedWall) -> Callable[[float], float]:
        return lambda column_px: first.position_mm(column_px - drifts_px[wall])

    def position(mark: LandmarkColumn | None) -> LandmarkPosition | None:
        if mark is None:
            return None
        return LandmarkPosition(first.position_mm(mark.on(first.index, tracer)), mark.side, mark.by_user, mark.in_view)

    in_bulb, in_ica = first.artery.segment_probabilities(x_px) if first.artery else np.zeros((2, len(x_px)))
    profile = WallProfile(
        first.along_mm,
        clarity=average(lambda wall: wall.clarity),
        plaque=average(lambda wall: wall.plaque) >= 0.5,
        in_bulb=in_bulb,
        in_ica=in_ica,
        arteries=[(wall.artery, to_mm(wall)) for wall in walls if wall.artery],
    )
    if options.segment is Segment.CCA:
        span = tracer.method.place_roi(profile, position(marks.origin), options.protocol)
    elif (found := in_segment(profile, options.segment, position(marks.origin), position(marks.divider))) is not None:
        span = found
    else:
        return None
    left, right = np.interp([span.start_mm, span.end_mm], first.along_mm, x_px).tolist()
    return RoiEnds(first.index, (left, right), span)
