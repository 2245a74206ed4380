"""Stochastic gradient descent as in the paper's Eq. 5."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.stages.shin2016.windows import network_input
from CIMTAnalysisLib.training.export import best_device, save_network
from CIMTAnalysisLib.training.shin2016.network import lenet

RATE = 0.001
MOMENTUM = 0.9
DECAY = 0.95
BATCH = 128
_SIDE_BY_SIDE = 6
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Task:
    stage: Stage
    patches: Picture
    classes: np.ndarray
    epochs: int
    out: Path


def rate_of(epoch: int) -> float:
    return RATE * DECAY**epoch


@torch.no_grad()
def update(
    weights: Sequence[torch.Tensor],
    velocities: Sequence[torch.Tensor],
    gradients: Sequence[torch.Tensor],
    rate: torch.Tensor,
) -> None:
    """The rate is inside the velocity; torch's own SGD keeps it outside, which differs once the rate falls."""
    for weight, velocity, gradient in zip(weights, velocities, gradients, strict=True):
        weight += velocity.mul_(MOMENTUM).addcmul_(gradient, rate, value=-1)


def fit(tasks: Iterable[Task], seed: int) -> None:
    """Train each task's network and save it. Batches of 128 leave a GPU mostly idle, so it takes several in turns."""
    on_gpu, waiting = best_device().type == "cuda", iter(tasks)
    while group := list(islice(waiting, _SIDE_BY_SIDE if on_gpu else 1)):
        running = [(torch.cuda.Stream() if on_gpu else None, _descend(task, seed)) for task in group]
        while running:
            running = [(stream, steps) for stream, steps in running if _advanced(steps, stream)]


def _advanced(steps: Iterator[bool], stream: torch.cuda.Stream | None) -> bool:
    with torch.cuda.stream(stream):
        return next(steps, False)


def _descend(task: Task, seed: int) -> Iterator[bool]:
    """Pauses when it is ready, and after each step."""
    torch.manual_seed(seed)
    stage, device = task.stage, best_device()
    on_gpu = device.type == "cuda"
    network = lenet(stage).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    weights = list(network.parameters())
    velocities = [torch.zeros_like(weight) for weight in weights]
    pixels, labels = torch.from_numpy(task.patches).to(device), torch.from_numpy(task.classes).to(device, torch.long)
    chosen = torch.zeros(min(BATCH, len(labels)), dtype=torch.long, device=device)
    rate, total = torch.zeros((), device=device), torch.zeros((), device=device)

    def step() -> None:
        batch = pixels[chosen, None].float()
        inputs = network_input(batch if stage is Stage.FRAMES else _varied(batch))
        with torch.autocast(device.type, torch.bfloat16, enabled=on_gpu, cache_enabled=False):
            logits = network(inputs)
        loss = cross_entropy(logits.float().flatten(1), labels[chosen])
        update(weights, velocities, torch.autograd.grad(loss, weights), rate)
        total.add_(loss.detach())

    run = _recorded(step) if on_gpu else step
    yield True
    for epoch in range(task.epochs):
        rate.fill_(rate_of(epoch))
        total.zero_()
        batches = torch.randperm(len(labels), device=device).unfold(0, len(chosen), len(chosen))
        for batch in batches:
            chosen.copy_(batch)
            run()
            yield True
        loss = total.item() / len(batches)
        log.info("%s, %s: epoch %d of %d, loss %.3f", task.out.name, stage, epoch + 1, task.epochs, loss)
    save_network(network.to(memory_format=torch.contiguous_format), pixels[:1, None].float(), task.out, stage)


def _varied(batch: torch.Tensor) -> torch.Tensor:
    """Half of the patches mirrored, since the bulb can be on either side, and each with a new grey map."""
    mirror, gamma, gain = torch.rand(3, len(batch), 1, 1, 1, device=batch.device)
    batch = torch.where(mirror < 0.5, batch.flip(-1), batch)
    return 64 * (batch / 64) ** (0.8 + 0.4 * gamma) * (0.75 + 0.5 * gain)


def _recorded(step: Callable[[], None]) -> Callable[[], None]:
    """A batch of 128 takes a GPU less time than launching its kernels does, so they are recorded once and replayed.

    The rehearsals that recording needs change nothing, as the rate is still zero.
    """
    torch.backends.cudnn.benchmark = True
    rehearsal = torch.cuda.Stream()
    rehearsal.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(rehearsal):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(rehearsal)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay
