"""What a reader changes after an analysis."""

from dataclasses import dataclass
from enum import StrEnum

from CIMTAnalysisLib.records import Record

Point = tuple[float, float]
"""[x, y], 0-based, in the input's own pixels."""
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels."""


class Interface(StrEnum):
    LI = "li"
    MA = "ma"


@dataclass(frozen=True)
class Pin(Record):
    """A point that a curve must pass through."""

    frame: int
    interface: Interface
    point_px: Point
    opposite: bool = False
    """Whether the curve is on the opposite wall, which decides the diameters, rather than on the measured one."""


@dataclass(frozen=True)
class Landmark(Record):
    """The bulb's origin or the flow divider on one frame; the others follow it. Without a point, it is not in view."""

    frame: int
    point_px: Point | None


@dataclass(frozen=True)
class Roi(Record):
    """The ROI on one frame; the other frames follow it. The wall is sought between its top and bottom."""

    frame: int
    box_px: Box


@dataclass(frozen=True)
class Tracing(Record):
    """Both curves of one frame, drawn by the user and measured as they are."""

    frame: int
    li_px: tuple[Point, ...]
    ma_px: tuple[Point, ...]


@dataclass(frozen=True)
class Outline(Record):
    """A plaque on one frame, as a closed polygon whose first point is not repeated."""

    frame: int
    points_px: tuple[Point, ...]


@dataclass(frozen=True)
class Corrections(Record):
    """All of a reader's edits to one site of a clip.

    A result follows from the clip, the options and these. To undo an edit, measure with the earlier corrections.

    Attributes
    ----------
    frames : tuple of int, optional
        The frames to measure, in place of those that were found.
    bulb : Landmark, optional
        The bulb's origin, from which the protocol places the ROI.
    roi : Roi, optional
        The region of interest, in place of the protocol's.
    pins : tuple of Pin
        Points that the curves must pass through.
    tracings : tuple of Tracing
        Curves that the reader drew.
    divider : Landmark, optional
        The tip of the flow divider, where the bulb ends and the internal carotid artery begins.
    plaques : tuple of Outline, optional
        Every plaque, in place of those that were found.

    Examples
    --------
    >>> Analyzer(clip).run(Corrections(pins=(Pin(17, Interface.LI, (412.0, 355.5)),)))
    """

    frames: tuple[int, ...] | None = None
    bulb: Landmark | None = None
    roi: Roi | None = None
    pins: tuple[Pin, ...] = ()
    tracings: tuple[Tracing, ...] = ()
    divider: Landmark | None = None
    plaques: tuple[Outline, ...] | None = None

    def __bool__(self) -> bool:
        return self != Corrections()

    @property
    def shows_the_wall(self) -> bool:
        """Whether the reader has pointed the wall out, by placing the ROI or by moving or drawing a curve."""
        return bool(self.roi or self.tracings or any(not pin.opposite for pin in self.pins))


NO_CORRECTIONS = Corrections()
