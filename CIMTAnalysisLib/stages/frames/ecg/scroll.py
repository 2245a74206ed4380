"""Following a trace that scrolls left. Its present is its right end."""

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.stages.frames.ecg.search import BAND_PX, Frames, Mover, evidence_near, middle, rows_around
from CIMTAnalysisLib.stages.frames.ecg.strip import CONTEXT_PX, REACH_PX, TracePath

_LAGS = np.array([[1, 1, 1], [0, 1, 2], [1, 3, 5], [0, 1, 2]])[..., None]
"""How many frames after a column appears each view reads it. Short lags keep an error in the speed under a pixel."""
_MATCH_LAG, _MATCH_FRAMES = 6, 120
"""The speed is measured between frames this far apart. To save time, only this many frames are used."""
_FAINTEST_SHARE = 0.06
"""Over bright tissue, as little as this of a trace's evidence is found again where it has moved to."""
_MIN_MOVED_RATIO, _MIN_MOVED_SHARE = 3, 0.27
"""The evidence that moves must reach this multiple of that which stays, and this share of all of it.

A wall that beats in place looks like a trace once it is laid out, but little of its change moves sideways.
"""


def read_scroll(frames: Frames, mover: Mover) -> TracePath:
    evidence = evidence_near(frames[:_MATCH_FRAMES], mover, REACH_PX)
    lag = min(_MATCH_LAG, len(evidence) // 2)
    # The search gives the speed only roughly.
    expected_px = -mover.speed_px * lag
    shifts = range(max(1, int(expected_px / 1.5)), min(int(1.5 * expected_px) + 2, evidence.shape[2]))
    shift_px = max(shifts, key=lambda shift: _match(evidence, lag, shift), default=1)
    speed_px = shift_px / lag

    departed, arrived = evidence[:-lag, :, shift_px:], evidence[lag:, :, :-shift_px]
    carried = np.minimum(departed, arrived)
    parts = carried, np.minimum(evidence[:-lag], evidence[lag:]), evidence[lag:]
    moved, stayed, everything = (part.sum(axis=(0, 2), dtype=float) for part in parts)
    # Each band counts by how much more moves in it than stays.
    weights = np.maximum(moved - stayed, 0)
    is_supported = weights @ moved > max(_MIN_MOVED_RATIO * weights @ stayed, _MIN_MOVED_SHARE * weights @ everything)
    row_px = rows_around(mover.row_px, REACH_PX).start + middle(np.repeat(weights, BAND_PX))
    # The trace ends at the last column that strokes come from. What arrives from beyond it was not on the screen yet.
    # Pairing each frame with the wrong partner shows what tissue gives by chance.
    mispaired = np.minimum(np.roll(departed, 3, axis=0), arrived)
    seen, by_chance, due = (weights @ part.sum(axis=0, dtype=np.int32) for part in (carried, mispaired, arrived))
    end_px = shift_px + float(np.cumsum(seen - by_chance - _FAINTEST_SHARE * due).argmax())

    moments = np.arange(-CONTEXT_PX, speed_px * (len(frames) - 1) + CONTEXT_PX) / speed_px
    views = np.minimum(np.ceil(np.maximum(moments, 0)).astype(int) + _LAGS, len(frames) - 1)
    columns_px = np.rint(end_px - speed_px * (views - moments)).astype(int)
    columns_px[-1] = columns_px[-1, 1]  # The last view shows the change at one place on the screen.
    return TracePath(moments, views, columns_px, row_px, np.full(len(frames), end_px), is_supported)


def _match(evidence: NDArray, lag: int, shift_px: int) -> float:
    """How much of the evidence turns up again `lag` frames later and `shift_px` to the left."""
    rows, later = evidence.reshape(-1, evidence.shape[2]), lag * evidence.shape[1]
    return cv2.sumElems(cv2.min(rows[:-later, shift_px:], rows[later:, :-shift_px]))[0]
