"""A methods paragraph that states what was really done."""

from collections import Counter
from collections.abc import Sequence

from CIMTAnalysisLib.pipeline import PROTOCOLS, FrameSource, Result, Status
from CIMTAnalysisLib.report.html.rows import ReportRow

_FRAME_SOURCES = {
    FrameSource.DICOM_R_WAVE: "In {}, up to three end-diastolic frames were taken from the scanner's R-wave tags.",
    FrameSource.ECG_TRACE: "In {}, up to three end-diastolic frames were found from the ECG on the screen.",
    FrameSource.WALL_MOTION: "In {}, up to three end-diastolic frames were found from the motion of the wall.",
    FrameSource.USER: "In {}, a reader chose the frames.",
    FrameSource.SINGLE_IMAGE: "In {}, a stored still image of unknown cardiac phase was measured.",
    FrameSource.NONE: "In {}, no beat was found, and a frame of unknown cardiac phase was measured.",
}


def methods_paragraph(rows: Sequence[ReportRow]) -> str:
    """The paragraph is empty if no clip has a value."""
    numbered = [row.result for row in rows if row.result.imt_mean_mm is not None]
    if not numbered:
        return ""
    versions = sorted({(result.software_version, result.models, result.models_version) for result in numbered}, key=str)
    software = " and ".join("CIMTAnalysis {} (model set {}, version {})".format(*version) for version in versions)
    sources = Counter(result.frame_source for result in numbered)
    sentences = [
        f"Far-wall carotid intima-media thickness (IMT) was measured with {software}, which follows the three stages "
        "of Shin et al. (CVPR 2016): frame selection, placement of the region of interest, and tracing.",
        *(_FRAME_SOURCES[source].format(_clips(count)) for source, count in sources.most_common()),
        _protocol_sentence(numbered),
        "IMT is the symmetric mean polyline distance between the lumen-intima and media-adventitia interfaces.",
        *_selection_sentences(rows),
    ]
    return " ".join(sentences)


def _protocol_sentence(numbered: list[Result]) -> str:
    name, count = Counter(result.protocol for result in numbered).most_common(1)[0]
    stretch = f"the user's own protocol (offset and length {name} mm from the origin of the bulb)"
    if protocol := PROTOCOLS.get(name):
        end_mm = protocol.offset_mm + protocol.length_mm
        plaque = "free of plaque" if protocol.plaque_free else "plaque included"
        stretch = f"the {name} protocol ({protocol.offset_mm:g} to {end_mm:g} mm from the origin of the bulb, {plaque})"
    others = f", except in {_clips(len(numbered) - count)} given another offset or length" * (count < len(numbered))
    return (
        f"The stretch of wall followed {stretch}{others}; {sum(result.on_protocol for result in numbered)} of the "
        f"{_clips(len(numbered))} with a value met the protocol in full."
    )


def _selection_sentences(rows: Sequence[ReportRow]) -> list[str]:
    statuses = Counter(row.result.status for row in rows)
    decisions = Counter(row.decision for row in rows if row.decision)
    used = [row for row in rows if row.used]
    sentences = [
        f"Readers accepted {_clips(decisions['accept'])}, corrected {decisions['correct']} and rejected "
        f"{decisions['reject']}; the counts that follow are after their corrections."
        if decisions
        else "No clip was reviewed by a reader.",
        f"Of {_clips(len(rows))}, the software measured {statuses[Status.MEASURED]} with no warning, flagged "
        f"{statuses[Status.REVIEW]} for review and refused {statuses[Status.REFUSED]}.",
    ]
    if any(row.subject for row in rows):
        sentences.append(
            "Subject values use the common carotid clips that were measured with no warning or accepted by a reader, "
            f"and not rejected ({_clips(len(used))}), averaged over frames, then clips, then sides, for each visit."
        )
    return sentences


def _clips(count: int) -> str:
    return f"{count} clip{'s' * (count != 1)}"
