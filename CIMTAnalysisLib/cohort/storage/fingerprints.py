"""How a clip is recognised wherever it lies: by the bytes of its files, by its pixels, and by how it looks."""

import hashlib
from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Clip, files_of, read_clip
from CIMTAnalysisLib.cohort.storage.names import digest
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.records import Record

_SAMPLE_BYTES = 4096
MARGIN = 0.2
"""Names are burned in along a screen's edges, within this share of its width and height."""
_BLOCKS = 24
"""A miniature has this many blocks on each side, which is far too few to show a letter."""
_SAME_GREY_LEVELS = 3
"""Compressing a picture again moves the mean of a block by less than this."""
_MAX_CHANGED_BLOCKS = _BLOCKS // 2 - 1
"""Enough for a caliper or a word. A wall of another thickness changes a whole row of blocks."""
_MIN_CONTRAST = 5
"""Pictures whose blocks have a smaller standard deviation are blank, and all look alike."""


@dataclass(frozen=True)
class Fingerprint(Record):
    """A field is empty where it is unknown: release 0.1.0 stored only `pixels`, and a damaged file has no picture."""

    content: str = ""
    """A digest of the file's bytes."""
    pixels: str = ""
    """A digest of the first and the last frame."""
    frames: str = ""
    """A digest of a grid of pixels from every frame."""
    shape: tuple[int, ...] = ()
    miniature: str = ""
    """The mean grey levels of blocks in the middle of the picture, in Base64."""

    @classmethod
    def of(cls, clip: Clip, content: str = "") -> "Fingerprint":
        frames = clip.frames
        ends, grid = (hashlib.sha256(part.tobytes()).hexdigest() for part in (frames[[0, -1]], frames[:, ::8, ::8]))
        blocks = cv2.resize(middle_of(frames[len(frames) // 2]), (_BLOCKS, _BLOCKS), interpolation=cv2.INTER_AREA)
        miniature = b64encode(blocks.tobytes()).decode() if blocks.std() >= _MIN_CONTRAST else ""
        return cls(content, digest(frames.shape, ends), digest(grid), frames.shape, miniature)

    def is_same(self, other: "Fingerprint") -> bool:
        """Whether both are the very same picture. Equal bytes suffice, since a new decoder may round otherwise."""
        same_frames = self.frames == other.frames or not (self.frames and other.frames)
        return bool(
            (self.content and self.content == other.content)
            or (self.pixels and self.pixels == other.pixels and same_frames)
        )

    def resembles(self, other: "Fingerprint") -> bool:
        """Whether both show one scan, perhaps compressed again or with other text around it."""
        return self.is_same(other) or bool(Miniatures([other]).resembling(self))


class Miniatures:
    """Finds, among many pictures, those that look like a given one."""

    def __init__(self, pictures: Iterable[Fingerprint]) -> None:
        self._pictures = [picture for picture in pictures if picture.miniature]
        blocks = b"".join(b64decode(picture.miniature) for picture in self._pictures)
        self._blocks = np.frombuffer(blocks, np.uint8).reshape(-1, _BLOCKS**2).astype(np.int16)

    def resembling(self, picture: Fingerprint) -> list[Fingerprint]:
        if not picture.miniature:
            return []
        blocks, near = np.frombuffer(b64decode(picture.miniature), np.uint8), np.arange(len(self._blocks))
        # A few blocks rule out nearly every picture, so all blocks are compared only for the rest.
        for chosen in (slice(None, None, 17), slice(None)):
            changed = np.abs(self._blocks[near, chosen] - blocks[chosen]) > _SAME_GREY_LEVELS
            near = near[changed.sum(axis=1) <= _MAX_CHANGED_BLOCKS]
        return [self._pictures[index] for index in near]


def middle_of(frame: np.ndarray) -> np.ndarray:
    y, x = (int(MARGIN * side) for side in frame.shape[:2])
    return frame[y : -y or None, x : -x or None]


def shows(path: Path, picture: Fingerprint) -> bool:
    """Whether a file still shows this scan. It decodes the file."""
    try:
        return Fingerprint.of(read_clip(path)).resembles(picture)
    except CimtError:
        return False


def content_of(path: Path) -> str:
    """A digest of every byte of a clip's files. It is empty if they cannot be read."""
    try:
        digests = []
        for file in _regular_files(path):
            with file.open("rb") as stream:
                digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
        return digest(digests) if digests else ""
    except (OSError, CimtError):
        return ""


def stamp_of(path: Path) -> str:
    """A digest that is quick to take, and changes whenever `content_of` would. It is empty for unreadable files.

    Size and date are not enough, since uncompressed files share a size and copying keeps dates. The file's number and
    the time of its last change cannot be copied, and a few of its bytes serve on disks that have neither.
    """
    try:
        parts = []
        for file in _regular_files(path):
            status = file.stat()
            with file.open("rb", buffering=0) as stream:
                samples = [stream.read(_SAMPLE_BYTES)]
                stream.seek(status.st_size // 2)
                samples.append(stream.read(_SAMPLE_BYTES))
            sampled = hashlib.sha256(b"".join(samples)).hexdigest()
            parts.append((str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino, sampled))
        return digest(parts) if parts else ""
    except (OSError, CimtError):
        return ""


def _regular_files(path: Path) -> list[Path]:
    """Empty files have no content to tell them apart, and opening a pipe could wait for ever."""
    return [file for file in files_of(path) if file.stat().st_size] if path.is_dir() or path.stat().st_size else []
