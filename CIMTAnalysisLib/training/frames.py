"""Training the network that finds R-peaks along an ECG strip."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from CIMTAnalysisLib.simulation.ecg import mitbih_records
from CIMTAnalysisLib.stages.frames.ecg import OUTPUT_STEP_PX
from CIMTAnalysisLib.stages.frames.ecg_strip import REACH_PX, VIEW_COUNT, network_input
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.export import best_device, save_network
from CIMTAnalysisLib.training.frames_examples import Example, examples_from_clip

_CROP_PX = 384
_WIDTH = 56


@dataclass(frozen=True)
class FramesRecipe:
    clips: int
    steps: int
    batch_size: int
    learning_rate: float = 4e-3
    workers: int = 1
    """Processes that simulate clips; the clips do not depend on their number."""
    left_out_styles: Sequence[str] = ()
    """Styles of overlay to keep out of training, to measure how the network does on one that it never saw."""


class FramesNetwork(nn.Module):
    """A strip in; for every second column, the logits of an R-peak and of a live ECG out.

    Convolutions fold the rows into one, and dilated ones then compare each wave with its neighbours.
    """

    def __init__(self) -> None:
        super().__init__()
        self.fold = nn.Sequential(
            _layer(VIEW_COUNT, 16, 5, stride=(2, OUTPUT_STEP_PX), padding=2),
            _layer(16, 24, 3, stride=(2, 1), padding=1),
            _layer(24, 32, 3, stride=(2, 1), padding=1),
            _layer(32, _WIDTH, 3, stride=(2, 1), padding=1),
            _layer(_WIDTH, _WIDTH, (REACH_PX // 16, 1)),
        )
        self.compare = nn.ModuleList(
            _layer(_WIDTH, _WIDTH, (1, 3), dilation=(1, step), padding=(0, step)) for step in (2, 4, 8, 16, 32, 12, 1)
        )
        self.answer = nn.Conv2d(_WIDTH, 2, 1)

    def forward(self, strips: Tensor) -> Tensor:
        features = self.fold(strips)
        for layer in self.compare:
            features = features + layer(features)
        return self.answer(features)


def train_frames(recipe: FramesRecipe, data_folder: Path, out_folder: Path, seed: int = 0) -> None:
    """Train on overlays of the training records in `data_folder`/mitbih, and save into the model set's folder."""
    folder = Path(data_folder) / "mitbih"
    mitbih_records(folder, held_out=False)  # Fails here, and not in a worker, when the records are missing.
    simulate = partial(examples_from_clip, folder=folder, left_out_styles=recipe.left_out_styles)
    with ProcessPoolExecutor(recipe.workers, get_context("spawn"), cv2.setNumThreads, (1,)) as pool:
        made = pool.map(simulate, [(seed, index) for index in range(recipe.clips)], chunksize=16)
        examples = [example for clip in made for example in clip]
    network = fit(examples, recipe, seed)
    save_network(network, torch.zeros(1, VIEW_COUNT, REACH_PX, _CROP_PX), Path(out_folder), Stage.FRAMES)


def fit(examples: list[Example], recipe: FramesRecipe, seed: int) -> FramesNetwork:
    torch.manual_seed(seed)
    device = best_device()
    crops = _Crops(examples, device)
    network = FramesNetwork().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.learning_rate, total_steps=recipe.steps)
    for _ in range(recipe.steps):
        strips, labels = crops.draw(recipe.batch_size)
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            logits = network(network_input(strips))[:, :, 0].float()
        losses = nn.functional.binary_cross_entropy_with_logits(logits, labels[:, :2], reduction="none")
        # Peaks cover few columns, so they weigh more.
        loss = (labels[:, 2] * (losses[:, 0] * (2 + 3 * labels[:, 0]) + 0.3 * losses[:, 1])).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network


class _Crops:
    """All strips end to end on the device, from which batches are cut and augmented."""

    def __init__(self, examples: list[Example], device: torch.device) -> None:
        strips = torch.from_numpy(np.concatenate([example.strip for example in examples], axis=2))
        self.columns = strips.to(device).permute(2, 1, 0).contiguous()
        self.labels = torch.from_numpy(np.concatenate([example.labels.T for example in examples])).to(device)
        self.lengths = torch.tensor([example.strip.shape[2] for example in examples], device=device)
        self.starts = self.lengths.cumsum(0) - self.lengths
        # Most wrong readings are easy to tell, so the right ones are drawn twice as often.
        right = [index for index, example in enumerate(examples) if example.labels[1].any()]
        self.choices = torch.tensor([*range(len(examples)), *right], device=device)

    def draw(self, count: int) -> tuple[Tensor, Tensor]:
        device = self.columns.device
        chosen = self.choices[torch.randint(len(self.choices), (count, 1), device=device)]
        place, stretch, lift, grow, flip, gain = torch.rand(6, count, 1, device=device)
        # Only ever enlarged, since skipping pixels would break thin lines.
        step = (1.25 - 0.55 * stretch).clamp(max=1)
        along = (place * (self.lengths[chosen] - step * _CROP_PX) + step * torch.arange(_CROP_PX, device=device)).long()
        inside = (along >= 0) & (along < self.lengths[chosen])
        along = (self.starts[chosen] + along) * inside
        row_step = (1.2 - 0.45 * grow).clamp(max=1) * torch.where(flip < 0.3, -1, 1)
        rows = (
            REACH_PX / 2 + 14 * (lift - 0.5) + row_step * (torch.arange(REACH_PX, device=device) - REACH_PX / 2)
        ).long()
        shown = ((rows >= 0) & (rows < REACH_PX))[:, :, None] & inside[:, None]
        strips = self.columns[along[:, None], rows.clamp(0, REACH_PX - 1)[:, :, None]]
        strips = (strips * (shown * (0.4 + gain[:, None]))[..., None]).clamp(max=255)
        labels = self.labels[along] * inside[..., None]
        return strips.permute(0, 3, 1, 2), labels[:, ::OUTPUT_STEP_PX].permute(0, 2, 1)


def _layer(inputs: int, outputs: int, kernel: int | tuple[int, int], **shape: int | tuple[int, int]) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, bias=False, **shape)  # type: ignore[arg-type]
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())
