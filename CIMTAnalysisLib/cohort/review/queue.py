"""A reader's way through a queue of clips."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.cohort.items import Item
from CIMTAnalysisLib.cohort.review.case import Case, case_of
from CIMTAnalysisLib.cohort.storage.decisions import Action, Decision
from CIMTAnalysisLib.cohort.storage.drafts import Draft, draft_name, draft_names, drop_draft, read_draft, write_draft
from CIMTAnalysisLib.cohort.storage.measurements import look_alike, overlay_of
from CIMTAnalysisLib.cohort.storage.names import digest
from CIMTAnalysisLib.cohort.study import Cohort
from CIMTAnalysisLib.cohort.tables.visits import visits_of
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import NO_CORRECTIONS, Corrections, Options, Result, Status
from CIMTAnalysisLib.report.html import worst_first


class Review:
    """Each decision is on disk, and in the tables, before its call returns."""

    def __init__(
        self, cohort: Cohort, reader: str, files: Iterable[str], sitting: str = "", from_scratch: bool = False
    ) -> None:
        if not reader.strip():
            raise CimtError("Give the reader's name: each decision is saved with it.", "options")
        self.cohort, self.reader, self.position = cohort, reader.strip(), 0
        self._files, self._sitting, self.from_scratch = list(files), sitting, from_scratch
        self._made: list[tuple[int, Decision]] = []
        self._case: Case | None = None
        self.drafted: set[str] = set()
        """The files that were corrected in this queue, and not decided on."""
        if not sitting:
            cohort.prepare()  # so that the first decision is as quick as the rest

    @classmethod
    def worst_first(cls, cohort: Cohort, reader: str, everything: bool = False) -> "Review":
        """Undecided clips that are doubtful or refused, or whose decision is outdated; or else all undecided ones.

        So that none is forgotten, a clip that this reader has corrected and not accepted is in either queue.
        """
        cohort.refresh()
        drafts = draft_names(cohort.folder)
        waiting = [
            (worst_first(result), file)
            for file, item in cohort.items.items()
            if (result := item.result) and item.measurement and _can_open(item) and not item.rejected
            if (not item.decision and (everything or item.outdated or result.status is not Status.MEASURED))
            or (drafts and draft_name(reader, item.measurement) in drafts)
        ]
        return cls(cohort, reader, [file for _, file in sorted(waiting)])

    @classmethod
    def audit(
        cls, cohort: Cohort, reader: str, seed: int = 1, count: int = 20, round: int = 1, from_scratch: bool = False
    ) -> "Review":
        """The same seed gives every reader and round the same clips, less those that this reader has done."""
        cohort.refresh()
        sitting = f"{seed}:{round}"
        done = {
            (one.file, one.contours)
            for one in cohort.decisions()
            if (one.reader.casefold(), one.sitting, one.from_scratch)
            == (reader.strip().casefold(), sitting, from_scratch)
        }
        sample = _sample(list(cohort.items.values()), seed, count)
        files = [
            item.entry.file
            for item in sample
            if item.measurement and (item.entry.file, item.measurement.contours) not in done
        ]
        return cls(cohort, reader, sorted(files, key=lambda file: digest(sitting, file)), sitting, from_scratch)

    @property
    def total(self) -> int:
        return len(self._files)

    @property
    def can_undo(self) -> bool:
        return bool(self._made)

    @property
    def case(self) -> Case | None:
        """None at the end. It stays as first shown, whatever a run does meanwhile."""
        while self._case is None and self.position < self.total:
            item = self.cohort.items.get(self._files[self.position])
            if item and item.measurement and item.measurement.pixels:
                self._case = self._blind(item) if self._sitting else case_of(self.cohort, item)
            else:
                self.position += 1
        return self._case

    def baseline(self) -> Case | None:
        """The same view at the subject's first visit."""
        if self._sitting or self.case is None or (item := self.cohort.items.get(self.case.file)) is None:
            return None
        entry = item.entry
        first = visits_of(self.cohort.by_subject()[entry.subject])[0].items
        alike = [one for one in first if (one.entry.side, one.entry.segment) == (entry.side, entry.segment)]
        usable = [one for one in alike if one.imt_mean_mm is not None and not one.rejected]
        if item in first or not usable:
            return None
        return case_of(self.cohort, min(usable, key=lambda one: (one.entry.angle != entry.angle, bool(one.exclusion))))

    def keep(self, options: Options, corrections: Corrections) -> None:
        """Save this reader's work on the clip, without deciding on it. It changes no table."""
        case = self._open_case()
        write_draft(self.cohort.folder, self._draft_name(case), Draft(corrections, options, case.measurement.options))
        self.drafted.add(case.file)

    def draft(self) -> tuple[Options, Corrections] | None:
        """What `keep` last saved for this picture, until the clip is accepted."""
        case = self._open_case()
        if (draft := read_draft(self.cohort.folder, self._draft_name(case))) is None:
            return None
        options = draft.options if draft.measured_with == case.measurement.options else case.options
        return replace(options, models=case.options.models), draft.corrections

    def accept(
        self,
        result: Result,
        corrections: Corrections = NO_CORRECTIONS,
        options: Options | None = None,
        clip: Clip | None = None,
    ) -> None:
        """Take the result that is on screen. Unless it has the automatic contours, it is saved as a correction."""
        case = self._open_case()
        corrections = corrections or (case.corrections if result is case.result else NO_CORRECTIONS)
        if result.imt_mean_mm is None:
            raise CimtError(
                "There is no value to accept. Place the ROI or trace the wall, or reject the clip.", "review"
            )
        if self.from_scratch and {frame.index for frame in result.frames} - {one.frame for one in corrections.tracings}:
            raise CimtError("This audit asks for tracing from scratch. Draw both curves on each frame.", "review")
        decision = replace(self._decision(Action.ACCEPT, case), imt_mean_mm=result.imt_mean_mm)
        overlay = None
        if result.corrected or not look_alike(result, self.cohort.automatic_result(case.measurement)):
            if result.models_version != case.measurement.summary.models_version:
                raise CimtError("The models have changed since this cohort was measured. Start a new run.", "pinned")
            decision = replace(
                decision,
                action=Action.CORRECT,
                corrections=corrections,
                options=options or case.options,
                result=replace(result, source=case.file, tracked_frames=()),
            )
            overlay = None if self._sitting else overlay_of(clip or case.read(), result)
        self._save(decision, overlay)

    def reject(self, note: str = "") -> None:
        self._save(replace(self._decision(Action.REJECT, self._open_case()), note=note))

    def skip(self) -> None:
        self._move(min(self.position + 1, self.total))

    def undo(self) -> None:
        """Withdraw the last decision, and go back to its clip with the corrections as they were left."""
        if not self._made:
            raise CimtError("There is no decision to undo.", "review")
        position, last = self._made[-1]
        self.cohort.record(Decision(Action.UNDO, last.file, self.reader, sitting=last.sitting, undoes=last.id))
        self._made.pop()
        self._move(position)
        try:
            self._follow()
        finally:
            self._take_back(last)

    def _take_back(self, last: Decision) -> None:
        if (case := self.case) and last.result and (case.file, case.measurement.contours) == (last.file, last.contours):
            result = replace(last.result, source=case.title)
            self._case = replace(
                case,
                corrections=last.corrections or NO_CORRECTIONS,
                options=last.options or case.options,
                result=result,
            )
            self.keep(self._case.options, self._case.corrections)

    def _draft_name(self, case: Case) -> str:
        return draft_name(self.reader, case.measurement, self._sitting, self.from_scratch)

    def _blind(self, item: Item) -> Case:
        case = case_of(self.cohort, Item(item.entry, item.measurement))
        # Blood pressures tell subjects apart.
        case = replace(case, options=replace(case.options, every_frame=False, blood_pressure_mmhg=None))
        title = f"Audit clip {self.position + 1} of {self.total}"
        if self.from_scratch or case.result is None:
            frames = tuple(frame.index for frame in case.measurement.summary.frames)
            return replace(case, title=title, blind=True, result=None, corrections=Corrections(frames=frames))
        return replace(case, title=title, blind=True, result=replace(case.result, source=title, tracked_frames=()))

    def _open_case(self) -> Case:
        if self.case is None:
            raise CimtError("The queue is finished.", "review")
        return self.case

    def _decision(self, action: Action, case: Case) -> Decision:
        seen = case.measurement
        return Decision(
            action,
            case.file,
            self.reader,
            pixels=seen.pixels,
            contours=seen.contours,
            automatic_imt_mean_mm=seen.summary.imt_mean_mm,
            sitting=self._sitting,
            from_scratch=self.from_scratch,
        )

    def _save(self, decision: Decision, overlay: bytes | None = None) -> None:
        self.cohort.record(decision, overlay)
        if decision.action is not Action.REJECT:
            with suppress(OSError):  # A draft that stays behind only repeats the decision.
                drop_draft(self.cohort.folder, self._draft_name(self._open_case()))
        self.drafted.discard(decision.file)
        self._made.append((self.position, decision))
        self._move(self.position + 1)
        self._follow()

    def _move(self, position: int) -> None:
        self.position, self._case = position, None

    def _follow(self) -> None:
        try:
            if not self._sitting:
                self.cohort.publish()
        except CimtError as error:
            raise CimtError(f"The decision is saved, but the tables are behind. {error}", "tables") from error


def _can_open(item: Item) -> bool:
    return item.measurement is not None and bool(item.measurement.pixels) and not item.set_aside


def _sample(items: Sequence[Item], seed: int, count: int) -> list[Item]:
    """Random arteries, each with one clip from every visit, so that rescans come in pairs. Decisions play no part."""
    arteries: dict[tuple[str, str], dict[tuple[str, str], Item]] = defaultdict(dict)
    for item in sorted(items, key=lambda item: digest(seed, item.entry.file)):
        if item.measurement and item.measurement.summary.frames and not item.set_aside:
            arteries[item.entry.subject, item.entry.side].setdefault((item.entry.visit, item.study_date), item)
    order = sorted(arteries, key=lambda artery: digest(seed, *map(str, artery)))
    return [item for artery in order for item in arteries[artery].values()][: max(count, 0)]
