"""The default method's networks for stages 2 and 3, and how they are trained."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import nn

from CIMTAnalysisLib.stages.default.interfaces import CHANNELS
from CIMTAnalysisLib.stages.default.overview import MAP_STRIDE, Channel
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.default.optimisers import make_optimisers
from CIMTAnalysisLib.training.default.schedule import (
    Schedule,
    learning_rates,
    mirror_half,
    new_grey_maps,
)
from CIMTAnalysisLib.training.export import read_weights
from CIMTAnalysisLib.training.loop import TrainingPlan
from CIMTAnalysisLib.training.samples import SamplePool

ROI_WIDTHS = (24, 40, 64, 80, 80)
INTERFACE_WIDTHS = (16, 32, 48, 64, 64)
Weights = Mapping[str, torch.Tensor]


def conv_layer(inputs: int, outputs: int, kernel: int | tuple[int, int] = 3, **shape: Any) -> nn.Sequential:
    shape.setdefault("padding", 1)
    convolution = nn.Conv2d(inputs, outputs, kernel, bias=False, **shape)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """Fully convolutional, and built only from operations that `cv2.dnn` runs quickly."""

    def __init__(
        self, widths: Sequence[int], stride: tuple[int, int], last_pool: tuple[int, int], head: nn.Module
    ) -> None:
        """`stride` and `last_pool` say by how much the first and the last level shrink the rows and the columns."""
        super().__init__()
        self.stem = conv_layer(1, widths[0], (4 + stride[0], 4 + stride[1]), stride=stride, padding=2)
        levels = list(zip(pairwise(widths), [(2, 2)] * (len(widths) - 2) + [last_pool], strict=True))
        self.down = nn.ModuleList(
            nn.Sequential(nn.MaxPool2d(pool), conv_layer(a, b), conv_layer(b, b)) for (a, b), pool in levels
        )
        self.up = nn.ModuleList(
            nn.Sequential(conv_layer(b, a, 1, padding=0), nn.Upsample(scale_factor=pool)) for (a, b), pool in levels
        )
        self.merge = nn.ModuleList(conv_layer(width, width) for width in widths[:-1])
        self.head = head

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        levels = [self.stem(pictures)]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for up, merge in zip(self.up[::-1], self.merge[::-1], strict=True):  # type: ignore[call-overload]
            features = merge(up(features) + levels.pop())
        if features.requires_grad:
            # A gradient in any other memory layout makes the layers before it several times slower.
            features.register_hook(lambda gradient: gradient.contiguous(memory_format=torch.channels_last))
        return self.head(features)


def roi_network(_: Weights | None = None) -> UNet:
    return UNet(ROI_WIDTHS, (MAP_STRIDE, MAP_STRIDE), (2, 2), nn.Conv2d(ROI_WIDTHS[0], len(Channel), 1))


def interface_network(start: Weights | None = None) -> UNet:
    """It works on every second column, which halves its time. The beam is wider than that, so no detail is lost."""
    head = nn.Conv2d(INTERFACE_WIDTHS[0], max(channels.stop for channels in CHANNELS.values()), 3, padding=1)
    if start is not None and "head.weight" in start:
        # The model sets of release 0.1.0 work on every column, and can be fine-tuned further.
        return UNet(INTERFACE_WIDTHS, (1, 1), (2, 2), head)
    return UNet(
        INTERFACE_WIDTHS, (1, 2), (2, 1), nn.Sequential(head, nn.Upsample(scale_factor=(1, 2), mode="bilinear"))
    )


def unet_plan(
    stage: Stage,
    build: Callable[[Weights | None], UNet],
    prepare: Callable[[torch.Tensor], torch.Tensor],
    loss: Callable[..., torch.Tensor],
    schedule: Schedule,
    pools: Mapping[str, SamplePool],
    start: Path | None = None,
    held_out: Collection[str] = (),
) -> TrainingPlan:
    """Training begins with the weights of the model set in `start`, or else with random ones."""
    weights = None if start is None else read_weights(start, stage)
    network, samples = build(weights), {name: pools[name].read(held_out) for name in schedule.batch}
    if weights is not None:
        network.load_state_dict(weights)

    def batch(_: int) -> list[torch.Tensor]:
        pixels, *labels = mirror_half(*schedule.draw(samples))
        return [prepare(new_grey_maps(pixels)).flatten(0, 1)[:, None], *labels]

    rates = learning_rates(schedule.rate, schedule.steps)
    return TrainingPlan(stage, network, make_optimisers(network), rates, batch, loss, max_gradient_norm=2.0)
