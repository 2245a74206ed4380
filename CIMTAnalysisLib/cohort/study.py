"""An open cohort: the manifest, the measurements and the decisions brought together, and the tables that follow."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from CIMTAnalysisLib.clip import Picture, read_clip, to_rgb
from CIMTAnalysisLib.cohort.items import OUTDATED, Item
from CIMTAnalysisLib.cohort.manifest.anatomy import ShownSegment, Side
from CIMTAnalysisLib.cohort.manifest.entries import Entry, file_name, read_entries
from CIMTAnalysisLib.cohort.manifest.spreadsheet import Spreadsheet
from CIMTAnalysisLib.cohort.standing import DecisionIndex, Standings
from CIMTAnalysisLib.cohort.storage.decisions import Decision, DecisionLog
from CIMTAnalysisLib.cohort.storage.fingerprints import content_of, middle_of
from CIMTAnalysisLib.cohort.storage.folder import QUESTIONS, REPORT, StudySettings, read_settings, writing_in
from CIMTAnalysisLib.cohort.storage.history import read_inventory_history, read_replacements
from CIMTAnalysisLib.cohort.storage.laboratory import kept_readings
from CIMTAnalysisLib.cohort.storage.measurements import Measurement
from CIMTAnalysisLib.cohort.storage.migration import migrate
from CIMTAnalysisLib.cohort.storage.model_sets import find_models, missing_models
from CIMTAnalysisLib.cohort.storage.names import ClipLocator, code_of
from CIMTAnalysisLib.cohort.storage.relocation import relocated
from CIMTAnalysisLib.cohort.storage.store import MeasurementStore, plan_name
from CIMTAnalysisLib.cohort.tables.questions import Question, questions_about
from CIMTAnalysisLib.cohort.tables.writer import TableWriter
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.garbage import without_collecting
from CIMTAnalysisLib.pipeline import Result
from CIMTAnalysisLib.report import write_csv
from CIMTAnalysisLib.report.html import StudyFacts
from CIMTAnalysisLib.report.readers import MeasuredClip, ReaderComparison, compare_with_readers


def replay_name(decision: Decision, measurement: Measurement) -> str:
    """What the store calls a correction that was measured again with this measurement's options."""
    return code_of(f"{decision.id}/{measurement.key}")


class Cohort:
    """A study's results folder, opened. Several programs may have one folder open, also during a run.

    Parameters
    ----------
    folder : str or Path
        The `--out` folder of `cimt cohort`. One that an earlier release wrote is migrated when it is first opened.

    Attributes
    ----------
    items : dict of str to Item
        Each site of each clip, with its `entry`, `result`, `decision` and `exclusion`. The key is the clip's file in
        the manifest. For a file's further sites it is, for example, "007/left.dcm (cca, near wall)".

    Raises
    ------
    CimtError
        If the folder is not a cohort's, comes from a newer release, or its manifest cannot be read.

    Examples
    --------
    >>> cohort = Cohort("study")
    >>> {file: item.imt_mean_mm for file, item in cohort.items.items() if not item.exclusion}
    {'007/left.dcm': 0.612, '007/right.dcm': 0.655}
    """

    settings: StudySettings
    locator: ClipLocator

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).resolve()
        migrate(self.folder)
        self.store = MeasurementStore(self.folder)
        self.items: dict[str, Item] = {}
        self._log, self._standings, self._tables = (
            DecisionLog(self.folder),
            Standings(self.store),
            TableWriter(self.folder),
        )
        self._entries: list[Entry] = []
        self._rows: dict[str, int] = {}
        self._clips: list[tuple[Entry, Measurement | None]] = []
        self._duplicates: set[str] = set()
        self._saved_settings: StudySettings | None = None
        self._manifest_state: object = None
        self._compared: object = None
        self._comparison: ReaderComparison | None = None
        self.refresh()

    @property
    def report_path(self) -> Path:
        """The path of the HTML report."""
        return self.folder / REPORT

    @property
    def models(self) -> str:
        """The model set to measure and correct with. After an upgrade, this is the folder of the study's own copy."""
        return find_models(self.settings) or self.settings.models

    @property
    def models_problem(self) -> str:
        """What to tell the user if the study's model set is nowhere to be found. Otherwise empty."""
        return "" if find_models(self.settings) else str(missing_models(self.settings))

    @without_collecting()
    def refresh(self) -> None:
        """Take in what has changed on disk, such as another reader's decisions or a run's new measurements."""
        self._read_manifest()
        measurements = self.store.measurements()
        clips = [(entry, measurements.get(plan_name(entry.file, entry.segment, entry.wall))) for entry in self._entries]
        standings = self._standings.of(clips, DecisionIndex(self.decisions(), read_replacements(self.folder)))
        if clips != self._clips:
            self._clips, self._duplicates = clips, _duplicates(clips)
        items = {}
        for (entry, measurement), standing in zip(clips, standings, strict=True):
            decision, old = standing.decision, self.items.get(entry.name)
            replayed = measurements.get(replay_name(decision, measurement)) if decision and measurement else None
            parts = (
                entry,
                measurement,
                standing,
                replayed if replayed and replayed.was_read else None,
                entry.name in self._duplicates,
            )
            # An item that has not changed stays the same object, so that its lines in the tables are not built again.
            is_same = old and parts == (old.entry, old.measurement, old.standing, old.replayed, old.duplicate)
            items[entry.name] = old if old and is_same else Item(*parts)
        self.items = items

    def counts(self) -> Counter[str]:
        """The number of clips with each status and with each decision, and under "outdated" those that wait again."""
        items = self.items.values()
        counts = Counter(str(item.status) for item in items)
        counts.update(str(item.decision.action) for item in items if item.decision)
        counts.update(OUTDATED for item in items if item.exclusion == OUTDATED)
        return counts

    def by_subject(self) -> dict[str, list[Item]]:
        """The clips of each subject. Clips whose subject is still an open question are left out."""
        subjects = defaultdict(list)
        for item in self.items.values():
            if item.entry.subject:
                subjects[item.entry.subject].append(item)
        return subjects

    def questions(self) -> list[Question]:
        """What could not be known from the files, such as the order of visits. The answers go into the manifest."""
        shared_ids = read_inventory_history(self.folder).shared_ids if self.settings.inventoried else ()
        return questions_about(self.items.values(), self.by_subject(), shared_ids, self._rows)

    def reader_comparison(self) -> ReaderComparison | None:
        """The agreement of the used clips with the laboratory's readings. None if no reading is of a used clip."""
        readings = kept_readings(self.folder)
        read = {one.file for one in readings}
        clips = [
            MeasuredClip(code, item.entry.subject, item.imt_mean_mm, item.entry.segment, item.entry.wall)
            # A reading names no segment, so of a file with several it is the first one's.
            for item in reversed(self.items.values())
            if (code := code_of(item.entry.file)) in read and item.imt_mean_mm is not None and not item.exclusion
        ]
        if (readings, clips) != self._compared:
            self._compared, self._comparison = (readings, clips), compare_with_readers(readings, clips)
        return self._comparison

    def decisions(self) -> list[Decision]:
        """Every decision that has not been undone, oldest first, those of audits included."""
        return self._log.standing()

    def result(self, item: Item) -> Result | None:
        """The result that counts for a clip, with its curves.

        Parameters
        ----------
        item : Item
            One of `items`.

        Returns
        -------
        Result or None
            The result that a reader approved, or else the automatic one. None if the clip is not measured yet.
        """
        latest = item.replayed or item.measurement
        approved = item.decision.result if item.decision else None
        return item.combined(approved, self.store.result(latest.key)) if latest else None

    def automatic_result(self, measurement: Measurement) -> Result:
        """What the software measured, with its curves. `measurement` is that of an item or a case."""
        return self.store.result(measurement.key)

    def label(
        self,
        files: Iterable[str],
        side: Side | None = None,
        segment: ShownSegment | None = None,
        wall: str | None = None,
    ) -> None:
        """Set the side, segment or wall of clips in the manifest, and update the tables.

        A clip with a new segment or wall is pending until the next run measures it there.

        Parameters
        ----------
        files : iterable of str
            Keys of `items`. Every row of their files is changed.
        side : Side, optional
            The new side. `Side.UNKNOWN` clears it.
        segment : ShownSegment, optional
            What the clips show.
        wall : {"far", "near", "both"}, optional
            The wall to measure.

        Examples
        --------
        >>> cohort.label(["007/IM3.dcm"], side=Side.LEFT, wall="both")
        """
        values = {"side": side, "segment": segment, "wall": wall}
        cells = {name: str(value) for name, value in values.items() if value is not None}
        chosen = {self.items[name].entry.file for name in files if name in self.items}
        with writing_in(self.folder):
            table = Spreadsheet.read(Path(self.settings.manifest))
            for row, record in list(table.records()):
                if file_name(record["file"]) in chosen:
                    table.update(row, cells)
            read_entries(table, self.settings.inventoried)  # A wrong value is refused before it is saved.
            table.save()
        self.publish()
        self.write_questions()

    def thumbnail(self, file: str) -> Picture | None:
        """A clip's overlay, or else the middle of its first frame, in RGB. None if it cannot be read."""
        item = self.items[file]
        if item.overlay and (path := self.folder / item.overlay).is_file():
            return np.array(Image.open(path))
        return None if (frame := self.first_frame(file)) is None else middle_of(frame)

    def first_frame(self, file: str) -> Picture | None:
        """A clip's whole first frame in RGB. It may show the patient's name, so do not store it."""
        if (measurement := self.items[file].measurement) and not measurement.was_read:
            return None  # A file that crashed a worker would crash the caller too.
        try:
            return np.array(to_rgb(read_clip(self.locator.path(self.items[file].entry.file)).frames[0]))
        except CimtError:
            return None

    def record(self, decision: Decision, overlay: bytes | None = None) -> None:
        """Add a decision to the log. `Review` calls this."""
        with writing_in(self.folder):
            self.store.save_overlay(decision.id, overlay)
            # The names may have been coded while the reader had the clip open.
            self._read_manifest()
            is_coded = decision.file not in self._rows and read_inventory_history(self.folder).coded
            self._log.append(replace(decision, file=code_of(decision.file)) if is_coded else decision)

    def publish(self) -> None:
        """Bring the tables and the report up to date. If one is open in another program, the rest are still written."""
        problems = []
        with writing_in(self.folder):
            self.refresh()
            for write in self.prepare():
                try:
                    write()
                except CimtError as error:
                    problems.append(error)
        if problems:
            raise problems[0]

    @without_collecting()
    def prepare(self) -> list[Callable[[], None]]:
        """Build the tables in memory, so that the next `publish` is quick. Returns the functions that write them."""
        return self._tables.prepare(
            self.items.values(), self.by_subject().values(), self.settings.percentiles, self.reader_comparison()
        )

    def study_facts(self) -> StudyFacts:
        """The rows of subjects.csv and sites.csv, and all else that the report summarises."""
        self.prepare()
        return self._tables.facts

    def write_questions(self) -> None:
        """Write `questions` into questions.csv, with a line for each row of the manifest that is concerned."""
        rows = (
            {"row": row, "file": file, "column": question.column, "question": question.request}
            for question in self.questions()
            for row, file in zip(question.rows, question.files, strict=True)
        )
        write_csv(self.folder / QUESTIONS, rows, ("row", "file", "column", "question"))

    def _read_manifest(self) -> None:
        if (saved := read_settings(self.folder)) != self._saved_settings:
            self._saved_settings, self.settings = saved, relocated(saved, self.folder)
        settings, manifest = self.settings, Path(self.settings.manifest)
        if (state := (settings.root, settings.inventoried, manifest, content_of(manifest))) != self._manifest_state:
            table = Spreadsheet.read(manifest)
            entries = read_entries(table, settings.inventoried)
            self._entries = [old.entry if (old := self.items.get(e.name)) and old.entry == e else e for e in entries]
            self._rows = {file_name(cells["file"]): row for row, cells in table.records()}
            self._manifest_state, self.locator = state, ClipLocator(Path(settings.root))


def _duplicates(clips: Iterable[tuple[Entry, Measurement | None]]) -> set[str]:
    """The entries that repeat an earlier row's picture for the same subject, visit and site."""
    seen: dict[tuple[object, ...], Measurement] = {}
    duplicates = set()
    for entry, measurement in clips:
        if measurement and measurement.was_read and entry.subject:
            view, picture = (
                (entry.subject, entry.visit, entry.study_date or measurement.study_date, entry.site),
                measurement.picture,
            )
            # One DICOM instance may be exported twice with different compression, but an anonymiser may also give
            # different pictures one UID.
            same_instance = seen.get((*view, measurement.instance)) if measurement.instance else None
            if (*view, picture.pixels, picture.frames) in seen or (
                same_instance and same_instance.picture.resembles(picture)
            ):
                duplicates.add(entry.name)
            else:
                seen[*view, picture.pixels, picture.frames] = seen[*view, measurement.instance] = measurement
    return duplicates
