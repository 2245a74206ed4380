"""The lumen's diameter over the loop, as a strip below the vessel."""

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.pipeline import Result
from CIMTAnalysisLib.report.overlay import style

HEIGHT_PX = 140
# The axis spans at least this much, so that the noise of an artery at rest does not look like a pulse.
MIN_RANGE_MM = 0.3


def draw_wave(result: Result, shown_index: int, width_px: int) -> Picture:
    """The line is broken where the wall was lost. Dots mark end-diastole, and an upright line the frame shown."""
    strip = np.zeros((HEIGHT_PX, width_px, 3), np.uint8)
    indices = np.array([frame.index for frame in result.tracked_frames])
    diameters_mm = np.array([frame.lumen_diameter_mm for frame in result.tracked_frames])
    first, last = min(indices[0], shown_index, *result.lost_frames), max(indices[-1], shown_index, *result.lost_frames)
    low_mm = diameters_mm.min()
    high_mm = max(diameters_mm.max(), low_mm + MIN_RANGE_MM)
    left, right = style.text_width("00.00") + 2 * style.MARGIN_PX, width_px - style.MARGIN_PX
    top, bottom = style.LINE_PX + style.MARGIN_PX, HEIGHT_PX - style.LINE_PX - style.MARGIN_PX

    columns = np.interp(indices, (first, last), (left, right))
    points = np.column_stack([columns, np.interp(diameters_mm, (low_mm, high_mm), (bottom, top))])
    shown = np.interp(shown_index, (first, last), (left, right))
    style.draw_lines(strip, [[(shown, top), (shown, bottom)]], style.AXIS_COLOUR)
    style.draw_lines(strip, np.split(points, np.flatnonzero(np.diff(indices) > 1) + 1), style.TEXT_COLOUR)
    for point in np.rint(points[np.isin(indices, result.end_diastolic_frames)]).astype(int).tolist():
        cv2.circle(strip, point, 4, style.TEXT_COLOUR, cv2.FILLED, cv2.LINE_AA)

    distension = "" if result.distension_mm is None else f"; distension {result.distension_mm:.3f} mm"
    style.draw_text(strip, f"Lumen diameter (mm){distension}", style.MARGIN_PX, style.LINE_PX / 2)
    for value_mm, row in ((high_mm, top), (low_mm, bottom)):
        style.draw_text(strip, f"{value_mm:.2f}", style.MARGIN_PX, row, style.AXIS_COLOUR)
    axis = f"frames {first} to {last}; dots: end-diastole; line: this frame"
    style.draw_text(strip, axis, left, HEIGHT_PX - style.LINE_PX / 2, style.AXIS_COLOUR)
    return strip
