"""A table of readings against the software's values: the figures, the adjustment, and both in words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.report.files import write_atomically, write_csv
from CIMTAnalysisLib.report.readers.adjustment import FOLDS, MIN_SUBJECTS, Adjustment, fit_adjustment
from CIMTAnalysisLib.report.readers.agreement import Agreement, LaboratoryReading, MeasuredClip, agreement_of
from CIMTAnalysisLib.report.readers.plot import bland_altman_svg
from CIMTAnalysisLib.report.readers.statistics import Interval

READER_FILES = TABLE_FILE, PLOT_FILE = "readers.csv", "readers.svg"
_SEGMENT_NAMES = {"cca": "common carotid artery", "bulb": "carotid bulb", "ica": "internal carotid artery"}


@dataclass(frozen=True, eq=False)
class ReaderComparison:
    """The comparison at one site. Where a clip was read more than once, the mean of its readings is compared."""

    segment: str
    wall: str
    agreement: Agreement
    by_reader: Mapping[str, Agreement]
    """Empty unless the table names more than one reader."""
    adjustment: Adjustment | None
    """None if there are too few subjects."""
    unpaired_count: int
    """The readings that were not compared."""
    software_mm: Floats = field(repr=False)
    reader_mm: Floats = field(repr=False)

    def adjusted_mm(self, imt_mm: float | None, segment: str = "cca", wall: str = "far") -> float | None:
        """An IMT on the readers' scale. None at any other site, since a reader's habit differs from site to site."""
        if imt_mm is None or self.adjustment is None or (segment, wall) != (self.segment, self.wall):
            return None
        return self.adjustment.offset_mm + self.adjustment.slope * imt_mm

    def plot_svg(self) -> str:
        return bland_altman_svg(self.software_mm, self.reader_mm, self.agreement)

    def sentences(self) -> list[str]:
        """The comparison and the adjustment, for the methods of a paper."""
        agreement, site = (
            self.agreement,
            f"the {self.wall} wall of the {_SEGMENT_NAMES.get(self.segment, self.segment)}",
        )
        sentences = [
            f"The software's IMT of {site} was compared with the laboratory's readings in "
            f"{_counted(agreement.clip_count, 'clip')} of {_counted(agreement.subject_count, 'subject')}.",
            "The bias (software minus readers) was "
            f"{agreement.bias_mm:.3f} mm{_interval(agreement.bias_interval_mm, 3)}.",
        ]
        if agreement.limits_mm:
            sentences.append("The 95% limits of agreement were {:.3f} to {:.3f} mm.".format(*agreement.limits_mm))
        if agreement.icc is not None:
            sentences.append(
                "The intraclass correlation (two-way random effects, absolute agreement, single measurement) was "
                f"{agreement.icc:.2f}{_interval(agreement.icc_interval, 2)}."
            )
        if self.unpaired_count:
            sentences.append(
                f"The comparison left out {_counted(self.unpaired_count, 'reading')} for which the software had no "
                "usable value at that site."
            )
        return sentences + self._adjustment_sentences()

    def rows(self) -> list[dict[str, object]]:
        """A row for all readers together, which has an empty `reader` and holds the adjustment, then one for each."""
        rows: list[dict[str, object]] = []
        for reader, one in {"": self.agreement, **self.by_reader}.items():
            row: dict[str, object] = {"reader": reader, "segment": self.segment, "wall": self.wall}
            row |= {"clips": one.clip_count, "subjects": one.subject_count, "bias_mm": one.bias_mm}
            row["bias_low_mm"], row["bias_high_mm"] = one.bias_interval_mm or (None, None)
            row["lower_limit_mm"], row["upper_limit_mm"] = one.limits_mm or (None, None)
            row["icc"] = one.icc
            row["icc_low"], row["icc_high"] = one.icc_interval or (None, None)
            for name in Adjustment.__dataclass_fields__:
                row[name] = None if reader or self.adjustment is None else getattr(self.adjustment, name)
            rows.append(row)
        return rows

    def write(self, folder: Path) -> None:
        rows = self.rows()
        write_csv(folder / TABLE_FILE, rows, rows[0].keys())
        write_atomically(folder / PLOT_FILE, self.plot_svg().encode())

    def _adjustment_sentences(self) -> list[str]:
        if (fit := self.adjustment) is None:
            return [f"No adjustment was fitted, because that takes readings of at least {MIN_SUBJECTS} subjects."]
        offset = f"{'+' if fit.offset_mm >= 0 else '-'} {abs(fit.offset_mm):.3f} mm"
        line = (
            f"IMT {offset}; the data did not support a slope" if fit.slope == 1 else f"{fit.slope:.3f} x IMT {offset}"
        )
        sentences = [
            f"The adjusted IMT was calculated as {line}.",
            f"On subjects left out of the fit ({FOLDS}-fold cross-validation), its mean absolute difference from the "
            f"readings was {fit.left_out_error_mm:.3f} mm. Without adjustment it was {fit.unadjusted_error_mm:.3f} mm.",
        ]
        if fit.outlier_count:
            sentences.append(
                f"The fit ignored {_counted(fit.outlier_count, 'clip')} with an outlying difference; "
                "all clips counted in the other figures."
            )
        return sentences


def compare_with_readers(
    readings: Sequence[LaboratoryReading], clips: Iterable[MeasuredClip]
) -> ReaderComparison | None:
    """Compare at the site that has the most readings. Returns None if no reading is of any of the clips.

    Of several clips with the same file and wall, the last is used.
    """
    by_name = {(clip.file, clip.wall): clip for clip in clips}
    pairs = [(clip, reading) for reading in readings if (clip := by_name.get((reading.file, reading.wall)))]
    if not pairs:
        return None
    ((site, _),) = Counter((clip.segment, clip.wall) for clip, _ in pairs).most_common(1)
    pairs = [(clip, reading) for clip, reading in pairs if (clip.segment, clip.wall) == site]
    readers = sorted({reading.reader for _, reading in pairs} - {""})
    by_reader = {
        reader: agreement_of(*_per_clip(pair for pair in pairs if pair[1].reader == reader))
        for reader in (readers if len(readers) > 1 else ())
    }
    values = _per_clip(pairs)
    unpaired_count = len(readings) - len(pairs)
    return ReaderComparison(
        *site, agreement_of(*values), by_reader, fit_adjustment(*values), unpaired_count, *values[:2]
    )


def _per_clip(pairs: Iterable[tuple[MeasuredClip, LaboratoryReading]]) -> tuple[Floats, Floats, list[str]]:
    """For each clip, the software's value, the mean of its readings and its subject."""
    readings_mm = defaultdict(list)
    for clip, reading in pairs:
        readings_mm[clip].append(reading.imt_mm)
    software_mm, reader_mm = np.array([(clip.imt_mm, np.mean(values)) for clip, values in readings_mm.items()]).T
    return software_mm, reader_mm, [clip.subject for clip in readings_mm]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _interval(interval: Interval | None, digits: int) -> str:
    return f" (95% CI {interval[0]:.{digits}f} to {interval[1]:.{digits}f})" if interval else ""
