from types import SimpleNamespace

import pytest

from CIMTAnalysisLib.evaluation.cases import GroundTruth
from CIMTAnalysisLib.evaluation.labelled import BulbLabel
from CIMTAnalysisLib.evaluation.readers import agreement_scores, second_pass_scores
from CIMTAnalysisLib.evaluation.scores import Score, ScoredTask
from CIMTAnalysisLib.evaluation.summary import summarise
from CIMTAnalysisLib.evaluation.table import summary_text
from CIMTAnalysisLib.pipeline import Status


def ours(case, status=Status.MEASURED, task=ScoredTask.AUTOMATIC, **values):
    return Score("ours", task, case, case, models_version="1", status=status, **values)


def values_of(rows, **wanted):
    return {f.statistic: f.value for f in summarise(rows) if all(getattr(f, k) == v for k, v in wanted.items())}


def assert_has(values, **expected):
    assert {name: values.get(name) for name in expected} == pytest.approx(expected)


def test_refusals_and_confident_mistakes_are_counted():
    values = values_of(
        [
            ours("a", imt_mm=0.52, reference_mm=0.5, right_wall=True, quality=0.9),
            ours("b", imt_mm=0.45, reference_mm=0.7, right_wall=True, quality=0.8),
            ours("c", Status.REVIEW, imt_mm=1.2, reference_mm=0.9, right_wall=False, quality=0.1),
            ours("d", imt_mm=0.6, right_wall=False, quality=0.9),
            ours("e", Status.REFUSED, reason_codes="no_artery", right_wall=False),
        ]
    )
    assert_has(values, cases=5, refused=1, refused_no_artery=1, share_with_number=0.8, share_measured=0.6)
    assert_has(values, share_right_wall=0.4, measured_on_wrong_wall=1, measured_off_by_200um=1, measured_not_compared=1)
    assert_has(values, imt_absolute_error_um=190, imt_absolute_error_um_measured=135, imt_bias_um=70 / 3)
    assert_has(values, imt_slope=1.7, quality_error_rho=-1, share_false_bulbs=None)
    assert_has(values, **{"imt_bias_um_0.6_to_0.8mm": -250, "imt_bias_um_over_1.0mm": None})


def test_a_pull_towards_the_mean_shows_in_slope_and_correlation():
    rows = [ours(str(mm), imt_mm=0.35 + mm / 2, reference_mm=mm) for mm in (0.5, 0.7, 0.9)]
    assert_has(values_of(rows), imt_slope=0.5, imt_difference_mean_r=-1, imt_bias_um=0, imt_upper_limit_um=196)


def test_subjects_seen_in_training_are_labelled_and_never_pooled():
    rows = [ours("a", imt_mm=0.5, reference_mm=0.5, trained_on=True), ours("b", imt_mm=0.6, reference_mm=0.5)]
    assert_has(values_of(rows, trained_on=False), cases=1, imt_absolute_error_um=100)
    assert "TRAINED ON THESE SUBJECTS" in summary_text(summarise(rows))
    assert "TRAINED" not in summary_text(summarise(rows[1:]))


def test_ecg_styles_come_apart_and_pooled_by_beat():
    rows = [
        ours("a", None, ScoredTask.FRAMES, group="bar", beats=3, beats_found=3, false_frames=1),
        ours("b", None, ScoredTask.FRAMES, group="gap", beats=1, beats_found=0, false_frames=0),
    ]
    assert_has(values_of(rows, group="all"), share_beats_found=0.75, share_frames_false=0.25, share_measured=None)
    assert_has(values_of(rows, group="gap"), share_beats_found=0, share_frames_false=None)


def test_a_second_pass_of_bulb_labels_is_scored_like_a_method():
    def at(x):
        return BulbLabel("s", GroundTruth(bulb_in_view=True, bulb_px=(x,)))

    none, unsure = BulbLabel("s", GroundTruth(bulb_in_view=False)), BulbLabel("s", GroundTruth())
    first = {"near": at(100), "far": at(100), "unsure": at(100), "none": none, "false": none, "unknown": unsure}
    second = {"near": at(140), "far": at(200), "unsure": unsure, "none": none, "false": at(9), "unknown": at(9)}
    values = values_of(second_pass_scores("second", first, second, (0.05, 0.05)))
    assert_has(values, cases=5, refused=1, share_bulbs_within_3mm=1 / 3, share_false_bulbs=0.5, bulb_error_mm=3.5)


def test_a_cohorts_readings_pair_up_by_sitting_reader_and_visit():
    def reading(clip, reader, value_mm, visit="v2", side="left", blind=False):
        return SimpleNamespace(**locals(), subject="s", audit=blind, from_scratch=blind)

    readings = [
        reading("1", "automatic", 0.60),
        reading("1", "ann", 0.60),
        reading("1", "ann", 0.62, blind=True),
        reading("1", "ann", 0.65, blind=True),
        reading("1", "bob", 0.70, blind=True),
        reading("2", "ann", 0.80, "v10"),
        reading("3", "ann", 0.90, "v10"),
        reading("4", "ann", 2.00, "v10", "right"),
    ]
    pairs = {(*row.series[:3],): (row.reference_mm, row.imt_mm) for row in agreement_scores(readings, "automatic")}
    assert pairs == {
        ("ann", ScoredTask.WITHIN_READER, "from scratch"): (0.62, 0.65),
        ("bob against ann", ScoredTask.BETWEEN_READERS, "from scratch"): (0.62, 0.70),
        ("automatic against ann", ScoredTask.BETWEEN_READERS, "from scratch"): (0.62, 0.60),
        ("automatic against bob", ScoredTask.BETWEEN_READERS, "from scratch"): (0.70, 0.60),
        ("ann", ScoredTask.RESCAN, "assisted"): (0.62, pytest.approx(0.85)),
    }
