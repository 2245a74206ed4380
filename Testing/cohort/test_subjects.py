import pytest
from support.cohorts import fabricate, table

from CIMTAnalysisLib.cohort import Review, ShownSegment


@pytest.fixture
def subjects(tmp_path):
    return lambda *clips, **more: table(fabricate(tmp_path, clips, **more).folder / "subjects.csv")


def numbers(row, *columns):
    return [float(row[column]) if row[column] else None for column in columns]


def test_clips_are_averaged_on_each_side_before_the_sides_are(subjects):
    (row,) = subjects(
        {"side": "left", "imt_mm": 0.5, "distension_mm": 0.4, "beta": 8.0},
        {"side": "left", "imt_mm": 0.7, "distension_mm": 0.6},
        {"side": "right", "imt_mm": 1.0, "distension_mm": 0.3},
    )
    columns = ("imt_left_mm", "imt_right_mm", "imt_mean_mm", "imt_mean_max_mm", "distension_mm", "beta")
    assert numbers(row, *columns) == [0.6, 1.0, 0.8, 0.9, 0.4, 8.0]
    assert (row["on_protocol"], row["spacing_mm"], row["models_version"]) == ("true", "0.07", "0123456789ab")


def test_doubtful_clips_stay_out_until_a_reader_accepts_them(tmp_path):
    cohort = fabricate(
        tmp_path,
        [
            {"imt_mm": 0.6},
            {"imt_mm": 1.0, "status": "review"},
            {"imt_mm": None},
            {"imt_mm": 2.0, "segment": "eca"},
        ],
    )
    columns = ("imt_mean_mm", "imt_mean_all_mm", "excluded_review", "excluded_refused", "excluded_not_cca")
    (row,) = table(tmp_path / "subjects.csv")
    assert numbers(row, *columns, "clip_count") == [0.6, 0.8, 1, 1, 1, 4]
    assert row["exclusion_codes"] == "faint_wall:1 uncalibrated:1"

    review = Review(cohort, "Ann", ["1.dcm", "0.dcm"])
    review.accept(review.case.result)
    assert numbers(table(tmp_path / "subjects.csv")[0], *columns) == [0.8, 0.8, 0, 1, 1]
    review.reject()
    assert numbers(table(tmp_path / "subjects.csv")[0], "imt_mean_mm", "excluded_rejected") == [1.0, 1]
    cohort.label(["3.dcm"], segment=ShownSegment.CCA)
    assert numbers(table(tmp_path / "subjects.csv")[0], "imt_mean_mm", "excluded_not_cca") == [1.5, 0]


def test_study_dates_are_never_pooled_and_the_earliest_is_the_baseline(subjects):
    rows = subjects(
        {"imt_mm": 0.75, "study_date": "2025-03-01", "scanner": "B", "probe": "L12"},
        {"imt_mm": 0.70, "study_date": "2024-03-01", "scanner": "A", "probe": "L12"},
    )
    cells = [(row["study_date"], row["imt_change_mm"], row["scanner_changed"], row["probe_changed"]) for row in rows]
    assert cells == [("2024-03-01", "", "", ""), ("2025-03-01", "0.05", "true", "false")]


IN_ORDER = [
    ("V2", "V10"), ("baseline", "12 months"), ("pre", "post"), ("before", "after"), ("initial", "final"),
    ("screening", "follow-up"), ("month 6", "year 1"), ("12.03.2020", "05.04.2021"), ("2020-12-01", "2021-01-02"),
    ("13.01.2020", "02.03.2020"), ("12032020", "05042021"), ("week 12", "6m"), ("1.5 years", "month 24"),
    ("visit 1 (day 0)", "visit 2 (month 3)"), ("first", "second"), ("follow-up 1", "follow-up 2"), ("2019", "2021"),
    ("Besuch 2", "Besuch 10"),
    ("pre-op", "post-op"), ("baseline", "anything"), ("01_start", "02_later"), ("month 11", "year 1 month 6"),
]  # fmt: skip
UNSETTLED = [
    ("A", "B"), ("spring", "autumn"), ("01.02.2020", "02.01.2020"), ("month 12", "year 1"), ("visit 2", "month 1"),
    ("6 months before", "3 months before"), ("day -7", "day -3"), ("post", "follow-up"), ("6 Monate", "1 Jahr"),
    ("", "2"),
]  # fmt: skip


@pytest.mark.parametrize("listed", [1, -1])
def test_without_dates_the_labels_tell_the_baseline_or_else_there_is_no_change(tmp_path, listed):
    clips = [
        {"subject": " / ".join(pair), "visit": label, "imt_mm": imt_mm, "side": "left"}
        for pair in IN_ORDER + UNSETTLED
        for label, imt_mm in list(zip(pair, (0.7, 0.8), strict=True))[::listed]
    ]
    cohort = fabricate(tmp_path, clips)
    changes = [(row["baseline_visit"], row["visit"], row["imt_change_mm"]) for row in table(tmp_path / "subjects.csv")]
    assert [change for change in changes if change[2]] == [(*pair, "0.1") for pair in IN_ORDER]
    assert [len(question.rows) for question in cohort.questions()] == [2] * len(UNSETTLED)


def test_a_screening_does_not_displace_the_baseline(subjects):
    rows = subjects(*({"visit": v, "imt_mm": mm} for v, mm in (("year 1", 0.8), ("baseline", 0.7), ("screening", 0.5))))
    assert [(row["visit"], row["imt_change_mm"]) for row in rows] == [
        ("screening", ""),
        ("baseline", ""),
        ("year 1", "0.1"),
    ]


def test_a_row_of_another_vessel_never_has_the_ccas_value(tmp_path):
    fabricate(tmp_path, [{"imt_mm": 0.7, "segment": segment} for segment in ("eca", "other")])
    assert {(row["status"], row["imt_mean_mm"]) for row in table(tmp_path / "clips.csv")} == {("refused", "")}
    assert not table(tmp_path / "frames.csv")


def test_change_compares_only_sides_that_both_visits_have(subjects):
    rows = subjects(
        {"imt_mm": 0.6, "visit": "1", "side": "left"},
        {"imt_mm": 1.0, "visit": "1", "side": "right"},
        {"imt_mm": 0.62, "visit": "2", "side": "left"},
    )
    assert rows[1]["imt_change_mm"] == "0.02"


@pytest.mark.parametrize(
    ("person", "imt_mm", "expected"),
    [
        ({"age": 50, "sex": "m"}, 0.6235, 50.0),  # 0.42 + 8.14e-5 * 2500
        ({"age": 50, "sex": "m"}, 0.6235 + 0.08625, 84.1),  # one SD above
        ({"age": 60, "sex": "f"}, 0.6952 - 2 * 0.10538, 2.3),
        ({"age": 85, "sex": "f"}, 0.7, None),
        ({"age": 50}, 0.7, None),
        ({"age": 50, "sex": "m", "side": "left"}, 0.7, None),
    ],
)
def test_the_percentile_is_given_only_where_the_reference_applies(subjects, person, imt_mm, expected):
    (row,) = subjects(*({"imt_mm": imt_mm, "side": side} | person for side in ("left", "right")), percentiles=True)
    assert numbers(row, "percentile") == [expected]
    assert row["percentile_note"]


def test_the_percentile_is_given_only_on_request(subjects):
    (row,) = subjects(*({"imt_mm": 0.7, "side": side, "age": 50, "sex": "m"} for side in ("left", "right")))
    assert row["percentile"] == ""


def test_names_stay_text_in_every_table(tmp_path):
    fabricate(tmp_path, [{"file": "@a.dcm", "subject": "=1+1", "imt_mm": 0.6}, {"subject": "007", "imt_mm": 0.6}])
    for name in ("frames.csv", "clips.csv", "subjects.csv"):
        assert {row["subject"] for row in table(tmp_path / name)} == {"'=1+1", "007"}
    assert table(tmp_path / "clips.csv")[0]["source"] == "'@a.dcm"


def test_diameters_enter_by_their_own_status_and_never_keep_the_imt_out(tmp_path):
    doubt = {"diameter_status": "review", "diameter_reasons": ("The near wall is faint.",)}
    clips = [
        {"imt_mm": 0.6, "lumen_diameter_mm": 6.0, "diameter_status": "measured"},
        {"imt_mm": 0.8, "lumen_diameter_mm": 9.0} | doubt,
        {"imt_mm": 1.0, "lumen_diameter_mm": 7.0, "status": "review", "diameter_status": "review"},
    ]
    cohort, columns = fabricate(tmp_path, clips), ("imt_mean_mm", "lumen_diameter_mm", "diameters_used_count")
    assert numbers(table(tmp_path / "subjects.csv")[0], *columns) == [0.7, 6.0, 1]
    review = Review(cohort, "Ann", ["1.dcm", "2.dcm"])
    while review.case:
        review.accept(review.case.result)
    assert numbers(table(tmp_path / "subjects.csv")[0], *columns) == [0.8, 6.5, 2]
