"""Changes to a still that should leave its thickness as it is."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Clip, Picture, Spacing
from CIMTAnalysisLib.evaluation.cases import KnownCase

GAMMA = 0.75
JPEG_QUALITY = 75
SCALES = (0.7, 1.4)


def variants(case: KnownCase, picture: Picture, spacing_mm: Spacing) -> Iterator[KnownCase]:
    """One case for each change to the picture. The ROI's ends and the spacing are adjusted to match."""
    size_px = np.array(picture.shape[::-1])

    def variant(name: str, changed: np.ndarray, mirrored: bool = False) -> KnownCase:
        scale = np.array(changed.shape[::-1]) / size_px
        x_mm, y_mm = (spacing_mm / scale).tolist()
        columns_px = None
        if case.columns_px is not None:
            from_edge = np.add(case.columns_px, 0.5)
            moved = (size_px[0] - from_edge[::-1] if mirrored else from_edge) * scale[0] - 0.5
            left, right = moved.clip(0, changed.shape[1] - 1).tolist()
            columns_px = left, right
        clip = Clip(np.ascontiguousarray(changed[None], np.uint8))
        group = f"{case.group} {name}".strip()
        return replace(case, clip=clip, spacing_mm=(x_mm, y_mm), columns_px=columns_px, group=group)

    yield variant("mirrored", picture[:, ::-1], mirrored=True)
    yield variant(f"gamma {GAMMA}", (255 * (picture / 255) ** GAMMA).round())
    _, encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    yield variant(f"JPEG {JPEG_QUALITY}", np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)))
    for scale in SCALES:
        interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        size = (size_px * scale).round().astype(int).tolist()
        yield variant(f"resampled {scale}", cv2.resize(picture, size, interpolation=interpolation))
