"""A quick search of the whole picture for places where a few marks stand at even steps, one under the other."""

from collections.abc import Iterator

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.stages.ruler.marks import lone_peaks

MIN_TICKS = 4
"""Three marks are evenly spaced by chance too often."""
MIN_TICK_PX = 7
"""One millimetre at the coarsest pixels that can be measured."""
MIN_CONTRAST_GREY = 14
"""JPEG leaves ripples of about this size around text."""
MAX_LINE_PITCH = 0.06
"""Lines of text follow each other more closely than this share of the picture's height."""
_BAND_PX = 4
"""Columns are searched this many at a time, which is about the width of a small tick."""
_STEPS = np.arange(-2, 4)
"""A guess is two marks, at steps 0 and 1. It needs marks at two more of these steps."""
_MAX_CROWDING = 30
"""The contrast around a mark, summed, over its own: about 6 for a tick, 25 with a number beside it, and 50 in text."""
_MIN_SCORE = 0.4
"""For each row of the picture. Four clear ticks along a third of its height score twice as much."""
_MIN_SHARE_OF_BEST = 0.1
"""To save time, guesses that score far below the best one are not followed."""
_MAX_GUESSES = 8
"""This bounds the time. A ruler is nearly always among the first few guesses."""


def guess_columns(contrast: Picture) -> Iterator[tuple[int, int, int]]:
    """The column, the row of one mark and the step of each guess in a map of `end_contrast`, the likeliest first."""
    height_px = len(contrast)
    bands = cv2.transpose(cv2.dilate(contrast, np.ones((1, _BAND_PX + 1), np.uint8))[:, 1::_BAND_PX]).view(np.uint8)
    band, row, strength = lone_peaks(bands, MIN_CONTRAST_GREY)
    is_crowded = cv2.boxFilter(bands, cv2.CV_16U, (13, 9), normalize=False)[band, row] > _MAX_CROWDING * strength
    marks = np.zeros_like(bands)
    marks[band, row] = strength

    # Each mark is paired with the next two in its band, since a number may lie between two ticks. Tissue puts many
    # faint marks between them, so the clear marks are paired among themselves too.
    pairs, clear_pairs = _pairs(np.arange(len(row))), _pairs(np.flatnonzero(strength > 0.4 * marks.max(axis=1)[band]))
    first, second = np.hstack([pairs, clear_pairs[:, clear_pairs[1] - clear_pairs[0] > 2]])
    step = row[second] - row[first]
    is_pair = (band[first] == band[second]) & (step >= MIN_TICK_PX)
    is_pair &= ~(is_crowded[first] & is_crowded[second]) | (step > MAX_LINE_PITCH * height_px)
    pair_band, step = band[first[is_pair]], step[is_pair]
    rows = np.clip(row[first[is_pair]] + step * _STEPS[:, None], 0, height_px - 1)

    # The marks at a pair's steps, give or take two pixels of rounding. Steps beyond the picture have none.
    found = cv2.dilate(marks, np.ones((1, 5), np.uint8))[pair_band, rows] * ((rows > 0) & (rows < height_px - 1))
    weakest = np.sort(found, axis=0)[-MIN_TICKS].astype(float)

    # On a ruler those marks are all there is from the first step to the last. In tissue they are a few among many.
    start, stop = np.searchsorted(band * height_px + row, pair_band * height_px + rows[[0, -1]] + [[-2], [3]])
    energy = np.r_[0, np.cumsum(strength**2)]
    others = np.maximum(energy[stop] - energy[start] - (found.astype(float) ** 2).sum(axis=0), 1)
    purity = 1 - others / (others + (np.minimum(found, 1.5 * weakest) ** 2).sum(axis=0))

    # A band scores by the length that its pure and clear guesses cover, and its best guess stands for it.
    merit = purity**2 * np.sqrt(weakest) * (purity > 0.5)
    scores = np.bincount(pair_band, merit * step, len(bands))
    for best in np.argsort(-scores)[:_MAX_GUESSES]:
        if scores[best] > max(_MIN_SCORE * height_px, _MIN_SHARE_OF_BEST * scores.max()):
            pair = np.argmax(merit * step**0.25 * (pair_band == best))
            x_px = _clearest_column(contrast, int(best) * _BAND_PX + 1, rows[:, pair])
            yield x_px, int(rows[_STEPS == 0, pair][0]), int(step[pair])


def _pairs(indices: np.ndarray) -> np.ndarray:
    """Each index with the next one and with the one after that, as columns."""
    return np.hstack([(indices[:-skip], indices[skip:]) for skip in (1, 2)])


def _clearest_column(contrast: Picture, x_px: int, rows_px: np.ndarray) -> int:
    """The column near `x_px` in which enough of the marks at the given rows are clearest."""
    left = max(0, x_px - _BAND_PX)
    at_rows = cv2.dilate(contrast[:, left : x_px + _BAND_PX + 1], np.ones((5, 1), np.uint8))[rows_px]
    weakest = np.sort(at_rows, axis=0)[-MIN_TICKS]
    clear = np.flatnonzero(weakest >= 0.9 * weakest.max())
    return left + int(clear[len(clear) // 2])
