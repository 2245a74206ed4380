"""Former names, until training has moved to `model_sets`."""

from CIMTAnalysisLib.evaluation.model_sets import HELD_OUT_FILE as HELD_OUT_FILE
from CIMTAnalysisLib.evaluation.model_sets import ScoredModels

Method = ScoredModels
