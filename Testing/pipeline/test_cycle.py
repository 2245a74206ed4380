import json
from dataclasses import replace

import numpy as np
import pytest

from CIMTAnalysisLib.clip import Clip, read_clip
from CIMTAnalysisLib.pipeline import (
    Analyzer,
    Corrections,
    Interface,
    Options,
    Pin,
    Result,
    Roi,
    Status,
    Tracing,
    TrackedFrame,
    analyze,
)
from CIMTAnalysisLib.pipeline.cycle import diameters
from CIMTAnalysisLib.pipeline.cycle.beats import followed_beats, measure_beat
from CIMTAnalysisLib.simulation import sample_clip, simulate_clip
from CIMTAnalysisLib.simulation.motion import pulse_wave

SPACING = 0.08


@pytest.fixture(scope="module")
def truth():
    return simulate_clip(
        5, 66, (480, 400), (SPACING, SPACING), 20, False, None, 60, 1.0, bulb_side=0, tilt_deg=8, distension_mm=0.5
    )


@pytest.fixture(scope="module")
def clip(truth):
    return replace(truth.clip, r_wave_frames=truth.euf_indices)


@pytest.fixture(scope="module")
def analyzer(clip):
    return Analyzer(clip, Options(every_frame=True, blood_pressure_mmhg=(120, 80)))


@pytest.fixture
def result(analyzer):
    return analyzer.run()


@pytest.fixture
def trackings(result, monkeypatch):
    calls, track = [], diameters.track
    monkeypatch.setattr(diameters, "track", lambda *arguments: calls.append(1) or track(*arguments))
    return calls


def columns(frame):
    return frame.li_px[0][0], frame.li_px[-1][0]


def test_every_frame_has_the_true_diameter_and_thickness(truth, result):
    assert [frame.index for frame in result.tracked_frames] == list(range(66))
    assert result.tracked_frames[10].time_s == 0.5
    errors = [f.lumen_diameter_mm - truth.lumen_diameter_mm(f.index, columns(f)) for f in result.tracked_frames]
    assert np.abs(errors).max() < 0.1
    assert np.std(errors) < 0.02
    for frame in result.tracked_frames:
        assert frame.imt_mean_mm == pytest.approx(truth.imt_mm(frame.index, columns(frame)), abs=0.06)
        assert np.all(np.diff([frame.near_ma_px, frame.near_li_px, frame.li_px, frame.ma_px], axis=0)[..., 1] > 0)


def test_the_curves_stay_on_one_piece_of_wall(truth, result):
    true_x = np.array([truth.wall(index).ma_px[0, 0] for index in range(66)])
    assert np.ptp(true_x) * SPACING > 0.8
    assert np.ptp([frame.ma_px[0][0] for frame in result.tracked_frames] - true_x) * SPACING < 0.3


def test_each_beat_has_the_true_distension(truth, result):
    assert result.status is Status.MEASURED
    assert tuple(beat.start_frame for beat in result.beats) == truth.euf_indices[:3]
    assert [beat.distension_mm for beat in result.beats] == pytest.approx([truth.distension_mm] * 3, abs=0.04)
    assert result.strain == pytest.approx(result.distension_mm / result.lumen_diameter_mm, rel=0.01)
    assert result.beta == pytest.approx(np.log(1.5) / result.strain, rel=0.01)
    assert Result.from_dict(json.loads(json.dumps(result.to_dict(), allow_nan=False))) == result


def test_stiffness_follows_the_published_formulas():
    frames = {0: TrackedFrame(0, None, 0.6, 6.0, 7.2, (), (), (), ())}
    beat = measure_beat((0, 30), 0.6, frames, (120, 80))
    assert beat.strain == pytest.approx(0.1)
    assert beat.compliance_mm2_per_kpa == pytest.approx(5.9376 / 5.3329, rel=1e-4)
    assert beat.distensibility_per_kpa == pytest.approx(0.21 / 5.3329, rel=1e-4)
    assert beat.beta == pytest.approx(4.0547, rel=1e-4)
    assert measure_beat((0, 30), 0.6, frames, None).beta is None


def test_a_missed_r_peak_a_lost_systole_and_a_cut_upstroke_make_no_beat():
    lumen_mm = 6 + 0.5 * pulse_wave(np.arange(154), np.arange(0, 200, 25.0))
    lumen_mm[104:108] = np.nan
    beats = followed_beats((0, 25, 75, 100, 125, 150), lumen_mm)
    assert beats == [(span, pytest.approx(0.5)) for span in ((0, 25), (75, 100), (125, 150))]


def test_beats_are_real_beats_whatever_frames_the_user_chose(truth, clip):
    result = analyze(clip, frames=(12, 15), every_frame=True)
    assert [beat.start_frame for beat in result.beats] == pytest.approx(truth.euf_indices[:3], abs=1)
    assert result.distension_mm == pytest.approx(truth.distension_mm, abs=0.03)
    assert result.lumen_diameter_mm < min(frame.lumen_diameter_mm for frame in result.frames) - 0.1


def test_lost_frames_are_left_out_and_named(truth, clip):
    frames = clip.frames.copy()
    lost = tuple(range(truth.euf_indices[1] + 2, truth.euf_indices[1] + 9))
    frames[list(lost)] = 0
    result = analyze(replace(clip, frames=frames), every_frame=True)
    assert result.lost_frames == lost
    assert not set(lost) & {frame.index for frame in result.tracked_frames}
    assert any("lost in 7 of 66 frames" in note for note in result.notes)
    assert truth.euf_indices[1] not in [beat.start_frame for beat in result.beats]
    assert result.distension_mm == pytest.approx(truth.distension_mm, abs=0.03)


def test_less_than_a_beat_gives_curves_but_no_distension(clip):
    result = analyze(replace(clip, frames=clip.frames[12:20], r_wave_frames=()), frames=(0,), every_frame=True)
    assert len(result.tracked_frames) == 8
    assert (result.distension_mm, result.beats) == (None, ())
    assert any("No whole beat" in note for note in result.notes)


def test_a_frozen_picture_under_r_peaks_is_not_a_stiff_artery(clip):
    result = analyze(replace(clip, frames=clip.frames[:1].repeat(66, axis=0)), every_frame=True)
    assert result.diameter_status is Status.REVIEW
    assert "no_pulse" in result.diameter_reason_codes


@pytest.mark.parametrize("more", [{"every_frame": True}, {"blood_pressure_mmhg": (150, 90)}])
def test_asking_for_more_values_changes_neither_a_stiff_arterys_imt_nor_its_status(clip, more):
    stiff = replace(clip, frames=clip.frames[:1].repeat(45, axis=0), r_wave_frames=(2, 22, 42), frame_times_s=None)
    plain, followed = analyze(stiff), analyze(stiff, **more)
    assert (plain.status, plain.diameter_status, followed.diameter_status) == ("measured", "measured", "review")
    for name in ("status", "reasons", "imt_mean_mm", "frames", "on_protocol", "quality"):
        assert getattr(followed, name) == getattr(plain, name)


def test_the_last_frame_of_a_beat_that_the_clip_cuts_off_is_not_end_diastolic():
    sample = sample_clip()
    result = analyze(sample.clip, every_frame=True)
    assert [beat.whole for beat in result.beats] == [True, True, False]
    assert result.end_diastolic_frames == pytest.approx(sample.euf_indices, abs=1)


def test_r_peaks_in_systole_ask_for_review(clip):
    late = replace(clip, r_wave_frames=tuple(index + 5 for index in clip.r_wave_frames[:3]))
    assert "off_phase" in analyze(late, every_frame=True).diameter_reason_codes


def test_an_unclear_near_wall_still_gives_the_pulse_for_review(truth, clip, monkeypatch):
    def unclear(*arguments, track=diameters.track):
        followed = track(*arguments)
        return replace(followed, visible=followed.visible * [[0], [1]])

    monkeypatch.setattr(diameters, "track", unclear)
    result = analyze(clip, every_frame=True)
    assert (result.diameter_status, result.diameter_reason_codes) == (Status.REVIEW, ("unclear_near_wall",))
    assert result.distension_mm == pytest.approx(truth.distension_mm, abs=0.03)


def test_a_wall_drawn_where_no_artery_shows_is_not_followed(clip):
    drawn = Tracing(0, ((100, 200), (230, 200)), ((100, 208), (230, 208)))
    analyzer = Analyzer(replace(clip, frames=np.zeros_like(clip.frames)), Options(frames=(0,), every_frame=True))
    result = analyzer.run(Corrections(tracings=(drawn,)))
    assert result.imt_mean_mm == pytest.approx(8 * SPACING)
    assert (result.diameter_status, result.diameter_reason_codes) == (Status.REFUSED, ("no_near_wall",))
    assert result.tracked_frames == ()


@pytest.mark.parametrize("span", [(200, 214), (0, 479)])
def test_two_frames_are_followed_over_the_shortest_and_the_longest_roi(clip, span):
    result = analyze(replace(clip, frames=clip.frames[:2]), frames=(1,), columns=span, every_frame=True)
    assert [frame.imt_mean_mm for frame in result.tracked_frames] == pytest.approx([result.imt_mean_mm] * 2, abs=0.04)


def test_oblong_pixels_give_the_same_distension(truth, clip):
    region = clip.regions[0]
    halved = replace(region, x0=region.x0 // 2, x1=region.x1 // 2, spacing_mm=(2 * SPACING, SPACING))
    result = analyze(replace(clip, frames=clip.frames[..., ::2], regions=(halved,)), every_frame=True)
    assert result.distension_mm == pytest.approx(truth.distension_mm, abs=0.03)


def test_a_still_gets_the_diameters_alone(truth, clip):
    result = analyze(replace(clip, frames=clip.frames[:1], frame_times_s=None), every_frame=True)
    assert result.lumen_diameter_mm == pytest.approx(truth.lumen_diameter_mm(0, columns(result.frames[0])), abs=0.1)
    assert (result.distension_mm, result.tracked_frames) == (None, ())


def test_corrected_curves_replace_their_frames_without_tracking_again(analyzer, result, trackings):
    first, second = result.frames[:2]
    x, y = first.li_px[0]
    drawn = Tracing(second.index, tuple((x, y - 2) for x, y in second.li_px[4:]), second.ma_px)
    corrected = analyzer.run(Corrections(pins=(Pin(first.index, Interface.LI, (x + 1, y - 4)),), tracings=(drawn,)))
    assert not trackings
    for frame in corrected.frames[:2]:
        tracked = corrected.tracked_frames[frame.index]
        assert (tracked.li_px, tracked.imt_mean_mm) == (frame.li_px, frame.imt_mean_mm)
        assert tracked != result.tracked_frames[frame.index]
    narrower_mm = result.tracked_frames[second.index].lumen_diameter_mm - tracked.lumen_diameter_mm
    assert narrower_mm == pytest.approx(2 * SPACING, abs=0.03)
    assert corrected.distension_mm == result.distension_mm


def test_other_frames_do_not_track_again_or_change_the_beats(analyzer, result, trackings):
    assert analyzer.run(Corrections(frames=(14, 33))).beats == result.beats
    assert not trackings


def test_a_moved_roi_is_followed_once(analyzer, result, trackings):
    first = result.frames[0]
    step = 20 if first.roi_px[0] < 180 else -20
    roi = Roi(first.index, tuple(np.add(first.roi_px, (step, 0, step, 0)).tolist()))
    moved = analyzer.run(Corrections(roi=roi))
    assert columns(moved.tracked_frames[first.index]) == pytest.approx(np.add(columns(first), step), abs=0.01)
    x, y = moved.frames[0].ma_px[-1]
    analyzer.run(Corrections(roi=roi, pins=(Pin(first.index, Interface.MA, (x - 1, y + 3)),)))
    assert len(trackings) == 1


def test_progress_only_rises_and_a_cancelled_run_leaves_nothing_behind(clip, result):
    analyzer, fractions = Analyzer(clip, Options(every_frame=True, blood_pressure_mmhg=(120, 80))), []

    def cancel(fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        analyzer.run(progress=cancel)
    assert analyzer.run(progress=fractions.append) == result
    assert fractions == sorted(fractions)
    assert 0.95 < fractions[-1] <= 1


def test_the_real_loop_has_a_clean_even_pulse(data):
    result = analyze(data / "loops" / "carotid", 0.05, every_frame=True)
    distensions_mm = [beat.distension_mm for beat in result.beats]
    lumen_mm = [frame.lumen_diameter_mm for frame in result.tracked_frames]
    assert (len(distensions_mm), len(lumen_mm)) == (3, 100)
    assert np.std(distensions_mm, ddof=1) < 0.1 * result.distension_mm
    assert np.median(np.abs(np.diff(lumen_mm, 2))) < 0.03 * result.distension_mm


def test_the_real_loop_is_followed_sideways_for_longer_than_its_speckle_lasts(data):
    frames = read_clip(data / "loops" / "carotid").frames
    sliding = np.array([np.pad(frame, ((0, 0), (index, 100 - index))) for index, frame in enumerate(frames)])
    result = analyze(Clip(sliding), 0.05, frames=(5,), every_frame=True)
    left_px = [frame.ma_px[0][0] - frame.index for frame in result.tracked_frames]
    assert len(left_px) == 100
    assert np.ptp(left_px) * 0.05 < 1
