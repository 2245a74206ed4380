"""What the report knows about one clip."""

import json
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote

from CIMTAnalysisLib.pipeline import Result, Status

_RANKS = {Status.REVIEW: 0, Status.MEASURED: 1, Status.REFUSED: 2}


def worst_first(result: Result) -> tuple[int, float]:
    """A sort key: status `review`, then `measured`, then `refused`, and within each the lowest quality first."""
    return _RANKS[result.status], result.quality or 0.0


@dataclass(frozen=True)
class ReportRow:
    result: Result
    overlay: str | None = None
    """A picture's path, relative to the report, with forward slashes."""
    subject: str = ""
    detail: str = ""
    """The visit, side and segment, in words."""
    decision: str = ""
    """`accept`, `correct` or `reject`, once a reader has decided."""
    used: bool = True
    """Whether the clip's value counts in the summary."""

    @cached_property
    def script_text(self) -> str:
        """The row as JSON, escaped so that no name can end the page's script element."""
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
