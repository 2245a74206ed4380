"""Makes the panel's sections, hands each what it needs, and refreshes them together."""

from typing import Any

from CIMTAnalysisLib.panel.clip.corrections import CorrectionsSection
from CIMTAnalysisLib.panel.clip.opening import OpeningSection
from CIMTAnalysisLib.panel.clip.options import OptionsSection
from CIMTAnalysisLib.panel.clip.results import ResultsSection
from CIMTAnalysisLib.panel.clip.tools import ToolsSection
from CIMTAnalysisLib.panel.cohort.reviewing import ReviewSection
from CIMTAnalysisLib.panel.cohort.section import CohortSection
from CIMTAnalysisLib.panel.qt_helpers import Connections
from CIMTAnalysisLib.panel.runner import WorkRunner
from CIMTAnalysisLib.panel.selection import ClipSelection
from CIMTAnalysisLib.scene.logic import Logic
from CIMTAnalysisLib.scene.workspace import run_logging_errors


class Panel:
    def __init__(self, logic: Logic, ui: Any) -> None:
        self.logic, self.ui, self.workspace = logic, ui, logic.workspace
        self._connections = connections = Connections()
        self.runner = runner = WorkRunner(self._show_progress, self._work_ended)
        self.clip = clip = ClipSelection(ui.clipSelector, connections, runner, self.workspace, self.refresh)
        self.tools = ToolsSection(ui, connections, runner, clip)
        self.options = OptionsSection(ui, connections, runner, clip)
        self.review = ReviewSection(ui, connections, runner, clip, self.tools, logic)
        self.cohort = CohortSection(ui, connections, runner, self.review, lambda: self.options.carried)
        self._sections = (
            self.options,
            OpeningSection(ui, connections, runner, clip, self.tools, logic),
            ResultsSection(ui, connections, runner, clip),
            CorrectionsSection(ui, connections, runner, clip),
            self.tools,
            self.cohort,
            self.review,
        )
        connections.add(ui.cancelButton, "clicked()", runner.cancel)
        connections.add(ui.tabs, "currentChanged(int)", lambda _index: self.refresh())
        self.refresh()

    def set_entered(self, entered: bool) -> None:
        self.workspace.runner = self.runner.perform if entered else run_logging_errors
        self._connections.enable_shortcuts(entered)
        self.tools.stop()
        self.clip.set_entered(entered)

    def refresh(self) -> None:
        """Show the current clip's analysis. While work is running, this waits until it ends."""
        if self.runner.busy:
            return
        for section in self._sections:
            section.refresh()
        ui, reviewing = self.ui, self.review.active
        on_clip_tab = ui.tabs.currentIndex == 0
        # A tab widget is as tall as its tallest page, so the page that is not shown is emptied.
        ui.clipBox.visible, self.cohort.ui.cohortBox.visible = on_clip_tab, not on_clip_tab
        # A decision is about one site, so a review cannot change it.
        ui.tabs.visible = ui.siteBox.enabled = not reviewing
        ui.setUpBox.visible = self.clip.analysis is not None if reviewing else on_clip_tab
        ui.notesBox.visible = reviewing or on_clip_tab
        ui.measurementBox.visible = self.clip.analysis is not None and (reviewing or on_clip_tab)

    def close(self) -> None:
        self.runner.cancel()
        self.set_entered(False)
        self.cohort.close()
        self.review.close()
        self._connections.close()
        self.workspace.close()

    def _work_ended(self) -> None:
        if not self._connections.closed:
            self._show_progress(None)
            self.refresh()
            self._connections.later(self.clip.catch_up)

    def _show_progress(self, fraction: float | None) -> None:
        ui, idle = self.ui, fraction is None
        # The bar takes the place of the Analyze button, so that nothing moves.
        ui.progressBox.visible, ui.analyzeBox.visible = not idle, idle
        ui.progressBar.value = round(100 * (fraction or 0))
        for widget in (ui.tabs, ui.reviewBox, ui.setUpBox, ui.measurementBox, ui.framesTable, ui.dicomSrButton):
            widget.enabled = idle
