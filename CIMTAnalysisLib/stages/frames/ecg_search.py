"""Where on the screen something travels sideways at a steady speed.

Every live ECG does that: a cursor or a gap moves right, or the beats scroll left. Tissue only moves to and fro.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Picture

Frames = Sequence[Picture]
BAND_PX = 8
"""Rows are pooled into bands of this height."""
FULL_EVIDENCE = 31
"""The evidence of a run of frames then adds up within a byte."""
_RUN_FRAMES = 8
_RUN_COUNT = 6
_CELL_PX = 2
# From a small trace at a high frame rate to a wide one at 8 frames a beat; dense enough to follow a thin line.
_SPEEDS_PX = np.concatenate([np.arange(0.6, 6, 0.3), np.arange(6, 30, 0.7), np.arange(30, 56)])
_MIN_STEADINESS = 0.12
_APART_PX = 16
_TRACE_BANDS = 9
_MAX_MOVERS = 3


@dataclass(frozen=True)
class Mover:
    row_px: int
    speed_px: float
    """Pixels a frame, positive to the right."""


def find_movers(frames: Frames) -> list[Mover]:
    """The likeliest few, best first. A handful of short runs is searched, however long the clip."""
    length = min(_RUN_FRAMES, len(frames) - 1)
    count = min(_RUN_COUNT, -(-(len(frames) - 1) // length))
    starts = np.linspace(0, len(frames) - 1 - length, count).astype(int)
    rises = np.concatenate([brightening(frames[start : start + length + 1]) for start in starts])
    cells = evidence(np.maximum(rises[..., :-1:_CELL_PX], rises[..., 1::_CELL_PX]), _CELL_PX)
    # A trace wanders over neighbouring bands, and a speed is only near the true one.
    cells = np.stack([cv2.dilate(picture, np.ones((3, 2), np.uint8))[::2] for picture in cells])
    runs = cells.reshape(count, length, *cells.shape[1:])
    speeds = np.concatenate([_SPEEDS_PX, -_SPEEDS_PX])
    totals = _best_totals(runs, speeds / _CELL_PX) / (length * FULL_EVIDENCE)
    # What scores at every speed is a flash or noise.
    steadiness = totals - np.median(totals, axis=0)
    # What scores in more bands than a trace can fill is the picture drifting.
    steadiness -= np.sort(steadiness, axis=1)[:, :-_TRACE_BANDS].max(axis=1, initial=0, keepdims=True)
    rows_px = (2 * np.arange(steadiness.shape[1]) + 0.5) * BAND_PX
    movers: list[Mover] = []
    while len(movers) < _MAX_MOVERS and steadiness.max() > _MIN_STEADINESS:
        # Of the bands that a tall marker fills, the middle one.
        by_band = steadiness.max(axis=0)
        band = np.where(by_band > 0.9 * by_band.max(), cv2.GaussianBlur(by_band[None], (0, 1), 1.5)[0], -1).argmax()
        best = steadiness[:, band].argmax()
        # A wide marker scores alike over a range of speeds.
        alike = (steadiness[:, band] > 0.93 * steadiness[best, band]) & (np.abs(speeds / speeds[best] - 1) < 0.8)
        movers.append(Mover(int(rows_px[band]), float(speeds[alike].mean())))
        # A neighbour at another speed is another thing, such as a progress bar under the trace.
        reach_px = np.where(np.abs(speeds / speeds[best] - 1) < 0.1, 3 * _APART_PX, _APART_PX)
        steadiness[(speeds * speeds[best] > 0)[:, None] & (np.abs(rows_px - rows_px[band]) <= reach_px[:, None])] = 0
    return movers


def brightening(frames: Frames) -> Picture:
    """The largest rise from each frame to the next in each band, shaped (frame, band, column).

    Rises alone, since a marker or a gap then has one edge and not two.
    """
    bands, width = len(frames[0]) // BAND_PX, frames[0].shape[1]
    rises = np.empty((len(frames) - 1, bands, width), np.uint8)
    for rise, (before, after) in zip(rises, pairwise(frames), strict=True):
        cv2.subtract(after, before)[: bands * BAND_PX].reshape(bands, BAND_PX, width).max(axis=1, out=rise)
    return rises


def evidence(rises: Picture, column_px: int = 1) -> Picture:
    """How far each rise stands above what is usual at its place and beside it, up to `FULL_EVIDENCE`."""
    usual = cv2.blur(cv2.reduce(rises.reshape(len(rises), -1), 0, cv2.REDUCE_AVG).reshape(rises.shape[1:]), (5, 1))
    beside = cv2.blur(rises.reshape(-1, rises.shape[2]), (160 // column_px, 1))
    level = np.maximum(beside.reshape(rises.shape), usual).reshape(beside.shape)
    excess = cv2.addWeighted(rises.reshape(level.shape), 1, level, -2, -3)
    ratio = cv2.divide(excess, cv2.convertScaleAbs(level, alpha=2, beta=24), scale=FULL_EVIDENCE)
    return np.minimum(ratio, FULL_EVIDENCE).reshape(rises.shape)


def evidence_near(frames: Frames, mover: Mover, reach_px: int) -> Picture:
    """The evidence in the rows around a mover, from the second frame on."""
    return evidence(brightening([frame[rows_around(mover.row_px, reach_px)] for frame in frames]))


def rows_around(row_px: int, reach_px: int) -> slice:
    return slice(max(0, row_px - reach_px), row_px + reach_px)


def middle(activity: NDArray) -> int:
    """The middle of the active part of a profile, or 0 without one. The root lets the beats count."""
    weights = np.sqrt(activity) * (activity > 0.08 * activity.max())
    return round(weights @ np.arange(len(weights)) / (weights.sum() or 1))


def _best_totals(runs: Picture, speeds: NDArray) -> NDArray:
    """For each speed and band, the evidence along the best straight path of a run, averaged over the runs."""
    count, length, bands, width = runs.shape
    shifts = np.rint(speeds[:, None] * (np.arange(length) - length // 2)).astype(int)
    margin = int(np.abs(shifts).max())
    # With the rows end to end, a shift of all of them is one contiguous slice.
    lines = np.zeros((length, count * bands + 2, width + margin), np.uint8)
    lines[:, 1:-1, :width] = runs.transpose(1, 0, 2, 3).reshape(length, -1, width)
    first, size = width + margin, count * bands * (width + margin)
    totals = np.empty((len(speeds), count * bands), np.uint8)
    for best, path in zip(totals, shifts.tolist(), strict=True):
        total = np.zeros(size, np.uint8)
        for line, shift in zip(lines.reshape(length, -1), path, strict=True):
            total += line[first + shift : first + shift + size]
        total.reshape(count * bands, -1).max(axis=1, out=best)
    return totals.reshape(len(speeds), count, bands).mean(axis=1)
