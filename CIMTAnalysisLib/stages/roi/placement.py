"""Choosing the stretch of wall that a protocol asks for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.geometry import Floats, runs
from CIMTAnalysisLib.stages.roi.artery import Artery
from CIMTAnalysisLib.stages.roi.protocols import Protocol

MIN_LENGTH_MM = 5.0
"""Rather than shrink below this, an ROI moves towards the bulb."""
MIN_CLARITY = 0.45
"""An ROI less clear than this moves, if a clear one lies further along."""
HIDDEN_CLARITY = 0.2
"""A stretch less clear than this gives way to the clearest one, wherever that lies."""
CENTRE_PREFERENCE = 0.12
"""A stretch at the wall's end must be this much clearer than the middle one to win. It settles near ties."""
BULB_PENALTY = 0.6
"""The share of its clarity that wall inside the bulb loses, so that the common carotid artery is preferred."""
_STEP_MM = 0.1


class Departure(Enum):
    """Why an ROI is not where the protocol puts it."""

    PLAQUE = auto()
    UNCLEAR = auto()
    EDGE = auto()


@dataclass(frozen=True, eq=False)
class WallProfile:
    """A wall from left to right, averaged over the frames that are measured."""

    along_mm: Floats
    clarity: Floats
    plaque: NDArray[np.bool_]
    in_bulb: Floats
    """The probability that each point lies past the bulb's origin."""
    in_ica: Floats
    """The probability that each point lies past the flow divider."""
    arteries: Sequence[tuple[Artery, Callable[[float], float]]] = ()
    """Each frame's artery, with the function that turns a column of that frame into a distance along this wall."""

    def mean(self, values: NDArray, starts_mm: Floats, length_mm: float) -> Floats:
        """The mean of per-point values over each stretch that begins at one of `starts_mm`."""
        values = values.astype(float)
        total = np.concatenate([[0], np.cumsum(np.diff(self.along_mm) * (values[1:] + values[:-1]) / 2)])
        return np.diff(np.interp([starts_mm, starts_mm + length_mm], self.along_mm, total), axis=0)[0] / length_mm


@dataclass(frozen=True)
class Span:
    start_mm: float
    end_mm: float
    departure: Departure | None = None
    from_landmark: bool = False
    """Whether it was measured out from the bulb's origin or the flow divider."""


@dataclass(frozen=True)
class LandmarkPosition:
    at_mm: float
    """Along the wall."""
    side: int
    """The side that leads towards the head: -1 for left, and 1 for right."""
    by_user: bool = False
    in_view: bool = True


def by_protocol(profile: WallProfile, bulb: LandmarkPosition, protocol: Protocol) -> Span | None:
    """The protocol's stretch of wall, or the nearest usable one. None if that is out of view or hidden."""
    span = from_bulb(profile, bulb.at_mm, bulb.side, protocol.offset_mm, protocol.length_mm, protocol.plaque_free)
    if span is None:
        return None
    (clarity,) = profile.mean(profile.clarity, np.array([span.start_mm]), span.end_mm - span.start_mm)
    return replace(span, from_landmark=True) if clarity >= HIDDEN_CLARITY else None


def from_bulb(
    profile: WallProfile, origin_mm: float, bulb_side: int, offset_mm: float, length_mm: float, plaque_free: bool
) -> Span | None:
    """The protocol's stretch, or the nearest usable one. None when too little of the artery is in view."""
    room_mm = float(origin_mm - profile.along_mm[0] if bulb_side > 0 else profile.along_mm[-1] - origin_mm)

    def start(offset: Floats, length: float) -> Floats:
        return origin_mm - offset - length if bulb_side > 0 else origin_mm + offset

    if room_mm < offset_mm + length_mm:
        length = min(max(room_mm - offset_mm, min(MIN_LENGTH_MM, length_mm)), room_mm)
        first = float(start(np.array(room_mm - length), length))
        return Span(first, first + length, Departure.EDGE) if length >= min(MIN_LENGTH_MM, length_mm) else None

    starts = start(np.arange(offset_mm, room_mm - length_mm + 1e-6, _STEP_MM), length_mm)
    free = (profile.mean(profile.plaque, starts, length_mm) < 1e-9) | (not plaque_free)
    clarity = profile.mean(profile.clarity, starts, length_mm)
    choice, departure = 0, None
    if not free[0] and free.any():
        choice, departure = int(free.argmax()), Departure.PLAQUE
    clearer = free & (clarity > MIN_CLARITY + 0.15)
    if clarity[choice] < MIN_CLARITY and clearer.any():
        choice, departure = int(clearer.argmax()), departure or Departure.UNCLEAR
    return Span(float(starts[choice]), float(starts[choice]) + length_mm, departure)


def around(profile: WallProfile, centre_mm: float, length_mm: float) -> Span:
    first, last = float(profile.along_mm[0]), float(profile.along_mm[-1])
    start = max(min(centre_mm - length_mm / 2, last - length_mm), first)
    return Span(start, min(start + length_mm, last), Departure.EDGE if last - first < length_mm else None)


def clearest(profile: WallProfile, length_mm: float, plaque_free: bool) -> Span:
    first, last = float(profile.along_mm[0]), float(profile.along_mm[-1])
    if last - first <= length_mm:
        return Span(first, last, Departure.EDGE)
    starts = np.linspace(first, last - length_mm, int((last - first - length_mm) / _STEP_MM) + 2)
    clarity = profile.clarity * (1 - BULB_PENALTY * profile.in_bulb)
    score = profile.mean(clarity, starts, length_mm) - CENTRE_PREFERENCE * np.linspace(-1, 1, len(starts)) ** 2
    if plaque_free:
        score -= 0.5 * (profile.mean(profile.plaque, starts, length_mm) > 1e-9)
    # Noise moves the single best place a lot, so the middle of all the nearly best places is taken.
    excess = score - score.max() + 0.03
    plateau = next(run for run in runs(excess > 0) if run.start <= score.argmax() < run.stop)
    start = float(np.average(starts[plateau], weights=excess[plateau]))
    return Span(start, start + length_mm)
