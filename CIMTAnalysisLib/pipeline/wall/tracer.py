"""Finding and tracing the artery's walls on the frames of one clip."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Clip, Region
from CIMTAnalysisLib.geometry import Floats, arc_length, at_columns, depth_within, extended, fit_smooth, middle_of
from CIMTAnalysisLib.pipeline.corrections import Box, Point
from CIMTAnalysisLib.stages.interfaces.snakes import Trace, settle
from CIMTAnalysisLib.stages.interfaces.strip import COLUMN_MM, cut_strip
from CIMTAnalysisLib.stages.method import Method
from CIMTAnalysisLib.stages.roi.artery import Artery
from CIMTAnalysisLib.stages.roi.drift import SEARCH_MM, clip_drift_px
from CIMTAnalysisLib.stages.roi.plaque import PlaqueEvidence, plaque_points
from CIMTAnalysisLib.stages.sites import Wall

_CONTEXT_MM = 2.0
"""This much wall is traced on either side of the user's ROI, so that the network sees what surrounds its ends."""
_CLEAR = 0.85
"""A wall counts as clear from this clarity on. A sharp wall has about 0.93."""


@dataclass(frozen=True, eq=False)
class TracedWall:
    """One wall in one frame, traced over all of its length."""

    index: int
    region: Region
    trace: Trace
    artery: Artery | None
    """None for a wall that the user pointed out and that stage 2 did not find."""

    @cached_property
    def along_mm(self) -> Floats:
        return arc_length(self.trace.ma_px * self.region.spacing_mm)

    @cached_property
    def clarity(self) -> Floats:
        """How good a place each point is to measure, from 0 to 1."""
        if self.artery is None:
            return self.trace.clarity
        return self.trace.clarity * self.artery.along(self.trace.x_px, self.artery.confidence)

    @cached_property
    def plaque(self) -> np.ndarray:
        return plaque_points(self.along_mm, self.plaque_evidence(self.trace))

    def plaque_evidence(self, trace: Trace, corrected: bool = False) -> PlaqueEvidence:
        """The signs of plaque along a trace of this wall. Curves that the reader corrected are believed as they are."""
        if corrected or self.artery is None:
            return PlaqueEvidence.from_curves(trace)
        return self.artery.plaque_evidence(trace)

    @property
    def mapped_outlines(self) -> list[Floats]:
        """The plaques that the networks outlined on this wall."""
        return self.artery.outlines_px(self.trace.wall) if self.artery else []

    def position_mm(self, x_px: float) -> float:
        """The distance along the wall from its left end to a column, which may lie beyond either end."""
        x = self.trace.x_px
        beyond_mm = (x_px - np.clip(x_px, x[0], x[-1])) * self.region.spacing_mm[0]
        return float(np.interp(x_px, x, self.along_mm) + beyond_mm)

    def is_same_as(self, other: "TracedWall") -> bool:
        """Regions can overlap, so that one wall is found in two of them."""
        apart_px = np.abs(depth_within(other.trace.ma_px, self.trace.x_px) - self.trace.ma_px[:, 1])
        return bool(np.mean(apart_px * self.region.spacing_mm[1] < 1) > 0.25)

    def point_at(self, x_px: float) -> Point:
        """The point of the MA interface in a column."""
        x, y = at_columns(self.trace.ma_px, [x_px])[0].round(3).tolist()
        return x, y

    @property
    def clear_length_mm(self) -> float:
        return float(self.clarity.sum() * COLUMN_MM)

    @property
    def is_clear(self) -> bool:
        """Whether most of the wall is clear."""
        return bool(np.median(self.clarity) >= _CLEAR)


class WallTracer:
    """Runs stages 2 and 3 on a frame when it is first asked for, and keeps what they found."""

    def __init__(self, clip: Clip, regions: tuple[Region, ...], method: Method, steady: NDArray[np.bool_]) -> None:
        """`steady` says which frames show the picture that is to be measured."""
        self.clip, self.regions, self.method, self.steady = clip, regions, method, steady
        # The mean over a loop's beats gives what the mirror image adds to a still.
        self._both_ways = clip.frame_count == 1
        self._walls: dict[tuple[int, Region], TracedWall | None] = {}
        self._near: dict[tuple[Artery, bool], TracedWall] = {}
        self._drifts: dict[tuple[TracedWall, int], Floats] = {}

    @cached_property
    def arteries_on_screen(self) -> list[TracedWall]:
        """With several regions, their different arteries in the middle of the loop, the clearest first."""
        walls = self.walls_in(middle_of(self.steady), self.regions) if len(self.regions) > 1 else []
        walls.sort(key=lambda wall: -wall.clear_length_mm)
        return [wall for at, wall in enumerate(walls) if not any(map(wall.is_same_as, walls[:at]))]

    def far_wall(self, index: int, box_px: Box | None = None) -> TracedWall | None:
        """The far wall of the clearest artery. With a box, it is that of the artery in the box's region."""
        # All frames keep to one region, so that a clip's value never mixes the halves of a dual screen.
        regions = [wall.region for wall in self.arteries_on_screen[:1]] or self.regions
        if box_px is not None and len(self.arteries_on_screen) > 1:
            regions = [self.region_at(*np.reshape(box_px, (2, 2)).mean(axis=0))]
        return max(self.walls_in(index, regions), key=lambda wall: wall.clear_length_mm, default=None)

    def walls_in(self, index: int, regions: Sequence[Region]) -> list[TracedWall]:
        """The far wall in each of the regions that shows an artery."""
        for region in regions:
            if (index, region) not in self._walls:
                wall = None
                if artery := self.method.find_artery(self.clip.frames[index], region, self._both_ways):
                    wall = TracedWall(index, region, self._trace(index, artery.far_px, region, Wall.FAR), artery)
                self._walls[index, region] = wall
        return [wall for region in regions if (wall := self._walls[index, region])]

    def wall(self, index: int, side: Wall, box_px: Box | None = None) -> TracedWall | None:
        """Either wall of the artery that `far_wall` gives, traced for measuring."""
        far = self.far_wall(index, box_px)
        if far is None or side is Wall.FAR:
            return far
        return self._near_wall(far, self._both_ways) if side in self.method.walls else None

    def walls(self, indices: Iterable[int], side: Wall = Wall.FAR) -> list[TracedWall]:
        """That wall in each of the frames that show an artery."""
        return [wall for index in indices if (wall := self.wall(index, side))]

    def opposite(self, wall: TracedWall) -> TracedWall | None:
        """The other wall of the same artery."""
        if wall.trace.wall is Wall.NEAR:
            return self._walls[wall.index, wall.region] if wall.artery else None
        # Reading the mirror image too doubles the time and gains a few micrometres, which a diameter does not need.
        return self._near_wall(wall, both_ways=False) if Wall.NEAR in self.method.walls else None

    def _near_wall(self, far: TracedWall, both_ways: bool) -> TracedWall | None:
        if far.artery is None:
            return None
        if (far.artery, both_ways) not in self._near:
            trace = self._trace(far.index, far.artery.near_px, far.region, Wall.NEAR, both_ways)
            self._near[far.artery, both_ways] = replace(far, trace=trace)
        return self._near[far.artery, both_ways]

    def extended_to(self, wall: TracedWall, left_px: float, right_px: float) -> TracedWall:
        """The same wall, traced on to the given columns if stage 2 did not find it that far."""
        (first, last), side = wall.trace.x_px[[0, -1]], wall.trace.wall
        if wall.artery is None or (first <= left_px and right_px <= last):
            return wall
        guide = extended(wall.artery.course_px(side), min(first, left_px), max(last, right_px))
        return replace(wall, trace=self._trace(wall.index, guide, wall.region, side))

    def in_box(self, index: int, box_px: Box, side: Wall) -> TracedWall:
        """The wall inside a box: the artery's own if that runs through it, or else whatever wall does."""
        left, top, right, bottom = box_px
        wall = self.wall(index, side, box_px)
        if wall is not None:
            x, y = wall.trace.ma_px.T
            if np.any((left <= x) & (x <= right) & (top <= y) & (y <= bottom)):
                return self.extended_to(wall, left, right)
        region = self.region_at((left + right) / 2, (top + bottom) / 2)
        margin_px = _CONTEXT_MM / region.spacing_mm[0]
        guide = np.array([[left - margin_px, (top + bottom) / 2], [right + margin_px, (top + bottom) / 2]])
        for _ in range(2):
            rough = self._trace(index, guide, region, side)
            depth = fit_smooth(rough.ma_px[:, 1], rough.clarity + 0.01, 2 / COLUMN_MM)
            guide = np.column_stack([rough.x_px, np.clip(depth, top, bottom)])
        return TracedWall(index, region, self._trace(index, guide, region, side), None)

    def region_at(self, x_px: float, y_px: float) -> Region:
        return next((r for r in self.regions if r.x0 <= x_px < r.x1 and r.y0 <= y_px < r.y1), self.regions[0])

    def drift_px(self, start: int, end: int, box_px: Box | None = None) -> Floats:
        """How far the wall has moved between two frames, as [x, y]. Where no wall was found, `box_px` locates it."""
        wall, frames = self.far_wall(start, box_px), self.clip.frames
        if start == end:
            return np.zeros(2)
        if wall is not None:
            if (wall, end) not in self._drifts:
                drift = clip_drift_px(frames, start, end, wall.trace.ma_px, wall.region.spacing_mm)
                self._drifts[wall, end] = drift
            return self._drifts[wall, end]
        if box_px is None:
            return np.zeros(2)
        spacing_mm = self.region_at(*box_px[:2]).spacing_mm
        corners = np.reshape(box_px, (2, 2)) + np.array([[-1, 0], [1, 0]]) * SEARCH_MM / spacing_mm[0]
        return clip_drift_px(frames, start, end, corners, spacing_mm)

    def _trace(self, index: int, guide_px: Floats, region: Region, side: Wall, both_ways: bool = True) -> Trace:
        strip = cut_strip(self.clip.frames[index], guide_px, region.spacing_mm, side)
        (maps,) = self.method.interface_maps([strip], both_ways and self._both_ways)
        return settle(maps).between(*guide_px[[0, -1], 0])
