"""From curves to numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from CIMTAnalysisLib.geometry import Floats, arc_length, point_distances
from CIMTAnalysisLib.pipeline.corrections import Point
from CIMTAnalysisLib.pipeline.result import FrameResult
from CIMTAnalysisLib.pipeline.wall.roi import TracedRoi
from CIMTAnalysisLib.stages.interfaces.snakes import Trace

MIN_SEEN_MM = 2.0
"""A frame that shows less wall than this inside the ROI is left out."""
MIN_FACING_SHARE = 0.3
"""A diameter needs both walls to be seen over this share of the ROI."""


def rounded(value: Any) -> float:
    """Millimetres, rounded to a tenth of a micrometre."""
    return round(float(value), 4)


def points(curve_px: Floats) -> tuple[Point, ...]:
    return tuple(map(tuple, curve_px.round(3).tolist()))


def mean_of(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return rounded(np.mean(known)) if known else None


def seen_length_mm(trace: Trace) -> float:
    steps = np.diff(arc_length(trace.ma_px * trace.spacing_mm))
    return float(steps @ (trace.seen[1:] / 2 + trace.seen[:-1] / 2))


def measurable_trace(roi: TracedRoi, placed_by_user: bool) -> Trace | None:
    """The ROI's curves, or None if too little of them can be seen.

    An ROI that the user placed is measured all the same, and its quality says how little shows there.
    """
    if seen_length_mm(roi.trace) >= MIN_SEEN_MM or roi.trace.seen.all():
        return roi.trace
    return replace(roi.trace, visible=np.ones_like(roi.trace.visible)) if placed_by_user else None


def diameters_mm(wall: Trace, opposite: Trace | None) -> tuple[float, float] | None:
    """The lumen and inter-adventitial diameters, square to the walls. None if too little of either wall is seen."""
    if opposite is None:
        return None
    facing = (
        opposite.at(wall.x_px).seen & wall.seen & (opposite.x_px[0] <= wall.x_px) & (wall.x_px <= opposite.x_px[-1])
    )
    if facing.mean() < MIN_FACING_SHARE:
        return None
    lumen, outer = (
        rounded(point_distances(here[facing] * wall.spacing_mm, there * wall.spacing_mm).mean())
        for here, there in ((wall.li_px, opposite.li_px), (wall.ma_px, opposite.ma_px))
    )
    return lumen, outer


def measure_frame(roi: TracedRoi, trace: Trace, with_diameters: bool) -> FrameResult:
    """The values of one frame. `trace` comes from `measurable_trace`."""
    thickness = trace.thickness_mm[trace.seen]
    vertical = (trace.ma_px - trace.li_px)[trace.seen, 1] * trace.wall.direction * trace.spacing_mm[1]
    lumen_mm, outer_mm = diameters_mm(trace, roi.opposite if with_diameters else None) or (None, None)
    opposite = _over(roi.opposite, trace.x_px)
    return FrameResult(
        index=roi.wall.index,
        bulb_px=roi.bulb_px,
        roi_px=roi.box_px,
        li_px=points(trace.li_px),
        ma_px=points(trace.ma_px),
        thickness_mm=tuple(map(rounded, trace.thickness_mm)),
        seen=tuple(trace.seen.tolist()),
        imt_mean_mm=rounded(thickness.mean()),
        imt_vertical_mm=rounded(vertical.mean()),
        imt_max_mm=rounded(thickness.max()),
        imt_min_mm=rounded(thickness.min()),
        imt_sd_mm=rounded(thickness.std()),
        length_mm=round(seen_length_mm(trace), 2),
        quality=round(_quality(roi), 3),
        lumen_diameter_mm=lumen_mm,
        interadventitial_diameter_mm=outer_mm,
        divider_px=roi.divider_px,
        opposite_li_px=points(opposite[0]),
        opposite_ma_px=points(opposite[1]),
    )


def _over(opposite: Trace | None, x_px: Floats) -> Floats:
    """The opposite wall's LI and MA between the given columns' ends."""
    if opposite is None:
        return np.empty((2, 0, 2))
    return np.array([opposite.li_px, opposite.ma_px])[:, (x_px[0] <= opposite.x_px) & (opposite.x_px <= x_px[-1])]


def clip_values(frames: Sequence[FrameResult]) -> dict[str, Any]:
    """The fields of a `Result` that sum up its frames."""
    averaged = "imt_mean_mm imt_vertical_mm imt_sd_mm length_mm quality lumen_diameter_mm interadventitial_diameter_mm"
    means = [frame.imt_mean_mm for frame in frames]
    return {name: mean_of(getattr(frame, name) for frame in frames) for name in averaged.split()} | {
        "imt_max_mm": max(frame.imt_max_mm for frame in frames),
        "imt_min_mm": min(frame.imt_min_mm for frame in frames),
        "imt_mean_max_mm": mean_of(frame.imt_max_mm for frame in frames),
        "imt_beat_sd_mm": rounded(np.std(means, ddof=1)) if len(means) > 1 else None,
    }


def _quality(roi: TracedRoi) -> float:
    """The mean clarity of the curves. It is lowered if part of the wall is hidden, or may not be the artery's."""
    trace, artery = roi.trace, roi.wall.artery
    if not trace.seen.any():
        return 0.0
    value = trace.clarity[trace.seen].mean() * np.sqrt(trace.seen.mean())
    if artery is not None and not trace.is_drawn:
        value *= artery.along(trace.x_px[trace.seen], artery.confidence).mean()
    return float(value)
