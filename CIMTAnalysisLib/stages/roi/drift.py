"""How far a piece of wall has moved between two frames."""

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Picture, Spacing
from CIMTAnalysisLib.geometry import Floats

SEARCH_MM = 4.0
STEP_MM = 0.12
MIN_CORRELATION = 0.3
"""Below it the two frames share no pattern, and the wall is taken not to have moved."""


def clip_drift_px(
    frames: Picture, start: int, end: int, wall_px: Floats, spacing_mm: Spacing, splits: int = 3
) -> Floats:
    """The shift between any two frames. If their speckle no longer matches, it goes through a frame between them."""
    shift = wall_drift_px(frames[start], frames[end], wall_px, spacing_mm)
    if shift.any() or not splits or abs(end - start) < 8:
        return shift
    middle = (start + end) // 2
    first = clip_drift_px(frames, start, middle, wall_px, spacing_mm, splits - 1)
    return first + clip_drift_px(frames, middle, end, wall_px + first, spacing_mm, splits - 1)


def wall_drift_px(reference: Picture, frame: Picture, wall_px: Floats, spacing_mm: Spacing) -> Floats:
    """The [x, y] shift that carries the tissue at and under a far wall from `reference` to `frame`."""
    scale = np.array(spacing_mm)
    low = np.maximum(wall_px.min(axis=0) - (0, 1 + SEARCH_MM) / scale, 0).astype(int)
    high = (wall_px.max(axis=0) + (0, 4 + SEARCH_MM) / scale).astype(int)
    window = np.s_[low[1] : high[1] + 1, low[0] : high[0] + 1]
    extent = np.array(reference[window].shape[::-1])
    size, reach = np.round(extent * scale / STEP_MM).astype(int), round(SEARCH_MM / STEP_MM)
    reach = min(reach, int(size.min()) // 3)
    if reach < 2:
        return np.zeros(2)
    pattern, target = (_detail(picture[window], size.tolist()) for picture in (reference, frame))
    match = cv2.matchTemplate(target, pattern[reach:-reach, reach:-reach], cv2.TM_CCORR_NORMED)
    _, best, _, place = cv2.minMaxLoc(match)
    return (np.array(place) - reach) * extent / size if best >= MIN_CORRELATION else np.zeros(2)


def _detail(crop: Picture, size: list[int]) -> np.ndarray:
    """The pattern along the layers of tissue. The layers themselves are removed, since they match at any shift."""
    small = cv2.resize(crop, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    # Clipped, so that calipers and text, which stay where they are, cannot outweigh the tissue.
    return np.clip(small - cv2.blur(small, (15, 1)), -12, 12)
