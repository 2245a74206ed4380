"""Changes of an artery's shape that carry the labels along. Pixels only move up or down, as the beam is vertical."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.simulation.noise import texture, wander
from CIMTAnalysisLib.training.examples import LabelledPicture

_CURVES = ("far_px", "near_px", "bulb_px", "divider_px")


def reshaped(example: LabelledPicture, rng: np.random.Generator, elastic_mm: float = 0.0) -> LabelledPicture:
    """A real picture at another scale, tilted and bent. The simulator varies all of that itself."""
    if example.is_simulated:
        return example
    # Another spacing makes the same pixels a thinner or thicker wall, which stops a pull towards the mean.
    x_mm, y_mm = np.multiply(example.spacing_mm, np.exp(rng.uniform((-0.3, -0.24), (0.25, 0.24)))).tolist()
    along_mm = (np.arange(example.picture.shape[1]) - example.picture.shape[1] / 2) * x_mm
    down_mm = rng.normal(0, rng.choice([0.04, 0.22])) * along_mm + rng.uniform(0, 0.7) * wander(rng, along_mm, 70)
    down_mm = down_mm.astype(np.float32) + rng.uniform(0, elastic_mm) * texture(
        rng, example.picture.shape, (9 / x_mm, 6 / y_mm)
    )
    return _warped(replace(example, spacing_mm=(x_mm, y_mm)), down_mm / y_mm, cv2.INTER_LINEAR)


def with_wider_media(example: LabelledPicture, by_mm: float, rng: np.random.Generator) -> LabelledPicture:
    """Stretch the media of each labelled wall, so that its adventitia and all behind it move outwards."""
    height, width = example.picture.shape
    rows, by_px = np.arange(height, dtype=np.float32)[:, None], by_mm / example.spacing_mm[1]
    down_px = np.zeros((height, width), np.float32)
    for wall, label in example.walls.items():
        if label.known.any():
            li, ma = (np.interp(np.arange(width), *curve[label.known].T) for curve in (label.li_px, label.ma_px))
            # The media is the dark band that lies a little in front of MA.
            reach = np.clip(np.abs(ma - li), 0.4 / example.spacing_mm[1], 0.9 / example.spacing_mm[1])
            start, end = rng.uniform(0.45, 0.65) * reach, rng.uniform(0.12, 0.25) * reach
            # A media is narrowed by less than a third.
            change = np.maximum(by_px, -0.3 * (start - end)).astype(np.float32)
            outwards = (rows - ma.astype(np.float32)) * wall.direction + start.astype(np.float32)
            down_px += wall.direction * change * np.clip(outwards / (start - end + change).astype(np.float32), 0, 1)
    return _warped(example, down_px, int(rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC])))


def _warped(example: LabelledPicture, down_px: NDArray, interpolation: int) -> LabelledPicture:
    """`down_px` says for each pixel of the result how far down it has moved."""
    columns, rows = np.meshgrid(*(np.arange(count, dtype=np.float32) for count in down_px.shape[::-1]))
    from_rows = np.asarray(rows - down_px, np.float32)

    def moved(curve: Floats) -> Floats:
        x, y = curve[:, 0], curve[:, 1]
        # The shift is known where a point ends up, so that place is found by iteration.
        for _ in range(12):
            y = curve[:, 1] + map_coordinates(down_px, [np.nan_to_num(y), x], order=1, mode="nearest")
        return np.column_stack([x, y])

    return replace(
        example,
        picture=np.asarray(cv2.remap(example.picture, columns, from_rows, interpolation)),
        plaque=None
        if example.plaque is None
        else np.asarray(cv2.remap(example.plaque, columns, from_rows, cv2.INTER_LINEAR)),
        walls={wall: replace(w, li_px=moved(w.li_px), ma_px=moved(w.ma_px)) for wall, w in example.walls.items()},
        **{name: moved(curve) for name in _CURVES if (curve := getattr(example, name)) is not None},  # type: ignore[arg-type]
    )
