import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch

from CIMTAnalysisLib.cli import main
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.stages.models import load_models
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training import loop
from CIMTAnalysisLib.training.default.optimisers import make_optimisers
from CIMTAnalysisLib.training.default.schedule import learning_rates
from CIMTAnalysisLib.training.default.unet import UNet
from CIMTAnalysisLib.training.export import read_weights
from CIMTAnalysisLib.training.recipe import WORK_FOLDER, read_recipe, train_recipe
from CIMTAnalysisLib.training.samples import SampleSource, cut_samples, make_samples
from CIMTAnalysisLib.training.workspace import TrainingWorkspace

TOY = str(Path(__file__).with_name("toy.toml"))


def train_small(folder, drawn, stop_at=None):
    def batch(step):
        if step == stop_at:
            raise KeyboardInterrupt
        drawn.append(step)
        return [torch.randn(2, 1, 8, 8), torch.randn(2, 1, 8, 8)]

    def plan():
        network, loss = UNet((4, 4), (1, 1), (2, 2), torch.nn.Conv2d(4, 1, 1)), torch.nn.functional.mse_loss
        return loop.TrainingPlan(Stage.ROI, network, make_optimisers(network), learning_rates(0.01, 6), batch, loss)

    folder.mkdir(exist_ok=True)
    loop.fit(plan, folder, folder / "checkpoint", 1)
    return read_weights(folder, Stage.ROI)


def test_a_resumed_fit_repeats_no_step_and_ends_with_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_S", -1)
    straight, drawn = train_small(tmp_path / "straight", []), []
    with pytest.raises(KeyboardInterrupt):
        train_small(tmp_path / "resumed", drawn, stop_at=3)
    resumed = train_small(tmp_path / "resumed", drawn)
    assert drawn[:6] == list(range(6))
    assert all(torch.equal(straight[name], resumed[name]) for name in straight)


def test_samples_are_cut_once_and_read_without_the_held_out_subjects(tmp_path):
    workspace, loaded = TrainingWorkspace(tmp_path, ThreadPoolExecutor(1)), []
    sources = [SampleSource(s, str(n), lambda n=n: loaded.append(n) or n or None) for n, s in enumerate("aaba")]
    for _ in range(2):
        pool = cut_samples(workspace, "pool", sources, lambda n, _: [make_samples(pixels=np.full((1, 3), n))], 2, 0)
    assert loaded == [0, 1, 2, 3]
    assert pool.read(["b"])["pixels"][:, 0].tolist() == [1, 1, 3, 3]
    assert not len(pool.read(["a", "b"]))


def test_a_killed_run_stops_its_workers_and_resumes_only_as_it_was_started(data, tmp_path):
    arguments = ["train", TOY, "--data", str(data), "--out", str(tmp_path), "--frames-from", "default", "--jobs", "1"]
    with subprocess.Popen([sys.executable, "-m", "CIMTAnalysisLib", *arguments], stderr=subprocess.PIPE) as run:
        assert any(b"step 2 of 2" in line for line in run.stderr)
        workers = psutil.Process(run.pid).children()
        os.kill(run.pid, signal.SIGSTOP)
        with pytest.raises(CimtError, match="Another run"):
            train_recipe(read_recipe(TOY), data, tmp_path)
        run.kill()
        # The pipe closes once every process that shares it has ended.
        run.stderr.read()
    assert workers
    with pytest.raises(CimtError, match="differs from this one in its recipe"):
        train_recipe(read_recipe(TOY) | {"seed": 2}, data, tmp_path)
    started = json.loads((tmp_path / WORK_FOLDER / "run.json").read_text())
    assert main(arguments) == 0
    parameters = load_models(tmp_path).parameters
    assert parameters["recipe"] == read_recipe(TOY) | {"frames_from": "default"}
    assert parameters["commit"] == started["commit"]
    assert not (tmp_path / WORK_FOLDER).exists()


@pytest.mark.parametrize(("old", "new"), [("steps", "stpes"), ('"default"', '"other"'), ("roi.mixed", "roi.other")])
def test_a_faulty_recipe_is_refused_before_any_training(tmp_path, old, new):
    (tmp_path / "recipe.toml").write_text(Path(TOY).read_text().replace(old, new))
    with pytest.raises(CimtError, match="missing or unknown entry"):
        read_recipe(str(tmp_path / "recipe.toml"))
