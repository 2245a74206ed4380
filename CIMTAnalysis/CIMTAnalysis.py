"""The entry that Slicer loads at start-up. The work is in CIMTAnalysisLib, which is imported as it is needed."""

import sys
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

# Installed, the library lies beside this file; in a checkout, one folder up.
_ROOT = next(folder for folder in Path(__file__).resolve().parents[:2] if (folder / "CIMTAnalysisLib").is_dir())
# It goes first on the path, because pip may have installed another version, which also lacks the panel's resources.
sys.path[:] = [str(_ROOT), *(folder for folder in sys.path if folder != str(_ROOT))]

from CIMTAnalysisLib.scene.logic import Logic  # noqa: E402


class CIMTAnalysis(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        from CIMTAnalysisLib.panel import startup

        parent.title = _("CIMT Analysis")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        # Dependencies would load early and register their file readers first: Sequences would then claim every .mrb
        # scene. The modules that we use are all loaded before anyone can open ours.
        parent.dependencies = []
        parent.contributors = ["The CIMTAnalysis contributors"]
        parent.helpText = _(
            "Measures carotid intima-media thickness (IMT) in an ultrasound loop or still. Open a clip, press Analyze, "
            "and drag the bulb, the ROI or a curve to correct it. For research, not for diagnosis."
        )
        parent.acknowledgementText = _(
            "After Shin, Tajbakhsh, Hurst, Kendall and Liang, Automating Carotid Intima-Media Thickness Video "
            "Interpretation with Convolutional Neural Networks, CVPR 2016."
        )
        parent.icon = startup.icon()
        slicer.app.connect("startupCompleted()", startup.register)


class CIMTAnalysisLogic(Logic, ScriptedLoadableModuleLogic):
    """For scripts: `CIMTAnalysisLogic().analyze(node)` measures a loaded clip and returns the result."""


class CIMTAnalysisWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        super().setup()
        from CIMTAnalysisLib.panel.loader import PanelLoader

        self.logic = CIMTAnalysisLogic()
        self.loader = PanelLoader(self.logic)
        self.ui = self.loader.ui
        self.layout.addWidget(self.loader.widget)
        # After a reload, the module is already shown.
        if self.parent.isEntered:
            self.enter()

    def enter(self) -> None:
        self.loader.set_entered(True)

    def exit(self) -> None:
        self.loader.set_entered(False)

    def cleanup(self) -> None:
        self.loader.close()


class CIMTAnalysisTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def runTest(self) -> None:
        self.setUp()
        self.test_the_sample_is_measured_and_a_drag_corrects_it()

    def test_the_sample_is_measured_and_a_drag_corrects_it(self) -> None:
        from CIMTAnalysisLib.scene.packages import ensure_packages

        ensure_packages()
        from CIMTAnalysisLib.scene.self_test import check_sample

        self.delayDisplay("Measuring the simulated sample")
        check_sample(self, CIMTAnalysisLogic())
        self.delayDisplay("Test passed")
