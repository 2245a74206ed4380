"""Real scanners' files through the logic class."""

import numpy as np
import pytest
import slicer
from pipeline.test_real_data import real_cine  # noqa: F401
from support.slicer_host import nodes

from CIMTAnalysisLib import analyze
from CIMTAnalysisLib.clip import read_clip
from CIMTAnalysisLib.pipeline import FrameSource, Status


def test_a_real_two_region_cine_gives_the_commands_frames_and_thickness_however_it_is_loaded(logic, real_cine):  # noqa: F811
    path, r_frames, _picture = real_cine
    clip = read_clip(path)
    slicer.dicomDatabase.files["1.2.3"] = path
    from_dicom_module = nodes.add_sequence(map(clip.colour, range(clip.frame_count)), uid="1.2.3")
    command = analyze(clip)

    opened, recovered = logic.analyze(logic.open_clip(path)), logic.analyze(from_dicom_module)

    assert opened.frames == command.frames
    assert (recovered.status, recovered.frame_source) == (Status.MEASURED, FrameSource.ECG_TRACE)
    assert all(np.abs(r_frames - frame.index).min() <= 1 for frame in recovered.frames)
    assert recovered.imt_mean_mm == pytest.approx(command.imt_mean_mm, abs=0.002)


def test_every_scanners_file_opens_with_all_its_frames_and_its_spacing(logic, data):
    for path in sorted(data.glob("dicom/*")):
        clip, node = read_clip(path), logic.open_clip(path)
        analysis = logic.analysis(node)
        assert analysis.image.shape == (clip.frame_count, *clip.size_px), path.name
        assert (analysis.calibration and analysis.calibration.spacing_mm) == clip.spacing_mm, path.name
        logic.remove_clip(node)
