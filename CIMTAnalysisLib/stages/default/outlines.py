"""Stage 2: the outlines of the plaques on either wall, from the network's maps."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.measure import find_contours

from CIMTAnalysisLib.clip import Picture, Region
from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.stages.default.overview import MAP_STRIDE, STEP_MM, Channel, Overview, make_overview, overview_maps
from CIMTAnalysisLib.stages.interfaces.strip import Wall
from CIMTAnalysisLib.stages.networks import Networks
from CIMTAnalysisLib.stages.roi.artery import Artery

PLAQUE_CHANNELS = [Channel.OUTLINE, Channel.PLAQUE]
ENLARGEMENT = 4
"""The maps hold the share of each of their pixels that is plaque, so they place an edge to a fraction of a pixel."""
ZOOMS = (0.8, 1.25)
"""The network also sees the picture at these sizes. On unseen pictures, the mean of its maps outlines plaque better."""
MIN_HINT_MM = 0.1
"""That is done only if the map of thick wall reaches this height somewhere, which spares most clean arteries."""
SURE_CORE_MM, MIN_CORE_MM = 0.4, 0.25
"""An artery has plaque if the map of thick wall reaches the first height where the outline is sure. Each of its
outlines must then reach the second. The heights are weighted by probability, so they fall short of the thickness."""
MIN_PROBABILITY = 0.1
"""An outline runs along the wall for as long as it has this probability. Its edges lie at half of a column's peak."""
WALL_REACH_MM = 1.0


@dataclass(frozen=True, eq=False)
class PlaqueOutline:
    wall: Wall
    outline_px: Floats
    """A closed polygon of [x, y] points."""


def mean_plaque_maps(
    picture: Picture, region: Region, overview: Overview, maps: NDArray, networks: Networks, both_ways: bool
) -> NDArray:
    """`maps`, which are those of `PLAQUE_CHANNELS`, averaged with the same maps of the zoomed pictures."""
    versions = [maps]
    for zoom in ZOOMS:
        x_mm, y_mm = region.spacing_mm
        zoomed = make_overview(picture, replace(region, spacing_mm=(zoom * x_mm, zoom * y_mm)))
        columns, rows = (
            np.interp(wanted, axis, np.arange(len(axis))).astype(np.float32)
            for wanted, axis in ((overview.x_px, zoomed.x_px), (overview.y_px, zoomed.y_px))
        )
        found = overview_maps(zoomed, networks, both_ways)[PLAQUE_CHANNELS]
        versions.append(np.array([cv2.remap(one, *np.meshgrid(columns, rows), cv2.INTER_LINEAR) for one in found]))
    return np.mean(versions, axis=0)


def find_outlines(overview: Overview, maps: NDArray, artery: Artery) -> list[PlaqueOutline]:
    """`maps` are those of `PLAQUE_CHANNELS`."""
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
    thick_mm = thick * in_artery * (MAP_STRIDE * STEP_MM[1] / ENLARGEMENT)
    found, is_sure = [], False
    for wall in Wall:
        on_wall = outline * (below_middle_px * wall.direction > 0)
        # This is 1 on an outline, and more inside it.
        level = on_wall / np.maximum((on_wall * in_artery).max(axis=0) / 2, MIN_PROBABILITY)
        count, parts = cv2.connectedComponents((level > 1).view(np.uint8))
        for part in (parts == number for number in range(1, count)):
            if thick_mm.sum(axis=0, where=part).max() >= MIN_CORE_MM:
                is_sure |= thick_mm.sum(axis=0, where=part & (outline > 0.5)).max() >= SURE_CORE_MM
                around = cv2.dilate(part.view(np.uint8), np.ones((3, 3), np.uint8))
                rows, columns = max(find_contours(np.pad(level * around, 1), 1), key=len).T - 1
                points_px = [np.interp(at, np.arange(len(axis)), axis) for at, axis in ((columns, x_px), (rows, y_px))]
                found.append(PlaqueOutline(wall, np.column_stack(points_px)))
    return found if is_sure else []
