"""Brings a cohort's manifest up to date with its input folder, keeping the user's edits."""

import filecmp
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from CIMTAnalysisLib.cohort.inventory.grouping import side_and_segment, subject_labels, visit_labels
from CIMTAnalysisLib.cohort.inventory.headers import ScanIdentity
from CIMTAnalysisLib.cohort.inventory.privacy import reveal_a_patient
from CIMTAnalysisLib.cohort.inventory.search import FoundClip, search_folder
from CIMTAnalysisLib.cohort.manifest.entries import Entry, file_name, read_entries
from CIMTAnalysisLib.cohort.manifest.spreadsheet import Spreadsheet
from CIMTAnalysisLib.cohort.storage.folder import MANIFEST, SKIPPED, writing_in
from CIMTAnalysisLib.cohort.storage.names import coded_name, digest
from CIMTAnalysisLib.cohort.storage.store import MeasurementStore
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.report import write_csv

KEY_COLUMNS = ("subject", "patient_id", "patient_name", "file", "path")


def take_inventory(root: Path, out: Path, key_file: Path | None, tick: Callable[[], None]) -> list[str]:
    """Returns what the user should be told. Rows that the user deleted stay deleted."""
    found = search_folder(root, tick)
    if not found.clips:
        raise CimtError(f"{root} holds no clips or stills.", "cohort")
    paths = [(clip.name, clip.identity) for clip in found.clips] + [(name, ScanIdentity()) for name in found.skipped]
    # One telling path means that the exporter names things after patients, in ways that no test catches every time.
    safe = not reveal_a_patient(paths, {clip.identity for clip in found.clips})

    with writing_in(out):
        exists, store = (out / MANIFEST).exists(), MeasurementStore(out)
        table = Spreadsheet.read(out / MANIFEST) if exists else Spreadsheet.blank(out / MANIFEST)
        entries = {entry.file: entry for entry in read_entries(table)}
        studies = store.inventoried() if exists else {}
        known = entries.keys() | studies.keys()
        files = {name: _file(name, safe, known) for name, _ in paths}
        # Scanners reuse file names, so a name that now holds another study may be another patient.
        listed = {
            clip: entries[file]
            for clip in found.clips
            if (file := files[clip.name]) in entries
            and not (clip.identity.study and studies.get(file) not in (None, "", _study(clip)))
        }
        subjects = subject_labels(found.clips, listed, found.is_export, safe)
        originals = _copies(root, found.clips, subjects, listed)
        clips = [clip for clip in found.clips if clip not in originals]
        visits = visit_labels(found.clips, subjects, listed, safe)

        skipped = {files[name]: reason for name, reason in found.skipped.items()}
        skipped |= {files[clip.name]: f"a copy of {files[original.name]}" for clip, original in originals.items()}
        rows = {file_name(cells["file"]): row for row, cells in table.records()}
        before = [list(row) for row in table.rows]
        people = _People(entries.values())
        for clip in sorted(set(clips) - set(listed), key=lambda clip: (subjects[clip], visits[clip], clip.name)):
            file = files[clip.name]
            cells = people.cells(subjects[clip], visits[clip], clip.identity)
            if file in rows:
                table.update(rows[file], cells)
            elif file in studies:
                skipped[file] = "deleted from the manifest"
            else:
                table.append({"file": file} | cells | side_and_segment(clip, safe))
        if table.rows != before:
            table.save()
        store.note_inventoried({files[clip.name]: _study(clip) for clip in clips})
        write_csv(out / SKIPPED, ({"file": file, "reason": why} for file, why in skipped.items()), ("file", "reason"))
    if key_file:
        key = [
            (subjects[clip], clip.identity.patient_id, clip.identity.patient_name, files[clip.name], clip.name)
            for clip in found.clips
        ] + [("", "", "", files[name], name) for name in found.skipped]
        write_csv(key_file, (dict(zip(KEY_COLUMNS, row, strict=True)) for row in key), KEY_COLUMNS)
    notices = [f"Skipped files: {len(skipped)}, listed in {SKIPPED}."] * bool(skipped)
    if not (safe or key_file):
        notices.append("Paths hold patients' names or IDs, so files and subjects are coded. --key FILE writes the key.")
    return notices


class _People:
    """Gives a subject one sex, and a visit one age, even where headers disagree."""

    def __init__(self, entries: Collection[Entry]) -> None:
        self._sexes = {entry.subject: str(entry.sex) for entry in entries if entry.sex}
        self._ages = {(entry.subject, entry.visit): f"{entry.age_years:g}" for entry in entries if entry.age_years}

    def cells(self, subject: str, visit: str, identity: ScanIdentity) -> dict[str, str]:
        sex = identity.sex and self._sexes.setdefault(subject, identity.sex)
        age = identity.age_years and self._ages.setdefault((subject, visit), identity.age_years)
        return {"subject": subject, "visit": visit, "age": age, "sex": sex}


def _file(path: str, safe: bool, known: Collection[str]) -> str:
    """The name that a path already has, or else itself if that is safe and survives being a cell."""
    code = coded_name(path)
    plain = path in known or (safe and code not in known and path.isprintable() and path == file_name(path.strip()))
    return path if plain else code


def _study(clip: FoundClip) -> str:
    return clip.identity.study and digest(clip.identity.study)


def _copies(
    root: Path, clips: Sequence[FoundClip], subjects: Mapping[FoundClip, str], listed: Collection[FoundClip]
) -> dict[FoundClip, FoundClip]:
    """Each further copy's original: the one already listed, or else the largest, since a copy may be cut short."""
    kept: dict[tuple[object, ...], list[FoundClip]] = defaultdict(list)
    originals = {}
    for clip in sorted(clips, key=lambda clip: (clip not in listed, -clip.size, len(clip.name))):
        instance = clip.identity.instance
        alike = kept[
            (instance, clip.identity.patient) if instance else (subjects[clip], clip.size, _middle(root, clip))
        ]
        original = next((one for one in alike if instance or _same_bytes(root, one, clip)), None)
        if original and clip not in listed:
            originals[clip] = original
        else:
            alike.append(clip)
    return originals


def _middle(root: Path, clip: FoundClip) -> int:
    """Tells uncompressed files of one size apart, without comparing every pair."""
    if clip.size:
        with suppress(OSError), (root / clip.name).open("rb") as stream:
            stream.seek(clip.size // 2)
            return hash(stream.read(4096))
    return 0


def _same_bytes(root: Path, first: FoundClip, second: FoundClip) -> bool:
    with suppress(OSError):
        return first.size > 0 and filecmp.cmp(root / first.name, root / second.name, shallow=False)
    return False
