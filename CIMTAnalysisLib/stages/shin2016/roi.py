"""Stage 2: the bulb and the ROI from the network's two confidence maps."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage import measure

from CIMTAnalysisLib.clip import Picture, Region
from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.stages.networks import Networks, Stage
from CIMTAnalysisLib.stages.shin2016.windows import PATCH_PX, classify_densely

BACKGROUND, BULB, ROI = range(3)
Mask = NDArray[np.bool_]
_MIN_BRIGHT_GREY = 30


@dataclass(frozen=True, eq=False)
class PatchOverview:
    """A region resampled once, so that a patch has `PATCH_PX` pixels, and the input's x and y of those pixels."""

    pixels: Picture
    x_px: Floats
    y_px: Floats


def make_overview(picture: Picture, region: Region, patch_mm: float) -> PatchOverview:
    crop = picture[region.y0 : region.y1, region.x0 : region.x1]
    extent = np.array(crop.shape[::-1])
    size = np.maximum(np.rint(extent * region.spacing_mm * PATCH_PX / patch_mm), 2).astype(int)
    x_px, y_px = (
        start - 0.5 + (np.arange(count) + 0.5) * full / count
        for start, count, full in zip((region.x0, region.y0), size, extent, strict=True)
    )
    pixels = cv2.resize(crop, size.tolist(), interpolation=cv2.INTER_AREA)
    # Scanners differ in gain far more than the paper's clips do, and a dim wall must not look like deep shadow.
    levelled = 128 * (pixels / max(np.percentile(pixels, 95), _MIN_BRIGHT_GREY)) ** 0.7
    return PatchOverview(np.minimum(levelled, 255).astype(np.uint8), x_px, y_px)


@dataclass(frozen=True, eq=False)
class LocationMaps:
    """The probability that each pixel of an overview is the bulb, and that it is the ROI."""

    bulb: NDArray[np.float32]
    roi: NDArray[np.float32]
    points_mm: Floats
    """Each pixel's [x, y]: the input's own pixels times their spacing."""


def location_maps(overview: PatchOverview, region: Region, networks: Networks) -> LocationMaps:
    probability = classify_densely(overview.pixels, networks, Stage.ROI)
    points_mm = np.stack(np.meshgrid(overview.x_px, overview.y_px), axis=-1) * region.spacing_mm
    return LocationMaps(probability[BULB], probability[ROI], points_mm)


def largest_component(confidence: NDArray, counted: Mask | bool = True) -> Mask:
    """The connected area of a map above 0.5 that has the most `counted` pixels. It is empty if there is none."""
    numbers = measure.label(confidence > 0.5)
    sizes = np.bincount(numbers.ravel(), ((numbers > 0) & counted).ravel())
    return (numbers == sizes.argmax()) & (numbers > 0)


def centroid(maps: LocationMaps, weights: NDArray) -> Floats | None:
    return np.average(maps.points_mm.reshape(-1, 2), axis=0, weights=weights.ravel()) if weights.any() else None


def locate_bulb(maps: LocationMaps) -> Floats | None:
    return centroid(maps, largest_component(maps.bulb))


def locate_unconstrained(maps: LocationMaps) -> Floats | None:
    return centroid(maps, largest_component(maps.roi))


def locate_constrained(maps: LocationMaps, bulb_mm: Floats, radius_mm: float) -> Floats | None:
    """Eq. 1. C*, 'the largest component that is the nearest to the bulb', is the one with most pixels near it."""
    indicator = np.linalg.norm(maps.points_mm - bulb_mm, axis=-1) < radius_mm
    return centroid(maps, maps.roi * largest_component(maps.roi, indicator) * indicator)
