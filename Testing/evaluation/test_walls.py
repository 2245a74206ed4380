import numpy as np
import pytest
from scipy.spatial.distance import directed_hausdorff
from support.traced_folder import level

from CIMTAnalysisLib.evaluation.walls import WallCurves, compare_walls
from CIMTAnalysisLib.geometry import at_columns

SPACING_MM = (0.05, 0.05)


def sloping(y, left, right, thickness=12, rise=0.3):
    x = np.array([left, right], float)
    return WallCurves(*(np.column_stack([x, y + depth + rise * x]) for depth in (0, thickness)))


def test_walls_are_compared_only_where_both_are_traced():
    thickening = WallCurves(level(50, 0, 400), np.array([[0, 99], [199, 99], [200, 64], [400, 64.0]]))
    values = compare_walls(WallCurves(level(51, 200, 900), level(61, 200, 900)), thickening, (0.1, 0.05))
    assert values == pytest.approx(
        {"imt_mm": 0.5, "reference_mm": 0.7, "compared_mm": 20, "right_wall": True}
        | {f"li_{kind}_um": 50 for kind in ("vertical", "polyline", "hausdorff")}
        | {f"ma_{kind}_um": 150 for kind in ("vertical", "polyline", "hausdorff")}
    )


def test_on_a_tilted_wall_polyline_distances_are_square_to_it():
    values = compare_walls(sloping(52, 0, 400), sloping(50, 0, 400), SPACING_MM)
    cosine = 1 / np.hypot(1, 0.3)
    assert values["li_vertical_um"] == pytest.approx(100)
    assert values["li_polyline_um"] == pytest.approx(100 * cosine, rel=1e-3)
    assert values["imt_mm"] == pytest.approx(0.6 * cosine, rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_hausdorff_distance_matches_scipy_on_dense_curves(seed):
    curves = [np.column_stack([np.arange(0, 101, 10), y]) for y in np.random.default_rng(seed).normal(50, 2, (2, 11))]
    values = compare_walls(*(WallCurves(curve, curve + np.array([0, 12])) for curve in curves), SPACING_MM)
    first, second = (at_columns(curve, np.linspace(0, 100, 2001)) * 50 for curve in curves)
    expected = max(directed_hausdorff(first, second)[0], directed_hausdorff(second, first)[0])
    assert values["li_hausdorff_um"] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(("y", "right"), [(55, True), (-70, False), (130, False)])
@pytest.mark.parametrize("columns", [(300, 500), (0, 150), (600, 800)])
def test_the_wall_is_told_from_others_also_beyond_the_tracing(y, right, columns):
    values = compare_walls(sloping(y, *columns), sloping(50, 250, 450), SPACING_MM)
    assert values["right_wall"] is right
    assert ("imt_mm" in values) == (columns == (300, 500))
