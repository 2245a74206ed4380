"""What the checks find, and how a result's statuses, reasons and notes follow from that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Flag, auto

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline.result import Result, Status


class Doubt(Flag):
    """What a finding casts doubt on."""

    NOTHING = 0
    PROTOCOL = auto()
    """The protocol was not followed in full, although the number may be right."""
    IMT = auto()
    """The diameters share this doubt, since they rest on the same wall and the same scale."""
    DIAMETERS = auto()
    """The diameters, distension and stiffness only."""


@dataclass(frozen=True)
class Finding:
    code: str
    """A short, stable name, by which tables count findings."""
    message: str
    """What was found and what to do about it, for the user."""
    doubts: Doubt = Doubt.IMT


def with_findings(result: Result, findings: Sequence[Finding]) -> Result:
    """A result that has its numbers, with the statuses, reasons and notes that its findings call for."""
    on_imt = [finding for finding in findings if Doubt.IMT in finding.doubts]
    on_diameters = [finding for finding in findings if Doubt.DIAMETERS in finding.doubts]
    diameter_status = Status.REVIEW if on_imt or on_diameters else Status.MEASURED
    return replace(
        result,
        status=Status.REVIEW if on_imt else Status.MEASURED,
        reasons=tuple(finding.message for finding in on_imt),
        reason_codes=tuple(finding.code for finding in on_imt),
        diameter_status=Status.REFUSED if result.lumen_diameter_mm is None else diameter_status,
        diameter_reasons=tuple(finding.message for finding in on_diameters),
        diameter_reason_codes=tuple(finding.code for finding in on_diameters),
        notes=tuple(finding.message for finding in findings if finding not in on_imt + on_diameters),
        on_protocol=not any(Doubt.PROTOCOL in finding.doubts for finding in findings),
    )


def refused(result: Result, error: CimtError) -> Result:
    """A result without numbers, with the error as its reason."""
    return replace(
        result,
        status=Status.REFUSED,
        diameter_status=Status.REFUSED,
        reasons=(str(error),),
        reason_codes=(error.code,),
    )
