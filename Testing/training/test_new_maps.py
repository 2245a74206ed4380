"""Reading the end of the bulb and the plaque outlines from maps that are drawn as the training targets are."""

import cv2
import numpy as np
import pytest

from CIMTAnalysisLib.clip import Region
from CIMTAnalysisLib.stages.default.outlines import PLAQUE_CHANNELS, find_outlines
from CIMTAnalysisLib.stages.default.overview import Channel, make_overview
from CIMTAnalysisLib.stages.default.segments import find_bulb_end
from CIMTAnalysisLib.stages.interfaces.strip import Wall
from CIMTAnalysisLib.stages.roi.artery import Artery

REGION = Region(0, 0, 700, 500, (0.05, 0.05))
OVERVIEW = make_overview(np.zeros((500, 700), np.uint8), REGION)
X_PX = OVERVIEW.x_px[(OVERVIEW.x_px > 0) & (OVERVIEW.x_px < 700)]
FAR, NEAR = (np.column_stack([X_PX, np.full_like(X_PX, y)]) for y in (340, 180))
ARTERY = Artery(REGION, FAR, NEAR, 1 + 0 * X_PX, 0 * X_PX, None, 0, 0)


def empty_maps():
    return np.zeros((len(Channel), len(OVERVIEW.y_px), len(OVERVIEW.x_px)), np.float32)


def as_map(centre, axes):
    mask = cv2.ellipse(np.zeros((500, 700), np.uint8), centre, axes, 0, 0, 360, 255, cv2.FILLED)
    return cv2.resize(make_overview(mask, REGION).pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) / 255


@pytest.mark.parametrize("side", [-1, 1])
def test_the_bulb_ends_at_the_flow_divider_or_else_where_the_ica_begins(side):
    maps = empty_maps()
    assert find_bulb_end(OVERVIEW, maps, ARTERY) is None
    maps[Channel.ICA] = 0.5 + 0.5 * np.tanh((OVERVIEW.x_px - 300) * side / 40)
    end = find_bulb_end(OVERVIEW, maps, ARTERY)
    assert (end.x_px, end.side, end.divider_y_px) == (pytest.approx(300, abs=6), side, None)
    for x_px, y_px, peak in ((283, 247, 0.6), (500, 60, 0.9)):
        maps[Channel.DIVIDER] += peak * np.exp(
            -((OVERVIEW.x_px - x_px) ** 2 + (OVERVIEW.y_px[:, None] - y_px) ** 2) / 800
        )
    end = find_bulb_end(OVERVIEW, maps, ARTERY)
    assert (end.x_px, end.side, end.divider_y_px) == pytest.approx((283, side, 247), abs=1)


def test_an_outline_has_its_plaques_area_and_needs_a_thick_core_in_the_artery():
    maps = empty_maps()
    far, near, outside = as_map((200, 318), (110, 22)), as_map((500, 198), (60, 18)), as_map((400, 440), (60, 20))
    maps[Channel.PLAQUE] = far + near + outside
    maps[Channel.OUTLINE] = maps[Channel.PLAQUE] + as_map((550, 330), (100, 10))
    found = find_outlines(OVERVIEW, maps[PLAQUE_CHANNELS], ARTERY)
    assert [plaque.wall for plaque in found] == [Wall.FAR, Wall.NEAR]
    for plaque, centre, (a, b) in zip(found, [(200, 318), (500, 198)], [(110, 22), (60, 18)], strict=True):
        moments = cv2.moments(plaque.outline_px.astype(np.float32))
        assert moments["m00"] == pytest.approx(np.pi * (a + 0.5) * (b + 0.5), rel=0.04)
        assert np.array([moments["m10"], moments["m01"]]) / moments["m00"] == pytest.approx(centre, abs=1)
