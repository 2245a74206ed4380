"""A run in a child process, for a window that must stay responsive.

The two talk through files: inside Slicer a thread that waits on a pipe is starved, and Windows cannot poll one.
"""

import json
import os
import pickle
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, cast

from CIMTAnalysisLib.cohort.folder import Request
from CIMTAnalysisLib.cohort.run import Progress, run_cohort
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.processes import start_child

_REQUEST, _EVENTS, _ERRORS = "request", "events", "errors"
_REPORT_EVERY_S = 0.2


@dataclass(frozen=True)
class RunState:
    progress: Progress = field(default_factory=Progress)
    finished: bool = False
    error: str | None = None


class BackgroundRun:
    """The run stops, as if cancelled, when the program that started it ends."""

    def __init__(self, request: Request, python: str | None = None) -> None:
        self._mailbox = TemporaryDirectory(prefix="cimt-", ignore_cleanup_errors=True)
        self._folder = Path(self._mailbox.name)
        self._state, self._read_to = RunState(), 0
        (self._folder / _REQUEST).write_bytes(pickle.dumps(request))
        (self._folder / _EVENTS).touch()
        with (self._folder / _ERRORS).open("wb") as errors:
            self._child = start_child(
                __name__, str(self._folder), output=subprocess.DEVNULL, errors=errors, python=python
            )

    def poll(self) -> RunState:
        """Never waits."""
        if self._state.finished:
            return self._state
        status = self._child.poll()
        progress, error = self._state.progress, self._state.error
        with (self._folder / _EVENTS).open("rb") as events:
            events.seek(self._read_to)
            for line in events:
                if line.endswith(b"\n"):
                    self._read_to += len(line)
                    event = json.loads(line)
                    progress, error = (progress, event) if isinstance(event, str) else (Progress(**event), error)
        if status:
            last_words = (self._folder / _ERRORS).read_text("utf-8", "replace").strip().splitlines()[-1:]
            error = " ".join(["The run ended unexpectedly; starting it again resumes it.", *last_words])
        if status is not None:
            self.cancel()
            self._mailbox.cleanup()
        self._state = RunState(progress, status is not None, error)
        return self._state

    def cancel(self) -> None:
        cast(IO[bytes], self._child.stdin).close()


def serve(mailbox: str) -> None:
    folder, reported_s = Path(mailbox), 0.0
    request = pickle.loads((folder / _REQUEST).read_bytes())
    # The thread ends when the parent closes the pipe, or dies. On Windows, libraries hang while loading if a thread
    # waits on standard input itself.
    listener = threading.Thread(target=os.read, args=(os.dup(sys.stdin.fileno()), 1), daemon=True)
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    listener.start()
    with (folder / _EVENTS).open("a", buffering=1, encoding="utf-8") as events:

        def report(progress: Progress) -> None:
            nonlocal reported_s
            if time.monotonic() - reported_s > _REPORT_EVERY_S or progress.done == progress.total > 0:
                reported_s = time.monotonic()
                print(json.dumps(vars(progress)), file=events)
            if not listener.is_alive():
                raise KeyboardInterrupt

        try:
            run_cohort(request, report)
        except KeyboardInterrupt:
            pass
        except CimtError as error:
            print(json.dumps(str(error)), file=events)
