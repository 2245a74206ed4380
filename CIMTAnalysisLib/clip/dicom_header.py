"""Calibration, frame times and R waves from a DICOM header (PS3.3 C.7.6.5, C.7.6.16, C.8.5.5 and C.8.5.6)."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.errors import InvalidDicomError
from pydicom.filereader import read_file_meta_info, read_partial
from pydicom.multival import MultiValue
from pydicom.valuerep import DT

from CIMTAnalysisLib.clip.limits import check_limits, damaged
from CIMTAnalysisLib.clip.model import Header, Region, whole_picture
from CIMTAnalysisLib.errors import CimtError

PIXEL_DATA_TAG = 0x7FE00010
FRAME_TIME_TAG = 0x00181063
SPATIAL_2D = 1
TISSUE, COLOUR_FLOW = 1, 2
CENTIMETRES = 3
# Scanners often end a region a pixel past the edge. More means that the picture was resized after calibration.
OVERHANG_PX = 2
# This is shorter than one QRS complex. R waves that all lie so close together were written in seconds by mistake.
MIN_PEAK_SPAN_S = 0.06
# A Frame Time Vector that rises this many times in a row holds running times, not the intervals between frames.
MAX_RISING_INTERVALS = 8


@dataclass(frozen=True)
class PixelData:
    """Where the pixels lie in the file."""

    offset: int
    length: int
    vr: str


def read_tags(path: Path) -> tuple[Dataset, PixelData]:
    """Everything before the pixels."""
    _refuse_deflated(path)
    found = []
    with path.open("rb") as file:

        def at_end(tag: int, vr: str | None, length: int) -> bool:
            if tag == PIXEL_DATA_TAG:
                found.append(PixelData(file.tell(), length, vr or "OW"))
            # Tag 0 starts the zeros that an interrupted copy leaves, which would be read eight at a time.
            return tag in (PIXEL_DATA_TAG, 0)

        tags = read_partial(file, at_end, force=True)
    if not found:
        kind = tags.get("SOPClassUID") or tags.file_meta.get("MediaStorageSOPClassUID")
        if "Rows" in tags or not kind or "Image" in kind.name:
            raise damaged("it ends before its pixels")
        raise CimtError("This DICOM file holds no image. Choose a clip or a still.", "not_an_image")
    if not tags.file_meta.get("TransferSyntaxUID"):
        implicit = tags.original_encoding[0]
        tags.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    return tags, found[-1]


def header_of(tags: Dataset) -> Header:
    count, size_px = int(tags.get("NumberOfFrames") or 1), (int(tags.Columns), int(tags.Rows))
    check_limits(count, size_px, math.ceil(tags.BitsAllocated / 8))
    times_s = _frame_times_s(tags, count)
    maker, model, probe = (_text(tags, name) for name in ("Manufacturer", "ManufacturerModelName", "TransducerData"))
    return Header(
        count,
        size_px,
        _regions(tags, size_px),
        times_s,
        _r_wave_frames(tags, count, times_s),
        scanner=f"{maker} {model}".strip() or None,
        probe=probe or _text(tags, "TransducerType") or None,
        pixel_aspect=_pixel_aspect(tags),
    )


def unsupported(what: str) -> CimtError:
    return CimtError(f"DICOM with {what} cannot be read. Export it uncompressed or as JPEG.", "unsupported")


def _refuse_deflated(path: Path) -> None:
    """Its header cannot be read without inflating the whole file, so no limit could be checked in time."""
    try:
        syntax = read_file_meta_info(path).get("TransferSyntaxUID")
    except InvalidDicomError:
        return
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        raise unsupported("deflate compression")


def _values(tags: Dataset, keyword: str) -> list[Any]:
    value = tags.get(keyword)
    return list(value) if isinstance(value, MultiValue | list) else [] if value in (None, "") else [value]


def _text(tags: Dataset, keyword: str) -> str:
    return "".join(map(str, _values(tags, keyword)[:1])).strip()


def _numbers(tags: Dataset, keyword: str) -> NDArray[np.float64]:
    """An optional attribute's values; none if one is not a finite number."""
    try:
        numbers = np.array(_values(tags, keyword), float)
    except ValueError:
        return np.empty(0)
    return numbers if np.isfinite(numbers).all() else np.empty(0)


def _pixel_aspect(tags: Dataset) -> float | None:
    """The attribute gives the height first."""
    ratio = _numbers(tags, "PixelAspectRatio")
    return float(ratio[1] / ratio[0]) if len(ratio) == 2 and ratio.min() > 0 else None


def _regions(tags: Dataset, size_px: tuple[int, int]) -> tuple[Region, ...]:
    items = tags.get("SequenceOfUltrasoundRegions")
    if not items:
        return _pixel_spacing_regions(tags, size_px)
    width, height = size_px
    regions: dict[int | None, list[Region]] = {}
    for item in items:
        units = (item.get("PhysicalUnitsXDirection"), item.get("PhysicalUnitsYDirection"))
        corners = [item.get(f"RegionLocation{name}") for name in ("MinX0", "MinY0", "MaxX1", "MaxY1")]
        # A negative step only says that the picture is mirrored.
        x_mm, y_mm = (10 * abs(item.get(f"PhysicalDelta{axis}") or 0.0) for axis in "XY")
        if item.get("RegionSpatialFormat") != SPATIAL_2D or units != (CENTIMETRES, CENTIMETRES) or None in corners:
            continue
        x0, y0, x1, y1 = corners
        if x1 >= width + OVERHANG_PX or y1 >= height + OVERHANG_PX:
            return ()
        if x0 < x1 and y0 < y1 and 0 < x_mm < math.inf and 0 < y_mm < math.inf:
            region = Region(x0, y0, min(x1 + 1, width), min(y1 + 1, height), (x_mm, y_mm))
            regions.setdefault(item.get("RegionDataType"), []).append(region)
    # With colour flow switched on, some scanners declare the whole picture as flow.
    return tuple(regions.get(TISSUE) or regions.get(COLOUR_FLOW, ()))


def _pixel_spacing_regions(tags: Dataset, size_px: tuple[int, int]) -> tuple[Region, ...]:
    groups = [
        *(tags.get("SharedFunctionalGroupsSequence") or ()),
        *(tags.get("PerFrameFunctionalGroupsSequence") or ()),
    ]
    holders = [measures for group in groups for measures in group.get("PixelMeasuresSequence") or ()] or [tags]
    spacings = {tuple(_numbers(holder, "PixelSpacing").tolist()) for holder in holders}
    if len(spacings) != 1 or len(spacing := spacings.pop()) != 2:
        return ()
    between_rows, between_columns = spacing
    return whole_picture(size_px, (between_columns, between_rows))


def _frame_times_s(tags: Dataset, count: int) -> NDArray[np.float64] | None:
    """The times from the first attribute that is valid. A recommended display rate is not a frame rate."""
    if count < 2:
        return None
    steps_ms = [_vector_steps_ms(tags), np.repeat(_numbers(tags, "FrameTime")[:1], count - 1)]
    if FRAME_TIME_TAG in _values(tags, "FrameIncrementPointer"):
        steps_ms.reverse()
    rate_hz = _numbers(tags, "CineRate")[:1]
    steps_ms += [_stamp_steps_ms(tags), np.repeat(1000 / rate_hz[rate_hz > 0], count - 1)]
    for steps in steps_ms:
        if len(steps) == count - 1 and (steps >= 0).all() and steps.any():
            return np.concatenate([[0.0], np.cumsum(steps)]) / 1000
    return None


def _vector_steps_ms(tags: Dataset) -> NDArray[np.float64]:
    """The intervals from Frame Time Vector. Some scanners wrongly fill it with running times."""
    vector = _numbers(tags, "FrameTimeVector")
    holds_times = len(vector) > MAX_RISING_INTERVALS and (np.diff(vector) > 0).all()
    return np.diff(vector) if holds_times else vector[1:]


def _stamp_steps_ms(tags: Dataset) -> NDArray[np.float64]:
    """The intervals from the time stamp that an enhanced multi-frame file gives each frame."""
    groups = tags.get("PerFrameFunctionalGroupsSequence") or ()
    contents = [content for group in groups for content in group.get("FrameContentSequence") or ()]
    stamps = [DT(item.get("FrameReferenceDateTime") or item.get("FrameAcquisitionDateTime")) for item in contents]
    if not all(stamps):
        return np.empty(0)
    return np.diff([1000 * (stamp - stamps[0]).total_seconds() for stamp in stamps])


def _r_wave_frames(tags: Dataset, count: int, times_s: NDArray[np.float64] | None) -> tuple[int, ...]:
    """The time vector counts milliseconds from the first frame; the pointer counts frames from 1."""
    frames = _numbers(tags, "RWavePointer") - 1
    peaks_s = _numbers(tags, "RWaveTimeVector") / 1000
    # A vector of zeros may be a placeholder, so it is ignored. The frame is then found from the ECG or the wall.
    if times_s is not None and peaks_s.any() and not 0 < np.ptp(peaks_s) < MIN_PEAK_SPAN_S:
        inside = (peaks_s > -times_s[1]) & (peaks_s < 2 * times_s[-1] - times_s[-2])
        frames = np.rint(np.interp(peaks_s[inside], times_s, np.arange(count)))
    return tuple(sorted({int(frame) for frame in frames if 0 <= frame < count}))
