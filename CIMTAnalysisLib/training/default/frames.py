"""Training the network that finds R-peaks along an ECG strip."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from CIMTAnalysisLib.stages.frames.ecg.r_peaks import OUTPUT_STEP_PX
from CIMTAnalysisLib.stages.frames.ecg.strip import REACH_PX, VIEW_COUNT, network_input
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.default.optimisers import make_optimisers
from CIMTAnalysisLib.training.default.schedule import learning_rates
from CIMTAnalysisLib.training.default.unet import conv_layer
from CIMTAnalysisLib.training.loop import TrainingPlan
from CIMTAnalysisLib.training.samples import SamplePool, Samples

_CROP_PX = 384
_WIDTH = 56


@dataclass(frozen=True)
class FramesRecipe:
    clips: int
    steps: int
    batch_size: int
    learning_rate: float = 4e-3
    left_out_styles: Sequence[str] = ()
    """Styles of overlay to keep out of training, to measure how the network does on one that it never saw."""


class FramesNetwork(nn.Module):
    """For every second column of a strip, it gives the logits of an R-peak and of a live ECG.

    Convolutions fold the rows into one, and dilated ones then compare each wave with its neighbours.
    """

    def __init__(self) -> None:
        super().__init__()
        self.fold = nn.Sequential(
            conv_layer(VIEW_COUNT, 16, 5, stride=(2, OUTPUT_STEP_PX), padding=2),
            conv_layer(16, 24, stride=(2, 1)),
            conv_layer(24, 32, stride=(2, 1)),
            conv_layer(32, _WIDTH, stride=(2, 1)),
            conv_layer(_WIDTH, _WIDTH, (REACH_PX // 16, 1), padding=0),
        )
        self.compare = nn.ModuleList(
            conv_layer(_WIDTH, _WIDTH, (1, 3), dilation=(1, step), padding=(0, step))
            for step in (2, 4, 8, 16, 32, 12, 1)
        )
        self.answer = nn.Conv2d(_WIDTH, 2, 1)

    def forward(self, strips: Tensor) -> Tensor:
        features = self.fold(strips)
        for layer in self.compare:
            features = features + layer(features)
        return self.answer(features)


def frames_plan(recipe: FramesRecipe, pool: SamplePool) -> TrainingPlan:
    network, crops = FramesNetwork(), _Crops(pool.read())
    rates = learning_rates(recipe.learning_rate, recipe.steps)
    return TrainingPlan(
        Stage.FRAMES, network, make_optimisers(network), rates, lambda _: crops.draw(recipe.batch_size), _loss
    )


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    losses = nn.functional.binary_cross_entropy_with_logits(logits[:, :, 0], labels[:, :2], reduction="none")
    # Peaks cover few columns, so they weigh more.
    return (labels[:, 2] * (losses[:, 0] * (2 + 3 * labels[:, 0]) + 0.3 * losses[:, 1])).mean()


class _Crops:
    """The columns of all strips, end to end, from which batches are cut and augmented."""

    def __init__(self, columns: Samples) -> None:
        self.columns, self.labels, is_first = (
            torch.from_numpy(columns[n].copy()) for n in ("pixels", "labels", "is_first")
        )
        self.starts = is_first.nonzero()[:, 0]
        self.lengths = self.starts.diff(append=torch.tensor([len(columns)]))
        # Most wrong readings are easy to recognise, so the right ones are drawn twice as often.
        self.choices = torch.arange(len(self.starts)).repeat_interleave(1 + self.labels[self.starts, 1].long())

    def draw(self, count: int) -> tuple[Tensor, Tensor]:
        chosen = self.choices[torch.randint(len(self.choices), (count, 1))]
        place, stretch, lift, grow, flip, gain = torch.rand(6, count, 1)
        # A strip is only ever enlarged, since skipping pixels would break thin lines.
        step = (1.25 - 0.55 * stretch).clamp(max=1)
        along = (place * (self.lengths[chosen] - step * _CROP_PX) + step * torch.arange(_CROP_PX)).long()
        inside = (along >= 0) & (along < self.lengths[chosen])
        along = (self.starts[chosen] + along) * inside
        row_step = (1.2 - 0.45 * grow).clamp(max=1) * torch.where(flip < 0.3, -1, 1)
        rows = (REACH_PX / 2 + 14 * (lift - 0.5) + row_step * (torch.arange(REACH_PX) - REACH_PX / 2)).long()
        shown = ((rows >= 0) & (rows < REACH_PX))[:, :, None] & inside[:, None]
        strips = self.columns[along[:, None], rows.clamp(0, REACH_PX - 1)[:, :, None]]
        strips = (strips * (shown * (0.4 + gain[:, None]))[..., None]).clamp(max=255)
        labels = self.labels[along] * inside[..., None]
        return network_input(strips.permute(0, 3, 1, 2)), labels[:, ::OUTPUT_STEP_PX].permute(0, 2, 1)
