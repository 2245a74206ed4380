"""Comparing the selected frames with known R-peaks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from CIMTAnalysisLib.geometry import Floats

TOLERANCE_FRAMES = 1
"""Shin et al. count a frame as right when it is within one of the labelled frame."""

Candidate = tuple[float, bool]
"""A detection's score, and whether it is right."""


@dataclass(frozen=True)
class Beats:
    """The frames of a clip that are labelled as lying on an R-peak."""

    frames: tuple[int, ...]
    optional: tuple[int, ...] = ()
    """A detection at one of these is neither right nor wrong."""

    def judge(self, detections: Iterable[int]) -> dict[int, bool]:
        """Whether each detection is right. Only the first detection near a beat is right; later ones are false."""
        beats, optional, is_right = set(self.frames), set(self.optional), {}
        for frame in detections:
            if _claim(frame, beats):
                is_right[frame] = True
            elif not _claim(frame, optional):
                is_right[frame] = False
        return is_right

    def candidates(self, signal: Sequence[float]) -> tuple[Candidate, ...]:
        """Every local maximum of a signal, the strongest first. The first and last frames can be maxima."""
        from scipy.signal import find_peaks

        peaks = (find_peaks(np.pad(signal, 1))[0] - 1).tolist()
        is_right = self.judge(sorted(peaks, key=lambda frame: -signal[frame]))
        return tuple((signal[frame], right) for frame, right in is_right.items())


def froc(candidates: Iterable[Candidate], beat_count: int, clip_count: int) -> Floats:
    """The free-response ROC curve. Each row is a threshold, false detections per clip and the share of beats found."""
    scores, right = np.array(sorted(candidates, reverse=True), float).reshape(-1, 2).T
    curve = np.column_stack([scores, np.cumsum(1 - right) / clip_count, np.cumsum(right) / beat_count])
    return curve[np.diff(scores, append=-np.inf) != 0]


def _claim(frame: int, unclaimed: set[int]) -> bool:
    """Remove the nearest beat within the tolerance from `unclaimed`, and return whether there was one."""
    near = [beat for beat in unclaimed if abs(beat - frame) <= TOLERANCE_FRAMES]
    if near:
        unclaimed.remove(min(near, key=lambda beat: (abs(beat - frame), beat)))
    return bool(near)
