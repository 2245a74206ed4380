import numpy as np
import pytest

import CIMTAnalysisLib as cimt
from CIMTAnalysisLib.pipeline import Corrections, Outline
from CIMTAnalysisLib.simulation import simulate_clip

SPACING = 0.06


@pytest.fixture(scope="module")
def simulated():
    return simulate_clip(11, 1, imt_mm=0.7, plaque=True, bulb_side=0, tilt_deg=12, sag_mm=0)


@pytest.fixture(scope="module")
def analyzer(simulated):
    return cimt.Analyzer(simulated.clip)


def outlined(*polygons):
    return Corrections(plaques=tuple(Outline(0, tuple(map(tuple, polygon))) for polygon in polygons))


def test_a_plaque_is_outlined_out_to_where_the_wall_is_normal(simulated, analyzer):
    result, truth = analyzer.run(), simulated.wall(0)
    (plaque,), x_px = result.plaques, truth.ma_px[:, 0]
    height_mm = (truth.ma_px - truth.li_px)[:, 1] * SPACING
    around = (height_mm > np.median(height_mm) + 0.1) & (np.abs(x_px - x_px[height_mm.argmax()]) < 150)
    assert plaque.columns_px == pytest.approx(x_px[around][[0, -1]], abs=1 / SPACING)
    assert plaque.area_mm2 == result.plaque_area_mm2 == pytest.approx(height_mm[around].sum() * SPACING, rel=0.15)
    assert 3 < len(plaque.outline_px) <= 40 and 0 < plaque.gsm < 190
    assert analyzer.for_site("cca", "near").run().plaques[0].outline_px == plaque.outline_px


@pytest.mark.parametrize("seed", range(5))
def test_a_rectangle_on_a_tilted_wall_has_its_own_thickness_and_area(simulated, analyzer, seed):
    rng = np.random.default_rng(seed)
    length_mm, thickness_mm, left_px = rng.uniform(4, 7), rng.uniform(1.2, 2.5), rng.uniform(120, 170)
    start, end = (np.array([x, np.interp(x, *simulated.wall(0).ma_px.T)]) for x in (left_px, left_px + 100))
    along = (end - start) / np.linalg.norm(end - start) / SPACING
    corners = start + np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) @ [
        along * length_mm,
        along[::-1] * (1, -1) * thickness_mm,
    ]
    (plaque,) = analyzer.run(outlined(np.roll(corners[:: rng.choice([-1, 1])], seed, axis=0))).plaques
    assert (plaque.wall, plaque.area_mm2) == ("far", pytest.approx(length_mm * thickness_mm, rel=0.01))
    assert plaque.thickness_mm == pytest.approx(thickness_mm, rel=0.03)
    assert length_mm - 0.1 < plaque.length_mm < length_mm + 0.25 * thickness_mm


def test_the_grey_scale_median_does_not_depend_on_gain_or_offset(simulated, analyzer):
    (plaque,) = analyzer.run().plaques
    dim = cimt.Clip((simulated.clip.frames * 0.6 + 25).astype(np.uint8), regions=simulated.clip.regions)
    assert cimt.Analyzer(dim).run(outlined(plaque.outline_px)).plaques[0].gsm == pytest.approx(plaque.gsm, abs=4)


def test_the_reader_can_delete_keep_and_add_plaques(simulated, analyzer):
    (plaque,) = analyzer.run().plaques
    deleted = analyzer.run(Corrections(plaques=()))
    assert (deleted.plaques, deleted.plaque_area_mm2, deleted.corrected) == ((), 0, True)

    box_px = (*np.min(plaque.outline_px, axis=0) - 3, *np.max(plaque.outline_px, axis=0) + 3)
    (boxed,) = analyzer.run(Corrections(plaques=(analyzer.outline_in_box(0, box_px),))).plaques
    assert (boxed.area_mm2, boxed.thickness_mm) == pytest.approx((plaque.area_mm2, plaque.thickness_mm), rel=0.1)

    x_px, y_px = simulated.wall(0).near_li_px[120]
    in_lumen = analyzer.outline_in_box(0, (x_px, y_px + 10, x_px + 50, y_px + 30))
    kept, added = analyzer.run(Corrections(plaques=(Outline(0, plaque.outline_px), in_lumen))).plaques
    assert kept == plaque
    assert (added.wall, added.area_mm2) == ("near", pytest.approx(np.pi * 25 * 10 * SPACING**2, rel=0.06))


def test_an_outline_of_two_points_is_refused(analyzer):
    assert analyzer.run(outlined([(100, 300), (150, 300)])).reason_codes == ("bad_outline",)
