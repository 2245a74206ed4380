"""Opening a clip, and running the stages on it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import qt
import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Progress
from CIMTAnalysisLib.scene.mrml import Node
from CIMTAnalysisLib.stages.networks import Stage

if TYPE_CHECKING:
    from CIMTAnalysisLib.panel.panel import Panel


class InputSection:
    def __init__(self, panel: Panel) -> None:
        self._panel, ui = panel, panel.ui
        self._folder = ""
        self._stage_buttons = [
            (ui.analyzeButton, Stage.INTERFACES),
            (ui.framesStageButton, Stage.FRAMES),
            (ui.roiStageButton, Stage.ROI),
            (ui.interfacesStageButton, Stage.INTERFACES),
        ]
        for button, stage in self._stage_buttons:
            panel.connect(button, "clicked()", partial(self._run, stage))
        # DICOM files often have no extension, so the dialog filters nothing out.
        panel.connect(ui.openButton, "clicked()", lambda: self._open(qt.QFileDialog.getOpenFileName, _("Open clip")))
        panel.connect(
            ui.openFolderButton,
            "clicked()",
            lambda: self._open(qt.QFileDialog.getExistingDirectory, _("Open a folder of frames")),
        )
        panel.connect(ui.sampleButton, "clicked()", lambda: self._load(panel.logic.load_sample))

    def refresh(self) -> None:
        for button, _stage in self._stage_buttons:
            button.enabled = self._panel.ui.clipSelector.currentNode() is not None

    def close(self) -> None:
        pass

    def _open(self, ask: Callable[..., str], title: str) -> None:
        if path := ask(slicer.util.mainWindow(), title, self._folder):
            self._folder = str(Path(path).parent)
            self._load(partial(self._panel.logic.open_clip, path))

    def _load(self, load: Callable[[Progress | None], Node]) -> None:
        with slicer.util.WaitCursor():
            self._panel.perform(lambda progress: self._panel.select(load(progress)))

    def _run(self, stage: Stage) -> None:
        panel = self._panel
        panel.tools.stop()
        panel.follow_selector()

        def work(progress: Progress | None) -> None:
            if panel.analysis is None:
                raise CimtError(panel.problem or _("Open a clip first."), "not_an_image")
            panel.analysis.run(stage=stage, progress=progress)
            panel.show()

        panel.perform(work)
