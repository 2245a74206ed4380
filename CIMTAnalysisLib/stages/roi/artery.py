"""The rough course of the artery in one frame."""

from dataclasses import dataclass, field

import numpy as np

from CIMTAnalysisLib.clip import Region, Spacing
from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.stages.interfaces.snakes import Trace
from CIMTAnalysisLib.stages.roi.plaque import PlaqueEvidence
from CIMTAnalysisLib.stages.sites import Wall

MIN_LENGTH_MM = 8.0
"""A shorter piece of vessel is not taken for an artery that is seen lengthwise."""


@dataclass(frozen=True, eq=False)
class Artery:
    """The walls are the inner edges of the adventitia, as [x, y] curves. All arrays share their x.

    They only guide stage 3, which traces the interfaces precisely.
    """

    region: Region
    far_px: Floats
    near_px: Floats
    confidence: Floats
    """The probability that each column shows the carotid artery's far wall."""
    in_bulb: Floats
    """The probability that each column lies past the bulb's origin."""
    bulb_x_px: float | None
    bulb_side: int
    """-1 when the bulb lies left of its origin, 1 when it lies right of it, and 0 when no origin is in view."""
    upside_down: float
    """How strongly, from 0 to 1, the picture seems to have the skin at the bottom."""
    second_artery: bool = field(default=False, kw_only=True)
    """Whether a second artery was seen well above or below this one, as on a screen that is split across."""
    in_ica: Floats | None = field(default=None, kw_only=True)
    """The probability that each column lies past the flow divider. None if the networks were not trained for that."""
    divider_x_px: float | None = field(default=None, kw_only=True)
    divider_side: int = field(default=0, kw_only=True)
    """The side of the divider on which the internal carotid artery lies, counted as for `bulb_side`."""
    divider_in_view: bool = field(default=False, kw_only=True)
    """False if only one branch shows. `divider_x_px` is then where the bulb narrows into that branch."""

    @property
    def spacing_mm(self) -> Spacing:
        return self.region.spacing_mm

    def along(self, x_px: Floats, values: Floats) -> Floats:
        """One of the artery's arrays, resampled at other columns."""
        return np.interp(x_px, self.far_px[:, 0], values)

    def course_px(self, wall: Wall) -> Floats:
        return self.far_px if wall is Wall.FAR else self.near_px

    def segment_probabilities(self, x_px: Floats) -> tuple[Floats, Floats]:
        """For each of the given columns, that it lies past the bulb's origin, and past the flow divider."""
        return self.along(x_px, self.in_bulb), 0 * x_px if self.in_ica is None else self.along(x_px, self.in_ica)

    @property
    def outlines_plaque(self) -> bool:
        """Whether the networks were trained to outline plaque."""
        return False

    def outlines_px(self, wall: Wall) -> list[Floats]:
        """The plaques that the networks outlined on a wall."""
        return []

    def plaque_evidence(self, trace: Trace) -> PlaqueEvidence:
        """The signs of plaque along a traced wall. Unless a method adds its own, they are the curves'."""
        return PlaqueEvidence.from_curves(trace)
