"""What an analysis gives. The fields are the JSON's keys; pixels are [x, y], 0-based, in the input's own pixels."""

from dataclasses import dataclass
from enum import StrEnum

from CIMTAnalysisLib import __version__
from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.pipeline.corrections import Box, Point
from CIMTAnalysisLib.records import Record
from CIMTAnalysisLib.stages.frames.selection import FrameSource

FORMAT_VERSION = 1


class Status(StrEnum):
    """Whether a number can be used as it is (`measured`), needs a reader's look (`review`) or is absent (`refused`)."""

    MEASURED = "measured"
    REVIEW = "review"
    REFUSED = "refused"


class RoiSource(StrEnum):
    USER = "user"
    BULB = "bulb"
    BEST_SEGMENT = "best_segment"


class PlaqueWall(StrEnum):
    FAR = "far"
    NEAR = "near"


class SpacingSource(StrEnum):
    USER = "user"
    HEADER = "header"
    RULER = "ruler"


@dataclass(frozen=True)
class Placement(Record):
    """The bulb's origin and the ROI on one frame."""

    index: int
    bulb_px: Point | None
    roi_px: Box


@dataclass(frozen=True)
class Plaque(Record):
    columns_px: tuple[float, float]
    thickness_mm: float | None
    """None where its interfaces were not traced: under calcium, and on the near wall."""
    in_roi: bool
    wall: PlaqueWall = PlaqueWall.FAR


@dataclass(frozen=True)
class FrameResult(Record):
    """One end-diastolic frame. The curves and the profiles share their x, left to right."""

    index: int
    bulb_px: Point | None
    roi_px: Box
    li_px: tuple[Point, ...]
    ma_px: tuple[Point, ...]
    thickness_mm: tuple[float, ...]
    seen: tuple[bool, ...]
    """False where the wall cannot be seen; those points are left out of every value."""
    imt_mean_mm: float
    imt_vertical_mm: float
    imt_max_mm: float
    imt_min_mm: float
    imt_sd_mm: float
    length_mm: float
    quality: float
    lumen_diameter_mm: float | None = None
    interadventitial_diameter_mm: float | None = None


@dataclass(frozen=True)
class TrackedFrame(Record):
    """One frame of an every-frame analysis; frames where the wall was lost have none."""

    index: int
    time_s: float | None
    imt_mean_mm: float
    lumen_diameter_mm: float
    interadventitial_diameter_mm: float
    li_px: tuple[Point, ...]
    ma_px: tuple[Point, ...]
    near_li_px: tuple[Point, ...]
    near_ma_px: tuple[Point, ...]


@dataclass(frozen=True)
class Beat(Record):
    start_frame: int
    end_frame: int
    lumen_diameter_mm: float
    interadventitial_diameter_mm: float
    distension_mm: float
    strain: float
    distensibility_per_kpa: float | None = None
    compliance_mm2_per_kpa: float | None = None
    beta: float | None = None
    whole: bool | None = None
    """False if the clip ends during the beat, so that `end_frame` is not end-diastolic. Release 0.1.0 left it out."""


@dataclass(frozen=True)
class Result(Record):
    """Everything that was measured in one clip. A value that is not known is None.

    Attributes
    ----------
    status : Status
        Whether the IMT can be used as it is. `reasons` says why not.
    imt_mean_mm : float or None
        The IMT: the mean distance between the far wall's two interfaces, averaged over the measured frames.
    on_protocol : bool
        Whether the protocol was followed in full. `notes` names each departure.
    frames : tuple of FrameResult
        The curves and values of each measured frame.

    Notes
    -----
    The manual's page on commands and outputs defines every field.

    Examples
    --------
    >>> result = analyze("clip.dcm")
    >>> Result.from_dict(json.loads(json.dumps(result.to_dict()))) == result
    True
    """

    source: str
    status: Status
    reasons: tuple[str, ...] = ()
    """Why the status is not `measured`, and what to do."""
    reason_codes: tuple[str, ...] = ()
    """A short, stable name for each reason."""
    notes: tuple[str, ...] = ()
    """Departures from the protocol and findings that do not put the number in doubt."""
    spacing_mm: Spacing | None = None
    spacing_source: SpacingSource | None = None
    tick_px: float | None = None
    """The distance between the finest ticks of the depth ruler, if one was found."""
    ticks_px: tuple[Point, ...] = ()
    suggested_tick_mm: float | None = None
    """For an uncalibrated picture, the one usual length of tick that would give a plausible artery."""
    frame_rate_hz: float | None = None
    frame_source: FrameSource = FrameSource.NONE
    roi_source: RoiSource | None = None
    protocol: str = "mannheim"
    on_protocol: bool = False
    offset_mm: float | None = None
    """From the bulb's origin to the ROI's nearer end, along the wall."""
    length_mm: float | None = None
    beat_count: int = 0
    imt_mean_mm: float | None = None
    imt_vertical_mm: float | None = None
    imt_max_mm: float | None = None
    imt_min_mm: float | None = None
    imt_sd_mm: float | None = None
    """The SD along the wall, averaged over the frames."""
    imt_mean_max_mm: float | None = None
    imt_beat_sd_mm: float | None = None
    """The SD of the frames' means."""
    quality: float | None = None
    """From 0 to 1. A lower quality means a larger expected error."""
    corrected: bool = False
    automatic_imt_mean_mm: float | None = None
    """The value before the reader's corrections."""
    plaques: tuple[Plaque, ...] = ()
    diameter_status: Status | None = None
    """The status of the diameters, distension and stiffness. Release 0.1.0 left it out: `status` then covers them."""
    diameter_reasons: tuple[str, ...] = ()
    """What is wrong with the diameters in particular. They also share every doubt about the IMT."""
    diameter_reason_codes: tuple[str, ...] = ()
    lumen_diameter_mm: float | None = None
    interadventitial_diameter_mm: float | None = None
    distension_mm: float | None = None
    strain: float | None = None
    distensibility_per_kpa: float | None = None
    compliance_mm2_per_kpa: float | None = None
    beta: float | None = None
    frames: tuple[FrameResult, ...] = ()
    beats: tuple[Beat, ...] = ()
    tracked_frames: tuple[TrackedFrame, ...] = ()
    lost_frames: tuple[int, ...] = ()
    scanner: str | None = None
    probe: str | None = None
    models: str | None = None
    models_version: str | None = None
    software_version: str = __version__
    format_version: int = FORMAT_VERSION

    @property
    def end_diastolic_frames(self) -> tuple[int, ...]:
        """The frames on which the followed beats start or end."""
        ends = {beat.end_frame for beat in self.beats if beat.whole}
        return tuple(sorted(ends.union(beat.start_frame for beat in self.beats)))
