"""What the scanner did to the picture of the wall, where that shifts the traced interfaces."""

from collections.abc import Iterator

import numpy as np

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.geometry import Floats, at_columns, grey_at
from CIMTAnalysisLib.pipeline.findings import Finding
from CIMTAnalysisLib.stages.interfaces.snakes import Trace

WHITE_GREY = 250
ADVENTITIA_MM = 0.6
MAX_WHITE_MM = 0.25
"""With raised gain, a real wall's IMT moved by over 30 µm only when more of the adventitia than this was white."""
LINE_GREY = 50
"""A drawn line is at least this much brighter than the picture just above and below it."""
MIN_LINE_LEVEL = 130
"""It is also brighter than most intimas, even when it is green or yellow and has been turned grey."""
MAX_SHOULDER = 0.12
"""An echo fades over several pixels, whereas above a drawn line the picture is already within this share of level."""
MAX_LINE_SHARE = 0.15
"""The share of the ROI's columns that may hold such a mark. A pair of calipers covers about half as much."""
MAX_LEVEL_SHARE = 0.5
"""The share of the columns in which a steep echo may have one and the same grey level."""
AROUND_WALL_MM = 0.3
FINE_ROW_MM = 0.064
"""In coarser pixels an echo is itself only two or three pixels deep, so a line must be thinner to be told from one."""


def picture_doubts(picture: Picture, trace: Trace) -> Iterator[Finding]:
    """Curves that the reader drew do not rest on the network, so they raise no doubt here."""
    if trace.is_drawn:
        return
    x_px = np.arange(np.ceil(trace.x_px[0]), trace.x_px[-1])
    direction = trace.wall.direction
    li_px, ma_px = (direction * at_columns(curve, x_px)[:, 1] for curve in (trace.li_px, trace.ma_px))
    row_mm = trace.spacing_mm[1]

    # Rows are counted from the lumen into the wall, so that both walls are treated alike.
    def grey(rows_px: Floats) -> Floats:
        return grey_at(picture, x_px, direction * rows_px)

    adventitia = grey(ma_px + np.arange(round(ADVENTITIA_MM / row_mm))[:, None])
    if np.mean(adventitia >= WHITE_GREY) * ADVENTITIA_MM > MAX_WHITE_MM:
        yield Finding("too_bright", "The gain has turned the adventitia white, which moves its edge. Check the curves.")

    top_px, margin_px = li_px - AROUND_WALL_MM / row_mm, 2 * AROUND_WALL_MM / row_mm
    rows_px = np.minimum(top_px + np.arange(np.max(ma_px - li_px) + margin_px)[:, None], ma_px + margin_px / 2)
    reach = 2 if row_mm < FINE_ROW_MM else 1
    here, above, below, beyond = (grey(rows_px + step) for step in (0, -reach, reach, -reach - 1))
    is_thin_line = (here - np.maximum(above, below) > LINE_GREY) & (above - beyond < MAX_SHOULDER * (here - above))
    is_thin_line &= here > MIN_LINE_LEVEL
    # A thick line gives itself away by having one grey level all along it.
    steep = np.where(here - beyond > LINE_GREY, here, 0).astype(int)
    at_level = steep == 1 + np.bincount(steep.ravel(), minlength=256)[1:WHITE_GREY].argmax()
    if is_thin_line.any(axis=0).mean() > MAX_LINE_SHARE or at_level.any(axis=0).mean() > MAX_LEVEL_SHARE:
        message = "Lines or text are drawn on the wall and hide its edges. Check the curves."
        yield Finding("marks_on_wall", message)
