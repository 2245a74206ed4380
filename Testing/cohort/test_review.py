import json

import cv2
import numpy as np
import pytest
from support.cohorts import PLAIN, SPACING_MM, fabricate, result_of, scan, table, write_scan
from support.dicom_writer import write_clip

from CIMTAnalysisLib.cli import main
from CIMTAnalysisLib.clip import Clip, read_clip
from CIMTAnalysisLib.cohort import AUTOMATIC, Cohort, Request, Review, Side, export_training_set, readings, run_cohort
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation.cubs import read_cubs
from CIMTAnalysisLib.pipeline import Analyzer, Corrections, Interface, Pin, Protocol, Tracing
from CIMTAnalysisLib.simulation import simulate_clip

BLANK = Clip(np.zeros((71, 400, 300), np.uint8))


@pytest.fixture
def cohort(tmp_path):
    return fabricate(
        tmp_path,
        [
            {"imt_mm": 0.6, "visit": "1", "side": "left", "offset_mm": 7.5, "length_mm": 8.0},
            {"imt_mm": 0.7, "visit": "1", "side": "right", "status": "review", "quality": 0.4},
            {"imt_mm": 0.8, "visit": "2", "side": "left", "status": "review", "quality": 0.2},
            {"imt_mm": None, "visit": "2", "side": "right"},
        ],
    )


def clip_row(cohort, file):
    return next(row for row in table(cohort.folder / "clips.csv") if row["source"] == file)


def queue(review):
    files = []
    while review.case:
        files.append(review.case.file)
        review.skip()
    return files


def trace(review, imt_mm):
    """Draws a wall of the given thickness along the real one, as a reader would."""
    clip = review.case.read()
    li_px = scan().wall(0).li_px
    li_px = li_px[np.abs(li_px[:, 0] - np.median(li_px[:, 0])) < 60][::10]
    curves = (tuple(map(tuple, curve.tolist())) for curve in (li_px, np.add(li_px, (0, imt_mm / SPACING_MM[1]))))
    corrections = Corrections(frames=(0,), tracings=(Tracing(0, *curves),))
    review.accept(Analyzer(clip, review.case.options).run(corrections), corrections, clip=clip)
    return li_px


def test_the_queue_starts_with_the_worst_and_leaves_out_what_is_decided(cohort):
    assert queue(Review.worst_first(cohort, "Ann")) == ["2.dcm", "1.dcm", "3.dcm"]
    Review.worst_first(cohort, "Ann").reject()
    assert queue(Review.worst_first(Cohort(cohort.folder), "Bo", everything=True)) == ["1.dcm", "0.dcm", "3.dcm"]


def test_a_correction_is_saved_with_its_reader_and_the_automatic_value(cohort):
    review, corrections = Review.worst_first(cohort, "=Ann"), Corrections(frames=(10,))
    review.accept(result_of("on screen", 0.9), corrections, clip=BLANK)
    row = clip_row(cohort, "2.dcm")
    columns = ("imt_mean_mm", "automatic_imt_mean_mm", "decision", "reader", "automatic_status", "used")
    assert [row[column] for column in columns] == ["0.9", "0.8", "correct", "'=Ann", "review", "true"]
    assert {row["imt_mean_mm"] for row in table(cohort.folder / "frames.csv") if row["source"] == "2.dcm"} == {"0.9"}
    again = Review(Cohort(cohort.folder), "Bo", ["2.dcm"]).case
    assert (again.corrections, again.result.imt_mean_mm) == (corrections, 0.9)
    assert cohort.thumbnail("2.dcm").shape[1:] == (600, 3)


def test_undo_goes_back_with_the_corrections_and_only_adds_to_the_log(cohort):
    review, log = Review.worst_first(cohort, "Ann"), cohort.folder / "decisions.jsonl"
    review.accept(result_of("", 0.9), Corrections(frames=(10,)), clip=BLANK)
    before = log.read_bytes()
    review.undo()
    assert (review.case.file, review.case.corrections.frames, review.can_undo) == ("2.dcm", (10,), False)
    assert (clip_row(cohort, "2.dcm")["imt_mean_mm"], clip_row(cohort, "2.dcm")["decision"]) == ("0.8", "")
    assert log.read_bytes().startswith(before)
    assert [json.loads(line)["action"] for line in log.read_text().splitlines()] == ["correct", "undo"]


def test_a_refusal_cannot_be_accepted_and_a_reader_needs_a_name(cohort):
    review = Review(cohort, "Ann", ["3.dcm"])
    with pytest.raises(CimtError, match="no value to accept"):
        review.accept(review.case.result)
    with pytest.raises(CimtError, match="reader's name"):
        Review.worst_first(cohort, " ")


def test_two_readers_at_once_keep_each_others_decisions(cohort):
    first, second = Review(cohort, "Ann", ["1.dcm"]), Review(Cohort(cohort.folder), "Bo", ["2.dcm"])
    first.reject()
    second.reject()
    assert [row["reader"] for row in table(cohort.folder / "clips.csv")] == ["", "Ann", "Bo", ""]


@pytest.mark.parametrize(("cut", "readers"), [(1, ["Ann", "Bo"]), (40, ["", "Bo"])])
def test_a_line_cut_short_costs_no_other_decision(cohort, cut, readers):
    log = cohort.folder / "decisions.jsonl"
    Review(cohort, "Ann", ["0.dcm"]).reject()
    log.write_bytes(log.read_bytes()[:-cut])
    Review(Cohort(cohort.folder), "Bo", ["1.dcm"]).reject()
    assert [row["reader"] for row in table(cohort.folder / "clips.csv")][:2] == readers


@pytest.mark.parametrize("name", ["cohort.json", "decisions.jsonl"])
def test_a_newer_format_is_refused(cohort, name):
    Review.worst_first(cohort, "Ann").reject()
    path = cohort.folder / name
    path.write_text(path.read_text().replace('"format_version": 2', '"format_version": 3'))
    with pytest.raises(CimtError, match="newer CIMTAnalysis"):
        Cohort(cohort.folder)


def test_a_table_that_cannot_be_replaced_loses_no_decision(cohort):
    (cohort.folder / "clips.csv").unlink()
    (cohort.folder / "clips.csv").mkdir()
    review = Review.worst_first(cohort, "Ann")
    with pytest.raises(CimtError, match="decision is saved"):
        review.reject()
    assert (review.position, Cohort(cohort.folder).items["2.dcm"].rejected) == (1, True)
    assert table(cohort.folder / "subjects.csv")[1]["excluded_rejected"] == "1"


def test_a_follow_up_takes_over_the_offset_and_length_of_its_baseline(cohort):
    review = Review(cohort, "Ann", ["2.dcm", "0.dcm"])
    assert review.baseline().file == "0.dcm"
    assert review.case.like(review.baseline()).protocol == Protocol("7.5:8", 7.5, 8.0)
    review.skip()
    assert review.baseline() is None


def test_an_audit_is_seeded_blind_resumable_and_changes_no_table(tmp_path):
    clips = [{"subject": f"P{n}", "visit": visit, "imt_mm": 0.7} for n in range(15) for visit in "1122"]
    cohort = fabricate(tmp_path, clips)
    sample = queue(Review.audit(cohort, "Ann", seed=5, count=6))
    assert set(sample) != set(queue(Review.audit(cohort, "Ann", seed=6, count=6)))
    assert len({cohort.items[file].entry.subject for file in sample}) == 3
    Review(cohort, "Ann", sample).accept(result_of("", 0.9), Corrections(frames=(10,)), clip=BLANK)
    tables = (tmp_path / "clips.csv").read_bytes()

    audit = Review.audit(cohort, "Ann", seed=5, count=6)
    case = audit.case
    assert (case.file, case.title, case.result.source) == (sample[0], "Audit clip 1 of 6", "Audit clip 1 of 6")
    assert (case.result.imt_mean_mm, case.corrections, audit.baseline()) == (0.7, Corrections(), None)
    audit.accept(result_of("", 0.8))
    cohort.publish()
    assert (tmp_path / "clips.csv").read_bytes() == tables
    assert queue(Review.audit(cohort, "ann", seed=5, count=6)) == sample[1:]
    assert set(queue(Review.audit(cohort, "Ann", seed=5, count=6, round=2))) == set(sample)
    assert [(one.reader, one.audit, one.value_mm) for one in readings(tmp_path) if one.clip == sample[0]] == [
        (AUTOMATIC, False, 0.7),
        ("Ann", False, 0.9),
        ("Ann", True, 0.8),
    ]


def test_tracing_from_scratch_shows_no_curves_and_takes_no_automatic_ones(cohort):
    audit = Review.audit(cohort, "Ann", from_scratch=True)
    assert (audit.case.result, audit.case.corrections) == (None, Corrections(frames=(10, 40, 70)))
    with pytest.raises(CimtError, match="from scratch"):
        audit.accept(result_of("", 0.7), audit.case.corrections)


def test_a_decision_holds_only_for_the_contours_that_were_seen(tmp_path):
    path, request = write_scan(tmp_path / "in/A/1.dcm"), Request(tmp_path / "in", tmp_path / "out", jobs=1)
    original = path.read_bytes()
    cohort = run_cohort(request)
    trace(Review(cohort, "Ann", ["A/1.dcm"]), 0.95)
    write_scan(path, 0.5)
    with pytest.raises(CimtError, match="has changed"):
        Review(cohort, "Ann", ["A/1.dcm"]).case.read()

    row = clip_row(run_cohort(request), "A/1.dcm")
    assert (row["decision"], row["outdated_decision"]) == ("", "correct")
    assert float(row["imt_mean_mm"]) == pytest.approx(0.5, abs=0.12)
    assert Review.worst_first(cohort, "Ann").case.corrections == Corrections()
    path.write_bytes(original)
    assert run_cohort(request).items["A/1.dcm"].imt_mean_mm == pytest.approx(0.95, abs=0.02)


def test_another_computers_last_digits_are_no_correction(cohort):
    Review(cohort, "Ann", ["0.dcm"]).accept(result_of("", 0.6 + 1e-5))
    assert clip_row(cohort, "0.dcm")["decision"] == "accept"


def test_pressures_added_after_a_correction_give_stiffness_and_keep_the_correction(tmp_path):
    simulated = simulate_clip(3, 24, (560, 480), SPACING_MM, 10.0, ecg=False, distension_mm=0.5, **PLAIN)
    write_clip(tmp_path / "loop.dcm", simulated.clip, r_wave_frames=simulated.euf_indices)
    (tmp_path / "list.csv").write_text("file\nloop.dcm")
    request = Request(tmp_path / "list.csv", tmp_path / "out", jobs=1)
    review = Review(run_cohort(request), "Ann", ["loop.dcm"])
    frame = review.case.result.frames[0]
    x, y = frame.ma_px[len(frame.ma_px) // 2]
    corrections = Corrections(pins=(Pin(frame.index, Interface.MA, (x, y + 6)),))
    corrected = Analyzer(review.case.read(), review.case.options).run(corrections)
    review.accept(corrected, corrections)

    (tmp_path / "list.csv").write_text("file,systolic,diastolic\nloop.dcm,120,80")
    assert clip_row(run_cohort(request), "loop.dcm")["decision"] == "correct"
    (row,) = table(tmp_path / "out/subjects.csv")
    assert float(row["imt_mean_mm"]) == pytest.approx(corrected.imt_mean_mm, abs=1e-4)
    assert float(row["distension_mm"]) == pytest.approx(simulated.distension_mm, abs=0.1)
    assert float(row["beta"]) == pytest.approx(
        np.log(120 / 80) / (simulated.distension_mm / PLAIN["lumen_mm"]), rel=0.3
    )


def test_reviewed_clips_export_in_the_cubs_layout_without_the_screens_text(tmp_path):
    frames = np.minimum(scan().clip.frames, 200)
    cv2.putText(frames[0], "ZEBULON DOE 4711081", (100, 25), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 255, 3)
    write_scan(tmp_path / "in/007/1.dcm", frames=frames)
    write_scan(tmp_path / "in/008/1.dcm", 0.5), write_scan(tmp_path / "in/009/1.dcm", 0.9)
    cohort = run_cohort(Request(tmp_path / "in", tmp_path / "out", jobs=1))
    review = Review(cohort, "Ann", ["007/1.dcm", "008/1.dcm"])
    li_px = trace(review, 0.9)
    review.reject()
    assert main(["cohort", "--out", str(cohort.folder), "--export-training", str(tmp_path / "set")]) == 0

    (picture,) = read_cubs(tmp_path / "set").pictures
    (wall,) = picture.tracings["Manual-A1"].values()
    assert (picture.subject, picture.spacing_mm) == ("007", SPACING_MM)
    assert np.mean(wall.ma_px - wall.li_px, axis=0) == pytest.approx((0, 0.9 / SPACING_MM[1]), abs=0.01)
    crop, whole = read_clip(picture.path).frames[0], read_clip(tmp_path / "in/007/1.dcm").frames[0]
    (x, y), (whole_x, whole_y) = (np.floor(point + 1e-3).astype(int) for point in (wall.li_px[0], li_px[0]))
    assert np.array_equal(crop[y - 5 : y + 5, x : x + 20], whole[whole_y - 5 : whole_y + 5, whole_x : whole_x + 20])
    assert crop.max() < 230 < whole.max()
    with pytest.raises(CimtError, match="not an empty folder"):
        export_training_set(cohort, tmp_path / "set")


def test_an_export_has_square_pixels(tmp_path):
    frames = cv2.resize(scan().clip.frames[0], None, fx=0.5, fy=1, interpolation=cv2.INTER_AREA)[None]
    write_scan(tmp_path / "in/A/1.dcm", frames=frames, spacing_mm=(0.14, 0.07))
    review = Review(run_cohort(Request(tmp_path / "in", tmp_path / "out", jobs=1)), "Ann", ["A/1.dcm"])
    result = review.case.result
    review.accept(result)
    export_training_set(review.cohort, tmp_path / "set")
    (picture,) = read_cubs(tmp_path / "set").pictures
    assert picture.spacing_mm == (0.07, 0.07)
    assert np.ptp(picture.reference.li_px[:, 0]) * 0.07 == pytest.approx(result.length_mm, abs=0.3)


def test_a_side_set_from_a_thumbnail_reaches_the_manifest_and_the_tables(tmp_path):
    write_scan(tmp_path / "in/A/1.dcm")
    cohort = run_cohort(Request(tmp_path / "in", tmp_path / "out", inventory_only=True))
    assert np.array_equal(
        cohort.thumbnail("A/1.dcm")[..., 0], read_clip(tmp_path / "in/A/1.dcm").frames[0, 96:-96, 112:-112]
    )
    cohort.label(["A/1.dcm"], side=Side.RIGHT)
    assert table(cohort.folder / "manifest.csv")[0]["side"] == "right"
    assert (clip_row(cohort, "A/1.dcm")["side"], clip_row(cohort, "A/1.dcm")["status"]) == ("right", "pending")
