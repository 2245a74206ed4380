import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage.morphology import h_maxima

from CIMTAnalysisLib.clip import Clip, read_clip
from CIMTAnalysisLib.evaluation.beats import Beats
from CIMTAnalysisLib.simulation.ecg import formula_ecg
from CIMTAnalysisLib.simulation.ecg_backdrop import draw_progress_bar, live_screen
from CIMTAnalysisLib.simulation.ecg_clips import Decoy, ecg_clip
from CIMTAnalysisLib.simulation.ecg_overlay import EcgStyle, Marker, Motion, draw_ecg, present_px
from CIMTAnalysisLib.stages.frames.ecg.r_peaks import ecg_signal, strips
from CIMTAnalysisLib.stages.frames.ecg.scroll import read_scroll
from CIMTAnalysisLib.stages.frames.ecg.search import Mover
from CIMTAnalysisLib.stages.frames.peaks import peak_frames, prominent_peaks
from CIMTAnalysisLib.stages.models import load_models

R_FRAMES = (7, 31, 56)
SWEEP = EcgStyle(box=(0.1, 0.72, 0.9, 0.95), span_s=2.6, start=0.55)
STILL = replace(SWEEP, motion=Motion.STILL, marker_colour=(230, 230, 230))
LAYOUTS = {
    "bar": SWEEP,
    "line": replace(SWEEP, marker_width_px=1, gap_px=0, colour=(170, 170, 170)),
    "wide gap": replace(SWEEP, marker=Marker.NONE, gap_px=30),
    "scroll": replace(SWEEP, motion=Motion.SCROLL, marker=Marker.NONE, gap_px=0),
    "black cursor": replace(STILL, marker=Marker.BLACK, marker_width_px=8, panel_grey=0),
    "wide block": replace(STILL, marker=Marker.BLOCK, marker_width_px=18),
    "tick": replace(STILL, marker=Marker.TICK, marker_colour=(255, 0, 0), panel_grey=0),
    "inverted at the top": replace(SWEEP, box=(0.3, 0.02, 0.9, 0.2), gain=-1),
}


def overlaid(style, r_frames=R_FRAMES, count=70, rate_hz=30, size_px=(480, 240)):
    times_s = np.arange(count) / rate_hz
    frames = live_screen(np.random.default_rng(1), times_s, size_px) // 2
    draw_ecg(frames, times_s, formula_ecg(np.divide(r_frames, rate_hz), times_s[-1]), style)
    return frames


def found(frames, **fields):
    signal = ecg_signal(Clip(frames, **fields), load_models())
    return None if signal is None else peak_frames(signal)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_present_is_mostly_followed_to_half_a_frame(layout):
    reading, _ = next(strips(list(overlaid(LAYOUTS[layout]))))
    errors_px = reading.present_px - present_px(np.arange(70) / 30, 480, LAYOUTS[layout])
    assert np.percentile(np.abs(errors_px), 80) < 2.5


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_r_peaks(layout):
    assert found(overlaid(LAYOUTS[layout])) == pytest.approx(R_FRAMES, abs=1)


def test_peaks_on_the_first_and_last_frames_count_at_eight_frames_a_beat():
    assert found(overlaid(STILL, (0, 8, 16), count=17, rate_hz=10)) == pytest.approx((0, 8, 16), abs=1)


def test_a_drifting_picture_does_not_crowd_out_a_small_marker():
    texture = cv2.resize(np.random.default_rng(0).random((60, 90), np.float32), (700, 480)) > 0.75
    frames = np.array([150 * texture[:, index : index + 600] for index in range(70)], np.uint8)
    tick = replace(STILL, box=(0.1, 0.86, 0.9, 0.97), marker=Marker.TICK, marker_colour=(90, 90, 90), panel_grey=0)
    draw_ecg(frames, np.arange(70) / 30, formula_ecg(np.divide(R_FRAMES, 30), 69 / 30), tick)
    assert found(frames) == pytest.approx(R_FRAMES, abs=1)


def test_an_early_beat_is_found():
    assert found(overlaid(SWEEP, (6, 32, 46, 82), count=90)) == pytest.approx((6, 32, 46, 82), abs=1)


@pytest.mark.parametrize("layout", ["bar", "scroll"])
def test_mirrored_repeated_and_enlarged_frames_give_the_same_beats(layout):
    frames = overlaid(LAYOUTS[layout])
    assert found(frames[..., ::-1].copy()) == pytest.approx(R_FRAMES, abs=1)
    assert found(frames.repeat(3, axis=0)) == tuple(3 * index for index in found(frames))
    large = np.stack([cv2.resize(frame, None, fx=3.9, fy=3.9) for frame in frames])
    assert found(large) == pytest.approx(R_FRAMES, abs=1)


def test_a_long_clip_loses_no_beat_where_its_strip_is_cut():
    r_frames = tuple(range(9, 1000, 23))
    frames = overlaid(replace(SWEEP, box=(0.1, 0.3, 0.9, 0.8)), r_frames, count=1000, size_px=(480, 96))
    assert found(frames) == pytest.approx(r_frames, abs=1)


def test_a_trace_as_grey_as_its_background_is_read_by_its_colour():
    times_s = np.arange(70) / 30
    rgb = np.full((70, 240, 480, 3), 76, np.uint8)
    rgb[:, :120] = live_screen(np.random.default_rng(1), times_s, (480, 120))[..., None]
    red = replace(SWEEP, colour=(255, 0, 0), marker_colour=(255, 0, 0))
    draw_ecg(rgb, times_s, formula_ecg(np.divide(R_FRAMES, 30), times_s[-1]), red)
    rgb[:, 20:22] = 0, 90, 255  # The screen's own coloured border is wider than the trace.
    grey = np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in rgb])
    assert found(grey) is None
    assert found(grey, colour=rgb.__getitem__) == pytest.approx(R_FRAMES, abs=1)


def test_a_plain_trace_is_read_without_decoding_colour():
    assert found(overlaid(SWEEP), colour=lambda _: pytest.fail("decoded")) == pytest.approx(R_FRAMES, abs=1)


@pytest.mark.parametrize("decoy", Decoy)
@pytest.mark.parametrize("name", ["sweep-bar", "scroll"])
def test_what_is_not_a_live_ecg_gives_nothing(decoy, name):
    assert found(ecg_clip(np.random.default_rng([8, len(decoy)]), name, rows=200, decoy=decoy).clip.frames) is None


@pytest.mark.parametrize(("peaks_px", "count"), [([150], 0), ([150, 300], 2)])
def test_a_doubtful_trace_needs_two_beats(monkeypatch, peaks_px, count):
    def doubtful(strip, models):
        columns = np.arange(strip.shape[2])
        return np.isin(columns, peaks_px).astype(float), np.full(len(columns), 0.6)

    monkeypatch.setattr("CIMTAnalysisLib.stages.frames.ecg.r_peaks._classify", doubtful)
    assert len(found(overlaid(STILL)) or ()) == count


def test_a_thin_sloping_wall_that_beats_in_place_is_not_read_as_scrolling():
    rows, columns = np.mgrid[:200, :400]
    lifts_px = 5 * np.sin(np.arange(90) / 4)
    frames = [(220 * np.exp(-((rows - 70 - 0.15 * columns + lift) ** 2) / 3)).astype(np.uint8) for lift in lifts_px]
    assert not read_scroll(frames, Mover(100, -0.8)).is_supported
    assert found(np.stack(frames)) is None


def test_a_progress_bar_does_not_bring_a_frozen_trace_to_life():
    frames = overlaid(replace(STILL, box=(0.1, 0.6, 0.9, 0.8), frozen=True))
    draw_progress_bar(frames, 215, np.random.default_rng(0))
    assert found(frames) is None


@pytest.mark.parametrize(
    "shape", [(1, 200, 200), (4, 200, 200), (5, 64, 64), (9, 65, 67), (30, 20, 900), (12, 300, 71)]
)
def test_noise_of_any_shape_gives_nothing(shape):
    rng = np.random.default_rng(0)
    assert found(rng.integers(256, size=shape, dtype=np.uint8)) is None
    assert found(255 * (rng.random(shape) < 0.01).astype(np.uint8)) is None


def test_the_real_loops_give_every_r_peak_and_no_other(data):
    for name, labels in json.loads((data / "ecg-loops" / "labels.json").read_text()).items():
        signal = ecg_signal(read_clip(data / "ecg-loops" / name), load_models())
        verdicts = Beats(labels["r_frames"], labels["optional"]).judge(peak_frames(signal))
        assert list(verdicts.values()) == [True] * len(labels["r_frames"]), name


@pytest.mark.parametrize(
    "name",
    ["dicom/jpegls-frozen-ecg.dcm", "dicom/resized-after-calibration.dcm", "loops/carotid", "loops/brachial.mov"],
)
def test_real_loops_without_a_live_ecg_give_nothing(data, name):
    assert ecg_signal(read_clip(data / name), load_models()) is None


@pytest.mark.parametrize(
    ("signal", "peaks"),
    [
        ([0.9, 0.2, 0, 0.1, 0.8], (0, 4)),
        ([0, 0.4, 0, 0.7, 0.7, 0], (3,)),
        ([0, 0.7, 0.5, 0.9, 0], (3,)),
        ([0, 0.7, 0.2, 0.9, 0], (1, 3)),
        ([0, 0, 0], ()),
    ],
)
def test_peaks_are_maxima_above_the_threshold_with_a_dip_between(signal, peaks):
    assert peak_frames(np.array(signal)) == peaks


def test_prominent_peaks_are_those_that_scikit_image_finds():
    random = np.random.default_rng(0)
    for _ in range(200):
        signal, prominence = 100 + random.normal(size=random.integers(3, 40)).cumsum(), random.uniform(0.1, 4)
        assert prominent_peaks(signal, prominence).tolist() == np.flatnonzero(h_maxima(signal, prominence)).tolist()
