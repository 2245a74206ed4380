"""subjects.csv: a row for each subject and visit. Clips are averaged on each side, and then the sides.

To add a column, add an entry to `COLUMNS`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from CIMTAnalysisLib.cohort.items import EXCLUSIONS, Item
from CIMTAnalysisLib.cohort.manifest.anatomy import Side
from CIMTAnalysisLib.cohort.manifest.entries import Sex
from CIMTAnalysisLib.cohort.tables.reference import AGE_RANGE_YEARS, percentile
from CIMTAnalysisLib.cohort.tables.visits import Visit, baseline_of, visits_of
from CIMTAnalysisLib.report import Row

_DIAMETERS = (
    "lumen_diameter_mm", "interadventitial_diameter_mm", "distension_mm", "strain", "distensibility_per_kpa",
    "compliance_mm2_per_kpa", "beta",
)  # fmt: skip
_PROVENANCE = ("protocol", "spacing_source", "scanner", "probe", "models", "models_version", "software_version")


@dataclass(frozen=True)
class SubjectVisit(Visit):
    """A visit, with what its row needs to know about the rest of the subject's."""

    sex: Sex
    baseline: Visit | None
    earlier: Sequence[Visit]
    percentiles: bool

    @property
    def age_years(self) -> float | None:
        return _mean([item.entry.age_years for item in self.items if item.entry.age_years is not None])


def subject_rows(items: Sequence[Item], percentiles: bool) -> list[Row]:
    """The rows of the subject who has these clips."""
    visits, sex = visits_of(items), max(item.entry.sex for item in items)
    baseline = baseline_of(visits)
    rows = (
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
    )
    return [{name: cell(row) for name, cell in COLUMNS.items()} for row in rows]


def _mean(values: Collection[float]) -> float | None:
    return fmean(values) if values else None


def _by_side(items: Iterable[Item], name: str = "imt_mean_mm") -> dict[Side, float]:
    sides = defaultdict(list)
    for item in items:
        if (value := getattr(item.result, name, None)) is not None:
            sides[item.entry.side].append(value)
    return {side: fmean(values) for side, values in sides.items()}


def _thickness(name: str, visit: Visit) -> float | None:
    return _mean(_by_side(visit.used, name).values())


def _diameter(name: str, visit: Visit) -> float | None:
    return _mean(_by_side((item for item in visit.used if item.diameters_used), name).values())


def _change_mm(visit: SubjectVisit) -> float | None:
    """Only sides that both visits have are compared: two arteries differ by more than a wall grows in years."""
    if visit.baseline is None or all(other is not visit.baseline for other in visit.earlier):
        return None
    now, then = _by_side(visit.used), _by_side(visit.baseline.used)
    return _mean([now[side] - then[side] for side in now if side in then])


def _percentile(visit: SubjectVisit) -> tuple[float | None, str]:
    """The percentile and its source, or else why there is none."""
    if not visit.percentiles:
        return None, ""
    (youngest, oldest), sides = AGE_RANGE_YEARS, _by_side(visit.used)
    if visit.age_years is None or not visit.sex:
        return None, "needs age and sex"
    if not youngest <= visit.age_years < oldest + 1:
        return None, f"the reference covers ages {youngest} to {oldest}"
    if not {Side.LEFT, Side.RIGHT} <= sides.keys():
        return None, "the reference needs both sides"
    return round(percentile((sides[Side.LEFT] + sides[Side.RIGHT]) / 2, visit.age_years, visit.sex), 1), "Diaz 2018"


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


COLUMNS: dict[str, Callable[[SubjectVisit], object]] = {
    "subject": lambda visit: visit.items[0].entry.subject,
    "visit": lambda visit: visit.label,
    "study_date": lambda visit: visit.study_date,
    "age": lambda visit: visit.age_years,
    "sex": lambda visit: visit.sex,
    "imt_mean_mm": partial(_thickness, "imt_mean_mm"),
    "imt_mean_all_mm": lambda visit: _mean(_by_side(item for item in visit.items if not item.set_aside).values()),
    "imt_left_mm": lambda visit: _by_side(visit.used).get(Side.LEFT),
    "imt_right_mm": lambda visit: _by_side(visit.used).get(Side.RIGHT),
    **{name: partial(_thickness, name) for name in ("imt_mean_max_mm", "imt_vertical_mm")},
    **{name: partial(_diameter, name) for name in _DIAMETERS},
    "baseline_visit": lambda visit: visit.baseline and visit.baseline.label,
    "imt_change_mm": _change_mm,
    "percentile": lambda visit: _percentile(visit)[0],
    "percentile_note": lambda visit: _percentile(visit)[1],
    "clip_count": lambda visit: len(visit.items),
    "used_count": lambda visit: len(visit.used),
    **{f"excluded_{reason}": partial(_excluded, reason) for reason in EXCLUSIONS},
    "exclusion_codes": _exclusion_codes,
    "on_protocol": lambda visit: min((item.result.on_protocol for item in visit.used if item.result), default=None),
    "spacing_mm": _spacings,
    **{name: partial(_distinct, name) for name in _PROVENANCE},
    **{f"{name}_changed": partial(_changed, name) for name in ("scanner", "probe")},
    "diameters_used_count": lambda visit: sum(item.diameters_used for item in visit.items),
}
