"""Stage 3: the network's confidence maps for the two interfaces of a wall."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from CIMTAnalysisLib.stages.interfaces.maps import ConfidenceMaps
from CIMTAnalysisLib.stages.interfaces.strip import ROWS, Strip, Wall, network_input
from CIMTAnalysisLib.stages.networks import Networks, Stage

CHANNELS = {Wall.FAR: slice(0, 3), Wall.NEAR: slice(3, 6)}
"""For each wall: LI, MA, and whether the wall can be seen."""
NEAR_WALL_EDGES = "near_wall_edges"
"""A model set's parameter. It is "trailing" if the near wall is traced at the trailing edges of its echoes.

The sets of release 0.1.0 lack it. They trace the near wall where its echoes begin, about 0.2 mm further out.
"""
BROADNESS = 1.7
"""The maps of the sets with that parameter are this much broader, as they learn from harder pictures.

It puts the limit for a review where the IMT of the real pictures that were kept for choosing thresholds begins to
depend on the scanner's look, and where the errors on simulated walls begin to pass 0.1 mm.
"""
FAINT_GREY = 4.0
"""The network can follow an intima that is only a few grey levels bright, but a reader could not check it there."""
WHITE_GREY, CLIPPED_GREY = 240, 50
"""MA's edge is lost when the adventitia is above the first level and the media is within the second of white."""
MIN_LEGIBILITY = 0.7
"""An illegible wall is marked down at most this far: enough for a review, but not enough to count as unseen."""


def measured_walls(networks: Networks) -> tuple[Wall, ...]:
    """The walls whose interfaces the network traces where the IMT is defined."""
    return tuple(Wall) if networks.parameters.get(NEAR_WALL_EDGES) == "trailing" else (Wall.FAR,)


def interface_maps(strips: Sequence[Strip], networks: Networks, both_ways: bool = True) -> list[ConfidenceMaps]:
    """Maps for strips of one width."""
    batch = network_input(np.array([strip.pixels for strip in strips], np.float32)[:, None])
    outputs = networks.run_on_pictures(Stage.INTERFACES, batch, both_ways)
    broadness = BROADNESS if NEAR_WALL_EDGES in networks.parameters else 1.0
    return [_decode(strip, maps[CHANNELS[strip.wall]], broadness) for strip, maps in zip(strips, outputs, strict=True)]


def _decode(strip: Strip, logits: NDArray[np.float32], broadness: float) -> ConfidenceMaps:
    probability = np.exp(np.maximum(logits[:2] - logits[:2].max(axis=1, keepdims=True), -30))
    probability /= probability.sum(axis=1, keepdims=True)
    visible = expit((logits[2] * probability[1]).sum(axis=0))
    if strip.wall is Wall.FAR:
        visible *= np.maximum(_legibility(strip, *probability.argmax(axis=1)), MIN_LEGIBILITY)
    return ConfidenceMaps(strip, probability, visible, broadness)


def _legibility(strip: Strip, li_rows: NDArray, ma_rows: NDArray) -> NDArray[np.float32]:
    """Near 1 for each column, unless the gain has pushed an edge into black or white so that it cannot be located."""
    around = np.arange(-8, 8)[:, None]
    li, ma = (
        cv2.blur(np.take_along_axis(strip.pixels, np.clip(rows + around, 0, ROWS - 1), 0).astype(np.float32), (15, 1))
        for rows in (li_rows, ma_rows)
    )
    echo_grey, headroom_grey = li[8:].max(axis=0) - li[:6].min(axis=0), 255 - ma[:8].min(axis=0)
    clipped = np.clip((ma[11] - WHITE_GREY) / (255 - WHITE_GREY), 0, 1)
    return echo_grey / np.hypot(echo_grey, FAINT_GREY) / np.hypot(1, clipped * CLIPPED_GREY / (headroom_grey + 1))
