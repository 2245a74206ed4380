"""The model sets under evaluation: one for all subjects, or the folds of a cross-validation."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation.text_files import parsing
from CIMTAnalysisLib.stages.models import ModelSet, load_models

HELD_OUT_FILE = "held_out.json"


@dataclass(frozen=True)
class ScoredModels:
    name: str
    models: ModelSet | Mapping[str, ModelSet]
    """One model set for all subjects, or a model set for each subject."""

    @classmethod
    def of_folds(cls, folder: Path, name: str = "") -> "ScoredModels":
        """Read trained folds. Each subject is then measured by the fold that was trained without it."""
        by_subject: dict[str, ModelSet] = {}
        for fold in sorted(folder.glob("fold-*/")):
            models = load_models(fold)
            for subject in _held_out(fold / HELD_OUT_FILE):
                if by_subject.setdefault(subject, models) is not models:
                    raise CimtError(f"Two folds in {folder} hold out {subject}.", "models")
        if not by_subject:
            raise CimtError(f"{folder} needs model sets fold-0, fold-1, ..., each with a {HELD_OUT_FILE}.", "models")
        return cls(name or str(folder), by_subject)

    def models_for(self, subject: str) -> ModelSet:
        if isinstance(self.models, ModelSet):
            return self.models
        if subject not in self.models:
            raise CimtError(f"No fold in {self.name} holds out {subject}. Score one fold with --models.", "models")
        return self.models[subject]


def _held_out(path: Path) -> list[str]:
    with parsing(path, "a list of subjects", "models"):
        subjects = json.loads(path.read_bytes())
    if not isinstance(subjects, list):
        raise CimtError(f"{path} must hold a list of subjects.", "models")
    return list(map(str, subjects))
