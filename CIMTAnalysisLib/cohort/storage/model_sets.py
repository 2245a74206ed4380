"""A study's own copy of its model set, with which it goes on after an upgrade has replaced the shipped one."""

from contextlib import suppress
from pathlib import Path

from CIMTAnalysisLib.cohort.storage.folder import MODELS, StudySettings
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.report import write_atomically
from CIMTAnalysisLib.stages.models import DESCRIPTION_FILE, load_models, shipped_names


def find_models(settings: StudySettings) -> str | None:
    """The name or folder of the model set that the study is pinned to, or None if it is nowhere to be found."""
    if settings.models_version is None:
        return settings.models
    for candidate in (settings.models, str(_kept_folder(settings)), *shipped_names()):
        with suppress(CimtError, OSError):
            if load_models(candidate).version == settings.models_version:
                return candidate
    return None


def keep_models(settings: StudySettings) -> None:
    """Copy what measuring needs of the pinned model set into the study's folder, unless a sound copy is there."""
    kept = _kept_folder(settings)
    with suppress(CimtError):
        if load_models(kept).version == settings.models_version:
            return
    if settings.models_version and (found := find_models(settings)):
        source = load_models(found).folder
        kept.mkdir(parents=True, exist_ok=True)
        for path in (*source.glob("*.onnx"), *source.glob("*.md"), source / DESCRIPTION_FILE):
            write_atomically(kept / path.name, path.read_bytes())


def missing_models(settings: StudySettings) -> CimtError:
    return CimtError(
        f"This cohort is pinned to version {settings.models_version} of the model set {Path(settings.models).name}, "
        "which is no longer installed. Name a folder that holds it (--models), or start a new run (--new-run).",
        "pinned",
    )


def _kept_folder(settings: StudySettings) -> Path:
    return Path(settings.folder, MODELS, str(settings.models_version))
