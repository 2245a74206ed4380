"""What the file behind a node says. Slicer drops most of it on loading, so it is read again and kept in the scene."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import Self

import numpy as np
import slicer

from CIMTAnalysisLib.clip import (
    Clip,
    Format,
    Header,
    Region,
    Spacing,
    check_limits,
    format_of,
    read_header,
    to_grey,
    to_rgb,
    whole_picture,
)
from CIMTAnalysisLib.clip.grey import is_colour
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.records import Record
from CIMTAnalysisLib.scene.image import Image

MM_PER_INCH = 25.4


@dataclass(frozen=True)
class Origin(Record):
    """The fields mean what a clip's do. They hold only while the node has this many frames of this size."""

    frame_count: int = 0
    size_px: tuple[int, int] = (0, 0)
    source: str | None = None
    region_boxes_px: tuple[tuple[int, int, int, int], ...] = ()
    region_spacings_mm: tuple[Spacing, ...] = ()
    frame_times_s: tuple[float, ...] | None = None
    r_wave_frames: tuple[int, ...] = ()
    scanner: str | None = None
    probe: str | None = None
    print_spacing_mm: Spacing | None = None
    """A picture file's DPI, which Slicer may take for a spacing."""
    pixel_aspect: float | None = None

    @classmethod
    def of(cls, facts: Clip | Header, source: str | None = None) -> Self:
        return cls(
            facts.frame_count,
            facts.size_px,
            source,
            tuple((region.x0, region.y0, region.x1, region.y1) for region in facts.regions),
            tuple(region.spacing_mm for region in facts.regions),
            None if facts.frame_times_s is None else tuple(facts.frame_times_s.tolist()),
            facts.r_wave_frames,
            facts.scanner,
            facts.probe,
            pixel_aspect=facts.pixel_aspect,
        )

    @property
    def regions(self) -> tuple[Region, ...]:
        pairs = zip(self.region_boxes_px, self.region_spacings_mm, strict=True)
        return tuple(Region(*box, spacing_mm) for box, spacing_mm in pairs)

    def fitted_to(self, image: Image) -> "Origin":
        """Without the facts that cropping the node, or removing frames from it, has made wrong."""
        if self.size_px != image.size_px:
            return Origin(source=self.source, print_spacing_mm=self.print_spacing_mm)
        return self if self.frame_count == image.frame_count else replace(self, frame_times_s=None, r_wave_frames=())


class ScaleSource(Enum):
    USER = auto()
    FILE = auto()
    NODE = auto()


@dataclass(frozen=True)
class Scale:
    """The calibration in use, and the file's own for comparison."""

    spacing_mm: Spacing
    source: ScaleSource
    file_spacing_mm: Spacing | None


def recover_origin(image: Image) -> Origin:
    """Read the header of the file that Slicer loaded, if that file is still there."""
    path = _file_behind(image)
    try:
        if path is not None and format_of(path) is Format.PICTURES:
            return Origin(print_spacing_mm=_print_spacing_mm(path))
        header = None if path is None else read_header(path)
    except (CimtError, OSError):
        # The pixels are in the scene, and the user can still give the spacing.
        return Origin()
    return Origin() if header is None else Origin.of(header)


def scale_of(image: Image, origin: Origin, typed_mm: Spacing | None) -> Scale | None:
    """The user's spacing; else the file's; else, or if the node was rescaled since it was loaded, the node's."""
    regions = origin.fitted_to(image).regions
    file_mm = Clip(np.empty((0, 0, 0), np.uint8), regions=regions).spacing_mm
    node_mm = image.spacing_mm()
    if typed_mm is not None:
        return Scale(typed_mm, ScaleSource.USER, file_mm)
    explained = [region.spacing_mm for region in regions] + [origin.print_spacing_mm]
    if whole_picture(image.size_px, node_mm) and not any(same_spacing(node_mm, other) for other in explained):
        return Scale(node_mm, ScaleSource.NODE, file_mm)
    return None if file_mm is None else Scale(file_mm, ScaleSource.FILE, file_mm)


def same_spacing(first: Spacing | None, second: Spacing | None) -> bool:
    if first is None or second is None:
        return first == second
    return bool(np.allclose(first, second, rtol=1e-3, atol=0))


def read_pixels(image: Image) -> Clip:
    """The node's frames alone; `describe` adds what is known about them."""
    check_limits(image.frame_count, image.size_px)
    frames = image.pixels()
    return Clip(to_grey(frames), colour=(lambda index: to_rgb(frames[index])) if is_colour(frames[0]) else None)


def describe(pixels: Clip, image: Image, origin: Origin) -> Clip:
    origin = origin.fitted_to(image)
    scale = scale_of(image, origin, None)
    return replace(
        pixels,
        source=origin.source or image.name,
        regions=origin.regions or (() if scale is None else whole_picture(image.size_px, scale.spacing_mm)),
        frame_times_s=image.frame_times_s() if origin.frame_times_s is None else np.array(origin.frame_times_s),
        r_wave_frames=origin.r_wave_frames,
        scanner=origin.scanner,
        probe=origin.probe,
        pixel_aspect=origin.pixel_aspect,
    )


def _file_behind(image: Image) -> Path | None:
    uids = (image.holder(0).GetAttribute("DICOM.instanceUIDs") or "").split()
    # Slicer has no database until its DICOM module has set one up.
    database = getattr(slicer, "dicomDatabase", None)
    names = [database.fileForInstance(uids[0])] if uids and database is not None and database.isOpen else []
    storage = image.node.GetStorageNode()
    names += [] if storage is None else [storage.GetFileName()]
    return next((Path(name) for name in names if name and Path(name).is_file()), None)


def _print_spacing_mm(path: Path) -> Spacing | None:
    import PIL.Image

    with PIL.Image.open(path) as picture:
        x_dpi, y_dpi = map(float, picture.info.get("dpi", (0, 0)))
    return (MM_PER_INCH / x_dpi, MM_PER_INCH / y_dpi) if x_dpi > 0 and y_dpi > 0 else None
