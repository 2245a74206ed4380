"""The file formats that can be read. A file is recognised by its first bytes, whatever its name.

To add a format, write a module in this package with a function `read(path) -> Clip`, and list it in `Format`.
"""

import os
import re
from enum import Enum
from pathlib import Path

from CIMTAnalysisLib.clip.video_containers import SIGNATURE_BYTES, VIDEO_SIGNATURE


class Format(Enum):
    """Each member gives its reader's module, its usual suffixes and a pattern for the first bytes of its files.

    The module is given by name, so that a decoder is imported only when a file needs it.
    """

    # Without its preamble, a DICOM file starts with a low element of group 2 or 8.
    DICOM = "dicom", ".dcm .dicom", rb".{128}DICM|[\x02\x08]\x00.\x00"
    VIDEO = "video", ".avi .mp4 .m4v .mov .wmv .mkv .webm .mpg .mpeg .mts .m2ts .flv .ogv .mxf", VIDEO_SIGNATURE
    PICTURES = (
        "pictures",
        ".png .jpg .jpeg .bmp .tif .tiff .webp",
        rb"\x89PNG|\xff\xd8\xff|BM.{12}.\x00\x00\x00|II[*+]\x00|MM\x00[*+]|RIFF.{4}WEBP",
    )
    JPEG_XL = "jpeg_xl", ".jxl", rb"\xff\x0a|\x00\x00\x00\x0cJXL "
    VOLUME = "volume", ".nrrd .nhdr .mha .mhd", rb"NRRD000|(.*\n)?\s*(ObjectType|NDims) *="

    def __init__(self, reader: str, suffixes: str, signature: bytes) -> None:
        self.reader, self.suffixes, self.signature = reader, tuple(suffixes.split()), signature


def format_of(path: str | os.PathLike[str]) -> Format | None:
    """A file's format, or None if it is not one that can be read."""
    with Path(path).open("rb") as file:
        start = file.read(SIGNATURE_BYTES)
    return next((kind for kind in Format if re.match(kind.signature, start, re.DOTALL)), None)
