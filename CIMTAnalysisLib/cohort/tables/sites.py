"""sites.csv: a row for each subject, visit, site and angle, in the long form that a mixed model takes.

To add a column, add an entry to `_OF_THE_VIEW`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from CIMTAnalysisLib.cohort.items import Item
from CIMTAnalysisLib.cohort.manifest.anatomy import Site
from CIMTAnalysisLib.cohort.tables.columns import Column, row_of
from CIMTAnalysisLib.cohort.tables.visits import BASELINE_COLUMNS, VISIT_COLUMNS, SubjectVisit, mean, values_of
from CIMTAnalysisLib.report import Row


@dataclass(frozen=True)
class SiteView:
    """One site, seen from one angle at one visit."""

    visit: SubjectVisit
    site: Site
    angle: str
    items: list[Item]

    @cached_property
    def used(self) -> list[Item]:
        return [item for item in self.items if not item.exclusion]

    @cached_property
    def change_mm(self) -> float | None:
        earlier = _by_view(self.visit.used_at_baseline)[self.site, self.angle]
        now_mm, then_mm = (mean(values_of(items, "imt_mean_mm")) for items in (self.used, earlier))
        return None if now_mm is None or then_mm is None else now_mm - then_mm


def site_rows(visit: SubjectVisit) -> Iterator[tuple[Row, list[Item]]]:
    """Each of a visit's rows, with the clips behind it. A site without a used clip has a row without values."""
    of_the_visit = row_of(visit, VISIT_COLUMNS | BASELINE_COLUMNS)
    for (site, angle), items in _by_view(item for item in visit.items if not item.set_aside).items():
        yield of_the_visit | row_of(SiteView(visit, site, angle, items), _OF_THE_VIEW), items


def _by_view(items: Iterable[Item]) -> defaultdict[tuple[Site, str], list[Item]]:
    views = defaultdict(list)
    for item in items:
        views[item.entry.site, item.entry.angle].append(item)
    return views


def _mean(name: str, view: SiteView) -> float | None:
    return mean(values_of(view.used, name))


_OF_THE_VIEW: dict[str, Column[SiteView]] = {
    "side": Column("left or right; empty if unknown.", lambda view: view.site.side),
    "segment": Column("cca, bulb or ica.", lambda view: view.site.segment),
    "wall": Column("far or near.", lambda view: view.site.wall),
    "angle": Column("The angle of insonation.", lambda view: view.angle, "degrees"),
    "imt_mean_mm": Column("The mean IMT of the used clips.", partial(_mean, "imt_mean_mm")),
    "imt_adjusted_mm": Column("The same on the scale of the laboratory's own readers, if readings were given."),
    "imt_mean_max_mm": Column("The mean of the frames' largest thicknesses.", partial(_mean, "imt_mean_max_mm")),
    "imt_max_mm": Column(
        "The largest thickness in any used clip.", lambda view: max(values_of(view.used, "imt_max_mm"), default=None)
    ),
    "imt_change_mm": Column(
        "The change of the mean IMT from the same site and angle at the baseline.", lambda view: view.change_mm
    ),
    "imt_change_mm_per_year": Column(
        "That change, divided by years_from_baseline.", lambda view: view.visit.per_year(view.change_mm)
    ),
    "on_protocol": Column(
        "Whether every used clip followed the protocol in full.",
        lambda view: min(values_of(view.used, "on_protocol"), default=None),
    ),
    "clip_count": Column("The clips of this site and angle.", lambda view: len(view.items)),
    "used_count": Column("Those of them that are used.", lambda view: len(view.used)),
}
COLUMNS: dict[str, Column] = {**VISIT_COLUMNS, **_OF_THE_VIEW, **BASELINE_COLUMNS}
