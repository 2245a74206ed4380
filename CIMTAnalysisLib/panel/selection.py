"""Which clip the panel works on. The selector, the slice view and the plots are kept on the same clip."""

from collections.abc import Callable
from typing import Any

import qt
import slicer

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.panel.protocols import Runner
from CIMTAnalysisLib.panel.qt_helpers import Connections, Widget, silently
from CIMTAnalysisLib.scene.analysis import Analysis
from CIMTAnalysisLib.scene.display import slice_view
from CIMTAnalysisLib.scene.display.charts import Chart
from CIMTAnalysisLib.scene.display.layouts import register_layouts, show_charts
from CIMTAnalysisLib.scene.mrml import Node, Observers, slice_views
from CIMTAnalysisLib.scene.workspace import Workspace


class ClipSelection:
    def __init__(
        self,
        selector: Widget,
        connections: Connections,
        runner: Runner,
        workspace: Workspace,
        on_change: Callable[[], None],
    ) -> None:
        """`on_change` is called when another clip is chosen, and when the clip's analysis or shown frame changes."""
        self.analysis: Analysis | None = None
        self.problem = ""
        self._selector, self._connections, self._runner = selector, connections, runner
        self._workspace, self._on_change = workspace, on_change
        self._entered = self._view_changed = False
        self._observers = Observers()
        register_layouts()
        self._shown_volume: Node | None = None
        # Slicer's selector chooses a node as it joins the scene, before it has its pixels or its place in a browser.
        connections.add(selector, "currentNodeIDChanged(QString)", lambda _id: connections.later(self.follow_selector))
        workspace.on_change.append(self._changed)

    def set_entered(self, entered: bool) -> None:
        self._entered = entered
        self._observers.clear()
        if entered:
            self._observers.add(slicer.mrmlScene, slicer.mrmlScene.EndImportEvent, self._follow_view_later)
            for _view, layers in slice_views():
                self._observers.add(layers, "ModifiedEvent", self._layers_changed)
            self._follow_view()

    def select(self, node: Node) -> None:
        self._view_changed = False
        self._set_current(self._workspace.analysis_of(node))
        self.show()

    def show(self) -> None:
        if self.analysis is not None:
            self._show_charts(take_over=True)
            # The slice view must take its new size from the layout before it is zoomed.
            slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)
        if self.analysis is not None:
            self.analysis.show()
            if self.analysis.image.browser is not None:
                slicer.modules.sequences.showSequenceBrowser(self.analysis.image.browser)

    def follow_selector(self) -> None:
        node = self._selector.currentNode()
        if not self._entered or self._runner.busy:
            return
        try:
            analysis = None if node is None else self._workspace.analysis_of(node)
        except CimtError as error:
            self._set_current(None, str(error))
            return
        self._set_current(analysis)
        if analysis is not None and slice_view.shown_volume() is not analysis.image.volume:
            self.show()

    def catch_up(self) -> None:
        """Follow the selector, if it changed while work was running."""
        if self._selector.currentNode() is not (self.analysis and self.analysis.image.volume):
            self.follow_selector()

    def _set_current(self, analysis: Analysis | None, problem: str = "") -> None:
        self.analysis, self.problem = analysis, problem
        if analysis is not None:
            with silently(self._selector):
                self._selector.setCurrentNode(analysis.image.volume)
        self._show_charts(take_over=False)
        self._on_change()

    def _follow_view_later(self, *_event: Any) -> None:
        """A clip that is selected in the meantime takes precedence."""
        self._view_changed = True
        self._connections.later(lambda: self._follow_view() if self._view_changed else None)

    def _layers_changed(self, *_event: Any) -> None:
        before, self._shown_volume = self._shown_volume, slice_view.shown_volume()
        if self._shown_volume is not before and not self._runner.busy:
            self._follow_view_later()

    def _follow_view(self) -> None:
        """Choose the clip in the slice view, so that the number always belongs to the picture beside it."""
        if self._entered and (volume := slice_view.shown_volume()) is not None:
            with silently(self._selector):
                self._selector.setCurrentNode(volume)
        self.follow_selector()

    def _changed(self, analysis: Analysis) -> None:
        if analysis is self.analysis:
            self.analysis = None if analysis.closed else analysis
            self._show_charts(take_over=False)
            self._on_change()

    def _show_charts(self, take_over: bool) -> None:
        if not slicer.mrmlScene.IsBatchProcessing():
            charts = [] if self.analysis is None else [node for role in Chart for node in self.analysis.nodes.all(role)]
            show_charts(charts, take_over)
