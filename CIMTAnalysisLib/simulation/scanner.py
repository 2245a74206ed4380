"""From what the tissue reflects to a B-mode picture: speckle, point-spread function, log compression."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from CIMTAnalysisLib.simulation.noise import Map, wander
from CIMTAnalysisLib.simulation.tissue import Grid

LEADING_EDGE_RISES = 1.5
"""The pulse peaks this many rise widths after an interface, which puts the echo's visible edge on the interface."""


@dataclass(frozen=True)
class Scanner:
    rise_mm: float = 0.045
    """The standard deviation of the pulse's leading flank."""
    tail_mm: float = 0.08
    """The same for its trailing flank."""
    beam_mm: float = 0.22
    """The standard deviation of the beam's width."""
    looks: int = 2
    """The number of independent speckle patterns that are averaged, as in compound imaging."""
    noise_db: float = -56.0
    white_db: float = 5.0
    """The echo that shows as white; a lower value is a higher gain."""
    range_db: float = 56.0
    gamma: float = 1.5
    smoothing_mm: float = 0.1
    """The width of the speckle reduction filter, which mostly acts sideways."""
    sharpening: float = 0.0
    black: float = 0.0
    """The grey level of no echo, from 0 to 1."""

    @property
    def echo_mm(self) -> float:
        """The length of an interface's echo, from its leading edge to its trailing edge."""
        return LEADING_EDGE_RISES * (self.rise_mm + self.tail_mm)

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Scanner":
        rise_mm = rng.uniform(0.03, 0.095)
        return cls(
            rise_mm=rise_mm,
            tail_mm=rise_mm * rng.uniform(1.1, 1.9),
            beam_mm=rng.uniform(0.1, 0.4),
            looks=int(rng.choice([1, 1, 2, 3, 4])),
            noise_db=rng.uniform(-65, -38),
            white_db=rng.uniform(1, 14) if rng.random() < 0.88 else rng.uniform(-10, 1),
            range_db=rng.uniform(45, 68),
            gamma=rng.uniform(1.05, rng.choice([2.1, 3.2])),
            smoothing_mm=rng.uniform(0.02, 0.1) if rng.random() < 0.5 else rng.uniform(0.1, 0.5),
            sharpening=max(rng.uniform(-0.8, 0.8), 0),
            black=max(rng.uniform(-0.15, 0.12), 0),
        )


@dataclass(frozen=True)
class Reflectivity:
    grid: Grid
    diffuse: Map
    """The amplitude of the scatterers at each sample."""
    mirrors: list[tuple[NDArray, Map]]
    """Smooth interfaces: the depth in millimetres and the amplitude at each column."""
    beam_db: Map
    """The gain at each place in the picture. It may be on a coarser grid."""


def amplitude(level_db: ArrayLike) -> Map:
    return np.exp(np.asarray(level_db, np.float32) * np.float32(np.log(10) / 20))


def scan(target: Reflectivity, scanner: Scanner, size_px: tuple[int, int], rng: np.random.Generator) -> Map:
    """A picture with grey levels from 0 to 255; each call has new speckle."""
    grid = target.grid
    beam = grid.resample(amplitude(target.beam_db))
    power = np.mean([_look(target, beam, scanner, rng) for _ in range(scanner.looks)], axis=0)
    level = (np.log(power + 1e-9) * np.float32(10 / np.log(10)) - scanner.white_db) / scanner.range_db + 1
    step_x, step_y = grid.step_mm
    level = cv2.GaussianBlur(
        np.maximum(level, 0), (0, 0), scanner.smoothing_mm / step_x, sigmaY=(0.012 + scanner.smoothing_mm / 12) / step_y
    )
    if scanner.sharpening:
        level += scanner.sharpening * (level - cv2.GaussianBlur(level, (0, 0), 0.3 / step_x, sigmaY=0.15 / step_y))
    grey = 255 * (scanner.black + (1 - scanner.black) * cv2.pow(np.clip(level, 0, 1), scanner.gamma))
    grey = cv2.resize(grey, (size_px[0], grid.shape[0]))
    return cv2.resize(grey, size_px, interpolation=cv2.INTER_AREA).astype(np.float32, copy=False)


def _look(target: Reflectivity, beam: Map, scanner: Scanner, rng: np.random.Generator) -> Map:
    """Echo power from one set of scatterers; the two channels are the signal's real and imaginary parts."""
    grid = target.grid
    step_x, step_y = grid.step_mm
    reach = int((LEADING_EDGE_RISES * scanner.rise_mm + 3.5 * scanner.tail_mm) / step_y) + 1
    from_peak = np.arange(reach, -reach - 1, -1) * step_y - LEADING_EDGE_RISES * scanner.rise_mm
    pulse = np.exp(-0.5 * (from_peak / np.where(from_peak < 0, scanner.rise_mm, scanner.tail_mm)) ** 2)
    width = cv2.getGaussianKernel(2 * int(3 * scanner.beam_mm / step_x) + 3, scanner.beam_mm / step_x)

    # Uniform scatterers are quicker to draw than normal ones, and many of them share one resolution cell.
    unit = np.float32(np.sqrt(6 / (np.sum(pulse**2) * np.sum(width**2))))
    strength = np.hypot(target.diffuse * beam, amplitude(scanner.noise_db)) * unit
    field = (rng.random((*grid.shape, 2), np.float32) - 0.5) * strength[..., None]
    for depth_mm, brightness in target.mirrors:
        row = depth_mm / step_y - 0.5
        columns = np.flatnonzero((row >= 0) & (row < grid.shape[0] - 1))
        upper, part = np.divmod(row[columns], 1)
        rows = upper.astype(int)
        phase = rng.uniform(0.3, 2) * wander(rng, grid.x, 6)[columns]
        echo = np.column_stack([np.cos(phase), np.sin(phase)]) * (brightness[columns] * beam[rows, columns])[:, None]
        field[rows, columns] += echo * (1 - part[:, None])
        field[rows + 1, columns] += echo * part[:, None]
    signal = cv2.sepFilter2D(field, -1, width, pulse)
    return (signal[..., 0] ** 2 + signal[..., 1] ** 2).astype(np.float32, copy=False)
