"""Each way in which a study once pooled, swapped or named somebody, or lost a decision."""

import json
import os
import shutil

import pytest
from support.cohorts import everything_written, labelled_mm, measure_labels, result_of, table, write_labelled

from CIMTAnalysisLib.cohort import Cohort, Request, Review, ShownSegment, Side, run_cohort
from CIMTAnalysisLib.cohort.run import task
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Corrections, Protocol
from CIMTAnalysisLib.stages import models

DISTAL, MANNHEIM = Protocol.parse("distal-1cm"), Protocol.parse("mannheim")


@pytest.fixture
def scans(tmp_path, monkeypatch):
    measure_labels(monkeypatch)
    for number, name in enumerate(("A/1.dcm", "A/2.dcm", "B/1.dcm")):
        write_labelled(tmp_path / "scans" / name, number, StudyDate="20240105")
    return tmp_path / "scans"


@pytest.fixture
def run(scans):
    return lambda source=scans, **more: run_cohort(Request(source, scans.parent / "study", **more))


@pytest.fixture
def upgrade(tmp_path, monkeypatch):
    """Replaces the shipped model set and raises the version, as an update of the extension does."""

    def upgrade():
        folder = shutil.copytree(models.load_models().folder, tmp_path / "shipped/default")
        description = json.loads((folder / "model_set.json").read_bytes())
        (folder / "model_set.json").write_text(json.dumps(description | {"name": "newer"}))
        monkeypatch.setattr(models, "SHIPPED", folder.parent)
        monkeypatch.setattr("CIMTAnalysisLib.cohort.run.request.__version__", "9.0")

    return upgrade


def decide(cohort, file, action):
    review = Review(cohort, "Ann", [file])
    if action == "reject":
        review.reject()
    elif action == "accept":
        review.accept(review.case.result)
    else:
        corrected = result_of("", 0.9, corrected=True, models_version=cohort.settings.models_version)
        review.accept(corrected, Corrections(frames=(0,)))
    return review


def state(cohort, file):
    row = next(row for row in table(cohort.folder / "clips.csv") if row["source"] == file)
    return row["decision"], row["exclusion"]


def test_a_rejection_follows_a_rename_a_new_side_and_a_deleted_store(scans, run):
    decide(run(), "A/1.dcm", "reject")
    (scans / "A/1.dcm").rename(scans / "A/left.dcm")
    cohort = run()
    assert (list(cohort.items), state(cohort, "A/left.dcm")) == (
        ["A/left.dcm", "A/2.dcm", "B/1.dcm"],
        ("reject", "rejected"),
    )
    cohort.label(["A/left.dcm"], side=Side.RIGHT)
    (cohort.folder / "results.sqlite").unlink()
    assert state(run(), "A/left.dcm") == ("reject", "rejected")


@pytest.mark.parametrize(("name", "jpeg_quality"), [("A/1.dcm", None), ("A/anon.dcm", None), ("A/anon.dcm", 85)])
def test_a_rejection_outlasts_a_blanked_banner(scans, run, name, jpeg_quality):
    decide(run(), "A/1.dcm", "reject")
    (scans / "A/1.dcm").unlink()
    write_labelled(scans / name, 0, banner=False, jpeg_quality=jpeg_quality, SOPInstanceUID="9.9")
    assert state(run(), name) == ("reject", "rejected")


def test_a_retouched_copy_beside_a_rejected_clip_waits_until_a_reader_has_seen_it(scans, run):
    decide(run(), "A/1.dcm", "reject")
    write_labelled(scans / "A/copy.dcm", 0, banner=False, SOPInstanceUID="9.9")
    cohort = run()
    assert state(cohort, "A/copy.dcm") == ("", "outdated")
    decide(cohort, "A/copy.dcm", "accept")
    assert [state(cohort, file)[1] for file in ("A/1.dcm", "A/copy.dcm", "A/2.dcm")] == ["rejected", "", ""]


def test_a_rejection_outlasts_the_move_from_codes_to_ones_own_manifest(scans, run, tmp_path):
    write_labelled(scans / "Zebulon/1.dcm", 9, PatientName="Doe^Zebulon")
    cohort = run()
    decide(cohort, next(file for file, item in cohort.items.items() if item.imt_mean_mm == labelled_mm(9)), "reject")
    (tmp_path / "own.csv").write_text("file,subject,side\nscans/Zebulon/1.dcm,7,left\nscans/A/1.dcm,8,left")
    assert [item.exclusion for item in run(tmp_path / "own.csv").items.values()] == ["rejected", ""]


def test_the_latest_decision_holds_through_changes_of_protocol(run):
    decide(run(), "A/1.dcm", "accept")
    cohort = run(protocol=DISTAL, new_run=True)
    assert (state(cohort, "A/1.dcm"), cohort.counts()["outdated"]) == (("", "outdated"), 1)
    assert "protocol has changed" in Review.worst_first(cohort, "Bo").case.notice
    decide(cohort, "A/1.dcm", "reject")
    assert state(run(protocol=MANNHEIM, new_run=True), "A/1.dcm") == ("reject", "rejected")


@pytest.mark.parametrize("action", ["accept", "correct"])
def test_a_changed_calibration_picture_or_segment_voids_an_acceptance(scans, run, action):
    manifest = scans / "list.csv"
    manifest.write_text("file,spacing\nA/1.dcm,")
    decide(run(manifest), "A/1.dcm", action)
    manifest.write_text("file,spacing\nA/1.dcm,0.08")
    assert state(run(manifest), "A/1.dcm") == ("", "outdated")
    manifest.write_text("file,spacing\nA/1.dcm,0.07")
    cohort = run(manifest)
    assert state(cohort, "A/1.dcm") == (action, "")
    cohort.label(["A/1.dcm"], segment=ShownSegment.BULB)
    assert cohort.items["A/1.dcm"].status == "pending"
    assert "segment has changed" in run(manifest).items["A/1.dcm"].waiting
    cohort.label(["A/1.dcm"], segment=ShownSegment.CCA)
    write_labelled(scans / "A/1.dcm", 0, banner=False)
    assert state(run(manifest), "A/1.dcm") == ("", "outdated")
    assert bool(Review.worst_first(cohort, "Ann").case.corrections) == (action == "correct")


@pytest.mark.parametrize("action", ["accept", "reject"])
def test_a_file_that_takes_a_decided_ones_place_waits_even_after_a_rename(scans, run, action):
    decide(run(), "A/1.dcm", action)
    (scans / "A/1.dcm").rename(scans / "A/3.dcm")
    run()
    (scans / "A/3.dcm").unlink()
    run()
    write_labelled(scans / "A/3.dcm", 7)
    assert state(run(), "A/3.dcm") == ("", "outdated")
    (scans / "A/3.dcm").rename(scans / "A/4.dcm")
    cohort = run()
    assert state(cohort, "A/4.dcm") == ("", "outdated")
    decide(cohort, "A/4.dcm", "accept")
    assert cohort.items["A/4.dcm"].imt_mean_mm == labelled_mm(7)


def test_each_site_of_a_clip_has_its_own_value_decision_and_draft(scans, run):
    manifest, near, bulb = scans / "list.csv", "A/1.dcm (cca, near wall)", "A/1.dcm (bulb, far wall)"
    manifest.write_text("file,segment,wall\nA/1.dcm,cca,both\nA/1.dcm,bulb,")
    cohort = run(manifest)
    assert {name: item.imt_mean_mm for name, item in cohort.items.items()} == {"A/1.dcm": 0.5, near: 0.7, bulb: 0.6}
    review = Review(cohort, "Ann", ["A/1.dcm"])
    review.keep(review.case.options, Corrections(frames=(0,)))
    assert Review(cohort, "Ann", [near]).draft() is None
    with pytest.raises(CimtError, match="listed for the far wall of the cca"):
        review.accept(cohort.result(cohort.items[near]))
    decide(cohort, near, "reject"), decide(cohort, bulb, "accept")
    items = run(manifest, protocol=DISTAL, new_run=True).items.values()
    assert [(item.decision and item.decision.action, item.exclusion) for item in items] == [
        (None, ""),
        ("reject", "rejected"),
        ("accept", ""),
    ]


def test_a_rejection_stays_when_the_clips_only_segment_is_relabelled(run):
    cohort = run()
    decide(cohort, "A/1.dcm", "reject")
    cohort.label(["A/1.dcm"], segment=ShownSegment.BULB)
    assert state(run(), "A/1.dcm") == ("reject", "rejected")


def test_a_site_that_is_listed_again_does_not_show_an_earlier_pictures_value(scans, run):
    run().label(["A/1.dcm"], wall="near")
    write_labelled(scans / "A/1.dcm", 30, StudyInstanceUID="1.4.0")
    cohort = run()
    cohort.label(["A/1.dcm"], wall="far")
    assert cohort.items["A/1.dcm"].status == "pending"


def test_after_an_upgrade_a_study_goes_on_with_its_own_models(scans, run, upgrade):
    before = run().settings.models_version
    upgrade()
    write_labelled(scans / "B/2.dcm", 5)
    notices = []
    cohort = run_cohort(Request(scans, scans.parent / "study", models="default"), say=notices.append)
    assert "Measured now: 1. Kept from earlier runs: 3." in notices
    assert {item.result.models_version for item in cohort.items.values()} == {before}
    assert models.load_models(Review(cohort, "Ann", ["B/2.dcm"]).case.options.models).version == before

    shutil.rmtree(cohort.folder / "models")
    assert "no longer installed" in Cohort(cohort.folder).models_problem
    with pytest.raises(CimtError, match="no longer installed"):
        run()


def test_new_models_leave_approved_values_and_put_their_own_beside_them(run, upgrade):
    cohort = run()
    decide(cohort, "A/1.dcm", "accept"), decide(cohort, "A/2.dcm", "correct")
    contours = cohort.result(cohort.items["A/1.dcm"]).frames
    upgrade()
    (cohort.folder / "results.sqlite").unlink()
    cohort = run(new_run=True, every_frame=True)
    decide(cohort, "A/1.dcm", "accept")
    columns = ("imt_mean_mm", "automatic_imt_mean_mm", "decision", "used", "models")
    assert [[row[name] for name in columns] for row in table(cohort.folder / "clips.csv")] == [
        ["0.5", "0.502", "accept", "true", "default"],
        ["0.9", "0.507", "correct", "true", "default"],
        ["0.512", "0.512", "", "true", "newer"],
    ]
    assert cohort.result(cohort.items["A/1.dcm"]).frames == contours


@pytest.mark.parametrize("source", ["folder", "manifest"])
def test_two_files_of_one_size_and_date_that_are_swapped_swap_their_values(scans, run, source):
    paths = [write_labelled(scans / f"{name}/x.png", number) for name, number in (("C", 10), ("D", 20))]
    (scans / "list.csv").write_text("file,subject\nC/x.png,C\nD/x.png,D")
    contents = [path.read_bytes() for path in paths]
    assert len(contents[0]) == len(contents[1])
    for order in (1, -1):
        for path, content in zip(paths, contents[::order], strict=True):
            path.write_bytes(content)
            os.utime(path, ns=(10**18, 10**18))
        subjects = run(scans if source == "folder" else scans / "list.csv").by_subject()
        assert [subjects[name][0].imt_mean_mm for name in "CD"] == [labelled_mm(10), labelled_mm(20)][::order]


@pytest.mark.parametrize("source", ["scans", "scans/list.csv"])
def test_a_results_folder_that_is_moved_beside_another_study_does_not_adopt_it(scans, run, tmp_path, source):
    other = tmp_path / "other"
    for number, name in enumerate(("A/1.dcm", "A/2.dcm", "B/1.dcm")):
        write_labelled(other / "scans" / name, 50 + number)
    for folder in (scans, other / "scans"):
        (folder / "list.csv").write_text("file\nA/1.dcm\nA/2.dcm\nB/1.dcm")
    before = [item.imt_mean_mm for item in run(tmp_path / source).items.values()]
    moved = shutil.move(tmp_path / "study", other)
    assert Cohort(moved).settings.root == str(scans)
    if source == "scans":
        with pytest.raises(CimtError, match="was not made from"):
            run_cohort(Request(other / "scans", other / "study"))
    hidden = scans.rename(tmp_path / "hidden")
    with pytest.raises(CimtError, match=r"no longer in|Cannot read the manifest"):
        run_cohort(Request(None, other / "study"))
    hidden.rename(scans)
    assert [item.imt_mean_mm for item in run_cohort(Request(None, other / "study")).items.values()] == before


def test_a_file_that_changes_while_it_is_measured_keeps_no_other_pictures_value(scans, run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(task, "read_identity", lambda path, read=task.read_identity: read(write_labelled(path, 99)))
        assert {item.result.reason_codes for item in run().items.values()} == {("changed",)}
    write_labelled(scans / "A/1.dcm", 0, StudyDate="20240105")
    assert run().items["A/1.dcm"].imt_mean_mm == labelled_mm(0)


@pytest.mark.parametrize("inventory_only", [False, True])
@pytest.mark.parametrize("renamed", [False, True])
def test_a_name_that_a_late_header_reveals_leaves_every_output(scans, run, inventory_only, renamed):
    write_labelled(scans / "Zebulon/baseline/x.png", 10), write_labelled(scans / "Zebulon/year 1/x.png", 8)
    cohort = run()
    decide(cohort, "Zebulon/baseline/x.png", "accept")
    decide(cohort, "Zebulon/year 1/x.png", "correct").undo()
    open_all_along = Review(run(new_run=True), "Bo", ["Zebulon/year 1/x.png"])
    assert open_all_along.case
    if renamed:
        (scans / "Zebulon").rename(scans / "P9")
    write_labelled(scans / "C/1.dcm", 12, PatientName="Doe^Zebulon")
    cohort = run(inventory_only=inventory_only)
    assert b"zebulon" not in everything_written(cohort.folder)
    open_all_along.reject()
    assert b"zebulon" not in everything_written(cohort.folder)

    rows = table(cohort.folder / "runs/1/subjects.csv")
    assert [(row["subject"], row["visit"], row["imt_change_mm"]) for row in rows[2:]] == [
        ("S0003", "baseline", ""),
        ("S0003", "year 1", "-0.01"),
    ]
    assert [item.decision.action for item in Cohort(cohort.folder).by_subject()["S0003"]] == ["accept", "reject"]
