import numpy as np
import pytest

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.simulation.ecg_overlay import STYLES
from CIMTAnalysisLib.stages.models import load_models, write_description
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.frames import FramesRecipe, train_frames
from CIMTAnalysisLib.training.frames_examples import examples_from_clip

TOY = FramesRecipe(clips=3, steps=3, batch_size=2)


def test_the_trained_network_answers_for_every_second_column_of_any_strip(data, tmp_path):
    train_frames(TOY, data, tmp_path)
    write_description(tmp_path, "toy", "default")
    assert load_models(tmp_path).run(Stage.FRAMES, np.zeros((1, 4, 80, 501))).shape == (1, 2, 1, 251)


def test_a_style_that_is_left_out_gives_no_example(data):
    assert examples_from_clip((0, 0), data / "mitbih", ())
    assert not examples_from_clip((0, 0), data / "mitbih", tuple(STYLES))


def test_training_without_the_records_says_so(tmp_path):
    with pytest.raises(CimtError, match="no MIT-BIH records"):
        train_frames(TOY, tmp_path, tmp_path)
