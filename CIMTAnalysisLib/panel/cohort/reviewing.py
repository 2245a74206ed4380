"""Reviews a queue with one key per clip. A key counts only for the clip that the reader has been looking at."""

from collections.abc import Callable
from functools import partial
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.cohort import Case, Review
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.panel import texts
from CIMTAnalysisLib.panel.protocols import CurrentClip, DrawingTools, Runner
from CIMTAnalysisLib.panel.qt_helpers import Connections, Widget, set_text, showing_errors
from CIMTAnalysisLib.pipeline import Progress
from CIMTAnalysisLib.scene.display import slice_view
from CIMTAnalysisLib.scene.editing.drawing import Tool
from CIMTAnalysisLib.scene.logic import Logic
from CIMTAnalysisLib.scene.review import ReviewScene

SETTLE_MS = 400
"""Nobody judges a wall this quickly, so a key that comes sooner was meant for the previous clip."""

PAINT_MS = 80
"""Work in the background starts only after this time, in which the views are painted."""
_Step = Callable[[ReviewScene, Progress | None], None]


class ReviewSection:
    def __init__(
        self, ui: Any, connections: Connections, runner: Runner, clip: CurrentClip, tools: DrawingTools, logic: Logic
    ) -> None:
        self._ui, self._connections, self._runner = ui, connections, runner
        self._clip, self._tools, self._logic = clip, tools, logic
        self._on_end: Callable[[str], None] = lambda _notice: None
        self.scene: ReviewScene | None = None
        self._baseline: Case | None = None
        self._last = self._problem = self._tables_problem = self._models_problem = ""
        self._settling = qt.QTimer()
        self._settling.setSingleShot(True)
        self._painting = qt.QTimer()
        self._painting.setSingleShot(True)
        connections.add(self._painting, "timeout()", self._work_ahead)
        # R, S, B and F are not free: Slicer's slice view uses them.
        for key, button, step in (
            ("A", ui.acceptButton, self._accept),
            ("X", ui.rejectButton, self._reject),
            ("N", ui.skipButton, self._skip),
            ("U", ui.backButton, self._undo),
        ):
            act = partial(self._decide, button, step)
            connections.add(button, "clicked()", act)
            connections.add_shortcut(key, act).autoRepeat = False
        connections.add(ui.showClipButton, "clicked()", partial(self._perform, self._bring_back))
        connections.add(ui.baselineCheck, "clicked()", partial(self._perform, self._compare))
        connections.add(ui.takeOverButton, "clicked()", partial(self._perform, self._take_over))
        connections.add(ui.finishButton, "clicked()", self._finish)
        connections.add(ui.noteEdit, "returnPressed()", lambda: ui.reviewBox.setFocus())

    @property
    def active(self) -> bool:
        return self.scene is not None

    @property
    def settled(self) -> bool:
        return not self._settling.active

    def start(self, review: Review, on_end: Callable[[str], None], progress: Progress | None) -> None:
        """`on_end` is called when the reader leaves the queue, with a notice for the Cohort tab."""
        self._on_end = on_end
        self.scene, self._last, self._tables_problem = ReviewScene(self._logic, review), "", ""
        self._models_problem = review.cohort.models_problem
        self._open(self.scene, progress)

    def refresh(self) -> None:
        ui, scene = self._ui, self.scene
        ui.reviewBox.visible = scene is not None
        if scene is None:
            for label in (ui.problemLabel, ui.baselineLabel, ui.lastLabel):
                set_text(label, "")
            return
        review, case, shown = scene.review, scene.review.case, self._is_shown(scene)
        if case is None:
            ui.titleLabel.text = _("The queue is finished.")
        else:
            place = _("{number} of {total}: ").format(number=review.position + 1, total=review.total)
            ui.titleLabel.text = case.title if case.blind else place + case.title
        ui.acceptButton.text = _("Next frame (A)") if scene.frames_to_trace else _("Accept (A)")
        ui.acceptButton.enabled = ui.rejectButton.enabled = ui.noteEdit.enabled = shown
        ui.skipButton.enabled, ui.backButton.enabled = case is not None, review.can_undo
        ui.showClipButton.visible = case is not None and not shown
        ui.baselineBox.visible = self._baseline is not None and shown
        set_text(ui.baselineLabel, _describe(self._baseline) if ui.baselineCheck.checked and shown else "")
        resumed = _("Your earlier corrections are back.") if scene.resumed and shown else ""
        set_text(ui.lastLabel, " ".join(filter(None, [self._last, resumed])))
        drawing = _("Finish your drawing, or press Esc to cancel it.") if self._tools.drawing else ""
        problems = self._problem, self._tables_problem, self._models_problem, case.notice if case else "", drawing
        set_text(ui.problemLabel, "\n".join(filter(None, problems)))

    def close(self) -> None:
        self._settling.stop()
        self._painting.stop()
        scene, self.scene = self.scene, None
        if scene is not None:
            with showing_errors():
                scene.close()

    def _is_shown(self, scene: ReviewScene) -> bool:
        analysis = scene.analysis
        return (
            analysis is not None
            and analysis is self._clip.analysis
            and slice_view.shown_volume() is analysis.image.volume
        )

    def _perform(self, step: _Step) -> None:
        if self.scene is not None:
            self._runner.perform(partial(step, self.scene))

    def _decide(self, button: Widget, step: _Step) -> None:
        # With the mouse button down, a drag has not become a correction yet.
        if self._runner.busy or not self.settled or qt.QApplication.mouseButtons() & qt.Qt.LeftButton:
            return
        self.refresh()
        if button.enabled and not self._tools.drawing:
            self._perform(step)

    def _accept(self, scene: ReviewScene, progress: Progress | None) -> None:
        if (analysis := scene.analysis) and (later := scene.frames_to_trace):
            analysis.image.go_to(later[0])
            self._tools.start(Tool.TRACE)
            self._settle()
        else:
            self._record(scene, scene.accept, _("Accepted {clip}."), progress)

    def _reject(self, scene: ReviewScene, progress: Progress | None) -> None:
        self._record(
            scene, partial(scene.review.reject, self._ui.noteEdit.text.strip()), _("Rejected {clip}."), progress
        )

    def _undo(self, scene: ReviewScene, progress: Progress | None) -> None:
        self._record(scene, scene.review.undo, _("Your decision on this clip is withdrawn."), progress)

    def _skip(self, scene: ReviewScene, progress: Progress | None) -> None:
        scene.save_draft()
        self._last = _("Skipped {clip}.").format(clip=_title(scene))
        scene.review.skip()
        self._open(scene, progress)

    def _record(self, scene: ReviewScene, decide: Callable[[], None], done: str, progress: Progress | None) -> None:
        scene.save_draft()
        title = _title(scene)
        try:
            decide()
            self._tables_problem = ""
        except CimtError as error:
            if error.code != "tables":
                raise
            self._tables_problem = str(error)
        self._last = done.format(clip=title)
        self._open(scene, progress)

    def _open(self, scene: ReviewScene, progress: Progress | None) -> None:
        case = scene.review.case
        self._painting.stop()
        self._tools.stop()
        self._ui.noteEdit.text = self._problem = ""
        self._baseline = scene.review.baseline()
        try:
            scene.open(lambda analysis: self._clip.select(analysis.image.node), progress)
            self._compare(scene, progress)
            if scene.analysis is not None and scene.review.from_scratch and scene.analysis.state.result is None:
                self._tools.start(Tool.TRACE)
        except CimtError as error:
            # The reason may name the file.
            self._problem = _("This clip cannot be opened. {reason}").format(
                reason="" if case and case.blind else error
            )
        finally:
            self._settle()
            self._painting.start(PAINT_MS)

    def _work_ahead(self) -> None:
        if self._runner.busy:
            self._painting.start(PAINT_MS)
        elif self.scene is not None:
            self.scene.work_ahead()

    def _settle(self) -> None:
        # The panel is still busy, so keys that were pressed during the wait are dropped here.
        slicer.app.processEvents()
        self._settling.start(SETTLE_MS)
        # A field that had the focus would take the next key as text.
        self._connections.later(lambda: self._ui.reviewBox.setFocus())

    def _bring_back(self, scene: ReviewScene, progress: Progress | None) -> None:
        scene.save_draft()
        if scene.analysis is None:
            self._open(scene, progress)
        else:
            self._clip.select(scene.analysis.image.node)
            self._compare(scene, progress)

    def _compare(self, scene: ReviewScene, progress: Progress | None) -> None:
        wanted = self._ui.baselineCheck.checked and scene.analysis is not None
        try:
            scene.show_baseline(self._baseline if wanted else None, progress)
        except CimtError as error:
            self._problem = _("The baseline cannot be opened. {reason}").format(reason=error)
        self._clip.show()
        scene.zoom_baseline()

    def _take_over(self, scene: ReviewScene, progress: Progress | None) -> None:
        if self._baseline is not None:
            scene.take_over(self._baseline, progress)
            self._clip.show()

    def _finish(self) -> None:
        def work(scene: ReviewScene, _progress: Progress | None) -> None:
            scene.save_draft()
            self._tools.stop()
            self.close()
            count = len(scene.review.drafted)
            text = _("Clips with corrections that do not count until you accept them: {count}. They stay queued.")
            self._on_end(text.format(count=count) if count else "")
            if self._tables_problem:
                scene.review.cohort.publish()

        self.refresh()
        if not self._tools.drawing:
            self._perform(work)


def _title(scene: ReviewScene) -> str:
    return "" if scene.review.case is None else scene.review.case.title


def _describe(baseline: Case | None) -> str:
    if baseline is None or (result := baseline.result) is None:
        return ""
    text = _("Baseline, on the right: IMT {value} mm, offset {offset} mm, length {length} mm ({clip})")
    offset, length = (texts.number(value, 1) for value in (result.offset_mm, result.length_mm))
    return text.format(value=texts.number(result.imt_mean_mm), offset=offset, length=length, clip=baseline.title)
