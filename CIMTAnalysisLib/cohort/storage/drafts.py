"""Corrections that no decision holds yet. They are on disk, so that skipping a clip, or a crash, loses none."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from CIMTAnalysisLib.cohort.manifest.entries import Entry
from CIMTAnalysisLib.cohort.storage.fingerprints import Fingerprint
from CIMTAnalysisLib.cohort.storage.folder import FORMAT_VERSION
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


def draft_paths(
    folder: Path, reader: str, picture: Fingerprint, entry: Entry, sitting: str = "", from_scratch: bool = False
) -> list[Path]:
    """A draft belongs to one reader, picture, site and kind of reading.

    The first path is the one to write. The second, if any, is the one that release 0.1.0 would have given it.
    """
    places = [f"{entry.segment} {entry.wall}"] + [entry.file] * entry.site.is_primary
    names = (digest(reader.strip().casefold(), place, picture.pixels, sitting, from_scratch) for place in places)
    return [folder / DRAFTS / f"{name}.json" for name in names]


def write_draft(path: Path, draft: Draft) -> None:
    with suppress(OSError):  # Writing the draft then says what is wrong.
        path.parent.mkdir(exist_ok=True)
    write_atomically(path, json.dumps(draft, default=vars).encode())
