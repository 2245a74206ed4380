"""NRRD, MHA and lossless JPEG. A damaged file can crash SimpleITK, so it decodes them in a child process."""

import math
import shutil
import weakref
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from threading import Lock

import numpy as np

from CIMTAnalysisLib.clip.grey import Frame, gather_grey, to_rgb
from CIMTAnalysisLib.clip.limits import damaged
from CIMTAnalysisLib.clip.model import Clip, whole_picture
from CIMTAnalysisLib.processes import ChildDied, ChildProcess

# A decoder that hangs is stopped after this long, plus a second for each megabyte.
TIMEOUT_S = 60


def read(path: Path) -> Clip:
    with path.open("rb") as file:
        return read_in_child([path], "NrrdImageIO" if file.read(4) == b"NRRD" else "MetaImageIO")


def read_in_child(paths: Sequence[Path], image_io: str) -> Clip:
    """The frames of the files, one after another."""
    timeout_s = TIMEOUT_S + sum(path.stat().st_size for path in paths) / 1e6
    with TemporaryDirectory(prefix="cimt-") as folder:
        pixels = Path(folder, "pixels")
        try:
            with ChildProcess() as child:
                decode = f"{__package__}.volume_child:decode"
                parts = [child.call(decode, path, image_io, pixels, timeout_s=timeout_s) for path in paths]
        except ChildDied:
            raise damaged("SimpleITK stopped while decoding it") from None
        counts, shapes, dtypes, spacings_mm, times_s = zip(*parts, strict=True)
        if len(set(shapes)) > 1 or len(set(dtypes)) > 1:
            raise damaged("its frames differ in size or type")
        stored = _StoredFrames(pixels, shapes[0], dtypes[0])
    height, width, channels = shapes[0]
    return Clip(
        gather_grey(sum(counts), stored.frame),
        regions=whole_picture((width, height), spacings_mm[0]),
        frame_times_s=times_s[0],
        colour=(lambda index: to_rgb(stored.frame(index))) if channels >= 3 else None,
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
