"""Following the echoes of an artery's two walls up and down through a clip, to a fraction of a pixel."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Picture, Spacing
from CIMTAnalysisLib.geometry import Floats

ROW_MM = 0.05
"""The walls are resampled to rows of this height, whatever the picture's spacing."""
PATTERN_ROWS = 26
"""The rows matched above and below a wall. They hold its interfaces and adventitia, but not the far side of a vein."""
STEP_ROWS = 16
"""How far a wall is sought from one frame to the next. It moves less than this in a whole upstroke."""
TILT_ROWS = 5
"""How far one part of a wall may stray from the rest between two frames."""
JUMP_ROWS = 100
"""How far the artery is sought once it is lost."""
PARTS, SEGMENTS, LINES = 4, 2, 6
"""Each part of a wall is matched by itself. It has two segments, and each averages six lines to even out speckle."""
MIN_MATCH = 0.55
"""A wall with a lower correlation is lost. Noise reaches about 0.3 somewhere in the search."""

_PART_CENTRES = (np.arange(PARTS) + 0.5) / PARTS * 2 - 1
"""From -1 at the wall's left end to 1 at its right end."""
_SLOPE = np.array([[-1], [-4], [-5], [0], [5], [4], [1]], np.float32) / 32
"""A smoothed derivative with depth."""


def follow_walls(
    frames: Picture,
    start: int,
    walls_px: tuple[Floats, Floats],
    spacing_mm: Spacing,
    sideways_px: Floats | None = None,
    progress: Callable[[float], None] | None = None,
) -> Floats:
    """How far the two walls of frame `start` have moved down in each frame, given their `sideways_px` movement.

    The result is shaped (frame, wall, end), for each wall's left and right end. It is NaN where the walls are lost.
    """
    echoes = _Echoes(frames[start], walls_px, spacing_mm)
    depths_px = np.zeros((len(frames), 2, 2))
    lost = np.zeros(len(frames), bool)
    for done, (index, neighbour) in enumerate(outwards(start, len(frames))):
        if progress:
            progress(done / len(frames))
        found = echoes.find(frames[index], 0.0 if sideways_px is None else sideways_px[index], depths_px[neighbour])
        depths_px[index], lost[index] = depths_px[neighbour] if found is None else found, found is None
    depths_px[lost] = np.nan
    return depths_px


def outwards(start: int, count: int) -> Iterator[tuple[int, int]]:
    """Every index but `start`, working away from it. Each comes with its neighbour that has been visited already."""
    yield from ((index, index - 1) for index in range(start + 1, count))
    yield from ((index, index + 1) for index in range(start - 1, -1, -1))


class _Echoes:
    """The look of the walls on one frame. Every frame is matched against it, so errors do not add up."""

    def __init__(self, picture: Picture, walls_px: tuple[Floats, Floats], spacing_mm: Spacing) -> None:
        share = np.linspace(0, 1, PARTS * SEGMENTS * LINES)
        x_px = np.linspace(walls_px[0][0, 0], walls_px[0][-1, 0], len(share))
        self._x_px = np.tile(x_px, 2)
        self._y_px = np.array([np.interp(x_px, *wall.T) for wall in walls_px])
        self._between_ends = np.array([1 - share, share])
        self._row_px = ROW_MM / spacing_mm[1]
        pattern = self._edges(picture, 0.0, np.zeros((2, 2)), PATTERN_ROWS)
        strength = np.linalg.norm(pattern, axis=1, keepdims=True) + np.float32(1e-6)
        self._pattern = pattern / strength
        # Each part counts by the strength of its echoes, so a part in shadow counts little.
        self._shares = strength.reshape(2, PARTS) / strength.reshape(2, PARTS).sum(axis=1, keepdims=True)

    def find(self, picture: Picture, sideways_px: float, expected_px: Floats) -> Floats | None:
        """The walls near where they are expected, or else wherever the two match best together."""
        found = self._near(picture, sideways_px, expected_px)
        if found is None:
            together = self._matches(picture, sideways_px, expected_px, JUMP_ROWS).sum(axis=(0, 1))
            found = self._near(picture, sideways_px, expected_px + (together.argmax() - JUMP_ROWS) * self._row_px)
        return found

    def _near(self, picture: Picture, sideways_px: float, expected_px: Floats) -> Floats | None:
        matches = self._matches(picture, sideways_px, expected_px, STEP_ROWS)
        # Each part takes its best shift near that of the whole wall. A parabola refines it to a fraction of a row.
        whole = (self._shares[:, None] @ matches).argmax(axis=2)
        close = np.abs(np.arange(1, 2 * STEP_ROWS) - whole[..., None]) <= TILT_ROWS
        best = (matches[..., 1:-1] * close).argmax(axis=2) + 1
        before, top, after = (matches[[[0], [1]], np.arange(PARTS), best + step] for step in (-1, 0, 1))
        if (top * self._shares).sum(axis=1).min() < MIN_MATCH:
            return None
        rows = best - STEP_ROWS + np.clip((after - before) / np.maximum(4 * top - 2 * (before + after), 1e-6), -1, 1)
        return expected_px + _line_ends(rows, self._shares * top**4) * self._row_px

    def _matches(self, picture: Picture, sideways_px: float, depths_px: Floats, reach: int) -> Floats:
        """The normalised correlation with the pattern, shaped (wall, part, shift), for shifts up to `reach` rows."""
        edges = self._edges(picture, sideways_px, depths_px, PATTERN_ROWS + reach)
        # `cv2.matchTemplate` gives the same, but takes over twice as long on arrays this small.
        windows = sliding_window_view(edges, self._pattern.shape[1], axis=1)[:, ::SEGMENTS]
        matches = np.vecdot(windows, self._pattern[:, None]) / np.sqrt(np.vecdot(windows, windows) + 0.1)
        return matches.astype(float).reshape(2, PARTS, -1)

    def _edges(self, picture: Picture, sideways_px: float, depths_px: Floats, reach: int) -> NDArray[np.float32]:
        """The change of brightness with depth: a row for each part, with its segments interleaved."""
        x, y = np.empty((2, 2 * reach + 1, len(self._x_px)), np.float32)
        x[:] = self._x_px + sideways_px
        y[:] = (self._y_px + depths_px @ self._between_ends).ravel()
        y += np.arange(-reach, reach + 1, dtype=np.float32)[:, None] * np.float32(self._row_px)
        lines = cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)
        segments = (lines.reshape(-1, LINES) @ np.full(LINES, 1 / LINES, np.float32)).reshape(len(y), -1)
        slopes = np.asarray(cv2.filter2D(segments, -1, _SLOPE, borderType=cv2.BORDER_REPLICATE), np.float32)
        return slopes.reshape(len(y), -1, SEGMENTS).swapaxes(0, 1).reshape(2 * PARTS, -1)


def _line_ends(values: Floats, weights: Floats) -> Floats:
    """The ends of a weighted straight line through each wall's parts. It is level if only one part has weight."""
    weights = weights / weights.sum(axis=1, keepdims=True)
    centre = (weights @ _PART_CENTRES)[:, None]
    levers = weights * (_PART_CENTRES - centre)
    slope = (levers * values).sum(axis=1) / (levers @ _PART_CENTRES + 0.02)
    return (weights * values).sum(axis=1, keepdims=True) + slope[:, None] * ([-1, 1] - centre)
