import re

import openpyxl
import pytest

from CIMTAnalysisLib.cohort import Entry, Sex, ShownSegment, Side
from CIMTAnalysisLib.cohort.manifest.entries import read_entries
from CIMTAnalysisLib.cohort.manifest.spreadsheet import Spreadsheet
from CIMTAnalysisLib.errors import CimtError

CLEAN = (
    "file,subject,visit,side,segment,angle,age,sex,spacing,systolic,diastolic\n"
    "é/a.avi,007,1,left,cca,135,54.5,female,0.06,120,80\n"
    "b.avi,7,1,right,ica,,,,,,\n"
)
ENTRIES = [
    Entry("é/a.avi", "007", "1", Side.LEFT, ShownSegment.CCA, "135", 54.5, Sex.FEMALE, (0.06, 0.06), (120, 80)),
    Entry("b.avi", "7", "1", Side.RIGHT, ShownSegment.ICA),
]
EUROPEAN = CLEAN.replace(",", ";").replace("54.5", "54,5").replace("0.06", "0,06")
AS_SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "quoted decimal commas": CLEAN.replace("0.06", '"0,06"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and Windows line ends": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "letter case": CLEAN.replace("file,subject", "FILE,Subject ID").replace("left,cca", "L,CCA").replace("female", "F"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "a title": "Study, second wave;;\nFile:;list.csv\n\n" + EUROPEAN,
    "spaces": CLEAN.replace(",", " , "),
    "units": CLEAN.replace("spacing", "Spacing (mm)").replace("0.06", "0.06 mm").replace("120", "120 mmHg"),
    "Windows paths": CLEAN.replace("é/", ".\\é\\"),
    "missing values": CLEAN.replace("ica,,,,,,", "ica,,NA,n/a,NaN,-,-"),
    "whole numbers with a point": CLEAN.replace(",1,left,cca,135", ",1.0,left,cca,135.0"),
    "Excel's Windows CSV": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "a repeated row": CLEAN + "b.avi,7,1,right,ica\n",
}


def read(tmp_path, text):
    (tmp_path / "m.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_entries(Spreadsheet.read(tmp_path / "m.csv"))


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_manifest_reads_the_same_however_it_was_saved(tmp_path, form):
    assert read(tmp_path, AS_SAVED[form]) == ENTRIES


def test_without_a_subject_each_file_is_its_own(tmp_path):
    assert [entry.subject for entry in read(tmp_path, "file\na.avi\nb.avi")] == ["a.avi", "b.avi"]


def test_spacing_may_differ_between_the_axes(tmp_path):
    assert read(tmp_path, "file;spacing\na.avi;0,06 x 0,05")[0].spacing_mm == (0.06, 0.05)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,sex\na,1", "row 2, column sex: '1' is not female or male"),
        ("Title\n\nfile,side\na,both", "row 4, column side"),
        ("file,segment\na,femoral", "row 2, column segment"),
        ("file,spacing\na,60", "row 2, column spacing"),
        ("file,age\na,inf", "row 2, column age"),
        ("file,spacing\na,0,06", "row 2, column 3 has no heading"),
        ("file,Spacing (cm)\na,0.006", "row 1, column spacing"),
        ("file,systolic,diastolic\na,120,", "row 2, column diastolic"),
        ("file,systolic,diastolic\na,80,120", "row 2, column systolic"),
        ("file,subject\na,1\na,2", "row 3, column file: row 2 lists the same file"),
        ("file,subject\na,s1\nb,S1", "row 3, column subject"),
        ("file,subject\na,s1\nb,", "row 3, column subject"),
        ("file,subject\n,s1", "row 2, column file"),
        ("file,subject,sex\na,1,f\nb,1,m", "row 3, column sex"),
        ("file,subject,visit,age\na,1,1,50\nb,1,1,60", "row 3, column age"),
        ("file,sex,gender\na,f,m", "row 1, column sex"),
        ('file,subject\n"a,1\nb,2', "row 2"),
        ("clip,subject\na,1", "no header row"),
        ("", "no header row"),
        ("file,end_diastole\na,perhaps", "row 2, column end_diastole"),
        ("file,wall\na,top", "row 2, column wall"),
        ("file,study_date\na,03/04/2024", "row 2, column study_date: '03/04/2024' is not clear about which is the day"),
        ("file,study_date\na,13/04/2024\nb,04/13/2024", "row 2, column study_date"),
        ("file,study_date\na,2024-02-30", "row 2, column study_date"),
        ("file,study_date\na,45000", "row 2, column study_date"),
        ("file,side,wall\na,left,far\na,right,near", "may differ only in segment and wall"),
        ("file,tick_mm\na,500", "row 2, column tick_mm"),
    ],
)
def test_what_is_ambiguous_is_named_with_its_row_and_column(tmp_path, text, message):
    with pytest.raises(CimtError, match=re.escape(message)):
        read(tmp_path, text)


def test_an_edit_keeps_the_title_the_separator_and_other_columns(tmp_path):
    read(tmp_path, "My study\nFile;Notes;Age\na.avi;so, so;54,5\n")
    sheet = Spreadsheet.read(tmp_path / "m.csv")
    sheet.update(3, {"side": "left"})
    sheet.append({"file": "=b.avi"})
    sheet.save()
    lines = sheet.path.read_text("utf-8-sig").splitlines()
    assert lines == ["My study", "File;Notes;Age;side", "a.avi;so, so;54,5;left", "'=b.avi;;;"]
    assert read_entries(Spreadsheet.read(sheet.path))[1].file == "=b.avi"


def write_workbook(path, note="a note"):
    """The clean manifest as Excel holds it: numbers as numbers, on a second sheet, below a title."""
    book = openpyxl.Workbook()
    book.active["A1"] = note
    sheet = book.create_sheet("Clips")
    sheet.append(["Our study"])
    sheet.append(CLEAN.split()[0].split(","))
    sheet.append(["é/a.avi", 7, 1, "left", "cca", 135, 54.5, "female", 0.06, 120, 80])
    sheet.append(["b.avi", 7, 1, "right", "ica"])
    sheet["B3"].number_format = "000"
    book.save(path)
    return path


def test_a_workbook_reads_the_same_and_an_edit_changes_only_its_cell(tmp_path):
    sheet = Spreadsheet.read(write_workbook(tmp_path / "m.xlsx"))
    assert read_entries(sheet) == ENTRIES
    sheet.update(4, {"side": "left"})
    sheet.save()
    assert [entry.side for entry in read_entries(Spreadsheet.read(sheet.path))] == [Side.LEFT, Side.LEFT]
    book = openpyxl.load_workbook(sheet.path)
    assert (book.worksheets[0]["A1"].value, book["Clips"]["B3"].value, book["Clips"]["G3"].value) == ("a note", 7, 54.5)


def test_a_workbook_that_saving_would_damage_is_left_alone_and_a_damaged_one_is_named(tmp_path):
    path = write_workbook(tmp_path / "m.xlsx", note="=1+1")
    before = path.read_bytes()
    with pytest.raises(CimtError, match="Make this change in Excel"):
        Spreadsheet.read(path).save()
    assert path.read_bytes() == before
    path.write_bytes(before[:-99])
    with pytest.raises(CimtError, match="cannot be read as an Excel workbook"):
        Spreadsheet.read(path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_edit_keeps_the_accents_of_excels_text(tmp_path, encoding):
    read(tmp_path, CLEAN.encode(encoding))
    Spreadsheet.read(tmp_path / "m.csv").save()
    assert read_entries(Spreadsheet.read(tmp_path / "m.csv")) == ENTRIES


def test_a_file_that_names_another_vessel_is_no_cca_unless_the_manifest_says_so(tmp_path):
    entries = read(tmp_path, "file,segment\nLeftICA.avi,\nleft_femoral.avi,\nica.avi,cca\n/external/a.avi,")
    assert [entry.segment for entry in entries] == ["ica", "other", "cca", "cca"]
    codes = read(tmp_path, "file\nclip-eca0d2e5537ebf\n0f8fad5b-eca1-469f-a165-70867728950e.dcm")
    assert [entry.segment for entry in codes] == ["cca", "cca"]


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-03-04", "2024-03-25"), ("20240304", "2024/3/25"), ("04.03.2024", "25.03.24"),
        ("04/03/2024", "25/03/2024"), ("3/4/2024", "3/25/2024 0:00"), ("2024-03-04T09:30:00", "25-03-2024"),
        ("4-Mar-24", "25MAR2024"), ("04 March 2024", "25 Mar 2024"),
    ],
)  # fmt: skip
def test_dates_are_read_as_excel_writes_them_in_any_country(tmp_path, dates):
    entries = read(tmp_path, "file,Study date\na,{}\nb,{}".format(*dates))
    assert [entry.study_date for entry in entries] == ["2024-03-04", "2024-03-25"]


def test_an_empty_angle_is_read_from_the_files_name(tmp_path):
    names = {"L_135deg": "135", "090 Degrees": "90", "cca180°": "180", "angle_45": "45", "1135deg": "", "2degas": ""}
    entries = read(tmp_path, "file,angle\n" + "".join(f"{name}.avi,\n" for name in names) + "135deg.avi,lateral")
    assert [entry.angle for entry in entries] == [*names.values(), "lateral"]
