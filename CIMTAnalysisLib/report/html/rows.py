"""What the report knows about one clip."""

import json
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote

from CIMTAnalysisLib.pipeline import Result, Status

_RANKS = {Status.REVIEW: 0, Status.MEASURED: 1, Status.REFUSED: 2}


def worst_first(result: Result) -> tuple[int, float]:
    """A sort key: doubtful numbers, then the others, each by rising quality. Refusals, with nothing to see, follow."""
    return _RANKS[result.status], result.quality or 0.0


@dataclass(frozen=True)
class ReportRow:
    result: Result
    overlay: str | None = None
    """A picture's path, relative to the report, with forward slashes."""
    subject: str = ""
    detail: str = ""
    """Visit, side and the like."""
    decision: str = ""
    """`accept`, `correct` or `reject`, once a reader has decided."""
    set_aside: bool = False
    """Out of the summary whatever its status, as another segment or a second copy is."""

    @property
    def used(self) -> bool:
        """Whether the clip's value counts towards its subject's."""
        trusted = self.decision != "reject" if self.decision else self.result.status is Status.MEASURED
        return trusted and not self.set_aside and self.result.imt_mean_mm is not None

    @cached_property
    def script_text(self) -> str:
        """The row as JSON that cannot close the element which holds it."""
        result = self.result
        card = {
            "file": result.source,
            "about": ", ".join(filter(None, [self.subject, self.detail])),
            "status": result.status,
            "decision": self.decision,
            "imt": result.imt_mean_mm and round(result.imt_mean_mm, 3),
            "quality": result.quality and round(result.quality, 2),
            "remarks": result.reasons + result.notes,
            "codes": result.reason_codes,
            "overlay": self.overlay and quote(self.overlay),
        }
        return json.dumps(card, separators=(",", ":")).replace("<", "\\u003c")
