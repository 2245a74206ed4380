"""Tools that ask for clicks in the slice view: the bulb, the ROI, a tracing, a line of known length."""

from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Point, Progress, Tracing
from CIMTAnalysisLib.scene import edits
from CIMTAnalysisLib.scene.analysis import Analysis
from CIMTAnalysisLib.scene.dragging import point
from CIMTAnalysisLib.scene.mrml import Node, Observers, in_scene, remove_node
from CIMTAnalysisLib.scene.sketch import Part
from CIMTAnalysisLib.scene.style import CLASS_NAMES, read_box, read_points, set_look

MIN_LINE_PX = 20
"""On a shorter line, a click that is one pixel off changes every result by 5 %."""


class Tool(StrEnum):
    BULB = "bulb"
    ROI = "roi"
    TRACE = "trace"
    LINE = "line"


_STROKES = {Tool.BULB: (Part.BULB,), Tool.ROI: (Part.ROI,), Tool.TRACE: (Part.LI, Part.MA), Tool.LINE: (Part.LI,)}


class Placing:
    """One use of a tool, on nodes of its own that are removed afterwards.

    `on_step` is called, from within Slicer's handling of a click, when Slicer has left its place mode. The caller
    then calls `advance`, once that event is over.
    """

    def __init__(self, analysis: Analysis, tool: Tool, on_step: Callable[[], None]) -> None:
        self.analysis, self.tool = analysis, tool
        self.frame = analysis.image.frame
        self._on_step = on_step
        self._nodes: list[Node] = []
        self._strokes_px: list[tuple[Point, ...]] = []
        self._observers = Observers()
        self._interaction = slicer.mrmlScene.GetNodeByID("vtkMRMLInteractionNodeSingleton")
        self._was_persistent = self._interaction.GetPlaceModePersistence()
        analysis.image.go_to(self.frame)
        self._start_stroke()

    @property
    def part(self) -> Part:
        return _STROKES[self.tool][len(self._nodes) - 1]

    @property
    def begun(self) -> bool:
        return any(node.GetNumberOfDefinedControlPoints() for node in self._nodes)

    @property
    def complete(self) -> bool:
        return len(self._strokes_px) == len(_STROKES[self.tool])

    def advance(self) -> bool:
        """Take the stroke that has ended, and start the next. False when there is none: complete, or given up."""
        self._observers.clear()
        node, image = self._nodes[-1], self.analysis.image
        if not in_scene(node) or self.analysis.closed:
            return False
        if self.tool is Tool.ROI:
            placed = node.GetNumberOfDefinedControlPoints() > 0 and min(node.GetSize()[:2]) > 0
            stroke_px = np.reshape(read_box(node, image, self.frame), (2, 2))
        else:
            placed = node.GetNumberOfDefinedControlPoints() >= (1 if self.tool is Tool.BULB else 2)
            stroke_px = read_points(node, image, self.frame)[: node.GetNumberOfDefinedControlPoints()]
        if placed:
            self._strokes_px.append(tuple(map(point, stroke_px)))
        if placed and not self.complete:
            self._start_stroke()
            return True
        return False

    def apply(self, known_length_mm: float, progress: Progress | None = None) -> None:
        """Give a complete placing its effect. The length is that of the line tool's line."""
        analysis, first = self.analysis, self._strokes_px[0]
        if self.tool is Tool.LINE:
            analysis.set_options(replace(analysis.state.options, spacing_mm=self._spacing(known_length_mm)), progress)
        elif self.tool is Tool.BULB:
            analysis.correct(edits.place_bulb(analysis.state, self.frame, first[0]), progress)
        elif self.tool is Tool.ROI:
            analysis.correct(edits.place_roi(analysis.state, self.frame, (*first[0], *first[1])), progress)
        else:
            analysis.correct(edits.trace(analysis.state, Tracing(self.frame, *self._strokes_px)), progress)

    def stop(self) -> None:
        self._observers.clear()
        self._interaction.SetCurrentInteractionMode(self._interaction.ViewTransform)
        self._interaction.SetPlaceModePersistence(self._was_persistent)
        for node in self._nodes:
            remove_node(node)

    def _spacing(self, known_length_mm: float) -> tuple[float, float]:
        """One line gives one scale, so the pixels keep the shape that they are known to have, or are square."""
        step_px = np.diff(self._strokes_px[0], axis=0)[0]
        if np.hypot(*step_px) < MIN_LINE_PX:
            raise CimtError(_("The line is too short to calibrate with. Draw one over more of the ruler."), "options")
        scale = self.analysis.scale
        shape = np.ones(2) if scale is None else np.array(scale.spacing_mm)
        x_mm, y_mm = (shape * known_length_mm / np.hypot(*step_px * shape)).round(6).tolist()
        return x_mm, y_mm

    def _start_stroke(self) -> None:
        part = _STROKES[self.tool][len(self._nodes)]
        class_name = "vtkMRMLMarkupsLineNode" if self.tool is Tool.LINE else CLASS_NAMES[part]
        node = slicer.mrmlScene.AddNewNodeByClass(class_name, _("CIMT drawing"))
        self._nodes.append(node)
        set_look(node, part)
        node.GetDisplayNode().SetSelectedColor(node.GetDisplayNode().GetColor())
        node.GetDisplayNode().SetPointLabelsVisibility(False)
        for each in (node, node.GetDisplayNode()):
            each.SetSaveWithScene(False)
        if self.tool is Tool.TRACE:
            node.SetCurveTypeToLinear()
        selection = slicer.mrmlScene.GetNodeByID("vtkMRMLSelectionNodeSingleton")
        selection.SetReferenceActivePlaceNodeClassName(class_name)
        selection.SetActivePlaceNodeID(node.GetID())
        self._interaction.SetPlaceModePersistence(0)
        self._interaction.SetCurrentInteractionMode(self._interaction.Place)
        self._observers.add(self._interaction, self._interaction.InteractionModeChangedEvent, self._mode_changed)

    def _mode_changed(self, *_event: Any) -> None:
        if self._interaction.GetCurrentInteractionMode() != self._interaction.Place:
            self._observers.clear()
            self._on_step()
