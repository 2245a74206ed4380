"""Files with the quirks of real exports give the result of the clean picture that they were made from."""

import shutil
from dataclasses import replace

import cv2
import pytest

from CIMTAnalysisLib import CimtError, Status, analyze, read_clip
from CIMTAnalysisLib.clip import Region

STILLS = [
    "flow-box-overhangs.dcm",
    "spacing-like-400-dpi.dcm",
    "centimetres.nrrd",
    "detached/still.mhd",
    "rgb-tag-no-marker.dcm",
    "lossless-ybr-tagged-rgb.dcm",
    "ybr-partial.dcm",
    "excess-padding.dcm",
]
LOOPS = {
    "one-more-frame.dcm": None,
    "h264.dcm": None,
    "fragmented-first-in-moov.mp4": 0.05,
    "scanner.wmv": 0.05,
    "av1.mp4": 0.05,
    "anamorphic-rotated.mp4": (0.06667, 0.05),
}
# Most are compressed or resampled copies. A fifth of a pixel allows for that.
TOLERANCE_MM = 0.012


@pytest.fixture(scope="module")
def still(data):
    return analyze(data / "cyprus/images/AAAAA.tiff", spacing_mm=0.060241)


@pytest.fixture(scope="module")
def loop(data):
    return analyze(data / "loops/carotid", spacing_mm=0.05, frame_rate_hz=30)


@pytest.mark.parametrize("name", STILLS)
def test_a_still_gives_the_clean_pictures_thickness(data, still, tmp_path, name):
    folder = shutil.copytree(data / "field/detached", tmp_path / "étude/detached").parent
    result = analyze((folder if "/" in name else data / "field") / name)
    assert (result.status, result.imt_mean_mm) == (Status.MEASURED, pytest.approx(still.imt_mean_mm, abs=TOLERANCE_MM))


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_gives_the_clean_loops_frames_and_thickness(data, loop, name):
    if name == "av1.mp4" and cv2.__version__.startswith(("4.11.", "4.12.", "4.13.", "5.0.")):
        with pytest.raises(CimtError, match="upgrade opencv"):  # These Linux wheels have no AV1 decoder.
            read_clip(data / "field" / name)
        return
    clip = read_clip(data / "field" / name)
    result = analyze(clip, spacing_mm=LOOPS[name])
    assert (clip.frame_count, clip.frame_rate_hz) == (100, pytest.approx(30, abs=0.01))
    assert (result.status, result.imt_mean_mm) == (Status.MEASURED, pytest.approx(loop.imt_mean_mm, abs=TOLERANCE_MM))
    assert [frame.index for frame in result.frames] == pytest.approx([frame.index for frame in loop.frames], abs=1)


def test_a_zoom_inset_is_measured_as_that_part_of_the_clean_picture_is(data):
    clean = read_clip(data / "cyprus/images/AAAAA.tiff")
    expected = analyze(replace(clean, regions=(Region(60, 70, 721, 541, (0.060241, 0.060241)),)))
    result = analyze(data / "field/zoom-inset.dcm")
    assert (result.status, result.imt_mean_mm) == (Status.MEASURED, pytest.approx(expected.imt_mean_mm, abs=1e-4))


def test_an_enlarged_picture_is_not_measured(data):
    result = analyze(data / "field/enlarged-after-calibration.dcm")
    assert result.status is not Status.MEASURED
    assert any("enlarged after the scan" in reason for reason in result.reasons)


def test_the_plus_recordings_give_their_rate_and_spacing(data):
    assert read_clip(data / "field/timestamps.igs.mha").frame_rate_hz == pytest.approx(30, abs=0.01)
    assert read_clip(data / "field/frame-spacing.igs.mha").spacing_mm == (0.05, 0.05)
