"""The two places on the artery from which its segments are measured: the bulb's origin and the flow divider."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from CIMTAnalysisLib.pipeline.corrections import Corrections, Landmark
from CIMTAnalysisLib.pipeline.wall.tracer import TracedWall, WallTracer

SAME_BULB_MM = 10.0
"""When the user puts the origin this close to the one that was found, the head stays on the same side."""
WIDER_MM = 0.3
"""Otherwise the bulb lies on the side where the artery is wider by at least this much."""


@dataclass(frozen=True)
class LandmarkColumn:
    """A landmark's column on one frame, and the side of it (-1 left, 1 right) that leads towards the head."""

    frame: int
    x_px: float
    side: int
    by_user: bool = False
    in_view: bool = True
    """False for a flow divider that lies outside the picture's plane, and is placed where the bulb narrows."""

    def on(self, index: int, tracer: WallTracer) -> float:
        """Its column on another frame."""
        return float(self.x_px + tracer.drift_px(self.frame, index)[0])


@dataclass(frozen=True)
class Landmarks:
    origin: LandmarkColumn | None = None
    divider: LandmarkColumn | None = None


def find_landmarks(tracer: WallTracer, walls: Sequence[TracedWall], corrections: Corrections) -> Landmarks:
    """The reader's landmarks, or else those that most of the frames agree on."""
    arteries = {wall.index: wall.artery for wall in walls if wall.artery}
    origin = _agreed(tracer, walls, {index: (a.bulb_x_px, a.bulb_side) for index, a in arteries.items()})
    divider = _agreed(tracer, walls, {index: (a.divider_x_px, a.divider_side) for index, a in arteries.items()})
    if divider is not None:
        divider = replace(divider, in_view=sum(a.divider_in_view for a in arteries.values()) > len(arteries) / 2)
    if corrections.bulb is not None:
        origin = _placed(tracer, corrections.bulb, walls[0], origin, wider_towards_head=True)
    if corrections.divider is not None:
        divider = _placed(tracer, corrections.divider, walls[0], divider, wider_towards_head=False)
    if origin is None or divider is None:
        return Landmarks(origin, divider)
    # The divider always lies on the head's side of the origin, which settles that side once the reader placed it.
    side = 1 if divider.on(origin.frame, tracer) > origin.x_px else -1
    if divider.by_user:
        return Landmarks(*(replace(mark, side=side) for mark in (origin, divider)))
    return Landmarks(origin, divider if side == origin.side == divider.side else None)


def _agreed(
    tracer: WallTracer, walls: Sequence[TracedWall], found: dict[int, tuple[float | None, int]]
) -> LandmarkColumn | None:
    first = walls[0].index
    for side in (-1, 1):
        x_px = [x - tracer.drift_px(first, index)[0] for index, (x, on_side) in found.items() if on_side == side]
        if len(x_px) > len(walls) / 2:
            return LandmarkColumn(first, float(np.median(x_px)), side)
    return None


def _placed(
    tracer: WallTracer, mark: Landmark, wall: TracedWall, found: LandmarkColumn | None, wider_towards_head: bool
) -> LandmarkColumn | None:
    """The user gives only a point. If nothing else tells the side, the head lies towards the wall's nearer end."""
    if mark.point_px is None:
        return None
    x_mm, y_mm = wall.region.spacing_mm
    x_px = mark.point_px[0] + tracer.drift_px(mark.frame, wall.index)[0]
    side = -1 if x_px < wall.trace.x_px.mean() else 1
    if found is not None and abs(found.x_px - x_px) * x_mm < SAME_BULB_MM:
        side = found.side
    elif wall.artery is not None:
        from_mark_mm = (wall.artery.far_px[:, 0] - x_px) * x_mm
        diameter_mm = (wall.artery.far_px - wall.artery.near_px)[:, 1] * y_mm
        left, right = (diameter_mm[np.abs(from_mark_mm - at_mm) < 4] for at_mm in (-5, 5))
        if len(left) and len(right) and abs(right.mean() - left.mean()) > WIDER_MM:
            side = 1 if (right.mean() > left.mean()) == wider_towards_head else -1
    return LandmarkColumn(mark.frame, mark.point_px[0], side, by_user=True)
