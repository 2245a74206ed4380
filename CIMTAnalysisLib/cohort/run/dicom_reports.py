"""A DICOM measurement report for each site of a study's DICOM clips."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from CIMTAnalysisLib.cohort.study import Cohort
from CIMTAnalysisLib.errors import CimtError


def write_dicom_reports(cohort: Cohort, folder: Path, say: Callable[[str], None], tick: Callable[[], None]) -> None:
    """Bring the folder's reports up to date. A clip that was rejected, or waits for a reader again, loses its own."""
    from CIMTAnalysisLib.report.dicom_sr import ReaderDecision, write_dicom_sr

    count = 0
    for item in cohort.items.values():
        tick()
        if item.set_aside or not (item.measurement and item.measurement.was_read and (result := cohort.result(item))):
            continue
        decision = ReaderDecision(item.decision.action, item.decision.reader) if item.decision else None
        result, path = (
            replace(result, imt_mean_mm=None) if item.waiting else result,
            cohort.locator.path(item.entry.file),
        )
        try:
            # The decision log is the record, so a correction that it no longer holds is replaced.
            count += bool(
                write_dicom_sr(folder, result, path, side=item.entry.side, decision=decision, replace_correction=True)
            )
        except CimtError as error:
            if error.code == "output":
                raise
            say(f"{item.entry.name} has no DICOM SR. {error}")
    say(f"DICOM measurement reports: {count}, in {folder}. They name their patients.")
