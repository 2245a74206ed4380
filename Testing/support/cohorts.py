"""Small studies on disk, and cohort folders with chosen values that need no measuring."""

import csv
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from unittest.mock import ANY, patch

import cv2
import numpy as np
from support.dicom_writer import write_dicom

from CIMTAnalysisLib.cohort import Cohort, Request, run_cohort
from CIMTAnalysisLib.cohort.manifest.spreadsheet import COLUMNS
from CIMTAnalysisLib.cohort.run import runner, task
from CIMTAnalysisLib.cohort.run.pools import WorkerPool
from CIMTAnalysisLib.cohort.storage.fingerprints import Fingerprint
from CIMTAnalysisLib.cohort.storage.folder import StudySettings
from CIMTAnalysisLib.cohort.storage.measurements import Measurement, Outcome
from CIMTAnalysisLib.cohort.storage.names import code_of
from CIMTAnalysisLib.cohort.storage.store import MeasurementStore, plan_name
from CIMTAnalysisLib.pipeline import FrameResult, FrameSource, Options, Result, Segment, SpacingSource, Status, Wall
from CIMTAnalysisLib.report import write_csv
from CIMTAnalysisLib.simulation import simulate_clip
from CIMTAnalysisLib.stages.models import load_models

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


def fabricate(folder, clips, percentiles=False, own_columns=()):
    """A cohort from dicts of manifest cells and arguments of `result_of`. `own_columns` names further cells."""
    folder.mkdir(exist_ok=True)
    clips = [{"file": f"{number}.dcm", "subject": "A"} | clip for number, clip in enumerate(clips)]
    write_csv(folder / "manifest.csv", clips, (*COLUMNS, *own_columns))
    StudySettings(str(folder), str(folder), str(folder / "manifest.csv"), False, percentiles=percentiles).save()
    store, plan = MeasurementStore(folder), {}
    for number, clip in enumerate(clips):
        segment = Segment(clip["segment"]) if clip.get("segment") in tuple(Segment) else Segment.CCA
        site = {"segment": segment, "wall": Wall(clip.get("wall", "far"))}
        result = result_of(clip["file"], **{key: clip[key] for key in clip.keys() - {*COLUMNS, *own_columns}})
        result, picture = replace(result, **site), Fingerprint(f"content {clip['file']}", f"pixels {clip['file']}")
        store.save(Outcome(Measurement.of(str(number), result, Options(**site), picture), result))
        plan[plan_name(clip["file"], **site)] = str(number)
    store.plan(plan)
    cohort = Cohort(folder)
    cohort.publish()
    return cohort


def repeat_clip(folder, original, count):
    """The folder of a cohort whose rows all link to one file. It is measured once, yet each row counts apart.

    Each row is given a made-up fingerprint, so from here on every file passes for unchanged in this process.
    """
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
    cohort.store.plan({code_of(row["file"]): str(number) for number, row in enumerate(rows)})
    for number in range(count):
        picture = Fingerprint(f"content {number}", f"pixels {number}")
        measurement = replace(item.measurement, key=str(number), picture=picture, instance="")
        cohort.store.save(Outcome(measurement, result, overlay))
    Cohort(cohort.folder).publish()
    patch("CIMTAnalysisLib.cohort.review.case.content_of", return_value=ANY).start()
    return cohort.folder


def labelled_picture(number, banner=True):
    """A small picture of speckle with a banner, which `ReadingTheLabel` measures as `labelled_mm(number)`."""
    noise = np.random.default_rng(number).integers(0, 255, (40, 40), np.uint8)
    picture = cv2.resize(noise, (120, 120), interpolation=cv2.INTER_LINEAR)
    picture[:12], picture[-16:] = 0, number
    if banner:
        cv2.putText(picture, "A NAME", (4, 10), cv2.FONT_HERSHEY_PLAIN, 0.8, 255)
    return picture[None]


def labelled_mm(number):
    return 0.5 + number / 200


class ReadingTheLabel:
    """Stands in for the pipeline in tests of the bookkeeping, so that a run takes milliseconds.

    Another site, protocol, spacing or model set gives another value, as it would in the pipeline.
    """

    def __init__(self, clip, options):
        self.clip, self.options = clip, options

    def for_site(self, segment, wall):
        return ReadingTheLabel(self.clip, replace(self.options, segment=segment, wall=wall))

    def run(self, _corrections):
        options, models = self.options, load_models(self.options.models)
        typed = None if options.spacing_is_fallback and self.clip.regions else options.spacing_mm
        spacing_mm = typed or self.clip.spacing_mm or SPACING_MM
        imt_mm = labelled_mm(round(self.clip.frames[0, -8:].mean())) * spacing_mm[1] / SPACING_MM[1]
        imt_mm += 0.001 * (options.protocol.name != "mannheim") + 0.002 * (models.name != "default")
        imt_mm += 0.1 * (options.segment != "cca") + 0.2 * (options.wall == "near")
        provenance = {"protocol": options.protocol.name, "models": models.name, "models_version": models.version}
        return result_of(
            self.clip.source,
            round(imt_mm, 4),
            spacing_mm=spacing_mm,
            segment=options.segment,
            wall=options.wall,
            **provenance,
        )


def measure_labels(monkeypatch):
    """Makes runs measure with `ReadingTheLabel`, in this process."""

    def submit(tasks):
        future = Future()
        future.set_result(task.measure(tasks))
        return future

    monkeypatch.setattr(runner, "local_pool", lambda _jobs: nullcontext(WorkerPool(submit, 1000)))
    monkeypatch.setattr(task, "Analyzer", ReadingTheLabel)
    monkeypatch.setattr(task, "overlay_of", lambda _clip, _result: None)
    monkeypatch.setattr("CIMTAnalysisLib.cohort.review.queue.overlay_of", lambda _clip, _result: None)


def write_labelled(path, number, banner=True, jpeg_quality=None, **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".png":
        path.write_bytes(cv2.imencode(".png", labelled_picture(number, banner)[0], [cv2.IMWRITE_PNG_COMPRESSION, 0])[1])
        return path
    uids = {"SOPInstanceUID": f"1.2.{number}", "SeriesInstanceUID": "1.3", "StudyInstanceUID": f"1.4.{number}"}
    return write_dicom(path, labelled_picture(number, banner), SPACING_MM, jpeg_quality=jpeg_quality, tags=uids | tags)


def everything_written(folder):
    """The names and bytes of a cohort's files in lower case, but for its copy of the models."""
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".onnx"]
    return b"".join(path.name.encode() + path.read_bytes() for path in files).lower()
