"""Readers' values beside the software's, and how well the two agree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.report.readers.statistics import Interval, Moments, limits_of_agreement, percentile_interval

MIN_SUBJECTS_FOR_INTERVAL = 5
"""A bootstrap of fewer subjects has so few different draws that its interval is far too narrow."""


@dataclass(frozen=True)
class Reading:
    """The IMT that one reader, or the software, gave one clip of a cohort at one sitting."""

    clip: str
    subject: str
    visit: str
    side: str
    reader: str
    audit: bool
    value_mm: float
    from_scratch: bool = False
    sitting: str = ""
    """An audit's seed and round; empty for ordinary review."""


class LaboratoryReading(NamedTuple):
    """One row of a table of readings."""

    file: str
    imt_mm: float
    reader: str = ""
    wall: str = "far"
    subject: str = ""
    """Needed only where no manifest says whose clip it is."""


class MeasuredClip(NamedTuple):
    """The software's value for one wall of one clip."""

    file: str
    subject: str
    imt_mm: float
    segment: str = "cca"
    wall: str = "far"


@dataclass(frozen=True)
class Agreement:
    """A difference is the software's value minus the reader's. A figure is None where the data do not define it."""

    clip_count: int
    subject_count: int
    bias_mm: float
    bias_interval_mm: Interval | None
    limits_mm: Interval | None
    icc: float | None
    icc_interval: Interval | None


def agreement_of(software_mm: Floats, reader_mm: Floats, subjects: Sequence[str]) -> Agreement:
    differences_mm, icc = software_mm - reader_mm, float(Moments.of(software_mm, reader_mm).icc())
    draws = Moments.of(software_mm, reader_mm, subjects) if len(set(subjects)) >= MIN_SUBJECTS_FOR_INTERVAL else None
    return Agreement(
        len(subjects),
        len(set(subjects)),
        float(differences_mm.mean()),
        percentile_interval(draws.mean_x - draws.mean_y) if draws else None,
        limits_of_agreement(differences_mm) if len(subjects) > 1 else None,
        icc if math.isfinite(icc) else None,
        percentile_interval(draws.icc()) if draws else None,
    )
