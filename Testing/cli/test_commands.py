"""`cimt demo`, `analyze`, `frames` and `info`, as a user calls them."""

import json
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import cv2
import numpy as np
import pytest
from support.dicom_writer import write_clip, write_dicom

import CIMTAnalysisLib as cimt
from CIMTAnalysisLib.cli import COMMANDS, main
from CIMTAnalysisLib.report import draw_overlay
from CIMTAnalysisLib.simulation import sample_clip

NAME = "ZEBEDEE^QUILL"


@pytest.fixture(scope="module")
def sample():
    return sample_clip()


@pytest.fixture(scope="module")
def cine(sample, tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clips") / "Müller 1.dcm", sample.clip, r_wave_frames=sample.euf_indices)


@pytest.fixture
def still(sample, tmp_path):
    cv2.imwrite(str(tmp_path / "still.png"), sample.clip.frames[sample.euf_indices[0]])
    return tmp_path / "still.png"


@pytest.fixture
def call(capsys):
    def run(*arguments):
        status = main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return status, [json.loads(line) for line in out.splitlines()] if "--json" in arguments else out + err

    return run


def test_the_command_and_the_python_api_give_the_true_thickness(call, cine, sample):
    status, (printed,) = call("analyze", cine, "--json")
    assert (status, printed["status"], printed["frame_source"]) == (0, "measured", "dicom_r_wave")
    assert list(printed) == [field.name for field in fields(cimt.Result)]
    assert cimt.Result.from_dict(printed) == cimt.analyze(cine)
    frame = printed["frames"][0]
    truth_mm = sample.imt_mm(frame["index"], (frame["li_px"][0][0], frame["li_px"][-1][0]))
    assert frame["imt_mean_mm"] == pytest.approx(truth_mm, abs=0.06)
    assert f"IMT {printed['imt_mean_mm']:.3f} mm, measured" in call("analyze", cine)[1]


@pytest.mark.parametrize("command", ["analyze", "frames", "info"])
def test_bad_inputs_keep_their_place_and_their_keys_and_stop_nothing(call, command, cine, tmp_path):
    (tmp_path / "cut.dcm").write_bytes(cine.read_bytes()[:-5000])
    (tmp_path / "empty.avi").touch()
    inputs = [tmp_path / "cut.dcm", tmp_path / "absent", tmp_path / "empty.avi", cine]
    status, lines = call(command, *inputs, "--json")
    assert status == 1
    assert [line["source"] for line in lines] == list(map(str, inputs))
    assert [bool(line["reasons"]) for line in lines] == [True, True, True, False]
    assert all(list(line) == list(lines[-1]) for line in lines)
    assert "empty.avi: refused. The file is empty." in call(command, inputs[2])[1]


def test_a_fault_of_the_program_costs_one_input(call, still, monkeypatch):
    monkeypatch.setattr("CIMTAnalysisLib.cli.analyze.analyze_with", lambda *_: 1 / 0)
    status, lines = call("analyze", still, still, "--json")
    assert (status, [line["reason_codes"] for line in lines]) == (1, [["internal"]] * 2)


def test_a_typed_spacing_overrides_one_input_but_only_fills_in_for_several(call, cine, still, sample):
    typed = round(sample.clip.spacing_mm[0] * 1.1, 4)
    _, (alone,) = call("analyze", cine, "--spacing", typed, "--json")
    assert (alone["spacing_mm"], alone["status"]) == ([typed, typed], "review")
    _, (own, filled) = call("analyze", cine, still, "--spacing", typed, "--json")
    assert (own["spacing_mm"], own["status"]) == (pytest.approx(sample.clip.spacing_mm), "measured")
    assert filled["spacing_mm"] == [typed, typed]
    status, text = call("analyze", still)
    assert status == 1 and "--spacing" in text


def test_frames_and_columns_are_obeyed(call, cine):
    left = round(cimt.analyze(cine).frames[0].li_px[0][0]) + 10
    _, (result,) = call("analyze", cine, "--frames", "3,9", "--columns", f"{left}:{left + 100}", "--json")
    assert (result["frame_source"], result["roi_source"]) == ("user", "user")
    assert [(f["index"], f["li_px"][0][0], f["li_px"][-1][0]) for f in result["frames"]] == [
        pytest.approx((index, left, left + 100), abs=0.5) for index in (3, 9)
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--spacing", "0,06"], "decimal comma"),
        (["--spacing", "nan"], "spacing"),
        (["--spacing", "fine"], "0.06"),
        (["--frames", "1.5"], "17,45"),
        (["--columns", "300:200"], "X0 < X1"),
        (["--protocol", "mine"], "mannheim"),
        (["--models", "absent"], "no model set"),
        (["--blood-pressure", "80/120"], "systolic"),
        (["--out", __file__], "Choose another folder"),
    ],
)
def test_a_wrong_call_exits_with_2_and_says_why(call, still, arguments, words):
    status, text = call("analyze", still, *arguments)
    assert status == 2 and words in text


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(call, command):
    status, text = call(command, "--help")
    assert status == 0 and text.startswith(f"usage: cimt {command}")


def test_info_and_frames_report_the_header(call, cine, still, sample):
    _, (loop, picture) = call("info", cine, still, "--json")
    assert (loop["frame_count"], tuple(loop["size_px"])) == (sample.clip.frame_count, sample.clip.size_px)
    assert loop["spacing_mm"] == pytest.approx(sample.clip.spacing_mm)
    assert loop["frame_rate_hz"] == pytest.approx(sample.clip.frame_rate_hz)
    assert (picture["frame_count"], picture["spacing_mm"], picture["frame_rate_hz"]) == (1, None, None)
    assert "needs --spacing" in call("info", still)[1]
    assert call("info", still, "--json")[1][0]["tick_px"] == pytest.approx(5 / 0.06, rel=0.005)
    assert "from the depth ruler" in call("analyze", still, "--tick-mm", "5", "--end-diastole", "--age", "50")[1]
    status, (loop, picture) = call("frames", cine, still, "--json")
    assert (status, loop["frame_source"], loop["indices"]) == (0, "dicom_r_wave", list(sample.euf_indices))
    assert (picture["frame_source"], picture["indices"]) == ("single_image", [0])
    assert "by the DICOM R-wave tags" in call("frames", cine)[1]


def test_a_planted_name_reaches_no_output(call, sample, tmp_path):
    frame = sample.clip.frames[sample.euf_indices[0]]
    named = frame.copy()
    for corner in ((10, 20), (frame.shape[1] // 2 - 60, 20), (frame.shape[1] // 2 - 60, frame.shape[0] - 8)):
        cv2.putText(named, NAME, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 255)
    tags = {"PatientName": NAME, "PatientID": NAME}
    path = write_dicom(tmp_path / "scan.dcm", [named], sample.clip.spacing_mm, jpeg_quality=None, tags=tags)
    _, text = call("analyze", path, "--out", tmp_path / "out")
    assert "ZEBEDEE" not in text + call("info", path)[1]
    assert not any(b"ZEBEDEE" in file.read_bytes() for file in (tmp_path / "out").iterdir())
    # The picture is the same as one drawn from the frame before the name was burned in.
    result = cimt.Result.from_dict(json.loads((tmp_path / "out/scan.json").read_bytes()))
    nameless = draw_overlay(cimt.Clip(frame[None]), result, result.frames[0])
    assert np.array_equal(cv2.imread(str(tmp_path / "out/scan-frame-0000.png"))[..., ::-1], nameless)


def test_the_demo_prints_its_result_beside_the_truth_and_writes_a_report(call, tmp_path):
    status, text = call("demo", "--out", tmp_path)
    found_mm, truth_mm = map(float, re.findall(r"IMT (\S+) mm", text))
    assert (status, found_mm) == (0, pytest.approx(truth_mm, abs=0.05))
    assert {path.suffix for path in tmp_path.glob("[!.]*")} == {".json", ".csv", ".png", ".html"}


def test_measuring_imports_no_heavy_package(cine, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "CIMTAnalysisLib", "analyze", cine, "--out", tmp_path]
    run = subprocess.run(command, cwd=Path(cimt.__file__).parents[1], capture_output=True, check=True)
    imported = set(re.findall(r"\| +(\w+)", run.stderr.decode()))
    assert "cv2" in imported
    assert not imported & {"torch", "onnx", "SimpleITK", "matplotlib", "wfdb", "dask", "vtk"}


def test_a_wildcard_that_the_shell_left_alone_names_its_files(call, still):
    folder = still.with_name("visit [2]")
    folder.mkdir()
    for name in ("b.png", "a.png", "notes.txt"):
        (folder / name).write_bytes(still.read_bytes())
    status, printed = call("info", folder / "*.png", folder / "*.dcm", "--json")
    assert [(Path(one["source"]).name, one["frame_count"]) for one in printed] == [
        ("a.png", 1),
        ("b.png", 1),
        ("*.dcm", None),
    ]
    assert status == 1


def test_a_single_clip_is_not_taken_for_a_manifest(call, still):
    status, printed = call("cohort", still, "--out", still.with_name("study"))
    assert status == 2 and "use cimt analyze" in printed
