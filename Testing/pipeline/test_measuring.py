"""The shipped networks on simulated pictures with known walls."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

import CIMTAnalysisLib as cimt
from CIMTAnalysisLib.clip import Clip, Region, to_grey
from CIMTAnalysisLib.simulation import sample_clip, simulate_clip
from CIMTAnalysisLib.simulation.negatives import Negative, simulate_negative


def still(seed=11, **keywords):
    return simulate_clip(seed, 1, **{"bulb_side": -1, "bulb_share": 0.3, "imt_mm": 0.7} | keywords)


def error_mm(simulated, result):
    truths = [simulated.imt_mm(frame.index, (frame.ma_px[0][0], frame.ma_px[-1][0])) for frame in result.frames]
    return result.imt_mean_mm - np.mean(truths)


def coloured(clip, paint):
    rgb = paint(np.repeat(clip.frames[..., None], 3, axis=3))
    return replace(clip, frames=to_grey(rgb), colour=rgb.__getitem__)


def test_the_sample_is_measured_on_protocol():
    sample = sample_clip()
    result = cimt.analyze(sample.clip)
    assert (result.status, result.frame_source, result.roi_source) == ("measured", "ecg_trace", "bulb")
    assert (result.on_protocol, result.beat_count, result.reasons) == (True, 3, ())
    assert [frame.index for frame in result.frames] == pytest.approx(sample.euf_indices, abs=1)
    assert (result.offset_mm, result.length_mm) == pytest.approx((5, 10), abs=0.1)
    assert abs(error_mm(sample, result)) < 0.02
    assert cimt.Result.from_dict(json.loads(json.dumps(result.to_dict()))) == result


@pytest.mark.parametrize(
    "keywords",
    [
        {"imt_mm": 0.4},
        {"imt_mm": 1.3},
        {"bulb_side": 1},
        {"vein": True},
        {"tilt_deg": 22, "size_px": (640, 800)},
        {"spacing_mm": (0.03, 0.03), "size_px": (1300, 900)},
        {"spacing_mm": (0.13, 0.13), "size_px": (400, 300)},
        {"spacing_mm": (0.1, 0.05), "size_px": (480, 700)},
    ],
    ids=str,
)
def test_thickness_and_bulb_match_the_truth(keywords):
    simulated = still(**keywords)
    result = cimt.analyze(simulated.clip)
    assert result.status == "measured"
    assert abs(error_mm(simulated, result)) < 0.035
    assert abs(result.frames[0].bulb_px[0] - simulated.wall(0).bulb_px[0]) * result.spacing_mm[0] < 2
    assert (result.frame_source, result.on_protocol) == ("single_image", False)


def test_the_vertical_distance_reads_high_on_a_tilted_wall():
    result = cimt.analyze(still(tilt_deg=20, sag_mm=0, bulb_side=0).clip)
    assert result.imt_vertical_mm / result.imt_mean_mm == pytest.approx(1.064, abs=0.02)


def test_a_mirrored_picture_gives_the_same_number():
    picture = still().clip.frames
    plain, mirrored = (cimt.analyze(Clip(frames), 0.06) for frames in (picture, picture[..., ::-1].copy()))
    assert mirrored.imt_mean_mm == pytest.approx(plain.imt_mean_mm, abs=0.002)


def test_no_bulb_is_invented():
    result = cimt.analyze(still(bulb_side=0).clip)
    assert (result.roi_source, result.frames[0].bulb_px, result.offset_mm) == ("best_segment", None, None)


@pytest.mark.parametrize(("protocol", "offset_mm", "length_mm"), [("distal-1cm", 0, 10), ("8:6", 8, 6)])
def test_protocols_are_measured_along_the_wall(protocol, offset_mm, length_mm):
    result = cimt.analyze(still(tilt_deg=20).clip, protocol=protocol)
    frame = result.frames[0]
    assert np.linalg.norm(np.subtract(frame.ma_px[0], frame.bulb_px)) * 0.06 == pytest.approx(offset_mm, abs=0.15)
    assert np.linalg.norm(np.subtract(frame.ma_px[-1], frame.ma_px[0])) * 0.06 == pytest.approx(length_mm, abs=0.15)


def test_given_columns_are_the_ends_of_the_curves():
    result = cimt.analyze(still().clip, columns=(400, 620))
    assert (result.roi_source, result.frames[0].li_px[0][0], result.frames[0].li_px[-1][0]) == ("user", 400, 620)


def test_mannheim_moves_off_plaque_and_distal_includes_it():
    simulated = still(plaque=True, plaque_at=0.42, bulb_share=0.25)
    moved, included = (cimt.analyze(simulated.clip, protocol=name) for name in ("mannheim", "distal-1cm"))
    assert moved.offset_mm > 6
    assert any("plaque-free" in note for note in moved.notes)
    assert [plaque.in_roi for plaque in moved.plaques] == [False]
    assert included.imt_max_mm > moved.imt_max_mm + 0.5
    assert moved.status == included.status == "measured"


def test_a_traced_plaque_has_its_true_thickness():
    simulated = still(plaque=True, bulb_side=0)
    (plaque,), wall = cimt.analyze(simulated.clip).plaques, simulated.wall(0)
    assert plaque.thickness_mm == pytest.approx(0.06 * (wall.ma_px - wall.li_px)[:, 1].max(), abs=0.15)


def test_a_calcified_plaque_gets_its_thickness_from_the_map():
    simulated = still(bulb_side=0)
    picture = simulated.clip.frames[0]
    for x, y in simulated.wall(0).ma_px[140:280].round().astype(int):
        picture[y - 40 : y - 10, x] = picture[y + 5 : y + 35, x]
        picture[y - 10 :, x] //= 40
    result = cimt.analyze(simulated.clip)
    (hidden,) = (plaque for plaque in result.plaques if plaque.wall == "far")
    assert (hidden.thickness_mm, hidden.in_roi) == (pytest.approx(40 * 0.06, abs=0.5), False)
    assert f"Plaque on the far wall, {hidden.thickness_mm:.2f} mm thick." in result.notes


@pytest.mark.parametrize("seed", range(4))
def test_an_upside_down_picture_is_never_measured(seed):
    assert cimt.analyze(Clip(still(seed).clip.frames[:, ::-1].copy()), 0.06).status != "measured"


def test_an_intima_of_a_few_grey_levels_is_not_measured():
    simulated = still()
    picture, wall = simulated.clip.frames[0], simulated.wall(0)
    for (x, top), (_, bottom) in zip(wall.near_li_px, wall.ma_px, strict=True):
        picture[round(top) : round(bottom) - 1, round(x)] //= 25
    assert cimt.analyze(simulated.clip).reason_codes == ("wall_not_seen",)


def test_a_wall_driven_into_white_goes_to_review():
    assert cimt.analyze(Clip(cv2.add(still().clip.frames[0], 195)[None]), 0.06).status != "measured"


def test_a_wall_that_is_plaque_throughout_goes_to_review():
    assert "plaque_in_roi" in cimt.analyze(still(imt_mm=1.8).clip).reason_codes


def test_a_hidden_protocol_stretch_gives_way_to_the_wall_that_shows():
    simulated = still(bulb_share=0.55, sag_mm=0, tilt_deg=0)
    x_px, y_px = map(round, simulated.wall(0).bulb_px)
    simulated.clip.frames[0, y_px - 30 : y_px + 3, x_px + 70 :] = 0
    result = cimt.analyze(simulated.clip)
    assert (result.roi_source, result.on_protocol) == ("best_segment", False)
    assert abs(error_mm(simulated, result)) < 0.05


def test_a_hidden_stretch_is_left_out():
    simulated = still()
    simulated.clip.frames[0, 250:, 440:490] //= 30
    result = cimt.analyze(simulated.clip, columns=(380, 560))
    assert result.length_mm == pytest.approx(0.06 * (180 - 50), abs=1)
    assert abs(error_mm(simulated, result)) < 0.035


def test_the_frames_measure_one_piece_of_a_drifting_wall():
    simulated = simulate_clip(4, 60, ecg=False, bulb_side=0, drift_mm=1.0)
    first, last = cimt.analyze(simulated.clip, frames=[0, 59]).frames
    drift_px = simulated.wall(59).ma_px[0, 0] - simulated.wall(0).ma_px[0, 0]
    assert abs(drift_px) > 8
    assert last.roi_px[0] - first.roi_px[0] == pytest.approx(drift_px, abs=3)


def test_of_many_beats_the_three_clearest_are_taken():
    clip = still().clip
    frames = np.repeat(clip.frames, 6, axis=0)
    frames[[0, 2, 3], 250:, 200:600] //= 30
    result = cimt.analyze(replace(clip, frames=frames, r_wave_frames=tuple(range(6))))
    assert (result.frame_source, [frame.index for frame in result.frames]) == ("dicom_r_wave", [1, 4, 5])


def test_the_search_among_many_beats_goes_on_until_three_are_clear():
    clip = still().clip
    frames = np.repeat(clip.frames, 18, axis=0)
    frames[np.setdiff1d(np.arange(18), [0, 11, 14]), 250:, 200:600] //= 30
    result = cimt.analyze(replace(clip, frames=frames, r_wave_frames=tuple(range(18))))
    assert [frame.index for frame in result.frames] == [0, 11, 14]


def test_a_clip_shorter_than_a_beat_says_that_its_phase_is_unknown():
    result = cimt.analyze(simulate_clip(4, 5, ecg=False).clip)
    assert (result.status, result.frame_source, result.reason_codes) == ("review", "none", ("unknown_phase",))


def test_the_region_that_holds_the_artery_gives_the_spacing():
    simulated = still()
    frames = np.concatenate([np.zeros((1, 600, 900), np.uint8), simulated.clip.frames], axis=2)
    regions = Region(0, 0, 900, 600, (0.09, 0.09)), Region(980, 42, 1644, 522, (0.06, 0.06))
    result = cimt.analyze(Clip(frames, regions=regions))
    assert result.spacing_mm == (0.06, 0.06)
    assert result.imt_mean_mm == cimt.analyze(simulated.clip).imt_mean_mm


@pytest.mark.parametrize(("typed_mm", "status"), [(0.061, "measured"), (0.062, "review")])
def test_a_typed_spacing_must_agree_with_the_header(typed_mm, status):
    assert cimt.analyze(still().clip, typed_mm).status == status


@pytest.mark.parametrize("spacing_mm", [0.0006, 0.03, 0.11, 0.6, 60])
def test_a_wrong_spacing_is_never_measured(spacing_mm):
    assert cimt.analyze(Clip(still(lumen_mm=6.2).clip.frames), spacing_mm).status != "measured"


@pytest.mark.parametrize(
    ("keywords", "code"),
    [
        ({}, "uncalibrated"),
        ({"spacing_mm": 0.2}, "coarse_pixels"),
        ({"spacing_mm": 0.06, "frames": [1]}, "no_such_frame"),
        ({"spacing_mm": 0.06, "columns": (900, 1000)}, "roi_outside"),
    ],
)
def test_a_refusal_names_its_cause_and_has_no_number(keywords, code):
    result = cimt.analyze(Clip(still().clip.frames), **keywords)
    assert (result.status, result.reason_codes, result.imt_mean_mm, result.frames) == ("refused", (code,), None, ())


@pytest.mark.parametrize("kind", Negative)
def test_pictures_without_an_artery_are_refused(kind):
    picture = simulate_negative(np.random.default_rng(8), kind)
    assert cimt.analyze(Clip(picture[None]), 0.06).status == "refused"


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (500, 3), (40, 40)])
def test_tiny_pictures_are_refused(shape):
    assert cimt.analyze(Clip(np.full((2, *shape), 90, np.uint8)), 0.06).status == "refused"


def test_colour_flow_is_refused_and_a_tint_is_not():
    simulated = still()
    wall = simulated.wall(0)

    def flow(rgb):
        for (x, top), (_, bottom) in zip(wall.near_li_px[200:550], wall.li_px[200:550], strict=True):
            rgb[0, round(top) : round(bottom) + 3, round(x)] = 200, 30, 10
        return rgb

    assert cimt.analyze(coloured(simulated.clip, flow)).reason_codes == ("colour_flow",)
    sepia = cimt.analyze(coloured(simulated.clip, lambda rgb: (rgb * (1, 0.78, 0.45)).astype(np.uint8)))
    assert sepia.status == "measured"
    assert abs(error_mm(simulated, sepia)) < 0.035


def test_given_columns_choose_the_half_of_a_split_screen_and_its_spacing():
    halves = still(imt_mm=0.6), still(imt_mm=0.9, spacing_mm=(0.05, 0.05))
    frames = np.concatenate([half.clip.frames for half in halves], axis=2)
    regions = Region(0, 0, 800, 600, (0.06, 0.06)), Region(800, 0, 1600, 600, (0.05, 0.05))
    for half, region in zip(halves, regions, strict=True):
        result = cimt.analyze(Clip(frames, regions=regions), columns=(region.x0 + 400, region.x0 + 560))
        assert result.spacing_mm == region.spacing_mm
        assert result.imt_mean_mm == pytest.approx(half.imt_mm(0, (400, 560)), abs=0.06)
    assert cimt.analyze(Clip(frames, regions=regions[:1]), columns=(1200, 1360)).reason_codes == ("roi_outside",)


@pytest.mark.parametrize(("typed_mm", "codes"), [(0.06, ("pixel_shape", "ruler_conflict")), ((0.06, 0.05), ())])
def test_one_typed_number_does_not_calibrate_oblong_pixels(typed_mm, codes):
    clip = Clip(still(spacing_mm=(0.06, 0.05)).clip.frames, pixel_aspect=1.2)
    assert cimt.analyze(clip, typed_mm).reason_codes == codes


@pytest.mark.parametrize("keywords", [{"colums": (1, 9)}, {"columns": (1, 2, 3)}, {"spacing_mm": "0,06"}])
def test_a_wrong_keyword_raises_the_one_error_type(keywords):
    with pytest.raises(cimt.CimtError, match=next(iter(keywords))):
        cimt.analyze("clip.dcm", **keywords)


@pytest.mark.parametrize("frames", [np.zeros((9, 9), np.uint8), np.zeros((1, 9, 9)), np.zeros((1, 9, 9, 3), np.uint8)])
def test_frames_in_memory_must_be_grey(frames):
    with pytest.raises(cimt.CimtError, match="to_grey"):
        Clip(frames)


def test_a_blood_pressure_alone_gives_stiffness():
    result = cimt.analyze(sample_clip().clip, blood_pressure_mmhg=(120, 80))
    assert result.beta == pytest.approx(np.log(120 / 80) / result.strain, rel=0.02)


def test_a_lone_peak_does_not_outweigh_three_beats_of_the_wall(monkeypatch):
    simulated = simulate_clip(4, 80, (560, 440), ecg=False)
    lone_peak = np.exp(-0.5 * (np.arange(80) - 20.0) ** 2)
    monkeypatch.setattr("CIMTAnalysisLib.stages.default.method.ecg_signal", lambda clip, models: lone_peak)
    selection = cimt.Analyzer(simulated.clip).select_frames()
    assert selection.frame_source == "wall_motion"
    assert selection.indices == pytest.approx(simulated.euf_indices, abs=2)
