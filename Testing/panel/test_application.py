"""The module leaves the rest of Slicer working: its readers, its layout, its dock, and scenes opened without it."""

from pathlib import Path

import pytest
import slicer
from support.dicom_writer import write_dicom
from support.slicer_host import application, core, nodes, widgets
from support.slicer_host.panel_fixtures import click, press

from CIMTAnalysisLib.panel import startup
from CIMTAnalysisLib.pipeline import Status
from CIMTAnalysisLib.scene.display import slice_view
from CIMTAnalysisLib.scene.workspace import workspace

OLD_SCENE = Path(__file__).parents[1] / "scene" / "saved" / "release-0.1.0.mrb"
"""Saved by release 0.1.0, from a small cut of the simulated sample. It holds a traced still, and a loop with a pin, its
own protocol, a blood pressure and every frame followed."""


def test_scene_bundles_are_still_opened_as_scenes(started):
    assert application.reader_of_scene_bundles("CIMTAnalysis", started.dependencies) == "Data"
    assert application.reader_of_scene_bundles("CIMTAnalysis", ["Markups", "Sequences"]) == "Sequences"


@pytest.mark.parametrize("other_clip", [False, True])
def test_a_cine_that_loads_slowly_through_add_data_keeps_its_calibration(ui, panel, short, tmp_path, other_clip):
    regions = {"tissue_px": (72, 39, 669, 487), "ecg_px": (0, 490, 720, 560)}
    path = write_dicom(
        tmp_path / "cine.dcm", short.frames[:3], (0.06, 0.06), frame_rate_hz=30, r_wave_frames=(1,), **regions
    )
    if other_clip:
        panel.clip.select(nodes.add_volume(short.frames[:1], name="other"))

    volume = nodes.add_data(path)

    assert panel.clip.analysis.image.node is volume
    assert ui.calibrationSection.text == "Calibration: 0.06 mm per pixel, from the file"
    assert ui.calibrationSection.collapsed
    click(ui.analyzeButton)
    assert (ui.statusLabel.text, panel.clip.analysis.result.frames[0].index) == ("Measured", 1)


@pytest.mark.parametrize("leave_module", [False, True])
def test_the_next_start_has_the_users_own_layout(started, module, ui, panel, short, leave_module):
    layout = core.start().logics["Layout"].GetLayoutNode()
    layout.SetViewArrangement(layout.SlicerLayoutSideBySideView)
    panel.clip.select(panel.logic.add_clip(short))
    assert layout.GetViewArrangement() != layout.SlicerLayoutSideBySideView
    if leave_module:
        module.exit()

    assert slicer.app.quit_and_restart() == layout.SlicerLayoutSideBySideView


def test_the_logo_and_the_data_probe_come_back_when_the_module_is_left(module):
    window = widgets.install()
    assert (window.logo.isVisible(), window.probe.collapsed) == (False, True)

    module.exit()

    assert (window.logo.isVisible(), window.probe.collapsed) == (True, False)


def drag_old_scene(scene, view):
    """Returns how far the dragged point of the loop's MA curve has moved, in millimetres."""
    workspace().close()
    assert scene.ReadFromMRB(str(OLD_SCENE), True)
    view.resize()
    before = nodes.world_points(nodes.markups_on_show()["loop MA"])
    view.drag(before[2], before[2] - (0, 0.4, 0))
    after = nodes.world_points(nodes.markups_on_show()["loop MA"])
    return abs(after[abs(after[:, 0] - before[2, 0]).argmin()] - before[2])[1]


def test_a_drag_in_a_reopened_scene_counts_before_the_module_is_opened(started, entry, scene, view):
    assert drag_old_scene(scene, view) > 0.2

    module = widgets.open_module(entry)
    assert module.ui.correctionsLabel.text == "Your corrections: pins: 2."
    module.cleanup()


def test_without_the_packages_a_reopened_scene_cannot_be_dragged(started, scene, view, monkeypatch):
    monkeypatch.setattr(startup, "missing_packages", lambda: ["opencv-python-headless"])

    assert drag_old_scene(scene, view) == 0


def test_a_scene_saved_by_0_1_0_opens_whole(started, module, ui, panel, scene, view, tmp_path):
    assert scene.ReadFromMRB(str(OLD_SCENE), True)
    widgets.run_events()

    assert slice_view.shown_volume().GetName() == "loop"
    assert (ui.imtLabel.text, ui.automaticLabel.text) == ("IMT 0.678 mm", "automatic 0.642\N{NO-BREAK SPACE}mm")
    assert (ui.systolicEdit.text, ui.lengthSpin.value) == ("120", 8)
    assert ui.calibrationSection.text == "Calibration: 0.12 mm per pixel, from the file"
    assert len(core.charts_on_show()) == 4
    still, loop = sorted(panel.workspace.analyses, key=lambda each: each.image.frame_count)
    assert (len(loop.result.tracked_frames), loop.result.status) == (6, Status.REVIEW)
    assert loop.state.header.r_wave_frames == (2, 4)
    assert (still.result.imt_mean_mm, len(still.state.corrections.tracings)) == (0.7182, 1)
    assert len(panel.logic.export(loop.image.node, tmp_path)) > 3

    press("Right")
    for _ in range(2):
        click(ui.undoButton)
    assert not loop.result.corrected
    assert loop.result.imt_mean_mm == pytest.approx(0.642, abs=0.05)
    states = still.state, loop.state
    core.save_and_reopen(tmp_path / "scene.mrb")
    assert {each.state for each in panel.workspace.analyses} == set(states)
