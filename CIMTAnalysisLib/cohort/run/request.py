"""From a request to the settings of a run: where the clips are, and what the first run pinned."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from CIMTAnalysisLib import __version__
from CIMTAnalysisLib.clip import Spacing, format_of
from CIMTAnalysisLib.cohort.manifest.entries import read_entries
from CIMTAnalysisLib.cohort.manifest.spreadsheet import Spreadsheet
from CIMTAnalysisLib.cohort.storage.folder import (
    MANIFEST,
    PUBLISHED,
    REPORT,
    RUNS,
    SKIPPED,
    StudySettings,
    is_cohort,
    read_settings,
)
from CIMTAnalysisLib.cohort.storage.names import MISSING, ClipLocator, stamp
from CIMTAnalysisLib.cohort.storage.store import MeasurementStore
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Options, Protocol
from CIMTAnalysisLib.report import write_atomically
from CIMTAnalysisLib.stages.models import load_models, shipped_names

_REMEMBERED = ("protocol", "models", "spacing_mm", "every_frame", "percentiles")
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


def check(request: Request) -> None:
    """What can be refused before the folder is touched."""
    out, source = request.out.resolve(), request.source and request.source.resolve()
    Options(spacing_mm=request.spacing_mm)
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
    if not is_cohort(out) and (taken := [name for name in (*PUBLISHED, SKIPPED) if (out / name).exists()]):
        raise CimtError(f"{out / taken[0]} would be overwritten. Choose another folder as --out.", "options")
    own_files = [out / name for name in (*PUBLISHED, SKIPPED)]
    if source in own_files or (request.key_file and request.key_file.resolve() in (*own_files, out / MANIFEST)):
        raise CimtError("That file is one of the cohort's own, and each run writes it. Choose another name.", "options")


def settings_for(request: Request, previous: StudySettings | None) -> StudySettings:
    """As asked, and otherwise as before. The pin is still the earlier one."""
    out = request.out.resolve()
    settings = previous or StudySettings(str(out), "", "", inventoried=False)
    if request.source is not None:
        source = request.source.resolve()
        if source.is_dir():
            if previous and previous.inventoried and previous.models_version and str(source) != previous.root:
                _check_moved(previous, source)
            settings = replace(settings, root=str(source), manifest=str(out / MANIFEST), inventoried=True)
        elif str(source) != settings.manifest:
            settings = replace(settings, root=str(_root(source, out)), manifest=str(source), inventoried=False)
    if request.key_file and not settings.inventoried:
        raise CimtError("Only the inventory of a folder makes codes, so there is no key to write.", "options")
    given = {name: value for name in _REMEMBERED if (value := getattr(request, name)) is not None}
    if request.models and request.models not in shipped_names():
        given["models"] = str(Path(request.models).resolve())
    return replace(settings, **given)


def pinned(settings: StudySettings, previous: StudySettings | None, new_run: bool) -> StudySettings:
    """With today's versions. Raises if they, or the protocol, differ from the pinned ones without a new run."""
    settings = replace(settings, models_version=load_models(settings.models).version, software_version=__version__)
    if previous is None or previous.models_version is None:
        return settings
    if new_run:
        return replace(settings, run=previous.run + 1)
    pins = {
        "protocol": (previous.protocol.name, settings.protocol.name),
        "models": (previous.models_version, settings.models_version),
        "CIMTAnalysis": (previous.software_version, settings.software_version),
    }
    if changes := [f"{name} {then} (now {now})" for name, (then, now) in pins.items() if then != now]:
        raise CimtError(
            f"This cohort is pinned to {' and '.join(changes)}. "
            "To measure it again, start a new run (--new-run); the old tables are kept.",
            "pinned",
        )
    return settings


def archive(settings: StudySettings) -> None:
    """Keep a run's tables and report."""
    out = Path(settings.folder)
    target = out / RUNS / str(settings.run)
    target.mkdir(parents=True, exist_ok=True)
    for name in PUBLISHED:
        if (out / name).exists():
            content = (out / name).read_bytes()
            # The overlays stay where they are.
            rebased = content.replace(b"<head>", b'<head><base href="../../">', 1) if name == REPORT else content
            write_atomically(target / name, rebased)


def _check_moved(previous: StudySettings, source: Path) -> None:
    """Another study's clips would join these subjects."""
    if not _holds_any(source, MeasurementStore(Path(previous.folder)).inventoried()):
        raise CimtError(f"This cohort was not made from {source}. Choose another folder as --out.", "options")


def _holds_any(root: Path, files: Iterable[str]) -> bool:
    locator = ClipLocator(root)
    return any(stamp(locator.path(file)) != MISSING for file in files)


def _root(manifest: Path, out: Path) -> Path:
    """The manifest's own folder, unless it is an edited copy of an inventory's and the files are not there."""
    files = [entry.file for entry in read_entries(Spreadsheet.read(manifest))]
    inventoried = [Path(read_settings(folder).root) for folder in (manifest.parent, out) if is_cohort(folder)]
    for root in (manifest.parent, *inventoried):
        if _holds_any(root, files):
            return root
    if not files:
        raise CimtError(f"{manifest.name} lists no files.", "manifest")
    raise CimtError(
        f"No file of {manifest.name} exists, such as '{files[0]}'. Paths start from its folder.", "manifest"
    )
