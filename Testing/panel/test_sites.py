"""Other walls and segments, the opposite wall, plaques and DICOM reports, through the panel and the real slice view."""

from dataclasses import replace

import numpy as np
import pydicom
import pytest
from support.dicom_writer import write_clip
from support.slicer_host import core, nodes, widgets
from support.slicer_host.panel_fixtures import click

from CIMTAnalysisLib import analyze

DOWN = np.array([0, -1.0, 0])


def points(name):
    return nodes.world_points(nodes.markups_on_show(everything=True)[f"clip {name}"])


def click_pixels(view, analysis, *points_px):
    for point_px in points_px:
        view.click(nodes.world(analysis.image.volume, point_px))


def test_each_site_keeps_its_own_corrections_also_in_a_saved_scene(ui, panel, view, analyzed, short, tmp_path):
    view.drag(points("MA")[8], points("MA")[8] + 0.4 * DOWN)
    far = analyzed.result

    ui.wallCombo.currentIndex = 1
    assert analyzed.result.frames == analyze(short, wall="near").frames
    assert "near wall" in ui.detailsLabel.text
    automatic_mm = analyzed.result.imt_mean_mm
    view.drag(points("MA")[8], points("MA")[8] - 0.4 * DOWN)
    near = analyzed.result
    assert near.imt_mean_mm > automatic_mm

    core.save_and_reopen(tmp_path / "scene.mrb")
    widgets.run_events()
    analysis = panel.clip.analysis
    assert (analysis.result, ui.wallCombo.currentText) == (near, "near wall")
    ui.wallCombo.currentIndex = 0
    assert analysis.result.frames == far.frames
    click(ui.undoButton)
    assert not analysis.result.corrected
    assert panel.logic.analyze(analysis.image.node, wall="near").frames == near.frames


def test_dragging_the_opposite_wall_changes_the_diameter_and_not_the_imt(view, analyzed):
    before = analyzed.result.frames[0]

    view.drag(points("opposite LI")[10], points("opposite LI")[10] + 0.6 * DOWN)

    after = analyzed.result.frames[0]
    assert after.lumen_diameter_mm < before.lumen_diameter_mm
    assert after.imt_mean_mm == before.imt_mean_mm
    view.double_click(points("opposite LI")[10])
    assert analyzed.result.frames[0] == before


def test_the_bulb_ends_at_the_divider_that_the_reader_places_and_drags(ui, view, analyzed):
    x, y = analyzed.result.frames[0].bulb_px
    ui.segmentCombo.currentIndex = 1
    assert not ui.protocolCombo.enabled

    click(ui.dividerButton)
    click_pixels(view, analyzed, (x - 100, y + 20))
    assert analyzed.result.frames[0].roi_px[::2] == pytest.approx((x - 100, x), abs=6)

    view.drag(points("Divider")[0], points("Divider")[0] - (1.2, 0, 0))
    assert analyzed.result.frames[0].roi_px[0] == pytest.approx(x - 80, abs=6)
    click(ui.noDividerButton)
    assert "clip Divider" not in nodes.markups_on_show()


def test_a_landmark_at_the_end_of_the_roi_does_not_hide_under_the_curve(ui, analyzed):
    ui.segmentCombo.currentIndex = 1

    assert np.linalg.norm(points("MA") - points("Bulb")[0], axis=1).min() > 0.3


def test_plaques_are_added_by_a_box_dragged_and_deleted(ui, view, analyzed, dialogs):
    def areas_mm2():
        return [plaque.area_mm2 for plaque in analyzed.result.plaques]

    x, y = analyzed.result.frames[0].bulb_px
    for left in (x - 40, x + 20):
        click(ui.plaqueButton)
        click_pixels(view, analyzed, (left, y - 30), (left + 45, y + 12))
    first, second = areas_mm2()
    assert f"Total plaque area {first + second:.1f}" in ui.plaquesLabel.text

    top = max(points("Plaque 1"), key=lambda point: point[1])
    view.drag(top, top - DOWN)
    assert areas_mm2()[0] > first
    assert areas_mm2()[1] == second

    click(ui.noPlaqueButton)
    click_pixels(view, analyzed, (x, y - 80))
    assert "no plaque where you clicked" in dialogs.messages.pop()
    click(ui.noPlaqueButton)
    click_pixels(view, analyzed, np.mean(analyzed.result.plaques[0].outline_px, axis=0))
    assert areas_mm2() == [second]
    assert [name for name in nodes.markups_on_show() if "Plaque" in name] == ["clip Plaque 1"]
    click(ui.undoButton)
    assert len(areas_mm2()) == 2


def test_a_dicom_report_refers_to_the_clips_own_file_and_to_no_other(ui, panel, dialogs, short, tmp_path):
    path = write_clip(tmp_path / "left.dcm", short, r_wave_frames=(1, 5), frame_rate_hz=30)
    other = write_clip(tmp_path / "other.dcm", replace(short, frames=short.frames[:, :, ::-1].copy()), frame_rate_hz=30)
    dialogs.answers += [path, tmp_path / "first"]
    for button in (ui.openButton, ui.analyzeButton, ui.dicomSrButton):
        click(button)
    (report,) = (tmp_path / "first").glob("*.dcm")
    assert pydicom.dcmread(path).SOPInstanceUID.encode() in report.read_bytes()

    core.save_and_reopen(tmp_path / "scene.mrb")
    widgets.run_events()
    dialogs.answers += [other, tmp_path / "second"]
    click(ui.dicomSrButton)
    assert "came from" in dialogs.messages.pop()
    assert not (tmp_path / "second").exists()
    assert panel.logic.export_dicom_sr(panel.clip.analysis.image.node, tmp_path / "second", path).name == report.name
