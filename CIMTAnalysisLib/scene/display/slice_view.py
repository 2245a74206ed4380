"""Shows a clip in a slice view: upright, as the scanner showed it, and zoomed to the vessel."""

import numpy as np
import slicer

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.pipeline import Box, Wall
from CIMTAnalysisLib.scene.clips.clip_node import ClipNode
from CIMTAnalysisLib.scene.display.shapes import MarkupRole, Shapes
from CIMTAnalysisLib.scene.mrml import Node, slice_views

MAIN_VIEW = "Red"
SIDE_MARGIN_MM = 3.0
LUMEN_MARGIN_MM, OUTER_MARGIN_MM = 8.5, 1.5
"""The margins around the ROI. The one on the lumen's side is wide enough for the opposite wall."""


def shown_volume() -> Node | None:
    ids = (layers.GetBackgroundVolumeID() for view, layers in slice_views() if view.GetLayoutName() == MAIN_VIEW)
    return next(map(slicer.mrmlScene.GetNodeByID, filter(None, ids)), None)


def show(image: ClipNode, frame: int, box_px: Box | None, view_name: str) -> None:
    """Show a frame, zoomed to the box, or whole if there is none."""
    width, height = image.size_px
    for view, layers in slice_views():
        if view.GetLayoutName() == view_name:
            layers.SetBackgroundVolumeID(image.ensure_volume().GetID())
            layers.SetForegroundVolumeID(None)
            _look_at(view, image, frame, box_px or (0, 0, width - 1, height - 1))
    image.go_to(frame)


def vessel_box(shapes: Shapes, spacing_mm: Spacing | None, frame: int, wall: Wall) -> Box | None:
    """The box around the ROI and the landmarks of the nearest frame that has them."""
    if not shapes[MarkupRole.ROI] or spacing_mm is None:
        return None
    nearest = min(shapes[MarkupRole.ROI], key=lambda index: abs(index - frame))
    points = np.array(
        [
            handle.point_px
            for role in (MarkupRole.ROI, MarkupRole.BULB, MarkupRole.DIVIDER)
            for handle in shapes[role].get(nearest, ())
        ]
    )
    above_mm, below_mm = (LUMEN_MARGIN_MM, OUTER_MARGIN_MM) if wall is Wall.FAR else (OUTER_MARGIN_MM, LUMEN_MARGIN_MM)
    left, top = points.min(axis=0) - np.divide((SIDE_MARGIN_MM, above_mm), spacing_mm)
    right, bottom = points.max(axis=0) + np.divide((SIDE_MARGIN_MM, below_mm), spacing_mm)
    return left, top, right, bottom


def _look_at(view: Node, image: ClipNode, frame: int, box_px: Box) -> None:
    to_world = image.pixel_to_world(frame)
    sizes = np.linalg.norm(to_world[:3, :2], axis=0)
    right, up = to_world[:3, 0] / sizes[0], -to_world[:3, 1] / sizes[1]
    corners = np.reshape(box_px, (2, 2))
    slice_to_world = np.eye(4)
    # With the normal along K, an ordinary clip's view is Slicer's Axial one, and scrolling runs forwards.
    normal = np.cross(right, up)
    slice_to_world[:3, :3] = np.column_stack([right, up, normal * np.sign(normal @ to_world[:3, 2])])
    slice_to_world[:, 3] = to_world @ (*corners.mean(axis=0), 0, 1)
    screen = np.array(view.GetDimensions()[:2])
    field = screen * ((corners[1] - corners[0]) * sizes / screen).max()
    with slicer.util.NodeModify(view):
        view.GetSliceToRAS().DeepCopy(slice_to_world.ravel().tolist())
        view.SetXYZOrigin(0.0, 0.0, 0.0)
        view.SetFieldOfView(*field, view.GetFieldOfView()[2])
        view.UpdateMatrices()
