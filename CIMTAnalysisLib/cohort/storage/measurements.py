"""What is kept of measuring one clip. None of it holds the file's name, so it survives a rename and reveals nobody."""

import json
import zlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.cohort.storage.fingerprints import Fingerprint
from CIMTAnalysisLib.pipeline import Options, Result, Status
from CIMTAnalysisLib.report import draw_overlay, encode_picture, overlay_frame, result_json

OVERLAY_WIDTH_PX = 600
_INVISIBLE_PX = 0.02
"""About a micrometre."""


@dataclass(frozen=True)
class Measurement:
    """What the tables need of one clip. It is small enough to keep in memory for a whole cohort."""

    key: str
    picture: Fingerprint
    status: Status
    quality: float | None
    imt_mean_mm: float | None
    details: str
    """`summary` and `options` as JSON. Counting and queueing need only the values above, so it is parsed on demand."""
    study_date: str = ""
    instance: str = ""
    """A digest of the DICOM instance's UID."""

    @classmethod
    def of(cls, key: str, result: Result, options: Options, picture: Fingerprint) -> "Measurement":
        details = json.dumps([summary_of(result), options], default=vars)
        return cls(key, picture, result.status, result.quality, result.imt_mean_mm, details)

    @cached_property
    def _parsed(self) -> tuple[Result, Options]:
        summary, options = json.loads(self.details)
        return Result.from_dict(summary), Options.from_dict(options)

    @property
    def summary(self) -> Result:
        return self._parsed[0]

    @property
    def options(self) -> Options:
        return self._parsed[1]

    @property
    def was_read(self) -> bool:
        return bool(self.picture.pixels)


@dataclass(frozen=True)
class Outcome:
    measurement: Measurement
    result: Result
    overlay: bytes | None = None


def summary_of(result: Result) -> Result:
    """The result without its name and its curves."""
    frames = tuple(
        replace(frame, li_px=(), ma_px=(), opposite_li_px=(), opposite_ma_px=(), thickness_mm=(), seen=())
        for frame in result.frames
    )
    plaques = tuple(replace(plaque, outline_px=()) for plaque in result.plaques)
    return replace(result, source="", frames=frames, plaques=plaques, ticks_px=(), beats=(), tracked_frames=())


def packed(result: Result) -> bytes:
    """The whole result but for its name, as compressed JSON."""
    return zlib.compress(result_json(replace(result, source="")).encode(), 1)


def unpacked(content: bytes) -> Result:
    return Result.from_dict(json.loads(zlib.decompress(content)))


def overlay_of(clip: Clip, result: Result) -> bytes | None:
    """A JPEG of the least certain frame."""
    if not result.frames or result.spacing_mm is None:
        return None
    return encode_picture(draw_overlay(clip, result, overlay_frame(result), OVERLAY_WIDTH_PX), ".jpg")


def same_contours(first: Result, second: Result) -> bool:
    """Whether a reader would see the same contours. Two computers' arithmetic differs in the last digits."""
    shapes = [[(frame.index, len(frame.li_px)) for frame in result.frames] for result in (first, second)]
    return (first.spacing_mm, shapes[0]) == (second.spacing_mm, shapes[1]) and all(
        np.allclose([one.li_px, one.ma_px], [other.li_px, other.ma_px], rtol=0, atol=_INVISIBLE_PX)
        for one, other in zip(first.frames, second.frames, strict=True)
    )
