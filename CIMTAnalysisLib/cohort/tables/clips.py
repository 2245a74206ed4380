"""clips.csv and frames.csv: a row for each clip of the manifest, and one for each measured frame.

Every field of a result becomes a column by itself. To add a column of the cohort's own, add an entry to `COLUMNS`.
"""

from collections.abc import Callable

from CIMTAnalysisLib.cohort.items import Item
from CIMTAnalysisLib.cohort.storage.decisions import Action
from CIMTAnalysisLib.report import CLIP_COLUMNS, FRAME_COLUMNS, Row, clip_row, frame_rows
from CIMTAnalysisLib.report.html import ReportRow

Cell = Callable[[Item], object]


def _pressure(which: int) -> Cell:
    return lambda item: item.measurement and (item.measurement.options.blood_pressure_mmhg or (None, None))[which]


_LEADING: dict[str, Cell] = {
    "source": lambda item: item.entry.file,
    "subject": lambda item: item.entry.subject,
    "visit": lambda item: item.entry.visit,
    "study_date": lambda item: item.study_date,
    "side": lambda item: item.entry.side,
    "segment": lambda item: item.entry.segment,
    "angle": lambda item: item.entry.angle,
    "status": lambda item: item.status,
    "used": lambda item: not item.exclusion,
}
"""The columns that both tables start with."""
COLUMNS: dict[str, Cell | None] = {
    **_LEADING,
    "imt_mean_mm": lambda item: item.imt_mean_mm,
    "automatic_imt_mean_mm": lambda item: item.automatic and item.automatic.imt_mean_mm,
    "exclusion": lambda item: item.exclusion,
    "decision": lambda item: item.decision and item.decision.action,
    "reader": lambda item: item.decision and item.decision.reader,
    "decided_at": lambda item: item.decision and item.decision.time,
    "reader_note": lambda item: item.decision and item.decision.note,
    "automatic_status": lambda item: item.automatic and item.automatic.status,
    "outdated_decision": lambda item: item.outdated and item.outdated.action,
    **dict.fromkeys(name for name in CLIP_COLUMNS if name not in (*_LEADING, "imt_mean_mm", "automatic_imt_mean_mm")),
    "corrected": lambda item: item.result and bool(item.decision and item.decision.action is Action.CORRECT),
    "age": lambda item: item.entry.age_years,
    "sex": lambda item: item.entry.sex,
    "systolic_mmhg": _pressure(0),
    "diastolic_mmhg": _pressure(1),
    "outdated_reason": lambda item: item.waiting,
    "automatic_models_version": lambda item: item.automatic and item.automatic.models_version,
}
"""The columns of clips.csv. Those without a function come from the result."""
_REPEATED_FOR_FRAMES = (
    "decision", "protocol", "on_protocol", "spacing_x_mm", "spacing_y_mm", "spacing_source", "scanner", "probe",
    "models", "models_version", "software_version",
)  # fmt: skip
FRAME_TABLE = tuple(dict.fromkeys((*_LEADING, *FRAME_COLUMNS, *_REPEATED_FOR_FRAMES)))


def table_rows(item: Item) -> tuple[Row, list[Row]]:
    """The clip's row in clips.csv, and its rows in frames.csv."""
    own = {name: cell(item) for name, cell in COLUMNS.items() if cell}
    if item.result is None:
        return own, []
    row = clip_row(item.result) | own
    return row, [row | frame for frame in frame_rows(item.result)]


def report_row(item: Item) -> ReportRow | None:
    if item.result is None:
        return None
    entry, action = item.entry, item.decision.action if item.decision else ""
    details = (
        entry.visit and f"visit {entry.visit}",
        entry.side,
        entry.segment,
        "duplicate" * item.duplicate,
        "waits for a reader" * bool(item.waiting),
    )
    detail = ", ".join(filter(None, details))
    return ReportRow(item.result, item.overlay, entry.subject, detail, action, used=not item.exclusion)
