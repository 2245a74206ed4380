"""Which subject and visit a clip belongs to. In doubt, two people are kept apart and no order of visits is implied."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations, count, product
from string import ascii_uppercase
from typing import TypeVar

from CIMTAnalysisLib.cohort.inventory.matching import Matches, patient_digest
from CIMTAnalysisLib.cohort.inventory.search import FoundClip
from CIMTAnalysisLib.cohort.manifest.anatomy import names_a_site
from CIMTAnalysisLib.cohort.manifest.entries import Entry
from CIMTAnalysisLib.cohort.manifest.visit_labels import names_a_visit
from CIMTAnalysisLib.cohort.storage.history import ListedClip
from CIMTAnalysisLib.cohort.storage.names import digest

Key = tuple[str, Hashable]
"""What a group goes by, such as "patient" or "date", and its value."""
Value = TypeVar("Value", bound=Hashable)
_UNKNOWN: Key = ("unknown", "")


def subject_codes(taken: Iterable[str]) -> Iterator[str]:
    used = {label.casefold() for label in taken}
    return (f"S{number:04d}" for number in count(1) if f"s{number:04d}" not in used)


def unordered_label(taken: set[str]) -> str:
    """A label for a visit whose place in time is unknown. A number would claim one."""
    labels = ("".join(letters) for length in count(1) for letters in product(ascii_uppercase, repeat=length))
    return next(label for label in labels if label not in taken)


def sharing_an_id(clips: Iterable[FoundClip]) -> list[list[FoundClip]]:
    """Groups of clips whose headers have one ID, or one name and no ID, but contradict each other."""
    groups = defaultdict(list)
    for clip in clips:
        if patient := clip.identity.patient:
            groups[patient.id or patient.spelling].append(clip)
    return [
        group
        for group in groups.values()
        if any(one.contradicts(other) for one, other in combinations({clip.identity.patient for clip in group}, 2))
    ]


def subject_labels(
    matches: Matches, history: Iterable[ListedClip], entries: Mapping[str, Entry], is_export: bool, names_are_safe: bool
) -> dict[FoundClip, str]:
    """The subject of each listed and each new clip; empty where it cannot be known. `entries` are by place.

    A new clip joins the listed ones of its patient or folder. A new subject gets its own folder's name, or a code.
    """
    clips = [*matches.listed, *matches.new]
    keys = _subject_keys(clips, is_export)
    rows = [(one, entries[one.place].subject) for one in history if not one.deleted and one.place in entries]
    evidence = _Evidence(keys, rows, is_export)
    labels = {clip: entries[record.place].subject for clip, record in matches.listed.items()}
    if not is_export:
        labels |= _after_moves(matches.listed, labels, evidence.former_in_folder)
    for clip, label in labels.items():
        evidence.add(clip, label)

    homes = _sets((keys[clip], clip.top or clip.name) for clip in clips)
    dwellers = _sets((clip.top or clip.name, keys[clip]) for clip in clips)
    taken = {entry.subject.casefold() for entry in entries.values()}
    codes = subject_codes(taken | set(map(str, dwellers)))
    # Headers are the better evidence, so the clips that have one are placed first.
    for clip in sorted(matches.new, key=lambda clip: not clip.identity.patient):
        key, home, known = keys[clip], clip.top or clip.name, evidence.candidates(clip)
        if key == _UNKNOWN or clip in matches.disputed or len(known) > 1:
            labels[clip] = ""
        elif known:
            labels[clip] = min(known)
        else:
            own_home = homes[key] == {home} and dwellers[home] == {key} and (clip.top or key[0] == "file")
            usable = names_are_safe and not is_export and home.isprintable() and home.casefold() not in taken
            labels[clip] = " ".join(home.split()) if own_home and usable else next(codes)
            taken.add(labels[clip].casefold())
        evidence.add(clip, labels[clip])
    return labels


class _Evidence:
    """Which subjects each patient and each folder is known to stand for, now and in earlier runs."""

    def __init__(self, keys: Mapping[FoundClip, Key], rows: Sequence[tuple[ListedClip, str]], is_export: bool) -> None:
        self._keys, self._is_export = keys, is_export
        self.former_in_folder = _sets((one.top_folder, subject) for one, subject in rows)
        self._former_of_patient = _sets((one.patient, subject) for one, subject in rows)
        self._of_patient: defaultdict[Key, set[str]] = defaultdict(set)
        self._beside: defaultdict[tuple[Key, str], set[str]] = defaultdict(set)
        self._headerless_beside: defaultdict[tuple[Key, str], set[str]] = defaultdict(set)
        self._identified = {subject for one, subject in rows if one.patient}

    def add(self, clip: FoundClip, subject: str) -> None:
        key, _ = group = self._group(clip)
        if subject:
            self._beside[group].add(subject)
            (self._of_patient[key] if clip.identity.patient else self._headerless_beside[group]).add(subject)

    def candidates(self, clip: FoundClip) -> set[str]:
        """The subjects that a new clip could belong to, by the best evidence that there is."""
        key, folder = group = self._group(clip)
        in_folder = self.former_in_folder[digest(folder)] if folder else set()
        if not clip.identity.patient:
            # Another patient's file may have strayed into this folder, so whose folder it was before counts too.
            return self._headerless_beside[group] or self._beside[group] | in_folder
        former = self._former_of_patient[patient_digest(clip)]
        if key[0] == "folder":
            return self._beside[group] or in_folder & former
        own = self._of_patient[key] & self._beside[group] or self._of_patient[key] or former
        return own or self._headerless_beside[group] - self._identified

    def _group(self, clip: FoundClip) -> tuple[Key, str]:
        return self._keys[clip], "" if self._is_export else clip.top


def _after_moves(
    listed: Mapping[FoundClip, ListedClip], labels: Mapping[FoundClip, str], former: defaultdict[Hashable, set[str]]
) -> dict[FoundClip, str]:
    """The new subjects of clips that only their folder identifies, and that have moved to another."""
    moved = [
        clip
        for clip, record in listed.items()
        if record.top_folder not in ("", digest(clip.top)) and clip.top and not clip.identity.patient
    ]
    stayed, changes = _sets((digest(clip.top), labels[clip]) for clip in labels.keys() - moved), {}
    for clip in moved:
        there = stayed[digest(clip.top)] or former[digest(clip.top)]
        if len(there) == 1:
            changes[clip] = min(there)
        elif labels[clip] not in there and labels[clip] in stayed[listed[clip].top_folder]:
            changes[clip] = ""  # Had its folder merely been renamed, nothing would have stayed behind.
    return changes


def visit_labels(
    matches: Matches, subjects: Mapping[FoundClip, str], entries: Mapping[str, Entry], names_are_safe: bool
) -> dict[FoundClip, str]:
    """Visits are numbered by date, unless their folders name them. A listed clip keeps its visit where it can."""
    clips = list(subjects)
    dates = _sets(((subjects[clip], clip.folders), clip.identity.study_date) for clip in clips)
    # Some anonymisers give each file a study of its own, which then groups nothing.
    studies_group = any(study and size > 1 for study, size in Counter(c.identity.study for c in clips).items())

    def key_of(clip: FoundClip) -> tuple[str, str]:
        beside = dates[subjects[clip], clip.folders]
        study_date = clip.identity.study_date or (min(beside) if len(beside) == 1 else "")
        folders = [name for name in clip.folders[1:] if not names_a_site(name)]
        folder = next(filter(names_a_visit, folders), folders[0] if folders else "")
        if len(beside) <= 1 and names_a_visit(folder):
            return "folder", folder
        if study_date:
            return "date", study_date
        if clip.identity.study and studies_group:
            return "study", clip.identity.study
        return "folder", folder

    keys = {clip: (subjects[clip], key_of(clip)) for clip in clips}
    taken = _sets((entry.subject, entry.visit) for entry in entries.values())
    visits, result = _sets(keys.values()), {}
    for clip, record in matches.listed.items():
        entry, (kind, value) = entries[record.place], key_of(clip)
        has_moved = record.folder not in ("", digest(clip.folders))
        into_a_visit = has_moved and kind == "folder" and (names_a_visit(value) or value in taken[subjects[clip]])
        if subjects[clip] in ("", entry.subject) and not into_a_visit:
            result[clip] = entry.visit
    labels = {keys[clip]: label for clip, label in result.items()}
    dated = {(subjects[clip], clip.identity.study_date): label for clip, label in result.items()}
    for key in sorted(set(keys.values()) - set(labels)):
        subject, (kind, value) = key
        if kind == "folder" and value and value.isprintable() and (names_are_safe or names_a_visit(value)):
            labels[key] = " ".join(value.split())
        elif kind == "date" and (subject, value) in dated:
            labels[key] = dated[subject, value]
        elif kind == "date" or (len(visits[subject]) == 1 and not taken[subject]):
            labels[key] = next(str(number) for number in count(1) if str(number) not in taken[subject])
        else:
            labels[key] = unordered_label(taken[subject])
        taken[subject].add(labels[key])
    return {clip: result[clip] if clip in result else labels[keys[clip]] for clip in clips}


def _subject_keys(clips: Sequence[FoundClip], is_export: bool) -> dict[FoundClip, Key]:
    contradicted = {clip for group in sharing_an_id(clips) for clip in group}

    def person(clip: FoundClip) -> Hashable:
        patient = clip.identity.patient
        if clip not in contradicted:
            return patient.id or patient.spelling
        # An ID that two people share identifies nobody. Without a name, only its folder or study keeps a third apart.
        return patient_digest(clip), patient.spelling or (clip.top if not is_export else "") or clip.identity.study

    people = _sets((clip.top, person(clip)) for clip in clips)
    # If every folder has the same patient, that comes from an anonymiser or a template.
    headers_tell = is_export or len(set().union(*people.values())) > 1 or bool(people[""])

    def key_of(clip: FoundClip) -> Key:
        if clip.identity.patient and headers_tell:
            return "patient", person(clip)
        if clip.top and not is_export:
            if len(people[clip.top]) > 1:
                return _UNKNOWN
            return (
                ("patient", next(iter(people[clip.top]))) if people[clip.top] and headers_tell else ("folder", clip.top)
            )
        return ("study", clip.identity.study) if clip.identity.study else ("file", clip.name)

    return {clip: key_of(clip) for clip in clips}


def _sets(pairs: Iterable[tuple[Hashable, Value]]) -> defaultdict[Hashable, set[Value]]:
    """For each key, the values that are not empty."""
    sets: defaultdict[Hashable, set[Value]] = defaultdict(set)
    for key, value in pairs:
        if value:
            sets[key].add(value)
    return sets
