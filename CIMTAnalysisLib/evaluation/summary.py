"""Summing up the scores as statistics with confidence intervals."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import attrgetter
from typing import Any

import numpy as np

from CIMTAnalysisLib import __version__
from CIMTAnalysisLib.evaluation.scores import Score, ScoredTask, ScoreSeries
from CIMTAnalysisLib.evaluation.statistics import bootstrap_interval, icc, pearson, slope, spearman
from CIMTAnalysisLib.pipeline import Status
from CIMTAnalysisLib.report.readers.statistics import limits_of_agreement, sd

FORMAT_VERSION = 1
GROSS_ERROR_UM = 200
"""Half the gap between a healthy wall and one at high risk."""
BULB_TOLERANCE_MM = 3.0
BANDS_MM = (0, 0.6, 0.8, 1.0, math.inf)
ALL_GROUPS = "all"


@dataclass(frozen=True)
class SummaryRow:
    """One statistic of one series of scores, which becomes a row of `summary.csv`."""

    method: str
    task: ScoredTask
    group: str
    trained_on: bool
    statistic: str
    value: float
    low: float | None
    high: float | None
    n: int
    """The number of scores that the value was computed from."""
    software_version: str = __version__
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True)
class Statistic:
    name: str
    pick: Callable[[Score], Any]
    """Takes a value, or a tuple of values, from one score. A score that gives a None is left out."""
    reduce: Callable[..., Any] = np.mean
    """Computes the statistic. It is given one array for each value that `pick` takes."""
    where: Callable[[Score], Any] = bool


def _is_by_a_model_set(row: Score) -> bool:
    return row.models_version is not None and row.task is not ScoredTask.FRAMES


def _absolute(field: str) -> Callable[[Score], float | None]:
    return lambda row: None if getattr(row, field) is None else abs(getattr(row, field))


def _has_status(status: Status) -> Callable[[Score], bool]:
    return lambda row: row.status is status


def _measured(fault: Callable[[Score], bool]) -> Callable[[Score], bool | None]:
    """A test of whether a case is `measured` in spite of a fault. It gives None for a case without a reference wall."""
    return lambda row: None if row.right_wall is None else row.status is Status.MEASURED and fault(row)


def _is_far_off(row: Score) -> bool:
    return abs(row.error_um or 0) >= GROSS_ERROR_UM


def _ratio(part: np.ndarray, whole: np.ndarray) -> float:
    return part.sum() / whole.sum() if whole.any() else math.nan


def _bands(low_mm: float, high_mm: float) -> Iterator[Statistic]:
    name = f"over_{low_mm}mm" if high_mm == math.inf else f"{low_mm}_to_{high_mm}mm"

    def within(row: Score) -> bool:
        return row.reference_mm is not None and low_mm <= row.reference_mm < high_mm

    yield Statistic(f"imt_bias_um_{name}", _error, where=within)
    yield Statistic(f"imt_slope_{name}", _pair, slope, within)


_absolute_error, _change = _absolute("error_um"), _absolute("change_um")
_error, _pair = attrgetter("error_um"), attrgetter("reference_mm", "imt_mm")
INTERFACE_ERRORS = [f"{curve}_{kind}_um" for kind in ("vertical", "polyline", "hausdorff") for curve in ("li", "ma")]
STATISTICS = (
    Statistic("share_with_number", lambda row: row.status is not Status.REFUSED, where=_is_by_a_model_set),
    Statistic("share_measured", _has_status(Status.MEASURED), where=_is_by_a_model_set),
    Statistic("share_right_wall", attrgetter("right_wall")),
    Statistic("measured_on_wrong_wall", _measured(lambda row: not row.right_wall), np.sum, _is_by_a_model_set),
    Statistic(f"measured_off_by_{GROSS_ERROR_UM}um", _measured(_is_far_off), np.sum, _is_by_a_model_set),
    Statistic("measured_not_compared", _measured(lambda row: row.error_um is None), np.sum, _is_by_a_model_set),
    Statistic("compared_length_mm", attrgetter("compared_mm")),
    Statistic("imt_absolute_error_um", _absolute_error),
    Statistic("imt_absolute_error_sd_um", _absolute_error, sd),
    Statistic("imt_absolute_error_um_measured", _absolute_error, where=_has_status(Status.MEASURED)),
    Statistic("imt_absolute_error_um_review", _absolute_error, where=_has_status(Status.REVIEW)),
    Statistic("imt_bias_um", _error),
    Statistic("imt_lower_limit_um", _error, lambda errors: limits_of_agreement(errors)[0]),
    Statistic("imt_upper_limit_um", _error, lambda errors: limits_of_agreement(errors)[1]),
    Statistic("imt_icc_2_1", _pair, icc),
    Statistic("imt_difference_mean_r", _pair, lambda reference, imt: pearson(imt + reference, imt - reference)),
    Statistic("imt_slope", _pair, slope),
    *(statistic for band in pairwise(BANDS_MM) for statistic in _bands(*band)),
    Statistic("quality_error_rho", lambda row: (row.quality, _absolute_error(row)), spearman),
    *(Statistic(name, attrgetter(name)) for name in (*INTERFACE_ERRORS, "beat_sd_um")),
    Statistic("mean_change_um", _change),
    Statistic("largest_change_um", _change, np.max),
    Statistic("share_bulbs_found", attrgetter("bulb_found"), where=attrgetter("bulb_in_view")),
    Statistic(
        f"share_bulbs_within_{BULB_TOLERANCE_MM:g}mm",
        lambda row: row.bulb_error_mm is not None and row.bulb_error_mm <= BULB_TOLERANCE_MM,
        where=attrgetter("bulb_in_view"),
    ),
    Statistic("share_false_bulbs", attrgetter("bulb_found"), where=lambda row: row.bulb_in_view is False),
    *(Statistic(name, attrgetter(name)) for name in ("bulb_error_mm", "roi_error_mm")),
    *(Statistic(f"median_{name}", attrgetter(name), np.median) for name in ("bulb_error_mm", "roi_error_mm")),
    *(Statistic(name, attrgetter(name), np.sum) for name in ("beats", "beats_found", "false_frames")),
    Statistic("share_beats_found", attrgetter("beats_found", "beats"), _ratio),
    Statistic(
        "share_frames_false",
        attrgetter("false_frames", "beats_found"),
        lambda false, right: _ratio(false, false + right),
    ),
)


def by_series(rows: Iterable[Score]) -> dict[ScoreSeries, list[Score]]:
    """Group the scores. Those of the task `frames` appear twice: under their ECG style, and pooled under `all`."""
    series = defaultdict(list)
    for row in rows:
        if row.task is ScoredTask.FRAMES and row.group:
            series[replace(row, group=ALL_GROUPS).series].append(row)
        series[row.series].append(row)
    return series


def summarise(rows: Iterable[Score]) -> list[SummaryRow]:
    """Every statistic that the scores define."""
    return [figure for series, members in by_series(rows).items() for figure in _summary_rows(series, members)]


def _summary_rows(series: ScoreSeries, rows: Sequence[Score]) -> Iterator[SummaryRow]:
    refusals = Counter(f"refused_{row.reason_codes}" for row in rows if row.status is Status.REFUSED)
    counts = {"cases": len(rows), "subjects": len({row.subject for row in rows}), "refused": refusals.total()}
    sources = Counter(f"source_{row.frame_source}" for row in rows if row.frame_source)
    for name, count in (counts | refusals | sources).items():
        yield SummaryRow(*series, name, count, None, None, len(rows))
    for statistic in STATISTICS:
        candidates = [row for row in rows if statistic.where(row)]
        picked = [np.array(statistic.pick(row), float, ndmin=1) for row in candidates]
        known = [at for at, values in enumerate(picked) if not np.isnan(values).any()]
        if not known:
            continue
        columns = np.array([picked[at] for at in known]).T
        value = float(statistic.reduce(*columns))
        if math.isfinite(value):
            # A count needs no interval, and a bootstrap can never draw more than the sample's largest value.
            is_count, subjects = statistic.reduce is np.sum, [candidates[at].subject for at in known]
            has_interval = not is_count and statistic.reduce is not np.max
            low, high = (has_interval and bootstrap_interval(statistic.reduce, columns, subjects)) or (None, None)
            yield SummaryRow(*series, statistic.name, int(value) if is_count else value, low, high, len(known))
