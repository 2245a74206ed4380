import json
from pathlib import Path

import numpy as np
import pytest
import torch

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.stages.models import load_models, write_description
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.stages.shin2016 import interfaces, roi
from CIMTAnalysisLib.stages.shin2016.settings import Settings
from CIMTAnalysisLib.stages.shin2016.windows import classify
from CIMTAnalysisLib.training.examples import LabelledPicture
from CIMTAnalysisLib.training.export import read_weights
from CIMTAnalysisLib.training.loop import fit
from CIMTAnalysisLib.training.recipe import read_recipe, real_folds, train_recipe
from CIMTAnalysisLib.training.samples import SamplePool, make_samples
from CIMTAnalysisLib.training.shin2016 import descent
from CIMTAnalysisLib.training.shin2016.patches import UNUSED, interface_classes, roi_classes, wavelet_classes

TOY = str(Path(__file__).with_name("toy_shin2016.toml"))


def pool_of(folder, patches, classes):
    np.save(folder / "patches.npy", make_samples(pixels=patches, classes=classes))
    return [SamplePool({folder / "patches.npy": "subject"})]


def test_the_update_is_equation_5_with_the_papers_constants(tmp_path):
    pools = pool_of(tmp_path, np.zeros((256, 32, 32), np.uint8), np.arange(256) % 2)
    rates = descent.patch_plan(Stage.FRAMES, descent.PatchSchedule(256, 3), pools).rates
    weight, w, v = torch.ones(1).double(), 1.0, 0.0
    optimiser = descent.MomentumDescent([weight])
    for epoch, rate in zip((0, 0, 1, 1, 2, 2), rates, strict=True):
        weight.grad, optimiser.param_groups[0]["lr"] = 3 * weight, rate
        optimiser.step()
        v = 0.9 * v - 0.95**epoch * 0.001 * 3 * w
        w += v
    assert weight.item() == pytest.approx(w, abs=1e-12)


def test_descent_learns_to_tell_two_kinds_of_patch_apart_and_rounds_as_the_shipped_weights_are(tmp_path):
    classes, patches = np.arange(8) % 2, np.zeros((8, 32, 32), np.uint8)
    for at, (patch, upright) in enumerate(zip(patches, classes, strict=True)):
        (patch.T if upright else patch)[12 + at] = 255
    pools = pool_of(tmp_path, patches, classes)
    fit(lambda: descent.patch_plan(Stage.FRAMES, descent.PatchSchedule(8, 8), pools), tmp_path, tmp_path / "steps", 0)
    for folder in (tmp_path, load_models("shin2016").folder):
        assert all(torch.equal(w, w.half().float()) for w in read_weights(folder, Stage.FRAMES).values())
    write_description(tmp_path, "toy", "shin2016")
    assert classify(patches, load_models(tmp_path), Stage.FRAMES)[:, 1] == pytest.approx(classes, abs=0.35)


def test_a_stratified_set_has_equal_classes():
    patches = make_samples(classes=np.repeat([0, 1, 2], [120, 40, 20]))
    for count, each in ((30, 10), (300, 20)):
        assert np.bincount(descent.stratified(patches, count)["classes"]).tolist() == [each] * 3


def test_an_accumulated_image_is_positive_when_one_of_its_differences_spans_the_peak():
    assert np.flatnonzero(wavelet_classes(np.arange(20), np.array([7.3]))).tolist() == [7, 8, 9]


def test_each_interface_trains_on_a_band_of_three_pixels_either_side():
    classes = interface_classes(np.arange(50.0), np.array([20.0, 20]), np.array([32.0, 25]))
    assert np.flatnonzero(classes[:, 0] == interfaces.LI).tolist() == list(range(17, 24))
    assert np.flatnonzero(classes[:, 0] == interfaces.MA).tolist() == list(range(29, 36))
    assert classes[16:30, 1].tolist() == [0, *[interfaces.LI] * 6, *[interfaces.MA] * 6, 0]


@pytest.mark.parametrize("side", [-1, 1])
def test_the_roi_lies_a_centimetre_from_the_bulb_towards_the_common_carotid(side):
    wall, x_px = np.array([[0, 20.0], [60, 20]]), np.arange(61.0)
    example = LabelledPicture(np.zeros((1, 1)), (1, 1), far_px=wall, bulb_side=side, bulb_px=np.array([[30, 20.0]]))
    classes, _ = roi_classes(example, x_px, np.arange(40.0))
    assert np.argwhere(classes == roi.BULB).mean(axis=0).tolist() == [20, 30]
    assert np.argwhere(classes == roi.ROI).mean(axis=0) == pytest.approx([20, 30 - 10 * side], abs=0.5)
    assert classes[20, 30 - 25 * side] == UNUSED and classes[10, 30] == roi.BACKGROUND


def test_the_recipe_trains_a_set_and_a_fold_without_its_subjects(data, tmp_path):
    held_out = real_folds(data, 2)[:1]
    train_recipe(read_recipe(TOY), data, tmp_path, held_out, jobs=1)
    whole, fold = load_models(tmp_path), load_models(tmp_path / "fold-0")
    assert fold.method_name == "shin2016" and Settings.of(fold).interface_patch_mm == 3.5
    left_out = set(whole.parameters["trained_on"]) - set(fold.parameters["trained_on"])
    assert left_out and left_out <= set(json.loads((fold.folder / "held_out.json").read_text()))
    for stage, side, classes in ((Stage.FRAMES, 32, 2), (Stage.ROI, 35, 3), (Stage.INTERFACES, 35, 3)):
        assert classify(np.zeros((1, side, side), np.uint8), fold, stage).shape == (1, classes)


def test_stage_1_of_another_method_is_refused(data, tmp_path):
    with pytest.raises(CimtError, match="does not fit"):
        train_recipe(read_recipe(TOY) | {"frames_from": "default"}, data, tmp_path)
