"""The curves to measure on each frame, after the protocol and the reader's corrections are applied."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.geometry import Floats, at_columns
from CIMTAnalysisLib.pipeline.corrections import Box, Corrections, Interface, Point, Tracing
from CIMTAnalysisLib.pipeline.options import Options
from CIMTAnalysisLib.pipeline.result import RoiSource
from CIMTAnalysisLib.pipeline.wall.placement import BulbOrigin, RoiEnds
from CIMTAnalysisLib.pipeline.wall.tracer import TracedWall, WallTracer
from CIMTAnalysisLib.stages.interfaces.snakes import Trace, constrain
from CIMTAnalysisLib.stages.interfaces.strip import COLUMN_MM

BOX_MARGIN_MM = 1.2
MIN_WIDTH_MM = 1.0


@dataclass(frozen=True, eq=False)
class TracedRoi:
    """The region of interest (ROI) on one frame."""

    wall: TracedWall
    trace: Trace
    """The curves inside the ROI."""
    box_px: Box
    source: RoiSource
    bulb_px: Point | None
    offset_mm: float | None
    unpinned: Trace
    """The curves before the reader's pins were applied. Without a pin, this is the same object as `trace`."""

    @property
    def is_corrected(self) -> bool:
        """Whether the reader pinned or drew the curves."""
        return self.trace is not self.unpinned or self.unpinned.is_drawn


def trace_roi(
    tracer: WallTracer,
    index: int,
    origin: BulbOrigin | None,
    ends: RoiEnds | None,
    options: Options,
    corrections: Corrections,
) -> TracedRoi | None:
    """A drawn curve comes first, then the user's box, then the protocol. None if the frame shows no wall."""
    wall, box_px, source = tracer.far_wall(index), None, RoiSource.USER
    tracing = next((tracing for tracing in corrections.tracings if tracing.frame == index), None)
    if tracing is not None:
        region = tracer.region_at(*tracing.ma_px[0]) if tracing.ma_px else tracer.regions[0]
        trace = _drawn(tracing, region.spacing_mm)
        wall = wall or TracedWall(index, region, trace, None)
    elif corrections.roi is not None:
        moved = corrections.roi.box_px + np.tile(
            tracer.drift_px(corrections.roi.frame, index, corrections.roi.box_px), 2
        )
        left, top, right, bottom = moved.tolist()
        box_px = left, top, right, bottom
        columns_px = _inside(tracer, (left, right))
        wall = tracer.in_box(index, (columns_px[0], top, columns_px[1], bottom))
        trace = wall.trace.between(*columns_px)
    elif wall is None or ends is None:
        return None
    else:
        if options.columns is None:
            source = RoiSource.BULB if ends.span.from_bulb else RoiSource.BEST_SEGMENT
        followed = np.add(ends.columns_px, tracer.drift_px(ends.frame, index)[0]).tolist()
        columns_px = _inside(tracer, options.columns or followed)
        wall = tracer.extended_to(wall, *columns_px)
        trace = wall.trace.between(*columns_px)

    pins = [pin for pin in corrections.pins if pin.frame == index]
    unpinned = trace
    trace = constrain(trace, *([pin.point_px for pin in pins if pin.interface == side] for side in Interface))
    bulb_px, offset_mm = None, None
    if origin is not None:
        bulb_px = wall.point_at(origin.x_px + tracer.drift_px(origin.frame, index)[0])
        if corrections.bulb is not None and corrections.bulb.frame == index:
            bulb_px = corrections.bulb.point_px or bulb_px
        nearer_end_px = trace.x_px[-1 if origin.side > 0 else 0]
        offset_mm = origin.side * (wall.position_mm(bulb_px[0]) - wall.position_mm(nearer_end_px))
    box_px = box_px or box_around(trace.li_px, trace.ma_px, trace.spacing_mm)
    return TracedRoi(wall, trace, box_px, source, bulb_px, offset_mm, unpinned)


def _inside(tracer: WallTracer, columns_px: Sequence[float]) -> tuple[float, float]:
    width = tracer.clip.size_px[0]
    left, right = np.clip(columns_px, 0, width - 1).tolist()
    if (right - left) * tracer.regions[0].spacing_mm[0] < MIN_WIDTH_MM:
        raise CimtError(
            f"The ROI must cover at least {MIN_WIDTH_MM:g} mm of the picture, whose columns are 0 to {width - 1}.",
            "roi_outside",
        )
    return left, right


def _drawn(tracing: Tracing, spacing_mm: Spacing) -> Trace:
    """The user's curves, over the columns that both cover. The upper one is taken as LI, whichever came first."""
    curves = [np.array(sorted(points), float).reshape(-1, 2) for points in (tracing.li_px, tracing.ma_px)]
    left = max(curve[:, 0].min(initial=np.inf) for curve in curves)
    right = min(curve[:, 0].max(initial=-np.inf) for curve in curves)
    if (right - left) * spacing_mm[0] < MIN_WIDTH_MM:
        raise CimtError(f"The two curves must share at least {MIN_WIDTH_MM:g} mm of wall.", "short_tracing")
    x_px = np.linspace(left, right, round((right - left) * spacing_mm[0] / COLUMN_MM) + 1)
    li, ma = np.sort([at_columns(curve, x_px) for curve in curves], axis=0)
    return Trace(li, ma, np.ones_like(x_px), np.zeros_like(x_px), spacing_mm)


def box_around(li_px: Floats, ma_px: Floats, spacing_mm: Spacing) -> Box:
    margin_px = BOX_MARGIN_MM / spacing_mm[1]
    left, right = ma_px[[0, -1], 0].round(3).tolist()
    top, bottom = np.round([li_px[:, 1].min() - margin_px, ma_px[:, 1].max() + margin_px], 3).tolist()
    return left, top, right, bottom
