"""The trace of a whole clip laid out as one strip, with time along it: the network's input."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import value_indices

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.stages.frames.ecg.search import Frames

VIEW_COUNT = 4
"""A strip shows each column of the trace in this many ways, which `lay_out` describes."""
REACH_PX = 80
"""A strip covers this many rows above and below the trace's middle, at half the resolution."""
CONTEXT_PX = 64
"""A strip runs on this far past the first and last frames, so that a beat at either end is seen whole."""
_OUTSIDE_GREY = 40
"""The network was trained with this grey in the last view as the sign of a column outside the clip."""


@dataclass(frozen=True, eq=False)
class TracePath:
    """Where on the screen, and in which frames, each column of the strip is found."""

    moments: NDArray[np.float64]
    """The time that each column shows, in frames."""
    frames: NDArray[np.int_]
    """The three frames that each view is made from, shaped (view, 3, column)."""
    columns_px: NDArray[np.int_]
    """The screen's column in each of those frames."""
    row_px: int
    present_px: NDArray[np.float64]
    """The screen's column that shows each frame's own moment."""
    is_supported: bool
    """Whether enough of the picture moves along this path for it to be a trace."""

    @property
    def travel_px(self) -> int:
        """The length of trace that the clip covers."""
        return int(np.count_nonzero((self.moments >= 0) & (self.moments <= len(self.present_px) - 1)))


def lay_out(frames: Frames, path: TracePath) -> Picture:
    """The strip along a path, shaped (view, row, column).

    The first three views are medians of their three frames, which drop the marker and thin out moving tissue. The last
    is the range of its frames: what changed as the present passed. From that, the network tells a live trace from a
    frozen one that has something else moving near it.
    """
    top = path.row_px - REACH_PX
    rows = slice(max(0, top), min(len(frames[0]), top + 2 * REACH_PX))
    band = [frame[rows] for frame in frames]
    strip = np.zeros((VIEW_COUNT, 2 * REACH_PX, len(path.moments)), np.uint8)
    for view in range(VIEW_COUNT):
        a, b, c = _gather(band, path.frames[view], path.columns_px[view])
        low, high = np.minimum(a, b), np.maximum(a, b)
        is_median = view < VIEW_COUNT - 1
        values = np.maximum(low, np.minimum(high, c)) if is_median else np.maximum(high, c) - np.minimum(low, c)
        strip[view, rows.start - top : rows.stop - top] = cv2.transpose(values)
    # Past the clip's end a sweep shows an old pass, so the network is told where the clip lies.
    outside = (path.moments < 0) | (path.moments > len(frames) - 1)
    np.maximum(strip[-1], np.uint8(_OUTSIDE_GREY) * outside, out=strip[-1])
    # Of each two rows the brighter is kept, since their mean would halve a thin line's contrast.
    return np.maximum(strip[:, ::2], strip[:, 1::2])


def is_washed_out(strip: Picture) -> bool:
    """Whether tissue is about as bright as the trace along part of it, so that beats may be hidden there."""
    middle = strip[2, REACH_PX // 2 - 10 : REACH_PX // 2 + 10]
    trace_grey = np.median(middle.max(axis=0))
    # In a tenth of the columns, the background around the trace's middle reaches three quarters of the trace's grey.
    return bool(np.mean(np.median(middle, axis=0) > 0.75 * trace_grey) > 0.1)


def network_input(strip: Any) -> Any:
    """A strip scaled to 0 to 1. The square root lifts dim traces. Training passes torch tensors through this too."""
    return (strip / 255) ** 0.5


def _gather(frames: Frames, indices: NDArray, columns_px: NDArray) -> Picture:
    """The given column of each given frame, shaped like `indices` with the rows added last. Off screen it is black."""
    height, width = frames[0].shape
    samples = np.zeros((*indices.shape, height), np.uint8)
    on_screen = np.where((columns_px >= 0) & (columns_px < width), indices, -1)
    for index, wanted in value_indices(on_screen, ignore_value=-1).items():
        samples[wanted] = frames[index].T[columns_px[wanted]]
    return samples
