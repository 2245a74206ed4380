"""A JPEG XL picture, which Pillow cannot read."""

from pathlib import Path

import imagecodecs
import numpy as np

from CIMTAnalysisLib.clip.grey import is_colour, to_grey, to_rgb
from CIMTAnalysisLib.clip.limits import MAX_SIDE_PX, check_limits, too_large
from CIMTAnalysisLib.clip.model import Clip

# Four channels of 16 bits.
MAX_BYTES_PER_PIXEL = 8


def read(path: Path) -> Clip:
    # The decoder cannot tell a picture's size beforehand, but it decodes nothing if the picture exceeds its buffer.
    buffer = np.empty(MAX_SIDE_PX**2 * MAX_BYTES_PER_PIXEL, np.uint8)
    try:
        frame = imagecodecs.jpegxl_decode(path.read_bytes(), index=0, out=buffer.data).copy()  # type: ignore[arg-type]
    except ValueError as error:
        raise too_large(f"the limit is {MAX_SIDE_PX} pixels per side") from error
    check_limits(1, frame.shape[1::-1])
    return Clip(to_grey([frame]), colour=(lambda _: to_rgb(frame)) if is_colour(frame) else None)
