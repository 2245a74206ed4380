"""The work on one clip, the same on this computer and on a cluster."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from CIMTAnalysisLib import __version__
from CIMTAnalysisLib.clip import Clip, read_clip
from CIMTAnalysisLib.cohort.names import digest
from CIMTAnalysisLib.cohort.survey import Identity, read_identity
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Analyzer, Corrections, Options, Result, refusal
from CIMTAnalysisLib.records import Record
from CIMTAnalysisLib.report import draw_overlay, encode_picture
from CIMTAnalysisLib.stages.models import load_models

OVERLAY_WIDTH_PX = 600
UNSEEN_PX = 0.02
"""About a micrometre."""


@dataclass(frozen=True)
class Task:
    file: str
    path: str
    stamp: str
    options: Options
    versions: tuple[str, str]
    """Of the software and the models."""
    timeout_s: float
    corrections: Corrections = field(default_factory=Corrections)

    @property
    def key(self) -> str:
        """Covers all that a result follows from. The models count by their version, wherever they lie."""
        return digest(
            self.file, self.stamp, replace(self.options, models="").to_dict(), self.versions, self.corrections
        )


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


def measure(task: Task) -> Outcome:
    """Raises only if no clip could be measured here."""
    if (here := (__version__, load_models(task.options.models).version)) != task.versions:
        found = "A worker has CIMTAnalysis {} with models {}, but the run uses {} with {}.".format(
            *here, *task.versions
        )
        raise CimtError(f"{found} Install the same everywhere, and change neither during a run.", "models")
    identity = Identity()
    with suppress(CimtError):
        identity = read_identity(Path(task.path))
    try:
        clip = replace(read_clip(task.path), source=task.file)
    except CimtError as error:
        outcome = failed(task, error)
    else:
        result, pixels = Analyzer(clip, task.options).run(task.corrections), pixel_digest(clip)
        measurement = Measurement(task.key, summary_of(result), task.options, pixels, contour_digest(result, pixels))
        outcome = Outcome(measurement, result, overlay_of(clip, result))
    instance = identity.instance and digest(identity.instance)
    return replace(outcome, measurement=replace(outcome.measurement, study_date=identity.study_date, instance=instance))


def failed(task: Task, error: CimtError) -> Outcome:
    result = refusal(task.file, error, task.options)
    return Outcome(Measurement(task.key, result, task.options), result)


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
