import numpy as np
import pytest

from CIMTAnalysisLib.stages.default.artery import find_origin
from CIMTAnalysisLib.stages.roi.placement import Departure, WallProfile, clearest, from_bulb
from CIMTAnalysisLib.stages.roi.plaque import PlaqueEvidence, plaque_mask, plaque_points

ALONG = np.arange(0, 40.01, 0.2)
SEEN = np.ones(len(ALONG), bool)


def within(start, end):
    return (start <= ALONG) & (end >= ALONG)


def wall(plaque=(-2, -1), hidden=(-2, -1)):
    return WallProfile(ALONG, np.where(within(*hidden), 0.0, 0.9), within(*plaque), in_bulb=0 * ALONG, in_ica=0 * ALONG)


def ends(span):
    return pytest.approx((span.start_mm, span.end_mm), abs=0.31)


def test_the_roi_lies_on_the_common_carotid_side_of_the_bulb():
    assert ends(from_bulb(wall(), 10, -1, 5, 10, True)) == (15, 25)
    assert ends(from_bulb(wall(), 30, 1, 5, 10, True)) == (15, 25)


def test_only_a_plaque_free_protocol_moves_past_plaque():
    moved = from_bulb(wall(plaque=(14, 19)), 10, -1, 5, 10, True)
    assert (ends(moved), moved.departure) == ((19, 29), Departure.PLAQUE)
    assert ends(from_bulb(wall(plaque=(14, 19)), 10, -1, 0, 10, False)) == (10, 20)


def test_the_roi_stays_when_no_stretch_is_free_of_plaque():
    assert ends(from_bulb(wall(plaque=(20, 33)), 10, -1, 5, 10, True)) == (15, 25)


def test_at_the_edge_the_roi_shrinks_then_moves_then_gives_up():
    assert ends(from_bulb(wall(), 28, -1, 5, 10, True)) == (33, 40)
    assert ends(from_bulb(wall(), 7, 1, 5, 10, True)) == (0, 5)
    assert from_bulb(wall(), 37, -1, 5, 10, True) is None


def test_the_clearest_stretch_avoids_shadow_and_plaque():
    span = clearest(wall(plaque=(22, 27), hidden=(12, 20)), 10, True)
    assert span.end_mm <= 12.1 or span.start_mm >= 27


@pytest.mark.parametrize(
    ("ordinary_mm", "bump_mm", "expected"),
    [(0.6, 0.2, False), (0.6, 0.35, True), (1.1, 0.3, False), (1.1, 0.52, True), (1.3, 0.25, True), (1.6, 0, True)],
)
def test_plaque_follows_the_mannheim_definition(ordinary_mm, bump_mm, expected):
    mask = plaque_mask(ALONG, ordinary_mm + bump_mm * within(18, 22), SEEN)
    assert mask[100] == expected
    assert mask[0] == (ordinary_mm > 1.5)


@pytest.mark.parametrize(
    ("bump_mm", "visible", "clarity", "mapped_mm", "expected"),
    [
        pytest.param(0.8, 1, 0.9, 0, True, id="clear curves are enough"),
        pytest.param(0.8, 1, 0.5, 0, False, id="noise in the lumen"),
        pytest.param(0.8, 1, 0.5, 0.6, True, id="unclear curves that the survey bears out"),
        pytest.param(0, 0, 0, 1.2, True, id="calcium hides the interfaces"),
        pytest.param(0, 1, 0.9, 1.2, True, id="the curves run under it"),
        pytest.param(0, 1, 0.95, 1.2, False, id="sure curves overrule the map"),
        pytest.param(0.8, 0, 0, 0.6, False, id="a shadow"),
    ],
)
def test_curves_and_survey_decide_on_plaque_together(bump_mm, visible, clarity, mapped_mm, expected):
    here = within(18, 22)
    wall = PlaqueEvidence(
        0.6 + bump_mm * here, np.where(here, visible, 1), np.where(here, clarity, 0.9), mapped_mm * here
    )
    assert np.array_equal(plaque_points(ALONG, wall), here & expected)


def test_an_evenly_thickened_wall_is_not_plaque_whatever_the_survey_sees():
    assert not plaque_points(ALONG, PlaqueEvidence(*np.outer([1.3, 1, 0.9, 1.1], SEEN))).any()


def test_an_unseen_bump_is_not_plaque():
    assert not plaque_mask(ALONG, 0.6 + within(18, 22), ~within(17, 23)).any()


def test_an_origin_needs_both_bulb_and_artery_in_view():
    x = np.arange(60.0)
    assert find_origin(x, np.where(x < 20, 0.95, 0.05)) == (pytest.approx(19.5), -1)
    assert find_origin(x, np.where(x > 39, 0.95, 0.05)) == (pytest.approx(39.5), 1)
    for doubtful in (np.full(60, 0.1), np.full(60, 0.95), np.where(x < 20, 0.8, 0.1)):
        assert find_origin(x, doubtful) == (None, 0)
