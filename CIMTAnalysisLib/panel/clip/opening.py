"""Opening a clip, and running the stages on it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.panel.protocols import CurrentClip, DrawingTools, Runner
from CIMTAnalysisLib.panel.qt_helpers import Connections
from CIMTAnalysisLib.pipeline import Progress
from CIMTAnalysisLib.scene.logic import Logic
from CIMTAnalysisLib.scene.mrml import Node
from CIMTAnalysisLib.stages.networks import Stage


class OpeningSection:
    def __init__(
        self, ui: Any, connections: Connections, runner: Runner, clip: CurrentClip, tools: DrawingTools, logic: Logic
    ) -> None:
        self._ui, self._runner, self._clip, self._tools, self._logic = ui, runner, clip, tools, logic
        self._folder = ""
        self._stage_buttons = [
            (ui.analyzeButton, Stage.INTERFACES),
            (ui.framesStageButton, Stage.FRAMES),
            (ui.roiStageButton, Stage.ROI),
            (ui.interfacesStageButton, Stage.INTERFACES),
        ]
        for button, stage in self._stage_buttons:
            connections.add(button, "clicked()", partial(self._run, stage))
        # DICOM files often have no extension, so the dialog filters nothing out.
        connections.add(ui.openButton, "clicked()", lambda: self._open(qt.QFileDialog.getOpenFileName, _("Open clip")))
        connections.add(
            ui.openFolderButton,
            "clicked()",
            lambda: self._open(qt.QFileDialog.getExistingDirectory, _("Open a folder of frames")),
        )
        connections.add(ui.sampleButton, "clicked()", lambda: self._load(logic.load_sample))

    def refresh(self) -> None:
        for button, _stage in self._stage_buttons:
            button.enabled = self._ui.clipSelector.currentNode() is not None

    def _open(self, ask: Callable[..., str], title: str) -> None:
        if path := ask(slicer.util.mainWindow(), title, self._folder):
            self._folder = str(Path(path).parent)
            self._load(partial(self._logic.open_clip, path))

    def _load(self, load: Callable[[Progress | None], Node]) -> None:
        with slicer.util.WaitCursor():
            self._runner.perform(lambda progress: self._clip.select(load(progress)))

    def _run(self, stage: Stage) -> None:
        def work(progress: Progress | None) -> None:
            # A volume may have become a sequence's proxy since it was chosen.
            analysis = self._logic.analysis(self._ui.clipSelector.currentNode())
            analysis.run(stage=stage, progress=progress)
            self._clip.select(analysis.image.node)

        self._tools.stop()
        self._runner.perform(work)
