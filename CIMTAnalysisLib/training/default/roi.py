"""The samples and the loss of the ROI network."""

from dataclasses import replace
from enum import IntEnum
from functools import partial

import cv2
import numpy as np
import torch
from scipy.special import expit
from torch.nn.functional import binary_cross_entropy_with_logits

from CIMTAnalysisLib.clip import Picture, Region
from CIMTAnalysisLib.geometry import Floats, depth_within
from CIMTAnalysisLib.simulation.screen import draw_furniture
from CIMTAnalysisLib.stages.default.artery import ROW_MM
from CIMTAnalysisLib.stages.default.overview import MAP_STRIDE, Channel, Overview, make_overview, network_input
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.default.unet import roi_network, unet_plan
from CIMTAnalysisLib.training.examples import LabelledPicture
from CIMTAnalysisLib.training.looks import another_look, with_marks
from CIMTAnalysisLib.training.samples import Samples, make_samples
from CIMTAnalysisLib.training.warps import reshaped

SHAPE = (192, 128)
"""Rows and columns of a training overview: 29 mm deep and 38 mm wide."""
RIDGE_MM = 0.36
ORIGIN_SOFTNESS_MM = 0.6
UNLABELLED_MARGIN_MM = 5.0
"""Past the end of its labels, an artery goes on somewhere within this distance of where it was last seen."""
INVERTED_SHARE = 0.12
TIP_MM = 1.0
"""The standard deviation of the spot on the flow divider's tip."""
NO_PLAQUE_MM, SURE_PLAQUE_MM = 1.05, 1.4
"""The masks also outline evenly thickened wall. Between these two heights it is not known which of the two it is."""
MIN_OUTLINE_PX = 10
"""A smaller mask, in pixels of the maps, is a scrap that a crop has left."""
SIMULATED_OUTLINE_WEIGHT = 0.3
"""Simulated plaque is less lifelike than simulated walls are, so the real masks count for more."""


class RoiLabel(IntEnum):
    """The rows of a sample's labels, which have a value for each column of the maps. NaN means 'not known'."""

    FAR = 0
    NEAR = 1
    DIVIDER = 2
    """These first three are rows of the maps."""
    NEAR_TIP = 3
    """How close the column is to the flow divider's tip, from 0 to 1."""
    ARTERY = 4
    BULB = 5
    ICA = 6
    INVERTED = 7
    MASK_WEIGHT = 8


_DEPTHS = [RoiLabel.FAR, RoiLabel.NEAR, RoiLabel.DIVIDER]


def roi_samples(original: LabelledPicture, rng: np.random.Generator) -> list[Samples]:
    """Two fields of view from one new version of a picture, or three if it shows real plaque."""
    if original.far_px is not None and original.near_px is None:
        return []
    example = reshaped(replace(original, walls={}), rng, elastic_mm=0.5)
    # Many looks hide a faint plaque, so some versions keep their own.
    example = another_look(example, rng) if rng.random() < 0.7 else example
    has_real_plaque = not original.is_simulated and original.plaque is not None and original.plaque.any()
    return [roi_sample(example, with_marks(example, rng), rng) for _ in range(3 if has_real_plaque else 2)]


def roi_sample(example: LabelledPicture, marked: Picture, rng: np.random.Generator) -> Samples:
    """The pixels, each column's labels, and the share of each pixel of the maps that is plaque, from 0 to 255."""
    shown, shows_artery = _field_of_view(example, rng)
    if not example.is_simulated and rng.random() < 0.03:
        # Turned on its side, a real picture has real texture and no artery lengthwise.
        marked, shows_artery = np.ascontiguousarray(marked.T), False
        shown = Region(0, 0, marked.shape[1], marked.shape[0], example.spacing_mm)
    mask = example.plaque if shows_artery and example.plaque is not None else np.zeros_like(marked)
    region = shown
    if rng.random() < 0.2:
        marked, mask, shown = _on_screen(marked, mask, shown, rng)
    overview = make_overview(marked, region)
    labels = _labels(example, overview, shown) if shows_artery else np.zeros((len(RoiLabel), len(overview.x_px)))
    planes, labels = _fitted(np.array([overview.pixels, make_overview(mask, region).pixels]), labels, rng)
    if rng.random() < INVERTED_SHARE:
        # The lower wall still counts as the far one, so that the artery is found and the fault can be named.
        labels[_DEPTHS] = SHAPE[0] / MAP_STRIDE - 1 - labels[[RoiLabel.NEAR, RoiLabel.FAR, RoiLabel.DIVIDER]]
        planes, labels[RoiLabel.INVERTED] = planes[:, ::-1], 1
    plaque = cv2.resize(planes[1], None, fx=1 / MAP_STRIDE, fy=1 / MAP_STRIDE, interpolation=cv2.INTER_AREA)
    return make_samples(pixels=planes[None, :1], labels=labels[None].astype(np.float32), plaque=plaque[None])


def roi_loss(logits: torch.Tensor, labels: torch.Tensor, plaque: torch.Tensor) -> torch.Tensor:
    far, near, tip_row, near_tip, artery, bulb, ica, inverted, mask_weight = labels[:, :, None].unbind(1)
    rows, plaque = torch.arange(logits.shape[2], device=logits.device)[:, None], plaque / 255
    margin = UNLABELLED_MARGIN_MM / ROW_MM
    known = ~(artery.isnan() & (rows > near - margin) & (rows < far + margin))
    artery = artery.nan_to_num()
    vessel = artery * (torch.minimum(rows - near, far - rows) + 0.5).clamp(0, 1)
    is_far = 2 * rows > near + far
    height_mm = ROW_MM * torch.where(is_far, (plaque * is_far).sum(1, True), (plaque * ~is_far).sum(1, True))
    is_decided = (height_mm < NO_PLAQUE_MM) | (height_mm > SURE_PLAQUE_MM)

    def ridge(row: torch.Tensor, width_mm: float) -> torch.Tensor:
        return torch.exp(-0.5 * ((rows - row) * ROW_MM / width_mm) ** 2)

    # Each channel has a target and a weight. Those that fill few pixels weigh more.
    terms = {
        Channel.VESSEL: (vessel, 1.0 * known),
        Channel.FAR_WALL: (artery * ridge(far, RIDGE_MM), 4.0 * known),
        Channel.NEAR_WALL: (artery * ridge(near, RIDGE_MM), 4.0 * known),
        Channel.BULB: (bulb, 2.0 * vessel),
        Channel.INVERTED: (inverted, 0.5 * vessel),
        Channel.PLAQUE: (plaque * (height_mm > SURE_PLAQUE_MM), 6.0 * vessel * is_decided * mask_weight),
        Channel.ICA: (ica, 1.5 * vessel),
        Channel.DIVIDER: (near_tip * ridge(tip_row, TIP_MM), torch.tensor(8.0)),
        Channel.OUTLINE: (plaque, 3.0 * mask_weight),
    }
    maps = logits.contiguous().unbind(1)
    loss = sum(_cross_entropy(maps[channel], *term) for channel, term in terms.items())
    return loss + 0.5 * _dice_loss(maps[Channel.OUTLINE].sigmoid(), plaque, mask_weight)


roi_plan = partial(unet_plan, Stage.ROI, roi_network, network_input, roi_loss)


def _cross_entropy(logits: torch.Tensor, target: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return binary_cross_entropy_with_logits(logits, target.nan_to_num().expand_as(logits), weight * target.isfinite())


def _dice_loss(found: torch.Tensor, plaque: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """Each picture with a plaque counts the same. One without does not count, as it would make the outlines timid."""
    area = plaque.sum((1, 2))
    dice = 2 * (found * plaque).sum((1, 2)) / ((found * (weight > 0)).sum((1, 2)) + area + 1)
    return ((1 - dice) * weight.amax((1, 2)) * (area > MIN_OUTLINE_PX)).mean()


def _labels(example: LabelledPicture, overview: Overview, shown: Region) -> Floats:
    assert example.far_px is not None and example.near_px is not None
    x_px, step_px, x_mm = overview.x_px, overview.y_px[1] - overview.y_px[0], example.spacing_mm[0]
    labels, columns = np.zeros((len(RoiLabel), len(x_px))), np.arange(example.picture.shape[1])
    far, near = (depth_within(curve, x_px) for curve in (example.far_px, example.near_px))
    known = (far < shown.y1) & (near > shown.y0 - 3 * step_px)
    lit = np.interp(x_px, columns, np.percentile(example.picture[::8], 85, axis=0)) > 4
    in_view = (shown.x0 <= x_px) & (x_px < shown.x1) & (known | lit)
    labels[RoiLabel.ARTERY] = np.where(in_view, np.where(known, 1, np.nan), 0)
    labels[[RoiLabel.FAR, RoiLabel.NEAR]] = [np.interp(x_px, *curve.T) for curve in (example.far_px, example.near_px)]
    labels[RoiLabel.ICA] = np.nan if example.in_ica is None else np.interp(x_px, columns, example.in_ica)
    labels[RoiLabel.NEAR_TIP] = 0 * labels[RoiLabel.ICA]
    if example.divider_px is not None:
        tip_x_px, labels[RoiLabel.DIVIDER] = example.divider_px[0]
        labels[RoiLabel.NEAR_TIP] = in_view * np.exp(-0.5 * ((x_px - tip_x_px) * x_mm / TIP_MM) ** 2)
    labels[_DEPTHS] = (labels[_DEPTHS] - overview.y_px[0]) / step_px
    # Where the bulb's origin is not known, the ICA is still known to lie past it.
    labels[RoiLabel.BULB] = np.where(labels[RoiLabel.ICA] > 0.1, 1, np.nan) if example.bulb_side is None else 0
    if example.bulb_side and example.bulb_px is not None:
        labels[RoiLabel.BULB] = expit((x_px - example.bulb_px[0, 0]) * x_mm * example.bulb_side / ORIGIN_SOFTNESS_MM)
    if example.plaque is not None:
        labels[RoiLabel.MASK_WEIGHT] = SIMULATED_OUTLINE_WEIGHT if example.is_simulated else 1
    return labels


def _on_screen(
    picture: Picture, mask: Picture, region: Region, rng: np.random.Generator
) -> tuple[Picture, Picture, Region]:
    """Cover the margins of a region with a scanner's black surround, text and ruler. The rest stays in view."""
    margins = rng.uniform(0.04, 0.13, 4) * np.tile([region.x1 - region.x0, region.y1 - region.y0], 2) + 2
    corners = np.add([region.x0, region.y0, region.x1, region.y1], margins.astype(int) * [1, 1, -1, -1]).tolist()
    left, top, right, bottom = corners
    screen, inside = np.zeros_like(picture), np.zeros(picture.shape, bool)
    draw_furniture(screen, (left, top, right, bottom), region.spacing_mm[1], rng)
    inside[top:bottom, left:right] = True
    return np.where(inside, picture, screen), mask * inside, Region(left, top, right, bottom, region.spacing_mm)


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


def _fitted(planes: Picture, labels: Floats, rng: np.random.Generator) -> tuple[Picture, Floats]:
    """Crop or pad a picture and its mask to `SHAPE`, at a random place that keeps the artery."""
    spare = (np.array(planes.shape[1:]) - SHAPE) // MAP_STRIDE
    top, left = rng.integers(np.minimum(spare, 0), np.maximum(spare, 0) + 1)
    if spare[0] > 0 and np.any(labels[RoiLabel.ARTERY] == 1):
        middle = labels[:2, labels[RoiLabel.ARTERY] == 1].mean()
        top = int(np.clip(middle - rng.uniform(0.3, 0.7) * SHAPE[0] / MAP_STRIDE, 0, spare[0]))
    labels[_DEPTHS] -= top
    margin = max(SHAPE)
    # Most screens are black around the picture, but not all.
    surrounds = rng.integers(256) if rng.random() < 0.15 else 0, 0
    padded = np.array(
        [np.pad(plane, margin, constant_values=grey) for plane, grey in zip(planes, surrounds, strict=True)]
    )
    window = padded[:, margin + MAP_STRIDE * top :, margin + MAP_STRIDE * left :]
    labels = np.pad(labels, ((0, 0), (margin, margin)))[:, margin + left :]
    return window[:, : SHAPE[0], : SHAPE[1]], labels[:, : SHAPE[1] // MAP_STRIDE]
