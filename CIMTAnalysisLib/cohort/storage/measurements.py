"""What is kept of measuring one clip."""

import hashlib
import json
from dataclasses import dataclass, replace

import numpy as np

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.cohort.storage.names import digest
from CIMTAnalysisLib.pipeline import Options, Result
from CIMTAnalysisLib.records import Record
from CIMTAnalysisLib.report import draw_overlay, encode_picture

OVERLAY_WIDTH_PX = 600
UNSEEN_PX = 0.02
"""About a micrometre."""


@dataclass(frozen=True)
class Measurement(Record):
    """What the tables need of one clip; small enough to hold for a whole cohort."""

    key: str
    summary: Result
    options: Options
    pixels: str = ""
    """Tells one clip from another. Empty if the file was not read to its end."""
    contours: str = ""
    """Changes if the picture, its scale or a curve does."""
    study_date: str = ""
    instance: str = ""


@dataclass(frozen=True)
class Outcome:
    measurement: Measurement
    result: Result
    overlay: bytes | None = None


def summary_of(result: Result) -> Result:
    """The result without its curves."""
    frames = tuple(replace(frame, li_px=(), ma_px=(), thickness_mm=(), seen=()) for frame in result.frames)
    return replace(result, frames=frames, beats=(), tracked_frames=())


def overlay_of(clip: Clip, result: Result) -> bytes | None:
    """A JPEG of the least certain frame."""
    if not result.frames or result.spacing_mm is None:
        return None
    worst = min(result.frames, key=lambda frame: frame.quality)
    return encode_picture(draw_overlay(clip, worst, result.spacing_mm, OVERLAY_WIDTH_PX), ".jpg")


def pixel_digest(clip: Clip) -> str:
    """Speckle makes the first and the last frame a fingerprint."""
    return digest(clip.frames.shape, hashlib.sha256(clip.frames[[0, -1]].tobytes()).hexdigest())


def contour_digest(result: Result, pixels: str) -> str:
    return digest(pixels, json.dumps([result.spacing_mm, [(one.index, one.li_px, one.ma_px) for one in result.frames]]))


def look_alike(first: Result, second: Result) -> bool:
    """Whether a reader would see the same contours. Two computers' arithmetic differs in the last digits."""
    shapes = [[(frame.index, len(frame.li_px)) for frame in result.frames] for result in (first, second)]
    return (first.spacing_mm, shapes[0]) == (second.spacing_mm, shapes[1]) and all(
        np.allclose([one.li_px, one.ma_px], [other.li_px, other.ma_px], rtol=0, atol=UNSEEN_PX)
        for one, other in zip(first.frames, second.frames, strict=True)
    )
