"""One run: take the inventory, measure what is new or changed, and write the tables."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from CIMTAnalysisLib.cohort.inventory.update import take_inventory
from CIMTAnalysisLib.cohort.manifest.entries import Entry, read_entries
from CIMTAnalysisLib.cohort.manifest.spreadsheet import Spreadsheet
from CIMTAnalysisLib.cohort.run.pools import WorkerPool, cluster_pool, local_pool
from CIMTAnalysisLib.cohort.run.request import Request, archive, check, pinned, settings_for
from CIMTAnalysisLib.cohort.run.task import ClipTask
from CIMTAnalysisLib.cohort.storage.folder import StudySettings, is_cohort, read_settings, running_in
from CIMTAnalysisLib.cohort.storage.names import ClipLocator, stamp
from CIMTAnalysisLib.cohort.storage.store import MeasurementStore
from CIMTAnalysisLib.cohort.study import Cohort, replay_name
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Corrections, Options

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
    """`progress` stops the run by raising KeyboardInterrupt; what is measured by then reaches the tables."""
    check(request)
    out = request.out.resolve()
    with running_in(out):
        previous = read_settings(out) if is_cohort(out) else None
        asked = settings_for(request, previous)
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
        entries = _entries(settings, say)
        if previous and settings.run != previous.run:
            archive(previous)
        settings.save()
        if request.inventory_only:
            return Cohort(out)
        try:
            cohort = _measure_all(request, settings, entries, progress, say)
        except KeyboardInterrupt:
            Cohort(out).publish()
            raise
        cohort.publish()
        return cohort


def _entries(settings: StudySettings, say: Callable[[str], None]) -> list[Entry]:
    table = Spreadsheet.read(Path(settings.manifest))
    if table.other_headings:
        say(f"Columns of {table.path.name} that are not used: {', '.join(table.other_headings)}.")
    if entries := read_entries(table):
        return entries
    raise CimtError(f"{table.path.name} lists no files.", "manifest")


def _measure_all(
    request: Request,
    settings: StudySettings,
    entries: list[Entry],
    progress: Callable[[RunProgress], None],
    say: Callable[[str], None],
) -> Cohort:
    locator, store = ClipLocator(Path(settings.root)), MeasurementStore(Path(settings.folder))
    tasks = {entry.file: _task(entry, locator.path(entry.file), settings, request.timeout_s) for entry in entries}
    with ExitStack() as stack:

        @cache
        def pool() -> WorkerPool:
            return stack.enter_context(
                cluster_pool(request.scheduler) if request.scheduler else local_pool(request.jobs)
            )

        measured = _measure(tasks, store, pool, progress)
        say(f"Measured now: {measured}. Kept from earlier runs: {len(tasks) - measured}.")
        cohort = Cohort(settings.folder)
        if replays := _replays(cohort, tasks):
            _measure(replays, store, pool, lambda _: progress(RunProgress(len(tasks), len(tasks))))
    return cohort


def _task(entry: Entry, path: Path, settings: StudySettings, timeout_s: float | None) -> ClipTask:
    options = Options(
        spacing_mm=entry.spacing_mm or settings.spacing_mm,
        spacing_is_fallback=entry.spacing_mm is None,
        protocol=settings.protocol,
        models=settings.models,
        every_frame=settings.every_frame,
        blood_pressure_mmhg=entry.blood_pressure_mmhg,
    )
    versions = (str(settings.software_version), str(settings.models_version))
    timeout_s = timeout_s or (EVERY_FRAME_TIMEOUT_S if options.every_frame else TIMEOUT_S)
    return ClipTask(entry.file, str(path), stamp(path), options, versions, timeout_s)


def _replays(cohort: Cohort, tasks: Mapping[str, ClipTask]) -> dict[str, ClipTask]:
    """Corrected clips whose diameters or stiffness have been asked for since, or with other pressures."""
    replays = {}
    for file, task in tasks.items():
        item = cohort.items.get(file)
        if item and item.measurement and (decision := item.decision) and decision.options:
            then, now = decision.options, task.options
            if (then.every_frame, then.blood_pressure_mmhg) != (now.every_frame, now.blood_pressure_mmhg):
                options = replace(
                    then, models=now.models, every_frame=now.every_frame, blood_pressure_mmhg=now.blood_pressure_mmhg
                )
                corrections = decision.corrections or Corrections()
                replays[replay_name(decision, item.measurement)] = replace(
                    task, options=options, corrections=corrections
                )
    return replays


def _measure(
    tasks: Mapping[str, ClipTask],
    store: MeasurementStore,
    pool: Callable[[], WorkerPool],
    progress: Callable[[RunProgress], None],
) -> int:
    """Returns how many tasks had to be done."""
    keys = {name: task.key for name, task in tasks.items()}
    finished = store.plan(keys)
    waiting = [task for name, task in tasks.items() if keys[name] not in finished]
    left, started_s = len(waiting), time.monotonic()

    def tick() -> None:
        done_now = len(waiting) - left
        seconds_left = (time.monotonic() - started_s) * left / done_now if done_now else None
        progress(RunProgress(len(tasks) - left, len(tasks), seconds_left))

    tick()
    for outcome in pool().outcomes(waiting, tick) if waiting else ():
        store.save(outcome)
        left -= 1
    return len(waiting)
