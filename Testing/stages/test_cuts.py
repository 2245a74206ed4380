import cv2
import numpy as np
import pytest
from support.wrong_scales import zoomed

from CIMTAnalysisLib.clip import read_clip
from CIMTAnalysisLib.simulation import sample_clip, simulate_clip
from CIMTAnalysisLib.stages.screen.cuts import NO_SHOT, label_shots

WINDOW = np.s_[28:348, 48:446]


@pytest.fixture(scope="module")
def frames():
    return simulate_clip(3, 60, (480, 400), (0.08, 0.08), 20, drift_mm=1.0, distension_mm=0.7).clip.frames


def shots(frames):
    return set(label_shots(frames).tolist()) - {NO_SHOT}


def changed_from(frames, start, change):
    return np.array([*frames[:start], *map(change, frames[start:])])


@pytest.mark.parametrize("seed", range(8))
def test_a_change_of_zoom_divides_the_loop_where_it_happens(frames, seed):
    rng = np.random.default_rng(seed)
    start, zoom = rng.integers(5, 55), rng.uniform(1.07, 1.4) ** rng.choice([-1, 1])
    labels = label_shots(changed_from(frames, start, lambda frame: zoomed(frame, zoom, WINDOW)))
    before, after = set(labels[:start]) - {NO_SHOT}, set(labels[start:]) - {NO_SHOT}
    assert len(before) == len(after) == 1 and before != after
    assert np.sum(labels == NO_SHOT) <= 2


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda frame: frame, id="the pulse"),
        pytest.param(lambda frame: cv2.convertScaleAbs(frame, alpha=1.4), id="gain"),
        pytest.param(lambda frame: np.roll(frame, (9, 14), (0, 1)), id="a jerk"),
        pytest.param(np.zeros_like, id="blank frames"),
    ],
)
def test_the_same_picture_stays_one_shot(frames, change):
    assert len(shots(changed_from(frames, 31, change))) == 1


def test_a_wall_that_shifts_by_half_a_pixel_above_a_running_ecg_is_no_zoom():
    clip = sample_clip().clip
    for channel in range(3):
        assert len(shots(np.array([clip.colour(index)[..., channel] for index in range(clip.frame_count)]))) == 1


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 1, 1), (7, 3, 500), (7, 500, 3), (40, 64, 64)])
def test_noise_of_any_size_gets_a_label_for_each_frame(shape):
    assert len(label_shots(np.random.default_rng(0).integers(0, 256, shape, np.uint8))) == shape[0]


@pytest.mark.parametrize("name", ["carotid", "brachial.mov"])
def test_a_real_loop_is_one_shot_at_any_frame_rate(data, name):
    frames = read_clip(data / "loops" / name).frames
    assert [len(shots(frames[::step])) for step in (1, 2, 4)] == [1, 1, 1]
