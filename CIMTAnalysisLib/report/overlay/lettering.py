"""Finding text that was typed onto the picture, which may be a patient's name.

The beam is several pixels wide, so tissue and speckle are smeared sideways. Only letters have thin upright strokes,
several of them side by side. A caliper has a single one, and is left as it is.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Picture

STROKE_PX = (5, 4)
"""A stroke is narrower than the first, and at least as tall as the second."""
LETTER_PX = (9, 7)
"""The width and height of a small letter, over which the strokes' contrast is averaged."""
LETTERS_APART_PX = 13
"""Text has strokes at two places this far apart, which is more than the width of a caliper."""
MIN_CONTRAST, SPECKLE_FACTOR = 5, 2
"""Text exceeds this many grey levels plus this multiple of the speckle's own contrast."""
MAX_SPECKLE_CONTRAST = 6
"""No tissue has more. The limit keeps a picture that is full of text from passing it off as speckle."""
MIN_DARK_TEXT_GROUND = 130
"""Dark strokes count only on tissue this bright. Elsewhere they are gaps in the speckle, or calipers' outlines."""
FAINT_SHARE = 0.6
"""Once text is found, it is followed through letters that have this share of the least contrast."""
WORD_GAP_PX, MARGIN_PX = 27, 4


def find_lettering(picture: Picture) -> NDArray[np.bool_]:
    """A mask of the rectangles that hold text."""
    found = np.zeros(picture.shape, bool)
    # Large, bold letters have thin strokes once the picture is shrunk.
    for shrink in (1, 2):
        if min(picture.shape) < shrink * LETTER_PX[1]:
            break
        small = cv2.resize(picture, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        bright = _stroke_contrast(small, cv2.MORPH_TOPHAT)
        dark = _stroke_contrast(small, cv2.MORPH_BLACKHAT) * (cv2.blur(small, LETTER_PX) > MIN_DARK_TEXT_GROUND)
        speckle = min(np.percentile(bright, 90), MAX_SPECKLE_CONTRAST)
        strength = np.maximum(bright, dark) / (shrink * MIN_CONTRAST + SPECKLE_FACTOR * speckle)
        for left, top, right, bottom in _lines_of_text(strength, shrink):
            found[top:bottom, left:right] = True
    return found


def _stroke_contrast(picture: np.ndarray, operation: int) -> np.ndarray:
    width, height = STROKE_PX
    thin = cv2.morphologyEx(picture, operation, np.ones((1, width), np.uint8))
    # Widening the strokes first lets the slanted ones of A, V and W count as upright.
    widened = cv2.dilate(thin, np.ones((1, 3), np.uint8))
    upright = cv2.morphologyEx(widened, cv2.MORPH_OPEN, np.ones((height, 1), np.uint8))
    return cv2.blur(upright.astype(np.float32), LETTER_PX, borderType=cv2.BORDER_CONSTANT)


def _lines_of_text(strength: np.ndarray, shrink: int) -> NDArray[np.int_]:
    """Left, top, right and bottom of each line, at full size. A `strength` of 1 is enough contrast for text."""
    is_text = np.minimum(strength[:, LETTERS_APART_PX:], strength[:, :-LETTERS_APART_PX]) > 1
    if not is_text.any():
        return np.empty((0, 4), int)
    letters = (strength > FAINT_SHARE).astype(np.uint8)
    joined = cv2.dilate(letters, np.ones((1, WORD_GAP_PX // shrink), np.uint8))
    _, lines, stats, _ = cv2.connectedComponentsWithStats(joined)
    corners, sizes = np.hsplit(stats[np.unique(lines[:, :-LETTERS_APART_PX][is_text]), :4] * shrink, 2)
    return np.hstack([corners - (0, MARGIN_PX), corners + sizes + (0, MARGIN_PX)]).clip(0)
