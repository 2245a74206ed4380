"""What to draw on each frame, in pixels. The markups are drawn from these shapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from slicer.i18n import tr as _

from CIMTAnalysisLib.pipeline import Box, Interface, Point, Result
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
    TICKS = "ticks"


@dataclass(frozen=True)
class Handle:
    point_px: Point
    pinned: bool = False
    seen: bool = True


Shape = tuple[Handle, ...]
"""The handles of a curve, the bulb's single handle, or the top left and bottom right corners of the ROI."""
Shapes = dict[MarkupRole, dict[int, Shape]]
"""For each markup, its shape on each frame that has one."""


def shapes_of(state: AnalysisState, frame_count: int) -> Shapes:
    shapes: Shapes = {role: {} for role in MarkupRole if role is not MarkupRole.TICKS}
    roi, bulb = state.corrections.roi, state.corrections.bulb
    # When nothing could be measured, the user's own ROI and bulb stay, so that they can be adjusted.
    if not state.placements and roi is not None:
        shapes[MarkupRole.ROI][roi.frame] = _corners(roi.box_px)
    if not state.placements and bulb is not None and bulb.point_px is not None:
        shapes[MarkupRole.BULB][bulb.frame] = (Handle(bulb.point_px),)
    for placement in state.placements:
        shapes[MarkupRole.ROI][placement.index] = _corners(placement.roi_px)
        if placement.bulb_px is not None:
            shapes[MarkupRole.BULB][placement.index] = (Handle(placement.bulb_px),)
    if state.result is not None and state.result.spacing_mm is not None:
        for frame in state.result.frames:
            for side, curve in ((Interface.LI, frame.li_px), (Interface.MA, frame.ma_px)):
                pins = [p.point_px for p in state.corrections.pins if (p.frame, p.interface) == (frame.index, side)]
                shapes[MarkupRole(side)][frame.index] = handles(curve, state.result.spacing_mm[0], pins, frame.seen)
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
        drawn = not field.startswith("near") and frame in editable[role]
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


def _corners(box_px: Box) -> Shape:
    return Handle(box_px[:2]), Handle(box_px[2:])
