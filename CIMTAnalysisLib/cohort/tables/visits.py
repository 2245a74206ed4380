"""A subject's visits, and their order. It comes from dates or from the labels' plain meaning, and is never guessed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from statistics import fmean

from CIMTAnalysisLib.cohort.items import Item
from CIMTAnalysisLib.cohort.manifest import visit_labels
from CIMTAnalysisLib.cohort.manifest.entries import Sex
from CIMTAnalysisLib.cohort.tables.columns import Column

_DAYS_PER_YEAR = 365.25


@dataclass(frozen=True, eq=False)
class Visit:
    label: str
    study_date: str
    items: tuple[Item, ...]

    @cached_property
    def used(self) -> list[Item]:
        return [item for item in self.items if not item.exclusion]

    def precedes(self, other: "Visit") -> bool:
        if self.study_date and other.study_date and self.study_date != other.study_date:
            return self.study_date < other.study_date
        first, second = (visit_labels.names_baseline(visit.label) for visit in (self, other))
        if first != second and other.label and self.label:
            # Whatever the other visit is called, only a screening comes before the baseline.
            return first != visit_labels.names_screening(other.label if first else self.label)
        return visit_labels.precedes(self.label, other.label)


def visits_of(items: Sequence[Item]) -> list[Visit]:
    """One subject's visits, in order as far as that is known. A label that spans several dates is several visits."""
    dates = defaultdict(set)
    for item in items:
        if item.study_date:
            dates[item.entry.visit].add(item.study_date)
    groups = defaultdict(list)
    for item in items:
        known = dates[item.entry.visit]
        groups[item.entry.visit, item.study_date or (min(known) if len(known) == 1 else "")].append(item)
    visits = [Visit(*key, tuple(members)) for key, members in groups.items()]
    return sorted(visits, key=lambda visit: sum(other.precedes(visit) for other in visits))


def compared_visits(visits: Sequence[Visit]) -> list[Visit]:
    """The visits whose order matters.

    That leaves out a screening before a visit called baseline, and a stray without a value or a place in the order.
    """
    has_baseline = any(visit_labels.names_baseline(visit.label) for visit in visits)
    return [
        visit
        for visit in visits
        if not (has_baseline and visit_labels.names_screening(visit.label))
        if any(item.imt_mean_mm is not None or item.measurement is None for item in visit.items)
        or any(visit.precedes(other) or other.precedes(visit) for other in visits)
    ]


def baseline_of(visits: Sequence[Visit]) -> Visit | None:
    """The visit that precedes all the others. None if there are no others, or if their order is not settled."""
    compared = compared_visits(visits)
    first = (visit for visit in compared if all(visit.precedes(other) for other in compared if other is not visit))
    return next(first, None) if len(compared) > 1 else None


@dataclass(frozen=True, eq=False)
class SubjectVisit(Visit):
    """A visit, with what its rows in the tables need to know about the rest of the subject's."""

    sex: Sex
    baseline: Visit | None
    earlier: Sequence[Visit]
    percentiles: bool
    """Whether the study asks for them."""

    @property
    def age_years(self) -> float | None:
        return mean([item.entry.age_years for item in self.items if item.entry.age_years is not None])

    @property
    def used_at_baseline(self) -> list[Item]:
        """What a change is measured from. It is empty unless this visit follows the baseline."""
        return self.baseline.used if self.baseline and self.baseline in self.earlier else []

    @cached_property
    def years_from_baseline(self) -> float | None:
        if not (self.baseline and self.baseline.study_date and self.study_date):
            return None
        return (
            date.fromisoformat(self.study_date) - date.fromisoformat(self.baseline.study_date)
        ).days / _DAYS_PER_YEAR

    def per_year(self, change_mm: float | None) -> float | None:
        return change_mm / self.years_from_baseline if change_mm is not None and self.years_from_baseline else None


def subject_visits(items: Sequence[Item], percentiles: bool) -> list[SubjectVisit]:
    """The visits of the subject who has these clips."""
    visits, sex = visits_of(items), max(item.entry.sex for item in items)
    baseline = baseline_of(visits)
    return [
        SubjectVisit(
            visit.label,
            visit.study_date,
            visit.items,
            sex,
            baseline,
            [one for one in visits if one.precedes(visit)],
            percentiles,
        )
        for visit in visits
    ]


def mean(values: Collection[float]) -> float | None:
    return fmean(values) if values else None


def values_of(items: Iterable[Item], name: str) -> list[float]:
    """One field of the clips' results, where they have it."""
    return [value for item in items if (value := getattr(item.result, name, None)) is not None]


VISIT_COLUMNS: dict[str, Column[SubjectVisit]] = {
    "subject": Column("The subject's ID.", lambda visit: visit.items[0].entry.subject),
    "visit": Column("The visit's label.", lambda visit: visit.label),
    "study_date": Column("The date of the visit.", lambda visit: visit.study_date),
    "age": Column("The subject's age at the visit.", lambda visit: visit.age_years, "years"),
    "sex": Column("female or male.", lambda visit: visit.sex),
}
"""The columns that sites.csv and subjects.csv start with."""
BASELINE_COLUMNS: dict[str, Column[SubjectVisit]] = {
    "baseline_visit": Column(
        "The visit that changes are measured from. Empty if there is only one, or their order is not settled.",
        lambda visit: visit.baseline and visit.baseline.label,
    ),
    "years_from_baseline": Column(
        "The time since the baseline visit.", lambda visit: visit.years_from_baseline, "years"
    ),
}
