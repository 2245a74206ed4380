"""One site of a clip: placing its ROI on the end-diastolic frames, and measuring and checking it there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline.checks import refusals
from CIMTAnalysisLib.pipeline.checks.beats import chosen_frame_doubts, matching_beats
from CIMTAnalysisLib.pipeline.checks.departures import frames_left_out, plaque_notes, protocol_departures
from CIMTAnalysisLib.pipeline.checks.doubts import wall_doubts
from CIMTAnalysisLib.pipeline.checks.picture import picture_doubts
from CIMTAnalysisLib.pipeline.checks.site import segment_not_in_view, site_doubts
from CIMTAnalysisLib.pipeline.corrections import Corrections
from CIMTAnalysisLib.pipeline.findings import Finding
from CIMTAnalysisLib.pipeline.options import Options
from CIMTAnalysisLib.pipeline.plaque.detection import find_plaques
from CIMTAnalysisLib.pipeline.progress import Progress, part_of
from CIMTAnalysisLib.pipeline.result import Result, RoiSource
from CIMTAnalysisLib.pipeline.scan import Scan
from CIMTAnalysisLib.pipeline.wall.frames import users_frames
from CIMTAnalysisLib.pipeline.wall.landmarks import Landmarks, find_landmarks
from CIMTAnalysisLib.pipeline.wall.measurement import clip_values, mean_of, measurable_trace, measure_frame
from CIMTAnalysisLib.pipeline.wall.placement import place_roi
from CIMTAnalysisLib.pipeline.wall.roi import TracedRoi, trace_roi
from CIMTAnalysisLib.stages.frames.selection import FrameSource
from CIMTAnalysisLib.stages.roi.placement import Departure
from CIMTAnalysisLib.stages.roi.protocols import LENGTH_RANGE_MM, Protocol
from CIMTAnalysisLib.stages.roi.segments import bulb_length_mm
from CIMTAnalysisLib.stages.sites import Segment
from CIMTAnalysisLib.threads import in_threads


@dataclass(frozen=True)
class LocatedSite:
    rois: list[TracedRoi]
    """One for each frame that shows the wall."""
    frames_tried: Sequence[int]
    marks: Landmarks
    move: Departure | None
    """Why the ROI is not where its protocol puts it."""


def locate_site(scan: Scan, options: Options, corrections: Corrections, progress: Progress) -> LocatedSite:
    """Stage 2 on the frames of stage 1. Raises `CimtError` if there is nothing to measure."""
    tracer = scan.tracer
    if options.wall not in tracer.method.walls and not corrections.tracings:
        raise CimtError(f"This model set does not trace the {options.wall} wall. Use the default set.", "far_wall_only")
    indices = automatic = scan.clearest_frames(part_of(progress, 0.3, 0.9))
    if corrections.frames is not None:
        indices = users_frames(tracer.clip, corrections.frames, options.end_diastole).indices
    marks, ends = Landmarks(), None
    # The automatic frames choose the piece of wall, so that moving one frame leaves the others' ROI alone.
    if walls := tracer.walls(automatic, options.wall) or tracer.walls(indices, options.wall):
        marks = find_landmarks(tracer, walls, corrections)
        ends = place_roi(tracer, walls, marks, options)
    # A correction finds nearly everything traced already, so threads would only cost it time.
    each = map if corrections and corrections.frames is None else in_threads
    traced = each(lambda index: trace_roi(tracer, index, marks, ends, options, corrections), indices)
    rois = [roi for roi in traced if roi]
    if not rois and walls and ends is None:
        raise segment_not_in_view(options.segment, walls[0], corrections)
    if not rois:
        raise refusals.no_artery(tracer.clip, indices[0])
    move = ends.span.departure if ends and rois[0].source is not RoiSource.USER else None
    return LocatedSite(rois, indices, marks, move)


def measure_site(
    result: Result, scan: Scan, site: LocatedSite, options: Options, corrections: Corrections
) -> tuple[Result, list[TracedRoi], list[Finding]]:
    """The result with the site's numbers, the ROIs that those rest on, and what the checks found."""
    tracer = scan.tracer
    traces = {roi: trace for roi in site.rois if (trace := measurable_trace(roi, corrections.roi is not None))}
    rois = list(traces)
    if not corrections.shows_the_wall:
        refusals.check_colour_flow(tracer.clip, (rois or site.rois)[0])
    if not rois:
        raise refusals.wall_not_seen(options.wall)
    unseen = list(frames_left_out(site.frames_tried, rois))
    if result.frame_source is FrameSource.USER:
        on_the_frames = chosen_frame_doubts(tracer, rois)
    else:
        rois, on_the_frames = matching_beats(tracer, rois)

    # A frame whose opposite wall is unclear gives no diameters, unless no frame is any better.
    for_diameters, first = [roi for roi in rois if roi.opposite_is_clear] or rois, rois[0]
    frames = tuple(measure_frame(roi, traces[roi], roi in for_diameters) for roi in rois)
    plaques, protocol = find_plaques(tracer, rois, corrections.plaques), _protocol_for(first, site.marks, options)
    result = replace(
        result,
        **clip_values(frames),
        frames=frames,
        spacing_mm=first.wall.region.spacing_mm,
        roi_source=first.source,
        offset_mm=mean_of(roi.offset_mm for roi in rois),
        beat_count=len(frames) if result.frame_source.knows_phase else 0,
        plaques=plaques,
        plaque_area_mm2=round(sum((plaque.area_mm2 or 0 for plaque in plaques), 0.0), 2),
    )
    findings = [
        *scan.findings(rois, corrections.shows_the_wall),
        *wall_doubts(result, rois, protocol, scan.age_years),
        *site_doubts(tracer, first, options.segment, site.marks, corrections),
        *picture_doubts(tracer.clip.frames[first.wall.index], first.trace),
        *protocol_departures(result, protocol, site.move),
        *plaque_notes(result),
        *unseen,
        *on_the_frames,
    ]
    if not corrections.shows_the_wall:
        refusals.check_quality(result, findings)
    return result, rois, findings


def _protocol_for(roi: TracedRoi, marks: Landmarks, options: Options) -> Protocol:
    """The bulb is as long as its two landmarks lie apart."""
    if options.segment is not Segment.BULB or roi.bulb_px is None or roi.divider_px is None:
        return options.site_protocol
    length_mm = abs(roi.wall.position_mm(roi.divider_px[0]) - roi.wall.position_mm(roi.bulb_px[0]))
    length_mm = bulb_length_mm(length_mm, marks.divider is None or marks.divider.in_view)
    return replace(options.site_protocol, length_mm=float(np.clip(length_mm, *LENGTH_RANGE_MM)))
