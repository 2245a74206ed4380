"""The buttons that start a tool in the slice view, and the line that says what to do next."""

from dataclasses import replace
from functools import partial
from typing import Any

import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.panel.protocols import CurrentClip, Runner
from CIMTAnalysisLib.panel.qt_helpers import Connections, set_text
from CIMTAnalysisLib.pipeline import Progress
from CIMTAnalysisLib.scene.analysis import Analysis
from CIMTAnalysisLib.scene.clips.calibration import spacing_from_line
from CIMTAnalysisLib.scene.display.shapes import MarkupRole
from CIMTAnalysisLib.scene.editing.drawing import Drawing, Tool


class ToolsSection:
    def __init__(self, ui: Any, connections: Connections, runner: Runner, clip: CurrentClip) -> None:
        self._ui, self._connections, self._runner, self._clip = ui, connections, runner, clip
        self._drawing: Drawing | None = None
        self._drawn_on: Analysis | None = None
        self._buttons = {tool: getattr(ui, f"{tool}Button") for tool in Tool}
        for tool, button in self._buttons.items():
            connections.add(button, "clicked()", partial(self._clicked, tool))
        self._escape = connections.add_shortcut("Esc", self.stop)

    @property
    def drawing(self) -> bool:
        return self._drawing is not None and self._drawing.begun

    def start(self, tool: Tool) -> None:
        """Ask for the tool's clicks on the frame that is shown."""
        self.stop()
        if (analysis := self._clip.analysis) is None:
            return
        if not analysis.image.views():
            self._clip.show()
        # The old curves would cover the echoes that are being traced, and bias the reader.
        analysis.markups.hide(tool is Tool.TRACE)
        drawing = Drawing(analysis.image, tool, lambda: self._connections.later(lambda: self._step(drawing)))
        self._drawing, self._drawn_on = drawing, analysis
        self.refresh()

    def stop(self) -> None:
        drawing, analysis, self._drawing, self._drawn_on = self._drawing, self._drawn_on, None, None
        if drawing is not None and analysis is not None:
            drawing.stop()
            if not analysis.closed:
                analysis.markups.hide(False)
                self._ui.hideButton.checked = False
        self.refresh()

    def refresh(self) -> None:
        drawing, analysis = self._drawing, self._clip.analysis
        if drawing is not None and (analysis is not self._drawn_on or drawing.image.frame != drawing.frame):
            self.stop()
            return
        for tool, button in self._buttons.items():
            button.enabled = analysis is not None
            button.checked = drawing is not None and drawing.tool is tool
        result = None if analysis is None or analysis.state.blind else analysis.state.result
        self._buttons[Tool.PLAQUE].enabled = bool(result and result.frames)
        frames = [plaque.frame for plaque in result.plaques if plaque.outline_px] if result else []
        self._buttons[Tool.NO_PLAQUE].enabled = analysis is not None and analysis.image.frame in frames
        # At other times, Esc is left to Slicer.
        self._escape.enabled = drawing is not None
        prompt = "" if drawing is None else _prompt(drawing)
        if prompt != self._ui.promptLabel.text:
            # While set-up is unfolded on a small screen, the label is out of sight. The status bar never is.
            slicer.util.showStatusMessage(prompt)
            set_text(self._ui.promptLabel, prompt)
        set_text(self._ui.hintLabel, _hint(analysis) if drawing is None else "")

    def _clicked(self, tool: Tool) -> None:
        if self._drawing is not None and self._drawing.tool is tool:
            self.stop()
        else:
            self._runner.perform(lambda _progress: self.start(tool))

    def _step(self, drawing: Drawing) -> None:
        if drawing is not self._drawing or (analysis := self._drawn_on) is None:
            return
        if drawing.advance():
            self.refresh()
            return
        self.stop()
        if drawing.complete:
            self._runner.perform(partial(self._apply, drawing, analysis))

    def _apply(self, drawing: Drawing, analysis: Analysis, progress: Progress | None) -> None:
        if drawing.tool is Tool.LINE:
            spacing_mm = spacing_from_line(drawing.strokes_px[0], self._ui.lineLengthSpin.value, analysis.calibration)
            analysis.set_options(replace(analysis.state.options, spacing_mm=spacing_mm), progress)
            self._clip.show()
        elif drawing.tool is Tool.PLAQUE:
            first, second = drawing.strokes_px[0]
            analysis.add_plaque(drawing.frame, (*first, *second), progress)
        else:
            analysis.correct(drawing.corrections(analysis.state), progress)


def _prompt(drawing: Drawing) -> str:
    if drawing.role is MarkupRole.MA:
        return _("Now click along the media-adventitia interface, then right-click. Esc cancels.")
    return {
        Tool.TRACE: _("Click along the lumen-intima interface, then right-click. Esc cancels."),
        Tool.BULB: _("Click the measured wall where the walls stop being parallel. Esc cancels."),
        Tool.ROI: _("Click two opposite corners of a box around the wall. Esc cancels."),
        Tool.DIVIDER: _("Click the measured wall, level with the tip of the flow divider. Esc cancels."),
        Tool.PLAQUE: _("Click two opposite corners of a box around the plaque. Esc cancels."),
        Tool.NO_PLAQUE: _("Click the plaque to delete. Esc cancels."),
        Tool.LINE: _("Click both ends of the known length. Esc cancels."),
    }[drawing.tool]


def _hint(analysis: Analysis | None) -> str:
    if analysis is None or analysis.state.result is None or analysis.state.result.spacing_mm is None:
        return ""
    if analysis.state.result.frames:
        return _("Drag a landmark, the ROI or any point. Double-click a red pin to remove it.")
    return _("You can still measure: choose a frame, then press Draw ROI or Trace.")
