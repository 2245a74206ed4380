"""The scale of each part of a DICOM picture (PS3.3 C.8.5.5), and the ways in which a header contradicts itself."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations

import cv2
import numpy as np
from pydicom import Dataset, uid

from CIMTAnalysisLib.clip.dicom_file import numbers_of
from CIMTAnalysisLib.clip.model import SPACING_CHANGES, Picture, Region, Spacing, same_scale, whole_picture

# Values of Region Spatial Format, Region Data Type and Physical Units, and the bit of Region Flags.
SPATIAL_2D, M_MODE, SPECTRAL = 1, 2, 3
TISSUE, COLOUR_FLOW = 1, 2
CENTIMETRES = 3
LOW_PRIORITY = 1
# Scanners often end a region a pixel past the picture's edge, or inside its neighbour.
OVERHANG_PX = 2
# Padding a video to whole blocks adds less than this share to its width or height.
MIN_ENLARGEMENT = 0.04
# Echoes count as running on past a region's edge if they do so along this share of it.
MIN_SHARE_OF_EDGE = 0.1
# Echoes are brighter than this and vary by this much between neighbours; a screen's panels are black or flat.
MIN_ECHO_GREY, MIN_SPECKLE_GREY = 12, 1.0
ULTRASOUND_CLASSES = (uid.UltrasoundImageStorage, uid.UltrasoundMultiFrameImageStorage, uid.EnhancedUSVolumeStorage)


@dataclass(frozen=True)
class DeclaredRegion:
    """An item of the Sequence of Ultrasound Regions. `area.spacing_mm` is zero unless it is a calibrated 2D picture."""

    area: Region
    spatial_format: int | None
    data_type: int | None
    high_priority: bool

    @property
    def is_calibrated(self) -> bool:
        return min(self.area.spacing_mm) > 0

    def overwrites(self, other: "DeclaredRegion") -> bool:
        """Whether this one's pixels, at another scale, replace the other's where they overlap (C.8.5.5.1.3).

        The standard leaves equal priorities open. The smaller region is then taken to be an inset in the larger.
        """
        is_opaque = self.is_calibrated or self.spatial_format in (M_MODE, SPECTRAL)
        is_above = (self.high_priority, -self.area.area_px) > (other.high_priority, -other.area.area_px)
        return is_opaque and is_above and not same_scale(self.area.spacing_mm, other.area.spacing_mm)


def calibration_of(
    tags: Dataset, size_px: tuple[int, int], frame: Picture | None
) -> tuple[tuple[Region, ...], tuple[str, ...]]:
    """The rectangles that each have one scale, and a sentence for each contradiction that casts doubt on them."""
    declared = list(_declared_regions(tags))
    spacings_mm = _pixel_spacings_mm(tags)
    if not all(same_scale(spacings_mm[0], other) for other in spacings_mm):
        return (), (SPACING_CHANGES,)
    # A converter, unlike a scanner, may have written a picture's dots per inch as its spacing.
    from_scanner = tags.get("SOPClassUID") in ULTRASOUND_CLASSES and "ConversionType" not in tags
    stated = whole_picture(size_px, spacings_mm[0], from_scanner=from_scanner) if spacings_mm else ()
    regions = _governing_regions(declared, size_px) if declared else stated
    if not regions:
        return (), ()
    conflicts = [*_overlap_conflicts(declared), *_attribute_conflicts(tags, regions, stated, size_px)]
    if declared and (_leaves_a_border(declared, size_px) or (frame is not None and _echoes_run_on(declared, frame))):
        conflicts.append(
            "The picture reaches well past the area that its header calibrates, so it may have been enlarged after "
            "the scan."
        )
    return regions, tuple(dict.fromkeys(conflicts))


def pixel_aspect(tags: Dataset) -> float | None:
    """A pixel's width over its height. The attribute gives the height first."""
    ratio = numbers_of(tags, "PixelAspectRatio")
    return float(ratio[1] / ratio[0]) if len(ratio) == 2 and ratio.min() > 0 else None


def _declared_regions(tags: Dataset) -> Iterator[DeclaredRegion]:
    for item in tags.get("SequenceOfUltrasoundRegions") or ():
        x0, y0, x1, y1 = (item.get(f"RegionLocation{name}") or 0 for name in ("MinX0", "MinY0", "MaxX1", "MaxY1"))
        units = (item.get("PhysicalUnitsXDirection"), item.get("PhysicalUnitsYDirection"))
        # A negative step only says that the picture is mirrored.
        x_mm, y_mm = (10 * abs(item.get(f"PhysicalDelta{axis}") or 0.0) for axis in "XY")
        spatial_format = item.get("RegionSpatialFormat")
        is_2d = spatial_format == SPATIAL_2D and units == (CENTIMETRES, CENTIMETRES) and x0 < x1 and y0 < y1
        spacing_mm = (x_mm, y_mm) if is_2d and 0 < x_mm < math.inf and 0 < y_mm < math.inf else (0.0, 0.0)
        high_priority = not (item.get("RegionFlags") or 0) & LOW_PRIORITY
        area = Region(x0, y0, x1 + 1, y1 + 1, spacing_mm)
        yield DeclaredRegion(area, spatial_format, item.get("RegionDataType"), high_priority)


def _pixel_spacings_mm(tags: Dataset) -> list[Spacing]:
    """Pixel Spacing, or each frame's in an enhanced file. The attribute gives the step between rows first."""
    groups = [
        *(tags.get("SharedFunctionalGroupsSequence") or ()),
        *(tags.get("PerFrameFunctionalGroupsSequence") or ()),
    ]
    holders = [measures for group in groups for measures in group.get("PixelMeasuresSequence") or ()] or [tags]
    values = [numbers_of(holder, "PixelSpacing").tolist() for holder in holders]
    return [(value[1], value[0]) for value in values if len(value) == 2]


def _tissue(declared: list[DeclaredRegion]) -> list[DeclaredRegion]:
    """With colour flow switched on, some scanners declare the whole picture as flow."""
    tissue, flow = (
        [one for one in declared if one.is_calibrated and one.data_type == kind] for kind in (TISSUE, COLOUR_FLOW)
    )
    return tissue or flow


def _governing_regions(declared: list[DeclaredRegion], size_px: tuple[int, int]) -> tuple[Region, ...]:
    """What is left of each tissue region once the regions that overwrite it are cut out."""
    (width, height), regions = size_px, []
    for tissue in _tissue(declared):
        if tissue.area.x1 > width + OVERHANG_PX or tissue.area.y1 > height + OVERHANG_PX:
            return ()  # The picture was shrunk or cropped after it was calibrated.
        parts = [replace(tissue.area, x1=min(tissue.area.x1, width), y1=min(tissue.area.y1, height))]
        for other in declared:
            if other.overwrites(tissue):
                parts = [rest for part in parts for rest in _around(part, other.area)]
        regions += [part for part in parts if not any(_overlap(part, other) == part != other for other in parts)]
    return tuple(dict.fromkeys(regions))


def _overlap(first: Region, second: Region) -> Region:
    x0, y0, x1, y1 = (
        max(first.x0, second.x0),
        max(first.y0, second.y0),
        min(first.x1, second.x1),
        min(first.y1, second.y1),
    )
    return Region(x0, y0, max(x0, x1), max(y0, y1), first.spacing_mm)


def _around(region: Region, hole: Region) -> list[Region]:
    """The largest rectangles of a region to the left of, to the right of, above and below a hole. They may overlap."""
    if not _overlap(region, hole).area_px:
        return [region]
    parts = (
        replace(region, x1=hole.x0),
        replace(region, x0=hole.x1),
        replace(region, y1=hole.y0),
        replace(region, y0=hole.y1),
    )
    return [part for part in parts if min(part.x1 - part.x0, part.y1 - part.y0) > OVERHANG_PX]


def _overlap_conflicts(declared: list[DeclaredRegion]) -> Iterator[str]:
    for first, second in permutations([one for one in declared if one.is_calibrated], 2):
        shared = _overlap(first.area, second.area)
        if same_scale(first.area.spacing_mm, second.area.spacing_mm):
            continue
        is_undecided = first.high_priority == second.high_priority
        # No scanner declares a region that cannot be seen, so its flags are probably the wrong way round.
        is_hidden = second.overwrites(first) and shared == first.area
        if (is_undecided or is_hidden) and min(shared.x1 - shared.x0, shared.y1 - shared.y0) > OVERHANG_PX:
            finer, coarser = sorted((first.area.spacing_mm, second.area.spacing_mm))
            yield f"The header gives one part of the picture two scales, {_text(finer)} and {_text(coarser)}."


def _attribute_conflicts(
    tags: Dataset, regions: tuple[Region, ...], stated: tuple[Region, ...], size_px: tuple[int, int]
) -> Iterator[str]:
    x_mm, y_mm = spacing_mm = max(regions, key=lambda region: region.area_px).spacing_mm
    for other_mm in (region.spacing_mm for region in stated):
        # Some exporters copy a region's steps into Pixel Spacing in centimetres, or in the wrong order.
        copies = [(scale * x, scale * y) for x, y in (other_mm, other_mm[::-1]) for scale in (1, 10)]
        if not any(same_scale(region.spacing_mm, copy) for region in regions for copy in copies):
            yield f"The header's region says {_text(spacing_mm)}, but its Pixel Spacing says {_text(other_mm)}."
    aspect = pixel_aspect(tags)
    if aspect is not None and not same_scale(spacing_mm, (aspect * y_mm, y_mm)):
        yield (
            f"The header's spacing makes a pixel {x_mm / y_mm:.3g} times as wide as high, "
            f"but its Pixel Aspect Ratio says {aspect:.3g}."
        )
    if not same_scale(size_px, (tags.Columns, tags.Rows)):
        yield "The video is {} x {} pixels, but its header calibrates {} x {}.".format(
            *size_px, tags.Columns, tags.Rows
        )


def _text(spacing_mm: Spacing) -> str:
    return " x ".join(dict.fromkeys(f"{value:.4g}" for value in spacing_mm)) + " mm per pixel"


def _leaves_a_border(declared: list[DeclaredRegion], size_px: tuple[int, int]) -> bool:
    """Whether the regions start in the top left corner, as if they once filled the picture, but no longer do."""
    corners = np.array([(one.area.x0, one.area.y0, one.area.x1, one.area.y1) for one in declared])
    from_corner = any(max(one.area.x0, one.area.y0) <= OVERHANG_PX for one in _tissue(declared))
    return from_corner and bool(np.all(corners[:, 2:].max(axis=0) * (1 + MIN_ENLARGEMENT) < size_px))


def _echoes_run_on(declared: list[DeclaredRegion], frame: Picture) -> bool:
    """Whether echoes cross a tissue region's right or bottom edge, but not its left or top one.

    Enlarging moves everything to the right and down. Echoes that cross on both sides merely show a small region.
    """
    undeclared = np.ones(frame.shape, bool)
    for area in (one.area for one in declared):
        undeclared[area.y0 : area.y1, area.x0 : area.x1] = False
    for area in (one.area for one in _tissue(declared)):
        rows, columns = slice(area.y0, area.y1), slice(area.x0, area.x1)
        across, down = (frame[rows], undeclared[rows]), (frame[:, columns].T, undeclared[:, columns].T)
        if (_cross(*across, area.x1, 1) or _cross(*down, area.y1, 1)) and not (
            _cross(*across, area.x0, -1) or _cross(*down, area.y0, -1)
        ):
            return True
    return False


def _cross(picture: Picture, undeclared: np.ndarray, edge: int, outwards: int) -> bool:
    """Whether speckle fills a band on both sides of the column `edge`, along enough of the picture's rows."""
    reach = max(round(MIN_ENLARGEMENT * picture.shape[1]), 8)
    if not reach <= edge <= picture.shape[1] - reach:
        return False
    band = np.ascontiguousarray(picture[:, edge - reach : edge + reach])
    # Lettering on black fails the first test. Flat panels and grey bars, which vary one way at most, fail the second.
    is_echo = cv2.erode(band, np.ones((3, 3), np.uint8)) > MIN_ECHO_GREY
    for change in np.gradient(band.astype(np.float32)):
        is_echo &= cv2.blur(np.abs(change), (5, 5)) > MIN_SPECKLE_GREY / 2
    is_free = undeclared[:, edge + outwards * reach // 2]
    return bool(np.mean((is_echo.mean(axis=1) > 0.9) & is_free) >= MIN_SHARE_OF_EDGE)
