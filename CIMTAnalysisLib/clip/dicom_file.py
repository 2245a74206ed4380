"""The layout of a DICOM file: its tags, and where each frame's bytes lie. The pixels are read only when asked for."""

import math
import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from io import SEEK_END
from pathlib import Path
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import Any, BinaryIO, cast

import numpy as np
from pydicom import Dataset, uid
from pydicom.filereader import read_dataset, read_partial, read_preamble
from pydicom.multival import MultiValue

from CIMTAnalysisLib.clip.limits import MAX_DECODED_BYTES, damaged, too_large
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.geometry import Floats

Extent = tuple[int, int]
"""An offset in the file, and a length."""

PIXEL_DATA_TAG = 0x7FE00010
UNDEFINED_LENGTH = 0xFFFFFFFF
ITEM, END_OF_ITEMS = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
DEFLATED_FRAMES, UNCOMPRESSED_FRAMES = "1.2.840.10008.1.2.8.1", "1.2.840.10008.1.2.1.98"
ONE_FRAGMENT_PER_FRAME = (uid.RLELossless, DEFLATED_FRAMES, UNCOMPRESSED_FRAMES)
INFLATE_BYTES = 2**18
MAX_INFLATED_IN_MEMORY = 2**22


@dataclass(frozen=True)
class PixelData:
    """The Pixel Data element. `read` takes an offset and a length, and may be called from several threads."""

    read: Callable[[int, int], bytes]
    offset: int
    length: int
    vr: str

    @property
    def is_encapsulated(self) -> bool:
        """Against the standard, some programs give compressed pixel data a length."""
        return self.length == UNDEFINED_LENGTH or self.read(self.offset, 4) == ITEM

    def joined(self, extents: list[Extent]) -> bytes:
        return b"".join(self.read(*extent) for extent in extents)


def read_tags(path: Path) -> tuple[Dataset, PixelData]:
    """Everything before the pixels."""
    found = []

    def at_end(tag: int, vr: str | None, length: int) -> bool:
        if tag == PIXEL_DATA_TAG:
            found.append(PixelData(read, (inflated or file).tell(), length, vr or "OW"))
        # Tag 0 starts the zeros that an interrupted copy leaves, which would be read eight at a time.
        return tag in (PIXEL_DATA_TAG, 0)

    with path.open("rb") as file:
        read_preamble(file, force=True)
        meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
        tags: Dataset
        if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
            # pydicom would inflate the whole file before any limit could be checked.
            inflated = _InflatedFile(path, file.tell())
            read = inflated.read_at
            tags = read_dataset(cast(BinaryIO, inflated), False, True, stop_when=at_end)
            tags.file_meta = meta  # type: ignore[assignment]
        else:
            inflated, read = None, partial(_read_at, path)
            file.seek(0)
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


def values_of(tags: Dataset, keyword: str) -> list[Any]:
    """An optional attribute's values, whether it has none, one or several."""
    value = tags.get(keyword)
    return list(value) if isinstance(value, MultiValue | list) else [] if value in (None, "") else [value]


def numbers_of(tags: Dataset, keyword: str) -> Floats:
    """An optional attribute's values; none if any of them is not a finite number."""
    try:
        numbers = np.array(values_of(tags, keyword), float)
    except ValueError:
        return np.empty(0)
    return numbers if np.isfinite(numbers).all() else np.empty(0)


def stated_frame_count(tags: Dataset) -> int:
    return int(tags.get("NumberOfFrames") or 1)


def frame_extents(tags: Dataset, pixels: PixelData) -> list[list[Extent]]:
    """Where each frame lies. If the pixel data are complete, they decide the number of frames, and not the header."""
    stated = stated_frame_count(tags)
    if not pixels.is_encapsulated:
        return [[extent] for extent in _uncompressed_frames(tags, pixels, stated)]
    extents, is_complete = fragments(pixels)
    # The offset table is optional and often wrong, so where frames span fragments they are told by how they begin:
    # with the same marker as the first.
    starts = list(range(len(extents)))
    if len(extents) != stated and tags.file_meta.TransferSyntaxUID not in ONE_FRAGMENT_PER_FRAME:
        marks = [pixels.read(offset, 3) for offset, _ in extents]
        starts = [at for at, mark in enumerate(marks) if mark == marks[0]]
    if len(starts) < stated and not is_complete:
        raise damaged(f"it ends after {len(starts)} of its {stated} frames")
    return [extents[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]


def fragments(pixels: PixelData) -> tuple[list[Extent], bool]:
    """The fragments of compressed pixel data, and whether the mark that ends them is there."""
    extents, position = [], pixels.offset
    while (start := pixels.read(position, 8)).startswith(ITEM):
        (length,) = struct.unpack("<4xI", start)
        extents.append((position + 8, length))
        position += 8 + length
    is_complete = start.startswith(END_OF_ITEMS) or position == pixels.offset + pixels.length
    if (start and not is_complete) or not pixels.read(position - 1, 1):
        raise damaged("it ends in the middle of a frame")
    return extents[1:], is_complete  # The first item is the offset table.


def is_subsampled(tags: Dataset, pixels: PixelData) -> bool:
    """Whether uncompressed pixels share their chroma in pairs. Programs that decompress often leave a stale 422."""
    full_bytes = stated_frame_count(tags) * tags.Rows * tags.Columns * 3 * tags.BitsAllocated // 8
    return tags.PhotometricInterpretation.endswith("_422") and not pixels.is_encapsulated and pixels.length < full_bytes


def _uncompressed_frames(tags: Dataset, pixels: PixelData, stated: int) -> list[Extent]:
    pixel_bytes = (2 if is_subsampled(tags, pixels) else tags.SamplesPerPixel) * math.ceil(tags.BitsAllocated / 8)
    frame_bytes = tags.Rows * tags.Columns * pixel_bytes
    count, rest = divmod(pixels.length, frame_bytes)
    extra = pixels.length - stated * frame_bytes
    if extra > 0 and not pixels.read(pixels.offset + stated * frame_bytes, extra).strip(b"\x00"):
        count = stated  # Zeros after the pixels are padding, however many there are (PS3.5 8.1.1).
    elif rest > 1:
        # Other bytes are padding too, unless they fit another width or height. That would shear or shift the frames.
        fits_other_width = pixels.length % (stated * tags.Rows * pixel_bytes) == 0
        fits_other_height = stated > 1 and pixels.length % (stated * tags.Columns * pixel_bytes) == 0
        if extra < 0 or fits_other_width or fits_other_height:
            raise damaged(f"it holds {pixels.length:,} bytes of pixels where its header needs {stated * frame_bytes:,}")
        count = stated
    if not pixels.read(pixels.offset + count * frame_bytes - 1, 1):
        raise damaged("it ends in the middle of its pixels")
    return [(pixels.offset + index * frame_bytes, frame_bytes) for index in range(count)]


def _read_at(path: Path, offset: int, length: int) -> bytes:
    with path.open("rb", buffering=0) as file:
        available = max(file.seek(0, SEEK_END) - offset, 0)
        file.seek(offset)
        return file.read(min(length, available))


class _InflatedFile(SpooledTemporaryFile[bytes]):
    """The content of a deflated file, inflated only as far as it is read, into memory or a nameless file."""

    def __init__(self, path: Path, start: int) -> None:
        super().__init__(MAX_INFLATED_IN_MEMORY)
        self._path, self._next, self._lock = path, start, Lock()
        self._inflater = zlib.decompressobj(-zlib.MAX_WBITS)

    def __del__(self) -> None:
        self.close()

    def read(self, size: int = -1) -> bytes:
        position, wanted = self.tell(), self.tell() + max(size, 0)
        if wanted > MAX_DECODED_BYTES:
            raise too_large(
                f"it inflates to {wanted / 2**30:.1f} GiB and the limit is {MAX_DECODED_BYTES // 2**30} GiB"
            )
        while self.seek(0, SEEK_END) < wanted and (deflated := _read_at(self._path, self._next, INFLATE_BYTES)):
            self.write(self._inflater.decompress(deflated))
            self._next += len(deflated)
        self.seek(position)
        return super().read(size)

    def read_at(self, offset: int, length: int) -> bytes:
        with self._lock:
            self.seek(offset)
            return self.read(length)
