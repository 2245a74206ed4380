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
"""Fine-tuning loads the weights of earlier releases, so the interface network must keep its shape."""


def conv_layer(inputs: int, outputs: int, kernel: int | tuple[int, int] = 3, **shape: Any) -> nn.Sequential:
    shape.setdefault("padding", 1)
    convolution = nn.Conv2d(inputs, outputs, kernel, bias=False, **shape)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """Fully convolutional, and built only from operations that `cv2.dnn` runs quickly."""

    def __init__(self, widths: Sequence[int], outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.stem = conv_layer(1, widths[0], 4 + stride, stride=stride, padding=2)
        self.down = nn.ModuleList(
            nn.Sequential(nn.MaxPool2d(2), conv_layer(a, b), conv_layer(b, b)) for a, b in pairwise(widths)
        )
        self.up = nn.ModuleList(
            nn.Sequential(conv_layer(b, a, 1, padding=0), nn.Upsample(scale_factor=2)) for a, b in pairwise(widths)
        )
        self.merge = nn.ModuleList(conv_layer(width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], outputs, 3, padding=1)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        levels = [self.stem(pictures)]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for up, merge in zip(self.up[::-1], self.merge[::-1], strict=True):  # type: ignore[call-overload]
            features = merge(up(features) + levels.pop())
        return self.head(features)


def roi_network() -> UNet:
    return UNet(ROI_WIDTHS, len(Channel), MAP_STRIDE)


def interface_network() -> UNet:
    return UNet(INTERFACE_WIDTHS, max(channels.stop for channels in CHANNELS.values()))


def unet_plan(
    stage: Stage,
    build: Callable[[], UNet],
    prepare: Callable[[torch.Tensor], torch.Tensor],
    loss: Callable[..., torch.Tensor],
    schedule: Schedule,
    pools: Mapping[str, SamplePool],
    start: Path | None = None,
    held_out: Collection[str] = (),
) -> TrainingPlan:
    """Training begins with the weights of the model set in `start`, or else with random ones."""
    network, samples = build(), {name: pools[name].read(held_out) for name in schedule.batch}
    if start is not None:
        network.load_state_dict(read_weights(start, stage))

    def batch(_: int) -> list[torch.Tensor]:
        pixels, *labels = mirror_half(*schedule.draw(samples))
        return [prepare(new_grey_maps(pixels)).flatten(0, 1)[:, None], *labels]

    rates = learning_rates(schedule.rate, schedule.steps)
    return TrainingPlan(stage, network, make_optimisers(network), rates, batch, loss, max_gradient_norm=2.0)
