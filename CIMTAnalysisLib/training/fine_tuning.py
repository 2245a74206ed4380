"""Adapting a model set's interface network to a folder of tracings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from CIMTAnalysisLib.clip import read_clip
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation.cubs import TracedPicture, read_cubs, subject_folds
from CIMTAnalysisLib.geometry import polyline_distance
from CIMTAnalysisLib.pipeline import Analyzer, Corrections, Options, Roi
from CIMTAnalysisLib.pipeline.wall.roi import box_around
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
from CIMTAnalysisLib.training.workspace import open_workspace

RATE = 4e-4
BATCH = {"traced": 4, "simulated": 4}
"""Pairs of strips. Simulated walls stay in every batch, so that the network keeps thicknesses that the folder lacks."""
TEST_FOLDS = 5
"""One subject in this many is held out for the test."""


@dataclass(frozen=True)
class FineTuningScore:
    """Mean absolute IMT error on subjects that the training did not see, with the wall's place given."""

    subjects: int
    pictures: int
    before_mm: float
    after_mm: float


def fine_tune(folder: Path, start: ModelSet, out: Path, steps: int, jobs: int | None = None) -> FineTuningScore:
    pictures = read_cubs(folder).pictures
    subjects = {picture.subject for picture in pictures}
    unseen = sorted(subjects - set(start.parameters.get("trained_on", ())))
    if len(subjects) < 2 or not unseen:
        raise CimtError(
            f"Fine-tuning needs two subjects or more, one of them new to the model set {start.name}, to test on.",
            "too_few_subjects",
        )
    held_out = subject_folds(unseen, min(TEST_FOLDS, len(unseen)))[0] if len(unseen) > 1 else unseen
    test = [picture for picture in pictures if picture.subject in held_out]
    before_mm = fmean(_error_mm(picture, start) for picture in test)
    tune_sets(pictures, start, {out: held_out}, steps, jobs)
    return FineTuningScore(
        len(held_out), len(test), before_mm, fmean(_error_mm(picture, load_models(out)) for picture in test)
    )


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
    """The ROI is given, since a picture that is cropped to its wall shows no artery that could be found."""
    wall = picture.reference
    roi = Roi(0, box_around(wall.li_px, wall.ma_px, picture.spacing_mm))
    analyzer = Analyzer(read_clip(picture.path), Options(picture.spacing_mm, models=str(models.folder)))
    result = analyzer.run(Corrections(roi=roi))
    if result.imt_mean_mm is None:
        raise CimtError(f"{picture.id} cannot be measured. {result.reasons[0]}", "dataset")
    return abs(result.imt_mean_mm - polyline_distance(wall.li_px * picture.spacing_mm, wall.ma_px * picture.spacing_mm))
