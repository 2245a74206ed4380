"""The buttons that start a tool in the slice view, and the line that says what to do next."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.panel.wiring import set_text
from CIMTAnalysisLib.pipeline import Progress
from CIMTAnalysisLib.scene.sketch import Part
from CIMTAnalysisLib.scene.tools import Placing, Tool

if TYPE_CHECKING:
    from CIMTAnalysisLib.panel.panel import Panel

PROMPT_MS = 6000


class ToolButtons:
    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._placing: Placing | None = None
        self._buttons = {tool: getattr(panel.ui, f"{tool}Button") for tool in Tool}
        for tool, button in self._buttons.items():
            panel.connect(button, "clicked()", partial(self._clicked, tool))

    @property
    def drawing(self) -> bool:
        """Whether there are clicks that have not become a correction yet."""
        return self._placing is not None and self._placing.begun

    def start(self, tool: Tool) -> None:
        """Ask for the tool's clicks on the current clip's frame on show."""
        self.stop()
        panel = self._panel
        if panel.analysis is not None:
            if not panel.analysis.image.views():
                panel.show()
            placing = self._placing = Placing(panel.analysis, tool, lambda: panel.later(lambda: self._step(placing)))
            self._prompt()

    def stop(self) -> None:
        placing, self._placing = self._placing, None
        if placing is not None:
            placing.stop()
            self.refresh()

    def refresh(self) -> None:
        placing, analysis = self._placing, self._panel.analysis
        if placing is not None and (analysis is not placing.analysis or analysis.image.frame != placing.frame):
            self.stop()
            return
        for tool, button in self._buttons.items():
            button.enabled = analysis is not None
            button.checked = placing is not None and placing.tool is tool
        set_text(self._panel.ui.hintLabel, self._hint())

    def close(self) -> None:
        self.stop()

    def _prompt(self) -> None:
        """On a small screen the panel's last line is out of sight, and the status bar is not."""
        self.refresh()
        slicer.util.showStatusMessage(self._hint(), PROMPT_MS)

    def _clicked(self, tool: Tool) -> None:
        if self._placing is not None and self._placing.tool is tool:
            self.stop()
        else:
            self._panel.perform(lambda _progress: self.start(tool))

    def _step(self, placing: Placing) -> None:
        if placing is not self._placing:
            return
        if placing.advance():
            self._prompt()
            return
        self.stop()
        if placing.complete:
            self._panel.perform(partial(self._apply, placing))

    def _apply(self, placing: Placing, progress: Progress | None) -> None:
        panel, analysis = self._panel, placing.analysis
        placing.apply(panel.ui.lineLengthSpin.value, progress)
        if placing.tool is Tool.LINE and analysis.state.placements:
            panel.show()

    def _hint(self) -> str:
        placing, analysis = self._placing, self._panel.analysis
        if placing is not None and placing.tool is Tool.TRACE:
            if placing.part is Part.LI:
                return _("Click along the lumen-intima interface, then right-click.")
            return _("Now click along the media-adventitia interface, then right-click.")
        if placing is not None:
            return {
                Tool.BULB: _("Click the far wall where the walls stop being parallel."),
                Tool.ROI: _("Click two opposite corners of a box around the far wall."),
                Tool.LINE: _("Click both ends of the known length."),
            }[placing.tool]
        if analysis is None:
            return _("Open a clip, or try the sample.")
        if analysis.result is None:
            return _("Press Analyze.")
        if analysis.result.frames:
            return _("Drag the bulb, the ROI or a point of a curve. Double-click a red pin to let it go.")
        if analysis.state.spacing_mm is None:
            return ""
        return _("You can still measure: choose a frame, then Draw ROI or Trace.")
