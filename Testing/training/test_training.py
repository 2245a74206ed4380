import json
from pathlib import Path

import numpy as np
import pytest
import torch
from support.simulated_tracings import write_other_scanner

import CIMTAnalysisLib as cimt
from CIMTAnalysisLib.cli import main
from CIMTAnalysisLib.evaluation.cubs import read_cubs
from CIMTAnalysisLib.geometry import runs
from CIMTAnalysisLib.stages.models import load_models
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.default.interfaces import interface_loss, interface_samples
from CIMTAnalysisLib.training.default.roi import RoiLabel, roi_samples
from CIMTAnalysisLib.training.default.unet import interface_network, roi_network
from CIMTAnalysisLib.training.examples import LabelledPicture, simulated_picture
from CIMTAnalysisLib.training.export import read_weights
from CIMTAnalysisLib.training.fine_tuning import fine_tune
from CIMTAnalysisLib.training.recipe import read_recipe, real_folds


@pytest.mark.parametrize(("stage", "build"), [(Stage.ROI, roi_network), (Stage.INTERFACES, interface_network)])
def test_the_shipped_onnx_is_the_shipped_weights(stage, build):
    models, network = load_models(), build().eval()
    network.load_state_dict(read_weights(models.folder, stage))
    batch = np.random.default_rng(0).normal(size=(2, 1, 96, 64)).astype(np.float32)
    assert models.run(stage, batch) == pytest.approx(network(torch.from_numpy(batch)).detach().numpy(), abs=2e-3)


def test_the_interface_loss_is_least_at_the_labels():
    example = next(e for e in (simulated_picture((9, n)) for n in range(9)) if e.far_px is not None)
    labels = torch.tensor(interface_samples(example, np.random.default_rng(0))[0]["labels"].copy())

    def loss(ma_off_rows):
        centres = labels[:, :2].nan_to_num() + torch.tensor([0, ma_off_rows])[:, None]
        ridges = -0.5 * (torch.arange(112)[:, None] - centres[:, :, None]) ** 2
        return interface_loss(torch.cat([ridges, torch.zeros(1, 4, *ridges.shape[2:])], 1), labels)

    assert loss(0) < min(loss(-0.5), loss(0.5))


def test_an_inverted_sample_keeps_its_labels_on_their_walls(monkeypatch):
    picture = np.zeros((500, 700), np.uint8)
    picture[200:300] = 200
    near, far = (np.array([[0, y], [699, y]]) for y in (199.5, 299.5))
    example = LabelledPicture(picture, (0.06, 0.06), far_px=far, near_px=near, far_plaque_px=far * (1, 0.1))
    monkeypatch.setattr("CIMTAnalysisLib.training.default.roi.INVERTED_SHARE", 1)
    monkeypatch.setattr("CIMTAnalysisLib.training.default.roi.augmented_and_marked", lambda e, _: (e, e.picture))
    samples = [roi_samples(example, np.random.default_rng(seed))[0][0] for seed in range(12)]
    middles = [(pixels[0, :, 80], labels[:, 40]) for pixels, labels in samples if labels[RoiLabel.ARTERY, 40] == 1]
    assert len(middles) > 6
    for pixels, labels in middles:
        lumen = next(run for run in runs(pixels > 100) if abs(run.stop - run.start - 40) < 2)
        assert 2 * labels[[RoiLabel.NEAR, RoiLabel.FAR]] + 0.5 == pytest.approx(
            [lumen.start - 0.5, lumen.stop - 0.5], abs=0.8
        )
        assert labels[[RoiLabel.INVERTED, RoiLabel.NEAR_PLAQUE]] == pytest.approx([1, 6], abs=0.15)
        assert np.isnan(labels[RoiLabel.FAR_PLAQUE])


def test_folds_hold_out_every_subject_once(data):
    held_out = [subject for fold in real_folds(data, 5) for subject in fold]
    assert sorted(held_out) == load_models().parameters["trained_on"]


def test_the_toy_recipe_has_the_shape_of_the_shipped_one():
    toy, shipped = read_recipe(str(Path(__file__).with_name("toy.toml"))), read_recipe("default")
    assert toy.keys() == shipped.keys()


def test_a_recipe_trains_a_set_and_its_folds(data, tmp_path):
    toy = str(Path(__file__).with_name("toy.toml"))
    assert main(["train", toy, "--data", str(data), "--out", str(tmp_path), "--folds", "2", "--jobs", "1"]) == 0
    fold = load_models(tmp_path / "fold-0")
    held_out = json.loads((fold.folder / "held_out.json").read_text())
    assert set(fold.parameters["trained_on"]) == set(load_models(tmp_path).parameters["trained_on"]) - set(held_out)
    assert cimt.analyze(data / "loops" / "carotid", 0.05, models=tmp_path).status != "measured"
    assert main(["train", toy, "--data", str(data), "--out", str(tmp_path)]) == 2


def test_fine_tuning_lowers_the_error_on_held_out_subjects_of_another_scanner(tmp_path):
    folder = write_other_scanner(tmp_path / "traced", subjects=10)
    gain = fine_tune(folder, load_models(), tmp_path / "tuned", steps=25, jobs=1)
    assert (gain.subjects, gain.pictures) == (2, 2)
    assert gain.after_mm < gain.before_mm
    picture = read_cubs(folder).pictures[0]
    assert cimt.analyze(picture.path, 0.06, models=tmp_path / "tuned").models == "tuned"


def test_fine_tuning_needs_a_subject_to_test_on(tmp_path, capsys):
    assert main(["train", str(write_other_scanner(tmp_path / "one", subjects=1)), "--out", str(tmp_path / "out")]) == 2
    assert "two subjects" in capsys.readouterr().err
