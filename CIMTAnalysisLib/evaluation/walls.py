"""A far wall traced as its LI and MA curves, and the differences between two such tracings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.geometry import Floats, at_columns, point_distances, polyline_distance

MIN_COMMON_MM = 1.0
"""Two tracings must overlap by this much to be compared. Less covers only a speckle or two."""
SAME_WALL_MM = 1.0
"""Tracings that are further apart than this, about one wall's thickness, lie on different structures."""
BEND_PER_MM = 0.15
"""How far an artery may bend away from a straight line, per millimetre past the tracing's end (8.5 degrees)."""


@dataclass(frozen=True, eq=False)
class WallCurves:
    """Both interfaces as [x, y] rows, 0-based, left to right. The two curves may have different x values."""

    li_px: Floats
    ma_px: Floats

    @property
    def columns_px(self) -> tuple[float, float]:
        """The ends of the stretch that both curves cover."""
        return float(max(self.li_px[0, 0], self.ma_px[0, 0])), float(min(self.li_px[-1, 0], self.ma_px[-1, 0]))

    def at(self, columns: Floats) -> "WallCurves":
        return WallCurves(at_columns(self.li_px, columns), at_columns(self.ma_px, columns))


def common_columns(walls: Sequence[WallCurves]) -> Floats:
    """The whole pixel columns that all the walls cover; possibly none."""
    lefts, rights = zip(*(wall.columns_px for wall in walls), strict=True)
    return np.arange(math.ceil(max(lefts)), math.floor(min(rights)) + 1, dtype=float)


def mean_wall(walls: Sequence[WallCurves]) -> WallCurves | None:
    """The mean of several tracings, with one point per column, where they all overlap. None if they do not."""
    if not walls or len(columns := common_columns(walls)) < 2:
        return None
    cut = [wall.at(columns) for wall in walls]
    return WallCurves(np.mean([wall.li_px for wall in cut], axis=0), np.mean([wall.ma_px for wall in cut], axis=0))


def compare_walls(found: WallCurves, reference: WallCurves, spacing_mm: Spacing) -> dict[str, Any]:
    """The fields of a `Score`, over the columns that both cover. If there are too few, only `right_wall`."""
    columns = common_columns([found, reference])
    if (len(columns) - 1) * spacing_mm[0] < MIN_COMMON_MM:
        return {"right_wall": _lies_on_extension(found, reference, spacing_mm)}
    found_mm, reference_mm = (_in_mm(wall, columns, spacing_mm) for wall in (found, reference))
    values = {
        "imt_mm": polyline_distance(*found_mm),
        "reference_mm": polyline_distance(*reference_mm),
        "compared_mm": float(np.ptp(columns)) * spacing_mm[0],
        "right_wall": bool(np.abs((found_mm - reference_mm)[..., 1].mean(axis=0)).mean() <= SAME_WALL_MM),
    }
    for name, first, second in zip(("li", "ma"), 1000 * found_mm, 1000 * reference_mm, strict=True):
        values[f"{name}_vertical_um"] = float(np.abs(first - second)[:, 1].mean())
        both_ways = np.array([point_distances(first, second), point_distances(second, first)])
        values[f"{name}_polyline_um"], values[f"{name}_hausdorff_um"] = float(both_ways.mean()), float(both_ways.max())
    return values


def _in_mm(wall: WallCurves, columns: Floats, spacing_mm: Spacing) -> Floats:
    """Shaped (interface, point, xy)."""
    cut = wall.at(columns)
    return np.array([cut.li_px, cut.ma_px]) * spacing_mm


def _lies_on_extension(found: WallCurves, reference: WallCurves, spacing_mm: Spacing) -> bool:
    """Whether the nearer end of `found` lies on the straight line through `reference`."""
    line = _in_mm(reference, np.linspace(*reference.columns_px), spacing_mm).mean(axis=0)
    x, y = _in_mm(found, np.clip([np.mean(reference.columns_px)], *found.columns_px), spacing_mm).mean(axis=0)[0]
    gap_mm = abs(x - np.clip(x, line[0, 0], line[-1, 0]))
    return bool(abs(y - np.polyval(np.polyfit(line[:, 0], line[:, 1], 1), x)) <= SAME_WALL_MM + BEND_PER_MM * gap_mm)
