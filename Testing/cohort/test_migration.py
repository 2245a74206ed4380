"""A study that release 0.1.0 itself wrote, with `write_cohort_0_1_0.py`, opens whole."""

import json
import shutil
from pathlib import Path

import pytest
from support.cohorts import everything_written, table, write_labelled

from CIMTAnalysisLib.cohort import Cohort, Request, Review, readings, run_cohort
from CIMTAnalysisLib.cohort.storage import migration
from CIMTAnalysisLib.errors import CimtError

DECIDED = ("Quintina/accepted.dcm", "Quintina/corrected.dcm", "Quintina/rejected.dcm")


@pytest.fixture
def study(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("cohort_0_1_0.zip"), tmp_path)
    return tmp_path / "study"


def rows(study):
    return {row["source"]: row for row in table(study / "clips.csv")}


def assert_as_before(study, before):
    """All is as 0.1.0 left it, except that it used an ICA, and a picture that had replaced an accepted one."""
    now = rows(study)
    assert list(now) == list(before)
    assert (now.pop("B/LeftICA.dcm")["used"], now.pop("B/replaced.dcm")["exclusion"]) == ("false", "outdated")
    for file, row in now.items():
        assert {name: row[name] for name in before[file]} == before[file]


def test_every_value_decision_audit_and_draft_is_there(study):
    before = rows(study)
    cohort = Cohort(study)
    cohort.publish()
    assert_as_before(study, before)
    assert json.loads((study / "cohort.json").read_bytes())["format_version"] == 2
    assert [one.action for one in cohort.decisions()] == ["accept", "correct", "reject", "accept", "accept"]
    assert (cohort.decisions()[0].site.side, cohort.decisions()[-1].sitting) == ("right", "1:1")
    for file in DECIDED[:2]:
        assert len(cohort.items[file].decision.result.frames[0].li_px) > 50
        assert (study / cohort.items[file].overlay).is_file()
    assert [one.clip for one in readings(study) if one.reader == "Ann"] == list(DECIDED[:2])
    assert Review(cohort, "Ann", DECIDED[1:]).case.corrections.pins
    assert Review(cohort, "Ann", ["B/drafted.dcm"]).draft()[1].pins
    assert Review(cohort, "Ann", DECIDED).case.read().frame_count == 1


def test_the_study_goes_on_with_its_values_its_deleted_row_and_late_coding(study):
    before = rows(study)
    cohort = run_cohort(Request(None, study, jobs=1))
    assert_as_before(study, before)
    assert (study / "models" / before[DECIDED[0]]["models_version"] / "model_set.json").is_file()

    scans = study.parent / "scans"
    (scans / DECIDED[2]).rename(scans / "Quintina/other.dcm")
    write_labelled(scans / "C/1.dcm", 1, PatientName="Roe^Quintina")
    cohort = run_cohort(Request(None, study, inventory_only=True))
    assert b"quintina" not in everything_written(study)
    assert [item.decision.action for item in cohort.by_subject()["S0002"]] == ["accept", "correct", "reject"]


def test_decisions_and_manifest_alone_are_a_whole_backup(study):
    before = rows(study)
    (study / "results.sqlite").unlink()
    cohort = run_cohort(Request(None, study, jobs=1))
    assert [cohort.items[file].decision.action for file in DECIDED] == ["accept", "correct", "reject"]
    assert rows(study)[DECIDED[1]]["imt_mean_mm"] == before[DECIDED[1]]["imt_mean_mm"]


@pytest.mark.parametrize("step", ["insert", "relocated", "keep_models"])
def test_an_interrupted_migration_is_finished_by_the_next(study, monkeypatch, step):
    def full(*_):
        raise OSError(28, "No space left on device")

    before = rows(study)
    with monkeypatch.context() as patch:
        patch.setattr(migration, step, full)
        with pytest.raises(CimtError, match="disk's space"):
            Cohort(study)
    Cohort(study).publish()
    assert_as_before(study, before)
