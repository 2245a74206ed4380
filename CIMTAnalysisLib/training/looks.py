"""The same artery as another scanner, operator or export would have shown it."""

from dataclasses import replace

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Picture, Spacing
from CIMTAnalysisLib.simulation.noise import bump, texture, wander
from CIMTAnalysisLib.simulation.screen import draw_calipers, draw_random_text
from CIMTAnalysisLib.stages.interfaces.strip import Wall
from CIMTAnalysisLib.training.examples import LabelledPicture


def another_look(example: LabelledPicture, rng: np.random.Generator) -> LabelledPicture:
    """No interface moves. The simulator already varies gain, speckle and haze, so only real pictures get new ones."""
    picture = example.picture if example.is_simulated else _rescanned(example, rng)
    return replace(example, picture=_exported(_post_processed(picture, example.spacing_mm, rng), rng))


def with_marks(example: LabelledPicture, rng: np.random.Generator) -> Picture:
    """Calipers, lines and text. Half of those on the wall miss its interfaces, so that nothing can lean on them."""
    picture = example.picture.copy()
    size = np.array(picture.shape[::-1])
    if Wall.FAR in example.walls and rng.random() < 0.12:
        _draw_imt_lines(picture, example, rng)
    for _ in range(rng.choice([0, 0, 1, 2, 3])):
        on_wall = example.far_px is not None and rng.random() < 0.7
        point = rng.choice(example.far_px) if on_wall else rng.random(2) * size  # type: ignore[arg-type]
        depths_mm = np.array([-rng.uniform(0.4, 1.3), 0]) + rng.normal(0, rng.choice([0.03, 0.3]), 2)
        draw_calipers(picture, point + np.column_stack([rng.normal(0, 1, 2), depths_mm / example.spacing_mm[1]]), rng)
    for _ in range(rng.choice([0, 0, 1, 4])):
        on_wall = example.far_px is not None and rng.random() < 0.3
        x, y = rng.choice(example.far_px) if on_wall else rng.random(2) * size  # type: ignore[arg-type]
        draw_random_text(picture, (x, y), rng)
    if rng.random() < 0.12:
        x = np.arange(size[0])
        y = rng.random() * size[1] + 4 * wander(rng, x, 70) - rng.uniform(10, 50) * (x % rng.integers(80, 250) < 2)
        cv2.polylines(picture, [np.column_stack([x, y]).astype(np.int32)], False, int(rng.integers(120, 256)))
    return picture


def _draw_imt_lines(picture: Picture, example: LabelledPicture, rng: np.random.Generator) -> None:
    """Solid or dotted lines, as a scanner's own IMT tool leaves them."""
    assert example.far_px is not None
    x_px = rng.choice(example.far_px[:, 0]) + np.arange(-1, 1, 0.002) * rng.uniform(4, 12) / example.spacing_mm[0]
    grey, sloppiness_mm, dot_px = rng.integers(90, 256), rng.choice([0.04, 0.2]), rng.choice([1, 1, 2, 4])
    for curve in (example.walls[Wall.FAR].li_px, example.walls[Wall.FAR].ma_px):
        if len(known := curve[np.isfinite(curve[:, 1])]) > 1:
            off_mm = rng.normal(0, sloppiness_mm) + 0.04 * wander(rng, x_px * example.spacing_mm[0], 4)
            points = np.round([x_px, np.interp(x_px, *known.T) + off_mm / example.spacing_mm[1]]).astype(int).T
            drawn = ((points >= 0) & (points < picture.shape[::-1])).all(axis=1) & (points[:, 0] % dot_px == 0)
            picture[points[drawn, 1], points[drawn, 0]] = grey


def _rescanned(example: LabelledPicture, rng: np.random.Generator) -> Picture:
    """The picture with other speckle, haze, gain, gamma and shadows."""
    x_mm, y_mm = example.spacing_mm
    grey: np.ndarray = example.picture.astype(np.float32) / 255
    if rng.random() < 0.4:
        speckle = texture(rng, grey.shape, (rng.uniform(0.2, 0.7) / x_mm, max(rng.uniform(0.08, 0.2) / y_mm, 1)))
        haze = rng.uniform(0, 0.2) * np.percentile(grey[::8, ::8], 95) * np.maximum(1 + 0.4 * speckle, 0)
        grey = np.hypot(grey * (1 + rng.uniform(0, 0.17) * speckle), haze * (example.picture.max(axis=0) > 0))
    if rng.random() < 0.4:
        grey -= rng.uniform(0, 0.7) * np.percentile(grey[::8, ::8], 40)
    grey = cv2.pow(np.maximum(grey, 0), np.exp(rng.uniform(-0.45, 0.45)))
    grey *= rng.uniform(0.75, 1.35) + rng.uniform(0, 0.15) * texture(rng, grey.shape, (14 / x_mm, 8 / y_mm))
    if rng.random() < 0.12:
        x = np.arange(grey.shape[1])
        grey *= 1 - rng.uniform(0.3, 0.7) * bump(x, rng.choice(x), rng.uniform(2, 7) / x_mm)
    return np.clip(255 * grey + 0.5, 0, 255).astype(np.uint8)


def _post_processed(picture: Picture, spacing_mm: Spacing, rng: np.random.Generator) -> Picture:
    """The smoothing, speckle reduction, edge enhancement and grey map that a scanner applies last."""
    x_mm, y_mm = spacing_mm
    grey: np.ndarray = picture
    if rng.random() < 0.4:
        grey = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.03, 0.3) / x_mm, sigmaY=rng.uniform(0.02, 0.095) / y_mm)
    if rng.random() < 0.15 and y_mm < 0.08:
        grey = cv2.medianBlur(grey, 3) if rng.random() < 0.5 else cv2.bilateralFilter(grey, 5, rng.uniform(10, 40), 2)
    if rng.random() < 0.2:
        amount, sigma_mm = rng.uniform(0.3, 1.3), rng.uniform(0.06, 0.2)
        blurred = cv2.GaussianBlur(grey, (0, 0), sigma_mm / x_mm, sigmaY=sigma_mm / y_mm)
        grey = cv2.addWeighted(grey, 1 + amount, blurred, -amount, 0)
    if rng.random() < 0.35:
        levels = np.cumsum(np.exp(np.interp(np.arange(256), np.linspace(0, 255, 5), rng.normal(0, 0.45, 5))))
        grey = cv2.LUT(grey, np.interp(levels, levels[[0, -1]], [0, 255]).round().astype(np.uint8))
    return grey


def _exported(picture: Picture, rng: np.random.Generator) -> Picture:
    if rng.random() < 0.25:
        size = picture.shape[::-1]
        factor = rng.uniform(0.65, 0.95)
        smaller = cv2.resize(picture, [round(side * factor) for side in size], interpolation=cv2.INTER_AREA)
        picture = np.asarray(cv2.resize(smaller, size), np.uint8)
    if rng.random() < 0.45:
        _, encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 96))])
        picture = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), np.uint8)
    return picture
