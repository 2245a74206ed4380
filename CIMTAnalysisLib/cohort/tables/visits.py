"""A subject's visits, and their order. It comes from dates or from the labels' plain meaning, and is never guessed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from CIMTAnalysisLib.cohort.items import Item
from CIMTAnalysisLib.cohort.manifest import visit_labels


@dataclass(frozen=True)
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
