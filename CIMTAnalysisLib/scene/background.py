"""Work on a thread while the user carries on. The work must not touch the scene, which belongs to the main thread."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, TypeVar

from CIMTAnalysisLib.pipeline import Progress
from CIMTAnalysisLib.scene.mrml import call_later

TURN_S = 0.01
"""In Slicer a thread runs only while the main one waits for it, so a timer waits this long between events."""
Value = TypeVar("Value")


class Cancelled(Exception):
    """Raised by a progress callback to stop the work. The state stays as it was."""


class BackgroundTask(Generic[Value]):
    def __init__(self, work: Callable[[Progress], Value], on_end: Callable[[], None] = lambda: None) -> None:
        """The work starts after the current event. Unless it is cancelled, `on_end` is called on the main thread."""
        self._work, self._on_end = work, on_end
        self._future: Future[Value] | None = None
        self._cancelled, self._fraction = False, 0.0
        call_later(self._give_turn)

    def value(self, progress: Progress | None = None) -> Value:
        """Wait for the work's value, or raise its error."""
        while not self._ends_within_a_turn():
            if progress is not None:
                progress(self._fraction)
        assert self._future is not None
        return self._future.result()

    def cancel(self, and_wait: bool = False) -> None:
        """The work stops when it next reports its progress."""
        self._cancelled = True
        if and_wait and self._future is not None:
            wait([self._future])

    def _ends_within_a_turn(self) -> bool:
        if self._future is None:
            thread = ThreadPoolExecutor(1)
            self._future = thread.submit(self._work, self._report)
            thread.shutdown(wait=False)
        return bool(wait([self._future], TURN_S).done)

    def _report(self, fraction: float) -> None:
        self._fraction = fraction
        if self._cancelled:
            raise Cancelled

    def _give_turn(self) -> None:
        if self._cancelled and self._future is None:
            return
        if not self._ends_within_a_turn():
            call_later(self._give_turn)
        elif not self._cancelled:
            self._on_end()
