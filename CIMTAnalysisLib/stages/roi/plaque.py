"""Plaque by the Mannheim consensus (2012), from the traced curves and from the network's map of plaque."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.geometry import Floats, runs
from CIMTAnalysisLib.stages.interfaces.snakes import Trace

MAX_THICKNESS_MM = 1.5
ENCROACHMENT_MM = 0.5
ENCROACHMENT_SHARE = 0.5
SURROUNDINGS_MM = 8.0
MIN_LENGTH_MM = 1.0
"""A shorter bump is a caliper or speckle."""
MIN_CLARITY = 0.8
"""A bump in curves that are less clear than this is usually noise in the lumen, unless the map shows plaque too."""
LIKELY_MAPPED_MM, SURE_MAPPED_MM = 0.4, 0.85
"""The mapped heights from which plaque is likely, and sure. They are weighted by probability, so they read low."""

SURE_CLARITY = 0.9
"""Curves that are clearer than this overrule the map."""
Mask = NDArray[np.bool_]


class PlaqueEvidence(NamedTuple):
    """The signs of plaque at each point of a wall."""

    thickness_mm: Floats
    visible: Floats
    clarity: Floats
    mapped_mm: Floats
    """The height of plaque in the network's map."""

    @classmethod
    def from_curves(cls, trace: Trace) -> "PlaqueEvidence":
        """For curves that are believed as they are, such as a reader's."""
        return cls(trace.thickness_mm, trace.visible, np.ones_like(trace.x_px), np.zeros_like(trace.x_px))

    @property
    def seen(self) -> Mask:
        return self.visible > 0.5


def plaque_points(along_mm: Floats, wall: PlaqueEvidence) -> Mask:
    believed = (wall.clarity > MIN_CLARITY) | (wall.mapped_mm > LIKELY_MAPPED_MM)
    traced = plaque_mask(along_mm, wall.thickness_mm, wall.seen, believed)
    for run in runs(traced):
        traced[run] = wall.clarity[run].mean() > MIN_CLARITY or wall.mapped_mm[run].max() > LIKELY_MAPPED_MM
    # The map alone decides where the curves are lost, as under calcium, or where they run through the plaque.
    untraced = ~wall.seen | ((wall.mapped_mm > wall.thickness_mm) & (wall.clarity <= SURE_CLARITY))
    return traced | _with_shoulders(
        along_mm, untraced & (wall.mapped_mm > SURE_MAPPED_MM), wall.mapped_mm > LIKELY_MAPPED_MM
    )


def is_evenly_thickened(wall: PlaqueEvidence, is_plaque: Mask, inside: Mask) -> bool:
    """Whether sure curves show that a mapped outline holds no plaque, but only a wall that is thick all along."""
    return bool(wall.clarity[inside].mean() > SURE_CLARITY and not is_plaque[inside].any())


def plaque_mask(along_mm: Floats, thickness_mm: Floats, seen: Mask, believed: Mask | bool = True) -> Mask:
    """The points of a traced wall that belong to a plaque."""
    # The ordinary thickness is the 40th percentile nearby, which holds even if plaque fills half of the surroundings.
    nearby = seen & (np.abs(along_mm[:, None] - along_mm) <= SURROUNDINGS_MM)
    ordinary = np.sort(np.where(nearby, thickness_mm, np.inf))[np.arange(len(seen)), nearby.sum(axis=1) * 2 // 5]
    limit = np.minimum(ordinary + np.minimum(ENCROACHMENT_MM, ENCROACHMENT_SHARE * ordinary), MAX_THICKNESS_MM)
    return _with_shoulders(along_mm, seen & believed & (thickness_mm > limit), thickness_mm > (ordinary + limit) / 2)


def _with_shoulders(along_mm: Floats, core: Mask, shoulders: Mask) -> Mask:
    mask = np.zeros_like(core)
    for run in runs(core | shoulders):
        in_core = along_mm[run][core[run]]
        mask[run] = len(in_core) > 0 and np.ptp(in_core) >= MIN_LENGTH_MM
    return mask
