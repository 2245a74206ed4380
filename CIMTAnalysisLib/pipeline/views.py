"""What the networks see in each frame of a clip, worked out once and kept."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from CIMTAnalysisLib.clip import Clip, Region
from CIMTAnalysisLib.geometry import Floats, arc_length, at_columns, extended, fit_smooth
from CIMTAnalysisLib.pipeline.options import Box
from CIMTAnalysisLib.stages.interfaces.maps import confidence_maps
from CIMTAnalysisLib.stages.interfaces.snakes import Trace, settle
from CIMTAnalysisLib.stages.interfaces.strip import COLUMN_MM, Wall, cut_strip
from CIMTAnalysisLib.stages.models import ModelSet
from CIMTAnalysisLib.stages.roi.artery import Artery, find_artery
from CIMTAnalysisLib.stages.roi.drift import SEARCH_MM, clip_drift_px
from CIMTAnalysisLib.stages.roi.plaque import Evidence, far_plaque

_CONTEXT_MM = 2.0
"""Traced on either side of the user's ROI, so that its ends are judged with their surroundings."""
_CLEAR = 0.85
"""A sharp wall's clarity is about 0.93."""


@dataclass(frozen=True, eq=False)
class View:
    """One frame's far wall, traced over all of its length."""

    index: int
    region: Region
    trace: Trace
    artery: Artery | None
    """None for a wall that the user pointed out and the survey did not find."""

    @cached_property
    def along_mm(self) -> Floats:
        return arc_length(self.trace.ma_px * self.region.spacing_mm)

    @cached_property
    def clarity(self) -> Floats:
        """For each point, 0 to 1, how good a place it is to measure."""
        if self.artery is None:
            return self.trace.clarity
        return self.trace.clarity * np.interp(self.trace.x_px, self.artery.far_px[:, 0], self.artery.confidence)

    @cached_property
    def plaque(self) -> np.ndarray:
        return far_plaque(self.along_mm, self.plaque_evidence(self.trace))

    def plaque_evidence(self, trace: Trace, corrected: bool = False) -> Evidence:
        """Along a trace of this wall. The reader's curves, and those that have no map beside them, are believed."""
        if corrected or self.artery is None or self.artery.far_plaque_mm is None:
            return Evidence(trace.thickness_mm, trace.visible, np.ones_like(trace.x_px), np.zeros_like(trace.x_px))
        mapped_mm = np.interp(trace.x_px, self.artery.far_px[:, 0], self.artery.far_plaque_mm)
        return Evidence(trace.thickness_mm, trace.visible, trace.clarity, mapped_mm)

    @property
    def clear_length_mm(self) -> float:
        return float(self.clarity.sum() * COLUMN_MM)

    @property
    def is_clear(self) -> bool:
        """Over most of the wall."""
        return bool(np.median(self.clarity) >= _CLEAR)


class Views:
    def __init__(self, clip: Clip, regions: tuple[Region, ...], models: ModelSet) -> None:
        self.clip, self.regions, self.models = clip, regions, models
        self._whole: dict[int, View | None] = {}
        self._near: dict[int, Trace | None] = {}
        self._drifts: dict[tuple[int, int], Floats] = {}

    def whole(self, index: int) -> View | None:
        """The clearest artery in any of the regions."""
        if index not in self._whole:
            arteries = filter(None, (find_artery(self.clip.frames[index], r, self.models) for r in self.regions))
            views = (View(index, a.region, self.trace(index, a.far_px, a.region), a) for a in arteries)
            self._whole[index] = max(views, key=lambda view: view.clear_length_mm, default=None)
        return self._whole[index]

    def reaching(self, view: View, left_px: float, right_px: float) -> View:
        """The same wall, followed on to columns where the survey lost it."""
        first, last = view.trace.x_px[[0, -1]]
        if view.artery is None or (first <= left_px and right_px <= last):
            return view
        guide = extended(view.artery.far_px, min(first, left_px), max(last, right_px))
        return View(view.index, view.region, self.trace(view.index, guide, view.region), view.artery)

    def in_box(self, index: int, box_px: Box) -> View:
        """The wall inside a box: the artery's far wall if that runs through it, or else whatever wall does."""
        left, top, right, bottom = box_px
        view = self.whole(index)
        if view is not None:
            x, y = view.trace.ma_px.T
            if np.any((left <= x) & (x <= right) & (top <= y) & (y <= bottom)):
                return self.reaching(view, left, right)
        region = self.region_at((left + right) / 2, (top + bottom) / 2)
        margin_px = _CONTEXT_MM / region.spacing_mm[0]
        guide = np.array([[left - margin_px, (top + bottom) / 2], [right + margin_px, (top + bottom) / 2]])
        for _ in range(2):
            rough = self.trace(index, guide, region)
            depth = fit_smooth(rough.ma_px[:, 1], rough.clarity + 0.01, 2 / COLUMN_MM)
            guide = np.column_stack([rough.x_px, np.clip(depth, top, bottom)])
        return View(index, region, self.trace(index, guide, region), None)

    def region_at(self, x_px: float, y_px: float) -> Region:
        return next((r for r in self.regions if r.x0 <= x_px < r.x1 and r.y0 <= y_px < r.y1), self.regions[0])

    def near_wall(self, view: View) -> Trace | None:
        if view.artery is None or view.artery.near_px is None:
            return None
        if view.index not in self._near:
            self._near[view.index] = self.trace(view.index, view.artery.near_px, view.region, Wall.NEAR)
        return self._near[view.index]

    def drift_px(self, start: int, end: int, box_px: Box | None = None) -> Floats:
        """How far the wall has moved from one frame to another; `box_px` shows where it is if the survey cannot."""
        view, frames = self.whole(start), self.clip.frames
        if start == end:
            return np.zeros(2)
        if view is not None:
            if (start, end) not in self._drifts:
                drift = clip_drift_px(frames, start, end, view.trace.ma_px, view.region.spacing_mm)
                self._drifts[start, end] = drift
            return self._drifts[start, end]
        if box_px is None:
            return np.zeros(2)
        spacing_mm = self.region_at(*box_px[:2]).spacing_mm
        corners = np.reshape(box_px, (2, 2)) + np.array([[-1, 0], [1, 0]]) * SEARCH_MM / spacing_mm[0]
        return clip_drift_px(frames, start, end, corners, spacing_mm)

    def trace(self, index: int, guide_px: Floats, region: Region, wall: Wall = Wall.FAR) -> Trace:
        strip = cut_strip(self.clip.frames[index], guide_px, region.spacing_mm, wall)
        # The near wall gives only diameters, which do not need the last few micrometres that a mirrored pass adds.
        (maps,) = confidence_maps([strip], self.models, both_ways=wall is Wall.FAR)
        return settle(maps).between(*guide_px[[0, -1], 0])


def on_wall(view: View, x_px: float) -> tuple[float, float]:
    x, y = at_columns(view.trace.ma_px, [x_px])[0].round(3).tolist()
    return x, y
