"""Handing a file or folder to the reader of its format."""

import os
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from CIMTAnalysisLib.clip.folders import numbered_pictures
from CIMTAnalysisLib.clip.formats import Format, format_of
from CIMTAnalysisLib.clip.limits import refusing_damage
from CIMTAnalysisLib.clip.model import Clip, Header
from CIMTAnalysisLib.clip.volume_header import read_volume_header
from CIMTAnalysisLib.errors import CimtError


def read_clip(path: str | os.PathLike[str]) -> Clip:
    """Read an ultrasound still or loop, with its calibration and frame times.

    Parameters
    ----------
    path : str or path-like
        A DICOM file, a video, a picture, an NRRD or MHA file, or a folder of numbered pictures. The format is
        recognised from the file's content, not from its name.

    Returns
    -------
    Clip
        The frames in 8-bit grey. Colour is decoded later and only if needed, so the file must stay where it is.

    Raises
    ------
    CimtError
        If the file is missing, damaged, too large or not a clip. The message says what to do.

    Examples
    --------
    >>> clip = read_clip("left-cca.dcm")
    >>> clip.frame_count, clip.spacing_mm
    (90, (0.06, 0.06))
    """
    # Colour is decoded later, perhaps after the working directory has changed.
    location = Path(path).absolute()
    with refusing_damage():
        kind = Format.PICTURES if location.is_dir() else _required_format(location)
        clip = import_module(f"{__package__}.{kind.reader}").read(location)
    return replace(clip, source=os.fspath(path))


def read_header(path: str | os.PathLike[str]) -> Header | None:
    """A DICOM file's calibration and timing, without its frames. None for any other format."""
    with refusing_damage():
        if Path(path).is_dir() or format_of(path) != Format.DICOM:
            return None
        from CIMTAnalysisLib.clip.dicom import read_header

        return read_header(Path(path))


def files_of(path: str | os.PathLike[str]) -> list[Path]:
    """Every file whose bytes make up a clip: a folder's frames, or a file and any that hold its pixels."""
    location = Path(path)
    with refusing_damage():
        if location.is_dir():
            return numbered_pictures(location)
        is_volume = location.stat().st_size and format_of(location) is Format.VOLUME
        return [location, *(read_volume_header(location).data_files if is_volume else ())]


def _required_format(path: Path) -> Format:
    # A pipe or a device also has a size of zero. It is refused here, because opening it could wait for ever.
    if path.stat().st_size == 0:
        raise CimtError("The file is empty. Copy or export it again.", "empty")
    if kind := format_of(path):
        return kind
    raise CimtError(
        "This is not an image or a video that can be read. "
        "Export it as DICOM, as a video such as MP4, or as a picture such as PNG.",
        "not_an_image",
    )
