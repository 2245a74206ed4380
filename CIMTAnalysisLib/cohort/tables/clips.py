"""clips.csv and frames.csv: a row for each site of each clip, and one for each measured frame.

Every field of a result becomes a column by itself. To add a column of the cohort's own, add an entry to `COLUMNS`.
"""

from collections.abc import Callable, Iterable

from CIMTAnalysisLib.cohort.items import Item
from CIMTAnalysisLib.cohort.storage.decisions import Action
from CIMTAnalysisLib.cohort.tables.columns import Column, row_of
from CIMTAnalysisLib.cohort.tables.result_columns import RESULT_COLUMNS
from CIMTAnalysisLib.report import CLIP_COLUMNS, FRAME_COLUMNS, Row, clip_row, frame_rows


def _pressure(which: int) -> Callable[[Item], object]:
    return lambda item: item.measurement and (item.measurement.options.blood_pressure_mmhg or (None, None))[which]


def _of_decision(name: str) -> Callable[[Item], object]:
    return lambda item: getattr(item.decision, name, None)


def _of_automatic(name: str) -> Callable[[Item], object]:
    return lambda item: getattr(item.automatic, name, None)


def _with_fields(own: dict[str, Column[Item]], fields: Iterable[str]) -> dict[str, Column[Item]]:
    return own | {name: RESULT_COLUMNS.get(name, Column("")) for name in fields if name not in own}


_LEADING: dict[str, Column[Item]] = {
    "source": Column("The clip's file, as in the manifest.", lambda item: item.entry.file),
    "subject": Column("The subject's ID.", lambda item: item.entry.subject),
    "visit": Column("The visit's label.", lambda item: item.entry.visit),
    "study_date": Column("The date of the scan, from the manifest or else the header.", lambda item: item.study_date),
    "side": Column("left or right; empty if unknown.", lambda item: item.entry.side),
    "segment": Column("What the clip shows: cca, bulb, ica, eca or other.", lambda item: item.entry.segment),
    "wall": Column("The measured wall: far or near.", lambda item: item.entry.wall),
    "angle": Column("The angle of insonation.", lambda item: item.entry.angle, "degrees"),
    "status": Column("measured, review, refused, or pending in an unfinished run.", lambda item: item.status),
    "used": Column("Whether the clip enters its subject's values.", lambda item: not item.exclusion),
}
"""The columns that both tables start with."""
_OWN: dict[str, Column[Item]] = {
    **_LEADING,
    "imt_mean_mm": Column("The IMT: the value that a reader approved, or else the automatic one."),
    "imt_adjusted_mm": Column("The IMT on the scale of the laboratory's own readers, if readings were given."),
    "automatic_imt_mean_mm": Column("The software's latest value, with no correction.", _of_automatic("imt_mean_mm")),
    "exclusion": Column("Why the clip is not used.", lambda item: item.exclusion),
    "decision": Column("The reader's decision that holds: accept, correct or reject.", _of_decision("action")),
    "reader": Column("Who decided.", _of_decision("reader")),
    "decided_at": Column("When the decision was made, in UTC.", _of_decision("time")),
    "reader_note": Column("The reader's reason for a rejection.", _of_decision("note")),
    "automatic_status": Column("The status of the software's latest value.", _of_automatic("status")),
    "outdated_decision": Column(
        "A decision that no longer holds.", lambda item: item.outdated and item.outdated.action
    ),
}
COLUMNS = _with_fields(_OWN, CLIP_COLUMNS) | {
    "corrected": Column(
        "Whether a reader changed the software's result.",
        lambda item: item.result and bool(item.decision and item.decision.action is Action.CORRECT),
    ),
    "age": Column("The subject's age at the scan.", lambda item: item.entry.age_years, "years"),
    "sex": Column("female or male.", lambda item: item.entry.sex),
    "systolic_mmhg": Column("The systolic pressure that the stiffness rests on.", _pressure(0)),
    "diastolic_mmhg": Column("The diastolic pressure that the stiffness rests on.", _pressure(1)),
    "outdated_reason": Column("Why the clip waits for a reader again.", lambda item: item.waiting),
    "automatic_models_version": Column("The models of the software's latest value.", _of_automatic("models_version")),
}
_REPEATED_FOR_FRAMES = (
    "decision", "protocol", "on_protocol", "spacing_x_mm", "spacing_y_mm", "spacing_source", "scanner", "probe",
    "models", "models_version", "software_version",
)  # fmt: skip
FRAME_TABLE = _with_fields(_LEADING, FRAME_COLUMNS) | {name: COLUMNS[name] for name in _REPEATED_FOR_FRAMES}


def table_rows(item: Item, more: Row) -> tuple[Row, list[Row]]:
    """The item's row in clips.csv, and its rows in frames.csv. `more` holds the cells that the item cannot give."""
    own = row_of(item, COLUMNS) | more
    if item.result is None:
        return own, []
    row = clip_row(item.result) | own
    return row, [row | frame for frame in frame_rows(item.result)]
