"""The logic class on Slicer's real scene: the same numbers as the Python API, and markups where they belong."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import slicer
from support.dicom_writer import write_clip
from support.slicer_host import nodes

from CIMTAnalysisLib import analyze
from CIMTAnalysisLib.cli import main
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.geometry import point_distances
from CIMTAnalysisLib.pipeline import Corrections, Interface, Pin, Status
from CIMTAnalysisLib.scene.background import Cancelled
from CIMTAnalysisLib.scene.display.shapes import MarkupRole
from CIMTAnalysisLib.scene.display.style import read_box
from CIMTAnalysisLib.stages.networks import Stage


def test_a_sequence_its_browser_and_its_proxy_are_one_clip_with_the_apis_result(logic, sample):
    sequence = logic.add_clip(sample.clip)
    image = logic.analysis(sequence).image

    result = logic.analyze(image.browser)

    assert result.status is Status.MEASURED
    assert result == analyze(sample.clip)
    assert logic.result(sequence) is logic.result(image.volume) is result


def test_open_clip_and_export_give_the_commands_own_files(logic, short, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write_clip(tmp_path / "càrotid 1.dcm", short, frame_rate_hz=30, r_wave_frames=(1, 5))
    assert main(["analyze", path.name, "--out", "command"]) == 0

    node = logic.open_clip(path)
    logic.analyze(node)
    written = logic.export(node, tmp_path / "panel")

    assert logic.analysis(node).image.volume.GetSpacing() == pytest.approx((0.06, 0.06, 1))
    assert {path.suffix for path in written} == {".json", ".csv", ".png"}
    assert all(path.read_bytes() == (tmp_path / "command" / path.name).read_bytes() for path in written)


def test_markups_show_on_their_own_frames_and_scrubbing_invents_none(logic, short):
    node = logic.add_clip(short, "clip")
    result = logic.analyze(node)
    analysis = logic.analysis(node)
    measured = {frame.index: frame for frame in result.frames}
    # Nothing of ours needs to be running for this.
    logic.workspace.close()

    for index in [*range(short.frame_count), *measured]:
        analysis.image.browser.SetSelectedItemNumber(index)
        shown = nodes.markups_on_show()
        assert set(shown) == ({"clip LI", "clip MA", "clip ROI", "clip Bulb"} if index in measured else set())
        if index in measured:
            for name, curve_px in (("clip LI", measured[index].li_px), ("clip MA", measured[index].ma_px)):
                curve = np.array([nodes.world(analysis.image.volume, point)[:2] for point in curve_px])
                assert point_distances(curve, nodes.world_points(shown[name])[:, :2]).max() < 0.02
    assert [analysis.nodes.find(f"{role}_sequence").GetNumberOfDataNodes() for role in ("li", "ma", "roi", "bulb")] == [
        len(measured)
    ] * 4


def test_in_a_volume_each_frames_markups_lie_on_its_slice(logic, sample):
    volume = nodes.add_volume(sample.clip.frames[:8], sample.clip.spacing_mm, "stack")

    result = logic.analyze(volume, frames=[3, 6])

    shown = nodes.markups_on_show()
    assert logic.analysis(volume).image.frame == 3
    for frame in result.frames:
        first_point = nodes.world_points(shown[f"stack MA {frame.index}"])[0]
        assert first_point == pytest.approx(nodes.world(volume, frame.ma_px[0], frame.index))
    assert [frame.index for frame in result.frames] == [3, 6]


@pytest.mark.parametrize("kind", [np.uint8, np.int16, np.float32, "rgb"])
def test_any_pixel_type_gives_the_same_number(logic, sample, kind):
    still = sample.clip.frames[:1]
    pixels = np.stack([still] * 3, axis=-1) if kind == "rgb" else still.astype(kind)

    result = logic.analyze(nodes.add_volume(pixels, (0.06, 0.06)))

    assert result.imt_mean_mm is not None
    assert result.imt_mean_mm == analyze(replace(sample.clip, frames=still, regions=(), colour=None), 0.06).imt_mean_mm


@pytest.mark.parametrize("scale_in_transform", [False, True])
def test_oblong_pixels_under_a_transform_give_true_millimetres(logic, sample, scale_in_transform):
    index = sample.euf_indices[0]
    narrow = cv2.resize(sample.clip.frames[index], None, fx=2 / 3, fy=1, interpolation=cv2.INTER_AREA)
    spacing_mm = (0.09, 0.06)
    volume = nodes.add_volume(narrow[None], (1, 1) if scale_in_transform else spacing_mm, "still")
    transform = nodes.add_transform(50, (*spacing_mm, 1) if scale_in_transform else (1, 1, 1), (30, -20, 5))
    volume.SetAndObserveTransformNodeID(transform.GetID())

    result = logic.analyze(volume)

    frame, shown = result.frames[0], nodes.markups_on_show()
    assert result.spacing_mm == pytest.approx(spacing_mm)
    assert result.imt_mean_mm == pytest.approx(sample.imt_mm(index, 1.5 * np.array(frame.roi_px[::2])), abs=0.05)
    assert nodes.world_points(shown["still LI 0"])[-1] == pytest.approx(nodes.world(volume, frame.li_px[-1]))
    assert shown["still LI 0"].GetCurveLengthWorld() == pytest.approx(10, abs=0.3)
    assert read_box(shown["still ROI 0"], logic.analysis(volume).image, 0) == pytest.approx(frame.roi_px)


def test_markups_follow_a_transform_that_is_applied_or_hardened_later(logic, sample):
    volume = nodes.add_volume(sample.clip.frames[:1], (0.06, 0.06), "still")
    end_px = logic.analyze(volume).frames[0].li_px[0]

    for change in (
        lambda: volume.SetAndObserveTransformNodeID(nodes.add_transform(30).GetID()),
        volume.HardenTransform,
    ):
        change()
        curve = logic.analysis(volume).markups.node_on(MarkupRole.LI, 0)
        assert nodes.world_points(curve)[0] == pytest.approx(nodes.world(volume, end_px))
        assert not logic.analysis(volume).outdated


def test_the_users_images_are_never_changed(logic, sample):
    sequence = nodes.add_sequence(sample.clip.frames[:5])

    result = logic.analyze(sequence, 0.06, frames=[2])
    logic.correct(sequence, Corrections(frames=(1, 3)))

    assert result.imt_mean_mm is not None
    for index in range(5):
        frame = sequence.GetNthDataNode(index)
        assert np.array_equal(slicer.util.arrayFromVolume(frame)[0], sample.clip.frames[index])
        assert frame.GetSpacing() == (1, 1, 1)
    assert sequence.GetNumberOfDataNodes() == 5


def test_edited_pixels_are_measured_afresh(logic, sample):
    volume = nodes.add_volume(sample.clip.frames[:1], (0.06, 0.06))
    before = logic.analyze(volume).frames[0]

    slicer.util.updateVolumeFromArray(volume, np.roll(sample.clip.frames[:1], -16, axis=1))

    assert logic.analyze(volume).frames[0].roi_px[1] == pytest.approx(before.roi_px[1] - 16, abs=5)


def test_analyzing_again_keeps_options_and_corrections(logic, short):
    node = logic.add_clip(short)
    automatic = logic.analyze(node, protocol="distal-1cm")
    x, y = automatic.frames[0].li_px[30]
    corrected = logic.correct(node, Corrections(pins=(Pin(automatic.frames[0].index, Interface.LI, (x, y - 6)),)))

    again = logic.analyze(node)

    assert again == corrected
    assert again.protocol == "distal-1cm"
    assert again.imt_mean_mm > again.automatic_imt_mean_mm == automatic.imt_mean_mm


def test_each_stage_runs_alone(logic, short):
    analysis = logic.analysis(logic.add_clip(short, "clip"))
    shown = []
    for stage in Stage:
        analysis.run(stage=stage)
        analysis.image.go_to(analysis.state.frames[0])
        shown.append((set(nodes.markups_on_show()), analysis.result is not None))

    assert analysis.state.frames == short.r_wave_frames
    assert shown == [
        (set(), False),
        ({"clip Bulb", "clip ROI"}, False),
        ({"clip Bulb", "clip ROI", "clip LI", "clip MA"}, True),
    ]


def test_cancelling_leaves_the_scene_as_it_was(logic, short):
    def cancel(fraction):
        if fraction > 0.3:
            raise Cancelled

    empty = nodes.node_ids()
    with pytest.raises(Cancelled):
        logic.add_clip(short, progress=cancel)
    assert nodes.node_ids() == empty

    node = logic.add_clip(short)
    result, present = logic.analyze(node), nodes.node_ids()
    with pytest.raises(Cancelled):
        logic.analyze(node, protocol="distal-1cm", progress=cancel)
    assert nodes.node_ids() == present
    assert logic.analyze(node) == result


def test_the_table_and_the_plots_hold_the_results_values(logic, sample):
    node = logic.add_clip(sample.clip)
    result = logic.analyze(node)
    analysis = logic.analysis(node)
    indices = [frame.index for frame in result.frames]

    def plotted(role):
        chart = analysis.nodes.find(role)
        for series in map(chart.GetNthPlotSeriesNode, range(chart.GetNumberOfPlotSeriesNodes())):
            names = series.GetXColumnName(), series.GetYColumnName()
            x, y = (slicer.util.arrayFromTableColumn(series.GetTableNode(), name) for name in names)
            yield x[np.isfinite(x)], y[np.isfinite(x)]

    means = slicer.util.arrayFromTableColumn(analysis.nodes.find("table"), "imt_mean_mm")
    assert means.tolist() == [*(frame.imt_mean_mm for frame in result.frames), result.imt_mean_mm]
    assert [np.nanmean(y) for _x, y in plotted("thickness_chart")] == pytest.approx(means[:-1], abs=1e-3)
    analysis.image.go_to(5)
    (_frames, probability), (chosen, _), (cursor, _) = plotted("frames_chart")
    assert chosen.tolist() == indices
    assert probability[indices].min() > np.median(probability)
    assert cursor.tolist() == [5, 5]


def test_a_chart_tells_its_view_of_each_change_and_is_whole_when_it_does(logic, short):
    node = logic.add_clip(short)
    logic.analyze(node)
    analysis, whole = logic.analysis(node), []

    def look(chart, _event):
        for series in map(chart.GetNthPlotSeriesNode, range(chart.GetNumberOfPlotSeriesNodes())):
            whole.append(series.GetTableNode().GetColumnIndex(series.GetYColumnName()) >= 0)

    for role, change in (
        ("frames_chart", lambda: analysis.image.go_to(3)),
        ("thickness_chart", lambda: analysis.correct(Corrections(frames=(2,)))),
    ):
        whole.clear()
        tag = analysis.nodes.find(role).AddObserver("ModifiedEvent", look)
        change()
        analysis.nodes.find(role).RemoveObserver(tag)
        assert set(whole) == {True}


def test_what_is_no_clip_is_refused_with_a_reason(logic, scene, sample, tmp_path):
    for node in (
        None,
        scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode"),
        scene.AddNewNodeByClass("vtkMRMLSequenceNode"),
    ):
        with pytest.raises(CimtError, match="Choose a volume"):
            logic.analyze(node)

    solid = scene.AddNewNodeByClass("vtkMRMLSequenceNode")
    solid.SetDataNodeAtValue(nodes.add_volume(sample.clip.frames[:3]), "0")
    with pytest.raises(CimtError, match="2D"):
        logic.analyze(solid)

    (tmp_path / "notes.dcm").write_text(json.dumps("no picture"))
    with pytest.raises(CimtError, match="not an image"):
        logic.open_clip(tmp_path / "notes.dcm")
