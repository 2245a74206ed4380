"""Training the three networks of a shin2016 model set."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from CIMTAnalysisLib.stages.models import write_description
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.stages.shin2016.settings import Settings
from CIMTAnalysisLib.stages.shin2016.wavelets import binarised
from CIMTAnalysisLib.training.default_set import WALL_STAGES, workspace
from CIMTAnalysisLib.training.shin2016.descent import Task, fit
from CIMTAnalysisLib.training.shin2016.patch_sets import Cutter, PatchPool, picture_pools, wavelet_pool
from CIMTAnalysisLib.training.shin2016.patches import interface_patches, roi_patches

log = logging.getLogger(__name__)


def train_frames(recipe: dict[str, Any], data: Path, out: Path, jobs: int) -> None:
    log.info("Drawing %d ECG clips", recipe["samples"]["ecg_clips"])
    with workspace(jobs) as (workers, _):
        pool = wavelet_pool(recipe, data, workers)
    fit([make_task(Stage.FRAMES, recipe, Settings(**recipe["settings"]), pool, out)], recipe["seed"])


def train_wall_stages(recipe: dict[str, Any], data: Path, sets: dict[Path, Sequence[str]], jobs: int) -> None:
    """Train stages 2 and 3 into each folder of `sets`, without the subjects listed for it."""
    settings = Settings(**recipe["settings"])
    log.info("Cutting patches from the simulated and the real pictures")
    with workspace(jobs) as (workers, _):
        pools, subjects = picture_pools(recipe, data, [cutter(stage, settings) for stage in WALL_STAGES], workers)
    tasks = (
        make_task(stage, recipe, settings, pool, out, held_out)
        for out, held_out in sets.items()
        for stage, pool in zip(WALL_STAGES, pools, strict=True)
    )
    fit(tasks, recipe["seed"])
    for out, held_out in sets.items():
        describe(out, settings, sorted(subjects - set(held_out)))


def cutter(stage: Stage, settings: Settings) -> Cutter:
    if stage is Stage.ROI:
        return partial(roi_patches, patch_mm=settings.roi_patch_mm)
    return partial(interface_patches, patch_mm=settings.interface_patch_mm)


def make_task(
    stage: Stage, recipe: dict[str, Any], settings: Settings, pool: PatchPool, out: Path, held_out: Sequence[str] = ()
) -> Task:
    pixels, classes = pool.stratified(recipe[stage]["patches"], recipe["seed"], held_out)
    log.info("%s, %s: %d patches", out.name, stage, len(pixels))
    if stage is Stage.FRAMES:
        pixels = binarised(pixels, settings.binarisation)
    return Task(stage, pixels, classes, recipe[stage]["epochs"], out)


def describe(out: Path, settings: Settings, trained_on: Sequence[str]) -> None:
    write_description(out, out.name, "shin2016", {"settings": asdict(settings), "trained_on": trained_on})
