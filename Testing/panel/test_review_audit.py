"""An audit shows nothing that tells whose clip it is, or what was measured before."""

import numpy as np
import pytest
import slicer
import vtk
from PySide6 import QtWidgets
from support.cohorts import result_of
from support.slicer_host import core, nodes, widgets
from support.slicer_host.panel_fixtures import click, press, type_into
from support.slicer_host.review_fixtures import AUDIT, BURNED_IN

from CIMTAnalysisLib.cli import main
from CIMTAnalysisLib.clip import Clip, read_clip
from CIMTAnalysisLib.cohort import readings, vessel_alone
from CIMTAnalysisLib.pipeline import Analyzer
from CIMTAnalysisLib.scene.display import slice_view


def all_text(tabs):
    """What the panel's tabs and any window show, the nodes' names and attributes, and every table's cells."""
    found = []
    for tab in reversed(range(tabs.count())):
        tabs.setCurrentIndex(tab)
        for widget in filter(QtWidgets.QWidget.isVisible, QtWidgets.QApplication.allWidgets()):
            found += [str(widget.property(name)) for name in ("text", "currentText", "toolTip", "windowTitle")]
            if isinstance(widget, QtWidgets.QListWidget | QtWidgets.QTableWidget):
                model = widget.model()
                found += [str(model.index(row, at).data()) for row in range(model.rowCount()) for at in range(2)]
    tabs.setCurrentIndex(1)
    for node in map(slicer.mrmlScene.GetNodeByID, nodes.node_ids()):
        found += [node.GetName(), *map(node.GetAttribute, node.GetAttributeNames())]
        if node.IsA("vtkMRMLTableNode"):
            found += map(node.GetColumnName, range(node.GetNumberOfColumns()))
            for column in map(node.GetTable().GetColumn, range(node.GetNumberOfColumns())):
                numeric = isinstance(column, vtk.vtkDoubleArray)
                found += [f"{column.GetValue(at):.3f}" for at in range(column.GetNumberOfValues() * numeric)]
    return "\n".join(found).casefold()


def secrets_on_show(reader):
    item = reader.section.cohort.items[reader.file]
    secrets = {"zebra", "yak", "spring", ".dcm", "131", "thickness", f"{item.imt_mean_mm:.3f}"}
    text, picture = all_text(reader.panel.ui.tabs.raw), slicer.util.arrayFromVolume(slice_view.shown_volume())[0]
    burned_in = any(picture[y - 16 : y + 4, x : x + 60].any() for x, y in BURNED_IN)
    return {secret for secret in secrets if secret in text} | ({"burned in"} if burned_in else set())


def test_an_audit_hides_what_a_review_shows_and_changes_no_table(reader, panel):
    reader.start().skip_to("yak-first.dcm")
    assert len(secrets_on_show(reader) - {"zebra"}) == 7
    reader.drag()
    reader.press("a")
    click(reader.panel.ui.finishButton)
    click(reader.ui.clipsButton)
    tables = (reader.study / "clips.csv").read_bytes()

    reader.start(AUDIT)
    widgets.install().activateWindow()
    for _ in range(3):
        assert not (
            secrets_on_show(reader) or panel.clip.analysis.state.corrections or reader.panel.ui.baselineCheck.visible
        )
        pins, file = reader.drag(), reader.file
        assert not secrets_on_show(reader)
        # The mask is for the reader's eyes: the pipeline sees the whole picture.
        whole = Analyzer(read_clip(reader.study.parent / "scans" / file)).run(pins)
        assert panel.clip.analysis.result.frames == whole.frames
        reader.press("a")

    assert reader.panel.ui.titleLabel.text == "The queue is finished."
    assert [decision.sitting for decision in reader.decisions()] == ["", "1:1", "1:1", "1:1"]
    assert (reader.study / "clips.csv").read_bytes() == tables


def test_a_scene_saved_during_an_audit_is_as_blind_when_reopened(reader, panel, tmp_path):
    reader.start(AUDIT).drag()
    core.save_and_reopen(tmp_path / "scene.mrb")
    widgets.run_events()
    assert panel.clip.analysis.result.corrected
    assert not secrets_on_show(reader)


def test_text_in_the_margin_beside_the_artery_is_hidden_too():
    result, frames = result_of("video", 0.7), np.full((71, 400, 400), 16, np.uint8)
    frames[:, :, 85:] = np.random.default_rng(0).integers(0, 200, (400, 315))
    frames[:, 270:285, 35:75:2] = 255

    shown, box_px = vessel_alone(Clip(frames), result)

    assert not shown.frames[:, :, :84].any()
    assert np.array_equal(shown.frames[:, 260:330, 85:310], frames[:, 260:330, 85:310])
    assert box_px[0] == 84


def test_an_audit_does_not_name_a_file_that_is_missing(reader):
    for path in reader.study.parent.glob("scans/*.dcm"):
        path.unlink()
    reader.start(AUDIT)
    assert reader.panel.ui.problemLabel.text.strip() == "This clip cannot be opened."


def test_from_scratch_no_button_brings_automatic_curves_and_each_frame_is_asked_for(reader, panel, dialogs):
    def trace(thickness_px):
        for y in (350, 350 + thickness_px):
            reader.stroke([(380, y), (480, y)])

    def drawn():
        return {frame.index for frame in panel.clip.analysis.result.frames} if panel.clip.analysis.result else set()

    reader.ui.queueCombo.currentIndex = AUDIT
    click(reader.ui.scratchCheck)
    reader.start(AUDIT)
    first = reader.file
    assert not (nodes.markups_on_show() or secrets_on_show(reader))
    trace(10)
    for action in (lambda: press("Ctrl+Z"), panel.ui.analyzeButton.click, panel.ui.resetButton.click):
        action()
        assert not (drawn() or nodes.markups_on_show())
    click(panel.ui.roiButton)
    for corner in ((380, 330), (480, 380)):
        reader.view.click(nodes.world(panel.clip.analysis.image.volume, np.array(corner)))
    assert "from scratch" in dialogs.messages.pop()

    click(panel.ui.traceButton)
    trace(10)
    assert (drawn(), reader.panel.ui.acceptButton.text) == ({0}, "Next frame (A)")
    reader.press("a")
    trace(14)
    assert (drawn(), reader.decided()) == ({0, 2}, [])
    reader.press("a")

    (decision,) = reader.decisions()
    assert (decision.file, decision.from_scratch) == (first, True)
    assert decision.imt_mean_mm == pytest.approx(12 * 0.06, abs=0.05)
    reader.press("u")
    assert not any("opposite" in name for name in nodes.markups_on_show(everything=True))
    assert drawn() == {0, 2}


def test_audits_by_two_readers_and_in_two_rounds_give_agreement(reader, capsys):
    for name, round_number in (("Ann", 1), ("Ann", 2), ("Bo", 1)):
        type_into(reader.ui.readerEdit, name)
        reader.ui.roundSpin.value = round_number
        reader.start(AUDIT).press("aaa")
        click(reader.panel.ui.finishButton)

    assert sum(reading.audit for reading in readings(reader.study)) == 9
    assert main(["evaluate", str(reader.study)]) == 0
    printed = capsys.readouterr().out.casefold()
    assert all(kind in printed for kind in ("within", "between", "rescan")), printed
