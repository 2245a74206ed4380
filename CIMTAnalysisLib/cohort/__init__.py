"""A whole study, in four steps: the inventory, the unattended run, the readers' review and the tables.

Each step has a folder here. All of them rest on `manifest` and `storage`, which `study.Cohort` brings together.
"""

from CIMTAnalysisLib.cohort.items import PENDING, Item
from CIMTAnalysisLib.cohort.manifest.anatomy import ShownSegment, Side
from CIMTAnalysisLib.cohort.manifest.entries import Entry, Sex
from CIMTAnalysisLib.cohort.review.blinding import vessel_alone
from CIMTAnalysisLib.cohort.review.case import Case
from CIMTAnalysisLib.cohort.review.queue import Review
from CIMTAnalysisLib.cohort.review.readings import AUTOMATIC, Reading, readings
from CIMTAnalysisLib.cohort.review.training_set import export_training_set
from CIMTAnalysisLib.cohort.run.background import BackgroundRun, RunState
from CIMTAnalysisLib.cohort.run.request import Request
from CIMTAnalysisLib.cohort.run.runner import RunProgress, run_cohort
from CIMTAnalysisLib.cohort.storage.decisions import Action, Decision
from CIMTAnalysisLib.cohort.storage.folder import is_cohort
from CIMTAnalysisLib.cohort.study import Cohort
from CIMTAnalysisLib.cohort.tables.questions import Question

__all__ = [
    "AUTOMATIC",
    "PENDING",
    "Action",
    "BackgroundRun",
    "Case",
    "Cohort",
    "Decision",
    "Entry",
    "Item",
    "Question",
    "Reading",
    "Request",
    "Review",
    "RunProgress",
    "RunState",
    "Sex",
    "ShownSegment",
    "Side",
    "export_training_set",
    "is_cohort",
    "readings",
    "run_cohort",
    "vessel_alone",
]  # fmt: skip
