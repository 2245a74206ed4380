from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.stages.models import load_models, write_description
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.default.ecg_strips import ecg_samples, random_ecg_clip
from CIMTAnalysisLib.training.default.model_set import train_frames
from CIMTAnalysisLib.training.workspace import TrainingWorkspace

TOY = {"seed": 0, "frames": {"clips": 3, "steps": 3, "batch_size": 2}}


def test_the_trained_network_answers_for_every_second_column_of_any_strip(data, tmp_path):
    train_frames(TOY, data, tmp_path, TrainingWorkspace(tmp_path, ThreadPoolExecutor(1)))
    write_description(tmp_path, "toy", "default")
    assert load_models(tmp_path).run(Stage.FRAMES, np.zeros((1, 4, 80, 501))).shape == (1, 2, 1, 251)


def test_a_style_that_is_left_out_gives_no_clip(data):
    clip = random_ecg_clip(data / "mitbih", ["100"], (), (0, 0))
    assert ecg_samples(clip, np.random.default_rng(0))
    assert random_ecg_clip(data / "mitbih", ["100"], [clip.style_name], (0, 0)) is None


def test_training_without_the_records_says_so(tmp_path):
    with pytest.raises(CimtError, match="lacks mitbih"):
        train_frames(TOY, tmp_path, tmp_path, None)
