"""Puts the clip that a review has reached into the scene, with its baseline beside it if the reader asks."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import vtk
from slicer.i18n import tr as _

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.cohort import Case, Review, vessel_alone
from CIMTAnalysisLib.cohort.review.table_keeper import TableKeeper
from CIMTAnalysisLib.cohort.storage.fingerprints import stamp_of
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Box, Corrections, Options, Progress
from CIMTAnalysisLib.scene.analysis import Analysis
from CIMTAnalysisLib.scene.background import BackgroundTask
from CIMTAnalysisLib.scene.clips.loading import add_sequence, frame_images
from CIMTAnalysisLib.scene.display.layouts import BASELINE_VIEW, show_side_by_side
from CIMTAnalysisLib.scene.logic import Logic
from CIMTAnalysisLib.scene.storage.state import AnalysisState
from CIMTAnalysisLib.stages.networks import Stage

MAX_ROWS_TO_WAIT_FOR = 500
"""The tables of a larger study take too long to write between two clips."""


@dataclass(frozen=True, eq=False)
class _ReadClip:
    clip: Clip
    shown: Clip
    """In an audit, this is the vessel alone, and `box_px` is the box around it."""
    box_px: Box | None
    images: list[vtk.vtkImageData]


class ReviewScene:
    """Each correction is saved as a draft when it is made, so the clip can leave the scene at any moment."""

    def __init__(self, logic: Logic, review: Review) -> None:
        self.review = review
        self.resumed = False
        """Whether the clip was opened with corrections that the reader made earlier and has not accepted."""
        self._workspace = logic.workspace
        self._ahead: tuple[object, BackgroundTask[_ReadClip]] | None = None
        self._pixels: list[_ReadClip] = []
        """Freeing a clip's memory takes a while, so the previous clip's is kept until the new one is on the screen."""
        self._keeper: TableKeeper | None = None
        if review.writes_tables and len(review.cohort.items) > MAX_ROWS_TO_WAIT_FOR:
            self._keeper, review.writes_tables = TableKeeper(review.cohort), False
        self._case: Case | None = None
        self._analysis: Analysis | None = None
        self._baseline: Analysis | None = None
        self._loaded: list[Analysis] = []
        self._saved: tuple[Options, Corrections] | None = None
        self._workspace.on_change.append(self._changed)

    @property
    def analysis(self) -> Analysis | None:
        """The analysis of the clip that the next decision is about, or None if that clip is not in the scene."""
        if self._analysis is None or self._analysis.closed or self._case is not self.review.case:
            return None
        return self._analysis

    @property
    def frames_to_trace(self) -> tuple[int, ...]:
        """In an audit from scratch, the frames after the shown one that are still to be traced."""
        if (analysis := self.analysis) is None or self._case is None or not self.review.from_scratch:
            return ()
        traced = {tracing.frame for tracing in analysis.state.corrections.tracings}
        asked = (frame.index for frame in self._case.measurement.summary.frames)
        return tuple(frame for frame in asked if frame not in traced and frame > analysis.image.frame)

    def open(self, show: Callable[[Analysis], None], progress: Progress | None = None) -> None:
        """Load the review's clip. The previous one is removed only afterwards, so that the views do not flicker."""
        self._case = self._analysis = self._baseline = None
        try:
            if (case := self.review.case) is not None:
                analysis = self._load(case, case.title, progress)
                self._restore(case, analysis, progress)
                self._case, self._analysis, self._saved = case, analysis, _draft_of(analysis)
                show(analysis)
        finally:
            self._remove_unused()

    def work_ahead(self) -> None:
        """Call this once the clip is on the screen. It prepares the first correction, and the next clip."""
        if self._keeper is not None:
            with suppress(CimtError):  # The next decision reports it.
                self.review.cohort.refresh()
        del self._pixels[:-1]
        self._read_ahead(self.review.next_case)
        if self.analysis is not None:
            self.analysis.get_ready()

    def save_draft(self) -> None:
        """Save the reader's options and corrections, if they have changed since they were last saved."""
        if self._analysis is not None and self._case is self.review.case and _draft_of(self._analysis) != self._saved:
            self.review.keep(*_draft_of(self._analysis))
            self._saved = _draft_of(self._analysis)

    def accept(self) -> None:
        analysis = self._open_analysis()
        if analysis.result is None or analysis.outdated:
            advice = _("Trace the wall") if self.review.from_scratch else _("Press Analyze")
            raise CimtError(_("There is no value to accept. {advice} first.").format(advice=advice), "review")
        self.review.accept(analysis.result, analysis.state.corrections, analysis.state.options, analysis.clip())

    def show_baseline(self, baseline: Case | None, progress: Progress | None = None) -> None:
        """Show a baseline beside the clip. Without one, go back to a single view."""
        self._baseline = None
        try:
            if baseline is not None:
                analysis = self._load(baseline, _("Baseline {clip}").format(clip=baseline.title), progress)
                analysis.markups.locked = True
                analysis.restore(baseline.options, Corrections(), baseline.result)
                analysis.rule, self._baseline = _unchangeable, analysis
        finally:
            self._remove_unused()
            show_side_by_side(self._baseline is not None)

    def zoom_baseline(self) -> None:
        """Call this after the layout has given the baseline's view its size."""
        if self._baseline is not None and not self._baseline.closed:
            self._baseline.show(BASELINE_VIEW)

    def take_over(self, baseline: Case, progress: Progress | None = None) -> None:
        """Measure at the baseline's offset and length. The reader's own ROI is dropped, which Undo takes back."""
        analysis = self._open_analysis()
        assert self._case is not None
        protocol = self._case.like(baseline).protocol
        if not any(placement.bulb_px for placement in analysis.state.placements):
            raise CimtError(_("The offset counts from the bulb. Place this clip's bulb first."), "no_bulb")
        analysis.set_options(replace(analysis.state.options, protocol=protocol), progress)
        analysis.correct(replace(analysis.state.corrections, roi=None), progress)

    def close(self) -> None:
        """If the corrections cannot be written, this raises, and the clip stays in the scene with them."""
        self._workspace.on_change.remove(self._changed)
        self._read_ahead(None)
        self._pixels.clear()
        try:
            self.save_draft()
            self._analysis = None
            self.show_baseline(None)
        finally:
            if self._keeper is not None:
                self._keeper.finish()

    def _read_ahead(self, case: Case | None) -> None:
        if self._ahead is not None:
            self._ahead[1].cancel()
        self._ahead = None if case is None else (_as_on_disk(case), BackgroundTask(partial(self._read, case)))

    def _read(self, case: Case, progress: Progress | None) -> _ReadClip:
        clip = case.read()
        shown, box_px = (
            vessel_alone(clip, self.review.cohort.automatic_result(case.measurement)) if case.blind else (clip, None)
        )
        return _ReadClip(clip, shown, box_px, frame_images(shown, progress))

    def _load(self, case: Case, name: str, progress: Progress | None) -> Analysis:
        if self._ahead is not None and self._ahead[0] == _as_on_disk(case):
            (_case, task), self._ahead = self._ahead, None
            read = task.value(progress)
        else:
            read = self._read(case, progress)
        analysis = self._workspace.analysis_of(add_sequence(read.shown, name, read.images))
        self._loaded.append(analysis)
        self._pixels = [*self._pixels[-1:], read]
        # The pipeline gets the whole clip even in an audit, because it needs the ECG and the tissue around the vessel.
        analysis.adopt(read.clip, case.blind)
        analysis.overview_px = read.box_px
        return analysis

    def _restore(self, case: Case, analysis: Analysis, progress: Progress | None) -> None:
        analysis.restore(case.options, case.corrections, case.result)
        if self.review.from_scratch:
            analysis.rule = partial(_traced_only, case.corrections.frames)
        stored, draft = _draft_of(analysis), self.review.draft()
        self.resumed = draft is not None and draft != stored
        if draft is not None and self.resumed:
            analysis.restore(*draft, None)
        # A decision that no longer holds comes with its corrections, but with a result that lacks them.
        if analysis.result is None or (case.corrections and not analysis.result.corrected):
            analysis.run(progress=progress)

    def _open_analysis(self) -> Analysis:
        if self.analysis is None:
            raise CimtError(_("The clip is not open."), "review")
        return self.analysis

    def _changed(self, analysis: Analysis) -> None:
        if analysis is self.analysis:
            self.save_draft()

    def _remove_unused(self) -> None:
        for analysis in [each for each in self._loaded if each not in (self._analysis, self._baseline)]:
            self._loaded.remove(analysis)
            if not analysis.closed:
                self._workspace.remove(analysis)


def _as_on_disk(case: Case) -> object:
    """A value that changes with the case or its file, so that what was read ahead is not used afterwards."""
    return case, stamp_of(case.path)


def _draft_of(analysis: Analysis) -> tuple[Options, Corrections]:
    return analysis.state.options, analysis.state.corrections


def _traced_only(asked: tuple[int, ...] | None, state: AnalysisState) -> AnalysisState:
    """The rule of an audit from scratch: no action may give a frame automatic curves."""
    made = state.corrections
    if made.bulb or made.divider or made.roi:
        raise CimtError(_("This audit asks for tracing from scratch. Use Trace."), "review")
    chosen = made.frames or asked or ()
    traced = tuple(frame for frame in chosen if any(tracing.frame == frame for tracing in made.tracings))
    stage = Stage.INTERFACES if traced else Stage.FRAMES
    return replace(state, stage=stage, corrections=replace(made, frames=traced or chosen))


def _unchangeable(_state: AnalysisState) -> AnalysisState:
    raise CimtError(_("The baseline is shown for comparison. To correct it, review it from Clips."), "review")
