"""Saving, reopening, closing and deleting."""

from dataclasses import replace

import numpy as np
import pytest
from support.slicer_host import core, nodes

from CIMTAnalysisLib import analyze
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Analyzer, Corrections, Interface, Options, Pin
from CIMTAnalysisLib.scene.background import Cancelled
from CIMTAnalysisLib.scene.display.shapes import MarkupRole


def pinned(result, deeper_px=6):
    x, y = result.frames[0].ma_px[20]
    return Corrections(pins=(Pin(result.frames[0].index, Interface.MA, (x, y + deeper_px)),))


def must_not_run(*_arguments):
    raise AssertionError("measured again")


def test_a_reopened_scene_shows_its_result_without_measuring_and_editing_goes_on(logic, view, short, tmp_path):
    node = logic.add_clip(short, "clip")
    automatic = logic.analyze(node, protocol="3:8")
    logic.correct(node, pinned(automatic))
    saved, picture = logic.analysis(node).state, nodes.world_points(nodes.markups_on_show()["clip MA"])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Analyzer, "__init__", must_not_run)
        core.save_and_reopen(tmp_path / "scene.mrb")
        (analysis,) = logic.workspace.analyses
        view.resize()
        analysis.show()
    assert analysis.state == saved
    curve = nodes.markups_on_show()["clip MA"]
    assert nodes.world_points(curve) == pytest.approx(picture)
    assert [curve.GetNthControlPointSelected(at) for at in range(len(picture))].count(True) == 1
    analysis.image.go_to(2)
    assert not nodes.markups_on_show()

    analysis.image.go_to(1)
    view.drag(picture[-3], picture[-3] - (0, 0.3, 0))
    assert len(analysis.state.corrections.pins) == 2
    assert nodes.markup_count() == 4
    analysis.undo()
    analysis.undo()
    assert analysis.result == automatic


def test_a_scene_added_to_another_keeps_each_clip_with_its_own_nodes(logic, scene, short, tmp_path):
    first = logic.analyze(logic.add_clip(short, "first"))
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    scene.Clear()
    second = logic.analyze(logic.add_clip(short, "second"), protocol="distal-1cm")

    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), False)

    found = {
        each.image.name: (each.result, each.markups.nodes(MarkupRole.LI)[0].GetName())
        for each in logic.workspace.analyses
    }
    assert found == {"first": (first, "first LI"), "second": (second, "second LI")}


def test_a_scene_from_a_newer_version_is_refused_and_left_as_it_is(logic, short):
    node = logic.add_clip(short)
    stored = logic.analysis(node).nodes.state_node
    logic.workspace.close()
    stored.SetParameter("format_version", "3")

    with pytest.raises(CimtError, match="newer"):
        logic.analyze(node)
    assert stored.GetParameter("format_version") == "3"


def test_clips_keep_their_own_results_and_only_the_one_on_show_has_markups(logic, short):
    first = logic.add_clip(short, "first")
    second = logic.add_clip(replace(short, frames=np.ascontiguousarray(short.frames[:, :, ::-1])), "second")
    first_result, second_result = logic.analyze(first), logic.analyze(second)
    assert {name.split()[0] for name in nodes.markups_on_show()} == {"second"}

    logic.correct(second, pinned(second_result))
    logic.analysis(first).show()

    assert {name.split()[0] for name in nodes.markups_on_show()} == {"first"}
    assert logic.result(first) is first_result
    assert logic.result(second).corrected


def test_a_stored_result_is_shown_as_it_is_and_can_be_corrected(logic, short):
    options = Options(spacing_mm=(0.1, 0.1), spacing_is_fallback=True)
    stored, changes = analyze(short), []
    analysis = logic.analysis(logic.add_clip(short, "clip"))
    logic.workspace.on_change.append(lambda changed: changes.append(changed.result))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Analyzer, "__init__", must_not_run)
        analysis.restore(options, Corrections(), stored)
        analysis.show()
    assert "clip LI" in nodes.markups_on_show()
    analysis.correct(pinned(stored))

    assert [result.corrected for result in dict.fromkeys(changes)] == [False, True]
    assert analysis.result.automatic_imt_mean_mm == stored.imt_mean_mm


def test_removing_a_clip_leaves_no_node_behind(logic, scene, short):
    empty, node = nodes.node_ids(), logic.add_clip(short)
    logic.analyze(node)
    hierarchy = scene.GetSubjectHierarchyNode()
    assert hierarchy.GetNumberOfItemChildren(hierarchy.GetSceneItemID()) == 2

    logic.remove_clip(node)

    assert nodes.node_ids() == empty
    assert hierarchy.GetNumberOfItems() == 0
    assert logic.workspace.analyses == []


@pytest.mark.parametrize("add", [nodes.add_sequence, nodes.add_volume])
@pytest.mark.parametrize("deleted", ["image", "state"])
def test_deleting_the_image_or_the_state_takes_the_analysis_along(logic, scene, short, add, deleted):
    node = add(short.frames, (0.06, 0.06))
    before = nodes.node_ids()
    logic.analyze(node, frames=[2])
    analysis = logic.analysis(node)

    scene.RemoveNode(node if deleted == "image" else analysis.nodes.state_node)

    assert analysis.closed
    assert nodes.node_ids() <= before


@pytest.mark.parametrize("role", ["li", "roi", "ma_sequence", "table", "frames_chart_table", "browser", "volume"])
def test_a_deleted_node_comes_back_with_the_next_result(logic, scene, short, role):
    node = logic.add_clip(short, "clip")
    result, analysis = logic.analyze(node), logic.analysis(node)

    scene.RemoveNode(analysis.nodes.find(role) or getattr(analysis.image, role))
    if analysis.image.browser is not None:
        analysis.image.browser.SetSelectedItemNumber(2)

    assert logic.analyze(node) == result
    assert set(nodes.markups_on_show()) == {"clip LI", "clip MA", "clip ROI", "clip Bulb"}
    assert nodes.markup_count() == 4
    assert analysis.nodes.find("table").GetNumberOfRows() == 3
    analysis.image.go_to(2)
    assert not nodes.markups_on_show()


def test_closing_the_scene_during_an_analysis_stops_it(logic, scene, short):
    empty, node = nodes.node_ids(), logic.add_clip(short)

    with pytest.raises(Cancelled):
        logic.analyze(node, progress=lambda fraction: fraction > 0.3 and scene.Clear())

    assert nodes.node_ids() <= empty
    assert logic.workspace.analyses == []


def test_two_logics_share_one_analysis_and_a_closed_workspace_observes_nothing(entry, logic, view, short):
    node = logic.add_clip(short, "clip")
    logic.analyze(node)
    analysis, curve = entry.CIMTAnalysisLogic().analysis(node), nodes.markups_on_show()["clip MA"]
    view.drag(nodes.world_points(curve)[5], nodes.world_points(curve)[5] - (0, 0.3, 0))
    assert len(analysis.state.history) == 1

    logic.workspace.close()
    measured = nodes.world_points(curve)
    view.drag(nodes.world_points(curve)[9], nodes.world_points(curve)[9] - (0, 0.3, 0))

    assert len(analysis.state.history) == len(logic.analysis(node).state.history) == 1
    assert nodes.world_points(curve) == pytest.approx(measured)


@pytest.mark.parametrize("kind", ["colour sequence", "still", "volume"])
def test_any_kind_of_clip_gives_the_same_number_after_reopening(logic, sample, short, tmp_path, kind):
    if kind == "volume":
        node = nodes.add_volume(short.frames[:2], name="clip")
    else:
        count, colour = (1, None) if kind == "still" else (2, sample.clip.colour)
        node = logic.add_clip(replace(short, frames=short.frames[:count], colour=colour, r_wave_frames=()), "clip")
    result = logic.analyze(node, 0.06, frames=[0])

    core.save_and_reopen(tmp_path / "scene.mrb")

    (analysis,) = logic.workspace.analyses
    assert len(nodes.markups_on_show()) == 4
    assert logic.analyze(analysis.image.node) == result
