"""Tools that ask for clicks in the slice view: a landmark, the ROI, a tracing, a plaque, a line of known length."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.pipeline import Corrections, Point, Tracing
from CIMTAnalysisLib.scene.clips.clip_node import ClipNode
from CIMTAnalysisLib.scene.display.shapes import MarkupRole
from CIMTAnalysisLib.scene.display.style import add_unsaved_markup, read_box, read_points
from CIMTAnalysisLib.scene.editing import edits
from CIMTAnalysisLib.scene.editing.dragging import point
from CIMTAnalysisLib.scene.mrml import Node, Observers, in_scene, remove_node
from CIMTAnalysisLib.scene.storage.state import AnalysisState


class Tool(StrEnum):
    BULB = "bulb"
    DIVIDER = "divider"
    PLAQUE = "plaque"
    NO_PLAQUE = "noPlaque"
    ROI = "roi"
    TRACE = "trace"
    LINE = "line"


_STROKES = {
    Tool.BULB: (MarkupRole.BULB,),
    Tool.DIVIDER: (MarkupRole.DIVIDER,),
    Tool.PLAQUE: (MarkupRole.ROI,),
    Tool.NO_PLAQUE: (MarkupRole.BULB,),
    Tool.ROI: (MarkupRole.ROI,),
    Tool.TRACE: (MarkupRole.LI, MarkupRole.MA),
    Tool.LINE: (MarkupRole.LI,),
}


class Drawing:
    """One use of a tool. It draws on temporary nodes, one for each stroke.

    `on_step` is called when a stroke ends, while Slicer is still handling the click. The caller then calls `advance`,
    after that event is over.
    """

    def __init__(self, image: ClipNode, tool: Tool, on_step: Callable[[], None]) -> None:
        self.image, self.tool, self.frame = image, tool, image.frame
        self._on_step = on_step
        self._nodes: list[Node] = []
        self.strokes_px: list[tuple[Point, ...]] = []
        self._observers = Observers()
        self._interaction = slicer.mrmlScene.GetNodeByID("vtkMRMLInteractionNodeSingleton")
        self._was_persistent = self._interaction.GetPlaceModePersistence()
        image.go_to(self.frame)
        self._start_stroke()

    @property
    def role(self) -> MarkupRole:
        return _STROKES[self.tool][len(self._nodes) - 1]

    @property
    def begun(self) -> bool:
        return any(node.GetNumberOfDefinedControlPoints() for node in self._nodes)

    @property
    def complete(self) -> bool:
        return len(self.strokes_px) == len(_STROKES[self.tool])

    def advance(self) -> bool:
        """Take the stroke that has ended. Returns True if another was started, and False if the drawing is over."""
        self._observers.clear()
        node, image = self._nodes[-1], self.image
        if not in_scene(node):
            return False
        if self.role is MarkupRole.ROI:
            placed = node.GetNumberOfDefinedControlPoints() > 0 and min(node.GetSize()[:2]) > 0
            stroke_px = np.reshape(read_box(node, image, self.frame), (2, 2))
        else:
            placed = node.GetNumberOfDefinedControlPoints() >= (1 if node.IsA("vtkMRMLMarkupsFiducialNode") else 2)
            stroke_px = read_points(node, image, self.frame)[: node.GetNumberOfDefinedControlPoints()]
        if placed:
            self.strokes_px.append(tuple(map(point, stroke_px)))
        if placed and not self.complete:
            self._start_stroke()
            return True
        return False

    def corrections(self, state: AnalysisState) -> Corrections:
        """The corrections after a complete drawing. A new plaque and a line need more than this, and are left out."""
        first = self.strokes_px[0]
        on_point: dict[Tool, Callable[..., Corrections]] = {
            Tool.BULB: edits.place_bulb,
            Tool.DIVIDER: edits.place_divider,
            Tool.NO_PLAQUE: edits.delete_plaque,
        }
        if self.tool in on_point:
            return on_point[self.tool](state, self.frame, first[0])
        if self.tool is Tool.ROI:
            return edits.place_roi(state, self.frame, (*first[0], *first[1]))
        return edits.trace(state, Tracing(self.frame, *self.strokes_px))

    def stop(self) -> None:
        self._observers.clear()
        self._interaction.SetCurrentInteractionMode(self._interaction.ViewTransform)
        self._interaction.SetPlaceModePersistence(self._was_persistent)
        for node in self._nodes:
            remove_node(node)

    def _start_stroke(self) -> None:
        role = _STROKES[self.tool][len(self._nodes)]
        node = add_unsaved_markup(role, _("CIMT drawing"), "vtkMRMLMarkupsLineNode" if self.tool is Tool.LINE else None)
        self._nodes.append(node)
        node.GetDisplayNode().SetSelectedColor(node.GetDisplayNode().GetColor())
        node.GetDisplayNode().SetPointLabelsVisibility(False)
        if self.tool is Tool.TRACE:
            node.SetCurveTypeToLinear()
        selection = slicer.mrmlScene.GetNodeByID("vtkMRMLSelectionNodeSingleton")
        selection.SetReferenceActivePlaceNodeClassName(node.GetClassName())
        selection.SetActivePlaceNodeID(node.GetID())
        self._interaction.SetPlaceModePersistence(0)
        self._interaction.SetCurrentInteractionMode(self._interaction.Place)
        self._observers.add(self._interaction, self._interaction.InteractionModeChangedEvent, self._mode_changed)

    def _mode_changed(self, *_event: Any) -> None:
        if self._interaction.GetCurrentInteractionMode() != self._interaction.Place:
            self._observers.clear()
            self._on_step()
