"""Statistics of agreement. Each is NaN where the data do not define it.

They run 2,000 times in a bootstrap, so they call NumPy rather than `scipy.stats`, whose checks cost far more.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from CIMTAnalysisLib.geometry import Floats

RESAMPLES = 2000
Z_95 = 1.96


def sd(values: Floats) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 else math.nan


def limits_of_agreement(differences: Floats) -> tuple[float, float]:
    """Bland and Altman's range for 95 % of the differences."""
    bias, reach = float(differences.mean()), Z_95 * sd(differences)
    return bias - reach, bias + reach


def slope(x: Floats, y: Floats) -> float:
    """The slope of the least-squares line that predicts y from x."""
    return float(np.polyfit(x, y, 1)[0]) if np.ptp(x) else math.nan


def pearson(x: Floats, y: Floats) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else math.nan


def spearman(x: Floats, y: Floats) -> float:
    from scipy.stats import rankdata

    return pearson(rankdata(x), rankdata(y))


def icc(*raters: Floats) -> float:
    """ICC(2,1) of Shrout and Fleiss: two-way random effects, absolute agreement, a single measurement."""
    table = np.column_stack(raters)
    n, k = table.shape
    if n < 2 or not np.ptp(table, axis=0).any():
        return math.nan
    cases, methods = k * table.mean(axis=1).var(ddof=1), n * table.mean(axis=0).var(ddof=1)
    error = (table.size * table.var() - (n - 1) * cases - (k - 1) * methods) / ((n - 1) * (k - 1))
    total = cases + (k - 1) * error + k * (methods - error) / n
    return float((cases - error) / total) if total else math.nan


def bootstrap_interval(
    statistic: Callable[..., float], columns: Floats, subjects: Sequence[str]
) -> tuple[float, float] | None:
    """The 95 % percentile interval of `statistic(*columns)`, drawing whole subjects with replacement.

    Returns None when all draws agree, as with one subject or a rate of zero: an interval of no width would claim
    certainty.
    """
    names, owner = np.unique(subjects, return_inverse=True)
    draws = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), RESAMPLES)
    values = np.array([statistic(*columns.repeat(times[owner], axis=1)) for times in draws])
    values = values[np.isfinite(values)]
    if not len(values) or np.allclose(values, values[0]):
        return None
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)
