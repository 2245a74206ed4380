"""Small studies on disk, and cohort folders with chosen values that need no measuring."""

import csv
from dataclasses import replace
from functools import cache

from support.dicom_writer import write_dicom

from CIMTAnalysisLib.cohort import Cohort, Request, run_cohort
from CIMTAnalysisLib.cohort.manifest.spreadsheet import COLUMNS
from CIMTAnalysisLib.cohort.storage.folder import StudySettings
from CIMTAnalysisLib.cohort.storage.measurements import Measurement, Outcome, contour_digest, summary_of
from CIMTAnalysisLib.cohort.storage.store import MeasurementStore
from CIMTAnalysisLib.pipeline import FrameResult, FrameSource, Options, Result, SpacingSource, Status
from CIMTAnalysisLib.report import write_csv
from CIMTAnalysisLib.simulation import simulate_clip

SPACING_MM = (0.07, 0.07)
PLAIN = {"bulb_side": 0, "tilt_deg": 0, "vein": False, "plaque": False, "shadow": False, "lumen_mm": 6.0}


@cache
def scan(imt_mm=0.7):
    """A still of a plain, straight artery."""
    return simulate_clip(3, 1, (560, 480), SPACING_MM, ecg=False, imt_mm=imt_mm, **PLAIN)


def write_scan(path, imt_mm=0.7, frames=None, spacing_mm=SPACING_MM, **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_dicom(path, scan(imt_mm).clip.frames if frames is None else frames, spacing_mm, tags=tags)


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def result_of(file, imt_mm, status="measured", **fields):
    """A level wall of the given thickness, in three frames; a refusal if there is none."""
    doubt = {} if status == "measured" else {"reasons": ("The wall is faint.",), "reason_codes": ("faint_wall",)}
    if imt_mm is None:
        return Result(file, Status.REFUSED, ("The picture has no calibration.",), ("uncalibrated",))
    li_px, ma_px = (tuple((float(x), y) for x in range(100, 260, 20)) for y in (300.0, 300 + imt_mm / SPACING_MM[1]))
    thickness = dict.fromkeys(("imt_mean_mm", "imt_vertical_mm", "imt_max_mm", "imt_min_mm"), imt_mm)
    shared = thickness | {"imt_sd_mm": 0.0, "length_mm": 10.0, "quality": fields.pop("quality", 0.9)}
    frame = FrameResult(0, None, (100, 280, 240, 330), li_px, ma_px, (imt_mm,) * 8, (True,) * 8, **shared)
    usual = {
        "frames": tuple(replace(frame, index=index) for index in (10, 40, 70)),
        "imt_mean_max_mm": imt_mm + 0.1,
        "spacing_mm": SPACING_MM,
        "spacing_source": SpacingSource.HEADER,
        "frame_source": FrameSource.ECG_TRACE,
        "on_protocol": True,
        "offset_mm": 5.0,
        "models": "default",
        "models_version": "0123456789ab",
    }
    return Result(file, Status(status), **shared | usual | doubt | fields)


def fabricate(folder, clips, percentiles=False):
    """A cohort from dicts of manifest cells, `study_date`, and the arguments of `result_of`."""
    folder.mkdir(exist_ok=True)
    clips = [{"file": f"{number}.dcm", "subject": "A"} | clip for number, clip in enumerate(clips)]
    write_csv(folder / "manifest.csv", clips, COLUMNS)
    StudySettings(str(folder), str(folder), str(folder / "manifest.csv"), False, percentiles=percentiles).save()
    store = MeasurementStore(folder)
    store.plan({clip["file"]: str(number) for number, clip in enumerate(clips)})
    for number, clip in enumerate(clips):
        result = result_of(clip["file"], **{key: clip[key] for key in clip.keys() - {*COLUMNS, "study_date"}})
        pixels, date = f"pixels {number}", clip.get("study_date", "")
        summary = summary_of(result)
        store.save(
            Outcome(Measurement(str(number), summary, Options(), pixels, contour_digest(result, pixels), date), result)
        )
    cohort = Cohort(folder)
    cohort.publish()
    return cohort


def repeat_clip(folder, original, count):
    """The folder of a cohort whose rows all link to one file. It is measured once, yet each row counts apart."""
    folder.mkdir()
    rows = [{"file": f"{n}.dcm", "subject": f"P{n // 4:05d}", "side": ("left", "right")[n % 2]} for n in range(count)]
    for number, row in enumerate(rows):
        if number % 1000:  # Windows allows 1,023 links to a file.
            (folder / row["file"]).hardlink_to(folder / rows[number - number % 1000]["file"])
        else:
            (folder / row["file"]).write_bytes(original.read_bytes())
    write_csv(folder / "list.csv", rows[:1], list(rows[0]))
    cohort = run_cohort(Request(folder / "list.csv", folder / "study"))
    (item,) = cohort.items.values()
    result, overlay = cohort.result(item), (cohort.folder / item.overlay).read_bytes()
    write_csv(folder / "list.csv", rows, list(rows[0]))
    cohort.store.plan({row["file"]: row["file"] for row in rows})
    for row in rows:
        file, summary = row["file"], replace(item.measurement.summary, source=row["file"])
        measurement = replace(item.measurement, key=file, summary=summary, instance="")
        cohort.store.save(Outcome(measurement, replace(result, source=file), overlay))
    Cohort(cohort.folder).publish()
    return cohort.folder
