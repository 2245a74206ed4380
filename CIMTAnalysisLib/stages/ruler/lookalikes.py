"""Telling a ruler from the other things on a scanner's screen that repeat at even steps."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter1d

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.geometry import runs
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
_NUMBER_PX, _WORD_PX = 28, 60
"""A ruler's number ends within the first distance of its tick. Text is sought as far as the second."""
_MIN_NUMBERED_STEP = 0.075
"""A ruler numbers every tick only when they are this share of the picture apart, which lines of text never are."""
_MIDDLE_ROWS = slice(MARK_REACH_PX, -MARK_REACH_PX)
"""The five rows in the middle of the patch around a mark."""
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
        and _is_clear_between(picture, column)
        and not _is_text(picture, column)
        and not _runs_through_tissue(picture, column)
    )


def _look_like_ticks(picture: Picture, column: TickColumn) -> bool:
    """Whether the marks have a tick's shape and stand exactly in line."""
    is_ink, x = _ink_around_marks(picture, column)
    across = is_ink[:, _MIDDLE_ROWS].max(axis=1)
    to_left, to_right = (side.cumprod(axis=1).sum(axis=1) for side in (across[:, :x][:, ::-1], across[:, x + 1 :]))
    # Every second tick may be a major one of any shape. The shape that counts is that of the smaller ones.
    is_odd = np.rint((column.rows_px - column.rows_px[0]) / column.tick_px) % 2 == 1
    kinds = [kind for kind in (is_odd, ~is_odd) if kind.any()]
    near = slice(max(0, x - 3), x + 4)
    minors = min((is_ink[kind] for kind in kinds), key=lambda ink: ink[..., near].mean())
    usual = minors.mean(axis=0) > 0.5
    covered = [run for run in runs(usual.any(axis=0)) if run.start - 1 <= x <= run.stop]
    if not covered:
        return False
    heights = usual[:, covered[0]].sum(axis=0)
    height = max(heights.max(), order_statistic(minors[..., near].any(axis=2).sum(axis=1), 0.4))
    differences = order_statistic((minors != usual)[..., near].sum(axis=(1, 2)), 0.4)

    are_borders = np.mean(np.maximum(to_left, to_right) >= TICK_LENGTH_PX) > 0.4
    are_upright_dashes = height > min(1.5 * len(heights) + 2, 2 * MARK_REACH_PX + 1)
    are_digits = height >= _MIN_DIGIT_PX and differences > usual[:, near].sum() / 3
    are_letters = height > _MIN_KNOB_PX and _has_two_strokes(usual[2:-2, covered[0]])
    if are_borders or are_upright_dashes or are_digits or are_letters:
        return False
    if len(is_ink) > _MAX_KNOBS:
        return True
    are_in_line = sum(_count_in_line(to_left[kind], to_right[kind]) for kind in kinds) >= 0.75 * len(is_ink)
    are_arrowheads = len(is_ink) <= _FEW_TICKS and abs(heights[0] - heights[-1]) >= MARK_REACH_PX
    are_icons = height > _MIN_DIGIT_PX
    are_round = bool(height >= max(_MIN_KNOB_PX, len(heights) - 1))
    return are_in_line and not (are_arrowheads or are_icons or _are_knobs(picture, column, are_round))


def _ink_around_marks(picture: Picture, column: TickColumn) -> tuple[NDArray[np.bool_], int]:
    """The pixels around each mark that are about as bright as it, shaped (mark, row, column), and the marks' column."""
    left = max(0, column.x_px - TICK_LENGTH_PX)
    x = column.x_px - left
    patches = column.around(short_marks(picture[:, left : column.x_px + TICK_LENGTH_PX + 1]), MARK_REACH_PX + 2)
    peaks = patches[:, _MIDDLE_ROWS, max(0, x - 1) : x + 2].max(axis=(1, 2))
    backgrounds = order_statistic(patches.reshape(len(patches), -1).T)
    return patches > (0.55 * peaks + 0.45 * backgrounds)[:, None, None], x


def _has_two_strokes(shape: NDArray[np.bool_]) -> bool:
    """Whether several rows or columns cross the shape twice, as in a letter. A tick is solid."""
    edges = (np.diff(shape, axis=axis, prepend=False, append=False).sum(axis=axis) for axis in (0, 1))
    return bool(sum(np.count_nonzero(counts > 2) for counts in edges) >= 2)


def _count_in_line(to_left: NDArray[np.int_], to_right: NDArray[np.int_]) -> int:
    """How many marks share their left end, their right end or, to half a pixel, their middle."""
    middles = np.convolve(np.bincount(to_left - to_right + TICK_LENGTH_PX), [1, 1])
    return int(max(np.bincount(to_left).max(), np.bincount(to_right).max(), middles.max()))


def _are_knobs(picture: Picture, column: TickColumn, are_round: bool) -> bool:
    """Whether a line joins the marks, and it is a gain curve: the line bends, or the marks on it are round."""
    strip = picture[:, max(0, column.x_px - 5) : column.x_px + 6]
    lines = cv2.morphologyEx(strip, cv2.MORPH_TOPHAT, np.ones((1, 5), np.uint8))
    if column.around(lines.max(axis=1) > _LINE_GREY, 3 * MARK_REACH_PX).mean() < 0.7:
        return False
    between = lines[int(column.rows_px[0]) : int(column.rows_px[-1])]
    is_straight = (between > 0.8 * between.max(axis=1, keepdims=True)).mean(axis=0).max() > 0.85
    return are_round or not is_straight


def _is_clear_between(picture: Picture, column: TickColumn) -> bool:
    """Whether it is dark enough halfway between most ticks for a dim minor tick to show, if there is one."""
    strip = picture[:, max(0, column.x_px - MARK_REACH_PX) : column.x_px + MARK_REACH_PX + 1]
    tick_grey = order_statistic(column.around(strip, 1).max(axis=(1, 2)))
    halfway = replace(column, rows_px=column.rows_px[:-1] + column.tick_px / 2)
    return bool(order_statistic(halfway.around(strip, 0).min(axis=(1, 2))) < 0.7 * tick_grey)


def _is_text(picture: Picture, column: TickColumn) -> bool:
    """Whether letters stand beside nearly every mark, as beside the hyphens, decimal points or icons of a list."""
    left = max(0, column.x_px - _WORD_PX)
    strip = picture[:, left : column.x_px + _WORD_PX]
    strokes = cv2.morphologyEx(strip, cv2.MORPH_TOPHAT, np.ones((1, 7), np.uint8))
    strokes[strokes < 1.5 * _LINE_GREY] = 0
    offsets = np.arange(strokes.shape[1]) + left - column.x_px

    def has_text(columns: NDArray[np.bool_]) -> bool:
        # Text that repeats with the marks fills the same four rows at most of them, and leaves the same rows blank.
        around = column.around(strokes * columns, int(column.tick_px / 2))
        ink, stroke_grey = around.sum(axis=2), max(float(order_statistic(around.max(axis=(1, 2)))), column.contrast)
        filled, blank = minimum_filter1d(order_statistic(ink, 0.25), 4).max(), np.sort(order_statistic(ink, 0.7))[1]
        return bool(filled - blank > 0.7 * stroke_grey)

    if column.tick_px <= _MIN_NUMBERED_STEP * len(picture):
        return has_text(abs(offsets) > MARK_REACH_PX)
    # A tick's number is short, and stands on one side of it.
    on_both_sides = has_text(offsets < -MARK_REACH_PX) and has_text(offsets > MARK_REACH_PX)
    return on_both_sides or has_text(abs(offsets) > _NUMBER_PX)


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
    # The line may hide the tick that it starts from.
    inner = replace(column, rows_px=column.rows_px[0] + column.tick_px * np.arange(1, column.step_count))
    offsets = np.arange(TICK_LENGTH_PX, 0.3 * picture.shape[1], 8).astype(int)
    for columns in (column.x_px - offsets, column.x_px + offsets):
        if len(columns) and columns.min() >= 0 and columns.max() < picture.shape[1]:
            rows = inner.around(picture[:, columns], MARK_REACH_PX).T
            low, usual, high = (order_statistic(rows, share) for share in (0.2, 0.5, 0.66))
            # One side is black, and the other may hold the spectrum. Unlike tissue, the line has one grey all along.
            darker, brighter = np.sort(usual[[0, -1]], axis=0)
            is_line = (darker < _LINE_GREY) & (low - darker > 1.5 * _LINE_GREY) & (low - brighter > _LINE_GREY / 2)
            if np.any(is_line & (high - low < _LINE_GREY / 2)):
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
