"""Slicer offers many ways to edit a markup. Only a drag is a correction, and no other may leave a wrong picture."""

import numpy as np
import pytest
import slicer
from support.slicer_host import core, nodes

from CIMTAnalysisLib.pipeline import Corrections
from CIMTAnalysisLib.scene.display.layouts import register_layouts, show_charts
from CIMTAnalysisLib.scene.display.shapes import MarkupRole
from CIMTAnalysisLib.scene.display.style import fractions, look

DOWN = np.array([0, -1.0, 0])


@pytest.fixture
def analysis(logic, view, short):
    node = logic.add_clip(short, "clip")
    logic.analyze(node)
    return logic.analysis(node)


def drawn():
    """The points and the colour of each visible markup, and the size of each ROI."""
    return {
        name: (
            nodes.world_points(node).round(3).tolist(),
            node.GetNumberOfDefinedControlPoints(),
            node.GetDisplayNode().GetColor(),
            np.round(node.GetSize(), 3).tolist() if "ROI" in name else None,
        )
        for name, node in nodes.markups_on_show().items()
    }


def shown(role):
    return next(node for name, node in nodes.markups_on_show().items() if role in name)


EDITS = {
    "delete a curve": lambda scene: scene.RemoveNode(shown("LI")),
    "delete the bulb": lambda scene: scene.RemoveNode(shown("Bulb")),
    "delete the ROI": lambda scene: scene.RemoveNode(shown("ROI")),
    "clear a point": lambda scene: shown("MA").UnsetNthControlPointPosition(3),
    "type a position": lambda scene: shown("MA").SetNthControlPointPosition(3, 1, 2, 0),
    "type a size": lambda scene: shown("ROI").SetSize(3, 3, 1),
    "apply a transform": lambda scene: shown("LI").SetAndObserveTransformNodeID(nodes.add_transform(20).GetID()),
}


@pytest.mark.parametrize("add", [nodes.add_sequence, nodes.add_volume])
def test_an_edit_in_another_module_is_put_back_at_once(logic, scene, view, short, add):
    node = add(short.frames[:3], (0.06, 0.06))
    result, before = logic.analyze(node, frames=[1]), drawn()

    for name, edit in EDITS.items():
        edit(scene)
        assert drawn() != before, name
        slicer.app.processEvents()
        assert drawn() == before, name
        assert nodes.markup_count() == 4, name

    assert logic.result(node) is result
    start = nodes.world_points(shown("LI"))[5]
    view.drag(start, start - 0.3 * DOWN)
    assert logic.result(node).imt_mean_mm > result.imt_mean_mm


def test_the_context_menu_offers_nothing_to_delete(analysis, scene):
    hierarchy = scene.GetSubjectHierarchyNode()
    items = map(hierarchy.GetItemByDataNode, nodes.markups_on_show().values())

    assert [hierarchy.GetItemAttribute(item, "allowedViewContextMenuActions") for item in items] == ["none"] * 4


@pytest.mark.parametrize("role", ["MA", "Bulb", "ROI"])
def test_panning_from_a_markup_pans(analysis, view, role):
    start, before = nodes.world_points(shown(role))[-1 if role != "MA" else 7], drawn()
    on_screen = view.screen_xy(start)

    view.drag(start, start + DOWN, "Middle")

    assert (drawn(), analysis.state.history) == (before, ())
    assert on_screen[1] - view.screen_xy(start)[1] > 20


def test_slicers_other_gestures_leave_a_curve_alone(analysis, view):
    """Each would rotate, scale, add or delete points, or log an error, which fails a test."""
    start, before, changes = nodes.world_points(shown("MA"))[7], drawn(), []
    for event in (shown("MA").PointModifiedEvent, shown("MA").PointAddedEvent):
        shown("MA").AddObserver(event, lambda *_event: changes.append(1))

    view.drag(start, start + DOWN, alt=True)
    view.drag(start, start + DOWN, "Right", alt=True)
    view.drag(start, start, ctrl=True)
    view.key(start, "\x7f", "Delete")
    view.key(start, "\x7f", "Delete", shift=True)
    view.key(start, "\b", "BackSpace")
    view.key(start, "s", "s")

    assert (drawn(), analysis.state.history, changes) == (before, (), [])


def test_curves_are_unbroken_and_can_be_grabbed_between_their_handles(analysis, view):
    points = nodes.world_points(shown("MA"))
    (left, _), (right, _) = view.screen_xy(points[1]), view.screen_xy(points[-2])
    is_curve = np.abs(view.picture() / 255 - fractions(look(MarkupRole.MA).colour)).max(axis=2) < 0.1
    widths_px = is_curve[:, left:right].sum(axis=0)
    assert widths_px.min() >= 2
    assert widths_px.max() >= 6

    between = 0.55 * points[6] + 0.45 * points[7]
    view.drag(between, between + 0.3 * DOWN)
    assert len(analysis.state.corrections.pins) == 1


def test_plots_stay_whole_while_frames_are_moved_added_and_removed(analysis):
    """The plot view logs an error, which fails a test, whenever a series names a column that has gone."""
    register_layouts()
    show_charts([analysis.nodes.find("frames_chart"), analysis.nodes.find("thickness_chart")], take_over=True)

    for frames in [(2, 5), (1, 2, 5), (3,), (3, 4)]:
        analysis.correct(Corrections(frames=frames))
        analysis.image.go_to(frames[-1])
        chart = core.charts_on_show()[1]
        series = list(map(chart.GetNthPlotSeriesNode, range(chart.GetNumberOfPlotSeriesNodes())))
        assert [each.GetName() for each in series] == [f"Frame {frame}" for frame in frames]

    assert chart.GetTitle() == "Thickness, frame 4 in blue"
    assert series[0].GetColor() != series[1].GetColor()
    assert not any(each.GetLegendVisibility() for each in core.charts_on_show())
