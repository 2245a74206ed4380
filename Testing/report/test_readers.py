"""Agreement with a laboratory's readers, and the adjustment, on simulated readings whose habit is known."""

import csv
from xml.etree import ElementTree

import numpy as np
import pytest

from CIMTAnalysisLib.report.readers import LaboratoryReading, MeasuredClip, compare_with_readers


def study(subjects, offset_mm=0.05, slope=1.0, software_sd=0.02, reader_sd=0.02, seed=0):
    """Two clips of each subject."""
    random = np.random.default_rng(seed)
    true_mm = np.repeat(random.uniform(0.45, 1.0, subjects), 2)
    software_mm, reader_mm = random.normal(
        [true_mm, offset_mm + slope * true_mm], [[software_sd], [reader_sd]]
    ).tolist()
    readings = [LaboratoryReading(f"{at}.dcm", value) for at, value in enumerate(reader_mm)]
    return readings, [MeasuredClip(f"{at}.dcm", f"s{at // 2}", value) for at, value in enumerate(software_mm)]


def test_a_habit_is_found_and_removed_on_left_out_subjects():
    comparison = compare_with_readers(*study(60))
    agreement, fit = comparison.agreement, comparison.adjustment
    assert (agreement.clip_count, agreement.subject_count) == (120, 60)
    assert agreement.bias_interval_mm[0] < -0.05 < agreement.bias_interval_mm[1] < -0.04
    assert agreement.limits_mm == pytest.approx((-0.105, 0.005), abs=0.01)
    assert agreement.icc == pytest.approx(0.025 / (0.025 + 0.0004 + 0.05**2 / 2), abs=0.02)
    assert (fit.slope, comparison.adjusted_mm(0.7)) == (1, pytest.approx(0.75, abs=0.006))
    assert (fit.left_out_error_mm, fit.unadjusted_error_mm) == pytest.approx((0.023, 0.051), abs=0.005)
    assert f"calculated as IMT + {fit.offset_mm:.3f} mm; the data did not support a slope." in comparison.sentences()[4]


@pytest.mark.parametrize("slope", [0.8, 1.2])
def test_a_real_slope_is_fitted_given_enough_subjects(slope):
    assert compare_with_readers(*study(40, slope=slope)).adjustment.slope == pytest.approx(slope, abs=0.04)
    assert compare_with_readers(*study(19, slope=slope)).adjustment.slope == 1


@pytest.mark.parametrize(("software_sd", "reader_sd"), [(0.08, 0.08), (0.02, 0.1)])
def test_scatter_alone_seldom_gives_a_slope(software_sd, reader_sd):
    studies = [study(50, software_sd=software_sd, reader_sd=reader_sd, seed=seed) for seed in range(40)]
    assert sum(compare_with_readers(*one).adjustment.slope != 1 for one in studies) <= 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("clip_count", [1, 2, 18])
def test_too_few_subjects_get_their_agreement_but_no_adjustment(clip_count):
    readings, clips = study(9)
    comparison = compare_with_readers(readings[:clip_count], clips)
    assert (comparison.adjustment, comparison.adjusted_mm(0.7)) == (None, None)
    assert "at least 10 subjects" in comparison.sentences()[-1]
    assert "nan" not in " ".join(comparison.sentences()) + comparison.plot_svg()


def test_the_left_out_error_is_that_of_a_fit_without_the_subject():
    clips = [MeasuredClip(str(at), f"s{at}", 0.7) for at in range(10)]
    readings = [LaboratoryReading(str(at), 0.7 + 0.09 * (at == 0)) for at in range(10)]
    # Without subject 0 the offset is 0, and it misses by 0.09. Without any other it is 0.01, and misses by that.
    assert compare_with_readers(readings, clips).adjustment.left_out_error_mm == pytest.approx(0.018)


def test_a_slip_in_the_table_counts_in_the_bias_but_not_in_the_adjustment():
    readings, clips = study(12)
    readings[0] = readings[0]._replace(imt_mm=6.5)
    comparison = compare_with_readers(readings, clips)
    assert comparison.agreement.bias_mm < -0.25
    assert comparison.adjustment.offset_mm == pytest.approx(0.05, abs=0.015)
    assert "ignored 1 clip" in comparison.sentences()[-1]


def test_only_the_site_that_the_readers_read_is_compared_and_adjusted():
    readings, clips = study(12)
    clips += [MeasuredClip("0.dcm", "s0", 2.0, wall="near"), MeasuredClip("bulb.dcm", "s0", 2.0, "bulb")]
    comparison = compare_with_readers([*readings, LaboratoryReading("bulb.dcm", 1), LaboratoryReading("x", 1)], clips)
    assert (comparison.agreement.clip_count, comparison.unpaired_count) == (24, 2)
    assert (comparison.adjusted_mm(0.7, "bulb"), comparison.adjusted_mm(0.7, wall="near")) == (None, None)
    assert compare_with_readers([LaboratoryReading("x", 1)], clips) is None


def test_the_files_hold_each_readers_bias_and_a_point_for_each_clip(tmp_path):
    _, clips = study(12)
    habits = {"Ann": 0.02, "=Bob": 0.06}
    readings = [LaboratoryReading(c.file, c.imt_mm + mm, name) for c in clips for name, mm in habits.items()]
    compare_with_readers(readings, clips).write(tmp_path)
    rows = list(csv.DictReader((tmp_path / "readers.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [(row["reader"], row["bias_mm"], row["offset_mm"]) for row in rows] == [
        ("", "-0.04", "0.04"),
        ("'=Bob", "-0.06", ""),
        ("Ann", "-0.02", ""),
    ]
    assert len(ElementTree.parse(tmp_path / "readers.svg").findall("{*}circle")) == 24
