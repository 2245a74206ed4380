"""Telling Doppler colour from a tinted grey map."""

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Picture

MIN_CHROMA = 32
"""How far, in 8-bit YCrCb, colour flow differs from the picture's own tint. JPEG fringes stay below this."""
_TINT = np.minimum(np.arange(256), np.minimum(2 * (256 - np.arange(256)), 110))
"""For each luma, how strong a tint is: its chroma grows from black and fades again towards white."""


def flow_mask(rgb: Picture) -> NDArray[np.bool_]:
    """Patches of colour; lines as thin as an ECG trace or a caliper do not count."""
    luma, *chroma = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb))
    sample = np.s_[::6, ::6]
    lit = luma[sample] > 25
    if not lit.any():
        return np.zeros(luma.shape, bool)
    strength = _TINT[luma[sample][lit].astype(int)]
    untinted = (_without_tint(c, luma, np.median((c[sample][lit] - 128.0) / strength)) for c in chroma)
    # The squares are kept in bytes, scaled so that the limit is 128, because floats take twice as long.
    red, blue = (cv2.multiply(rest, rest, scale=128 / MIN_CHROMA**2) for rest in untinted)
    coloured = (cv2.add(red, blue) > 128).view(np.uint8)
    return cv2.morphologyEx(coloured, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)) > 0


def _without_tint(chroma: NDArray, luma: NDArray, gain: float) -> NDArray:
    return cv2.absdiff(chroma, cv2.LUT(luma, np.clip(np.rint(128 + gain * _TINT), 0, 255).astype(np.uint8)))
