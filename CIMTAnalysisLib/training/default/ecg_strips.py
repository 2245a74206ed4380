"""Labelled strips for the frames network, cut from simulated clips by the stage's own preprocessing."""

import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.simulation.ecg_clips import EcgClip
from CIMTAnalysisLib.simulation.ecg_overlay import Motion, present_px
from CIMTAnalysisLib.stages.frames.ecg.cursor import read_cursor
from CIMTAnalysisLib.stages.frames.ecg.r_peaks import strips
from CIMTAnalysisLib.stages.frames.ecg.search import Mover
from CIMTAnalysisLib.stages.frames.ecg.strip import REACH_PX, TracePath, lay_out
from CIMTAnalysisLib.training.samples import Samples, make_samples

ECG_ROWS = 2 * REACH_PX + 16
# About as far as the beat labels stray from the peak of a wide complex.
_PEAK_SIGMA_S = 0.022
_MIN_SIGMA_PX = 2.5


def ecg_samples(made: EcgClip, rng: np.random.Generator) -> list[Samples]:
    """The right reading of a clip and a wrong one, or two readings of a decoy. Each record is one column of a strip."""
    decoy = not len(made.r_moments)
    right: list[Samples] = []
    wrong: list[Samples] = []
    for reading, strip in strips(list(made.clip.frames)):
        example = _no_ecg(reading, strip) if decoy else _label(made, reading, strip)
        if example is not None:
            (right if example["labels"][0, 1] else wrong).append(example)
        if right and (wrong or rng.random() < 0.5):
            break
    others = wrong[1:] if decoy else wrong
    examples = (wrong if decoy else right)[:1] + ([others[rng.integers(len(others))]] if others else [])
    if made.style.frozen:
        examples += [_false_lead(made, rng), _false_lead(made, rng)]
    return examples


def _false_lead(made: EcgClip, rng: np.random.Generator) -> Samples:
    """A frozen trace, read as if moving tissue were its marker. This mistake is costly, and too rare to wait for."""
    frames = list(made.clip.frames)
    row_px = np.clip(ECG_ROWS * made.style.box[3] + rng.uniform(-90, 40), 0, ECG_ROWS - 16)
    reading = read_cursor(frames, Mover(int(row_px), rng.uniform(1, 12)))
    return _no_ecg(reading, lay_out(frames, reading))


def _label(made: EcgClip, reading: TracePath, strip: Picture) -> Samples | None:
    """None for a reading that is neither right nor plainly wrong."""
    clip, style = made.clip, made.style
    assert clip.frame_times_s is not None and clip.frame_rate_hz is not None
    errors_px = reading.present_px - present_px(clip.frame_times_s, clip.size_px[0], style)
    speed_px = 1 / np.median(np.diff(reading.moments))
    is_near = np.abs(errors_px) < max(3, speed_px)
    same_motion = (np.ptp(reading.present_px) == 0) == (style.motion is Motion.SCROLL)
    if not same_motion or (style.motion is not Motion.SCROLL and np.percentile(np.abs(errors_px), 10) > 45):
        return _no_ecg(reading, strip)
    if is_near.mean() < 0.95 or np.abs(np.multiply(style.box[1::2], ECG_ROWS) - reading.row_px).max() > REACH_PX + 8:
        return None
    # The label goes where the peak is drawn, whatever the reading's own error.
    drawn = made.r_moments - np.interp(made.r_moments, np.flatnonzero(is_near), errors_px[is_near]) / speed_px
    if style.motion is not Motion.STILL:
        # A peak that is yet to be drawn could only be guessed.
        drawn[made.r_moments > clip.frame_count - 1 + 1 / speed_px] = np.inf
    sigma_frames = max(_PEAK_SIGMA_S * clip.frame_rate_hz, _MIN_SIGMA_PX / speed_px)
    nearness = np.exp(-0.5 * ((reading.moments[:, None] - drawn) / sigma_frames) ** 2).max(axis=1)
    return _columns(reading, strip, nearness, is_ecg=True)


def _no_ecg(reading: TracePath, strip: Picture) -> Samples:
    return _columns(reading, strip, np.zeros(len(reading.moments)), is_ecg=False)


def _columns(reading: TracePath, strip: Picture, nearness: NDArray, is_ecg: bool) -> Samples:
    """The labels are the nearness to an R-peak, whether this is a live ECG, and whether the column counts."""
    counts = (reading.moments > -2.5) & (reading.moments < len(reading.present_px) + 1)
    labels = np.column_stack([nearness, np.full_like(nearness, is_ecg), counts]).astype(np.float32)
    return make_samples(pixels=strip.T, labels=labels, is_first=np.arange(len(labels)) == 0)
