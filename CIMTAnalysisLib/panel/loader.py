"""Loads the controls, which need no extra Python packages, and starts the panel once those are installed."""

from __future__ import annotations

from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

import slicer

from CIMTAnalysisLib.panel.main_window import room_in_dock
from CIMTAnalysisLib.panel.qt_helpers import Connections, Widget, load_ui, showing_errors
from CIMTAnalysisLib.scene.logic import Logic
from CIMTAnalysisLib.scene.packages import ensure_packages, missing_packages, needed_message

if TYPE_CHECKING:
    from CIMTAnalysisLib.panel.panel import Panel


class PanelLoader:
    def __init__(self, logic: Logic) -> None:
        self.widget, self.ui = load_ui("CIMTAnalysis.ui")
        self.panel: Panel | None = None
        self._logic = logic
        self._entered = False
        self._connections, self._dock_room = Connections(), ExitStack()
        self.ui.clipSelector.setMRMLScene(slicer.mrmlScene)
        for button in (self.ui.installButton, self.ui.openButton, self.ui.openFolderButton, self.ui.sampleButton):
            self._connections.add(button, "clicked()", partial(self._first_use, button))
        self._start_if_possible()

    def set_entered(self, entered: bool) -> None:
        self._entered = entered
        self._dock_room.close()
        if entered and slicer.util.mainWindow() is not None:
            self._dock_room.enter_context(room_in_dock())
        self._start_if_possible()
        if self.panel is not None:
            self.panel.set_entered(entered)

    def close(self) -> None:
        self._dock_room.close()
        self._connections.close()
        if self.panel is not None:
            self.panel.close()
            self.panel = None
        self.ui.clipSelector.setMRMLScene(None)

    def _first_use(self, button: Widget) -> None:
        """Offer to install the packages, then do what the button was pressed for."""
        with showing_errors():
            ensure_packages()
            # The button's connections are about to change, which must not happen during its own signal.
            self._connections.later(partial(self._start_and_click, button))

    def _start_and_click(self, button: Widget) -> None:
        self.set_entered(self._entered)
        button.click()

    def _start_if_possible(self) -> None:
        if self.panel is not None:
            return
        ready = not missing_packages()
        self.ui.packagesBox.visible = not ready
        self.ui.packagesLabel.text = "" if ready else needed_message()
        self.ui.setUpBox.visible = ready
        if ready:
            from CIMTAnalysisLib.panel.panel import Panel

            self._connections.close()
            self.panel = Panel(self._logic, self.ui)
