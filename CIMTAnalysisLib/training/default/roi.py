"""The samples and the loss of the ROI network."""

from enum import IntEnum
from functools import partial

import numpy as np
import torch
from scipy.special import expit
from torch.nn.functional import binary_cross_entropy_with_logits

from CIMTAnalysisLib.clip import Picture, Region
from CIMTAnalysisLib.geometry import depth_within
from CIMTAnalysisLib.stages.default.artery import ROW_MM
from CIMTAnalysisLib.stages.default.overview import MAP_STRIDE, Channel, make_overview, network_input
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.augment import augmented_and_marked
from CIMTAnalysisLib.training.default.unet import roi_network, unet_plan
from CIMTAnalysisLib.training.examples import LabelKind, LabelledPicture
from CIMTAnalysisLib.training.samples import Samples, make_samples

SHAPE = (224, 160)
"""Rows and columns of a training overview: 34 mm deep and 48 mm wide."""
RIDGE_MM = 0.36
ORIGIN_SOFTNESS_MM = 0.6
UNLABELLED_MARGIN_MM = 5.0
"""Past the end of its labels an artery goes on somewhere within this of where it was last seen."""
INVERTED_SHARE = 0.15
SURE_PLAQUE_MM = 1.2
"""The real masks also outline evenly thickened wall, so a lower plaque counts as neither plaque nor free of it."""


class RoiLabel(IntEnum):
    """The rows of a sample's labels, which have a value for each column of the maps. NaN is 'not known'."""

    FAR = 0
    NEAR = 1
    ARTERY = 2
    BULB = 3
    INVERTED = 4
    FAR_PLAQUE = 5
    NEAR_PLAQUE = 6


def roi_samples(original: LabelledPicture, rng: np.random.Generator) -> list[Samples]:
    example, marked = augmented_and_marked(original, rng)
    if example.far_px is not None and example.near_px is None:
        return []
    region, shows_artery = _field_of_view(example, rng)
    if example.kind is not LabelKind.EXACT and rng.random() < 0.04:
        # Turned on its side, a real picture has real texture and no artery lengthwise.
        marked, shows_artery = np.ascontiguousarray(marked.T), False
        region = Region(0, 0, marked.shape[1], marked.shape[0], example.spacing_mm)
    overview = make_overview(marked, region)
    labels = np.zeros((len(RoiLabel), len(overview.x_px)), np.float32)
    if shows_artery:
        assert example.far_px is not None and example.near_px is not None
        x_px, step_px = overview.x_px, overview.y_px[1] - overview.y_px[0]
        far, near = (np.interp(x_px, *curve.T) for curve in (example.far_px, example.near_px))
        labels[[RoiLabel.FAR, RoiLabel.NEAR]] = (np.array([far, near]) - overview.y_px[0]) / step_px
        first, last = (
            max(example.far_px[0, 0], example.near_px[0, 0]),
            min(example.far_px[-1, 0], example.near_px[-1, 0]),
        )
        known = (first <= x_px) & (x_px <= last) & (far < region.y1) & (near > region.y0 - 3 * step_px)
        lit = np.interp(x_px, np.arange(marked.shape[1]), np.percentile(example.picture[::4], 85, axis=0)) > 4
        in_view = (region.x0 <= x_px) & (x_px < region.x1) & (known | lit)
        labels[RoiLabel.ARTERY] = np.where(in_view, np.where(known, 1, np.nan), 0)
        labels[RoiLabel.BULB] = np.nan if example.bulb_side is None else 0
        if example.bulb_side and example.bulb_px is not None:
            beyond_mm = (x_px - example.bulb_px[0, 0]) * example.spacing_mm[0] * example.bulb_side
            labels[RoiLabel.BULB] = expit(beyond_mm / ORIGIN_SOFTNESS_MM)
        for row, plaque_px in (
            (RoiLabel.FAR_PLAQUE, example.far_plaque_px),
            (RoiLabel.NEAR_PLAQUE, example.near_plaque_px),
        ):
            height = np.nan if plaque_px is None else depth_within(plaque_px, x_px) / step_px
            labels[row] = np.where((height > 0) & (height < SURE_PLAQUE_MM / ROW_MM), np.nan, height)
    sample = _fitted(overview.pixels, labels, rng)
    pixels, labels = _inverted(*sample) if rng.random() < INVERTED_SHARE else sample
    return [make_samples(pixels=pixels[None, None], labels=labels[None])]


def roi_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    far, near, artery, bulb, inverted, far_plaque, near_plaque = labels[:, :, None].unbind(1)
    rows = torch.arange(logits.shape[2], device=logits.device)[:, None]
    margin = UNLABELLED_MARGIN_MM / ROW_MM
    known = ~(artery.isnan() & (rows > near - margin) & (rows < far + margin))
    artery = artery.nan_to_num()
    inwards = torch.minimum(rows - near, far - rows)
    vessel = artery * (inwards + 0.5).clamp(0, 1)
    plaque_height = torch.where(2 * rows > near + far, far_plaque, near_plaque)
    plaque = (plaque_height.nan_to_num() - inwards.clamp(min=0)).clamp(0, 1)
    far_ridge, near_ridge = (
        artery * torch.exp(-0.5 * ((rows - wall) * ROW_MM / RIDGE_MM) ** 2) for wall in (far, near)
    )
    # Walls and bulbs fill few pixels, so they weigh more.
    terms = {
        Channel.VESSEL: (vessel, 1.0 * known),
        Channel.FAR_WALL: (far_ridge, 4.0 * known),
        Channel.NEAR_WALL: (near_ridge, 2.0 * known),
        Channel.BULB: (bulb.nan_to_num().expand_as(vessel), 2.0 * vessel * ~bulb.isnan()),
        Channel.INVERTED: (inverted.expand_as(vessel), 0.5 * vessel),
        Channel.PLAQUE: (plaque, 4.0 * vessel * ~plaque_height.isnan()),
    }
    losses = [binary_cross_entropy_with_logits(logits[:, channel], *term) for channel, term in terms.items()]
    return torch.stack(losses).sum()


roi_plan = partial(unet_plan, Stage.ROI, roi_network, network_input, roi_loss)


def _inverted(pixels: Picture, labels: np.ndarray) -> tuple[Picture, np.ndarray]:
    """The lower wall still counts as the far one, so that the artery is found and the fault can be named."""
    labels[[RoiLabel.FAR, RoiLabel.NEAR]] = SHAPE[0] / MAP_STRIDE - 1 - labels[[RoiLabel.NEAR, RoiLabel.FAR]]
    labels[[RoiLabel.FAR_PLAQUE, RoiLabel.NEAR_PLAQUE]] = labels[[RoiLabel.NEAR_PLAQUE, RoiLabel.FAR_PLAQUE]]
    labels[RoiLabel.INVERTED] = 1
    return pixels[::-1], labels


def _field_of_view(example: LabelledPicture, rng: np.random.Generator) -> tuple[Region, bool]:
    """The whole picture, a zoom on the artery, or the tissue above or below it; and whether the artery shows."""
    height, width = example.picture.shape
    x_mm, y_mm = example.spacing_mm
    left, top, right, bottom, shows_artery = 0.0, 0.0, float(width), float(height), example.far_px is not None
    if rng.random() < 0.4:
        kept = min(rng.uniform(15, 38) / x_mm, width)
        left = rng.uniform(0, width - kept)
        right = left + kept
    if example.far_px is not None and example.near_px is not None:
        far, near = (np.interp(np.linspace(left, right), *curve.T) for curve in (example.far_px, example.near_px))
        choice = rng.random()
        if choice < 0.22:
            top, bottom = near.min() - rng.uniform(0.3, 6) / y_mm, far.max() + rng.uniform(1.5, 8) / y_mm
        elif choice < 0.28 and near.min() * y_mm > 6:
            bottom, shows_artery = near.min(), False
        elif choice < 0.32 and (height - far.max()) * y_mm > 8:
            top, shows_artery = far.max() + 1 / y_mm, False
    top, bottom = np.clip(top, 0, height - 8), np.clip(bottom, 8, height)
    return Region(int(left), int(top), int(right), int(max(bottom, top + 8)), example.spacing_mm), shows_artery


def _fitted(pixels: Picture, labels: np.ndarray, rng: np.random.Generator) -> tuple[Picture, np.ndarray]:
    """Cropped or padded to `SHAPE`, at a random place that keeps the artery."""
    spare = (np.array(pixels.shape) - SHAPE) // MAP_STRIDE
    top, left = rng.integers(np.minimum(spare, 0), np.maximum(spare, 0) + 1)
    if spare[0] > 0 and np.any(labels[RoiLabel.ARTERY] == 1):
        middle = labels[:2, labels[RoiLabel.ARTERY] == 1].mean()
        top = int(np.clip(middle - rng.uniform(0.3, 0.7) * SHAPE[0] / MAP_STRIDE, 0, spare[0]))
    labels[[RoiLabel.FAR, RoiLabel.NEAR]] -= top
    margin = max(SHAPE)
    # Most screens are black around the picture, but not all.
    surround = rng.integers(256) if rng.random() < 0.15 else 0
    window = np.pad(pixels, margin, constant_values=surround)[margin + MAP_STRIDE * top :, margin + MAP_STRIDE * left :]
    labels = np.pad(labels, ((0, 0), (margin, margin)))[:, margin + left :]
    return window[: SHAPE[0], : SHAPE[1]].copy(), labels[:, : SHAPE[1] // MAP_STRIDE].copy()
