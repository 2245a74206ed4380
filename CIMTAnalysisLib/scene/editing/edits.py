"""A reader's actions, each as a function from the current state to new corrections."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np
from slicer.i18n import tr as _

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Box, Corrections, Landmark, Outline, Pin, Point, Roi, Segment, Tracing
from CIMTAnalysisLib.scene.display.shapes import CURVES, SAME_POINT_PX
from CIMTAnalysisLib.scene.storage.state import AnalysisState

BESIDE_PLAQUE_PX = 10


def add_frame(state: AnalysisState, frame: int) -> Corrections:
    if frame in state.frames:
        return state.corrections
    return _with_frames(state.corrections, [*state.frames, frame])


def remove_frame(state: AnalysisState, frame: int) -> Corrections:
    if state.frames == (frame,):
        raise CimtError(_("This is the only end-diastolic frame. Add another before removing it."), "no_frames")
    return _with_frames(state.corrections, set(state.frames) - {frame})


def move_frame(state: AnalysisState, frame: int, to: int) -> Corrections:
    """Pins and tracings stay on the old frame, and apply again if that frame is chosen again."""
    return _with_frames(state.corrections, set(state.frames) - {frame} | {to})


def place_bulb(state: AnalysisState, frame: int, point_px: Point | None) -> Corrections:
    """Where the ROI follows the bulb, the user's own ROI is dropped. Without a point, no bulb is in view."""
    roi = state.corrections.roi if point_px is None or state.options.segment is Segment.ICA else None
    return replace(_including_frame(state, frame), bulb=Landmark(frame, point_px), roi=roi)


def place_divider(state: AnalysisState, frame: int, point_px: Point | None) -> Corrections:
    """As `place_bulb`. The ROI follows the divider in the bulb and in the ICA."""
    roi = state.corrections.roi if point_px is None or state.options.segment is Segment.CCA else None
    return replace(_including_frame(state, frame), divider=Landmark(frame, point_px), roi=roi)


def set_plaque(state: AnalysisState, number: int | None, outline: Outline | None) -> Corrections:
    """Replace the plaque with this number, counted from 1. No number adds one, and no outline deletes it."""
    plaques = () if state.result is None else state.result.plaques
    outlines: dict[int | None, Outline | None] = {
        at: Outline(each.frame, each.outline_px) for at, each in enumerate(plaques, 1)
    }
    return replace(state.corrections, plaques=tuple(filter(None, (outlines | {number: outline}).values())))


def delete_plaque(state: AnalysisState, frame: int, point_px: Point) -> Corrections:
    """Delete the plaque of this frame that the point lies in or beside."""
    depths_px = {
        number: cv2.pointPolygonTest(np.array(plaque.outline_px, np.float32), point_px, True)
        for number, plaque in enumerate(() if state.result is None else state.result.plaques, 1)
        if plaque.frame == frame and plaque.outline_px
    }
    if max(depths_px.values(), default=-np.inf) < -BESIDE_PLAQUE_PX:
        raise CimtError(_("There is no plaque where you clicked. Click inside its outline."), "no_plaque")
    return set_plaque(state, max(depths_px, key=depths_px.__getitem__), None)


def place_roi(state: AnalysisState, frame: int, box_px: Box) -> Corrections:
    """The frame is traced again inside the box. Pins above or below it would pull the curves out, so they go."""
    corrections = _including_frame(state, frame)
    return replace(
        corrections,
        roi=Roi(frame, box_px),
        pins=tuple(pin for pin in corrections.pins if pin.opposite or box_px[1] <= pin.point_px[1] <= box_px[3]),
        tracings=tuple(tracing for tracing in corrections.tracings if tracing.frame != frame),
    )


def pin(state: AnalysisState, frame: int, role: str, moves_px: Sequence[tuple[Point, Point]]) -> Corrections:
    """Each move is where a handle was and where it is now. An earlier pin at either place is replaced."""
    kept = _pins_except(state, frame, role, [point[0] for move in moves_px for point in move])
    interface, opposite = CURVES[role]
    return replace(state.corrections, pins=kept + tuple(Pin(frame, interface, to, opposite) for _from, to in moves_px))


def unpin(state: AnalysisState, frame: int, role: str, point_px: Point) -> Corrections:
    return replace(state.corrections, pins=_pins_except(state, frame, role, [point_px[0]]))


def unpin_frame(state: AnalysisState, frame: int) -> Corrections:
    return replace(state.corrections, pins=tuple(pin for pin in state.corrections.pins if pin.frame != frame))


def trace(state: AnalysisState, tracing: Tracing) -> Corrections:
    """Other frames are kept only if they have curves already, so a reading from scratch gains no automatic ones."""
    pins = tuple(pin for pin in state.corrections.pins if pin.opposite or pin.frame != tracing.frame)
    corrections = replace(state.corrections, pins=pins)
    measured = [] if state.result is None else [frame.index for frame in state.result.frames]
    if tracing.frame not in measured:
        corrections = _with_frames(corrections, [*measured, tracing.frame])
    others = tuple(other for other in corrections.tracings if other.frame != tracing.frame)
    return replace(corrections, tracings=(*others, tracing))


def _including_frame(state: AnalysisState, frame: int) -> Corrections:
    """Add the frame that the user marked. It replaces the automatic frames if nothing was found on them."""
    if frame in state.frames:
        return state.corrections
    kept = state.frames if state.placements or state.corrections.frames else ()
    return _with_frames(state.corrections, [*kept, frame])


def _with_frames(corrections: Corrections, frames: Iterable[int]) -> Corrections:
    return replace(corrections, frames=tuple(sorted(set(frames))))


def _pins_except(state: AnalysisState, frame: int, role: str, columns_px: Sequence[float]) -> tuple[Pin, ...]:
    return tuple(
        pin
        for pin in state.corrections.pins
        if (pin.frame, pin.interface, pin.opposite) != (frame, *CURVES[role])
        or all(abs(pin.point_px[0] - x) > SAME_POINT_PX for x in columns_px)
    )
