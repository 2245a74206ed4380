"""The report in a browser: its list of clips, by mouse, by keyboard, in a narrow window and in print."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from support.cohorts import fabricate, result_of, table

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


def files(page):
    return page.locator("#cards article h3").all_text_contents()


def add_pictures(cohort):
    for number in range(len(cohort.items)):
        cohort.store.save_overlay(str(number), encode_picture(np.full((20, 30, 3), number, np.uint8), ".jpg"))


def test_the_worst_clip_comes_first_and_names_stay_text(page, tmp_path):
    clips = [
        {"file": "good", "imt_mm": 0.6, "quality": 0.9},
        {"file": "refused", "imt_mm": None},
        {"file": "doubtful", "imt_mm": 0.9, "quality": 0.4, "status": "review"},
        {"file": MARKUP, "subject": MARKUP, "imt_mm": 1.4, "quality": 0.1, "status": "review"},
        {"file": "fair", "subject": MARKUP, "visit": MARKUP, MARKUP: MARKUP, "imt_mm": 0.8, "quality": 0.7},
    ]
    cohort = fabricate(tmp_path, [clip | {"models": MARKUP} for clip in clips], own_columns=[MARKUP])
    add_pictures(cohort)
    page.goto(cohort.report_path.as_uri())
    assert files(page) == [MARKUP, "doubtful", "fair", "good", "refused"]
    assert "Values used: 2. Mean 0.700 mm" in page.text_content(".summary")
    assert MARKUP in page.text_content("#methods")
    assert page.locator("[data-by]:visible tr").nth(2).locator("th").all_text_contents() == [MARKUP, MARKUP]
    page.click("#reasons >> text=The picture has no calibration")
    assert files(page) == ["refused"]

    archive(cohort.settings)
    Review.worst_first(cohort, "Ann").reject()
    page.goto(cohort.report_path.as_uri())
    assert files(page)[-1] == MARKUP
    page.goto((tmp_path / "runs/1/report.html").as_uri())
    page.locator("article .link").first.click()
    assert "runs/1/report.html#" in page.url and sorted(files(page)) == [MARKUP, "fair"]
    page.wait_for_function("document.querySelector('article img').naturalWidth === 30")


def test_filters_select_the_tables_rows_and_outlast_back_and_reload(page, trial):
    clips = table(trial.folder / "clips.csv")
    valued = sorted((clip for clip in clips if clip["imt_mean_mm"]), key=lambda clip: -float(clip["imt_mean_mm"]))
    page.goto(trial.report_path.as_uri())
    page.select_option("[name=sort]", "thickest")
    assert files(page) == [clip["source"] for clip in valued[:24]]
    page.click("#next")
    page.reload()
    assert files(page) == [clip["source"] for clip in valued[24:48]]
    page.select_option("[name=show]", "awaiting")
    assert files(page) == [clip["source"] for clip in valued if clip["exclusion"] == "review"]
    page.select_option("[name=show]", "used")
    assert page.text_content("#selection").startswith(f"{sum(clip['used'] == 'true' for clip in clips)} of 80 clips")

    page.click("[data-span^='0.60']")
    in_bar = [clip["source"] for clip in valued if 0.6 <= float(clip["imt_mean_mm"]) < 0.65]
    assert files(page) == in_bar and "0.60 to under 0.65 mm" in page.text_content("#selection")
    page.click("#clear")
    page.locator("[name=subject]").press_sequentially("003")
    page.reload()
    assert page.input_value("[name=subject]") == "003" and {file[:4] for file in files(page)} == {"003/"}
    page.go_back()
    page.go_back()
    assert page.input_value("[name=subject]") == "" and files(page) == in_bar


def test_a_subjects_visits_stand_side_by_side_even_in_a_narrow_window(page, trial):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(trial.report_path.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.fill("[name=subject]", "003")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert files(page) == [f"003/{visit}-{side}.dcm" for side in ("left", "right") for visit in ("baseline", "year 2")]
    first, second, third, _ = (card.bounding_box() for card in page.locator("article").all())
    assert (first["y"], first["x"]) == (second["y"], third["x"]) and second["x"] + second["width"] <= 360


def test_the_keyboard_leads_from_a_bar_to_an_enlarged_picture_and_back(page, trial):
    add_pictures(trial)
    page.goto(trial.report_path.as_uri())
    for goal in ("[data-span^='0.60']", ".enlarge"):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("goal => document.activeElement.matches(goal)", goal):
                break
        page.keyboard.press("Enter")
    assert page.text_content("dialog[open] h3") == files(page)[0]
    assert (
        page.locator("dialog img").bounding_box()["width"]
        > 2 * page.locator("#cards img").first.bounding_box()["width"]
    )
    page.keyboard.press("ArrowRight")
    assert page.text_content("dialog[open] h3") == files(page)[1]
    page.keyboard.press("Escape")
    assert page.evaluate("document.activeElement === document.querySelector('.enlarge')")


def test_a_print_holds_every_picture_of_the_selection_and_the_keys(page, trial):
    add_pictures(trial)
    used_count = sum(not item.exclusion for item in trial.items.values())
    page.goto(f"{trial.report_path.as_uri()}#show=used")
    page.evaluate("() => { window.print = () => { document.body.dataset.printed = 'yes'; }; }")
    page.click("#print")
    page.wait_for_selector("body[data-printed]")
    assert page.pdf().count(b"/Subtype /Image") == used_count > 48
    assert len(files(page)) == 24
    page.emulate_media(media="print")
    assert all(page.locator(part).first.is_visible() for part in ("#key", "#selection", ".swatch"))
    assert page.eval_on_selector(".swatch", "swatch => getComputedStyle(swatch).printColorAdjust") == "exact"


def test_ten_thousand_clips_are_drawn_a_page_at_a_time(page, tmp_path):
    result = result_of("clip", 0.7)
    write_report(tmp_path / "report.html", [ReportRow(result, subject=f"P{number}") for number in range(10_000)])
    page.goto((tmp_path / "report.html").as_uri())
    page.click("#next")
    assert (len(files(page)), page.text_content("#position")) == (24, "Page 2 of 417")
    page.fill("[name=subject]", "P999")
    assert len(files(page)) == 1
