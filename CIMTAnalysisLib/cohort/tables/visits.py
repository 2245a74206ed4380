"""A subject's visits, and their order."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from CIMTAnalysisLib.cohort.items import Item

_FIRST_VISIT = re.compile(r"base.?line|bl|pre", re.IGNORECASE)


@dataclass(frozen=True)
class Visit:
    label: str
    study_date: str
    items: tuple[Item, ...]

    @cached_property
    def used(self) -> list[Item]:
        return [item for item in self.items if not item.exclusion]


def visits_of(items: Sequence[Item]) -> list[Visit]:
    """One subject's visits, baseline first. A label that spans several study dates is several visits."""
    dates = defaultdict(set)
    for item in items:
        if item.study_date:
            dates[item.entry.visit].add(item.study_date)
    groups = defaultdict(list)
    for item in items:
        known = dates[item.entry.visit]
        groups[item.entry.visit, item.study_date or (min(known) if len(known) == 1 else "")].append(item)
    visits = [Visit(*key, tuple(members)) for key, members in groups.items()]
    # Each sort leaves ties as they were, so dates rule, then the word "baseline", then numbers, then the manifest.
    if all(re.search(r"\d", visit.label) for visit in visits):
        visits.sort(key=lambda visit: [int(number) for number in re.findall(r"\d+", visit.label)])
    visits.sort(key=lambda visit: not _FIRST_VISIT.fullmatch(visit.label))
    if all(dates[visit.label] for visit in visits):
        visits.sort(key=lambda visit: (not visit.study_date, visit.study_date))
    return visits
