"""A plaque's outline: a closed polygon of [x, y] pixels whose first point is not repeated."""

from collections.abc import Sequence

import cv2
import numpy as np

from CIMTAnalysisLib.geometry import Floats, runs
from CIMTAnalysisLib.stages.interfaces.snakes import Trace

MAX_POINTS = 40
"""Few enough for a reader to drag, and enough to keep a plaque's area to within a percent or two."""
NORMAL_WITHIN_MM = 0.1
"""A plaque ends where the wall is this close to its ordinary thickness again."""
MAX_FOOT_MM = 3.0
"""A wall that is still thicker than that so far from the plaque is thickened in its own right."""


def outlines_on_wall(trace: Trace, height_mm: Floats, plaques: Sequence[slice], ordinary_mm: float) -> list[Floats]:
    """The outlines of what stands on the MA interface to a given height, from each plaque's points out to its feet.

    Two plaques whose feet meet get one outline.
    """
    x_mm, core = trace.x_px * trace.spacing_mm[0], np.zeros(len(trace.x_px), bool)
    for run in plaques:
        core[run] = True
    from_core_mm = np.abs(x_mm[:, None] - x_mm[core]).min(axis=1, initial=np.inf)
    raised = core | ((from_core_mm < MAX_FOOT_MM) & (height_mm > ordinary_mm + NORMAL_WITHIN_MM))
    # The heights are square to the wall, whereas the points of an outline lie above one another.
    slope = np.gradient(trace.ma_px[:, 1] * trace.spacing_mm[1], x_mm)
    rise_px = trace.wall.direction * height_mm * np.hypot(1, slope) / trace.spacing_mm[1]
    surface_px = np.column_stack([trace.x_px, trace.ma_px[:, 1] - rise_px])
    return [simplified(np.vstack([surface_px[run], trace.ma_px[run][::-1]])) for run in runs(raised) if core[run].any()]


def simplified(outline_px: Floats) -> Floats:
    """The same outline with at most `MAX_POINTS` points."""
    points, tolerance_px = outline_px.astype(np.float32), 0.25
    while len(fewer := cv2.approxPolyDP(points, tolerance_px, closed=True)) > MAX_POINTS:
        tolerance_px *= 1.3
    return np.asarray(fewer[:, 0] if len(fewer) > 2 else outline_px[:MAX_POINTS], float)
