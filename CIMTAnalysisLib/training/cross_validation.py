"""Model sets for a cross-validation by subject."""

from pathlib import Path

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation.cubs import read_cubs, subject_folds
from CIMTAnalysisLib.stages.models import load_models
from CIMTAnalysisLib.training.fine_tuning import tune_sets
from CIMTAnalysisLib.training.recipe import fold_folders, read_recipe, real_folds, train_recipe


def train_folds(folder: Path, folds: int | None, models: str, out: Path) -> Path:
    """Write `out/fold-N`, each trained without some of the folder's subjects; None leaves one out.

    Subjects that are new to the model set are learnt by fine-tuning. Those that it was trained on cannot be
    unlearnt, so then its whole recipe runs again, with the folder's parent as the data.
    """
    start = load_models(models)
    pictures = read_cubs(folder).pictures
    subjects = [picture.subject for picture in pictures]
    if set(subjects) & set(start.parameters.get("trained_on", ())):
        data = folder.resolve().parent
        if folder.resolve().name != "cyprus":
            raise CimtError(
                f"{start.name} was trained on some of these subjects. Cross-validate from a model set that was not.",
                "models",
            )
        recipe = read_recipe(start.method_name) | {"frames_from": str(start.folder)}
        train_recipe(recipe, data, out, real_folds(data, folds))
    else:
        tune_sets(pictures, start, fold_folders(out, subject_folds(subjects, folds)))
    return out
