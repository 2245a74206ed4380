import shutil

import numpy as np
import pydicom
import pytest
from PIL import Image
from support.cohorts import everything_written, table, write_scan

from CIMTAnalysisLib.cohort import Request, ShownSegment, Side, run_cohort
from CIMTAnalysisLib.cohort.manifest.spreadsheet import Spreadsheet

DOE = {"PatientName": "Döe^Zebulon", "PatientID": "4711081", "PatientSex": "M", "PatientBirthDate": "19600601"}
ROE = {"PatientName": "Roe^Quintina", "PatientID": "9922334"}


@pytest.fixture
def put(tmp_path):
    """Writes a tiny file into the input folder."""

    def put(name, date="20240105", **tags):
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(list(path.as_posix().encode("utf-8", "replace"))).integers(
            0, 255, (1, 8, 8), "u1"
        )
        if path.suffix == ".png":
            Image.fromarray(pixels[0]).save(path)
        elif path.suffix == ".txt" or path.name == "DICOMDIR":
            path.write_text("text")
        else:
            write_scan(path, frames=pixels, StudyDate=date, **tags)
        return path

    return put


@pytest.fixture
def take(tmp_path):
    return lambda **more: run_cohort(Request(tmp_path / "in", tmp_path / "out", inventory_only=True, **more))


def places(cohort):
    """By real path, whatever the manifest calls the file."""
    root = cohort.folder.parent / "in"
    entries = {cohort.locator.path(file): item.entry for file, item in cohort.items.items()}
    return {path.relative_to(root).as_posix(): (entry.subject, entry.visit) for path, entry in entries.items()}


def test_subfolders_are_subjects_and_dates_are_visits(put, take):
    put("007/b_left.dcm", "20250101", **DOE)
    put("007/a_RCCA.dcm", **DOE)
    put("008/left ica.dcm", **ROE)
    put("009/baseline/x.png")
    put("009/month 12/x.png")
    cohort = take()
    assert places(cohort) == {
        "007/a_RCCA.dcm": ("007", "1"),
        "007/b_left.dcm": ("007", "2"),
        "008/left ica.dcm": ("008", "1"),
        "009/baseline/x.png": ("009", "baseline"),
        "009/month 12/x.png": ("009", "month 12"),
    }
    entries = [item.entry for item in cohort.items.values()]
    assert [(entry.side, entry.segment, entry.age_years, entry.sex) for entry in entries[:3]] == [
        (Side.RIGHT, ShownSegment.CCA, 63, "male"),
        (Side.LEFT, ShownSegment.CCA, 64, "male"),
        (Side.LEFT, ShownSegment.ICA, None, ""),
    ]


@pytest.mark.parametrize("tags", [{}, DOE, {"PatientName": "Anonymous", "PatientID": "ANON"}])
def test_one_header_in_every_subfolder_does_not_pool_the_subjects(put, take, tags):
    put("A/1.dcm", **tags), put("A/2.dcm", **tags), put("B/1.dcm", **tags)
    assert places(take()) == {"A/1.dcm": ("A", "1"), "A/2.dcm": ("A", "1"), "B/1.dcm": ("B", "1")}


def test_an_id_that_two_people_share_does_not_pool_their_folders(put, take):
    put("A/1.dcm", **DOE), put("B/1.dcm", **ROE | {"PatientID": DOE["PatientID"]})
    assert places(take()) == {"A/1.dcm": ("A", "1"), "B/1.dcm": ("B", "1")}


def test_folders_by_day_are_grouped_by_patient(put, take):
    put("mon/1", **DOE), put("mon/2", **ROE), put("tue/1", "20240106", **DOE)
    assert places(take()) == {"mon/1": ("S0001", "1"), "mon/2": ("S0002", "1"), "tue/1": ("S0001", "2")}


def test_an_export_counts_each_instance_once_and_lists_what_it_skipped(put, take, tmp_path):
    put("DICOMDIR"), put("README.txt"), put("VIEWER/logo.png"), put("IMG/CT1", Modality="CT", **DOE)
    first = put("IMG/IM1", **DOE)
    (first.parent / "IM0").write_bytes(first.read_bytes()[:-20])
    put("IMG/IM2", **ROE)
    report = pydicom.dcmread(first)
    del report.PixelData, report.Rows
    report.SOPClassUID = pydicom.uid.ComprehensiveSRStorage
    report.save_as(first.parent / "SR1")
    assert places(take()) == {"IMG/IM1": ("S0001", "1"), "IMG/IM2": ("S0002", "1")}
    skipped = {row["file"]: row["reason"] for row in table(tmp_path / "out/skipped.csv")}
    assert set(skipped) == {"DICOMDIR", "README.txt", "VIEWER/logo.png", "IMG/CT1", "IMG/IM0", "IMG/SR1"}
    assert skipped["IMG/IM0"] == "a copy of IMG/IM1"


@pytest.mark.parametrize("folder", ["DOE_ZEBULON", "DoeZebulon2024", "4711081", "x/Zebulon"])
def test_a_path_that_names_a_patient_is_coded_and_only_the_key_holds_it(put, take, tmp_path, folder):
    put(f"{folder}/1.dcm", **DOE), put(f"{folder}/notes.txt"), put("KWINTINA/1.dcm", **ROE)
    cohort = take(key_file=tmp_path / "key.csv")
    assert set(places(cohort)) == {f"{folder}/1.dcm", "KWINTINA/1.dcm"}
    written = everything_written(cohort.folder)
    assert not [secret for secret in (b"zebulon", b"4711081", b"intina") if secret in written]
    key = {row["path"]: row for row in table(tmp_path / "key.csv")}[f"{folder}/1.dcm"]
    assert (key["patient_name"], key["subject"]) == (DOE["PatientName"], cohort.items[key["file"]].entry.subject)


def test_new_files_join_the_manifest_and_edits_stay(put, take, tmp_path):
    put("b", **DOE), put("c", **ROE), put("d", **ROE)
    take()
    sheet = Spreadsheet.read(tmp_path / "out/manifest.csv")
    sheet.update(2, {"subject": "P-01", "visit": "baseline", "side": "left"})
    del sheet.rows[3]
    sheet.save()
    put("a", PatientID="5550001"), put("e", **DOE), put("f", "20250105", **ROE)
    cohort = take()
    assert places(cohort) == {
        "a": ("S0001", "1"),
        "b": ("P-01", "baseline"),
        "c": ("S0002", "1"),
        "e": ("P-01", "baseline"),
        "f": ("S0002", "2"),
    }
    assert cohort.items["b"].entry.side is Side.LEFT


def test_a_reused_file_name_does_not_keep_the_earlier_patient(put, take):
    put("IM1", **DOE), put("IM2", **DOE)
    take()
    put("IM2", **ROE)
    assert places(take()) == {"IM1": ("S0001", "1"), "IM2": ("S0002", "1")}


def test_numbered_pictures_that_show_different_things_are_stills(put, take):
    for number in range(25):
        put(f"A/{number}.png")
    assert len(places(take())) == 25


@pytest.mark.parametrize(("name", "folder"), [("Müller^Jo", "Mueller"), ("Mueller^Jo", "Müller"), ("Søby^Jo", "Soby")])
def test_a_name_that_the_path_spells_without_its_accents_is_coded(put, take, name, folder):
    put(f"{folder}/1.dcm", PatientName=name)
    cohort = take()
    assert places(cohort) == {f"{folder}/1.dcm": ("S0001", "1")}
    assert folder not in next(iter(cohort.items))


def test_many_numbered_pictures_are_a_loop_and_a_few_are_stills(put, take):
    first = put("A/loop/0.png")
    for name in (*range(1, 25), "0 - Copy"):
        shutil.copy(first, first.with_name(f"{name}.png"))
    shutil.copy(put("B/1.png"), put("B/2.png").with_name("3.png"))
    assert set(places(take())) == {"A/loop", "B/1.png", "B/2.png"}


@pytest.mark.parametrize("name", ["=1+1.dcm", " padded.dcm", 'ü; "x", y.dcm', "two\nlines.dcm", "back\\slash.dcm"])
def test_any_file_name_finds_its_file_again(put, take, name):
    put(name, **DOE)
    take()
    assert list(places(take())) == [name]


def test_a_cohort_inside_its_input_is_not_inventoried(put, tmp_path):
    put("A/1.dcm")
    request = Request(tmp_path / "in", tmp_path / "in/out", inventory_only=True)
    run_cohort(request)
    put("out/overlays/1.png")
    assert list(run_cohort(request).items) == ["A/1.dcm"]


def asked(cohort, column):
    return [question.files for question in cohort.questions() if question.column == column]


@pytest.mark.parametrize("folder", ["", "scans/"])
@pytest.mark.parametrize(
    "detail", [{"PatientName": "Roe^Quintina"}, {"PatientBirthDate": "19710203"}, {"PatientSex": "F"}]
)
def test_two_people_with_one_id_are_two_subjects_and_their_rows_are_named(put, take, folder, detail):
    one = DOE | {"PatientID": "CIMT"}
    put(f"{folder}1", **one), put(f"{folder}2", **one | detail), put(f"{folder}3", "20250105", **one)
    cohort = take()
    assert [subject for subject, _ in map(places(cohort).get, sorted(places(cohort)))] == ["S0001", "S0002", "S0001"]
    assert cohort.questions()[0].text.startswith("Manifest rows 2, 3, 4: These headers share a patient ID")


def test_a_header_that_only_lacks_a_detail_is_the_same_person(put, take):
    put("1", **DOE), put("2", PatientID=DOE["PatientID"], PatientName="DOE^ZEBULON^MIDDLE"), put("3", **ROE)
    cohort = take()
    assert (places(cohort)["1"], asked(cohort, "subject")) == (places(cohort)["2"], [])


def test_what_may_be_either_subjects_is_left_empty_and_asked_for(put, take, tmp_path):
    put("day/1", **DOE), put("day/2", **ROE), put("day/3.png"), put("B/other.png")
    shutil.copy(put("A/x.png"), tmp_path / "in/B/x.png")
    cohort = take()
    assert asked(cohort, "subject") == [("A/x.png", "B/x.png", "day/3.png")]
    assert [row["row"] for row in table(tmp_path / "out/questions.csv") if row["column"] == "subject"] == [
        "2",
        "3",
        "4",
    ]
    assert "" not in cohort.by_subject()


def test_a_file_that_strays_into_another_subjects_folder_draws_nobody_after_it(put, take, tmp_path):
    doe, roe = put("A/1.dcm", **DOE), put("B/1.dcm", **ROE)
    take()
    (tmp_path / "in/inbox").mkdir()
    doe.rename(tmp_path / "in/inbox/1.dcm"), roe.rename(tmp_path / "in/A/2.dcm")
    take()
    put("A/whose.png"), put("B/hers.png")
    subjects = {path: subject for path, (subject, _) in places(take()).items()}
    assert subjects == {"inbox/1.dcm": "A", "A/2.dcm": "B", "A/whose.png": "", "B/hers.png": "B"}


def test_visits_without_a_date_or_a_meaning_get_no_numbers(put, take):
    for number, study in enumerate(("1.9", "1.9", "1.2", "1.2")):
        put(f"A/{number}.dcm", "", StudyInstanceUID=study)
    cohort = take()
    assert {visit for _, visit in places(cohort).values()} == {"A", "B"}
    assert len(asked(cohort, "visit")[0]) == 4


SITES = {
    "LeftICA": ("left", "ica"), "leftica": ("left", "ica"), "LICA2": ("left", "ica"), "left_internal": ("left", "ica"),
    "left_bifurcation": ("left", "bulb"), "left_CCA_bulb": ("left", "bulb"), "bulb/left_cca": ("left", "bulb"),
    "left_femoral": ("left", "other"), "RightCommonFemoral": ("right", "other"), "rightbrachial": ("right", "other"),
    "internal jugular": ("", "other"), "Rt ECA": ("right", "eca"), "RightCCA": ("right", "cca"),
    "CCARight": ("right", "cca"), "cca_L": ("left", "cca"), "cca_L12-3": ("", "cca"), "cca_9L": ("", "cca"),
    "right_cca_L12-3": ("right", "cca"), "R_ML6-15": ("right", "cca"), "left right": ("", "cca"),
    "arm B/America": ("", "cca"), "clinical": ("", "cca"),
}  # fmt: skip


def test_sides_and_vessels_are_read_from_names_as_people_write_them(put, take):
    for name in SITES:
        put(f"A/{name}.png")
    assert {file[2:-4]: (item.entry.side, item.entry.segment) for file, item in take().items.items()} == SITES


def test_a_folder_named_for_an_angle_gives_the_angle_and_is_no_visit(put, take):
    put("A/left/135deg/1.png"), put("A/left/90deg/1.png"), put("Zebulon/right_180deg.dcm", **DOE)
    entries = sorted((item.entry for item in take().items.values()), key=lambda entry: entry.side)
    assert [(entry.visit, entry.side, entry.angle) for entry in entries] == [
        ("1", "left", "135"),
        ("1", "left", "90"),
        ("1", "right", "180"),
    ]


def test_a_header_and_a_name_that_disagree_give_no_side(put, take):
    put("A/left.dcm", Laterality="R"), put("A/x.dcm", Laterality="R")
    cohort = take()
    assert (asked(cohort, "side"), cohort.items["A/x.dcm"].entry.side) == ([("A/left.dcm",)], Side.RIGHT)


@pytest.mark.parametrize("name", ["Anna", "Nana^Ida", "An^Na"])
def test_a_short_real_name_is_no_placeholder(put, take, tmp_path, name):
    put(f"{name}/1.dcm", PatientName=name, PatientID="0" * 60 + "1")
    assert (list(take().by_subject()), name.lower().encode() in everything_written(tmp_path / "out")) == (
        ["S0001"],
        False,
    )


def test_deleted_rows_stay_out_when_the_store_is_deleted_and_the_file_renamed(put, take, tmp_path):
    put("A/1.png"), put("A/2.png")
    take()
    sheet = Spreadsheet.read(tmp_path / "out/manifest.csv")
    del sheet.rows[2]
    sheet.save()
    take()
    (tmp_path / "out/results.sqlite").unlink()
    assert list(take().items) == ["A/1.png"]
    (tmp_path / "in/A/2.png").rename(tmp_path / "in/A/3.png")
    assert list(take().items) == ["A/1.png"]
    sheet.append({"file": "A/3.png", "subject": "A"})
    sheet.save()
    assert list(take().items) == list(take().items) == ["A/1.png", "A/3.png"]


def test_a_row_follows_its_clip_with_the_users_edits(put, take, tmp_path):
    put("A/baseline/x.png"), put("A/baseline/y.png"), put("B/z.png"), put("B/stays.png")
    take().label(["A/baseline/x.png"], side=Side.RIGHT)
    root = tmp_path / "in"
    (root / "A").rename(root / "renamed")
    (root / "renamed/month 6").mkdir(), (root / "C").mkdir()
    (root / "renamed/baseline/y.png").rename(root / "renamed/month 6/left_bulb.png")
    (root / "B/z.png").rename(root / "C/z.png")
    entries = [item.entry for item in take().items.values()]
    assert [(entry.file, entry.subject, entry.visit, entry.side, entry.segment) for entry in entries] == [
        ("renamed/baseline/x.png", "A", "baseline", "right", "cca"),
        ("renamed/month 6/left_bulb.png", "A", "month 6", "left", "bulb"),
        ("B/stays.png", "B", "1", "", "cca"),
        ("C/z.png", "", "1", "", "cca"),
    ]


def test_the_field_files_give_three_rows_for_one_uid_and_the_age_on_a_birthday(data, tmp_path):
    same_uid, birthday = (
        run_cohort(Request(data / "field" / name, tmp_path / name, inventory_only=True)).items
        for name in ("cohort-same-uid", "cohort-birthday")
    )
    assert (len(same_uid), [item.entry.age_years for item in birthday.values()]) == (3, [62])
