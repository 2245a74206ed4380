"""Video in any container, decoded by the FFmpeg that OpenCV brings."""

import os
import re
import weakref
from contextlib import ExitStack
from io import SEEK_END
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import cast

import cv2
import numpy as np

from CIMTAnalysisLib.clip.limits import MAX_FRAMES, check_limits, damaged, refusing_damage
from CIMTAnalysisLib.clip.model import Clip, Picture
from CIMTAnalysisLib.clip.video_containers import container_of
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.geometry import Floats

# A seek decodes from the key frame before, so over a short way it is quicker to go on decoding.
SEEK_BEYOND_FRAMES = 30
# When a frame fails, up to this many more are tried, to tell a damaged frame from the end of the video.
RETRIES = 30
# An interrupted copy can leave a file of the full size that ends in zeros.
UNWRITTEN_END = bytes(512)


def read(path: Path) -> Clip:
    if re.search("[\ud800-\udfff]", str(path)):  # A name that is not valid Unicode crashes OpenCV.
        return read_video_bytes(path.read_bytes())
    with path.open("rb") as file:
        container = container_of(file)
        if container is None:
            raise _undecodable()
        if not container.is_complete(file):
            raise damaged("the video is cut off")
        file.seek(max(file.seek(0, SEEK_END) - len(UNWRITTEN_END), 0))
        ends_in_zeros = file.read() == UNWRITTEN_END
    capture = _open(cv2.VideoCapture(), path)
    try:
        stated_count, rate_hz = int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), capture.get(cv2.CAP_PROP_FPS)
        _check_stated_size(path, capture, stated_count)
        pixel_aspect = _pixel_aspect(capture)
        frames, stamps_s = _decode(capture)
    finally:
        capture.release()
    times_s = _frame_times_s(stamps_s, rate_hz) if container.has_times else None
    # Frames that the recorder dropped are counted in the header, so the time reached is compared, not the number.
    last_frame = len(frames) - 1 if times_s is None else round(times_s[-1] * rate_hz)
    if ends_in_zeros and last_frame < stated_count - 1:
        raise damaged("the end of the video was never written")
    colour = _ColourFrames(path, frames)
    return Clip(frames, frame_times_s=times_s, colour=colour, colour_in_order=True, pixel_aspect=pixel_aspect)


def read_video_bytes(content: bytes) -> Clip:
    """Read a video through a temporary file, which is deleted once the clip's colour is no longer needed.

    OpenCV can also read from a Python stream, but releasing such a stream can crash the process.
    """
    with ExitStack() as cleanup:
        path = Path(cleanup.enter_context(TemporaryDirectory(prefix="cimt-")), "video")
        path.write_bytes(content)
        clip = read(path)
        # Windows cannot delete a file that is open.
        cleanup.callback(cast(_ColourFrames, clip.colour).capture.release)
        weakref.finalize(clip.colour, cleanup.pop_all().close)
    return clip


def _undecodable() -> CimtError:
    return CimtError(
        f"This file holds no video that OpenCV {cv2.__version__} can decode. "
        "Export it as MP4 with H.264, or upgrade opencv-python-headless.",
        "unsupported",
    )


def _open(capture: cv2.VideoCapture, path: Path, *settings: int) -> cv2.VideoCapture:
    # FFmpeg would print a line for each flaw that it meets; the refusal says what matters.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if not capture.open(str(path), cv2.CAP_FFMPEG, settings):
        raise _undecodable()
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # OpenCV 4.11 has this off by default.
    return capture


def _check_stated_size(path: Path, capture: cv2.VideoCapture, stated_count: int) -> None:
    """Refuse a video that is too large before decoding it. A stated count past the limits may be a wild estimate."""
    size_px = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
    try:
        check_limits(stated_count, size_px)
    except CimtError:
        # In this mode OpenCV steps through the frames without decoding them.
        packets = _open(cv2.VideoCapture(), path, cv2.CAP_PROP_FORMAT, -1)
        count = next((at for at in range(MAX_FRAMES + 1) if not packets.grab()), max(stated_count, MAX_FRAMES + 1))
        packets.release()
        check_limits(count, size_px)


def _pixel_aspect(capture: cv2.VideoCapture) -> float | None:
    """OpenCV turns the frames upright, but reports the shape of the pixels as they are stored."""
    wide, high = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
    if min(wide, high) <= 0:
        return None
    return high / wide if capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90 else wide / high


def _decode(capture: cv2.VideoCapture) -> tuple[Picture, Floats]:
    """Every frame in grey, and its time stamp. Their number is not known beforehand, so the buffer grows."""
    pixels, stamps_ms, shapes = bytearray(), [], set()
    while (frame := capture.read()[1]) is not None:
        stamps_ms.append(capture.get(cv2.CAP_PROP_POS_MSEC))
        shapes.add(frame.shape[:2])
        check_limits(len(stamps_ms), frame.shape[1::-1])
        pixels += cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY).data
    if any(capture.grab() for _ in range(RETRIES)):
        raise damaged(f"frame {len(stamps_ms)} cannot be decoded")
    if not shapes:
        raise _undecodable()
    if len(shapes) > 1:
        raise damaged("its frames differ in size")
    return np.frombuffer(pixels, np.uint8).reshape(-1, *shapes.pop()), np.divide(stamps_ms, 1000)


def _frame_times_s(stamps_s: Floats, rate_hz: float) -> Floats | None:
    """The time stamps, which show dropped frames and a varying rate.

    AVI stores none, and FFmpeg's guesses for reordered frames can be out of order or zero. Those are interpolated.
    """
    indices = np.arange(len(stamps_s))
    valid = np.flatnonzero(np.diff(np.maximum.accumulate(stamps_s), prepend=-np.inf) > 0)
    if len(valid) < 2:
        return indices / rate_hz if len(indices) > 1 and rate_hz > 0 else None
    step_s = (stamps_s[valid[-1]] - stamps_s[0]) / valid[-1]
    return np.interp(indices, valid, stamps_s[valid]) + step_s * np.maximum(indices - valid[-1], 0) - stamps_s[0]


class _ColourFrames:
    """Frames in colour. The video stays open where it was left, so that rising indices cost one pass."""

    def __init__(self, path: Path, grey: Picture) -> None:
        self.capture = cv2.VideoCapture()
        self._path, self._grey, self._next, self._lock = path, grey, 0, Lock()

    def __call__(self, index: int) -> Picture:
        with self._lock, refusing_damage():
            if not self.capture.isOpened():
                _open(self.capture, self._path)
            if not 0 <= index - self._next <= SEEK_BEYOND_FRAMES:
                self.capture.set(cv2.CAP_PROP_POS_FRAMES, index)
                self._next = index
            frame = self._advance(index)
            if frame is None:
                # A seek goes by time, so it misses where the frame rate varies. Decode from the start instead.
                _open(self.capture, self._path)
                self._next = 0
                frame = self._advance(index)
            if frame is None:
                raise damaged("it changed while it was being measured")
            return frame

    def _advance(self, index: int) -> Picture | None:
        """Decode onwards to a frame. Returns None if what is found there is not the frame that was read in grey."""
        for _ in range(index - self._next):
            self.capture.grab()
        decoded, frame = self.capture.read()
        self._next = index + 1
        if not decoded or not np.array_equal(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), self._grey[index]):
            return None
        return np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), np.uint8)
