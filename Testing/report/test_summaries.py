"""The report's flow, tables and methods, checked against the cohort's own tables."""

import re

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy import stats
from support.cohorts import fabricate, result_of

from CIMTAnalysisLib.cohort import Review
from CIMTAnalysisLib.pipeline import RoiSource, Segment, Wall
from CIMTAnalysisLib.report.html import ReportRow, StudyFacts, report_html
from CIMTAnalysisLib.report.html.groups import CHANGE, VALUE, VisitSummaries
from CIMTAnalysisLib.report.readers import LaboratoryReading, MeasuredClip, compare_with_readers


def parsed(html):
    return BeautifulSoup(html, "html.parser")


def words_of(element):
    return " ".join(element.get_text(" ").replace("\N{MINUS SIGN}", "-").split())


def read(cohort, name):
    return pd.read_csv(cohort.folder / name, dtype={"subject": str})


def test_the_methods_and_the_flow_count_what_the_tables_hold(trial):
    review = Review.worst_first(trial, "Ann")
    review.reject()
    review.accept(review.case.result)
    page, clips, visits = parsed(trial.report_path.read_bytes()), read(trial, "clips.csv"), read(trial, "subjects.csv")
    used, left_out = clips[clips.used], clips.exclusion.value_counts()
    from_bulb = used[(used.roi_source != "user") & used.offset_mm.notna()]
    methods = words_of(page.select_one("#methods"))
    for pattern, counts in {
        r"comprised (\d+) clips\. Of these, (\d+) were used, from (\d+) subjects": (
            len(clips),
            len(used),
            used.subject.nunique(),
        ),
        r"(\d+) were refused by the software, (\d+) were flagged and not yet reviewed, and (\d+) was rejected": (
            left_out[["refused", "review", "rejected"]]
        ),
        r"accepted (\d+), corrected 0 and rejected (\d+)": clips.decision.value_counts()[["accept", "reject"]],
        r"unfinished when this report was written: (\d+) clips were awaiting a reader": [left_out["review"]],
        r"file's calibration in (\d+) clips and derived from the depth ruler on the screen in (\d+)": (
            used.spacing_source.value_counts()[["header", "ruler"]]
        ),
        r"electrocardiogram on the screen in (\d+) clips\..* unknown in (\d+) still images": (
            used.frame_source.value_counts()[["ecg_trace", "single_image"]]
        ),
        r"as intended in (\d+) clips, moved or shortened .*? in (\d+) clips and placed by a reader in (\d+)": (
            sum(from_bulb.offset_mm == 5),
            sum(from_bulb.offset_mm != 5),
            sum(used.roi_source == "user"),
        ),
        r"In (\d+) clips, the origin of the bulb was not in view": [sum(used.roi_source == "best_segment")],
        r"met in full, including a known cardiac phase, in (\d+) of (\d+)": (used.on_protocol.sum(), len(used)),
        r"In (\d+) clips, the distensibility coefficient": [used.beta.count()],
        r"available for (\d+) visits of (\d+) subjects": (visits.imt_mean_mm.count(), used.subject.nunique()),
        r"both visits had, and was available for (\d+) subjects": [visits.imt_change_mm.count()],
    }.items():
        assert (found := re.search(pattern, methods)), pattern
        assert list(map(int, found.groups())) == list(counts), pattern
    assert "intended region was the wall from 5 to 15 mm" in methods
    assert "version 0123456789ab" in methods and "_" not in methods
    assert words_of(page.select_one("#flow")) == (
        f"{len(clips)} clips found {left_out.sum()} not used Refused by the software {left_out['refused']} "
        f"Flagged and not yet reviewed {left_out['review']} Rejected by a reader 1 "
        f"{len(used)} clips used , from {used.subject.nunique()} subjects "
        f"Measured with no warning {len(used) - 1} Accepted by a reader 1"
    )
    assert [words_of(heading) for heading in page.select("#reasons th")] in (
        ["The wall is faint", "The picture has no calibration"][::step] for step in (1, -1)
    )


def test_values_changes_and_differences_are_those_of_the_tables(trial):
    page, visits = parsed(trial.report_path.read_bytes()), read(trial, "subjects.csv")
    assert [option.text for option in page.select("#by option")] == ["arm", "site", "age", "side"]
    later = visits[visits.visit == "year 2"]
    drug, placebo = (later[later.arm == arm] for arm in ("drug", "placebo"))
    change, control = drug.imt_change_mm.dropna(), placebo.imt_change_mm.dropna()
    expected = [
        *(drug.imt_mean_mm.count(), drug.imt_mean_mm.mean(), drug.imt_mean_mm.std()),
        *(len(change), change.mean(), *stats.ttest_1samp(change, 0).confidence_interval()),
        *(change.mean() - control.mean(), *stats.ttest_ind(change, control, equal_var=False).confidence_interval()),
        *(drug.imt_change_mm_per_year.mean(), drug.imt_change_mm_per_year.std()),
    ]
    last = page.select("[data-by=arm] tr")[-1]
    assert [cell.text for cell in last.select("th")] == ["year 2", "drug"]
    shown = re.findall(r"[-+]?[\d.]+", " ".join(map(words_of, last.select("td"))))
    assert list(map(float, shown[: len(expected)])) == pytest.approx(expected, abs=5.1e-4)

    sites = read(trial, "sites.csv").query("visit == 'year 2' and side == 'right'")
    assert f"{sites.imt_change_mm.mean():+.3f}" in words_of(page.select("[data-by=side] tr")[-1])
    assert [row.select("th")[1].text for row in page.select("[data-by=age] tr")[1:4]] == [
        "40 to 46",
        "47 to 52",
        "53 to 59",
    ]


def visit(subject, label, imt_mm, change_mm=None, baseline="month 0", **cells):
    return {"subject": subject, "visit": label, VALUE: imt_mm, CHANGE: change_mm, "baseline_visit": baseline, **cells}


def test_a_subject_counts_once_and_a_change_from_a_later_baseline_is_kept_apart():
    rows = [
        *(visit("late", "month 6", 0.9, baseline="month 6"), visit("late", "month 12", 1.4, 0.5, "month 6")),
        *(visit("A", "month 0", 0.6), visit("A", "month 6", 0.6, 0.0), visit("A", "month 12", 0.7, 0.1)),
        *(visit("B", "month 0", 0.6), visit("B", "month 12", 0.8, 0.2), visit("B", "month 12", 1.0, 0.4)),
    ]
    summaries = VisitSummaries(StudyFacts(rows))
    lines = summaries.table().lines
    assert [line.visit for line in lines] == ["month 0", "month 6", "month 12"]
    value, change = lines[-1].estimates[VALUE], lines[-1].estimates[CHANGE]
    assert (value.count, value.mean, change.count, change.mean) == pytest.approx((3, 1.0, 2, 0.2))
    assert summaries.other_baseline_count == 1


def test_visits_that_are_named_by_their_dates_are_numbered():
    rows = [visit(str(day), f"{year}-03-{day:02d}", 0.6) for day in range(1, 21) for year in (2020, 2022)]
    lines = VisitSummaries(StudyFacts(rows)).table().lines
    assert [(line.visit, line.estimates[VALUE].count) for line in lines] == [("visit 1", 20), ("visit 2", 20)]


def test_the_methods_name_each_site_an_unfinished_run_and_the_readers():
    results = [
        result_of("a", 0.6, protocol="10:8", offset_mm=10.0, roi_source=RoiSource.BULB),
        result_of("a", 0.7, protocol="10:8", offset_mm=10.0, roi_source=RoiSource.BULB, wall=Wall.NEAR),
        result_of("b", 0.8, protocol="ica", offset_mm=0.0, roi_source=RoiSource.DIVIDER, segment=Segment.ICA),
    ]
    comparison = compare_with_readers([LaboratoryReading("a", 0.65)], [MeasuredClip("a", "A", 0.6)])
    study = StudyFacts(pending_files=["c", "c"], comparison=comparison)
    page = parsed(report_html(list(map(ReportRow, results)), study))
    for fact in (
        "comprised 3 clips, which gave 5 measurements",
        "unfinished when this report was written: 2 measurements were still to be measured",
        "common carotid artery (2 measurements), the intended region was the wall from 10 to 18 mm",
        "internal carotid artery (1 measurement), the intended region was the first 10 mm beyond",
        "near wall's echoes in 1",
        "(software minus readers) was -0.050 mm",
    ):
        assert fact in words_of(page.select_one("#methods"))
    assert [title.text.split(": ")[1] for title in page.select("figure h2")] == [
        "CCA far wall",
        "CCA near wall",
        "ICA far wall",
    ]
    assert len(page.select("#readers svg circle")) == 1


def test_a_study_without_a_usable_clip_claims_no_method(tmp_path):
    cohort = fabricate(tmp_path, [{"imt_mm": None}])
    methods = words_of(parsed(cohort.report_path.read_bytes()).select_one("#methods"))
    assert "0 were used. Of the remainder, 1 was refused" in methods and "region was" not in methods
