"""The three stages in order, for one clip."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import verdict
from CIMTAnalysisLib.pipeline.calibration import calibrate, header_spacing, holding, usable_regions, with_shape_checked
from CIMTAnalysisLib.pipeline.cycle import CycleTracker
from CIMTAnalysisLib.pipeline.location import choose_stretch, found_origin, placed_origin
from CIMTAnalysisLib.pipeline.measurement import clip_values, mean_of, measure_frame, seen_length_mm
from CIMTAnalysisLib.pipeline.options import Corrections, Options
from CIMTAnalysisLib.pipeline.plaques import find_plaques
from CIMTAnalysisLib.pipeline.result import FrameSelection, FrameSource, Placement, Result, RoiSource
from CIMTAnalysisLib.pipeline.selection import chosen_frames, find_frames
from CIMTAnalysisLib.pipeline.sites import Site, make_site
from CIMTAnalysisLib.pipeline.tracking import Progress
from CIMTAnalysisLib.pipeline.views import View, Views
from CIMTAnalysisLib.stages.models import load_models
from CIMTAnalysisLib.stages.roi.placement import Departure

NO_CORRECTIONS = Corrections()
BEATS = 3
MAX_CANDIDATES = 40
"""Of a longer recording, this many evenly spread beats compete."""
ENOUGH_CANDIDATES = 14
"""Every third of those is tried first. Once the best are clear, more beats would cost time and gain nothing."""
MIN_SEEN_MM = 2.0


def _quiet(fraction: float) -> None:
    pass


class Analyzer:
    """Measures one clip. Each stage's work is kept, so a correction redoes only what follows from it."""

    def __init__(self, clip: Clip, options: Options | None = None) -> None:
        self.options = options or Options()
        if self.options.frame_rate_hz is not None:
            clip = replace(clip, frame_times_s=np.arange(clip.frame_count) / self.options.frame_rate_hz)
        # Corrections look at one frame's colour again and again, and each look decodes it.
        self.clip = replace(clip, colour=clip.colour and lru_cache(maxsize=1)(clip.colour))
        self.models = load_models(self.options.models)
        self._calibration = calibrate(clip, self.options)
        self._automatic: Result | None = None

    def select_frames(self, corrections: Corrections = NO_CORRECTIONS) -> FrameSelection:
        """Stage 1 alone; it needs no calibration."""
        if corrections.frames is not None:
            return replace(chosen_frames(self.clip, corrections.frames), signal=self._selection.signal)
        return self._selection

    def locate(self, corrections: Corrections = NO_CORRECTIONS) -> tuple[Placement, ...]:
        """Stages 1 and 2. Raises `CimtError` when there is nothing to measure."""
        sites, _, _ = self._sites(corrections, _quiet)
        return tuple(Placement(site.view.index, site.bulb_px, site.box_px) for site in sites)

    def run(self, corrections: Corrections = NO_CORRECTIONS, progress: Progress | None = None) -> Result:
        """All stages. `progress` gets the fraction done between short steps, and cancels by raising."""
        progress = progress or _quiet
        if not corrections:
            self._automatic = self._automatic or self._result(corrections, progress)
            return replace(self._automatic, automatic_imt_mean_mm=self._automatic.imt_mean_mm)
        automatic_mm = self.run(progress=progress).imt_mean_mm
        return replace(self._result(corrections, progress), corrected=True, automatic_imt_mean_mm=automatic_mm)

    @cached_property
    def _selection(self) -> FrameSelection:
        if self.options.frames is not None:
            return chosen_frames(self.clip, self.options.frames)
        return find_frames(self.clip, self._calibration.regions, self.models)

    @cached_property
    def _views(self) -> Views:
        return Views(self.clip, holding(usable_regions(self._calibration), self.options.columns), self.models)

    @cached_property
    def _cycle(self) -> CycleTracker:
        return CycleTracker(self._views, self.options)

    def _result(self, corrections: Corrections, progress: Progress) -> Result:
        result = replace(
            verdict.blank_result(self.clip.source, self.options, self.models),
            spacing_mm=replace(self.clip, regions=self._calibration.regions).spacing_mm,
            spacing_source=self._calibration.source,
            frame_rate_hz=self.clip.frame_rate_hz,
            scanner=self.clip.scanner,
            probe=self.clip.probe,
        )
        try:
            progress(0.0)
            usable_regions(self._calibration)
            result = replace(result, frame_source=self.select_frames(corrections).frame_source)
            return self._measured(result, corrections, progress)
        except CimtError as error:
            if error.code == "models":
                raise
            return replace(result, reasons=(str(error),), reason_codes=(error.code,))

    def _measured(self, result: Result, corrections: Corrections, progress: Progress) -> Result:
        # Following every frame takes far longer than the three stages.
        stages_share = 0.2 if self.options.every_frame else 1.0
        sites, asked, departure = self._sites(corrections, lambda fraction: progress(fraction * stages_share))
        frames, kept = [], []
        for site in sites:
            trace = site.trace
            if seen_length_mm(trace) < MIN_SEEN_MM:
                if corrections.roi is None and not trace.seen.all():
                    continue
                # The user insists on this place; the quality still says how little shows there.
                trace = replace(trace, visible=np.ones_like(trace.visible))
            frames.append(measure_frame(site, self._views.near_wall(site.view), trace))
            kept.append(site)
        by_hand = corrections.roi or corrections.tracings or corrections.pins
        if not by_hand and verdict.flow_covers(self.clip, (kept or sites)[0]):
            raise CimtError(*verdict.COLOUR_FLOW)
        if not kept:
            raise CimtError(*verdict.WALL_NOT_SEEN)

        missing = sorted(set(asked) - {frame.index for frame in frames})
        region = kept[0].view.region
        result = replace(
            result,
            **clip_values(frames),
            frames=tuple(frames),
            notes=tuple(f"Frame {index} was left out: its wall cannot be seen." for index in missing),
            spacing_mm=region.spacing_mm,
            roi_source=kept[0].source,
            offset_mm=mean_of(site.offset_mm for site in kept),
            beat_count=len(frames) if result.frame_source.knows_phase else 0,
            plaques=find_plaques(kept),
        )
        if self.options.every_frame and self.clip.frame_count > 1:
            every_euf = self._selection.indices
            result = self._cycle.extend(result, kept, every_euf, lambda fraction: progress(0.2 + 0.8 * fraction))
        result = with_shape_checked(result, self.clip)
        result = verdict.judged(result, kept, self.options.protocol, header_spacing(self.clip, region), departure)
        if not by_hand and verdict.hopeless(result):
            raise CimtError(*verdict.WALL_NOT_SEEN)
        return result

    def _sites(
        self, corrections: Corrections, progress: Progress
    ) -> tuple[list[Site], Sequence[int], Departure | None]:
        """The site on each frame that has one, the frames that were tried, and why the ROI moved."""
        views = self._views
        indices = automatic = self._clearest_frames(progress)
        if corrections.frames is not None:
            indices = self.select_frames(corrections).indices
        # The automatic frames choose the piece of wall, so that moving one frame leaves the others' ROI alone.
        guides = self._found(automatic) or self._found(indices)
        origin = found_origin(views, guides) if guides else None
        if corrections.bulb is not None and guides:
            origin = placed_origin(views, corrections.bulb, guides[0], origin)
        stretch = choose_stretch(views, guides, origin, self.options.protocol) if guides else None
        sites = [
            site for index in indices if (site := make_site(views, index, origin, stretch, self.options, corrections))
        ]
        if not sites:
            raise verdict.nothing_found(self.clip, indices[0])
        return sites, indices, stretch.departure if stretch and sites[0].source is not RoiSource.USER else None

    def _found(self, indices: Sequence[int]) -> list[View]:
        return [view for index in indices if (view := self._views.whole(index))]

    def _clearest_frames(self, progress: Progress) -> Sequence[int]:
        """All of the user's frames, or the three clearest beats, or without a phase the clearest of a few frames."""
        selection = self._selection
        pool = selection.indices or range(self.clip.frame_count)
        wanted, tried = (BEATS, MAX_CANDIDATES) if selection.indices else (1, BEATS)
        if selection.frame_source is FrameSource.USER:
            wanted = tried = len(pool)
        candidates = [pool[at] for at in np.unique(np.linspace(0, len(pool) - 1, tried).round().astype(int))]
        clear_mm: dict[int, float] = {}
        for done, index in enumerate(candidates[::3] + candidates[1::3] + candidates[2::3]):
            progress(0.3 + 0.6 * done / len(candidates))
            view = self._views.whole(index)
            # A beat on the first or last frame is seen from one side only, so its timing is less sure.
            at_end = index in (0, self.clip.frame_count - 1)
            clear_mm[index] = view.clear_length_mm * (0.85 if at_end else 1) if view else 0.0
            best = sorted(clear_mm, key=lambda index: (-clear_mm[index], index))[:wanted]
            if done + 1 >= ENOUGH_CANDIDATES and sum(view.is_clear for view in self._found(best)) == wanted:
                break
        return sorted(best)
