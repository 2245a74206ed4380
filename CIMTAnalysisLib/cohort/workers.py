"""Clips are measured in child processes, so that a decoder that crashes or hangs costs one row."""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import time
from collections import deque
from contextlib import suppress
from typing import IO, cast

import cv2

from CIMTAnalysisLib.cohort.measure import Outcome, Task, failed, measure
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.processes import start_child

_READY = b"ready"
_GONE = (EOFError, OSError, ValueError, pickle.UnpicklingError)


class Workers:
    """Lends each calling thread a child, and starts another when one dies."""

    def __init__(self) -> None:
        self._idle: deque[subprocess.Popen[bytes]] = deque()
        self._busy: set[subprocess.Popen[bytes]] = set()
        self._killed = False

    def measure(self, task: Task) -> Outcome:
        child = self._borrow()
        started_s = time.monotonic()
        try:
            _send(child.stdin, task)
            answer = pickle.load(cast(IO[bytes], child.stdout))
        except _GONE:
            _end(child)
            if time.monotonic() - started_s < task.timeout_s:
                return failed(task, _crashed("its process died"))
            advice = "Check the file, or allow more time (--timeout)."
            return failed(task, CimtError(f"Measuring took over {task.timeout_s:g} s. {advice}", "timeout"))
        finally:
            self._busy.discard(child)
        self._idle.append(child)
        if not isinstance(answer, Outcome):
            raise CimtError(*answer)
        return answer

    def kill(self) -> None:
        """Ends the work in hand; its outcomes mean nothing."""
        self._killed = True
        for child in list(self._busy):
            child.kill()

    def close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                _end(self._idle.pop())

    def _borrow(self) -> subprocess.Popen[bytes]:
        with suppress(IndexError):
            while (child := self._idle.pop()).poll() is not None:
                _end(child)
            self._busy.add(child)
            return child
        child = start_child(__name__, output=subprocess.PIPE, errors=subprocess.DEVNULL)
        self._busy.add(child)
        # Start-up scripts and launchers may print before the package has the pipe to itself.
        if self._killed or not any(line.strip() == _READY for line in cast(IO[bytes], child.stdout)):
            self._busy.discard(child)
            _end(child)
            raise CimtError("A worker process could not start. Check the installation with `cimt demo`.", "workers")
        return child


def serve() -> None:
    """A child's life: it answers tasks until its parent goes away."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Decoders print.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent.
    cv2.setNumThreads(1)
    answers.write(b"\n" + _READY + b"\n")
    answers.flush()
    with suppress(EOFError):
        while task := pickle.load(sys.stdin.buffer):
            # This watchdog needs neither the interpreter's lock nor a living parent.
            faulthandler.dump_traceback_later(task.timeout_s, exit=True)
            answer = _answer(task)
            faulthandler.cancel_dump_traceback_later()
            _send(answers, answer)


def _answer(task: Task) -> Outcome | tuple[str, str]:
    try:
        return measure(task)
    except CimtError as error:
        return (str(error), error.code) if error.code == "models" else failed(task, error)
    except Exception as error:  # Its own words could hold a path, and so a name.
        return failed(task, _crashed(type(error).__name__))


def _crashed(cause: str) -> CimtError:
    return CimtError(f"Measuring crashed ({cause}). Export the file again, or free some memory.", "crash")


def _send(stream: IO[bytes] | None, message: object) -> None:
    assert stream is not None
    pickle.dump(message, stream)
    stream.flush()


def _end(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), child:
        child.kill()
