"""Corrections with a real mouse in Slicer's slice view."""

import numpy as np
import pytest
import slicer
from support.slicer_host import core, nodes

from CIMTAnalysisLib.geometry import point_distances
from CIMTAnalysisLib.pipeline import Analyzer, Corrections, RoiSource
from CIMTAnalysisLib.scene.display.shapes import MarkupRole
from CIMTAnalysisLib.scene.editing import edits

# Both axes of the scene point against those of the picture.
RIGHT, DOWN = np.array([-1.0, 0, 0]), np.array([0, -1.0, 0])


@pytest.fixture
def analysis(logic, view, short):
    node = logic.add_clip(short)
    logic.analyze(node)
    return logic.analysis(node)


def points(analysis, role):
    return nodes.world_points(analysis.markups.node_on(role, analysis.image.frame))


def test_a_dragged_point_is_pinned_and_the_curve_settles_around_it(analysis, view):
    before, start = analysis.result, points(analysis, MarkupRole.MA)

    view.drag(start[10], start[10] + 0.4 * DOWN)

    after, now = analysis.result, points(analysis, MarkupRole.MA)
    (pin,) = analysis.state.corrections.pins
    assert nodes.world(analysis.image.volume, pin.point_px) == pytest.approx(start[10] + 0.4 * DOWN, abs=0.04)
    assert point_distances(np.array([pin.point_px]), np.array(after.frames[0].ma_px))[0] < 0.01
    deeper_mm = (now - start) @ DOWN
    assert deeper_mm[9] > 0.05 < deeper_mm[11]
    assert abs(deeper_mm[0]) < 0.03
    assert after.imt_mean_mm > before.imt_mean_mm == after.automatic_imt_mean_mm
    assert after.frames[1:] == before.frames[1:]


def test_a_pin_moves_when_dragged_again_and_a_double_click_lets_it_go(analysis, view):
    before = analysis.result
    for _ in range(2):
        view.drag(points(analysis, MarkupRole.LI)[6], points(analysis, MarkupRole.LI)[6] - 0.25 * DOWN)
    assert len(analysis.state.corrections.pins) == 1

    view.double_click(points(analysis, MarkupRole.LI)[6])

    assert analysis.result == before


def test_a_click_that_moves_nothing_corrects_nothing(analysis, view):
    view.click(points(analysis, MarkupRole.LI)[4])
    view.double_click(points(analysis, MarkupRole.BULB)[0])

    assert analysis.state.history == ()


def test_an_end_point_dragged_out_of_the_roi_is_pinned_at_its_edge(analysis, view):
    end = points(analysis, MarkupRole.MA)[-1]

    view.drag(end, end + RIGHT + 0.3 * DOWN)

    assert points(analysis, MarkupRole.MA)[-1] == pytest.approx(end + 0.3 * DOWN, abs=0.04)


def test_the_roi_follows_a_dragged_bulb_on_every_frame(analysis, view):
    before, bulb = analysis.result, points(analysis, MarkupRole.BULB)[0]

    view.drag(bulb, bulb + 2 * RIGHT)

    for was, now in zip(before.frames, analysis.result.frames, strict=True):
        assert (now.roi_px[0] - was.roi_px[0]) * 0.06 == pytest.approx(2, abs=0.2)
    assert analysis.result.on_protocol


def test_with_every_frame_followed_a_drag_gives_the_imt_at_once_and_the_rest_later(logic, view, short, tmp_path):
    node = logic.add_clip(short)
    before, analysis = logic.analyze(node, every_frame=True), logic.analysis(node)
    for right_px in (20, 40):  # The second correction overtakes the work for the first.
        analysis.correct(edits.place_bulb(analysis.state, 1, tuple(np.add(before.frames[0].bulb_px, (right_px, 0)))))
    at_once = analysis.state
    expected = Analyzer(analysis.clip(), at_once.options).run(at_once.corrections)
    assert at_once.following and not at_once.result.tracked_frames
    assert at_once.result.imt_mean_mm == expected.imt_mean_mm != before.imt_mean_mm

    core.save_and_reopen(tmp_path / "scene.mrb")
    (analysis,) = logic.workspace.analyses
    while analysis.state.following:
        slicer.app.processEvents()
    assert analysis.state.result == expected

    analysis.undo()
    assert analysis.state.following and len(analysis.result.tracked_frames) == 8


def test_a_resized_or_dragged_roi_is_traced_again(analysis, view, sample):
    left, top, right, bottom = analysis.result.frames[0].roi_px
    corner = nodes.world(analysis.image.volume, (right, bottom))

    view.drag(corner, corner - 4 * RIGHT)
    assert analysis.result.roi_source is RoiSource.USER
    assert analysis.result.length_mm == pytest.approx(6, abs=0.3)

    centre = points(analysis, MarkupRole.ROI)[0]
    view.drag(centre, centre - 2 * RIGHT)
    frame = analysis.result.frames[0]
    assert (frame.li_px[0][0] - left) * 0.06 == pytest.approx(-2, abs=0.1)
    assert frame.roi_px[1] == pytest.approx(top, abs=1)
    assert frame.imt_mean_mm == pytest.approx(sample.imt_mm(frame.index, frame.roi_px[::2]), abs=0.05)


def test_undo_takes_corrections_back_one_at_a_time(analysis, view):
    results, drawn = [analysis.result], points(analysis, MarkupRole.MA)
    for role, at in ((MarkupRole.MA, 5), (MarkupRole.BULB, 0)):
        view.drag(points(analysis, role)[at], points(analysis, role)[at] + 0.4 * (DOWN + RIGHT))
        results.append(analysis.result)
    assert len(set(results)) == 3

    for earlier in results[1::-1]:
        analysis.undo()
        assert analysis.result == earlier
    assert analysis.state.corrections == Corrections()
    assert points(analysis, MarkupRole.MA) == pytest.approx(drawn)


def test_a_drag_on_a_turned_volume_without_calibration_lands_on_its_slice(logic, view, sample):
    volume = nodes.add_volume(sample.clip.frames[:6])
    volume.SetAndObserveTransformNodeID(nodes.add_transform(70, shift_mm=(5, 6, 7)).GetID())
    logic.analyze(volume, 0.06, frames=[1, 4])
    analysis = logic.analysis(volume)
    analysis.image.go_to(4)
    x, y = analysis.markups.shapes[MarkupRole.MA][4][8].point_px

    view.drag(nodes.world(volume, (x, y), 4), nodes.world(volume, (x, y + 7), 4))

    (pin,) = analysis.state.corrections.pins
    assert (pin.frame, pin.point_px) == (4, pytest.approx((x, y + 7), abs=0.7))


@pytest.mark.parametrize("add", [nodes.add_sequence, nodes.add_volume])
def test_the_view_shows_no_markup_on_a_neighbouring_frame(logic, view, sample, add):
    node = add(sample.clip.frames[:3], (0.06, 0.06))
    logic.analyze(node, frames=[1])

    coloured = []
    for frame in range(3):
        logic.analysis(node).image.go_to(frame)
        coloured.append(int((np.ptp(view.picture(), axis=2) > 20).sum()))

    assert coloured[0] == coloured[2] == 0
    assert coloured[1] > 1000
