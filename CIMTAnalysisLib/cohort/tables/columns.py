"""How a table's column is defined. The tables and their data dictionary are both made from these definitions."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from CIMTAnalysisLib.cohort.items import Item
from CIMTAnalysisLib.report import Row

Source = TypeVar("Source", contravariant=True)
_UNITS = {
    "_mm_per_year": "mm per year", "_mm2_per_kpa": "mm² per kPa", "_per_kpa": "per kPa", "_mm2": "mm²", "_mm": "mm",
    "_mmhg": "mmHg", "_px": "pixels", "_hz": "Hz", "_count": "count",
}  # fmt: skip
"""By the ending of a column's name."""
DICTIONARY_COLUMNS = ("table", "column", "unit", "meaning")


@dataclass(frozen=True)
class Column(Generic[Source]):
    meaning: str
    cell: Callable[[Source], object] | None = None
    """None for a field of a result, which is copied from there."""
    unit: str = ""
    """Needed only if the column's name does not end in its unit."""


def row_of(source: Source, columns: Mapping[str, Column[Source]]) -> Row:
    return {name: column.cell(source) for name, column in columns.items() if column.cell}


def own_names(headings: Iterable[str], taken: Collection[str]) -> tuple[str, ...]:
    """The names of the manifest's own columns in the tables. One that a table already has gets a prefix."""
    names: list[str] = []
    for name in headings:
        while name.casefold() in (*taken, *map(str.casefold, names)):
            name = f"manifest_{name}"
        names.append(name)
    return tuple(names)


def own_cells(items: Collection[Item], names: Iterable[str]) -> dict[str, str]:
    """The manifest's own columns for a row that stands for several clips. Values that differ are all listed."""
    texts = (dict.fromkeys(item.entry.extra[at][1] for item in items) for at, _ in enumerate(names))
    return {name: " | ".join(filter(None, values)) for name, values in zip(names, texts, strict=True)}


def dictionary_rows(tables: Mapping[str, Mapping[str, Column]], own_columns: Collection[str]) -> Iterator[Row]:
    for table, columns in tables.items():
        for name, column in columns.items():
            unit = column.unit or next((unit for ending, unit in _UNITS.items() if name.endswith(ending)), "")
            yield {"table": table, "column": name, "unit": unit, "meaning": column.meaning}
        for name in own_columns:
            yield {"table": table, "column": name, "meaning": "One of the manifest's own columns, copied as it is."}
