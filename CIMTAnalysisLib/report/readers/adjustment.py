"""The straight line that turns the software's IMT into what the laboratory's readers would have read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.report.readers.statistics import Moments

MIN_SUBJECTS = 10
"""Readings scatter by about 50 µm, so ten subjects fix an offset to about 15 µm, well below a usual habit."""
MIN_SUBJECTS_FOR_SLOPE = 20
SLOPE_CERTAINTY = 0.99
"""The share of bootstrap draws whose slope must lie on the same side of 1."""
FOLDS = 10
# A difference this many robust SDs from the median is a slip or another wall, not a habit, and is left out of the fit.
OUTLIER_SDS = 4
MIN_OUTLIER_MM = 0.1


@dataclass(frozen=True)
class Adjustment:
    """The adjusted value is `offset_mm + slope * imt_mm`. The errors are mean absolute differences from the readers."""

    offset_mm: float
    slope: float
    left_out_error_mm: float
    """After adjusting each subject by a line that was fitted without them."""
    unadjusted_error_mm: float
    outlier_count: int


def fit_adjustment(software_mm: Floats, reader_mm: Floats, subjects: Sequence[str]) -> Adjustment | None:
    """An offset, with a slope only if that is certain and lowers the left-out error. None for too few subjects."""
    names, subject_numbers = np.unique(subjects, return_inverse=True)
    if len(names) < MIN_SUBJECTS:
        return None
    values_mm, folds = np.array([software_mm, reader_mm]), subject_numbers % FOLDS
    is_typical = _is_typical(values_mm)

    def fitted(with_slope: bool) -> Adjustment:
        predicted_mm = np.empty(len(subjects))
        for fold in range(FOLDS):
            offset_mm, slope = _line(values_mm[:, folds != fold], with_slope)
            predicted_mm[folds == fold] = offset_mm + slope * software_mm[folds == fold]
        errors_mm = np.abs([predicted_mm - reader_mm, software_mm - reader_mm]).mean(axis=1).tolist()
        return Adjustment(*_line(values_mm, with_slope), errors_mm[0], errors_mm[1], int(np.sum(~is_typical)))

    draws = Moments.of(software_mm[is_typical], reader_mm[is_typical], np.array(subjects)[is_typical].tolist())
    slopes = _cautious_slope(draws)
    slope_is_certain = max(np.mean(slopes < 1), np.mean(slopes > 1)) >= SLOPE_CERTAINTY
    candidates = [fitted(False), *([fitted(True)] if len(names) >= MIN_SUBJECTS_FOR_SLOPE and slope_is_certain else [])]
    return min(candidates, key=lambda candidate: round(candidate.left_out_error_mm, 4))


def _line(values_mm: Floats, with_slope: bool) -> tuple[float, float]:
    moments = Moments.of(*values_mm[:, _is_typical(values_mm)])
    slope = float(_cautious_slope(moments)) if with_slope else 1.0
    return float(moments.mean_y - slope * moments.mean_x), slope


def _is_typical(values_mm: Floats) -> np.ndarray:
    differences_mm = values_mm[1] - values_mm[0]
    deviations_mm = np.abs(differences_mm - np.median(differences_mm))
    # For normal data, the SD is 1.48 times the median deviation.
    return deviations_mm <= max(OUTLIER_SDS * 1.48 * np.median(deviations_mm), MIN_OUTLIER_MM)


def _cautious_slope(moments: Moments) -> Floats:
    """Of the least-squares slope and the ratio of the two SDs, the one nearer to 1; or 1 if it lies between them.

    Scatter in the software's values pulls the least-squares slope below 1, which would shrink every treatment effect.
    Scatter in the readers' values pushes the ratio above 1. A real difference in scale moves both the same way.
    """
    with np.errstate(all="ignore"):
        least_squares, ratio = moments.covariance / moments.variance_x, np.sqrt(moments.variance_y / moments.variance_x)
    return np.where(least_squares > 0, np.clip(1, least_squares, ratio), 1.0)
