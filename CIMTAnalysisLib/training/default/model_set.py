"""Training the default model set: first on simulation alone, and then with real pictures as well."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from CIMTAnalysisLib.simulation.ecg import mitbih_records
from CIMTAnalysisLib.stages.default.interfaces import NEAR_WALL_EDGES
from CIMTAnalysisLib.stages.models import load_models, write_description
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.data_sets import PictureSources, Recipe, data_set_folder, real_sources, simulated_sources
from CIMTAnalysisLib.training.default.ecg_strips import ecg_samples, random_ecg_clip
from CIMTAnalysisLib.training.default.frames import FramesRecipe, frames_plan
from CIMTAnalysisLib.training.default.interfaces import interface_plan, interface_samples
from CIMTAnalysisLib.training.default.roi import roi_plan, roi_samples
from CIMTAnalysisLib.training.default.schedule import Schedule
from CIMTAnalysisLib.training.default.self_teaching import self_taught
from CIMTAnalysisLib.training.examples import LabelledPicture
from CIMTAnalysisLib.training.loop import fit
from CIMTAnalysisLib.training.samples import SampleSource, cut_samples
from CIMTAnalysisLib.training.workspace import TrainingWorkspace

_PLANS = {Stage.ROI: roi_plan, Stage.INTERFACES: interface_plan}
_CUTTERS = {Stage.ROI: roi_samples, Stage.INTERFACES: interface_samples}


def parameters(recipe: Recipe) -> dict[str, Any]:
    FramesRecipe(**recipe["frames"])
    for stage in _PLANS:
        for phase in ("simulated", "mixed"):
            for data_set in Schedule(**recipe[stage][phase]).batch:
                int(recipe["samples"][data_set])
    return {NEAR_WALL_EDGES: "trailing"}


def train_frames(recipe: Recipe, data: Path, out: Path, workspace: TrainingWorkspace) -> None:
    frames, seed, folder = FramesRecipe(**recipe["frames"]), recipe["seed"], data_set_folder(data, "mitbih")
    draw = partial(random_ecg_clip, folder, mitbih_records(folder, held_out=False), frames.left_out_styles)
    sources = [SampleSource("simulated", str(n), partial(draw, (seed, n))) for n in range(frames.clips)]
    pool = cut_samples(workspace, "frames", sources, ecg_samples, 1, seed)
    fit(partial(frames_plan, frames, pool), out, workspace.folder / "frames.checkpoint", seed)


def train_walls(recipe: Recipe, data: Path, sets: Mapping[Path, Collection[str]], workspace: TrainingWorkspace) -> None:
    """All sets start from one that sees no real picture, and that one also traces the real pictures for them."""
    seed, samples, teacher = recipe["seed"], recipe["samples"], next(iter(sets)) / "simulated"
    pools: dict[Stage, dict] = {stage: {} for stage in _PLANS}

    def cut(stage: Stage, name: str, sources: PictureSources) -> None:
        pools[stage][name] = cut_samples(workspace, f"{stage}-{name}", sources, _CUTTERS[stage], samples[name], seed)

    def fit_all(phase: str, sets: Mapping[Path, Collection[str]], start: Path | None) -> None:
        workspace.run_all(
            partial(
                fit,
                partial(plan, Schedule(**recipe[stage][phase]), pools[stage], start, held_out),
                out,
                workspace.folder / f"{stage}-{phase}-{number}.checkpoint",
                seed,
            )
            for number, (out, held_out) in enumerate(sets.items())
            for stage, plan in _PLANS.items()
        )

    for stage in _PLANS:
        cut(
            stage,
            "simulated",
            simulated_sources(samples["simulated_pictures"], seed, close_up=stage is Stage.INTERFACES),
        )
    fit_all("simulated", {teacher: ()}, None)
    write_description(teacher, teacher.name, "default", parameters(recipe))
    for name, sources in real_sources(recipe, data).items():
        for stage in _PLANS:
            cut(stage, name, [replace(source, load=partial(_taught, teacher, source.load)) for source in sources])
    fit_all("mixed", sets, teacher)


def _taught(teacher: Path, load: Callable[[], LabelledPicture | None]) -> LabelledPicture | None:
    picture = load()
    return picture and self_taught(picture, load_models(teacher))
