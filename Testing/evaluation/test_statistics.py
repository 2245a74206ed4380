import numpy as np
import pytest
from scipy import stats

from CIMTAnalysisLib.evaluation import statistics
from CIMTAnalysisLib.evaluation.beats import Beats, froc
from CIMTAnalysisLib.report.readers.statistics import limits_of_agreement

# Bland and Altman, Lancet 1986, table 1: the first peak flow reading of each meter.
WRIGHT = np.array([494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427.0])
MINI = np.array([512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451.0])
# Shrout and Fleiss, Psychological Bulletin 1979, table 2: four judges of six targets.
JUDGES = np.array([[9, 6, 8, 7, 10, 6], [2, 1, 4, 1, 5, 2], [5, 3, 6, 2, 6, 4], [8, 2, 8, 6, 9, 7]], float)


def test_limits_of_agreement_match_bland_and_altmans_example():
    low, high = limits_of_agreement(WRIGHT - MINI)
    assert (low + high) / 2 == pytest.approx(-2.1, abs=0.05)
    assert (high - low) / 2 / 1.96 == pytest.approx(38.8, abs=0.05)


def icc_by_analysis_of_variance(table):
    k, n = table.shape
    cases, judges = k * table.mean(axis=0).var(ddof=1), n * table.mean(axis=1).var(ddof=1)
    error = (table.size * table.var() - (n - 1) * cases - (k - 1) * judges) / ((n - 1) * (k - 1))
    return (cases - error) / (cases + (k - 1) * error + k * (judges - error) / n)


def test_icc_matches_the_analysis_of_variance_that_gives_shrout_and_fleisss_example():
    assert icc_by_analysis_of_variance(JUDGES) == pytest.approx(0.29, abs=0.005)
    for pair in (JUDGES[:2], JUDGES[2:], np.array([WRIGHT, MINI])):
        assert statistics.icc(*pair) == pytest.approx(icc_by_analysis_of_variance(pair))


def test_slope_and_correlations_match_scipy():
    assert statistics.slope(WRIGHT, MINI) == pytest.approx(stats.linregress(WRIGHT, MINI).slope)
    assert statistics.pearson(WRIGHT, MINI) == pytest.approx(stats.pearsonr(WRIGHT, MINI).statistic)
    assert statistics.spearman(*JUDGES[:2]) == pytest.approx(stats.spearmanr(*JUDGES[:2]).statistic)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["slope", "pearson", "spearman", "icc"])
@pytest.mark.parametrize("count", [1, 3])
def test_a_statistic_of_values_that_do_not_vary_is_undefined(name, count):
    assert np.isnan(getattr(statistics, name)(np.full(count, 0.7), np.full(count, 0.6)))


def test_bootstrap_matches_scipy_and_does_not_narrow_when_a_subject_is_repeated():
    expected = stats.bootstrap((WRIGHT,), np.mean, method="percentile", rng=0).confidence_interval
    subjects = [f"s{at:02}" for at in range(len(WRIGHT))]
    interval = statistics.bootstrap_interval(np.mean, WRIGHT[None], subjects)
    assert interval == pytest.approx(tuple(expected), abs=4)
    assert statistics.bootstrap_interval(np.mean, np.tile(WRIGHT, 9)[None], subjects * 9) == pytest.approx(interval)


def test_one_subject_gives_no_interval():
    assert statistics.bootstrap_interval(np.mean, WRIGHT[None], ["s"] * len(WRIGHT)) is None


def test_a_frame_is_right_within_one_frame_and_a_beat_is_found_once():
    is_right = Beats((10, 30, 50), optional=(70,)).judge([9, 11, 32, 50, 69, 71])
    assert is_right == {9: True, 11: False, 32: False, 50: True, 71: False}


def test_froc_steps_down_through_the_peaks_of_a_signal():
    signal = np.zeros(20)
    signal[[0, 6, 11, 15, 19]] = 0.9, 0.8, 0.5, 0.5, 0.2
    candidates = Beats((0, 10, 18, 3)).candidates(signal.tolist())
    expected = [[0.9, 0, 0.25], [0.8, 0.5, 0.25], [0.5, 1, 0.5], [0.2, 1, 0.75]]
    np.testing.assert_allclose(froc(candidates, beat_count=4, clip_count=2), expected)
    assert froc([], 4, 2).shape == (0, 3)
