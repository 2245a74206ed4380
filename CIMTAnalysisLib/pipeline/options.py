"""What the user decides before an analysis."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from os import fspath
from typing import Any

import numpy as np

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.records import Record
from CIMTAnalysisLib.stages.roi.protocols import MANNHEIM, Protocol
from CIMTAnalysisLib.stages.roi.segments import LENGTH_MM
from CIMTAnalysisLib.stages.sites import Segment, Wall


@dataclass(frozen=True)
class Options(Record):
    """How a clip is to be measured. The fields are the keywords of `analyze`, which describes them.

    Examples
    --------
    >>> Options(spacing_mm=(0.06, 0.06), protocol=Protocol.parse("distal-1cm"))
    """

    spacing_mm: Spacing | None = None
    spacing_is_fallback: bool = False
    """Use `spacing_mm` and `tick_mm` only if the clip has no calibration of its own, as in a run over several files."""
    frame_rate_hz: float | None = None
    frames: tuple[int, ...] | None = None
    columns: tuple[float, float] | None = None
    protocol: Protocol = MANNHEIM
    models: str = "default"
    every_frame: bool = False
    blood_pressure_mmhg: tuple[float, float] | None = None
    """Systolic, then diastolic. Stiffness needs the distension, so a pressure switches `every_frame` on."""
    tick_mm: float | None = None
    end_diastole: bool = False
    age_years: float | None = None
    segment: Segment = Segment.CCA
    wall: Wall = Wall.FAR

    def __post_init__(self) -> None:
        for name in ("segment", "wall"):
            object.__setattr__(self, name, _converted(name, getattr(self, name)))
        if self.tick_mm is not None and not 0 < self.tick_mm <= 50:
            raise CimtError("The length of a tick must be a positive number of millimetres, at most 50.", "options")
        if self.age_years is not None and not 0 <= self.age_years <= 130:
            raise CimtError("The age must be 0 to 130 years.", "options")
        if self.spacing_mm is not None and not all(0 < value < math.inf for value in self.spacing_mm):
            raise CimtError("The spacing must be a positive number of millimetres per pixel.", "options")
        if self.frame_rate_hz is not None and not 0 < self.frame_rate_hz < math.inf:
            raise CimtError("The frame rate must be a positive number of frames per second.", "options")
        if self.frames is not None and (not self.frames or min(self.frames) < 0):
            raise CimtError("Give at least one frame; frames are numbered from 0.", "options")
        if self.columns is not None and not 0 <= self.columns[0] < self.columns[1] < math.inf:
            raise CimtError("The columns must be X0:X1 with 0 <= X0 < X1.", "options")
        if self.blood_pressure_mmhg is not None:
            systolic, diastolic = self.blood_pressure_mmhg
            if not 20 <= diastolic < systolic <= 300:
                raise CimtError("Blood pressure must be 20 to 300 mmHg, systolic above diastolic.", "options")
            object.__setattr__(self, "every_frame", True)

    @property
    def site_protocol(self) -> Protocol:
        """`protocol` concerns the common carotid artery. The other segments each have one definition."""
        return self.protocol if self.segment is Segment.CCA else Protocol(self.segment.value, 0.0, LENGTH_MM)


def _pair(values: Any) -> tuple[float, float]:
    first, second = map(float, values)
    return first, second


_FORMS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "spacing_mm": (lambda values: _pair(np.broadcast_to(values, 2)), "one number, or two as (x, y)"),
    "frame_rate_hz": (float, "a number"),
    "tick_mm": (float, "a number"),
    "age_years": (float, "a number"),
    "segment": (lambda name: Segment(str(name).lower()), "cca, bulb or ica"),
    "wall": (lambda name: Wall(str(name).lower()), "far or near"),
    "frames": (lambda values: tuple(map(int, np.ravel(values))), "a list of frame numbers"),
    "columns": (_pair, "two numbers, as (x0, x1)"),
    "blood_pressure_mmhg": (_pair, "two numbers, as (systolic, diastolic)"),
}


def _converted(name: str, value: Any) -> Any:
    convert, form = _FORMS[name]
    try:
        return convert(value)
    except (TypeError, ValueError):
        raise CimtError(f"{name} must be {form}.", "options") from None


def make_options(spacing_mm: float | Sequence[float] | None = None, **options: Any) -> Options:
    """Options from values as people write them, such as one number for the spacing or the name of a protocol."""
    options["spacing_mm"] = spacing_mm
    options = {name: value for name, value in options.items() if value is not None}
    if unknown := sorted(options.keys() - {field.name for field in fields(Options)}):
        raise CimtError(f"There is no option '{unknown[0]}'. Check its spelling.", "options")
    options = {name: _converted(name, value) if name in _FORMS else value for name, value in options.items()}
    if isinstance(options.get("protocol"), str):
        options["protocol"] = Protocol.parse(options["protocol"])
    if "models" in options:
        options["models"] = fspath(options["models"])
    return Options(**options)
