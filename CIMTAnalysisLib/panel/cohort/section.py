"""Which cohort is open, and what can be done with it as a whole."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import qt
import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.cohort import PENDING, Action, Cohort, Request, Review, export_training_set
from CIMTAnalysisLib.cohort.items import OUTDATED
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.panel.cohort.gallery import Gallery
from CIMTAnalysisLib.panel.cohort.running import RunControls
from CIMTAnalysisLib.panel.protocols import Runner
from CIMTAnalysisLib.panel.qt_helpers import Connections, ask_file, ask_folder, load_ui, set_text
from CIMTAnalysisLib.pipeline import Options, Progress, Status

_TABLES = _("Tables (*.csv *.tsv *.txt *.xlsx)")
MAX_QUESTIONS_SHOWN = 3
_ALL_UNDECIDED, _AUDIT = 1, 2
"""Indices in the list of queues."""


class Reviewer(Protocol):
    @property
    def active(self) -> bool: ...
    def start(self, review: Review, on_end: Callable[[str], None], progress: Progress | None) -> None: ...


class CohortSection:
    def __init__(
        self, ui: Any, connections: Connections, runner: Runner, reviewer: Reviewer, options: Callable[[], Options]
    ) -> None:
        """`options` gives the protocol and the model set that are chosen on the Clip tab."""
        self._runner, self._reviewer, self._options = runner, reviewer, options
        self.cohort: Cohort | None = None
        self._counts = ""
        self._spacing_shown_mm = 0.0
        self.page, self.ui = load_ui("Cohort.ui")
        ui.tabs.addTab(self.page, _("Cohort"))
        # A run's progress stays in view during a review, which hides the tabs.
        ui.runHolder.layout().addWidget(self.ui.runBox)
        ui = self.ui
        self.running = RunControls(ui, connections, runner, self._run_ended)
        self.gallery = Gallery(connections, runner, self._count, self._review_files)
        connections.add_buttons(
            (ui.newFromFolderButton, lambda: self._new(ask_folder(_("The folder of clips")))),
            (ui.newFromManifestButton, lambda: self._new(ask_file(_("Manifest"), _TABLES))),
            (ui.openCohortButton, self._browse),
            (ui.measureButton, partial(self._measure, False)),
            (ui.newRunButton, partial(self._measure, True)),
            (ui.keyButton, self._save_key),
            (ui.clipsButton, lambda: self._runner.perform(self._show_clips)),
            (ui.reportButton, lambda: self._runner.perform(self._show_report)),
            (ui.tablesButton, lambda: self._runner.perform(lambda _progress: _launch(self._open.folder))),
            (ui.trainingButton, self._export),
            (ui.readingsButton, self._compare_with_readings),
            (ui.dicomSrButton, self._write_dicom_sr),
            (ui.startButton, self._review_queue),
        )
        connections.add(ui.queueCombo, "currentIndexChanged(int)", lambda _at: self.refresh())

    def refresh(self) -> None:
        ui, cohort, idle = self.ui, self.cohort, not self.running.active
        measured = cohort is not None and cohort.settings.models_version is not None
        for button in (ui.newFromFolderButton, ui.newFromManifestButton, ui.openCohortButton):
            button.enabled = idle
        ui.openBox.visible = cohort is not None
        ui.measureButton.enabled = ui.runSettingsBox.enabled = idle
        ui.measureButton.text = _("Resume") if measured else _("Measure")
        ui.newRunButton.enabled = ui.readingsButton.enabled = ui.dicomSrButton.enabled = idle and measured
        ui.keyButton.enabled = idle and cohort is not None and cohort.settings.inventoried
        ui.reportButton.enabled = ui.trainingButton.enabled = ui.startButton.enabled = measured or not idle
        ui.auditBox.visible = ui.queueCombo.currentIndex == _AUDIT
        if cohort is None:
            ui.summaryLabel.text = _("Start a cohort from a folder of clips or a manifest, or open one.")
        elif measured:
            ui.summaryLabel.text = self._counts
        else:
            text = _("Measure will use {choices}, as chosen on the Clip tab.").format(choices=self._choices())
            ui.summaryLabel.text = f"{self._counts}\n{text}"

    def close(self) -> None:
        self.running.close()
        self.gallery.close()

    def open(self, folder: Path) -> None:
        def work(_progress: Progress | None) -> None:
            self.cohort = cohort = Cohort(folder)
            ui, settings = self.ui, cohort.settings
            ui.fallbackSpacingSpin.value = settings.spacing_mm[0] if settings.spacing_mm else 0.0
            ui.fallbackTickSpin.value = settings.tick_mm or 0.0
            self._spacing_shown_mm = ui.fallbackSpacingSpin.value
            ui.cycleCheck.checked, ui.percentilesCheck.checked = settings.every_frame, settings.percentiles
            self._count()

        self.gallery.hide()
        with slicer.util.WaitCursor():
            self._runner.perform(work)

    @property
    def _open(self) -> Cohort:
        """The open cohort, for the controls that are shown only while there is one."""
        assert self.cohort is not None
        return self.cohort

    def _browse(self) -> None:
        if folder := ask_folder(_("The folder of a cohort's results")):
            set_text(self.ui.noticeLabel, "")
            self.open(folder)

    def _new(self, source: Path | None) -> None:
        if source and (out := ask_folder(_("An empty folder for the results"))):
            self.gallery.hide()
            self.cohort = None
            set_text(self.ui.questionsLabel, "")
            self._start_run(Request(source, out, inventory_only=True))

    def _measure(self, new_run: bool) -> None:
        ui, settings, chosen = self.ui, self._open.settings, self._options()
        question = _("Measure every clip again with {choices}, as chosen on the Clip tab? The old tables are kept.")
        if new_run and not slicer.util.confirmOkCancelDisplay(question.format(choices=self._choices())):
            return
        spacing_mm = ui.fallbackSpacingSpin.value
        request = Request(
            None,
            self._open.folder,
            # The box shows only the x spacing, rounded. Unless the user has changed it, the cohort keeps its own.
            spacing_mm=(spacing_mm, spacing_mm) if spacing_mm not in (0.0, self._spacing_shown_mm) else None,
            tick_mm=ui.fallbackTickSpin.value or None,
            every_frame=ui.cycleCheck.checked,
            percentiles=ui.percentilesCheck.checked,
            new_run=new_run,
        )
        if new_run or settings.models_version is None:
            request = replace(request, protocol=chosen.protocol, models=chosen.models)
        self._start_run(request)

    def _save_key(self) -> None:
        title = _("Save the key, with patients' names, apart from the results")
        if path := ask_file(title, _("Tables (*.csv)"), to_save=True):
            self._start_run(Request(None, self._open.folder, inventory_only=True, key_file=path))

    def _compare_with_readings(self) -> None:
        if path := ask_file(_("Your laboratory's readings"), _TABLES):
            self._start_run(Request(None, self._open.folder, readings=path))

    def _write_dicom_sr(self) -> None:
        if folder := ask_folder(_("A folder for the DICOM reports, which name the patients")):
            self._start_run(Request(None, self._open.folder, dicom_sr=folder))

    def _start_run(self, request: Request) -> None:
        self.running.start(request)
        self.refresh()

    def _run_ended(self, request: Request, complete: bool) -> None:
        if self.cohort is None and complete:
            self.open(request.out)
        elif self.cohort is not None and not self._reviewer.active:
            self._runner.perform(lambda _progress: self._reload())
        self.refresh()

    def _review_ended(self, notice: str) -> None:
        set_text(self.ui.noticeLabel, notice)
        self._reload()

    def _reload(self) -> None:
        self._open.refresh()
        self._count()

    def _count(self) -> None:
        """Counting is too slow for `refresh`, which runs at every frame during playback."""
        cohort = self._open
        counts, settings = cohort.counts(), cohort.settings
        names = {
            Status.MEASURED: _("measured"),
            Status.REVIEW: _("doubtful"),
            Status.REFUSED: _("refused"),
            PENDING: _("to measure"),
            OUTDATED: _("to review again"),
            Action.ACCEPT: _("accepted"),
            Action.CORRECT: _("corrected"),
            Action.REJECT: _("rejected"),
        }
        questions = [question.text for question in cohort.questions()]
        if len(questions) > MAX_QUESTIONS_SHOWN:
            more = _("Tables opens the folder with all {count} questions.").format(count=len(questions))
            questions[MAX_QUESTIONS_SHOWN:] = [more]
        set_text(self.ui.questionsLabel, "\n".join(questions))
        comparison = cohort.reader_comparison()
        unmatched = _("No row of the readings names a clip that is used.") if settings.readings else ""
        set_text(self.ui.agreementLabel, " ".join(comparison.sentences()) if comparison else unmatched)
        heading = _("{name}: clips {clips}, subjects {subjects}").format(
            name=cohort.folder.name, clips=len(cohort.items), subjects=len(cohort.by_subject())
        )
        if settings.models_version is not None:
            heading += f" ({settings.protocol.name}, {Path(settings.models).name})"
        self._counts = f"{heading}\n" + " · ".join(
            f"{counts[key]} {name}" for key, name in names.items() if counts[key]
        )

    def _choices(self) -> str:
        chosen = self._options()
        text = _("protocol {protocol} and model set {models}")
        return text.format(protocol=chosen.protocol.name, models=Path(chosen.models).name)

    def _show_clips(self, _progress: Progress | None) -> None:
        self._reload()
        self.gallery.show(self._open)

    def _show_report(self, _progress: Progress | None) -> None:
        # A run writes the report only at its end.
        if self.running.active or not self._open.report_path.is_file():
            self._open.publish()
        _launch(self._open.report_path)

    def _export(self) -> None:
        def work(folder: Path, progress: Progress | None) -> None:
            self._reload()
            left_out: list[str] = []
            count = export_training_set(self._open, folder, left_out.append, progress)
            lines = [_("Traced pictures written to {folder}: {count}.").format(folder=folder.name, count=count)]
            if left_out:
                lines.append(_("Clips left out: {count}. {first}").format(count=len(left_out), first=left_out[0]))
            set_text(self.ui.noticeLabel, "\n".join(lines))

        if folder := ask_folder(_("An empty folder for the training set")):
            self._runner.perform(partial(work, folder))

    def _review_queue(self) -> None:
        ui, queue = self.ui, self.ui.queueCombo.currentIndex
        if queue == _AUDIT:
            sample = {"seed": ui.seedSpin.value, "count": ui.countSpin.value, "round": ui.roundSpin.value}
            self._review(
                lambda reader: Review.audit(self._open, reader, **sample, from_scratch=ui.scratchCheck.checked)
            )
        else:
            self._review(lambda reader: Review.worst_first(self._open, reader, everything=queue == _ALL_UNDECIDED))

    def _review_files(self, files: list[str]) -> None:
        self._review(lambda reader: Review(self._open, reader, files))

    def _review(self, queue_of: Callable[[str], Review]) -> None:
        def work(progress: Progress | None) -> None:
            review = queue_of(self.ui.readerEdit.text)
            if review.case is None:
                raise CimtError(_("No clip is waiting in this queue."), "review")
            # The thumbnails show subjects and values, which an audit must hide.
            self.gallery.hide()
            set_text(self.ui.noticeLabel, "")
            self._reviewer.start(review, self._review_ended, progress)

        with slicer.util.WaitCursor():
            self._runner.perform(work)


def _launch(path: Path) -> None:
    if not qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(path))):
        raise CimtError(_("No program is set to open {path}. Open it yourself.").format(path=path), "output")
