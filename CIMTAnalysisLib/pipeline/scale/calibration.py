"""The scale of a clip: where it comes from, and whether it can be right."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from CIMTAnalysisLib.clip import Clip, Region
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline.options import Options
from CIMTAnalysisLib.pipeline.result import SpacingSource
from CIMTAnalysisLib.pipeline.scale.rulers import nearest, spacing_from
from CIMTAnalysisLib.stages.ruler import Ruler

MAX_SPACING_MM = (0.3, 0.135)
"""The largest pixel, sideways and in depth. At 0.135 mm per pixel, a thin wall is only three pixels deep."""
MIN_SPACING_MM = 0.005
MAX_FIELD_MM = 250.0
"""No vascular probe shows a larger field. The limit also bounds the memory that the networks take."""


@dataclass(frozen=True)
class Calibration:
    regions: tuple[Region, ...]
    """Where to look for the artery, each with the spacing to use there. Empty when uncalibrated."""
    source: SpacingSource | None
    tick_mm: float | None = None
    """The length that the user gave for this clip's ticks."""


def calibrate(clip: Clip, options: Options, rulers: Sequence[Ruler]) -> Calibration:
    """A typed spacing comes first, then the ruler if the user gave a tick's length, and then the file's own spacing."""
    if options.spacing_is_fallback and clip.regions:
        return Calibration(clip.regions, SpacingSource.HEADER)
    if options.spacing_mm is not None:
        spacing_mm, source = options.spacing_mm, SpacingSource.USER
    elif options.tick_mm is not None and rulers:
        spacing_mm, source = spacing_from(nearest(rulers, options.columns), options.tick_mm, clip), SpacingSource.RULER
    else:
        return Calibration(clip.regions, SpacingSource.HEADER if clip.regions else None, options.tick_mm)
    regions = clip.regions or (Region(0, 0, *clip.size_px, spacing_mm),)
    return Calibration(tuple(replace(region, spacing_mm=spacing_mm) for region in regions), source, options.tick_mm)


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
    if not calibration.regions and calibration.tick_mm:
        raise CimtError("No depth ruler was found. Give the spacing in millimetres per pixel (--spacing).", "no_ruler")
    if not calibration.regions:
        raise CimtError(
            "The picture has no calibration. Give the spacing in millimetres per pixel (--spacing).", "uncalibrated"
        )
    problems = {region: scale_problem(region) for region in calibration.regions}
    usable = tuple(region for region, problem in problems.items() if problem is None)
    if not usable:
        raise next(problem for problem in problems.values() if problem)
    return usable


def scale_problem(region: Region) -> CimtError | None:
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
            "Check that it is in millimetres per pixel, or check the length of a tick.",
            "implausible_spacing",
        )
    return None
