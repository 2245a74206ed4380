"""Values and changes by visit, for all subjects and for the groups that each column of the manifest makes.

A subject counts once in each figure, however many rows it has there.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.report.html import words
from CIMTAnalysisLib.report.html.rows import StudyFacts
from CIMTAnalysisLib.report.rows import Row

VALUE, CHANGE, RATE = "imt_mean_mm", "imt_change_mm", "imt_change_mm_per_year"
COMPOSITES = {"imt_composite_max_mm": "Mean maximum of all sites, mm", "plaque_area_mm2": "Total plaque area, mm²"}
# A study with more visit labels than this names its visits by date or by scan, so they are numbered instead.
MAX_VISIT_LABELS = 24
# A column of text with more values than this holds remarks or identifiers, which make no groups.
MAX_GROUPS = 60
# A column of numbers with no more values than this holds codes, such as 1 and 2 for the arms.
MAX_CODES = 8
NOT_GIVEN, BY_SITE = "not given", "segment and wall"
_CONTROL = re.compile(r"placebo|control|sham|usual care|standard", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")

Groups = Sequence[str | None]
"""The group of each row, or None for a row that is left out."""


@dataclass(frozen=True)
class Estimate:
    """A mean over subjects, with its 95 % confidence interval if there are at least two."""

    count: int
    mean: float
    sd: float | None = None
    interval: tuple[float, float] | None = None

    @classmethod
    def of(cls, values: Floats) -> "Estimate":
        count, mean = len(values), float(values.mean())
        if count < 2:
            return cls(count, mean)
        sd = float(np.std(values, ddof=1))
        return cls(count, mean, sd, _interval(mean, sd / math.sqrt(count), count - 1))

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference between two independent groups, with Welch's interval."""
        count, mean = self.count + other.count, self.mean - other.mean
        if self.sd is None or other.sd is None or not self.sd + other.sd:
            return Estimate(count, mean)
        own, others = self.sd**2 / self.count, other.sd**2 / other.count
        freedom = (own + others) ** 2 / (own**2 / (self.count - 1) + others**2 / (other.count - 1))
        return Estimate(count, mean, None, _interval(mean, math.sqrt(own + others), freedom))


@dataclass(frozen=True)
class GroupLine:
    visit: str
    group: str
    estimates: dict[str, Estimate]
    """By the table's column. One without values is left out."""
    difference: Estimate | None = None


@dataclass(frozen=True)
class GroupTable:
    column: str
    """Empty for the table of all subjects."""
    lines: Sequence[GroupLine]
    of_sites: bool = False
    """Whether it summarises sites.csv. A subject is then in several groups, so they are not compared."""
    reference: str = ""
    """The group that the others are compared with."""
    compared: str = CHANGE

    @cached_property
    def columns(self) -> set[str]:
        return {name for line in self.lines for name in line.estimates}


@dataclass(frozen=True)
class _Observations:
    """Rows of a table as arrays, since the report is written again after each decision."""

    rows: Sequence[Row]
    visits: NDArray[np.int_]
    """Each row's place in the study's order of visits."""
    subjects: NDArray[np.int_]
    values: dict[str, Floats]
    """By column, with NaN where there is none."""


class VisitSummaries:
    def __init__(self, study: StudyFacts) -> None:
        self._own_columns, self._labels = study.own_columns, _visit_labels(study.visits)
        places = defaultdict(list)
        for place, row in _numbered(study.visits):
            places[self._label(row)].append(place)
        self._order = sorted(places, key=lambda label: (fmean(places[label]), _natural(label)))
        # A subject who missed the first visit has a later baseline, and its change spans another time.
        changed = [row for row in study.visits if row.get(CHANGE) is not None]
        baselines = Counter(row["baseline_visit"] for row in changed)
        self._baseline = None if self._labels or not baselines else baselines.most_common(1)[0][0]
        self.other_baseline_count = len({row["subject"] for row in changed if self._has_other_baseline(row)})
        self._visits = self._observations(study.visits, (VALUE, CHANGE, RATE, *COMPOSITES))
        self._sites = self._observations(study.sites, (VALUE, CHANGE, RATE))

    def table(self, column: str = "") -> GroupTable:
        """The subjects' values by visit, and by the named column of subjects.csv if it makes groups."""
        rows = self._visits.rows
        lines = self._lines(self._visits, _groups(rows, column) if column else [""] * len(rows))
        groups = sorted({line.group for line in lines} - {NOT_GIVEN}, key=_group_order)
        if len(groups) < 2:
            return GroupTable(column, lines)
        compared = CHANGE if any(CHANGE in line.estimates for line in lines) else VALUE
        references = {line.visit: line.estimates.get(compared) for line in lines if line.group == groups[0]}

        def with_difference(line: GroupLine) -> GroupLine:
            own, reference = line.estimates.get(compared), references.get(line.visit)
            difference = own.minus(reference) if own and reference and line.group in groups[1:] else None
            return replace(line, difference=difference)

        return GroupTable(column, list(map(with_difference, lines)), reference=groups[0], compared=compared)

    def by_column(self) -> list[GroupTable]:
        """A table for each column that makes more than one group. The user's own columns come first."""
        sites = [words.site_words(row["segment"], row["wall"]) for row in self._sites.rows]
        groupings: dict[str, Groups] = {BY_SITE: sites}
        far_cca = words.site_words("cca", "far")
        for column in ("side", "angle"):
            pairs = zip(self._sites.rows, sites, strict=True)
            groupings[column] = [row[column] or NOT_GIVEN if site == far_cca else None for row, site in pairs]
        tables = [
            *map(self.table, (*self._own_columns, "sex", "age")),
            *(GroupTable(column, self._lines(self._sites, groups), True) for column, groups in groupings.items()),
        ]
        return [table for table in tables if len({line.group for line in table.lines}) > 1]

    def _label(self, row: Row) -> str:
        return self._labels[row["subject"], row["visit"], row.get("study_date")] if self._labels else row["visit"]

    def _has_other_baseline(self, row: Row) -> bool:
        return self._baseline is not None and row["baseline_visit"] != self._baseline

    def _observations(self, rows: Sequence[Row], names: Iterable[str]) -> _Observations:
        values = {name: np.array([row.get(name) for row in rows], float) for name in names}
        is_apart = np.fromiter(map(self._has_other_baseline, rows), bool)
        values[CHANGE][is_apart] = values[RATE][is_apart] = np.nan
        subjects = [row["subject"] for row in rows]
        return _Observations(rows, _codes(map(self._label, rows), self._order), _codes(subjects, set(subjects)), values)

    def _lines(self, observations: _Observations, groups: Groups) -> list[GroupLine]:
        names = sorted({group for group in set(groups) if group is not None}, key=_group_order)
        if not 0 < len(names) <= MAX_GROUPS:
            return []
        # A cell is a visit and a group. The rows without a group get a cell of their own, which is never listed.
        cells = observations.visits * (len(names) + 1) + _codes(groups, [*names, None])
        row_count = len(cells)
        members, member_of_row = np.unique(cells * row_count + observations.subjects, return_inverse=True)
        estimates: dict[int, dict[str, Estimate]] = defaultdict(dict)
        for name, values in observations.values.items():
            is_known = ~np.isnan(values)
            counts = np.bincount(member_of_row[is_known])
            (present,) = np.nonzero(counts)
            means = np.bincount(member_of_row[is_known], values[is_known])[present] / counts[present]
            own_cells, starts = np.unique(members[present] // row_count, return_index=True)
            for cell, cell_means in zip(own_cells.tolist(), np.split(means, starts)[1:], strict=True):
                estimates[cell][name] = Estimate.of(cell_means)
        places = {cell: divmod(cell, len(names) + 1) for cell in sorted(estimates)}
        return [
            GroupLine(self._order[visit], names[group], estimates[cell])
            for cell, (visit, group) in places.items()
            if group < len(names)
        ]


def _codes(values: Iterable[Hashable], distinct: Iterable[Hashable]) -> NDArray[np.int_]:
    """The place of each value among the distinct ones."""
    places = {value: place for place, value in enumerate(distinct)}
    return np.fromiter(map(places.__getitem__, values), int)


def _interval(mean: float, standard_error: float, freedom: float) -> tuple[float, float]:
    margin = float(stdtrit(freedom, 0.975)) * standard_error
    return mean - margin, mean + margin


def _numbered(visits: Iterable[Row]) -> Iterator[tuple[int, Row]]:
    """Each row with its place among its subject's visits, counted from 1."""
    counts: Counter[str] = Counter()
    for row in visits:
        counts[row["subject"]] += 1
        yield counts[row["subject"]], row


def _visit_labels(visits: Sequence[Row]) -> dict[tuple[object, ...], str]:
    """A number for each subject's each visit. Empty if the study's own labels are common to its subjects."""
    labels = {row["visit"] for row in visits}
    are_dates_only = labels == {""} and len({row["subject"] for row in visits}) < len(visits)
    if len(labels) <= MAX_VISIT_LABELS and not are_dates_only:
        return {}
    return {(row["subject"], row["visit"], row.get("study_date")): f"visit {place}" for place, row in _numbered(visits)}


def _groups(rows: Sequence[Row], column: str) -> Groups:
    """A measured quantity is cut into thirds, by each subject's first value. Anything else is a category."""
    cells = ["" if (value := row.get(column)) is None else str(value) for row in rows]
    distinct = set(cells) - {""}
    firsts = {row["subject"]: cell for row, cell in zip(rows[::-1], cells[::-1], strict=True) if cell}
    # Numbered centres are many, but each has many subjects.
    are_codes = column != "age" and len(distinct) <= max(MAX_CODES, min(len(firsts) / 10, MAX_GROUPS))
    if are_codes or not distinct or not all(map(_NUMBER.fullmatch, distinct)):
        return [cell or NOT_GIVEN for cell in cells]
    numbers = np.array([cell.replace(",", ".") for cell in firsts.values()], float)
    thirds = np.searchsorted(np.quantile(numbers, [1 / 3, 2 / 3], method="lower"), numbers)
    ends = {third: (numbers[thirds == third].min(), numbers[thirds == third].max()) for third in set(thirds.tolist())}
    names = {third: " to ".join(dict.fromkeys(f"{end:g}" for end in both)) for third, both in ends.items()}
    by_subject = dict(zip(firsts, map(names.__getitem__, thirds.tolist()), strict=True))
    return [by_subject.get(row["subject"], NOT_GIVEN) for row in rows]


def _group_order(group: str) -> tuple[object, ...]:
    """A control group comes first, so that it is the reference."""
    return group == NOT_GIVEN, not _CONTROL.match(group), _natural(group)


def _natural(text: str) -> list[object]:
    """A sort key by which 10 comes after 9."""
    parts = re.split(r"((?:^-)?[0-9]+(?:\.[0-9]+)?)", text.casefold())
    return [float(part) if place % 2 else part for place, part in enumerate(parts)]
