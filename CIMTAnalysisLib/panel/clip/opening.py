"""Opening a clip, and running the stages on it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.panel.protocols import CurrentClip, DrawingTools, Runner
from CIMTAnalysisLib.panel.qt_helpers import Connections, ask_file, ask_folder
from CIMTAnalysisLib.pipeline import Progress
from CIMTAnalysisLib.scene.logic import Logic
from CIMTAnalysisLib.scene.mrml import Node
from CIMTAnalysisLib.stages.networks import Stage


class OpeningSection:
    def __init__(
        self, ui: Any, connections: Connections, runner: Runner, clip: CurrentClip, tools: DrawingTools, logic: Logic
    ) -> None:
        self._ui, self._runner, self._clip, self._tools, self._logic = ui, runner, clip, tools, logic
        connections.add_buttons(
            (ui.analyzeButton, partial(self._run, Stage.INTERFACES)),
            *((getattr(ui, f"{stage}StageButton"), partial(self._run, stage)) for stage in Stage),
            # DICOM files often have no extension, so the dialog filters nothing out.
            (ui.openButton, lambda: self._open(ask_file(_("Open clip")))),
            (ui.openFolderButton, lambda: self._open(ask_folder(_("Open a folder of frames")))),
            (ui.sampleButton, lambda: self._load(logic.load_sample)),
        )

    def refresh(self) -> None:
        self._ui.analyzeButton.enabled = self._ui.stagesBox.enabled = self._ui.clipSelector.currentNode() is not None

    def _open(self, path: Path | None) -> None:
        if path is not None:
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
