from dataclasses import replace

import numpy as np
import pytest

from CIMTAnalysisLib.simulation import Anatomy, Scanner
from CIMTAnalysisLib.simulation.anatomy import build_walls
from CIMTAnalysisLib.simulation.still import simulate_still

X_MM = np.arange(0.05, 40, 0.1)
FORKED = Anatomy(bulb_side=-1, bulb_share=0.6, bulb_length_mm=10, bulb_imt_mm=1.3, near_imt_mm=0.8, eca_side=-1)


def test_the_interfaces_of_any_carotid_stay_in_order():
    for seed in range(150):
        rng = np.random.default_rng(seed)
        walls = build_walls(Anatomy.random_carotid(rng), X_MM, 30, rng)
        for branch in filter(None, (walls, walls.eca)):
            assert np.diff([branch.near_ma, branch.near_li, branch.ma], axis=0).min() > 0
            assert (branch.li < branch.ma).all()


@pytest.mark.parametrize("eca_side", [-1, 1])
def test_the_ica_is_the_wider_branch_and_the_divider_starts_at_the_end_of_the_bulb(eca_side):
    for seed in range(30):
        walls = build_walls(replace(FORKED, eca_side=eca_side), X_MM, 30, np.random.default_rng(seed))
        past = np.isfinite(walls.divider)
        assert X_MM[past].max() == pytest.approx(walls.bulb_x_mm - 10, abs=0.11)
        assert (walls.ma - walls.near_ma)[past].mean() > (walls.eca.ma - walls.eca.near_ma)[past].mean()
        assert ((walls.eca.ma - walls.ma)[past] * eca_side > 0).all()


def test_both_branches_are_dark_and_the_divider_between_them_is_bright():
    (picture,), truth = simulate_still(np.random.default_rng(2), FORKED, [Scanner(looks=4)], (400, 300), (0.1, 0.1))
    x, tip_y = np.round(truth.bulb_end_px).astype(int)
    column = picture[:, x - 45 : x - 35].mean(axis=1)
    roof, floor = (round(curve[x - 40, 1]) for curve in (truth.near_ma_px, truth.li_px))
    bulb = picture[tip_y - 5 : tip_y + 5, x + 15 : x + 25].mean()
    ica, eca = column[roof:floor].min(), column[roof - 50 : roof - 10].min()
    assert column[roof - 6 : roof].max() > 2 * max(bulb, ica, eca)


@pytest.mark.parametrize("scanner", [Scanner(looks=4), Scanner(rise_mm=0.08, tail_mm=0.13, looks=4)])
def test_the_near_walls_echoes_end_at_its_trailing_edges(scanner):
    anatomy, spacing_mm = Anatomy(imt_mm=1.0, bulb_side=0), (0.1, 0.04)
    (picture,), truth = simulate_still(np.random.default_rng(4), anatomy, [scanner], (200, 400), spacing_mm)
    truth, offsets = truth.at_trailing_edges(scanner, spacing_mm), np.arange(-7, 7.01, 0.25)
    for curve in (truth.near_li_px, truth.near_ma_px):
        profile = np.mean([np.interp(y + offsets, np.arange(400), picture[:, round(x)]) for x, y in curve], axis=0)
        fall = np.maximum(-np.gradient(profile), 0) ** 4
        assert abs(0.04 * np.average(offsets, weights=fall)) < 0.45 * scanner.echo_mm
