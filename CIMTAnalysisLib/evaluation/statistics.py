"""Statistics of paired values. Each is NaN where the data do not define it.

They run 2,000 times in a bootstrap, so they call NumPy rather than `scipy.stats`, whose checks cost far more.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.report.readers.statistics import Interval, Moments, draw_subjects, percentile_interval


def slope(x: Floats, y: Floats) -> float:
    """The slope of the least-squares line that predicts y from x."""
    return float(np.polyfit(x, y, 1)[0]) if np.ptp(x) else math.nan


def pearson(x: Floats, y: Floats) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else math.nan


def spearman(x: Floats, y: Floats) -> float:
    from scipy.stats import rankdata

    return pearson(rankdata(x), rankdata(y))


def icc(x: Floats, y: Floats) -> float:
    return float(Moments.of(x, y).icc())


def bootstrap_interval(statistic: Callable[..., float], columns: Floats, subjects: Sequence[str]) -> Interval | None:
    """The 95 % percentile interval of `statistic(*columns)`, drawing whole subjects with replacement."""
    draws, groups = draw_subjects(subjects)
    return percentile_interval(np.array([statistic(*columns.repeat(times[groups], axis=1)) for times in draws]))
