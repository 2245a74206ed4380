"""A manifest's cells, as a spreadsheet saved them. Edits keep its title, separator and other columns."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import ClassVar

from CIMTAnalysisLib.cohort.manifest import workbook
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.report.files import as_text, from_text, write_atomically

_HEADINGS = {
    "file": "(file(name|path)?|path)",
    "subject": "(subject|participant)(id)?",
    "visit": "visit(id|number)?",
    "side": "side",
    "segment": "segment",
    "angle": "angle(deg|degrees)?",
    "age": "age(y|yr|yrs|years)?",
    "sex": "(sex|gender)",
    "spacing": "(pixel)?spacing(mm(px|pixel|perpixel)?)?",
    "systolic": "(systolic(bp|pressure)?|sbp)(mmhg)?",
    "diastolic": "(diastolic(bp|pressure)?|dbp)(mmhg)?",
    "tick_mm": "tick(length)?(mm)?",
    "end_diastole": "enddiastol(e|ic)",
    "wall": "wall",
    "study_date": "studydate",
}
"""The spellings of each column, in lower case and with nothing but letters and digits."""
COLUMNS = tuple(_HEADINGS)
_MAX_TITLE_ROWS = 30


@dataclass
class Spreadsheet:
    """Rows are numbered from 1, as Excel shows them. A subclass reads another kind of table that lists files."""

    KIND: ClassVar[str] = "manifest"
    HEADINGS: ClassVar[Mapping[str, str]] = _HEADINGS

    path: Path
    rows: list[list[str]]
    header_row: int = 1
    delimiter: str = ","
    encoding: str = "utf-8-sig"
    """The encoding to save text in."""
    worksheet: str | None = None
    """The name of the sheet, if the file is a workbook."""
    columns: dict[str, int] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        for index, heading in enumerate(self.header):
            if (name := self._column(heading)) and self.columns.setdefault(name, index) != index:
                raise self.error(self.header_row, name, f"'{heading}' is a second column of that kind. Keep one.")
        others = ((at, heading.strip()) for at, heading in enumerate(self.header) if at not in self.columns.values())
        self._own = [(at, from_text(heading)) for at, heading in others if heading]
        for heading in self.other_headings:
            if name := self._column(re.sub(r"[(\[].*", "", heading)):
                raise self.error(self.header_row, name, f"'{heading}' has an unknown unit. Use mm, years and mmHg.")

    @classmethod
    def blank(cls, path: Path) -> "Spreadsheet":
        return cls(path, [list(COLUMNS)])

    @classmethod
    def read(cls, path: Path) -> "Spreadsheet":
        """Read an Excel workbook, or text with commas, semicolons or tabs."""
        try:
            content = path.read_bytes()
        except OSError as error:
            raise CimtError(f"Cannot read the {cls.KIND} {path}: {error.strerror}.", "manifest") from error
        if path.suffix.lower() in workbook.SUFFIXES:
            sheets = workbook.read_sheets(path)
            name, header_row = cls._find_header(sheets, path)
            return cls(path, sheets[name], header_row, delimiter="", worksheet=name)
        from bs4 import UnicodeDammit

        # Excel marks its UTF-8 and its Unicode text with a byte-order mark, and saves a plain CSV in Windows-1252.
        decoded = UnicodeDammit(content or b"\n", user_encodings=["utf-8", "cp1252"])
        text, is_wide = decoded.unicode_markup or "", "16" in str(decoded.original_encoding)
        starts = {mark: _split(text[: csv.field_size_limit()], mark, strict=False) for mark in ",;\t"}
        delimiter, header_row = cls._find_header(starts, path)
        rows: list[list[str]] = []
        try:
            rows.extend(_split(text, delimiter))
        except csv.Error as error:
            raise CimtError(f"{path.name}, row {len(rows) + 1}: {error}. Check its quotes.", "manifest") from None
        return cls(path, rows, header_row, delimiter, "utf-16" if is_wide else "utf-8-sig")

    @property
    def header(self) -> list[str]:
        return self.rows[self.header_row - 1]

    @property
    def other_headings(self) -> list[str]:
        return [heading for heading in self.header if heading.strip() and not self._column(heading)]

    def other_cells(self, row: int) -> tuple[tuple[str, str], ...]:
        """The heading and the text of each cell of a row that is in one of the user's own columns."""
        cells = self.rows[row - 1]
        return tuple((heading, from_text(cells[at]).strip() if at < len(cells) else "") for at, heading in self._own)

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row that is not empty, with a cell for every known column."""
        width = max(index for index, heading in enumerate(self.header, 1) if heading.strip())
        empty = dict.fromkeys(self.HEADINGS, "")
        for row, cells in enumerate(self.rows[self.header_row :], self.header_row + 1):
            if self.delimiter == "," and "".join(cells[width:]).strip():
                message = "has no heading. Name the column, or put quotes around a value that holds a comma."
                raise CimtError(f"{self.path.name}, row {row}, column {len(cells)} {message}", "manifest")
            filled = ((name, cells[at]) for name, at in self.columns.items() if at < len(cells) and cells[at])
            known = {name: from_text(cell).strip() for name, cell in filled}
            if any(known.values()):
                yield row, empty | known

    def update(self, row: int, values: Mapping[str, str]) -> None:
        for name, value in values.items():
            if name not in self.columns:
                self.columns[name] = max(map(len, self.rows[self.header_row - 1 :]))
                self._put(self.header_row, name, name)
            self._put(row, name, value)

    def clear(self, row: int, keeping: Iterable[str] = ()) -> None:
        """Empty a row, the user's own columns included."""
        kept = {self.columns.get(name) for name in keeping}
        self.rows[row - 1] = [cell if index in kept else "" for index, cell in enumerate(self.rows[row - 1])]

    def append(self, values: Mapping[str, str]) -> None:
        self.rows.append([""] * len(self.header))
        self.update(len(self.rows), {name: value for name, value in values.items() if value})

    def save(self) -> None:
        if self.worksheet:
            workbook.write_sheet(self.path, self.worksheet, self.rows)
            return
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter).writerows(self.rows)
        write_atomically(self.path, text.getvalue().encode(self.encoding))

    def error(self, row: int, column: str, problem: str) -> CimtError:
        return CimtError(f"{self.path.name}, row {row}, column {column}: {problem}", "manifest")

    def _put(self, row: int, name: str, value: str) -> None:
        cells = self.rows[row - 1]
        cells.extend([""] * (self.columns[name] + 1 - len(cells)))
        cells[self.columns[name]] = as_text(value)

    @classmethod
    def _column(cls, heading: str) -> str | None:
        letters = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())
        return next((name for name, pattern in cls.HEADINGS.items() if re.fullmatch(pattern, letters)), None)

    @classmethod
    def _find_header(cls, candidates: Mapping[str, Iterable[list[str]]], path: Path) -> tuple[str, int]:
        """Among sheets or ways to split the text, the one and the row that name `file` and the most other columns."""
        known_counts = {}
        for name, rows in candidates.items():
            for row, cells in enumerate(islice(rows, _MAX_TITLE_ROWS), 1):
                if "file" in (columns := set(map(cls._column, cells))):
                    known_counts[name, row] = len(columns - {None})
        if not known_counts:
            advice = f"A {cls.KIND} is a CSV file or an .xlsx workbook"
            raise CimtError(f"{path.name} has no header row with a column named 'file'. {advice}.", "manifest")
        return max(known_counts, key=known_counts.__getitem__)


def as_cell(text: str) -> str | Decimal:
    """Text from one table, for writing into another. As text, a negative number would be escaped like a formula."""
    return Decimal(text) if re.fullmatch(r"-(0|[1-9]\d*)(\.\d+)?(e-\d+)?", text) else text


def _split(text: str, delimiter: str, strict: bool = True) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
