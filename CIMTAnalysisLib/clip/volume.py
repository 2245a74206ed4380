"""NRRD, MHA and lossless JPEG, which SimpleITK reads in a child process: a damaged file can crash it outright."""

import json
import math
import shutil
import weakref
from collections.abc import Sequence
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory, TemporaryFile
from threading import Lock
from typing import Any

import numpy as np

from CIMTAnalysisLib.clip.grey import Frame, gather_grey, to_rgb
from CIMTAnalysisLib.clip.limits import damaged
from CIMTAnalysisLib.clip.model import Clip, Picture, whole_picture
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.processes import start_child

DESCRIPTION_FILE, PIXELS_FILE = "description.json", "pixels.raw"
# A decoder that hangs is stopped after this long, plus a second for each megabyte.
PATIENCE_S = 60


def read(path: Path) -> Clip:
    with path.open("rb") as file:
        return read_in_child([path], "NrrdImageIO" if file.read(4) == b"NRRD" else "MetaImageIO")


def read_in_child(paths: Sequence[Path], image_io: str) -> Clip:
    """The frames of the files, one after another."""
    with TemporaryDirectory(prefix="cimt-") as name:
        folder = Path(name)
        patience_s = PATIENCE_S + sum(path.stat().st_size for path in paths) / 1e6
        with start_child(f"{__package__}.volume_child", image_io, name, output=DEVNULL, errors=DEVNULL) as child:
            try:
                child.communicate(json.dumps(list(map(str, paths))).encode(), patience_s)
            finally:
                child.kill()
        if not (folder / DESCRIPTION_FILE).exists():
            raise damaged("SimpleITK stopped while decoding it")
        description = json.loads((folder / DESCRIPTION_FILE).read_bytes())
        if "error" in description:
            raise CimtError(*description["error"])
        stored = _StoredFrames(folder / PIXELS_FILE, description)
    count, height, width, channels = description["shape"]
    return Clip(
        gather_grey(count, stored.frame),
        regions=whole_picture((width, height), tuple(description["spacing_mm"])),
        frame_times_s=description["times_s"] and np.array(description["times_s"]),
        colour=stored.rgb if channels >= 3 else None,
    )


class _StoredFrames:
    """The child's frames, in a file without a name, which vanishes even if the process is killed."""

    def __init__(self, path: Path, description: dict[str, Any]) -> None:
        self._shape, self._dtype = description["shape"][1:], np.dtype(description["dtype"])
        self._lock = Lock()
        self._file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        with path.open("rb") as pixels:
            shutil.copyfileobj(pixels, self._file)

    def frame(self, index: int) -> Frame:
        length = math.prod(self._shape) * self._dtype.itemsize
        with self._lock:
            self._file.seek(index * length)
            return np.frombuffer(self._file.read(length), self._dtype).reshape(self._shape)

    def rgb(self, index: int) -> Picture:
        return to_rgb(self.frame(index))
