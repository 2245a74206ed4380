"""The real panel, worked with mouse and keyboard as a researcher would."""

import json
import shutil
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
import slicer
import vtk
from PySide6 import QtCore, QtTest, QtWidgets
from support.dicom_writer import write_clip
from support.slicer_host import core, nodes, widgets
from support.slicer_host.panel_fixtures import click, type_into

from CIMTAnalysisLib import analyze
from CIMTAnalysisLib.panel import runner
from CIMTAnalysisLib.scene.display import slice_view
from CIMTAnalysisLib.stages.models import SHIPPED, write_description


def cells(table, column):
    return [table.item(row, column).text() for row in range(table.rowCount)]


def test_sample_then_analyze_shows_the_first_frame_zoomed_with_its_number_and_plots(ui, panel, view, sample):
    assert not ui.analyzeButton.enabled
    click(ui.sampleButton)
    assert ui.calibrationSection.text == "Calibration: 0.06 mm per pixel, from the file"
    whole_mm = view.node.GetFieldOfView()[0]

    click(ui.analyzeButton)

    result, image = analyze(sample.clip), panel.clip.analysis.image
    assert (ui.imtLabel.text, ui.statusLabel.text) == (f"IMT {result.imt_mean_mm:.3f} mm", "Measured")
    assert cells(ui.framesTable, 0) == [*(str(frame.index) for frame in result.frames), "Clip"]
    assert cells(ui.framesTable, 1)[1] == f"{result.frames[1].imt_mean_mm:.3f}"
    assert "from the ECG" in ui.detailsLabel.text
    assert image.frame == result.frames[0].index
    assert slicer.modules.sequences.shown == image.browser.GetID()
    assert [chart.GetTitle() for chart in core.charts_on_show()] == [
        "End-diastole",
        f"Thickness, frame {image.frame} in blue",
    ]
    assert view.node.GetFieldOfView()[0] < whole_mm / 2
    top_left, bottom_right = (
        view.screen_xy(nodes.world(image.volume, corner)) for corner in np.reshape(result.frames[0].roi_px, (2, 2))
    )
    assert 0 < top_left[0] < bottom_right[0] < view.size[0]
    assert 0 < bottom_right[1] < top_left[1] < view.size[1]

    table = ui.framesTable.raw
    QtTest.QTest.mouseClick(table.viewport(), QtCore.Qt.LeftButton, pos=table.visualItemRect(table.item(2, 1)).center())
    assert image.frame == result.frames[2].index
    click(ui.zoomButton)
    assert view.node.GetFieldOfView()[0] == pytest.approx(whole_mm)


def test_a_dicom_file_goes_from_open_to_export(ui, dialogs, short, tmp_path):
    path = write_clip(tmp_path / "left", short, r_wave_frames=(1, 5), frame_rate_hz=30)
    dialogs.answers += [path, tmp_path / "out"]

    for button in (ui.openButton, ui.analyzeButton, ui.exportButton):
        click(button)

    (written,) = (tmp_path / "out").glob("*.json")
    assert json.loads(written.read_bytes())["imt_mean_mm"] == analyze(path).imt_mean_mm
    assert ui.exportLabel.text == "Exported to out"


def test_a_folder_of_frames_needs_a_spacing_and_is_measured_once_it_is_typed(ui, dialogs, short, tmp_path):
    for index, frame in enumerate(short.frames[:2]):
        PIL.Image.fromarray(frame).save(tmp_path / f"{index}.png")
    dialogs.answers.append(tmp_path)
    click(ui.openFolderButton)
    assert ui.calibrationSection.text == "Calibration: none"
    assert not ui.calibrationSection.collapsed
    click(ui.analyzeButton)
    assert (ui.statusLabel.text, ui.imtLabel.text) == ("Refused", "IMT \N{EN DASH} mm")
    assert "under Calibration" in ui.reasonsLabel.text

    type_into(ui.spacingXEdit, "6 cm")
    assert "positive number" in dialogs.messages.pop()
    type_into(ui.spacingXEdit, "0,06")

    assert ui.calibrationSection.text == "Calibration: 0.06 mm per pixel, set by you"
    assert ui.imtLabel.text == f"IMT {analyze(tmp_path, 0.06).imt_mean_mm:.3f} mm"
    ui.calibrationSection.collapsed = False
    type_into(ui.spacingYEdit, "0.07")
    assert ui.imtLabel.text == f"IMT {analyze(tmp_path, (0.06, 0.07)).imt_mean_mm:.3f} mm"


def test_one_click_calibrates_from_the_ruler_whose_ticks_are_drawn(ui, panel, view, short):
    volume = nodes.add_volume(short.frames[:1], name="still")
    panel.clip.select(volume)
    click(ui.analyzeButton)
    ticks = nodes.world_points(nodes.markups_on_show(everything=True)["still ruler ticks"])
    assert np.linalg.norm(np.diff(ticks, axis=0), axis=1) == pytest.approx(5 / 0.06, abs=1)
    assert (ui.statusLabel.text, "Only 5 mm" in ui.calibrationLabel.text) == ("Refused", True)

    click(ui.tick3Button)

    result = panel.clip.analysis.result
    assert (ui.statusLabel.text, result.spacing_mm) == ("Measured", pytest.approx((0.06, 0.06), rel=0.005))
    assert ui.calibrationSection.text.endswith("from the ruler")
    assert ui.calibrationSection.collapsed and not ui.zoomButton.checked
    assert panel.logic.analyze(nodes.add_volume(short.frames[:1]), tick_mm=5).frames == result.frames
    panel.clip.select(nodes.add_volume(short.frames[:1]))
    assert (ui.tick3Button.checked, ui.calibrationSection.text) == (False, "Calibration: none")
    click(ui.tick3Button)
    assert panel.clip.analysis.result.frames == result.frames


def test_a_still_is_declared_end_diastolic_and_the_age_is_typed_or_taken_from_the_file(ui, panel, short, tmp_path):
    still = replace(short, frames=short.frames[1:2], r_wave_frames=(), age_years=61, other_vessel="femoral")
    panel.clip.select(panel.logic.add_clip(still))
    type_into(ui.ageEdit, "9")
    click(ui.analyzeButton)
    assert not panel.clip.analysis.result.on_protocol

    click(ui.endDiastoleCheck)

    core.save_and_reopen(tmp_path / "scene.mrb")
    widgets.run_events()
    click(ui.analyzeButton)
    expected = analyze(replace(still, source=panel.clip.analysis.result.source), end_diastole=True, age_years=9)
    assert (panel.clip.analysis.result, expected.on_protocol) == (expected, True)
    assert "femoral" in ui.reasonsLabel.text
    assert (ui.endDiastoleCheck.checked, panel.clip.analysis.clip().age_years) == (True, 61)


def test_a_bad_file_gives_its_reason_and_leaves_the_current_clip(ui, panel, dialogs, analyzed, tmp_path):
    (tmp_path / "empty.dcm").touch()
    dialogs.answers += [tmp_path / "empty.dcm", ""]

    click(ui.openButton)
    click(ui.openButton)

    assert "empty" in dialogs.messages.pop()
    assert panel.clip.analysis is analyzed
    assert ui.analyzeButton.enabled


def test_a_loaded_sequence_is_picked_up_whole_and_follows_the_selector(ui, panel, short, analyzed):
    first = ui.imtLabel.text
    sequence = nodes.add_sequence(short.frames[:3], (0.07, 0.07))
    proxy = slicer.util.getNode("sequence browser").GetProxyNode(sequence)

    ui.clipSelector.setCurrentNode(proxy)
    widgets.run_events()
    assert (panel.clip.analysis.image.node, slice_view.shown_volume()) == (sequence, proxy)
    assert ui.calibrationSection.text == "Calibration: 0.07 mm per pixel, from the volume"
    assert not (nodes.markups_on_show() or ui.statusLabel.visible or core.charts_on_show())

    ui.clipSelector.setCurrentNode(analyzed.image.volume)
    widgets.run_events()
    assert ui.imtLabel.text == first
    assert len(nodes.markups_on_show()) == 4


def test_the_protocol_takes_effect_at_once_and_passes_on_to_the_next_clip(ui, panel, analyzed, short):
    ui.protocolCombo.currentIndex = 1
    assert (analyzed.result.protocol, analyzed.result.offset_mm) == ("distal-1cm", pytest.approx(0, abs=0.2))

    ui.optionsSection.collapsed = ui.calibrationSection.collapsed = False
    ui.protocolCombo.currentIndex = 2
    type_into(ui.offsetSpin, "3")
    type_into(ui.lengthSpin, "8")
    assert (analyzed.result.offset_mm, analyzed.result.length_mm) == pytest.approx((3, 8), abs=0.2)

    type_into(ui.spacingXEdit, "0.061")
    panel.clip.select(panel.logic.add_clip(short))
    click(ui.analyzeButton)
    assert (panel.clip.analysis.result.protocol, panel.clip.analysis.result.spacing_mm) == ("3:8", (0.06, 0.06))


def test_a_model_set_is_chosen_by_its_folder_and_a_wrong_folder_changes_nothing(ui, analyzed, dialogs, tmp_path):
    own = shutil.copytree(SHIPPED / "default", tmp_path / "tuned", ignore=shutil.ignore_patterns("*.pt"))
    parameters = json.loads((own / "model_set.json").read_bytes())["parameters"]
    write_description(own, "our scanner", "default", parameters)
    dialogs.answers += [tmp_path, own]
    ui.optionsSection.collapsed = False

    click(ui.modelsButton)
    assert "no model set" in dialogs.messages.pop()
    assert ui.modelsCombo.currentText == analyzed.result.models == "default"

    click(ui.modelsButton)
    assert (ui.modelsCombo.currentText, analyzed.result.models) == ("tuned", "our scanner")


def test_each_stage_has_its_button(ui, panel, short):
    panel.clip.select(panel.logic.add_clip(short, "clip"))

    click(ui.framesStageButton)
    assert "1, 5" in ui.detailsLabel.text
    assert not nodes.markups_on_show()
    click(ui.roiStageButton)
    assert set(nodes.markups_on_show()) == {"clip Bulb", "clip ROI"}
    assert not ui.exportButton.enabled
    click(ui.interfacesStageButton)
    assert ui.statusLabel.text == "Measured"


def test_cancel_stops_the_work_and_puts_the_controls_back(ui, analyzed, monkeypatch):
    before, seen = analyzed.state, []
    monkeypatch.setattr(runner, "QUIET_S", 0)

    def cancel():
        seen.append((ui.progressBar.visible, ui.analyzeButton.visible))
        click(ui.cancelButton)

    QtCore.QTimer.singleShot(0, cancel)
    ui.protocolCombo.currentIndex = 1

    assert seen == [(True, False)]
    assert analyzed.state is before
    assert (ui.protocolCombo.currentIndex, ui.progressBar.visible, ui.analyzeButton.visible) == (0, False, True)


def test_a_rescaled_clip_shows_no_stale_number(ui, analyzed):
    analyzed.image.volume.SetAndObserveTransformNodeID(nodes.add_transform(scale=(2, 2, 1)).GetID())

    assert "\N{EN DASH}" in ui.imtLabel.text
    assert "scale has changed" in ui.reasonsLabel.text
    assert not ui.exportButton.enabled


def test_every_frame_follows_playback_and_blood_pressure_adds_stiffness(ui, panel, sample, tmp_path):
    clip = replace(sample.clip, frames=sample.clip.frames[:36], colour=None, frame_times_s=None)
    panel.clip.select(panel.logic.add_clip(replace(clip, r_wave_frames=sample.euf_indices[:2]), "clip"))
    click(ui.everyFrameCheck)
    click(ui.analyzeButton)
    result = panel.clip.analysis.result
    assert f"{result.distension_mm:.3f}" in ui.cycleLabel.text
    assert "Beta" not in ui.cycleLabel.text

    ui.optionsSection.collapsed = False
    type_into(ui.systolicEdit, "125")
    assert ui.pressureLabel.visible
    type_into(ui.diastolicEdit, "78")
    assert panel.clip.analysis.state.options.blood_pressure_mmhg == (125, 78)
    assert f"{panel.clip.analysis.result.beta:.1f}" in ui.cycleLabel.text

    core.save_and_reopen(tmp_path / "scene.mrb")
    widgets.run_events()
    image, charts = panel.clip.analysis.image, core.charts_on_show()
    assert [chart.GetTitle() for chart in charts[2:]] == ["Lumen diameter", "IMT over time"]
    diameter, marks, cursor = map(charts[2].GetNthPlotSeriesNode, range(3))

    def column(series, name):
        return slicer.util.arrayFromTableColumn(series.GetTableNode(), name)

    assert column(marks, marks.GetXColumnName())[:2].tolist() == list(sample.euf_indices[:2])
    for tracked in result.tracked_frames[10:13]:
        image.browser.SetSelectedItemNumber(tracked.index)
        shown = nodes.markups_on_show()
        assert len(shown) == 4
        for name, curve_px in (("far wall MA", tracked.ma_px), ("near wall LI", tracked.near_li_px)):
            start = nodes.world_points(shown[f"clip tracked {name}"])[0]
            assert start == pytest.approx(nodes.world(image.volume, curve_px[0]))
        assert column(cursor, cursor.GetXColumnName())[0] == tracked.index
        assert column(diameter, diameter.GetYColumnName())[tracked.index] == tracked.lumen_diameter_mm

    ui.optionsSection.collapsed = False
    assert not ui.everyFrameCheck.enabled
    type_into(ui.systolicEdit, " ")
    click(ui.everyFrameCheck)
    assert not nodes.markups_on_show()
    assert len(core.charts_on_show()) == 2


def test_the_diameters_have_a_status_of_their_own(ui, panel, short):
    frozen = replace(short, frames=short.frames[[1] * 8])
    panel.clip.select(panel.logic.add_clip(frozen))
    type_into(ui.systolicEdit, "120")
    type_into(ui.diastolicEdit, "80")
    assert ui.everyFrameCheck.checked

    click(ui.analyzeButton)

    assert (ui.statusLabel.text, ui.reasonsLabel.visible) == ("Measured", False)
    assert ui.diameterLabel.text.splitlines() == [
        "Diameters: Needs review",
        *panel.clip.analysis.result.diameter_reasons,
    ]


def test_the_sample_has_two_whole_beats_and_only_true_end_diastolic_frames_are_marked(ui, sample):
    for control in (ui.sampleButton, ui.everyFrameCheck, ui.analyzeButton):
        click(control)

    marks = core.charts_on_show()[2].GetNthPlotSeriesNode(1)
    marked = slicer.util.arrayFromTableColumn(marks.GetTableNode(), marks.GetXColumnName())
    assert marked[np.isfinite(marked)] == pytest.approx(sample.euf_indices, abs=1)
    assert "Whole beats: 2" in ui.cycleLabel.text.replace("\N{NO-BREAK SPACE}", " ")


def test_every_control_has_a_tooltip(module):
    kinds = ("Button", "Check", "Spin", "Combo", "Slider", "Edit", "Selector", "Table")
    children = module.loader.widget.raw.findChildren(QtWidgets.QWidget)
    controls = [each for each in children if each.objectName().endswith(kinds) and each.objectName()[0].islower()]

    assert len(controls) > 30
    assert [each.objectName() for each in controls if not each.toolTip()] == []


def test_a_trimmed_or_emptied_sequence_shows_no_stale_number(ui, panel, analyzed):
    sequence = analyzed.image.node
    for index in (7, 6, 5):
        sequence.RemoveDataNodeAtValue(str(index))
    assert "Press Analyze" in ui.reasonsLabel.text

    click(ui.analyzeButton)
    assert analyzed.result.frames
    assert max(frame.index for frame in analyzed.result.frames) < 5

    sequence.RemoveAllDataNodes()
    core.take_vtk_messages()
    assert panel.clip.analysis is None


def test_a_warped_volume_says_why_it_cannot_be_measured(ui, panel, dialogs, short):
    volume, warp = nodes.add_volume(short.frames[:2], (0.06, 0.06)), nodes.add_transform()
    panel.clip.select(volume)
    warp.SetAndObserveTransformToParent(vtk.vtkThinPlateSplineTransform())
    volume.SetAndObserveTransformNodeID(warp.GetID())

    click(ui.analyzeButton)

    assert "warping" in dialogs.messages.pop() == ui.calibrationLabel.text
