"""Turns what the mouse did to a markup into corrections."""

import numpy as np
import slicer
import vtk

from CIMTAnalysisLib.pipeline import Corrections, Outline, Point
from CIMTAnalysisLib.scene.clips.clip_node import ClipNode
from CIMTAnalysisLib.scene.display.shapes import SAME_POINT_PX, MarkupRole, Shape, plaque_number
from CIMTAnalysisLib.scene.display.style import read_box, read_points
from CIMTAnalysisLib.scene.editing import edits
from CIMTAnalysisLib.scene.mrml import Node
from CIMTAnalysisLib.scene.storage.state import AnalysisState

_OTHER_BUTTONS = (
    (vtk.vtkCommand.MiddleButtonPressEvent, vtk.vtkEvent.NoModifier),  # Moves the whole markup.
    (vtk.vtkCommand.LeftButtonPressEvent, vtk.vtkEvent.AltModifier),  # Rotates it.
    (vtk.vtkCommand.RightButtonPressEvent, vtk.vtkEvent.AltModifier),  # Scales it.
    (vtk.vtkCommand.LeftButtonPressEvent, vtk.vtkEvent.ControlModifier),  # Inserts a point.
)
_OTHER_KEYS = (
    (vtk.vtkEvent.NoModifier, "\x7f", "Delete"),
    (vtk.vtkEvent.ShiftModifier, "\x7f", "Delete"),
    (vtk.vtkEvent.NoModifier, "\b", "BackSpace"),
    (vtk.vtkEvent.NoModifier, "s", "s"),  # Snaps a point to the slice.
)


def allow_only_drags(display: Node, image: ClipNode) -> None:
    """Switch off Slicer's other ways of editing a markup. The view gets those events instead, and so it can pan."""
    layout = slicer.app.layoutManager()
    for view in filter(None, (layout and layout.sliceWidget(node.GetLayoutName()) for node in image.views())):
        manager = view.sliceView().displayableManagerByClassName("vtkMRMLMarkupsDisplayableManager")
        if (widget := manager.GetWidget(display)) is not None:
            state, nothing = widget.WidgetStateOnWidget, widget.WidgetEventNone
            for event, modifier in _OTHER_BUTTONS:
                widget.SetEventTranslation(state, event, modifier, nothing)
            for modifier, character, name in _OTHER_KEYS:
                widget.SetKeyboardEventTranslation(state, modifier, character, 1, name, nothing)


def after_drag(state: AnalysisState, image: ClipNode, frame: int, role: str, drawn: Shape, node: Node) -> Corrections:
    """The corrections after `node` has been dragged. A click that moved nothing leaves them as they are."""
    before = np.array([handle.point_px for handle in drawn])
    now = (
        np.reshape(read_box(node, image, frame), (2, 2)) if role is MarkupRole.ROI else read_points(node, image, frame)
    )
    if now.shape != before.shape or not (moved := np.abs(now - before).max(axis=1) > SAME_POINT_PX).any():
        return state.corrections
    now = now.clip(0, np.subtract(image.size_px, 1))
    if role is MarkupRole.ROI:
        return edits.place_roi(state, frame, (*point(now[0]), *point(now[1])))
    if role is MarkupRole.BULB:
        return edits.place_bulb(state, frame, point(now[0]))
    if role is MarkupRole.DIVIDER:
        return edits.place_divider(state, frame, point(now[0]))
    if (number := plaque_number(role)) is not None:
        return edits.set_plaque(state, number, Outline(frame, tuple(map(point, now))))
    # The ROI decides where a curve ends.
    now[:, 0] = now[:, 0].clip(before[0, 0], before[-1, 0])
    moves = [(point(was), point(to)) for was, to in zip(before[moved], now[moved], strict=True)]
    return edits.pin(state, frame, role, moves)


def after_double_click(state: AnalysisState, frame: int, role: str, drawn: Shape, node: Node) -> Corrections:
    """A double click on a pin removes it."""
    at = node.GetDisplayNode().GetActiveControlPoint()
    if not 0 <= at < len(drawn) or not drawn[at].pinned:
        return state.corrections
    return edits.unpin(state, frame, role, drawn[at].point_px)


def point(row: np.ndarray) -> Point:
    """A point, rounded like the points of a result."""
    return round(float(row[0]), 3), round(float(row[1]), 3)
