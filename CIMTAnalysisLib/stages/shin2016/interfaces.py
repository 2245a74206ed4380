"""Stage 3: the network's two confidence maps over a wall's strip. Thinning and the snakes are shared."""

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.stages.interfaces.maps import ConfidenceMaps
from CIMTAnalysisLib.stages.interfaces.strip import COLUMN_MM, ROW_MM, Strip, network_input
from CIMTAnalysisLib.stages.networks import Networks, Stage
from CIMTAnalysisLib.stages.shin2016.settings import Settings
from CIMTAnalysisLib.stages.shin2016.windows import PATCH_PX, classify_densely

BACKGROUND, LI, MA = range(3)
SHARPNESS = 12
"""The maps are raised to this power for the snakes. That moves no column's maximum, and mutes weak responses."""


def strip_scale(patch_mm: float) -> NDArray:
    """How many of the network's pixels make one of the strip's, as [x, y]."""
    return np.array([COLUMN_MM, ROW_MM]) * PATCH_PX / patch_mm


def resampled_strip(pixels: Picture, patch_mm: float) -> Picture:
    """The strip at a standard brightness, resampled so that a patch is `PATCH_PX` square pixels wide."""
    scale = strip_scale(patch_mm)
    levelled = np.clip(64 + 44 * network_input(pixels.astype(np.float32)), 0, 255).astype(np.uint8)
    size = np.rint((np.array(pixels.shape[::-1]) - 1) * scale).astype(int) + 1
    return _scaled(levelled, scale, size)


def interface_maps(strip: Strip, networks: Networks) -> ConfidenceMaps:
    """The paper's network knows the far wall only."""
    patch_mm = Settings.of(networks).interface_patch_mm
    scale = strip_scale(patch_mm)
    # Windows closer together than the strip's own pixels would add nothing.
    column_step, row_step = (max(step for step in (1, 2, 4) if step <= max(s + 0.01, 1)) for s in scale)
    dense = classify_densely(
        resampled_strip(strip.pixels, patch_mm), networks, Stage.INTERFACES, (row_step, column_step)
    )
    size = np.array(strip.pixels.shape[::-1])
    confidence = np.array([_scaled(dense[kind], (column_step, row_step) / scale, size) for kind in (LI, MA)])
    pull = confidence**SHARPNESS + np.float32(1e-12)
    visible = confidence.max(axis=1).min(axis=0) * (strip.pixels.max(axis=0) > 0)
    return ConfidenceMaps(strip, pull / pull.sum(axis=1, keepdims=True), visible)


def _scaled(image: NDArray, scale: NDArray, size: NDArray) -> NDArray:
    move = np.column_stack([np.diag(scale), (0, 0)])
    return cv2.warpAffine(image, move, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
