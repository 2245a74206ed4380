"""One clip as it stands: its row in the manifest, its measurement and the reader's decision."""

from dataclasses import dataclass
from functools import cached_property

from CIMTAnalysisLib.cohort.manifest.entries import Entry, Segment
from CIMTAnalysisLib.cohort.storage.decisions import Action, Decision
from CIMTAnalysisLib.cohort.storage.measurements import Measurement
from CIMTAnalysisLib.cohort.storage.store import overlay_name
from CIMTAnalysisLib.pipeline import Result, Status

PENDING = "pending"
EXCLUSIONS = ("review", "refused", "rejected", "outdated", "not_cca", "duplicate", PENDING)


@dataclass(frozen=True, eq=False)
class Item:
    """One row of the manifest with all that is known about its clip. A change to any part makes a new item."""

    entry: Entry
    measurement: Measurement | None
    decision: Decision | None = None
    outdated: Decision | None = None
    """The last decision, if it was about other contours than the clip has now."""
    replayed: Measurement | None = None
    """The reader's corrections, measured again with options that were added since."""
    duplicate: bool = False

    @cached_property
    def result(self) -> Result | None:
        """The corrected result if there is one. It may lack its curves."""
        if self.replayed:
            return self.replayed.summary
        if self.decision and self.decision.result:
            return self.decision.result
        return self.measurement.summary if self.measurement else None

    @property
    def automatic(self) -> Result | None:
        return self.measurement.summary if self.measurement else None

    @property
    def status(self) -> str:
        return self.result.status if self.result else PENDING

    @property
    def imt_mean_mm(self) -> float | None:
        return self.result.imt_mean_mm if self.result else None

    @property
    def reasons(self) -> tuple[str, ...]:
        return self.result.reasons if self.result else ()

    @property
    def study_date(self) -> str:
        return self.measurement.study_date if self.measurement else ""

    @property
    def set_aside(self) -> bool:
        return self.duplicate or self.entry.segment is not Segment.CCA

    @property
    def rejected(self) -> bool:
        return self.decision is not None and self.decision.action is Action.REJECT

    @property
    def disputed(self) -> bool:
        """A reader rejected or corrected this same picture, and nobody has seen its new contours."""
        outdated, measurement = self.outdated, self.measurement
        return bool(
            outdated and measurement and outdated.pixels == measurement.pixels and outdated.action is not Action.ACCEPT
        )

    @cached_property
    def exclusion(self) -> str:
        """Why the clip stays out of its subject's values; empty if it is used."""
        if self.set_aside:
            return "duplicate" if self.duplicate else "not_cca"
        if self.disputed:
            return "outdated"
        if self.rejected:
            return "rejected"
        return "" if self.decision or self.status is Status.MEASURED else str(self.status)

    @property
    def diameters_used(self) -> bool:
        """Whether the clip's diameters and stiffness enter its subject's values. This never affects the IMT.

        A reader's acceptance lifts the doubts that the diameters share with the IMT, but not their own.
        """
        result = self.result
        if self.exclusion or result is None or result.diameter_status is Status.REFUSED:
            return False
        accepted = self.decision is not None and not result.diameter_reasons
        return accepted or (result.diameter_status or result.status) is Status.MEASURED

    @property
    def overlay(self) -> str | None:
        """A path within the cohort's folder."""
        if not (self.measurement and self.result and self.result.frames):
            return None
        return overlay_name(self.decision.id if self.decision and self.decision.result else self.measurement.key)
