"""Choosing the stretch of wall in the bulb or in the internal carotid artery."""

from dataclasses import replace

import numpy as np

from CIMTAnalysisLib.geometry import runs
from CIMTAnalysisLib.stages.roi.placement import Departure, LandmarkPosition, Span, WallProfile, clearest
from CIMTAnalysisLib.stages.sites import Segment

LENGTH_MM = 10.0
MIN_LENGTH_MM = 3.0
"""With less of a segment in view than this, it is not measured."""
SURE = 0.8
"""Without a landmark to measure from, wall counts as part of a segment from this probability on."""


def bulb_length_mm(to_divider_mm: float, divider_in_view: bool) -> float:
    """Without a divider in view the bulb is 10 mm long, unless the artery narrows into the ICA before that."""
    return to_divider_mm if divider_in_view else min(to_divider_mm, LENGTH_MM)


def in_segment(
    wall: WallProfile, segment: Segment, origin: LandmarkPosition | None, divider: LandmarkPosition | None
) -> Span | None:
    """The stretch that the segment's definition asks for, as far as it is in view. None if too little is."""
    start = origin if segment is Segment.BULB else divider
    if start is None:
        return _clearest_within(wall, segment, divider)
    length_mm = LENGTH_MM
    if segment is Segment.BULB and divider is not None:
        length_mm = bulb_length_mm(start.side * (divider.at_mm - start.at_mm), divider.in_view)
    wanted_mm = np.sort([start.at_mm, start.at_mm + start.side * length_mm])
    first, last = np.clip(wanted_mm, wall.along_mm[0], wall.along_mm[-1]).tolist()
    if min(length_mm, last - first) < MIN_LENGTH_MM:
        return None
    return Span(first, last, None if np.allclose([first, last], wanted_mm) else Departure.EDGE, from_landmark=True)


def _clearest_within(wall: WallProfile, segment: Segment, divider: LandmarkPosition | None) -> Span | None:
    """The segment's start is not in view, but the picture may still show some of the segment."""
    in_ica = wall.in_ica if divider is None else 1.0 * (divider.side * (wall.along_mm - divider.at_mm) > 0)
    probability = in_ica if segment is Segment.ICA else wall.in_bulb * (1 - in_ica)
    run = max(runs(probability >= SURE), key=lambda run: run.stop - run.start, default=None)
    if run is None or np.ptp(wall.along_mm[run]) < MIN_LENGTH_MM:
        return None
    nowhere = np.zeros_like(wall.along_mm[run])
    inside = WallProfile(wall.along_mm[run], wall.clarity[run], wall.plaque[run], in_bulb=nowhere, in_ica=nowhere)
    return replace(clearest(inside, LENGTH_MM, plaque_free=False), departure=None)
