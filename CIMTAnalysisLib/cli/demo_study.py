"""`cimt demo --study`: write a simulated trial as a laboratory would receive it, measure it, and compare the effect."""

from pathlib import Path

from PIL import Image
from tqdm import tqdm

from CIMTAnalysisLib.cohort import Request, run_cohort
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Protocol
from CIMTAnalysisLib.report import Row, write_csv
from CIMTAnalysisLib.report.html.groups import VisitSummaries
from CIMTAnalysisLib.simulation import study
from CIMTAnalysisLib.simulation.screen import TICK_MM

MANIFEST_FILE, SCANS_FOLDER, RESULTS_FOLDER = "manifest.csv", "scans", "results"


def run_study(folder: Path, protocol: Protocol | None, models: str | None) -> int:
    """Returns the exit status."""
    manifest = folder / MANIFEST_FILE
    if taken := [name for name in (MANIFEST_FILE, SCANS_FOLDER, RESULTS_FOLDER) if (folder / name).exists()]:
        raise CimtError(f"{folder / taken[0]} exists already. Choose a new folder with --out.", "output")
    scans = study.simulate_trial()
    rows = list(map(_manifest_row, scans))
    for scan, row in zip(tqdm(scans, "Simulating", unit="scan", disable=None, leave=False), rows, strict=True):
        (folder / row["file"]).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(scan.picture()).save(folder / row["file"], compress_level=1)
    write_csv(manifest, rows, rows[0].keys())
    print(f"Simulated {len(scans)} scans of {len({scan.subject for scan in scans})} subjects, listed in {manifest}.")

    cohort = run_cohort(Request(manifest, folder / RESULTS_FOLDER, protocol=protocol, models=models))
    by_arm = VisitSummaries(cohort.study_facts()).table("arm")
    effect = next((line.difference for line in by_arm.lines if line.difference), None)
    print(f"The change in IMT under {study.TREATED_ARM}, minus that under {study.CONTROL_ARM}:")
    print(f"  simulated  {study.EFFECT_MM:+.3f} mm")
    if effect and effect.interval:
        low_mm, high_mm = effect.interval
        print(f"  measured   {effect.mean:+.3f} mm (95% CI {low_mm:+.3f} to {high_mm:+.3f}; {effect.count} subjects)")
    else:
        print("  measured   not known, since too few scans could be used")
    print(f"Report: {folder / RESULTS_FOLDER / cohort.report_path.name}, with the tables beside it")
    return int(not (effect and effect.interval))


def _manifest_row(scan: study.TrialScan) -> Row:
    return {
        "file": f"{SCANS_FOLDER}/{scan.subject}/{scan.visit.replace(' ', '-')}-{scan.side}.png",
        "subject": scan.subject,
        "visit": scan.visit,
        "study_date": scan.study_date.isoformat(),
        "side": scan.side,
        "age": scan.age_years,
        "sex": scan.sex,
        "tick_mm": TICK_MM,
        "end_diastole": "yes",
        "arm": scan.arm,
    }
