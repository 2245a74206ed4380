"""From the survey's maps to the artery's two walls and the bulb's origin."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Picture, Region, Spacing
from CIMTAnalysisLib.geometry import Floats, fit_smooth, runs
from CIMTAnalysisLib.stages.models import Method, ModelSet
from CIMTAnalysisLib.stages.roi.survey import MAP_STRIDE, STEP_MM, Channel, make_overview, survey_maps

COLUMN_MM, ROW_MM = (MAP_STRIDE * step for step in STEP_MM)
MIN_LENGTH_MM = 8.0
MIN_ELONGATION = 1.6
"""Length over diameter. A shorter or rounder stretch of lumen could be a vessel cut across."""
MIN_DIAMETER_MM = 2.5
WALL_SEARCH_MM = 1.5
WALL_SMOOTHING_MM = 0.9
MIN_BULB_MM = 2.4
"""Of bulb and of common carotid artery, in view on either side of an origin."""
MIN_BULB_PROBABILITY = 0.9
"""Somewhere past an origin the network must be this sure; a slight flare at the edge of the picture is not."""


@dataclass(frozen=True, eq=False)
class Artery:
    """The walls are the adventitia's inner edges, good to a few tenths of a millimetre; all arrays share their x."""

    region: Region
    far_px: Floats
    near_px: Floats | None
    confidence: Floats
    """That each column shows the carotid artery's far wall."""
    in_bulb: Floats
    """The probability that each column lies past the bulb's origin."""
    bulb_x_px: float | None
    bulb_side: int
    """-1 when the bulb lies left of its origin, 1 when right, 0 without an origin in view."""
    roi_x_px: float | None = None
    """The ROI's centre, from a method that places it itself."""
    rough_diameter_mm: float | None = None
    """Between the adventitias, from a method that has no `near_px`; only good for a check."""
    inverted: float = 0.0
    """The probability that the picture is upside down, so that `far_px` is really the near wall."""
    far_plaque_mm: Floats | None = None
    """The height of what looks like plaque in each column, from a method that maps it."""
    near_plaque_mm: Floats | None = None

    @property
    def spacing_mm(self) -> Spacing:
        return self.region.spacing_mm


def find_artery(picture: Picture, region: Region, models: ModelSet) -> Artery | None:
    if models.method is Method.SHIN2016:
        from CIMTAnalysisLib.stages.shin2016.artery import locate_artery

        return locate_artery(picture, region, models)
    overview = make_overview(picture, region)
    maps = survey_maps(overview, models)
    inside = (overview.x_px >= region.x0) & (overview.x_px <= region.x1 - 1)
    vessel = _main_vessel(maps[Channel.VESSEL] * inside)
    stretches = runs(vessel.sum(axis=0) * ROW_MM >= MIN_DIAMETER_MM)
    columns = max(stretches, key=lambda run: run.stop - run.start, default=slice(0, 0))
    x_px, maps, vessel = overview.x_px[columns], maps[..., columns], vessel[:, columns]
    length_mm = len(x_px) * COLUMN_MM
    if length_mm < MIN_LENGTH_MM:
        return None
    fills_view = len(x_px) > 0.8 * inside.sum()
    if not fills_view and length_mm < MIN_ELONGATION * np.median(vessel.sum(axis=0)) * ROW_MM:
        return None

    rows = np.arange(len(vessel))
    far_rows, far_strength = _wall_rows(maps[Channel.FAR_WALL], rows[-1] - vessel[::-1].argmax(axis=0))
    near_rows, _ = _wall_rows(maps[Channel.NEAR_WALL], vessel.argmax(axis=0))
    far_px, near_px = (np.column_stack([x_px, np.interp(wall, rows, overview.y_px)]) for wall in (far_rows, near_rows))
    in_vessel, in_bulb = (maps[[Channel.VESSEL, Channel.BULB]] * vessel).sum(axis=1) / vessel.sum(axis=0)
    confidence = in_vessel * np.minimum(far_strength / 0.5, 1)
    plaque_mm, is_far = maps[Channel.PLAQUE] * vessel * ROW_MM, 2 * rows[:, None] > far_rows + near_rows
    return Artery(
        region,
        far_px,
        near_px,
        confidence,
        in_bulb,
        *find_origin(x_px, in_bulb),
        inverted=float(maps[Channel.INVERTED][vessel].mean()),
        far_plaque_mm=plaque_mm.sum(axis=0, where=is_far, dtype=float),
        near_plaque_mm=plaque_mm.sum(axis=0, where=~is_far, dtype=float),
    )


def find_origin(x_px: Floats, in_bulb: Floats) -> tuple[float | None, int]:
    """The single step between bulb and common carotid artery that best explains the probabilities, if one does."""
    least = round(MIN_BULB_MM / COLUMN_MM)
    candidates = []
    for side, x, probability in ((-1, x_px, in_bulb), (1, x_px[::-1], in_bulb[::-1])):
        gain = np.cumsum(probability - 0.5)
        count = int(gain.argmax()) + 1
        if least <= count <= len(x) - least and np.sort(probability[:count])[-least:].mean() > MIN_BULB_PROBABILITY:
            last_in, first_out = probability[count - 1 : count + 1]
            crossing = count - 1 + (last_in - 0.5) / max(last_in - first_out, 1e-6)
            candidates.append((gain[count - 1], float(np.interp(crossing, np.arange(len(x)), x)), side))
    return max(candidates)[1:] if candidates else (None, 0)


def _main_vessel(probability: NDArray) -> NDArray[np.bool_]:
    """The connected part that the network is surest of, cut loose from whatever touches it thinly."""
    mask = cv2.morphologyEx((probability > 0.5).astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 3), np.uint8))
    _, parts = cv2.connectedComponents(mask, connectivity=4)
    mass = np.bincount(parts.ravel(), (mask * probability**4).ravel())
    return (parts == mass.argmax()) & (mask > 0)


def _wall_rows(heat: NDArray, edge_rows: NDArray) -> tuple[Floats, Floats]:
    """The ridge of a wall's map near the vessel's edge, and its height."""
    rows = np.arange(len(heat))[:, None]
    near_edge = heat * (np.abs(rows - edge_rows) <= WALL_SEARCH_MM / ROW_MM)
    ridge = near_edge**2 * (np.abs(rows - near_edge.argmax(axis=0)) <= 2) + 1e-9 * (rows == edge_rows)
    strength = near_edge.max(axis=0)
    centre = (ridge * rows).sum(axis=0) / ridge.sum(axis=0)
    return fit_smooth(centre, (strength + 0.02) ** 2 * 2, WALL_SMOOTHING_MM / COLUMN_MM), strength
