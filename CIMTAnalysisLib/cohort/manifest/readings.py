"""A table of the IMT values that a laboratory's own readers gave some of the clips."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from CIMTAnalysisLib.cohort.manifest.entries import file_name
from CIMTAnalysisLib.cohort.manifest.spreadsheet import Spreadsheet
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.report.readers import LaboratoryReading

IMT_RANGE_MM = (0.2, 10)
"""Wide enough for a plaque, and narrow enough to refuse centimetres and micrometres."""
_NOT_READ = ("", "na", "n/a", "nan", "null", "-", ".")


class ReadingsTable(Spreadsheet):
    KIND: ClassVar[str] = "table of readings"
    HEADINGS: ClassVar[Mapping[str, str]] = {
        "file": Spreadsheet.HEADINGS["file"],
        "imt_mm": "(mean)?c?imt(mean)?(mm)?",
        "reader": "(reader|observer|rater)(id|name)?",
        "wall": "wall",
        "subject": Spreadsheet.HEADINGS["subject"],
    }


def read_readings(path: str | Path) -> list[LaboratoryReading]:
    """Every row that has a value. Whatever is ambiguous raises an error that names its row and column."""
    table = ReadingsTable.read(Path(path))
    if "imt_mm" not in table.columns:
        raise CimtError(f"{table.path.name} has no column named 'imt_mm'. Give each reading there, in mm.", "manifest")
    readings = []
    readers: dict[str, str] = {}  # A reader is one person however their name is capitalised.
    for row, cells in table.records():
        if cells["imt_mm"].casefold() in _NOT_READ:
            continue
        imt_mm, wall = _millimetres(cells["imt_mm"]), cells["wall"].casefold() or "far"
        if not IMT_RANGE_MM[0] <= imt_mm <= IMT_RANGE_MM[1]:
            raise table.error(
                row, "imt_mm", "'{}' is not a number of {:g} to {:g} mm.".format(cells["imt_mm"], *IMT_RANGE_MM)
            )
        if not cells["file"]:
            raise table.error(row, "file", "the row names no file. Name one, or delete the row.")
        if wall not in ("far", "near"):
            raise table.error(row, "wall", f"'{cells['wall']}' is not far or near.")
        reader = readers.setdefault(cells["reader"].casefold(), cells["reader"])
        readings.append(LaboratoryReading(file_name(cells["file"]), imt_mm, reader, wall, cells["subject"]))
    if not readings:
        raise CimtError(
            f"{table.path.name} holds no readings. Give each in a row with its file and imt_mm.", "manifest"
        )
    return readings


def _millimetres(text: str) -> float:
    """NaN if the text is not a number. A comma can only be a decimal one, since no wall is a metre thick."""
    try:
        return float(text.casefold().removesuffix("mm").replace(",", "."))
    except ValueError:
        return math.nan
