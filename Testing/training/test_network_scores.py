import csv

import numpy as np
import pytest
from validation.networks import masks, summary, thickness
from validation.networks.__main__ import cyprus_cases, plaque_cases, report

from CIMTAnalysisLib.simulation import simulate_clip
from CIMTAnalysisLib.stages.models import load_models
from CIMTAnalysisLib.training.examples import LabelledPicture


def test_subjects_that_a_set_trained_on_are_not_scored(data):
    models = load_models("shin2016")
    assert not [*plaque_cases(models, data, range(20)), *cyprus_cases(models, data)]


def test_the_adjustment_to_a_reader_never_uses_the_scored_subject():
    adjusted = summary.adjusted_mm(np.array([1.0, 3, 10, np.nan]), np.array(["a", "a", "b", "c"]))
    assert adjusted[:3].tolist() == [-9, -7, 8]


def test_a_missed_plaque_counts_as_a_dice_of_zero(tmp_path, capsys):
    mask, (far, near) = np.zeros((400, 400), np.uint8), (np.array([[0.0, y], [399, y]]) for y in (300, 150))
    mask[260:300, 100:200] = 255
    example = LabelledPicture(mask, (0.05, 0.05), far_px=far, near_px=near, plaque=mask)
    exact = np.array([[99.5, 259.5], [199.5, 259.5], [199.5, 299.5], [99.5, 299.5]])
    report(
        [(name, name, [("plaque", masks.plaque_row(example, o))]) for name, o in (("a", [exact]), ("b", []))], tmp_path
    )
    assert "found in 1 of 2 (50%); mean Dice 0.50" in capsys.readouterr().out
    assert [row["dice"] for row in csv.DictReader((tmp_path / "plaque.csv").read_text().splitlines())] == ["1.0", "0.0"]


def test_the_widening_that_is_scored_is_about_fifty_micrometres():
    picture, models = simulate_clip(3, 1, (500, 420), imt_mm=0.8, bulb_side=0).clip.frames[0], load_models()
    rows = dict(thickness.changed_wall(picture, thickness.clearest_wall(picture, (0.06, 0.06), models), models))
    assert rows["widening"]["change_mm"] == pytest.approx(0.05, abs=0.015)
