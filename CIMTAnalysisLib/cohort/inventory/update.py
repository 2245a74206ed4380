"""Brings a cohort's manifest up to date with its input folder, keeping the user's edits."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from CIMTAnalysisLib.cohort.inventory.grouping import (
    sharing_an_id,
    subject_codes,
    subject_labels,
    unordered_label,
    visit_labels,
)
from CIMTAnalysisLib.cohort.inventory.headers import Patient
from CIMTAnalysisLib.cohort.inventory.matching import Matches, match, patient_digest, study_digest
from CIMTAnalysisLib.cohort.inventory.privacy import Recoding, code_the_record, names_on_record, reveal_a_patient
from CIMTAnalysisLib.cohort.inventory.search import FolderContents, FoundClip, search_folder
from CIMTAnalysisLib.cohort.manifest.anatomy import ShownSegment, angle_named, names_a_site, segment_named, sides_named
from CIMTAnalysisLib.cohort.manifest.entries import Entry, file_name, read_entries
from CIMTAnalysisLib.cohort.manifest.spreadsheet import Spreadsheet
from CIMTAnalysisLib.cohort.manifest.visit_labels import names_a_visit
from CIMTAnalysisLib.cohort.storage.fingerprints import shows
from CIMTAnalysisLib.cohort.storage.folder import INVENTORY, MANIFEST, SKIPPED, write_record, writing_in
from CIMTAnalysisLib.cohort.storage.history import InventoryHistory, ListedClip, read_inventory_history
from CIMTAnalysisLib.cohort.storage.names import code_of, coded_name, digest
from CIMTAnalysisLib.cohort.storage.store import MeasurementStore
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.report import write_csv

KEY_COLUMNS = ("subject", "patient_id", "patient_name", "file", "path")
_OF_THE_PICTURE = ("side", "segment", "wall", "study_date", "angle", "spacing", "tick_mm", "end_diastole")
"""The cells that stay true of a clip when it turns out to be another subject's."""


def take_inventory(root: Path, out: Path, key_file: Path | None, tick: Callable[[], None]) -> list[str]:
    """Returns what the user should be told. `tick` is called for each file, and can cancel by raising."""
    found, store = search_folder(root, tick), MeasurementStore(out)
    if not found.clips:
        raise CimtError(f"{root} holds no clips or stills. If they have moved, name their new folder.", "cohort")
    contents = store.contents([root / clip.name for clip in found.clips], tick)
    found.clips = [replace(clip, content=contents[root / clip.name][1]) for clip in found.clips]
    pictures = cache(store.pictures)

    def still_shows(clip: FoundClip) -> bool:
        picture = pictures().get(coded_name(clip.name))
        return picture is not None and shows(root / clip.name, picture)

    with writing_in(out):
        inventory = _Inventory(out, found)
        matches = match(root, found.clips, inventory.history.clips, inventory.entries.keys(), still_shows)
        subjects = inventory.update_rows(matches)
        skipped = inventory.skipped(matches)
        write_csv(out / SKIPPED, ({"file": file, "reason": why} for file, why in skipped.items()), ("file", "reason"))
    if key_file:
        subjects |= {copy: subjects[original] for copy, original in matches.copies.items()}
        key = [(subjects.get(clip), clip.identity.patient, clip.name) for clip in found.clips]
        key += [(None, Patient(), name) for name in found.skipped]
        rows = ((subject, patient.id, patient.name, inventory.file(path), path) for subject, patient, path in key)
        write_csv(key_file, (dict(zip(KEY_COLUMNS, row, strict=True)) for row in rows), KEY_COLUMNS)
    notices = inventory.notices + [f"Skipped files: {len(skipped)}, listed in {SKIPPED}."] * bool(skipped)
    if inventory.history.coded and not key_file:
        notices.append("Paths hold patients' names or IDs, so files and subjects are coded. --key FILE writes the key.")
    return notices


class _Inventory:
    """The manifest and its history, while they are being updated. The caller holds the folder's write lock."""

    def __init__(self, out: Path, found: FolderContents) -> None:
        self._out, self._found, self.notices = out, found, list[str]()
        exists = (out / MANIFEST).exists()
        self._table = Spreadsheet.read(out / MANIFEST) if exists else Spreadsheet.blank(out / MANIFEST)
        self._saved_rows = [list(row) for row in self._table.rows]
        self.history = self._saved_history = read_inventory_history(out)
        if not exists:
            self.history = replace(self.history, clips=())
        self._read_rows()
        self._code_names_if_needed()

    def file(self, path: str) -> str:
        """A path's name in the manifest: the path itself, unless names are coded or a cell could not hold it."""
        plain = not self.history.coded and path.isprintable() and path == file_name(path.strip())
        return path if plain else coded_name(path)

    def update_rows(self, matches: Matches) -> dict[FoundClip, str]:
        """Save the manifest and its history. Returns the subject of each clip that has a row."""
        safe, table = not self.history.coded, self._table
        subjects = subject_labels(matches, self.history.clips, self.entries, self._found.is_export, safe)
        visits, people = visit_labels(matches, subjects, self.entries, safe), _People(self.entries.values())
        records, copied = [], set(self.history.labels_from_paths)
        for clip in sorted(subjects, key=lambda clip: (subjects[clip], visits[clip], clip.name)):
            now, then = _record_of(clip, safe), matches.listed.get(clip)
            stays_home = then and then.top_folder and now.patient
            records.append(replace(now, top_folder=then.top_folder) if then and stays_home else now)
            entry = then and self.entries[then.place]
            cells = {"subject": subjects[clip], "visit": visits[clip]}
            cells = {name: label for name, label in cells.items() if entry is None or label != getattr(entry, name)}
            copied |= {digest(label) for label in cells.values() if label in map(_label, (clip.name, *clip.folders))}
            if then is None or cells.get("subject"):
                cells |= people.cells(subjects[clip], visits[clip], clip)
            if then is None:
                table.append({"file": self.file(clip.name), **cells, **now.named_cells})
                continue
            for row in self._rows[then.place]:
                if cells.get("subject"):
                    table.clear(row, keeping=_OF_THE_PICTURE)
                    cells["visit"] = visits[clip]
                elif "visit" in cells:
                    cells["age"] = people.cells(subjects[clip], visits[clip], clip)["age"]
                if cells.get("subject") or now.place != then.place:
                    cells["file"] = self.file(clip.name)
                table.update(row, cells | _renamed_site(then, now, self._cells[then.place]))
            if cells.get("subject"):
                advice = "Fill in its age, pressures and any columns of your own again"
                self.notices.append(f"{cells['file']} has moved to the folder of subject {cells['subject']}. {advice}.")
        kept = {one.place for one in (*matches.listed.values(), *matches.absent) if not one.deleted}
        # The file of such a row has given way to another clip, which has a row of its own.
        for row in sorted((row for place in self._rows.keys() - kept for row in self._rows[place]), reverse=True):
            del table.rows[row - 1]

        records += dict.fromkeys(
            [*matches.absent, *(replace(_record_of(clip, safe), deleted=True) for clip in matches.deleted)]
        )
        shared_ids = tuple(tuple(sorted(coded_name(clip.name) for clip in group)) for group in sharing_an_id(subjects))
        self._save(InventoryHistory(tuple(records), not safe, tuple(sorted(copied)), tuple(sorted(shared_ids))))
        return subjects

    def skipped(self, matches: Matches) -> dict[str, str]:
        reasons = self._found.skipped | {clip.name: "deleted from the manifest" for clip in matches.deleted}
        reasons |= {clip.name: f"a copy of {self.file(original.name)}" for clip, original in matches.copies.items()}
        return {self.file(path): reasons[path] for path in sorted(reasons)}

    def _read_rows(self) -> None:
        self.entries = {code_of(entry.file): entry for entry in read_entries(self._table, inventoried=True)}
        self._rows: dict[str, list[int]] = defaultdict(list)
        self._cells: dict[str, dict[str, str]] = {}
        for row, cells in self._table.records():
            place = code_of(file_name(cells["file"]))
            self._rows[place].append(row)
            self._cells[place] = cells

    def _code_names_if_needed(self) -> None:
        """A header that arrives late can show that an old path is a name, so what was written before is coded too."""
        found, entries, copied = self._found, self.entries.values(), set(self.history.labels_from_paths)
        labels = {label for entry in entries for label in (entry.subject, entry.visit) if digest(label) in copied}
        listed = {entry.file for entry in entries if entry.file != code_of(entry.file)}
        others = (found.skipped.keys() | listed | labels | names_on_record(self._out)) - {
            clip.name for clip in found.clips
        }
        paths = [(clip.name, clip.identity.patient) for clip in found.clips] + [(name, Patient()) for name in others]
        # One such path means that the exporter names things after patients, in ways that no test catches every time.
        if not (self.history.coded or reveal_a_patient(paths, found.patients)):
            return
        self.history = replace(self.history, coded=True)
        codes, taken = subject_codes(entry.subject for entry in entries), defaultdict(set)
        subjects = {name: next(codes) for name in dict.fromkeys(entry.subject for entry in entries) if name in labels}
        visits: dict[tuple[str, str], str] = {}
        for entry in entries:
            taken[entry.subject].add(entry.visit)
        for entry in entries:
            if entry.visit in labels and not names_a_visit(entry.visit) and (entry.subject, entry.visit) not in visits:
                visits[entry.subject, entry.visit] = unordered_label(taken[entry.subject])
                taken[entry.subject].add(visits[entry.subject, entry.visit])
        code_the_record(self._out, Recoding(copied, subjects, visits))
        for place, entry in self.entries.items():
            cells = {
                "file": place,
                "subject": subjects.get(entry.subject),
                "visit": visits.get((entry.subject, entry.visit)),
            }
            # A code no longer says that the file shows another vessel.
            cells["segment"] = entry.segment if entry.segment is not ShownSegment.CCA and entry.file != place else None
            for row in self._rows[place]:
                self._table.update(row, {name: value for name, value in cells.items() if value})
        self.history = replace(self.history, labels_from_paths=())
        self._read_rows()

    def _save(self, history: InventoryHistory) -> None:
        """Both files are written before either takes effect, so that a full disk cannot leave them in disagreement."""
        self.history, unfinished = history, self._out / f".{INVENTORY}.new"
        if history != self._saved_history or self._table.rows != self._saved_rows:
            write_record(unfinished, history)
            if self._table.rows != self._saved_rows:
                self._table.save()
            unfinished.replace(self._out / INVENTORY)


class _People:
    """Gives a subject one sex, and a visit one age, even where headers disagree."""

    def __init__(self, entries: Collection[Entry]) -> None:
        self._sexes = {entry.subject: str(entry.sex) for entry in entries if entry.sex}
        self._ages = {(entry.subject, entry.visit): f"{entry.age_years:g}" for entry in entries if entry.age_years}

    def cells(self, subject: str, visit: str, clip: FoundClip) -> dict[str, str]:
        sex, age = clip.identity.patient.sex, clip.identity.age_years
        if subject:
            sex, age = (
                sex and self._sexes.setdefault(subject, sex),
                age and self._ages.setdefault((subject, visit), age),
            )
        return {"age": age, "sex": sex}


def _label(name: str) -> str:
    return " ".join(name.split())


def _record_of(clip: FoundClip, names_are_safe: bool) -> ListedClip:
    # The first folder is the subject's, unless its name is nothing but a site.
    path = clip.name.partition("/")[2] if clip.top and not names_a_site(clip.top) else clip.name
    sides = sides_named(clip.identity.laterality) | sides_named(path, initials=names_are_safe)
    return ListedClip(
        coded_name(clip.name),
        clip.content,
        study_digest(clip),
        patient_digest(clip),
        digest(clip.folders),
        digest(clip.top),
        named_side=min(sides) if len(sides) == 1 else "",
        named_segment=segment_named(path) or "",
        named_angle=angle_named(path),
    )


def _renamed_site(then: ListedClip, now: ListedClip, cells: Mapping[str, str]) -> dict[str, str]:
    """What a new name says about the site. A name that says nothing, or the same, leaves the row as it is."""
    # Where the earlier name's meaning was not recorded, only an empty cell is filled.
    changed = {name: new for name, new in now.named_cells.items() if new not in ("", then.named_cells[name])}
    return {name: new for name, new in changed.items() if then.folder or not cells[name]}
