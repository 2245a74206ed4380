"""Where on the screen something travels sideways at a steady speed.

On a live ECG, a cursor or a gap moves right, or the beats scroll left. Tissue only moves to and fro. The sign of
movement is a pixel that brightens between two frames: a marker or a gap then has one edge to follow, not two.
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
"""To save time, rows are pooled into bands of this height."""
FULL_EVIDENCE = 31
"""The most evidence that one frame can give. With this scale, the sum over a run of frames fits in a byte."""
_RUN_FRAMES, _RUN_COUNT = 8, 6
"""A few short runs of frames are searched, so that the time does not grow with the clip's length."""
_CELL_PX = 2
"""To save time, the search pools this many columns."""
_SPEEDS_PX = np.concatenate([np.arange(0.6, 6, 0.3), np.arange(6, 30, 0.7), np.arange(30, 56)])
"""From a small trace at a high frame rate to a wide one at 8 frames per beat, in steps that follow a thin line."""
_MIN_STEADINESS = 0.12
"""A share of full evidence. Following anything weaker only costs time."""
_TRACE_BANDS = 9
"""The tallest trace fills this many pairs of bands."""
_APART_PX = 16
"""Things that move the same way within this many rows are one mover, or within three times as many at one speed."""
_MAX_MOVERS = 3
"""Besides the ECG, a progress bar and a Doppler spectrum may move."""
_BESIDE_PX = 160
"""A marker is compared with this many columns around it, of which it fills only a few."""


@dataclass(frozen=True)
class Mover:
    """Something that travels sideways along a row of the screen."""

    row_px: int
    speed_px: float
    """Pixels per frame, positive to the right."""


def find_movers(frames: Frames) -> list[Mover]:
    """The likeliest few movers, best first."""
    length = min(_RUN_FRAMES, len(frames) - 1)
    count = min(_RUN_COUNT, -(-(len(frames) - 1) // length))
    starts = np.linspace(0, len(frames) - 1 - length, count).astype(int)
    rises = np.concatenate([_brightening(frames[start : start + length + 1]) for start in starts])
    cells = _evidence(np.maximum(rises[..., :-1:_CELL_PX], rises[..., 1::_CELL_PX]), _CELL_PX)
    # The evidence is spread a little, since a trace wanders between bands and no tried speed is exactly right.
    cells = np.stack([cv2.dilate(picture, np.ones((3, 2), np.uint8))[::2] for picture in cells])
    speeds = np.concatenate([_SPEEDS_PX, -_SPEEDS_PX])
    totals = _best_totals(cells.reshape(count, length, *cells.shape[1:]), speeds / _CELL_PX) / (length * FULL_EVIDENCE)
    # A flash or noise scores at every speed, and a drifting picture scores in more bands than a trace can fill.
    steadiness = totals - np.median(totals, axis=0)
    steadiness -= np.sort(steadiness, axis=1)[:, :-_TRACE_BANDS].max(axis=1, initial=0, keepdims=True)
    rows_px = (2 * np.arange(steadiness.shape[1]) + 0.5) * BAND_PX
    movers: list[Mover] = []
    while len(movers) < _MAX_MOVERS and steadiness.max() > _MIN_STEADINESS:
        # A tall marker scores alike in several bands, and a wide one at several speeds. The middle ones are taken.
        by_band = steadiness.max(axis=0)
        band = np.where(by_band > 0.9 * by_band.max(), cv2.GaussianBlur(by_band[None], (0, 1), 1.5)[0], -1).argmax()
        ratios = speeds / speeds[steadiness[:, band].argmax()]
        alike = (ratios > 0) & (steadiness[:, band] > 0.93 * by_band[band])
        movers.append(Mover(int(rows_px[band]), float(speeds[alike].mean())))
        reach_px = np.where(np.abs(ratios - 1) < 0.1, 3 * _APART_PX, _APART_PX)
        steadiness[(ratios > 0)[:, None] & (np.abs(rows_px - rows_px[band]) <= reach_px[:, None])] = 0
    return movers


def evidence_near(frames: Frames, mover: Mover, reach_px: int) -> Picture:
    """The evidence of movement in the rows around a mover, shaped (frame, band, column), from the second frame on."""
    return _evidence(_brightening([frame[rows_around(mover.row_px, reach_px)] for frame in frames]))


def rows_around(row_px: int, reach_px: int) -> slice:
    return slice(max(0, row_px - reach_px), row_px + reach_px)


def middle(activity: NDArray) -> int:
    """The middle of the active part of a profile, or 0 if nothing is active."""
    # Faint activity is noise. The square root keeps a trace's baseline from outweighing its beats.
    weights = np.sqrt(activity) * (activity > 0.08 * activity.max())
    return round(weights @ np.arange(len(weights)) / (weights.sum() or 1))


def _brightening(frames: Frames) -> Picture:
    """The largest rise in grey from each frame to the next within each band, shaped (frame, band, column)."""
    bands, width = len(frames[0]) // BAND_PX, frames[0].shape[1]
    rises = np.empty((len(frames) - 1, bands, width), np.uint8)
    for rise, (before, after) in zip(rises, pairwise(frames), strict=True):
        cv2.subtract(after, before)[: bands * BAND_PX].reshape(bands, BAND_PX, width).max(axis=1, out=rise)
    return rises


def _evidence(rises: Picture, column_px: int = 1) -> Picture:
    """How far each rise stands above the usual level, at its place over time and beside it in its frame.

    Evidence starts at twice that level and is full at four times. On a black background, where the level is 0,
    it starts above the 3 grey levels that compression adds and is full 24 grey levels higher.
    """
    usual = cv2.blur(cv2.reduce(rises.reshape(len(rises), -1), 0, cv2.REDUCE_AVG).reshape(rises.shape[1:]), (5, 1))
    beside = cv2.blur(rises.reshape(-1, rises.shape[2]), (_BESIDE_PX // column_px, 1))
    level = np.maximum(beside.reshape(rises.shape), usual).reshape(beside.shape)
    excess = cv2.addWeighted(rises.reshape(level.shape), 1, level, -2, -3)
    ratio = cv2.divide(excess, cv2.convertScaleAbs(level, alpha=2, beta=24), scale=FULL_EVIDENCE)
    return np.minimum(ratio, FULL_EVIDENCE).reshape(rises.shape)


def _best_totals(runs: Picture, speeds: NDArray) -> NDArray:
    """For each speed and band, the evidence along the best straight path of a run, averaged over the runs."""
    count, length, bands, width = runs.shape
    shifts = np.rint(speeds[:, None] * (np.arange(length) - length // 2)).astype(int)
    margin = int(np.abs(shifts).max())
    # For speed, all the rows of a frame are laid end to end, so that shifting them is one contiguous slice.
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
