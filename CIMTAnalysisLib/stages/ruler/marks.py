"""How much each pixel looks like part of a tick on a vertical ruler."""

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.geometry import Floats

MARK_REACH_PX = 4
"""A tick reaches at most this far above and below its middle."""
_TALLER_THAN_TEXT = np.ones((21, 1), np.uint8)
_EITHER_SIDE = np.array([[1, 0, 0, 0, 0, 0, 0, 0, 1]], np.uint8)
_BEFORE_AND_AFTER = np.array([[1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1]], np.uint8)
_WITHIN_A_MARK = np.ones((1, 2 * MARK_REACH_PX + 1), np.uint8)


def short_marks(picture: Picture) -> Picture:
    """The picture without its background and its long vertical lines, such as a line that joins the ticks."""
    return cv2.morphologyEx(picture, cv2.MORPH_TOPHAT, _TALLER_THAN_TEXT).view(np.uint8)


def end_contrast(marks: Picture) -> Picture:
    """How much brighter a pixel is than its left or right side. A tick ends abruptly, and layers of tissue do not."""
    return cv2.subtract(marks, cv2.erode(marks, _EITHER_SIDE)).view(np.uint8)


def lone_peaks(profiles: Picture, least: float) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """The profile, index and height of each peak that stands at least `least` above what lies just before and after.

    A stroke of a letter has other strokes close by, so most text gives no peak.
    """
    heights = cv2.subtract(profiles, cv2.dilate(profiles, _BEFORE_AND_AFTER))
    # Smoothing puts the peak of a thick, flat mark in its middle.
    smooth = cv2.GaussianBlur(heights, (5, 1), 0)
    is_peak = (smooth == cv2.dilate(smooth, _WITHIN_A_MARK)) & (smooth > least / 3)
    is_peak[:, 1:] &= smooth[:, 1:] > smooth[:, :-1]
    profile, index = np.divmod(np.flatnonzero(is_peak), profiles.shape[1])
    return profile, index, cv2.dilate(heights, np.ones((1, 5), np.uint8))[profile, index].astype(float)


def centres(profile: Picture, peaks: NDArray[np.intp]) -> Floats:
    """The middle of the mark at each peak of a profile, to a fraction of a pixel."""
    around = np.clip(peaks[:, None] + np.arange(-MARK_REACH_PX, MARK_REACH_PX + 1), 0, len(profile) - 1)
    values = profile[around]
    weights = np.maximum(values - 0.4 * values.max(axis=1, keepdims=True), 0)
    return (weights * around).sum(axis=1) / weights.sum(axis=1)


def order_statistic(values: NDArray, share: float = 0.5) -> NDArray:
    """The quantile along the first axis, without interpolation. `np.quantile` would take most of the search's time."""
    return np.sort(values, axis=0)[int(share * len(values))].astype(float)
