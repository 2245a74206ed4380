"""An ECG drawn onto frames, in the ways that scanners draw it."""

from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip.model import Picture
from CIMTAnalysisLib.simulation.ecg import MARGIN_S, RATE_HZ, Ecg

Colour = tuple[int, int, int]
_LUMINANCE = np.array([0.299, 0.587, 0.114])
_SUBPIXEL_BITS = 4
_USUAL_COLOURS = [(0, 255, 0), (0, 150, 50), (90, 255, 50), (0, 255, 255), (40, 170, 160), (255, 255, 0), (170,) * 3]


class Motion(StrEnum):
    """How the trace moves. The present is the column that shows the frame's own moment."""

    SWEEP = "sweep"
    """The present moves right, writes over the previous pass, and jumps back to the left at the end."""
    SCROLL = "scroll"
    """The present is the right end, and the trace moves left."""
    STILL = "still"
    """The trace of the whole clip stands still, and only the marker moves."""


class Marker(StrEnum):
    """What marks the present on the trace."""

    NONE = "none"
    BAR = "bar"
    """A vertical bar or line in front of the trace."""
    BLOCK = "block"
    """A block behind the trace."""
    TICK = "tick"
    """A short bar that moves up and down with the trace."""
    BLACK = "black"
    """A black bar that hides the trace and uncovers it again at its left edge, as in Shin et al."""


@dataclass(frozen=True)
class EcgStyle:
    """By default, a green bar that sweeps along the bottom."""

    motion: Motion = Motion.SWEEP
    marker: Marker = Marker.BAR
    box: tuple[float, float, float, float] = (0.08, 0.88, 0.92, 0.98)
    """Left, top, right and bottom, as fractions of the frame."""
    span_s: float = 4.0
    """The time across the box. A still trace stretches it to hold the clip."""
    start: float = 0.3
    """Where the present is in the first frame, as a fraction of the places where it could be."""
    colour: Colour = (60, 230, 70)
    marker_colour: Colour = (60, 230, 70)
    marker_width_px: int = 3
    gap_px: int = 10
    """How far a sweep erases ahead of the present."""
    empty_passes: int = 0
    """This many of a sweep's first passes start on an empty box."""
    thickness_px: int = 1
    antialiased: bool = False
    gain: float = 1.0
    """At 1 the trace fills the box, above 1 it is clipped, at 0 it is flat, and below 0 it is inverted."""
    smoothing_s: float = 0.004
    panel_grey: int | None = None
    """The grey of the box's background, or None to let the picture show through."""
    frozen: bool = False

    @staticmethod
    def random(rng: np.random.Generator, name: str | None = None) -> "EcgStyle":
        """One of `STYLES`, in any colour, size and place."""
        motion, marker, widths_px, gaps_px = STYLES[name or str(rng.choice(list(STYLES)))]
        width, height = rng.uniform(0.3, 0.95), rng.uniform(0.045, 0.17)
        left = rng.uniform(0.01, 0.99 - width)
        top = (0.995 - height) * (rng.uniform(0.88, 1) if rng.random() < 0.7 else rng.random())
        colour = _random_colour(rng)
        return EcgStyle(
            motion=motion,
            marker=Marker.BAR if motion is Motion.SCROLL and rng.random() < 0.3 else marker,
            box=(left, top, left + width, top + height),
            span_s=float(np.clip(width * rng.uniform(2.5, 9), 1.5, 8)),
            start=rng.random(),
            colour=colour,
            marker_colour=colour if marker is Marker.BAR and rng.random() < 0.5 else _random_marker_colour(rng),
            marker_width_px=int(rng.integers(*widths_px, endpoint=True)),
            gap_px=int(rng.integers(*gaps_px, endpoint=True)),
            empty_passes=int(rng.choice([0, 1, 1000], p=[0.7, 0.2, 0.1])),
            thickness_px=int(rng.choice([1, 1, 2])),
            antialiased=rng.random() < 0.4,
            gain=rng.uniform(0.55, 1.1) * (-1 if rng.random() < 0.2 else 1),
            smoothing_s=rng.uniform(0.002, 0.011),
            panel_grey=max(0, int(rng.integers(-50, 50))) if rng.random() < 0.4 else None,
        )


STYLES = {
    # Motion, marker, range of the marker's width and range of the gap, in pixels.
    "sweep-bar": (Motion.SWEEP, Marker.BAR, (3, 7), (0, 24)),
    "sweep-line": (Motion.SWEEP, Marker.BAR, (1, 2), (0, 24)),
    "sweep-gap": (Motion.SWEEP, Marker.NONE, (1, 1), (5, 40)),
    "sweep-black": (Motion.SWEEP, Marker.BLACK, (3, 20), (0, 0)),
    "scroll": (Motion.SCROLL, Marker.NONE, (1, 2), (0, 0)),
    "still-black": (Motion.STILL, Marker.BLACK, (3, 14), (0, 0)),
    "still-block": (Motion.STILL, Marker.BLOCK, (4, 14), (0, 0)),
    "still-line": (Motion.STILL, Marker.BAR, (1, 3), (0, 0)),
    "still-tick": (Motion.STILL, Marker.TICK, (2, 5), (0, 0)),
}


def present_px(frame_times_s: NDArray, width_px: int, style: EcgStyle) -> NDArray[np.float64]:
    """The column that shows each frame's own moment."""
    left, right = style.box[0] * width_px, style.box[2] * width_px
    origin_s, span_s = _time_axis(frame_times_s, style)
    across = np.ones(len(frame_times_s)) if style.motion is Motion.SCROLL else (frame_times_s - origin_s) / span_s
    return left + (right - left) * (across % 1 if style.motion is Motion.SWEEP else across)


def luminance(colour: Colour) -> int:
    return round(_LUMINANCE @ colour)


def draw_ecg(frames: Picture, frame_times_s: NDArray, ecg: Ecg, style: EcgStyle) -> None:
    """Draw in place on RGB frames (frame, row, column, 3), or on grey ones in the colours' luminance."""
    height, width = frames.shape[1:3]
    left, top, right, bottom = np.multiply(style.box, (width, height, width, height)).tolist()
    origin_s, span_s = _time_axis(frame_times_s, style)
    rows = top + (bottom - top) * _depths(ecg, style, frame_times_s[-1])
    ink, marker_ink = (_ink(colour, frames) for colour in (style.colour, style.marker_colour))
    px_per_s = (right - left) / span_s
    columns = present_px(frame_times_s, width, style)

    def trace(frame: Picture, left_s: float, from_s: float, to_s: float) -> None:
        shown = slice(*np.searchsorted(ecg.times_s, (from_s, to_s)))
        points = np.stack([left + (ecg.times_s[shown] - left_s) * px_per_s, rows[shown]], axis=1)
        line = cv2.LINE_AA if style.antialiased else cv2.LINE_8
        fixed = (points * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(frame, [fixed], False, ink, style.thickness_px, line, _SUBPIXEL_BITS)

    for index, frame in enumerate(frames):
        moment = 0 if style.frozen else index
        now_s, now_px = frame_times_s[moment], columns[moment]
        if style.panel_grey is not None:
            frame[max(0, int(top) - 3) : int(bottom) + 4, max(0, int(left) - 3) : int(right) + 4] = style.panel_grey
        start = round(now_px - (0 if style.marker is Marker.BLACK else (style.marker_width_px - 1) / 2))
        marked = frame[int(top) : int(bottom) + 2, max(0, start) : max(0, start + style.marker_width_px)]
        if style.marker is Marker.BLOCK:
            marked[:] = marker_ink
        if style.motion is Motion.STILL:
            trace(frame, origin_s, origin_s, origin_s + span_s)
        else:
            left_s = now_s - (now_px - left) / px_per_s
            erased_s = now_s - span_s + style.gap_px / px_per_s
            trace(frame, left_s, max(left_s, erased_s), now_s)
            if style.motion is Motion.SWEEP and round((left_s - origin_s) / span_s) >= style.empty_passes:
                trace(frame, left_s - span_s, erased_s, left_s)
        if style.marker is Marker.TICK:
            row, reach = round(np.interp(now_s, ecg.times_s, rows) - top), 2 + round((bottom - top) / 14)
            marked[max(0, row - reach) : row + reach + 1] = marker_ink
        elif style.marker in (Marker.BAR, Marker.BLACK):
            marked[:] = marker_ink if style.marker is Marker.BAR else 0


def _time_axis(frame_times_s: NDArray, style: EcgStyle) -> tuple[float, float]:
    """The time at the box's left edge in the first frame, and the time across the box."""
    if style.motion is not Motion.STILL:
        return -style.start * style.span_s, style.span_s
    spare_s = float(np.clip(style.span_s - frame_times_s[-1], 0, MARGIN_S))
    return -style.start * spare_s, frame_times_s[-1] + spare_s


def _depths(ecg: Ecg, style: EcgStyle, duration_s: float) -> NDArray:
    """Each sample's place in the box, from 0 at the top to 1 at the bottom."""
    smooth = cv2.GaussianBlur(ecg.millivolts[None], (0, 1), style.smoothing_s * RATE_HZ)[0]
    in_clip = smooth[(ecg.times_s > -1) & (ecg.times_s < duration_s + 1)]
    scaled = (smooth - (in_clip.max() + in_clip.min()) / 2) / (np.ptp(in_clip) or 1)
    return np.clip(0.5 - style.gain * scaled, 0, 1)


def _ink(colour: Colour, frames: Picture) -> tuple[int, ...]:
    return colour if frames.ndim == 4 else (luminance(colour),)


def _random_colour(rng: np.random.Generator) -> Colour:
    if rng.random() < 0.6:
        red, green, blue = _USUAL_COLOURS[rng.integers(len(_USUAL_COLOURS))]
    else:
        mix = rng.random(3)
        red, green, blue = (rng.uniform(190, 255) * mix / mix.max()).astype(int).tolist()
    return red, green, blue


def _random_marker_colour(rng: np.random.Generator) -> Colour:
    grey = int(rng.integers(170, 256))
    return [(grey, grey, grey), (grey, 0, 0), _random_colour(rng)][rng.integers(3)]
