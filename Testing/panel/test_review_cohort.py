"""A cohort from the panel: starting, stopping and resuming it, labelling its clips, and what it exports."""

import json
import shutil
from pathlib import Path

import numpy as np
import PIL.ImageQt
import pytest
from PySide6 import QtCore, QtTest
from support.cohorts import fabricate, table
from support.slicer_host.panel_fixtures import click, type_into
from support.slicer_host.review_fixtures import BURNED_IN, Reader, keys, wait_until

from CIMTAnalysisLib.cohort import BackgroundRun, Case, RunProgress, RunState
from CIMTAnalysisLib.evaluation.cubs import read_cubs
from CIMTAnalysisLib.panel.cohort.gallery import PAGE_SIZE
from CIMTAnalysisLib.stages.models import DESCRIPTION_FILE, load_models


@pytest.fixture
def tab(panel):
    panel.ui.tabs.setCurrentWidget(panel.cohort.page)
    return panel.cohort.ui


def finish_run(panel):
    wait_until(lambda: not panel.cohort.running.active)


def choose(gallery, row, modifier=QtCore.Qt.NoModifier):
    items = gallery.ui.clipList.raw
    QtTest.QTest.mouseClick(
        items.viewport(), QtCore.Qt.LeftButton, modifier, items.visualItemRect(items.item(row)).center()
    )


def test_a_folder_is_inventoried_then_measured_stopped_and_resumed(panel, tab, study, dialogs, tmp_path):
    (tmp_path / "export" / "007").mkdir(parents=True)
    shutil.copy(study.parent / "scans" / "yak-uncalibrated.dcm", tmp_path / "export" / "007")
    out = tmp_path / "résultats"
    panel.ui.protocolCombo.currentIndex = 1
    dialogs.answers += [tmp_path / "export", out]
    click(tab.newFromFolderButton)
    finish_run(panel)
    assert "1 to measure" in tab.summaryLabel.text
    assert "protocol distal-1cm" in tab.summaryLabel.text

    tab.moreSection.collapsed = False
    type_into(tab.fallbackSpacingSpin, "0.06")
    click(tab.measureButton)
    assert not (tab.measureButton.enabled or tab.openCohortButton.enabled)
    click(tab.stopButton)
    finish_run(panel)
    assert "Stopped" in tab.noticeLabel.text

    click(tab.measureButton)
    finish_run(panel)
    (row,) = table(out / "clips.csv")
    assert (row["subject"], row["protocol"], row["spacing_x_mm"]) == ("007", "distal-1cm", "0.06")
    assert ("to measure" in tab.summaryLabel.text, tab.noticeLabel.visible) == (False, False)
    click(tab.reportButton)
    assert Path(dialogs.launched.pop()) == out / "report.html"

    dialogs.answers.append(tmp_path / "key.csv")
    click(tab.keyButton)
    finish_run(panel)
    assert "007" in (tmp_path / "key.csv").read_text(encoding="utf-8")


def test_a_bad_manifest_and_a_folder_that_is_no_cohort_say_why(panel, tab, dialogs, tmp_path):
    (tmp_path / "list.csv").write_text("file;sex\na.dcm;1\n", encoding="utf-8")
    dialogs.answers += [tmp_path / "list.csv", tmp_path / "out", tmp_path, ""]
    click(tab.newFromManifestButton)
    finish_run(panel)
    assert "sex" in tab.noticeLabel.text
    click(tab.openCohortButton)
    assert "is no cohort" in dialogs.messages.pop()
    click(tab.newFromFolderButton)
    assert not (tab.openBox.visible or tab.runBox.visible)


def test_a_review_goes_on_beside_a_run_and_its_time_left(reader, panel, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(BackgroundRun, "poll", lambda _run: RunState(RunProgress(120, 4000, 3725.2)))
        click(reader.ui.measureButton)
        first = reader.start().file
        reader.press("x")
        wait_until(lambda: reader.ui.runLabel.text == "1:02:05 left")
        assert (reader.ui.runBar.text, reader.ui.runBar.visible) == ("120 of 4000", True)
    second, pins = reader.file, reader.drag()
    finish_run(panel)

    assert (reader.file, panel.clip.analysis.state.corrections) == (second, pins)
    reader.press("a")
    assert reader.decided() == [(first, "reject"), (second, "correct")]


def test_a_fine_tuned_model_sets_folder_measures_a_clip_and_a_new_run(reader, panel, dialogs, short, tmp_path):
    folder = shutil.copytree(load_models().folder, tmp_path / "our scanner")
    description = json.loads((folder / DESCRIPTION_FILE).read_bytes()) | {"name": "tuned"}
    (folder / DESCRIPTION_FILE).write_text(json.dumps(description), encoding="utf-8")
    dialogs.answers.append(folder)
    panel.ui.modelsButton.click()
    assert panel.logic.analyze(panel.logic.add_clip(short), **vars(panel.options.carried)).models == "tuned"

    reader.ui.moreSection.collapsed = False
    click(reader.ui.newRunButton)
    assert "model set our scanner" in dialogs.messages.pop()
    finish_run(panel)
    assert {row["models"] for row in table(reader.study / "clips.csv")} == {"tuned"}
    assert {row["models"] for row in table(reader.study / "runs/1/clips.csv")} == {"default"}
    reader.start().drag()
    reader.press("a")
    assert reader.decisions()[0].result.models == "tuned"

    click(reader.panel.ui.finishButton)
    (folder / DESCRIPTION_FILE).write_text(json.dumps(description | {"name": "tuned again"}), encoding="utf-8")
    reader.start().drag()
    reader.press("a")
    assert reader.decisions()[1].result.models == "tuned"


def test_open_questions_and_a_decision_that_no_longer_holds_are_shown(reader, panel, dialogs):
    assert reader.ui.questionsLabel.text.splitlines() == [each.text for each in reader.section.cohort.questions()] != []
    first = reader.start().file
    reader.press("a")
    click(panel.ui.finishButton)

    panel.ui.protocolCombo.currentIndex = 1
    reader.ui.moreSection.collapsed = False
    type_into(reader.ui.fallbackTickSpin, "5")
    click(reader.ui.newRunButton)
    dialogs.messages.pop()
    finish_run(panel)

    assert "1 to review again" in reader.ui.summaryLabel.text
    assert "ruler" in {row["spacing_source"] for row in table(reader.study / "clips.csv")}
    reader.start().skip_to(first)
    assert "protocol" in panel.ui.problemLabel.text


def test_sides_and_segments_are_set_from_thumbnails(reader):
    gallery = reader.section.gallery
    click(reader.ui.clipsButton)
    click(gallery.ui.noSideCheck)
    wait_until(lambda: not gallery.loading)
    icons = [gallery.ui.clipList.item(row).icon().pixmap(190, 110) for row in range(gallery.ui.clipList.count)]
    assert [np.std(PIL.ImageQt.fromqpixmap(icon).convert("L")) > 20 for icon in icons] == [True, True]
    whole = np.array(PIL.ImageQt.fromqpixmap(gallery.ui.previewLabel.pixmap).convert("L"))
    x, y = np.multiply(BURNED_IN[0], whole.shape[1] / 800).astype(int)
    assert whole[y - 10 : y, x : x + 20].max() > 200

    choose(gallery, 1, QtCore.Qt.ControlModifier)
    keys("r", gallery.window.raw)
    choose(gallery, 0)
    click(gallery.ui.icaButton)
    click(gallery.ui.searchEdit)
    keys("lone", gallery.window.raw)

    assert gallery.ui.pageLabel.text == "No clips"
    for path in (reader.study / "clips.csv", reader.study.parent / "scans" / "list.csv"):
        assert [row["side"] for row in table(path)] == ["left", "left", "right", "right"]
    assert [(row["segment"], row["status"]) == ("ica", "pending") for row in table(reader.study / "clips.csv")] == [
        False,
        False,
        True,
        False,
    ]


def test_readings_are_compared_and_dicom_reports_written_from_the_tab(reader, panel, dialogs, tmp_path):
    used = {file: item.imt_mean_mm for file, item in reader.section.cohort.items.items() if not item.exclusion}
    rows = "".join(f"{file},{imt_mm + 0.05}\n" for file, imt_mm in used.items())
    (tmp_path / "readings.csv").write_text(f"file,imt_mm\n{rows}", encoding="utf-8")
    dialogs.answers += [tmp_path / "readings.csv", tmp_path / "reports"]
    reader.ui.moreSection.collapsed = False

    for button in (reader.ui.readingsButton, reader.ui.dicomSrButton):
        click(button)
        finish_run(panel)

    comparison = reader.section.cohort.reader_comparison()
    assert abs(comparison.agreement.bias_mm) == pytest.approx(0.05, abs=0.001)
    assert reader.ui.agreementLabel.text == " ".join(comparison.sentences())
    assert len(list((tmp_path / "reports").glob("*.dcm"))) >= len(used) > 0


def test_a_decided_clip_is_opened_again_from_its_thumbnail(reader, panel):
    first, pins = reader.start().file, reader.drag()
    reader.press("a")
    click(reader.panel.ui.finishButton)
    click(reader.ui.clipsButton)
    type_into(reader.section.gallery.ui.searchEdit, "correct")
    click(reader.section.gallery.ui.reviewButton)

    assert (reader.file, panel.clip.analysis.state.corrections) == (first, pins)
    assert not reader.section.gallery.window.visible


def test_thumbnails_come_a_page_at_a_time(panel, view, dialogs, tmp_path):
    fabricate(tmp_path, [{"imt_mm": 0.6}] * (PAGE_SIZE + 2))
    reader, gallery = Reader(panel, view, tmp_path), panel.cohort.gallery
    click(reader.ui.clipsButton)
    assert gallery.ui.clipList.count == PAGE_SIZE
    click(gallery.ui.nextPageButton)
    choose(gallery, 1)
    click(gallery.ui.leftButton)
    click(gallery.ui.nearButton)
    wait_until(lambda: not gallery.loading)

    assert [row["source"] for row in table(tmp_path / "clips.csv") if row["side"]] == [f"{PAGE_SIZE + 1}.dcm"]
    assert gallery.ui.clipList.item(1).text().startswith("left CCA near")
    assert gallery.ui.previewLabel.text == "This file cannot be read."


def test_reviewed_clips_export_as_a_training_set_or_not_at_all(reader, panel, dialogs, tmp_path, monkeypatch):
    reader.start().press("aax")
    click(reader.panel.ui.finishButton)
    reader.ui.moreSection.collapsed = False
    dialogs.answers += [tmp_path / "set"] * 2
    with monkeypatch.context() as patch:
        patch.setattr(Case, "read", lambda case, read=Case.read: (panel.runner.cancel(), read(case))[-1])
        click(reader.ui.trainingButton)
    assert not list((tmp_path / "set").iterdir())

    click(reader.ui.trainingButton)
    assert len(read_cubs(tmp_path / "set").pictures) == 4
    assert reader.ui.noticeLabel.text == "Traced pictures written to set: 4."
