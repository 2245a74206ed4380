import csv
import json
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from support.cohorts import fabricate
from support.dicom_writer import write_clip
from support.traced_folder import write_picture, write_tracing

from CIMTAnalysisLib import analyze
from CIMTAnalysisLib.cli import main
from CIMTAnalysisLib.cohort import Review
from CIMTAnalysisLib.simulation import simulate_clip
from CIMTAnalysisLib.stages import models

COLUMNS = (350, 500)
SHAPE = {"bulb_side": -1, "bulb_share": 0.3, "tilt_deg": 0, "sag_mm": 0}


@pytest.fixture(scope="module")
def stills():
    return {name: simulate_clip(seed, 1, imt_mm=0.6 + seed / 5, **SHAPE) for seed, name in enumerate(("ann", "bob"))}


@pytest.fixture(scope="module")
def traced(tmp_path_factory, stills):
    """The second reader traces only one picture, and 2 pixels too thick."""
    root = tmp_path_factory.mktemp("données")
    for name, still in stills.items():
        wall = still.wall(0)
        li, ma = (
            curve[(curve[:, 0] >= COLUMNS[0]) & (curve[:, 0] <= COLUMNS[1])] for curve in (wall.li_px, wall.ma_px)
        )
        write_picture(root, name, still.clip.frames[0], 0.06)
        write_tracing(root / "LIMA-Profiles" / "Manual-A1", name, li, ma)
    write_tracing(root / "LIMA-Profiles" / "=Other $\\reader$", "bob", li, ma + np.array([0, 2]))
    return root


@pytest.fixture
def evaluate(capsys):
    def run(*arguments):
        assert main(["evaluate", *map(str, arguments), "--json"]) == 0
        figures = map(json.loads, capsys.readouterr().out.splitlines())
        return {(one["task"], one["statistic"]): one for one in figures}

    return run


def read_csv(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_a_traced_folder_scores_the_pipelines_number_beside_other_readers(evaluate, traced, stills, tmp_path):
    figures = evaluate(traced, "--out", tmp_path)
    assert figures["ends_given", "imt_absolute_error_um"]["value"] < 100
    assert figures["automatic", "share_right_wall"]["value"] == 1
    assert figures["reader", "imt_bias_um"]["value"] == pytest.approx(120, abs=1)
    assert figures["reader", "refused_not_traced"]["value"] == 1

    row = read_csv(tmp_path / "cases.csv")[0]
    result = analyze(traced / "images" / "ann.tiff", 0.06, columns=COLUMNS)
    assert float(row["imt_mm"]) == pytest.approx(result.imt_mean_mm, abs=2e-4)
    assert float(row["reference_mm"]) == pytest.approx(stills["ann"].imt_mm(0, COLUMNS), abs=1e-3)
    assert len(read_csv(tmp_path / "summary.csv")) == len(figures)
    assert {path.name for path in tmp_path.glob("*.png")} == {"bland_altman.png", "boxes.png"}


def test_folds_are_trained_into_out_and_can_be_scored_again(evaluate, traced, tmp_path, monkeypatch):
    def train_folds(folder, k, start, out):
        assert (folder, k, start) == (traced, None, "default")
        for at, (held_out, seen) in enumerate([("ann", "bob"), ("bob", "ann")]):
            fold = shutil.copytree(models.load_models().folder, out / f"fold-{at}")
            parameters = models.load_models().parameters | {"trained_on": [seen]}
            models.write_description(fold, fold.name, "default", parameters)
            (fold / "held_out.json").write_text(json.dumps([held_out]))
        return out

    monkeypatch.setitem(
        sys.modules, "CIMTAnalysisLib.training.cross_validation", SimpleNamespace(train_folds=train_folds)
    )
    key = "ends_given", "imt_bias_um"
    first = evaluate(traced, "--folds", "loo", "--out", tmp_path)[key]
    again = evaluate(traced, "--fold-models", tmp_path / "folds")[key]
    assert (first["n"], first["trained_on"], first["value"]) == (2, False, again["value"])
    assert evaluate(traced, "--models", tmp_path / "folds" / "fold-0", "--exclude", "ann")[key]["trained_on"]
    assert main(["evaluate", str(traced), "--folds", "2", "--out", str(tmp_path)]) == 2


def test_a_cohort_gives_the_agreement_of_its_readers_and_visits(evaluate, tmp_path):
    visits = [("pre", "2020-01-01", 0.6), ("post", "2020-02-01", 0.64)]
    clips = [{"visit": visit, "study_date": date, "imt_mm": imt_mm, "side": "left"} for visit, date, imt_mm in visits]
    cohort = fabricate(tmp_path, clips)
    assert evaluate(tmp_path)["rescan", "imt_bias_um"]["value"] == pytest.approx(40)
    for round_number in (1, 2):
        audit = Review.audit(cohort, "Ann", round=round_number)
        while audit.case:
            audit.accept(audit.case.result)
    figures = evaluate(tmp_path)
    for task in ("within_reader", "between_readers"):
        assert (figures[task, "cases"]["group"], figures[task, "cases"]["value"]) == ("assisted", 2)


def test_a_cohort_is_compared_with_a_table_of_readings_without_matplotlib(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    clips = [{"file": f"p{at}/a.dcm", "subject": f"p{at}", "imt_mm": 0.5 + at / 50} for at in range(12)]
    fabricate(tmp_path / "study", [*clips, {"file": "doubtful.dcm", "imt_mm": 1.5, "status": "review"}])
    rows = [f"p{at}\\a.dcm;{0.54 + at / 50:.2f} mm;Ann".replace("0.", "0,") for at in range(12)]
    table = ["Readings of 2019", "File name;IMT (mm);Observer", *rows, "doubtful.dcm;0,6;ann", "unread.dcm;NA;Ann"]
    (tmp_path / "lab.csv").write_text("\n".join(table))
    assert (
        main(["evaluate", str(tmp_path / "study"), "--readings", str(tmp_path / "lab.csv"), "--out", str(tmp_path)])
        == 0
    )
    printed = capsys.readouterr().out
    assert all(words in printed for words in ("12 clips of 12 subjects", "left out 1 reading ", "IMT + 0.040 mm"))
    (row,) = read_csv(tmp_path / "readers.csv")
    assert (row["bias_mm"], row["slope"]) == ("-0.04", "1")
    assert (tmp_path / "readers.svg").read_text().count("<circle") == 12


def test_clips_are_measured_to_be_compared_with_their_readings(traced, tmp_path, capsys):
    expected_mm = analyze(traced / "images/ann.tiff", 0.06).imt_mean_mm - 0.7
    (tmp_path / "lab.csv").write_text("file,imt_mm\nimages/ann.tiff,0.7\nimages/absent.tiff,0.8\n")
    assert main(["evaluate", str(traced), "--readings", str(tmp_path / "lab.csv"), "--spacing", "0.06", "--json"]) == 0
    row = json.loads(capsys.readouterr().out)
    assert (row["clips"], row["bias_mm"], row["offset_mm"]) == (1, pytest.approx(expected_mm), None)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,imt_mm\na.dcm,0.7\nb.dcm,650\n", "row 3, column imt_mm: '650' is not a number of 0.2 to 10 mm"),
        ("file,IMT (cm)\na.dcm,0.07\n", "unknown unit"),
        ("file,thickness\na.dcm,0.7\n", "no column named 'imt_mm'"),
        ("file,imt_mm\n,0.7\n", "row 2, column file"),
        ("file,imt_mm,wall\na.dcm,0.7,both\n", "row 2, column wall"),
        ("file,imt_mm\n", "holds no readings"),
        ("file,imt_mm\nabsent.dcm,0.7\n", "No row of lab.csv names a clip"),
    ],
)
def test_a_table_of_readings_that_cannot_be_used_is_refused_with_its_cause(tmp_path, capsys, table, message):
    (tmp_path / "lab.csv").write_text(table)
    assert main(["evaluate", str(tmp_path), "--readings", str(tmp_path / "lab.csv")]) == 2
    assert message in capsys.readouterr().err


def test_the_tables_are_written_without_matplotlib(evaluate, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    fabricate(tmp_path, [{"visit": visit, "imt_mm": 0.6, "side": "left"} for visit in "12"])
    figures = evaluate(tmp_path, "--out", tmp_path / "out")
    assert len(read_csv(tmp_path / "out/summary.csv")) == len(figures)


def test_bulbs_are_scored_against_labelled_points(evaluate, stills, tmp_path):
    lines = []
    for (name, still), off_px in zip(stills.items(), (0, 200), strict=True):
        Image.fromarray(still.clip.frames[0]).save(tmp_path / f"{name}.png")
        lines.append(json.dumps({"id": name, "bulb": "left", "bulb_x": still.wall(0).bulb_px[0] + off_px}))
    (tmp_path / "bulbs.jsonl").write_text("\n".join([*lines, '{"id": 3, "bulb": "unsure"}']), "utf-8-sig")
    share = evaluate(tmp_path, "--bulbs", tmp_path / "bulbs.jsonl", "--spacing", 0.06)[
        "automatic", "share_bulbs_within_3mm"
    ]
    assert (share["value"], share["n"]) == (0.5, 2)


def test_an_unreadable_loop_is_a_refusal_whose_beats_are_missed(evaluate, tmp_path):
    write_clip(tmp_path / "tagged.dcm", simulate_clip(0, 12, (200, 200), ecg=False).clip, r_wave_frames=(2, 6, 10))
    (tmp_path / "empty.dcm").touch()
    labels = {"tagged.dcm": {"r_frames": [1], "optional": [11]}, "empty.dcm": {"r_frames": [5]}}
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    figures = evaluate(tmp_path, "--out", tmp_path / "out")
    names = "refused", "beats", "beats_found", "false_frames"
    assert [figures["frames", name]["value"] for name in names] == [1, 2, 1, 1]
    assert [path.name for path in (tmp_path / "out").glob("*.png")] == ["froc.png"]


def test_a_simulated_clip_is_scored_on_all_three_stages(evaluate):
    figures = evaluate("simulated-clips", "--count", 1)
    assert figures["frames", "share_beats_found"]["value"] > 0.6
    assert figures["automatic", "imt_absolute_error_um"]["value"] < 100
    assert figures["automatic", "ma_polyline_um"]["value"] < 150


def test_ecg_overlays_come_from_held_out_records(evaluate, data):
    figures = evaluate(data / "mitbih", "--count", 1)
    assert figures["frames", "share_beats_found"]["value"] > 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["{traced}/absent"], "There is no folder"),
        (["{traced}/CF"], "none of the folders"),
        (["{traced}", "--folds", "2"], "--folds needs --out"),
        (["{traced}", "--spacing", "0.06"], "--spacing does not apply to a CUBS folder"),
        (["{traced}", "--reference", "nobody"], "no tracings by nobody"),
        (["{traced}", "--exclude", "ann,bob"], "nothing to score"),
        (["{traced}", "--fold-models", "{traced}"], "needs model sets fold-0"),
        (["{traced}", "--bulbs", "{traced}/CF/ann_CF.txt"], "--bulbs needs --spacing"),
        (["{traced}", "--bulbs", "{traced}/CF/ann_CF.txt", "--spacing", "0.06"], "ann_CF.txt must hold"),
        (["simulated-stills", "--count", "0"], "--count must be"),
        (["simulated-clips", "--robustness"], "--robustness does not apply"),
    ],
)
def test_a_wrong_call_names_its_cause(traced, capsys, arguments, message):
    assert main(["evaluate", *(argument.format(traced=traced) for argument in arguments)]) == 2
    assert message in capsys.readouterr().err
