"""The tissue around the artery, as echo strength in dB below that of a bright adventitia."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.simulation.noise import Map, texture, wander


@dataclass(frozen=True)
class Grid:
    """Sample points that tile a picture; the first one's centre lies half a step from the corner."""

    size_mm: tuple[float, float]
    shape: tuple[int, int]

    @classmethod
    def with_step(cls, size_mm: tuple[float, float], step_mm: tuple[float, float]) -> "Grid":
        return cls(size_mm, (round(size_mm[1] / step_mm[1]), round(size_mm[0] / step_mm[0])))

    @property
    def step_mm(self) -> tuple[float, float]:
        return self.size_mm[0] / self.shape[1], self.size_mm[1] / self.shape[0]

    @cached_property
    def x(self) -> NDArray[np.float64]:
        return (np.arange(self.shape[1]) + 0.5) * self.step_mm[0]

    @cached_property
    def y(self) -> Map:
        """A column vector, so that it broadcasts against curves over `x`."""
        return ((np.arange(self.shape[0])[:, None] + 0.5) * self.step_mm[1]).astype(np.float32)

    def below(self, curve_mm: NDArray) -> Map:
        """The share of each sample that lies below a curve."""
        return np.clip((self.y - curve_mm.astype(np.float32)) / self.step_mm[1] + 0.5, 0, 1)

    def texture(self, rng: np.random.Generator, grain_mm: tuple[float, float]) -> Map:
        return texture(rng, self.shape, (grain_mm[0] / self.step_mm[0], grain_mm[1] / self.step_mm[1]))

    def resample(self, values: Map) -> Map:
        return cv2.resize(values, self.shape[::-1]).astype(np.float32, copy=False)


def layered_tissue(grid: Grid, top_mm: NDArray, bottom_mm: NDArray, vein: bool, rng: np.random.Generator) -> Map:
    """Skin, fat, muscle and fascia that follow a structure lying between two curves, and what lies under it."""
    level = _layer(grid, np.zeros_like(top_mm), rng.uniform(-22, -8), rng)
    # Layers further off follow the structure's course, not its detail.
    course = np.polyval(np.polyfit(grid.x, top_mm, 2), grid.x)
    roof = np.minimum(course, top_mm) if rng.random() < 0.7 else top_mm
    if vein:
        height = rng.uniform(1.5, 8) + rng.normal(0, 0.15) * (grid.x - grid.x.mean())
        height = np.maximum(height + rng.uniform(0, 1.2) * wander(rng, grid.x, 45), 0)
        floor = top_mm - rng.uniform(0.4, 1.5) - rng.uniform(0, 0.2) * wander(rng, grid.x, 25)
        roof = np.minimum(floor, floor + roof - top_mm - height)
    for share in np.sort(rng.uniform(0.1, 0.95, rng.integers(2, 6))):
        boundary = share * (share * roof + (1 - share) * roof.mean()) + rng.uniform(0.1, 0.7) * wander(rng, grid.x, 50)
        level = _add_layer(grid, level, boundary, rng.uniform(-36, -12), rng)
    if vein:
        level = _add_layer(grid, level, roof - 0.4, rng.uniform(-14, -4), rng)
        level += grid.below(roof) * (rng.uniform(-58, -32) + 2 * grid.texture(rng, (5, 1.5)) - level)
        level += grid.below(floor) * (_layer(grid, floor, rng.uniform(-14, -2), rng) - level)
    level += grid.below((top_mm + bottom_mm) / 2) * (_layer(grid, bottom_mm, rng.uniform(-26, -5), rng) - level)
    boundary = bottom_mm
    for _ in range(rng.integers(0, 4)):
        bend = rng.uniform(0.1, 1.2) * wander(rng, grid.x, rng.choice([20, 45, 60]))
        boundary = boundary + np.maximum(rng.uniform(1.2, 6) + bend, 0.8)
        level = _add_layer(grid, level, boundary, rng.uniform(-42, -10), rng)
    return level + rng.uniform(1.5, 4) * grid.texture(rng, (6, 3)) + rng.uniform(0, 3) * grid.texture(rng, (1.5, 0.7))


def _add_layer(grid: Grid, level: Map, boundary_mm: NDArray, mean_db: float, rng: np.random.Generator) -> Map:
    """Replace everything below a boundary by a new layer, which lies under a bright sheet of fascia."""
    level = level + grid.below(boundary_mm) * (_layer(grid, boundary_mm, mean_db, rng) - level)
    sheet = np.abs(grid.y - boundary_mm.astype(np.float32)) < rng.uniform(0.08, 0.4)
    brightness = rng.uniform(-20, -2) + rng.uniform(2, 6) * grid.texture(rng, (rng.uniform(2, 9), 0.4))
    return np.where(sheet, np.maximum(level, brightness), level)


def _layer(grid: Grid, along_mm: NDArray, mean_db: float, rng: np.random.Generator) -> Map:
    """Tissue whose fibres run along a curve, or slant away from it."""
    fibres = grid.texture(rng, (rng.uniform(1.5, 9), rng.uniform(0.2, 0.7)))
    slant = along_mm + rng.normal(0, 0.07) * grid.x
    rows = (grid.y - slant.astype(np.float32)) / grid.step_mm[1]
    columns = np.broadcast_to(np.arange(grid.shape[1], dtype=np.float32), grid.shape)
    fibres = cv2.remap(fibres, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT).astype(np.float32)
    return mean_db + rng.uniform(1, 4.5) * fibres + rng.uniform(0, 11) * np.maximum(fibres - 0.8, 0)
