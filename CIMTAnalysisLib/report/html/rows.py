"""What the report is told: a row for each clip, and the facts of the study."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote

from CIMTAnalysisLib.pipeline import Result, Status
from CIMTAnalysisLib.report.html import words
from CIMTAnalysisLib.report.html.histogram import bin_of
from CIMTAnalysisLib.report.html.procedure import Procedure, procedure_of
from CIMTAnalysisLib.report.readers import ReaderComparison
from CIMTAnalysisLib.report.rows import Row

_RANKS = {Status.REVIEW: 0, Status.MEASURED: 1, Status.REFUSED: 2}
_AWAITING_A_READER = ("review", "outdated")


def worst_first(status: Status, quality: float | None) -> tuple[int, float]:
    """A sort key: status `review`, then `measured`, then `refused`, and within each the lowest quality first."""
    return _RANKS[status], quality or 0.0


@dataclass(frozen=True)
class StudyFacts:
    """What a cohort knows beyond its clips. The report summarises the tables' own rows, so the two cannot disagree."""

    visits: Sequence[Row] = ()
    """The rows of subjects.csv, each subject's in the order of its visits."""
    sites: Sequence[Row] = ()
    """The rows of sites.csv."""
    own_columns: Sequence[str] = ()
    """The columns that the user added to the manifest, as those rows name them."""
    pending_files: Sequence[str] = ()
    """The file of each row that is not measured yet."""
    comparison: ReaderComparison | None = None


@dataclass(frozen=True)
class ReportRow:
    """One wall of one clip."""

    result: Result
    overlay: str | None = None
    """A picture's path, relative to the report, with forward slashes."""
    subject: str = ""
    visit: str = ""
    study_date: str = ""
    side: str = ""
    segment: str = ""
    """As the manifest names it, which may be a vessel that is not measured. The default is the result's."""
    angle: str = ""
    decision: str = ""
    """`accept`, `correct` or `reject`, once a reader has decided."""
    exclusion: str = ""
    """Why the value is not used, as clips.csv has it. Empty if it is used."""
    notice: str = ""
    """Why an earlier decision no longer holds."""
    diameters_used: bool = False

    @cached_property
    def site(self) -> str:
        return words.site_words(self.segment or self.result.segment, self.result.wall)

    @cached_property
    def tags(self) -> tuple[str, ...]:
        """The selections that the clip belongs to. The page's counts and its filters both follow from these."""
        result = self.result
        tags = [f"status:{result.status}", *(f"reason:{code}" for code in dict.fromkeys(result.reason_codes))]
        tags += ["unused", f"unused:{self.exclusion}"] if self.exclusion else ["used", f"used:{self.decision}"]
        tags += ["awaiting"] * (self.exclusion in _AWAITING_A_READER)
        return tuple(tags)

    @cached_property
    def procedure(self) -> Procedure:
        return procedure_of(self.result, self.diameters_used)

    @cached_property
    def rank(self) -> tuple[bool, int, float]:
        """Worst first, and clips that a reader has dealt with last."""
        return bool(self.decision), *worst_first(self.result.status, self.result.quality)

    @cached_property
    def script_text(self) -> str:
        """The row as the page's script reads it. Empty values are left out, which keeps a large report small."""
        result = self.result
        card = {
            "file": result.source,
            "subject": self.subject,
            "visit": self.visit,
            "date": self.study_date,
            "side": self.side,
            "site": self.site,
            "angle": self.angle,
            "status": result.status,
            "decision": self.decision,
            "exclusion": self.exclusion and words.exclusion_words(self.exclusion),
            "imt": result.imt_mean_mm and round(result.imt_mean_mm, 6),
            "bin": result.imt_mean_mm and int(bin_of(result.imt_mean_mm)),
            "quality": result.quality and round(result.quality, 2),
            "remarks": list(filter(None, (self.notice, *result.reasons, *result.diameter_reasons, *result.notes))),
            "tags": self.tags,
            "overlay": self.overlay and quote(self.overlay),
        }
        return script_json({name: value for name, value in card.items() if value not in (None, "")})


def script_json(value: object) -> str:
    """JSON in which no name can end the page's script element."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
