"""Training the default model set: first on simulation alone, and then with real pictures as well."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from CIMTAnalysisLib.simulation.ecg_overlay import STYLES
from CIMTAnalysisLib.stages.default.interfaces import NEAR_WALL_EDGES
from CIMTAnalysisLib.stages.models import load_models, write_description
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.data_sets import PictureSources, Recipe, ecg_sources, real_sources, simulated_sources
from CIMTAnalysisLib.training.default.ecg_strips import ECG_ROWS, ecg_samples
from CIMTAnalysisLib.training.default.frames import FramesRecipe, frames_plan
from CIMTAnalysisLib.training.default.interfaces import interface_plan, interface_samples
from CIMTAnalysisLib.training.default.roi import roi_plan, roi_samples
from CIMTAnalysisLib.training.default.schedule import Schedule
from CIMTAnalysisLib.training.default.self_teaching import self_taught
from CIMTAnalysisLib.training.examples import LabelledPicture
from CIMTAnalysisLib.training.loop import fit
from CIMTAnalysisLib.training.samples import cut_samples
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
    frames, seed = FramesRecipe(**recipe["frames"]), recipe["seed"]
    styles = [name for name in STYLES if name not in frames.left_out_styles]
    # The second lead adds shapes, though in some records its beats are barely visible.
    sources = ecg_sources(data, frames.clips, seed, styles=styles, rows=ECG_ROWS, decoys=0.2, chest_leads=0.15)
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
        close_up = stage is Stage.INTERFACES
        cut(stage, "simulated", simulated_sources(samples["simulated_pictures"], seed, close_up=close_up))
    fit_all("simulated", {teacher: ()}, None)
    write_description(teacher, teacher.name, "default", parameters(recipe))
    for name, sources in real_sources(recipe, data).items():
        for stage in _PLANS:
            cut(stage, name, [replace(source, load=partial(_taught, teacher, source.load)) for source in sources])
    fit_all("mixed", sets, teacher)


def _taught(teacher: Path, load: Callable[[], LabelledPicture | None]) -> LabelledPicture | None:
    picture = load()
    return picture and self_taught(picture, load_models(teacher))
