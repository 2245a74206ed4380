"""Writing JSON and CSV, and locking a folder. A file is either replaced whole or left as it was."""

import csv
import io
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Result

# Text that a spreadsheet would run as a formula. It also matches after apostrophes, so that escaping can be undone.
_FORMULA = re.compile(r"'*\s*[=+@-]")
# For an IMT this is a nanometre; further digits would be noise.
SIGNIFICANT_DIGITS = 6
WAIT_S = 60
"""How long to wait for another process to finish a write, which takes a few seconds at most."""


def result_json(result: Result) -> str:
    """A result as one line of JSON."""
    return json.dumps(result, default=vars)


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]], columns: Collection[str]) -> None:
    """Write a table that is safe to open in a spreadsheet. A missing value is an empty cell."""
    write_csv_text(path, csv_text(rows, columns), columns)


def csv_text(rows: Iterable[Mapping[str, Any]], columns: Collection[str]) -> str:
    """The lines of some rows, without a heading."""
    text = io.StringIO()
    csv.writer(text).writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def write_csv_text(path: Path, lines: str, columns: Collection[str]) -> None:
    heading = csv_text([{column: column for column in columns}], columns)
    # Without the byte-order mark, Excel garbles letters outside ASCII.
    write_atomically(path, (heading + lines).encode("utf-8-sig", "backslashreplace"))


def as_text(text: str) -> str:
    """The text, escaped if a spreadsheet would otherwise run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def write_atomically(path: Path, content: bytes, durable: bool = False) -> None:
    """`durable` waits until the content is on the disk, for a file that could not be made again after a power cut."""
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with unfinished.open("wb") as stream:
            stream.write(content)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        unfinished.replace(path)
    except OSError as error:
        unfinished.unlink(missing_ok=True)
        raise CimtError(
            f"Cannot write {path}: {error.strerror}. Close it in other programs, and check the disk's space.", "output"
        ) from error


@contextmanager
def locked(folder: Path, name: str, wait_s: float, holder: str) -> Iterator[None]:
    """Hold a lock file. The system frees the lock of a process that dies. `holder` says who else may have it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / name, timeout=wait_s):
            yield
    except Timeout:
        raise CimtError(f"{holder} in {folder}. Wait for it to end, or stop it.", "locked") from None
    except OSError as error:
        raise cannot_write(folder, error) from error


def cannot_write(folder: Path, error: Exception) -> CimtError:
    advice = "Check the disk's space and the folder's permissions, then try again; all earlier work is kept"
    return CimtError(f"Cannot write in {folder} ({error}). {advice}.", "output")


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.{SIGNIFICANT_DIGITS}g}"
    return as_text(value) if isinstance(value, str) else value
