"""Training a whole model set from a recipe, once or for each fold of a cross-validation."""

import json
import shutil
import subprocess
import tomllib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout

from CIMTAnalysisLib import __version__
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation.cubs import subject_folds
from CIMTAnalysisLib.evaluation.model_sets import HELD_OUT_FILE
from CIMTAnalysisLib.stages.models import load_models, write_description
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.data_sets import Recipe, cyprus_sources, plaque_sources, real_sources
from CIMTAnalysisLib.training.default import model_set as default
from CIMTAnalysisLib.training.export import copy_network
from CIMTAnalysisLib.training.shin2016 import model_set as shin2016
from CIMTAnalysisLib.training.workspace import TrainingWorkspace, open_workspace, replacing

RECIPES = Path(__file__).parent / "recipes"
WORK_FOLDER = "training-in-progress"


class Trainer(Protocol):
    """How the networks of one method are trained."""

    def parameters(self, recipe: Recipe) -> dict[str, Any]:
        """The settings that go with the weights. A recipe that lacks an entry raises KeyError or TypeError here."""

    def train_frames(self, recipe: Recipe, data: Path, out: Path, workspace: TrainingWorkspace) -> None:
        """Train stage 1 into `out`."""

    def train_walls(
        self, recipe: Recipe, data: Path, sets: Mapping[Path, Collection[str]], workspace: TrainingWorkspace
    ) -> None:
        """Train stages 2 and 3 into each folder of `sets`, without the subjects that are listed for it."""


TRAINERS: dict[str, Trainer] = {"default": default, "shin2016": shin2016}


def read_recipe(name_or_file: str) -> Recipe:
    shipped = {path.stem: path for path in RECIPES.glob("*.toml")}
    try:
        recipe = tomllib.loads(shipped.get(name_or_file, Path(name_or_file)).read_text(encoding="utf-8"))
        TRAINERS[recipe["method"]].parameters(recipe)
    except (OSError, ValueError) as error:
        raise CimtError(
            f"'{name_or_file}' is not a recipe ({', '.join(sorted(shipped))}, or a TOML file) or a folder: {error}",
            "recipe",
        ) from error
    except (KeyError, TypeError) as error:
        raise CimtError(f"The recipe {name_or_file} has a missing or unknown entry: {error}", "recipe") from error
    return recipe


def fold_folders(out: Path, held_out: Sequence[Sequence[str]]) -> dict[Path, Sequence[str]]:
    """Make a folder for each fold, with a file that lists the subjects whom its networks must not see."""
    folders = {out / f"fold-{number}": subjects for number, subjects in enumerate(held_out)}
    for folder, subjects in folders.items():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / HELD_OUT_FILE).write_text(json.dumps(list(subjects)), encoding="utf-8")
    return folders


def real_folds(data: Path, folds: int | None) -> list[list[str]]:
    """The Cyprus subjects and the blocks of plaque pictures that each fold holds out. None leaves one subject out."""
    by_subject = subject_folds([source.subject for source in cyprus_sources(data)], folds)
    blocks = list(dict.fromkeys(source.subject for source in plaque_sources(data)))
    return [[*subjects, *blocks[fold :: len(by_subject)]] for fold, subjects in enumerate(by_subject)]


def train_recipe(
    recipe: Recipe, data: Path, out: Path, folds: Sequence[Sequence[str]] = (), jobs: int | None = None
) -> None:
    """Train a model set into `out`, and one more for each fold into `out/fold-N`. An interrupted run is resumed."""
    trainer, work = TRAINERS[recipe["method"]], out / WORK_FOLDER
    subjects = {source.subject for sources in real_sources(recipe, data).values() for source in sources}
    kept = load_models(recipe["frames_from"]) if "frames_from" in recipe else None
    if kept and kept.method_name != recipe["method"]:
        raise CimtError(f"Stage 1 of {kept.name} does not fit the method {recipe['method']}.", "recipe")
    # The name is recorded in place of a folder's path, which could hold a person's name.
    recorded = recipe | {"frames_from": kept.name} if kept else recipe
    record = {"version": __version__, "commit": _commit(), "recipe": recorded}
    try:
        with FileLock(work / "lock", timeout=0), open_workspace(work, jobs) as workspace:
            _check_same_run(work / "run.json", record | {"folds": list(map(list, folds))})
            sets = {out: (), **fold_folders(out, folds)}
            if kept:
                copy_network(Stage.FRAMES, kept.folder, out)
            else:
                trainer.train_frames(recipe, data, out, workspace)
            trainer.train_walls(recipe, data, sets, workspace)
    except Timeout as error:
        raise CimtError(f"Another run is training into {out}. Wait for it, or stop it first.", "train") from error
    # A description marks its set as finished, so that of `out` comes last.
    for folder, held_out in reversed(sets.items()):
        if folder != out:
            # Stage 1 learns from ECGs alone, so every fold shares it.
            copy_network(Stage.FRAMES, out, folder)
        parameters = trainer.parameters(recipe) | {"trained_on": sorted(subjects - set(held_out))} | record
        write_description(folder, folder.name, recipe["method"], parameters)
    shutil.rmtree(work)


def _check_same_run(path: Path, run: dict[str, Any]) -> None:
    if not path.exists():
        with replacing(path) as file:
            file.write(json.dumps(run, indent=2).encode())
    started = json.loads(path.read_bytes())
    if changed := [key for key in run if started[key] != run[key]]:
        raise CimtError(
            f"The unfinished run in {path.parents[1]} differs from this one in its {' and '.join(changed)}. "
            f"Resume it as it was started, which {path} records, or choose another --out.",
            "train",
        )


def _commit() -> str | None:
    """The commit of a git checkout, which ends in "-dirty" if files were changed. None for an installed package."""
    root = Path(__file__).resolve().parents[2]
    if not (root / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip() or None
