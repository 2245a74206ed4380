"""One clip, as a reader opens it."""

from dataclasses import dataclass, replace
from pathlib import Path

from CIMTAnalysisLib.clip import Clip, read_clip
from CIMTAnalysisLib.cohort.items import Item
from CIMTAnalysisLib.cohort.storage.measurements import Measurement, pixel_digest
from CIMTAnalysisLib.cohort.study import Cohort
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import NO_CORRECTIONS, Corrections, Options, Protocol, Result


@dataclass(frozen=True)
class Case:
    """All that opening one clip takes."""

    title: str
    """The only name to show: in an audit it tells nothing."""
    file: str
    path: Path
    options: Options
    corrections: Corrections
    result: Result | None
    """None when tracing from scratch; `corrections.frames` then names the frames."""
    measurement: Measurement
    blind: bool = False

    def read(self) -> Clip:
        clip = read_clip(self.path)
        if pixel_digest(clip) != self.measurement.pixels:
            raise CimtError("The file has changed since it was measured. Run the cohort again.", "changed")
        return replace(clip, source=self.title)

    def like(self, baseline: "Case") -> Options:
        """Options that measure the stretch of wall which the baseline did."""
        result = baseline.result
        if result is None or result.offset_mm is None or result.length_mm is None:
            raise CimtError(
                "The baseline has no offset, since no bulb is marked on it. Place its bulb first.", "no_bulb"
            )
        protocol = Protocol.parse(f"{max(result.offset_mm, 0.0):.1f}:{result.length_mm:.1f}")
        return replace(self.options, protocol=protocol)


def case_of(cohort: Cohort, item: Item) -> Case:
    """The clip with its reader's corrections. Outdated ones are offered again if the picture is the same."""
    entry, measurement = item.entry, item.measurement
    if measurement is None or not measurement.pixels:
        raise CimtError(f"{entry.file} cannot be opened. {' '.join(item.reasons) or 'Measure it first.'}", "cohort")
    options, result = replace(measurement.options, models=cohort.settings.models), cohort.result(item)
    earlier = item.decision or item.outdated
    corrections = earlier.corrections if earlier and earlier.pixels == measurement.pixels else None
    if item.decision and (chosen := item.decision.options):
        options = replace(
            chosen,
            models=options.models,
            every_frame=options.every_frame,
            blood_pressure_mmhg=options.blood_pressure_mmhg,
        )
    title = ", ".join(filter(None, [entry.subject, entry.visit and f"visit {entry.visit}", entry.side]))
    title = entry.file if title == entry.file else f"{title}: {entry.file}"
    path = cohort.locator.path(entry.file)
    return Case(title, entry.file, path, options, corrections or NO_CORRECTIONS, result, measurement)
