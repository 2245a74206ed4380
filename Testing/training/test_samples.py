"""That labels stay on their pixels through every augmentation, and that each loss is least at its labels."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from CIMTAnalysisLib.geometry import runs
from CIMTAnalysisLib.stages.default.overview import Channel
from CIMTAnalysisLib.stages.interfaces.strip import Wall
from CIMTAnalysisLib.training.data_sets import plaque_sources
from CIMTAnalysisLib.training.default import interfaces, roi
from CIMTAnalysisLib.training.default.roi import RoiLabel
from CIMTAnalysisLib.training.examples import LabelKind, LabelledPicture, WallLabel, ica_columns, read_labels
from CIMTAnalysisLib.training.real_examples import MASK_MARGINS_MM, agreed_ica_px, agreed_tip_px, mask_edges
from CIMTAnalysisLib.training.samples import as_tensors
from CIMTAnalysisLib.training.strips import StripLabel, labelled_strips
from CIMTAnalysisLib.training.warps import reshaped, with_wider_media

X_PX = np.arange(700.0)


def level(y_px):
    return np.column_stack([X_PX, np.full(700, y_px)])


@pytest.fixture
def striped():
    """Grey walls of 0.8 mm between a black lumen and white tissue, with a mask on the left half of the far wall."""
    picture, mask = np.full((500, 700), 240, np.uint8), np.zeros((500, 700), np.uint8)
    picture[184:336], picture[200:320], mask[296:336, 50:350] = 120, 10, 255
    walls = {
        Wall.FAR: WallLabel(level(319.5), level(335.5), LabelKind.EXACT),
        Wall.NEAR: WallLabel(level(199.5), level(183.5), LabelKind.EXACT),
    }
    in_ica, tip_px = ica_columns(X_PX * 0.05, 15, -1, True), np.array([[300, 260.0]])
    return LabelledPicture(
        picture, (0.05, 0.05), False, level(335.5), level(183.5), walls, in_ica=in_ica, divider_px=tip_px, plaque=mask
    )


def grey_at(picture, curve_px):
    return np.mean([np.interp(y, np.arange(len(picture)), picture[:, round(x)]) for x, y in curve_px[200:500:10]])


@pytest.mark.parametrize("seed", range(3))
def test_a_reshaped_picture_keeps_its_labels_on_their_edges(striped, seed):
    changed = reshaped(striped, np.random.default_rng(seed), elastic_mm=0.5)
    for label in changed.walls.values():
        assert [grey_at(changed.picture, c) for c in (label.li_px, label.ma_px)] == pytest.approx([65, 180], abs=6)
    assert grey_at(changed.plaque, changed.far_px[:340]) == pytest.approx(127, abs=15)


@pytest.mark.parametrize("by_mm", [-0.04, 0.05, 0.2])
def test_a_wider_media_moves_ma_outwards_and_leaves_li(striped, by_mm):
    changed = with_wider_media(striped, by_mm, np.random.default_rng(0))
    for wall, label in changed.walls.items():
        assert label.li_px == pytest.approx(striped.walls[wall].li_px)
        assert (label.ma_px - striped.walls[wall].ma_px)[:, 1] * wall.direction * 0.05 == pytest.approx(
            by_mm, abs=0.002
        )
        assert grey_at(changed.picture, label.ma_px) == pytest.approx(180, abs=10)


def test_the_interface_loss_is_least_at_the_labels_and_a_pair_is_punished_for_differing(striped):
    samples = labelled_strips([striped, striped], [Wall.FAR, Wall.NEAR], np.random.default_rng(0))
    _, labels = as_tensors(np.concatenate(samples))

    def loss(*ma_off_rows):
        centres = labels[:, :, :2].nan_to_num() + torch.tensor([[0, off] for off in ma_off_rows])[..., None]
        ridges = -0.5 * (torch.arange(112)[:, None] - centres.flatten(0, 1)[:, :, None]) ** 2
        return interfaces.interface_loss(torch.cat([ridges, 0 * ridges[:, :1]] * 2, 1), labels)

    assert loss(0, 0) < min(loss(-0.5, -0.5), loss(0.5, 0.5))
    assert loss(0.5, -0.5) > loss(0.5, 0.5) + 0.5
    # A mask's edge says which echo is meant, and does not pull the ridge within it.
    labels[:, :, StripLabel.KIND] = LabelKind.OUTLINED
    assert loss(1, -1) - loss(0, 0) < 0.02 and loss(8, 8) - loss(0, 0) > 0.5


@pytest.mark.parametrize("inverted", [0, 1])
def test_an_roi_sample_keeps_its_labels_on_their_pixels(striped, monkeypatch, inverted):
    monkeypatch.setattr(roi, "INVERTED_SHARE", inverted)
    samples = [roi.roi_sample(striped, striped.picture, np.random.default_rng(seed))[0] for seed in range(16)]
    at_tips = [
        (s, int(s["labels"][RoiLabel.NEAR_TIP].argmax())) for s in samples if s["labels"][RoiLabel.NEAR_TIP].max() > 0.9
    ]
    assert len(at_tips) > 8
    for sample, column in at_tips:
        labels, pixels = sample["labels"][:, column], sample["pixels"][0, :, 2 * column]
        near, tip, far = 2 * labels[[RoiLabel.NEAR, RoiLabel.DIVIDER, RoiLabel.FAR]] + 0.5
        lumen = next(run for run in runs(pixels < 65) if run.start < tip < run.stop)
        assert (tip, near + far) == pytest.approx(((lumen.start + lumen.stop - 1) / 2, 2 * tip), abs=1)
        assert (labels[RoiLabel.INVERTED], labels[RoiLabel.ICA]) == pytest.approx((inverted, 0.5), abs=0.2)
        assert (2 * sample["plaque"][:, column].argmax() < tip) == inverted


def test_the_roi_loss_is_least_with_the_outline_on_the_mask(striped):
    _, labels, plaque = as_tensors(roi.roi_sample(striped, striped.picture, np.random.default_rng(1)))

    def loss(shift):
        logits = torch.zeros(1, len(Channel), *plaque.shape[1:])
        logits[:, Channel.OUTLINE] = (plaque.roll(shift, 1) / 255).logit(0.01)
        return roi.roi_loss(logits, labels, plaque)

    assert loss(0) < min(loss(-1), loss(1))


def test_a_masks_edges_lose_their_margin_and_their_rounded_ends(striped):
    label, height_mm = mask_edges(striped, Wall.FAR, X_PX[::4])
    assert label.li_px[label.known][[0, -1], 0].tolist() == [68, 332] and height_mm.max() == 2
    assert (label.ma_px - label.li_px)[label.known, 1] * 0.05 == pytest.approx(2 - sum(MASK_MARGINS_MM[Wall.FAR]))
    assert not mask_edges(striped, Wall.NEAR, X_PX[::4])[0].known.any()
    assert not mask_edges(replace(striped, far_px=level(400)), Wall.FAR, X_PX[::4])[0].known.any()


def test_a_flow_divider_counts_only_where_both_passes_agree():
    first = {
        "divider": "seen",
        "tip": [200, 300],
        "ica_near": [[0, 310], [180, 310]],
        "ica_far": [[0, 400], [180, 400]],
    }
    assert agreed_tip_px(first, first | {"tip": [220, 300]}, 0.05).tolist() == [210, 300]
    for second in (first | {"tip": [270, 300]}, first | {"divider": "implied"}, {"divider": "unsure"}):
        assert agreed_tip_px(first, second, 0.05) is agreed_tip_px(second, first, 0.05) is None
    assert agreed_ica_px(first, first, 0.05)[0][:, 1] == pytest.approx(400)
    assert agreed_ica_px(first, first | {"ica_far": [[0, 290], [180, 290]]}, 0.05) is None


def test_the_ica_of_every_labelled_picture_lies_on_the_side_where_its_walls_were_drawn(data):
    first, second = read_labels("divider"), read_labels("divider_second_pass")
    drawn = [
        s
        for s in plaque_sources(data)
        if first[s.name].get("ica_far") and first[s.name]["divider"] == second[s.name]["divider"]
    ]
    assert len(drawn) > 60
    for source in drawn:
        if (example := source.load()) and example.far_px is not None and np.isfinite(example.in_ica).all():
            assert example.in_ica[round(np.mean(first[source.name]["ica_far"], axis=0)[0])] > 0.5
            assert (np.diff(example.far_px[:, 0]) > 0).all()
