"""The three stages in order, for one clip."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline.checks import refusals
from CIMTAnalysisLib.pipeline.checks.beats import chosen_frame_doubts, matching_beats
from CIMTAnalysisLib.pipeline.checks.departures import frames_left_out, plaque_notes, protocol_departures
from CIMTAnalysisLib.pipeline.checks.doubts import wall_doubts
from CIMTAnalysisLib.pipeline.checks.picture import picture_doubts
from CIMTAnalysisLib.pipeline.corrections import NO_CORRECTIONS, Corrections
from CIMTAnalysisLib.pipeline.cycle.diameters import CycleTracker
from CIMTAnalysisLib.pipeline.findings import with_findings
from CIMTAnalysisLib.pipeline.options import Options
from CIMTAnalysisLib.pipeline.progress import Progress, part_of, unreported
from CIMTAnalysisLib.pipeline.result import Placement, Result, RoiSource, Status
from CIMTAnalysisLib.pipeline.scan import Scan
from CIMTAnalysisLib.pipeline.wall.frames import clearest_frames, find_frames, steady_frames, users_frames
from CIMTAnalysisLib.pipeline.wall.measurement import clip_values, mean_of, measurable_trace, measure_frame
from CIMTAnalysisLib.pipeline.wall.placement import found_origin, place_roi, users_origin
from CIMTAnalysisLib.pipeline.wall.plaques import find_plaques
from CIMTAnalysisLib.pipeline.wall.roi import TracedRoi, trace_roi
from CIMTAnalysisLib.stages.frames.selection import FrameSelection, FrameSource
from CIMTAnalysisLib.stages.models import load_models
from CIMTAnalysisLib.stages.roi.placement import Departure


def blank_result(source: str, options: Options) -> Result:
    """A result that says only what it was made with."""
    models = load_models(options.models)
    return Result(
        source, Status.REFUSED, protocol=options.protocol.name, models=models.name, models_version=models.version
    )


class Analyzer:
    """Measures one clip, and measures it again after each correction.

    Each stage's work is kept, so a correction redoes only what follows from it.

    Parameters
    ----------
    clip : Clip
        The frames to measure, as `read_clip` gives them.
    options : Options, optional
        The calibration, protocol and model set, where they are not the defaults.

    Examples
    --------
    >>> analyzer = Analyzer(read_clip("clip.dcm"))
    >>> automatic = analyzer.run()
    >>> corrected = analyzer.run(Corrections(frames=(17, 45)))
    """

    def __init__(self, clip: Clip, options: Options | None = None) -> None:
        self.options = options or Options()
        if self.options.frame_rate_hz is not None:
            clip = replace(clip, frame_times_s=np.arange(clip.frame_count) / self.options.frame_rate_hz)
        # Every correction checks the same frame for colour flow, which would decode that frame each time.
        self.clip = replace(clip, colour=clip.colour and lru_cache(maxsize=1)(clip.colour))
        self.models = load_models(self.options.models)
        self._blank = blank_result(clip.source, self.options)
        self._scan = Scan(self.clip, self.options, self.models.method)
        self._automatic: Result | None = None

    def select_frames(self, corrections: Corrections = NO_CORRECTIONS) -> FrameSelection:
        """Run stage 1 alone, which needs no calibration.

        Parameters
        ----------
        corrections : Corrections, optional
            Frames that the reader chose here take the place of those that are found.

        Returns
        -------
        FrameSelection
            Every end-diastolic frame, and how they were found.
        """
        if corrections.frames is not None:
            chosen = users_frames(self.clip, corrections.frames, self.options.end_diastole)
            return replace(chosen, signal=self._selection.signal)
        return self._selection

    def locate(self, corrections: Corrections = NO_CORRECTIONS) -> tuple[Placement, ...]:
        """Run stages 1 and 2.

        Parameters
        ----------
        corrections : Corrections, optional
            The reader's changes.

        Returns
        -------
        tuple of Placement
            The bulb's origin and the ROI on each frame to measure.

        Raises
        ------
        CimtError
            If there is nothing to measure.
        """
        rois, _, _ = self._rois(corrections, unreported)
        return tuple(Placement(roi.wall.index, roi.bulb_px, roi.box_px) for roi in rois)

    def run(self, corrections: Corrections = NO_CORRECTIONS, progress: Progress | None = None) -> Result:
        """Run all three stages.

        Parameters
        ----------
        corrections : Corrections, optional
            All of the reader's changes so far, not only the latest.
        progress : callable, optional
            Called with the fraction done, between short steps. It can cancel the run by raising an exception.

        Returns
        -------
        Result
            Its status is `refused` if the clip cannot be measured.
        """
        progress = progress or unreported
        if not corrections:
            self._automatic = self._automatic or self._result(corrections, progress)
            return replace(self._automatic, automatic_imt_mean_mm=self._automatic.imt_mean_mm)
        automatic_mm = self.run(progress=progress).imt_mean_mm
        return replace(self._result(corrections, progress), corrected=True, automatic_imt_mean_mm=automatic_mm)

    @cached_property
    def _selection(self) -> FrameSelection:
        if self.options.frames is not None or self.clip.frame_count == 1:
            return users_frames(self.clip, self.options.frames or (0,), self.options.end_diastole)
        return find_frames(self.clip, self._scan.calibration.regions, self.models.method)

    @cached_property
    def _steady_selection(self) -> FrameSelection:
        return steady_frames(self._scan.tracer, self._selection)

    @cached_property
    def _cycle(self) -> CycleTracker:
        return CycleTracker(self._scan.tracer, self.options)

    def _result(self, corrections: Corrections, progress: Progress) -> Result:
        progress(0.0)
        result = replace(
            self._scan.described(self._blank),
            frame_rate_hz=self.clip.frame_rate_hz,
            scanner=self.clip.scanner,
            probe=self.clip.probe,
        )
        try:
            selection = self._steady_selection if corrections.frames is None else self.select_frames(corrections)
            result = replace(result, frame_source=selection.frame_source)
            return self._measured(result, corrections, progress)
        except CimtError as error:
            if error.code == "models":
                raise
            return self._scan.refusal(result, error)

    def _measured(self, result: Result, corrections: Corrections, progress: Progress) -> Result:
        # Following every frame takes far longer than the three stages.
        stages_share = 0.2 if self.options.every_frame else 1.0
        placed, frames_tried, move = self._rois(corrections, part_of(progress, 0, stages_share))
        traces = {roi: trace for roi in placed if (trace := measurable_trace(roi, corrections.roi is not None))}
        rois = list(traces)
        if not corrections.shows_the_wall:
            refusals.check_colour_flow(self.clip, (rois or placed)[0])
        if not rois:
            raise refusals.wall_not_seen()

        tracer, on_the_frames = self._scan.tracer, list(frames_left_out(frames_tried, rois))
        if result.frame_source is FrameSource.USER:
            on_the_frames += chosen_frame_doubts(tracer, rois)
        else:
            rois, on_the_beats = matching_beats(tracer, rois)
            on_the_frames += on_the_beats
        frames = tuple(measure_frame(roi, tracer.near_wall(roi.wall), traces[roi]) for roi in rois)
        region, protocol = rois[0].wall.region, self.options.protocol
        result = replace(
            result,
            **clip_values(frames),
            frames=frames,
            spacing_mm=region.spacing_mm,
            roi_source=rois[0].source,
            offset_mm=mean_of(roi.offset_mm for roi in rois),
            beat_count=len(frames) if result.frame_source.knows_phase else 0,
            plaques=find_plaques(rois),
        )
        # The IMT is judged before any other frame is followed, so that asking for more values cannot change its status.
        findings = [
            *self._scan.findings(rois, corrections.shows_the_wall),
            *wall_doubts(result, rois, protocol, self._scan.age_years),
            *picture_doubts(self.clip.frames[rois[0].wall.index], rois[0].trace),
            *protocol_departures(result, protocol, move),
            *plaque_notes(result),
            *on_the_frames,
        ]
        if not corrections.shows_the_wall:
            refusals.check_quality(result.quality, findings)
        if self.options.every_frame and self.clip.frame_count > 1:
            rest = part_of(progress, stages_share, 1)
            result, on_the_cycle = self._cycle.extend(result, rois, self._steady_selection.indices, rest)
            findings += on_the_cycle
        return with_findings(result, findings)

    def _rois(
        self, corrections: Corrections, progress: Progress
    ) -> tuple[list[TracedRoi], Sequence[int], Departure | None]:
        """The ROI on each frame that shows a wall, the frames that were tried, and why the ROI moved, if it did."""
        tracer = self._scan.tracer
        indices = automatic = clearest_frames(tracer, self._steady_selection, part_of(progress, 0.3, 0.9))
        if corrections.frames is not None:
            indices = self.select_frames(corrections).indices
        origin = ends = None
        # The automatic frames choose the piece of wall, so that moving one frame leaves the others' ROI alone.
        if walls := tracer.far_walls(automatic) or tracer.far_walls(indices):
            origin = found_origin(tracer, walls)
            if corrections.bulb is not None:
                origin = users_origin(tracer, corrections.bulb, walls[0], origin)
            ends = place_roi(tracer, walls, origin, self.options.protocol)
        rois = [roi for index in indices if (roi := trace_roi(tracer, index, origin, ends, self.options, corrections))]
        if not rois:
            raise refusals.no_artery(self.clip, indices[0])
        return rois, indices, ends.span.departure if ends and rois[0].source is not RoiSource.USER else None
