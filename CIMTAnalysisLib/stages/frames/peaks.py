"""Peaks of a signal that has one value for each frame."""

import numpy as np
from numpy.typing import NDArray

THRESHOLD = 0.5
"""A frame marks a beat when that is more likely than not."""


def prominent_peaks(signal: NDArray[np.floating], prominence: float) -> NDArray[np.intp]:
    """The maxima from which the signal falls by `prominence` before it rises any higher.

    The first and last frames can be maxima. SciPy and scikit-image have such a search, but they are slow to import.
    """
    peaks, top, low, rising = [], 0, np.inf, True
    values = signal.tolist()
    for index, value in enumerate(values):
        low = min(low, value)
        if value > values[top] if rising else value - low >= prominence:
            top, rising = index, True
        elif rising and values[top] - value >= prominence:
            peaks.append(top)
            low, rising = value, False
    if rising and values[top] - low >= prominence:
        peaks.append(top)
    return np.array(peaks, np.intp)


def tilted(signal: NDArray[np.floating]) -> NDArray[np.float64]:
    """The signal with a tiny downward slope, so that the first of equal maxima and the last of equal minima win."""
    return signal - 1e-10 * np.arange(len(signal))


def peak_frames(signal: NDArray[np.floating], threshold: float = THRESHOLD) -> tuple[int, ...]:
    """The frames at which a probability peaks and reaches the threshold.

    Two peaks are one beat, at the higher peak, unless the probability falls to half of the lower one between them.
    """
    # The padding lets a signal that is high throughout have its one peak.
    levels = np.log2(np.maximum(np.append(signal, 0), threshold / 4))
    return tuple(index for index in prominent_peaks(tilted(levels), 1).tolist() if signal[index] >= threshold)
