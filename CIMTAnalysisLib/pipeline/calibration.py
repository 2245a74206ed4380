"""The scale of a clip: where it comes from, and whether it can be right."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from CIMTAnalysisLib.clip import Clip, Region
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline.findings import Finding
from CIMTAnalysisLib.pipeline.options import Options
from CIMTAnalysisLib.pipeline.result import SpacingSource

MAX_SPACING_MM = (0.3, 0.135)
"""The largest pixel, sideways and in depth. At 0.135 mm per pixel, a thin wall is only three pixels deep."""
MIN_SPACING_MM = 0.005
MAX_FIELD_MM = 250.0
"""No vascular probe shows a larger field. The limit also bounds the memory that the networks take."""
TOLERANCE = 0.02
"""Two spacings that differ by a smaller share than this agree."""


@dataclass(frozen=True)
class Calibration:
    regions: tuple[Region, ...]
    """Where to look for the artery, each with the spacing to use there. Empty when uncalibrated."""
    source: SpacingSource | None


def calibrate(clip: Clip, options: Options) -> Calibration:
    typed = options.spacing_mm
    if typed is None or (options.spacing_is_fallback and clip.regions):
        return Calibration(clip.regions, SpacingSource.HEADER if clip.regions else None)
    regions = clip.regions or (Region(0, 0, *clip.size_px, typed),)
    return Calibration(tuple(replace(region, spacing_mm=typed) for region in regions), SpacingSource.USER)


def calibration_doubts(clip: Clip, used: Region) -> Iterator[Finding]:
    """Where the spacing of the region that was measured contradicts the file."""
    # One typed number cannot calibrate oblong pixels, since it may have been measured in either direction.
    aspect, used_aspect = clip.pixel_aspect, used.spacing_mm[0] / used.spacing_mm[1]
    if aspect and not clip.regions and not any(math.isclose(aspect, a, rel_tol=TOLERANCE) for a in (1, used_aspect)):
        message = f"The file says that a pixel is {aspect:.3g} times as wide as high. Give a spacing X,Y of that shape."
        yield Finding("pixel_shape", message)
    stated_mm = next((r.spacing_mm for r in clip.regions if replace(r, spacing_mm=used.spacing_mm) == used), None)
    if stated_mm and not np.allclose(used.spacing_mm, stated_mm, rtol=TOLERANCE + 1e-9, atol=0):
        message = f"The given spacing differs from the file's own, {stated_mm[1]:.4g} mm. Check both."
        yield Finding("spacing_conflict", message)


def regions_holding(regions: tuple[Region, ...], columns_px: tuple[float, float] | None) -> tuple[Region, ...]:
    """The regions that hold most of the user's columns. The halves of a split screen can differ in scale."""
    if columns_px is None:
        return regions
    overlaps = [min(region.x1, columns_px[1]) - max(region.x0, columns_px[0]) for region in regions]
    if max(overlaps) <= 0:
        spans = ", ".join(f"{region.x0} to {region.x1 - 1}" for region in regions)
        raise CimtError(f"The ROI lies outside the calibrated picture, whose columns are {spans}.", "roi_outside")
    return tuple(region for region, overlap in zip(regions, overlaps, strict=True) if overlap == max(overlaps))


def usable_regions(calibration: Calibration) -> tuple[Region, ...]:
    """The regions whose scale could show a carotid wall."""
    if not calibration.regions:
        raise CimtError(
            "The picture has no calibration. Give the spacing in millimetres per pixel (--spacing).", "uncalibrated"
        )
    problems = {region: _problem(region) for region in calibration.regions}
    usable = tuple(region for region, problem in problems.items() if problem is None)
    if not usable:
        raise next(problem for problem in problems.values() if problem)
    return usable


def _problem(region: Region) -> CimtError | None:
    x_mm, y_mm = region.spacing_mm
    if x_mm > MAX_SPACING_MM[0] or y_mm > MAX_SPACING_MM[1]:
        return CimtError(
            f"Pixels of {x_mm:.3g} x {y_mm:.3g} mm are too coarse to resolve the wall. "
            "Check the spacing, or scan at a depth that gives 0.13 mm per pixel or less.",
            "coarse_pixels",
        )
    width_mm, height_mm = (region.x1 - region.x0) * x_mm, (region.y1 - region.y0) * y_mm
    if min(x_mm, y_mm) < MIN_SPACING_MM or max(width_mm, height_mm) > MAX_FIELD_MM:
        return CimtError(
            f"This spacing makes the picture {width_mm:.3g} x {height_mm:.3g} mm, which no carotid scan is. "
            "Check that it is in millimetres per pixel.",
            "implausible_spacing",
        )
    return None
