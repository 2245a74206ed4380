"""How long and how fast a network of the default method learns, and what its batches are drawn from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from CIMTAnalysisLib.training.samples import Samples, as_tensors

WARM_UP_SHARE = 0.05


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float
    batch: dict[str, int]
    """How many samples of each batch come from each data set."""

    def draw(self, samples: Mapping[str, Samples]) -> list[Tensor]:
        """A random batch, with one tensor for each field of the samples."""
        pools = [(samples[name], count) for name, count in self.batch.items() if len(samples[name])]
        return as_tensors(np.concatenate([pool[torch.randint(len(pool), (count,)).numpy()] for pool, count in pools]))


def learning_rates(peak: float, steps: int) -> list[float]:
    """They rise briefly to the peak, and then fall in a straight line to zero."""
    return np.interp((np.arange(steps) + 0.5) / steps, [0, WARM_UP_SHARE, 1], [0, peak, 0]).tolist()


def mirror_half(*tensors: Tensor) -> list[Tensor]:
    """Mirror a random half of a batch's samples from left to right, in the pixels and in the labels alike."""
    mirrored = torch.rand(len(tensors[0])) < 0.5
    return [torch.where(mirrored.view(-1, *[1] * (values.ndim - 1)), values.flip(-1), values) for values in tensors]


def new_grey_maps(pixels: Tensor) -> Tensor:
    """Give each picture of a batch another gamma, gain and noise. A few are driven into white."""
    gamma, gain, noise = torch.rand(3, *pixels.shape[:-2], 1, 1)
    pixels = (pixels / 255) ** torch.exp(0.7 * (gamma - 0.55)) * 255 * (0.65 + 0.6 * gain + 1.2 * gain**8)
    return (pixels + 3 * noise**2 * torch.randn_like(pixels) * (pixels > 0)).clamp(0, 255)
