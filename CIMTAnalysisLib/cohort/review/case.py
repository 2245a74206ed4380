"""One clip, as a reader opens it."""

from dataclasses import dataclass, replace
from pathlib import Path

from CIMTAnalysisLib.clip import Clip, read_clip
from CIMTAnalysisLib.cohort.items import Item, with_additions
from CIMTAnalysisLib.cohort.manifest.entries import Entry
from CIMTAnalysisLib.cohort.storage.decisions import Decision
from CIMTAnalysisLib.cohort.storage.fingerprints import Fingerprint, content_of
from CIMTAnalysisLib.cohort.storage.measurements import Measurement
from CIMTAnalysisLib.cohort.study import Cohort
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import NO_CORRECTIONS, Corrections, Options, Protocol, Result


@dataclass(frozen=True)
class Case:
    """All that it takes to show one clip to a reader."""

    title: str
    """The only name to show. In an audit it does not identify the clip."""
    entry: Entry
    path: Path
    options: Options
    corrections: Corrections
    result: Result | None
    """None when tracing from scratch; `corrections.frames` then names the frames."""
    measurement: Measurement
    decision: Decision | None = None
    """The earlier decision that still holds, if any."""
    notice: str = ""
    """Why the clip needs a reader again, if an earlier decision no longer holds."""
    blind: bool = False

    @property
    def file(self) -> str:
        return self.entry.file

    def read(self) -> Clip:
        """The clip's frames. Raises `CimtError` if the file no longer holds the picture that was measured."""
        clip, measured = read_clip(self.path), self.measurement.picture
        if not (Fingerprint.of(clip).is_same(measured) or content_of(self.path) == measured.content):
            raise CimtError("The file has changed since it was measured. Run the cohort again.", "changed")
        return replace(clip, source=self.title)

    def like(self, baseline: "Case") -> Options:
        """Options that measure the same stretch of wall as the baseline."""
        result = baseline.result
        if result is None or result.offset_mm is None or result.length_mm is None:
            raise CimtError(
                "The baseline has no offset, since no bulb is marked on it. Place its bulb first.", "no_bulb"
            )
        protocol = Protocol.parse(f"{max(result.offset_mm, 0.0):.1f}:{result.length_mm:.1f}")
        return replace(self.options, protocol=protocol)


def case_of(cohort: Cohort, item: Item) -> Case:
    """The clip with its reader's corrections. Those of an outdated decision are offered again if they still fit."""
    entry, measurement, decision = item.entry, item.measurement, item.decision
    if measurement is None or not measurement.was_read:
        raise CimtError(f"{entry.file} cannot be opened. {' '.join(item.reasons) or 'Measure it first.'}", "cohort")
    options = measurement.options
    if decision and decision.options:
        options = with_additions(decision.options, options)
    earlier, picture = decision or item.outdated, measurement.picture
    fits = (
        earlier
        and earlier.site.segment is entry.segment
        and earlier.picture.shape in ((), picture.shape)
        and earlier.picture.resembles(picture)
    )
    title = ", ".join(filter(None, [entry.subject, entry.visit and f"visit {entry.visit}", entry.side]))
    site = "" if entry.site.is_primary else f" ({entry.segment}, {entry.wall} wall)"
    return Case(
        title=(entry.file if title in ("", entry.file) else f"{title}: {entry.file}") + site,
        entry=entry,
        path=cohort.locator.path(entry.file),
        options=replace(options, models=cohort.models),
        corrections=(earlier and fits and earlier.corrections) or NO_CORRECTIONS,
        result=cohort.result(item),
        measurement=measurement,
        decision=decision,
        notice=item.waiting,
    )
