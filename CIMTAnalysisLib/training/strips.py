"""Straightened walls with a label for each column, from which the interface networks of both methods learn."""

from collections.abc import Sequence
from enum import IntEnum

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from CIMTAnalysisLib.geometry import Floats, at_columns
from CIMTAnalysisLib.simulation.noise import wander
from CIMTAnalysisLib.stages.interfaces.strip import COLUMN_MM, ROWS, Strip, Wall, cut_strip
from CIMTAnalysisLib.training.examples import LabelKind, LabelledPicture
from CIMTAnalysisLib.training.looks import with_marks
from CIMTAnalysisLib.training.samples import Samples, make_samples

COLUMNS = 96
_ALONG_MM = (np.arange(COLUMNS) - COLUMNS / 2) * COLUMN_MM


class StripLabel(IntEnum):
    """The rows of a strip's labels, which have a value for each column. NaN means that the value is not known."""

    LI = 0
    MA = 1
    VISIBLE = 2
    WALL = 3
    KIND = 4


def labelled_strips(looks: Sequence[LabelledPicture], walls: Sequence[Wall], rng: np.random.Generator) -> list[Samples]:
    """A sample for each of `walls`, and at times one of a place without a wall.

    `looks` are pictures of one artery. A sample holds a strip from each of them, all over the same columns.
    """
    first, (height, width) = looks[0], looks[0].picture.shape
    places: list[tuple[Floats, float, Wall | None]] = []
    if first.far_px is None:
        level = np.column_stack([[0, width], rng.uniform(0.1, 0.9) * height + rng.normal(0, 0.04 * height, 2)])
        places.append((level, rng.uniform(0, width), None))
    elif rng.random() < 0.3:
        # A vein's far wall lies just above the artery's near wall, and is the likeliest thing to be mistaken.
        course, away_mm = first.far_px, rng.uniform(4.5, 10)
        if first.near_px is not None and rng.random() < 0.6:
            course, away_mm = first.near_px, -rng.uniform(0, 3)
        x_px = rng.uniform(*course[[0, -1], 0])
        # Beside the ICA lies the ECA, whose walls are real ones.
        if first.divider_px is None:
            places.append((np.add(course, (0, away_mm / first.spacing_mm[1])), x_px, None))
    for wall in walls:
        if (label := first.walls.get(wall)) and label.known.any() and (along := first.course_px(wall)) is not None:
            places.append((along, rng.choice(label.ma_px[label.known, 0]), wall))

    marked, samples = [with_marks(look, rng) for look in looks], []
    for course, x_px, on_wall in places:
        course = _piece(course, x_px, first.spacing_mm[0], rng)
        pixels, labels = [], []
        for look, picture in zip(looks, marked, strict=True):
            guide = course + np.column_stack([0 * _ALONG_MM, _guide_error_mm(rng) / look.spacing_mm[1]])
            pixels.append(cut_strip(picture, guide, look.spacing_mm, on_wall or Wall.FAR).pixels)
            labels.append(_labels(look, guide, on_wall))
        samples.append(make_samples(pixels=np.array([pixels]), labels=np.array([labels], np.float32)))
    return samples


def _piece(course_px: Floats, near_x_px: float, x_mm: float, rng: np.random.Generator) -> Floats:
    """A strip's length of a wall's course. It is smoothed, as stage 2 smooths the step at a flow divider."""
    reach_px = 0.8 * _ALONG_MM[-1] / x_mm
    first, last = course_px[0, 0] + reach_px, course_px[-1, 0] - reach_px
    middle_px = np.clip(near_x_px, min(first, last), max(first, last)) + rng.normal(0, 0.1 * reach_px)
    piece = at_columns(course_px, middle_px + _ALONG_MM / x_mm)
    piece[:, 1] = gaussian_filter1d(piece[:, 1], 0.6 / COLUMN_MM, mode="nearest")
    return piece


def _guide_error_mm(rng: np.random.Generator) -> Floats:
    """Stage 2, or a user's box, gives a guide that is near the wall but not on it."""
    off_mm = rng.normal(0, 0.35) + rng.normal(0, 0.025) * _ALONG_MM + rng.uniform(0, 0.15) * wander(rng, _ALONG_MM, 14)
    return rng.choice([0.4, 0.4, 1, 2]) * off_mm


def _labels(example: LabelledPicture, guide_px: Floats, wall: Wall | None) -> Floats:
    labels = np.zeros((len(StripLabel), COLUMNS))
    labels[[StripLabel.LI, StripLabel.MA]], labels[StripLabel.WALL] = np.nan, (wall or Wall.FAR).direction
    if wall is None:
        return labels
    label, strip = example.walls[wall], cut_strip(example.picture, guide_px, example.spacing_mm, wall)
    rows = np.array([strip.to_rows(label.li_px), strip.to_rows(label.ma_px)])
    rows[:, ~((rows > 1) & (rows < ROWS - 3)).all(axis=0)] = np.nan
    kind = np.interp(strip.x_px, label.li_px[:, 0], np.broadcast_to(label.kind, len(label.li_px))).round()
    visible = _visibility(strip, rows)
    # A person's points may miss the edges, so a lack of contrast at them does not show that the wall is hidden.
    visible[(kind == LabelKind.TRACED) & np.isfinite(rows[0]) & np.isnan(visible)] = 1
    visible[np.isin(kind, [LabelKind.TRACED, LabelKind.OUTLINED]) & (visible == 0)] = np.nan
    visible[strip.pixels.max(axis=0) == 0] = 0
    labels[[StripLabel.LI, StripLabel.MA, StripLabel.VISIBLE, StripLabel.KIND]] = *rows, visible, kind
    return labels


def _visibility(strip: Strip, rows: Floats) -> Floats:
    """1 where both edges stand out from the lumen's noise, 0 where one does not, and NaN where that is doubtful."""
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
