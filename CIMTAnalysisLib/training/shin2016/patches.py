"""Where each stage's training patches are cut, with the stages' own preprocessing."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Picture, Region
from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.simulation.ecg_clips import EcgClip
from CIMTAnalysisLib.simulation.ecg_overlay import present_px
from CIMTAnalysisLib.stages.interfaces.strip import Wall
from CIMTAnalysisLib.stages.shin2016 import interfaces, roi
from CIMTAnalysisLib.stages.shin2016.wavelets import ACCUMULATED, MAX_SHIFT_PX, binarised, cursor_differences
from CIMTAnalysisLib.stages.shin2016.windows import windows
from CIMTAnalysisLib.training.examples import LabelledPicture
from CIMTAnalysisLib.training.looks import another_look, with_marks
from CIMTAnalysisLib.training.samples import Samples, make_samples
from CIMTAnalysisLib.training.strips import StripLabel, labelled_strips
from CIMTAnalysisLib.training.warps import reshaped

UNUSED = -1
BLACK_CURSORS = ("still-black", "sweep-black", "sweep-gap")
BAND_PX = 3
"""The half width of an interface's band, in the strip's rows. A row of 0.05 mm is about one pixel of a scanner."""
CIRCLE_MM = 1.1
"""The radius of the positive region around the bulb, and around each point of the ROI's wall."""
ROI_FROM_BULB_MM = (5.0, 15.0)
FAR_ENOUGH_MM = 1.5
UNLABELLED_MARGIN_MM = 5.0
_BLACK_GREY = 12


def wavelet_patches(clip: EcgClip, rng: np.random.Generator, binarisation: float | str) -> list[Samples]:
    """Only a black cursor on an R-peak is positive. Anything else that travels across the screen is negative."""
    times_s, moments = clip.clip.frame_times_s, np.arange(clip.clip.frame_count + 1)
    assert times_s is not None
    made = []
    for differences in cursor_differences(clip.clip):
        classes, from_peak = np.zeros(len(moments), int), np.full(len(moments), np.inf)
        if clip.style_name in BLACK_CURSORS and len(clip.r_moments):
            off_px = np.abs(differences.present_px - present_px(times_s, clip.clip.size_px[0], clip.style))
            if np.median(off_px) < 3 + differences.speed_px:
                from_peak = np.abs(moments[:, None] - 0.5 - clip.r_moments).min(axis=1)
                classes = wavelet_classes(moments, clip.r_moments)
        # The frames beside a peak are the hardest to tell from it.
        negatives = _drawn((classes == 0) * (1 + 2.0 * (from_peak < 4)), 18 if classes.any() else 10, rng)
        chosen = np.concatenate([np.repeat(np.flatnonzero(classes), 2), negatives])
        shifts = rng.integers(-MAX_SHIFT_PX, MAX_SHIFT_PX, (len(chosen), 1, 2), endpoint=True)
        pixels = np.concatenate(list(map(differences.patches, chosen, shifts)))
        made.append(make_samples(pixels=binarised(pixels, binarisation), classes=classes[chosen]))
    return made


def wavelet_classes(moments: NDArray, r_moments: Floats) -> NDArray[np.int_]:
    """1 where one of D^t's three differences spans an R-peak."""
    return (np.abs(moments[:, None] - 0.5 - r_moments).min(axis=1) < ACCUMULATED / 2).astype(int)


def roi_patches(original: LabelledPicture, rng: np.random.Generator, patch_mm: float) -> list[Samples]:
    example = another_look(reshaped(original, rng), rng)
    marked = with_marks(example, rng)
    if not example.is_simulated and rng.random() < 0.05:
        # Turned on its side, a real picture has real texture and no artery lengthwise.
        marked = np.ascontiguousarray(marked.T)
        example = LabelledPicture(marked, example.spacing_mm)
    made = []
    for _ in range(2):
        x_mm, y_mm = np.multiply(example.spacing_mm, rng.uniform(0.9, 1.1, 2)).tolist()
        region = _cropped(marked.shape, (x_mm, y_mm), rng)
        overview = roi.make_overview(marked, region, patch_mm)
        classes, from_wall_mm = roi_classes(replace(example, spacing_mm=(x_mm, y_mm)), overview.x_px, overview.y_px)
        classes[cv2.dilate(overview.pixels, np.ones((5, 1), np.uint8)) < _BLACK_GREY] = roi.BACKGROUND
        # A plain grid would hardly ever hit what resembles a far wall: a vein's wall, a fascia, the bulb's floor.
        rise = np.maximum(cv2.Sobel(cv2.blur(overview.pixels, (7, 2)), cv2.CV_32F, 0, 1), 0)
        beside = (from_wall_mm < 3) + 3 * (from_wall_mm < CIRCLE_MM)
        kinds = [(classes == roi.BULB, 18), (classes == roi.ROI, 10)]
        kinds += [((classes == roi.BACKGROUND) * w, n) for w, n in ((1, 3), (rise**2, 4), (beside, 3))]
        made.append(_cut(overview.pixels, classes, kinds, rng))
    return made


def roi_classes(example: LabelledPicture, x_px: Floats, y_px: Floats) -> tuple[NDArray[np.int_], Floats]:
    """The class of each point of a grid, and its distance from the far wall."""
    classes = np.full((len(y_px), len(x_px)), roi.BACKGROUND)
    if example.far_px is None:
        return classes, np.full(classes.shape, np.inf)
    x_mm, y_mm = example.spacing_mm
    from_wall_mm = np.abs(y_px[:, None] - np.interp(x_px, *example.far_px.T)) * y_mm
    labelled = (example.far_px[0, 0] <= x_px) & (x_px <= example.far_px[-1, 0])
    classes[from_wall_mm < np.where(labelled, FAR_ENOUGH_MM, UNLABELLED_MARGIN_MM)] = UNUSED
    on_wall = (from_wall_mm <= CIRCLE_MM) & labelled
    if example.bulb_side and example.bulb_px is not None:
        bulb_x, bulb_y = example.bulb_px[0]
        from_bulb_mm = np.hypot((x_px - bulb_x) * x_mm, (y_px[:, None] - bulb_y) * y_mm)
        in_common = (x_px - bulb_x) * example.bulb_side < 0
        classes[labelled & ~in_common & (from_bulb_mm > 2 * FAR_ENOUGH_MM)] = roi.BACKGROUND
        classes[from_bulb_mm < 1.5 * FAR_ENOUGH_MM] = UNUSED
        classes[from_bulb_mm <= CIRCLE_MM] = roi.BULB
        on_wall &= in_common & (ROI_FROM_BULB_MM[0] <= from_bulb_mm) & (from_bulb_mm <= ROI_FROM_BULB_MM[1])
    elif example.bulb_side is None:
        # It is not known where the bulb is, so only a stretch that a reader traced is surely an ROI.
        traced = example.walls.get(Wall.FAR)
        on_wall &= traced is not None and (traced.ma_px[0, 0] <= x_px) & (x_px <= traced.ma_px[-1, 0])
    classes[on_wall] = roi.ROI
    return classes, from_wall_mm


def interface_patches(original: LabelledPicture, rng: np.random.Generator, patch_mm: float) -> list[Samples]:
    scale = interfaces.strip_scale(patch_mm)
    made = []
    for sample in labelled_strips([another_look(reshaped(original, rng), rng)], [Wall.FAR] * 2, rng):
        pixels, labels = sample["pixels"][0, 0], sample["labels"][0, 0]
        picture = interfaces.resampled_strip(pixels, patch_mm)
        columns, rows = (np.arange(count) / factor for count, factor in zip(picture.shape[::-1], scale, strict=True))
        # Cutting from every column of a much enlarged strip would only repeat patches.
        step = max(int(scale[0] / 4), 1)
        li, ma, visible = (
            np.interp(columns[::step], np.arange(labels.shape[1]), labels[row])
            for row in (StripLabel.LI, StripLabel.MA, StripLabel.VISIBLE)
        )
        classes = interface_classes(rows, li, ma)
        # A wall that is hidden teaches nothing; a place that is known to hold none is background.
        classes[:, (visible == 0) != np.isnan(li)] = UNUSED
        background = classes == interfaces.BACKGROUND
        beside = background & (rows[:, None] > li - 3 * BAND_PX) & (rows[:, None] < ma + 4 * BAND_PX)
        rise = np.maximum(cv2.Sobel(picture, cv2.CV_32F, 0, 1)[:, ::step], 0)
        kinds = [(classes == interfaces.LI, 14), (classes == interfaces.MA, 14)]
        made.append(
            _cut(picture, classes, [*kinds, (beside, 8), (background, 3), (background * rise**2, 3)], rng, step)
        )
    return made


def interface_classes(rows: Floats, li: Floats, ma: Floats) -> NDArray[np.int_]:
    """Within the band of an interface a pixel has its class; in both bands, the nearer one's."""
    from_li, from_ma = np.abs(rows[:, None] - li), np.abs(rows[:, None] - ma)
    nearer = np.where(from_li <= from_ma, interfaces.LI, interfaces.MA)
    return np.where(np.minimum(from_li, from_ma) < BAND_PX + 0.5, nearer, interfaces.BACKGROUND)


def _cropped(shape: tuple[int, ...], spacing_mm: tuple[float, float], rng: np.random.Generator) -> Region:
    """Most crops take a few pixels, which shifts the coarse grid. Some take as much as a zoomed view would."""
    height, width = shape
    left, top, right, bottom = (rng.random(4) * rng.choice([0.02, 0.02, 0.3]) * (shape[::-1] * 2)).astype(int).tolist()
    return Region(left, top, width - right, height - bottom, spacing_mm)


def _cut(
    picture: Picture, classes: NDArray, kinds: list[tuple[NDArray, int]], rng: np.random.Generator, step: int = 1
) -> Samples:
    """For each kind, up to a number of patches, drawn by weight. `classes` has every `step`th column."""
    places = np.concatenate([_drawn(weights, count, rng) for weights, count in kinds])
    rows, columns = np.unravel_index(places, classes.shape)
    return make_samples(pixels=windows(picture)[rows, columns * step], classes=classes[rows, columns])


def _drawn(weights: NDArray, count: int, rng: np.random.Generator) -> NDArray[np.int_]:
    places = np.flatnonzero(weights)
    if len(places) <= count:
        return places
    odds = weights.ravel()[places].astype(float)
    return rng.choice(places, count, replace=False, p=odds / odds.sum())
