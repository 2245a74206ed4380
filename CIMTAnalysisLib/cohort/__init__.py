"""A whole study: its inventory, the unattended run, the tables, and a reader's review."""

from CIMTAnalysisLib.cohort.background import BackgroundRun, RunState
from CIMTAnalysisLib.cohort.blinding import vessel_alone
from CIMTAnalysisLib.cohort.decisions import Action, Decision
from CIMTAnalysisLib.cohort.folder import Request, is_cohort
from CIMTAnalysisLib.cohort.items import PENDING, Item
from CIMTAnalysisLib.cohort.manifest import Entry, Segment, Sex, Side
from CIMTAnalysisLib.cohort.readings import AUTOMATIC, Reading, readings
from CIMTAnalysisLib.cohort.review import Case, Review
from CIMTAnalysisLib.cohort.run import Progress, run_cohort
from CIMTAnalysisLib.cohort.study import Cohort
from CIMTAnalysisLib.cohort.training_set import export_training_set

__all__ = [
    "AUTOMATIC", "PENDING",
    "Action", "BackgroundRun", "Case", "Cohort", "Decision", "Entry", "Item", "Progress", "Reading",
    "Request", "Review", "RunState", "Segment", "Sex", "Side", "export_training_set", "is_cohort", "readings",
    "run_cohort", "vessel_alone",
]  # fmt: skip
