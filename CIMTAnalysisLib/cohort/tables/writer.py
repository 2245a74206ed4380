"""Writes the tables, their dictionary and the report."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from CIMTAnalysisLib.cohort.items import Item
from CIMTAnalysisLib.cohort.manifest.spreadsheet import as_cell
from CIMTAnalysisLib.cohort.storage.folder import CLIPS, DICTIONARY, FRAMES, REPORT, SITES, SUBJECTS
from CIMTAnalysisLib.cohort.tables import clips, sites, subjects
from CIMTAnalysisLib.cohort.tables.columns import (
    DICTIONARY_COLUMNS,
    Column,
    dictionary_rows,
    own_cells,
    own_names,
    row_of,
)
from CIMTAnalysisLib.cohort.tables.report import report_row
from CIMTAnalysisLib.cohort.tables.visits import subject_visits
from CIMTAnalysisLib.report import Row, write_atomically, write_csv
from CIMTAnalysisLib.report.files import csv_text, write_csv_text
from CIMTAnalysisLib.report.html import ReportRow, StudyFacts, report_html
from CIMTAnalysisLib.report.readers import READER_FILES, ReaderComparison

TABLES: dict[str, Mapping[str, Column]] = {
    CLIPS: clips.COLUMNS,
    FRAMES: clips.FRAME_TABLE,
    SITES: sites.COLUMNS,
    SUBJECTS: subjects.COLUMNS,
}
_TAKEN_NAMES = {name for columns in TABLES.values() for name in columns}


@dataclass(frozen=True)
class _ClipPart:
    lines: dict[str, str]
    """By table."""
    report_row: ReportRow | None


@dataclass(frozen=True)
class _SubjectPart:
    lines: dict[str, str]
    visit_rows: list[Row]
    site_rows: list[Row]


class TableWriter:
    """Keeps the lines of each clip and subject, so that a decision in a large cohort rebuilds only its own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._clips: dict[Item, _ClipPart] = {}
        self._subjects: dict[tuple[Item, ...], _SubjectPart] = {}
        self._comparison: ReaderComparison | None = None
        self._conditions: object = None
        self._prepared: tuple[object, list[Callable[[], None]]] = None, []
        self.own_columns: tuple[str, ...] = ()
        """The manifest's own columns, as the tables name them."""
        self.facts = StudyFacts()
        """What the report was told of the study, as of the last `prepare`."""

    def prepare(
        self,
        items: Collection[Item],
        by_subject: Iterable[Sequence[Item]],
        percentiles: bool,
        comparison: ReaderComparison | None,
    ) -> list[Callable[[], None]]:
        """Build what has changed, and return a function for each file that writes it."""
        if (state := (list(items), percentiles, comparison)) == self._prepared[0]:
            return self._prepared[1]
        self.own_columns = own_names(
            (heading for item in list(items)[:1] for heading, _ in item.entry.extra), _TAKEN_NAMES
        )
        self._comparison = comparison
        fit = comparison.adjustment if comparison else None
        adjustment = comparison and fit and (comparison.segment, comparison.wall, fit.offset_mm, fit.slope)
        if (conditions := (self.own_columns, percentiles, adjustment)) != self._conditions:
            self._clips, self._subjects, self._conditions = {}, {}, conditions
        self._clips = {item: self._clips.get(item) or self._clip_part(item) for item in items}
        self._subjects = {
            members: self._subjects.get(members) or self._subject_part(members, percentiles)
            for members in map(tuple, by_subject)
        }
        folder, parts = self._folder, [part.lines for part in self._clips.values()]
        parts += [part.lines for part in self._subjects.values()]
        dictionary = list(dictionary_rows(TABLES, self.own_columns))
        rows = [part.report_row for part in self._clips.values() if part.report_row]
        self.facts = StudyFacts(
            [row for part in self._subjects.values() for row in part.visit_rows],
            [row for part in self._subjects.values() for row in part.site_rows],
            self.own_columns,
            [item.entry.file for item in items if item.result is None],
            comparison,
        )
        writers: list[Callable[[], None]] = [
            *(
                partial(
                    write_csv_text, folder / name, "".join(part.get(name, "") for part in parts), self._columns(name)
                )
                for name in TABLES
            ),
            partial(write_csv, folder / DICTIONARY, dictionary, DICTIONARY_COLUMNS),
            self._write_comparison,
            partial(write_atomically, folder / REPORT, report_html(rows, self.facts).encode()),
        ]
        self._prepared = state, writers
        return writers

    def _write_comparison(self) -> None:
        if self._comparison:
            self._comparison.write(self._folder)
        else:
            for name in READER_FILES:
                (self._folder / name).unlink(missing_ok=True)

    def _columns(self, table: str) -> tuple[str, ...]:
        return *TABLES[table], *self.own_columns

    def _clip_part(self, item: Item) -> _ClipPart:
        more = self._further_cells({"imt_mean_mm": item.imt_mean_mm} | vars(item.entry.site), [item])
        clip, frames = clips.table_rows(item, more)
        return _ClipPart(self._lines({CLIPS: [clip], FRAMES: frames}), report_row(item))

    def _subject_part(self, items: Sequence[Item], percentiles: bool) -> _SubjectPart:
        visit_rows, site_rows = [], []
        for visit in subject_visits(items, percentiles):
            row = row_of(visit, subjects.COLUMNS)
            visit_rows.append(row | self._further_cells(row, visit.items))
            site_rows += [row | self._further_cells(row, behind) for row, behind in sites.site_rows(visit)]
        return _SubjectPart(self._lines({SUBJECTS: visit_rows, SITES: site_rows}), visit_rows, site_rows)

    def _further_cells(self, row: Row, items: Collection[Item]) -> Row:
        """The cells that every table gets in the same way: the adjusted IMT, and the manifest's own columns."""
        site = row.get("segment", "cca"), row.get("wall", "far")
        adjusted_mm = self._comparison and self._comparison.adjusted_mm(row["imt_mean_mm"], *site)
        return {"imt_adjusted_mm": adjusted_mm, **own_cells(items, self.own_columns)}

    def _lines(self, tables: Mapping[str, list[Row]]) -> dict[str, str]:
        return {
            table: csv_text(
                (row | {name: as_cell(row[name]) for name in self.own_columns} for row in rows), self._columns(table)
            )
            for table, rows in tables.items()
        }
