"""Every measurement, saved as it arrives. SQLite's transactions carry it through a kill or a full disk.

The store holds only what can be measured again, so deleting it loses nothing that a person has entered.
"""

import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from CIMTAnalysisLib.cohort.storage.fingerprints import Fingerprint, content_of, stamp_of
from CIMTAnalysisLib.cohort.storage.folder import OVERLAYS, STORE
from CIMTAnalysisLib.cohort.storage.measurements import Measurement, Outcome, packed, unpacked
from CIMTAnalysisLib.cohort.storage.names import code_of
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Result, Segment, Status, Wall
from CIMTAnalysisLib.processes import core_count
from CIMTAnalysisLib.report.files import WAIT_S, cannot_write, write_atomically

# No result is ever dropped: a file that comes back, or a setting that is changed back, finds its own again.
SCHEMA = """
CREATE TABLE IF NOT EXISTS measurements (
    serial INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, status TEXT, quality REAL, imt_mean_mm REAL,
    study_date TEXT, instance TEXT, content TEXT, pixels TEXT, frames TEXT, shape TEXT, miniature TEXT, details TEXT);
CREATE INDEX IF NOT EXISTS by_content ON measurements (content);
CREATE INDEX IF NOT EXISTS by_pixels ON measurements (pixels);
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, result BLOB);
CREATE TABLE IF NOT EXISTS plan (name TEXT PRIMARY KEY, key TEXT);
CREATE TABLE IF NOT EXISTS stamps (stamp TEXT PRIMARY KEY, content TEXT);
CREATE TABLE IF NOT EXISTS places (place TEXT PRIMARY KEY, content TEXT);
"""


def overlay_name(key: str) -> str:
    return f"{OVERLAYS}/{key}.jpg"


def plan_name(file: str, segment: str = Segment.CCA, wall: str = Wall.FAR) -> str:
    """What the plan calls one site of a file. A vessel that is not measured is read as a CCA, to learn its picture."""
    is_plain = wall == Wall.FAR and segment not in (Segment.BULB, Segment.ICA)
    return (
        code_of(file) if is_plain else f"{code_of(file)} {segment if segment in tuple(Segment) else Segment.CCA} {wall}"
    )


def insert(database: sqlite3.Connection, one: Measurement, result: Result) -> None:
    picture = one.picture
    row = (
        *(one.key, one.status.value, one.quality, one.imt_mean_mm, one.study_date, one.instance),
        *(picture.content, picture.pixels, picture.frames, " ".join(map(str, picture.shape)), picture.miniature),
        one.details,
    )
    database.execute(f"REPLACE INTO measurements VALUES (NULL{', ?' * len(row)})", row)
    database.execute("REPLACE INTO results VALUES (?, ?)", (one.key, packed(result)))


def _measurement(row: tuple[Any, ...]) -> Measurement:
    _, key, status, quality, imt_mm, date, instance, content, pixels, frames, shape, miniature, details = row
    picture = Fingerprint(content, pixels, frames, tuple(map(int, shape.split())), miniature)
    return Measurement(key, picture, Status(status), quality, imt_mm, details, date, instance)


class MeasurementStore:
    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / STORE
        self._loaded: dict[int, Measurement] = {}
        with transaction(self._path) as database:
            database.executescript(SCHEMA)

    def contents(self, paths: Collection[Path], tick: Callable[[], None]) -> dict[Path, tuple[str, str]]:
        """The stamp and the content digest of each clip. Only files with a new stamp are read in full."""
        with transaction(self._path) as database:
            known = dict(database.execute("SELECT stamp, content FROM stamps"))

        def identify(path: Path) -> tuple[str, str]:
            stamp = stamp_of(path)
            return stamp, stamp and (known.get(stamp) or content_of(path))

        found, threads = {}, ThreadPoolExecutor(core_count())
        try:
            for path, digests in zip(paths, threads.map(identify, paths), strict=True):
                found[path] = digests
                tick()
        finally:
            threads.shutdown(cancel_futures=True)
            with transaction(self._path) as database:
                new = [(stamp, content) for stamp, content in found.values() if content and stamp not in known]
                database.executemany("REPLACE INTO stamps VALUES (?, ?)", new)
        return found

    def known_contents(self) -> set[str]:
        with transaction(self._path) as database:
            return {content for (content,) in database.execute("SELECT content FROM stamps")}

    def places(self) -> dict[str, str]:
        """The content that was last seen at each place. A place is a digest of a name or a path."""
        with transaction(self._path) as database:
            return dict(database.execute("SELECT place, content FROM places"))

    def note_places(self, contents: Mapping[str, str]) -> None:
        with transaction(self._path) as database:
            database.executemany("REPLACE INTO places VALUES (?, ?)", contents.items())

    def plan(self, keys: Mapping[str, str]) -> set[str]:
        """Record which measurement each name needs, and return the keys that need no more work.

        What was planned for a file's other sites is dropped, since it may be of a picture that the file no longer has.
        A file that could not be read is tried again, since the cause may have been a busy or unplugged disk.
        """
        with transaction(self._path) as database:
            files = {name.partition(" ")[0] for name in keys}
            database.executemany("DELETE FROM plan WHERE name BETWEEN ? AND ?", ((code, f"{code} ~") for code in files))
            database.executemany("REPLACE INTO plan VALUES (?, ?)", keys.items())
            return {key for (key,) in database.execute("SELECT key FROM measurements WHERE pixels != ''")}

    def save(self, outcome: Outcome) -> None:
        self.save_overlay(outcome.measurement.key, outcome.overlay)
        with transaction(self._path) as database:
            insert(database, outcome.measurement, outcome.result)

    def save_overlay(self, key: str, jpeg: bytes | None) -> None:
        if jpeg:
            (self._folder / OVERLAYS).mkdir(exist_ok=True)
            write_atomically(self._folder / overlay_name(key), jpeg)

    def measurements(self) -> dict[str, Measurement]:
        """The planned measurement of each name. Each is parsed once, so an unchanged one stays the same object."""
        with transaction(self._path) as database:
            serials = dict(database.execute("SELECT name, serial FROM plan JOIN measurements USING (key)"))
            if new := set(serials.values()) - self._loaded.keys():
                rows = database.execute("SELECT * FROM measurements WHERE serial BETWEEN ? AND ?", (min(new), max(new)))
                self._loaded |= {row[0]: _measurement(row) for row in rows if row[0] in new}
        return {name: self._loaded[serial] for name, serial in serials.items() if serial in self._loaded}

    def pictures(self) -> dict[str, Fingerprint]:
        """The picture that was last read from each file, by the file's code."""
        return {name.partition(" ")[0]: one.picture for name, one in self.measurements().items() if one.was_read}

    def find(self, *, content: str | None = None, pixels: str | None = None) -> list[Measurement]:
        """Every measurement ever made of these bytes or these pixels, newest first."""
        query = "SELECT * FROM measurements WHERE content = ? OR pixels = ? ORDER BY serial DESC"
        with transaction(self._path) as database:
            rows = database.execute(query, (content or None, pixels or None)).fetchall()
        return list(map(_measurement, rows))

    def result(self, key: str) -> Result:
        with transaction(self._path) as database:
            (content,) = database.execute("SELECT result FROM results WHERE key = ?", (key,)).fetchone()
        return unpacked(content)


@contextmanager
def transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """The file is closed after each transaction, so that Windows lets the user move the folder."""
    try:
        with closing(sqlite3.connect(path, timeout=WAIT_S)) as database, database:
            yield database
    except sqlite3.OperationalError as error:
        raise cannot_write(path.parent, error) from error
    except sqlite3.DatabaseError as error:
        advice = "Delete it and run the cohort again; the manifest and the readers' decisions are kept in other files"
        raise CimtError(f"{path} is damaged. {advice}.", "cohort") from error
