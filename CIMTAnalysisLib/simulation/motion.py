"""Setting a still in motion with a known pulse; it serves simulated and real pictures alike."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.geometry import Floats, at_columns
from CIMTAnalysisLib.simulation.still import WallTruth

_PULSE_SHAPE = np.array(
    # Each row is a share of the beat since the R-peak, and the share of the distension at that moment.
    # They describe a short delay, the upstroke, the dicrotic notch and the run-off.
    [
        (0, 0.01),
        (0.04, 0),
        (0.1, 0.45),
        (0.17, 0.9),
        (0.24, 1),
        (0.33, 0.88),
        (0.4, 0.62),
        (0.47, 0.66),
        (0.72, 0.27),
        (1, 0.01),
    ]
)
_SPECKLE_PERIOD_FRAMES = 83
"""The period is unrelated to any usual beat length, so that successive beats show different speckle."""


def pulse_wave(times_s: Floats, r_times_s: Floats) -> Floats:
    """The artery's widening at each time, from 0 at end-diastole to 1 at peak systole."""
    beat_s = float(np.median(np.diff(r_times_s)))
    padded = np.concatenate([[r_times_s[0] - beat_s], r_times_s, [r_times_s[-1] + beat_s]])
    return np.interp(np.interp(times_s, padded, np.arange(len(padded))) % 1, *_PULSE_SHAPE.T)


def animate(
    takes: Sequence[Picture], wall: WallTruth, widening_px: Floats, shifts_px: Floats, rng: np.random.Generator
) -> Iterator[Picture]:
    """Frames whose truth is `wall.moved(shift, widening)`; the speckle drifts between the first and the last take."""
    height, width = takes[0].shape
    columns, rows = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    top, bottom = (at_columns(curve, columns[0])[:, 1] for curve in (wall.near_li_px, wall.li_px))
    # Only the middle of the lumen stretches, so each wall moves rigidly and keeps its thickness.
    outwards = np.clip((rows - (top + bottom) / 2) / (0.5 * np.maximum(bottom - top, 1)), -0.5, 0.5).astype(np.float32)
    noise = rng.integers(-2, 3, (2 * height, width), dtype=np.int16)
    for index, (widening, (dx, dy)) in enumerate(zip(widening_px.tolist(), shifts_px.tolist(), strict=True)):
        share = 0.5 - 0.5 * np.cos(2 * np.pi * index / _SPECKLE_PERIOD_FRAMES)
        still = cv2.addWeighted(takes[0], 1 - share, takes[-1], share, 0)
        sources = columns - dx, rows - dy - widening * outwards
        frame = cv2.remap(still, *sources, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        start = rng.integers(height)
        yield cv2.add(frame, noise[start : start + height], dtype=cv2.CV_8U).astype(np.uint8, copy=False)
