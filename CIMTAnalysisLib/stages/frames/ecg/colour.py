"""Frames that show a trace by its colour, for when it is as grey as the tissue behind it."""

import warnings
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.clip.grey import gather_grey
from CIMTAnalysisLib.stages.frames.ecg.search import find_movers, middle, rows_around

_TINT = 0.15
"""In tissue with a tinted grey map, the colour channels differ by up to this share of the darkest one."""
_LINE_GREY, _LINE_KERNEL = 14, np.ones((9, 1), np.uint8)
"""A trace is more colourful than its surroundings by at least this much, and is thinner than this kernel."""
_STRAIGHT_KERNEL = np.ones((1, 151), np.uint8)
"""A line that runs straight for longer than this is a border, and is left out."""
_TRACE_KERNEL = np.ones((48, 1), np.uint8)
"""Most of a trace stays within this many rows."""
_MIN_WIDTH_SHARE = 0.12
"""A trace crosses at least this share of the screen."""
_REACH_SHARE = 0.2
"""This share of the screen's height is kept above and below the line, which leaves room for the tallest trace."""
_PROBE_FRAMES = 9
"""Something must move in this many frames before the rest are decoded."""


def coloured_band(
    colour: Callable[[int], Picture], indices: Sequence[int], in_order: bool = True
) -> list[Picture] | None:
    """The rows around a thin coloured line in the given frames, with colour bright and grey dim.

    None if there is no such line, or if nothing moves there. This decodes every frame again, so it is the last resort.
    """
    colourfulness = _colourfulness(colour(indices[-1]), 1 + _TINT)
    lines = (cv2.morphologyEx(colourfulness, cv2.MORPH_TOPHAT, _LINE_KERNEL) > _LINE_GREY).view(np.uint8)
    width_shares = cv2.dilate(cv2.morphologyEx(lines, cv2.MORPH_TOPHAT, _STRAIGHT_KERNEL), _TRACE_KERNEL).mean(axis=1)
    if width_shares.max() < _MIN_WIDTH_SHARE:
        return None
    near = rows_around(int(width_shares.argmax()), len(_TRACE_KERNEL))
    rows = rows_around(near.start + middle(width_shares[near]), round(_REACH_SHARE * len(lines)))

    def band(index: int) -> Picture:
        # A quarter of the grey is kept, since the marker may be white.
        return _colourfulness(colour(index)[rows], 0.75)

    probe = [band(index) for index in indices[:_PROBE_FRAMES]]
    if not find_movers(probe):
        return None
    # Some decoders change the process's warning filters, and their threads may not restore them in the right order.
    with warnings.catch_warnings():
        return list(gather_grey(len(indices), lambda at: probe[at] if at < len(probe) else band(indices[at]), in_order))


def _colourfulness(rgb: Picture, grey_weight: float) -> Picture:
    """Each pixel's brightest channel, less `grey_weight` times its darkest."""
    red, green, blue = cv2.split(rgb)
    high, low = cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue)
    return cv2.addWeighted(high, 1, low, -grey_weight, 0).view(np.uint8)
