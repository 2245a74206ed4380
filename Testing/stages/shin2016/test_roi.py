import numpy as np
import pytest

from CIMTAnalysisLib.clip import Region
from CIMTAnalysisLib.stages.shin2016 import roi
from CIMTAnalysisLib.stages.shin2016.artery import locate, lumen_height_mm


def blank_maps():
    """One millimetre a pixel."""
    return roi.LocationMaps(*np.zeros((2, 30, 60)), np.stack(np.meshgrid(np.arange(60.0), np.arange(30.0)), -1))


@pytest.fixture
def maps():
    """A bulb at (10, 20), a long-tailed ROI beside it, a larger false ROI above, and a speck of false bulb."""
    maps = blank_maps()
    maps.bulb[19:22, 9:12] = maps.bulb[3, 50] = 1
    maps.roi[20, 15:45] = np.linspace(1, 0.6, 30)
    maps.roi[4:7, 30:45] = 0.9
    return maps


def test_the_bulb_is_the_centroid_of_its_largest_component(maps):
    assert roi.locate_bulb(maps) == pytest.approx([10, 20])


def test_the_unconstrained_roi_is_the_centre_of_the_largest_component_wherever_it_lies(maps):
    assert roi.locate_unconstrained(maps) == pytest.approx([37, 5])


@pytest.mark.parametrize("radius_mm", [10, 16])
def test_the_constrained_roi_is_equation_1(maps, radius_mm):
    inside = [x for x in range(15, 45) if abs(x - 10) < radius_mm]
    expected = sum(maps.roi[20, x] * x for x in inside) / sum(maps.roi[20, x] for x in inside)
    assert roi.locate_constrained(maps, np.array([10, 20]), radius_mm) == pytest.approx([expected, 20])


def test_empty_maps_give_no_place():
    assert locate(blank_maps(), 16) == (None, None)


def test_a_bulb_with_wall_on_both_sides_is_not_believed():
    maps = blank_maps()
    maps.roi[19:22, 5:55], maps.bulb[22:25, 29:32] = 0.9, 1
    bulb_mm, centre_mm = locate(maps, 16)
    assert bulb_mm is None and centre_mm == pytest.approx([29.5, 20])


@pytest.mark.parametrize("spacing_mm", [(0.06, 0.06), (0.1, 0.04)])
def test_a_patch_of_the_overview_spans_18_mm_each_way(spacing_mm):
    overview = roi.make_overview(np.zeros((600, 800), np.uint8), Region(100, 50, 700, 550, spacing_mm), 18)
    steps_px = np.diff(overview.x_px).mean(), np.diff(overview.y_px).mean()
    assert 35 * np.multiply(steps_px, spacing_mm) == pytest.approx([18, 18], rel=0.015)
    assert (overview.x_px.mean(), overview.y_px.mean()) == pytest.approx((399.5, 299.5))


def test_the_rough_diameter_reaches_the_first_bright_layer_above_the_lumen():
    picture = np.full((200, 200), 90, np.uint8)
    picture[80:150], picture[10:60] = 10, 5
    far_px = np.array([[20.0, 150], [180, 150]])
    assert lumen_height_mm(picture, far_px, Region(0, 0, 200, 200, (0.1, 0.1))) == pytest.approx(7, abs=0.2)
