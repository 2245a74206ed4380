"""What a scanner draws around and over the picture. Each function draws in place on a grey picture."""

import string

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Picture

TICK_MM = 5.0
_LETTERS = list(string.ascii_uppercase + string.digits + "   .:/")


def draw_text(
    picture: Picture, text: str, corner_px: tuple[float, float], height_px: float = 13, grey: int = 220
) -> None:
    """`corner_px` is the text's bottom left."""
    corner = round(corner_px[0]), round(corner_px[1])
    cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, height_px / 26, grey, 1, cv2.LINE_AA)


def draw_random_text(picture: Picture, corner_px: tuple[float, float], rng: np.random.Generator) -> None:
    text = "".join(rng.choice(_LETTERS, rng.integers(3, 14)))
    draw_text(picture, text, corner_px, rng.uniform(9, 19), int(rng.integers(160, 256)))


def draw_calipers(picture: Picture, ends_px: np.ndarray, rng: np.random.Generator) -> None:
    """Two crosses at the given [x, y] points, joined by a dotted line."""
    marker = int(rng.choice([cv2.MARKER_CROSS, cv2.MARKER_CROSS, cv2.MARKER_TILTED_CROSS]))
    size, grey = int(rng.integers(7, 16)), int(rng.integers(170, 256))
    strokes = [(0, 3), (grey, 1)] if rng.random() < 0.6 else [(grey, int(rng.integers(1, 3)))]
    for stroke_grey, thickness in strokes:
        for x, y in ends_px.round().astype(int).tolist():
            cv2.drawMarker(picture, (x, y), stroke_grey, marker, size, thickness)
    dots = np.linspace(ends_px[0], ends_px[1], int(np.abs(ends_px[1] - ends_px[0]).max() / 4) + 2)
    for x, y in dots.round().astype(int).tolist():
        cv2.circle(picture, (x, y), 0, grey)


def draw_furniture(
    screen: Picture, window_px: tuple[int, int, int, int], y_spacing_mm: float, rng: np.random.Generator
) -> None:
    """A title bar, settings, a depth ruler and a grey scale around a window given as left, top, right, bottom."""
    left, top, right, bottom = window_px
    screen[: int(0.8 * top)] = rng.choice([0, int(rng.integers(10, 70))])
    draw_text(screen[:top], f"SIMULATED CAROTID      LINEAR {rng.integers(7, 14)} MHz", (8, 0.55 * top))
    for line, (name, low, high) in enumerate([("GAIN", 40, 80), ("DR", 50, 75), ("MAP", 1, 9)], 1):
        draw_text(screen[:, :left], f"{name} {rng.integers(low, high)}", (4, top + 20 * line), 11)
    rng.integers(30, 90)  # This draw is not used, but the pictures of existing seeds depend on it.
    for y in np.arange(top, bottom, TICK_MM / y_spacing_mm).round().astype(int).tolist():
        cv2.line(screen, (right + 3, y), (right + 8, y), 200)
    scale = screen[top + 30 : top + 170, right + 20 : right + 32]
    scale[:] = np.linspace(255, 0, len(scale))[:, None]
