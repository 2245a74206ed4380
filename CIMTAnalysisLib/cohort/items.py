"""One clip as it stands: its row in the manifest, its measurement and the reader's decision."""

from dataclasses import dataclass, replace
from functools import cached_property

from CIMTAnalysisLib.cohort.manifest.entries import Entry
from CIMTAnalysisLib.cohort.standing import UNDECIDED, Standing
from CIMTAnalysisLib.cohort.storage.decisions import Action, Decision
from CIMTAnalysisLib.cohort.storage.measurements import Measurement
from CIMTAnalysisLib.cohort.storage.store import overlay_name
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Options, Result, Status
from CIMTAnalysisLib.pipeline.findings import refused

PENDING, OUTDATED = "pending", "outdated"
EXCLUSIONS = ("review", "refused", "rejected", OUTDATED, "not_cca", "duplicate", PENDING)
"""The reasons to leave a clip out of its subject's values."""
_ADDITIONS = ("every_frame", "blood_pressure_mmhg", "end_diastole")
"""The options that add to a result without changing its IMT, and so leave a decision standing."""
_DIAMETER_FIELDS = (
    "diameter_status", "diameter_reasons", "diameter_reason_codes", "lumen_diameter_mm",
    "interadventitial_diameter_mm", "distension_mm", "strain", "distensibility_per_kpa", "compliance_mm2_per_kpa",
    "beta", "beats", "tracked_frames", "lost_frames",
)  # fmt: skip


def with_additions(chosen: Options, current: Options) -> Options:
    """A reader's own options, with what the study asks for now in addition to the IMT."""
    return replace(chosen, **{name: getattr(current, name) for name in _ADDITIONS})


@dataclass(frozen=True, eq=False)
class Item:
    """One site of one clip, with all that is known about it. A change to any part makes a new item."""

    entry: Entry
    measurement: Measurement | None
    standing: Standing = UNDECIDED
    replayed: Measurement | None = None
    """The reader's corrections, measured again with options that were added since."""
    duplicate: bool = False

    @property
    def decision(self) -> Decision | None:
        """The reader's decision that holds."""
        return self.standing.decision

    @property
    def outdated(self) -> Decision | None:
        """The reader's latest decision, if it no longer holds."""
        return self.standing.outdated

    @property
    def waiting(self) -> str:
        """Why the clip needs a reader again before it is used. Empty if it does not."""
        return self.standing.reason if self.measurement and self.measurement.was_read else ""

    @cached_property
    def automatic(self) -> Result | None:
        """The software's latest result, without its curves."""
        return self.combined(None, self.measurement.summary) if self.measurement else None

    @cached_property
    def result(self) -> Result | None:
        """The result that counts, without its curves: the one that a reader approved, or else the automatic one."""
        latest = self.replayed or self.measurement
        return self.combined(self.decision.summary, latest.summary) if self.decision and latest else self.automatic

    @cached_property
    def lacks_additions(self) -> bool:
        """Whether diameters, stiffness or the phase of a still were asked for, or changed, after the decision."""
        then = self.decision and self.decision.options
        return bool(then and self.measurement and with_additions(then, self.measurement.options) != then)

    def combined(self, approved: Result | None, latest: Result) -> Result:
        """The approved contours and IMT, with whatever the latest measurement adds to them."""
        result = approved or latest
        if approved and self.lacks_additions:
            is_same = (latest.imt_mean_mm, latest.models_version) == (approved.imt_mean_mm, approved.models_version)
            result = (
                latest if is_same else replace(approved, **{name: getattr(latest, name) for name in _DIAMETER_FIELDS})
            )
        if self.entry.segment.is_measured or result.imt_mean_mm is None:
            return replace(result, source=self.entry.file)
        # The pipeline has looked for a CCA, and its number must not pass for another vessel's.
        kept = ("spacing_mm", "spacing_source", "scanner", "probe", "models", "models_version", "software_version")
        blank = Result(self.entry.file, Status.REFUSED, **{name: getattr(result, name) for name in kept})
        return refused(
            blank, CimtError("This clip is not of the CCA, the bulb or the ICA, so it is not measured.", "not_cca")
        )

    @property
    def headline(self) -> Result | Measurement | None:
        """The status, quality and IMT of `result`. For most clips they are known without building that."""
        return self.result if self.decision or not self.entry.segment.is_measured else self.measurement

    @property
    def status(self) -> str:
        return self.headline.status if self.headline else PENDING

    @property
    def imt_mean_mm(self) -> float | None:
        return self.headline.imt_mean_mm if self.headline else None

    @property
    def reasons(self) -> tuple[str, ...]:
        return self.result.reasons if self.result else ()

    @property
    def study_date(self) -> str:
        return self.entry.study_date or (self.measurement.study_date if self.measurement else "")

    @property
    def set_aside(self) -> bool:
        """Whether the clip stays out of its subject's values whatever a reader decides."""
        return self.duplicate or not self.entry.segment.is_measured

    @property
    def is_primary(self) -> bool:
        """Whether it is a CCA's far wall, and not a second copy of one."""
        return self.entry.site.is_primary and not self.duplicate

    @property
    def rejected(self) -> bool:
        return self.decision is not None and self.decision.action is Action.REJECT

    @cached_property
    def exclusion(self) -> str:
        """Why the clip stays out of its subject's values. Empty if it is used."""
        if self.set_aside:
            return "duplicate" if self.duplicate else "not_cca"
        if self.rejected:
            return "rejected"
        if self.waiting:
            return OUTDATED
        if not self.decision and self.status is not Status.MEASURED:
            return str(self.status)
        return "" if self.entry.subject else "no_subject"

    @property
    def diameters_used(self) -> bool:
        """Whether the clip's diameters and stiffness enter its subject's values. This never affects the IMT.

        A reader's acceptance lifts the doubts that the diameters share with the IMT, but not their own.
        """
        result = self.result
        if self.exclusion or not self.is_primary or result is None or result.diameter_status is Status.REFUSED:
            return False
        accepted = self.decision is not None and not result.diameter_reasons
        return accepted or (result.diameter_status or result.status) is Status.MEASURED

    @property
    def overlay(self) -> str | None:
        """The path of its picture within the cohort's folder."""
        if not (self.measurement and self.result and self.result.frames):
            return None
        return overlay_name((self.decision and self.decision.overlay) or self.measurement.key)
