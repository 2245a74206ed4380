"""The ruler as a calibration and as a check, on simulated screens whose ticks lie 5 mm apart."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from support.wrong_scales import calibrated, changing_depth, enlarged, with_zoom_inset

import CIMTAnalysisLib as cimt
from CIMTAnalysisLib.clip import Clip, Region
from CIMTAnalysisLib.simulation import simulate_clip

SPACING = 0.06
WINDOW = np.s_[42:522, 80:756]
"""The simulated picture with its ruler."""


def screen(seed=11, spacing_mm=(SPACING, SPACING), **anatomy):
    anatomy = {"bulb_side": 0, "imt_mm": 0.7, "lumen_mm": 6.0, "depth": 0.45} | anatomy
    return simulate_clip(seed, 1, spacing_mm=spacing_mm, **anatomy).clip.frames[0]


@pytest.fixture(scope="module")
def picture():
    return screen()


@pytest.fixture(scope="module")
def right(picture):
    return cimt.analyze(Clip(picture[None]), SPACING)


def without_ruler(picture):
    return np.ascontiguousarray(picture[:, :744])


@pytest.mark.parametrize("spacing_mm", [0.047, 0.06, 0.083])
def test_each_picture_is_calibrated_from_its_own_ruler(spacing_mm):
    clip = Clip(screen(spacing_mm=(spacing_mm, spacing_mm))[None])
    result = cimt.analyze(clip, tick_mm=5)
    assert (result.status, result.spacing_source) == ("measured", "ruler")
    assert result.spacing_mm == pytest.approx((spacing_mm, spacing_mm), rel=0.005)
    assert result.imt_mean_mm == pytest.approx(cimt.analyze(clip, spacing_mm).imt_mean_mm, abs=0.01)
    assert np.diff(result.ticks_px, axis=0)[:, 1] == pytest.approx(5 / spacing_mm, abs=1.1)


def test_the_ruler_keeps_the_files_pixel_shape():
    clip = Clip(screen(spacing_mm=(0.06, 0.05))[None], pixel_aspect=1.2)
    assert cimt.analyze(clip, tick_mm=5).spacing_mm == pytest.approx((0.06, 0.05), rel=0.005)


def test_a_tick_length_is_suggested_but_never_assumed(picture):
    result = cimt.analyze(Clip(picture[None]))
    assert (result.status, result.reason_codes, result.spacing_mm) == ("refused", ("uncalibrated",), None)
    assert (result.suggested_tick_mm, result.tick_px) == (5, pytest.approx(5 / SPACING, rel=0.005))
    assert "a ruler was found" in result.reasons[0] and "--tick-mm 5" in result.reasons[0]


def test_a_tick_length_without_a_ruler_is_refused(picture):
    assert cimt.analyze(Clip(without_ruler(picture)[None]), tick_mm=5).reason_codes == ("no_ruler",)


@pytest.mark.parametrize(
    ("make", "options", "code"),
    [
        (lambda picture: Clip(picture[None]), {"spacing_mm": 1.3 * SPACING}, "ruler_conflict"),
        (lambda picture: Clip(picture[None]), {"spacing_mm": 0.94 * SPACING}, "ruler_conflict"),
        (lambda picture: Clip(picture[None]), {"spacing_mm": SPACING, "tick_mm": 10}, "ruler_conflict"),
        (lambda picture: enlarged(picture, SPACING, 1.25), {}, "ruler_conflict"),
        (lambda picture: with_zoom_inset(picture, SPACING, WINDOW), {}, "ruler_conflict"),
        (lambda picture: enlarged(picture, SPACING, 1.25), {"tick_mm": 5}, "spacing_conflict"),
        (lambda picture: calibrated(picture[None], SPACING, calibration_conflicts=("No.",)), {}, "header_conflict"),
        (lambda picture: calibrated(picture[None], SPACING, other_vessel="femoral"), {}, "other_vessel"),
    ],
)
def test_sources_that_disagree_are_never_measured(picture, make, options, code):
    result = cimt.analyze(make(picture), **options)
    assert result.status == result.diameter_status == "review"
    assert code in result.reason_codes


@pytest.mark.parametrize(("header_zoom", "frames"), [(1, [2, 8]), (1.2, [15, 21])])
def test_after_a_change_of_depth_the_part_that_the_header_describes_is_measured(picture, right, header_zoom, frames):
    result = cimt.analyze(changing_depth(picture, SPACING / header_zoom, 1.2, WINDOW), every_frame=True)
    assert (result.status, [frame.index for frame in result.frames]) == ("measured", frames)
    assert result.imt_mean_mm == pytest.approx(right.imt_mean_mm, abs=0.04)
    assert any("picture changes" in note for note in result.notes)
    assert len({frame.index < 12 for frame in result.tracked_frames}) == 1


def test_a_ruler_outside_a_zoom_inset_checks_the_region_around_it(picture):
    frame = picture.copy()
    frame[100:460, 120:700] = screen(spacing_mm=(0.045, 0.045))[80:440, 120:700]
    regions = Region(120, 100, 700, 460, (0.045, 0.045)), Region(700, 0, 800, 600, (SPACING, SPACING))
    result = cimt.analyze(Clip(frame[None], regions=regions))
    assert (result.status, result.spacing_mm) == ("measured", (0.045, 0.045))


def test_the_ruler_calibrates_the_part_that_is_measured(picture):
    clip = replace(changing_depth(picture, SPACING, 1.2, WINDOW), regions=())
    result = cimt.analyze(clip, tick_mm=5, frames=[20])
    assert (result.status, result.spacing_mm[1]) == ("measured", pytest.approx(SPACING / 1.2, rel=0.01))
    assert "picture_changes" in cimt.analyze(clip, tick_mm=5, frames=[2, 20]).reason_codes


@pytest.mark.parametrize("zoom", [0.85, 1.08])
def test_without_a_ruler_a_change_of_depth_asks_for_review(picture, zoom):
    result = cimt.analyze(changing_depth(without_ruler(picture), SPACING, zoom, WINDOW))
    assert (result.status, result.reason_codes) == ("review", ("picture_changes",))


def test_a_cut_to_another_vessel_asks_for_review_and_mixes_nothing(picture):
    frames = np.repeat([picture, screen(12, imt_mm=0.6)], [15, 9], axis=0)
    result = cimt.analyze(calibrated(frames, SPACING, r_wave_frames=(2, 8, 21)))
    assert (result.reason_codes, [frame.index for frame in result.frames]) == (("picture_changes",), [2, 8])


def test_a_slow_move_to_another_vessel_mixes_nothing(picture):
    other = screen(12, lumen_mm=7.2, depth=0.55)
    frames = np.array([cv2.addWeighted(picture, 1 - t, other, t, 0) for t in np.linspace(-1, 1, 90).clip(0)])
    result = cimt.analyze(calibrated(frames, SPACING, r_wave_frames=(5, 35, 89)))
    assert [frame.index for frame in result.frames] == [5, 35]


def test_the_pulse_is_found_within_the_steady_part():
    first = simulate_clip(4, 50, (560, 440), frame_rate_hz=20, ecg=False)
    other = simulate_clip(9, 1, (560, 440), spacing_mm=(0.075, 0.075)).clip.frames
    result = cimt.analyze(replace(first.clip, frames=np.concatenate([other.repeat(48, axis=0), first.clip.frames])))
    assert (result.status, result.frame_source) == ("measured", "wall_motion")
    assert all(np.abs(np.add(first.euf_indices, 48) - frame.index).min() <= 1 for frame in result.frames)


def test_a_frame_that_tracking_loses_enters_no_value(picture, right):
    frames = np.repeat(picture[None], 40, axis=0)
    lumen_row = round(right.frames[0].li_px[0][1] - right.lumen_diameter_mm / SPACING / 2)
    frames[19:21, 42 : lumen_row - 24, 80:744] = picture[66:lumen_row, 80:744]  # The near wall jumps by 1.4 mm.
    clip = calibrated(frames, SPACING, r_wave_frames=(3, 19, 35))
    plain, followed = cimt.analyze(clip), cimt.analyze(clip, every_frame=True)
    assert 19 in followed.lost_frames
    assert "Frame 19 was left out: the wall cannot be followed to it." in plain.notes
    assert [frame.index for frame in followed.frames] == [3, 35]
    assert (plain.frames, plain.status) == (followed.frames, followed.status)
    assert cimt.analyze(clip, frames=[3, 19]).reason_codes == ("frames_differ",)


@pytest.mark.parametrize("gutter_px", [0, 8])
def test_a_dual_screen_is_measured_only_once_the_user_has_chosen(gutter_px):
    left, right = (screen(seed, imt_mm=mm)[42:522, 200:620] for seed, mm in ((11, 0.55), (12, 0.9)))
    clip = Clip(np.hstack([left, np.zeros((480, gutter_px), np.uint8), right])[None])
    assert cimt.analyze(clip, SPACING).reason_codes == ("two_arteries",)
    for columns, imt_mm in (((130, 290), 0.55), ((560, 720), 0.9)):
        chosen = cimt.analyze(clip, SPACING, columns=columns)
        assert (chosen.status, chosen.imt_mean_mm) == ("measured", pytest.approx(imt_mm, abs=0.08))
        boxed = cimt.Analyzer(clip, cimt.Options((SPACING, SPACING))).run(
            cimt.Corrections(roi=cimt.pipeline.Roi(0, chosen.frames[0].roi_px))
        )
        assert (boxed.status, boxed.frames) == ("measured", chosen.frames)


def test_two_arteries_above_each_other_ask_for_review():
    clip = Clip(np.vstack([screen(seed)[42:480, 80:744] for seed in (11, 12)])[None])
    assert "two_arteries" in cimt.analyze(clip, SPACING).reason_codes


@pytest.mark.parametrize(("options", "known"), [({}, False), ({"frames": [0]}, False), ({"end_diastole": True}, True)])
def test_a_still_has_a_known_phase_only_when_it_is_declared(options, known):
    result = cimt.analyze(Clip(screen(bulb_side=-1, bulb_share=0.3)[None]), SPACING, **options)
    assert (result.on_protocol, result.beat_count) == (known, int(known))


def test_the_plausible_sizes_follow_the_age(picture):
    child = calibrated(screen(spacing_mm=(0.045, 0.045), lumen_mm=3.4, imt_mm=0.38)[None], 0.045)
    assert cimt.analyze(child).reason_codes == ("implausible_lumen",)
    assert cimt.analyze(child, age_years=4).status == cimt.analyze(replace(child, age_years=4)).status == "measured"
    assert "implausible_lumen" in cimt.analyze(calibrated(picture[None], SPACING), age_years=0.5).reason_codes


@pytest.mark.parametrize(("thickness_px", "step"), [(1, 1), (2, 1), (0, 2)])
def test_a_scanners_own_imt_lines_ask_for_review(picture, right, thickness_px, step):
    marked = picture.copy()
    for curve in (right.frames[0].li_px, right.frames[0].ma_px):
        points = np.round(curve).astype(np.int32)[::step]
        if thickness_px:
            cv2.polylines(marked, [points], False, 230, thickness_px)
        else:
            marked[points[:, 1], points[:, 0]] = marked[points[:, 1], points[:, 0] + 1] = 230
    result = cimt.analyze(Clip(marked[None]), SPACING, columns=right.frames[0].roi_px[::2])
    assert "marks_on_wall" in result.reason_codes


def test_gain_that_turns_the_adventitia_white_asks_for_review(picture):
    assert "too_bright" in cimt.analyze(Clip(cv2.convertScaleAbs(picture, alpha=2.2)[None]), SPACING).reason_codes
