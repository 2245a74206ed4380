"""A picture of what was measured. It shows the vessel alone, since a screen's margins carry the patient's name."""

import math

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Clip, Picture, Spacing
from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.pipeline import FrameResult

# Okabe and Ito's colours, which colour-blind readers tell apart; RGB.
LI_COLOUR, MA_COLOUR, BULB_COLOUR = (86, 180, 233), (230, 159, 0), (204, 121, 167)
UNSEEN_COLOUR, TEXT_COLOUR = (213, 94, 0), (255, 255, 255)
BESIDE_MM = 2.0
ABOVE_MM, BELOW_MM = 0.5, 2.0
# How far above the far wall is shown if the near wall was not measured. It is less than any adult's diameter.
DIAMETER_SHOWN_MM = 4.0
# No scanner has finer pixels. A finer spacing is a mistake, and would stretch the margins above over the whole screen.
FINEST_MM = 0.03
# Text can be typed anywhere on the picture. A bright mark that is narrower than this is erased as a letter.
LETTER_MM, LETTER_PX = 1.2, 17
# Nothing is erased this close to the wall. The band is too thin to hold a letter.
SHARP_ABOVE_MM, SHARP_BELOW_MM = 0.3, 0.5
MARK_CONTRAST = 40
CAPTION_PX = 26
SUBPIXEL_BITS = 4


def draw_overlay(clip: Clip, frame: FrameResult, spacing_mm: Spacing, width_px: int = 900) -> Picture:
    """An RGB picture of one measured frame, enlarged, and to the same scale along both axes."""
    li, ma = np.array(frame.li_px), np.array(frame.ma_px)
    vessel, origin = crop_to_vessel(clip, frame, spacing_mm)
    extent_mm = np.multiply(vessel.shape[::-1], spacing_mm)
    size = np.maximum(np.rint(extent_mm * width_px / extent_mm.max()), 1).astype(int)
    zoom = size / vessel.shape[::-1]

    def drawn(points: Floats) -> np.ndarray:
        return np.rint(((points - origin + 0.5) * zoom - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)

    picture = np.zeros((size[1] + CAPTION_PX, width_px, 3), np.uint8)
    picture[: size[1], : size[0]] = cv2.resize(vessel, size.tolist(), interpolation=cv2.INTER_CUBIC)[..., None]
    seen = np.array(frame.seen)
    for curve, colour in ((li, LI_COLOUR), (ma, MA_COLOUR)):
        steps = np.stack([drawn(curve[:-1]), drawn(curve[1:])], axis=1)
        measured = seen[:-1] & seen[1:]
        cv2.polylines(picture, list(steps[measured]), False, colour, 1, cv2.LINE_AA, SUBPIXEL_BITS)
        cv2.polylines(picture, list(steps[~measured][::2]), False, UNSEEN_COLOUR, 1, cv2.LINE_AA, SUBPIXEL_BITS)
    if frame.bulb_px is not None:
        centre = drawn(np.array(frame.bulb_px)).tolist()
        cv2.circle(picture, centre, 7 << SUBPIXEL_BITS, BULB_COLOUR, 2, cv2.LINE_AA, SUBPIXEL_BITS)
    _caption(picture, frame, px_per_mm=size[0] / extent_mm[0])
    return picture


def crop_to_vessel(clip: Clip, frame: FrameResult, spacing_mm: Spacing) -> tuple[Picture, tuple[int, int]]:
    """The measured vessel in the clip's own pixels, black around it, and the [x, y] of the crop's first pixel."""
    outline = np.rint(vessel_outline(clip, frame, spacing_mm)).astype(np.int32)
    x, y, width, height = cv2.boundingRect(outline)
    inside = cv2.fillPoly(np.zeros((height, width), np.uint8), [outline], (255,), offset=(-x, -y))
    crop = clip.frames[frame.index, y : y + height, x : x + width] & inside.astype(np.uint8)
    li, ma = np.subtract(frame.li_px, (x, y)), np.subtract(frame.ma_px, (x, y))
    return _without_lettering(crop, li, ma, spacing_mm), (x, y)


def _without_lettering(crop: Picture, li: Floats, ma: Floats, spacing_mm: Spacing) -> Picture:
    """Erase bright marks away from the wall, except those that run parallel to it and are longer than a letter."""
    x_mm, y_mm = (max(value, FINEST_MM) for value in spacing_mm)
    reach = max(round(LETTER_MM / x_mm), LETTER_PX) // 2
    rise = round(reach * np.clip((ma[-1, 1] - ma[0, 1]) / max(ma[-1, 0] - ma[0, 0], 1.0), -1, 1))
    along = np.zeros((2 * abs(rise) + 1, 2 * reach + 1), np.uint8)
    along[abs(rise) + np.rint(np.linspace(-rise, rise, 2 * reach + 1)).astype(int), np.arange(2 * reach + 1)] = 1
    plain = cv2.morphologyEx(crop, cv2.MORPH_OPEN, along)
    wall = np.vstack([li - (0, SHARP_ABOVE_MM / y_mm), ma[::-1] + np.array([0, SHARP_BELOW_MM / y_mm])])
    sharp = cv2.fillPoly(np.zeros_like(crop), [np.rint(wall).astype(np.int32)], (1,))
    # Faint speckle is kept. Otherwise a network trained on the crop could find the wall by the edge of the smoothing.
    marks = (crop - plain > np.minimum(MARK_CONTRAST, (255 - plain) // 2)).astype(np.uint8)
    return np.where(cv2.dilate(marks, np.ones((5, 5), np.uint8)) > sharp, plain, crop)


def encode_picture(picture: Picture, suffix: str = ".png") -> bytes:
    """An RGB picture as the bytes of a file."""
    return cv2.imencode(suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes()


def vessel_outline(clip: Clip, frame: FrameResult, spacing_mm: Spacing, beside_mm: float = BESIDE_MM) -> Floats:
    """A band that follows the wall from the bulb to past the ROI, within the tissue region."""
    x_mm, y_mm = (max(value, FINEST_MM) for value in spacing_mm)
    li, ma = np.array(frame.li_px), np.array(frame.ma_px)
    # MA stays straight under a plaque, where LI does not.
    slope = (ma[-1, 1] - ma[0, 1]) / max(ma[-1, 0] - ma[0, 0], 1.0)
    wall = np.array(sorted([frame.ma_px[0], frame.ma_px[-1], *([frame.bulb_px] if frame.bulb_px else [])]))
    beside = beside_mm / x_mm * np.array([1, slope])
    wall = np.vstack([wall[0] - beside, wall, wall[-1] + beside])
    across_px = math.hypot(1, slope * x_mm / y_mm) / y_mm
    li_depth_px, ma_depth_px = (curve[:, 1] - np.interp(curve[:, 0], *wall.T) for curve in (li, ma))
    diameter_px = (frame.interadventitial_diameter_mm or DIAMETER_SHOWN_MM) * across_px
    above_px = max(diameter_px, -li_depth_px.min()) + ABOVE_MM * across_px
    below_px = ma_depth_px.max() + BELOW_MM * across_px
    outline = np.vstack([wall - (0, above_px), wall[::-1] + np.array([0, below_px])])
    x, y = li[len(li) // 2]
    corners = [(r.x0, r.y0, r.x1, r.y1) for r in clip.regions if r.x0 <= x < r.x1 and r.y0 <= y < r.y1]
    left, top, right, bottom = corners[0] if corners else (0, 0, *clip.size_px)
    return np.clip(outline, (left, top), (right - 1, bottom - 1))


def _caption(picture: Picture, frame: FrameResult, px_per_mm: float) -> None:
    height, width = picture.shape[:2]
    font = (cv2.FONT_HERSHEY_SIMPLEX, 0.5, TEXT_COLOUR, 1, cv2.LINE_AA)
    cv2.putText(picture, f"frame {frame.index}   IMT {frame.imt_mean_mm:.3f} mm", (8, height - 8), *font)
    cv2.putText(picture, "1 mm", (width - 52, height - 8), *font)
    bar_end = width - 60
    cv2.line(picture, (bar_end - round(px_per_mm), height - 13), (bar_end, height - 13), TEXT_COLOUR, 2)
