import shutil

import numpy as np
import pydicom
import pytest
from PIL import Image
from support.cohorts import table, write_scan

from CIMTAnalysisLib.cohort import Request, Segment, Side, run_cohort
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
        (Side.RIGHT, Segment.CCA, 63, "male"),
        (Side.LEFT, Segment.CCA, 64, "male"),
        (Side.LEFT, Segment.ICA, None, ""),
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
    written = b"".join(path.read_bytes().lower() for path in cohort.folder.iterdir())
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
