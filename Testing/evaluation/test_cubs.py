import numpy as np
import pytest
from support.traced_folder import level, write_picture, write_tracing

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation.cubs import read_cubs, subject_folds


@pytest.fixture
def twice_traced(tmp_path):
    """Files a and b are one picture; c is another subject's."""
    for name, li, ma in (
        ("a", level(50), level(60)),
        ("b", level(52, 200, 400), level(66, 200, 400)),
        ("c", level(10), level(20)),
    ):
        write_picture(tmp_path, name)
        write_tracing(tmp_path / "LIMA-Profiles" / "Manual-A1", name, li, ma)
    (tmp_path / "index.csv").write_text("id,subject,frame,artery\na,007,a,carotid\nb,007,a,carotid\nc,8,c,femoral\n")
    return tmp_path


def test_reference_is_the_mean_of_a_pictures_tracings_where_they_overlap(twice_traced):
    first, second = read_cubs(twice_traced).pictures
    assert (first.id, first.subject, first.spacing_mm, second.artery) == ("a", "007", (0.05, 0.05), "femoral")
    assert first.reference.columns_px == (200, 300)
    np.testing.assert_allclose(first.reference.li_px[:, 1], 51)
    np.testing.assert_allclose(first.reference.ma_px[:, 1], 63)


def test_an_excluded_file_leaves_its_picture_with_the_other_tracings(twice_traced):
    picture = read_cubs(twice_traced, exclude=["a"]).pictures[0]
    assert (picture.id, picture.path.name, picture.reference.columns_px) == ("a", "b.tiff", (200, 400))
    with pytest.raises(CimtError, match="Cannot exclude typo"):
        read_cubs(twice_traced, exclude=["typo"])


def test_an_index_saved_by_a_spreadsheet_reads_the_same(twice_traced):
    text = "ID;Subject;Frame;Artery\r\na;007;a;Carotid\r\n;;;\r\nb; 007;a\r\nc;8;c;Femoral\r\n"
    (twice_traced / "index.csv").write_bytes(text.encode("utf-8-sig"))
    folder = read_cubs(twice_traced)
    assert [(picture.id, picture.subject) for picture in folder.carotids] == [("a", "007")]
    assert folder.pictures[0].reference.columns_px == (200, 300)


@pytest.mark.parametrize(
    "content",
    [
        b"101,5 51,25\n301 52,5\n",
        b"101.5,51.25\r\n301, 52.5\r\n",
        b"Far wall, 2 points\n\nx;y\n101,5;51,25;\n;;\n301;52,5;\n",
        b'"x","y"\n"101,5","51,25"\n"301","52,5"',
        b"# traced on 1.2.2024\n  1.015e+02   5.125e+01\n  3.01e+02   5.25e+01\n",
        b"Y (px)|X (px)\n51.25|101.5\n52.5|301\n",
        b"x,y,my note\n101.5,51.25,checked\n301,52.5,fine\n",
        b"Column Row\n101.5 51.25\n301 52.5\n",
        b" ,Area,X,Y\n1,0,101.5,51.25\n2,0,301,52.5\n",
        "x\ty\n101,5\t51,25\n301\t52,5\n".encode("utf-16"),
    ],
)
def test_a_tracing_reads_the_same_however_it_was_saved(twice_traced, content):
    (twice_traced / "LIMA-Profiles/Manual-A1/c-LI.txt").write_bytes(content)
    (twice_traced / "CF/c_CF.txt").write_text("mm per pixel\n0,06\n")
    picture = read_cubs(twice_traced).pictures[1]
    assert picture.tracings["Manual-A1"]["c"].li_px.tolist() == [[100.5, 50.25], [300, 51.5]]
    assert picture.spacing_mm == (0.06, 0.06)


def test_the_clinical_download_reads_as_it_unpacks(tmp_path):
    root = tmp_path / "DATASET [CUBS]" / "DATASET [CUBS]"
    profiles = root / "SEGMENTATIONS"
    names = ["clin_0001_L", "clin_0001_R", "clin_0002_L"]
    for name in names:
        write_picture(root, name, images="IMAGES")
        write_tracing(profiles / "Manual-A1", name, level(50)[::-1], level(60))
        write_tracing(profiles / "Manual-A1'", name, level(90), level(99))
    (root / "IMAGES" / "._clin_0001_L.tiff").write_bytes(b"")
    method = profiles / "Computerized-TUM_DE"
    write_tracing(method, names[0], level(51).T, level(61).T)
    write_tracing(method, names[1], np.full((3, 2), np.nan), level(61))
    write_tracing(method, names[2], [], [])

    folder = read_cubs(tmp_path)
    assert [picture.subject for picture in folder.pictures] == ["clin_0001", "clin_0001", "clin_0002"]
    assert folder.readers == ("Computerized-TUM_DE", "Manual-A1", "Manual-A1'")
    assert [method.name in picture.tracings for picture in folder.pictures] == [True, False, False]
    np.testing.assert_allclose(folder.pictures[0].tracings[method.name][names[0]].li_px, level(51))
    np.testing.assert_allclose(folder.pictures[0].reference.li_px[[0, -1]], [[100, 50], [300, 50]])
    assert read_cubs(tmp_path, reference="Manual-A1'").pictures[0].reference.li_px[0, 1] == 90


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("LIMA-Profiles/Manual-A1/a-LI.txt", "x,y\nn/a,2\n3,4\n5,6\n", "Line 2 of"),
        ("CF/a_CF.txt", "0", "one positive number"),
        ("CF/a_CF.txt", "0.06 0.05", "a_CF.txt must hold one positive number"),
        ("LIMA-Profiles/Manual-A1/a-LI.txt", "x y\n1 2\n3 four\n", "Line 3 of .*a-LI.txt is not a row of numbers"),
        ("LIMA-Profiles/Manual-A1/a-LI.txt", "1,5,2,5\n3,5,4,5\n5,5,6,5\n", "one point per line"),
        ("LIMA-Profiles/Manual-A1/a-LI.txt", "1 2\n3\n4 5\n", "one point per line"),
        ("index.csv", "id,subject\na,1\n", "no row for b"),
        ("index.csv", "", "must hold a header"),
        ("index.csv", "id,patient\na,1\nb,1\nc,2\n", "must hold a header"),
    ],
)
def test_a_damaged_file_is_named(twice_traced, file, text, message):
    (twice_traced / file).write_text(text)
    with pytest.raises(CimtError, match=message):
        read_cubs(twice_traced)


def test_cyprus_has_36_carotid_pictures_in_48_files_of_20_subjects(data):
    folder = read_cubs(data / "cyprus")
    assert len(folder.carotids) == 36
    assert sum(len(picture.tracings["Manual-A1"]) for picture in folder.carotids) == 48
    assert len({picture.subject for picture in folder.pictures}) == 20
    assert list(folder.skipped) == ["AAAFI"]


@pytest.mark.parametrize("k", [2, 3, 7, None])
def test_folds_hold_out_each_subject_once_whatever_the_order(k):
    subjects = list("abcdefg")
    folds = subject_folds(subjects, k)
    assert len(folds) == (k or 7)
    assert sorted(name for fold in folds for name in fold) == subjects
    assert np.ptp([len(fold) for fold in folds]) <= 1
    assert subject_folds(subjects[::-1] * 2, k) == folds != subject_folds(subjects, k, seed=1)


@pytest.mark.parametrize("k", [0, 1, 4])
def test_an_impossible_number_of_folds_is_refused(k):
    with pytest.raises(CimtError, match="Cannot split 3 subjects"):
        subject_folds("abc", k)
