"""Scanner screens with a depth ruler of known spacing, among the things that can be mistaken for one."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.simulation.noise import texture
from CIMTAnalysisLib.simulation.screen import draw_calipers, draw_random_text, draw_text

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""
_SCREENS_PX = ((640, 480), (720, 540), (768, 576), (800, 600), (960, 720), (1024, 768), (1280, 960))
_TICKS_MM = ((1, 5), (1, 10), (2, 5), (2.5, 4), (2.5, 2), (5, 2), (5, 2), (10, 5))
"""The distance between ticks, and how many ticks there are to each major one."""


class TickShape(Enum):
    DASH = auto()
    DOT = auto()
    DIAMOND = auto()
    RING = auto()
    CROSS = auto()
    SQUARE = auto()
    ARROWHEAD = auto()


@dataclass(frozen=True)
class RulerStyle:
    minor: TickShape = TickShape.DASH
    major: TickShape = TickShape.DASH
    has_spine: bool = False
    """Whether a line joins the ticks."""
    is_centred: bool = False
    """Whether dashes of different lengths share their middle. Otherwise they share an end."""
    is_outlined: bool = False
    is_over_tissue: bool = False
    is_vertical: bool = True


DEVELOPMENT_STYLES = {
    "dashes": RulerStyle(),
    "dashes over tissue": RulerStyle(is_over_tissue=True),
    "comb": RulerStyle(has_spine=True),
    "dots": RulerStyle(TickShape.DOT, TickShape.DOT),
    "dots and diamonds": RulerStyle(TickShape.DOT, TickShape.DIAMOND),
    "dots over tissue": RulerStyle(TickShape.DOT, TickShape.DOT, is_over_tissue=True),
    "dashes along the bottom": RulerStyle(is_vertical=False),
    "centred dashes": RulerStyle(is_centred=True),
    "dashes across a spine": RulerStyle(has_spine=True, is_centred=True),
    "diamonds": RulerStyle(TickShape.DIAMOND, TickShape.DIAMOND),
    "dots and dashes": RulerStyle(TickShape.DOT, TickShape.DASH),
    "dots and rings": RulerStyle(TickShape.DOT, TickShape.RING),
    "dots and crosses": RulerStyle(TickShape.DOT, TickShape.CROSS),
    "outlined over tissue": RulerStyle(is_outlined=True, is_over_tissue=True),
    "dots along the bottom": RulerStyle(TickShape.DOT, TickShape.DOT, is_vertical=False),
}
LEFT_OUT_STYLES = {
    "crosses": RulerStyle(TickShape.CROSS, TickShape.CROSS),
    "dashes and diamonds": RulerStyle(TickShape.DASH, TickShape.DIAMOND, is_centred=True),
    "dashes and arrowheads": RulerStyle(TickShape.DASH, TickShape.ARROWHEAD),
    "squares": RulerStyle(TickShape.SQUARE, TickShape.SQUARE),
    "squares and dashes over tissue": RulerStyle(TickShape.SQUARE, TickShape.DASH, is_over_tissue=True),
    "outlined dots over tissue": RulerStyle(TickShape.DOT, TickShape.DIAMOND, is_outlined=True, is_over_tissue=True),
    "comb over tissue": RulerStyle(has_spine=True, is_over_tissue=True),
    "comb along the bottom": RulerStyle(has_spine=True, is_vertical=False),
}
"""Styles for the final score only. Do not tune the ruler search on them."""


@dataclass(frozen=True, eq=False)
class RulerScreen:
    picture: Picture
    tick_px: float | None
    """The distance between the finest ticks, or None on a screen without a ruler."""


def ruler_screen(rng: np.random.Generator, style: RulerStyle | None, tissue: Picture | None = None) -> RulerScreen:
    """A clean screen with a ruler in the given style, or without one. `tissue` replaces the simulated speckle."""
    width, height = _SCREENS_PX[rng.integers(len(_SCREENS_PX))]
    shares = rng.uniform((0.16, 0.08, 0.76, 0.72), (0.24, 0.16, 0.84, 0.88))
    left, top, right, bottom = window = tuple((shares * (width, height, width, height)).astype(int).tolist())
    screen = np.full((height, width), rng.integers(35) * (rng.random() < 1 / 3), np.uint8)
    size_px = right - left, bottom - top
    screen[top:bottom, left:right] = _speckle(rng, size_px) if tissue is None else cv2.resize(tissue, size_px)
    for decoy, chance in _DECOYS.items():
        if rng.random() < chance:
            decoy(screen, window, rng)
    tick_px = None if style is None else _draw_ruler(screen, window, style, rng)
    return RulerScreen(screen[:, ::-1].copy() if rng.random() < 0.5 else screen, tick_px)


def exported(screen: RulerScreen, rng: np.random.Generator) -> RulerScreen:
    """The screen as a user might have saved it: a third are resized, and most are compressed as JPEG."""
    picture, scale = screen.picture, 1.0
    if rng.random() < 1 / 3:
        scale = rng.uniform(0.7, 1.6)
        method = int(rng.choice([cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_CUBIC]))
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=method).view(np.uint8)
    if rng.random() < 0.6:
        encoded = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 96))))[1]
        picture = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), np.uint8)
    return RulerScreen(picture, screen.tick_px and screen.tick_px * scale)


def _draw_ruler(screen: Picture, window: Box, style: RulerStyle, rng: np.random.Generator) -> float:
    left, top, right, bottom = window
    tick_mm, per_major = _TICKS_MM[rng.integers(len(_TICKS_MM))]
    tick_px = max(tick_mm * (bottom - top) / rng.uniform(31, 50), 9.0)
    # A ruler along the bottom is drawn as a vertical one on the transposed screen.
    start, stop, edge = (top, bottom, right) if style.is_vertical else (left, right, bottom)
    x = edge + int(rng.integers(-30, -14) if style.is_over_tissue else rng.integers(12, 20))
    rows = np.arange(start + rng.choice([0, rng.uniform(0, tick_px / 8)]), stop, tick_px).round().astype(int).tolist()
    grey, thickness = int(rng.integers(190 if style.is_over_tissue else 130, 256)), int(rng.integers(1, 3))
    minor_grey, size = int(grey * rng.choice([1, 1, 0.75])), int(rng.integers(3, 7))
    major_size, direction = int(size * rng.choice([1, 1.6, 2])), int(rng.choice([-1, 1]))
    ink = np.zeros(screen.shape if style.is_vertical else screen.shape[::-1], np.uint8)
    for index, y in enumerate(rows):
        is_major = index % per_major == 0
        shape, length, level = (style.major, major_size, grey) if is_major else (style.minor, size, minor_grey)
        if shape is TickShape.DASH:
            first = x - length // 2 if style.is_centred else min(x, x + direction * (length - 1))
            ink[y : y + thickness, first : first + length] = level
        else:
            _draw_symbol(ink, (x, y), shape, length, level)
    if style.has_spine:
        ink[rows[0] : rows[-1] + 1, x] = minor_grey
    ink = ink if style.is_vertical else cv2.transpose(ink).view(np.uint8)
    if style.is_outlined:
        screen[cv2.dilate(ink, np.ones((3, 3), np.uint8)) > 0] = 0
    np.copyto(screen, ink, where=ink > 0)
    if rng.random() < 0.5:
        for number, y in enumerate(rows[::per_major]):
            draw_text(screen, str(number), (x + 14, y + 5) if style.is_vertical else (y - 4, x + 26), 12, grey)
    return tick_px


def _draw_symbol(ink: Picture, centre: tuple[int, int], shape: TickShape, size: int, grey: int) -> None:
    (x, y), radius = centre, min(size // 3, 3)
    rows, columns = np.abs(np.mgrid[-4:5, -4:5])
    inside = {
        TickShape.DOT: np.hypot(rows, columns) <= radius + 0.3,
        TickShape.DIAMOND: rows + columns <= radius + 1,
        TickShape.RING: np.abs(np.hypot(rows, columns) - max(radius, 2)) < 0.6,
        TickShape.CROSS: (rows * columns == 0) & (rows + columns <= radius + 1),
        TickShape.SQUARE: np.maximum(rows, columns) <= max(radius - 1, 1),
        TickShape.ARROWHEAD: (rows + columns <= radius + 1) & (np.arange(9) >= 4),
    }[shape]
    ink[y - 4 : y + 5, x - 4 : x + 5][inside] = grey


def _speckle(rng: np.random.Generator, size_px: tuple[int, int]) -> Picture:
    shape = size_px[::-1]
    layers = rng.uniform(25, 70) * np.exp(0.6 * texture(rng, shape, (rng.uniform(80, 400), rng.uniform(8, 40))))
    grain = texture(rng, shape, (rng.uniform(5, 12), rng.uniform(2, 4)))
    return cv2.convertScaleAbs(layers * (1 + 0.3 * grain)).view(np.uint8)


def _draw_settings(screen: Picture, window: Box, rng: np.random.Generator) -> None:
    """Lines of text at an even pitch. In a table, the same signs stand one under the other."""
    height_px, kind = rng.uniform(9, 16), rng.integers(5)
    pitch = round(height_px * rng.uniform(1.1, 2))
    for y in range(window[1], window[3], pitch)[: rng.integers(4, 22)]:
        value = f"{rng.uniform(0, 9):.2f}"
        word = "".join(rng.choice(list("TEFLPGDRMI"), 2))
        text = [f"{word} {value}", f"{value} cm", f"+ {value}", f"- {word}", f"TI: {value}"][kind]
        draw_text(screen[:, : window[0] - 4], text, (22, y), height_px)


def _draw_menu(screen: Picture, window: Box, rng: np.random.Generator) -> None:
    """Buttons or thumbnails down the side, framed or divided by lines, and soft keys along the bottom."""
    right, pitch, grey = window[0] - 50, int(rng.integers(28, 110)), int(rng.integers(70, 220))
    is_framed, has_icon = rng.random(2) < 0.5
    screen[window[1] :, :right] = 0
    for y in range(window[1], window[3] - pitch, pitch):
        cv2.rectangle(screen, (6, y), (right, y + is_framed * (pitch - 8)), grey)
        draw_random_text(screen[:, :right], (26, y + 18), rng)
        if has_icon:
            cv2.circle(screen, (15, y + 13), 4, grey, cv2.FILLED)
    for x in range(10, screen.shape[1] - 100, 100):
        cv2.rectangle(screen, (x, len(screen) - 18), (x + 92, len(screen) - 2), grey)
        draw_random_text(screen[:, : x + 90], (x + 6, len(screen) - 5), rng)


def _draw_title(screen: Picture, window: Box, rng: np.random.Generator) -> None:
    screen[: window[1] - 12] = rng.integers(70)
    for x in range(5, screen.shape[1], 190):
        draw_random_text(screen, (x, window[1] - 18), rng)


def _draw_grey_bar(screen: Picture, window: Box, rng: np.random.Generator) -> None:
    """A smooth or stepped grey bar, or a colour bar with a scale of its own."""
    bar = screen[window[1] + 20 :, -22:-8][: int(len(screen) * rng.uniform(0.15, 0.45))]
    steps = rng.choice([8, 16, 255])
    bar[:] = (np.linspace(steps, 0, len(bar)).round() * 255 / steps)[:, None]
    if rng.random() < 0.3:
        bar[:] = np.abs(np.linspace(-220, 220, len(bar)))[:, None]
        screen[window[1] + 20 :, -27:-22][: len(screen) // 5 : len(screen) // 25] = 220


def _draw_focus_marks(screen: Picture, window: Box, rng: np.random.Generator) -> None:
    x, half = window[2] + int(rng.choice([2, 36])), int(rng.integers(3, 7))
    first, pitch = rng.uniform((0.15, 0.05), (0.4, 0.14)) * (window[3] - window[1])
    for y in (window[1] + first + pitch * np.arange(rng.integers(1, 5))).astype(int).tolist():
        cv2.fillPoly(screen, [np.array([(x, y), (x + half + 1, y - half), (x + half + 1, y + half)])], 210)


def _draw_gain_curve(screen: Picture, window: Box, rng: np.random.Generator) -> None:
    rows = np.linspace(window[1], window[3], 8)
    points = np.column_stack([window[2] + rng.uniform(25, 45) + rng.normal(1, 3, 8).cumsum(), rows]).astype(np.int32)
    cv2.polylines(screen, [points], False, 200, 1, int(rng.choice([cv2.LINE_8, cv2.LINE_AA])))
    for point in points.tolist() if rng.random() < 0.3 else ():
        cv2.circle(screen, point, 2, 200, cv2.FILLED)


def _draw_measuring_line(screen: Picture, window: Box, rng: np.random.Generator) -> None:
    """Calipers joined by dots, straight down or straight across the tissue."""
    left, top, right, bottom = window
    start = rng.uniform((0.2, 0.1), (0.5, 0.5)) * (right - left, bottom - top) + (left, top)
    ends = np.array([start, start + np.eye(2)[rng.integers(2)] * rng.uniform(0.15, 0.45) * (bottom - top)])
    for end in ends:
        draw_calipers(screen, np.array([end, end]), rng)
    for x, y in np.linspace(ends[0], ends[1], int(np.ptp(ends, axis=0).max() / rng.uniform(4, 25)) + 2).astype(int):
        screen[y : y + 2, x : x + 2] = 230


def _draw_doppler_cursor(screen: Picture, window: Box, rng: np.random.Generator) -> None:
    left, top, right, bottom = window
    x = int(left + rng.uniform(0.25, 0.75) * (right - left))
    for y in range(top, bottom, rng.integers(6, 30)):
        screen[y : y + 2, x : x + 2] = 230


def _draw_timed_trace(screen: Picture, window: Box, rng: np.random.Generator) -> None:
    """An ECG with time marks under it."""
    left, _, right, _ = window
    columns, base = np.arange(left, right), len(screen) - int(rng.integers(14, 26))
    phases = (columns + rng.integers(200)) % rng.integers(90, 200)
    rows = base - 22 * np.exp(-(((phases - 20) / 2.5) ** 2)) - 6 * np.exp(-(((phases - 60) / 9) ** 2))
    cv2.polylines(screen, [np.column_stack([columns, rows]).astype(np.int32)], False, int(rng.integers(110, 230)))
    screen[-9 : -int(rng.integers(3, 7)), left : right : rng.integers(20, 130)] = 200


_DECOYS: dict[Callable[[Picture, Box, np.random.Generator], None], float] = {
    _draw_title: 0.9,
    _draw_settings: 0.9,
    _draw_menu: 0.2,
    _draw_grey_bar: 0.7,
    _draw_focus_marks: 0.7,
    _draw_gain_curve: 0.4,
    _draw_measuring_line: 0.4,
    _draw_doppler_cursor: 0.15,
    _draw_timed_trace: 0.25,
}
"""Each with the share of the screens that show it."""
