"""The plaques that most of a clip's measured frames show, or those that the reader outlined."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.geometry import Floats, runs
from CIMTAnalysisLib.pipeline.corrections import Box, Outline
from CIMTAnalysisLib.pipeline.plaque.measurement import measure_plaque
from CIMTAnalysisLib.pipeline.result import Plaque
from CIMTAnalysisLib.pipeline.wall.measurement import points, rounded
from CIMTAnalysisLib.pipeline.wall.roi import TracedRoi
from CIMTAnalysisLib.pipeline.wall.tracer import TracedWall, WallTracer
from CIMTAnalysisLib.stages.roi.outlines import outlines_on_wall, simplified
from CIMTAnalysisLib.stages.roi.plaque import (
    MIN_CLARITY,
    SURE_MAPPED_MM,
    PlaqueEvidence,
    is_evenly_thickened,
    plaque_points,
)
from CIMTAnalysisLib.stages.sites import Wall

MAP_ERROR_MM = 0.5
"""If the mapped plaque is higher than the curves by more than this, the curves have missed its top."""
CONFIRMING_MM = 0.1
"""Most of a loop's frames must map this much plaque under an outline."""
FOOT_MM = 0.7
"""An ROI that has moved off a plaque may still overlap the plaque's foot by this much."""
USUAL_IMT_MM = 0.7
"""Stands in for the ordinary thickness of a wall that cannot be seen anywhere."""


def find_plaques(
    tracer: WallTracer, rois: Sequence[TracedRoi], outlines: Sequence[Outline] | None
) -> tuple[Plaque, ...]:
    """On the far wall and then on the near wall, in the first frame's pixels. `outlines` are the reader's, if any."""
    found = [plaque for side in Wall for plaque in _on_wall(tracer, rois, side)]
    if outlines is None:
        return tuple(found)
    # A plaque that the reader left alone keeps its values, which may rest on the finer curves of the interfaces.
    untouched = {Outline(plaque.frame, plaque.outline_px): plaque for plaque in found}
    return tuple(untouched.get(outline) or _outlined(tracer, rois, outline) for outline in outlines)


def outline_in_box(tracer: WallTracer, index: int, box_px: Box) -> Outline:
    """The wall's outline inside a box, or an ellipse for the reader to drag if no wall was found there."""
    (left, right), (top, bottom) = np.sort(np.reshape(box_px, (2, 2)), axis=0).T
    for wall in filter(None, (tracer.wall(index, side, box_px) for side in Wall)):
        x, y = wall.trace.ma_px.T
        inside = runs((left <= x) & (x <= right) & (top <= y) & (y <= bottom))
        run = max(inside, key=lambda run: run.stop - run.start, default=slice(0, 0))
        if run.stop - run.start > 2:
            heights_mm = _heights_mm(wall.plaque_evidence(wall.trace))
            (outline_px,) = outlines_on_wall(wall.trace, heights_mm, [run], ordinary_mm=np.inf)
            return Outline(index, points(np.clip(outline_px, (left, top), (right, bottom))))
    angles = np.radians(np.arange(0, 360, 30))
    circle = (1 + np.column_stack([np.cos(angles), np.sin(angles)])) / 2
    return Outline(index, points(circle * (right - left, bottom - top) + (left, top)))


def _on_wall(tracer: WallTracer, rois: Sequence[TracedRoi], side: Wall) -> Iterator[Plaque]:
    walls = {roi: wall for roi in rois if (wall := roi.wall if roi.trace.wall is side else tracer.opposite(roi.wall))}
    if not walls:
        return
    first_roi, first = next(iter(walls.items()))
    x_px = first.trace.x_px
    columns_px = {roi: x_px + roi.trace.x_px[0] - first_roi.trace.x_px[0] for roi in walls}
    evidence = PlaqueEvidence(*np.median([_evidence(roi, walls[roi], columns_px[roi]) for roi in walls], axis=0))
    is_plaque = plaque_points(first.along_mm, evidence)
    # The other frames only confirm that there is thick wall under an outline, since outlining them takes time.
    is_mapped = evidence.mapped_mm > CONFIRMING_MM if len(walls) > 1 else np.ones(len(x_px), bool)

    # The networks' own outlines come first. Any other plaque that clear curves show is outlined along the curves.
    outlines_px = [
        simplified(outline)
        for outline in first.mapped_outlines
        if is_mapped[inside := _covered(x_px, outline)].any() and not is_evenly_thickened(evidence, is_plaque, inside)
    ]
    unmapped = [run for run in runs(is_plaque) if not _covered(x_px[run], *outlines_px).any()]
    if first.artery and first.artery.outlines_plaque:
        unmapped = [run for run in unmapped if evidence.clarity[run].mean() > MIN_CLARITY]
    ordinary = evidence.thickness_mm[~is_plaque & (first.trace.seen | evidence.seen)]
    ordinary_mm = float(np.median(ordinary)) if len(ordinary) else USUAL_IMT_MM
    outlines_px += outlines_on_wall(first.trace, _heights_mm(evidence), unmapped, ordinary_mm)
    for outline_px in sorted(outlines_px, key=lambda outline: outline[:, 0].min()):
        plaque, inside = (
            measure_plaque(tracer, first, Outline(first.index, points(outline_px))),
            _covered(x_px, outline_px),
        )
        yield replace(
            plaque,
            thickness_mm=_traced_thickness_mm(evidence, inside) or plaque.thickness_mm,
            in_roi=any(_in_roi(first_roi, side, *x_px[core][[0, -1]]) for core in runs(is_plaque & inside)),
        )


def _covered(x_px: Floats, *outlines_px: Floats) -> NDArray[np.bool_]:
    """Which of the columns pass through any of the outlines."""
    covered = np.zeros(len(x_px), bool)
    for outline in outlines_px:
        covered |= (outline[:, 0].min() - 0.01 <= x_px) & (x_px <= outline[:, 0].max() + 0.01)
    return covered


def _outlined(tracer: WallTracer, rois: Sequence[TracedRoi], outline: Outline) -> Plaque:
    """A reader's outline belongs to the wall that it lies closest to."""
    roi = next((roi for roi in rois if roi.wall.index == outline.frame), rois[0])
    x_px, y_px = np.mean(outline.points_px, axis=0)
    walls = filter(None, (roi.wall, tracer.opposite(roi.wall)))
    plaque = measure_plaque(tracer, min(walls, key=lambda wall: abs(wall.point_at(x_px)[1] - y_px)), outline)
    return replace(plaque, in_roi=_in_roi(roi, plaque.wall, *plaque.columns_px))


def _in_roi(roi: TracedRoi, side: Wall, left_px: float, right_px: float) -> bool:
    shared_px = min(right_px, roi.trace.x_px[-1]) - max(left_px, roi.trace.x_px[0])
    return side is roi.trace.wall and bool(shared_px * roi.trace.spacing_mm[0] > FOOT_MM)


def _evidence(roi: TracedRoi, wall: TracedWall, x_px: Floats) -> Floats:
    """The signs of plaque at the given columns. On the measured wall, the corrected curves count inside the ROI."""
    whole = [np.interp(x_px, wall.trace.x_px, values) for values in wall.plaque_evidence(wall.trace)]
    if wall is not roi.wall:
        return np.array(whole)
    inside = [np.interp(x_px, roi.trace.x_px, values) for values in wall.plaque_evidence(roi.trace, roi.is_corrected)]
    return np.where((roi.trace.x_px[0] <= x_px) & (x_px <= roi.trace.x_px[-1]), inside, whole)


def _heights_mm(evidence: PlaqueEvidence) -> Floats:
    """The wall's thickness by its curves, or the mapped height where the curves have missed a plaque."""
    missed = ~evidence.seen | (evidence.mapped_mm > evidence.thickness_mm + MAP_ERROR_MM)
    return np.where(missed, np.maximum(evidence.mapped_mm, evidence.thickness_mm), evidence.thickness_mm)


def _traced_thickness_mm(wall: PlaqueEvidence, inside: NDArray[np.bool_]) -> float | None:
    """A plaque's largest thickness by the curves, or None if they miss its highest point."""
    traced_mm = wall.thickness_mm.max(where=wall.seen & inside, initial=0)
    top = np.argmax(wall.mapped_mm * inside)
    is_hidden = wall.mapped_mm[top] > SURE_MAPPED_MM and not wall.seen[top]
    return None if is_hidden or not traced_mm or wall.mapped_mm[top] > traced_mm + MAP_ERROR_MM else rounded(traced_mm)
