"""The score of one method on one case and task, which becomes a row of `cases.csv`."""

from dataclasses import dataclass, fields
from enum import StrEnum
from typing import NamedTuple

from CIMTAnalysisLib.evaluation.beats import Candidate
from CIMTAnalysisLib.pipeline import FrameSource, Status


class ScoredTask(StrEnum):
    FRAMES = "frames"
    ENDS_GIVEN = "ends_given"
    AUTOMATIC = "automatic"
    READER = "reader"
    """Another reader's or method's tracing or label is compared with the reference."""
    WITHIN_READER = "within_reader"
    BETWEEN_READERS = "between_readers"
    RESCAN = "rescan"


class ScoreSeries(NamedTuple):
    """Scores that agree in these fields are summed up together, in one column of the printed summary."""

    method: str
    task: ScoredTask
    group: str
    trained_on: bool

    @property
    def heading(self) -> tuple[str, ...]:
        """The lines of the column's heading. Some may be empty."""
        return self.method, self.task.replace("_", " "), self.group, "TRAINED ON THESE SUBJECTS" * self.trained_on


@dataclass(frozen=True)
class Score:
    """A field is None where the case's truth or the method's answer does not give it."""

    method: str
    task: ScoredTask
    case: str
    subject: str
    group: str = ""
    """An ECG style, a change made to the picture, or how a clip was read."""
    trained_on: bool = False
    models_version: str | None = None
    """None if the method is a reader and not a model set."""
    status: Status | None = None
    reason_codes: str = ""
    quality: float | None = None
    imt_mm: float | None = None
    reference_mm: float | None = None
    compared_mm: float | None = None
    """The length of wall over which `imt_mm` and `reference_mm` were measured."""
    right_wall: bool | None = None
    li_vertical_um: float | None = None
    li_polyline_um: float | None = None
    li_hausdorff_um: float | None = None
    ma_vertical_um: float | None = None
    ma_polyline_um: float | None = None
    ma_hausdorff_um: float | None = None
    beat_sd_um: float | None = None
    change_um: float | None = None
    """How far the IMT on a changed picture lies from the same method's IMT on the original."""
    bulb_in_view: bool | None = None
    bulb_found: bool | None = None
    bulb_error_mm: float | None = None
    roi_error_mm: float | None = None
    frame_source: FrameSource | None = None
    beats: int | None = None
    beats_found: int | None = None
    false_frames: int | None = None
    candidates: tuple[Candidate, ...] = ()

    @property
    def series(self) -> ScoreSeries:
        return ScoreSeries(self.method, self.task, self.group, self.trained_on)

    @property
    def error_um(self) -> float | None:
        return None if self.imt_mm is None or self.reference_mm is None else 1000 * (self.imt_mm - self.reference_mm)


SCORE_COLUMNS = tuple(field.name for field in fields(Score) if field.name != "candidates")
