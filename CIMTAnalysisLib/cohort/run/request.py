"""From a request to the settings of a run: where the clips are, and which protocol and models it keeps to."""

from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from CIMTAnalysisLib import __version__
from CIMTAnalysisLib.clip import Spacing, format_of
from CIMTAnalysisLib.cohort.manifest.entries import Entry, read_entries
from CIMTAnalysisLib.cohort.manifest.readings import read_readings
from CIMTAnalysisLib.cohort.manifest.spreadsheet import Spreadsheet
from CIMTAnalysisLib.cohort.storage.folder import (
    MANIFEST,
    PUBLISHED,
    QUESTIONS,
    REPORT,
    RUNS,
    SKIPPED,
    StudySettings,
    is_cohort,
    read_settings,
)
from CIMTAnalysisLib.cohort.storage.migration import migrate
from CIMTAnalysisLib.cohort.storage.model_sets import find_models, missing_models
from CIMTAnalysisLib.cohort.storage.names import ClipLocator
from CIMTAnalysisLib.cohort.storage.relocation import holds_its_clips, relocated
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Options, Protocol
from CIMTAnalysisLib.report import write_atomically
from CIMTAnalysisLib.stages.models import load_models, shipped_names

_REMEMBERED = ("protocol", "models", "spacing_mm", "tick_mm", "every_frame", "percentiles")
_MAX_TIMEOUT_S = 86_400


@dataclass(frozen=True)
class Request:
    """What to run. An option that is None stays as in the folder's last run."""

    source: Path | None
    out: Path
    protocol: Protocol | None = None
    models: str | None = None
    spacing_mm: Spacing | None = None
    every_frame: bool | None = None
    percentiles: bool | None = None
    jobs: int | None = None
    scheduler: str | None = None
    timeout_s: float | None = None
    new_run: bool = False
    inventory_only: bool = False
    key_file: Path | None = None
    tick_mm: float | None = None
    readings: Path | None = None
    dicom_sr: Path | None = None
    """The folder for DICOM measurement reports. They are written only by a run that names it."""


def check(request: Request) -> None:
    """Refuse a wrong request before the folder is touched."""
    out, source = request.out.resolve(), request.source and request.source.resolve()
    Options(spacing_mm=request.spacing_mm, tick_mm=request.tick_mm)
    if request.jobs is not None and request.jobs < 1:
        raise CimtError("--jobs must be 1 or more.", "options")
    if request.timeout_s is not None and not 0 < request.timeout_s <= _MAX_TIMEOUT_S:
        raise CimtError(f"--timeout must be above 0 and at most {_MAX_TIMEOUT_S} seconds.", "options")
    if source is None:
        read_settings(out)
    elif not source.exists():
        raise CimtError(f"There is no folder or manifest {request.source}. Check the path.", "options")
    elif source.is_file() and format_of(source):
        raise CimtError(f"{source.name} is a single clip. Name its folder, or use cimt analyze.", "options")
    elif source.is_dir() and (source == out or is_cohort(source)):
        raise CimtError(
            "The results need a folder of their own: name the clips' folder, and another as --out.", "options"
        )
    own_files = [out / name for name in (*PUBLISHED, SKIPPED, QUESTIONS)]
    if not is_cohort(out) and (taken := next(filter(Path.exists, own_files), None)):
        raise CimtError(f"{taken} would be overwritten. Choose another folder as --out.", "options")
    key_file, readings = (path and path.resolve() for path in (request.key_file, request.readings))
    if {source, key_file, readings}.intersection(own_files) or key_file == out / MANIFEST:
        raise CimtError("That file is one of the cohort's own, and each run writes it. Choose another name.", "options")
    if readings:
        read_readings(readings)
    if request.dicom_sr:
        if request.inventory_only:
            raise CimtError(
                "An inventory measures nothing, so it gives no DICOM SR. Leave out one of the two.", "options"
            )
        from CIMTAnalysisLib.report.dicom_sr import prepare_sr_folder

        prepare_sr_folder(request.dicom_sr, out)


def open_settings(folder: Path) -> StudySettings:
    migrate(folder)
    return relocated(read_settings(folder), folder)


def settings_for(request: Request, previous: StudySettings | None) -> StudySettings:
    """The settings as asked for, and otherwise as before. The versions are still those of the earlier run."""
    out = request.out.resolve()
    settings = previous or StudySettings(str(out), "", "", inventoried=False)
    if request.source is not None:
        source = request.source.resolve()
        if source.is_dir():
            settings = replace(settings, root=str(source), manifest=str(out / MANIFEST), inventoried=True)
        elif str(source) != settings.manifest:
            settings = replace(settings, root=str(_root(source, out)), manifest=str(source), inventoried=False)
    if request.key_file and not settings.inventoried:
        raise CimtError("Only the inventory of a folder makes codes, so there is no key to write.", "options")
    given = {name: value for name in _REMEMBERED if (value := getattr(request, name)) is not None}
    if request.models and request.models not in shipped_names():
        given["models"] = str(Path(request.models).resolve())
    if request.readings:
        given["readings"] = str(request.readings.resolve())
    return replace(settings, **given)


def check_same_study(settings: StudySettings, saved: StudySettings) -> None:
    """After a move, another study's clips may lie under the same names. They must not join these subjects."""
    has_moved = (settings.folder, settings.root) != (saved.folder, saved.root)
    if settings.inventoried and saved.inventoried and has_moved and not holds_its_clips(settings):
        if not Path(settings.root).is_dir():
            raise CimtError(f"This cohort's clips are no longer in {settings.root}. Name their new folder.", "options")
        advice = "Name the folder of its own clips, or choose another folder as --out"
        raise CimtError(f"This cohort was not made from {settings.root}. {advice}.", "options")


def pinned(settings: StudySettings, previous: StudySettings | None, new_run: bool) -> StudySettings:
    """The settings with their versions. Only a new run may change the protocol or the models."""
    if previous is None or previous.models_version is None or new_run:
        is_there = settings.models in shipped_names() or Path(settings.models).is_dir()
        is_gone = previous and settings.models == previous.models and not is_there
        models = load_models((is_gone and find_models(settings)) or settings.models)
        run = settings.run + bool(previous and previous.models_version)
        return replace(settings, run=run, models_version=models.version, software_version=__version__)
    # After an upgrade the same name stands for other weights, and the study goes on with its own copy.
    version = previous.models_version if settings.models == previous.models else load_models(settings.models).version
    pins = {"protocol": (previous.protocol.name, settings.protocol.name), "models": (previous.models_version, version)}
    if changes := [f"{name} {then} (now {now})" for name, (then, now) in pins.items() if then != now]:
        raise CimtError(
            f"This cohort is pinned to {' and '.join(changes)}. "
            "To measure it again, start a new run (--new-run); the old tables are kept.",
            "pinned",
        )
    if find_models(settings) is None:
        raise missing_models(settings)
    return settings


def archive(settings: StudySettings) -> None:
    """Copy a run's tables and report into the folder of earlier runs."""
    out = Path(settings.folder)
    target = out / RUNS / str(settings.run)
    target.mkdir(parents=True, exist_ok=True)
    for name in PUBLISHED:
        if (out / name).exists():
            content = (out / name).read_bytes()
            # The overlays stay where they are.
            rebased = content.replace(b"<head>", b'<head><base href="../../">', 1) if name == REPORT else content
            write_atomically(target / name, rebased)


def _root(manifest: Path, out: Path) -> Path:
    """The folder that the manifest's paths start from: its own, or for an edited copy of an inventory's, that one's."""
    files = [entry.file for entry in listed_entries(Spreadsheet.read(manifest))]
    cohorts = (open_settings(folder) for folder in (manifest.parent, out) if is_cohort(folder))
    for root in chain([manifest.parent], (Path(settings.root) for settings in cohorts)):
        if any(map(Path.exists, map(ClipLocator(root).path, files))):
            return root
    problem = f"No file of {manifest.name} exists, such as '{files[0]}'"
    raise CimtError(f"{problem}. Paths start from its folder.", "manifest")


def listed_entries(table: Spreadsheet, inventoried: bool = False) -> list[Entry]:
    if entries := read_entries(table, inventoried):
        return entries
    raise CimtError(f"{table.path.name} lists no files.", "manifest")
