"""What moves on a screen besides the ECG, made cheaply enough to train on thousands of clips."""

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.simulation.noise import texture
from CIMTAnalysisLib.simulation.screen import draw_random_text, draw_text


def live_screen(rng: np.random.Generator, times_s: NDArray, size_px: tuple[int, int]) -> Picture:
    """Grey frames of tissue that beats, drifts and twinkles, with patches of flow, under lines and text."""
    width, height = size_px
    level = texture(rng, (height, width), (rng.uniform(60, 400), rng.uniform(10, 60)))
    level = rng.uniform(15, 85) * np.exp(rng.uniform(0.3, 0.9) * level)
    grain_px = rng.uniform(2.5, 12), rng.uniform(1.5, 4)
    speckles = [cv2.convertScaleAbs(level * (1 + 0.3 * texture(rng, (height, width), grain_px)) + 3) for _ in range(4)]
    twinkle, sway_px = rng.uniform(0.05, 0.6), rng.exponential((2, 4)) * rng.choice([1, 1, 1, 5])
    drift_px_s = rng.normal(0, (8, 3)) + (rng.random() < 0.1) * rng.normal(0, (70, 5))
    beat = np.exp(2.5 * (np.sin(2 * np.pi * rng.uniform(0.8, 2) * times_s + rng.uniform(0, 7)) - 1))
    window, furniture = _window(rng, size_px), _furniture(rng, size_px)
    flow = texture(rng, (height, width), (50, 35)) if rng.random() < 0.15 else None
    if rng.random() < 0.3:
        # A film of a screen, or a clip that was steadied afterwards, moves its text along with the tissue.
        speckles, drift_px_s = [np.maximum(speckle, furniture) for speckle in speckles], 3 * drift_px_s
        furniture[:] = 0
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), rng.normal(0, 12) * rng.integers(2), 1)
    frames = np.empty((len(times_s), height, width), np.uint8)
    for frame, time_s, pulse in zip(frames, times_s, beat, strict=True):
        share = twinkle * rng.random()
        tissue = cv2.addWeighted(speckles[0], 1 - share, speckles[rng.integers(1, 4)], share, 0)
        if flow is not None:
            np.putmask(tissue, flow > 1.8 - 1.5 * pulse, cv2.flip(speckles[rng.integers(4)], -1) // 2 + 30)
        move = turn + np.column_stack([np.zeros((2, 2)), sway_px * pulse + drift_px_s * time_s])
        cv2.warpAffine(tissue, move, size_px, frame, borderMode=cv2.BORDER_REFLECT)
        np.maximum(frame & window, furniture, out=frame)
    if rng.random() < 0.4:
        _draw_clock_and_icon(frames, times_s, rng)
    return frames


def draw_progress_bar(frames: Picture, row_px: int, rng: np.random.Generator) -> None:
    """Draw a cine loop's progress bar on grey frames: a rail with a moving knob, or a rail that fills up."""
    left, right = (frames.shape[2] * rng.uniform((0.02, 0.55), (0.35, 0.98))).astype(int)
    half, knob = rng.integers(1, 6), rng.integers(0, 6)
    rail_grey, knob_grey = rng.integers((0, 150), (110, 256))
    for frame, column in zip(frames, np.linspace(left, right, len(frames)).astype(int), strict=True):
        frame[max(0, row_px - half) : row_px + half, left:right] = rail_grey
        start = max(0, column - knob) if knob else left
        frame[max(0, row_px - half - knob) : row_px + half + knob, start : column + knob] = knob_grey


def draw_spectrum(frames: Picture, times_s: NDArray, rng: np.random.Generator) -> None:
    """Draw a sweeping or scrolling Doppler spectrum on grey frames. It has beats, but its peaks are in systole."""
    height, width = min(frames.shape[1], rng.integers(60, 170)), frames.shape[2]
    px_per_s, top = rng.uniform(80, 260), rng.integers(frames.shape[1] - height + 1)
    envelope = pulse_wave(np.arange(width + px_per_s * times_s[-1] + 1) / px_per_s, rng)
    under = np.linspace(1.1, 0, height)[:, None] < envelope
    record = cv2.convertScaleAbs(under * rng.uniform(70, 170) * (1 + 0.4 * texture(rng, under.shape, (2, 2))))
    start = rng.integers(width) if rng.random() < 0.6 else None
    for frame, moved in zip(frames, (px_per_s * times_s).astype(int), strict=True):
        shown = record[:, moved : moved + width]
        frame[top : top + height] = shown if start is None else np.roll(shown, start + moved, axis=1)


def pulse_wave(times_s: NDArray, rng: np.random.Generator) -> NDArray:
    """An arterial pulse with its dicrotic wave. Its peaks reach about 1."""
    phase = (times_s * rng.uniform(0.8, 1.8) + rng.random()) % 1
    rise = rng.uniform(0.1, 0.2)
    return (
        0.15 + 0.85 * (phase / rise) ** 2 * np.exp(2 - 2 * phase / rise) + 0.2 * np.exp(-(((phase - 0.5) / 0.12) ** 2))
    )


def _window(rng: np.random.Generator, size_px: tuple[int, int]) -> Picture:
    """A mask of where the tissue shows: a sector or a rectangle."""
    width, height = size_px
    window = np.zeros((height, width), np.uint8)
    bottom = int(height * rng.uniform(0.4, 1.3))
    if rng.random() < 0.35:
        radius = int(width * rng.uniform(0.4, 0.8))
        cv2.ellipse(window, (width // 2, bottom - radius), (radius, radius), 90, -45, 45, 255, cv2.FILLED)
    else:
        margin = int(width * rng.uniform(0, 0.25))
        window[:bottom, margin : width - margin] = 255
    return window


def _furniture(rng: np.random.Generator, size_px: tuple[int, int]) -> Picture:
    """Text, rulers, the outlines of colour boxes and the marks at a loop's ends."""
    picture = np.zeros(size_px[::-1], np.uint8)
    for _ in range(rng.poisson(picture.size / 25_000)):
        x, y = rng.integers(size_px).tolist()
        grey, length, kind = int(rng.integers(70, 256)), int(rng.integers(8, 70)), rng.integers(7)
        if kind == 0:
            picture[y : y + length, x : x + rng.integers(1, 4)] = grey
        elif kind == 1:
            picture[y : y + rng.integers(1, 3), max(0, x - 8 * length) : x + 8 * length] = grey
        elif kind == 2:
            cv2.circle(picture, (x, y - 9 * length), 9 * length, grey)
        elif kind == 3:
            cv2.drawMarker(picture, (x, y), grey, int(rng.integers(7)), length // 6 + 4)
        elif kind == 4:
            picture[y : y + rng.integers(2, 8), x % length :: length] = grey
        else:
            draw_random_text(picture, (x, y), rng)
    return picture


def _draw_clock_and_icon(frames: Picture, times_s: NDArray, rng: np.random.Generator) -> None:
    clock, icon = rng.integers(frames.shape[:0:-1], size=(2, 2)).tolist()
    for frame, time_s in zip(frames, times_s, strict=True):
        draw_text(frame, f"10:42:{17 + time_s:05.2f}", clock)
        if time_s % 0.8 < 0.2:
            cv2.circle(frame, icon, 6, 220, cv2.FILLED)
