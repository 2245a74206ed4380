"""A cohort's folder: its files, its settings and its locks."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import MANNHEIM, Protocol
from CIMTAnalysisLib.records import Record, check_format_version
from CIMTAnalysisLib.report import write_atomically

FORMAT_VERSION = 1
SETTINGS, MANIFEST, SKIPPED, DECISIONS = "cohort.json", "manifest.csv", "skipped.csv", "decisions.jsonl"
FRAMES, CLIPS, SUBJECTS, REPORT = "frames.csv", "clips.csv", "subjects.csv", "report.html"
STORE, OVERLAYS, RUNS = "results.sqlite", "overlays", "runs"
PUBLISHED = (FRAMES, CLIPS, SUBJECTS, REPORT)
WAIT_S = 60
"""For another process to finish a write, which takes a few seconds at most."""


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
    spacing_mm: Spacing | None = None
    every_frame: bool = False
    percentiles: bool = False
    format_version: int = FORMAT_VERSION

    def save(self) -> None:
        write_atomically(Path(self.folder, SETTINGS), json.dumps(self.to_dict(), indent=2).encode() + b"\n")


def is_cohort(folder: str | Path) -> bool:
    return Path(folder, SETTINGS).is_file()


def read_settings(folder: Path) -> StudySettings:
    if not is_cohort(folder):
        raise CimtError(f"{folder} is no cohort: it has no {SETTINGS}. Name the --out folder of a run.", "cohort")
    try:
        values = json.loads((folder / SETTINGS).read_bytes())
        check_format_version(values["format_version"], FORMAT_VERSION, folder, "cohort")
        settings = StudySettings.from_dict(values)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CimtError(f"{folder / SETTINGS} is damaged ({error}). Restore it from a backup.", "cohort") from error
    here = folder.resolve()

    def moved_along(path: str) -> str:
        """Whatever was moved together with the cohort is found again."""
        with suppress(ValueError):  # on another Windows drive
            if (candidate := (here / os.path.relpath(path, settings.folder)).resolve()).exists():
                return str(candidate)
        return path

    return replace(settings, folder=str(here), root=moved_along(settings.root), manifest=moved_along(settings.manifest))


@contextmanager
def running_in(folder: Path) -> Iterator[None]:
    """One run at a time. The system frees the lock of a process that dies."""
    with _locked(folder, ".run.lock", 0, "Another run is measuring"):
        yield


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """One writer of the manifest, the decisions or the tables at a time, so that reviewing can go on during a run."""
    with _locked(folder, ".write.lock", WAIT_S, "Another program is writing"):
        yield


@contextmanager
def _locked(folder: Path, name: str, wait_s: float, holder: str) -> Iterator[None]:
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
