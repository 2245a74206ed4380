"""The methods of a paper: what was intended and what was done, with counts.

Apart from the flow, every count is of the values that are used, since those are what a paper reports.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from CIMTAnalysisLib.pipeline import MANNHEIM, FrameSource, Segment, SpacingSource, Wall
from CIMTAnalysisLib.report.html import words
from CIMTAnalysisLib.report.html.flow import Flow
from CIMTAnalysisLib.report.html.groups import CHANGE, RATE, VALUE
from CIMTAnalysisLib.report.html.procedure import ICA_LENGTH_MM, Procedure, RegionOutcome, protocol_named
from CIMTAnalysisLib.report.html.words import counted, listed, were

_PHASE_KNOWN = {
    FrameSource.DICOM_R_WAVE: "from the scanner's R-wave tags",
    FrameSource.ECG_TRACE: "from the electrocardiogram on the screen",
    FrameSource.WALL_MOTION: "from the motion of the arterial wall",
    FrameSource.USER: "by the operator",
}
_CALIBRATIONS = {
    SpacingSource.HEADER: "taken from the file's calibration",
    SpacingSource.RULER: "derived from the depth ruler on the screen",
    SpacingSource.USER: "entered by the operator",
}
_REGIONS = {
    Segment.BULB: "the wall from the origin of the bulb to the tip of the flow divider, or its first 10 mm if the "
    "divider was not in view, with any plaque included",
    Segment.ICA: f"the first {ICA_LENGTH_MM} mm beyond the tip of the flow divider, with any plaque included",
}
_PLACEMENTS = {
    RegionOutcome.AS_INTENDED: "placed as intended",
    RegionOutcome.MOVED: "moved or shortened because of plaque, an unclear wall or the edge of the image",
    RegionOutcome.BY_READER: "placed by a reader",
}
_EDGES = {
    Wall.FAR: "at the leading edges of the far wall's echoes",
    Wall.NEAR: "at the trailing edges of the near wall's echoes",
}


@dataclass(frozen=True)
class _Tally:
    """How many clips were measured by each procedure."""

    counts: Mapping[Procedure, int]
    noun: str

    def __len__(self) -> int:
        return sum(self.counts.values())

    def __str__(self) -> str:
        return counted(len(self), self.noun)

    def where(self, field: str, value: object = True) -> "_Tally":
        return _Tally({one: count for one, count in self.counts.items() if getattr(one, field) == value}, self.noun)

    def values(self, field: str) -> set[Any]:
        return {getattr(one, field) for one in self.counts} - {None}

    def shares(self, field: str, phrases: Mapping[Any, str]) -> str:
        """For example "by the operator in 3 clips and from the header in 1 clip"."""
        parts = {phrase: self.where(field, value) for value, phrase in phrases.items()}
        return listed(
            f"{phrase} in {'all ' * (len(part) == len(self) > 1)}{part}" for phrase, part in parts.items() if part
        )


def methods_paragraphs(flow: Flow) -> list[str]:
    """The paragraphs on the clips, the measurement, the analysis and the laboratory's readers."""
    used = _Tally(Counter(row.procedure for row in flow.used), flow.noun)
    paragraphs = [list(_clips(flow, used))]
    if used:
        paragraphs += [[*_acquisition(used), *_regions(used)], list(_quantities(used)), list(_analysis(flow))]
    if flow.study.comparison:
        paragraphs.append(flow.study.comparison.sentences())
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def _clips(flow: Flow, used: _Tally) -> Iterator[str]:
    rows, noun = flow.rows, flow.noun
    versions = sorted(used.values("versions"), key=str)
    software = listed("CIMTAnalysis {} (model set {}, version {})".format(*version) for version in versions)
    yield (
        f"Carotid intima-media thickness (IMT) was measured with {software or 'CIMTAnalysis'}, which uses "
        "convolutional neural networks in the three stages described by Shin et al. (CVPR 2016): selection of frames, "
        "placement of the region of interest, and tracing of the interfaces."
    )
    walls = f", which gave {counted(flow.found_count, noun)}, one for each segment and wall" * (noun != "clip")
    yield f"The study comprised {counted(flow.clip_count, 'clip')}{walls}."
    subjects = f", from {counted(flow.used_subject_count, 'subject')}" * bool(flow.used_subject_count)
    yield f"Of these, {were(len(flow.used))} used{subjects}."
    if flow.exclusions:
        reasons = (f"{were(count)} {words.exclusion_words(code)}" for code, count in flow.exclusions.items())
        yield f"Of the remainder, {listed(reasons)}."
    if decisions := Counter(row.decision for row in rows if row.decision):
        yield (
            f"Readers reviewed {counted(decisions.total(), noun)}, of which they accepted {decisions['accept']:,}, "
            f"corrected {decisions['correct']:,} and rejected {decisions['reject']:,}."
        )
    else:
        yield f"No {noun} was accepted, corrected or rejected by a reader."
    open_counts = {
        "still to be measured": len(flow.study.pending_files),
        "awaiting a reader": flow.tag_counts["awaiting"],
    }
    if unfinished := listed(f"{were(count, noun)} {state}" for state, count in open_counts.items() if count):
        yield f"The analysis was unfinished when this report was written: {unfinished}."


def _acquisition(used: _Tally) -> Iterator[str]:
    yield f"The following counts refer to the {used} used."
    if sources := used.shares("spacing_source", _CALIBRATIONS):
        spacings_mm = [value for spacing in used.values("spacing_mm") for value in spacing]
        yield f"The pixel size ({_range(spacings_mm, 3)} mm) was {sources}."
    if sources := used.shares("frame_source", _PHASE_KNOWN):
        yield f"End-diastole was identified {sources}."
        frame_counts = [one.frame_count for one in used.counts if one.frame_source.knows_phase]
        if max(frame_counts) > 1:
            yield f"Where it was known, {_range(frame_counts, 0)} end-diastolic frames per clip were measured."
    stills, loops = (len(used.where("frame_source", kind)) for kind in (FrameSource.SINGLE_IMAGE, FrameSource.NONE))
    kinds = {counted(stills, "still image"): stills, f"{counted(loops, 'loop')} without a detectable beat": loops}
    if unknown := listed(kind for kind, count in kinds.items() if count):
        yield f"The cardiac phase was unknown in {unknown}."


def _regions(used: _Tally) -> Iterator[str]:
    """What each protocol asked for, and where the measured regions really lay."""
    for segment in Segment:
        in_segment = used.where("segment", segment)
        place = "carotid bulb" if segment is Segment.BULB else segment.in_words
        landmark = "flow divider" if segment is Segment.ICA else "origin of the bulb"
        for name in sorted(in_segment.values("protocol")):
            own = in_segment.where("protocol", name)
            yield f"In the {place} ({own}), the intended region was {_REGIONS.get(segment) or _stretch(name)}."
            if placed := own.shares("region", _PLACEMENTS):
                yield f"The region was {placed}."
            if elsewhere := own.where("region", RegionOutcome.NO_LANDMARK):
                instead = "the clearest stretch of wall was measured instead"
                yield f"In {elsewhere}, the {landmark} was not in view, and {instead}."
            if lengths_mm := own.values("length_mm"):
                yield f"The measured length of wall was {_range(lengths_mm, 1)} mm."
            met = len(own.where("on_protocol"))
            yield f"The protocol was met in full, including a known cardiac phase, in {met:,} of {own}."


def _stretch(protocol_name: str) -> str:
    if (protocol := protocol_named(protocol_name)) is None:
        return f"that of the protocol named {protocol_name}"
    end_mm = protocol.offset_mm + protocol.length_mm
    stretch = f"the wall from {protocol.offset_mm:g} to {end_mm:g} mm proximal to the origin of the bulb"
    plaque = "free of plaque" if protocol.plaque_free else "with any plaque included"
    return f"{stretch}, {plaque}{', following the Mannheim consensus' * (protocol == MANNHEIM)}"


def _quantities(used: _Tally) -> Iterator[str]:
    yield (
        "IMT was defined as the symmetric mean polyline distance between the lumen-intima and media-adventitia "
        "interfaces, averaged over the measured frames."
    )
    yield f"The interfaces were traced {used.shares('wall', _EDGES)}."
    if with_lumen := used.where("has_lumen"):
        yield f"The lumen diameter was measured between the two lumen-intima interfaces in {with_lumen}."
    if tracked := used.where("has_distension"):
        yield (
            f"In {tracked}, both walls were tracked through the loop, and distension was calculated as the largest "
            "minus the smallest lumen diameter of a beat, averaged over beats."
        )
    if with_stiffness := used.where("has_stiffness"):
        yield (
            f"In {with_stiffness}, the distensibility coefficient, the compliance coefficient and the stiffness index "
            "beta were calculated from these diameters and the recorded blood pressure."
        )
    with_plaque = used.where("has_plaque")
    found = f"was found in {with_plaque}" if with_plaque else "was not found"
    yield (
        "Plaque, defined by the Mannheim consensus as a focal structure that encroaches on the lumen by 0.5 mm or 50% "
        f"of the surrounding IMT or is more than 1.5 mm thick, {found}."
    )


def _analysis(flow: Flow) -> Iterator[str]:
    visits = flow.study.visits
    if valued := [row for row in visits if row[VALUE] is not None]:
        yield (
            "A subject's IMT at a visit was that of the far wall of the common carotid artery, averaged over the clips "
            f"of each side and then over the sides; it was available for {counted(len(valued), 'visit')} of "
            f"{counted(len({row['subject'] for row in valued}), 'subject')}."
        )
    changes, rates = (len({row["subject"] for row in visits if row.get(name) is not None}) for name in (CHANGE, RATE))
    if changes:
        yield (
            "The change from baseline was calculated over the sites that both visits had, and was available for "
            f"{counted(changes, 'subject')}."
        )
    if rates:
        yield f"For {counted(rates, 'subject')}, it was divided by the time between the scans to give a yearly rate."


def _range(values: Collection[float], decimals: int) -> str:
    return " to ".join(dict.fromkeys(f"{end(values):.{decimals}f}" for end in (min, max)))
