"""Stage 2: from the network's maps to the artery's two walls and the bulb's origin."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Picture, Region
from CIMTAnalysisLib.geometry import Floats, fit_smooth, runs
from CIMTAnalysisLib.stages.default.interfaces import measured_walls
from CIMTAnalysisLib.stages.default.outlines import (
    MIN_HINT_MM,
    PLAQUE_CHANNELS,
    PlaqueOutline,
    find_outlines,
    mean_plaque_maps,
)
from CIMTAnalysisLib.stages.default.overview import MAP_STRIDE, STEP_MM, Channel, Overview, make_overview, overview_maps
from CIMTAnalysisLib.stages.default.segments import find_bulb_end
from CIMTAnalysisLib.stages.interfaces.snakes import Trace
from CIMTAnalysisLib.stages.networks import Networks
from CIMTAnalysisLib.stages.roi.artery import MIN_LENGTH_MM, Artery
from CIMTAnalysisLib.stages.roi.plaque import PlaqueEvidence
from CIMTAnalysisLib.stages.sites import Wall

COLUMN_MM, ROW_MM = (MAP_STRIDE * step for step in STEP_MM)
MIN_ELONGATION = 1.6
"""The least ratio of length to diameter. A shorter or rounder stretch of lumen could be a vessel cut across."""
MIN_DIAMETER_MM = 2.5
MIN_APART_MM = 6.0
"""A vessel that lies closer to the artery than this is a branch or the vein, and not another scan's artery."""
MIN_SECOND_LENGTH, MIN_SECOND_PROBABILITY = 0.55, 0.9
"""A second artery is over half as long as the first, or the network is sure of it. Muscle can pass for a short one."""
WALL_SEARCH_MM = 1.5
WALL_SMOOTHING_MM = 0.9
MIN_BULB_MM = 2.4
"""An origin needs this much bulb in view on one side, and as much common carotid artery on the other."""
MIN_BULB_PROBABILITY = 0.9
"""Somewhere past an origin the network must be this sure; a slight flare at the edge of the picture is not."""


@dataclass(frozen=True, eq=False)
class MappedArtery(Artery):
    """An artery with the network's maps of plaque."""

    mapped_mm: dict[Wall, Floats]
    """For each wall, the height of what the network takes for plaque in each column."""
    measured_walls: tuple[Wall, ...]
    """On any other wall, the curves say nothing about plaque."""
    overview: Overview
    plaque_maps: Callable[[], NDArray] | None = None
    """Makes the maps for the outlines, which takes a while and so is done only for the frames that are measured."""

    @property
    def outlines_plaque(self) -> bool:
        return self.plaque_maps is not None

    @cached_property
    def _outlines(self) -> list[PlaqueOutline]:
        if self.plaque_maps is None or max(heights.max() for heights in self.mapped_mm.values()) < MIN_HINT_MM:
            return []
        return find_outlines(self.overview, self.plaque_maps(), self)

    def outlines_px(self, wall: Wall) -> list[Floats]:
        return [found.outline_px for found in self._outlines if found.wall is wall]

    def plaque_evidence(self, trace: Trace) -> PlaqueEvidence:
        mapped_mm, counts = self.along(trace.x_px, self.mapped_mm[trace.wall]), trace.wall in self.measured_walls
        return PlaqueEvidence(trace.thickness_mm, trace.visible * counts, trace.clarity * counts, mapped_mm)


def find_artery(picture: Picture, region: Region, networks: Networks, both_ways: bool = True) -> Artery | None:
    overview = make_overview(picture, region)
    maps = overview_maps(overview, networks, both_ways)
    inside = (overview.x_px >= region.x0) & (overview.x_px <= region.x1 - 1)
    vessel, runner_up = _surest_vessels(maps[Channel.VESSEL] * inside)
    second_artery = _lies_apart(runner_up, vessel) and _is_convincing(maps[Channel.VESSEL], runner_up, vessel)
    stretches = runs(vessel.sum(axis=0) * ROW_MM >= MIN_DIAMETER_MM)
    columns = max(stretches, key=lambda run: run.stop - run.start, default=slice(0, 0))
    whole_maps = maps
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
    is_far = 2 * rows[:, None] > far_rows + near_rows
    halves = {Wall.FAR: is_far, Wall.NEAR: ~is_far}
    plaque_mm = maps[Channel.PLAQUE] * vessel * ROW_MM
    artery = MappedArtery(
        region,
        far_px,
        near_px,
        confidence,
        in_bulb,
        *find_origin(x_px, in_bulb),
        upside_down=float(maps[Channel.INVERTED][vessel].mean()),
        second_artery=second_artery,
        mapped_mm={wall: plaque_mm.sum(axis=0, where=half, dtype=float) for wall, half in halves.items()},
        measured_walls=measured_walls(networks),
        overview=overview,
    )
    # The networks of release 0.1.0 have no maps of the internal carotid artery, the flow divider or outlines.
    if len(maps) < len(Channel):
        return artery
    end = find_bulb_end(overview, whole_maps, artery)
    return replace(
        artery,
        in_ica=(maps[Channel.ICA] * vessel).sum(axis=0) / vessel.sum(axis=0),
        divider_x_px=end.x_px if end else None,
        divider_side=end.side if end else 0,
        divider_in_view=end is not None and end.divider_y_px is not None,
        plaque_maps=partial(
            mean_plaque_maps, picture, region, overview, whole_maps[PLAQUE_CHANNELS], networks, both_ways
        ),
    )


def find_origin(x_px: Floats, in_bulb: Floats) -> tuple[float | None, int]:
    """The column that best divides the bulb from the common carotid artery, and the bulb's side; or None and 0."""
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


def _surest_vessels(probability: NDArray) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The two connected areas that the network is surest of, after thin bridges between areas are removed."""
    mask = cv2.morphologyEx((probability > 0.5).astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 3), np.uint8))
    _, parts = cv2.connectedComponents(mask, connectivity=4)
    mass = np.bincount(parts.ravel(), (mask * probability**4).ravel(), minlength=2)
    first, second = ((parts == part) & (mask > 0) for part in np.argsort(-mass, kind="stable")[:2])
    return first, second


def _is_convincing(probability: NDArray, other: NDArray[np.bool_], vessel: NDArray[np.bool_]) -> bool:
    as_long = other.any(axis=0).sum() > MIN_SECOND_LENGTH * vessel.any(axis=0).sum()
    return bool(as_long or probability[other].mean() > MIN_SECOND_PROBABILITY)


def _lies_apart(other: NDArray[np.bool_], vessel: NDArray[np.bool_]) -> bool:
    shared = (other.sum(axis=0) * ROW_MM >= MIN_DIAMETER_MM) & vessel.any(axis=0)
    if shared.sum() * COLUMN_MM < MIN_LENGTH_MM:
        return False
    # From the top of the upper vessel to the bottom of the lower one, less both lumens, is the gap between them.
    both = (other | vessel)[:, shared]
    gap_rows = len(both) - both.argmax(axis=0) - both[::-1].argmax(axis=0) - both.sum(axis=0)
    return bool(np.median(gap_rows) * ROW_MM >= MIN_APART_MM)


def _wall_rows(heat: NDArray, edge_rows: NDArray) -> tuple[Floats, Floats]:
    """The ridge of a wall's map near the vessel's edge, and its height."""
    rows = np.arange(len(heat))[:, None]
    near_edge = heat * (np.abs(rows - edge_rows) <= WALL_SEARCH_MM / ROW_MM)
    ridge = near_edge**2 * (np.abs(rows - near_edge.argmax(axis=0)) <= 2) + 1e-9 * (rows == edge_rows)
    strength = near_edge.max(axis=0)
    centre = (ridge * rows).sum(axis=0) / ridge.sum(axis=0)
    return fit_smooth(centre, (strength + 0.02) ** 2 * 2, WALL_SMOOTHING_MM / COLUMN_MM), strength
