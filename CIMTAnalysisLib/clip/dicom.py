"""DICOM stills and cines, whose pixels are either separate frames or one video."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid

from CIMTAnalysisLib.clip.dicom_file import PixelData, fragments, frame_extents, read_tags, stated_frame_count
from CIMTAnalysisLib.clip.dicom_header import header_of
from CIMTAnalysisLib.clip.dicom_pixels import GREY_MODELS, FrameDecoder, check_supported
from CIMTAnalysisLib.clip.grey import gather_grey
from CIMTAnalysisLib.clip.limits import check_limits, damaged, refusing_damage
from CIMTAnalysisLib.clip.model import Clip, Header, Picture
from CIMTAnalysisLib.clip.video import read_video_bytes
from CIMTAnalysisLib.errors import CimtError


def read(path: Path) -> Clip:
    tags, pixels = read_tags(path)
    if _holds_video(tags):
        return _read_embedded_video(tags, pixels)
    decoder, count = _decoder(tags, pixels)
    frames = _grey_frames(tags, decoder, count)
    colour = None if tags.PhotometricInterpretation in GREY_MODELS else decoder.rgb
    return header_of(tags, count, frames[0]).clip(frames, colour=colour)


def read_header(path: Path) -> Header:
    """The first frame is decoded, to check the regions against it. If that fails, the header alone is returned."""
    tags, pixels = read_tags(path)
    with suppress(CimtError), refusing_damage():
        if not _holds_video(tags):
            decoder, count = _decoder(tags, pixels)
            return header_of(tags, count, _grey_frames(tags, decoder, 1)[0])
        clip = _read_embedded_video(tags, pixels)
        return header_of(tags, clip.frame_count, clip.frames[0])
    _check_limits(tags, stated_frame_count(tags))
    return header_of(tags, stated_frame_count(tags))


def _holds_video(tags: Dataset) -> bool:
    return tags.file_meta.TransferSyntaxUID in uid.MPEGTransferSyntaxes


def _check_limits(tags: Dataset, count: int) -> None:
    check_limits(count, (tags.Columns, tags.Rows), math.ceil(tags.BitsAllocated / 8))


def _decoder(tags: Dataset, pixels: PixelData) -> tuple[FrameDecoder, int]:
    """The decoder, and the number of frames that the file really holds."""
    _check_limits(tags, stated_frame_count(tags))
    check_supported(tags)
    extents = frame_extents(tags, pixels)
    _check_limits(tags, len(extents))
    return FrameDecoder(tags, pixels, extents), len(extents)


def _grey_frames(tags: Dataset, decoder: FrameDecoder, count: int) -> Picture:
    frames = gather_grey(count, decoder.luminance)
    return np.invert(frames, out=frames) if tags.PhotometricInterpretation == "MONOCHROME1" else frames


def _read_embedded_video(tags: Dataset, pixels: PixelData) -> Clip:
    """The fragments, joined, are an ordinary video. The header's times come first, since a video's are for playing."""
    _check_limits(tags, stated_frame_count(tags))
    extents, is_complete = fragments(pixels)
    if not is_complete:
        raise damaged("the video is cut off")
    decoded = read_video_bytes(pixels.joined(extents))
    clip = header_of(tags, decoded.frame_count, decoded.frames[0]).clip(decoded.frames, colour=decoded.colour)
    times_s = decoded.frame_times_s if clip.frame_times_s is None else clip.frame_times_s
    return replace(
        clip, frame_times_s=times_s, pixel_aspect=clip.pixel_aspect or decoded.pixel_aspect, colour_in_order=True
    )
