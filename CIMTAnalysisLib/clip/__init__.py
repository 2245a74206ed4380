"""Reading: any supported file or folder becomes a `Clip`. Importing this package loads only NumPy."""

from CIMTAnalysisLib.clip.folders import numbered_pictures
from CIMTAnalysisLib.clip.formats import Format, format_of
from CIMTAnalysisLib.clip.grey import to_grey, to_rgb
from CIMTAnalysisLib.clip.limits import check_limits
from CIMTAnalysisLib.clip.model import Clip, Header, Picture, Region, Spacing, whole_picture
from CIMTAnalysisLib.clip.reading import files_of, read_clip, read_header

__all__ = [
    "Clip",
    "Format",
    "Header",
    "Picture",
    "Region",
    "Spacing",
    "check_limits",
    "files_of",
    "format_of",
    "numbered_pictures",
    "read_clip",
    "read_header",
    "to_grey",
    "to_rgb",
    "whole_picture",
]
