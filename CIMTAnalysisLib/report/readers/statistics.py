"""Statistics of agreement between paired values, and their bootstrap. Each is NaN where the data do not define it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from CIMTAnalysisLib.geometry import Floats

Interval = tuple[float, float]

RESAMPLES = 2000
MAX_GROUPS = 500
"""More subjects than this are drawn in groups, which gives the same interval far sooner."""
Z_95 = 1.96


class Moments(NamedTuple):
    """The count, means, variances and covariance of pairs (x, y). In a bootstrap, each is an array over the draws."""

    count: Any
    mean_x: Any
    mean_y: Any
    variance_x: Any
    variance_y: Any
    covariance: Any

    @classmethod
    def of(cls, x: Floats, y: Floats, subjects: Sequence[str] | None = None) -> "Moments":
        """Those of the pairs themselves or, given each pair's subject, those of every bootstrap draw."""
        dx, dy = x - x[0], y - y[0]  # Values that do not vary then have a variance of exactly zero.
        terms = np.array([np.ones_like(x), dx, dy, dx * dx, dy * dy, dx * dy])
        if subjects is None:
            count, *sums = terms.sum(axis=1)
        else:
            draws, groups = draw_subjects(subjects)
            count, *sums = np.array([np.bincount(groups, term) for term in terms]) @ draws.T
        with np.errstate(all="ignore"):
            mx, my, xx, yy, xy = np.divide(sums, count)
            spreads = np.array([xx - mx * mx, yy - my * my, xy - mx * my]) * count / (count - 1)
        return cls(count, x[0] + mx, y[0] + my, *spreads)

    def icc(self) -> Any:
        """ICC(2,1) of Shrout and Fleiss for two raters: two-way random effects, absolute agreement, one measurement."""
        total = self.variance_x + self.variance_y
        disagreement = (self.mean_x - self.mean_y) ** 2 - (total - 2 * self.covariance) / self.count
        with np.errstate(all="ignore"):
            return np.where(total > 0, 2 * self.covariance / (total + disagreement), np.nan)


def sd(values: Floats) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 else math.nan


def limits_of_agreement(differences: Floats) -> Interval:
    """Bland and Altman's range for 95 % of the differences."""
    bias, reach = float(differences.mean()), Z_95 * sd(differences)
    return bias - reach, bias + reach


def draw_subjects(subjects: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Draw whole subjects with replacement. Returns how often each draw holds each group, and each value's group."""
    groups = np.unique(subjects, return_inverse=True)[1] % MAX_GROUPS
    count = groups.max() + 1
    return np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES), groups


def percentile_interval(draws: Floats) -> Interval | None:
    """The middle 95 % of a statistic's draws. None if they all agree: an interval of no width would claim certainty."""
    draws = draws[np.isfinite(draws)]
    if not len(draws) or np.allclose(draws, draws[0]):
        return None
    low, high = np.percentile(draws, [2.5, 97.5])
    return float(low), float(high)
