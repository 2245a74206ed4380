"""The part of `volume.py` that runs in its child process and calls SimpleITK."""

import math
import os
import re
import shutil
import zlib
from pathlib import Path
from typing import BinaryIO

import numpy as np
import SimpleITK as sitk

from CIMTAnalysisLib.clip.limits import check_limits, damaged
from CIMTAnalysisLib.clip.model import Spacing
from CIMTAnalysisLib.clip.volume_header import DATA_FILE_KEYS, VolumeHeader
from CIMTAnalysisLib.errors import CimtError

MAX_CHANNELS = 4
CHUNK_BYTES = 2**16


def decode(header: VolumeHeader, out: Path) -> tuple[tuple[int, int, int, int], np.dtype, Spacing]:
    """Write the pixels to `out`. Return their shape as (frame, row, column, channel), their type and their spacing."""
    if header.fields.get("dimension") == "5" and (sitk.Version.MajorVersion(), sitk.Version.MinorVersion()) < (2, 6):
        raise CimtError("A colour sequence needs SimpleITK 2.6. In Slicer, load it through Add Data.", "unsupported")
    reader = sitk.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if header.is_nrrd else "MetaImageIO")
    reader.SetFileName(_ascii_name(header, out.parent))
    reader.ReadImageInformation()
    width, height, *further = reader.GetSize()
    count, channels = math.prod(further), reader.GetNumberOfComponents()
    # ITK takes the frames of a grey sequence for the components of a pixel.
    frames_are_components = count == 1 and (channels > MAX_CHANNELS or len(header.index_values) == channels)
    if frames_are_components:
        count, channels = channels, 1
    if channels > MAX_CHANNELS or sum(size > 1 for size in further) > 1:
        raise CimtError("This is a series of volumes, not of flat pictures. Choose a 2D clip.", "not_a_clip")
    shape, dtype = (
        (count, height, width, channels),
        sitk.GetArrayFromImage(sitk.Image([1, 1], reader.GetPixelID())).dtype,
    )
    check_limits(count, (width, height), channels * dtype.itemsize)
    with out.open("wb") as file:
        if not (channels > 1 and dtype == np.uint8 and _copy_colour(header, shape, file)):
            image = reader.Execute()
            pixels = sitk.GetArrayViewFromImage(image)
            if frames_are_components:
                pixels = np.moveaxis(pixels.reshape(height, width, count), 2, 0)
            file.writelines(frame.tobytes() for frame in pixels.reshape(shape))
    return shape, dtype, reader.GetSpacing()[:2]


def _ascii_name(header: VolumeHeader, scratch: Path) -> str:
    """A name under which ITK can open the file. On Windows, not all of its readers open names beyond ASCII."""
    os.chdir(header.path.parent)
    if all(path.name.isascii() for path in (header.path, *header.data_files)) or len(header.data_files) > 1:
        return header.path.name
    os.chdir(scratch)
    if not header.data_files:
        return shutil.copyfile(header.path, "header")
    shutil.copyfile(header.data_files[0], "data")
    data_file_line = rf"(?m)^(({'|'.join(DATA_FILE_KEYS)}) *[:=]).*".encode()
    Path("header").write_bytes(re.sub(data_file_line, rb"\1 data", header.path.read_bytes()))
    return "header"


def _copy_colour(header: VolumeHeader, shape: tuple[int, int, int, int], out: BinaryIO) -> bool:
    """Copy 8-bit colour straight from the file if it is stored in the usual way, and return whether it was.

    SimpleITK would hold the whole clip in memory twice, at three bytes per pixel.
    """
    fields, remaining = header.fields, math.prod(shape)
    if header.is_nrrd:
        sizes = [int(size) for size in fields["sizes"].split() if size != "1"]
        is_usual = sizes == [size for size in shape[::-1] if size != 1] and fields["encoding"] in ("raw", "gzip", "gz")
        is_compressed = fields["encoding"] != "raw"
    else:
        is_usual = fields.get("BinaryData", "True").lower() == "true"
        is_compressed = fields.get("CompressedData", "").lower() == "true"
    if not is_usual or header.data_files or any(re.search("skip$|^HeaderSize", key) for key in fields):
        return False
    inflater = zlib.decompressobj(32 + zlib.MAX_WBITS)  # This takes both zlib and gzip.
    with header.path.open("rb") as file:
        file.seek(header.length)
        while remaining and (chunk := file.read(CHUNK_BYTES)):
            remaining -= out.write((inflater.decompress(chunk) if is_compressed else chunk)[:remaining])
    if remaining:
        raise damaged("it ends in the middle of its pixels")
    return True
