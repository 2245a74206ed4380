"""What is settled about a clip before a wall is measured: which frames, at which scale, and where on the screen."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from CIMTAnalysisLib.clip import Clip, Region
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline.checks.scale import header_doubts, plausible_tick_lengths, ruler_advice, ruler_doubts
from CIMTAnalysisLib.pipeline.findings import Finding, refused
from CIMTAnalysisLib.pipeline.options import Options
from CIMTAnalysisLib.pipeline.progress import Progress
from CIMTAnalysisLib.pipeline.result import Result
from CIMTAnalysisLib.pipeline.scale.calibration import Calibration, calibrate, regions_holding, usable_regions
from CIMTAnalysisLib.pipeline.scale.rulers import RulerReader, nearest
from CIMTAnalysisLib.pipeline.scale.steady_part import SteadyPart, choose_steady_part
from CIMTAnalysisLib.pipeline.wall.frames import clearest_frames, find_frames, steady_frames, users_frames
from CIMTAnalysisLib.pipeline.wall.roi import TracedRoi
from CIMTAnalysisLib.pipeline.wall.tracer import WallTracer
from CIMTAnalysisLib.stages.frames.selection import FrameSelection
from CIMTAnalysisLib.stages.method import Method
from CIMTAnalysisLib.stages.ruler import Ruler
from CIMTAnalysisLib.stages.screen.panes import find_panes
from CIMTAnalysisLib.threads import in_threads


class Scan:
    """One artery at one scale, picked out of a clip that may show several. Each step runs when it is first needed."""

    def __init__(self, clip: Clip, options: Options, method: Method) -> None:
        self._clip, self._options, self._method = clip, options, method
        self._rulers = RulerReader(clip)
        self._clearest: Sequence[int] = ()
        self.age_years = clip.age_years if options.age_years is None else options.age_years

    @cached_property
    def part(self) -> SteadyPart:
        return choose_steady_part(self._clip, self._options, self._rulers)

    @cached_property
    def calibration(self) -> Calibration:
        needs_ruler = self._options.tick_mm is not None
        return calibrate(self._clip, self._options, self._rulers.on(self.part.middle_frame) if needs_ruler else ())

    @cached_property
    def tracer(self) -> WallTracer:
        """Raises `CimtError` if the clip has no usable scale."""
        scans = tuple(scan for region in usable_regions(self.calibration) for scan in self._scans_in(region))
        return WallTracer(self._clip, regions_holding(scans, self._options.columns), self._method, self.part.holds)

    @cached_property
    def selection(self) -> FrameSelection:
        """The end-diastolic frames of the whole clip."""
        if self._options.frames is not None or self._clip.frame_count == 1:
            return users_frames(self._clip, self._options.frames or (0,), self._options.end_diastole)
        return find_frames(self._clip, self.calibration.regions, self._method)

    @cached_property
    def steady_selection(self) -> FrameSelection:
        return steady_frames(self.tracer, self.selection)

    def clearest_frames(self, progress: Progress) -> Sequence[int]:
        """The frames that are measured unless the reader chooses others."""
        self._clearest = self._clearest or clearest_frames(self.tracer, self.steady_selection, progress)
        return self._clearest

    def look_ahead(self) -> None:
        """Search for the frames and for the ruler side by side, unless the clip will be refused anyway."""
        with suppress(CimtError):
            if usable_regions(self.calibration):
                list(in_threads(partial(getattr, self), ["selection", "_ruler"]))

    def described(self, result: Result) -> Result:
        """A result with the scale and the ruler, which even a refusal shows."""
        spacing_mm = replace(self._clip, regions=self.calibration.regions).spacing_mm
        result = replace(result, spacing_mm=spacing_mm, spacing_source=self.calibration.source)
        if self._ruler is None:
            return result
        ticks_px = tuple((round(x, 2), round(y, 2)) for x, y in self._ruler.ticks_px)
        return replace(result, tick_px=round(self._ruler.tick_px, 3), ticks_px=ticks_px)

    def refusal(self, result: Result, error: CimtError) -> Result:
        """If a calibration is all that is missing, the refusal says what the ruler could give."""
        if error.code != "uncalibrated" or self._ruler is None:
            return refused(result, error)
        picture = self._clip.frames[self.part.middle_frame]
        lumens_mm = plausible_tick_lengths(self._clip, picture, self._ruler, self._method, self.age_years)
        result = replace(result, suggested_tick_mm=next(iter(lumens_mm)) if len(lumens_mm) == 1 else None)
        return refused(result, ruler_advice(self._ruler, lumens_mm))

    def findings(self, rois: Sequence[TracedRoi], artery_is_chosen: bool) -> Iterator[Finding]:
        """Whatever suggests that the measured frames show another artery, or have another scale, than was meant."""
        region, indices = rois[0].wall.region, [roi.wall.index for roi in rois]
        yield from header_doubts(self._clip, region)
        if self._ruler is not None:
            yield from ruler_doubts([self._rulers.on(index) for index in indices], region, self.calibration)
        if not self.part.holds[indices].all():
            message = (
                "The depth, the zoom or the vessel changes during the loop. Check that the spacing fits each frame."
            )
            yield Finding("picture_changes", message)
        elif self.part.finding is not None:
            yield self.part.finding
        stacked = sum(bool(roi.wall.artery and roi.wall.artery.second_artery) for roi in rois) > len(rois) / 2
        if not artery_is_chosen and (stacked or len(self.tracer.arteries_on_screen) > 1):
            message = "The screen shows two arteries. Choose one with --columns, or place the ROI on it in Slicer."
            yield Finding("two_arteries", message)
        if self._clip.other_vessel is not None:
            message = f"The file's header says '{self._clip.other_vessel}'. Check that this is a carotid artery."
            yield Finding("other_vessel", message)

    @cached_property
    def _ruler(self) -> Ruler | None:
        rulers = self._rulers.on(self.part.middle_frame)
        return nearest(rulers, self._options.columns) if rulers else None

    def _scans_in(self, region: Region) -> Sequence[Region]:
        """The region itself, or its halves if it is a dual screen with an artery in each."""
        picture = self._clip.frames[self.part.middle_frame]
        panes = find_panes(picture, region)
        with_artery = [pane for pane in panes if len(panes) > 1 and self._method.find_artery(picture, pane)]
        return with_artery if len(with_artery) > 1 else [region]
