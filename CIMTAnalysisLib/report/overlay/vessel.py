"""The part of a frame that may be shown: the measured vessel, without the screen around it or any text on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Clip, Picture, Spacing
from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.pipeline import FrameResult
from CIMTAnalysisLib.report.overlay.lettering import find_lettering

BESIDE_MM = 2.0
BEHIND_WALL_MM, BEHIND_OPPOSITE_WALL_MM, AROUND_PLAQUE_MM = 2.0, 1.0, 1.0
# How far across the lumen is shown if the opposite wall was not traced. It is less than any adult's diameter.
DIAMETER_SHOWN_MM = 3.5
# No scanner has finer pixels. A finer spacing is a mistake, and would stretch the margins above over the whole screen.
FINEST_MM = 0.03
# Text is sought this far around the vessel as well, so that the end of a name that reaches into it is recognised.
SEARCH_MARGIN_PX = 40


@dataclass(frozen=True)
class VesselView:
    picture: Picture
    """In the clip's own pixels. It is black around the vessel and where there was text."""
    origin_px: tuple[int, int]
    """The [x, y] of its first pixel in the frame."""
    lettering: NDArray[np.bool_]


def crop_to_vessel(clip: Clip, frame: FrameResult, spacing_mm: Spacing) -> tuple[Picture, tuple[int, int]]:
    """The picture and the origin of `view_vessel`."""
    view = view_vessel(clip, frame, spacing_mm)
    return view.picture, view.origin_px


def view_vessel(clip: Clip, frame: FrameResult, spacing_mm: Spacing, plaques_px: Sequence[Floats] = ()) -> VesselView:
    """The measured stretch of the vessel, extended to hold the outlines of the plaques."""
    outline = np.rint(vessel_outline(clip, frame, spacing_mm)).astype(np.int32)
    if plaques_px:
        margins_px = AROUND_PLAQUE_MM / np.maximum(spacing_mm, FINEST_MM) * [[-1, -1], [-1, 1], [1, -1], [1, 1]]
        around = _within_tissue(clip, frame, (np.vstack(plaques_px)[:, None] + margins_px).reshape(-1, 2))
        outline = cv2.convexHull(np.vstack([outline, np.rint(around).astype(np.int32)])).astype(np.int32)
    x, y, width, height = cv2.boundingRect(outline)
    inside = cv2.fillPoly(np.zeros((height, width), np.uint8), [outline], (1,), offset=(-x, -y)).astype(bool)
    left, top = min(x, SEARCH_MARGIN_PX), min(y, SEARCH_MARGIN_PX)
    searched = clip.frames[
        frame.index, y - top : y + height + SEARCH_MARGIN_PX, x - left : x + width + SEARCH_MARGIN_PX
    ]
    crop = np.s_[top : top + height, left : left + width]
    lettering = find_lettering(searched)[crop] & inside
    return VesselView(searched[crop] * (inside & ~lettering), (x, y), lettering)


def vessel_outline(clip: Clip, frame: FrameResult, spacing_mm: Spacing, beside_mm: float = BESIDE_MM) -> Floats:
    """A band over both walls that follows the measured one from its landmarks to past the ROI, within the tissue."""
    x_mm, y_mm = np.maximum(spacing_mm, FINEST_MM)
    li, ma = np.array(frame.li_px), np.array(frame.ma_px)
    # MA stays straight under a plaque, where LI does not.
    slope = (ma[-1, 1] - ma[0, 1]) / max(ma[-1, 0] - ma[0, 0], 1.0)
    wall = np.array(sorted(filter(None, [frame.ma_px[0], frame.ma_px[-1], frame.bulb_px, frame.divider_px])))
    beside = beside_mm / x_mm * np.array([1, slope])
    wall = np.vstack([wall[0] - beside, wall, wall[-1] + beside])
    # Away from the lumen is down for a far wall, and up for a near wall.
    outwards = 1 if ma[:, 1].mean() >= li[:, 1].mean() else -1
    px_per_mm = math.hypot(1, slope * x_mm / y_mm) / y_mm
    curves = np.array([*frame.li_px, *frame.ma_px, *frame.opposite_ma_px])
    depths_px = outwards * (curves[:, 1] - np.interp(curves[:, 0], *wall.T))
    diameter_px = (frame.interadventitial_diameter_mm or DIAMETER_SHOWN_MM) * px_per_mm
    across_px = max(diameter_px, -depths_px.min()) + BEHIND_OPPOSITE_WALL_MM * px_per_mm
    behind_px = depths_px.max() + BEHIND_WALL_MM * px_per_mm
    outline = np.vstack([wall - (0, outwards * across_px), wall[::-1] + np.array([0, outwards * behind_px])])
    return _within_tissue(clip, frame, outline)


def _within_tissue(clip: Clip, frame: FrameResult, points_px: Floats) -> Floats:
    x, y = frame.li_px[len(frame.li_px) // 2]
    corners = [(r.x0, r.y0, r.x1, r.y1) for r in clip.regions if r.x0 <= x < r.x1 and r.y0 <= y < r.y1]
    left, top, right, bottom = corners[0] if corners else (0, 0, *clip.size_px)
    return np.clip(points_px, (left, top), (right - 1, bottom - 1))
