"""The samples, batches and loss of the interface network."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch.nn.functional import avg_pool1d, binary_cross_entropy_with_logits, smooth_l1_loss

from CIMTAnalysisLib.stages.default.interfaces import CHANNELS
from CIMTAnalysisLib.stages.interfaces.strip import ROW_MM, ROWS, Wall, network_input
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.default.unet import interface_network, unet_plan
from CIMTAnalysisLib.training.examples import LabelKind, LabelledPicture
from CIMTAnalysisLib.training.looks import another_look
from CIMTAnalysisLib.training.samples import Samples
from CIMTAnalysisLib.training.strips import COLUMNS, StripLabel, labelled_strips
from CIMTAnalysisLib.training.warps import reshaped, with_wider_media

RIDGE_ROWS = 0.9
TRACING_TOLERANCE_MM = 0.22
"""A person's points lie within this distance of the echo's edge."""
WIDENING_MM = (-0.07, 0.2)
PAIR_WEIGHT = 2.0


def interface_samples(original: LabelledPicture, rng: np.random.Generator) -> list[Samples]:
    """Each sample is a pair: one wall under two looks, or with its media widened, or both."""
    shaped = reshaped(replace(original, plaque=None), rng)
    first, choice = another_look(shaped, rng), rng.random()
    second = first if choice < 0.25 else another_look(shaped.other_scan or shaped, rng)
    if choice < 0.5:
        second = with_wider_media(second, rng.uniform(*WIDENING_MM), rng)
    return labelled_strips([first, second], [Wall.FAR, Wall.NEAR, Wall.FAR if rng.random() < 0.6 else Wall.NEAR], rng)


def interface_loss(logits: torch.Tensor, pairs: torch.Tensor) -> torch.Tensor:
    """`pairs` holds the labels, shaped (pair, strip, label, column). The logits have one entry for each strip."""
    labels = pairs.flatten(0, 1)
    is_far = labels[:, StripLabel.WALL, :1, None, None] == Wall.FAR.direction
    logits = logits.contiguous()
    logits = torch.where(is_far, logits[:, CHANNELS[Wall.FAR]], logits[:, CHANNELS[Wall.NEAR]])
    log_probability = logits[:, :2].log_softmax(2)
    visible, known, kind = labels[:, StripLabel.VISIBLE], labels[:, :2].isfinite().all(1), labels[:, StripLabel.KIND]
    off = torch.arange(ROWS, device=logits.device)[:, None] - labels[:, :2, None].nan_to_num()
    outlined = kind == LabelKind.OUTLINED
    by_person = known & (outlined | (kind == LabelKind.TRACED))

    # An exact label asks for a narrow ridge. A hidden wall counts for less, and teaches the maps to spread.
    ridge = -((-0.5 * (off / RIDGE_ROWS) ** 2).softmax(2) * log_probability).sum((1, 2))
    ridge = ridge * (known & ~by_person) * (0.25 + 0.75 * visible.nan_to_num(0.5))
    # A person's label only asks that the ridge lies somewhere near it.
    window = -(log_probability - (off * ROW_MM / TRACING_TOLERANCE_MM).clamp(-3, 3) ** 4 / 2).logsumexp(2).sum(1)
    window = window * by_person * torch.where(outlined, 0.5, 1)

    # Users see a mean thickness, so its error is a loss of its own, over 3 mm and over the whole strip.
    li_error, ma_error = ((log_probability - (off.abs() - 10).clamp(0, 30)).softmax(2) * off).sum(2).unbind(1)
    error, counted = ma_error - li_error, known * ~outlined * visible.nan_to_num(0.5)
    thickness = 0.3 * _mean_error(error, counted, 16, 0.5) + 0.9 * _mean_error(error, counted, COLUMNS, 0.5)
    # Both strips of a pair must have the same error. A look then changes nothing, and a widening is read in full.
    pair = _mean_error(error[::2] - error[1::2], torch.minimum(counted[::2], counted[1::2]), COLUMNS, 0.2)

    visible_logit = (logits[:, 2] * log_probability[:, 1].exp().detach()).sum(1)
    visibility = binary_cross_entropy_with_logits(visible_logit, visible.nan_to_num(), 1.0 * visible.isfinite())
    return (ridge + window).mean() + thickness + PAIR_WEIGHT * pair + visibility


def _mean_error(error: torch.Tensor, weight: torch.Tensor, columns: int, small_rows: float) -> torch.Tensor:
    """The loss of an error's weighted mean over runs of columns. It is quadratic below `small_rows`."""
    total, count = (avg_pool1d(values[:, None], columns) for values in (error * weight, weight))
    mean = total / (count + 1e-3)
    return (smooth_l1_loss(mean, torch.zeros_like(mean), reduction="none", beta=small_rows) * count).mean()


interface_plan = partial(unet_plan, Stage.INTERFACES, interface_network, network_input, interface_loss)
