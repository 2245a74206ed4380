"""The shipped shin2016 set through the whole pipeline."""

from dataclasses import replace

import numpy as np
import pytest

from CIMTAnalysisLib.clip import Clip, read_clip
from CIMTAnalysisLib.pipeline import Analyzer, Corrections, Interface, Landmark, Options, Pin, analyze
from CIMTAnalysisLib.simulation import simulate_clip
from CIMTAnalysisLib.simulation.ecg import formula_ecg
from CIMTAnalysisLib.simulation.ecg_overlay import EcgStyle, Marker, Motion, draw_ecg
from CIMTAnalysisLib.simulation.negatives import Negative, simulate_negative
from CIMTAnalysisLib.stages.models import load_models

SET = "shin2016"
SPACING_MM = 0.06


def under_ecg(simulated, style):
    clip = replace(simulated.clip, frames=simulated.clip.frames.copy())
    ecg = formula_ecg(clip.frame_times_s[list(simulated.euf_indices)], clip.frame_times_s[-1])
    draw_ecg(clip.frames, clip.frame_times_s, ecg, style)
    return clip


@pytest.fixture(scope="module")
def simulated():
    anatomy = {"imt_mm": 0.7, "bulb_side": -1, "bulb_share": 0.3, "vein": True, "depth": 0.56}
    return simulate_clip(7, 50, (640, 560), ecg=False, heart_rate_bpm=72, **anatomy)


@pytest.fixture(scope="module")
def still(simulated):
    return replace(simulated.clip, frames=simulated.clip.frames[:1], frame_times_s=None)


@pytest.fixture(scope="module")
def analyzer(still):
    return Analyzer(still, Options(models=SET))


def test_a_black_cursor_clip_gives_its_beats_bulb_and_thickness_but_no_diameter(simulated):
    clip = under_ecg(simulated, EcgStyle(Motion.STILL, Marker.BLACK, marker_width_px=6))
    result = analyze(clip, models=SET, every_frame=True)
    assert (result.status, result.frame_source, result.roi_source) == ("measured", "ecg_trace", "bulb")
    assert [frame.index for frame in result.frames] == pytest.approx(simulated.euf_indices, abs=1)
    for frame in result.frames:
        assert frame.bulb_px == pytest.approx(simulated.wall(frame.index).bulb_px, abs=3 / SPACING_MM)
        assert frame.imt_vertical_mm == pytest.approx(simulated.imt_mm(frame.index, frame.roi_px[::2]), abs=0.06)
    assert result.lumen_diameter_mm is result.distension_mm is None
    assert (result.diameter_status, result.diameter_reason_codes) == ("refused", ("far_wall_only",))


def test_another_scanners_cursor_leaves_the_phase_unknown(simulated):
    result = analyze(under_ecg(simulated, EcgStyle()), models=SET)
    assert (result.status, result.frame_source) == ("review", "none")


def test_equation_1_places_the_rois_centre(still, analyzer):
    artery = load_models(SET).method.find_artery(still.frames[0], still.regions[0])
    assert np.mean(analyzer.run().frames[0].roi_px[::2]) == pytest.approx(artery.roi_x_px, abs=1)


def test_other_protocols_columns_and_corrections_overrule_it(still, analyzer):
    assert analyze(still, models=SET, protocol="2:6").offset_mm == pytest.approx(2, abs=0.05)
    assert analyze(still, models=SET, columns=(350, 450)).frames[0].roi_px[::2] == (350, 450)
    x, y = analyzer.run().frames[0].bulb_px
    assert analyzer.run(Corrections(bulb=Landmark(0, (x + 40, y)))).offset_mm == pytest.approx(5, abs=0.05)
    x, y = analyzer.run().frames[0].li_px[20]
    pinned = analyzer.run(Corrections(pins=(Pin(0, Interface.LI, (x, y - 4)),)))
    assert pinned.frames[0].li_px[20] == pytest.approx((x, y - 4))


@pytest.mark.parametrize("factor", [0.5, 1.8])
def test_a_wrong_spacing_is_never_measured(still, factor):
    assert analyze(Clip(still.frames), SPACING_MM * factor, models=SET).status != "measured"


@pytest.mark.parametrize("kind", Negative)
def test_a_picture_without_a_carotid_is_never_measured(kind):
    picture = simulate_negative(np.random.default_rng(5), kind)
    assert analyze(Clip(picture[None]), SPACING_MM, models=SET).status != "measured"


def test_real_transverse_views_and_a_limb_are_never_measured(data):
    for path in [*data.glob("views/transverse-*"), data / "dicom" / "ybr422-linear-probe.dcm"]:
        assert analyze(Clip(read_clip(path).frames), SPACING_MM, models=SET).status != "measured", path.name


@pytest.mark.parametrize("name", ["ecg-loops/hp-1.dcm", "dicom/jpegls-frozen-ecg.dcm"])
def test_a_white_cursor_and_a_frozen_trace_mark_no_frame(data, name):
    assert Analyzer(read_clip(data / name), Options(models=SET)).select_frames().indices == ()
