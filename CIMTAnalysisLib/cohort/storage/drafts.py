"""Corrections that no decision holds yet. They are on disk, so that skipping a clip, or a crash, loses none."""

import json
from dataclasses import dataclass
from pathlib import Path

from CIMTAnalysisLib.cohort.manifest.anatomy import Site
from CIMTAnalysisLib.cohort.storage.fingerprints import Fingerprint
from CIMTAnalysisLib.cohort.storage.folder import FORMAT_VERSION, read_record, writing_in
from CIMTAnalysisLib.cohort.storage.names import digest
from CIMTAnalysisLib.pipeline import Corrections, Options
from CIMTAnalysisLib.records import Record
from CIMTAnalysisLib.report import write_atomically

DRAFTS = "drafts"


@dataclass(frozen=True)
class Draft(Record):
    corrections: Corrections
    options: Options
    measured_with: Options
    """The cohort's own options for the clip. Once those change, the reader's no longer apply."""
    format_version: int = FORMAT_VERSION


def names_of_draft(
    reader: str, picture: Fingerprint, site: Site, file: str, sitting: str = "", from_scratch: bool = False
) -> list[str]:
    """A draft belongs to one reader, picture, site and kind of reading.

    The first name is the one to write. The second, if any, is the one that release 0.1.0 would have given it.
    """
    places = [f"{site.segment} {site.wall}"] + [file] * (site == Site(site.side))
    return [digest(reader.strip().casefold(), place, picture.pixels, sitting, from_scratch) for place in places]


def draft_names(folder: Path) -> set[str]:
    return {path.stem for path in (folder / DRAFTS).glob("*.json")}


def read_draft(folder: Path, name: str) -> Draft | None:
    path = _path(folder, name)
    return read_record(Draft, path, "Delete it, and correct the clip again") if path.is_file() else None


def write_draft(folder: Path, name: str, draft: Draft) -> None:
    path = _path(folder, name)
    if not path.parent.is_dir():
        with writing_in(folder):
            path.parent.mkdir(exist_ok=True)
    write_atomically(path, json.dumps(draft, default=vars).encode())


def drop_draft(folder: Path, name: str) -> None:
    _path(folder, name).unlink(missing_ok=True)


def _path(folder: Path, name: str) -> Path:
    return folder / DRAFTS / f"{name}.json"
