"""The default method's three stages."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from CIMTAnalysisLib.clip import Clip, Picture, Region
from CIMTAnalysisLib.stages.default.artery import find_artery
from CIMTAnalysisLib.stages.default.interfaces import interface_maps, measured_walls
from CIMTAnalysisLib.stages.frames.ecg.r_peaks import ecg_signal
from CIMTAnalysisLib.stages.frames.peaks import peak_frames
from CIMTAnalysisLib.stages.frames.selection import FrameSelection, FrameSource
from CIMTAnalysisLib.stages.frames.wall_motion import wall_motion_frames
from CIMTAnalysisLib.stages.interfaces.maps import ConfidenceMaps
from CIMTAnalysisLib.stages.interfaces.strip import Strip
from CIMTAnalysisLib.stages.networks import Networks
from CIMTAnalysisLib.stages.roi.artery import Artery
from CIMTAnalysisLib.stages.roi.placement import LandmarkPosition, Span, WallProfile, by_protocol, clearest
from CIMTAnalysisLib.stages.roi.protocols import Protocol
from CIMTAnalysisLib.stages.sites import Wall

SURE_ECG_PEAKS = 2
"""A lone peak may be drifting text or tissue, so it is checked against the wall's motion."""


@dataclass(frozen=True)
class DefaultMethod:
    networks: Networks
    walls = (Wall.FAR, Wall.NEAR)

    @property
    def measured_walls(self) -> tuple[Wall, ...]:
        return measured_walls(self.networks)

    def find_frames(self, clip: Clip, regions: tuple[Region, ...]) -> FrameSelection:
        """From an ECG in the picture, or else from the artery's pulse."""
        signal = ecg_signal(clip, self.networks)
        by_ecg = FrameSelection(FrameSource.NONE, ())
        if signal is not None:
            by_ecg = FrameSelection.from_signal(FrameSource.ECG_TRACE, peak_frames(signal), signal)
        if len(by_ecg.indices) >= SURE_ECG_PEAKS:
            return by_ecg
        beats, narrowness = wall_motion_frames(clip, regions, partial(self.find_artery, both_ways=False))
        # Either source may miss a beat at an end of the clip. A trace that misses more is not this artery's ECG.
        if by_ecg.indices and len(beats) < len(by_ecg.indices) + 2:
            return by_ecg
        return FrameSelection.from_signal(FrameSource.WALL_MOTION, beats, narrowness)

    def find_artery(self, picture: Picture, region: Region, both_ways: bool = True) -> Artery | None:
        return find_artery(picture, region, self.networks, both_ways)

    def place_roi(self, wall: WallProfile, bulb: LandmarkPosition | None, protocol: Protocol) -> Span:
        return (bulb and by_protocol(wall, bulb, protocol)) or clearest(wall, protocol.length_mm, protocol.plaque_free)

    def interface_maps(self, strips: Sequence[Strip], both_ways: bool = True) -> list[ConfidenceMaps]:
        return interface_maps(strips, self.networks, both_ways)
