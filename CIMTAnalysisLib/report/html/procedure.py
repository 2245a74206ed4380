"""How one value was measured, as far as the methods describe it."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import FrameSource, Protocol, Result, RoiSource, Segment, SpacingSource, Wall
from CIMTAnalysisLib.pipeline.checks.departures import TOLERANCE_MM

ICA_LENGTH_MM = 10


class RegionOutcome(Enum):
    """Where the measured region lay, compared with the intended one."""

    AS_INTENDED = auto()
    MOVED = auto()
    BY_READER = auto()
    NO_LANDMARK = auto()


@dataclass(frozen=True, eq=False)
class Procedure:
    """Clips that were measured alike share one object, so a large study is counted quickly after each decision."""

    versions: tuple[str, str | None, str | None]
    """The software's version, the model set's name and its version."""
    segment: Segment
    wall: Wall
    protocol: str
    region: RegionOutcome
    length_mm: float | None
    on_protocol: bool
    spacing_mm: tuple[float, ...]
    spacing_source: SpacingSource | None
    frame_source: FrameSource
    frame_count: int
    has_plaque: bool
    has_lumen: bool
    has_distension: bool
    has_stiffness: bool


_shared_procedure = cache(Procedure)


def procedure_of(result: Result, diameters_used: bool) -> Procedure:
    return _shared_procedure(
        versions=(result.software_version, result.models, result.models_version),
        segment=result.segment,
        wall=result.wall,
        protocol=result.protocol,
        region=_region_outcome(result),
        length_mm=result.length_mm and round(result.length_mm, 1),
        on_protocol=result.on_protocol,
        spacing_mm=tuple(round(value, 3) for value in result.spacing_mm or ()),
        spacing_source=result.spacing_source,
        frame_source=result.frame_source,
        frame_count=len(result.frames),
        has_plaque=bool(result.plaques),
        has_lumen=diameters_used and result.lumen_diameter_mm is not None,
        has_distension=diameters_used and result.distension_mm is not None,
        has_stiffness=diameters_used and result.beta is not None,
    )


def protocol_named(name: str) -> Protocol | None:
    """None for a protocol that was named in Python, since a result holds only that name."""
    try:
        return Protocol.parse(name)
    except CimtError:
        return None


def _region_outcome(result: Result) -> RegionOutcome:
    if result.roi_source is RoiSource.USER:
        return RegionOutcome.BY_READER
    if result.offset_mm is None or result.length_mm is None:
        return RegionOutcome.NO_LANDMARK
    gaps_mm = []
    if result.segment is not Segment.CCA:
        gaps_mm = [result.offset_mm, result.length_mm - ICA_LENGTH_MM if result.segment is Segment.ICA else 0]
    elif protocol := protocol_named(result.protocol):
        gaps_mm = [result.offset_mm - protocol.offset_mm, result.length_mm - protocol.length_mm]
    # With a known phase, only the region can be why the protocol was not met.
    departs = result.frame_source.knows_phase and not result.on_protocol
    is_moved = departs or any(abs(gap_mm) > TOLERANCE_MM for gap_mm in gaps_mm)
    return RegionOutcome.MOVED if is_moved else RegionOutcome.AS_INTENDED
