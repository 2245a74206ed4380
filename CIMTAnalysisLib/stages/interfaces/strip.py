"""A wall straightened into a strip at the network's scale, with the lumen on top."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Picture, Spacing
from CIMTAnalysisLib.geometry import Floats, at_columns, depth_within
from CIMTAnalysisLib.stages.sites import Wall

COLUMN_MM = 0.2
ROW_MM = 0.05
ROWS = 112
GUIDE_ROW = 74
"""The row of the adventitia's edge. It leaves 3.7 mm on the lumen's side, for plaque, and 1.9 mm on the other."""
COLUMN_MULTIPLE = 16
"""The network halves the strip four times."""


@dataclass(frozen=True, eq=False)
class Strip:
    """Each column of the picture is shifted up or down so that the guide curve lies level, on `GUIDE_ROW`."""

    pixels: Picture
    guide_px: Floats
    wall: Wall
    spacing_mm: Spacing

    @property
    def x_px(self) -> Floats:
        return self.guide_px[:, 0]

    @property
    def row_px(self) -> float:
        return self.wall.direction * ROW_MM / self.spacing_mm[1]

    def to_picture(self, rows: Floats) -> Floats:
        """A row for each column, as an [x, y] curve."""
        return np.column_stack([self.x_px, self.guide_px[:, 1] + (rows - GUIDE_ROW) * self.row_px])

    def to_rows(self, curve_px: Floats) -> Floats:
        """A curve's row in each column; NaN beyond its ends."""
        return GUIDE_ROW + (depth_within(curve_px, self.x_px) - self.guide_px[:, 1]) / self.row_px


def cut_strip(picture: Picture, guide_px: Floats, spacing_mm: Spacing, wall: Wall = Wall.FAR) -> Strip:
    """The strip along a smooth curve near a wall's MA interface. It covers the curve and reaches a little past it."""
    first, last = guide_px[[0, -1], 0]
    step_px = COLUMN_MM / spacing_mm[0]
    count = COLUMN_MULTIPLE * int(np.ceil(((last - first) / step_px + 1) / COLUMN_MULTIPLE - 1e-6))
    guide = at_columns(guide_px, (first + last) / 2 + (np.arange(count) - (count - 1) / 2) * step_px)

    # Several lines are averaged into each column, along the guide, so that a tilted wall is not smeared.
    lines = max(round(step_px), 1)
    fine = at_columns(guide_px, guide[0, 0] + ((np.arange(count * lines) + 0.5) / lines - 0.5) * step_px)
    y = (fine[:, 1] + (np.arange(ROWS)[:, None] - GUIDE_ROW) * wall.direction * ROW_MM / spacing_mm[1]).astype(
        np.float32
    )
    x = np.broadcast_to(fine[:, 0].astype(np.float32), y.shape)
    sampled = cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_CONSTANT)
    pixels = cv2.resize(sampled, (count, ROWS), interpolation=cv2.INTER_AREA)
    return Strip(pixels.astype(np.uint8, copy=False), guide, wall, spacing_mm)


def network_input(pixels: Any) -> Any:
    """Strips shaped (..., row, column), scaled to a mean of 0 and an SD of 1. Training passes tensors."""
    centred = pixels - pixels.mean((-2, -1))[..., None, None]
    # The added variance keeps the noise of an empty strip from being amplified into a pattern.
    return centred / ((centred**2).mean((-2, -1))[..., None, None] + 25) ** 0.5
