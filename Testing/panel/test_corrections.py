"""Corrections through the panel's buttons, its keys, and clicks in the real slice view."""

from dataclasses import replace

import numpy as np
import pytest
from support.slicer_host import nodes
from support.slicer_host.panel_fixtures import click, press, type_into

from CIMTAnalysisLib.pipeline import Corrections, FrameSource, Options, RoiSource
from CIMTAnalysisLib.scene.editing.drawing import Tool
from CIMTAnalysisLib.stages.networks import Stage


def measured(analysis):
    return [frame.index for frame in analysis.result.frames]


def click_pixels(view, analysis, points_px, then_right_click=False):
    for point_px in points_px:
        view.click(nodes.world(analysis.image.volume, point_px))
    if then_right_click:
        view.click(nodes.world(analysis.image.volume, point_px), "Right")


def drag_a_point(view, at=8):
    start = nodes.world_points(nodes.markups_on_show()["clip MA"])[at]
    view.drag(start, start - (0, 0.4, 0))


def test_arrow_keys_and_buttons_move_a_frame_and_step_through_them(ui, analyzed):
    press("Right")
    click(ui.laterButton)
    press("Left")
    assert (measured(analyzed), analyzed.image.frame) == ([2, 5], 2)
    assert analyzed.result.frame_source is FrameSource.USER

    visited = []
    for step in (lambda: press("Shift+Right"), lambda: click(ui.nextButton), lambda: click(ui.previousButton)):
        step()
        visited.append(analyzed.image.frame)
    assert visited == [5, 2, 5]
    assert ui.frameLabel.text == "Frame 5: end-diastole 2 of 2"


def test_frames_are_added_and_removed_but_never_the_last(ui, analyzed):
    ui.frameSlider.value = 3
    press("Right")
    assert (measured(analyzed), analyzed.image.frame) == ([1, 5], 3)

    click(ui.addFrameButton)
    assert measured(analyzed) == [1, 3, 5]
    for _ in range(2):
        click(ui.removeFrameButton)
        click(ui.nextButton)
    assert measured(analyzed) == [1]
    assert not ui.removeFrameButton.enabled


def test_the_keys_do_nothing_while_another_module_is_on_show(module, analyzed):
    module.exit()
    press("Right")
    assert measured(analyzed) == [1, 5]

    module.enter()
    press("Right")
    assert measured(analyzed) == [2, 5]


def test_a_drag_updates_the_number_beside_the_automatic_one_and_analyze_keeps_it(ui, view, analyzed):
    automatic = analyzed.result.imt_mean_mm

    drag_a_point(view)

    corrected = analyzed.result.imt_mean_mm
    assert corrected > automatic
    for _ in range(2):
        assert (ui.imtLabel.text, ui.automaticLabel.text) == (
            f"IMT {corrected:.3f} mm",
            f"automatic {automatic:.3f}\N{NO-BREAK SPACE}mm",
        )
        assert ui.correctionsLabel.text == "Your corrections: pins: 1."
        click(ui.analyzeButton)


def test_unpin_undo_and_reset(ui, view, analyzed):
    automatic = analyzed.result
    drag_a_point(view)
    pinned = analyzed.result

    click(ui.unpinButton)
    assert analyzed.result == automatic
    press("Ctrl+Z")
    assert analyzed.result == pinned
    press("Right")
    assert "kept for frames not in use: 1" in ui.correctionsLabel.text
    moved = analyzed.result
    click(ui.resetButton)
    assert (analyzed.result, analyzed.image.frame, ui.automaticLabel.text) == (automatic, 1, "")
    click(ui.undoButton)
    assert analyzed.result == moved


def test_the_roi_follows_a_placed_bulb_and_no_bulb_leaves_the_protocol(ui, view, analyzed):
    before = analyzed.result.frames[0]

    click(ui.bulbButton)
    click_pixels(view, analyzed, [np.add(before.bulb_px, (40, -3))])

    assert analyzed.result.frames[0].roi_px[0] == pytest.approx(before.roi_px[0] + 40, abs=3)
    assert not ui.bulbButton.checked
    assert nodes.markup_count() == 4

    click(ui.noBulbButton)
    assert (analyzed.result.roi_source, analyzed.result.on_protocol) == (RoiSource.BEST_SEGMENT, False)
    assert "clip Bulb" not in nodes.markups_on_show()


@pytest.fixture
def refused(ui, panel, view, short):
    """A clip in which nothing but a short piece of far wall, on frame 3 alone, can be seen."""
    frames = np.zeros_like(short.frames)
    frames[3, 330:390, 380:480] = short.frames[3, 330:390, 380:480]
    panel.clip.select(panel.logic.add_clip(replace(short, frames=frames), "clip"))
    click(ui.analyzeButton)
    assert ui.statusLabel.text == "Refused"
    assert ui.reasonsLabel.text
    ui.frameSlider.value = 3
    return panel.clip.analysis


def test_after_a_refusal_the_user_picks_a_frame_and_draws_the_roi(ui, view, refused, sample):
    click(ui.roiButton)
    click_pixels(view, refused, [(385, 332), (475, 386)])

    (frame,) = refused.result.frames
    assert (frame.index, frame.roi_px) == (3, pytest.approx((385, 332, 475, 386), abs=1.5))
    assert frame.imt_mean_mm == pytest.approx(sample.imt_mm(3, (385, 475)), abs=0.07)
    assert ui.automaticLabel.text == "automatic: refused"


def test_after_a_refusal_the_user_traces_both_curves(ui, view, refused):
    click(ui.traceButton)
    click_pixels(view, refused, [(300, 200), (380, 200), (500, 200)], then_right_click=True)
    assert "media-adventitia" in ui.promptLabel.text
    click_pixels(view, refused, [(480, 220), (320, 220)], then_right_click=True)

    assert measured(refused) == [3]
    assert (refused.result.imt_mean_mm, refused.result.length_mm) == pytest.approx((1.2, 9.6), abs=0.1)
    assert set(nodes.markups_on_show()) == {"clip LI", "clip MA", "clip ROI"}


def test_a_reading_from_scratch_shows_nothing_automatic(ui, panel, view, short):
    node = panel.logic.add_clip(short, "clip")
    analysis = panel.logic.analysis(node)
    analysis.restore(Options(), Corrections(frames=(1, 5)), None)
    analysis.run(stage=Stage.FRAMES)
    analysis.adopt(short, blind=True)
    panel.clip.select(node)
    assert not nodes.markups_on_show()

    panel.tools.start(Tool.TRACE)
    for y in (350, 362):
        click_pixels(view, analysis, [(350, y), (500, y)], then_right_click=True)

    assert (measured(analysis), ui.automaticLabel.text) == ([1], "")


def test_a_line_of_known_length_calibrates(ui, panel, view, short):
    panel.clip.select(nodes.add_volume(short.frames[:1]))
    type_into(ui.lineLengthSpin, "24")

    click(ui.lineButton)
    click_pixels(view, panel.clip.analysis, [(680, 60), (680, 460)])
    click(ui.analyzeButton)

    assert panel.clip.analysis.result.spacing_mm == pytest.approx((0.06, 0.06), rel=0.005)
    assert float(ui.spacingXEdit.text) == pytest.approx(0.06, rel=0.005)
    assert panel.clip.analysis.result.imt_mean_mm == pytest.approx(0.65, abs=0.06)


@pytest.mark.parametrize("way", ["button", "escape", "right-click", "other frame", "other module", "closed scene"])
def test_a_tool_that_is_given_up_leaves_nothing(module, ui, view, analyzed, scene, way):
    before, point_px = analyzed.state, analyzed.result.frames[0].li_px[9]
    click(ui.traceButton)
    click_pixels(view, analyzed, [point_px])
    assert set(nodes.markups_on_show()) == {"CIMT drawing"}

    {
        "button": lambda: click(ui.traceButton),
        "escape": lambda: press("Esc"),
        "right-click": lambda: view.click(nodes.world(analyzed.image.volume, point_px), "Right"),
        "other frame": lambda: analyzed.image.go_to(2),
        "other module": module.exit,
        "closed scene": scene.Clear,
    }[way]()

    interaction = scene.GetNodeByID("vtkMRMLInteractionNodeSingleton")
    assert interaction.GetCurrentInteractionMode() == interaction.ViewTransform
    assert analyzed.state is before
    assert not ui.traceButton.checked
    assert scene.GetFirstNodeByName("CIMT drawing") is None
    assert len(nodes.markups_on_show()) == (0 if way in ("other frame", "closed scene") else 4)
