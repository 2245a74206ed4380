"""Frames of any type and colour model become 8-bit grey, in one way for files and for Slicer's volumes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip.limits import damaged
from CIMTAnalysisLib.clip.model import Picture
from CIMTAnalysisLib.threads import in_threads

Frame = NDArray[Any]
"""Shaped (row, column) or (row, column, channel), with channels grey, grey and alpha, RGB or RGBA."""
Window = tuple[float, float]
"""The stored value that becomes black, and the number of grey levels per stored unit above it."""

# Interpolation leaves values a little outside their range; that must not change the scale.
OVERSHOOT = 0.1


def to_grey(frames: Sequence[Frame] | Frame) -> Picture:
    """Convert frames of any numeric type, grey or colour, to the 8-bit grey that a `Clip` holds.

    Parameters
    ----------
    frames : array or sequence of arrays
        Each frame is shaped (row, column) or (row, column, channel). The channels are grey, grey and alpha, RGB or
        RGBA. Values from 0 to 1 are multiplied by 255. Values above 255 are divided by one power of two, which is
        the same for all frames.

    Returns
    -------
    numpy.ndarray
        A new array of type uint8, shaped (frame, row, column).

    Examples
    --------
    >>> to_grey(np.ones((30, 480, 640, 3))).shape
    (30, 480, 640)
    """
    return gather_grey(len(frames), frames.__getitem__)


def to_rgb(frame: Frame) -> Picture:
    """One frame as 8-bit RGB."""
    frame = _without_alpha(frame)
    frame = _to_8_bit(frame, _window(*_extremes(frame))) if frame.dtype != np.uint8 else frame
    return np.dstack([frame] * 3) if frame.ndim == 2 else np.ascontiguousarray(frame)


def is_colour(frame: Frame) -> bool:
    return _without_alpha(frame).ndim == 3


def gather_grey(count: int, decode: Callable[[int], Frame], in_order: bool = False) -> Picture:
    """Decode frames on several threads into one grey array. Each thread holds only one frame in colour."""
    import cv2

    first = decode(0)
    grey = np.empty((count, *first.shape[:2]), np.uint8)

    def store(index: int) -> None:
        frame = decode(index) if index else first
        if frame.shape[:2] != first.shape[:2] or frame.dtype != first.dtype:
            raise damaged(f"frame {index} differs from the first in size or type")
        frame = _without_alpha(frame)
        if frame.dtype != np.uint8:
            frame = _to_8_bit(frame, window)
        grey[index] = frame if frame.ndim == 2 else cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)

    each = map if in_order else in_threads
    if first.dtype != np.uint8:
        lows, highs = zip(*each(lambda index: _extremes(_without_alpha(decode(index))), range(count)), strict=True)
        window = _window(min(lows), max(highs))
    list(each(store, range(count)))
    return grey


def _without_alpha(frame: Frame) -> Frame:
    if frame.ndim == 2:
        return frame
    return frame[..., :3] if frame.shape[2] >= 3 else frame[..., 0]


def _extremes(frame: Frame) -> tuple[float, float]:
    values = frame[np.isfinite(frame)] if frame.dtype.kind == "f" else frame
    return float(values.min(initial=0)), float(values.max(initial=0))


def _window(low: float, high: float) -> Window:
    """Scale by a power of two, so that an 8-bit picture saved in a wider type comes back as it was."""
    black = low if -low > OVERSHOOT * high else 0.0
    span = high - black
    if span <= 1 + OVERSHOOT:
        return black, 255.0
    if span <= 255 * (1 + OVERSHOOT):
        return black, 1.0
    return black, 2.0 ** (8 - math.ceil(math.log2(span + 1)))


def _to_8_bit(frame: Frame, window: Window) -> Picture:
    black, gain = window
    levels = (np.nan_to_num(frame.astype(np.float32), posinf=black, neginf=black) - black) * gain
    # Programs widen 8 bits to 16 by multiplying by 256 or by 257. Rounding down undoes both.
    return np.clip(np.floor(levels) if gain < 1 else np.rint(levels), 0, 255).astype(np.uint8)
