"""The work on one clip, which is the same on this computer and on a cluster."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from CIMTAnalysisLib import __version__
from CIMTAnalysisLib.clip import read_clip
from CIMTAnalysisLib.cohort.inventory.headers import ScanIdentity, read_identity
from CIMTAnalysisLib.cohort.storage.fingerprints import Fingerprint
from CIMTAnalysisLib.cohort.storage.measurements import Measurement, Outcome, overlay_of
from CIMTAnalysisLib.cohort.storage.names import digest
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import NO_CORRECTIONS, Analyzer, Corrections, Options, Segment, refusal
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
        # The protocol places only the CCA's region, so a new one does not concern the other segments.
        protocol = self.options.protocol if self.options.segment is Segment.CCA else Options.protocol
        choices = _choices(replace(self.options, models=Options.models, protocol=protocol)), _choices(self.corrections)
        return digest(self.content or str(self.path), choices, self.models_version, self.run_version)


def measure(tasks: Sequence[ClipTask]) -> list[Outcome]:
    """Measure several sites of one clip, which share its reading and the networks' work.

    The tasks may differ only in segment, wall and corrections. A bad file gives refused results. An error is raised
    only if no clip at all could be measured here.
    """
    first = tasks[0]
    here, wanted = (
        (__version__, load_models(first.options.models).version),
        (first.software_version, first.models_version),
    )
    if here != wanted:
        found = "A worker has CIMTAnalysis {} with models {}, but the run uses {} with {}.".format(*here, *wanted)
        raise CimtError(f"{found} Install the same everywhere, and change neither during a run.", "models")
    identity = ScanIdentity()
    with suppress(CimtError):
        identity = read_identity(first.path)
    try:
        clip = read_clip(first.path)
    except CimtError as error:
        outcomes = [failed(task, error) for task in tasks]
    else:
        analyzer, picture, outcomes = Analyzer(clip, first.options), Fingerprint.of(clip, first.content), []
        for task in tasks:
            result = analyzer.for_site(task.options.segment, task.options.wall).run(task.corrections)
            measurement = Measurement.of(task.key, result, task.options, picture)
            outcomes.append(Outcome(measurement, result, overlay_of(clip, result)))
    date, instance = identity.study_date, identity.instance and digest(identity.instance)
    return [replace(one, measurement=replace(one.measurement, study_date=date, instance=instance)) for one in outcomes]


def grouped_by_clip(tasks: Iterable[ClipTask]) -> Iterable[list[ClipTask]]:
    """The groups of tasks that `measure` can do together."""
    groups = defaultdict(list)
    for task in tasks:
        groups[task.path, replace(task.options, segment=Options.segment, wall=Options.wall)].append(task)
    return groups.values()


def failed(task: ClipTask, error: CimtError) -> Outcome:
    result = refusal("", error, task.options)
    return Outcome(Measurement.of(task.key, result, task.options, Fingerprint(task.content)), result)


def _choices(record: Record) -> list[tuple[str, object]]:
    """The fields that differ from their defaults, so that a field which a later release adds changes no key."""
    defaults = vars(type(record)())
    return [(name, value) for name, value in vars(record).items() if value != defaults[name]]
