"""Manifests that are Excel workbooks. openpyxl is imported only when one is met, since it is slow to load."""

import re
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Any
from warnings import catch_warnings
from zipfile import ZipFile

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.report import write_atomically

SUFFIXES = (".xlsx", ".xlsm")
_PARTS_THAT_SAVING_LOSES = re.compile("drawing|chart|media|pivot|vba", re.IGNORECASE)


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """The cells of each visible sheet, as text. A formula gives the value that Excel last showed."""
    return {
        sheet.title: [list(map(_text, row)) for row in sheet.iter_rows()]
        for sheet in _load(path, data_only=True).worksheets
        if sheet.sheet_state == "visible"
    }


def write_sheet(path: Path, name: str, rows: list[list[str]]) -> None:
    """Write the cells that differ from the sheet's. A workbook that would lose anything by that is refused."""
    book = _load(path, data_only=False)
    with ZipFile(path) as archive:
        is_rich = any(map(_PARTS_THAT_SAVING_LOSES.search, archive.namelist())) or path.suffix.lower() != ".xlsx"
    if is_rich or any(cell.data_type == "f" for sheet in book.worksheets for row in sheet.iter_rows() for cell in row):
        cause = "has formulas, charts or macros that saving it from here would damage"
        raise CimtError(f"{path.name} {cause}. Make this change in Excel.", "manifest")
    for row, cells in enumerate(rows, 1):
        for column, text in enumerate(cells, 1):
            if _text(book[name].cell(row, column)) != text:
                book[name].cell(row, column).value = text
    content = BytesIO()
    book.save(content)
    write_atomically(path, content.getvalue())


def _load(path: Path, data_only: bool) -> Any:
    from openpyxl import load_workbook

    try:
        with catch_warnings(action="ignore"):
            return load_workbook(path, data_only=data_only)
    except Exception as error:
        advice = "Remove any password, and save it again as .xlsx or CSV"
        raise CimtError(f"{path.name} cannot be read as an Excel workbook. {advice}.", "manifest") from error


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return value.date().isoformat()
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))  # The ID 007 is stored as 7, with the format 000.
    return "" if value is None else str(value)
