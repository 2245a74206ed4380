"""Scoring, with the pipeline's answer replaced by one whose errors are known."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support.traced_folder import level

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation import scoring
from CIMTAnalysisLib.evaluation.cases import GroundTruth, KnownCase
from CIMTAnalysisLib.evaluation.model_sets import ScoredModels
from CIMTAnalysisLib.evaluation.robustness import variants
from CIMTAnalysisLib.evaluation.scores import ScoredTask
from CIMTAnalysisLib.evaluation.simulated import simulated_cases
from CIMTAnalysisLib.evaluation.walls import WallCurves
from CIMTAnalysisLib.pipeline import MANNHEIM, FrameResult, Result, Status
from CIMTAnalysisLib.stages import models

SPACING_MM = (0.05, 0.05)
TRUTH = GroundTruth(WallCurves(level(50), level(62)), True, (20.0, 62.0), (260.0, 62.0))
CASE = KnownCase("a", "ann", Clip(np.zeros((1, 100, 500), np.uint8)), SPACING_MM, TRUTH, (100, 300))


def answer(left, right, thickness_px, hidden=slice(0), bulb_px=None):
    x = np.arange(left, right + 1.0)
    thickness_px, seen = np.broadcast_to(thickness_px, x.shape), np.ones(len(x), bool)
    seen[hidden] = False
    li, ma = (np.column_stack([x, 50 + depth]).tolist() for depth in (0 * x, thickness_px))
    imt_mm = 0.05 * thickness_px[seen].mean()
    frame = FrameResult(0, bulb_px, (left, 0, right, 99), li, ma, 0.05 * thickness_px, seen, imt_mm, *[0] * 6)
    return Result("a", Status.MEASURED, spacing_mm=SPACING_MM, imt_mean_mm=imt_mm, frames=(frame,))


def write_fold(folder, held_out, trained_on=()):
    folder.mkdir()
    models.write_description(folder, folder.name, "default", {"trained_on": trained_on})
    (folder / "held_out.json").write_text(json.dumps(held_out))
    return folder


@pytest.fixture
def scored(tmp_path, monkeypatch):
    method = ScoredModels("set", models.load_models(write_fold(tmp_path / "set", [])))

    def score(pipeline, **options):
        monkeypatch.setattr(scoring, "analyze_with", pipeline)
        return list(scoring.score(CASE, method, **options))

    return score


def test_given_ends_score_the_reported_number_and_automatic_only_the_overlap(scored):
    thick_past_the_tracing = np.where(np.arange(200, 401) > 305, 30, 14)
    dip = np.where(np.arange(201) < 50, 2, 13)
    given, automatic = scored(
        lambda _, options: (
            answer(*options.columns, dip, slice(50))
            if options.columns
            else answer(200, 400, thick_past_the_tracing, bulb_px=(50, 22))
        )
    )
    assert (given.task, given.error_um, given.bulb_found) == (ScoredTask.ENDS_GIVEN, pytest.approx(50), None)
    assert (automatic.error_um, automatic.compared_mm) == pytest.approx((100, 5))
    assert automatic.bulb_error_mm == pytest.approx(2.5)
    assert automatic.right_wall


def test_an_roi_beside_the_tracing_is_judged_by_its_wall_and_place_alone(scored):
    _, row = scored(lambda *_: answer(320, 480, 12))
    assert (row.right_wall, row.imt_mm, row.error_um) == (True, pytest.approx(0.6), None)
    assert (row.roi_error_mm, row.bulb_found) == (pytest.approx(7), False)


def test_a_refusal_has_missed_the_wall_and_the_bulb(scored):
    _, row = scored(lambda *_: Result("a", Status.REFUSED, reason_codes=("no_artery",)), robustness=True)
    assert (row.right_wall, row.bulb_in_view, row.bulb_found, row.reason_codes) == (False, True, False, "no_artery")


def test_robustness_is_the_change_from_the_methods_own_value(scored):
    rows = scored(lambda clip, _: answer(100, 300, 15 if clip.size_px[0] == 700 else 14), robustness=True)
    changes = {row.group: round(row.change_um) for row in rows if row.task is ScoredTask.AUTOMATIC and row.group}
    assert changes == {"mirrored": 0, "gamma 0.75": 0, "JPEG 75": 0, "resampled 0.7": 0, "resampled 1.4": 50}


def test_the_roi_and_the_spacing_follow_each_change_to_the_picture():
    picture = np.zeros((100, 501), np.uint8)
    picture[:, 99:102] = picture[:, 299:302] = 200
    for variant in variants(CASE, picture, SPACING_MM):
        profile = variant.clip.frames[0, 40].astype(float)
        centres = [
            np.average(near, weights=profile[near])
            for x in variant.columns_px
            for near in [np.arange(-6, 7) + round(x)]
        ]
        assert centres == pytest.approx(variant.columns_px, abs=0.25), variant.group
        assert np.multiply(variant.clip.size_px, variant.spacing_mm) == pytest.approx((25.05, 5))


def test_each_subject_is_measured_by_the_fold_that_held_it_out(tmp_path, monkeypatch):
    folds = [write_fold(tmp_path / "fold-0", ["ann"], ["bob"]), write_fold(tmp_path / "fold-1", ["bob"], ["ann"])]
    used = []
    monkeypatch.setattr(scoring, "analyze_with", lambda _, options: used.append(options.models) or answer(100, 300, 12))

    def trained_on(subject, method):
        (row,) = scoring.score(replace(CASE, subject=subject, columns_px=None), method)
        return row.trained_on

    assert [trained_on(subject, ScoredModels.of_folds(tmp_path)) for subject in ("ann", "bob")] == [False, False]
    assert used == [str(fold.resolve()) for fold in folds]
    assert trained_on("bob", ScoredModels("set", models.load_models(folds[0])))
    with pytest.raises(CimtError, match="holds out cat"):
        trained_on("cat", ScoredModels.of_folds(tmp_path))
    write_fold(tmp_path / "fold-2", ["ann"])
    with pytest.raises(CimtError, match="Two folds"):
        ScoredModels.of_folds(tmp_path)


def test_a_simulated_roi_lies_5_to_15_mm_from_the_bulb_towards_the_common_artery():
    ordinary = [case for case in simulated_cases(7, 0, True, MANNHEIM) if case.group == "ordinary"]
    placed = [(case, truth) for case in ordinary if (truth := case.truth(0)).roi_centre_px]
    assert placed
    for case, truth in placed:
        ends_mm = 0.06 * (np.array(case.columns_px) - truth.bulb_px[0])
        assert sorted(abs(ends_mm)) == pytest.approx([5, 15], abs=0.4)
        assert (ends_mm[0] > 0) == (truth.bulb_px[0] < case.clip.size_px[0] / 2)
