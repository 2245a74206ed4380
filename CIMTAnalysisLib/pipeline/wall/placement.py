"""Stage 2 for a clip: one bulb and one piece of wall, chosen over all the measured frames."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.pipeline.corrections import Bulb
from CIMTAnalysisLib.pipeline.wall.tracer import TracedWall, WallTracer
from CIMTAnalysisLib.stages.roi.placement import BulbPosition, Span, WallProfile
from CIMTAnalysisLib.stages.roi.protocols import Protocol

SAME_BULB_MM = 10.0
"""When the user puts the origin this close to the one that was found, the bulb stays on the same side."""
WIDER_MM = 0.3
"""Otherwise the bulb lies on the side where the artery is wider by at least this much."""


@dataclass(frozen=True)
class BulbOrigin:
    """The column of one frame at which the bulb begins, and the side (-1 left, 1 right) on which the bulb lies."""

    frame: int
    x_px: float
    side: int
    by_user: bool = False


@dataclass(frozen=True)
class RoiEnds:
    """The ROI's left and right ends on one frame. The other frames follow the tissue from there."""

    frame: int
    columns_px: tuple[float, float]
    span: Span


def found_origin(tracer: WallTracer, walls: Sequence[TracedWall]) -> BulbOrigin | None:
    """The bulb's origin that most of the frames agree on."""
    first = walls[0].index
    for side in (-1, 1):
        x_px = [
            wall.artery.bulb_x_px - tracer.drift_px(first, wall.index)[0]
            for wall in walls
            if wall.artery and wall.artery.bulb_side == side
        ]
        if len(x_px) > len(walls) / 2:
            return BulbOrigin(first, float(np.median(x_px)), side)
    return None


def users_origin(tracer: WallTracer, bulb: Bulb, wall: TracedWall, found: BulbOrigin | None) -> BulbOrigin | None:
    """The user gives only a point. If nothing else tells its side, the bulb lies towards the wall's nearer end."""
    if bulb.point_px is None:
        return None
    x_mm, y_mm = wall.region.spacing_mm
    x_px = bulb.point_px[0] + tracer.drift_px(bulb.frame, wall.index)[0]
    side = -1 if x_px < wall.trace.x_px.mean() else 1
    if found is not None and abs(found.x_px - x_px) * x_mm < SAME_BULB_MM:
        side = found.side
    elif wall.artery is not None:
        from_origin_mm = (wall.artery.far_px[:, 0] - x_px) * x_mm
        diameter_mm = (wall.artery.far_px - wall.artery.near_px)[:, 1] * y_mm
        left, right = (diameter_mm[np.abs(from_origin_mm - at_mm) < 4] for at_mm in (-5, 5))
        if len(left) and len(right) and abs(right.mean() - left.mean()) > WIDER_MM:
            side = 1 if right.mean() > left.mean() else -1
    return BulbOrigin(bulb.frame, bulb.point_px[0], side, by_user=True)


def place_roi(
    tracer: WallTracer, walls: Sequence[TracedWall], origin: BulbOrigin | None, protocol: Protocol
) -> RoiEnds:
    """The frames' walls are laid over the first one's, and the method chooses a piece of their average."""
    first = walls[0]
    x_px = first.trace.x_px
    drifts_px = {wall: tracer.drift_px(first.index, wall.index)[0] for wall in walls}

    def average(values: Callable[[TracedWall], np.ndarray]) -> Floats:
        overlaid = [np.interp(x_px, wall.trace.x_px - drifts_px[wall], values(wall), 0, 0) for wall in walls]
        return np.mean(overlaid, axis=0)

    def to_mm(wall: TracedWall) -> Callable[[float], float]:
        return lambda column_px: first.position_mm(column_px - drifts_px[wall])

    profile = WallProfile(
        first.along_mm,
        clarity=average(lambda wall: wall.clarity),
        plaque=average(lambda wall: wall.plaque) >= 0.5,
        in_bulb=first.artery.along(x_px, first.artery.in_bulb) if first.artery else np.zeros_like(x_px),
        arteries=[(wall.artery, to_mm(wall)) for wall in walls if wall.artery],
    )
    bulb = None
    if origin is not None:
        origin_mm = first.position_mm(origin.x_px + tracer.drift_px(origin.frame, first.index)[0])
        bulb = BulbPosition(origin_mm, origin.side, origin.by_user)
    span = tracer.method.place_roi(profile, bulb, protocol)
    left, right = np.interp([span.start_mm, span.end_mm], first.along_mm, x_px).tolist()
    return RoiEnds(first.index, (left, right), span)
