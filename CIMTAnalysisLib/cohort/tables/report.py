"""What the HTML report is told about each item."""

from CIMTAnalysisLib.cohort.items import Item
from CIMTAnalysisLib.report.html import ReportRow


def report_row(item: Item) -> ReportRow | None:
    """None while the item is not measured."""
    if item.result is None:
        return None
    entry = item.entry
    return ReportRow(
        item.result,
        item.overlay,
        subject=entry.subject,
        visit=entry.visit,
        study_date=item.study_date,
        side=entry.side,
        segment=entry.segment,
        angle=entry.angle,
        decision=item.decision.action if item.decision else "",
        exclusion=item.exclusion,
        notice=item.waiting,
        diameters_used=item.diameters_used,
    )
