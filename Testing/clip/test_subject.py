"""The subject's age and the vessel's name, from a header."""

import pytest
from support.clip_files import item, smooth_frames
from support.dicom_writer import write_dicom

from CIMTAnalysisLib.clip import read_clip
from CIMTAnalysisLib.clip.subject import age_years, other_vessel, other_vessel_in


@pytest.mark.parametrize(
    ("stated", "born", "expected"),
    [
        ("", "19620301", 62),
        ("", "19620302", 61),
        ("", "1962.03.01", 62),
        ("058Y", "19700101", 58),
        ("018M", "", 1.5),
        ("000Y", "20140301", 10),
        ("", "20230901", pytest.approx(0.5, abs=0.01)),
        ("000Y", "20240301", None),
        ("", "19000101", None),
    ],
)
@pytest.mark.filterwarnings("ignore:Invalid value")
def test_the_age_is_right_on_the_birthday_and_a_placeholder_gives_none(stated, born, expected):
    assert age_years(item(PatientAge=stated, PatientBirthDate=born, StudyDate="20240301")) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fémorale_D", "femoral"),
        ("p12_LSFA2", "femoral"),
        ("carotid and vertebral", None),
        ("arm_B female vertical", None),
    ],
)
def test_a_name_that_mentions_another_vessel_gives_our_word_for_it(text, expected):
    assert other_vessel(text) == expected


def test_a_limb_counts_only_as_a_body_part():
    assert other_vessel_in(item(AnatomicRegionSequence=[item(CodeMeaning="Upper arm")])) == "arm"
    assert other_vessel_in(item(SeriesDescription="Treatment arm")) is None
    assert other_vessel_in(item(BodyPartExamined="NECK", SeriesDescription="Thyroid")) is None


def test_a_clip_carries_both_but_none_of_the_headers_text(tmp_path):
    tags = {"PatientAge": "009Y", "SeriesDescription": "Brachial artery of Jane Doe"}
    clip = read_clip(write_dicom(tmp_path / "clip.dcm", smooth_frames(1), tags=tags))
    assert (clip.age_years, clip.other_vessel) == (9, "brachial")
