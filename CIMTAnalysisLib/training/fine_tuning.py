"""Adapting a model set's interface network to a folder of tracings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
from scipy.stats import ttest_1samp

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation.cubs import TracedPicture, read_cubs, subject_folds
from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.stages.default.interfaces import NEAR_WALL_EDGES
from CIMTAnalysisLib.stages.models import ModelSet, load_models, write_description
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.data_sets import simulated_sources
from CIMTAnalysisLib.training.default.interfaces import interface_plan, interface_samples
from CIMTAnalysisLib.training.default.schedule import Schedule
from CIMTAnalysisLib.training.export import copy_network
from CIMTAnalysisLib.training.loop import fit
from CIMTAnalysisLib.training.real_examples import traced_picture
from CIMTAnalysisLib.training.samples import SampleSource, cut_samples
from CIMTAnalysisLib.training.tracing_checks import check_tracings, measure_traced, traced_imt_mm
from CIMTAnalysisLib.training.workspace import open_workspace

RATE = 4e-4
BATCH = {"traced": 4, "simulated": 4}
"""Pairs of strips. Simulated walls stay in every batch, so that the network keeps thicknesses that the folder lacks."""
TEST_FOLDS = 5
"""One subject in this many is held out for the test."""
MIN_TEST_SUBJECTS = 5
MIN_GAIN_MM = 0.005
"""A smaller gain is not worth a change of model set."""


@dataclass(frozen=True, eq=False)
class FineTuningScore:
    """Each held-out subject's mean absolute IMT error, with the wall's place given. It is infinite after a refusal."""

    pictures: int
    before_mm: Floats
    after_mm: Floats

    @property
    def objection(self) -> str | None:
        """Why the new model set is not recommended, or None if it is."""
        gain_mm = self.before_mm - self.after_mm
        if not np.isfinite(gain_mm).all():
            return "it refuses a held-out picture that the old one measures"
        if gain_mm.mean() < MIN_GAIN_MM:
            return f"the error did not fall by {1000 * MIN_GAIN_MM:g} µm or more"
        if len(gain_mm) < MIN_TEST_SUBJECTS:
            return f"a test on fewer than {MIN_TEST_SUBJECTS} subjects cannot show a gain; trace more subjects"
        if ttest_1samp(gain_mm, 0, alternative="greater").pvalue > 0.05:
            return "the gain differs so much between subjects that it may be chance; trace more subjects"
        return None


def fine_tune(folder: Path, start: ModelSet, out: Path, steps: int, jobs: int | None = None) -> FineTuningScore:
    pictures = read_cubs(folder).pictures
    subjects = {picture.subject for picture in pictures}
    unseen = sorted(subjects - set(start.parameters.get("trained_on", ())))
    if len(subjects) < 2 or not unseen:
        raise CimtError(
            f"Fine-tuning needs two subjects or more, one of them new to the model set {start.name}, to test on.",
            "too_few_subjects",
        )
    check_tracings(pictures, start)
    # A small study gives up to half of its subjects to the test, so that the test can show something.
    folds = np.clip(len(unseen) // MIN_TEST_SUBJECTS, 2, TEST_FOLDS)
    held_out = subject_folds(unseen, int(folds))[0] if len(unseen) > 1 else unseen
    before_mm = {picture: _error_mm(picture, start) for picture in pictures if picture.subject in held_out}
    for picture, error_mm in before_mm.items():
        if np.isinf(error_mm):
            raise CimtError(f"{picture.id} cannot be measured. {measure_traced(picture, start).reasons[0]}", "dataset")
    tune_sets(pictures, start, {out: held_out}, steps, jobs)
    after_mm = {picture: _error_mm(picture, load_models(out)) for picture in before_mm}
    by_subject = [
        [fmean(errors[p] for p in errors if p.subject == s) for s in held_out] for errors in (before_mm, after_mm)
    ]
    return FineTuningScore(len(before_mm), *np.array(by_subject))


def tune_sets(
    pictures: Sequence[TracedPicture],
    start: ModelSet,
    sets: dict[Path, Sequence[str]],
    steps: int = 400,
    jobs: int | None = None,
) -> None:
    """Fine-tune a model set into each folder of `sets`, without the subjects listed for it."""
    if start.method_name != "default":
        raise CimtError(f"{start.name} follows the paper and is retrained from its recipe, not fine-tuned.", "models")
    traced = [SampleSource(picture.subject, picture.id, partial(traced_picture, picture)) for picture in pictures]
    # The near wall keeps the convention that the set was trained to, so that its diameters do not move.
    convention = {key: value for key, value in start.parameters.items() if key == NEAR_WALL_EDGES}
    simulated = simulated_sources(steps + 4, 2, close_up=True, trailing_edges=bool(convention))
    with TemporaryDirectory() as scratch, open_workspace(Path(scratch), jobs) as workspace:
        pools = {
            "traced": cut_samples(workspace, "traced", traced, interface_samples, max(steps // len(traced), 1), 0),
            "simulated": cut_samples(workspace, "simulated", simulated, interface_samples, 1, 0),
        }
        for out, held_out in sets.items():
            plan = partial(interface_plan, Schedule(steps, RATE, BATCH), pools, start.folder, held_out)
            fit(plan, out, workspace.folder / f"{out.name}.checkpoint", 0)
            for stage in (Stage.FRAMES, Stage.ROI):
                copy_network(stage, start.folder, out)
            seen = {*start.parameters.get("trained_on", ()), *({p.subject for p in pictures} - set(held_out))}
            write_description(
                out, out.name, "default", convention | {"trained_on": sorted(seen), "tuned_from": start.name}
            )


def _error_mm(picture: TracedPicture, models: ModelSet) -> float:
    imt_mm = measure_traced(picture, models).imt_mean_mm
    return np.inf if imt_mm is None else abs(imt_mm - traced_imt_mm(picture))
