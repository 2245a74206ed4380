"""How markups look, and how a shape is written into one or read from it."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.pipeline import Box
from CIMTAnalysisLib.report.overlay import BULB_COLOUR, LI_COLOUR, MA_COLOUR, OPPOSITE_COLOUR, PLAQUE_COLOUR
from CIMTAnalysisLib.scene.clips.clip_node import ClipNode
from CIMTAnalysisLib.scene.display.shapes import MarkupRole, Shape, plaque_number
from CIMTAnalysisLib.scene.mrml import Node

Colour = tuple[int, int, int]
ROI_COLOUR, TICK_COLOUR = (0, 158, 115), (240, 228, 66)
PIN_COLOUR = (255, 40, 40)
HANDLE_SCALE = 2.4
"""In Slicer's glyph scale, which gives 8 pixels on a screen of 1366 x 768 and 11 on one of 1920 x 1080."""
LINE_THICKNESS = 0.3
"""As a share of the handle's size. A line under two pixels wide is drawn with gaps."""
_POINTS, _CURVE = "vtkMRMLMarkupsFiducialNode", "vtkMRMLMarkupsCurveNode"


@dataclass(frozen=True)
class MarkupLook:
    class_name: str
    title: str
    colour: Colour
    size: float = 1.0
    """The size of its points, relative to the handles of a curve."""


_LOOKS: dict[str, MarkupLook] = {
    MarkupRole.ROI: MarkupLook("vtkMRMLMarkupsROINode", _("ROI"), ROI_COLOUR),
    MarkupRole.BULB: MarkupLook(_POINTS, _("Bulb"), BULB_COLOUR, 1.5),
    MarkupRole.LI: MarkupLook(_CURVE, _("LI"), LI_COLOUR),
    MarkupRole.MA: MarkupLook(_CURVE, _("MA"), MA_COLOUR),
    MarkupRole.DIVIDER: MarkupLook(_POINTS, _("Divider"), BULB_COLOUR, 1.5),
    MarkupRole.OPPOSITE_LI: MarkupLook(_CURVE, _("opposite LI"), OPPOSITE_COLOUR, 0.75),
    MarkupRole.OPPOSITE_MA: MarkupLook(_CURVE, _("opposite MA"), OPPOSITE_COLOUR, 0.75),
    MarkupRole.PLAQUE: MarkupLook("vtkMRMLMarkupsClosedCurveNode", _("Plaque"), PLAQUE_COLOUR, 0.75),
    MarkupRole.TICKS: MarkupLook(_POINTS, "", TICK_COLOUR, 3.0),
}


def look(role: str) -> MarkupLook:
    if (number := plaque_number(role)) is not None:
        return replace(_LOOKS[MarkupRole.PLAQUE], title=_("Plaque {number}").format(number=number))
    return _LOOKS[role]


def fractions(colour: Colour) -> list[float]:
    return [value / 255 for value in colour]


def set_look(node: Node, role: str) -> None:
    """Sizes are relative to the screen, so they are the same at any zoom and on a node without a calibration."""
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetColor(*fractions(look(role).colour))
        # Pins are the selected points.
        display.SetSelectedColor(*fractions(look(role).colour if role is MarkupRole.ROI else PIN_COLOUR))
        display.SetActiveColor(1.0, 1.0, 0.4)
        display.SetPropertiesLabelVisibility(False)
        display.SetPointLabelsVisibility(role is not MarkupRole.ROI)
        display.SetTextScale(2.5)
        display.SetUseGlyphScale(True)
        display.SetGlyphScale(HANDLE_SCALE * look(role).size)
        display.SetLineThickness(LINE_THICKNESS / look(role).size)
        if role is MarkupRole.TICKS:
            display.SetGlyphType(display.Cross2D)
        if role is MarkupRole.ROI:
            display.SetFillVisibility(False)
            display.SetHandlesInteractive(True)
            display.SetRotationHandleVisibility(False)
            display.SetTranslationHandleVisibility(False)
            display.SetScaleHandleVisibility(True)
            # Only the corners get handles. Those of the sides would cover the ends of the curves.
            display.SetScaleHandleComponentVisibility(False, False, False, True)
            display.SetInteractionHandleScale(3.0)
            display.SetOutlineOpacity(0.7)
    # The context menu offers to delete, rename and select points, none of which is a correction. This list of allowed
    # actions names none of them; an empty list would allow them all.
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    if item := hierarchy.GetItemByDataNode(node):
        hierarchy.SetItemAttribute(item, "allowedViewContextMenuActions", "none")


def add_unsaved_markup(role: str, name: str, class_name: str | None = None, listed: bool = True) -> Node:
    """A markup that is left out when the scene is saved. Unless it is `listed`, other modules do not show it."""
    node = getattr(slicer, class_name or look(role).class_name)()
    node.SetName(name)
    node.SetHideFromEditors(not listed)
    slicer.mrmlScene.AddNode(node)
    set_look(node, role)
    for each in (node, node.GetDisplayNode()):
        each.SetSaveWithScene(False)
    return node


def write_shape(node: Node, role: str, shape: Shape, image: ClipNode, frame: int, locked: bool) -> None:
    """An empty shape clears the node."""
    points = image.to_local(frame, [handle.point_px for handle in shape])
    with slicer.util.NodeModify(node):
        node.SetLocked(locked)
        node.SetFixedNumberOfControlPoints(False)
        if role is MarkupRole.ROI:
            _write_box(node, points, image.pixel_to_local(frame))
        else:
            if node.IsA(_CURVE):
                node.SetCurveTypeToLinear()
            slicer.util.updateMarkupsControlPointsFromArray(node, points)
            for at, handle in enumerate(shape):
                node.SetNthControlPointSelected(at, handle.pinned)
                node.SetNthControlPointLabel(at, look(role).title if node.IsA(_POINTS) else "" if handle.seen else "?")
        # Adding or deleting a point by hand would change the picture and not the number.
        node.SetFixedNumberOfControlPoints(bool(shape))


def has_shape(node: Node, role: str, shape: Shape, image: ClipNode, frame: int) -> bool:
    """Whether the node's points are still where `write_shape` put them."""
    wanted = image.to_local(frame, [handle.point_px for handle in shape])
    found = slicer.util.arrayFromMarkupsControlPoints(node)
    if role is MarkupRole.ROI and shape:
        wanted = np.array([*wanted.mean(axis=0), np.linalg.norm(wanted[1] - wanted[0])])
        found = np.append(found, np.hypot(*node.GetSize()[:2]))
    all_placed = node.GetNumberOfDefinedControlPoints() == node.GetNumberOfControlPoints()
    return all_placed and found.shape == wanted.shape and np.allclose(found, wanted, rtol=0, atol=1e-4)


def read_points(node: Node, image: ClipNode, frame: int) -> Floats:
    return image.to_pixels(frame, slicer.util.arrayFromMarkupsControlPoints(node, world=True))


def read_box(node: Node, image: ClipNode, frame: int) -> Box:
    to_world = slicer.util.arrayFromVTKMatrix(node.GetObjectToWorldMatrix())
    corners = np.array(list(product((-0.5, 0.5), repeat=3))) * node.GetSize() @ to_world[:3, :3].T
    corners_px = image.to_pixels(frame, corners + to_world[:3, 3])
    (left, top), (right, bottom) = corners_px.min(axis=0).tolist(), corners_px.max(axis=0).tolist()
    return left, top, right, bottom


def _write_box(node: Node, corners: Floats, pixel_to_local: Floats) -> None:
    if not len(corners):
        node.RemoveAllControlPoints()
        node.SetSize(0.0, 0.0, 0.0)
        return
    x_axis, y_axis = (axis / np.linalg.norm(axis) for axis in pixel_to_local[:3, :2].T)
    placement = np.eye(4)
    placement[:3] = np.column_stack([x_axis, y_axis, np.cross(x_axis, y_axis), corners.mean(axis=0)])
    width, height = np.abs((corners[1] - corners[0]) @ placement[:3, :2])
    # Thinner than a slice, so that in a volume it shows on its own slice alone.
    node.SetSize(width, height, 0.8 * np.linalg.norm(pixel_to_local[:3, 2]))
    node.GetObjectToNodeMatrix().DeepCopy(placement.ravel().tolist())
