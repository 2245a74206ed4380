"""The progress of a cohort's run. The run is another process, so Slicer can be used meanwhile."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

import qt
from slicer.i18n import tr as _

from CIMTAnalysisLib.cohort import BackgroundRun, Request, RunProgress
from CIMTAnalysisLib.panel.protocols import Runner
from CIMTAnalysisLib.panel.qt_helpers import Connections, set_text

POLL_MS = 200


class RunControls:
    def __init__(
        self, ui: Any, connections: Connections, runner: Runner, on_end: Callable[[Request, bool], None]
    ) -> None:
        """`on_end` is given the request, and whether the run was completed."""
        self._ui, self._runner, self._on_end = ui, runner, on_end
        self._run: tuple[BackgroundRun, Request] | None = None
        self._stopped = False
        self._timer = qt.QTimer()
        self._timer.interval = POLL_MS
        connections.add(self._timer, "timeout()", self._poll)
        connections.add(ui.stopButton, "clicked()", self.stop)
        ui.noticeLabel.visible = False

    @property
    def active(self) -> bool:
        return self._run is not None

    def start(self, request: Request) -> None:
        self._run, self._stopped = (BackgroundRun(request), request), False
        self._ui.runBox.visible = self._ui.stopButton.enabled = True
        set_text(self._ui.noticeLabel, "")
        self._show(RunProgress())
        self._timer.start()

    def stop(self) -> None:
        if self._run is not None:
            self._run[0].cancel()
            self._stopped, self._ui.stopButton.enabled = True, False

    def close(self) -> None:
        self._timer.stop()
        self.stop()

    def _poll(self) -> None:
        if self._run is None:
            return
        run, request = self._run
        state = run.poll()
        self._show(state.progress)
        if state.finished and not self._runner.busy:
            self._timer.stop()
            self._run, self._ui.runBox.visible = None, False
            # A dialog could swallow a reader's keys, or name a file during an audit.
            set_text(self._ui.noticeLabel, state.error or (_("Stopped. What is done is kept.") * self._stopped))
            self._on_end(request, not (state.error or self._stopped))

    def _show(self, progress: RunProgress) -> None:
        ui = self._ui
        ui.runBar.maximum, ui.runBar.value = progress.total, progress.done
        if self._stopped:
            ui.runLabel.text = _("Stopping…")
        elif not progress.total:
            ui.runLabel.text = _("Looking through the files…")
        elif progress.seconds_left is None:
            ui.runLabel.text = _("Measuring…")
        else:
            ui.runLabel.text = _("{time} left").format(time=timedelta(seconds=round(progress.seconds_left)))
