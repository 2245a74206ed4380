"""A clip and what is known to be true of it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from CIMTAnalysisLib.clip import Clip, Spacing
from CIMTAnalysisLib.evaluation.beats import Beats
from CIMTAnalysisLib.evaluation.walls import WallCurves
from CIMTAnalysisLib.pipeline import Point


@dataclass(frozen=True)
class GroundTruth:
    """What is known about one frame. A field is None where nothing is known."""

    wall: WallCurves | None = None
    bulb_in_view: bool | None = None
    bulb_px: tuple[float, ...] | None = None
    """The bulb's origin as [x, y], or as x alone."""
    roi_centre_px: Point | None = None
    """The point on MA that lies halfway along the segment that the protocol asks for."""


@dataclass(frozen=True)
class KnownCase:
    """A clip to be scored.

    The task `frames` runs if `beats` is given, `automatic` if `truth` is, and `ends_given` if `columns_px` is too.
    """

    id: str
    subject: str
    clip: Clip | Path
    spacing_mm: Spacing | None = None
    truth: GroundTruth | Callable[[int], GroundTruth] | None = None
    """For a loop, a function of the frame's index."""
    columns_px: tuple[float, float] | None = None
    beats: Beats | None = None
    group: str = ""
