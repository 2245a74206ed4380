"""A cohort of 10,000 rows, whose values are drawn at random and not measured."""

import shutil

import numpy as np
from gauges import MB, ROUNDS, Laps
from inputs import labels, without_syncing
from playwright.sync_api import sync_playwright
from support.cohorts import fabricate

from CIMTAnalysisLib.cohort import Cohort, Review

ROWS = 10_000


def run(folder, seed, full):
    random, laps = np.random.default_rng(seed), Laps()
    rows = [
        labels(number)
        | {
            "imt_mm": float(random.lognormal(-0.4, 0.2)),
            "status": "review" if number % 10 == 0 else "measured",
            "quality": float(random.uniform()),
            "arm": ("placebo", "treatment")[number // 4 % 2],
            "centre": str(number // 4 % 20),
        }
        for number in range(ROWS)
    ]
    with without_syncing():
        fabricate(folder / "rows", rows, own_columns=("arm", "centre"))
    review = laps.time(
        f"open {ROWS:,} rows for review", lambda: Review.worst_first(Cohort(folder / "rows"), "Reader"), at_most=1000
    )
    laps.time("the first decision, which builds the tables", review.accept, review.case.result)
    for _ in range(ROUNDS):
        laps.time("a decision, with its tables and report", review.accept, review.case.result)
    report = review.cohort.report_path
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        laps.time(
            f"open the report, {report.stat().st_size / MB:.1f} MB, in Chromium",
            lambda: (page.goto(report.as_uri()), page.wait_for_selector("article")),
        )
    laps.show()
