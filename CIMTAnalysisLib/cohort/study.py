"""An open cohort: the manifest, the measurements and the decisions brought together, and the tables that follow."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from CIMTAnalysisLib.clip import Picture, read_clip, to_rgb
from CIMTAnalysisLib.cohort.items import Item
from CIMTAnalysisLib.cohort.manifest.entries import Entry, Segment, Side, file_name, read_entries
from CIMTAnalysisLib.cohort.manifest.spreadsheet import Spreadsheet
from CIMTAnalysisLib.cohort.storage.decisions import Decision, DecisionLog
from CIMTAnalysisLib.cohort.storage.folder import REPORT, read_settings, writing_in
from CIMTAnalysisLib.cohort.storage.measurements import Measurement
from CIMTAnalysisLib.cohort.storage.names import ClipLocator, stamp
from CIMTAnalysisLib.cohort.storage.store import MeasurementStore
from CIMTAnalysisLib.cohort.tables.writer import TableWriter
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Result

# Names are burned in along a screen's edges.
THUMBNAIL_MARGIN = 0.2


def replay_name(decision: Decision, measurement: Measurement) -> str:
    """What the store calls a correction that was measured again with this measurement's options."""
    return f"{decision.id}/{measurement.key}"


def _agree(first_mm: float | None, second_mm: float | None) -> bool:
    """To a micrometre: measuring again must not change the value that the reader approved."""
    return first_mm is not None and second_mm is not None and abs(first_mm - second_mm) < 0.001


class Cohort:
    """Several may be open on one folder, also while a run goes on."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).resolve()
        self.settings = read_settings(self.folder)
        self.store = MeasurementStore(self.folder)
        self.log = DecisionLog(self.folder)
        self.items: dict[str, Item] = {}
        self._entries: list[Entry] = []
        self._manifest_state: object = None
        self._tables = TableWriter(self.folder)
        self.refresh()

    @property
    def report_path(self) -> Path:
        return self.folder / REPORT

    def refresh(self) -> None:
        """Take in what has changed on disk. An item that has not changed stays the same object."""
        self.settings = settings = read_settings(self.folder)
        manifest = Path(settings.manifest)
        if (state := (settings.root, manifest, stamp(manifest))) != self._manifest_state:
            entries = read_entries(Spreadsheet.read(manifest))
            self._entries = [old.entry if (old := self.items.get(e.file)) and old.entry == e else e for e in entries]
            self._manifest_state, self.locator = state, ClipLocator(Path(settings.root))
        measurements, decisions = self.store.measurements(), defaultdict(list)
        for decision in self.log.standing():
            if not decision.sitting:
                decisions[decision.file].append(decision)
        items: dict[str, Item] = {}
        copies: dict[object, Entry] = {}
        for entry in self._entries:
            measurement, made = measurements.get(entry.file), decisions.get(entry.file, ())
            holding, replayed, duplicate = None, None, False
            if measurement:
                holding = next((one for one in reversed(made) if one.contours == measurement.contours), None)
                replayed = measurements.get(replay_name(holding, measurement)) if holding else None
                if measurement.instance and measurement.pixels:
                    view = (entry.subject, entry.visit, entry.side, entry.segment)
                    duplicate = copies.setdefault((measurement.instance, measurement.pixels, view), entry) is not entry
            if replayed and holding and not _agree(replayed.summary.imt_mean_mm, holding.imt_mean_mm):
                replayed = None
            parts = (entry, measurement, holding, made[-1] if made and not holding else None, replayed, duplicate)
            old = self.items.get(entry.file)
            same = old and parts == (
                old.entry,
                old.measurement,
                old.decision,
                old.outdated,
                old.replayed,
                old.duplicate,
            )
            items[entry.file] = old if old and same else Item(*parts)
        self.items = items

    def counts(self) -> Counter[str]:
        """Clips by status, and decisions by action."""
        items = self.items.values()
        return Counter(
            [str(item.status) for item in items] + [str(item.decision.action) for item in items if item.decision]
        )

    def by_subject(self) -> dict[str, list[Item]]:
        subjects = defaultdict(list)
        for item in self.items.values():
            subjects[item.entry.subject].append(item)
        return subjects

    def result(self, item: Item) -> Result | None:
        """The item's result, with its curves."""
        if item.decision and item.decision.result and not item.replayed:
            return item.decision.result
        measurement = item.replayed or item.measurement
        return self.store.result(measurement.key) if measurement else None

    def automatic_result(self, measurement: Measurement) -> Result:
        """What the software measured, with its curves."""
        return self.store.result(measurement.key)

    def decisions(self) -> list[Decision]:
        """Every decision that has not been undone, oldest first, those of audits included."""
        return self.log.standing()

    def record(self, decision: Decision, overlay: bytes | None = None) -> None:
        with writing_in(self.folder):
            self.store.save_overlay(decision.id, overlay)
            self.log.append(decision)

    def label(self, files: Iterable[str], side: Side | None = None, segment: Segment | None = None) -> None:
        """Set the side or the segment of clips, in the manifest itself."""
        cells = {name: str(value) for name, value in (("side", side), ("segment", segment)) if value is not None}
        chosen = set(files)
        with writing_in(self.folder):
            table = Spreadsheet.read(Path(self.settings.manifest))
            for row, record in list(table.records()):
                if file_name(record["file"]) in chosen:
                    table.update(row, cells)
            table.save()
        self._manifest_state = None  # Some disks keep time in steps of two seconds.
        self.publish()

    def thumbnail(self, file: str) -> Picture | None:
        """The overlay; or else the middle of the picture, which is never stored."""
        item = self.items[file]
        if item.overlay and (path := self.folder / item.overlay).is_file():
            return np.array(Image.open(path))
        if (frame := self.first_frame(file)) is None:
            return None
        y, x = (int(THUMBNAIL_MARGIN * side) for side in frame.shape[:2])
        return frame[y : -y or None, x : -x or None]

    def first_frame(self, file: str) -> Picture | None:
        """In RGB, with the text that is burned into it: to be shown, and never stored."""
        if (measurement := self.items[file].measurement) and not measurement.pixels:
            return None  # What stopped a worker would stop the caller.
        try:
            return np.array(to_rgb(read_clip(self.locator.path(file)).frames[0]))
        except CimtError:
            return None

    def publish(self) -> None:
        """Bring the tables and the report up to date. One that another program holds does not keep back the others."""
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

    def prepare(self) -> list[Callable[[], None]]:
        """A writer for each table and the report. After the first call, only the lines that changed are made again."""
        return self._tables.prepare(self.items.values(), self.by_subject().values(), self.settings.percentiles)
