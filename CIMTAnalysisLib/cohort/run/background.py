"""A run in a child process, for a window that must stay responsive."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from CIMTAnalysisLib.cohort.run.request import Request
from CIMTAnalysisLib.cohort.run.runner import RunProgress, run_cohort
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.processes import ChildProcess, cancelled

_REPORT_EVERY_S = 0.2


@dataclass(frozen=True)
class RunState:
    progress: RunProgress = field(default_factory=RunProgress)
    finished: bool = False
    error: str | None = None


class BackgroundRun:
    """Starts the run at once. It stops, as if cancelled, when the program that started it ends."""

    def __init__(self, request: Request) -> None:
        # Progress comes through a file: inside Slicer a thread that waits on a pipe gets no time to run.
        self._folder = TemporaryDirectory(prefix="cimt-", ignore_cleanup_errors=True)
        self._progress_file = Path(self._folder.name, "progress")
        self._state, self._child = RunState(), ChildProcess()
        self._child.start(f"{__name__}:_run", request, self._progress_file)

    def poll(self) -> RunState:
        """The run's present state. This never waits."""
        if self._state.finished:
            return self._state
        finished, progress, message = not self._child.running, self._state.progress, None
        with suppress(OSError, ValueError):  # The file is not there yet, or is being written.
            progress = RunProgress(**json.loads(self._progress_file.read_bytes()))
        if finished:
            try:
                with self._child, self._folder:
                    self._child.answer()
            except CimtError as error:
                message = str(error)
            except Exception as error:
                message = f"The run ended unexpectedly ({type(error).__name__}). Start it again to resume it."
        self._state = RunState(progress, finished, message)
        return self._state

    def cancel(self) -> None:
        self._child.cancel()


def _run(request: Request, progress_file: Path) -> None:
    reported_s = 0.0

    def report(progress: RunProgress) -> None:
        nonlocal reported_s
        if cancelled.is_set():
            raise KeyboardInterrupt
        if time.monotonic() - reported_s > _REPORT_EVERY_S or progress.done == progress.total > 0:
            reported_s = time.monotonic()
            with suppress(OSError):
                progress_file.write_text(json.dumps(vars(progress)))

    with suppress(KeyboardInterrupt):
        run_cohort(request, report)
