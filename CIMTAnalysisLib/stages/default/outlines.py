"""Stage 2: the outlines of the plaques on either wall, from the network's maps."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.measure import find_contours

from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.stages.default.overview import MAP_STRIDE, STEP_MM, Overview
from CIMTAnalysisLib.stages.interfaces.strip import Wall
from CIMTAnalysisLib.stages.roi.artery import Artery

ENLARGEMENT = 4
"""The maps hold the share of each of their pixels that is plaque, so they place an edge to a fraction of a pixel."""
MIN_CORE_MM = 0.6
"""An outline is a plaque only if the map of thick wall reaches this height in it. That height is weighted by its
probability, so it falls short of the plaque's thickness."""
WALL_REACH_MM = 1.0


@dataclass(frozen=True, eq=False)
class PlaqueOutline:
    wall: Wall
    outline_px: Floats
    """A closed polygon of [x, y] points."""
    core_mm: float
    """The greatest height in it of the map of thick wall, which says how surely it is a plaque."""


def find_outlines(
    overview: Overview, maps: NDArray, artery: Artery, min_core_mm: float = MIN_CORE_MM
) -> list[PlaqueOutline]:
    """`maps` holds two of the network's maps: the outlines, and the thick wall."""
    outline, thick = (
        cv2.resize(one, None, fx=ENLARGEMENT, fy=ENLARGEMENT, interpolation=cv2.INTER_CUBIC) for one in maps
    )
    x_px, y_px = (
        axis[0] + ((np.arange(len(axis) * ENLARGEMENT) + 0.5) / ENLARGEMENT - 0.5) * (axis[1] - axis[0])
        for axis in (overview.x_px, overview.y_px)
    )
    far, near = (artery.along(x_px, curve[:, 1]) for curve in (artery.far_px, artery.near_px))
    below_middle_px = y_px[:, None] - (far + near) / 2
    in_artery = np.abs(below_middle_px) < (far - near) / 2 + WALL_REACH_MM / artery.spacing_mm[1]
    found = []
    for wall in Wall:
        on_wall = outline * (below_middle_px * wall.direction > 0)
        count, parts = cv2.connectedComponents((on_wall > 0.5).view(np.uint8))
        for part in (parts == number for number in range(1, count)):
            core_mm = float((thick * part * in_artery).sum(axis=0).max()) * MAP_STRIDE * STEP_MM[1] / ENLARGEMENT
            if core_mm >= min_core_mm:
                # The level of one half runs between the pixels inside the part and those around it.
                level = on_wall * cv2.dilate(part.view(np.uint8), np.ones((3, 3), np.uint8))
                rows, columns = max(find_contours(np.pad(level, 1), 0.5), key=len).T - 1
                points_px = [np.interp(at, np.arange(len(axis)), axis) for at, axis in ((columns, x_px), (rows, y_px))]
                found.append(PlaqueOutline(wall, np.column_stack(points_px), core_mm))
    return found
