"""Small text files, as people, spreadsheets and other programs write them."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bs4 import UnicodeDammit

from CIMTAnalysisLib.errors import CimtError

_ROW_OF_NUMBERS = re.compile(r'([-+\d.,;|"\s]|(?<=[\d.])e|nan)+$', re.IGNORECASE)


@contextmanager
def parsing(path: Path, form: str, code: str = "dataset") -> Iterator[None]:
    """Turn a failure to read or understand a file into an error that says which `form` it must have."""
    try:
        yield
    except OSError as error:
        raise CimtError(f"Cannot read {path}: {error.strerror}.", code) from error
    except (csv.Error, ValueError, KeyError, TypeError, AttributeError) as error:
        raise CimtError(f"{path} must hold {form} ({type(error).__name__}: {error}).", code) from error


def read_lines(path: Path) -> list[str]:
    with parsing(path, "text"):
        content = path.read_bytes()
    text = content and UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
    return text.splitlines() if text else []


def read_numbers(path: Path, one_column: bool = False) -> list[list[float]]:
    """The rows of numbers, without any title, header or comment lines.

    A comma is a decimal mark if the columns are separated by something else, or if there is only `one_column`. If the
    header names the columns x and y, those two are returned, in that order.
    """
    lines = [(number, line.strip()) for number, line in enumerate(read_lines(path), 1) if re.search(r"\w", line)]
    first = next((at for at, (_, line) in enumerate(lines) if _ROW_OF_NUMBERS.match(line)), len(lines))
    if first == len(lines) > 1:
        first = 1  # No line is a row of numbers. More than a header is an error, which is raised below.
    body = [(number, line) for number, line in lines[first:] if not line.startswith("#")]
    separator = _separator("\n".join(line for _, line in body), one_column)
    rows = []
    for number, line in body:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        try:
            rows.append([float(cell.replace(",", ".")) for cell in cells if cell.strip()])
        except ValueError:
            raise CimtError(f"Line {number} of {path} is not a row of numbers: {line[:40]}", "dataset") from None
    return _in_order_x_y(rows, lines[first - 1][1]) if first and rows else rows


def _separator(text: str, one_column: bool) -> str:
    if found := re.search(r"[;\t|]", text):
        return found[0]
    return " " if one_column or re.search(r'[\w."] +[-+\w."]', text) else ","


def _in_order_x_y(rows: list[list[float]], header: str) -> list[list[float]]:
    """Programs such as ImageJ number the rows in a first column without a name, so columns are counted from the end."""
    names = re.findall(r"[^\W_]+", re.sub(r"\(.*?\)|\[.*?\]|_px", "", header.lower()))
    if not {"x", "y"} <= set(names) or any(len(row) < len(names) for row in rows):
        return rows
    return [[row[names.index(axis) - len(names)] for axis in "xy"] for row in rows]
