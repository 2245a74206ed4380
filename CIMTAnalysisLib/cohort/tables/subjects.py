"""subjects.csv: a row for each subject and visit. Clips are averaged at each site, and then the sites.

To add a column, add an entry to `COLUMNS`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from statistics import fmean

from CIMTAnalysisLib.cohort.items import EXCLUSIONS, Item
from CIMTAnalysisLib.cohort.manifest.anatomy import ShownSegment, Side, Site
from CIMTAnalysisLib.cohort.tables.columns import Column
from CIMTAnalysisLib.cohort.tables.reference import AGE_RANGE_YEARS, percentile
from CIMTAnalysisLib.cohort.tables.result_columns import RESULT_COLUMNS
from CIMTAnalysisLib.cohort.tables.visits import BASELINE_COLUMNS, VISIT_COLUMNS, SubjectVisit, Visit, mean, values_of
from CIMTAnalysisLib.pipeline import Wall

_DIAMETERS = (
    "lumen_diameter_mm", "interadventitial_diameter_mm", "distension_mm", "strain", "distensibility_per_kpa",
    "compliance_mm2_per_kpa", "beta",
)  # fmt: skip
_PROVENANCE = ("protocol", "spacing_source", "scanner", "probe", "models", "models_version", "software_version")

SiteValues = Callable[[Iterable[Item]], dict[Site, float]]


def _by_site(items: Iterable[Item], name: str, combine: Callable[[list[float]], float] = fmean) -> dict[Site, float]:
    sites: dict[Site, list[float]] = defaultdict(list)
    for item in items:
        sites[item.entry.site] += values_of([item], name)
    return {site: combine(values) for site, values in sites.items() if values}


def _cca_means(items: Iterable[Item], name: str = "imt_mean_mm") -> dict[Site, float]:
    """The mean on the far wall of each side's CCA."""
    return _by_site((item for item in items if item.is_primary), name)


def _maxima(items: Iterable[Item]) -> dict[Site, float]:
    """Each site's largest thickness at any angle."""
    return _by_site(items, "imt_max_mm", max)


def _cca_mean(name: str, visit: Visit) -> float | None:
    return mean(_cca_means(visit.used, name).values())


def _mean_at(segment: ShownSegment, wall: Wall, visit: Visit) -> float | None:
    sites = _by_site(visit.used, "imt_mean_mm")
    return mean([value for site, value in sites.items() if (site.segment, site.wall) == (segment, wall)])


def _diameter(name: str, visit: Visit) -> float | None:
    return mean(_by_site((item for item in visit.used if item.diameters_used), name).values())


def _changes_mm(values: SiteValues, visit: SubjectVisit) -> list[float]:
    """Only sites that both visits have are compared: two sites differ by more than a wall grows in years."""
    now, then = values(visit.used), values(visit.used_at_baseline)
    return [now[site] - then[site] for site in now if site in then]


def _change_columns(name: str, count_name: str, of: str, values: SiteValues) -> dict[str, Column[SubjectVisit]]:
    changes_mm = partial(_changes_mm, values)
    return {
        name: Column(
            f"The change of {of} from the baseline, over the sites that both visits have.",
            lambda visit: mean(changes_mm(visit)),
        ),
        f"{name}_per_year": Column(
            f"{name} divided by years_from_baseline.", lambda visit: visit.per_year(mean(changes_mm(visit)))
        ),
        count_name: Column(
            f"The number of sites that {name} compares.",
            lambda visit: len(changes_mm(visit)) if visit.baseline in visit.earlier else None,
        ),
    }


def _plaques(visit: Visit) -> tuple[int | None, float | None]:
    """The number and area of the plaques. Clips of one side overlap, so only the one that shows the most counts."""
    sides = defaultdict(list)
    for item in visit.used:
        if result := item.result:
            sides[item.entry.side].append((result.plaque_area_mm2 or 0.0, len(result.plaques)))
    if not sides:
        return None, None
    areas_mm2, counts = zip(*map(max, sides.values()), strict=True)
    # Release 0.1.0 counted plaques without outlining them.
    is_outlined = all(area or not count for clips in sides.values() for area, count in clips)
    return sum(counts), sum(areas_mm2) if is_outlined else None


def _percentile(visit: SubjectVisit) -> tuple[float | None, str]:
    """The percentile and its source, or else why there is none."""
    if not visit.percentiles:
        return None, ""
    youngest, oldest = AGE_RANGE_YEARS
    sides_mm = [value for site, value in _cca_means(visit.used).items() if site.side]
    if visit.age_years is None or not visit.sex:
        return None, "needs age and sex"
    if not youngest <= visit.age_years < oldest + 1:
        return None, f"the reference covers ages {youngest} to {oldest}"
    if len(sides_mm) < 2:
        return None, "the reference needs both sides"
    return round(percentile(fmean(sides_mm), visit.age_years, visit.sex), 1), "Diaz 2018"


def _excluded(reason: str, visit: Visit) -> int:
    return sum(item.exclusion == reason for item in visit.items)


def _exclusion_codes(visit: Visit) -> str:
    doubted = [item.result for item in visit.items if item.result and item.exclusion in ("review", "refused")]
    codes = Counter(code for result in doubted for code in set(result.reason_codes))
    return " ".join(f"{code}:{count}" for code, count in sorted(codes.items()))


def _spacings(visit: Visit) -> str:
    spacings = {item.result.spacing_mm or () for item in visit.used if item.result}
    return " | ".join(sorted({" x ".join(dict.fromkeys(f"{mm:.4g}" for mm in spacing)) for spacing in spacings}))


def _distinct(name: str, visit: Visit) -> str:
    """The values that the used clips have. If no clip is used, those of all clips."""
    values = {getattr(item.result, name, None) for item in visit.used or visit.items}
    return " | ".join(sorted(filter(None, values)))


def _changed(name: str, visit: SubjectVisit) -> bool | None:
    now, earlier = _distinct(name, visit), {_distinct(name, other) for other in visit.earlier} - {""}
    return earlier != {now} if now and earlier else None


def _as_for_a_clip(name: str, addition: str, cell: Callable[[str, Visit], object]) -> Column[SubjectVisit]:
    return Column(f"{RESULT_COLUMNS[name].meaning} {addition}", partial(cell, name), RESULT_COLUMNS[name].unit)


COLUMNS: dict[str, Column[SubjectVisit]] = {
    **VISIT_COLUMNS,
    "imt_mean_mm": Column(
        "The mean IMT of the CCA's far wall: clips are averaged, then sides.", partial(_cca_mean, "imt_mean_mm")
    ),
    "imt_adjusted_mm": Column("imt_mean_mm on the scale of the laboratory's own readers, if readings were given."),
    "imt_mean_all_mm": Column(
        "As imt_mean_mm, but over every clip with a value, doubtful and rejected ones too.",
        lambda visit: mean(_cca_means(visit.items).values()),
    ),
    "imt_left_mm": Column(
        "The mean IMT of the left CCA's far wall.", lambda visit: _cca_means(visit.used).get(Site(Side.LEFT))
    ),
    "imt_right_mm": Column(
        "The mean IMT of the right CCA's far wall.", lambda visit: _cca_means(visit.used).get(Site(Side.RIGHT))
    ),
    **{
        name: _as_for_a_clip(name, "Averaged like imt_mean_mm.", _cca_mean)
        for name in ("imt_mean_max_mm", "imt_vertical_mm")
    },
    "imt_near_mm": Column("The mean IMT of the CCA's near wall.", partial(_mean_at, ShownSegment.CCA, Wall.NEAR)),
    "imt_bulb_mm": Column("The mean IMT of the bulb's far wall.", partial(_mean_at, ShownSegment.BULB, Wall.FAR)),
    "imt_ica_mm": Column("The mean IMT of the ICA's far wall.", partial(_mean_at, ShownSegment.ICA, Wall.FAR)),
    "imt_composite_max_mm": Column(
        "The mean maximum: the mean, over all sites of both walls, of each site's largest thickness at any angle.",
        lambda visit: mean(_maxima(visit.used).values()),
    ),
    "site_count": Column("The number of sites in imt_composite_max_mm.", lambda visit: len(_maxima(visit.used))),
    "plaque_count": Column(
        "The plaques in the used clip that shows the most plaque on each side, summed over the sides.",
        lambda visit: _plaques(visit)[0],
    ),
    "plaque_area_mm2": Column("The total area of the plaques in plaque_count.", lambda visit: _plaques(visit)[1]),
    **{
        name: _as_for_a_clip(name, "Averaged over the clips in diameters_used_count.", _diameter) for name in _DIAMETERS
    },
    **BASELINE_COLUMNS,
    **_change_columns("imt_change_mm", "change_site_count", "imt_mean_mm", _cca_means),
    **_change_columns("imt_composite_max_change_mm", "composite_change_site_count", "the mean maximum", _maxima),
    "percentile": Column(
        "The percentile of both CCAs' mean for age and sex, on request.", lambda visit: _percentile(visit)[0], "%"
    ),
    "percentile_note": Column("The percentile's reference, or why there is none.", lambda visit: _percentile(visit)[1]),
    "clip_count": Column("The visit's rows in clips.csv.", lambda visit: len(visit.items)),
    "used_count": Column("Those of them that are used.", lambda visit: len(visit.used)),
    "diameters_used_count": Column(
        "The used clips of the CCA's far wall whose diameters are not in doubt.",
        lambda visit: sum(item.diameters_used for item in visit.items),
    ),
    **{
        f"excluded_{reason}": Column(f"The clips whose exclusion is {reason}.", partial(_excluded, reason), "count")
        for reason in EXCLUSIONS
    },
    "exclusion_codes": Column("The reasons for the doubtful and refused clips, each with its count.", _exclusion_codes),
    "on_protocol": Column(
        "Whether every clip in imt_mean_mm followed the protocol in full.",
        lambda visit: min(values_of((item for item in visit.used if item.is_primary), "on_protocol"), default=None),
    ),
    "spacing_mm": Column("The calibrations of the used clips.", _spacings, "mm per pixel"),
    **{name: _as_for_a_clip(name, "Each value that a used clip has is listed.", _distinct) for name in _PROVENANCE},
    **{
        f"{name}_changed": Column(
            f"Whether the {name} differs from that of any earlier visit.", partial(_changed, name)
        )
        for name in ("scanner", "probe")
    },
}
