"""Reading the depth rulers of a clip, and holding them against a spacing."""

import math
from collections.abc import Sequence

import numpy as np

from CIMTAnalysisLib.clip import Clip, Spacing
from CIMTAnalysisLib.stages.ruler import Ruler, find_rulers

TICK_LENGTHS_MM = (1.0, 2.0, 2.5, 5.0, 10.0)
"""The distances at which scanners draw ticks."""
TOLERANCE = 0.03
"""A ruler is read to within 1 %, and a typed spacing is often rounded by another 1 or 2 %."""
SAME_TICK_GREY = 25


class RulerReader:
    """Finds the rulers on a frame when it is first asked for, and keeps them."""

    def __init__(self, clip: Clip) -> None:
        self._frames = clip.frames
        self._found: dict[int, tuple[Ruler, ...]] = {}

    def on(self, index: int) -> tuple[Ruler, ...]:
        """One ruler for each scale on a frame, the clearest first."""
        if index not in self._found:
            # A search takes several milliseconds, whereas seeing that known ticks are still there takes none.
            known = (rulers for seen, rulers in self._found.items() if self._unmoved(rulers, seen, index))
            self._found[index] = next(known, ()) or find_rulers(self._frames[index])
        return self._found[index]

    def _unmoved(self, rulers: Sequence[Ruler], seen: int, index: int) -> bool:
        if not rulers:
            return False
        x, y = np.concatenate([ruler.ticks_px for ruler in rulers]).astype(int).T
        rows = np.minimum([y, y + 1], self._frames.shape[1] - 1)
        before, now = (self._frames[frame, rows, x].astype(int) for frame in (seen, index))
        return bool(np.abs(now - before).max() < SAME_TICK_GREY)


def tick_length_mm(ruler: Ruler, spacing_mm: Spacing) -> float:
    """How far apart a spacing puts the ticks."""
    return ruler.tick_px * spacing_mm[1 if ruler.is_vertical else 0]


def agrees(ruler: Ruler, spacing_mm: Spacing, tick_mm: float | None = None) -> bool:
    """Whether a spacing gives the ticks the length that the user stated, or else any usual length."""
    lengths_mm = TICK_LENGTHS_MM if tick_mm is None else (tick_mm,)
    return any(math.isclose(tick_length_mm(ruler, spacing_mm), mm, rel_tol=TOLERANCE) for mm in lengths_mm)


def spacing_from(ruler: Ruler, tick_mm: float, clip: Clip) -> Spacing:
    """A ruler gives the scale in one direction. The pixels are square unless the file says otherwise."""
    aspect = clip.spacing_mm[0] / clip.spacing_mm[1] if clip.spacing_mm else clip.pixel_aspect or 1.0
    depth_mm = tick_mm / ruler.tick_px / (1 if ruler.is_vertical else aspect)
    return round(depth_mm * aspect, 6), round(depth_mm, 6)


def nearest(rulers: Sequence[Ruler], columns_px: tuple[float, float] | None) -> Ruler:
    """The ruler that stands closest to the user's columns, or else the clearest."""
    if columns_px is None:
        return rulers[0]
    return min(rulers, key=lambda ruler: abs(ruler.ticks_px[0][0] - np.mean(columns_px)))
