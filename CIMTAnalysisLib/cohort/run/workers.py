"""Clips are measured in child processes, so that a decoder that crashes or hangs costs only that clip's row."""

from collections import deque
from contextlib import suppress

import cv2

from CIMTAnalysisLib.cohort.run.task import ClipTask, failed, measure
from CIMTAnalysisLib.cohort.storage.measurements import Outcome
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.processes import ChildDied, ChildProcess


class Workers:
    """Lends a child process to each calling thread, and starts another when one dies."""

    def __init__(self) -> None:
        self._idle: deque[ChildProcess] = deque()
        self._started: list[ChildProcess] = []
        self._killed = False

    def measure(self, tasks: list[ClipTask]) -> list[Outcome]:
        child, timeout_s = self._borrow(), sum(task.timeout_s for task in tasks)
        try:
            return child.call(f"{__name__}:_measure_safely", tasks, timeout_s=timeout_s)
        except ChildDied as death:
            late = f"Measuring took over {timeout_s:g} s. Check the file, or allow more time (--timeout)."
            error = CimtError(late, "timeout") if death.timed_out else _crashed("its process died")
            return [failed(task, error) for task in tasks]
        finally:
            self._idle.append(child)

    def kill(self) -> None:
        """End the work in hand. The outcomes of interrupted calls must be discarded."""
        self._killed = True
        for child in self._started:
            child.kill()

    def close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _borrow(self) -> ChildProcess:
        with suppress(IndexError):
            while not (child := self._idle.pop()).running:
                child.close()
            return child
        child = ChildProcess()
        self._started.append(child)
        with suppress(ChildDied, ImportError):
            if not self._killed:
                child.call(f"{__name__}:_prepare")
                return child
        child.close()
        raise CimtError("A worker process could not start. Check the installation with `cimt demo`.", "workers")


def _prepare() -> None:
    """A child's first call, so that loading the libraries does not count against a clip's time."""
    cv2.setNumThreads(1)


def _measure_safely(tasks: list[ClipTask]) -> list[Outcome]:
    try:
        return measure(tasks)
    except CimtError as error:
        if error.code == "models":
            raise
        return [failed(task, error) for task in tasks]
    except Exception as error:  # Its message is left out, because it could hold a path with a patient's name.
        return [failed(task, _crashed(type(error).__name__)) for task in tasks]


def _crashed(cause: str) -> CimtError:
    return CimtError(f"Measuring crashed ({cause}). Export the file again, or free some memory.", "crash")
