import numpy as np
import pytest
import torch

from CIMTAnalysisLib.stages.models import load_models, write_description
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.stages.shin2016.windows import classify, classify_densely, network_input, windows
from CIMTAnalysisLib.training.export import save_network
from CIMTAnalysisLib.training.shin2016.network import lenet


@pytest.fixture(scope="module")
def random_set(tmp_path_factory):
    """Untrained networks answer differently for every patch, so a misplaced window shows."""
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("random")
    networks = {Stage.FRAMES: lenet(Stage.FRAMES), Stage.ROI: lenet(Stage.ROI)}
    for (stage, network), side in zip(networks.items(), (32, 35), strict=True):
        save_network(network, torch.zeros(1, 1, side, side), folder, stage)
    write_description(folder, "random", "shin2016")
    return load_models(folder), networks


def noise(*shape):
    return np.random.default_rng(0).integers(0, 128, shape, np.uint8)


def test_the_layers_have_the_sizes_of_table_1():
    values, sizes = torch.zeros(1, 1, 32, 32), []
    for layer in lenet(Stage.FRAMES):
        values = layer(values)
        if not isinstance(layer, torch.nn.ReLU):
            sizes.append(tuple(values.shape[1:]))
    assert sizes == [(64, 28, 28), (64, 14, 14), (64, 10, 10), (64, 5, 5), (250, 1, 1), (2, 1, 1)]


@pytest.mark.parametrize("stage", [Stage.ROI, Stage.INTERFACES])
def test_the_three_way_network_has_505131_parameters_and_one_answer_a_patch(stage):
    network = lenet(stage)
    assert sum(weight.numel() for weight in network.parameters()) == 505_131
    assert network(torch.zeros(1, 1, 35, 35)).shape == (1, 3, 1, 1)


@pytest.mark.parametrize(("stage", "side"), [(Stage.FRAMES, 32), (Stage.ROI, 35)])
def test_opencv_gives_the_softmax_of_the_torch_network(random_set, stage, side):
    models, networks = random_set
    patches = noise(5, side, side)
    with torch.no_grad():
        expected = networks[stage](network_input(torch.tensor(patches[:, None]).float())).flatten(1).softmax(1)
    np.testing.assert_allclose(classify(patches, models, stage), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "steps"), [((9, 14), (1, 1)), ((11, 13), (2, 4)), ((2, 263), (4, 4)), ((1, 261), (1, 2))]
)
def test_the_dense_pass_equals_classifying_patch_by_patch(random_set, shape, steps):
    models, picture = random_set[0], noise(*shape)
    patches = windows(picture)[:: steps[0], :: steps[1]]
    literal = classify(patches.reshape(-1, 35, 35), models, Stage.ROI).T.reshape(3, *patches.shape[:2])
    assert np.abs(np.diff(literal)).mean() > 1e-3
    np.testing.assert_allclose(classify_densely(picture, models, Stage.ROI, steps), literal, atol=1e-5)


def test_a_window_is_centred_on_its_pixel():
    picture = noise(6, 7)
    assert np.array_equal(windows(picture)[..., 17, 17], picture)
