"""The artery through the whole cardiac cycle."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from CIMTAnalysisLib.geometry import Floats, at_columns
from CIMTAnalysisLib.pipeline.beats import beat_means, measure_beat, whole_beats
from CIMTAnalysisLib.pipeline.measurement import diameters_mm, points, rounded
from CIMTAnalysisLib.pipeline.options import Options
from CIMTAnalysisLib.pipeline.result import Beat, FrameResult, Result, RoiSource, TrackedFrame
from CIMTAnalysisLib.pipeline.sites import Site
from CIMTAnalysisLib.pipeline.tracking import Progress, Track, track
from CIMTAnalysisLib.pipeline.verdict import Reason
from CIMTAnalysisLib.pipeline.views import View, Views
from CIMTAnalysisLib.stages.frames.pulse import MIN_STRAIN, end_diastoles
from CIMTAnalysisLib.stages.interfaces.snakes import Trace
from CIMTAnalysisLib.stages.models import Method

SAME_PLACE_MM = 0.4
"""How well two frames' ROIs agree on one piece of wall."""
MAX_LOST_SHARE = 0.25
MAX_DISTENSION_CV = 0.25
"""Breathing changes the distension by about a tenth."""
MAX_START_HEIGHT = 0.4
"""The R-peak comes a tenth of a second before the upstroke, when the run-off is nearly over."""
NOT_IN_THE_PAPER = "The paper's method has no near wall, so no diameter or distension. The default models give them."
NO_NEAR_WALL = (
    "no_near_wall",
    "The near wall was not found, so the artery was not followed. Use a view with both walls.",
)


@dataclass(frozen=True, eq=False)
class _Cycle:
    followed: Track
    frames: dict[int, TrackedFrame]
    lumen_mm: Floats
    """For every frame of the clip; NaN where the wall was lost."""
    near_wall_seen: bool


class CycleTracker:
    """Adds the every-frame values to one clip's results, and follows the wall again only when the ROI moves."""

    def __init__(self, views: Views, options: Options) -> None:
        self._views, self._options = views, options
        self._automatic: _Cycle | None = None
        self._latest: dict[tuple[int, bytes], _Cycle] = {}

    def extend(self, result: Result, sites: Sequence[Site], every_euf: Sequence[int], progress: Progress) -> Result:
        if self._views.models.method is Method.SHIN2016:
            return replace(result, notes=(*result.notes, NOT_IN_THE_PAPER))
        cycle = self._cycle(sites, progress)
        if cycle is None:
            return _doubted(result, [NO_NEAR_WALL])
        corrected = {
            frame.index: _as_corrected(cycle, frame, site.trace)
            for site, frame in zip(sites, result.frames, strict=True)
            if frame.index in cycle.frames and site.is_corrected
        }
        frames = cycle.frames | corrected
        # Frames that the user chose need not be successive beats, nor even end-diastolic.
        beats_known = bool(every_euf) and self._options.frames is None
        spans = whole_beats(every_euf if beats_known else end_diastoles(cycle.lumen_mm), cycle.lumen_mm)
        beats = tuple(measure_beat(*span, frames, self._options.blood_pressure_mmhg) for span in spans)
        result = replace(
            result,
            **beat_means(beats),
            beats=beats,
            tracked_frames=tuple(frames.values()),
            lost_frames=tuple(np.flatnonzero(np.isnan(cycle.lumen_mm)).tolist()),
        )
        notes = _notes(result, bool(corrected))
        return _doubted(replace(result, notes=(*result.notes, *notes)), list(_doubts(result, cycle)))

    def _cycle(self, sites: Sequence[Site], progress: Progress) -> _Cycle | None:
        """The automatic ROI's, as long as a site lies on it; a box that the user moved is followed however little."""
        unmoved = [site for site in sites if site.source is not RoiSource.USER or _is_drawn(site)]
        if self._automatic and any(_runs_through(self._automatic, site) for site in unmoved):
            return self._automatic
        # A drawn curve's ends move with every drag.
        for site in sorted(sites, key=_is_drawn):
            if near := self._views.near_wall(site.view):
                roi = site.view.trace.at(site.unpinned.x_px)
                key = site.view.index, roi.ma_px.tobytes()
                if key not in self._latest:
                    self._latest = {key: self._follow(site.view, near, roi, progress)}
                if site.source is not RoiSource.USER:
                    self._automatic = self._automatic or self._latest[key]
                return self._latest[key]
        return None

    def _follow(self, view: View, near: Trace, roi: Trace, progress: Progress) -> _Cycle:
        clip = self._views.clip
        followed = track(self._views, view, near, roi, lambda done: progress(0.9 * done))
        near_wall, far_wall = followed.walls(view.index)
        near_wall_seen = diameters_mm(far_wall, near_wall) is not None
        if not near_wall_seen:
            # The echoes still give the pulse, and the result says that the diameters are in doubt.
            clearer_half = far_wall.visible >= np.median(far_wall.visible)
            followed = replace(followed, visible=np.array([np.ones_like(clearer_half), far_wall.seen | clearer_half]))
        frames, lumen_mm = {}, np.full(clip.frame_count, np.nan)
        for index in followed.indices.tolist():
            progress(0.9 + 0.1 * index / clip.frame_count)
            time_s = None if clip.frame_times_s is None else rounded(clip.frame_times_s[index])
            frames[index] = _measured(index, time_s, *followed.walls(index))
            lumen_mm[index] = frames[index].lumen_diameter_mm
        return _Cycle(followed, frames, lumen_mm, near_wall_seen)


def _measured(index: int, time_s: float | None, near: Trace, far: Trace) -> TrackedFrame:
    diameters = diameters_mm(far, near)
    assert diameters is not None
    curves = map(points, (far.li_px, far.ma_px, near.li_px, near.ma_px))
    return TrackedFrame(index, time_s, rounded(far.thickness_mm[far.seen].mean()), *diameters, *curves)


def _runs_through(cycle: _Cycle, site: Site) -> bool:
    if site.view.index not in cycle.frames:
        return False
    ends_px = np.array(cycle.frames[site.view.index].ma_px)[[0, -1]]
    apart_px = ends_px - at_columns(site.view.trace.ma_px, site.unpinned.x_px[[0, -1]])
    return bool(np.abs(apart_px * site.trace.spacing_mm).max() <= SAME_PLACE_MM)


def _is_drawn(site: Site) -> bool:
    return site.unpinned.is_drawn


def _as_corrected(cycle: _Cycle, frame: FrameResult, far: Trace) -> TrackedFrame:
    """The reader's far wall under the followed near wall, so that the diameter moves only by the correction."""
    tracked = replace(cycle.frames[frame.index], li_px=frame.li_px, ma_px=frame.ma_px, imt_mean_mm=frame.imt_mean_mm)
    if diameters := diameters_mm(far, cycle.followed.walls(frame.index)[0]):
        return replace(tracked, lumen_diameter_mm=diameters[0], interadventitial_diameter_mm=diameters[1])
    return tracked


def _notes(result: Result, corrected: bool) -> Iterator[str]:
    if corrected:
        yield "The corrections apply to their own frames; the other frames and the distension are automatic."
    if lost := len(result.lost_frames):
        yield f"The wall was lost in {lost} of {lost + len(result.tracked_frames)} frames, which are left out."
    if not result.beats:
        yield "No whole beat could be followed, so there is no distension."


def _doubts(result: Result, cycle: _Cycle) -> Iterator[Reason]:
    if not cycle.near_wall_seen:
        yield "unclear_near_wall", "The near wall's interfaces are unclear. Check them before using the diameters."
    if len(result.lost_frames) > MAX_LOST_SHARE * len(cycle.lumen_mm):
        yield "wall_lost", "The wall was lost in much of the clip. Check that the curves follow it in the rest."
    if result.strain is not None and result.strain < MIN_STRAIN:
        yield "no_pulse", "The artery hardly pulses. Check that the picture is not frozen before using the distension."
    elif result.beats and np.median([_height(beat, cycle.lumen_mm) for beat in result.beats]) > MAX_START_HEIGHT:
        yield "off_phase", "The artery is not at its narrowest when beats start. Check the end-diastolic frames."
    distensions_mm = [beat.distension_mm for beat in result.beats]
    if distensions_mm and np.std(distensions_mm) > MAX_DISTENSION_CV * np.mean(distensions_mm):
        yield "distension_varies", "The distension differs between the beats. Check the diameter over time."


def _height(beat: Beat, lumen_mm: Floats) -> float:
    """How far up its own pulse a beat starts, 0 to 1."""
    wave = lumen_mm[beat.start_frame : beat.end_frame + 1]
    return float((wave[0] - np.nanmin(wave)) / max(np.nanmax(wave) - np.nanmin(wave), 1e-9))


def _doubted(result: Result, doubts: Sequence[Reason]) -> Result:
    return replace(
        result,
        reason_codes=result.reason_codes + tuple(code for code, _ in doubts),
        reasons=result.reasons + tuple(message for _, message in doubts),
    )
