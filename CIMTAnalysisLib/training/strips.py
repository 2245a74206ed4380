"""Straightened walls with a label for each column, from which the interface networks of both methods learn."""

from enum import IntEnum

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.geometry import Floats, at_columns
from CIMTAnalysisLib.simulation.noise import wander
from CIMTAnalysisLib.stages.interfaces.strip import COLUMN_MM, ROWS, Strip, Wall, cut_strip
from CIMTAnalysisLib.training.examples import LabelKind, LabelledPicture

COLUMNS = 96


class StripLabel(IntEnum):
    """The rows of a sample's labels, which have a value for each column. NaN is 'not known'."""

    LI = 0
    MA = 1
    VISIBLE = 2
    WALL = 3
    KIND = 4


def labelled_strips(
    example: LabelledPicture, marked: Picture, rng: np.random.Generator
) -> list[tuple[Picture, np.ndarray]]:
    height, width = marked.shape
    if example.far_px is None:
        level = np.column_stack([[0, width], rng.uniform(0.1, 0.9) * height + rng.normal(0, 0.04 * height, 2)])
        return [_no_wall(example, marked, level, rng)]
    samples = []
    if example.li_px is not None and example.ma_px is not None and np.isfinite(example.ma_px[:, 1]).any():
        samples += [_wall(example, marked, example.li_px, example.ma_px, Wall.FAR, rng) for _ in range(2)]
    near_share = 0.7 if example.kind is LabelKind.EXACT else 0.35
    if example.near_li_px is not None and example.near_px is not None and rng.random() < near_share:
        samples.append(_wall(example, marked, example.near_li_px, example.near_px, Wall.NEAR, rng))
    if rng.random() < 0.3:
        # A vein's far wall lies just above the artery's near wall, and is the likeliest thing to be mistaken.
        above = example.near_px is not None and rng.random() < 0.6
        course, away_mm = (example.near_px, -rng.uniform(0, 3)) if above else (example.far_px, rng.uniform(4.5, 10))
        samples.append(_no_wall(example, marked, np.add(course, (0, away_mm / example.spacing_mm[1])), rng))  # type: ignore[arg-type]
    return samples


def _wall(
    example: LabelledPicture, marked: Picture, li_px: Floats, ma_px: Floats, wall: Wall, rng: np.random.Generator
) -> tuple[Picture, np.ndarray]:
    course = example.far_px if wall is Wall.FAR else example.near_px
    assert course is not None
    guide = _guide(course, rng.choice(ma_px[np.isfinite(ma_px[:, 1]), 0]), example, rng)
    strip = cut_strip(marked, guide, example.spacing_mm, wall)
    rows = np.array([strip.to_rows(li_px), strip.to_rows(ma_px)])
    rows[:, ~((rows > 1) & (rows < ROWS - 3)).all(axis=0)] = np.nan
    visible = _visibility(cut_strip(example.picture, guide, example.spacing_mm, wall), rows)
    if example.kind is LabelKind.TRACED:
        # It could be traced before it was augmented, so the benefit of the doubt goes to the wall.
        visible = np.where(np.isfinite(rows[0]), np.where(visible == 0, np.nan, 1), np.nan)
    visible[strip.pixels.max(axis=0) == 0] = 0
    return strip.pixels, _labels(rows, visible, wall, example.kind)


def _no_wall(
    example: LabelledPicture, marked: Picture, course: Floats, rng: np.random.Generator
) -> tuple[Picture, np.ndarray]:
    guide = _guide(course, rng.uniform(*course[[0, -1], 0]), example, rng)
    pixels = cut_strip(marked, guide, example.spacing_mm).pixels
    return pixels, _labels(np.full((2, COLUMNS), np.nan), np.zeros(COLUMNS), Wall.FAR, example.kind)


def _labels(rows: Floats, visible: Floats, wall: Wall, kind: LabelKind) -> np.ndarray:
    return np.vstack([rows, visible, np.full(COLUMNS, wall), np.full(COLUMNS, kind)]).astype(np.float32)


def _guide(course_px: Floats, near_x_px: float, example: LabelledPicture, rng: np.random.Generator) -> Floats:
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

    lumen = band(StripLabel.LI, -16, -3)
    noise = float(np.sqrt(np.mean((lumen - lumen.mean(axis=0)) ** 2)))
    if strip.wall is Wall.FAR:
        intima = band(StripLabel.LI, 1, 5).mean(axis=0) - lumen[-6:].mean(axis=0)
        contrast = np.minimum(intima, band(StripLabel.MA, 1, 7).mean(axis=0) - band(StripLabel.MA, -4, 0).min(axis=0))
    else:
        # The near intima often drowns in the adventitia's echo; the wall's edge still gives a diameter.
        contrast = (band(StripLabel.MA, 0, 8).mean(axis=0) - lumen.mean(axis=0)) / 3
    visible = np.where(contrast > 4 + 1.6 * noise, 1, np.where(contrast < 2 + 0.7 * noise, 0, np.nan))
    return np.where(np.isfinite(rows[0]), visible, np.nan)
