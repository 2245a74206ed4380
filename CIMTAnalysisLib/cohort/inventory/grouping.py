"""Which subject, visit and side a clip belongs to. In doubt two people are kept apart, never pooled."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import count
from pathlib import PurePosixPath
from typing import TypeVar

from CIMTAnalysisLib.cohort.inventory.search import FoundClip
from CIMTAnalysisLib.cohort.manifest.entries import SEGMENTS, SIDES, Entry, Segment
from CIMTAnalysisLib.cohort.manifest.words import words

Key = tuple[str, str]
"""What a group goes by, such as "patient" or "date", and its value."""
Value = TypeVar("Value", bound=Hashable)

_VISIT_FOLDER = re.compile(r"(visit|base ?line|follow ?up|(re ?)?scan|month|year|week|pre|post|bl|fu|v|t)( \d+)?")


def subject_labels(
    clips: Sequence[FoundClip], listed: Mapping[FoundClip, Entry], is_export: bool, names_are_safe: bool
) -> dict[FoundClip, str]:
    """A subject keeps the ID that its files have in the manifest; a new one gets its own folder's name, or a code."""
    keys = _subject_keys(clips, is_export)
    labels = {keys[clip]: entry.subject for clip, entry in listed.items()}
    taken = {entry.subject.casefold() for entry in listed.values()}
    homes = _sets(clips, keys.__getitem__, lambda clip: clip.top or clip.name)
    dwellers = _sets(clips, lambda clip: clip.top or clip.name, keys.__getitem__)
    codes = (f"S{number:04d}" for number in count(1) if f"s{number:04d}" not in taken)
    for clip in clips:
        key, home = keys[clip], clip.top or clip.name
        own_home = homes[key] == {home} and dwellers[home] == {key} and (clip.top or key[0] == "file")
        usable = names_are_safe and not is_export and home.isprintable() and home.casefold() not in taken
        if key not in labels and own_home and usable:
            labels[key] = home
            taken.add(home.casefold())
    return {clip: labels.get(keys[clip]) or labels.setdefault(keys[clip], next(codes)) for clip in clips}


def visit_labels(
    clips: Sequence[FoundClip],
    subjects: Mapping[FoundClip, str],
    listed: Mapping[FoundClip, Entry],
    names_are_safe: bool,
) -> dict[FoundClip, str]:
    """Visits are numbered by date, unless their folders name them."""
    dates = _sets(clips, lambda clip: (subjects[clip], clip.folders), lambda clip: clip.identity.study_date)
    # Some anonymisers give each file a study of its own, which then groups nothing.
    studies_group = any(study and size > 1 for study, size in Counter(c.identity.study for c in clips).items())

    def key_of(clip: FoundClip) -> Key:
        beside = dates[subjects[clip], clip.folders]
        study_date = clip.identity.study_date or (min(beside) if len(beside) == 1 else "")
        folder = next((name for name in clip.folders[1:] if not _names_a_view(name)), "")
        if folder and len(beside) <= 1 and _VISIT_FOLDER.fullmatch(" ".join(words(folder))):
            return "folder", folder
        if study_date:
            return "date", study_date
        if clip.identity.study and studies_group:
            return "study", clip.identity.study
        return "folder", folder

    keys = {clip: (subjects[clip], key_of(clip)) for clip in clips}
    labels = {keys[clip]: entry.visit for clip, entry in listed.items()}
    taken = _sets(listed, subjects.__getitem__, lambda clip: listed[clip].visit)
    for key in sorted(set(keys.values()) - set(labels)):
        subject, (kind, value) = key
        numbers = (str(number) for number in count(1) if str(number) not in taken[subject])
        labels[key] = value if kind == "folder" and value and names_are_safe and value.isprintable() else next(numbers)
        taken[subject].add(labels[key])
    return {clip: labels[keys[clip]] for clip in clips}


def side_and_segment(clip: FoundClip, names_are_safe: bool) -> dict[str, str]:
    """What the header or the path says plainly. In a path that holds a name, a lone L or R may be an initial."""
    parts = PurePosixPath(clip.name).parts
    said = [word for word in words("/".join(parts[1:] or parts)) if names_are_safe or len(word) > 1]
    said = [part for word in said for part in ((word[0], word[1:]) if re.fullmatch("[lr][cie]ca", word) else (word,))]
    stated = SIDES.get(clip.identity.laterality.lower())
    sides = {stated} if stated else {SIDES[word] for word in said if word in SIDES}
    segments = {Segment(word) for word in said if word in (Segment.CCA, Segment.BULB, Segment.ICA, Segment.ECA)}
    return {name: str(min(found)) for name, found in (("side", sides), ("segment", segments)) if len(found) == 1}


def _subject_keys(clips: Sequence[FoundClip], is_export: bool) -> dict[FoundClip, Key]:
    patients = _sets(clips, lambda clip: clip.top, lambda clip: clip.identity.patient)
    # Folders of one patient each are joined only if name and birth date agree too: a study may reuse an ID.
    spellings: dict[tuple[str, str], str] = {}

    def person(top: str, clip: FoundClip) -> str:
        identity, own_folder = clip.identity, top if len(patients[top]) == 1 and not is_export else ""
        spelling = repr((identity.patient, words(identity.patient_name), identity.birth_date))
        return spellings.setdefault((own_folder, identity.patient), spelling)

    people = _sets(clips, lambda clip: clip.top, lambda clip: clip.identity.patient and person(clip.top, clip))
    # One patient in every folder is an anonymiser's, or a template's.
    headers_tell = is_export or len(set().union(*people.values())) > 1 or bool(people[""])

    def key_of(clip: FoundClip) -> Key:
        if clip.identity.patient and headers_tell:
            return "patient", person(clip.top, clip)
        if clip.top and not is_export and len(people[clip.top]) <= 1:
            return ("patient", min(people[clip.top])) if people[clip.top] and headers_tell else ("folder", clip.top)
        return ("study", clip.identity.study) if clip.identity.study else ("file", clip.name)

    return {clip: key_of(clip) for clip in clips}


def _names_a_view(folder: str) -> bool:
    return any(word in SIDES or word in SEGMENTS or word[1:] in SEGMENTS for word in words(folder))


def _sets(
    clips: Iterable[FoundClip], key: Callable[[FoundClip], Hashable], value: Callable[[FoundClip], Value]
) -> defaultdict[Hashable, set[Value]]:
    """For each key, the values that are not empty."""
    sets: defaultdict[Hashable, set[Value]] = defaultdict(set)
    for clip in clips:
        if found := value(clip):
            sets[key(clip)].add(found)
    return sets
