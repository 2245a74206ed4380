"""The old place of the decision log, until the panel's tests use `Cohort.decisions`."""

from CIMTAnalysisLib.cohort.storage.decisions import DecisionLog

__all__ = ["DecisionLog"]
