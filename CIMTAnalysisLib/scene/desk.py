"""The clip that a review has reached, in the scene. It holds one clip, and that clip's baseline when asked."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from slicer.i18n import tr as _

from CIMTAnalysisLib.cohort import Case, Review, vessel_alone
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Box, Corrections, Options, Progress
from CIMTAnalysisLib.scene import views
from CIMTAnalysisLib.scene.analysis import Analysis
from CIMTAnalysisLib.scene.layouts import BASELINE_VIEW, show_side_by_side
from CIMTAnalysisLib.scene.logic import Logic
from CIMTAnalysisLib.scene.state import State
from CIMTAnalysisLib.stages.networks import Stage


class Desk:
    """Each correction goes to disk as it is made, so the clip can leave the scene at any moment."""

    def __init__(self, logic: Logic, review: Review) -> None:
        self.review = review
        self.resumed = False
        """The clip came with corrections that an earlier visit to it left undecided."""
        self._logic, self._workspace = logic, logic.workspace
        self._case: Case | None = None
        self._analysis: Analysis | None = None
        self._baseline: Analysis | None = None
        self._loaded: list[Analysis] = []
        self._kept: tuple[Options, Corrections] | None = None
        self._workspace.on_change.append(self._changed)

    @property
    def analysis(self) -> Analysis | None:
        """None unless the very clip that the next decision is about is in the scene."""
        if self._analysis is None or self._analysis.closed or self._case is not self.review.case:
            return None
        return self._analysis

    @property
    def frames_to_trace(self) -> tuple[int, ...]:
        """When tracing from scratch: the frames after the one on show that lack curves."""
        if (analysis := self.analysis) is None or self._case is None or not self.review.from_scratch:
            return ()
        traced = {tracing.frame for tracing in analysis.state.corrections.tracings}
        asked = (frame.index for frame in self._case.measurement.summary.frames)
        return tuple(frame for frame in asked if frame not in traced and frame > analysis.image.frame)

    def open(self, show: Callable[[Analysis], None], progress: Progress | None = None) -> None:
        """Load the review's clip. The last one leaves once this one is on show, so that the views do not flicker."""
        self._case = self._analysis = self._baseline = None
        try:
            if (case := self.review.case) is not None:
                analysis = self._load(case, case.title, progress)
                self._take_up(case, analysis, progress)
                self._case, self._analysis, self._kept = case, analysis, _work_on(analysis)
                show(analysis)
        finally:
            self._tidy()

    def keep(self) -> None:
        """Write down what the reader has changed, unless that is done."""
        if self._analysis is not None and self._case is self.review.case and _work_on(self._analysis) != self._kept:
            self.review.keep(*_work_on(self._analysis))
            self._kept = _work_on(self._analysis)

    def accept(self) -> None:
        analysis = self._open_analysis()
        if analysis.result is None or analysis.outdated:
            advice = _("Trace the wall") if self.review.from_scratch else _("Press Analyze")
            raise CimtError(_("There is no value to accept. {advice} first.").format(advice=advice), "review")
        self.review.accept(analysis.result, analysis.state.corrections, analysis.state.options, analysis.clip())

    def show_baseline(self, baseline: Case | None, progress: Progress | None = None) -> None:
        """Beside the clip, or no longer."""
        self._baseline = None
        try:
            if baseline is not None:
                analysis = self._load(baseline, _("Baseline {clip}").format(clip=baseline.title), progress)
                analysis.restore(baseline.options, Corrections(), baseline.result)
                analysis.rule, self._baseline = _unchangeable, analysis
        finally:
            self._tidy()
            show_side_by_side(self._baseline is not None)

    def zoom_baseline(self) -> None:
        """Once its view has a size."""
        if self._baseline is not None and not self._baseline.closed:
            views.show(self._baseline, BASELINE_VIEW)

    def take_over(self, baseline: Case, progress: Progress | None = None) -> None:
        """Measure at the baseline's offset and length. The reader's own ROI gives way, as a step that can be undone."""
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
        self.keep()
        self._analysis = None
        self.show_baseline(None)

    def _load(self, case: Case, name: str, progress: Progress | None) -> Analysis:
        clip = shown = case.read()
        box_px: Box | None = None
        if case.blind:
            shown, box_px = vessel_alone(clip, self.review.cohort.store.result(case.measurement.key))
        analysis = self._logic.analysis(self._logic.add_clip(shown, name, progress))
        self._loaded.append(analysis)
        # What the reader does not see, the pipeline still needs: the ECG, and the tissue around the vessel.
        analysis.adopt(clip)
        analysis.blind, analysis.overview_px = case.blind, box_px
        return analysis

    def _take_up(self, case: Case, analysis: Analysis, progress: Progress | None) -> None:
        analysis.restore(case.options, case.corrections, case.result)
        if self.review.from_scratch:
            analysis.rule = partial(_traced_only, case.corrections.frames)
        stored, draft = _work_on(analysis), self.review.draft()
        self.resumed = draft is not None and draft != stored
        if draft is not None and self.resumed:
            analysis.restore(*draft, None)
        # Corrections that belong to an outdated decision come with the new automatic result.
        if analysis.result is None or (case.corrections and not analysis.result.corrected):
            analysis.run(progress=progress)

    def _open_analysis(self) -> Analysis:
        if self.analysis is None:
            raise CimtError(_("The clip is not open."), "review")
        return self.analysis

    def _changed(self, analysis: Analysis) -> None:
        if analysis is self.analysis:
            self.keep()

    def _tidy(self) -> None:
        """Remove the clips that are no longer needed."""
        for analysis in [each for each in self._loaded if each not in (self._analysis, self._baseline)]:
            self._loaded.remove(analysis)
            if not analysis.closed:
                self._workspace.remove(analysis)


def _work_on(analysis: Analysis) -> tuple[Options, Corrections]:
    return analysis.state.options, analysis.state.corrections


def _traced_only(asked: tuple[int, ...] | None, state: State) -> State:
    """Whatever is pressed, no frame gets automatic curves."""
    made = state.corrections
    if made.bulb or made.roi:
        raise CimtError(_("This audit asks for tracing from scratch. Use Trace."), "review")
    chosen = made.frames or asked or ()
    traced = tuple(frame for frame in chosen if any(tracing.frame == frame for tracing in made.tracings))
    stage = Stage.INTERFACES if traced else Stage.FRAMES
    return replace(state, stage=stage, corrections=replace(made, frames=traced or chosen))


def _unchangeable(_state: State) -> State:
    raise CimtError(_("The baseline is shown for comparison. To correct it, review it from Clips."), "review")
