import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from validation.networks.__main__ import TEST_BLOCKS

import CIMTAnalysisLib as cimt
from CIMTAnalysisLib.cli import main
from CIMTAnalysisLib.stages.models import load_models
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.data_sets import real_sources
from CIMTAnalysisLib.training.default.unet import interface_network, roi_network
from CIMTAnalysisLib.training.export import read_weights
from CIMTAnalysisLib.training.recipe import read_recipe, real_folds


@pytest.mark.parametrize(("stage", "build"), [(Stage.ROI, roi_network), (Stage.INTERFACES, interface_network)])
def test_the_shipped_onnx_is_the_shipped_weights(stage, build):
    models = load_models()
    weights, network = read_weights(models.folder, stage), build().eval()
    network.load_state_dict(weights)
    batch = np.random.default_rng(0).normal(size=(2, 1, 96, 64)).astype(np.float32)
    assert models.run(stage, batch) == pytest.approx(network(torch.from_numpy(batch)).detach().numpy(), abs=2e-3)


def test_folds_hold_out_every_subject_once(data):
    held_out = [subject for fold in real_folds(data, 5) for subject in fold]
    assert sorted(held_out) == load_models("shin2016").parameters["trained_on"]


def test_the_shipped_weights_record_the_shipped_recipe():
    parameters = load_models().parameters
    assert parameters["recipe"] == read_recipe("default")
    assert re.fullmatch("[0-9a-f]{40}", parameters["commit"])


def test_the_toy_recipe_has_the_shape_of_the_shipped_one():
    toy, shipped = read_recipe(str(Path(__file__).with_name("toy.toml"))), read_recipe("default")
    assert toy.keys() == shipped.keys() - {"frames_from"}


def test_the_default_recipe_never_reads_cyprus_or_the_blocks_that_score_it(data):
    sources = real_sources(read_recipe("default"), data)
    assert list(sources) == ["plaque"]
    blocks = {int(source.subject.split("-")[-1]) for source in sources["plaque"]}
    assert len(blocks) == 14 and not blocks & set(TEST_BLOCKS)


def test_a_recipe_trains_a_set_and_its_folds(data, tmp_path):
    toy = str(Path(__file__).with_name("toy.toml"))
    assert main(["train", toy, "--data", str(data), "--out", str(tmp_path), "--folds", "2", "--jobs", "1"]) == 0
    fold = load_models(tmp_path / "fold-0")
    held_out = json.loads((fold.folder / "held_out.json").read_text())
    assert set(fold.parameters["trained_on"]) == set(load_models(tmp_path).parameters["trained_on"]) - set(held_out)
    assert fold.parameters["near_wall_edges"] == "trailing"
    assert cimt.analyze(data / "loops" / "carotid", 0.05, models=tmp_path).status != "measured"
    assert main(["train", toy, "--data", str(data), "--out", str(tmp_path)]) == 2
