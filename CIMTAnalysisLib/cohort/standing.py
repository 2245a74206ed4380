"""Which of the readers' decisions holds for a clip.

A decision belongs to a picture and a site, whatever the file is called, and the latest one holds. Where it cannot hold
as it stands, it is outdated, and the clip waits for a reader.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.cohort.manifest.anatomy import ShownSegment, Site
from CIMTAnalysisLib.cohort.manifest.entries import Entry
from CIMTAnalysisLib.cohort.storage.decisions import Action, Decision
from CIMTAnalysisLib.cohort.storage.fingerprints import Fingerprint, Miniatures
from CIMTAnalysisLib.cohort.storage.folder import REPLACEMENTS, write_record
from CIMTAnalysisLib.cohort.storage.history import Replacement, ReplacementHistory, read_replacements
from CIMTAnalysisLib.cohort.storage.measurements import Measurement
from CIMTAnalysisLib.cohort.storage.names import code_of, digest
from CIMTAnalysisLib.cohort.storage.store import MeasurementStore


@dataclass(frozen=True)
class Standing:
    decision: Decision | None = None
    outdated: Decision | None = None
    reason: str = ""
    """Why `outdated` no longer holds, in words for the reader."""


UNDECIDED = Standing()


class DecisionIndex:
    """The decisions outside audits, arranged so that those about a picture are found at once."""

    def __init__(self, decisions: Iterable[Decision], replacements: Iterable[Replacement]) -> None:
        self.decisions = [decision for decision in decisions if not decision.sitting]
        self._order = {decision.id: place for place, decision in enumerate(self.decisions)}
        self._by_digest: dict[str, list[Decision]] = defaultdict(list)
        self._by_file: dict[str, list[Decision]] = defaultdict(list)
        self._by_successor: dict[str, list[Decision]] = defaultdict(list)
        for decision in self.decisions:
            self._by_file[code_of(decision.file)].append(decision)
            for key in filter(None, (decision.picture.content, decision.picture.pixels)):
                self._by_digest[key].append(decision)
        for one in replacements:
            if one.decision in self._order:
                self._by_successor[one.content].append(self.decisions[self._order[one.decision]])

    def about(self, picture: Fingerprint) -> list[Decision]:
        if picture.content not in self._by_digest and picture.pixels not in self._by_digest:
            return []
        found = (*self._by_digest.get(picture.content, ()), *self._by_digest.get(picture.pixels, ()))
        return [decision for decision in found if decision.picture.is_same(picture)]

    def about_predecessors(self, code: str, content: str) -> list[Decision]:
        """The decisions that were made under this name, or about files that this content has replaced."""
        return [*self._by_file.get(code, ()), *self._by_successor.get(content, ())]

    def latest(self, decisions: Collection[Decision]) -> Decision | None:
        return max(decisions, key=lambda decision: self._order[decision.id]) if decisions else None


class Standings:
    """Works out the standing of every clip. It remembers which pictures look alike, since comparing them is slow."""

    def __init__(self, store: MeasurementStore) -> None:
        self._store = store
        self._pictures: list[Fingerprint] = []
        self._miniatures: Miniatures | None = None
        self._lookalikes: dict[str, list[Fingerprint]] = {}

    def of(self, clips: Sequence[tuple[Entry, Measurement | None]], index: DecisionIndex) -> list[Standing]:
        if not index.decisions:
            return [UNDECIDED] * len(clips)
        pictures = [measurement.picture if measurement else Fingerprint() for _, measurement in clips]
        if pictures != self._pictures:
            self._pictures, self._miniatures, self._lookalikes = pictures, None, {}
        own = list(map(index.about, pictures))
        listed_as: dict[str, set[ShownSegment]] = defaultdict(set)
        for (entry, _), decisions in zip(clips, own, strict=True):
            for decision in decisions:
                listed_as[decision.id].add(entry.segment)
        similar: dict[str, list[Decision]] = defaultdict(list)
        for decision in index.decisions:
            if decision.action is Action.REJECT or decision.id not in listed_as:
                for picture in self._resembling(decision):
                    similar[picture.pixels].append(decision)

        def concern(site: Site, decisions: Iterable[Decision]) -> list[Decision]:
            """A picture shows one side, so a corrected side changes nothing. Nor does relabelling its only segment."""
            return [
                one
                for one in decisions
                if one.site.wall == site.wall
                and (one.site.segment is site.segment or one.site.segment not in listed_as.get(one.id, ()))
            ]

        standings = []
        for (entry, measurement), picture, decisions in zip(clips, pictures, own, strict=True):
            alike, earlier = (
                similar.get(picture.pixels, ()),
                index.about_predecessors(code_of(entry.file), picture.content),
            )
            if not (decisions or alike or earlier):
                standings.append(UNDECIDED)
                continue
            decisions, alike, earlier = (concern(entry.site, group) for group in (decisions, alike, earlier))
            # Once a reader has seen this very picture, only a later rejection of its likeness can overrule that.
            alike = [one for one in alike if not decisions or one.action is Action.REJECT]
            latest = index.latest(decisions + alike) or index.latest(earlier)
            if latest is None:
                standings.append(UNDECIDED)
            elif latest in decisions:
                reason = "" if latest.action is Action.REJECT else why_void(latest, entry.site, measurement)
                standings.append(Standing(outdated=latest, reason=reason) if reason else Standing(latest))
            elif latest in alike and latest.action is Action.REJECT:
                still_there = Standing(outdated=latest, reason="It looks the same as a clip that a reader rejected.")
                standings.append(still_there if latest.id in listed_as else Standing(latest))
            else:
                standings.append(
                    Standing(outdated=latest, reason="Its picture has changed since a reader decided on it.")
                )
        return standings

    def _resembling(self, decision: Decision) -> list[Fingerprint]:
        if decision.id not in self._lookalikes:
            picture = decision.picture
            if not picture.shape:  # Release 0.1.0 stored no miniature, but a later run may have.
                picture = next((one.picture for one in self._store.find(pixels=picture.pixels)), picture)
            self._miniatures = self._miniatures or Miniatures(self._pictures)
            self._lookalikes[decision.id] = self._miniatures.resembling(picture)
        return self._lookalikes[decision.id]


def why_void(decision: Decision, site: Site, measurement: Measurement | None) -> str:
    """Why an acceptance of this same picture no longer holds, or nothing if it does. New models do not void it."""
    if measurement is None or not measurement.was_read:
        return "Its file could not be read."
    automatic, approved = measurement.summary, decision.summary
    # Release 0.1.0 measured the CCA whatever the clip's segment, so the approved result's own segment counts too.
    if decision.site.segment is not site.segment or (approved and approved.segment != automatic.segment):
        return "Its segment has changed since a reader accepted it."
    if approved is None:
        # Release 0.1.0 kept accepted contours only in its store. If that was lost, the same value must come out again.
        agrees = math.isclose(automatic.imt_mean_mm or 0, decision.imt_mean_mm or 0, abs_tol=0.001)
        return "" if agrees else "The contours that a reader accepted were not kept."
    # A reader may have chosen the very protocol or spacing that the study has taken up since.
    protocols = decision.protocol, decision.options and decision.options.protocol
    if site.segment is ShownSegment.CCA and measurement.options.protocol not in protocols:
        return "The protocol has changed since a reader accepted it."
    if not any(_same_scale(automatic.spacing_mm, then) for then in (decision.spacing_mm, approved.spacing_mm)):
        return "Its calibration has changed since a reader accepted it."
    return ""


def note_replacements(
    folder: Path, store: MeasurementStore, decisions: Iterable[Decision], files: Mapping[str, tuple[Path, str]]
) -> None:
    """Record each file that has taken a decided one's place, so that it keeps waiting if it is renamed afterwards.

    `files` gives the path and the content digest for each name of the manifest.
    """
    known, before = read_replacements(folder), store.places()
    index, found, now = DecisionIndex(decisions, known), set(known), dict[str, str]()
    for file, (path, content) in files.items():
        if not content:
            continue
        # The name survives a move of the whole study, and the path a change of manifest.
        code = code_of(file)
        places = code, digest(str(path.resolve()))
        now |= {place: content for place in places if before.get(place) != content}
        decided = index.about_predecessors(code, "")
        for old in {before.get(place, content) for place in places} - {content}:
            picture = next((one.picture for one in store.find(content=old)), Fingerprint(old))
            decided += index.about(picture) + index.about_predecessors("", old)
        found |= {Replacement(content, one.id) for one in decided if one.picture.content != content}
    if len(found) > len(known):
        write_record(folder / REPLACEMENTS, ReplacementHistory((*known, *found.difference(known))))
    store.note_places(now)


def _same_scale(first: Spacing | None, second: Spacing | None) -> bool:
    """Within a thousandth, which is less than a micrometre of IMT."""
    if first is None or second is None:
        return first == second
    return all(math.isclose(one, other, rel_tol=1e-3) for one, other in zip(first, second, strict=True))
