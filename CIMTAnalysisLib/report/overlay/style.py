"""The colours, lines and text of an overlay. Each function draws in place on an RGB picture."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from CIMTAnalysisLib.clip import Picture

Colour = tuple[int, int, int]
# Okabe and Ito's colours, which colour-blind readers tell apart. Their green is lightened to show on tissue.
LI_COLOUR, MA_COLOUR, BULB_COLOUR = (86, 180, 233), (230, 159, 0), (204, 121, 167)
OPPOSITE_COLOUR, PLAQUE_COLOUR, UNSEEN_COLOUR = (0, 220, 160), (240, 228, 66), (213, 94, 0)
TEXT_COLOUR, AXIS_COLOUR = (255, 255, 255), (150, 150, 150)
HATCH_COLOURS, HATCH_PX = ((20, 35, 70), (0, 114, 178)), 4
LINE_PX, MARGIN_PX = 22, 8
"""The height of a line of text, and the space beside it."""
_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.5
_SUBPIXEL_BITS = 4


def draw_lines(picture: Picture, lines: Iterable[ArrayLike], colour: Colour) -> None:
    """Each line is a list of [x, y] points, which need not be whole pixels."""
    points = [np.rint(np.multiply(line, 2**_SUBPIXEL_BITS)).astype(np.int32) for line in lines]
    cv2.polylines(picture, points, False, colour, 1, cv2.LINE_AA, _SUBPIXEL_BITS)


def draw_text(picture: Picture, text: str, left: float, middle: float, colour: Colour = TEXT_COLOUR) -> None:
    cv2.putText(picture, text, (round(left), round(middle) + 5), _FONT, _FONT_SCALE, colour, 1, cv2.LINE_AA)


def text_width(text: str) -> int:
    return cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)[0][0]


def hatch(picture: Picture, mask: np.ndarray) -> None:
    """Cover the mask with blue stripes, which nobody can take for tissue."""
    rows, columns = np.nonzero(mask)
    picture[rows, columns] = np.array(HATCH_COLOURS)[(rows + columns) // HATCH_PX % 2]
