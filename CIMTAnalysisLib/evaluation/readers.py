"""Scores that need no model set: readers and other methods are compared with the reference and with each other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from statistics import fmean

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.evaluation.cubs import TracedFolder
from CIMTAnalysisLib.evaluation.labelled import BulbLabel
from CIMTAnalysisLib.evaluation.scores import Score, ScoredTask
from CIMTAnalysisLib.evaluation.scoring import distance_mm
from CIMTAnalysisLib.evaluation.walls import compare_walls, mean_wall
from CIMTAnalysisLib.pipeline import Status
from CIMTAnalysisLib.report.readers import Reading


def tracing_scores(folder: TracedFolder) -> Iterator[Score]:
    """Compare each reader or method with the reference, and the reference reader's repeats with each other."""
    for picture in folder.carotids:
        for reader in folder.readers:
            walls = list(picture.tracings.get(reader, {}).values())
            if reader == folder.reference_reader:
                for first, second in combinations(walls, 2):
                    values = compare_walls(second, first, picture.spacing_mm)
                    yield Score(reader, ScoredTask.WITHIN_READER, picture.id, picture.subject, **values)
            elif wall := mean_wall(walls):
                values = compare_walls(wall, picture.reference, picture.spacing_mm)
                yield Score(reader, ScoredTask.READER, picture.id, picture.subject, **values)
            else:
                values = {"status": Status.REFUSED, "reason_codes": "not_traced", "right_wall": False}
                yield Score(reader, ScoredTask.READER, picture.id, picture.subject, **values)


def second_pass_scores(
    name: str, first: Mapping[str, BulbLabel], second: Mapping[str, BulbLabel], spacing_mm: Spacing
) -> Iterator[Score]:
    """Score a second set of bulb labels against the first. A label of `unsure` counts as a refusal."""
    for picture, (subject, truth) in first.items():
        if truth.bulb_in_view is None or picture not in second:
            continue
        answer = second[picture].truth
        row = Score(
            name,
            ScoredTask.READER,
            picture,
            subject,
            bulb_in_view=truth.bulb_in_view,
            bulb_found=bool(answer.bulb_px),
        )
        if answer.bulb_in_view is None:
            row = replace(row, status=Status.REFUSED, reason_codes="unsure")
        elif answer.bulb_px and truth.bulb_px:
            row = replace(row, bulb_error_mm=distance_mm(answer.bulb_px, truth.bulb_px, spacing_mm))
        yield row


def agreement_scores(readings: Iterable[Reading], software: str) -> Iterator[Score]:
    """Pair the readings within a reader, between readers and between visits.

    `readings` are in order of visit. `software` is the reader's name under which the automatic values stand.
    """

    def row(task: ScoredTask, method: str, first: Sequence[Reading], second: Sequence[Reading]) -> Score:
        by_people = [reading.from_scratch for reading in (*first, *second) if reading.reader != software]
        # Readers who accept the same automatic curves agree exactly, so such pairs are kept apart from tracings.
        group = "" if not by_people else "from scratch" if all(by_people) else "assisted"
        before_mm, after_mm = (fmean(reading.value_mm for reading in some) for some in (first, second))
        return Score(method, task, second[0].clip, second[0].subject, group, imt_mm=after_mm, reference_mm=before_mm)

    clips: dict[str, dict[str, list[Reading]]] = defaultdict(lambda: defaultdict(list))
    for reading in readings:
        clips[reading.clip][reading.reader].append(reading)
    arteries: dict[tuple[str, ...], dict[str, list[Reading]]] = defaultdict(lambda: defaultdict(list))
    for by_reader in clips.values():
        best = {}
        for reader in sorted(by_reader, key=lambda name: (name == software, name)):
            # Prefer a tracing from scratch, then an audit, then the earliest sitting.
            first, *others = sorted(by_reader[reader], key=lambda one: (not one.from_scratch, not one.audit))
            if others:
                earlier, later = sorted([first, others[0]], key=by_reader[reader].index)
                yield row(ScoredTask.WITHIN_READER, reader, [earlier], [later])
            best[reader] = first
            arteries[reader, first.subject, first.side][first.visit].append(first)
        for one, other in combinations(best, 2):
            yield row(ScoredTask.BETWEEN_READERS, f"{other} against {one}", [best[one]], [best[other]])
    for (reader, *_), visits in arteries.items():
        for before, after in pairwise(visits.values()):
            yield row(ScoredTask.RESCAN, reader, before, after)
