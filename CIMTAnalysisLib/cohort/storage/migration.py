"""Brings a folder that release 0.1.0 wrote, in format 1, to the present format.

Each file is replaced whole, and the settings last. If the migration is interrupted, the next one carries on.
"""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from CIMTAnalysisLib.cohort.manifest.entries import Entry, read_entries
from CIMTAnalysisLib.cohort.manifest.spreadsheet import Spreadsheet
from CIMTAnalysisLib.cohort.storage.decisions import Action, Decision, DecisionLog
from CIMTAnalysisLib.cohort.storage.fingerprints import Fingerprint
from CIMTAnalysisLib.cohort.storage.folder import (
    FORMAT_VERSION,
    INVENTORY,
    SETTINGS,
    STORE,
    StudySettings,
    read_settings,
    running_in,
    write_record,
    writing_in,
)
from CIMTAnalysisLib.cohort.storage.history import InventoryHistory, ListedClip, read_inventory_history
from CIMTAnalysisLib.cohort.storage.measurements import Measurement, Outcome, unpacked
from CIMTAnalysisLib.cohort.storage.model_sets import keep_models
from CIMTAnalysisLib.cohort.storage.names import code_of, digest
from CIMTAnalysisLib.cohort.storage.relocation import relocated
from CIMTAnalysisLib.cohort.storage.store import SCHEMA, MeasurementStore, insert, overlay_name, transaction
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Options


def migrate(folder: Path) -> None:
    """Does nothing to a folder that is up to date."""
    if read_settings(folder).format_version == FORMAT_VERSION:
        return
    with writing_in(folder):
        saved = read_settings(folder)
        if saved.format_version == FORMAT_VERSION:  # Another program was quicker.
            return
        with running_in(folder):
            with transaction(folder / STORE) as old:
                is_old = old.execute("SELECT 1 FROM sqlite_master WHERE name = 'inventory'").fetchone()
                if is_old:
                    _migrate_decisions(folder, old)
                    _migrate_store(folder, old)
            if is_old:
                _new_store(folder).replace(folder / STORE)
            settings = relocated(saved, folder)
            _complete_from_manifest(settings)
            keep_models(settings)
            # The saved paths stay, so that the next run still checks a moved folder's clips.
            write_record(folder / SETTINGS, replace(saved, format_version=FORMAT_VERSION), indent=2)


def with_earlier_result(outcome: Outcome, store: MeasurementStore, settings: StudySettings) -> Outcome:
    """Keep the result that release 0.1.0 gave the same picture with the same settings, so that no value shifts.

    That release knew a file only by its size and date, so each is read once more to learn which picture it holds.
    """

    def conditions(one: Measurement) -> tuple[object, ...]:
        result, options = one.summary, one.options
        asked = options.protocol, options.every_frame, options.blood_pressure_mmhg, options.end_diastole
        return *asked, result.models_version, result.spacing_mm, result.corrected, result.segment, result.wall

    now = outcome.measurement
    same_pixels = store.find(pixels=now.picture.pixels)
    if now.summary.corrected or any(one.picture.content == now.picture.content for one in same_pixels):
        return outcome  # This is not the file's first reading since the migration, so something has been changed.
    for earlier in same_pixels:
        is_of_this_run = not earlier.picture.content and earlier.summary.software_version == settings.software_version
        if is_of_this_run and earlier.summary.frames and conditions(earlier) == conditions(now):
            overlay = Path(settings.folder, overlay_name(earlier.key))
            jpeg = overlay.read_bytes() if overlay.exists() else outcome.overlay
            kept = Measurement.of(now.key, earlier.summary, now.options, now.picture)
            kept = replace(kept, study_date=now.study_date, instance=now.instance)
            return Outcome(kept, store.result(earlier.key), jpeg)
    return outcome


def _new_store(folder: Path) -> Path:
    return folder / f".{STORE}.part"


def _old_measurements(old: sqlite3.Connection) -> Iterator[tuple[dict[str, Any], bytes]]:
    for text, result in old.execute(
        "SELECT measurement, result FROM measurements JOIN results USING (key) ORDER BY serial"
    ):
        yield json.loads(text), result


def _migrate_decisions(folder: Path, old: sqlite3.Connection) -> None:
    """Version 1 referred to the automatic contours by a digest. Now each decision holds what its reader saw."""
    seen = {(values["summary"]["source"], values["contours"]): values["key"] for values, _ in _old_measurements(old)}

    def completed(decision: Decision, values: Mapping[str, Any]) -> Decision:
        if (key := seen.get((decision.file, values["contours"]))) is None:
            return decision
        query = "SELECT measurement, result FROM measurements JOIN results USING (key) WHERE key = ?"
        text, result = old.execute(query, (key,)).fetchone()
        options, seen_result = Options.from_dict(json.loads(text)["options"]), unpacked(result)
        decision = replace(decision, protocol=options.protocol, spacing_mm=seen_result.spacing_mm)
        if decision.action is Action.ACCEPT:
            return replace(decision, options=options).approving(seen_result, key)
        return decision

    DecisionLog(folder).rewrite(completed)


def _migrate_store(folder: Path, old: sqlite3.Connection) -> None:
    """The store is written afresh, without the files' names. Its list of inventoried files gets a file of its own."""
    listed = [
        ListedClip(code_of(file), study=study) for file, study in old.execute("SELECT file, study FROM inventory")
    ]
    write_record(folder / INVENTORY, InventoryHistory(tuple(listed)))
    _new_store(folder).unlink(missing_ok=True)
    with transaction(_new_store(folder)) as new:
        new.executescript(SCHEMA)
        for values, content in _old_measurements(old):
            result, picture = unpacked(content), Fingerprint(pixels=values["pixels"])
            measurement = Measurement.of(values["key"], result, Options.from_dict(values["options"]), picture)
            insert(new, replace(measurement, study_date=values["study_date"]), result)
        plan = [(code_of(name), key) for name, key in old.execute("SELECT name, key FROM plan")]
        new.executemany("REPLACE INTO plan VALUES (?, ?)", plan)


def _complete_from_manifest(settings: StudySettings) -> None:
    """Version 1 stored neither a decision's site nor which labels the inventory had copied from paths."""
    folder, entries = Path(settings.folder), dict[str, Entry]()
    with suppress(CimtError):
        table = Spreadsheet.read(Path(settings.manifest))
        entries = {entry.file: entry for entry in read_entries(table, settings.inventoried)}
    DecisionLog(folder).rewrite(
        lambda one, _: replace(one, site=entries[one.file].site) if one.file in entries else one
    )
    if settings.inventoried and entries:
        copied = {
            digest(label)
            for entry in entries.values()
            for label in (entry.subject, entry.visit)
            if label in (entry.file, *PurePosixPath(entry.file).parts)
        }
        coded = all(file == code_of(file) for file in entries)
        write_record(
            folder / INVENTORY,
            replace(read_inventory_history(folder), coded=coded, labels_from_paths=tuple(sorted(copied))),
        )
