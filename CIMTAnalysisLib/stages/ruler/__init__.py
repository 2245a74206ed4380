"""The depth ruler that a scanner draws beside its picture.

All rulers are small bright marks at even steps along a straight line, with nothing drawn between them. `ticks` finds
such rows of marks, and `lookalikes` rejects those that are something else, such as text or a dotted measuring line.
A wrong ruler gives a wrong thickness, so a doubtful one is not reported.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.stages.ruler.lookalikes import is_depth_ruler, is_width_ruler
from CIMTAnalysisLib.stages.ruler.ticks import TickColumn, tick_columns

_MIN_SIDE_PX = 64
_MAX_SIDE_PX = 800
"""Ticks grow with the screen, so a picture whose shorter side is longer than this is shrunk to it."""
_SAME_SCALE = 0.01
"""Two rulers whose spacings differ by less than this share show the same scale."""
_MIN_APART = 0.1
"""A share of the picture's width. Two rulers never stand closer together than this."""


@dataclass(frozen=True)
class Ruler:
    """A ruler on the screen. The picture does not say how many millimetres lie between its ticks."""

    tick_px: float
    """The distance between the finest regular ticks."""
    ticks_px: tuple[tuple[float, float], ...]
    """The [x, y] of each tick that was found, from top to bottom or from left to right. Hidden ticks are left out."""
    is_vertical: bool


def find_ruler(picture: Picture) -> Ruler | None:
    """The clearest ruler on a grey frame, or None if there is no ruler beyond doubt."""
    return next(iter(find_rulers(picture)), None)


def find_rulers(picture: Picture) -> tuple[Ruler, ...]:
    """One ruler for each scale on a grey frame, the clearest first. A split screen or an inset can have two scales.

    A ruler along the bottom counts only when there is no vertical one, since it may be a time axis, and since pixels
    need not be square.
    """
    if min(picture.shape) < _MIN_SIDE_PX:
        return ()
    scale = min(1, _MAX_SIDE_PX / min(picture.shape))
    picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).view(np.uint8)
    if vertical := _rulers_among(list(tick_columns(picture)), picture, is_depth_ruler):
        return tuple(_ruler(column, scale, True) for column in vertical)
    turned = cv2.transpose(picture).view(np.uint8)
    horizontal = _rulers_among(list(tick_columns(turned, len(picture) // 2)), turned, is_width_ruler)
    return tuple(_ruler(column, scale, False) for column in horizontal[:1])


def _rulers_among(
    columns: list[TickColumn], picture: Picture, is_ruler: Callable[[Picture, TickColumn], bool]
) -> list[TickColumn]:
    """One column for each scale, those with more ticks first."""
    rulers: list[TickColumn] = []
    for column in sorted(columns, key=lambda column: -len(column.rows_px)):
        nearby = [other for other in columns if abs(column.x_px - other.x_px) < _MIN_APART * picture.shape[1]]
        # The numbers beside a ruler repeat at a multiple of its step, and a gain curve beside it at any step.
        belongs_to_another = any(other in rulers or _multiple(column, other) > 1 for other in nearby)
        is_new = all(_multiple(column, other) != 1 for other in rulers)
        if is_new and not belongs_to_another and is_ruler(picture, column):
            rulers.append(column)
    return rulers


def _multiple(column: TickColumn, other: TickColumn) -> int:
    """How many steps of the other column make one step of this one, or 0 if that is no whole number."""
    ratio = column.tick_px / other.tick_px
    return round(ratio) if math.isclose(ratio, round(ratio), rel_tol=_SAME_SCALE) else 0


def _ruler(column: TickColumn, scale: float, is_vertical: bool) -> Ruler:
    across, *along = ((np.r_[column.x_px, column.rows_px] + 0.5) / scale - 0.5).tolist()
    ticks_px = tuple((across, at) if is_vertical else (at, across) for at in along)
    return Ruler(column.tick_px / scale, ticks_px, is_vertical)
