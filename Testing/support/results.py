"""Results with chosen curves and values, which need no measuring, and a plain clip to draw them on."""

from dataclasses import replace

import numpy as np

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.pipeline import FrameResult, Plaque, Result, Status

SPACING_MM = (0.06, 0.06)
TISSUE = 60


def curve(y, slope=0.0):
    """A straight line from column 200 to column 366."""
    x = np.linspace(200, 366, 60)
    return tuple(zip(x.tolist(), (y + slope * (x - 200)).tolist(), strict=True))


def traced(index=1, y=200.0, slope=0.0, **values):
    """A far wall 10 pixels thick."""
    curves, numbers = (curve(y, slope), curve(y + 10, slope)), (0.6, 0.6, 0.6, 0.6, 0.0, 10.0, 0.9)
    frame = FrameResult(index, None, (200, 150, 366, 250), *curves, (0.6,) * 60, (True,) * 60, *numbers)
    return replace(frame, **values)


def plaque(left, top, frame=1):
    """A rectangle of 50 by 30 pixels."""
    outline = ((left, top), (left + 50, top), (left + 50, top + 30), (left, top + 30))
    return Plaque((left, left + 50), 1.8, False, frame=frame, outline_px=outline, area_mm2=5.4, length_mm=3.0, gsm=41.0)


def measured(source="clip.dcm", **values):
    result = Result(source, Status.MEASURED, spacing_mm=SPACING_MM, imt_mean_mm=0.6, frames=(traced(),))
    return replace(result, **values)


def plain_clip(level=TISSUE, **values):
    return Clip(np.full((3, 400, 600), level, np.uint8), **values)
