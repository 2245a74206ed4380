"""A folder of results: a JSON file and overlays for each clip, and tables over all of them."""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Result
from CIMTAnalysisLib.pipeline.result import FORMAT_VERSION
from CIMTAnalysisLib.records import check_format_version
from CIMTAnalysisLib.report.files import WAIT_S, locked, result_json, write_atomically, write_csv
from CIMTAnalysisLib.report.overlay import draw_overlay, encode_picture
from CIMTAnalysisLib.report.rows import TABLES

INDEX_FILE, LOCK_FILE = ".cimt-results", ".cimt-results.lock"
# Leaves room for a number and an ending within the 255 bytes of a file's name.
MAX_NAME_LETTERS = 50
_TABLES = {f"{name}.csv": table for name, table in TABLES.items()}
_ALWAYS_WRITTEN = ("clips.csv", "frames.csv")


@dataclass(frozen=True)
class _StoredResult:
    """A result's entry in the folder's index. It tells apart two inputs that have the same name."""

    source: str
    digest: str | None
    corrected: bool
    overlays: list[str]
    site: str = "cca far"

    def gives_way_to(self, other: "_StoredResult") -> bool:
        """A new result replaces the earlier one of its clip and site, unless a reader's correction would be lost."""
        same_clip = (self.source, self.site) == (other.source, other.site) and self.digest in (None, other.digest)
        return same_clip and (other.corrected or not self.corrected)


def write_results(folder: Path | str, results: Iterable[tuple[Result, Clip | None]]) -> list[Path]:
    """Add results to a folder, and return the files written. The clip is None where it could not be read.

    `results` is taken one at a time, so a generator keeps a single clip in memory.
    """
    folder = Path(folder)
    _read_index(folder)  # A folder that cannot be used is refused before any clip is measured.
    written: list[Path] = []
    try:
        for result, clip in results:
            with _locked(folder):
                written += _add(folder, _read_index(folder), result, clip)
            del clip  # Otherwise it would stay in memory while the next one is read.
    finally:
        # An interrupted run also leaves tables that agree with its files.
        with _locked(folder):
            if index := _read_index(folder):
                written += _write_tables(folder, {name: _read_result(folder, name) for name in index})
    return written


def _locked(folder: Path) -> AbstractContextManager[None]:
    """Several programs may add to one folder, so each reads the index afresh while it holds this lock."""
    return locked(folder, LOCK_FILE, WAIT_S, "Another program is writing")


def _add(folder: Path, index: dict[str, _StoredResult], result: Result, clip: Clip | None) -> list[Path]:
    """Write one result's files and enter them in the index."""
    digest = None if clip is None else hashlib.sha256(clip.frames[0].tobytes()).hexdigest()[:16]
    entry = _StoredResult(result.source, digest, result.corrected, [], f"{result.segment} {result.wall}")
    name = _free_name(folder, index, entry)
    files = {f"{name}.json": f"{result_json(result)}\n".encode()}
    if clip is not None and result.spacing_mm is not None:
        for frame in result.frames:
            entry.overlays.append(f"{name}-frame-{frame.index:04d}.png")
            files[entry.overlays[-1]] = encode_picture(draw_overlay(clip, result, frame))
    for file, content in files.items():
        write_atomically(folder / file, content)
    for stale in set(index[name].overlays if name in index else ()) - set(files):
        (folder / Path(stale).name).unlink(missing_ok=True)
    index[name] = entry
    content = json.dumps({"format_version": FORMAT_VERSION, "results": index}, default=vars).encode()
    write_atomically(folder / INDEX_FILE, content)
    return [folder / file for file in files]


def _read_index(folder: Path) -> dict[str, _StoredResult]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # The tables are looked for first: another program writes them only after the index.
        taken = [name for name in _TABLES if (folder / name).exists()]
        if not (folder / INDEX_FILE).exists():
            if taken:
                raise CimtError(f"{folder / taken[0]} would be overwritten. Choose another folder.", "output")
            return {}
        index = json.loads((folder / INDEX_FILE).read_bytes())
        check_format_version(index["format_version"], FORMAT_VERSION, folder, "output")
        return {
            name: _StoredResult(**entry)
            for name, entry in index["results"].items()
            if (folder / f"{name}.json").exists()
        }
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CimtError(f"Cannot write results into {folder}: {error}. Choose another folder.", "output") from error


def _read_result(folder: Path, name: str) -> Result:
    try:
        return Result.from_dict(json.loads((folder / f"{name}.json").read_bytes()))
    except (ValueError, TypeError) as error:
        raise CimtError(f"{name}.json in {folder} is damaged. Delete it and measure again.", "output") from error


def _free_name(folder: Path, index: dict[str, _StoredResult], entry: _StoredResult) -> str:
    # DICOM files are often named by a UID, whose last number is no extension.
    stem = re.sub(r"(\.seq)?\.[A-Za-z]\w{1,4}$", "", Path(entry.source).name)
    stem = re.sub(r"[^\w.-]+", "_", stem)[-MAX_NAME_LETTERS:].strip("._-") or "clip"
    # Windows and macOS treat names that differ only in case as the same file.
    taken = {name.casefold() for name in index}
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(
        name
        for name in names
        if (name in index and index[name].gives_way_to(entry))
        or (name.casefold() not in taken and not (folder / f"{name}.json").exists())
    )


def _write_tables(folder: Path, results: dict[str, Result]) -> list[Path]:
    written = []
    for file, (columns, rows_of) in _TABLES.items():
        table = [{**row, "result_file": f"{name}.json"} for name, result in results.items() for row in rows_of(result)]
        if table or file in _ALWAYS_WRITTEN:
            write_csv(folder / file, table, (*columns, "result_file"))
            written.append(folder / file)
        else:
            (folder / file).unlink(missing_ok=True)
    return written
