"""Finding scans that stand side by side on a dual screen, where no header says so."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.ndimage import median_filter

from CIMTAnalysisLib.clip import Picture, Region
from CIMTAnalysisLib.geometry import runs

STEP_MM = 0.15
LAG_COLUMNS = 3
"""Columns this far apart still show the same layers, since the beam is wider. Those of two scans do not."""
MIN_CORRELATION = 0.22
MIN_SHARE_OF_USUAL = 0.4
"""Two scans of a neck have somewhat similar layers, so a seam is also where the correlation falls this far."""
NOISE_GREY = 0.3
MIN_PANE_MM = 10.0
MIN_SHARE_OF_WIDEST = 0.5
"""The scans of a dual screen are of similar width. A much narrower part was cut off by a shadow."""


def find_panes(picture: Picture, region: Region) -> tuple[Region, ...]:
    """The parts of a region, from left to right, across which the tissue runs on without a break."""
    crop = picture[region.y0 : region.y1, region.x0 : region.x1]
    size = np.maximum(np.round(np.multiply(crop.shape[::-1], region.spacing_mm) / STEP_MM), 1).astype(int)
    if size[0] * STEP_MM < 2 * MIN_PANE_MM:
        return (region,)
    small = cv2.resize(crop, size.tolist(), interpolation=cv2.INTER_AREA).astype(np.float32)
    # The limit keeps a bright title bar, which runs over both scans, from outweighing the tissue.
    layers = np.clip(small - cv2.blur(small, (1, 9)), -10, 10)
    left, right = layers[:, :-LAG_COLUMNS], layers[:, LAG_COLUMNS:]
    energy = (layers**2).mean(axis=0) + NOISE_GREY**2
    correlation = (left * right).mean(axis=0) / np.maximum(energy[:-LAG_COLUMNS], energy[LAG_COLUMNS:])
    # A thin line that is drawn over the tissue spoils single columns. A seam spoils all that straddle it.
    usual = median_filter(correlation, round(MIN_PANE_MM / 2 / STEP_MM))
    joined = median_filter(correlation, 3) > np.maximum(MIN_CORRELATION, MIN_SHARE_OF_USUAL * usual)
    widest = max((run.stop - run.start for run in runs(joined)), default=0)
    to_px = crop.shape[1] / size[0]
    return tuple(
        replace(region, x0=region.x0 + round(run.start * to_px), x1=region.x0 + round((run.stop + LAG_COLUMNS) * to_px))
        for run in runs(joined)
        if run.stop - run.start >= max(MIN_PANE_MM / STEP_MM, MIN_SHARE_OF_WIDEST * widest)
    )
