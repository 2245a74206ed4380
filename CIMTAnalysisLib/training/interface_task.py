"""What the interface network learns from: strips, each column's labels, and the loss."""

from enum import IntEnum

import cv2
import numpy as np
import torch
from torch.nn.functional import avg_pool1d, binary_cross_entropy_with_logits, smooth_l1_loss

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.geometry import Floats, at_columns
from CIMTAnalysisLib.simulation.noise import wander
from CIMTAnalysisLib.stages.default.interfaces import CHANNELS
from CIMTAnalysisLib.stages.interfaces.strip import COLUMN_MM, ROW_MM, ROWS, Strip, Wall, cut_strip
from CIMTAnalysisLib.training.examples import Example, Truth

COLUMNS = 96
RIDGE_ROWS = 0.9
TRACING_TOLERANCE_MM = 0.22
"""A reader's points lie within this of the echo's edge."""


class Label(IntEnum):
    """The rows of a sample's labels, which have a value for each column. NaN is 'not known'."""

    LI = 0
    MA = 1
    VISIBLE = 2
    WALL = 3
    TRUTH = 4


def interface_samples(example: Example, marked: Picture, rng: np.random.Generator) -> list[tuple[Picture, np.ndarray]]:
    height, width = marked.shape
    if example.far_px is None:
        level = np.column_stack([[0, width], rng.uniform(0.1, 0.9) * height + rng.normal(0, 0.04 * height, 2)])
        return [_no_wall(example, marked, level, rng)]
    samples = []
    if example.li_px is not None and example.ma_px is not None and np.isfinite(example.ma_px[:, 1]).any():
        samples += [_wall(example, marked, example.li_px, example.ma_px, Wall.FAR, rng) for _ in range(2)]
    near_share = 0.7 if example.truth is Truth.EXACT else 0.35
    if example.near_li_px is not None and example.near_px is not None and rng.random() < near_share:
        samples.append(_wall(example, marked, example.near_li_px, example.near_px, Wall.NEAR, rng))
    if rng.random() < 0.3:
        # A vein's far wall lies just above the artery's near wall, and is the likeliest thing to be mistaken.
        above = example.near_px is not None and rng.random() < 0.6
        course, away_mm = (example.near_px, -rng.uniform(0, 3)) if above else (example.far_px, rng.uniform(4.5, 10))
        samples.append(_no_wall(example, marked, np.add(course, (0, away_mm / example.spacing_mm[1])), rng))  # type: ignore[arg-type]
    return samples


def interface_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    is_far = labels[:, Label.WALL, :1, None, None] == Wall.FAR
    logits = torch.where(is_far, logits[:, CHANNELS[Wall.FAR]], logits[:, CHANNELS[Wall.NEAR]])
    log_probability = logits[:, :2].log_softmax(2)
    probability = log_probability.exp()
    rows = torch.arange(ROWS, device=logits.device)[:, None]
    visible, known = labels[:, Label.VISIBLE], labels[:, :2].isfinite().all(1)
    truth = labels[:, :2].nan_to_num()
    off = rows - truth[:, :, None]
    traced = known & (labels[:, Label.TRUTH] == Truth.TRACED)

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


def _wall(
    example: Example, marked: Picture, li_px: Floats, ma_px: Floats, wall: Wall, rng: np.random.Generator
) -> tuple[Picture, np.ndarray]:
    course = example.far_px if wall is Wall.FAR else example.near_px
    assert course is not None
    guide = _guide(course, rng.choice(ma_px[np.isfinite(ma_px[:, 1]), 0]), example, rng)
    strip = cut_strip(marked, guide, example.spacing_mm, wall)
    rows = np.array([strip.to_rows(li_px), strip.to_rows(ma_px)])
    rows[:, ~((rows > 1) & (rows < ROWS - 3)).all(axis=0)] = np.nan
    visible = _visibility(cut_strip(example.picture, guide, example.spacing_mm, wall), rows)
    if example.truth is Truth.TRACED:
        # It could be traced before it was augmented, so the benefit of the doubt goes to the wall.
        visible = np.where(np.isfinite(rows[0]), np.where(visible == 0, np.nan, 1), np.nan)
    visible[strip.pixels.max(axis=0) == 0] = 0
    return strip.pixels, _labels(rows, visible, wall, example.truth)


def _no_wall(example: Example, marked: Picture, course: Floats, rng: np.random.Generator) -> tuple[Picture, np.ndarray]:
    guide = _guide(course, rng.uniform(*course[[0, -1], 0]), example, rng)
    pixels = cut_strip(marked, guide, example.spacing_mm).pixels
    return pixels, _labels(np.full((2, COLUMNS), np.nan), np.zeros(COLUMNS), Wall.FAR, example.truth)


def _labels(rows: Floats, visible: Floats, wall: Wall, truth: Truth) -> np.ndarray:
    return np.vstack([rows, visible, np.full(COLUMNS, wall), np.full(COLUMNS, truth)]).astype(np.float32)


def _guide(course_px: Floats, near_x_px: float, example: Example, rng: np.random.Generator) -> Floats:
    """A guide as the survey or a user's box would give it: near the wall, but not on it."""
    x_mm = (np.arange(COLUMNS) - COLUMNS / 2) * COLUMN_MM
    reach_px = 0.8 * x_mm[-1] / example.spacing_mm[0]
    first, last = course_px[0, 0] + reach_px, course_px[-1, 0] - reach_px
    middle_px = np.clip(near_x_px, min(first, last), max(first, last)) + rng.normal(0, 0.1 * reach_px)
    guide = at_columns(course_px, middle_px + x_mm / example.spacing_mm[0])
    sloppiness = rng.choice([0.4, 0.4, 1, 2])
    off_mm = rng.normal(0, 0.35) + rng.normal(0, 0.025) * x_mm + rng.uniform(0, 0.15) * wander(rng, x_mm, 14)
    guide[:, 1] += sloppiness * off_mm / example.spacing_mm[1]
    return guide


def _visibility(strip: Strip, rows: Floats) -> Floats:
    """1 where both edges stand out from the lumen's noise, 0 where one does not, NaN between."""
    columns = np.arange(COLUMNS)

    def band(interface: int, first: int, last: int) -> Floats:
        at = np.nan_to_num(rows[interface]).round().astype(int) + np.arange(first, last)[:, None]
        return cv2.blur(strip.pixels[np.clip(at, 0, ROWS - 1), columns].astype(float), (9, 1))

    lumen = band(Label.LI, -16, -3)
    noise = float(np.sqrt(np.mean((lumen - lumen.mean(axis=0)) ** 2)))
    if strip.wall is Wall.FAR:
        intima = band(Label.LI, 1, 5).mean(axis=0) - lumen[-6:].mean(axis=0)
        contrast = np.minimum(intima, band(Label.MA, 1, 7).mean(axis=0) - band(Label.MA, -4, 0).min(axis=0))
    else:
        # The near intima often drowns in the adventitia's echo; the wall's edge still gives a diameter.
        contrast = (band(Label.MA, 0, 8).mean(axis=0) - lumen.mean(axis=0)) / 3
    visible = np.where(contrast > 4 + 1.6 * noise, 1, np.where(contrast < 2 + 0.7 * noise, 0, np.nan))
    return np.where(np.isfinite(rows[0]), visible, np.nan)
