"""The one training loop, which every network of every model set goes through. It resumes from its checkpoint."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.export import save_network
from CIMTAnalysisLib.training.workspace import replacing

CHECKPOINT_INTERVAL_S = 120
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class TrainingPlan:
    """All that differs between the training of one network and that of another."""

    stage: Stage
    network: nn.Module
    optimisers: Sequence[torch.optim.Optimizer]
    """Each updates its own part of the weights."""
    rates: Sequence[float]
    """The learning rate of each step."""
    batch: Callable[[int], Sequence[Tensor]]
    """For a step's number, the network's input followed by its labels. It may draw from torch's random numbers."""
    loss: Callable[..., Tensor]
    """It is given the network's output followed by the labels."""
    max_gradient_norm: float = torch.inf
    half_precision: bool = False
    """Whether the finished weights are rounded to 16-bit floats."""


def fit(make_plan: Callable[[], TrainingPlan], out: Path, checkpoint: Path, seed: int) -> None:
    """Train a network and save it into `out`.

    Each step's random numbers follow from the seed and the step's number. On a CPU, a run that was resumed therefore
    ends with the same weights as one that was never interrupted.
    """
    torch.manual_seed(seed)
    plan, device = make_plan(), torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network, optimisers, steps, done = plan.network, plan.optimisers, len(plan.rates), 0
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    # 16-bit arithmetic saves a third of the time where the processor has it, and is many times slower elsewhere.
    has_bfloat16 = device.type == "cuda" or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    if checkpoint.exists():
        saved = torch.load(checkpoint, device, weights_only=True)
        network.load_state_dict(saved["network"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        done = saved["steps"]
    losses, saved_at = [], time.monotonic()
    for step in range(done, steps):
        torch.manual_seed(seed * 10**7 + step)
        inputs, *labels = (tensor.to(device) for tensor in plan.batch(step))
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16):
            output = network(inputs.contiguous(memory_format=torch.channels_last))
        loss = plan.loss(output.float(), *labels)
        network.zero_grad()
        loss.backward()
        # A gradient that is not finite stops the run here, before it can spoil a checkpoint.
        nn.utils.clip_grad_norm_(network.parameters(), plan.max_gradient_norm, error_if_nonfinite=True)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = plan.rates[step]
            optimiser.step()
        losses.append(loss.item())
        if time.monotonic() - saved_at > CHECKPOINT_INTERVAL_S or step + 1 == steps:
            states = [optimiser.state_dict() for optimiser in optimisers]
            with replacing(checkpoint) as file:
                torch.save({"network": network.state_dict(), "optimisers": states, "steps": step + 1}, file)
            log.info("%s: step %d of %d, loss %.3f", checkpoint.stem, step + 1, steps, sum(losses) / len(losses))
            losses, saved_at = [], time.monotonic()
    save_network(network.half() if plan.half_precision else network, plan.batch(0)[0][:1], out, plan.stage)
