import json

import cv2
import numpy as np
import pytest
from support.dicom_writer import write_dicom

import CIMTAnalysisLib as cimt
from CIMTAnalysisLib.cli import main
from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.evaluation.cubs import read_cubs
from CIMTAnalysisLib.simulation import WallTruth
from CIMTAnalysisLib.simulation.ecg import mitbih_ecg, mitbih_records
from CIMTAnalysisLib.simulation.ecg_overlay import EcgStyle, draw_ecg
from CIMTAnalysisLib.simulation.motion import animate, pulse_wave
from CIMTAnalysisLib.training.examples import read_labels


@pytest.mark.parametrize("spacing_mm", [None, 0.06])
def test_other_organs_and_transverse_views_are_refused(data, spacing_mm):
    files = [*data.glob("dicom/*"), *data.glob("ecg-loops/*.dcm"), *data.glob("views/transverse*")]
    assert len(files) == 18
    assert [file.name for file in files if cimt.analyze(file, spacing_mm).status != "refused"] == []


def test_the_carotid_loop_gives_three_agreeing_beats(data):
    result = cimt.analyze(data / "loops" / "carotid", 0.05)
    assert (result.status, result.frame_source) == ("measured", "wall_motion")
    assert [frame.index for frame in result.frames] == pytest.approx([5, 38, 71], abs=2)
    assert result.imt_beat_sd_mm < 0.025
    # Haze hides the near intima on two of the frames. Any diameter that is given must match the followed beats'.
    followed_mm = cimt.analyze(data / "loops" / "carotid", 0.05, every_frame=True).lumen_diameter_mm
    given_mm = [frame.lumen_diameter_mm for frame in result.frames if frame.lumen_diameter_mm]
    assert given_mm and np.abs(np.subtract(given_mm, followed_mm)).max() < 0.08
    assert result.diameter_status == "measured"


def test_every_traced_carotid_is_found_on_its_traced_wall(data):
    for picture in read_cubs(data / "cyprus").pictures:
        if picture.artery == "carotid":
            wall = picture.reference
            found = np.array(cimt.analyze(picture.path, picture.spacing_mm, columns=wall.columns_px).frames[0].ma_px)
            assert np.median(np.abs(found - wall.at(found[:, 0]).ma_px)[:, 1]) * picture.spacing_mm[1] < 0.3, picture.id


def test_the_real_loop_and_views_are_told_from_their_upside_down_copies(data):
    """No network was trained on these scanners."""
    for path, spacing_mm in [(data / "loops" / "carotid", 0.05), *((path, 0.06) for path in data.glob("views/long*"))]:
        picture = cimt.read_clip(path).frames[:1]
        upright, inverted = (cimt.analyze(Clip(frames), spacing_mm) for frames in (picture, picture[:, ::-1].copy()))
        assert "upside_down" not in upright.reason_codes, path.name
        assert inverted.status == "refused" or "upside_down" in inverted.reason_codes, path.name


@pytest.fixture(scope="module")
def real_cine(data, tmp_path_factory):
    """A real still that pulses under a real ECG, saved as a scanner would; its R-peaks and the still's own IMT."""
    picture = next(picture for picture in read_cubs(data / "cyprus").pictures if picture.id == "AAAGF")
    still = cimt.read_clip(picture.path).frames[0]
    far, near = (np.array(read_labels("cyprus")["AAAGF"][side], float) for side in ("far", "near"))
    times_s = np.arange(80) / 30
    ecg = mitbih_ecg(data / "mitbih", mitbih_records(data / "mitbih", held_out=True)[0], 20.2, times_s[-1])
    widening_px = 8 * pulse_wave(times_s, ecg.all_r_times_s)
    moving = animate([still], WallTruth(far, far, near, near), widening_px, np.zeros((80, 2)), np.random.default_rng(0))
    rgb = np.array([cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB) for frame in moving])
    draw_ecg(rgb, times_s, ecg, EcgStyle())
    path = tmp_path_factory.mktemp("cine") / "cine.dcm"
    regions = {"tissue_px": (100, 50, 720, 490), "ecg_px": (60, 500, 710, 570)}
    write_dicom(path, rgb, picture.spacing_mm, frame_rate_hz=30, jpeg_quality=90, **regions)
    return path, np.round(ecg.r_times_s * 30), picture


def test_a_real_still_under_a_real_ecg_gives_the_right_frames_and_thickness(real_cine, capsys):
    path, r_frames, picture = real_cine
    assert main(["analyze", str(path), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["status"], result["frame_source"], len(result["frames"])) == ("measured", "ecg_trace", 3)
    assert all(np.abs(r_frames - frame["index"]).min() <= 1 for frame in result["frames"])
    left, _, right, _ = result["frames"][0]["roi_px"]
    at_rest = cimt.analyze(picture.path, picture.spacing_mm, columns=(left, right))
    assert result["imt_mean_mm"] == pytest.approx(at_rest.imt_mean_mm, abs=0.02)
