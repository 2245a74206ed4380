"""Every measurement, saved as it arrives. SQLite's transactions carry it through a kill or a full disk."""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from CIMTAnalysisLib.cohort.storage.folder import OVERLAYS, STORE, WAIT_S, cannot_write
from CIMTAnalysisLib.cohort.storage.measurements import Measurement, Outcome, look_alike
from CIMTAnalysisLib.cohort.storage.names import digest
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Result
from CIMTAnalysisLib.report import result_json, write_atomically

# No result is ever dropped: a file that comes back, or a setting that is changed back, finds its own again.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS measurements (
    serial INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, picture TEXT, measurement TEXT);
CREATE INDEX IF NOT EXISTS pictures ON measurements (picture);
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, result BLOB);
CREATE TABLE IF NOT EXISTS plan (name TEXT PRIMARY KEY, key TEXT);
CREATE TABLE IF NOT EXISTS inventory (file TEXT PRIMARY KEY, study TEXT);
"""


def overlay_name(key: str) -> str:
    return f"{OVERLAYS}/{key}.jpg"


def _unpacked(packed: bytes) -> Result:
    return Result.from_dict(json.loads(zlib.decompress(packed)))


class MeasurementStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._loaded: dict[int, Measurement] = {}
        with self._transaction() as database:
            database.executescript(_SCHEMA)

    def plan(self, keys: Mapping[str, str]) -> set[str]:
        """Say which measurement each name wants. Returns the keys that need no more work.

        A file that could not be read is tried again, since the cause may have been a busy or unplugged disk.
        """
        with self._transaction() as database:
            database.executemany("REPLACE INTO plan VALUES (?, ?)", keys.items())
            return {key for (key,) in database.execute("SELECT key FROM measurements WHERE picture != ''")}

    def save(self, outcome: Outcome) -> None:
        """Contours that look like the clip's earlier ones take their digest, so that decisions about them hold."""
        measurement, key = outcome.measurement, outcome.measurement.key
        picture = measurement.pixels and digest(outcome.result.source, measurement.pixels)
        self.save_overlay(key, outcome.overlay)
        with self._transaction() as database:
            query = "SELECT measurement, result FROM measurements JOIN results USING (key) WHERE picture = ?"
            for text, packed in database.execute(query, (picture or None,)).fetchall():
                if look_alike(_unpacked(packed), outcome.result):
                    measurement = replace(measurement, contours=json.loads(text)["contours"])
            text = json.dumps(measurement, default=vars)
            database.execute("REPLACE INTO measurements VALUES (NULL, ?, ?, ?)", (key, picture, text))
            packed = zlib.compress(result_json(outcome.result).encode(), 1)
            database.execute("REPLACE INTO results VALUES (?, ?)", (key, packed))

    def save_overlay(self, key: str, jpeg: bytes | None) -> None:
        if jpeg:
            (self._folder / OVERLAYS).mkdir(exist_ok=True)
            write_atomically(self._folder / overlay_name(key), jpeg)

    def measurements(self) -> dict[str, Measurement]:
        """By name, as planned. Each is parsed once, so an unchanged one is the same object as before."""
        with self._transaction() as database:
            serials = dict(database.execute("SELECT name, serial FROM plan JOIN measurements USING (key)"))
            for serial in set(serials.values()) - self._loaded.keys():
                for (text,) in database.execute("SELECT measurement FROM measurements WHERE serial = ?", (serial,)):
                    self._loaded[serial] = Measurement.from_dict(json.loads(text))
        return {name: self._loaded[serial] for name, serial in serials.items() if serial in self._loaded}

    def result(self, key: str) -> Result:
        with self._transaction() as database:
            (packed,) = database.execute("SELECT result FROM results WHERE key = ?", (key,)).fetchone()
        return _unpacked(packed)

    def inventoried(self) -> dict[str, str]:
        """Each file that the manifest has ever been given, with a digest of its study."""
        with self._transaction() as database:
            return dict(database.execute("SELECT file, study FROM inventory"))

    def note_inventoried(self, studies: Mapping[str, str]) -> None:
        with self._transaction() as database:
            database.executemany("REPLACE INTO inventory VALUES (?, ?)", studies.items())

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """Nothing stays open in between, so that Windows lets the user move the folder."""
        path = self._folder / STORE
        try:
            with closing(sqlite3.connect(path, timeout=WAIT_S)) as database, database:
                yield database
        except sqlite3.OperationalError as error:
            raise cannot_write(self._folder, error) from error
        except sqlite3.DatabaseError as error:
            advice = "Delete it and run the cohort again; readers' decisions are kept in a file of their own"
            raise CimtError(f"{path} is damaged. {advice}.", "cohort") from error
