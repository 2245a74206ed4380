"""The part of `volume.py` that runs in its child process and calls SimpleITK."""

import math
import re
import shutil
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from CIMTAnalysisLib.clip.limits import check_limits
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.geometry import Floats

MAX_CHANNELS = 4
HEADER_BYTES = 4096
# When Slicer knows no times, it numbers the frames 0, 1, 2 and calls that seconds. No real loop is so slow.
SLOWEST_FRAME_S = 0.5


def decode(path: Path, image_io: str, out: Path) -> tuple:
    """Append the frames' bytes to `out`. Return their count, shape, type, spacing and times."""
    if not str(path).isascii():
        # Not all of ITK's readers open such a path on Windows.
        path = Path(shutil.copyfile(path, out.with_name("input")))
    with path.open("rb") as file:
        text = file.read(HEADER_BYTES)
    if b"\ndimension: 5" in text and (sitk.Version.MajorVersion(), sitk.Version.MinorVersion()) < (2, 6):
        raise CimtError("A colour sequence needs SimpleITK 2.6. In Slicer, load it through Add Data.", "unsupported")
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    notes = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
    index_values = " ".join(notes[key] for key in notes if re.fullmatch(r"axis \d index values", key)).split()
    width, height, *further = reader.GetSize()
    count, channels = math.prod(further), reader.GetNumberOfComponents()
    # ITK takes the frames of a grey sequence for the components of a pixel.
    frames_are_components = count == 1 and (channels > MAX_CHANNELS or len(index_values) == channels)
    if frames_are_components:
        count, channels = channels, 1
    if channels > MAX_CHANNELS or sum(size > 1 for size in further) > 1:
        raise CimtError("This is a series of volumes, not of flat pictures. Choose a 2D clip.", "not_a_clip")
    value_bytes = sitk.GetArrayFromImage(sitk.Image([1, 1], reader.GetPixelID())).itemsize
    check_limits(count, (width, height), channels * value_bytes)
    image = reader.Execute()
    pixels = sitk.GetArrayViewFromImage(image)
    if frames_are_components:
        pixels = np.moveaxis(pixels.reshape(height, width, count), 2, 0)
    with out.open("ab") as file:
        for frame in pixels.reshape(count, height, width, channels):
            file.write(frame.tobytes())
    times_s = _times_s(text, index_values) if len(index_values) == count > 1 else None
    return count, (height, width, channels), pixels.dtype, image.GetSpacing()[:2], times_s


def _times_s(header: bytes, index_values: list[str]) -> Floats | None:
    """A Slicer sequence's index, where it is time. ITK drops the unit of that axis, so it is read from the text."""
    unit = re.search(rb'^units:.*"(m?s)"', header, re.MULTILINE)
    try:
        times_s = np.array(index_values, float) / (1000 if unit and unit[1] == b"ms" else 1)
    except ValueError:
        return None
    steps_s = np.diff(times_s)
    if not unit or not (steps_s > 0).all() or np.median(steps_s) > SLOWEST_FRAME_S:
        return None
    return times_s - times_s[0]
