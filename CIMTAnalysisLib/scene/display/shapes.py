"""What to draw on each frame, in pixels. The markups are drawn from these shapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import product

import numpy as np
from slicer.i18n import tr as _

from CIMTAnalysisLib.pipeline import Box, Interface, Point, Result, Wall
from CIMTAnalysisLib.scene.storage.state import AnalysisState

HANDLE_GAP_MM = 0.5
"""Close enough for the line through the handles to follow the curve, and far enough apart to pick one."""
SAME_POINT_PX = 0.01
"""Points closer than this are the same point. Results and saved markups are rounded more finely."""


class MarkupRole(StrEnum):
    ROI = "roi"
    BULB = "bulb"
    LI = "li"
    MA = "ma"
    DIVIDER = "divider"
    OPPOSITE_LI = "opposite_li"
    OPPOSITE_MA = "opposite_ma"
    PLAQUE = "plaque"
    TICKS = "ticks"


CURVES: dict[str, tuple[Interface, bool]] = {
    MarkupRole.LI: (Interface.LI, False),
    MarkupRole.MA: (Interface.MA, False),
    MarkupRole.OPPOSITE_LI: (Interface.LI, True),
    MarkupRole.OPPOSITE_MA: (Interface.MA, True),
}
"""The interface of each curve, and whether it is on the wall opposite the measured one."""


def plaque_number(role: str) -> int | None:
    """A clip can have several plaques, so their roles are numbered from 1, as in `plaque_1`."""
    return int(role.rpartition("_")[2]) if role.startswith(MarkupRole.PLAQUE + "_") else None


@dataclass(frozen=True)
class Handle:
    point_px: Point
    pinned: bool = False
    seen: bool = True


Shape = tuple[Handle, ...]
"""The handles of a curve, a landmark's single handle, or the top left and bottom right corners of the ROI."""
Shapes = dict[str, dict[int, Shape]]
"""For each markup's role, its shape on each frame that has one."""


def shapes_of(state: AnalysisState, frame_count: int) -> Shapes:
    shapes: Shapes = {role: {} for role in (MarkupRole.ROI, MarkupRole.BULB, MarkupRole.DIVIDER, *CURVES)}
    made, result = state.corrections, state.result
    # When nothing could be measured, the user's own ROI and landmarks stay, so that they can be adjusted.
    if not state.placements and made.roi is not None:
        shapes[MarkupRole.ROI][made.roi.frame] = _corners(made.roi.box_px)
    for role, landmark in ((MarkupRole.BULB, made.bulb), (MarkupRole.DIVIDER, made.divider)):
        if not state.placements and landmark is not None and landmark.point_px is not None:
            shapes[role][landmark.frame] = (Handle(landmark.point_px),)
    for placement in state.placements:
        shapes[MarkupRole.ROI][placement.index] = _corners(placement.roi_px)
        for role, point_px in ((MarkupRole.BULB, placement.bulb_px), (MarkupRole.DIVIDER, placement.divider_px)):
            if point_px is not None:
                shapes[role][placement.index] = (Handle(_off_the_curve(point_px, placement.index, result)),)
    if result is not None and result.spacing_mm is not None:
        for frame, (name, curve) in product(result.frames, CURVES.items()):
            pins = [p.point_px for p in made.pins if p.frame == frame.index and (p.interface, p.opposite) == curve]
            opposite = curve[1]
            # An audit reads one wall, and an audit from scratch must show no automatic curve.
            if (curve_px := getattr(frame, f"{name}_px")) and not (opposite and state.blind):
                shapes[name][frame.index] = handles(
                    curve_px, result.spacing_mm[0], pins, None if opposite else frame.seen
                )
        for number, plaque in enumerate(() if state.blind else result.plaques, 1):
            if plaque.outline_px:
                shapes[f"{MarkupRole.PLAQUE}_{number}"] = {plaque.frame: tuple(map(Handle, plaque.outline_px))}
    # Frames may have been removed from the node since it was measured.
    return {role: {at: shape for at, shape in drawn.items() if at < frame_count} for role, drawn in shapes.items()}


def overlays_of(result: Result, editable: Shapes, frame: int) -> dict[str, tuple[MarkupRole, Shape]]:
    """What is drawn on a frame only to be looked at, by name: the ruler's ticks, and the tracked walls."""
    overlays = {_("ruler ticks"): (MarkupRole.TICKS, tuple(map(Handle, result.ticks_px)))} if result.ticks_px else {}
    if result.spacing_mm is None or not result.tracked_frames:
        return overlays
    tracked = next((each for each in result.tracked_frames if each.index == frame), None)
    for name, field, role in (
        (_("tracked far wall LI"), "li_px", MarkupRole.LI),
        (_("tracked far wall MA"), "ma_px", MarkupRole.MA),
        (_("tracked near wall LI"), "near_li_px", MarkupRole.LI),
        (_("tracked near wall MA"), "near_ma_px", MarkupRole.MA),
    ):
        is_measured_wall = field.startswith("near") == (result.wall is Wall.NEAR)
        drawn = frame in editable[role if is_measured_wall else f"opposite_{role}"]
        overlays[name] = (
            role,
            handles(() if tracked is None or drawn else getattr(tracked, field), result.spacing_mm[0]),
        )
    return overlays


def handles(
    curve_px: Sequence[Point], x_spacing_mm: float, pins_px: Sequence[Point] = (), seen: Sequence[bool] | None = None
) -> Shape:
    """Evenly spaced points of a curve, including its ends. A pin replaces the points that are close to it."""
    if not curve_px:
        return ()
    x_px, gap_px = np.array(curve_px)[:, 0], HANDLE_GAP_MM / x_spacing_mm
    spread_px = np.linspace(x_px[0], x_px[-1], max(round((x_px[-1] - x_px[0]) / gap_px), 1) + 1)
    pinned = {int(np.abs(x_px - x).argmin()) for x, _y in pins_px if np.abs(x_px - x).min() < SAME_POINT_PX}
    free = {
        int(at)
        for at in np.abs(x_px - spread_px[:, None]).argmin(axis=1)
        if all(abs(x_px[at] - x_px[pin]) > gap_px / 2 for pin in pinned)
    }
    chosen = sorted(free | pinned | {0, len(x_px) - 1})
    return tuple(Handle(curve_px[at], at in pinned, seen is None or seen[at]) for at in chosen)


def _off_the_curve(point_px: Point, index: int, result: Result | None) -> Point:
    """A landmark under the MA curve's handles could not be picked, so it is drawn just outside the wall."""
    if result is None or result.spacing_mm is None:
        return point_px
    curve_px = [point for frame in result.frames if frame.index == index for point in frame.ma_px]
    apart_mm = np.hypot(*((np.reshape(curve_px, (-1, 2)) - point_px) * result.spacing_mm).T)
    if apart_mm.min(initial=np.inf) > HANDLE_GAP_MM / 2:
        return point_px
    return point_px[0], point_px[1] + result.wall.direction * HANDLE_GAP_MM / result.spacing_mm[1]


def _corners(box_px: Box) -> Shape:
    return Handle(box_px[:2]), Handle(box_px[2:])
