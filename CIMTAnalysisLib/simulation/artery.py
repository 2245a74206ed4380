"""What a longitudinal view of the artery reflects."""

from copy import deepcopy

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from CIMTAnalysisLib.simulation.anatomy import Anatomy, Walls
from CIMTAnalysisLib.simulation.noise import Map, bump, wander
from CIMTAnalysisLib.simulation.scanner import Reflectivity, amplitude
from CIMTAnalysisLib.simulation.tissue import Grid, layered_tissue

TISSUE_STEP_MM = (0.25, 0.1)
"""Tissue away from the wall has no exact truth, so it is drawn coarsely, which is faster."""


def artery_reflectivity(grid: Grid, anatomy: Anatomy, walls: Walls, rng: np.random.Generator) -> Reflectivity:
    coarse = Grid.with_step(grid.size_mm, TISSUE_STEP_MM)
    branches = [walls, walls.eca] if walls.eca else [walls]
    top, bottom = (
        np.interp(coarse.x, grid.x, curve)
        for curve in (np.min([b.near_ma for b in branches], axis=0), np.max([b.ma for b in branches], axis=0))
    )
    diffuse = grid.resample(amplitude(layered_tissue(coarse, top, bottom, anatomy.vein, rng)))
    # The ECA is drawn with the same random numbers as the ICA, so that the two join without a seam.
    tissue, same_rng = diffuse.copy(), deepcopy(rng)
    mirrors = _draw_vessel(diffuse, grid, anatomy, walls, rng)
    if walls.eca and walls.divider is not None:
        with_eca = tissue.copy()
        eca_mirrors = _draw_vessel(with_eca, grid, anatomy, walls.eca, same_rng)
        past = np.isfinite(walls.divider)
        # The ECA often leaves the plane of the picture after a few millimetres.
        in_plane = expit((walls.beyond_bulb_mm[past].min() + rng.uniform(3, 30) - walls.beyond_bulb_mm) / 1.5)
        is_eca = (grid.y - walls.divider) * anatomy.eca_side > 0
        np.copyto(diffuse, tissue + in_plane * (with_eca - tissue), where=is_eca)
        mirrors += [(depth, (strength * past * in_plane).astype(np.float32)) for depth, strength in eca_mirrors[:3]]
    beam_db = _beam_db(coarse, anatomy, top, rng)
    if anatomy.calcified:
        calcium = _calcium(coarse, walls, rng)
        diffuse = np.maximum(diffuse, grid.resample(calcium * amplitude(rng.uniform(-3, 6))))
        beam_db -= np.minimum(rng.uniform(2, 25) * coarse.step_mm[1] * calcium.cumsum(axis=0), 35)
    if anatomy.clutter_db is not None:
        streaks = 2.5 * coarse.texture(rng, (rng.uniform(2, 8), rng.uniform(0.3, 1))) + 2 * coarse.texture(rng, (9, 5))
        fading = rng.uniform(0, 2.5) * np.clip(coarse.y - top, 0, 8)
        diffuse = np.hypot(diffuse, grid.resample(amplitude(anatomy.clutter_db + streaks - fading)))
    return Reflectivity(grid, diffuse, mirrors, beam_db)


def _draw_vessel(
    diffuse: Map, grid: Grid, anatomy: Anatomy, walls: Walls, rng: np.random.Generator
) -> list[tuple[NDArray, Map]]:
    """Draw the walls' layers and the lumen into `diffuse`, and return the smooth interfaces."""
    coarse, x = Grid.with_step(grid.size_mm, TISSUE_STEP_MM), grid.x
    top, bottom = (np.interp(coarse.x, x, curve) for curve in (walls.near_ma, walls.ma))

    def fill(top_mm: NDArray, bottom_mm: NDArray, level_db: NDArray, mottle: Map | None = None) -> None:
        rows = slice(*np.searchsorted(grid.y[:, 0], [top_mm.min() - 0.1, bottom_mm.max() + 0.1]))
        y, step = grid.y[rows], grid.step_mm[1]
        share = np.clip((np.minimum(y - top_mm, bottom_mm - y) / step).astype(np.float32) + 0.5, 0, 1)
        value = amplitude(level_db) * (1 if mottle is None else mottle[rows])
        diffuse[rows] += share * (value - diffuse[rows])

    def varying(mean_db: float, spread_db: float = 1.5) -> NDArray:
        return mean_db + spread_db * (wander(rng, x, 16) + 0.6 * wander(rng, x, 4))

    # A smooth interface sends less back to the probe the more it slants.
    slant_db = -rng.uniform(3, 22) * np.minimum(np.gradient(walls.ma, x) ** 2, 0.6)
    lumen_db = rng.uniform(-60, -30)
    lost_db = 22 * anatomy.fading * np.clip(wander(rng, x, 22) + anatomy.fading - 0.8, 0, 1.5)
    adventitia_db = varying(rng.uniform(-6, 1), rng.uniform(0.5, 2.5)) + 0.5 * slant_db
    intima_db = varying(rng.uniform(max(-25, lumen_db + 10), -7), rng.uniform(0.5, 2.2)) + slant_db - lost_db
    intima_db = np.minimum(intima_db, adventitia_db - 1)
    media_db = np.maximum(intima_db - rng.uniform(4, 22), lumen_db)
    near_db = rng.uniform(-12, 1) + 2.5 * wander(rng, x, 14)

    mottle = grid.resample(amplitude(rng.uniform(1, 4) * coarse.texture(rng, (rng.uniform(1.5, 6), 0.35))))
    fill(walls.near_ma - rng.uniform(0.3, 1.1), walls.near_ma + 0.1, adventitia_db + rng.uniform(-7, 1), mottle)
    fill(walls.ma - 0.1, walls.ma + rng.uniform(0.3, 1.4) * (1 + 0.15 * wander(rng, x, 9)), adventitia_db, mottle)
    fill(walls.near_ma, walls.li, media_db + near_db)
    fill(walls.li - 0.1, walls.ma, media_db)
    thickness = walls.ma - walls.li
    intima_mm = np.maximum((thickness - 0.25) * rng.uniform(0.05, 0.8), 0.06) + 0.5 * walls.plaque
    body_db = np.maximum(intima_db - rng.uniform(0, 7) + rng.uniform(-7, 10) * np.minimum(walls.plaque, 1), lumen_db)
    fill(walls.li - 0.1, np.minimum(walls.li + intima_mm, walls.ma - 0.15), body_db, mottle)
    fill(walls.near_li - 0.3 * (walls.near_li - walls.near_ma), walls.near_li + 0.1, intima_db + near_db - 3)
    if anatomy.scattered_plaques:
        near_body_db = np.maximum(intima_db + near_db / 2 + rng.uniform(-9, 6), lumen_db)
        inner_mm = walls.near_li + np.minimum(walls.near_plaque, 0.1)
        fill(walls.near_li - rng.uniform(0.7, 1.1) * walls.near_plaque, inner_mm, near_body_db, mottle)
    fill(walls.near_li, walls.li, np.full_like(x, lumen_db))
    diffuse += grid.resample(_haze(coarse, top, bottom, rng))
    if anatomy.bulb_side and not anatomy.bulb_length_mm and rng.random() < 0.4:
        # A bulb without an end still shows a hint of a flow divider.
        half = np.clip((walls.beyond_bulb_mm - rng.uniform(10, 18)) * 0.3, -1, 1.2)
        divider = walls.near_li + rng.uniform(0.35, 0.65) * (walls.li - walls.near_li)
        fill(divider - half, divider + half, adventitia_db - 4, mottle)

    mirrors = [
        (walls.near_li, amplitude(intima_db + near_db)),
        (walls.li, amplitude(intima_db)),
        (walls.ma, amplitude(adventitia_db + rng.uniform(-9, 1))),
    ]
    if rng.random() < 0.3:
        # A reverberation of the layers above: a faint line in the lumen that must not be taken for the intima.
        ghost = walls.near_li + rng.uniform(0.1, 0.75) * anatomy.lumen_mm + rng.normal(0, 0.03) * (x - x.mean())
        strength = amplitude(intima_db.mean() - rng.uniform(3, 16)) * bump(x, rng.choice(x), rng.uniform(8, 50))
        mirrors.append((ghost, (strength * (ghost < walls.li - 0.7)).astype(np.float32)))
    return mirrors


def _calcium(grid: Grid, walls: Walls, rng: np.random.Generator) -> Map:
    """The share of each sample that is calcium, which lies in lumps inside the plaques."""
    li, far, near_li, near = (
        np.interp(grid.x, walls.x_mm, curve) for curve in (walls.li, walls.plaque, walls.near_li, walls.near_plaque)
    )
    inside = grid.below(li + 0.1) * (1 - grid.below(li + far)) + grid.below(near_li - near) * (
        1 - grid.below(near_li - 0.1)
    )
    return inside * np.clip(3 * (grid.texture(rng, (rng.uniform(1, 4), 0.8)) - rng.uniform(-0.3, 0.9)), 0, 1)


def _haze(grid: Grid, top_mm: NDArray, bottom_mm: NDArray, rng: np.random.Generator) -> Map:
    """Clutter from the layers above; it veils the near wall and fades with depth into the lumen."""
    under_mm = grid.y - top_mm.astype(np.float32)
    haze_db = rng.uniform(-45, -17) - rng.uniform(3, 10) * np.abs(under_mm) + 4 * grid.texture(rng, (6, 0.8))
    return amplitude(haze_db) * (grid.y < bottom_mm)


def _beam_db(grid: Grid, anatomy: Anatomy, top_mm: NDArray, rng: np.random.Generator) -> Map:
    """How much depth, poor contact and shadows weaken the beam."""
    beam = -rng.uniform(0, 1.6) * np.maximum(grid.y - top_mm.mean() - 9, 0) + rng.uniform(0, 2) * wander(
        rng, grid.x, 25
    )
    if rng.random() < 0.25:
        beam -= rng.uniform(8, 35) * bump(grid.x, rng.choice([0, grid.size_mm[0]]), rng.uniform(6, 20))
    if anatomy.shadow:
        depth = np.clip((grid.y - top_mm + rng.uniform(0, 5)) / 1.5, 0, 1)
        beam -= rng.uniform(12, 45) * np.sqrt(bump(grid.x, rng.choice(grid.x), rng.uniform(2, 7))) * depth
    return beam.astype(np.float32)
