"""NRRD and MHA. A damaged file can crash SimpleITK, so it decodes them in a child process."""

import math
import shutil
import weakref
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from threading import Lock

import numpy as np

from CIMTAnalysisLib.clip.grey import Frame, gather_grey, to_rgb
from CIMTAnalysisLib.clip.limits import damaged
from CIMTAnalysisLib.clip.model import SPACING_CHANGES, Clip, same_scale, whole_picture
from CIMTAnalysisLib.clip.volume_header import read_volume_header
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.processes import ChildDied, ChildProcess

# A decoder that hangs is stopped after this long, plus a second for each megabyte.
TIMEOUT_S = 60


def read(path: Path) -> Clip:
    header = read_volume_header(path)
    if absent := [file.name for file in header.data_files if not file.is_file()]:
        raise CimtError(f"The pixels are in a second file, {absent[0]}, which is not there. Copy it too.", "missing")
    timeout_s = TIMEOUT_S + sum(file.stat().st_size for file in (path, *header.data_files)) / 1e6
    with TemporaryDirectory(prefix="cimt-") as folder:
        pixels = Path(folder, "pixels")
        try:
            with ChildProcess() as child:
                shape, dtype, spacing = child.call(
                    f"{__package__}.volume_child:decode", header, pixels, timeout_s=timeout_s
                )
        except ChildDied:
            raise damaged("SimpleITK stopped while decoding it") from None
        stored = _StoredFrames(pixels, shape[1:], dtype)
    count, height, width, channels = shape
    rows = slice(None, None, -1 if header.is_upside_down else 1)
    spacings_mm = header.spacings_mm(spacing)
    is_steady = all(same_scale(spacings_mm[0], other) for other in spacings_mm)
    return Clip(
        gather_grey(count, lambda index: stored.frame(index)[rows]),
        regions=whole_picture((width, height), spacings_mm[0]) if spacings_mm and is_steady else (),
        frame_times_s=header.frame_times_s(count),
        colour=(lambda index: to_rgb(stored.frame(index)[rows])) if channels >= 3 else None,
        calibration_conflicts=() if is_steady else (SPACING_CHANGES,),
    )


class _StoredFrames:
    """The decoded frames, kept on disk in a file without a name, which vanishes even if the process is killed."""

    def __init__(self, path: Path, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self._shape, self._dtype, self._lock = shape, dtype, Lock()
        self._file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        with path.open("rb") as pixels:
            shutil.copyfileobj(pixels, self._file)

    def frame(self, index: int) -> Frame:
        length = math.prod(self._shape) * self._dtype.itemsize
        with self._lock:
            self._file.seek(index * length)
            return np.frombuffer(self._file.read(length), self._dtype).reshape(self._shape)
