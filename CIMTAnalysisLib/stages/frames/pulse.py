"""End-diastole on a diameter wave. Nothing here depends on the frame rate or the scale.

The pulse is the usual rise of the diameter in one beat. The constants that end in `_SHARE` are shares of it.
"""

import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.stages.frames.peaks import prominent_peaks, tilted

MIN_FRAMES = 7
"""Fewer distinct frames cannot show a whole beat."""
MIN_STRAIN = 0.01
"""The smallest pulse, as a share of the diameter. A stiff carotid widens by twice as much."""
MIN_PULSE_TO_ROUGHNESS = 5.0
"""The usual rise of white noise is 2.5 times its roughness. That of a beat of only 8 frames is 7 times."""
TURN_SHARE = 0.25
"""A smaller reversal is a ripple, and ends neither a rise nor a fall."""
MIN_UPSTROKE_SHARE = 0.45
"""The rebound after the dicrotic notch is smaller than this."""
LEVEL_SHARE = 0.06
"""Diameters that differ by less are taken as equal."""
USUAL_DRIFT_SHARE = 0.1
"""The diameter usually drifts by less than this in one beat."""
MAX_DRIFT_SHARE = 0.35
"""The diameter never keeps drifting by more than this per beat."""


def end_diastoles(diameter: Floats) -> tuple[int, ...]:
    """The frame at the foot of each upstroke, or nothing without a whole beat. Lost frames are NaN in `diameter`."""
    known = np.flatnonzero(np.isfinite(diameter))
    wave = diameter[known]
    if len(np.unique(wave)) < MIN_FRAMES:
        return ()
    least, noise = MIN_STRAIN * float(np.median(wave)), MIN_PULSE_TO_ROUGHNESS * _roughness(wave)
    ripple = min(max(least / 3, noise), TURN_SHARE * np.ptp(wave))
    heights = np.diff(wave[_rises(wave, ripple)]).ravel()
    # The median is weighted by height, so that many small ripples do not outvote the upstrokes.
    pulse = float(np.quantile(heights, 0.5, weights=heights, method="inverted_cdf")) if len(heights) else 0
    if pulse < max(least, noise):
        return ()
    rises = _rises(wave, TURN_SHARE * pulse)
    rises = rises[np.diff(wave[rises]).ravel() >= MIN_UPSTROKE_SHARE * pulse]
    if not _holds_a_beat(wave, rises, pulse):
        return ()
    feet = [_foot(wave[trough : peak + 1]) + trough for trough, peak in rises]
    # A clip that starts part of the way up an upstroke does not show that upstroke's foot.
    if feet[0] == 0 and wave[0] > wave[rises[:2, 0]][-1] + LEVEL_SHARE * pulse:
        feet = feet[1:]
    # Next to several lost frames, the true foot may be one of those.
    return tuple(int(known[foot]) for foot in feet if np.ptp(known[max(foot - 1, 0) : foot + 2]) <= 3)


def _roughness(wave: Floats) -> float:
    """The wave's second difference where it is calmest, which is in diastole. Repeated frames count once."""
    distinct = wave[np.diff(wave, prepend=np.inf) != 0]
    return float(np.quantile(np.abs(np.diff(distinct, 2)), 0.3))


def _rises(wave: Floats, turn: float) -> NDArray[np.int_]:
    """The trough and the peak of each rise, as rows. Only a reversal of at least `turn` ends a rise or a fall."""
    troughs, peaks = (prominent_peaks(sign * tilted(wave), turn) for sign in (-1, 1))
    # Troughs and peaks alternate, but the wave may begin with a peak and end with a trough.
    return np.array(list(zip(troughs, peaks[peaks > troughs[0]], strict=False)), int).reshape(-1, 2)


def _holds_a_beat(wave: Floats, rises: NDArray[np.int_], pulse: float) -> bool:
    # If the whole wave spans much more than its rises, they are only ripples on a part of one beat.
    if len(rises) == 0 or np.ptp(wave) > pulse * (1 + MAX_DRIFT_SHARE * len(rises)):
        return False
    trough, peak = rises[0]
    if len(rises) == 1:
        # One upstroke makes a whole beat only if the diameter then falls below where the clip began.
        ceiling = min(wave[: trough + 1].max() - USUAL_DRIFT_SHARE * pulse, wave[peak] - TURN_SHARE * pulse)
        return bool(trough > 0 and wave[peak:].min() < ceiling)
    # Rises that never regain the first trough are ripples on one long fall.
    return bool(wave[rises[1:, 1]].max() >= wave[trough])


def _foot(rise: Floats) -> int:
    """The last frame at the bottom of a rise. In a level late diastole, the very lowest frame may be much earlier."""
    height = rise[-1] - rise[0]
    # The upstroke proper runs from 30 % to 90 % of the rise, and its foot lies within twice that time before it.
    top = int(np.argmax(rise >= rise[0] + 0.9 * height))
    low = int(np.flatnonzero(rise[:top] <= rise[0] + 0.3 * height)[-1])
    bottom = rise[max(low - 2 * (top - low), 0) : low + 1].min()
    # At a high frame rate the tolerance must stay well under one frame's rise, or the foot would be found late.
    tolerance = min(LEVEL_SHARE * height, 0.2 * np.diff(rise).max())
    return int(np.flatnonzero(rise[:top] <= bottom + tolerance)[-1])
