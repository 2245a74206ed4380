"""Two open snakes on the confidence maps, with the user's pins as hard constraints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.geometry import Floats, at_columns, fit_smooth, point_distances
from CIMTAnalysisLib.stages.interfaces.maps import ConfidenceMaps
from CIMTAnalysisLib.stages.interfaces.strip import COLUMN_MM, ROW_MM
from CIMTAnalysisLib.stages.sites import Wall

STIFFNESS_MM = 0.35
"""Bends that are shorter than this come from speckle, and are smoothed away."""
CAPTURE_MM = (0.3, 0.2, 0.15)
"""The distance over which the map pulls a snake, in each round. It shrinks so that a second ridge stops pulling."""
MIN_GAP_MM = 0.1
PIN_REACH_MM = 1.5
"""Within this distance of a pin the map no longer holds the snake, since the user has said that it is wrong there."""
HALF_CLARITY_SPREAD_MM = 0.16
"""The spread of the maps at which the clarity is a half. On a sharp wall they spread by about 0.06 mm."""
_PIN_WEIGHT = 1e7


@dataclass(frozen=True, eq=False)
class Trace:
    """A wall's two interfaces as [x, y] pixels; all arrays share their x."""

    li_px: Floats
    ma_px: Floats
    visible: Floats
    """The probability that each point shows the wall."""
    spread_mm: Floats
    """How widely the maps scatter around the curves; the uncertainty of the thickness at each point."""
    spacing_mm: Spacing
    wall: Wall = Wall.FAR

    @property
    def x_px(self) -> Floats:
        return self.ma_px[:, 0]

    @property
    def seen(self) -> NDArray[np.bool_]:
        return self.visible > 0.5

    @property
    def is_drawn(self) -> bool:
        """Whether the user drew the curves. Such curves come from no map, so they have no spread."""
        return not self.spread_mm.any()

    @property
    def clarity(self) -> Floats:
        """From 0 to 1 for each point. It is near 1 where the wall shows and both maps are narrow."""
        return self.visible / (1 + (self.spread_mm / HALF_CLARITY_SPREAD_MM) ** 3)

    @cached_property
    def thickness_mm(self) -> Floats:
        """The distance across the wall at each point. Its mean is the symmetric mean polyline distance."""
        li, ma = self.li_px * self.spacing_mm, self.ma_px * self.spacing_mm
        return (point_distances(li, ma) + point_distances(ma, li)) / 2

    def at(self, x_px: Floats) -> "Trace":
        visible, spread = (np.interp(x_px, self.x_px, values) for values in (self.visible, self.spread_mm))
        li_px, ma_px = at_columns(self.li_px, x_px), at_columns(self.ma_px, x_px)
        return replace(self, li_px=li_px, ma_px=ma_px, visible=visible, spread_mm=spread)

    def between(self, left_px: float, right_px: float) -> "Trace":
        count = max(round((right_px - left_px) * self.spacing_mm[0] / COLUMN_MM), 2) + 1
        return self.at(np.linspace(left_px, right_px, count))


def thin(probability: NDArray) -> NDArray:
    """The strongest row of each column of each map."""
    return probability.argmax(axis=-2)


def settle(maps: ConfidenceMaps) -> Trace:
    """Start each snake on its thinned map and let it settle, to a fraction of a pixel."""
    probability = maps.probability
    rows = np.arange(probability.shape[1], dtype=np.float32)[:, None]
    curves = median_filter(thin(probability), (1, 9), mode="nearest").astype(float)
    for capture_mm in CAPTURE_MM:
        distance = (rows - curves[:, None].astype(np.float32)) * np.float32(ROW_MM / capture_mm)
        pull = probability * np.exp(-np.minimum((distance * distance) ** 2 / 2, 30))
        mass = pull.sum(axis=1)
        weights = mass**2 * (maps.visible + 0.02)
        curves = fit_smooth((pull * rows).sum(axis=1) / mass, weights, STIFFNESS_MM / COLUMN_MM)
    li, ma = np.clip(curves, 0, len(rows) - 1)
    li = np.minimum(li, ma - MIN_GAP_MM / ROW_MM)
    spread_mm = ROW_MM * np.hypot(*(probability * np.abs(rows - np.array([li, ma])[:, None])).sum(axis=1))
    strip, spread_mm = maps.strip, spread_mm / maps.broadness
    li_px, ma_px = strip.to_picture(li), strip.to_picture(ma)
    return Trace(li_px, ma_px, maps.visible.astype(float), spread_mm, strip.spacing_mm, strip.wall)


def constrain(trace: Trace, li_pins_px: Sequence[Sequence[float]], ma_pins_px: Sequence[Sequence[float]]) -> Trace:
    """Bend a wall's curves so that they pass through the pins. Pins outside the trace's columns have no effect."""
    step_px = trace.x_px[1] - trace.x_px[0]
    pins = [np.reshape(points, (-1, 2)).astype(float) for points in (li_pins_px, ma_pins_px)]
    pins = [p[(p[:, 0] >= trace.x_px[0] - step_px) & (p[:, 0] <= trace.x_px[-1] + step_px)] for p in pins]
    pinned_x = np.concatenate(pins)[:, 0]
    if not len(pinned_x):
        return trace

    # Each pin becomes a point of the curve, and replaces any point that lies within half a step of it.
    crowded = np.abs(trace.x_px[:, None] - pinned_x).min(axis=1) < step_px / 2
    result = trace.at(np.unique(np.concatenate([trace.x_px[~crowded], pinned_x])))
    x_px = result.x_px
    from_pin_mm = [_from_nearest(x_px, p[:, 0]) * trace.spacing_mm[0] for p in pins]
    li, ma = (
        _through(curve, p, distance, result.visible)
        for curve, p, distance in zip((result.li_px, result.ma_px), pins, from_pin_mm, strict=True)
    )
    # Where they would cross, the curve with the nearer pin stays and the other gives way.
    direction = trace.wall.direction
    overlap_px = direction * np.maximum(MIN_GAP_MM / trace.spacing_mm[1] - direction * (ma - li)[:, 1], 0)
    li_gives_way = from_pin_mm[0] > from_pin_mm[1]
    li[:, 1] -= overlap_px * li_gives_way
    ma[:, 1] += overlap_px * ~li_gives_way
    vouched = np.minimum(*from_pin_mm) <= PIN_REACH_MM
    return replace(result, li_px=li, ma_px=ma, visible=np.where(vouched, 1.0, result.visible))


def _from_nearest(x_px: Floats, others_px: Floats) -> Floats:
    return np.abs(x_px[:, None] - others_px).min(axis=1, initial=np.inf)


def _through(curve: Floats, pins: Floats, from_pin_mm: Floats, visible: Floats) -> Floats:
    """The curve, bent as little as possible to meet the pins. Away from the pins it stays where it was."""
    hold = (visible + 0.05) * np.minimum(from_pin_mm / PIN_REACH_MM, 1) ** 6
    shift = np.zeros(len(curve))
    points = np.searchsorted(curve[:, 0], pins[:, 0])
    shift[points], hold[points] = pins[:, 1] - curve[points, 1], _PIN_WEIGHT
    moved = curve.copy()
    moved[:, 1] += fit_smooth(shift, hold, STIFFNESS_MM / COLUMN_MM)
    moved[points] = pins
    return moved
