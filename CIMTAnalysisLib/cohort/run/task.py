"""The work on one clip, which is the same on this computer and on a cluster."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from CIMTAnalysisLib import __version__
from CIMTAnalysisLib.clip import read_clip
from CIMTAnalysisLib.cohort.inventory.headers import ScanIdentity, read_identity
from CIMTAnalysisLib.cohort.storage.fingerprints import Fingerprint
from CIMTAnalysisLib.cohort.storage.measurements import Measurement, Outcome, overlay_of, summary_of
from CIMTAnalysisLib.cohort.storage.names import digest
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import NO_CORRECTIONS, Analyzer, Corrections, Options, refusal
from CIMTAnalysisLib.records import Record
from CIMTAnalysisLib.stages.models import load_models


@dataclass(frozen=True)
class ClipTask:
    path: Path
    stamp: str
    content: str
    """With `stamp`, the digests of the file when the run looked at it. Both are empty if it could not be read."""
    options: Options
    models_version: str
    run_version: str
    """The release that began the run. An upgrade alone measures nothing again, and so changes no value."""
    timeout_s: float
    corrections: Corrections = NO_CORRECTIONS
    software_version: str = __version__

    @cached_property
    def key(self) -> str:
        """A digest of all that the result follows from. Neither the file's name nor the models' place is part of it."""
        choices = _choices(replace(self.options, models=Options.models)), _choices(self.corrections)
        return digest(self.content or str(self.path), choices, self.models_version, self.run_version)


def measure(task: ClipTask) -> Outcome:
    """A bad file gives a refused result. An error is raised only if no clip at all could be measured here."""
    here, wanted = (__version__, load_models(task.options.models).version), (task.software_version, task.models_version)
    if here != wanted:
        found = "A worker has CIMTAnalysis {} with models {}, but the run uses {} with {}.".format(*here, *wanted)
        raise CimtError(f"{found} Install the same everywhere, and change neither during a run.", "models")
    identity = ScanIdentity()
    with suppress(CimtError):
        identity = read_identity(task.path)
    try:
        clip = read_clip(task.path)
    except CimtError as error:
        outcome = failed(task, error)
    else:
        result = Analyzer(clip, task.options).run(task.corrections)
        measurement = Measurement(task.key, summary_of(result), task.options, Fingerprint.of(clip, task.content))
        outcome = Outcome(measurement, result, overlay_of(clip, result))
    instance = identity.instance and digest(identity.instance)
    return replace(outcome, measurement=replace(outcome.measurement, study_date=identity.study_date, instance=instance))


def failed(task: ClipTask, error: CimtError) -> Outcome:
    result = refusal("", error, task.options)
    return Outcome(Measurement(task.key, result, task.options, Fingerprint(task.content)), result)


def _choices(record: Record) -> list[tuple[str, object]]:
    """The fields that differ from their defaults, so that a field which a later release adds changes no key."""
    defaults = vars(type(record)())
    return [(name, value) for name, value in vars(record).items() if value != defaults[name]]
