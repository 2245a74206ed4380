"""Agreement with a laboratory's own readers, and an adjustment that keeps new values in line with their past ones."""

from CIMTAnalysisLib.report.readers.adjustment import Adjustment
from CIMTAnalysisLib.report.readers.agreement import Agreement, LaboratoryReading, MeasuredClip, Reading
from CIMTAnalysisLib.report.readers.comparison import READER_FILES, ReaderComparison, compare_with_readers

__all__ = [
    "READER_FILES",
    "Adjustment",
    "Agreement",
    "LaboratoryReading",
    "MeasuredClip",
    "ReaderComparison",
    "Reading",
    "compare_with_readers",
]
