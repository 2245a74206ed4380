"""The near wall, the bulb and the internal carotid artery, on a simulated bifurcation with its head to the left."""

import json
from dataclasses import replace

import numpy as np
import pytest

import CIMTAnalysisLib as cimt
from CIMTAnalysisLib.pipeline import Corrections, Interface, Landmark, Options, Pin, Roi, Tracing
from CIMTAnalysisLib.simulation import simulate_clip
from CIMTAnalysisLib.stages.roi.segments import bulb_length_mm

SPACING = 0.06
ANATOMY = {"bulb_side": -1, "bulb_share": 0.55, "bulb_length_mm": 8, "imt_mm": 0.6, "bulb_imt_mm": 1.0}
ANATOMY |= {"near_imt_mm": 0.8, "tilt_deg": 0, "sag_mm": 0, "vein": False, "depth": 0.5, "lumen_mm": 6}


@pytest.fixture(scope="module")
def simulated():
    return simulate_clip(11, 1, (900, 600), **ANATOMY)


@pytest.fixture(scope="module")
def analyzer(simulated):
    return cimt.Analyzer(simulated.clip, Options(end_diastole=True))


@pytest.fixture(scope="module")
def landmarks(simulated):
    truth = simulated.wall(0)
    return Corrections(bulb=Landmark(0, tuple(truth.bulb_px)), divider=Landmark(0, tuple(truth.bulb_end_px)))


def ends_px(result):
    return result.frames[0].roi_px[::2]


def test_the_bulb_runs_from_its_origin_to_the_divider(simulated, analyzer, landmarks):
    result = analyzer.for_site("bulb", "far").run(landmarks)
    assert (result.status, result.segment, result.protocol, result.on_protocol) == ("measured", "bulb", "bulb", True)
    assert ends_px(result) == pytest.approx((landmarks.divider.point_px[0], landmarks.bulb.point_px[0]), abs=0.5)
    assert result.imt_mean_mm == pytest.approx(simulated.imt_mm(0, ends_px(result)), abs=0.05)
    assert cimt.Result.from_dict(json.loads(json.dumps(result.to_dict()))) == result
    assert Corrections.from_dict(json.loads(json.dumps(landmarks.to_dict()))) == landmarks


def test_without_a_divider_in_view_the_bulb_is_ten_millimetres_long(analyzer):
    result = analyzer.for_site("bulb", "far").run(Corrections(divider=Landmark(0, None)))
    assert (result.offset_mm, result.length_mm) == pytest.approx((0, 10), abs=0.1)
    assert ends_px(result)[1] == pytest.approx(result.frames[0].bulb_px[0], abs=0.5)


def test_the_ica_is_the_first_ten_millimetres_beyond_the_divider(simulated, analyzer, landmarks):
    result = analyzer.for_site("ica", "far").run(landmarks)
    assert (result.roi_source, result.offset_mm, result.length_mm) == ("divider", 0, pytest.approx(10, abs=0.1))
    assert ends_px(result)[1] == pytest.approx(landmarks.divider.point_px[0], abs=0.5)
    assert result.imt_mean_mm == pytest.approx(simulated.imt_mm(0, ends_px(result)), abs=0.05)


@pytest.mark.parametrize("named", ["cca", "bulb", "ica"])
def test_a_result_is_never_measured_in_another_segment_than_it_names(analyzer, landmarks, named):
    for placed in ("cca", "bulb", "ica"):
        box_px = analyzer.for_site(placed, "far").run(landmarks).frames[0].roi_px
        result = analyzer.for_site(named, "far").run(replace(landmarks, roi=Roi(0, box_px)))
        assert bool({"in_bulb", "other_segment"} & set(result.reason_codes)) == (placed != named)


def test_a_segment_that_is_not_in_view_is_refused():
    clip = simulate_clip(11, 1, bulb_side=0).clip
    assert cimt.analyze(clip, segment="bulb").reason_codes == ("segment_not_in_view",)
    assert "other_segment" in cimt.analyze(clip, segment="ICA", columns=(300, 460)).reason_codes


@pytest.mark.parametrize(
    ("site", "status", "code"),
    [
        ({"wall": "near"}, "review", "near_wall_edges"),
        ({"segment": "bulb"}, "review", "no_divider"),
        ({"segment": "ica"}, "refused", "no_divider"),
    ],
)
def test_a_model_set_says_which_sites_it_was_not_trained_for(simulated, site, status, code):
    result = cimt.analyze(simulated.clip, models="default-0.1.0", **site)
    assert (result.status, result.reason_codes) == (status, (code,))


@pytest.mark.parametrize("wall", ["far", "near"])
def test_the_bulb_and_the_ica_are_found_without_help(simulated, analyzer, wall):
    truth, (bulb, ica) = simulated.wall(0), (analyzer.for_site(segment, wall).run() for segment in ("bulb", "ica"))
    assert ends_px(bulb) == pytest.approx((truth.bulb_end_px[0], truth.bulb_px[0]), abs=1.5 / SPACING)
    assert ends_px(ica)[1] == pytest.approx(ends_px(bulb)[0], abs=0.5)
    assert not {"other_segment", "no_divider", "near_wall_edges"} & {*bulb.reason_codes, *ica.reason_codes}


def test_the_near_wall_is_measured_at_its_trailing_edges(simulated, analyzer):
    result = analyzer.for_site("cca", "near").run()
    assert (result.status, result.imt_mean_mm) == ("measured", pytest.approx(0.8, abs=0.06))
    assert result.lumen_diameter_mm == pytest.approx(simulated.lumen_diameter_mm(0, ends_px(result)), abs=0.05)


@pytest.mark.parametrize(("in_view", "to_divider_mm", "length_mm"), [(True, 14, 14), (False, 14, 10), (False, 7, 7)])
def test_only_a_divider_in_view_makes_the_bulb_longer_than_ten_millimetres(in_view, to_divider_mm, length_mm):
    assert bulb_length_mm(to_divider_mm, in_view) == length_mm


def test_the_near_wall_takes_every_correction(simulated, analyzer):
    near, truth = analyzer.for_site("cca", "near"), simulated.wall(0)
    frame = near.run().frames[0]
    li, ma = np.array(frame.li_px), np.array(frame.ma_px)
    assert np.all(ma[:, 1] < li[:, 1]) and frame.imt_vertical_mm == pytest.approx(frame.imt_mean_mm, abs=0.01)
    assert np.abs(li[:, 1] - np.interp(li[:, 0], *truth.near_li_px.T)).max() * SPACING < 0.35
    assert frame.lumen_diameter_mm == pytest.approx(analyzer.run().lumen_diameter_mm, abs=0.03)

    across_px = tuple(ma[20] - (0, 3))
    pinned = near.run(Corrections(pins=(Pin(0, Interface.LI, across_px),))).frames[0]
    assert pinned.li_px[20] == pytest.approx(across_px)
    assert np.all(np.array(pinned.ma_px)[:, 1] < np.array(pinned.li_px)[:, 1])

    moved_px = tuple(np.add(frame.roi_px, (30, 0, 30, 0)).tolist())
    assert ends_px(near.run(Corrections(roi=Roi(0, moved_px)))) == moved_px[::2]

    drawn = near.run(Corrections(tracings=(Tracing(0, tuple(map(tuple, li)), tuple(map(tuple, li - (0, 12)))),)))
    assert (drawn.status, drawn.imt_mean_mm) == ("measured", pytest.approx(12 * SPACING, abs=0.003))
    assert drawn.frames[0].li_px[0] == pytest.approx(li[0])


def test_dragging_the_opposite_wall_changes_the_diameter_and_not_the_imt(analyzer):
    automatic = analyzer.run()
    pins = tuple(Pin(0, Interface.LI, (x, y + 5), opposite=True) for x, y in automatic.frames[0].opposite_li_px[::5])
    dragged = analyzer.run(Corrections(pins=pins))
    assert automatic.lumen_diameter_mm - dragged.lumen_diameter_mm == pytest.approx(5 * SPACING, abs=0.02)
    assert dragged.imt_mean_mm == automatic.imt_mean_mm


def test_both_walls_give_the_same_pulse_and_their_own_thickness():
    anatomy = {"bulb_side": 0, "imt_mm": 0.55, "near_imt_mm": 1.0}
    clip = simulate_clip(5, 45, (480, 400), (0.08, 0.08), 20, ecg=False, heart_rate_bpm=70, **anatomy).clip
    far = cimt.Analyzer(clip, Options(every_frame=True))
    results = far.run(), far.for_site("cca", "near").run()
    assert results[0].distension_mm == pytest.approx(results[1].distension_mm, abs=0.02)
    for result, imt_mm in zip(results, (0.55, 1.0), strict=True):
        assert np.mean([frame.imt_mean_mm for frame in result.tracked_frames]) == pytest.approx(imt_mm, abs=0.12)


@pytest.mark.parametrize("site", [{"segment": "eca"}, {"wall": "both"}])
def test_an_unknown_site_names_the_choices(site):
    with pytest.raises(cimt.CimtError, match=" or "):
        cimt.analyze("clip.dcm", **site)
