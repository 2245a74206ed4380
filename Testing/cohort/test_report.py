import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from support.cohorts import fabricate, result_of

from CIMTAnalysisLib.cohort import Review
from CIMTAnalysisLib.cohort.run.request import archive
from CIMTAnalysisLib.report import encode_picture
from CIMTAnalysisLib.report.html import ReportRow, write_report

MARKUP = "</script><!--<script><img src=x onerror=alert(1)> & $total"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Offline; any script error, dialog or request to the network fails the test."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
    yield page
    page.close()
    assert not faults


def test_the_report_counts_orders_and_keeps_names_as_text(page, tmp_path):
    cohort = fabricate(
        tmp_path,
        [
            {"file": "good", "imt_mm": 0.6, "quality": 0.9},
            {"file": "refused", "imt_mm": None},
            {"file": "doubtful", "imt_mm": 0.9, "quality": 0.4, "status": "review"},
            {"file": MARKUP, "subject": MARKUP, "imt_mm": 1.4, "quality": 0.1, "status": "review"},
            {"file": "fair", "imt_mm": 0.8, "quality": 0.7, "models": MARKUP},
        ],
    )
    cohort.store.save_overlay("3", encode_picture(np.zeros((20, 30, 3), np.uint8), ".jpg"))
    page.goto(cohort.report_path.as_uri())
    assert page.locator("article h3").all_text_contents() == [MARKUP, "doubtful", "fair", "good", "refused"]
    assert page.locator("#statuses tr").all_text_contents() == ["measured2", "review2", "refused1"]
    assert page.locator("#reasons tr").first.text_content() == "faint_wall2The wall is faint."
    assert "Clips used: 2. Mean 0.700 mm" in page.text_content("#summary")
    assert page.locator("rect.used").all_text_contents() == ["1 from 0.60 mm", "1 from 0.80 mm"]
    methods = page.text_content("#methods")
    for fact in (MARKUP, "0123456789ab", "5 to 15 mm", "flagged 2 for review and refused 1", "No clip was reviewed"):
        assert fact in methods
    page.click("[data-tag=uncalibrated]")
    assert page.locator("article h3").all_text_contents() == ["refused"]

    archive(cohort.settings)
    Review.worst_first(cohort, "Ann").reject()
    page.reload()
    assert page.locator("article h3").last.text_content() == MARKUP
    assert "corrected 0 and rejected 1" in page.text_content("#methods")
    page.goto((tmp_path / "runs/1/report.html").as_uri())
    assert page.locator("article img").first.evaluate("image => image.naturalWidth") == 30


def test_ten_thousand_clips_are_drawn_a_page_at_a_time(page, tmp_path):
    result = result_of("clip", 0.7)
    write_report(tmp_path / "report.html", [ReportRow(result, subject=f"P{number}.") for number in range(10_000)])
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("article").count() == 24
    page.click("#next")
    assert page.text_content("#position") == "25 to 48 of 10000"
    page.fill("#search", "p9999.")
    assert page.locator("article").count() == 1
