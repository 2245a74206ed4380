import os
import shutil
import subprocess
import sys
import time

import pytest
from distributed import LocalCluster
from support.cohorts import everything_written, table, write_scan

from CIMTAnalysisLib.cli import main
from CIMTAnalysisLib.cohort import BackgroundRun, Cohort, Request, Review, run_cohort
from CIMTAnalysisLib.cohort.storage.folder import running_in
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import analyze
from CIMTAnalysisLib.stages.models import load_models

TRUTH_MM = {"A/left.dcm": 0.5, "A/right.dcm": 0.7, "B/left.dcm": 0.9}
# Makes a worker misbehave, as a decoder might, when it opens a file with a telling name.
SABOTAGE = """
import os, sys, time

def sabotage(event, arguments):
    name = os.path.basename(str(arguments[0])) if event == "open" and sys.argv[0] == "-c" else ""
    frame = sys._getframe() if name.endswith(".dcm") else None
    while frame and frame.f_code.co_name != "measure":
        frame = frame.f_back
    name = name if frame else ""
    if name == "crashes.dcm":
        os.kill(os.getpid(), 9)
    while name == "hangs.dcm":
        time.sleep(1)

sys.addaudithook(sabotage)
"""


@pytest.fixture
def study(tmp_path):
    for name, imt_mm in TRUTH_MM.items():
        write_scan(tmp_path / "in" / name, imt_mm, StudyDate="20240105")
    return tmp_path / "in"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def cimt(study, out, capsys):
    """Runs the command; gives its exit status and what it printed."""

    def cimt(*arguments, source=study):
        status = main(["cohort", str(source), "--out", str(out), *map(str, arguments)])
        return status, "".join(capsys.readouterr())

    return cimt


@pytest.fixture
def sabotaged(tmp_path, study, monkeypatch):
    """Writes a manifest of the given files, for child processes that misbehave."""
    (tmp_path / "sitecustomize.py").write_text(SABOTAGE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    def manifest(*files):
        for name in ("crashes.dcm", "hangs.dcm"):
            write_scan(study / name)
        (study / "list.csv").write_text("\n".join(["file", *files]))
        return study / "list.csv"

    return manifest


def clips(out, column="imt_mean_mm"):
    return {row["source"]: row[column] for row in table(out / "clips.csv")}


def wait_for(condition):
    deadline_s = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.05)


def test_a_folder_is_measured_as_each_clip_alone_would_be_and_only_changes_are_measured_again(cimt, study, out):
    write_scan(study / "B/uncalibrated.dcm", spacing_mm=None, StudyDate="20240105")
    status, printed = cimt("--jobs", 2)
    assert (status, "4/4" in printed, clips(out, "reason_codes")["B/uncalibrated.dcm"]) == (1, True, "uncalibrated")
    for name, imt_mm in TRUTH_MM.items():
        assert float(clips(out)[name]) == pytest.approx(analyze(study / name).imt_mean_mm, abs=1e-4)
        assert float(clips(out)[name]) == pytest.approx(imt_mm, abs=0.12)
    assert [row["source"] for row in table(out / "frames.csv")] == list(TRUTH_MM)
    assert [(row["subject"], row["study_date"]) for row in table(out / "subjects.csv")] == [
        (s, "2024-01-05") for s in "AB"
    ]

    before = (out / "clips.csv").read_bytes()
    assert "Measured now: 0." in cimt()[1]
    assert (out / "clips.csv").read_bytes() == before
    write_scan(study / "A/left.dcm", 0.9, StudyDate="20240105")
    assert "Measured now: 1." in cimt("--jobs", 1)[1]
    assert clips(out)["A/left.dcm"] == clips(out)["B/left.dcm"]

    write_scan(out.parent / "other/C/1.dcm")
    assert "was not made from" in cimt(source=out.parent / "other")[1]
    assert "Measured now: 0." in cimt(source=study.rename(study.with_name("renamed")))[1]
    moved = shutil.move(out.parent, out.parent.with_name(f"{out.parent.name}-moved"))
    assert Review(Cohort(moved / "out"), "Ann", ["A/right.dcm"]).case.read().frame_count == 1


def test_a_manifests_spacing_is_the_clips_own_and_the_option_serves_the_rest(cimt, study, out):
    for name in ("own.dcm", "rest.dcm"):
        write_scan(study / name, spacing_mm=None)
    shutil.copy(study / "A/left.dcm", study / "copy.dcm")
    (study / "list.csv").write_text("File;Subject;Spacing\nown.dcm;1;0,07\nrest.dcm;1;\nA/left.dcm;2;\ncopy.dcm;2;")
    assert cimt("--spacing", 0.075, "--jobs", 1, source=study / "list.csv")[0] == 0
    assert list(clips(out, "spacing_y_mm").values()) == ["0.07", "0.075", "0.07", "0.07"]
    assert clips(out, "exclusion")["copy.dcm"] == "duplicate"


def test_no_name_from_a_header_or_an_exports_paths_reaches_the_folder(cimt, tmp_path, out):
    patient = {"PatientName": "Zebulon^Doe", "PatientID": "4711081"}
    path = write_scan(tmp_path / "export/ZEBULON_DOE/4711081.dcm", **patient)
    path.with_name("ZEBULON-cut.dcm").write_bytes(path.read_bytes()[:600])
    cimt("--jobs", 1, source=tmp_path / "export")
    assert sorted(map(bool, clips(out).values())) == [False, True]
    written = everything_written(out)
    assert b"zebulon" not in written
    assert b"4711081" not in written
    assert "Measured now: 1. Kept from earlier runs: 1." in cimt("--jobs", 1, source=out / "manifest.csv")[1]


def test_a_crash_a_hang_and_a_missing_file_cost_one_row_each(cimt, sabotaged, out):
    manifest = sabotaged("hangs.dcm", "crashes.dcm", "gone.dcm", "A/left.dcm")
    assert cimt("--jobs", 2, "--timeout", 4, source=manifest)[0] == 1
    assert list(clips(out, "reason_codes").values())[:3] == ["timeout", "crash", "missing"]
    assert clips(out)["A/left.dcm"]


def test_a_killed_run_holds_its_folder_until_it_dies_and_then_resumes(cimt, sabotaged, out, monkeypatch):
    manifest = sabotaged("A/left.dcm", "hangs.dcm", "B/left.dcm")
    command = [
        sys.executable,
        "-m",
        "CIMTAnalysisLib",
        "cohort",
        manifest,
        "--out",
        out,
        "--jobs",
        "1",
        "--timeout",
        "15",
    ]
    with subprocess.Popen(command) as process:
        wait_for(lambda: (out / "results.sqlite").exists() and Cohort(out).items["A/left.dcm"].measurement)
        status, printed = cimt(source=manifest)
        Review(Cohort(out), "Ann", ["A/left.dcm"]).reject()
        process.kill()
    assert (status, "Another run" in printed) == (2, True)
    monkeypatch.delenv("PYTHONPATH")
    assert "Measured now: 2. Kept from earlier runs: 1." in cimt("--jobs", 1, source=manifest)[1]
    assert all(clips(out).values())
    assert clips(out, "decision")["A/left.dcm"] == "reject"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_stops_the_run_with_a_message_and_loses_nothing(cimt, study, out):
    for number in range(12):
        write_scan(study / f"C/{number}.dcm")
    program = (
        "import resource, sys; from CIMTAnalysisLib.cli import main; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (65536, 65536)); sys.exit(main(sys.argv[1:]))"
    )
    (out / "models").mkdir(parents=True)  # The study's copy of its models is larger than the limit.
    shutil.copytree(load_models().folder, out / "models" / load_models().version)
    command = [sys.executable, "-B", "-c", program, "cohort", study, "--out", out, "--jobs", "1"]
    stopped = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (stopped.returncode, "disk's space" in stopped.stderr, "Traceback" in stopped.stderr) == (2, True, False)
    pending = Cohort(out).counts()["pending"]
    assert 0 < pending < 15
    assert f"Measured now: {pending}." in cimt("--jobs", 1)[1]
    assert all(clips(out).values())


def test_the_first_run_pins_and_a_new_run_keeps_the_old_tables(cimt, out, tmp_path):
    cimt("--protocol", "distal-1cm", "--jobs", 1)
    before = (out / "clips.csv").read_bytes()
    assert "Measured now: 0." in cimt()[1]
    models = shutil.copytree(load_models().folder, tmp_path / "models")
    description = models / "model_set.json"
    description.write_text(description.read_text().replace('"default"', '"mine"', 1))
    assert "pinned to models" in cimt("--models", models)[1]
    assert "pinned to protocol distal-1cm (now mannheim)" in cimt("--protocol", "mannheim")[1]
    assert (out / "clips.csv").read_bytes() == before

    assert cimt("--protocol", "mannheim", "--models", models, "--new-run", "--jobs", 1)[0] == 0
    assert (out / "runs/1/clips.csv").read_bytes() == before
    assert (set(clips(out, "protocol").values()), set(clips(out, "models").values())) == ({"mannheim"}, {"mine"})


def test_a_dask_cluster_gives_the_same_values_and_survives_a_crash(cimt, sabotaged, study, out):
    manifest = sabotaged("crashes.dcm", *TRUTH_MM)
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        assert cimt("--scheduler", cluster.scheduler_address, source=manifest)[0] == 1
        assert cluster.scheduler.n_tasks == 4
    assert clips(out, "reason_codes")["crashes.dcm"] == "crash"
    for name in TRUTH_MM:
        assert float(clips(out)[name]) == pytest.approx(analyze(study / name).imt_mean_mm, abs=1e-4)


def test_a_background_run_reports_progress_and_can_be_cancelled(sabotaged, out):
    run = BackgroundRun(Request(sabotaged("A/left.dcm", "hangs.dcm"), out, jobs=1))
    wait_for(lambda: run.poll().progress.done == 1 or run.poll().finished)
    assert (run.poll().progress.total, run.poll().finished) == (2, False)
    assert run.poll().progress.seconds_left > 0
    run.cancel()
    wait_for(lambda: run.poll().finished)
    assert run.poll().error is None
    assert [status == "pending" for status in clips(out, "status").values()] == [False, True]

    with running_in(out):
        run = BackgroundRun(Request(None, out))
        wait_for(lambda: run.poll().finished)
    assert "Another run" in run.poll().error


def test_a_wrong_call_says_why_and_overwrites_nothing(cimt, study, out, tmp_path):
    assert "no folder or manifest" in cimt(source=tmp_path / "nowhere")[1]
    assert "--jobs" in cimt("--jobs", 0)[1]
    assert "no model set" in cimt("--models", "nothing")[1]
    with pytest.raises(CimtError, match="folder of their own"):
        run_cohort(Request(study, study))
    (out / "clips.csv").write_text("mine")
    assert cimt() == (2, f"cimt: {out / 'clips.csv'} would be overwritten. Choose another folder as --out.\n")


def test_ticks_a_declared_phase_and_the_age_reach_the_measurement(cimt, study, out):
    write_scan(study / "rest.dcm", spacing_mm=None), write_scan(study / "own.dcm", 0.5, spacing_mm=None)
    (study / "list.csv").write_text("file,tick_mm,end_diastole,age\nrest.dcm,,,\nown.dcm,5,yes,9\nB/left.dcm,,,")
    cimt("--tick-mm", 5, "--jobs", 1, source=study / "list.csv")
    assert list(clips(out, "spacing_source").values()) == ["ruler", "ruler", "header"]
    assert [float(mm) for mm in clips(out, "spacing_y_mm").values()] == pytest.approx([0.07] * 3, rel=0.01)
    assert list(clips(out, "beat_count").values()) == ["0", "1", "0"]
    assert Cohort(out).items["own.dcm"].measurement.options.age_years == 9


def test_each_site_is_measured_as_named_and_gets_its_dicom_report(cimt, study, out, tmp_path):
    path = study / "A/right.dcm"
    (study / "list.csv").write_text("file,side,segment,wall\nA/right.dcm,right,,both\nA/right.dcm,right,ica,")
    cimt("--jobs", 1, "--dicom-sr", tmp_path / "reports", source=study / "list.csv")
    sites = [("cca", "far"), ("cca", "near"), ("ica", "far")]
    for row, (segment, wall) in zip(table(out / "clips.csv"), sites, strict=True):
        alone = analyze(path, segment=segment, wall=wall)
        assert (row["segment"], row["wall"], row["status"]) == (segment, wall, alone.status)
        assert float(row["imt_mean_mm"] or 0) == pytest.approx(alone.imt_mean_mm or 0, abs=1e-4)
    assert sorted(file.stem[-7:] for file in (tmp_path / "reports").iterdir()) == ["ca-near", "cca-far"]

    Review(Cohort(out), "Ann", ["A/right.dcm"]).reject()
    assert "reports: 1," in cimt("--dicom-sr", tmp_path / "reports", source=study / "list.csv")[1]
    assert [file.stem[-4:] for file in (tmp_path / "reports").iterdir()] == ["near"]
    assert "a folder of its own" in cimt("--dicom-sr", out / "reports")[1]
