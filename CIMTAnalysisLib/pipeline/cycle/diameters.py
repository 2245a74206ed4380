"""The diameters in every frame, and the findings about them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from CIMTAnalysisLib.geometry import Floats, at_columns
from CIMTAnalysisLib.pipeline.cycle.beats import beat_means, followed_beats, measure_beat
from CIMTAnalysisLib.pipeline.cycle.tracking import Track, near_and_far, track
from CIMTAnalysisLib.pipeline.findings import Doubt, Finding
from CIMTAnalysisLib.pipeline.options import Options
from CIMTAnalysisLib.pipeline.progress import Progress, part_of
from CIMTAnalysisLib.pipeline.result import Beat, FrameResult, Result, RoiSource, TrackedFrame
from CIMTAnalysisLib.pipeline.wall.measurement import diameters_mm, points, rounded
from CIMTAnalysisLib.pipeline.wall.roi import TracedRoi
from CIMTAnalysisLib.pipeline.wall.tracer import TracedWall, WallTracer
from CIMTAnalysisLib.stages.frames.pulse import MIN_STRAIN, end_diastoles
from CIMTAnalysisLib.stages.interfaces.snakes import Trace
from CIMTAnalysisLib.stages.sites import Wall

SAME_PLACE_MM = 0.4
"""ROIs on two frames whose ends lie this close together are on the same piece of wall."""
MAX_LOST_SHARE = 0.25
MAX_DISTENSION_CV = 0.25
"""The largest SD of the beats' distensions, as a share of their mean. Breathing accounts for about a tenth."""
MAX_START_HEIGHT = 0.4
"""How far up its pulse a beat may start. At an R-peak, the artery has almost finished narrowing."""
FAR_WALL_ONLY = Finding(
    "far_wall_only",
    "This model set does not trace the near wall, so it gives no diameter or distension. The default set does.",
    Doubt.DIAMETERS,
)
NO_NEAR_WALL = Finding(
    "no_near_wall",
    "The near wall was not found, so the artery was not followed. Use a view with both walls.",
    Doubt.DIAMETERS,
)


@dataclass(frozen=True, eq=False)
class _Cycle:
    followed: Track
    frames: dict[int, TrackedFrame]
    lumen_mm: Floats
    """The lumen diameter in every frame of the clip, or NaN where the wall was lost."""
    near_wall_seen: bool


@dataclass(frozen=True, eq=False)
class _Start:
    """The piece of artery on one frame from which the walls are followed."""

    roi: TracedRoi
    in_roi: Trace
    opposite: Trace

    @property
    def key(self) -> tuple[int, bytes]:
        return self.roi.wall.index, self.in_roi.ma_px.tobytes()


class CycleTracker:
    """Adds the every-frame values to one clip's results, and follows the wall again only when the ROI moves."""

    def __init__(self, tracer: WallTracer, options: Options) -> None:
        self._tracer, self._options = tracer, options
        self._automatic: _Cycle | None = None
        self._latest: dict[tuple[int, bytes], _Cycle] = {}

    def extend(
        self, result: Result, rois: Sequence[TracedRoi], every_euf: Sequence[int], progress: Progress
    ) -> tuple[Result, list[Finding]]:
        """The result with its every-frame values, and the findings about those. The IMT is left as it is."""
        if Wall.NEAR not in self._tracer.method.walls:
            return result, [FAR_WALL_ONLY]
        cycle = self._cycle(rois, progress)
        if cycle is None:
            return result, [NO_NEAR_WALL]
        corrected = {
            frame.index: _as_corrected(cycle, frame, roi)
            for roi, frame in zip(rois, result.frames, strict=True)
            if frame.index in cycle.frames and (roi.is_corrected or roi.opposite_is_corrected)
        }
        frames = cycle.frames | corrected
        # Frames that the user chose need not be successive beats, nor even end-diastolic.
        beats_known = bool(every_euf) and self._options.frames is None
        eufs = every_euf if beats_known else end_diastoles(cycle.lumen_mm)
        beats = tuple(
            replace(measure_beat(span, distension_mm, frames, self._options.blood_pressure_mmhg), whole=span[1] in eufs)
            for span, distension_mm in followed_beats(eufs, cycle.lumen_mm)
        )
        result = replace(
            result,
            **beat_means(beats),
            beats=beats,
            tracked_frames=tuple(frames.values()),
            lost_frames=tuple(np.flatnonzero(np.isnan(cycle.lumen_mm)).tolist()),
        )
        return result, [*_notes(result, bool(corrected)), *_doubts(result, cycle)]

    def must_follow(self, rois: Sequence[TracedRoi]) -> bool:
        """Whether `extend` would have to follow a new piece of wall through the clip, which takes a while."""
        start = None if self._on_first_track(rois) else self._start(rois)
        return start is not None and start.key not in self._latest

    def _cycle(self, rois: Sequence[TracedRoi], progress: Progress) -> _Cycle | None:
        if self._on_first_track(rois):
            return self._automatic
        if (start := self._start(rois)) is None:
            return None
        if start.key not in self._latest:
            self._latest = {start.key: self._follow(start.roi.wall, start.opposite, start.in_roi, progress)}
        if start.roi.source is not RoiSource.USER:
            self._automatic = self._automatic or self._latest[start.key]
        return self._latest[start.key]

    def _on_first_track(self, rois: Sequence[TracedRoi]) -> bool:
        """The first tracking is reused while an ROI still lies on its piece of wall, unless the user moved the box."""
        unmoved = [roi for roi in rois if roi.source is not RoiSource.USER or _is_drawn(roi)]
        return self._automatic is not None and any(_runs_through(self._automatic, roi) for roi in unmoved)

    def _start(self, rois: Sequence[TracedRoi]) -> _Start | None:
        # Drawn curves are tried last, because their ends move with every drag and would start a new tracking each time.
        for roi in sorted(rois, key=_is_drawn):
            if opposite := self._tracer.opposite(roi.wall):
                return _Start(roi, roi.wall.trace.at(roi.unpinned.x_px), opposite.trace)
        return None

    def _follow(self, wall: TracedWall, opposite: Trace, in_roi: Trace, progress: Progress) -> _Cycle:
        clip = self._tracer.clip
        followed = track(self._tracer, wall, opposite, in_roi, part_of(progress, 0, 0.9))
        near_wall, far_wall = followed.walls(wall.index)
        near_wall_seen = diameters_mm(far_wall, near_wall) is not None
        if not near_wall_seen:
            # The echoes still give the pulse, and the result says that the diameters are in doubt.
            clearer_half = far_wall.visible >= np.median(far_wall.visible)
            followed = replace(followed, visible=np.array([np.ones_like(clearer_half), far_wall.seen | clearer_half]))
        frames, lumen_mm = {}, np.full(clip.frame_count, np.nan)
        for index in followed.indices.tolist():
            progress(0.9 + 0.1 * index / clip.frame_count)
            time_s = None if clip.frame_times_s is None else rounded(clip.frame_times_s[index])
            frames[index] = _measured(index, time_s, *followed.walls(index), self._options.wall)
            lumen_mm[index] = frames[index].lumen_diameter_mm
        return _Cycle(followed, frames, lumen_mm, near_wall_seen)


def _measured(index: int, time_s: float | None, near: Trace, far: Trace, side: Wall) -> TrackedFrame:
    diameters = diameters_mm(far, near)
    assert diameters is not None
    curves = map(points, (far.li_px, far.ma_px, near.li_px, near.ma_px))
    measured = far if side is Wall.FAR else near
    return TrackedFrame(index, time_s, rounded(measured.thickness_mm[measured.seen].mean()), *diameters, *curves)


def _runs_through(cycle: _Cycle, roi: TracedRoi) -> bool:
    if roi.wall.index not in cycle.frames:
        return False
    frame = cycle.frames[roi.wall.index]
    ends_px = np.array(frame.ma_px if roi.trace.wall is Wall.FAR else frame.near_ma_px)[[0, -1]]
    apart_px = ends_px - at_columns(roi.wall.trace.ma_px, roi.unpinned.x_px[[0, -1]])
    return bool(np.abs(apart_px * roi.trace.spacing_mm).max() <= SAME_PLACE_MM)


def _is_drawn(roi: TracedRoi) -> bool:
    return roi.unpinned.is_drawn


def _as_corrected(cycle: _Cycle, frame: FrameResult, roi: TracedRoi) -> TrackedFrame:
    """A frame with the reader's curves. An untouched wall is kept, so the diameter changes only by the correction."""
    followed = {wall.wall: wall for wall in cycle.followed.walls(frame.index)}
    wall = roi.trace if roi.is_corrected else followed[roi.trace.wall]
    opposite = followed[roi.trace.wall.opposite]
    if roi.opposite is not None and roi.opposite_is_corrected:
        opposite = roi.opposite.at(opposite.x_px)
    near, far = near_and_far(wall, opposite)
    tracked = cycle.frames[frame.index]
    lumen_mm, outer_mm = diameters_mm(far, near) or (tracked.lumen_diameter_mm, tracked.interadventitial_diameter_mm)
    imt_mm = frame.imt_mean_mm if roi.is_corrected else tracked.imt_mean_mm
    curves = map(points, (far.li_px, far.ma_px, near.li_px, near.ma_px))
    return TrackedFrame(frame.index, tracked.time_s, imt_mm, lumen_mm, outer_mm, *curves)


def _notes(result: Result, corrected: bool) -> Iterator[Finding]:
    if corrected:
        message = "The corrections apply to their own frames; the other frames and the distension are automatic."
        yield Finding("partly_corrected", message, Doubt.NOTHING)
    if lost := len(result.lost_frames):
        message = f"The wall was lost in {lost} of {lost + len(result.tracked_frames)} frames, which are left out."
        yield Finding("frames_lost", message, Doubt.NOTHING)
    if not result.beats:
        yield Finding("no_beat", "No whole beat could be followed, so there is no distension.", Doubt.NOTHING)


def _doubts(result: Result, cycle: _Cycle) -> Iterator[Finding]:
    doubt = partial(Finding, doubts=Doubt.DIAMETERS)
    if not cycle.near_wall_seen:
        yield doubt(
            "unclear_near_wall", "The near wall's interfaces are unclear. Check them before using the diameters."
        )
    if len(result.lost_frames) > MAX_LOST_SHARE * len(cycle.lumen_mm):
        yield doubt("wall_lost", "The wall was lost in much of the clip. Check that the curves follow it in the rest.")
    if result.strain is not None and result.strain < MIN_STRAIN:
        message = "The artery hardly pulses. Check that the picture is not frozen before using the distension."
        yield doubt("no_pulse", message)
    elif result.beats and np.median([_height(beat, cycle.lumen_mm) for beat in result.beats]) > MAX_START_HEIGHT:
        yield doubt("off_phase", "The artery is not at its narrowest when beats start. Check the end-diastolic frames.")
    distensions_mm = [beat.distension_mm for beat in result.beats]
    if distensions_mm and np.std(distensions_mm) > MAX_DISTENSION_CV * np.mean(distensions_mm):
        yield doubt("distension_varies", "The distension differs between the beats. Check the diameter over time.")


def _height(beat: Beat, lumen_mm: Floats) -> float:
    """How far up its own pulse a beat starts, from 0 to 1."""
    wave = lumen_mm[beat.start_frame : beat.end_frame + 1]
    return float((wave[0] - np.nanmin(wave)) / max(np.nanmax(wave) - np.nanmin(wave), 1e-9))
