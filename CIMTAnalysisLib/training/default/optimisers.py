"""The optimisers of the default method: Muon for the hidden convolutions, and AdamW for all other weights."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

WEIGHT_DECAY = 0.05
MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
"""The coefficients of Jordan et al. (2024), who introduced Muon."""


class KernelMuon(torch.optim.Optimizer):
    """Momentum whose step for each layer is made orthogonal, and is scaled to the size of an AdamW step.

    Torch's own Muon takes no convolution kernels. It also computes in bfloat16, which is very slow on most CPUs.
    """

    def __init__(self, kernels: Iterable[Tensor]) -> None:
        super().__init__(kernels, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,), (a, b, c) = self.param_groups, _NEWTON_SCHULZ
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            matrix = kernel.grad.lerp(momentum.lerp_(kernel.grad, 1 - MOMENTUM), MOMENTUM).flatten(1)
            matrix = matrix / (matrix.norm() + 1e-7)
            for _ in range(5):
                gram = matrix @ matrix.T
                matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
            kernel -= group["lr"] * (WEIGHT_DECAY * kernel + 0.2 * max(matrix.shape) ** 0.5 * matrix.view(kernel.shape))


def make_optimisers(network: nn.Module) -> list[torch.optim.Optimizer]:
    hidden = [layer.weight for layer in network.modules() if isinstance(layer, nn.Conv2d)][1:-1]
    others = [weight for weight in network.parameters() if not any(weight is kernel for kernel in hidden)]
    return [KernelMuon(hidden), torch.optim.AdamW(others, weight_decay=0)]
