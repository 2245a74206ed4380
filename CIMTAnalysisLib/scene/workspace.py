"""The analyses of the open scene. There is one workspace, so that a drag is handled once however many logics exist."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import slicer
import vtk

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.scene.analysis import Analysis, Work
from CIMTAnalysisLib.scene.clips.clip_node import image_node
from CIMTAnalysisLib.scene.mrml import Node, Observers, remove_node, slice_views
from CIMTAnalysisLib.scene.storage.nodes import IMAGE_ROLE, lock_markups, state_nodes


def run_logging_errors(work: Work) -> None:
    try:
        work(None)
    except CimtError as error:
        logging.error("%s", error)


class Workspace:
    def __init__(self) -> None:
        self.on_change: list[Callable[[Analysis], None]] = []
        """Called when an analysis has a new state, shows another frame, moves, or is closed."""
        self.runner: Callable[[Work], object] = run_logging_errors
        """Runs the work that a drag starts. The panel replaces it with a runner that shows progress and errors."""
        self.analyses: list[Analysis] = []
        self._scene_observers, self._view_observers = Observers(), Observers()
        scene = slicer.mrmlScene

        @vtk.calldata_type(vtk.VTK_OBJECT)
        def added(_scene: Any, _event: str, node: Node) -> None:
            if node.IsA("vtkMRMLSliceCompositeNode") or node.IsA("vtkMRMLSliceNode"):
                self._watch_views()

        @vtk.calldata_type(vtk.VTK_OBJECT)
        def leaving(_scene: Any, _event: str, node: Node) -> None:
            for analysis in list(self.analyses):
                if node is analysis.image.node or node is analysis.nodes.state_node:
                    self.forget(analysis)
                    analysis.nodes.remove_all(leaving=node)

        @vtk.calldata_type(vtk.VTK_OBJECT)
        def removed(_scene: Any, _event: str, node: Node) -> None:
            for analysis in self.analyses:
                if analysis.observes(node):
                    analysis.watch()
                    analysis.repair_later()

        self._scene_observers.add(scene, scene.NodeAddedEvent, added)
        self._scene_observers.add(scene, scene.NodeAboutToBeRemovedEvent, leaving)
        self._scene_observers.add(scene, scene.NodeRemovedEvent, removed)
        self._scene_observers.add(scene, scene.StartCloseEvent, self._forget_all)
        self._scene_observers.add(scene, scene.EndBatchProcessEvent, self.open_saved_analyses)
        self.open_saved_analyses()

    def analysis_of(self, node: Node) -> Analysis:
        """The analysis of a sequence, browser, proxy or volume. It is empty if the clip has not been analyzed."""
        analysis = self._of_image(image_node(node))
        analysis.image.ensure_volume()
        analysis.watch()
        return analysis

    def remove(self, analysis: Analysis) -> None:
        """Remove a clip from the scene, with every node of its analysis."""
        image = analysis.image
        browser, volume = image.browser, image.volume
        self.forget(analysis)
        analysis.nodes.remove_all()
        if browser is not None and browser.GetNumberOfSynchronizedSequenceNodes(True) <= 1:
            remove_node(browser)
        remove_node(image.node)
        remove_node(volume)

    def close(self) -> None:
        """Stop observing. The analyses stay in the scene, for the next workspace to find."""
        self._scene_observers.clear()
        self._view_observers.clear()
        self.on_change.clear()
        self._forget_all()
        workspace.cache_clear()

    def changed(self, analysis: Analysis) -> None:
        for listener in list(self.on_change):
            listener(analysis)

    def _of_image(self, node: Node) -> Analysis:
        known = next((analysis for analysis in self.analyses if analysis.image.node is node), None)
        if known is None:
            known = Analysis(node, self)
            self.analyses.append(known)
        return known

    def open_saved_analyses(self, *_event: Any) -> None:
        for node in state_nodes():
            try:
                self._of_image(image_node(node.GetNodeReference(IMAGE_ROLE))).watch()
            except CimtError:
                # The panel gives the reason when this clip is chosen.
                lock_markups(node)
        self._watch_views()
        self._views_changed()

    def _watch_views(self) -> None:
        self._view_observers.clear()
        for nodes in slice_views():
            for node in nodes:
                self._view_observers.add(node, "ModifiedEvent", self._views_changed)

    def _views_changed(self, *_event: Any) -> None:
        for analysis in [] if slicer.mrmlScene.IsBatchProcessing() else list(self.analyses):
            analysis.markups.follow_image()
            analysis.follow()

    def forget(self, analysis: Analysis) -> None:
        if analysis in self.analyses:
            self.analyses.remove(analysis)
            analysis.close()
            self.changed(analysis)

    def _forget_all(self, *_event: Any) -> None:
        for analysis in list(self.analyses):
            self.forget(analysis)


@cache
def workspace() -> Workspace:
    return Workspace()
