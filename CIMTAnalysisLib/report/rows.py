"""Results as table rows. The columns follow the dataclasses' fields, so a new value reaches the tables by itself."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, get_origin

from CIMTAnalysisLib.pipeline import Beat, FrameResult, Result, TrackedFrame

Row = dict[str, Any]

_SPREAD = {
    "spacing_mm": ("spacing_x_mm", "spacing_y_mm"),
    "bulb_px": ("bulb_x_px", "bulb_y_px"),
    "divider_px": ("divider_x_px", "divider_y_px"),
    "roi_px": ("roi_left_px", "roi_top_px", "roi_right_px", "roi_bottom_px"),
}
_JOINED = ("reasons", "reason_codes", "notes", "diameter_reasons", "diameter_reason_codes")
_COUNTED = {"plaques": "plaque_count", "lost_frames": "lost_frame_count"}


def _columns(kind: type) -> tuple[str, ...]:
    """A column for each field of the dataclass, except for curves and other lists, which only the JSON holds."""
    columns: list[str] = []
    for field in fields(kind):
        if field.name in _SPREAD:
            columns += _SPREAD[field.name]
        elif field.name in (*_JOINED, *_COUNTED) or get_origin(field.type) is not tuple:
            columns.append(_COUNTED.get(field.name, field.name))
    return tuple(columns)


CLIP_COLUMNS = _columns(Result)
FRAME_COLUMNS = ("source", "status", *_columns(FrameResult))
BEAT_COLUMNS = ("source", "status", *_columns(Beat))
TRACKED_COLUMNS = ("source", "status", *_columns(TrackedFrame))


def clip_row(result: Result) -> Row:
    return _row(result, result, CLIP_COLUMNS)


def frame_rows(result: Result) -> list[Row]:
    return [_row(result, frame, FRAME_COLUMNS) for frame in result.frames]


def beat_rows(result: Result) -> list[Row]:
    return [_row(result, beat, BEAT_COLUMNS) for beat in result.beats]


def tracked_rows(result: Result) -> list[Row]:
    return [_row(result, frame, TRACKED_COLUMNS) for frame in result.tracked_frames]


TABLES: dict[str, tuple[tuple[str, ...], Callable[[Result], list[Row]]]] = {
    "clips": (CLIP_COLUMNS, lambda result: [clip_row(result)]),
    "frames": (FRAME_COLUMNS, frame_rows),
    "beats": (BEAT_COLUMNS, beat_rows),
    "tracked_frames": (TRACKED_COLUMNS, tracked_rows),
}
"""Each table's columns, and the function that gives a result's rows in it."""


def _row(result: Result, record: object, columns: tuple[str, ...]) -> Row:
    values: Row = {"source": result.source, "status": result.status}
    for name, value in vars(record).items():
        if name in _SPREAD:
            values.update(zip(_SPREAD[name], value or (), strict=False))
        elif name in _COUNTED:
            values[_COUNTED[name]] = len(value)
        else:
            values[name] = " ".join(value) if name in _JOINED else value
    return {column: values.get(column) for column in columns}
