"""The paper's three stages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from CIMTAnalysisLib.clip import Clip, Picture, Region
from CIMTAnalysisLib.stages.frames.selection import FrameSelection, FrameSource
from CIMTAnalysisLib.stages.interfaces.maps import ConfidenceMaps
from CIMTAnalysisLib.stages.interfaces.strip import Strip
from CIMTAnalysisLib.stages.networks import Networks
from CIMTAnalysisLib.stages.roi.artery import Artery
from CIMTAnalysisLib.stages.roi.placement import LandmarkPosition, Span, WallProfile, around, by_protocol, clearest
from CIMTAnalysisLib.stages.roi.protocols import MANNHEIM, Protocol
from CIMTAnalysisLib.stages.shin2016.artery import ArteryWithRoi, locate_artery
from CIMTAnalysisLib.stages.shin2016.frames import find_r_peaks
from CIMTAnalysisLib.stages.shin2016.interfaces import interface_maps
from CIMTAnalysisLib.stages.sites import Wall


@dataclass(frozen=True)
class Shin2016Method:
    networks: Networks
    walls = measured_walls = (Wall.FAR,)

    def find_frames(self, clip: Clip, regions: tuple[Region, ...]) -> FrameSelection:
        """From the ECG alone, since the paper has no other source."""
        return FrameSelection.from_signal(FrameSource.ECG_TRACE, *find_r_peaks(clip, self.networks))

    def find_artery(self, picture: Picture, region: Region, both_ways: bool = True) -> Artery | None:
        return locate_artery(picture, region, self.networks)

    def place_roi(self, wall: WallProfile, bulb: LandmarkPosition | None, protocol: Protocol) -> Span:
        """Around the centre that the network found. Another protocol, or a reader's bulb, overrules that centre."""
        centres_mm = [
            to_mm(artery.roi_x_px)
            for artery, to_mm in wall.arteries
            if isinstance(artery, ArteryWithRoi) and (not bulb or (artery.bulb_side == bulb.side and not bulb.by_user))
        ]
        if bulb and centres_mm and protocol == MANNHEIM:
            offset_mm = abs(median(centres_mm) - bulb.at_mm) - protocol.length_mm / 2
            protocol = replace(protocol, offset_mm=max(offset_mm, 0))
        if span := bulb and by_protocol(wall, bulb, protocol):
            return span
        if centres_mm:
            return around(wall, median(centres_mm), protocol.length_mm)
        return clearest(wall, protocol.length_mm, protocol.plaque_free)

    def interface_maps(self, strips: Sequence[Strip], both_ways: bool = True) -> list[ConfidenceMaps]:
        return [interface_maps(strip, self.networks) for strip in strips]
