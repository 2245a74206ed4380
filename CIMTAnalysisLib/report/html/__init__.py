"""The HTML report, which needs no network."""

from CIMTAnalysisLib.report.html.page import report_html, write_report
from CIMTAnalysisLib.report.html.rows import ReportRow, StudyFacts, worst_first

__all__ = ["ReportRow", "StudyFacts", "report_html", "worst_first", "write_report"]
