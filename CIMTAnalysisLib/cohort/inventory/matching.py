"""Which row of the manifest each clip in the folder belongs to. A clip is known by its content, wherever it lies."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from CIMTAnalysisLib.cohort.inventory.search import FoundClip
from CIMTAnalysisLib.cohort.storage.history import ListedClip
from CIMTAnalysisLib.cohort.storage.names import coded_name, digest

_CHUNK_BYTES = 2**20
_MAX_COPIES = 8
"""A UID that more files share is an anonymiser's, and comparing every pair of them would take too long."""


@dataclass
class Matches:
    """Each clip that was found is in one of the first four."""

    listed: dict[FoundClip, ListedClip] = field(default_factory=dict)
    """Clips that have a row, with what was known of them. The row is at that earlier place."""
    new: list[FoundClip] = field(default_factory=list)
    copies: dict[FoundClip, FoundClip] = field(default_factory=dict)
    """The original of each further copy."""
    deleted: list[FoundClip] = field(default_factory=list)
    """Clips whose row the user has deleted."""
    disputed: set[FoundClip] = field(default_factory=set)
    """New clips that lie in the folders of several subjects."""
    absent: list[ListedClip] = field(default_factory=list)
    """What is still to be remembered of rows that no clip was found for, and of deleted ones."""


def patient_digest(clip: FoundClip) -> str:
    patient = clip.identity.patient
    return digest(patient.id, patient.spelling, patient.birth_date, patient.sex) if patient else ""


def study_digest(clip: FoundClip) -> str:
    return clip.identity.study and digest(clip.identity.study)


def match(
    root: Path,
    clips: Sequence[FoundClip],
    history: Sequence[ListedClip],
    rows: Collection[str],
    still_shows: Callable[[FoundClip], bool],
) -> Matches:
    """`rows` are the places in the manifest. `still_shows` says if a file shows what was last measured at its place."""
    result = Matches()
    # A row that the user typed, or typed again, has no history.
    records = {place: ListedClip(place) for place in rows} | {
        one.place: one for one in history if one.place in rows and not one.deleted
    }
    deleted = [replace(one, deleted=True) for one in history if one.deleted or one.place not in rows]
    deleted_contents, deleted_places = {one.content for one in deleted} - {""}, {one.place: one for one in deleted}
    known_contents = deleted_contents | {one.content for one in records.values()} - {""}

    def claim(clip: FoundClip, record: ListedClip | None) -> bool:
        if record is not None:
            result.listed[clip] = records.pop(record.place)
        return record is not None

    def unchanged(clip: FoundClip) -> ListedClip | None:
        record = records.get(coded_name(clip.name))
        return record if record and (record.content == clip.content or not clip.content) else None

    def moved(clip: FoundClip) -> ListedClip | None:
        typed = records.get(coded_name(clip.name))
        if typed and not typed.content:
            return None
        return next((one for one in by_content.get(clip.content, ()) if one.place in records), None)

    def is_edit_of(clip: FoundClip, record: ListedClip) -> bool:
        """Scanners reuse file names, so another study or patient at the same place is another clip."""
        pairs = (record.study, study_digest(clip)), (record.patient, patient_digest(clip))
        return not any(then and now and then != now for then, now in pairs) or still_shows(clip)

    def edited(clip: FoundClip) -> ListedClip | None:
        record = records.get(coded_name(clip.name))
        is_another_clip = record and record.content and clip.content in known_contents
        return record if record and not is_another_clip and is_edit_of(clip, record) else None

    by_content = defaultdict(list)
    for record in records.values():
        if record.content:
            by_content[record.content].append(record)
    waiting = sorted(clips, key=lambda clip: (-clip.size, len(clip.name)))
    for find in (unchanged, moved, edited):
        waiting = [clip for clip in waiting if not claim(clip, find(clip))]

    originals = {clip.content: clip for clip in result.listed if clip.content}
    instances = defaultdict(list)
    for clip in result.listed:
        instances[clip.identity.instance].append(clip)
    for clip in waiting:
        gone, original = deleted_places.get(coded_name(clip.name)), originals.get(clip.content)
        if original is None and clip.identity.instance and len(instances[clip.identity.instance]) < _MAX_COPIES:
            original = next((one for one in instances[clip.identity.instance] if _is_cut_from(root, clip, one)), None)
        if (
            original
            and original not in result.listed
            and not clip.identity.patient
            and "" != clip.top != original.top != ""
        ):
            result.disputed |= {clip, original}
            result.new.append(clip)
        elif original:
            result.copies[clip] = original
        elif clip.content in deleted_contents or (gone and is_edit_of(clip, gone)):
            result.deleted.append(clip)
        else:
            result.new.append(clip)
            instances[clip.identity.instance].append(clip)
            if clip.content:
                originals[clip.content] = clip
    result.new.sort(key=lambda clip: clip.name)
    taken = {coded_name(clip.name) for clip in (*result.listed, *result.new, *result.copies, *result.deleted)}
    relisted = {(coded_name(clip.name), clip.content) for clip in result.listed}
    result.absent = [one for one in records.values() if one.place not in taken]
    result.absent += [one for one in deleted if (one.place, one.content) not in relisted]
    return result


def _is_cut_from(root: Path, part: FoundClip, whole: FoundClip) -> bool:
    """Whether one file is an interrupted copy of the other. A shared UID proves nothing: anonymisers repeat them."""
    if part.size < whole.size:
        with suppress(OSError), (root / part.name).open("rb") as first, (root / whole.name).open("rb") as second:
            return all(chunk == second.read(len(chunk)) for chunk in iter(lambda: first.read(_CHUNK_BYTES), b""))
    return False
