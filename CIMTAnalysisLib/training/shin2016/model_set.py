"""Training the three networks of a shin2016 model set."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from CIMTAnalysisLib.simulation.ecg_overlay import STYLES
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.stages.shin2016.settings import Settings
from CIMTAnalysisLib.training.data_sets import Recipe, ecg_sources, real_sources, simulated_sources
from CIMTAnalysisLib.training.loop import fit
from CIMTAnalysisLib.training.samples import SamplePool, cut_samples
from CIMTAnalysisLib.training.shin2016.descent import PatchSchedule, patch_plan
from CIMTAnalysisLib.training.shin2016.patches import BLACK_CURSORS, interface_patches, roi_patches, wavelet_patches
from CIMTAnalysisLib.training.workspace import TrainingWorkspace


def parameters(recipe: Recipe) -> dict[str, Any]:
    for stage in Stage:
        PatchSchedule(**recipe[stage])
    return {"settings": asdict(Settings(**recipe["settings"]))}


def train_frames(recipe: Recipe, data: Path, out: Path, workspace: TrainingWorkspace) -> None:
    # Five clips in six have a black cursor or gap, and a gap is half as common as each of the other two.
    others = [name for name in STYLES if name not in BLACK_CURSORS]
    seed, styles = recipe["seed"], others + [*BLACK_CURSORS, *BLACK_CURSORS[:2]] * len(others)
    sources = ecg_sources(data, recipe["samples"]["ecg_clips"], seed, styles=styles, rows=160, decoys=1 / 12)
    cut = partial(wavelet_patches, binarisation=Settings(**recipe["settings"]).binarisation)
    _fit(recipe, {Stage.FRAMES: [cut_samples(workspace, "frames", sources, cut, 1, seed)]}, {out: ()}, workspace)


def train_walls(
    recipe: Recipe,
    data: Path,
    sets: Mapping[Path, Collection[str]],
    workspace: TrainingWorkspace,
    stages: Sequence[Stage] = (Stage.ROI, Stage.INTERFACES),
) -> None:
    seed, samples, settings = recipe["seed"], recipe["samples"], Settings(**recipe["settings"])
    cutters = {
        Stage.ROI: partial(roi_patches, patch_mm=settings.roi_patch_mm),
        Stage.INTERFACES: partial(interface_patches, patch_mm=settings.interface_patch_mm),
    }
    data_sets = real_sources(recipe, data) | {"simulated": simulated_sources(samples["simulated_pictures"], seed)}
    pools = {
        stage: [
            cut_samples(workspace, f"{stage}-{name}", sources, cutters[stage], samples[name], seed)
            for name, sources in data_sets.items()
        ]
        for stage in stages
    }
    _fit(recipe, pools, sets, workspace)


def _fit(
    recipe: Recipe,
    pools: Mapping[Stage, list[SamplePool]],
    sets: Mapping[Path, Collection[str]],
    workspace: TrainingWorkspace,
) -> None:
    workspace.run_all(
        partial(
            fit,
            partial(patch_plan, stage, PatchSchedule(**recipe[stage]), pools[stage], held_out),
            out,
            workspace.folder / f"{stage}-{number}.checkpoint",
            recipe["seed"],
        )
        for number, (out, held_out) in enumerate(sets.items())
        for stage in pools
    )
