"""`cimt train`: a model set from a recipe, or fine-tuned on a folder of tracings."""

import logging
import os
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.stages.models import DESCRIPTION_FILE, load_models


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "what", metavar="RECIPE_OR_FOLDER", help="default, shin2016, a TOML file, or a CUBS-style folder"
    )
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="the new model set's folder; an unfinished run in it is resumed",
    )
    parser.add_argument("--jobs", type=int, metavar="N", help="processes (default: one for each core)")
    recipe = parser.add_argument_group("from a recipe")
    recipe.add_argument("--data", default=os.environ.get("CIMT_DATA", "."), metavar="DIR", help="default: $CIMT_DATA")
    recipe.add_argument("--folds", type=int, metavar="K", help="also train K sets for cross-validation, as DIR/fold-N")
    recipe.add_argument("--frames-from", metavar="NAME_OR_DIR", help="keep this set's stage 1 and train the other two")
    tuning = parser.add_argument_group("fine-tuning")
    tuning.add_argument("--models", default="default", metavar="NAME_OR_DIR", help="the set to start from")
    tuning.add_argument("--steps", type=int, default=400, metavar="N", help="training steps (default: %(default)s)")


def run(args: Namespace) -> int:
    if find_spec("torch") is None or find_spec("onnx") is None:
        raise CimtError('Training needs torch and onnx: in the project\'s folder, run pip install ".[train]".', "train")
    if (args.out / DESCRIPTION_FILE).exists():
        raise CimtError(f"{args.out} already holds a model set. Choose another --out.", "train")
    if args.steps < 1 or (args.jobs is not None and args.jobs < 1):
        raise CimtError("--steps and --jobs must be at least 1.", "train")
    from CIMTAnalysisLib.training.fine_tuning import fine_tune
    from CIMTAnalysisLib.training.recipe import read_recipe, real_folds, train_recipe

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")
    if Path(args.what).is_dir() and Path(args.what).resolve() != args.out.resolve():
        score = fine_tune(Path(args.what), load_models(args.models), args.out, args.steps, args.jobs)
        print(f"Mean absolute IMT error on {score.pictures} pictures of {len(score.before_mm)} held-out subjects:")
        print(f"  before  {1000 * score.before_mm.mean():.0f} µm\n  after   {1000 * score.after_mm.mean():.0f} µm")
        if score.objection:
            print(f"Keep the model set {args.models}. The one in {args.out} is not recommended: {score.objection}.")
            return 0
    else:
        recipe, data = read_recipe(args.what), Path(args.data)
        if args.frames_from:
            recipe["frames_from"] = args.frames_from
        train_recipe(recipe, data, args.out, real_folds(data, args.folds) if args.folds else (), args.jobs)
    print(f"Use it with --models {args.out}")
    return 0
