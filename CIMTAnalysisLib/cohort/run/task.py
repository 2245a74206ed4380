"""The work on one clip, the same on this computer and on a cluster."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from CIMTAnalysisLib import __version__
from CIMTAnalysisLib.clip import read_clip
from CIMTAnalysisLib.cohort.inventory.headers import ScanIdentity, read_identity
from CIMTAnalysisLib.cohort.storage.measurements import (
    Measurement,
    Outcome,
    contour_digest,
    overlay_of,
    pixel_digest,
    summary_of,
)
from CIMTAnalysisLib.cohort.storage.names import digest
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Analyzer, Corrections, Options, refusal
from CIMTAnalysisLib.stages.models import load_models


@dataclass(frozen=True)
class ClipTask:
    file: str
    path: str
    stamp: str
    options: Options
    versions: tuple[str, str]
    """Of the software and the models."""
    timeout_s: float
    corrections: Corrections = field(default_factory=Corrections)

    @property
    def key(self) -> str:
        """Covers all that a result follows from. The models count by their version, wherever they lie."""
        return digest(
            self.file, self.stamp, replace(self.options, models="").to_dict(), self.versions, self.corrections
        )


def measure(task: ClipTask) -> Outcome:
    """Raises only if no clip could be measured here."""
    if (here := (__version__, load_models(task.options.models).version)) != task.versions:
        found = "A worker has CIMTAnalysis {} with models {}, but the run uses {} with {}.".format(
            *here, *task.versions
        )
        raise CimtError(f"{found} Install the same everywhere, and change neither during a run.", "models")
    identity = ScanIdentity()
    with suppress(CimtError):
        identity = read_identity(Path(task.path))
    try:
        clip = replace(read_clip(task.path), source=task.file)
    except CimtError as error:
        outcome = failed(task, error)
    else:
        result, pixels = Analyzer(clip, task.options).run(task.corrections), pixel_digest(clip)
        measurement = Measurement(task.key, summary_of(result), task.options, pixels, contour_digest(result, pixels))
        outcome = Outcome(measurement, result, overlay_of(clip, result))
    instance = identity.instance and digest(identity.instance)
    return replace(outcome, measurement=replace(outcome.measurement, study_date=identity.study_date, instance=instance))


def failed(task: ClipTask, error: CimtError) -> Outcome:
    result = refusal(task.file, error, task.options)
    return Outcome(Measurement(task.key, result, task.options), result)
