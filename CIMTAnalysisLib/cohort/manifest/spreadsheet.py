"""A manifest's cells, as a spreadsheet saved them. Edits keep its title, separator and other columns."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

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
}
"""The spellings of each column, in lower case and with nothing but letters and digits."""
COLUMNS = tuple(_HEADINGS)
_MAX_TITLE_ROWS = 30


@dataclass
class Spreadsheet:
    """Rows are numbered from 1, as a spreadsheet shows them."""

    path: Path
    rows: list[list[str]]
    delimiter: str
    header_row: int
    columns: dict[str, int]

    @classmethod
    def blank(cls, path: Path) -> "Spreadsheet":
        return cls(path, [list(COLUMNS)], ",", 1, {name: index for index, name in enumerate(COLUMNS)})

    @classmethod
    def read(cls, path: Path) -> "Spreadsheet":
        try:
            text = path.read_bytes().decode("utf-8-sig")
        except UnicodeDecodeError:
            raise CimtError(f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8'.", "manifest") from None
        except OSError as error:
            raise CimtError(f"Cannot read the manifest {path}: {error.strerror}.", "manifest") from error
        delimiter, header_row = _find_header(text, path)
        table = cls(path, [], delimiter, header_row, {})
        try:
            table.rows.extend(_split(text, delimiter))
        except csv.Error as error:
            raise CimtError(f"{path.name}, row {len(table.rows) + 1}: {error}. Check its quotes.", "manifest") from None
        for index, heading in enumerate(table.header):
            if (name := _column(heading)) and table.columns.setdefault(name, index) != index:
                raise table.error(header_row, name, f"'{heading}' is a second column of that kind. Keep one.")
        for heading in table.other_headings:
            if name := _column(re.sub(r"[(\[].*", "", heading)):
                raise table.error(header_row, name, f"'{heading}' has an unknown unit. Use mm, years and mmHg.")
        return table

    @property
    def header(self) -> list[str]:
        return self.rows[self.header_row - 1]

    @property
    def other_headings(self) -> list[str]:
        return [heading for heading in self.header if heading.strip() and not _column(heading)]

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row that is not empty, with a cell for every known column."""
        width = max(index for index, heading in enumerate(self.header, 1) if heading.strip())
        for row, cells in enumerate(self.rows[self.header_row :], self.header_row + 1):
            if self.delimiter == "," and "".join(cells[width:]).strip():
                message = "has no heading. Name the column, or put quotes round a value that holds a comma."
                raise CimtError(f"{self.path.name}, row {row}, column {len(cells)} {message}", "manifest")
            known = {name: from_text(cells[at]).strip() for name, at in self.columns.items() if at < len(cells)}
            if any(known.values()):
                yield row, dict.fromkeys(COLUMNS, "") | known

    def update(self, row: int, values: Mapping[str, str]) -> None:
        for name, value in values.items():
            if name not in self.columns:
                self.columns[name] = max(map(len, self.rows[self.header_row - 1 :]))
                self._put(self.header_row, name, name)
            self._put(row, name, value)

    def append(self, values: Mapping[str, str]) -> None:
        self.rows.append([""] * len(self.header))
        self.update(len(self.rows), {name: value for name, value in values.items() if value})

    def save(self) -> None:
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter).writerows(self.rows)
        write_atomically(self.path, text.getvalue().encode("utf-8-sig"))

    def error(self, row: int, column: str, problem: str) -> CimtError:
        return CimtError(f"{self.path.name}, row {row}, column {column}: {problem}", "manifest")

    def _put(self, row: int, name: str, value: str) -> None:
        cells = self.rows[row - 1]
        cells.extend([""] * (self.columns[name] + 1 - len(cells)))
        cells[self.columns[name]] = as_text(value)


def _split(text: str, delimiter: str, strict: bool = True) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _column(heading: str) -> str | None:
    letters = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())
    return next((name for name, pattern in _HEADINGS.items() if re.fullmatch(pattern, letters)), None)


def _find_header(text: str, path: Path) -> tuple[str, int]:
    """The separator and the row that, between them, name `file` and the most other known columns."""
    known_counts = {}
    for delimiter in ",;\t":
        for row, cells in enumerate(islice(_split(text[: csv.field_size_limit()], delimiter, False), _MAX_TITLE_ROWS)):
            if "file" in (names := set(map(_column, cells))):
                known_counts[delimiter, row + 1] = len(names - {None})
    if not known_counts:
        raise CimtError(f"{path.name} has no header row with a column named 'file'.", "manifest")
    return max(known_counts, key=known_counts.__getitem__)
