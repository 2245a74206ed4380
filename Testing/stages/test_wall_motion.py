from dataclasses import replace

import cv2
import numpy as np
import pytest

from CIMTAnalysisLib.clip import Clip, read_clip, whole_picture
from CIMTAnalysisLib.simulation import simulate_clip
from CIMTAnalysisLib.stages.frames.echoes import follow_walls
from CIMTAnalysisLib.stages.frames.wall_motion import wall_motion_frames
from CIMTAnalysisLib.stages.models import load_models

SPACING_MM = (0.08, 0.08)


def loop(count=50, rate_hz=15, **more):
    return simulate_clip(3, count, (480, 400), SPACING_MM, rate_hz, False, heart_rate_bpm=60, bulb_side=0, **more)


def eufs(clip):
    return wall_motion_frames(clip, clip.regions, load_models().method.find_artery)[0]


@pytest.fixture(scope="module")
def truth():
    return loop(drift_mm=1.0, vein=True, tilt_deg=12)


def test_echoes_follow_each_wall_to_a_fraction_of_a_pixel_and_find_it_again_after_a_jump():
    truth = loop(drift_mm=0.5)
    frames, first = truth.clip.frames.copy(), truth.wall(0)
    frames[20:24] = np.random.default_rng(0).integers(0, 255, frames[20:24].shape)
    frames[24:] = np.roll(frames[24:], 35, axis=1)
    moved = np.array(
        [[(truth.wall(i).near_ma_px - first.near_ma_px)[0], (truth.wall(i).ma_px - first.ma_px)[0]] for i in range(50)]
    )
    moved[24:, :, 1] += 35
    moved[20:24, :, 1] = np.nan
    walls = first.near_ma_px[60:-60], first.ma_px[60:-60]
    depths = follow_walls(frames, 0, walls, SPACING_MM, moved[:, 0, 0])
    np.testing.assert_allclose(depths.mean(axis=2), moved[..., 1], atol=0.3)


def test_a_drifting_loop_gives_its_beats_and_a_signal_that_peaks_on_them(truth):
    indices, signal = wall_motion_frames(truth.clip, truth.clip.regions, load_models().method.find_artery)
    assert indices == pytest.approx(truth.euf_indices[: len(indices)], abs=1)
    assert len(indices) >= 3
    assert (len(signal), signal.min(), signal.max()) == (50, 0, 1)
    assert signal[list(indices)].min() > 0.85


def test_eight_frames_a_beat_are_enough():
    truth = loop(32, 8)
    assert eufs(truth.clip) == pytest.approx(truth.euf_indices, abs=1)


@pytest.mark.parametrize("spacing_mm", [None, (0.001, 0.001), (5.0, 5.0)])
def test_a_missing_or_absurd_spacing_gives_the_same_beats_from_a_small_overview(truth, spacing_mm):
    def small_overview(picture, region):
        assert (region.x1 - region.x0) * region.spacing_mm[0] < 130
        return load_models().method.find_artery(picture, region)

    regions = whole_picture(truth.clip.size_px, spacing_mm) if spacing_mm else ()
    assert wall_motion_frames(truth.clip, regions, small_overview)[0] == pytest.approx(eufs(truth.clip), abs=1)


def test_repeated_and_compressed_frames_give_the_same_beats(truth):
    frames = [
        cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 50 + index % 7])[1], cv2.IMREAD_GRAYSCALE)
        for index, frame in enumerate(truth.clip.frames.repeat(2, axis=0))
    ]
    found = eufs(replace(truth.clip, frames=np.array(frames), frame_times_s=None))
    assert [index // 2 for index in found] == pytest.approx(eufs(truth.clip), abs=1)


def test_the_probe_may_be_off_the_artery_in_the_middle_of_the_clip(truth):
    frames = truth.clip.frames.copy()
    frames[24:28] = 0
    assert eufs(replace(truth.clip, frames=frames)) == pytest.approx(eufs(truth.clip), abs=1)


def test_clips_without_a_whole_beat_give_nothing(truth):
    frames, start = truth.clip.frames, truth.euf_indices[1] - 5
    noise = np.random.default_rng(0).integers(0, 255, frames.shape, np.uint8)
    rigid = loop(distension_mm=0, drift_mm=1.0).clip.frames
    for without in (frames[start : start + 13], frames[:2], frames[:1].repeat(50, axis=0), noise, rigid):
        indices, signal = wall_motion_frames(Clip(without), truth.clip.regions, load_models().method.find_artery)
        assert (indices, len(signal)) == ((), 0)


def test_the_real_carotid_loop_has_three_beats_without_a_calibration(data):
    clip = read_clip(data / "loops" / "carotid")
    assert eufs(clip) == pytest.approx((5, 38, 71), abs=2)
    assert eufs(Clip(clip.frames[::4])) == pytest.approx((1, 9, 17), abs=1)
    assert eufs(Clip(clip.frames[25:53])) == ()


def test_the_real_brachial_loop_has_an_even_rhythm(data):
    intervals = np.diff(eufs(read_clip(data / "loops" / "brachial.mov")))
    assert len(intervals) >= 10
    assert intervals == pytest.approx(36, abs=10)
