"""Reviewing with real keys and drags: every decision lands on the clip that was seen, and no correction is lost."""

import gc
import weakref
from threading import current_thread, main_thread

import pytest
import slicer
from PySide6 import QtCore, QtTest
from support.cohorts import table
from support.slicer_host import application, core, nodes, widgets
from support.slicer_host.panel_fixtures import click, type_into
from support.slicer_host.review_fixtures import DOUBTFUL, Reader, keys, queue_key, wait_until

from CIMTAnalysisLib.cohort import Case, Cohort, Review
from CIMTAnalysisLib.cohort.storage import drafts
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.panel import runner
from CIMTAnalysisLib.panel.cohort import reviewing
from CIMTAnalysisLib.pipeline import Options, Protocol
from CIMTAnalysisLib.scene.review import ReviewScene


def clip_nodes():
    """A slice view has a model and a transform of its own."""
    return {name for name in nodes.node_ids() if not any(kind in name for kind in ("ModelNode", "Transform", "Slice"))}


def row_of(reader, file):
    return next(row for row in table(reader.study / "clips.csv") if row["source"] == file)


def test_one_key_accepts_corrects_or_rejects_and_the_tables_follow(reader, panel):
    worst = Review.worst_first(reader.section.cohort, "Ann", everything=True).case
    first = reader.start().file
    assert (first, panel.clip.analysis.result) == (worst.file, worst.result)
    assert {name.split()[-1] for name in nodes.markups_on_show()} >= {"LI", "MA", "ROI"}
    reader.press("a")
    second, automatic_mm, pins = reader.file, panel.clip.analysis.result.imt_mean_mm, reader.drag()
    corrected_mm = panel.clip.analysis.result.imt_mean_mm
    reader.press("a")
    third = reader.file
    click(reader.panel.ui.noteEdit)
    keys("an axial run\r")
    reader.press("x")

    assert reader.decided() == [(first, "accept"), (second, "correct"), (third, "reject")]
    assert (reader.decisions()[1].corrections, row_of(reader, third)["reader_note"]) == (pins, "an axial run")
    row = row_of(reader, second)
    assert (row["reader"], corrected_mm > automatic_mm) == ("Ann", True)
    values = float(row["imt_mean_mm"]), float(row["automatic_imt_mean_mm"])
    assert values == pytest.approx((corrected_mm, automatic_mm), abs=1e-5)
    assert not list(reader.study.glob("drafts/*"))
    click(reader.panel.ui.finishButton)
    assert "1 accepted · 1 corrected · 1 rejected" in reader.ui.summaryLabel.text


def test_undo_goes_back_with_the_corrections_and_they_outlast_the_queue(reader, panel):
    first, pins = reader.start().file, reader.drag()
    reader.press("a")
    second, other_pins = reader.file, reader.drag()
    reader.press("xu")
    assert (reader.file, panel.clip.analysis.state.corrections) == (second, other_pins)
    reader.press("u")
    assert (reader.file, panel.clip.analysis.state.corrections, reader.decided()) == (first, pins, [])
    assert row_of(reader, first)["decision"] == ""

    click(reader.panel.ui.finishButton)
    assert (reader.start().file, panel.clip.analysis.state.corrections) == (first, pins)


def test_a_key_pressed_twice_held_down_or_during_loading_decides_one_clip(reader, monkeypatch):
    first, read = reader.start().file, Case.read
    with monkeypatch.context() as patch:
        patch.setattr(Case, "read", lambda case: (queue_key("a"), queue_key("x"), read(case))[-1])
        patch.setattr(ReviewScene, "zoom_baseline", lambda _desk: queue_key("a"))  # The last step of loading.
        reader.press("a")
    second = reader.file
    wait_until(lambda: reader.panel.review.settled)
    queue_key("a", repeated=True)
    widgets.run_events()
    assert reader.decided() == [(first, "accept")]

    monkeypatch.setattr(reviewing, "SETTLE_MS", 600_000)
    queue_key("x")
    widgets.run_events()
    keys("xanu")
    click(reader.panel.ui.acceptButton)
    assert reader.decided() == [(first, "accept"), (second, "reject")]


def test_keys_wait_for_a_drag_or_a_drawing_to_end(reader, panel):
    first, window = reader.start().file, widgets.install().windowHandle()
    QtTest.QTest.mousePress(window, QtCore.Qt.LeftButton, pos=QtCore.QPoint(1, 1))
    reader.press("a")
    QtTest.QTest.mouseRelease(window, QtCore.Qt.LeftButton, pos=QtCore.QPoint(1, 1))
    click(panel.ui.traceButton)
    reader.stroke([(350, 350), (450, 350)])
    reader.press("axn")
    click(reader.panel.ui.finishButton)
    assert (reader.file, reader.decided()) == (first, [])
    assert "Finish your drawing" in reader.panel.ui.problemLabel.text

    reader.stroke([(350, 362), (450, 362)])
    button = reader.panel.ui.acceptButton.raw
    QtTest.QTest.mouseClick(window, QtCore.Qt.LeftButton, pos=button.mapTo(widgets.install(), button.rect().center()))
    assert len(reader.decisions()[0].corrections.tracings) == 1


@pytest.mark.parametrize("away", ["selector", "view", "module"])
def test_keys_decide_nothing_while_something_else_is_on_show(reader, panel, module, short, away):
    first, pins = reader.start().file, reader.drag()
    other = panel.logic.add_clip(short, "other")
    if away == "selector":
        panel.clip.select(other)
    elif away == "view":
        panel.logic.analysis(other).show()
    else:
        module.exit()
    reader.press("ax")
    assert reader.decided() == []

    if away == "module":
        module.enter()
    else:
        click(reader.panel.ui.showClipButton)
    reader.press("a")
    assert [(decision.file, decision.corrections) for decision in reader.decisions()] == [(first, pins)]


@pytest.mark.parametrize("leave", ["skip", "close the scene", "delete the node", "reload"])
def test_corrections_come_back_after_leaving_a_clip_undecided(entry, scene, view, study, dialogs, monkeypatch, leave):
    monkeypatch.setattr(reviewing, "SETTLE_MS", 0)
    module = widgets.open_module(entry)
    reader = Reader(module.loader.panel, view, study).start()
    first, pins, value = reader.file, reader.drag(), module.ui.imtLabel.text
    if leave == "skip":
        reader.press("n")
        assert not reader.panel.clip.analysis.state.corrections
        click(reader.panel.ui.finishButton)
        reader.start()
    elif leave == "reload":
        module.cleanup()
        module = widgets.open_module(application.load_entry())
        reader = Reader(module.loader.panel, view, study).start()
    else:
        scene.Clear() if leave == "close the scene" else scene.RemoveNode(reader.panel.clip.analysis.image.node)
        reader.press("ax")
        click(reader.panel.ui.showClipButton)

    assert (reader.file, reader.panel.clip.analysis.state.corrections, module.ui.imtLabel.text) == (first, pins, value)
    assert "corrections are back" in reader.panel.ui.lastLabel.text
    reader.press("a")
    assert reader.decided() == [(first, "correct")]
    module.cleanup()


def test_a_correction_that_was_never_accepted_stays_in_the_queue(reader, panel):
    first = reader.start().file
    reader.press("a")
    click(reader.panel.ui.finishButton)
    click(reader.ui.clipsButton)
    type_into(reader.section.gallery.ui.searchEdit, first)
    click(reader.section.gallery.ui.reviewButton)
    pins = reader.drag()
    click(reader.panel.ui.finishButton)
    assert "do not count until you accept them: 1" in reader.ui.noticeLabel.text

    widgets.install().activateWindow()
    reader.start(DOUBTFUL).skip_to(first)
    assert (reader.file, panel.clip.analysis.state.corrections) == (first, pins)


def test_one_readers_undecided_corrections_are_not_anothers(reader, panel):
    reader.start().drag()
    click(reader.panel.ui.finishButton)
    type_into(reader.ui.readerEdit, "Bo")
    reader.start()
    assert not panel.clip.analysis.state.corrections


def test_a_clip_stays_while_its_corrections_cannot_be_written(reader, panel, dialogs, monkeypatch):
    def full(_path, _content):
        raise CimtError("The disk is full.", "output")

    first = reader.start().file
    with monkeypatch.context() as patch:
        patch.setattr(drafts, "write_atomically", full)
        pins = reader.drag()
        reader.press("n")
        click(reader.panel.ui.finishButton)
    assert [dialogs.messages.pop() for _ in range(3)] == ["The disk is full."] * 3
    assert (reader.file, panel.clip.analysis.state.corrections) == (first, pins)


def test_tables_that_cannot_be_replaced_stop_no_review_and_catch_up(reader):
    (reader.study / "clips.csv").unlink()
    (reader.study / "clips.csv").mkdir()
    first = reader.start().file
    reader.press("a")
    assert (reader.decided(), reader.file != first) == ([(first, "accept")], True)
    assert "tables are behind" in reader.panel.ui.problemLabel.text

    (reader.study / "clips.csv").rmdir()
    click(reader.panel.ui.finishButton)
    assert row_of(reader, first)["decision"] == "accept"


def test_a_large_study_s_tables_follow_the_decisions_from_another_process(reader, monkeypatch):
    monkeypatch.setattr("CIMTAnalysisLib.scene.review.MAX_ROWS_TO_WAIT_FOR", 1)
    monkeypatch.setattr(Cohort, "publish", lambda cohort: pytest.fail("Slicer itself wrote the tables."))
    first = reader.start().file
    reader.press("a")
    wait_until(lambda: row_of(reader, first)["decision"] == "accept")

    second = reader.file
    reader.press("x")
    click(reader.panel.ui.finishButton)
    assert row_of(reader, second)["decision"] == "reject"


def test_the_next_clip_is_read_while_the_reader_looks_at_this_one(reader, monkeypatch):
    read, read_by = Case.read, {}
    monkeypatch.setattr(Case, "read", lambda case: (read_by.setdefault(case.file, current_thread()), read(case))[-1])
    first = reader.start().file
    wait_until(lambda: len(read_by) == 2)
    reader.press("a")
    assert (read_by[first] is main_thread(), read_by[reader.file] is main_thread()) == (True, False)
    assert reader.panel.clip.analysis.result.source == reader.file


@pytest.mark.parametrize("mishap", ["changed file", "cancel"])
def test_a_clip_that_did_not_open_cannot_be_decided(reader, panel, monkeypatch, mishap):
    if mishap == "cancel":
        monkeypatch.setattr(Review, "next_case", None)  # A clip that was read ahead leaves no time to cancel.
    queue = Review.worst_first(reader.section.cohort, "Ann", everything=True)
    first, scans = reader.start().file, reader.study.parent / "scans"
    queue.skip()
    with monkeypatch.context() as patch:
        if mishap == "cancel":
            patch.setattr(Case, "read", lambda case, read=Case.read: (panel.runner.cancel(), read(case))[-1])
        else:
            (scans / queue.case.file).write_bytes((scans / first).read_bytes())
        reader.press("a")
    reader.press("ax")

    assert (reader.decided(), reader.file, clip_nodes()) == ([(first, "accept")], queue.case.file, set())
    assert ("has changed" in reader.panel.ui.problemLabel.text) == (mishap == "changed file")
    reader.press("n")
    assert panel.clip.analysis.result.source == reader.file


def test_reloading_while_a_clip_loads_leaves_the_decision_and_no_node(entry, scene, view, study, dialogs, monkeypatch):
    monkeypatch.setattr(Review, "next_case", None)
    module = widgets.open_module(entry)
    reader = Reader(module.loader.panel, view, study).start()
    first, read = reader.file, Case.read
    monkeypatch.setattr(runner, "QUIET_S", 0)
    monkeypatch.setattr(Case, "read", lambda case: (QtCore.QTimer.singleShot(0, module.cleanup), read(case))[-1])
    reader.press("a")
    assert (reader.decided(), clip_nodes()) == ([(first, "accept")], set())


def test_a_refused_clip_has_no_value_to_accept_until_it_is_calibrated(reader, panel, dialogs):
    reader.start(DOUBTFUL).skip_to("yak-uncalibrated.dcm")
    reader.press("a")
    assert "no value to accept" in dialogs.messages.pop()

    type_into(panel.ui.spacingXEdit, "0.06")
    reader.press("a")
    assert float(row_of(reader, "yak-uncalibrated.dcm")["imt_mean_mm"]) == pytest.approx(0.65, abs=0.1)
    assert (reader.panel.ui.titleLabel.text, reader.panel.ui.titleLabel.visible) == ("The queue is finished.", True)


def test_a_follow_up_shows_its_baseline_and_takes_over_its_offset_and_length(reader, panel, beside):
    reader.start().skip_to("zebra-first.dcm")
    assert not reader.panel.ui.baselineCheck.visible
    panel.clip.analysis.set_options(Options(protocol=Protocol.parse("7.5:6")))
    reader.press("a")
    click(reader.panel.ui.finishButton)
    reader.start().skip_to("zebra-second.dcm")

    click(reader.panel.ui.baselineCheck)
    baseline = next(each for each in panel.workspace.analyses if each is not panel.clip.analysis)
    assert [view.GetLayoutName() for view in core.start().logics["Layout"].GetViewNodes()] == ["Red", "Yellow"]
    assert (baseline.image.views(), panel.clip.analysis.image.views()) == ([beside.node], [reader.view.node])
    assert baseline.result == reader.decisions()[0].result
    start = nodes.world_points(nodes.markups_on_show()[f"{baseline.image.name} MA"])[4]
    beside.drag(start, start - (0, 0.3, 0))
    assert nodes.world_points(nodes.markups_on_show()[f"{baseline.image.name} MA"])[4] == pytest.approx(start)

    click(reader.panel.ui.takeOverButton)
    reader.press("a")
    row = row_of(reader, "zebra-second.dcm")
    assert (float(row["offset_mm"]), float(row["length_mm"])) == pytest.approx((7.5, 6), abs=0.3)
    assert baseline.closed
    assert "Yellow" not in [view.GetLayoutName() for view in core.start().logics["Layout"].GetViewNodes()]


def test_each_clip_leaves_the_scene_and_memory_when_the_next_opens(reader, panel):
    reader.start()
    seen = []
    for _ in range(3):
        reader.drag()
        seen += [weakref.ref(panel.clip.analysis), weakref.ref(panel.clip.analysis.clip().frames)]
        reader.press("a")
        assert len(slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode")) == 1
    panel.review.scene.work_ahead()
    gc.collect()
    assert [reference() is None for reference in seen] == [True] * 6

    click(reader.panel.ui.finishButton)
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    assert (clip_nodes(), hierarchy.GetNumberOfItemChildren(hierarchy.GetSceneItemID())) == (set(), 0)


def test_no_review_starts_without_a_name(reader, dialogs):
    type_into(reader.ui.readerEdit, " ")
    reader.start()
    assert "reader's name" in dialogs.messages.pop()
    assert not reader.panel.ui.reviewBox.visible
