"""Writes `cohort_0_1_0.zip`, the simulated study on which the migration is tested.

It must run with release 0.1.0 on the path: `PYTHONPATH=CHECKOUT_OF_0.1.0 python write_cohort_0_1_0.py`.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from CIMTAnalysisLib.simulation.dicom_writer import write_dicom

from CIMTAnalysisLib import __version__
from CIMTAnalysisLib.cohort import Request, Review, Side, run_cohort
from CIMTAnalysisLib.pipeline import Analyzer, Corrections, Interface, Pin, Protocol
from CIMTAnalysisLib.simulation import simulate_clip

SPACING_MM = (0.07, 0.07)
PLAIN = {"bulb_side": 0, "tilt_deg": 0, "vein": False, "plaque": False, "shadow": False, "lumen_mm": 6.0}
FILES = (
    "Quintina/accepted.dcm", "Quintina/corrected.dcm", "Quintina/rejected.dcm", "B/undone.dcm", "B/replaced.dcm",
    "B/drafted.dcm", "B/deleted.dcm", "B/LeftICA.dcm",
)  # fmt: skip


def write_scan(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = simulate_clip(seed, 1, (400, 360), SPACING_MM, ecg=False, imt_mm=0.5 + seed / 40, **PLAIN).clip.frames
    write_dicom(path, frames, SPACING_MM, jpeg_quality=60, tags={"StudyDate": "20240105"})


def pulled_down(case):
    frame = case.result.frames[0]
    x, y = frame.ma_px[len(frame.ma_px) // 2]
    return Corrections(pins=(Pin(frame.index, Interface.MA, (x, y + 5)),))


def write_study(folder):
    scans, out = folder / "scans", folder / "study"
    for seed, file in enumerate(FILES):
        write_scan(scans / file, seed)
    run_cohort(Request(scans, out, protocol=Protocol.parse("distal-1cm"), jobs=1))
    manifest = out / "manifest.csv"
    manifest.write_bytes(b"".join(line for line in manifest.read_bytes().splitlines(True) if b"deleted" not in line))
    cohort = run_cohort(Request(None, out, protocol=Protocol.parse("mannheim"), new_run=True, jobs=1))
    cohort.label(FILES[:1], side=Side.RIGHT)

    review = Review(cohort, "Ann", FILES[:6])
    review.accept(review.case.result)
    corrections = pulled_down(review.case)
    review.accept(Analyzer(review.case.read(), review.case.options).run(corrections), corrections)
    review.reject("out of plane")
    review.reject()
    review.undo()
    review.skip()
    review.accept(review.case.result)
    review.keep(review.case.options, pulled_down(review.case))
    audit = Review.audit(cohort, "Bo", count=1)
    audit.accept(audit.case.result)
    write_scan(scans / "B/replaced.dcm", 12)
    cohort = run_cohort(Request(None, out, jobs=1))
    # Two overlays are enough for the tests, and the others would double the archive's size.
    for overlay in set(out.glob("overlays/*")) - {out / cohort.items[file].overlay for file in FILES[:2]}:
        overlay.unlink()


if __name__ == "__main__":
    assert __version__ == "0.1.0"
    with TemporaryDirectory() as name:
        write_study(Path(name))
        shutil.make_archive(str(Path(__file__).with_name("cohort_0_1_0")), "zip", name)
