"""The network's overview of a whole picture: where the artery, its walls and its bulb are."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from CIMTAnalysisLib.clip import Picture, Region
from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.stages.networks import Networks, Stage

STEP_MM = (0.3, 0.15)
"""The pixel size, sideways and in depth. It is finer in depth, to keep the double line of an artery's wall."""
MAP_STRIDE = 2
SIZE_MULTIPLE = 32
"""The network halves the picture five times."""


class Channel(IntEnum):
    VESSEL = 0
    FAR_WALL = 1
    NEAR_WALL = 2
    BULB = 3
    """The part of the vessel that lies past the bulb's origin."""
    INVERTED = 4
    """Inside the vessel, the probability that the skin is at the bottom of the picture."""
    PLAQUE = 5
    """Wall that is thick enough to be plaque. It is the last channel of the networks of release 0.1.0."""
    ICA = 6
    """The part of the vessel that lies past the end of the bulb."""
    DIVIDER = 7
    """A spot on the flow divider's tip, if both branches are in view."""
    OUTLINE = 8
    """All of a thickened piece of wall, out to where the wall is normal again."""


@dataclass(frozen=True, eq=False)
class Overview:
    """A region at the network's scale, and where in the input each column and row of its maps lies."""

    pixels: Picture
    x_px: Floats
    y_px: Floats


def make_overview(picture: Picture, region: Region) -> Overview:
    crop = picture[region.y0 : region.y1, region.x0 : region.x1]
    extent = np.array(crop.shape[::-1])
    # Even sizes let the padding be the same on both sides, so a mirrored picture gives a mirrored overview.
    size = 2 * np.maximum(np.round(extent * region.spacing_mm / STEP_MM / 2), 1).astype(int)
    margin = -size % SIZE_MULTIPLE // 2
    pixels = np.pad(cv2.resize(crop, size.tolist(), interpolation=cv2.INTER_AREA), margin[::-1, None])
    x_px, y_px = (
        start - 0.5 + (np.arange(MAP_STRIDE / 2, count + 2 * pad, MAP_STRIDE) - pad) * full / count
        for start, count, pad, full in zip((region.x0, region.y0), size, margin, extent, strict=True)
    )
    return Overview(pixels.astype(np.uint8, copy=False), x_px, y_px)


def network_input(pixels: Any) -> Any:
    """Grey levels as the network takes them; training passes tensors."""
    return pixels / 64 - 1


def overview_maps(overview: Overview, networks: Networks, both_ways: bool = True) -> NDArray[np.float32]:
    """Probabilities shaped (channel, row, column)."""
    batch = network_input(overview.pixels[None, None].astype(np.float32))
    return expit(networks.run_on_pictures(Stage.ROI, batch, both_ways)[0])
