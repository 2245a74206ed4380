"""Writes the tables and the report."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from pathlib import Path

from CIMTAnalysisLib.cohort.items import Item
from CIMTAnalysisLib.cohort.storage.folder import CLIPS, FRAMES, REPORT, SUBJECTS
from CIMTAnalysisLib.cohort.tables import clips, subjects
from CIMTAnalysisLib.report import write_atomically
from CIMTAnalysisLib.report.files import csv_text, write_csv_text
from CIMTAnalysisLib.report.html import ReportRow, report_html


class TableWriter:
    """Keeps the lines of each clip and subject, so that a decision in a large cohort rebuilds only its own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._clips: dict[Item, tuple[str, str, ReportRow | None]] = {}
        self._subjects: dict[tuple[tuple[Item, ...], bool], str] = {}

    def prepare(
        self, items: Collection[Item], by_subject: Iterable[Sequence[Item]], percentiles: bool
    ) -> list[Callable[[], None]]:
        """Build what has changed, and return a function for each file that writes it."""
        self._clips = {item: self._clips.get(item) or _lines(item) for item in items}
        self._subjects = {
            key: self._subjects.get(key) or csv_text(subjects.subject_rows(*key), subjects.COLUMNS)
            for key in ((tuple(members), percentiles) for members in by_subject)
        }
        folder, lines = self._folder, self._clips.values()
        rows = [row for _, _, row in lines if row]
        return [
            partial(write_csv_text, folder / CLIPS, "".join(line[0] for line in lines), clips.COLUMNS),
            partial(write_csv_text, folder / FRAMES, "".join(line[1] for line in lines), clips.FRAME_TABLE),
            partial(write_csv_text, folder / SUBJECTS, "".join(self._subjects.values()), subjects.COLUMNS),
            partial(write_atomically, folder / REPORT, report_html(rows, len(items) - len(rows)).encode()),
        ]


def _lines(item: Item) -> tuple[str, str, ReportRow | None]:
    clip, frames = clips.table_rows(item)
    return csv_text([clip], clips.COLUMNS), csv_text(frames, clips.FRAME_TABLE), clips.report_row(item)
