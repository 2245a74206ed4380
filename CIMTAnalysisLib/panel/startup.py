"""What the module registers when Slicer starts."""

from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.panel.main_window import keep_users_layout
from CIMTAnalysisLib.panel.qt_helpers import RESOURCES, showing_errors
from CIMTAnalysisLib.scene.display.layouts import register_layouts
from CIMTAnalysisLib.scene.logic import SAMPLE_NAME, Logic
from CIMTAnalysisLib.scene.packages import missing_packages
from CIMTAnalysisLib.scene.storage.nodes import lock_markups, state_nodes

ICON = RESOURCES / "Icons" / "CIMTAnalysis.png"


def icon() -> Any:
    return qt.QIcon(str(ICON))


def register() -> None:
    import SampleData

    register_layouts()
    keep_users_layout()
    slicer.mrmlScene.AddObserver(slicer.mrmlScene.EndBatchProcessEvent, _open_saved_analyses)
    _open_saved_analyses()
    SampleData.SampleDataLogic.registerCustomSampleDataSource(
        category=_("CIMT Analysis"),
        sampleName=SAMPLE_NAME,
        # The sample is simulated on the spot, but a source must name an address and a file.
        uris="",
        fileNames="",
        nodeNames=SAMPLE_NAME,
        thumbnailFileName=str(ICON),
        customDownloader=_load_sample,
    )


def _open_saved_analyses(*_event: Any) -> None:
    """The markups of a saved scene can be dragged before the module is opened, so they must work or be locked."""
    saved = state_nodes()
    if saved and not missing_packages():
        Logic().workspace.open_saved_analyses()
    else:
        for node in saved:
            lock_markups(node)


def _load_sample(_source: Any) -> None:
    with showing_errors():
        logic = Logic()
        analysis = logic.analysis(logic.load_sample())
        analysis.show()
        slicer.modules.sequences.showSequenceBrowser(analysis.image.browser)
