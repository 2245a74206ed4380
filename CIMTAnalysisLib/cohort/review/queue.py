"""Queues of clips for a reader, and the decisions on them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.cohort.items import Item, with_additions
from CIMTAnalysisLib.cohort.review.case import Case, case_of
from CIMTAnalysisLib.cohort.storage.decisions import Action, Decision
from CIMTAnalysisLib.cohort.storage.drafts import DRAFTS, Draft, draft_paths, write_draft
from CIMTAnalysisLib.cohort.storage.folder import read_record
from CIMTAnalysisLib.cohort.storage.measurements import overlay_of, same_contours
from CIMTAnalysisLib.cohort.storage.names import digest
from CIMTAnalysisLib.cohort.study import Cohort
from CIMTAnalysisLib.cohort.tables.visits import baseline_of, visits_of
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import NO_CORRECTIONS, Corrections, Options, Result, Status
from CIMTAnalysisLib.report.html import worst_first


class Review:
    """A reader's way through a queue of clips. Each decision is on disk, and in the tables, before its call returns.

    `Review.worst_first` and `Review.audit` make the usual queues.

    Parameters
    ----------
    cohort : Cohort
        The study.
    reader : str
        The reader's name, which is saved with each decision.
    files : iterable of str
        The clips to go through, as keys of `cohort.items`.
    sitting : str, optional
        An audit's seed and round. `audit` sets it.
    from_scratch : bool, optional
        Whether an audit asks for tracing without automatic curves. `audit` sets it.

    Examples
    --------
    >>> review = Review.worst_first(Cohort("study"), "Ann")
    >>> while case := review.case:
    ...     if input(f"Accept {case.title}? ") == "y":
    ...         review.accept(case.result)
    ...     else:
    ...         review.reject("The wall is out of plane.")
    """

    def __init__(
        self, cohort: Cohort, reader: str, files: Iterable[str], *, sitting: str = "", from_scratch: bool = False
    ) -> None:
        if not reader.strip():
            raise CimtError("Give the reader's name: each decision is saved with it.", "options")
        self.cohort, self.reader, self.position = cohort, reader.strip(), 0
        self._files, self._sitting, self.from_scratch = list(files), sitting, from_scratch
        self._made: list[tuple[int, Decision]] = []
        self._case: Case | None = None
        self.drafted: set[str] = set()
        """The files that were corrected in this queue, and not decided on."""
        self.writes_tables = not sitting
        """Whether each decision updates the tables. If not, the caller must keep them and the cohort up to date."""

    @classmethod
    def worst_first(cls, cohort: Cohort, reader: str, everything: bool = False) -> "Review":
        """The clips that need a reader, the most doubtful first.

        Parameters
        ----------
        cohort : Cohort
            The study.
        reader : str
            The reader's name. Clips that this reader has corrected but not accepted are always in the queue.
        everything : bool, optional
            Take every undecided clip. By default, only those with status `review` or `refused`, or with an outdated
            decision, are taken.

        Returns
        -------
        Review
        """
        cohort.refresh()
        drafts = set(cohort.folder.glob(f"{DRAFTS}/*"))
        waiting = [
            (worst_first(headline.status, headline.quality), file)
            for file, item in cohort.items.items()
            if (headline := item.headline) and item.measurement and item.measurement.was_read
            if not (item.set_aside or item.rejected)
            if (not item.decision and (everything or item.waiting or headline.status is not Status.MEASURED))
            or (
                drafts and drafts.intersection(draft_paths(cohort.folder, reader, item.measurement.picture, item.entry))
            )
        ]
        return cls(cohort, reader, [file for _, file in sorted(waiting)])

    @classmethod
    def audit(
        cls, cohort: Cohort, reader: str, seed: int = 1, count: int = 20, round: int = 1, from_scratch: bool = False
    ) -> "Review":
        """A blind reading of a random sample of CCA far walls, for agreement figures. It changes no table.

        Parameters
        ----------
        cohort : Cohort
            The study.
        reader : str
            The reader's name. Clips that this reader has done in this round are left out.
        seed : int, optional
            The same seed gives every reader and every round the same clips.
        count : int, optional
            The number of clips in the sample.
        round : int, optional
            Raise it to read the same sample again.
        from_scratch : bool, optional
            Show no automatic curves, and ask the reader to trace each frame.

        Returns
        -------
        Review
        """
        cohort.refresh()
        sitting = f"{seed}:{round}"
        done = {
            one.picture.pixels
            for one in cohort.decisions()
            if (one.reader.casefold(), one.sitting, one.from_scratch)
            == (reader.strip().casefold(), sitting, from_scratch)
        }
        sample = _sample(list(cohort.items.values()), seed, count)
        files = [item.entry.name for item in sample if item.measurement and item.measurement.picture.pixels not in done]
        files.sort(key=lambda file: digest(sitting, file))
        return cls(cohort, reader, files, sitting=sitting, from_scratch=from_scratch)

    @property
    def total(self) -> int:
        """The number of clips in the queue. `position` counts those that are behind."""
        return len(self._files)

    @property
    def can_undo(self) -> bool:
        """Whether this queue has a decision to withdraw."""
        return bool(self._made)

    @property
    def case(self) -> Case | None:
        """The clip to decide on, or None at the end. It stays as it was first shown, whatever a run does meanwhile."""
        while self._case is None and self.position < self.total:
            if (case := self._case_at(self.position)) is None:
                self.position += 1
            self._case = case
        return self._case

    @property
    def next_case(self) -> Case | None:
        """The clip that follows `case`, so that it can be read ahead."""
        return self._case_at(self.position + 1) if self.position + 1 < self.total else None

    def baseline(self) -> Case | None:
        """The clip of the same site at the subject's baseline visit, if there is one."""
        if self._sitting or self.case is None:
            return None
        entry = self.case.entry
        visit = baseline_of(visits_of(self.cohort.by_subject()[entry.subject]))
        alike = [one for one in visit.items if one.entry.site == entry.site] if visit else []
        usable = [one for one in alike if one.imt_mean_mm is not None and not one.rejected]
        if not usable or any(one.entry.name == entry.name for one in alike):
            return None
        return case_of(self.cohort, min(usable, key=lambda one: (one.entry.angle != entry.angle, bool(one.exclusion))))

    def keep(self, options: Options, corrections: Corrections) -> None:
        """Save this reader's work on the clip, without deciding on it. It changes no table."""
        case = self._open_case()
        write_draft(self._draft_paths(case)[0], Draft(corrections, options, case.measurement.options))
        self.drafted.add(case.entry.name)

    def draft(self) -> tuple[Options, Corrections] | None:
        """What `keep` last saved for this picture. Accepting the clip removes it."""
        case = self._open_case()
        if (path := next(filter(Path.is_file, self._draft_paths(case)), None)) is None:
            return None
        draft = read_record(Draft, path, "Delete it, and correct the clip again")
        then, now = draft.measured_with, case.measurement.options
        still_apply = (then.protocol, then.spacing_mm, then.tick_mm) == (now.protocol, now.spacing_mm, now.tick_mm)
        options = with_additions(draft.options, case.options) if still_apply else case.options
        return replace(options, models=case.options.models), draft.corrections

    def accept(
        self,
        result: Result,
        corrections: Corrections = NO_CORRECTIONS,
        options: Options | None = None,
        clip: Clip | None = None,
    ) -> None:
        """Approve a result for the present clip, and go on to the next.

        Parameters
        ----------
        result : Result
            The result that the reader sees: `case.result`, or what `Analyzer.run` gave for the corrections. Unless it
            has the automatic contours, it is saved as a correction.
        corrections : Corrections, optional
            The edits that led to it.
        options : Options, optional
            The options that it was measured with, if they are not `case.options`.
        clip : Clip, optional
            The clip, if it is already in memory. Otherwise it is read again to draw a correction's overlay.

        Raises
        ------
        CimtError
            If the result has no value, or was measured with other models than the study's.
        """
        case = self._open_case()
        corrections = corrections or (case.corrections if result is case.result else NO_CORRECTIONS)
        if result.imt_mean_mm is None:
            raise CimtError(
                "There is no value to accept. Place the ROI or trace the wall, or reject the clip.", "review"
            )
        if (result.segment, result.wall) != (case.measurement.options.segment, case.measurement.options.wall):
            advice = "Go back to that site, or change the clip's row in the manifest"
            site = f"{case.entry.wall} wall of the {case.entry.segment}"
            raise CimtError(f"This clip is listed for the {site}. {advice}.", "review")
        if self.from_scratch and {frame.index for frame in result.frames} - {one.frame for one in corrections.tracings}:
            raise CimtError("This audit asks for tracing from scratch. Draw both curves on each frame.", "review")
        automatic, earlier = self.cohort.automatic_result(case.measurement), case.decision
        approved = earlier.result if earlier and corrections == case.corrections else None
        if earlier and approved and same_contours(result, approved):
            # The approved contours may come from earlier models, and are confirmed as they are.
            decision = self._decision(earlier.action, corrections=earlier.corrections, options=earlier.options)
            self._save(decision.approving(approved, earlier.overlay))
        elif not result.corrected and same_contours(result, automatic):
            self._save(self._decision(Action.ACCEPT, options=case.options).approving(automatic, case.measurement.key))
        elif result.models_version != automatic.models_version:
            raise CimtError("This result comes from other models than the study's. Open the clip again.", "pinned")
        else:
            decision = self._decision(Action.CORRECT, corrections=corrections, options=options or case.options)
            overlay = None if self._sitting else overlay_of(clip or case.read(), result)
            self._save(decision.approving(result, decision.id), overlay)

    def reject(self, note: str = "") -> None:
        """Keep the present clip out of its subject's values until a reader decides otherwise, and go on to the next.

        Parameters
        ----------
        note : str, optional
            The reason, which appears in `clips.csv`.
        """
        self._save(self._decision(Action.REJECT, note=note))

    def skip(self) -> None:
        """Go on to the next clip without deciding."""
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
            self._update_tables(matters_now=True)
        finally:
            self._take_back(last)

    def _take_back(self, last: Decision) -> None:
        case, result = self.case, last.result if last.action is Action.CORRECT else None
        if case and result and last.picture.is_same(case.measurement.picture):
            options = replace(last.options or case.options, models=case.options.models)
            corrections, result = last.corrections or NO_CORRECTIONS, replace(result, source=case.title)
            self._case = replace(case, corrections=corrections, options=options, result=result)
            self.keep(options, corrections)

    def _draft_paths(self, case: Case) -> list[Path]:
        picture = case.measurement.picture
        return draft_paths(self.cohort.folder, self.reader, picture, case.entry, self._sitting, self.from_scratch)

    def _case_at(self, position: int) -> Case | None:
        item = self.cohort.items.get(self._files[position])
        if not (item and item.measurement and item.measurement.was_read):
            return None
        return self._blind(item, position) if self._sitting else case_of(self.cohort, item)

    def _blind(self, item: Item, position: int) -> Case:
        case = case_of(self.cohort, Item(item.entry, item.measurement))
        # A blood pressure could tell the reader whose clip it is.
        case = replace(case, options=replace(case.options, every_frame=False, blood_pressure_mmhg=None))
        title = f"Audit clip {position + 1} of {self.total}"
        if self.from_scratch or case.result is None:
            frames = tuple(frame.index for frame in case.measurement.summary.frames)
            return replace(case, title=title, blind=True, result=None, corrections=Corrections(frames=frames))
        return replace(case, title=title, blind=True, result=replace(case.result, source=title, tracked_frames=()))

    def _open_case(self) -> Case:
        if self.case is None:
            raise CimtError("The queue is finished.", "review")
        return self.case

    def _decision(self, action: Action, **details: Any) -> Decision:
        case = self._open_case()
        seen = case.measurement
        decision = Decision(
            action,
            case.file,
            self.reader,
            seen.picture,
            case.entry.site,
            seen.options.protocol,
            seen.summary.spacing_mm,
            seen.summary.imt_mean_mm,
        )
        return replace(decision, sitting=self._sitting, from_scratch=self.from_scratch, **details)

    def _save(self, decision: Decision, overlay: bytes | None = None) -> None:
        case = self._open_case()
        self.cohort.record(decision, overlay)
        for path in self._draft_paths(case) if decision.action is not Action.REJECT else ():
            with suppress(OSError):  # A draft that stays behind only repeats the decision.
                path.unlink()
        self.drafted.discard(case.entry.name)
        self._made.append((self.position, decision))
        self._move(self.position + 1)
        following = self._case_at(self.position) if self.position < self.total and not self.writes_tables else None
        self._update_tables(matters_now=following is not None and _are_related(case, following))

    def _move(self, position: int) -> None:
        self.position, self._case = position, None

    def _update_tables(self, matters_now: bool) -> None:
        """Whoever else writes the tables also refreshes the cohort, unless the next clip needs that at once."""
        try:
            if self.writes_tables:
                self.cohort.publish()
            elif matters_now:
                self.cohort.refresh()
        except CimtError as error:
            raise CimtError(f"The decision is saved, but the tables are behind. {error}", "tables") from error


def _are_related(decided: Case, other: Case) -> bool:
    """Whether a decision can change how another clip is shown: as its baseline, or because both are one picture."""
    same_site = (decided.entry.subject, decided.entry.site) == (other.entry.subject, other.entry.site)
    return same_site or decided.measurement.picture.resembles(other.measurement.picture)


def _sample(items: Sequence[Item], seed: int, count: int) -> list[Item]:
    """Random arteries, each with one clip from every visit, so that rescans come in pairs. Decisions play no part."""
    arteries: dict[tuple[str, str], dict[tuple[str, str], Item]] = defaultdict(dict)
    for item in sorted(items, key=lambda item: digest(seed, item.entry.file)):
        if item.is_primary and item.entry.subject and item.automatic and item.automatic.frames:
            arteries[item.entry.subject, item.entry.side].setdefault((item.entry.visit, item.study_date), item)
    order = sorted(arteries, key=lambda artery: digest(seed, *map(str, artery)))
    return [item for artery in order for item in arteries[artery].values()][: max(count, 0)]
