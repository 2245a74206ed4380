"""What the user decides before an analysis."""

import math
from dataclasses import dataclass

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.records import Record
from CIMTAnalysisLib.stages.roi.protocols import MANNHEIM, Protocol


@dataclass(frozen=True)
class Options(Record):
    spacing_mm: Spacing | None = None
    spacing_is_fallback: bool = False
    """Use `spacing_mm` only if the clip has no calibration of its own, as in a run over several files."""
    frame_rate_hz: float | None = None
    frames: tuple[int, ...] | None = None
    columns: tuple[float, float] | None = None
    """The ROI's left and right ends, in pixels."""
    protocol: Protocol = MANNHEIM
    models: str = "default"
    every_frame: bool = False
    blood_pressure_mmhg: tuple[float, float] | None = None
    """Systolic, then diastolic. Stiffness needs the distension, so a pressure switches `every_frame` on."""

    def __post_init__(self) -> None:
        if self.spacing_mm is not None and not all(0 < value < math.inf for value in self.spacing_mm):
            raise CimtError("The spacing must be a positive number of millimetres a pixel.", "options")
        if self.frame_rate_hz is not None and not 0 < self.frame_rate_hz < math.inf:
            raise CimtError("The frame rate must be a positive number of frames a second.", "options")
        if self.frames is not None and (not self.frames or min(self.frames) < 0):
            raise CimtError("Give at least one frame; frames are numbered from 0.", "options")
        if self.columns is not None and not 0 <= self.columns[0] < self.columns[1] < math.inf:
            raise CimtError("The columns must be X0:X1 with 0 <= X0 < X1.", "options")
        if self.blood_pressure_mmhg is not None:
            systolic, diastolic = self.blood_pressure_mmhg
            if not 20 <= diastolic < systolic <= 300:
                raise CimtError("Blood pressure must be 20 to 300 mmHg, systolic above diastolic.", "options")
            object.__setattr__(self, "every_frame", True)
