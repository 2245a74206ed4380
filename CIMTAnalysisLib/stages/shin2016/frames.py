"""Stage 1: R-peaks as the local maxima of the network's smoothed probability signal."""

from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.stages.frames.peaks import peak_frames
from CIMTAnalysisLib.stages.networks import Networks, Stage
from CIMTAnalysisLib.stages.shin2016.settings import Settings
from CIMTAnalysisLib.stages.shin2016.wavelets import MAX_SHIFT_PX, Differences, binarised, cursor_differences
from CIMTAnalysisLib.stages.shin2016.windows import classify

SHIFTS_PX = tuple(product((-MAX_SHIFT_PX, 0, MAX_SHIFT_PX), repeat=2))
THRESHOLD = 0.3
"""It is low because an R-peak shows in only three frames, so that smoothing lowers even a certain one to 0.66."""
MAX_RESTING_PROBABILITY = 0.4
"""Between beats, an ECG's signal falls below this. A signal that never does comes from something else."""
MIN_RESTORED_GREY = 12
MIN_LASTING = 0.75
"""The share of what appears behind the cursor that must still be there later.

It is about 1 for a restored trace, about a half for noise, and 0 for a scrolling trace or a moving marker.
"""
MAX_CURSOR_PX = 20
MAX_TRACE_PX = 128
"""Something that changes more rows than this is moving tissue, not a trace."""


def find_r_peaks(clip: Clip, networks: Networks) -> tuple[tuple[int, ...], Floats]:
    """The frames and the smoothed signal; no frames unless a black cursor runs over an ECG."""
    signals = [probability_signal(found, networks) for found in black_cursors(clip)]
    signal = smoothed(combined(signals, clip.frame_count), Settings.of(networks).smoothing_frames)
    return peak_frames(signal, THRESHOLD), signal


def black_cursors(clip: Clip) -> list[Differences]:
    """The cursors that restore a trace in most frames.

    The back edge of a bright cursor does so too, but it lags behind the present, so it is left out.
    """
    movers = list(cursor_differences(clip))
    bright = [mover.present_px for mover in movers if not mover.is_black]
    return [
        mover
        for mover in movers
        if np.median([image.max() for image in mover.images]) >= MIN_RESTORED_GREY
        and mover.lasting >= MIN_LASTING
        and len(mover.images[0]) <= MAX_TRACE_PX
        and all(np.median(np.abs(mover.present_px - other_px)) > MAX_CURSOR_PX for other_px in bright)
    ]


def probability_signal(differences: Differences, networks: Networks) -> Floats:
    """For each frame, the mean probability of its shifted patches."""
    threshold = Settings.of(networks).binarisation
    by_moment = np.array(
        [
            classify(binarised(differences.patches(moment, SHIFTS_PX), threshold), networks, Stage.FRAMES)[:, 1].mean()
            for moment in range(len(differences.present_px) + 1)
        ],
        float,
    )
    # D^t is made from frames t - 2 to t + 1, so frame t lies halfway between D^t and the next.
    return (by_moment[:-1] + by_moment[1:]) / 2


def combined(signals: list[Floats], frame_count: int) -> Floats:
    """The weighted mean of all the cursors' signals, in which those that beat most strongly count most."""
    beating = [s for s in signals if np.percentile(s, 15) <= MAX_RESTING_PROBABILITY and s.std() > 0]
    return np.average(beating, axis=0, weights=np.std(beating, axis=1) ** 4) if beating else np.zeros(frame_count)


def smoothed(signal: Floats, sigma_frames: float) -> Floats:
    return gaussian_filter(signal, sigma_frames)
