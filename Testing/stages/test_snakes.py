import numpy as np
import pytest

from CIMTAnalysisLib.stages.interfaces.maps import ConfidenceMaps
from CIMTAnalysisLib.stages.interfaces.snakes import constrain, settle
from CIMTAnalysisLib.stages.interfaces.strip import GUIDE_ROW, ROWS, Wall, cut_strip

SPACING = (0.08, 0.05)
GUIDE = np.array([[20.0, 150.0], [220.0, 150.0]])


def maps_with(li_row, ma_row):
    strip = cut_strip(np.zeros((300, 260), np.uint8), GUIDE, SPACING)
    centres = np.array([np.broadcast_to(row, strip.x_px.shape) for row in (li_row, ma_row)])
    ridges = np.exp(-0.5 * (np.arange(ROWS)[:, None] - centres[:, None]) ** 2) + 1e-9
    return ConfidenceMaps(
        strip, (ridges / ridges.sum(axis=1, keepdims=True)).astype(np.float32), np.ones(len(strip.x_px))
    )


@pytest.fixture
def trace():
    return settle(maps_with(60.3, 73.8)).between(20, 220)


def test_snakes_settle_to_a_fraction_of_a_pixel(trace):
    assert trace.li_px[:, 1] == pytest.approx(150 + 60.3 - GUIDE_ROW, abs=0.02)
    assert trace.thickness_mm == pytest.approx(13.5 * 0.05, abs=0.002)


def test_a_few_stray_columns_do_not_bend_a_snake():
    li_rows = np.full(96, 60.0)
    li_rows[40:43] = 30
    assert settle(maps_with(li_rows, 74)).thickness_mm == pytest.approx(0.7, abs=0.005)


def test_a_pin_moves_its_neighbours_and_nothing_far_away(trace):
    pinned = constrain(trace, [(101.3, 130.0)], [])
    assert [101.3, 130.0] in pinned.li_px.tolist()
    moved = trace.at(pinned.x_px).li_px[:, 1] - pinned.li_px[:, 1]
    from_pin_mm = np.abs(pinned.x_px - 101.3) * SPACING[0]
    assert moved[from_pin_mm < 0.5].min() > 4
    assert np.abs(moved[from_pin_mm > 3]).max() < 0.1
    assert pinned.ma_px[:, 1] == pytest.approx(trace.ma_px[0, 1])


def test_a_pin_on_the_curve_or_outside_the_roi_changes_nothing(trace):
    for pin in (trace.li_px[30], (250, 100)):
        assert constrain(trace, [pin], []).thickness_mm.mean() == pytest.approx(trace.thickness_mm.mean())


@pytest.mark.parametrize("seed", range(20))
def test_curves_pass_through_their_pins_and_never_cross(trace, seed):
    rng = np.random.default_rng(seed)
    pins = np.column_stack([rng.uniform(20, 220, 6), rng.uniform(115, 170, 6)])
    pinned = constrain(trace, pins[:3], pins[3:])
    assert (pinned.ma_px[:, 1] > pinned.li_px[:, 1]).all()
    assert (np.diff(pinned.x_px) > 0).all()
    for curve, points in ((pinned.li_px, pins[:3]), (pinned.ma_px, pins[3:])):
        assert np.interp(points[:, 0], *curve.T) == pytest.approx(points[:, 1])


@pytest.mark.parametrize("wall", Wall)
@pytest.mark.parametrize("seed", range(5))
def test_an_edge_in_the_picture_lies_on_its_row_of_the_strip(seed, wall):
    rng = np.random.default_rng(seed)
    spacing, slope = tuple(rng.uniform(0.04, 0.12, 2)), rng.uniform(-0.4, 0.4)
    edge = np.column_stack([np.arange(300.0), 200 + slope * (np.arange(300) - 150)])
    picture = (
        (200 * np.clip(wall.direction * (np.arange(400)[:, None] - edge[:, 1]) / 3 + 0.5, 0, 1))
        .round()
        .astype(np.uint8)
    )
    strip = cut_strip(picture, edge[60:240] + np.array([0, rng.uniform(-5, 5)]), spacing, wall)
    middle = len(strip.x_px) // 2
    row = ROWS - 0.5 - strip.pixels[:, middle].sum() / 200
    assert row == pytest.approx(strip.to_rows(edge)[middle], abs=0.1)
    x, y = strip.to_picture(np.full(len(strip.x_px), row))[middle]
    assert y == pytest.approx(np.interp(x, *edge.T), abs=0.15)
