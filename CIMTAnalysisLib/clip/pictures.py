"""A picture file, a multi-page TIFF, or a folder of numbered pictures."""

import re
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, ImageSequence

from CIMTAnalysisLib.clip.folders import numbered_pictures
from CIMTAnalysisLib.clip.grey import Frame, gather_grey, to_rgb
from CIMTAnalysisLib.clip.limits import MAX_FRAMES, MAX_SIDE_PX, check_limits, damaged, refusing_damage, too_large
from CIMTAnalysisLib.clip.model import Clip, Picture

_GREY_MODES = ("L", "I", "I;16", "I;16B", "F")


def read(path: Path) -> Clip:
    files = numbered_pictures(path) if path.is_dir() else [path]
    with _open(files[0]) as first:
        # Only a TIFF's pages are frames: the further pictures of a JPEG are previews.
        size_px, grey, pixel_aspect = first.size, first.mode in _GREY_MODES, _pixel_aspect(first)
        pages = _full_pages(first) if first.format == "TIFF" and not path.is_dir() else [0]
    count = len(files) * len(pages)
    check_limits(count, size_px)
    decode = _TiffPages(path, pages) if len(pages) > 1 else lambda index: _decode_file(files[index])
    return Clip(
        gather_grey(count, decode), colour=None if grey else partial(_colour, decode), pixel_aspect=pixel_aspect
    )


class _TiffPages:
    """Pillow finds a page by walking through all before it, so each thread keeps the file open where it left off."""

    def __init__(self, path: Path, pages: list[int]) -> None:
        self._path, self._pages, self._thread, self._files = path, pages, threading.local(), ExitStack()
        weakref.finalize(self, self._files.close)

    def __call__(self, index: int) -> Frame:
        if not hasattr(self._thread, "tiff"):
            self._thread.tiff = self._files.enter_context(_open(self._path))
        self._thread.tiff.seek(self._pages[index])
        return _decode(self._thread.tiff, self._path)


@contextmanager
def _open(path: Path) -> Iterator[ImageFile.ImageFile]:
    # Given a name, Pillow maps a plain TIFF into memory, and then scrambles one that is stored on its side.
    try:
        with path.open("rb") as file, Image.open(file, formats=("PNG", "JPEG", "BMP", "TIFF", "WEBP")) as picture:
            yield picture
    except Image.DecompressionBombError:
        raise too_large(f"the limit is {MAX_SIDE_PX} pixels per side") from None


def _pixel_aspect(picture: Image.Image) -> float | None:
    """A print resolution is no calibration, but one that differs between the axes says that the pixels are oblong."""
    keys = ("dpi", "aspect", "jfif_density", "resolution")
    across, down = next((map(float, picture.info[key]) for key in keys if key in picture.info), (0.0, 0.0))
    if not (across > 0 and down > 0) or across == down:
        return None
    is_turned = picture.getexif().get(ExifTags.Base.Orientation, 1) > 4
    return across / down if is_turned else down / across


def _full_pages(tiff: Image.Image) -> list[int]:
    """A page of at most half the first one's width is a thumbnail."""
    width = tiff.width
    pages = islice(ImageSequence.Iterator(tiff), MAX_FRAMES + 1)
    return [number for number, page in enumerate(pages) if 2 * page.width > width]


def _decode_file(path: Path) -> Frame:
    with _open(path) as picture:
        return _decode(picture, path)


def _decode(picture: ImageFile.ImageFile, path: Path) -> Frame:
    check_limits(1, picture.size)
    if picture.mode not in _GREY_MODES and any(re.search("[AB];16", str(tile[3])) for tile in picture.tile):
        return _deep_colour(path, picture.tell())
    ImageOps.exif_transpose(picture, in_place=True)
    return np.asarray(picture if picture.mode in (*_GREY_MODES, "RGB") else picture.convert("RGB"))


def _deep_colour(path: Path, page: int) -> Frame:
    """Pillow keeps only the upper byte of 16-bit colour, which is nearly empty when 8 to 12 bits are in use."""
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
    decoded, frames = cv2.imdecodemulti(np.memmap(path, mode="r"), flags, range=(page, page + 1))
    if not decoded:
        raise damaged("it cannot be decoded")
    return frames[0][..., ::-1]


def _colour(decode: Callable[[int], Frame], index: int) -> Picture:
    with refusing_damage():
        return to_rgb(decode(index))
