"""The training loop of the default set's ROI and interface networks."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from CIMTAnalysisLib.stages.default import overview
from CIMTAnalysisLib.stages.interfaces import strip
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.export import best_device, load_weights, save_network
from CIMTAnalysisLib.training.interface_task import interface_loss
from CIMTAnalysisLib.training.pools import Pool
from CIMTAnalysisLib.training.roi_task import roi_loss
from CIMTAnalysisLib.training.unet import interface_network, roi_network

_TASKS = {
    Stage.ROI: (roi_network, overview.network_input, roi_loss),
    Stage.INTERFACES: (interface_network, strip.network_input, interface_loss),
}
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float
    batch: dict[str, int]
    """How many samples of each batch come from each pool."""


def fit(
    stage: Stage,
    schedule: Schedule,
    pools: dict[str, Pool],
    out: Path,
    start: Path | None = None,
    held_out: Sequence[str] = (),
    seed: int = 0,
) -> None:
    """Train a stage's network, from the weights in `start` if given, and save it into `out`."""
    torch.manual_seed(seed)
    device = best_device()
    build, prepare, loss_of = _TASKS[stage]
    network = build()
    if start is not None:
        load_weights(network, start, stage)
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    data = []
    for name, count in schedule.batch.items():
        pixels, labels = (torch.from_numpy(array).to(device) for array in pools[name].arrays(held_out))
        if len(pixels):
            data.append((count, pixels, labels))
    optimiser = torch.optim.AdamW(network.parameters(), schedule.rate, weight_decay=0.05, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, schedule.rate, schedule.steps + 1, pct_start=0.1)
    for step in range(1, schedule.steps + 1):
        pixels, labels = _batch(data)
        inputs = prepare(pixels[:, None]).contiguous(memory_format=torch.channels_last)
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            logits = network(inputs)
        loss = loss_of(logits.float(), labels)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        rates.step()
        if step % max(schedule.steps // 10, 1) == 0:
            log.info("%s, %s: step %d of %d, loss %.3f", out.name, stage, step, schedule.steps, loss.item())
    save_network(network, inputs[:1].contiguous(), out, stage)


def _batch(data: Sequence[tuple[int, torch.Tensor, torch.Tensor]]) -> tuple[torch.Tensor, torch.Tensor]:
    """Random samples, half of them mirrored, each with a new grey map; a few are driven into white."""
    picks = [(torch.randint(len(p), (count,), device=p.device), p, labels) for count, p, labels in data]
    pixels = torch.cat([pixels[chosen] for chosen, pixels, _ in picks]).float()
    labels = torch.cat([labels[chosen] for chosen, _, labels in picks])
    mirror, gamma, gain, noise = torch.rand(4, len(pixels), 1, 1, device=pixels.device)
    pixels, labels = (torch.where(mirror < 0.5, values.flip(-1), values) for values in (pixels, labels))
    pixels = (pixels / 255) ** torch.exp(0.7 * (gamma - 0.55)) * 255 * (0.65 + 0.6 * gain + 1.2 * gain**8)
    return (pixels + 3 * noise**2 * torch.randn_like(pixels) * (pixels > 0)).clamp(0, 255), labels
