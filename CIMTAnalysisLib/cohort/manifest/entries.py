"""The manifest's rows as checked values."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from typing import Any, TypeVar

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.cohort.manifest.anatomy import (
    SEGMENT_WORDS,
    SIDE_WORDS,
    ShownSegment,
    Side,
    Site,
    angle_named,
    segment_named,
)
from CIMTAnalysisLib.cohort.manifest.dates import day_comes_first, iso_date
from CIMTAnalysisLib.cohort.manifest.spreadsheet import Spreadsheet
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Options, Wall

Choice = TypeVar("Choice")


class Sex(StrEnum):
    UNKNOWN = ""
    FEMALE = "female"
    MALE = "male"


@dataclass(frozen=True)
class Entry:
    """One site of one clip, as the manifest lists it. A row whose wall is `both` gives two entries.

    `subject` is empty while the inventory is asking for it.
    """

    file: str
    subject: str
    visit: str = ""
    side: Side = Side.UNKNOWN
    segment: ShownSegment = ShownSegment.CCA
    angle: str = ""
    age_years: float | None = None
    sex: Sex = Sex.UNKNOWN
    spacing_mm: Spacing | None = None
    blood_pressure_mmhg: tuple[float, float] | None = None
    tick_mm: float | None = None
    end_diastole: bool = False
    wall: Wall = Wall.FAR
    study_date: str = ""
    extra: tuple[tuple[str, str], ...] = ()
    """The heading and the text of each of the user's own columns."""
    is_further_site: bool = False
    """Whether an earlier entry has the same file."""

    @property
    def site(self) -> Site:
        return Site(self.side, self.segment, self.wall)

    @property
    def name(self) -> str:
        """What tells this entry from all others: its file, and the site too if the file has several."""
        return f"{self.file} ({self.segment}, {self.wall} wall)" if self.is_further_site else self.file


_MISSING = {"", "na", "n/a", "nan", "null", "unknown", "-", "."}
_SEXES = {Sex.FEMALE: "female|f|woman", Sex.MALE: "male|m|man"}
_SEGMENTS = SEGMENT_WORDS | {ShownSegment.OTHER: "other"}
_WALLS = {(Wall.FAR,): "far( wall)?|fw", (Wall.NEAR,): "near( wall)?|nw", (Wall.FAR, Wall.NEAR): "both"}
_ANSWERS = {True: r"yes|y|true|x|1([.,]0)?", False: r"no|n|false|0([.,]0)?"}
# A birthday can fall between two scans of one visit.
_AGE_TOLERANCE_YEARS = 1


def read_entries(table: Spreadsheet, inventoried: bool = False) -> list[Entry]:
    """Every site of a manifest, once. Whatever is ambiguous raises an error that names its row and column.

    In the manifest of an inventory, an empty subject is an open question. In the user's own, it is an error, unless no
    row has a subject: then each file is one.
    """
    entries: dict[tuple[str, ShownSegment, Wall], tuple[int, Entry]] = {}
    first_of_file: dict[str, tuple[int, Entry]] = {}
    visits: dict[str, str] = {}
    records = list(table.records())
    # Merged cells are saved with the subject in their first row alone.
    unnamed = [row for row, cells in records if not cells["subject"]]
    if not inventoried and 0 < len(unnamed) < len(records):
        advice = "Name the subject in every row or in none, and delete rows that are not clips"
        raise table.error(unnamed[0], "subject", f"it is empty. {advice}.")
    day_first = day_comes_first(cells["study_date"] for _, cells in records)
    for row, cells in records:
        for entry in _entries(table, row, cells, visits, day_first):
            entry = entry if entry.subject or inventoried else replace(entry, subject=entry.file)
            first_row, first = first_of_file.setdefault(entry.file, (row, entry))
            if first is not entry and first != replace(entry, segment=first.segment, wall=first.wall):
                advice = "Keep one; the rows of one file may differ only in segment and wall"
                raise table.error(row, "file", f"row {first_row} lists the same file with other values. {advice}.")
            site = entry.file, entry.segment, entry.wall
            entries.setdefault(site, (row, entry if first is entry else replace(entry, is_further_site=True)))
    _check_subjects(table, [(row, entry) for row, entry in entries.values() if entry.subject])
    return [entry for _, entry in entries.values()]


def file_name(cell: str) -> str:
    """One spelling for a path, whichever system it was typed on."""
    return cell.replace("\\", "/").removeprefix("./")


def _entries(
    table: Spreadsheet, row: int, cells: Mapping[str, str], visits: dict[str, str], day_first: bool | None
) -> list[Entry]:
    if not cells["file"] or re.search("[\0\r\n]", cells["file"]):
        raise table.error(row, "file", "the row names no single file. Name one, or delete the row.")
    values: dict[str, Any] = {}
    for column in _PARSERS:
        try:
            values[column] = _value(column, cells[column], day_first) if cells[column] else None
        except ValueError as error:
            raise table.error(row, column, f"'{cells[column]}' is not {error}.") from None
    pressures = values["systolic"], values["diastolic"]
    if pressures.count(None) == 1:
        raise table.error(row, "diastolic" if pressures[0] else "systolic", "give both pressures, or neither.")
    try:
        pressure_mmhg = Options(blood_pressure_mmhg=pressures).blood_pressure_mmhg if pressures[0] else None
    except CimtError as error:
        raise table.error(row, "systolic", str(error)) from None
    file, (visit, spelling) = file_name(cells["file"]), _numbered_label(cells["visit"])
    entry = Entry(
        file=file,
        subject=_label(cells["subject"]),
        visit=visits.setdefault(spelling, visit),
        side=values["side"] or Side.UNKNOWN,
        segment=values["segment"] or segment_named(file.rpartition("/")[2]) or ShownSegment.CCA,
        angle=_numbered_label(cells["angle"])[0] or angle_named(file.rpartition("/")[2]),
        age_years=values["age"],
        sex=values["sex"] or Sex.UNKNOWN,
        spacing_mm=values["spacing"],
        blood_pressure_mmhg=pressure_mmhg,
        tick_mm=values["tick_mm"],
        end_diastole=bool(values["end_diastole"]),
        study_date=values["study_date"] or "",
        extra=table.other_cells(row),
    )
    return [entry if wall is Wall.FAR else replace(entry, wall=wall) for wall in values["wall"] or (Wall.FAR,)]


_PARSERS: dict[str, Callable[[str, bool | None], Any]] = {
    "systolic": lambda text, _: _number(text, 20, 300, "mmHg"),
    "diastolic": lambda text, _: _number(text, 20, 300, "mmHg"),
    "segment": lambda text, _: _choice(text, _SEGMENTS, f"one of {', '.join(ShownSegment)}"),
    "side": lambda text, _: _choice(text, SIDE_WORDS, "left or right"),
    "age": lambda text, _: _number(text, 0, 120, "years"),
    "sex": lambda text, _: _choice(text, _SEXES, "female or male"),
    "spacing": lambda text, _: _spacing(text),
    "tick_mm": lambda text, _: _number(text, 0.5, 50, "mm"),
    "end_diastole": lambda text, _: _choice(text, _ANSWERS, "yes or no"),
    "study_date": iso_date,
    "wall": lambda text, _: _choice(text, _WALLS, "far, near or both"),
}
"""For each checked column, a function of a cell's text and of whether the manifest's dates begin with the day."""


@lru_cache(maxsize=4096)
def _value(column: str, cell: str, day_first: bool | None) -> Any:
    """A cell's value, or None if it is missing. A column repeats a few values thousands of times."""
    text = unicodedata.normalize("NFKC", cell).casefold()
    return None if text in _MISSING else _PARSERS[column](text, day_first)


def _label(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).split())


@lru_cache(maxsize=1024)
def _numbered_label(cell: str) -> tuple[str, str]:
    """A visit or an angle as it is shown, and in the one spelling by which its variants are recognised."""
    # Statistics programs save a column of whole numbers with gaps as 1.0.
    label = re.sub(r"^(\d+)[.,]0$", r"\1", _label(cell))
    return label, unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def _choice(text: str, patterns: Mapping[Choice, str], expected: str) -> Choice:
    for choice, pattern in patterns.items():
        if re.fullmatch(pattern, text.rstrip(".")):
            return choice
    raise ValueError(expected)


def _number(text: str, low: float, high: float, unit: str) -> float:
    """A comma can only be a decimal one, since no column's range reaches a thousand."""
    try:
        value = float(text.removesuffix(unit.casefold()).replace(",", "."))
        if low <= value <= high:
            return value
    except ValueError:
        pass
    raise ValueError(f"a number of {low:g} to {high:g} {unit}")


def _spacing(text: str) -> Spacing:
    """One number, or `X x Y`. The range refuses values in micrometres or in pixels per millimetre."""
    values = [_number(part.strip(), 0.001, 2, "mm") for part in text.split("x", 1)]
    return values[0], values[-1]


def _check_subjects(table: Spreadsheet, rows: list[tuple[int, Entry]]) -> None:
    """Rows of one subject must agree, or a typing error would split one person or pool two."""
    spellings: dict[str, tuple[int, str]] = {}
    sexes: dict[str, tuple[int, Sex]] = {}
    ages: dict[tuple[str, str], tuple[int, float]] = {}
    for row, entry in rows:
        first_row, spelling = spellings.setdefault(entry.subject.casefold(), (row, entry.subject))
        if spelling != entry.subject and entry.subject != entry.file:
            raise table.error(
                row, "subject", f"'{entry.subject}' is '{spelling}' in row {first_row}. Use one spelling."
            )
        if entry.sex:
            first_row, sex = sexes.setdefault(entry.subject, (row, entry.sex))
            if sex != entry.sex:
                raise table.error(row, "sex", f"the same subject is {sex} in row {first_row}.")
        if entry.age_years is not None and entry.visit:
            first_row, age_years = ages.setdefault((entry.subject, entry.visit), (row, entry.age_years))
            if abs(age_years - entry.age_years) > _AGE_TOLERANCE_YEARS:
                raise table.error(row, "age", f"the same subject and visit has age {age_years:g} in row {first_row}.")
