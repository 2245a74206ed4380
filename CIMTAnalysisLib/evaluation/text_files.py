"""Small text files, as people, spreadsheets and other programs write them."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path

from bs4 import UnicodeDammit

from CIMTAnalysisLib.errors import CimtError

_STARTS_WITH_NUMBER = re.compile(r'"?([-+]?[.,]?\d|nan\b)', re.IGNORECASE)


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
    numbered = enumerate((unicodedata.normalize("NFKC", line).strip() for line in read_lines(path)), 1)
    lines = {number: line for number, line in numbered if re.search(r"\w", line)}
    header = next((number for number, line in lines.items() if {"x", "y"} <= set(_column_names(line))), 0)
    names = _column_names(lines[header]) if header else []
    body = {number: line for number, line in lines.items() if number > header and not line.startswith("# ")}
    if not header and any(map(_STARTS_WITH_NUMBER.match, body.values())):
        body = dict(dropwhile(lambda numbered_line: not _STARTS_WITH_NUMBER.match(numbered_line[1]), body.items()))
    separator = _separator("\n".join(body.values()), one_column)
    rows = []
    for number, line in body.items():
        cells = [cell for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if cell.strip()]
        try:
            # Programs such as ImageJ number the rows in a first column without a name, so count from the end.
            wanted = [cells[names.index(axis) - len(names)] for axis in "xy"] if header else cells
            rows.append([float(cell.replace(",", ".")) for cell in wanted])
        except (ValueError, IndexError):
            raise CimtError(f"Line {number} of {path} is not a row of numbers: {line[:40]}", "dataset") from None
    return rows


def _separator(text: str, one_column: bool) -> str:
    if found := re.search(r"[;\t|]", text):
        return found[0]
    return " " if one_column or re.search(r'[\dn."] +[-+\dn."]', text, re.IGNORECASE) or "," not in text else ","


def _column_names(line: str) -> list[str]:
    """The cells of a header in lower case, without units such as "(px)" or "_px"."""
    text = re.sub(r'\(.*?\)|\[.*?\]|[_ ]px\b|["#]', "", line.lower())
    return [name.strip() for name in re.split(r"[,;\t|]" if re.search(r"[,;\t|]", text) else " ", text) if name.strip()]
