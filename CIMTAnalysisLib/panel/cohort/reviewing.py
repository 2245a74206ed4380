"""Going through a queue with one key a clip. A key counts only for the clip that the reader has been looking at."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.cohort import Case, Cohort, Review
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.panel import texts
from CIMTAnalysisLib.panel.wiring import Widget, set_text, showing_errors
from CIMTAnalysisLib.pipeline import Progress
from CIMTAnalysisLib.scene import views
from CIMTAnalysisLib.scene.desk import Desk
from CIMTAnalysisLib.scene.tools import Tool
from CIMTAnalysisLib.stages.models import load_models

if TYPE_CHECKING:
    from CIMTAnalysisLib.panel.panel import Panel

SETTLE_MS = 400
"""Nobody judges a wall this quickly: a key that comes sooner was meant for the clip before."""

Step = Callable[[Desk, Progress | None], None]


class Reviewing:
    def __init__(self, panel: Panel, page: Widget, ui: Any, on_end: Callable[[], None]) -> None:
        self._panel, self._page, self._ui, self._on_end = panel, page, ui, on_end
        self.desk: Desk | None = None
        self._baseline: Case | None = None
        self._last = self._problem = self._tables_problem = self._models_problem = ""
        self._settling = qt.QTimer()
        self._settling.setSingleShot(True)
        # The slice view has R, S, B and F for itself.
        for key, button, step in (
            ("A", ui.acceptButton, self._accept),
            ("X", ui.rejectButton, self._reject),
            ("N", ui.skipButton, self._skip),
            ("U", ui.backButton, self._undo),
        ):
            act = partial(self._decide, button, step)
            panel.connect(button, "clicked()", act)
            panel.add_shortcut(key, act).autoRepeat = False
        panel.connect(ui.showClipButton, "clicked()", partial(self._perform, self._bring_back))
        panel.connect(ui.baselineCheck, "clicked()", partial(self._perform, self._compare))
        panel.connect(ui.takeOverButton, "clicked()", partial(self._perform, self._take_over))
        panel.connect(ui.finishButton, "clicked()", self._finish)
        panel.connect(ui.noteEdit, "returnPressed()", lambda: page.setFocus())

    @property
    def settled(self) -> bool:
        return not self._settling.active

    def start(self, review: Review, progress: Progress | None) -> None:
        self.desk, self._last, self._tables_problem = Desk(self._panel.logic, review), "", ""
        self._models_problem = _models_problem(review.cohort)
        self._open(self.desk, progress)

    def refresh(self) -> None:
        ui, desk = self._ui, self.desk
        ui.caseBox.visible = desk is not None
        if desk is None:
            return
        review, case, on_show = desk.review, desk.review.case, self._on_show(desk)
        if case is None:
            ui.titleLabel.text = _("The queue is finished.")
        else:
            place = _("{number} of {total}: ").format(number=review.position + 1, total=review.total)
            ui.titleLabel.text = case.title if case.blind else place + case.title
        ui.acceptButton.text = _("Next frame (A)") if desk.frames_to_trace else _("Accept (A)")
        ui.acceptButton.enabled = ui.rejectButton.enabled = ui.noteEdit.enabled = on_show
        ui.skipButton.enabled, ui.backButton.enabled = case is not None, review.can_undo
        ui.showClipButton.visible = case is not None and not on_show
        ui.baselineCheck.visible = ui.takeOverButton.visible = self._baseline is not None and on_show
        set_text(ui.baselineLabel, _describe(self._baseline) if ui.baselineCheck.checked and on_show else "")
        resumed = _("Your earlier corrections are back.") if desk.resumed and on_show else ""
        set_text(ui.lastLabel, " ".join(filter(None, [self._last, resumed])))
        drawing = _("Finish your drawing, or give it up with its button.") if self._panel.tools.drawing else ""
        problems = self._problem, self._tables_problem, self._models_problem, drawing
        set_text(ui.problemLabel, "\n".join(filter(None, problems)))

    def close(self) -> None:
        self._settling.stop()
        desk, self.desk = self.desk, None
        if desk is not None:
            with showing_errors():
                desk.close()

    def _on_show(self, desk: Desk) -> bool:
        analysis = desk.analysis
        return (
            analysis is not None and analysis is self._panel.analysis and views.shown_volume() is analysis.image.volume
        )

    def _perform(self, step: Step) -> None:
        if self.desk is not None:
            self._panel.perform(partial(step, self.desk))

    def _decide(self, button: Widget, step: Step) -> None:
        # With the mouse button down, a drag has not become a correction yet.
        if self._panel.busy or not self.settled or qt.QApplication.mouseButtons() & qt.Qt.LeftButton:
            return
        self.refresh()
        if button.enabled and not self._panel.tools.drawing:
            self._perform(step)

    def _accept(self, desk: Desk, progress: Progress | None) -> None:
        if (analysis := desk.analysis) and (later := desk.frames_to_trace):
            analysis.image.go_to(later[0])
            self._panel.tools.start(Tool.TRACE)
            self._settle()
        else:
            self._record(desk, desk.accept, _("Accepted {clip}."), progress)

    def _reject(self, desk: Desk, progress: Progress | None) -> None:
        self._record(desk, partial(desk.review.reject, self._ui.noteEdit.text.strip()), _("Rejected {clip}."), progress)

    def _undo(self, desk: Desk, progress: Progress | None) -> None:
        self._record(desk, desk.review.undo, _("Your decision on this clip is withdrawn."), progress)

    def _skip(self, desk: Desk, progress: Progress | None) -> None:
        desk.keep()
        self._last = _("Skipped {clip}.").format(clip=_title(desk))
        desk.review.skip()
        self._open(desk, progress)

    def _record(self, desk: Desk, decide: Callable[[], None], done: str, progress: Progress | None) -> None:
        desk.keep()
        title = _title(desk)
        try:
            decide()
            self._tables_problem = ""
        except CimtError as error:
            if error.code != "tables":
                raise
            self._tables_problem = str(error)
        self._last = done.format(clip=title)
        self._open(desk, progress)

    def _open(self, desk: Desk, progress: Progress | None) -> None:
        panel, case = self._panel, desk.review.case
        panel.tools.stop()
        self._ui.noteEdit.text = self._problem = ""
        self._baseline = desk.review.baseline()
        try:
            desk.open(lambda analysis: panel.select(analysis.image.node), progress)
            self._compare(desk, progress)
            if desk.analysis is not None and desk.review.from_scratch and desk.analysis.result is None:
                panel.tools.start(Tool.TRACE)
        except CimtError as error:
            # The reason may name the file.
            self._problem = _("This clip cannot be opened. {reason}").format(
                reason="" if case and case.blind else error
            )
        finally:
            self._settle()

    def _settle(self) -> None:
        # The panel is still busy, so keys that were pressed during the wait are dropped here.
        slicer.app.processEvents()
        self._settling.start(SETTLE_MS)
        self._panel.later(self._take_focus)

    def _take_focus(self) -> None:
        """A field that had the focus would take the next key as text."""
        self._panel.ui.tabs.setCurrentWidget(self._page)
        self._page.setFocus()

    def _bring_back(self, desk: Desk, progress: Progress | None) -> None:
        desk.keep()
        if desk.analysis is None:
            self._open(desk, progress)
        else:
            self._panel.select(desk.analysis.image.node)
            self._compare(desk, progress)

    def _compare(self, desk: Desk, progress: Progress | None) -> None:
        wanted = self._ui.baselineCheck.checked and desk.analysis is not None
        try:
            desk.show_baseline(self._baseline if wanted else None, progress)
        except CimtError as error:
            self._problem = _("The baseline cannot be opened. {reason}").format(reason=error)
        self._panel.show()
        desk.zoom_baseline()

    def _take_over(self, desk: Desk, progress: Progress | None) -> None:
        if self._baseline is not None:
            desk.take_over(self._baseline, progress)
            self._panel.show()

    def _finish(self) -> None:
        def work(desk: Desk, _progress: Progress | None) -> None:
            desk.keep()
            self._panel.tools.stop()
            self.close()
            if count := len(desk.review.drafted):
                text = _("Clips with corrections that do not count until you accept them: {count}. They stay queued.")
                set_text(self._ui.noticeLabel, text.format(count=count))
            if self._tables_problem:
                desk.review.cohort.publish()

        self.refresh()
        if not self._panel.tools.drawing:
            self._perform(work)
            self._on_end()


def _models_problem(cohort: Cohort) -> str:
    """Said at the start, so that nobody finds it out after correcting a clip."""
    with suppress(CimtError):
        if cohort.settings.models_version in (None, load_models(cohort.settings.models).version):
            return ""
    return _("This cohort's models have changed or are missing. Corrections can be accepted only after a new run.")


def _title(desk: Desk) -> str:
    return "" if desk.review.case is None else desk.review.case.title


def _describe(baseline: Case | None) -> str:
    if baseline is None or (result := baseline.result) is None:
        return ""
    text = _("Baseline, on the right: IMT {value} mm, offset {offset} mm, length {length} mm ({clip})")
    offset, length = (texts.number(value, 1) for value in (result.offset_mm, result.length_mm))
    return text.format(value=texts.number(result.imt_mean_mm), offset=offset, length=length, clip=baseline.title)
