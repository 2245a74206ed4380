"""One run: take the inventory, measure what is new or changed, and write the tables."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from CIMTAnalysisLib.cohort.inventory.update import take_inventory
from CIMTAnalysisLib.cohort.items import with_additions
from CIMTAnalysisLib.cohort.manifest.entries import Entry
from CIMTAnalysisLib.cohort.manifest.spreadsheet import Spreadsheet
from CIMTAnalysisLib.cohort.run.dicom_reports import write_dicom_reports
from CIMTAnalysisLib.cohort.run.pools import WorkerPool, cluster_pool, local_pool
from CIMTAnalysisLib.cohort.run.request import (
    Request,
    archive,
    check,
    check_same_study,
    listed_entries,
    open_settings,
    pinned,
    settings_for,
)
from CIMTAnalysisLib.cohort.run.task import ClipTask, failed
from CIMTAnalysisLib.cohort.standing import note_replacements
from CIMTAnalysisLib.cohort.storage.decisions import Action
from CIMTAnalysisLib.cohort.storage.fingerprints import stamp_of
from CIMTAnalysisLib.cohort.storage.folder import CLIPS, StudySettings, is_cohort, read_settings, running_in
from CIMTAnalysisLib.cohort.storage.laboratory import keep_readings
from CIMTAnalysisLib.cohort.storage.migration import migrate, with_earlier_result
from CIMTAnalysisLib.cohort.storage.model_sets import keep_models
from CIMTAnalysisLib.cohort.storage.store import plan_name
from CIMTAnalysisLib.cohort.study import Cohort, replay_name
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import NO_CORRECTIONS, Options, Segment

# Several times what the longest clip that can be read takes on a slow computer.
TIMEOUT_S, EVERY_FRAME_TIMEOUT_S = 120.0, 900.0


@dataclass(frozen=True)
class RunProgress:
    """`total` is 0 during the inventory. `done` includes what earlier runs measured."""

    done: int = 0
    total: int = 0
    seconds_left: float | None = None


def run_cohort(
    request: Request,
    progress: Callable[[RunProgress], None] = lambda _: None,
    say: Callable[[str], None] = lambda _: None,
) -> Cohort:
    """Do what `cimt cohort` does.

    Parameters
    ----------
    request : Request
        The clips, the results folder and the options.
    progress : callable, optional
        Called several times a second. It can stop the run by raising `KeyboardInterrupt`; what has been measured by
        then reaches the tables.
    say : callable, optional
        Called with each notice for the user.

    Returns
    -------
    Cohort
        The results folder, opened.

    Examples
    --------
    >>> cohort = run_cohort(Request(Path("scans"), Path("study")), say=print)
    """
    check(request)
    out = request.out.resolve()
    if is_cohort(out):
        migrate(out)
    with running_in(out):
        previous = open_settings(out) if is_cohort(out) else None
        asked = settings_for(request, previous)
        if previous:
            check_same_study(asked, read_settings(out))
        if request.inventory_only:
            settings = replace(
                previous or asked, root=asked.root, manifest=asked.manifest, inventoried=asked.inventoried
            )
        else:
            settings = pinned(asked, previous, request.new_run)
        if settings.inventoried:
            if previous is None:
                asked.save()  # From here on, the next run knows the folder's files as its own.
            say("Looking through the files.")
            for notice in take_inventory(Path(settings.root), out, request.key_file, lambda: progress(RunProgress())):
                say(notice)
        table = Spreadsheet.read(Path(settings.manifest))
        listed_entries(table, settings.inventoried)  # A wrong manifest stops the run before anything is saved.
        if table.other_headings:
            say(f"Columns of {table.path.name} that are copied into the tables: {', '.join(table.other_headings)}.")
        if previous and settings.run != previous.run:
            archive(previous)
        keep_models(settings)
        if settings.readings and Path(settings.readings).exists():
            keep_readings(out, Path(settings.readings))
        settings.save()
        cohort = Cohort(out)
        if cohort.models != settings.models and not cohort.models_problem:
            say(f"The model set {Path(settings.models).name} has changed. This study keeps the one that it began with.")
        with ExitStack() as stack:
            run = _Run(request, cohort, stack, progress)
            run.plan()
            try:
                if not request.inventory_only:
                    say(run.measure())
            except KeyboardInterrupt:
                cohort.publish()
                raise
        if not request.inventory_only or (out / CLIPS).exists():
            cohort.publish()
        cohort.refresh()
        cohort.write_questions()
        if settings.readings and not request.inventory_only:
            comparison = cohort.reader_comparison()
            unmatched = f"No row of {Path(settings.readings).name} names a used clip. Name files as the manifest does."
            say(" ".join(comparison.sentences()) if comparison else unmatched)
        if request.dicom_sr:
            total = len(cohort.items)
            write_dicom_reports(cohort, request.dicom_sr, say, lambda: progress(RunProgress(total, total)))
        return cohort


class _Run:
    """The measuring of one run. Worker processes start only if there is something to measure."""

    def __init__(
        self, request: Request, cohort: Cohort, stack: ExitStack, progress: Callable[[RunProgress], None]
    ) -> None:
        self._request, self._cohort, self._stack, self._progress = request, cohort, stack, progress
        self._tasks: dict[str, ClipTask] = {}

    @cached_property
    def _pool(self) -> WorkerPool:
        request = self._request
        return self._stack.enter_context(
            cluster_pool(request.scheduler) if request.scheduler else local_pool(request.jobs)
        )

    def plan(self) -> None:
        """Point each row at the measurement of the content that its file has now."""
        cohort, models = self._cohort, self._cohort.models
        entries = [item.entry for item in cohort.items.values()]
        paths = {entry.file: cohort.locator.path(entry.file) for entry in entries}
        digests = cohort.store.contents(set(paths.values()), lambda: self._progress(RunProgress()))
        files = {file: (path, digests[path][1]) for file, path in paths.items()}
        note_replacements(cohort.folder, cohort.store, cohort.decisions(), files)
        for entry in entries:
            path, options, settings = paths[entry.file], _options(entry, cohort.settings, models), cohort.settings
            timeout_s = self._request.timeout_s or (EVERY_FRAME_TIMEOUT_S if options.every_frame else TIMEOUT_S)
            versions = str(settings.models_version), str(settings.software_version)
            self._tasks[plan_name(entry.file, entry.segment, entry.wall)] = ClipTask(
                path, *digests[path], options, *versions, timeout_s
            )
        if self._request.inventory_only:
            # What release 0.1.0 measured has no content to compare, and stays on show until it has been read again.
            stale = {code: one for code, one in cohort.store.measurements().items() if not one.picture.content}
            cohort.store.plan({code: task.key for code, task in self._tasks.items() if code not in stale})

    def measure(self) -> str:
        """Returns a line that says how many clips were measured."""
        total = len(self._tasks)
        measured = self._measure(self._tasks, self._progress)
        self._cohort.refresh()
        self._measure(self._replays(), lambda _: self._progress(RunProgress(total, total)))
        return f"Measured now: {measured}. Kept from earlier runs: {total - measured}."

    def _replays(self) -> dict[str, ClipTask]:
        """Tasks for the corrected clips whose diameters or stiffness were asked for after the correction."""
        replays = {}
        for item in self._cohort.items.values():
            decision, task = (
                item.decision,
                self._tasks.get(plan_name(item.entry.file, item.entry.segment, item.entry.wall)),
            )
            if (
                task
                and item.measurement
                and item.lacks_additions
                and decision
                and decision.options
                and decision.action is Action.CORRECT
            ):
                options = replace(with_additions(decision.options, task.options), models=task.options.models)
                corrections = decision.corrections or NO_CORRECTIONS
                replays[replay_name(decision, item.measurement)] = replace(
                    task, options=options, corrections=corrections
                )
        return replays

    def _measure(self, tasks: Mapping[str, ClipTask], progress: Callable[[RunProgress], None]) -> int:
        """Returns how many of the tasks had to be done. Copies of a file are measured once."""
        store = self._cohort.store
        finished = store.plan({name: task.key for name, task in tasks.items()})
        waiting = {task.key: task for task in tasks.values() if task.key not in finished}
        rows = Counter(task.key for task in tasks.values() if task.key in waiting)
        left, started_s = rows.total(), time.monotonic()

        def tick() -> None:
            done_now = rows.total() - left
            seconds_left = (time.monotonic() - started_s) * left / done_now if done_now else None
            progress(RunProgress(len(tasks) - left, len(tasks), seconds_left))

        tick()
        for outcome in self._pool.outcomes(waiting.values(), tick) if waiting else ():
            task = waiting[outcome.measurement.key]
            # Otherwise one picture's result would be kept for good under another's content.
            if outcome.measurement.was_read and (not task.content or stamp_of(task.path) != task.stamp):
                outcome = failed(task, CimtError("The file changed during the run. Run the cohort again.", "changed"))
            store.save(with_earlier_result(outcome, store, self._cohort.settings))
            left -= rows[task.key]
        return rows.total()


def _options(entry: Entry, settings: StudySettings, models: str) -> Options:
    """A row's own spacing or tick length overrides the study's, which serves only clips without a calibration."""
    is_own = bool(entry.spacing_mm or entry.tick_mm)
    return Options(
        spacing_mm=entry.spacing_mm if is_own else settings.spacing_mm,
        spacing_is_fallback=not is_own,
        tick_mm=entry.tick_mm if is_own else settings.tick_mm,
        protocol=settings.protocol,
        models=models,
        every_frame=settings.every_frame,
        blood_pressure_mmhg=entry.blood_pressure_mmhg,
        end_diastole=entry.end_diastole,
        age_years=entry.age_years,
        segment=Segment(entry.segment) if entry.segment.is_measured else Segment.CCA,
        wall=entry.wall,
    )
