"""The curves to measure on each frame, after the protocol and the reader's corrections are applied."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.geometry import Floats, at_columns
from CIMTAnalysisLib.pipeline.corrections import Box, Corrections, Interface, Landmark, Point, Tracing
from CIMTAnalysisLib.pipeline.options import Options
from CIMTAnalysisLib.pipeline.result import RoiSource
from CIMTAnalysisLib.pipeline.wall.landmarks import LandmarkColumn, Landmarks
from CIMTAnalysisLib.pipeline.wall.placement import RoiEnds
from CIMTAnalysisLib.pipeline.wall.tracer import TracedWall, WallTracer
from CIMTAnalysisLib.stages.interfaces.snakes import Trace, constrain
from CIMTAnalysisLib.stages.interfaces.strip import COLUMN_MM
from CIMTAnalysisLib.stages.sites import Segment, Wall

BOX_MARGIN_MM = 1.2
MIN_WIDTH_MM = 1.0
MIN_OPPOSITE_CLARITY = 0.4
"""Below this, the network has seen two places for an interface, and the curve may wander between them."""


@dataclass(frozen=True, eq=False)
class TracedRoi:
    """The region of interest (ROI) on one frame."""

    wall: TracedWall
    trace: Trace
    """The curves inside the ROI."""
    box_px: Box
    source: RoiSource
    bulb_px: Point | None
    divider_px: Point | None
    offset_mm: float | None
    unpinned: Trace
    """The curves before the reader's pins were applied. Without a pin, this is the same object as `trace`."""
    opposite: Trace | None
    """The other wall over all of its length, with the reader's pins applied."""
    opposite_is_corrected: bool

    @property
    def is_corrected(self) -> bool:
        """Whether the reader pinned or drew the curves."""
        return self.trace is not self.unpinned or self.unpinned.is_drawn

    @property
    def opposite_is_clear(self) -> bool:
        """Whether the opposite wall's curves can be trusted for a diameter."""
        if self.opposite is None or self.opposite_is_corrected:
            return self.opposite_is_corrected
        return bool(self.opposite.at(self.trace.x_px).clarity.mean() >= MIN_OPPOSITE_CLARITY)


def trace_roi(
    tracer: WallTracer,
    index: int,
    marks: Landmarks,
    ends: RoiEnds | None,
    options: Options,
    corrections: Corrections,
) -> TracedRoi | None:
    """A drawn curve comes first, then the user's box, then the protocol. None if the frame shows no wall."""
    wall, box_px, source = tracer.wall(index, options.wall), None, RoiSource.USER
    tracing = next((tracing for tracing in corrections.tracings if tracing.frame == index), None)
    if tracing is not None:
        region = tracer.region_at(*tracing.ma_px[0]) if tracing.ma_px else tracer.regions[0]
        trace = _drawn(tracing, region.spacing_mm, options.wall)
        wall = wall or TracedWall(index, region, trace, None)
    elif corrections.roi is not None:
        moved = corrections.roi.box_px + np.tile(
            tracer.drift_px(corrections.roi.frame, index, corrections.roi.box_px), 2
        )
        left, top, right, bottom = moved.tolist()
        box_px = left, top, right, bottom
        columns_px = _inside(tracer, (left, right))
        wall = tracer.in_box(index, (columns_px[0], top, columns_px[1], bottom), options.wall)
        trace = wall.trace.between(*columns_px)
    elif wall is not None and options.columns is not None:
        columns_px = _inside(tracer, options.columns)
        wall = tracer.extended_to(wall, *columns_px)
        trace = wall.trace.between(*columns_px)
    elif wall is not None and ends is not None:
        by_protocol = RoiSource.DIVIDER if options.segment is Segment.ICA else RoiSource.BULB
        source = by_protocol if ends.span.from_landmark else RoiSource.BEST_SEGMENT
        columns_px = _inside(tracer, np.add(ends.columns_px, tracer.drift_px(ends.frame, index)[0]).tolist())
        wall = tracer.extended_to(wall, *columns_px)
        trace = wall.trace.between(*columns_px)
    else:
        return None

    def point(mark: LandmarkColumn | None, placed: Landmark | None) -> Point | None:
        if placed is not None and placed.frame == index:
            return placed.point_px
        return None if mark is None else wall.point_at(mark.on(index, tracer))

    pinned, other = _pinned(trace, corrections, index, opposite=False), tracer.opposite(wall)
    opposite = None if other is None else _pinned(other.trace, corrections, index, opposite=True)
    bulb_px, divider_px = point(marks.origin, corrections.bulb), point(marks.divider, corrections.divider)
    start, start_px = (marks.divider, divider_px) if options.segment is Segment.ICA else (marks.origin, bulb_px)
    offset_mm = None
    if start is not None and start_px is not None:
        # The common carotid artery is measured away from the head, and the other segments towards it.
        direction = -start.side if options.segment is Segment.CCA else start.side
        nearer_end_px = pinned.x_px[0 if direction > 0 else -1]
        offset_mm = direction * (wall.position_mm(nearer_end_px) - wall.position_mm(start_px[0]))
    return TracedRoi(
        wall=wall,
        trace=pinned,
        box_px=box_px or box_around(pinned.li_px, pinned.ma_px, pinned.spacing_mm),
        source=source,
        bulb_px=bulb_px,
        divider_px=divider_px,
        offset_mm=offset_mm,
        unpinned=trace,
        opposite=opposite,
        opposite_is_corrected=other is not None and opposite is not other.trace,
    )


def _pinned(trace: Trace, corrections: Corrections, index: int, opposite: bool) -> Trace:
    pins = [pin for pin in corrections.pins if (pin.frame, pin.opposite) == (index, opposite)]
    return constrain(trace, *([pin.point_px for pin in pins if pin.interface == side] for side in Interface))


def _inside(tracer: WallTracer, columns_px: Sequence[float]) -> tuple[float, float]:
    width = tracer.clip.size_px[0]
    left, right = np.clip(columns_px, 0, width - 1).tolist()
    if (right - left) * tracer.regions[0].spacing_mm[0] < MIN_WIDTH_MM:
        raise CimtError(
            f"The ROI must cover at least {MIN_WIDTH_MM:g} mm of the picture, whose columns are 0 to {width - 1}.",
            "roi_outside",
        )
    return left, right


def _drawn(tracing: Tracing, spacing_mm: Spacing, side: Wall) -> Trace:
    """The user's curves, over the columns that both cover. LI is the one that lies nearer to the lumen."""
    curves = [np.array(sorted(points), float).reshape(-1, 2) for points in (tracing.li_px, tracing.ma_px)]
    left = max(curve[:, 0].min(initial=np.inf) for curve in curves)
    right = min(curve[:, 0].max(initial=-np.inf) for curve in curves)
    if (right - left) * spacing_mm[0] < MIN_WIDTH_MM:
        raise CimtError(f"The two curves must share at least {MIN_WIDTH_MM:g} mm of wall.", "short_tracing")
    x_px = np.linspace(left, right, round((right - left) * spacing_mm[0] / COLUMN_MM) + 1)
    li, ma = np.sort([at_columns(curve, x_px) for curve in curves], axis=0)[:: side.direction]
    return Trace(li, ma, np.ones_like(x_px), np.zeros_like(x_px), spacing_mm, side)


def box_around(li_px: Floats, ma_px: Floats, spacing_mm: Spacing) -> Box:
    margin_px = BOX_MARGIN_MM / spacing_mm[1]
    left, right = ma_px[[0, -1], 0].round(3).tolist()
    y_px = np.r_[li_px[:, 1], ma_px[:, 1]]
    top, bottom = np.round([y_px.min() - margin_px, y_px.max() + margin_px], 3).tolist()
    return left, top, right, bottom
