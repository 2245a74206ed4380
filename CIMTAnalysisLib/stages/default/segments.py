"""Stage 2: where the bulb ends and the internal carotid artery (ICA) begins, from the network's maps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.stages.default.overview import MAP_STRIDE, STEP_MM, Channel, Overview
from CIMTAnalysisLib.stages.roi.artery import Artery

MIN_DIVIDER_PEAK = 0.2
"""The spot on a flow divider spreads when its place is uncertain, so its peak often stays well below one half."""
DIVIDER_REACH_MM = 2.5
"""How far outside the lumen a flow divider is looked for. The lumen may end there if the ICA is not recognised."""
MIN_ICA_MM = 2.4


@dataclass(frozen=True)
class BulbEnd:
    x_px: float
    side: int
    """-1 when the ICA lies left of this column, and 1 when it lies right of it."""
    divider_y_px: float | None
    """The depth of the flow divider's tip. It is None when only one branch is in view."""


def find_bulb_end(overview: Overview, maps: NDArray, artery: Artery) -> BulbEnd | None:
    """None if the end of the bulb is not in view. The maps must have `Channel.ICA` and `Channel.DIVIDER`."""
    x_px, y_px, (x_mm, y_mm) = overview.x_px, overview.y_px[:, None], artery.spacing_mm
    far, near = (artery.along(x_px, curve[:, 1]) for curve in (artery.far_px, artery.near_px))
    outside_mm = np.maximum(
        np.maximum(near - y_px, y_px - far) * y_mm, np.abs(x_px - x_px.clip(*artery.far_px[[0, -1], 0])) * x_mm
    )
    lumen = outside_mm <= 0
    columns = lumen.any(axis=0)
    in_ica, past_origin = (maps[[Channel.ICA, Channel.BULB]] * lumen).sum(axis=1)[:, columns] / lumen.sum(axis=0)[
        columns
    ]
    side = artery.bulb_side or (1 if np.polyfit(x_px[columns], in_ica + past_origin, 1)[0] > 0 else -1)

    spot = maps[Channel.DIVIDER] * (outside_mm < DIVIDER_REACH_MM)
    if spot.max() > MIN_DIVIDER_PEAK:
        row, column = np.unravel_index(spot.argmax(), spot.shape)
        spot = spot**2 * (np.hypot((x_px - x_px[column]) * x_mm, (y_px - y_px[row]) * y_mm) < DIVIDER_REACH_MM)
        return BulbEnd(float((spot * x_px).sum() / spot.sum()), side, float((spot * y_px).sum() / spot.sum()))
    # Count columns from the ICA's end of the picture for as long as that explains the probabilities best.
    count = int(np.cumsum(in_ica[::-side] - 0.5).argmax()) + 1
    if count * MAP_STRIDE * STEP_MM[0] < MIN_ICA_MM or count == len(in_ica):
        return None
    return BulbEnd(float(x_px[columns][::-side][count - 1 : count + 1].mean()), side, None)
