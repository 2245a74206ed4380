"""Stochastic gradient descent on stratified patches, as in the paper's Eq. 5."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.stages.shin2016.windows import network_input
from CIMTAnalysisLib.training.loop import TrainingPlan
from CIMTAnalysisLib.training.samples import SamplePool, Samples, as_tensors
from CIMTAnalysisLib.training.shin2016.network import lenet

RATE = 0.001
MOMENTUM = 0.9
DECAY = 0.95
BATCH = 128


@dataclass(frozen=True)
class PatchSchedule:
    patches: int
    epochs: int


class MomentumDescent(torch.optim.Optimizer):
    """Eq. 5 has the rate inside the velocity. Torch's own SGD keeps it outside, which differs once the rate falls."""

    def __init__(self, weights: Iterable[Tensor]) -> None:
        super().__init__(weights, {"lr": RATE})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            velocity = self.state[weight].setdefault("velocity", torch.zeros_like(weight))
            weight += velocity.mul_(MOMENTUM).sub_(weight.grad, alpha=group["lr"])


def patch_plan(
    stage: Stage, schedule: PatchSchedule, pools: Sequence[SamplePool], held_out: Collection[str] = ()
) -> TrainingPlan:
    together = SamplePool({path: subject for pool in pools for path, subject in pool.files.items()})
    patches, network = stratified(together.read(held_out), schedule.patches), lenet(stage)
    size = min(BATCH, len(patches))
    epochs = [torch.randperm(len(patches)).unfold(0, size, size) for _ in range(schedule.epochs)]
    rates = [RATE * DECAY**epoch for epoch, batches in enumerate(epochs) for _ in batches]
    order = torch.cat(epochs).numpy()

    def batch(step: int) -> list[Tensor]:
        pixels, classes = as_tensors(patches[order[step]])
        pixels = pixels[:, None] if stage is Stage.FRAMES else _varied(pixels[:, None])
        return [network_input(pixels), classes.long()[:, None, None]]

    # The weights are rounded because the three large networks then compress to about half their size.
    return TrainingPlan(
        stage, network, [MomentumDescent(network.parameters())], rates, batch, cross_entropy, half_precision=True
    )


def stratified(patches: Samples, count: int) -> Samples:
    """A random choice with the same number of patches from each class, and `count` in all if the rarest allows it."""
    strata = [np.flatnonzero(patches["classes"] == kind) for kind in np.unique(patches["classes"])]
    each = min(count // len(strata), *map(len, strata))
    return patches[np.concatenate([stratum[torch.randperm(len(stratum))[:each].numpy()] for stratum in strata])]


def _varied(batch: Tensor) -> Tensor:
    """Mirror half of the patches, since the bulb can be on either side, and give each a new grey map."""
    mirror, gamma, gain = torch.rand(3, len(batch), 1, 1, 1)
    batch = torch.where(mirror < 0.5, batch.flip(-1), batch)
    return 64 * (batch / 64) ** (0.8 + 0.4 * gamma) * (0.75 + 0.5 * gain)
