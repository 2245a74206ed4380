"""Telling a ruler from the other things on a scanner's screen that repeat at even steps."""

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.stages.ruler.guesses import MAX_LINE_PITCH
from CIMTAnalysisLib.stages.ruler.marks import MARK_REACH_PX, order_statistic, short_marks
from CIMTAnalysisLib.stages.ruler.ticks import TICK_LENGTH_PX, TickColumn

_FEW_TICKS = 6
"""Focus marks and the scale of a colour bar have at most this many marks."""
_MIN_LENGTH, _MIN_LENGTH_OF_FEW = 0.25, 0.35
"""Shares of the picture. A ruler runs along all the tissue, which fills a quarter of even a duplex screen."""
_MIN_DIGIT_PX = 6
"""The height of the smallest legible digit."""
_MAX_KNOBS, _MIN_KNOB_PX = 10, 3
"""A gain curve has at most this many knobs, which are round and at least this tall."""
_LINE_GREY = 35
"""A drawn line stands out from its background by more than this."""


def is_depth_ruler(picture: Picture, column: TickColumn) -> bool:
    return _is_ruler(picture, column) and not _has_baseline(picture, column)


def is_width_ruler(transposed: Picture, column: TickColumn) -> bool:
    return _is_ruler(transposed, column) and not _has_trace(transposed, column)


def _is_ruler(picture: Picture, column: TickColumn) -> bool:
    min_length = _MIN_LENGTH if len(column.rows_px) > _FEW_TICKS else _MIN_LENGTH_OF_FEW
    return (
        column.seen_length_px >= min_length * len(picture)
        and _look_like_ticks(picture, column)
        and not _is_text(picture, column)
        and not _runs_through_tissue(picture, column)
    )


def _look_like_ticks(picture: Picture, column: TickColumn) -> bool:
    """Whether the marks are small and exactly in line, unlike digits, a dashed line, focus marks and a gain curve."""
    left = max(0, column.x_px - TICK_LENGTH_PX)
    x, reach = column.x_px - left, MARK_REACH_PX + 2
    patches = column.around(short_marks(picture[:, left : column.x_px + TICK_LENGTH_PX]), reach)
    middle_rows, middle_columns = slice(reach - 2, reach + 3), slice(max(0, x - 3), x + 4)
    peaks = patches[:, middle_rows, max(0, x - 1) : x + 2].max(axis=(1, 2))
    backgrounds = order_statistic(patches.reshape(len(patches), -1).T)
    is_ink = patches > (0.55 * peaks + 0.45 * backgrounds)[:, None, None]
    across = is_ink[:, middle_rows].any(axis=1)
    to_left, to_right = (side.cumprod(axis=1).sum(axis=1) for side in (across[:, :x][:, ::-1], across[:, x + 1 :]))
    # The usual mark is a minor tick, even where every second tick is a major one.
    usual = is_ink.mean(axis=0) > 0.5
    heights = usual.sum(axis=0)[x - int(order_statistic(to_left, 0.4)) : x + int(order_statistic(to_right, 0.4)) + 1]
    height = order_statistic(is_ink[..., middle_columns].any(axis=2).sum(axis=1), 0.4)

    is_too_tall = max(height, heights.max()) > min(1.5 * len(heights) + 1, 2 * MARK_REACH_PX + 1)
    is_arrowhead = abs(heights[0] - heights[-1]) >= MARK_REACH_PX
    differences = (is_ink != usual)[..., middle_columns].sum(axis=(1, 2))
    are_digits = height >= _MIN_DIGIT_PX and order_statistic(differences) > usual[:, middle_columns].sum() / 3
    if is_too_tall or is_arrowhead or are_digits:
        return False
    if len(patches) > _MAX_KNOBS:
        return True
    if height >= max(_MIN_KNOB_PX, len(heights) - 1) and _are_on_a_line(picture, column):
        return False
    # Ticks of different sizes share their left end, their right end or, to half a pixel, their middle.
    middles = np.convolve(np.bincount(to_left - to_right + TICK_LENGTH_PX), [1, 1])
    in_line = max(np.bincount(to_left).max(), np.bincount(to_right).max(), middles.max())
    return bool(in_line > 0.7 * len(patches))


def _are_on_a_line(picture: Picture, column: TickColumn) -> bool:
    """Whether a thin line runs into and out of the marks."""
    strip = picture[:, max(0, column.x_px - 4) : column.x_px + 5]
    has_line = cv2.morphologyEx(strip, cv2.MORPH_TOPHAT, np.ones((1, 5), np.uint8)).max(axis=1) > _LINE_GREY
    return bool(column.around(has_line, 3 * MARK_REACH_PX).mean() > 0.7)


def _is_text(picture: Picture, column: TickColumn) -> bool:
    """Whether letters stand beside nearly every mark, as beside the hyphens or decimal points of a list.

    A ruler has a number at every tick only when its ticks are further apart than lines of text.
    """
    if column.tick_px > 1.25 * MAX_LINE_PITCH * len(picture):
        return False
    left = max(0, column.x_px - 30)
    strokes = cv2.morphologyEx(picture[:, left : column.x_px + 31], cv2.MORPH_TOPHAT, np.ones((1, 7), np.uint8))
    strokes[:, max(0, column.x_px - left - MARK_REACH_PX) : column.x_px - left + MARK_REACH_PX + 1] = 0
    strokes[strokes < 1.5 * _LINE_GREY] = 0
    # The ink in each row around a tick, counting only what three quarters of the ticks have.
    ink = np.sort(order_statistic(column.around(strokes.sum(axis=1), int(column.tick_px / 2)), 0.25))
    # Letters are at least five rows tall, and each of those rows holds about one stroke or more.
    stroke_grey = order_statistic(column.around(strokes, MARK_REACH_PX).max(axis=(1, 2)))
    return bool(ink[-5] - ink[0] > 0.8 * max(float(stroke_grey), column.contrast))


def _runs_through_tissue(picture: Picture, column: TickColumn) -> bool:
    """Whether the marks lie well inside the tissue, as those of a dotted measuring line or a Doppler cursor do.

    A ruler lies beside the tissue, just inside its edge, or in the blank gap of a split screen.
    """
    # Erosion removes text and lines. What still varies with depth is tissue.
    coarse = cv2.erode(picture[::4], np.ones((2, 7), np.uint8))[:, ::4].astype(np.int16)
    tissue_share = 4 * (abs(coarse[2:] - coarse[:-2]) > 1).sum(axis=0) / column.seen_length_px
    offsets = np.linspace((-0.11, -0.005, 0.05), (-0.05, 0.005, 0.11), 9) * picture.shape[1]
    places = ((column.x_px + offsets) / 4).astype(int)
    left, under, right = order_statistic(np.pad(tissue_share, 1).take(places + 1, mode="clip"), 1 / 3)
    return bool(min(left, right) > 0.25 and under > 0.15)


def _has_baseline(picture: Picture, column: TickColumn) -> bool:
    """Whether a long level line starts from an inner tick, as from zero on a Doppler spectrum's velocity axis."""
    offsets = np.arange(TICK_LENGTH_PX, 0.3 * picture.shape[1], 8).astype(int)
    for columns in (column.x_px - offsets, column.x_px + offsets):
        if len(columns) and columns.min() >= 0 and columns.max() < picture.shape[1]:
            rows = column.around(picture[:, columns], MARK_REACH_PX)[1:-1].T
            low, usual, high = (order_statistic(rows, share) for share in (0.2, 0.5, 0.66))
            # Unlike a layer of tissue, a drawn line has the same grey all along.
            if np.any((low - np.maximum(usual[0], usual[-1]) > 1.5 * _LINE_GREY) & (high - low < _LINE_GREY)):
                return True
    return False


def _has_trace(transposed: Picture, column: TickColumn) -> bool:
    """Whether a drawn line runs along the marks, other than a straight one that joins them. They then mark time."""
    reach = transposed.shape[1] // 5
    left = max(0, column.x_px - reach)
    beside = transposed[int(column.rows_px[0]) : int(column.rows_px[-1]), left : column.x_px + reach]
    lines = (cv2.morphologyEx(beside, cv2.MORPH_TOPHAT, np.ones((5, 5), np.uint8)) > _LINE_GREY).view(np.uint8)
    # Compression breaks a thin line here and there.
    lines = cv2.dilate(lines, np.ones((3, 1), np.uint8)).view(np.uint8)
    lengths = cv2.connectedComponentsWithStats(lines)[2][1:, cv2.CC_STAT_HEIGHT]
    at_ticks = lines[:, max(0, column.x_px - left - TICK_LENGTH_PX // 2) : column.x_px - left + TICK_LENGTH_PX // 2]
    has_spine = at_ticks.mean(axis=0).max() > 0.97
    return bool(np.count_nonzero(lengths > 0.4 * len(lines)) > has_spine)
