"""Results and a model set that release 0.1.0 itself wrote, with `write_stored_0_1_0.py`, open whole."""

import json
import shutil
from pathlib import Path

import pytest
from support.cohorts import table
from support.simulated_tracings import write_other_scanner

import CIMTAnalysisLib as cimt
from CIMTAnalysisLib.cli import main
from CIMTAnalysisLib.stages.models import load_models
from CIMTAnalysisLib.training.fine_tuning import fine_tune


@pytest.fixture
def stored(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("stored_0_1_0.zip"), tmp_path)
    for name in ("frames.onnx", "roi.onnx"):
        shutil.copy(load_models("default-0.1.0").folder / name, tmp_path / "tuned")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def holds(now, then):
    """Whether a value has all that an earlier one had. It may have further keys."""
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_each_result_keeps_every_value(stored):
    results = [json.loads(path.read_bytes()) for path in stored.glob("results/*.json")]
    assert len(results) == 3 and any(one["corrected"] and one["beats"] and one["plaques"] for one in results)
    for then in results:
        assert holds(json.loads(json.dumps(cimt.Result.from_dict(then).to_dict())), then)


def test_a_folder_of_results_keeps_its_rows_when_it_is_added_to(stored):
    before = {path: table(path) for path in stored.glob("results/*.csv")}
    assert main(["analyze", "still.png", "--spacing", "0.06", "--wall", "near", "--out", "results"]) == 0
    assert len(before) == 4 and len(table(stored / "results/clips.csv")) == 4
    for path, rows in before.items():
        assert all(any(holds(now, then) for now in table(path)) for then in rows)


def test_a_fine_tuned_set_measures_as_it_did_and_can_be_tuned_further(stored):
    then = json.loads((stored / "results/still.json").read_bytes())
    now = cimt.analyze("still.png", 0.06, models="tuned")
    assert now.models_version == then["models_version"]
    assert now.imt_mean_mm == pytest.approx(then["imt_mean_mm"], abs=0.001)

    fine_tune(write_other_scanner(stored / "traced", subjects=2), load_models("tuned"), stored / "again", 2, jobs=1)
    assert cimt.analyze("still.png", 0.06, models="again").imt_mean_mm == pytest.approx(now.imt_mean_mm, abs=0.05)
