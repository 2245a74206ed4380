"""Runs the panel's work on the main thread, with a progress bar and a Cancel button."""

import time
from collections.abc import Callable
from contextlib import suppress

import slicer

from CIMTAnalysisLib.panel.qt_helpers import showing_errors
from CIMTAnalysisLib.scene.analysis import Work
from CIMTAnalysisLib.scene.background import Cancelled

QUIET_S = 0.15
"""Work that ends sooner shows no progress bar, so that a correction does not make the panel flicker."""
EVENTS_EVERY_S = 0.05


class WorkRunner:
    def __init__(self, on_progress: Callable[[float], None], on_end: Callable[[], None]) -> None:
        self.busy = self._cancelled = False
        self._on_progress, self._on_end = on_progress, on_end

    def perform(self, work: Work) -> bool:
        if self.busy:
            return False
        due = time.monotonic() + QUIET_S

        def progress(fraction: float) -> None:
            nonlocal due
            if time.monotonic() >= due:
                self._on_progress(fraction)
                slicer.app.processEvents()
                due = time.monotonic() + EVENTS_EVERY_S
            if self._cancelled:
                raise Cancelled

        self.busy, self._cancelled, finished = True, False, False
        try:
            with showing_errors(), suppress(Cancelled):
                work(progress)
                finished = True
        finally:
            self.busy = False
            self._on_end()
        return finished

    def cancel(self) -> None:
        self._cancelled = True
