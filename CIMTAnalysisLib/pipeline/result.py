"""What an analysis gives. The fields are the JSON's keys; pixels are [x, y], 0-based, in the input's own pixels."""

from dataclasses import dataclass, field
from enum import StrEnum

from CIMTAnalysisLib import __version__
from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.pipeline.corrections import Box, Point
from CIMTAnalysisLib.records import Record
from CIMTAnalysisLib.stages.frames.selection import FrameSource
from CIMTAnalysisLib.stages.sites import Segment, Wall

FORMAT_VERSION = 1


class Status(StrEnum):
    """Whether a number can be used as it is (`measured`), needs a reader's look (`review`) or is absent (`refused`)."""

    MEASURED = "measured"
    REVIEW = "review"
    REFUSED = "refused"


class RoiSource(StrEnum):
    USER = "user"
    BULB = "bulb"
    DIVIDER = "divider"
    BEST_SEGMENT = "best_segment"


class SpacingSource(StrEnum):
    USER = "user"
    HEADER = "header"
    RULER = "ruler"


@dataclass(frozen=True)
class Placement(Record):
    """The landmarks and the ROI on one frame."""

    index: int
    bulb_px: Point | None
    roi_px: Box
    divider_px: Point | None = None


@dataclass(frozen=True)
class Plaque(Record):
    columns_px: tuple[float, float]
    thickness_mm: float | None
    """Only results of release 0.1.0 lack it, and the values below."""
    in_roi: bool
    wall: Wall = Wall.FAR
    frame: int = 0
    """The frame whose pixels the outline is in."""
    outline_px: tuple[Point, ...] = field(default=(), repr=False)
    area_mm2: float | None = None
    length_mm: float | None = None
    gsm: float | None = None
    """The grey-scale median, after the picture is scaled so that blood is 0 and the adventitia 190."""


@dataclass(frozen=True)
class FrameResult(Record):
    """One end-diastolic frame. The curves and the profiles share their x, left to right."""

    index: int
    bulb_px: Point | None
    roi_px: Box
    li_px: tuple[Point, ...] = field(repr=False)
    ma_px: tuple[Point, ...] = field(repr=False)
    thickness_mm: tuple[float, ...] = field(repr=False)
    seen: tuple[bool, ...] = field(repr=False)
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
    divider_px: Point | None = None
    opposite_li_px: tuple[Point, ...] = field(default=(), repr=False)
    """The other wall's curves over the ROI, which decide the diameters. Empty if that wall was not traced."""
    opposite_ma_px: tuple[Point, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class TrackedFrame(Record):
    """One frame of an every-frame analysis; frames where the wall was lost have none."""

    index: int
    time_s: float | None
    imt_mean_mm: float
    lumen_diameter_mm: float
    interadventitial_diameter_mm: float
    li_px: tuple[Point, ...] = field(repr=False)
    ma_px: tuple[Point, ...] = field(repr=False)
    near_li_px: tuple[Point, ...] = field(repr=False)
    near_ma_px: tuple[Point, ...] = field(repr=False)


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


@dataclass(frozen=True, repr=False)
class Result(Record):
    """Everything that was measured in one clip. A value that is not known is None.

    Attributes
    ----------
    status : Status
        Whether the IMT can be used as it is. `reasons` says why not.
    imt_mean_mm : float or None
        The IMT: the mean distance between the measured wall's two interfaces, averaged over the measured frames.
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
    segment: Segment = Segment.CCA
    wall: Wall = Wall.FAR
    protocol: str = "mannheim"
    on_protocol: bool = False
    offset_mm: float | None = None
    """Along the wall, from the bulb's origin (for the ICA, from the flow divider) to the ROI's nearer end."""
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
    plaque_area_mm2: float | None = None
    """The total over both walls, wherever they are in view."""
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

    def __repr__(self) -> str:
        """A few lines, since the curves of a followed clip would fill hundreds of pages."""
        values = {
            "IMT": self.imt_mean_mm,
            "maximum": self.imt_max_mm,
            "lumen": self.lumen_diameter_mm,
            "distension": self.distension_mm,
        }
        lines = [
            f"Result for {self.source or 'a clip'}, {self.segment} {self.wall} wall: {self.status}",
            ", ".join(f"{name} {mm:.3f} mm" for name, mm in values.items() if mm is not None),
            f"frames {[frame.index for frame in self.frames]}, plaques: {len(self.plaques)}" if self.frames else "",
            *self.reasons,
            *self.diameter_reasons,
        ]
        return "\n  ".join(filter(None, lines))
