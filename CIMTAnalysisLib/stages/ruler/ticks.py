"""Columns of small bright marks at even steps. A horizontal ruler is found on the transposed picture."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.geometry import Floats, runs
from CIMTAnalysisLib.stages.ruler.guesses import MIN_CONTRAST_GREY, MIN_TICK_PX, MIN_TICKS, guess_columns
from CIMTAnalysisLib.stages.ruler.marks import (
    MARK_REACH_PX,
    centres,
    end_contrast,
    lone_peaks,
    order_statistic,
    short_marks,
)

TICK_LENGTH_PX = 20
"""The longest tick that is expected."""
_MAX_HIDDEN_TICKS = 3
"""Bright tissue or a label may hide this many ticks in a row."""
_CLEAR_CONTRAST_GREY = 80
"""Tissue hardly ever gives marks as clear as this."""
_MIN_TOTAL_CONTRAST_GREY = 240
"""The fewer the ticks, the clearer each must be. The steps of a compressed grey bar reach about half of this."""
_FAINTEST_MINOR_SHARE = 0.15
"""Compression can leave a small minor tick with this little of a major tick's contrast."""


@dataclass(frozen=True, eq=False)
class TickColumn:
    x_px: int
    """A column of pixels that passes through the ticks."""
    rows_px: Floats
    tick_px: float
    contrast: float
    """How far the usual tick stands out, in grey levels."""
    stray_count: int
    """The marks between the ticks, such as numbers and focus marks."""

    @property
    def step_count(self) -> int:
        """The steps from the first tick to the last, hidden ticks included."""
        return round((self.rows_px[-1] - self.rows_px[0]) / self.tick_px)

    @property
    def seen_length_px(self) -> float:
        """The column's length without its hidden ticks."""
        return (len(self.rows_px) - 1) * self.tick_px

    def around(self, picture: np.ndarray, reach_px: int) -> np.ndarray:
        """The rows of a picture within `reach_px` of each tick, shaped (tick, row, ...)."""
        rows = np.rint(self.rows_px).astype(int)[:, None] + np.arange(-reach_px, reach_px + 1)
        return picture.take(rows, axis=0, mode="clip")


def tick_columns(picture: Picture, first_x_px: int = 0) -> Iterator[TickColumn]:
    """The columns of evenly spaced marks from `first_x_px` on, the likeliest first."""
    marks = short_marks(picture[:, first_x_px:])
    contrast = end_contrast(marks)
    taken_px: list[int] = []
    for x_px, row_px, step_px in guess_columns(contrast):
        if all(abs(x_px - other) > TICK_LENGTH_PX / 2 for other in taken_px):
            column = _fit(contrast, x_px, row_px, step_px, known_steps=3)
            column = column and _finest(marks, contrast, column)
            if column and _is_regular(column):
                taken_px.append(x_px)
                yield replace(column, x_px=column.x_px + first_x_px)


def _fit(contrast: Picture, x_px: int, origin_px: float, step_px: float, known_steps: int) -> TickColumn | None:
    """The marks in a column that lie at even steps, from a guess that holds for `known_steps` around its origin."""
    profile = contrast[:, max(0, x_px - 1) : x_px + 2].T.copy().max(axis=0, keepdims=True)
    # Where a tick is expected, a fainter mark will do than for a guess.
    _, peaks, heights = lone_peaks(profile, MIN_CONTRAST_GREY / 2)
    rows_px = centres(profile[0], peaks)
    # Each fitted line predicts further ticks for the next. In the end a tick may be off by little more than rounding.
    for reach, tolerance_px in ((known_steps, 3), (4 * known_steps, 2), (np.inf, 1.2)):
        steps = np.rint((rows_px - origin_px) / step_px)
        ticks = np.flatnonzero((abs(rows_px - origin_px - steps * step_px) <= tolerance_px) & (abs(steps) <= reach))
        if len(ticks) < MIN_TICKS:
            return None
        usual = float(order_statistic(heights[ticks]))
        ticks = ticks[heights[ticks] > usual / 4]
        gaps = np.flatnonzero(np.diff(steps[ticks]) > _MAX_HIDDEN_TICKS + 1)
        ticks = max(np.split(ticks, gaps + 1), key=len)
        if steps[ticks[0]] == steps[ticks[-1]]:
            return None
        # This is a least-squares line. `np.polyfit` takes several times as long on so few points.
        centred = steps[ticks] - steps[ticks].mean()
        step_px = centred @ rows_px[ticks] / (centred @ centred)
        origin_px = np.mean(rows_px[ticks] - step_px * steps[ticks])
    is_stray = heights > usual / 2
    is_stray[ticks] = False
    return TickColumn(x_px, rows_px[ticks], float(step_px), usual, int(is_stray[ticks[0] : ticks[-1]].sum()))


def _finest(marks: Picture, contrast: Picture, column: TickColumn) -> TickColumn | None:
    """The column with its minor ticks, if it has any. None if minor ticks show but cannot be fitted."""
    columns_px = _columns_of_ticks(marks, column)
    # Rulers divide a step in two, four, five or ten. The recursion makes four and ten out of two and five.
    for parts in (2, 5):
        step_px, steps = column.tick_px / parts, np.arange(parts * column.step_count)
        rows_px = column.rows_px[0] + step_px * steps
        # A mark counts anywhere near its place, since a ring or a digit has nothing in its very middle.
        reach = min(max(int(step_px / 6), 1), MARK_REACH_PX)
        strip = cv2.dilate(contrast[:, columns_px], np.ones((2 * reach + 1, 1), np.uint8))
        all_rows = order_statistic(strip[int(column.rows_px[0]) : int(column.rows_px[-1])], 0.45)
        at_minors = order_statistic(strip[np.rint(rows_px[steps % parts > 0]).astype(int)], 0.45)
        # Dense ticks fill most rows, and finer ticks may lie halfway, so the background is the lower of the two.
        halfway = order_statistic(strip[np.rint(rows_px + step_px / 2).astype(int)], 0.4)
        excess = at_minors - 1.5 * np.minimum(halfway, all_rows)
        if step_px > MIN_TICK_PX / 2 and excess.max() > _FAINTEST_MINOR_SHARE * column.contrast:
            for x_px in (columns_px.start + int(excess.argmax()), column.x_px):
                finer = _fit(contrast, x_px, rows_px[0], step_px, len(steps))
                if finer and len(finer.rows_px) > len(column.rows_px) + (len(steps) - column.step_count) / 2:
                    return _finest(marks, contrast, finer)
            return None
    return column


def _columns_of_ticks(marks: Picture, column: TickColumn) -> slice:
    """The columns of pixels that most of the ticks cover, and one more on either side."""
    left = max(0, column.x_px - TICK_LENGTH_PX)
    across = order_statistic(column.around(marks[:, left : column.x_px + TICK_LENGTH_PX], 0)[:, 0])
    run = next(run for run in runs(across >= across[column.x_px - left] / 2) if left + run.stop > column.x_px)
    return slice(max(0, left + run.start - 1), left + run.stop + 1)


def _is_regular(column: TickColumn) -> bool:
    """Whether enough ticks are left when every two hidden ticks or stray marks cancel one that was found."""
    found, places = len(column.rows_px), column.step_count + 1
    left_over = found - (places - found + column.stray_count) / 2
    needed = MIN_TICKS - 0.5 if column.contrast > _CLEAR_CONTRAST_GREY else MIN_TICKS
    is_clear = found * column.contrast >= _MIN_TOTAL_CONTRAST_GREY
    return is_clear and column.tick_px >= MIN_TICK_PX and left_over >= max(needed, places / 2)
