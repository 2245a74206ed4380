"""Smoothing traced interfaces in time, after the wall's own motion has been taken out."""

import cv2
import numpy as np

from CIMTAnalysisLib.geometry import Floats

SMOOTHING_BEATS = 0.04
"""The SD of the smoothing window, as a share of a beat. An upstroke takes about 0.15 beats."""
USUAL_BEATS = 8
"""An interface's usual place is its median over this many beats."""
MAX_CHANGE_MM = 0.1
"""A point this far from its usual place has jumped to another echo, since a wall thins by less in systole."""
USUAL_WEIGHT = 0.2
"""At this clarity, a point is put about halfway between its usual place and where it was traced."""


def steady(offsets_mm: Floats, clarity: Floats, beat_frames: float) -> Floats:
    """Offsets shaped (frame, ...), smoothed along the frames; an unclear point stays near its usual place."""
    values, weights = (np.broadcast_to(a, offsets_mm.shape).reshape(len(a), -1) for a in (offsets_mm, clarity))
    spans = np.array_split(values, max(round(len(values) / (USUAL_BEATS * beat_frames)), 1))
    usual = cv2.resize(np.array([np.median(span, axis=0) for span in spans]), values.shape[::-1])
    change = values - usual
    weights = weights * np.exp(-((change / MAX_CHANGE_MM) ** 4))
    window = cv2.getGaussianKernel(2 * round(3 * SMOOTHING_BEATS * beat_frames) + 1, SMOOTHING_BEATS * beat_frames)
    total, weight = (cv2.filter2D(a, -1, window) for a in (weights * change, weights))
    return (usual + total / (weight + USUAL_WEIGHT * (1 - weight))).reshape(offsets_mm.shape)
