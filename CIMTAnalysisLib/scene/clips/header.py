"""The header of the file that a node came from. Slicer drops most of it, so it is read again and kept in the scene."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import slicer

from CIMTAnalysisLib.clip import Clip, Format, Header, Region, Spacing, format_of, read_header
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.records import Record
from CIMTAnalysisLib.scene.clips.clip_node import ClipNode

MM_PER_INCH = 25.4
CLIP_FIELDS = (
    "r_wave_frames",
    "scanner",
    "probe",
    "pixel_aspect",
    "calibration_conflicts",
    "age_years",
    "other_vessel",
)
"""The fields that pass unchanged from a file's header into the scene, and from there into a clip."""


@dataclass(frozen=True)
class SourceHeader(Record):
    """The fields are those of `Clip`. They are valid only while the node has this many frames of this size."""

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
    calibration_conflicts: tuple[str, ...] = ()
    age_years: float | None = None
    other_vessel: str | None = None

    @classmethod
    def of(cls, header: Clip | Header, source: str | None = None) -> Self:
        return cls(
            header.frame_count,
            header.size_px,
            source,
            tuple((region.x0, region.y0, region.x1, region.y1) for region in header.regions),
            tuple(region.spacing_mm for region in header.regions),
            None if header.frame_times_s is None else tuple(header.frame_times_s.tolist()),
            **{name: getattr(header, name) for name in CLIP_FIELDS},
        )

    @property
    def regions(self) -> tuple[Region, ...]:
        pairs = zip(self.region_boxes_px, self.region_spacings_mm, strict=True)
        return tuple(Region(*box, spacing_mm) for box, spacing_mm in pairs)

    def fitted_to(self, image: ClipNode) -> "SourceHeader":
        """A copy without the values that became wrong when the node was cropped or lost frames."""
        if self.size_px != image.size_px:
            kept = "source", "print_spacing_mm", "calibration_conflicts", "age_years", "other_vessel"
            return SourceHeader(**{name: getattr(self, name) for name in kept})
        return self if self.frame_count == image.frame_count else replace(self, frame_times_s=None, r_wave_frames=())


def source_file(image: ClipNode) -> Path | None:
    """The file that Slicer loaded the node from, if it is still there."""
    uids = (image.volume_of(0).GetAttribute("DICOM.instanceUIDs") or "").split()
    # Slicer has no database until its DICOM module has set one up.
    database = getattr(slicer, "dicomDatabase", None)
    names = [database.fileForInstance(uids[0])] if uids and database is not None and database.isOpen else []
    storage = image.node.GetStorageNode()
    names += [] if storage is None else [storage.GetFileName()]
    return next((Path(name) for name in names if name and Path(name).is_file()), None)


def read_source_header(path: Path) -> SourceHeader:
    """An unreadable file gives an empty header: the pixels are in the scene, and the user can type the spacing."""
    try:
        if format_of(path) is Format.PICTURES:
            return SourceHeader(print_spacing_mm=_print_spacing_mm(path))
        header = read_header(path)
    except (CimtError, OSError):
        return SourceHeader()
    return SourceHeader() if header is None else SourceHeader.of(header)


def _print_spacing_mm(path: Path) -> Spacing | None:
    import PIL.Image

    with PIL.Image.open(path) as picture:
        x_dpi, y_dpi = map(float, picture.info.get("dpi", (0, 0)))
    return (MM_PER_INCH / x_dpi, MM_PER_INCH / y_dpi) if x_dpi > 0 and y_dpi > 0 else None
