"""The tables that a trial's statistician takes: sites, composites, rates, own columns and the laboratory's readers."""

import pytest
from support.cohorts import everything_written, fabricate, labelled_mm, measure_labels, table, write_labelled

from CIMTAnalysisLib.cli import main
from CIMTAnalysisLib.cohort import Cohort, Review
from CIMTAnalysisLib.pipeline import Plaque

FIRST = {"visit": "1", "study_date": "2022-01-01"}
SECOND = {"visit": "2", "study_date": "2024-01-01"}
YEARS = 730 / 365.25


def numbers(row, *columns):
    return [float(row[column]) if row[column] else None for column in columns]


@pytest.fixture
def trial(tmp_path):
    clips = [
        FIRST | {"side": "left", "angle": "90", "imt_mm": 0.6},
        FIRST | {"side": "left", "angle": "135", "imt_mm": 0.8},
        FIRST | {"side": "right", "angle": "90", "imt_mm": 0.5},
        FIRST | {"side": "left", "angle": "90", "wall": "near", "imt_mm": 0.9},
        FIRST | {"side": "left", "angle": "90", "segment": "bulb", "imt_mm": 1.2},
        FIRST | {"side": "right", "angle": "90", "segment": "ica", "imt_mm": 2.0, "status": "review"},
        SECOND | {"side": "left", "angle": "90", "imt_mm": 0.74},
        SECOND | {"side": "left", "angle": "90", "segment": "bulb", "imt_mm": 1.4},
        SECOND | {"side": "right", "angle": "90", "segment": "ica", "imt_mm": 1.0},
    ]
    return fabricate(tmp_path, clips).folder


def test_the_mean_is_the_ccas_far_wall_and_the_composite_takes_every_site(trial):
    columns = ("imt_mean_mm", "imt_near_mm", "imt_bulb_mm", "imt_ica_mm", "imt_composite_max_mm", "site_count")
    first, second = (numbers(row, *columns) for row in table(trial / "subjects.csv"))
    assert first == pytest.approx([0.6, 0.9, 1.2, None, (0.8 + 0.5 + 0.9 + 1.2) / 4, 4])
    assert second == pytest.approx([0.74, None, 1.4, 1.0, (0.74 + 1.4 + 1.0) / 3, 3], abs=1e-5)


def test_a_change_compares_the_sites_that_both_visits_have_and_counts_them(trial):
    columns = ("imt_change_mm", "imt_change_mm_per_year", "change_site_count", "years_from_baseline")
    composite = ("imt_composite_max_change_mm", "composite_change_site_count")
    first, second = (numbers(row, *columns, *composite) for row in table(trial / "subjects.csv"))
    assert first == [None, None, None, 0, None, None]
    assert second == pytest.approx([0.04, 0.04 / YEARS, 1, YEARS, (-0.06 + 0.2) / 2, 2], abs=1e-5)


def test_sites_has_a_row_for_each_visit_site_and_angle(trial):
    columns = ("visit", "side", "segment", "wall", "angle", "imt_mean_mm", "imt_change_mm", "used_count")
    assert [" ".join(row[name] or "-" for name in columns) for row in table(trial / "sites.csv")] == [
        "1 left cca far 90 0.6 - 1",
        "1 left cca far 135 0.8 - 1",
        "1 right cca far 90 0.5 - 1",
        "1 left cca near 90 0.9 - 1",
        "1 left bulb far 90 1.2 - 1",
        "1 right ica far 90 - - 0",
        "2 left cca far 90 0.74 0.14 1",
        "2 left bulb far 90 1.4 0.2 1",
        "2 right ica far 90 1 - 1",
    ]


def test_a_plaque_that_several_clips_of_one_side_show_counts_once(tmp_path):
    def showing(*areas_mm2):
        plaques = tuple(Plaque((0, 1), 2.0, False, area_mm2=area) for area in areas_mm2)
        return {"imt_mm": 0.7, "plaques": plaques, "plaque_area_mm2": sum(areas_mm2)}

    left, right = {"side": "left"}, {"side": "right"}
    clips = [
        left | showing(10),
        left | showing(9, 5),
        right | showing(3),
        right | showing(),
        showing() | {"subject": "B"},
    ]
    rows = table(fabricate(tmp_path, clips).folder / "subjects.csv")
    assert [numbers(row, "plaque_count", "plaque_area_mm2") for row in rows] == [[3, 17], [0, 0]]


def test_the_manifests_own_columns_reach_every_table_and_the_dictionary_explains_every_column(tmp_path):
    own = {"arm": "=placebo", "Reader": "Cy", "z score": -1.5}
    fabricate(tmp_path, [{"imt_mm": 0.6} | own, {"imt_mm": 0.7} | own | {"Reader": "Di"}], own_columns=list(own))
    dictionary = table(tmp_path / "dictionary.csv")
    for name, reader in (("clips", "Cy"), ("frames", "Cy"), ("sites", "Cy | Di"), ("subjects", "Cy | Di")):
        row = table(tmp_path / f"{name}.csv")[0]
        assert [row[column] for column in ("arm", "manifest_Reader", "z score")] == ["'=placebo", reader, "-1.5"]
        assert [line["column"] for line in dictionary if line["table"] == f"{name}.csv"] == list(row)
    assert [line["column"] for line in dictionary if not line["meaning"]] == []
    units = {line["column"]: line["unit"] for line in dictionary}
    expected = {"imt_change_mm_per_year": "mm per year", "plaque_area_mm2": "mm²", "age": "years", "imt_mean_mm": "mm"}
    assert {name: units[name] for name in expected} == expected


def test_readings_add_an_adjusted_value_beside_the_untouched_one(tmp_path, monkeypatch, capsys):
    measure_labels(monkeypatch)
    files = [f"P{number}/{'Zebulon' if number == 0 else 'left'}.dcm" for number in range(30)]
    for number, file in enumerate(files):
        write_labelled(tmp_path / "scans" / file, number, **{"PatientName": "Doe^Zebulon"} if number == 0 else {})
    lines = [
        f"{file};{labelled_mm(n) + 0.05 + 0.002 * (-1) ** n:.3f}".replace("0.", "0,") for n, file in enumerate(files)
    ]
    (tmp_path / "read.csv").write_text("\n".join(["File;IMT (mm)", *lines[:24]]))
    out = tmp_path / "study"
    assert main(["cohort", str(tmp_path / "scans"), "--out", str(out), "--readings", str(tmp_path / "read.csv")]) == 0
    assert "24 clips of 24 subjects" in capsys.readouterr().out
    for name in ("clips", "sites", "subjects"):
        values = sorted(numbers(row, "imt_mean_mm", "imt_adjusted_mm") for row in table(out / f"{name}.csv"))
        assert [plain for plain, _ in values] == pytest.approx(list(map(labelled_mm, range(30))))
        assert [adjusted - plain for plain, adjusted in values] == pytest.approx([0.05] * 30, abs=0.001)
    assert b"zebulon" not in everything_written(out)

    (tmp_path / "read.csv").unlink()
    cohort = Cohort(out)
    Review(cohort, "Ann", list(cohort.items)[:1]).reject()
    assert table(out / "readers.csv")[0]["clips"] == "23"
