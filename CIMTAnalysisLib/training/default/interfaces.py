"""The samples, batches and loss of the interface network."""

from functools import partial

import numpy as np
import torch
from torch.nn.functional import avg_pool1d, binary_cross_entropy_with_logits, smooth_l1_loss

from CIMTAnalysisLib.stages.default.interfaces import CHANNELS
from CIMTAnalysisLib.stages.interfaces.strip import ROW_MM, ROWS, Wall, network_input
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.augment import augmented_and_marked
from CIMTAnalysisLib.training.default.unet import interface_network, unet_plan
from CIMTAnalysisLib.training.examples import LabelKind, LabelledPicture
from CIMTAnalysisLib.training.samples import Samples, make_samples
from CIMTAnalysisLib.training.strips import StripLabel, labelled_strips

RIDGE_ROWS = 0.9
TRACING_TOLERANCE_MM = 0.22
"""A reader's points lie within this distance of the echo's edge."""


def interface_samples(original: LabelledPicture, rng: np.random.Generator) -> list[Samples]:
    strips = labelled_strips(*augmented_and_marked(original, rng), rng)
    return [make_samples(pixels=pixels[None, None], labels=labels[None]) for pixels, labels in strips]


def interface_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    is_far = labels[:, StripLabel.WALL, :1, None, None] == Wall.FAR
    logits = torch.where(is_far, logits[:, CHANNELS[Wall.FAR]], logits[:, CHANNELS[Wall.NEAR]])
    log_probability = logits[:, :2].log_softmax(2)
    probability = log_probability.exp()
    rows = torch.arange(ROWS, device=logits.device)[:, None]
    visible, known = labels[:, StripLabel.VISIBLE], labels[:, :2].isfinite().all(1)
    truth = labels[:, :2].nan_to_num()
    off = rows - truth[:, :, None]
    traced = known & (labels[:, StripLabel.KIND] == LabelKind.TRACED)

    # A hidden wall still teaches the maps to spread, so it counts, but for less.
    weight = (known & ~traced) * (0.25 + 0.75 * visible.nan_to_num(0.5))
    ridge = -((-0.5 * (off / RIDGE_ROWS) ** 2).softmax(2) * log_probability).sum((1, 2))
    window = -(log_probability - (off * ROW_MM / TRACING_TOLERANCE_MM).clamp(-3, 3) ** 4 / 2).logsumexp(2).sum(1)

    # The number that users see is a mean thickness, so its error is a loss of its own, over 3 mm and over the strip.
    nearby = (log_probability - (off.abs() - 10).clamp(0, 30)).softmax(2)
    li_error, ma_error = (nearby * off).sum(2).unbind(1)
    counted = (known * visible.nan_to_num(0.5))[:, None]
    thickness = torch.zeros((), device=logits.device)
    for reach, share in ((16, 0.3), (logits.shape[3], 0.9)):
        total, count = (avg_pool1d(v, reach) for v in ((ma_error - li_error)[:, None] * counted, counted))
        error = total / (count + 1e-3)
        thickness = (
            thickness + share * (smooth_l1_loss(error, 0 * error.detach(), reduction="none", beta=0.5) * count).mean()
        )

    visible_logit = (logits[:, 2] * probability[:, 1].detach()).sum(1)
    visibility = binary_cross_entropy_with_logits(visible_logit, visible.nan_to_num(), 1.0 * visible.isfinite())
    return (ridge * weight + window * traced).mean() + thickness + visibility


interface_plan = partial(unet_plan, Stage.INTERFACES, interface_network, network_input, interface_loss)
