"""Whole simulated clips: a pulsating artery on a scanner's screen, under an ECG."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Clip, Picture, Region, Spacing, to_grey
from CIMTAnalysisLib.geometry import Floats, at_columns, point_distances, polyline_distance
from CIMTAnalysisLib.simulation.anatomy import Anatomy
from CIMTAnalysisLib.simulation.ecg import formula_ecg
from CIMTAnalysisLib.simulation.ecg_overlay import EcgStyle, draw_ecg
from CIMTAnalysisLib.simulation.motion import animate, pulse_wave
from CIMTAnalysisLib.simulation.noise import wander
from CIMTAnalysisLib.simulation.scanner import Scanner
from CIMTAnalysisLib.simulation.screen import draw_furniture
from CIMTAnalysisLib.simulation.still import WallTruth, simulate_still

WINDOW = (0.1, 0.07, 0.93, 0.87)
"""The ultrasound picture's left, top, right and bottom, as shares of the screen."""


@dataclass(frozen=True, eq=False)
class Simulated:
    """A clip with its exact truth. The near wall is given at the trailing edges of its echoes, where it is measured."""

    clip: Clip
    euf_indices: tuple[int, ...]
    distension_mm: float
    _resting: WallTruth
    _shifts_px: Floats
    _widening_px: Floats

    def wall(self, index: int) -> WallTruth:
        return self._resting.moved(self._shifts_px[index], self._widening_px[index])

    def imt_mm(self, index: int, columns_px: tuple[float, float]) -> float:
        wall = self.wall(index)
        return polyline_distance(self._between(wall.li_px, columns_px), self._between(wall.ma_px, columns_px))

    def lumen_diameter_mm(self, index: int, columns_px: tuple[float, float]) -> float:
        wall = self.wall(index)
        return float(point_distances(self._between(wall.li_px, columns_px), wall.near_li_px * self._spacing_mm).mean())

    @property
    def _spacing_mm(self) -> Spacing:
        return self.clip.regions[0].spacing_mm

    def _between(self, curve_px: Floats, columns_px: tuple[float, float]) -> Floats:
        return at_columns(curve_px, np.linspace(*columns_px, 100)) * self._spacing_mm


def simulate_clip(
    seed: int,
    frame_count: int = 100,
    size_px: tuple[int, int] = (800, 600),
    spacing_mm: Spacing = (0.06, 0.06),
    frame_rate_hz: float = 30.0,
    ecg: bool = True,
    scanner: Scanner | None = None,
    heart_rate_bpm: float | None = None,
    drift_mm: float = 0.15,
    **anatomy: Any,
) -> Simulated:
    """A clip of a scan that a sonographer would keep. Keywords are fields of `Anatomy`; the seed draws the rest."""
    rng = np.random.default_rng(seed)
    shape = replace(_ordinary_anatomy(rng), **anatomy)
    left, top, right, bottom = (np.array(WINDOW) * (size_px * 2)).astype(int).tolist()
    window_px = right - left, bottom - top
    takes, wall = simulate_still(rng, shape, [scanner or Scanner()] * min(frame_count, 2), window_px, spacing_mm)

    times_s = np.arange(frame_count) / frame_rate_hz
    beat_s = 60 / (heart_rate_bpm or rng.uniform(58, 80))
    r_times_s = beat_s * (rng.uniform(0.15, 0.5) - 2 + np.cumsum(rng.normal(1, 0.02, int(times_s[-1] / beat_s) + 5)))
    moving = frame_count > 1
    widening_px = moving * shape.distension_mm / spacing_mm[1] * pulse_wave(times_s, r_times_s)
    shifts_px = moving * drift_mm * np.column_stack([wander(rng, times_s, 7), wander(rng, times_s, 7)]) / spacing_mm

    screen = np.zeros(size_px[::-1], np.uint8)
    draw_furniture(screen, (left, top, right, bottom), spacing_mm[1], rng)
    frames = np.repeat(screen[None], frame_count, axis=0)
    for frame, picture in zip(frames, animate(takes, wall, widening_px, shifts_px, rng), strict=True):
        frame[top:bottom, left:right] = picture
    regions = (Region(left, top, right, bottom, spacing_mm),)
    clip = Clip(frames, f"simulated-{seed}", regions, times_s if moving else None)
    if ecg and moving:
        clip = _under_ecg(clip, times_s, r_times_s)

    eufs = np.round(r_times_s * frame_rate_hz).astype(int)
    indices = tuple(eufs[(eufs >= 0) & (eufs < frame_count)].tolist()) if moving else (0,)
    # The walls move up and down, and a diameter is taken square to them.
    distension_mm = shape.distension_mm * float(np.cos(np.radians(shape.tilt_deg)))
    resting = wall.at_trailing_edges(scanner or Scanner(), spacing_mm).moved((left, top))
    return Simulated(clip, indices, distension_mm, resting, shifts_px, widening_px)


def sample_clip() -> Simulated:
    """The clip of the demo and of Slicer's sample: three beats, a bulb on the left and a vein above."""
    sample = simulate_clip(
        7,
        72,
        (720, 560),
        heart_rate_bpm=72,
        imt_mm=0.65,
        tilt_deg=-4,
        bulb_side=-1,
        bulb_share=0.33,
        vein=True,
        depth=0.56,
    )
    return replace(sample, clip=replace(sample.clip, source="simulated-carotid"))


def _ordinary_anatomy(rng: np.random.Generator) -> Anatomy:
    return Anatomy(
        imt_mm=rng.uniform(0.45, 1.0),
        lumen_mm=rng.uniform(5.2, 7.5),
        depth=rng.uniform(0.45, 0.58),
        tilt_deg=rng.normal(0, 5),
        sag_mm=rng.normal(0, 0.6),
        bulb_side=int(rng.choice([-1, 0, 1])),
        bulb_share=rng.uniform(0.25, 0.45),
        vein=rng.random() < 0.4,
        distension_mm=rng.uniform(0.3, 0.7),
    )


def _under_ecg(clip: Clip, times_s: Floats, r_times_s: Floats) -> Clip:
    rgb: Picture = np.empty((*clip.frames.shape, 3), np.uint8)
    for grey, colour in zip(clip.frames, rgb, strict=True):
        cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB, colour)
    draw_ecg(rgb, times_s, formula_ecg(r_times_s, float(times_s[-1])), EcgStyle())
    return replace(clip, frames=to_grey(rgb), colour=rgb.__getitem__)
