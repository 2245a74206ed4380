"""Clips with a burned-in ECG and known R-peaks, and decoys in which no R-peak may be found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Clip, Picture
from CIMTAnalysisLib.simulation.ecg import Ecg, formula_ecg, mitbih_ecg, mitbih_records
from CIMTAnalysisLib.simulation.ecg_backdrop import draw_progress_bar, draw_spectrum, live_screen, pulse_wave
from CIMTAnalysisLib.simulation.ecg_overlay import STYLES, EcgStyle, draw_ecg, luminance

SCREENS_PX = ((800, 600), (640, 480), (480, 430), (720, 540), (1024, 768), (400, 300))
_RECORD_S = 300
_MIN_FRAMES_PER_BEAT = 8
# Longer clips cost more to draw and teach nothing new.
_MAX_FRAMES = 110
# Some records hold stretches of flutter or noise without a labelled beat.
_MAX_PAUSE_S = 2.0
_MIN_CONTRAST_GREY = 25


class Decoy(StrEnum):
    """What a clip without a live ECG shows in its place."""

    NOTHING = "nothing"
    FROZEN = "frozen"
    FLAT = "flat"
    PROGRESS_BAR = "progress bar"
    """A progress bar that moves beside a frozen trace."""
    BREATHING = "breathing"
    PULSE = "pulse"
    SPECTRUM = "spectrum"


@dataclass(frozen=True, eq=False)
class EcgClip:
    clip: Clip
    style: EcgStyle
    style_name: str
    r_moments: NDArray[np.float64]
    """The R-peaks in and around the clip, in frames."""
    record: str | None = None

    @property
    def r_frames(self) -> tuple[int, ...]:
        return self._frames_between(-0.5, self.clip.frame_count - 1)

    @property
    def optional_frames(self) -> tuple[int, ...]:
        """The first or last frame, if an R-peak falls just outside the clip. Finding it is neither right nor wrong."""
        last = self.clip.frame_count - 1
        return self._frames_between(-1.5, -0.5) + self._frames_between(last, last + 1.5)

    def _frames_between(self, start: float, stop: float) -> tuple[int, ...]:
        moments = self.r_moments[(self.r_moments > start) & (self.r_moments <= stop)]
        return tuple(np.clip(np.rint(moments), 0, self.clip.frame_count - 1).astype(int).tolist())


def ecg_test_clips(folder: Path, count: int, seed: int = 0, styles: Sequence[str] | None = None) -> Iterator[EcgClip]:
    """Colour clips of the held-out records' first lead (mostly II, as on a scanner), in each style in turn."""
    records, names = mitbih_records(folder, held_out=True), list(styles or STYLES)
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        yield ecg_clip(rng, names[index % len(names)], (folder, str(rng.choice(records))))


def ecg_clip(
    rng: np.random.Generator,
    name: str,
    record: tuple[Path, str] | None = None,
    rows: int | None = None,
    decoy: Decoy | None = None,
    lead: int = 0,
) -> EcgClip:
    """A clip in one of `STYLES`, from a MIT-BIH folder and record or else from the formula.

    With `rows`, the clip is grey and has only that many rows around the trace, which is several times quicker.
    """
    ecg, times_s = _timed_ecg(rng, record, lead)
    width, height = SCREENS_PX[rng.integers(len(SCREENS_PX))]
    style = EcgStyle.random(rng, name)
    if rng.random() < 0.4:
        style = replace(style, span_s=float(np.clip(times_s[-1], 1.5, 8)))
    if rows is not None:
        tall = (style.box[3] - style.box[1]) * height / rows
        top = rng.uniform(0, 0.99 - tall)
        style, height = replace(style, box=(style.box[0], top, style.box[2], top + tall)), rows
    frames = live_screen(rng, times_s, (width, height))
    if decoy:
        ecg, style = _decoy(decoy, frames, times_s, ecg, style, rng)
    elif rng.random() < 0.1:
        _draw_progress_bar_beside(frames, style, rng)
    if rows is None:
        frames = np.stack([cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB) for frame in frames])
    else:
        style = _visible_in_grey(style, frames[0])
    if decoy not in (Decoy.NOTHING, Decoy.SPECTRUM):
        draw_ecg(frames, times_s, ecg, style)
    r_moments = _in_frames(ecg.all_r_times_s, times_s)
    return EcgClip(_stored(frames, times_s, rng), style, name, r_moments, record[1] if record else None)


def _in_frames(moments_s: NDArray, times_s: NDArray) -> NDArray:
    outside_s = moments_s - np.clip(moments_s, 0, times_s[-1])
    return np.interp(moments_s, times_s, np.arange(len(times_s))) + outside_s / np.diff(times_s).mean()


def _timed_ecg(rng: np.random.Generator, record: tuple[Path, str] | None, lead: int) -> tuple[Ecg, NDArray]:
    """An ECG and the frames' times. Many clips are gated, so they start and end on or near an R-peak."""
    while True:
        if record:
            ecg = mitbih_ecg(*record, rng.uniform(10, _RECORD_S - 15), 6, lead)
        else:
            ecg = formula_ecg(np.cumsum(rng.uniform(0.45, 1.4) * rng.normal(1, 0.05, 14)) - 1.5 * rng.random(), 6, rng)
        if np.diff([0, *ecg.r_times_s, 6]).max() < _MAX_PAUSE_S:
            break
    slowest_hz = _MIN_FRAMES_PER_BEAT / np.median(np.diff(ecg.r_times_s))
    rate_hz = max(slowest_hz, np.exp(rng.uniform(np.log(9), np.log(60))))
    start_s, duration_s = 0.0, min(rng.uniform(1.2, 4), _MAX_FRAMES / rate_hz)
    count = int(duration_s * rate_hz) + 1
    if rng.random() < 0.4:
        slips_s = rng.uniform(-0.5, 0.5, 2) * rng.choice([1, 12], 2) / rate_hz
        start_s = ecg.r_times_s[0] + slips_s[0]
        end_s = ecg.r_times_s[1:][np.abs(ecg.r_times_s[1:] - start_s - duration_s).argmin()]
        count = max(_MIN_FRAMES_PER_BEAT, round((end_s + slips_s[1] - start_s) * rate_hz) + 1)
    jitter = rng.uniform(-0.25, 0.25, count) * rng.random() * (rng.random() < 0.3)
    shifted = Ecg(ecg.times_s - start_s, ecg.millivolts, ecg.r_times_s - start_s, ecg.all_r_times_s - start_s)
    return shifted, (np.arange(count) + jitter - jitter[0]) / rate_hz


def _decoy(
    kind: Decoy, frames: Picture, times_s: NDArray, ecg: Ecg, style: EcgStyle, rng: np.random.Generator
) -> tuple[Ecg, EcgStyle]:
    signal = ecg.millivolts
    if kind is Decoy.FLAT:
        signal, style = rng.normal(size=len(signal)), replace(style, gain=rng.choice([0, rng.uniform(0, 0.15)]))
    elif kind is Decoy.BREATHING:
        signal = np.sin(2 * np.pi * (rng.uniform(0.15, 1.2) * ecg.times_s + rng.random()))
    elif kind is Decoy.PULSE:
        signal = pulse_wave(ecg.times_s, rng)
    elif kind is Decoy.SPECTRUM:
        draw_spectrum(frames, times_s, rng)
    elif kind is Decoy.PROGRESS_BAR:
        _draw_progress_bar_beside(frames, style, rng)
    frozen = kind in (Decoy.FROZEN, Decoy.PROGRESS_BAR)
    return Ecg(ecg.times_s, signal, np.empty(0), np.empty(0)), replace(style, frozen=frozen)


def _draw_progress_bar_beside(frames: Picture, style: EcgStyle, rng: np.random.Generator) -> None:
    height, apart_px = frames.shape[1], rng.uniform(10, 60)
    below_px = style.box[3] * height + apart_px
    draw_progress_bar(frames, int(below_px if below_px < height else max(0, style.box[1] * height - apart_px)), rng)


def _visible_in_grey(style: EcgStyle, frame: Picture) -> EcgStyle:
    """The style, with a black panel if the trace would vanish into the tissue without its colour."""
    left, top, right, bottom = np.multiply(style.box, frame.shape[::-1] * 2).astype(int)
    behind = np.percentile(frame[top:bottom, left:right], 70) if style.panel_grey is None else style.panel_grey
    return style if luminance(style.colour) > behind + _MIN_CONTRAST_GREY else replace(style, panel_grey=0)


def _stored(frames: Picture, times_s: NDArray, rng: np.random.Generator) -> Clip:
    """The frames as they would come back from a file: some are blurred by scaling, and most are compressed as JPEG."""
    quality, blur_px = int(rng.integers(55, 98)), rng.uniform(0.4, 0.8) * (rng.random() < 0.25)
    is_lossy, is_grey = rng.random() < 0.75, frames.ndim == 3
    for frame in frames:
        if blur_px:
            cv2.GaussianBlur(frame, (0, 0), blur_px, frame)
        if is_lossy:
            as_bgr = frame if is_grey else cv2.cvtColor(frame, cv2.COLOR_RGB2BGR)
            encoded = cv2.imencode(".jpg", as_bgr, (cv2.IMWRITE_JPEG_QUALITY, quality))[1]
            frame[:] = cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE if is_grey else cv2.IMREAD_COLOR_RGB)
    if is_grey:
        return Clip(frames, frame_times_s=times_s)
    grey = np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames])
    return Clip(grey, frame_times_s=times_s, colour=frames.__getitem__)
