"""A cohort's folder: its files, its settings and its locks."""

import json
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import MANNHEIM, Protocol
from CIMTAnalysisLib.records import Record, check_format_version
from CIMTAnalysisLib.report.files import WAIT_S, locked, write_atomically
from CIMTAnalysisLib.report.readers import READER_FILES

FORMAT_VERSION = 2
SETTINGS, MANIFEST, SKIPPED, DECISIONS = "cohort.json", "manifest.csv", "skipped.csv", "decisions.jsonl"
FRAMES, CLIPS, SUBJECTS, REPORT = "frames.csv", "clips.csv", "subjects.csv", "report.html"
STORE, OVERLAYS, RUNS, MODELS = "results.sqlite", "overlays", "runs", "models"
INVENTORY, REPLACEMENTS, QUESTIONS = "inventory.json", "replacements.json", "questions.csv"
SITES, DICTIONARY, READINGS = "sites.csv", "dictionary.csv", "readings.json"
PUBLISHED = (FRAMES, CLIPS, SITES, SUBJECTS, DICTIONARY, REPORT, *READER_FILES)

Stored = TypeVar("Stored", bound=Record)


@dataclass(frozen=True)
class StudySettings(Record):
    folder: str
    """Where the cohort was when this was written."""
    root: str
    """The folder that the manifest's paths start from."""
    manifest: str
    inventoried: bool
    """Whether the source was a folder, which each run looks through again."""
    run: int = 1
    protocol: Protocol = MANNHEIM
    models: str = "default"
    models_version: str | None = None
    """None until the first run pins it."""
    software_version: str | None = None
    """The release that began this run. Clips that are added after an upgrade are measured by the later one."""
    spacing_mm: Spacing | None = None
    tick_mm: float | None = None
    every_frame: bool = False
    percentiles: bool = False
    readings: str | None = None
    """The path of the laboratory's own readings, which each run reads again while it is there."""
    format_version: int = FORMAT_VERSION

    def save(self) -> None:
        write_record(Path(self.folder, SETTINGS), self, indent=2)


def is_cohort(folder: str | Path) -> bool:
    return Path(folder, SETTINGS).is_file()


def read_settings(folder: Path) -> StudySettings:
    """The settings as they were saved. If the folder has moved since, their paths are the old ones."""
    if not is_cohort(folder):
        raise CimtError(f"{folder} is no cohort: it has no {SETTINGS}. Name the --out folder of a run.", "cohort")
    return read_record(StudySettings, folder / SETTINGS, "Restore it from a backup")


def read_record(kind: type[Stored], path: Path, remedy: str) -> Stored:
    """Read one of the folder's JSON files. `remedy` tells the user what to do if it is damaged."""
    try:
        values = json.loads(path.read_bytes())
        check_format_version(values["format_version"], FORMAT_VERSION, path, "cohort")
        return kind.from_dict(values)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CimtError(f"{path} is damaged. {remedy}.", "cohort") from error


def write_record(path: Path, record: Record, indent: int | None = None) -> None:
    write_atomically(path, json.dumps(record, default=vars, indent=indent).encode() + b"\n")


def running_in(folder: Path) -> AbstractContextManager[None]:
    """The lock that allows one run at a time."""
    return locked(folder, ".run.lock", 0, "Another run is measuring")


def writing_in(folder: Path) -> AbstractContextManager[None]:
    """The lock for writing the manifest, the decisions or the tables. It is brief, so reviews go on during a run."""
    return locked(folder, ".write.lock", WAIT_S, "Another program is writing")
