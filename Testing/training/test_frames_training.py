from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.stages.models import load_models, write_description
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.data_sets import ecg_sources
from CIMTAnalysisLib.training.default.ecg_strips import ECG_ROWS, ecg_samples
from CIMTAnalysisLib.training.default.model_set import train_frames
from CIMTAnalysisLib.training.workspace import TrainingWorkspace

TOY = {"seed": 0, "frames": {"clips": 3, "steps": 3, "batch_size": 2}}


def test_the_trained_network_answers_for_every_second_column_of_any_strip(data, tmp_path):
    train_frames(TOY, data, tmp_path, TrainingWorkspace(tmp_path, ThreadPoolExecutor(1)))
    write_description(tmp_path, "toy", "default")
    assert load_models(tmp_path).run(Stage.FRAMES, np.zeros((1, 4, 80, 501))).shape == (1, 2, 1, 251)


def test_only_the_given_styles_are_drawn(data):
    clips = [source.load() for source in ecg_sources(data, 2, 0, styles=["scroll"], rows=ECG_ROWS, decoys=0)]
    assert {clip.style_name for clip in clips} == {"scroll"}
    assert any(strip["labels"][:, 0].max() > 0.9 for c in clips for strip in ecg_samples(c, np.random.default_rng(0)))


def test_training_without_the_records_says_so(tmp_path):
    with pytest.raises(CimtError, match="lacks mitbih"):
        train_frames(TOY, tmp_path, tmp_path, None)
