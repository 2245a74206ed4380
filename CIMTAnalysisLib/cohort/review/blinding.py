"""An audit shows the vessel alone, since names, dates and earlier readings are burned in around it."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Clip, Picture
from CIMTAnalysisLib.pipeline import Box, FrameResult, Result
from CIMTAnalysisLib.report.overlay import vessel_outline

BESIDE_MM = 5.0
"""Enough of the artery to judge where its bulb begins, and to move the ROI."""
FLAT_GREY_LEVELS = 16
"""A column of pixels whose grey levels span less than this is background, even after compression."""


def vessel_alone(clip: Clip, automatic: Result) -> tuple[Clip, Box]:
    """The clip in grey, black except where the vessel was found, and the box around what is left."""
    assert automatic.spacing_mm is not None
    inside = np.zeros(clip.frames.shape[1:], np.uint8)
    for frame in automatic.frames:
        outline = vessel_outline(clip, frame, automatic.spacing_mm, BESIDE_MM)
        band = cv2.fillPoly(np.zeros(inside.shape, np.uint8), [np.rint(outline).astype(np.int32)], (255,))
        columns = _tissue_columns(clip.frames[frame.index], np.equal(band, 255), frame)
        inside[:, columns] |= band[:, columns].astype(np.uint8)
    x, y, width, height = cv2.boundingRect(inside)
    return replace(clip, frames=clip.frames & inside, colour=None), (x, y, x + width, y + height)


def _tissue_columns(picture: Picture, band: NDArray[np.bool_], frame: FrameResult) -> slice:
    """The columns from the ROI and the bulb out to the background. A video does not say where its tissue ends."""
    lightest, darkest = picture.max(axis=0, where=band, initial=0), picture.min(axis=0, where=band, initial=255)
    empty = np.flatnonzero(lightest.astype(int) - darkest < FLAT_GREY_LEVELS)
    measured = [x for x, _ in (*frame.ma_px, *([frame.bulb_px] if frame.bulb_px else []))]
    return slice(empty[empty < min(measured)].max(initial=0), empty[empty > max(measured)].min(initial=len(lightest)))
