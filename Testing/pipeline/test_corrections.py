from dataclasses import replace

import numpy as np
import pytest

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.pipeline import Analyzer, Corrections, Interface, Landmark, Options, Pin, Roi, Tracing
from CIMTAnalysisLib.simulation import sample_clip
from CIMTAnalysisLib.stages.models import ModelSet


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer(sample_clip().clip)


@pytest.fixture(scope="module")
def automatic(analyzer):
    return analyzer.run()


def test_a_pin_changes_its_own_frame_and_keeps_the_automatic_value(analyzer, automatic, monkeypatch):
    monkeypatch.setattr(ModelSet, "run", None)  # no network may run again
    first = automatic.frames[0]
    x, y = first.li_px[20]
    result = analyzer.run(Corrections(pins=(Pin(first.index, Interface.LI, (x, round(y - 4, 3))),)))
    assert (x, round(y - 4, 3)) in result.frames[0].li_px
    assert result.frames[0].imt_mean_mm > first.imt_mean_mm + 0.02
    assert result.frames[1:] == automatic.frames[1:]
    assert (result.corrected, result.automatic_imt_mean_mm) == (True, automatic.imt_mean_mm)


def test_the_roi_follows_the_bulb(analyzer, automatic):
    first = automatic.frames[0]
    result = analyzer.run(Corrections(bulb=Landmark(first.index, (first.bulb_px[0] + 40, first.bulb_px[1]))))
    for before, after in zip(automatic.frames, result.frames, strict=True):
        assert after.roi_px[0] - before.roi_px[0] == pytest.approx(40, abs=2)


def test_removing_the_bulb_leaves_the_clearest_stretch(analyzer):
    result = analyzer.run(Corrections(bulb=Landmark(0, None)))
    assert (result.roi_source, result.on_protocol) == ("best_segment", False)


def test_moving_one_frame_leaves_the_others_alone(analyzer, automatic):
    first, *others = (frame.index for frame in automatic.frames)
    result = analyzer.run(Corrections(frames=(first + 1, *others)))
    assert (result.frame_source, result.frames[0].index) == ("user", first + 1)
    assert result.frames[1:] == automatic.frames[1:]


def test_a_moved_roi_is_traced_and_is_off_protocol(analyzer, automatic):
    first = automatic.frames[0]
    box = tuple(np.add(first.roi_px, (80, 0, 60, 0)))
    result = analyzer.run(Corrections(roi=Roi(first.index, box)))
    assert (result.frames[0].li_px[0][0], result.frames[0].li_px[-1][0]) == pytest.approx((box[0], box[2]))
    assert (result.roi_source, result.on_protocol) == ("user", False)
    assert result.imt_mean_mm == pytest.approx(0.65, abs=0.06)


def test_a_box_finds_the_wall_in_a_picture_that_is_refused(analyzer, automatic):
    first = automatic.frames[0]
    left, top, right, bottom = map(round, first.roi_px)
    picture = np.zeros_like(analyzer.clip.frames[:1])
    window = np.s_[top:bottom, left:right]
    picture[0][window] = analyzer.clip.frames[first.index][window]
    cut_out = Analyzer(Clip(picture), Options(spacing_mm=(0.06, 0.06)))
    assert cut_out.run().status == "refused"
    result = cut_out.run(Corrections(roi=Roi(0, first.roi_px)))
    assert result.imt_mean_mm == pytest.approx(first.imt_mean_mm, abs=0.03)


def test_a_tracing_is_measured_as_drawn():
    blank = Analyzer(Clip(np.zeros((1, 200, 300), np.uint8)), Options(spacing_mm=(0.1, 0.05)))
    tracing = Tracing(0, ((150, 100), (20, 100)), ((30, 114), (140, 114)))
    result = blank.run(Corrections(tracings=(tracing,)))
    assert (result.imt_mean_mm, result.length_mm) == (0.7, 11)
    assert blank.run(Corrections(tracings=(replace(tracing, ma_px=()),))).reason_codes == ("short_tracing",)


def test_a_cancelled_run_can_be_repeated(analyzer, automatic):
    def cancel(fraction):
        if fraction > 0.4:
            raise InterruptedError

    fresh = Analyzer(analyzer.clip)
    with pytest.raises(InterruptedError):
        fresh.run(progress=cancel)
    assert fresh.run() == automatic
