"""Pictures that show no carotid artery lengthwise, and so must be refused."""

from enum import StrEnum

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Picture, Spacing
from CIMTAnalysisLib.simulation.artery import TISSUE_STEP_MM
from CIMTAnalysisLib.simulation.noise import Map, wander
from CIMTAnalysisLib.simulation.scanner import Reflectivity, Scanner, amplitude, scan
from CIMTAnalysisLib.simulation.still import scan_grid
from CIMTAnalysisLib.simulation.tissue import Grid, layered_tissue


class Negative(StrEnum):
    AIR = "air"
    MUSCLE = "muscle"
    GLAND = "gland"
    TRANSVERSE = "transverse"
    CHAMBERS = "chambers"
    """A heart or an abdomen under a sector probe."""
    BLADDER = "bladder"
    """A wide pool of fluid over a bright floor, which has no double line."""


def simulate_negative(
    rng: np.random.Generator, kind: Negative, size_px: tuple[int, int] = (640, 560), spacing_mm: Spacing = (0.06, 0.06)
) -> Picture:
    fine = scan_grid(size_px, spacing_mm)
    grid = Grid.with_step(fine.size_mm, (TISSUE_STEP_MM[1], TISSUE_STEP_MM[1]))
    level = _LEVELS[kind](grid, rng)
    beam = np.broadcast_to(-rng.uniform(0, 0.9) * np.maximum(grid.y - 15, 0), grid.shape)
    target = Reflectivity(fine, fine.resample(amplitude(level)), [], np.ascontiguousarray(beam))
    picture = scan(target, Scanner.random(rng), size_px, rng).astype(np.uint8)
    if kind is Negative.CHAMBERS or (kind is Negative.BLADDER and rng.random() < 0.6):
        half_angle, radius = rng.uniform(28, 48), int(size_px[1] * rng.uniform(0.8, 1.05))
        sector = np.zeros_like(picture)
        cv2.ellipse(sector, (size_px[0] // 2, 0), (radius, radius), 90, -half_angle, half_angle, 1, cv2.FILLED)
        picture *= sector
    return picture


def _air(grid: Grid, rng: np.random.Generator) -> Map:
    rings = 9 * np.cos(2 * np.pi * grid.y / rng.uniform(0.7, 3)) - 8 - rng.uniform(2, 8) * grid.y
    return np.maximum(rings, -70) + grid.texture(rng, (9, 2))


def _muscle(grid: Grid, rng: np.random.Generator) -> Map:
    fold = rng.uniform(0.4, 0.9) * grid.size_mm[1] + rng.uniform(0, 2) * wander(rng, grid.x, 60)
    return layered_tissue(grid, fold, fold, False, rng)


def _gland(grid: Grid, rng: np.random.Generator) -> Map:
    parenchyma = rng.uniform(-24, -8) + 1.5 * grid.texture(rng, (2, 1.5))
    level = np.where(_radius(grid, rng, rng.uniform(12, 30), rng.uniform(6, 12)) < 1, parenchyma, _muscle(grid, rng))
    return np.where(_radius(grid, rng, *rng.uniform(1, 6, 2)) < 1, level - rng.uniform(5, 30), level)


def _transverse(grid: Grid, rng: np.random.Generator) -> Map:
    level = _gland(grid, rng) if rng.random() < 0.5 else _muscle(grid, rng)
    level[_radius(grid, rng, rng.uniform(3, 8), rng.uniform(1.5, 5)) < 1] = rng.uniform(-55, -35)
    lumen_mm, imt_mm = rng.uniform(2.5, 5), rng.uniform(0.4, 1.2)
    outside_mm = (_radius(grid, rng, lumen_mm * rng.uniform(0.9, 1.35), lumen_mm) - 1) * lumen_mm
    # The layers show only where the beam meets them squarely, at the top and the bottom.
    sideways_db = rng.uniform(10, 30) * np.abs(np.gradient(outside_mm, grid.step_mm[0], axis=1))
    layers = [(imt_mm + 0.8, -2.0), (imt_mm, -30.0), (0.2, -14.0), (0.0, rng.uniform(-55, -35))]
    for outer_mm, level_db in layers:
        level = np.where(outside_mm < outer_mm, level_db - sideways_db, level)
    return level


def _chambers(grid: Grid, rng: np.random.Generator) -> Map:
    shapes = grid.texture(rng, (rng.uniform(4, 14), rng.uniform(3, 9))) + 0.25 * grid.texture(rng, (1.5, 1))
    rim_db = rng.uniform(0, 14) * np.exp(-((shapes / 0.25) ** 2))
    return rng.uniform(-22, -10) + rim_db - rng.uniform(12, 38) * np.clip(3 * shapes, 0, 1)


def _bladder(grid: Grid, rng: np.random.Generator) -> Map:
    radius = _radius(grid, rng, rng.uniform(5, 11), rng.uniform(2.5, 7)) + 0.12 * grid.texture(rng, (6, 6))
    fluid = radius < 1
    enhanced_db = rng.uniform(2, 10) * np.maximum.accumulate(fluid)
    tissue = _chambers(grid, rng) / 3 - 14 + 3 * grid.texture(rng, (1.5, 0.5)) + 10 * np.exp(-np.abs(radius - 1) / 0.1)
    return np.where(fluid, rng.uniform(-60, -35), tissue + enhanced_db)


def _radius(grid: Grid, rng: np.random.Generator, half_width_mm: float, half_height_mm: float) -> Map:
    """The distance from the centre of an ellipse at a random place, scaled so that it is 1 on the ellipse."""
    x_mm, y_mm = rng.uniform(0.25, 0.75, 2) * grid.size_mm
    return np.hypot((grid.x - x_mm) / half_width_mm, (grid.y - y_mm) / half_height_mm).astype(np.float32)


_LEVELS = {
    Negative.AIR: _air,
    Negative.MUSCLE: _muscle,
    Negative.GLAND: _gland,
    Negative.TRANSVERSE: _transverse,
    Negative.CHAMBERS: _chambers,
    Negative.BLADDER: _bladder,
}
