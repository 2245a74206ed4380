"""What the pipeline asks of the three stages. Each kind of model set implements it."""

from collections.abc import Sequence
from typing import Protocol

from CIMTAnalysisLib.clip import Clip, Picture, Region
from CIMTAnalysisLib.stages.frames.selection import FrameSelection
from CIMTAnalysisLib.stages.interfaces.maps import ConfidenceMaps
from CIMTAnalysisLib.stages.interfaces.strip import Strip
from CIMTAnalysisLib.stages.roi import protocols
from CIMTAnalysisLib.stages.roi.artery import Artery
from CIMTAnalysisLib.stages.roi.placement import LandmarkPosition, Span, WallProfile
from CIMTAnalysisLib.stages.sites import Wall


class Method(Protocol):
    """The preprocessing, networks and post-processing that differ between model sets.

    With `both_ways`, a method may also read a picture's mirror image. Any step may be called from several threads.
    """

    @property
    def walls(self) -> tuple[Wall, ...]:
        """The walls whose interfaces the method can trace."""

    @property
    def measured_walls(self) -> tuple[Wall, ...]:
        """The walls that it traces precisely enough for an IMT, and not only for a diameter."""

    def find_frames(self, clip: Clip, regions: tuple[Region, ...]) -> FrameSelection:
        """Stage 1: the end-diastolic frames of a loop, from its pictures. `regions` is empty without a calibration."""

    def find_artery(self, picture: Picture, region: Region, both_ways: bool = True) -> Artery | None:
        """Stage 2 on one frame: the rough course of the artery's walls, and the bulb's origin."""

    def place_roi(self, wall: WallProfile, bulb: LandmarkPosition | None, protocol: protocols.Protocol) -> Span:
        """Stage 2 for the whole clip: the piece of the common carotid artery's wall to measure."""

    def interface_maps(self, strips: Sequence[Strip], both_ways: bool = True) -> list[ConfidenceMaps]:
        """Stage 3, for strips of one width."""
