"""The ways in which a measurement departs from its protocol, and other notes that leave the number in no doubt."""

from collections.abc import Iterator, Sequence

from CIMTAnalysisLib.pipeline.findings import Doubt, Finding
from CIMTAnalysisLib.pipeline.result import Result, RoiSource
from CIMTAnalysisLib.pipeline.wall.roi import TracedRoi
from CIMTAnalysisLib.stages.roi.placement import Departure
from CIMTAnalysisLib.stages.roi.protocols import Protocol
from CIMTAnalysisLib.stages.sites import Segment

TOLERANCE_MM = 0.6
"""An ROI's offset and length may differ by this much from the protocol's."""
_MOVES = {
    Departure.PLAQUE: "The ROI moved towards the common carotid artery, to the nearest plaque-free stretch.",
    Departure.UNCLEAR: "The ROI moved towards the common carotid artery, to where the wall can be seen.",
    Departure.EDGE: "The ROI had to move or shrink to stay in view.",
}


def protocol_departures(result: Result, protocol: Protocol, move: Departure | None) -> Iterator[Finding]:
    if not result.frame_source.knows_phase:
        yield Finding("no_phase", "The cardiac phase is unknown.", Doubt.PROTOCOL)
    landmark = "flow divider" if result.segment is Segment.ICA else "bulb"
    if result.offset_mm is None:
        missing = "bulb's origin" if result.segment is Segment.BULB else landmark
        clearest = f", so the clearest stretch of {result.wall} wall was measured"
        message = f"No {missing} is in view{clearest * (result.roi_source is RoiSource.BEST_SEGMENT)}."
        yield Finding("no_landmark", message, Doubt.PROTOCOL)
    if move is not None:
        yield Finding("roi_moved", _MOVES[move], Doubt.PROTOCOL)
    elif result.offset_mm is not None and abs(result.offset_mm - protocol.offset_mm) > TOLERANCE_MM:
        message = f"The ROI starts {result.offset_mm:.1f} mm from the {landmark}, not {protocol.offset_mm:g} mm."
        yield Finding("other_offset", message, Doubt.PROTOCOL)
    if result.length_mm is not None and abs(result.length_mm - protocol.length_mm) > TOLERANCE_MM:
        message = f"{result.length_mm:.1f} mm of wall was measured, not {protocol.length_mm:.3g} mm."
        yield Finding("other_length", message, Doubt.PROTOCOL)


def plaque_notes(result: Result) -> Iterator[Finding]:
    for plaque in result.plaques:
        yield Finding("plaque", f"Plaque on the {plaque.wall} wall, {plaque.thickness_mm:.2f} mm thick.", Doubt.NOTHING)


def frames_left_out(tried: Sequence[int], rois: Sequence[TracedRoi]) -> Iterator[Finding]:
    for index in sorted(set(tried) - {roi.wall.index for roi in rois}):
        yield Finding("frame_left_out", f"Frame {index} was left out: its wall cannot be seen.", Doubt.NOTHING)
