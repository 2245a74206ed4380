"""Drawing an overlay: the vessel with all that is reported of it, then a caption, a key and the diameter wave."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from numpy.typing import ArrayLike

from CIMTAnalysisLib.clip import Clip, Picture
from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.pipeline import FrameResult, Result, Segment
from CIMTAnalysisLib.report.overlay import style
from CIMTAnalysisLib.report.overlay.vessel import view_vessel
from CIMTAnalysisLib.report.overlay.wave import draw_wave

_SEGMENTS = {Segment.CCA: "CCA", Segment.BULB: "Bulb", Segment.ICA: "ICA"}
# JPEG usually halves the resolution of colour, which would turn the thin curves grey.
_JPEG_OPTIONS = (cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444, cv2.IMWRITE_JPEG_QUALITY, 90)
_SYMBOL_PX = 18
_TURN = np.linspace(0, 2 * np.pi, 25)
_RING = 7 * np.column_stack([np.cos(_TURN), np.sin(_TURN)])
_DIAMOND = _RING[::6]
_SWATCH = np.pad(np.ones((12, _SYMBOL_PX)), ((5, 0), (0, 0)))
_STROKE = np.array([[-9.0, 0.0], [9.0, 0.0]])


@dataclass(frozen=True)
class _Layer:
    """Lines of one colour, in the overlay's pixels, with their entry in the key."""

    label: str
    colour: style.Colour
    lines: Sequence[Floats]
    symbol: Floats


def overlay_frame(result: Result) -> FrameResult:
    """The frame to show if there is room for only one: the least certain."""
    return min(result.frames, key=lambda frame: frame.quality)


def draw_overlay(clip: Clip, result: Result, frame: FrameResult, width_px: int = 900) -> Picture:
    """An RGB picture of one of a result's frames, enlarged, and to the same scale along both axes."""
    assert result.spacing_mm is not None
    plaques_px = list(_plaque_outlines(result, frame))
    view = view_vessel(clip, frame, result.spacing_mm, plaques_px)
    extent_mm = np.multiply(view.picture.shape[::-1], result.spacing_mm)
    size = np.maximum(np.rint(extent_mm * width_px / extent_mm.max()), 1).astype(int)

    def drawn(points_px: ArrayLike) -> Floats:
        return (np.subtract(points_px, view.origin_px) + 0.5) * size / view.picture.shape[::-1] - 0.5

    vessel = np.zeros((size[1], width_px, 3), np.uint8)
    vessel[:, : size[0]] = cv2.resize(view.picture, size.tolist(), interpolation=cv2.INTER_CUBIC)[..., None]
    if has_lettering := bool(view.lettering.any()):
        style.hatch(vessel, cv2.resize(view.lettering.astype(np.uint8), size.tolist()))
    layers = [layer for layer in _layers(result, frame, plaques_px, drawn) if layer.lines]
    for layer in reversed(layers):
        style.draw_lines(vessel, layer.lines, layer.colour)
    parts = [vessel, _caption(result, frame, width_px, size[0] / extent_mm[0]), _key(layers, has_lettering, width_px)]
    if result.tracked_frames:
        parts.append(draw_wave(result, frame.index, width_px))
    return np.vstack(parts)


def encode_picture(picture: Picture, suffix: str = ".png") -> bytes:
    """An RGB picture as the bytes of a file."""
    options = _JPEG_OPTIONS if suffix == ".jpg" else ()
    return cv2.imencode(suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def _plaque_outlines(result: Result, frame: FrameResult) -> Iterator[Floats]:
    """Each plaque is outlined on one frame. On the others its outline moves with the measured stretch of wall."""
    centres_px = {other.index: np.mean(other.ma_px, axis=0) for other in (*result.frames, frame)}
    here_px = centres_px[frame.index]
    for plaque in result.plaques:
        if plaque.outline_px:
            yield np.array([*plaque.outline_px, plaque.outline_px[0]]) + here_px - centres_px.get(plaque.frame, here_px)


def _layers(
    result: Result, frame: FrameResult, plaques_px: Sequence[Floats], drawn: Callable[[ArrayLike], Floats]
) -> Iterator[_Layer]:
    """In the order of the key. An earlier layer lies over a later one."""
    is_seen = np.logical_and(frame.seen[:-1], frame.seen[1:])
    li, ma = (np.stack([drawn(curve[:-1]), drawn(curve[1:])], axis=1) for curve in (frame.li_px, frame.ma_px))
    yield _Layer("lumen-intima", style.LI_COLOUR, list(li[is_seen]), _STROKE)
    yield _Layer("media-adventitia", style.MA_COLOUR, list(ma[is_seen]), _STROKE)
    yield _Layer("not seen, left out", style.UNSEEN_COLOUR, [*li[~is_seen][::2], *ma[~is_seen][::2]], _STROKE)
    opposite = [drawn(curve) for curve in (frame.opposite_li_px, frame.opposite_ma_px) if curve]
    yield _Layer(f"{result.wall.opposite} wall", style.OPPOSITE_COLOUR, opposite, _STROKE)
    plaque = "plaque" if result.plaque_area_mm2 is None else f"plaque, {result.plaque_area_mm2:.1f} sq mm in all"
    yield _Layer(plaque, style.PLAQUE_COLOUR, list(map(drawn, plaques_px)), _STROKE)
    for label, point_px, symbol in (("bulb's origin", frame.bulb_px, _RING), ("divider", frame.divider_px, _DIAMOND)):
        lines = [drawn(point_px) + symbol * scale for scale in (1, 0.87)] if point_px else []
        yield _Layer(label, style.BULB_COLOUR, lines, symbol)


def _caption(result: Result, frame: FrameResult, width_px: int, px_per_mm: float) -> Picture:
    strip, middle = np.zeros((style.LINE_PX + style.MARGIN_PX, width_px, 3), np.uint8), style.LINE_PX - 4
    text = f"{_SEGMENTS[result.segment]} {result.wall} wall, frame {frame.index}: IMT {frame.imt_mean_mm:.3f} mm"
    if frame.lumen_diameter_mm is not None:
        text += f", lumen {frame.lumen_diameter_mm:.2f} mm"
    style.draw_text(strip, text, style.MARGIN_PX, middle)
    label_left = width_px - style.MARGIN_PX - style.text_width("1 mm")
    style.draw_text(strip, "1 mm", label_left, middle)
    strip[middle : middle + 2, max(label_left - 6 - round(px_per_mm), 0) : label_left - 6] = style.TEXT_COLOUR
    return strip


def _key(layers: Sequence[_Layer], has_lettering: bool, width_px: int) -> Picture:
    """Only what the picture shows is listed, on as many lines as that takes."""
    entries = [(layer.label, partial(_draw_symbol, layer)) for layer in layers]
    if has_lettering:
        entries.append(("text, hidden", partial(style.hatch, mask=_SWATCH)))
    lines: list[Picture] = []
    left = width_px
    for label, draw_symbol in entries:
        text_left = _SYMBOL_PX + 5
        entry_px = text_left + style.text_width(label)
        if left + entry_px > width_px - style.MARGIN_PX:
            lines.append(np.zeros((style.LINE_PX, width_px, 3), np.uint8))
            left = style.MARGIN_PX
        draw_symbol(lines[-1][:, left:])
        style.draw_text(lines[-1], label, left + text_left, style.LINE_PX / 2)
        left += entry_px + 2 * style.MARGIN_PX
    return np.vstack([*lines, np.zeros((style.MARGIN_PX, width_px, 3), np.uint8)])


def _draw_symbol(layer: _Layer, picture: Picture) -> None:
    style.draw_lines(picture, [layer.symbol + np.array([_SYMBOL_PX, style.LINE_PX]) / 2], layer.colour)
