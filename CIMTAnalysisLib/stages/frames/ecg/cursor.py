"""Following a trace whose present moves right: a sweep, or a marker on a still trace."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, median_filter

from CIMTAnalysisLib.stages.frames.ecg.search import (
    BAND_PX,
    FULL_EVIDENCE,
    Frames,
    Mover,
    evidence_near,
    middle,
    rows_around,
)
from CIMTAnalysisLib.stages.frames.ecg.strip import CONTEXT_PX, REACH_PX, TracePath

_TRACK_REACH_PX = 28
"""The marker is followed within this many rows of the mover, so that a progress bar nearby is left out."""
_MIN_EVIDENCE = 0.55
"""Nearly all markers gather this share of full evidence along their path. Most paths through tissue gather less."""
_WRAP_COST = 1.8
"""A jump back to the left costs more than one frame's full evidence, or else noise could cause one."""
_STALL_COST = 0.6
"""The cost of standing still for one frame, as a share of full evidence."""
_MARKER_REACH_PX, _MARKER_SAMPLES = 56, 24
"""The marker's shape is averaged within this many columns of its edge, over this many frames."""
_WIDEST_MARKER_PX = 26
"""What darkens further behind the edge than this, or than a fast marker's step, is not the marker."""
_THIN_PX = 12
"""A narrower gap may be a black line, which is centred on the present."""
_CLEAR_PX = 44
"""Markers and gaps are narrower than this, so they hide nothing this far from the present."""


def read_cursor(frames: Frames, mover: Mover) -> TracePath:
    bands = evidence_near(frames, mover, _TRACK_REACH_PX)
    rows_px = rows_around(mover.row_px, _TRACK_REACH_PX).start + BAND_PX * (np.arange(bands.shape[1]) + 0.5)
    # A tick that rides on the trace leaves the mover's own rows at each beat, so the other rows count too, but less.
    evidence = 0.6 * bands[:, np.abs(rows_px - mover.row_px) <= BAND_PX].max(axis=1) + 0.4 * bands.max(axis=1)
    edge_px = _follow(evidence, mover.speed_px)
    # The path may miss a thin marker by two pixels.
    on_path = maximum_filter1d(evidence, 5)[np.arange(len(evidence)), edge_px[1:].astype(int)]
    is_supported = on_path.mean() >= _MIN_EVIDENCE * FULL_EVIDENCE
    steps = np.diff(edge_px)
    passes = np.split(np.arange(len(frames)), np.flatnonzero(steps < 0) + 1)
    speed_px = max(float(steps[steps >= 0].mean()), 0.3)  # The floor keeps a stalled path's strip finite.
    offset_px, row_px = _marker(frames, edge_px, mover.row_px, speed_px)
    present_px = np.concatenate([_smooth(edge_px[indices], speed_px) for indices in passes]) + offset_px
    pieces = [_read_pass(indices, present_px[indices], speed_px, len(frames)) for indices in passes]
    moments, views, columns_px = (np.concatenate(part, axis=-1) for part in zip(*pieces, strict=True))
    # The last view is made of the three frames in which the marker's edge passes each column.
    passing = np.ceil(moments + offset_px / speed_px - 0.5) + np.array([[-1], [0], [1]])
    views = np.clip([*views, passing], 0, len(frames) - 1).astype(int)
    return TracePath(moments, views, np.broadcast_to(columns_px, views.shape), row_px, present_px, is_supported)


def _follow(evidence: NDArray, speed_px: float) -> NDArray:
    """The column of the brightening edge in each frame: the best path (Viterbi) that keeps near the speed or wraps."""
    scores = _blurred(evidence.astype(np.float32), speed_px)
    # Blurring dims a thin marker, so scores are relative to the usual frame's best, unless that is mere noise.
    scores /= max(np.median(scores.max(axis=1)), FULL_EVIDENCE / 10)
    steps = np.arange(int(2 * speed_px + 2), -1, -1)
    costs = (_STALL_COST * (steps / speed_px - 1) ** 2).astype(np.float32)
    padded = np.full(scores.shape[1] + steps[0], -np.inf, np.float32)
    origins = sliding_window_view(padded, scores.shape[1])
    for previous, current in pairwise(scores):
        padded[steps[0] :] = previous
        wrapped = np.maximum.accumulate(previous[::-1])[::-1] - _WRAP_COST
        current += np.maximum((origins - costs[:, None]).max(axis=0), wrapped)
    path = [int(scores[-1].argmax())]
    for previous in scores[-2::-1]:
        padded[steps[0] :] = previous
        stepped, wrapped = origins[:, path[-1]] - costs, previous[path[-1] :] - _WRAP_COST
        path.append(path[-1] + int(wrapped.argmax() if wrapped.max() > stepped.max() else -steps[stepped.argmax()]))
    # The first frame has no frame before it to brighten from, so its edge is extrapolated.
    return np.array([path[-1] - speed_px, *path[::-1]])


def _blurred(rows: NDArray, speed_px: float) -> NDArray:
    """Each row blurred so that an edge as wide as one frame's step peaks in its middle."""
    return cv2.GaussianBlur(rows, (0, 1), max(0.7, speed_px / 3))


def _smooth(edge_px: NDArray, speed_px: float) -> NDArray:
    line = speed_px * np.arange(len(edge_px))
    return line + median_filter(edge_px - line, 5, mode="mirror")


def _marker(frames: Frames, edge_px: NDArray, row_px: int, speed_px: float) -> tuple[float, int]:
    """How far the present lies to the right of the brightening edge, and the middle row of that edge."""
    rows, reach = rows_around(row_px, REACH_PX), _MARKER_REACH_PX
    changes = np.zeros((2, len(frames[0]), 2 * reach + 1), np.float32)
    for index in np.unique(np.linspace(1, len(frames) - 1, _MARKER_SAMPLES).astype(int)):
        left = int(edge_px[index]) - reach
        before, after = (frame[rows, max(0, left) : left + 2 * reach + 1] for frame in frames[index - 1 : index + 1])
        window = changes[:, rows, max(0, -left) :][..., : after.shape[1]]
        # Rises and falls are capped, so that one flash of tissue or flow cannot outweigh a dim marker.
        window += np.minimum([cv2.subtract(after, before), cv2.subtract(before, after)], np.float32(64)) ** 2
    # Tissue changes alike at every distance from the marker, so taking off each row's usual change removes it.
    changes = np.maximum(changes - 2 * np.median(changes, axis=2, keepdims=True), 0)
    near = slice(reach - int(speed_px / 2) - 1, reach + int(speed_px / 2) + 2)
    activity = changes[0, :, near].sum(axis=1)
    # The marker's other edge is sought only in and near the rows of its brightening edge.
    is_marker_row = maximum_filter1d(activity > 0.1 * activity.max(), 9)
    rise, fall = _blurred(is_marker_row @ changes, speed_px)
    fall[: max(0, reach - int(max(_WIDEST_MARKER_PX, 1.3 * speed_px)))] = 0
    # Little darkens on a sweep that writes on an empty screen, which is the same as a very wide gap.
    fall_px = fall.argmax() - reach if fall.max() > 0.3 * rise[near].max() else reach
    # The middle of the brightening edge is half a step old. A bright marker darkens behind that edge, and the present
    # is its centre. A gap darkens ahead, and the present is its near end, or a little further on if the gap is thin.
    offset_px = speed_px / 2 + (min(fall_px / 2, speed_px / 4) if fall_px < max(_THIN_PX, 1.5 * speed_px) else 0)
    return float(offset_px), middle(activity) or row_px


def _read_pass(indices: NDArray, present_px: NDArray, speed_px: float, count: int) -> tuple[NDArray, NDArray, NDArray]:
    """The moments, the frames of three views, and the screen's columns, for one pass across the screen."""
    # The jump back to the left falls anywhere between two frames, so each pass is read one step further at both ends.
    early = CONTEXT_PX / speed_px if indices[0] == 0 else 1
    late = CONTEXT_PX / speed_px if indices[-1] == count - 1 else 1
    known_px = np.r_[present_px[0] - early * speed_px, present_px, present_px[-1] + late * speed_px]
    columns_px = np.arange(round(known_px[0]), round(known_px[-1]) + 1)
    moments = np.interp(
        columns_px, np.maximum.accumulate(known_px), np.r_[indices[0] - early, indices, indices[-1] + late]
    )
    lags = np.array([[1], [2], [3]]) * max(1, _CLEAR_PX / 3 / speed_px)
    # Before the present arrives, a still trace shows the same beats as afterwards, and a sweep shows older ones.
    before = np.floor(moments - 2 * lags)
    # The second view stays within the pass, since some scanners clear the trace when they start the next.
    soon = np.minimum(np.ceil(moments + lags / 2), indices[-1])
    # By the third view, the marker has left even the pass's last columns.
    later = np.ceil(moments + lags + lags[1])
    return moments, np.stack([before, soon, later]), columns_px
