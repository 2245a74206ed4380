"""Measurement reports as DICOM Structured Reports (SR). Importing this package loads highdicom, which takes a while."""

from CIMTAnalysisLib.report.dicom_sr.content import ReaderDecision
from CIMTAnalysisLib.report.dicom_sr.document import prepare_sr_folder, write_dicom_sr

__all__ = ["ReaderDecision", "prepare_sr_folder", "write_dicom_sr"]
