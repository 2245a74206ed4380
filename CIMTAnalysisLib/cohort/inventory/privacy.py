"""Whether paths reveal a patient, and coding the names that earlier runs wrote before anybody could know that."""

import csv
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from CIMTAnalysisLib.cohort.inventory.headers import Patient
from CIMTAnalysisLib.cohort.manifest.spreadsheet import as_cell
from CIMTAnalysisLib.cohort.manifest.visit_labels import names_a_visit
from CIMTAnalysisLib.cohort.manifest.words import sounds, words
from CIMTAnalysisLib.cohort.storage.decisions import DecisionLog
from CIMTAnalysisLib.cohort.storage.folder import CLIPS, FRAMES, QUESTIONS, REPORT, RUNS, SITES, SUBJECTS
from CIMTAnalysisLib.cohort.storage.names import code_of, digest
from CIMTAnalysisLib.report import write_csv
from CIMTAnalysisLib.report.files import from_text


def reveal_a_patient(paths: Collection[tuple[str, Patient]], everyone: Collection[Patient]) -> bool:
    """Whether a path holds anybody's name or ID as a word, or its own patient's anywhere."""
    return any(everyone) and any(_reveal(paths, everyone, split) for split in (words, sounds))


def _reveal(
    paths: Collection[tuple[str, Patient]], everyone: Collection[Patient], split: Callable[[str], list[str]]
) -> bool:
    # Shorter words are initials, or numbers that any path may hold by chance.
    secrets = {word for one in everyone for word in split(one.name) if len(word) > 2 and word.isalpha()}
    secrets |= {word for one in everyone for word in split(one.id) if len(word) > 4 and word.isdigit()}
    for names in ([word for word in split(one.name) if word.isalpha()] for one in everyone):
        secrets |= {"".join(order) for order in (names[:2], names[1::-1]) if len(order) == 2}
    ids = {tuple(split(one.id)) for one in everyone if len(one.id) > 4}
    for path, own in paths:
        parts = split(path)
        names = [word for word in split(own.name) if word.isalpha()]
        embedded = [word for word in names if len(word) > 3 or not word.isascii()]
        embedded += [text for text in ("".join(split(own.id)), "".join(split(own.name))) if len(text) > 2]
        if any(word in secrets or (word in names and len(word) > 1) for word in parts):
            return True
        if any(text in "".join(parts) for text in embedded) or any(
            tuple(split(name)) in ids for name in path.split("/")
        ):
            return True
    return False


@dataclass(frozen=True)
class Recoding:
    """Puts codes in place of the names that were copied from paths."""

    labels_from_paths: Collection[str]
    subjects: Mapping[str, str]
    visits: Mapping[tuple[str, str], str]
    """The new label for each old subject and visit."""

    def cells(self, row: Mapping[str, str], paths: Collection[str]) -> dict[str, str]:
        """A table's row with codes. A copied label that the manifest no longer has is left empty."""

        def is_copied(label: str) -> bool:
            return not names_a_visit(label) and (digest(label) in self.labels_from_paths or label in paths)

        subject, coded = row.get("subject", ""), dict(row)
        if "source" in row:
            coded["source"] = code_of(row["source"])
        coded["subject"] = self.subjects.get(subject, "" if is_copied(subject) else subject)
        for column in row.keys() & {"visit", "baseline_visit"}:
            coded[column] = self.visits.get((subject, row[column]), "" if is_copied(row[column]) else row[column])
        return coded


def names_on_record(out: Path) -> set[str]:
    """The uncoded names of files in the decisions and in the tables of every run. The files may be long gone."""
    names = {row.get("source", "") for path in (out / CLIPS, *out.glob(f"{RUNS}/*/{CLIPS}")) for row in _rows(path)}
    return {name for name in names | DecisionLog(out).files() if name and name != code_of(name)}


def code_the_record(out: Path, recoding: Recoding) -> None:
    """Code the names in the decisions and in the tables of every run, and delete the reports that hold names."""
    (out / QUESTIONS).unlink(missing_ok=True)
    for folder in (out, *out.glob(f"{RUNS}/*")):
        sources = (
            source for row in _rows(folder / CLIPS) if (source := row.get("source")) and source != code_of(source)
        )
        paths = {part for source in sources for part in (source, *PurePosixPath(source).parts)}
        if not paths:
            continue
        (folder / REPORT).unlink(missing_ok=True)
        # The clips' table comes last: if this is interrupted, its names bring the next run back here.
        for name in (SUBJECTS, SITES, FRAMES, CLIPS):
            if rows := [recoding.cells(row, paths) for row in _rows(folder / name)]:
                write_csv(
                    folder / name, ({key: as_cell(cell) for key, cell in row.items()} for row in rows), list(rows[0])
                )
    log = DecisionLog(out)
    if any(file != code_of(file) for file in log.files()):
        log.rewrite(lambda decision, _: replace(decision, file=code_of(decision.file)))


def _rows(path: Path) -> Iterator[dict[str, str]]:
    if path.is_file():
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
            for row in csv.DictReader(stream, restval=""):
                yield {column: from_text(cell) for column, cell in row.items() if column}
