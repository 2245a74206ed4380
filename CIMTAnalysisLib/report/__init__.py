"""Results as files: JSON, tables and overlay pictures."""

from CIMTAnalysisLib.report.files import result_json, write_atomically, write_csv
from CIMTAnalysisLib.report.folder import write_results
from CIMTAnalysisLib.report.overlay import crop_to_vessel, draw_overlay, encode_picture, overlay_frame
from CIMTAnalysisLib.report.rows import (
    BEAT_COLUMNS,
    CLIP_COLUMNS,
    FRAME_COLUMNS,
    TRACKED_COLUMNS,
    Row,
    beat_rows,
    clip_row,
    frame_rows,
    tracked_rows,
)

__all__ = [
    "BEAT_COLUMNS",
    "CLIP_COLUMNS",
    "FRAME_COLUMNS",
    "TRACKED_COLUMNS",
    "Row",
    "beat_rows",
    "clip_row",
    "crop_to_vessel",
    "draw_overlay",
    "encode_picture",
    "frame_rows",
    "overlay_frame",
    "result_json",
    "tracked_rows",
    "write_atomically",
    "write_csv",
    "write_results",
]
