"""Keeps a large study's tables up to date from a child process, so that a reader does not wait for them."""

from contextlib import suppress
from pathlib import Path

from CIMTAnalysisLib.cohort.study import Cohort
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.processes import ChildDied, ChildProcess, cancelled

LOOK_EVERY_S = 0.5


class TableKeeper:
    """The child writes the tables after each decision. It does so a last time even if this program crashes."""

    def __init__(self, cohort: Cohort) -> None:
        self._cohort, self._child = cohort, ChildProcess()
        self._child.start(f"{__name__}:_keep_up", cohort.folder, _ids(cohort))

    def finish(self) -> None:
        """Wait until the tables hold every decision. Raises `CimtError` if one of them cannot be written."""
        with self._child:
            self._child.cancel()
            try:
                self._child.answer()
            except ChildDied:
                self._cohort.publish()


def _ids(cohort: Cohort) -> list[str]:
    return [decision.id for decision in cohort.decisions()]


def _keep_up(folder: Path, published: list[str]) -> None:
    cohort = Cohort(folder)

    def catch_up() -> None:
        nonlocal published
        if (decided := _ids(cohort)) != published:
            # Building the tables first keeps the folder's lock free for the reader's next decision.
            cohort.refresh()
            cohort.prepare()
            cohort.publish()
            published = decided

    while not cancelled.wait(LOOK_EVERY_S):
        with suppress(CimtError):  # A table may be open in another program for a while.
            catch_up()
    catch_up()
