"""Training a whole model set from a recipe, once or for each fold of a cross-validation."""

import json
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation.cubs import read_cubs, subject_folds
from CIMTAnalysisLib.evaluation.methods import HELD_OUT_FILE
from CIMTAnalysisLib.processes import core_count
from CIMTAnalysisLib.stages.models import load_models
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.default_set import copy_stage, train_wall_stages
from CIMTAnalysisLib.training.examples import read_labels
from CIMTAnalysisLib.training.frames import FramesRecipe, train_frames
from CIMTAnalysisLib.training.shin2016 import model_set as shin2016

RECIPES = Path(__file__).parent / "recipes"
DATA_SETS = ("cyprus", "plaque", "mitbih")


def read_recipe(name_or_file: str) -> dict[str, Any]:
    shipped = {path.stem: path for path in RECIPES.glob("*.toml")}
    try:
        return tomllib.loads(shipped.get(name_or_file, Path(name_or_file)).read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise CimtError(
            f"'{name_or_file}' is not a recipe ({', '.join(sorted(shipped))}, or a TOML file) or a folder: {error}",
            "recipe",
        ) from error


def fold_folders(out: Path, held_out: Sequence[Sequence[str]]) -> dict[Path, Sequence[str]]:
    """A folder for each fold, which says whom its networks must not see."""
    folders = {out / f"fold-{number}": subjects for number, subjects in enumerate(held_out)}
    for folder, subjects in folders.items():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / HELD_OUT_FILE).write_text(json.dumps(list(subjects)), encoding="utf-8")
    return folders


def real_folds(data: Path, folds: int | None) -> list[list[str]]:
    """The subjects that each fold holds out; None leaves one Cyprus subject out.

    The plaque pictures name no subject, so their labels group neighbouring ids into blocks that stand in for one.
    """
    by_subject = subject_folds([picture.subject for picture in read_cubs(data / "cyprus").pictures], folds)
    blocks = list(dict.fromkeys(label["subject"] for label in read_labels("plaque").values()))
    return [[*subjects, *blocks[fold :: len(by_subject)]] for fold, subjects in enumerate(by_subject)]


def train_recipe(
    recipe: dict[str, Any],
    data: Path,
    out: Path,
    held_out: Sequence[Sequence[str]] = (),
    keep_frames_of: str | None = None,
    jobs: int | None = None,
) -> None:
    """The set goes into `out`, and one more for each fold into `out/fold-N`."""
    missing = [name for name in DATA_SETS if not (data / name).is_dir()]
    if missing:
        raise CimtError(f"The data folder lacks {', '.join(missing)}. Give it with --data or CIMT_DATA.", "recipe")
    sets = {out: (), **fold_folders(out, held_out)}
    as_printed, jobs = recipe["method"] == "shin2016", jobs or core_count()
    if keep_frames_of is not None and load_models(keep_frames_of).method_name != recipe["method"]:
        raise CimtError(f"Stage 1 of {keep_frames_of} does not fit the method {recipe['method']}.", "recipe")
    if keep_frames_of is None and as_printed:
        shin2016.train_frames(recipe, data, out, jobs)
    elif keep_frames_of is None:
        train_frames(FramesRecipe(**recipe["frames"]), data, out, recipe["seed"])
    else:
        copy_stage(Stage.FRAMES, load_models(keep_frames_of).folder, out)
    # Stage 1 learns from ECGs alone, so every fold shares it.
    for folder in sets.keys() - {out}:
        copy_stage(Stage.FRAMES, out, folder)
    if as_printed:
        shin2016.train_wall_stages(recipe, data, sets, jobs)
    else:
        train_wall_stages(recipe, data, sets, out / "simulated", jobs)
