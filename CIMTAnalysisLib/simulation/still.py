"""One simulated view of an artery, with its exact truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from CIMTAnalysisLib.clip import Picture, Spacing
from CIMTAnalysisLib.geometry import Floats, at_columns
from CIMTAnalysisLib.simulation.anatomy import Anatomy, build_walls
from CIMTAnalysisLib.simulation.artery import artery_reflectivity
from CIMTAnalysisLib.simulation.scanner import Scanner, scan
from CIMTAnalysisLib.simulation.tissue import Grid


@dataclass(frozen=True, eq=False)
class WallTruth:
    """The four interfaces as [x, y] pixels, with a point for each column of the ultrasound picture.

    Past a flow divider they follow the ICA.
    """

    li_px: Floats
    ma_px: Floats
    near_li_px: Floats
    near_ma_px: Floats
    bulb_px: tuple[float, float] | None = None
    """The bulb's origin, on the far wall's MA."""
    bulb_side: int = 0
    bulb_end_px: tuple[float, float] | None = None
    """Where the ICA starts: the flow divider's tip, or else the middle of the lumen. It may lie outside the picture."""

    def at_trailing_edges(self, scanner: Scanner, spacing_mm: Spacing) -> "WallTruth":
        """The near wall moved to the trailing edges of its echoes, which is where a picture shows it."""
        shift_px = np.array([0, scanner.echo_mm / spacing_mm[1]])
        return replace(self, near_li_px=self.near_li_px + shift_px, near_ma_px=self.near_ma_px + shift_px)

    def moved(self, shift_px: ArrayLike, widening_px: float = 0.0) -> "WallTruth":
        """The artery shifted as a whole, with each wall moved outwards by half of the widening."""
        near, far = (np.add(shift_px, (0, sign * widening_px / 2)) for sign in (-1, 1))
        bulb = None if self.bulb_px is None else (float(self.bulb_px[0] + far[0]), float(self.bulb_px[1] + far[1]))
        curves = self.li_px + far, self.ma_px + far, self.near_li_px + near, self.near_ma_px + near
        end = self.bulb_end_px and tuple(np.add(self.bulb_end_px, shift_px).tolist())
        return WallTruth(*curves, bulb, self.bulb_side, end)


def scan_grid(size_px: tuple[int, int], spacing_mm: Spacing) -> Grid:
    """A grid that is fine enough for the shortest pulse and the narrowest beam."""
    size_mm = size_px[0] * spacing_mm[0], size_px[1] * spacing_mm[1]
    return Grid.with_step(size_mm, (0.11, min(0.035, spacing_mm[1])))


def simulate_still(
    rng: np.random.Generator,
    anatomy: Anatomy,
    scanners: Sequence[Scanner],
    size_px: tuple[int, int],
    spacing_mm: Spacing,
) -> tuple[list[Picture], WallTruth]:
    """One artery as each scanner shows it. Every picture has its own speckle."""
    grid = scan_grid(size_px, spacing_mm)
    walls = build_walls(anatomy, grid.x, grid.size_mm[1], rng)
    target = artery_reflectivity(grid, anatomy, walls, rng)
    pictures = [scan(target, scanner, size_px, rng).round().astype(np.uint8) for scanner in scanners]
    li, ma, near_li, near_ma = (
        at_columns(np.column_stack([grid.x, depth_mm]) / spacing_mm - 0.5, np.arange(size_px[0]))
        for depth_mm in (walls.li, walls.ma, walls.near_li, walls.near_ma)
    )
    bulb, end = None, None
    if walls.bulb_x_mm is not None:
        x, y = at_columns(ma, [walls.bulb_x_mm / spacing_mm[0] - 0.5])[0]
        bulb = float(x), float(y)
        if anatomy.bulb_length_mm:
            end_mm = walls.bulb_x_mm + anatomy.bulb_side * anatomy.bulb_length_mm
            middle = (walls.li + walls.near_li) / 2 if walls.divider is None else walls.divider
            depth_mm = np.interp(end_mm, grid.x[np.isfinite(middle)], middle[np.isfinite(middle)])
            end = end_mm / spacing_mm[0] - 0.5, float(depth_mm) / spacing_mm[1] - 0.5
    return pictures, WallTruth(li, ma, near_li, near_ma, bulb, anatomy.bulb_side, end)
