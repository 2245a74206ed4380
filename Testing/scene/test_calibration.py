"""Where the millimetres of a node come from."""

from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
import SimpleITK
import slicer
import vtk
from support.dicom_writer import write_clip, write_dicom
from support.slicer_host import core, nodes

from CIMTAnalysisLib import analyze
from CIMTAnalysisLib.clip import read_clip
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import FrameSource, Status
from CIMTAnalysisLib.scene.clips.calibration import CalibrationSource

TWO_REGIONS = {"tissue_px": (72, 39, 669, 487), "ecg_px": (0, 490, 720, 560)}


def test_a_two_region_cine_from_the_dicom_module_gets_its_calibration_back(logic, sample, short, tmp_path):
    clip = replace(short, colour=sample.clip.colour)
    path = write_clip(tmp_path / "cine", clip, frame_rate_hz=30, r_wave_frames=(1, 5), **TWO_REGIONS)
    slicer.dicomDatabase.files["1.2.3"] = path
    sequence = nodes.add_sequence(list(map(read_clip(path).colour, range(clip.frame_count))), uid="1.2.3")

    result, command = logic.analyze(sequence), analyze(path)

    assert logic.analysis(sequence).calibration.source is CalibrationSource.FILE
    assert (result.spacing_mm, result.frame_rate_hz) == (command.spacing_mm, command.frame_rate_hz)
    assert [frame.index for frame in result.frames] == [frame.index for frame in command.frames]
    assert result.imt_mean_mm == pytest.approx(command.imt_mean_mm, abs=0.002)


def test_a_cine_from_add_data_keeps_its_header_once_the_file_is_gone(logic, sample, tmp_path):
    path = tmp_path / "cine.dcm"
    write_dicom(path, sample.clip.frames[:4], (0.06, 0.06), frame_rate_hz=25, r_wave_frames=(2,), **TWO_REGIONS)
    volume = core.start().logics["Volumes"].AddArchetypeVolume(str(path), "cine", 4)
    core.take_vtk_messages()
    assert volume.GetImageData().GetDimensions() == (720, 560, 4)
    logic.analysis(volume)

    path.unlink()
    core.save_and_reopen(tmp_path / "scene.mrb")
    result = logic.analyze(slicer.util.getNode("cine"))

    assert result.status is Status.MEASURED
    assert (result.spacing_mm, result.frame_rate_hz) == (pytest.approx((0.06, 0.06)), pytest.approx(25))
    assert (result.frame_source, result.frames[0].index) == (FrameSource.DICOM_R_WAVE, 2)


def test_the_header_does_not_serve_a_volume_of_another_size(logic, sample, tmp_path):
    slicer.dicomDatabase.files["1.2.3"] = write_dicom(tmp_path / "cine", sample.clip.frames[:1], (0.06, 0.06))

    result = logic.analyze(nodes.add_sequence(sample.clip.frames[:1, ::2, ::2], uid="1.2.3"))

    assert result.reason_codes == ("uncalibrated",)


def test_a_spacing_of_one_is_no_calibration_and_default_index_values_are_no_times(logic, sample):
    sequence = nodes.add_sequence(sample.clip.frames[:3], with_browser=False)
    sequence.SetIndexUnit("s")

    refused, typed = logic.analyze(sequence), logic.analyze(sequence, 0.06, frames=[1])

    assert (refused.status, refused.reason_codes) == (Status.REFUSED, ("uncalibrated",))
    assert typed.imt_mean_mm == pytest.approx(0.65, abs=0.06)
    assert typed.frame_rate_hz is None


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp"])
def test_a_pictures_dpi_is_no_calibration(logic, sample, tmp_path, suffix):
    path = tmp_path / f"still.{suffix}"
    PIL.Image.fromarray(sample.clip.frames[0]).save(path, dpi=(300, 300))
    # Slicer reads pictures with ITK, whose picture readers the core's wheel leaves out.
    volume = nodes.add_volume(sample.clip.frames[:1], SimpleITK.ReadImage(path).GetSpacing())
    volume.AddDefaultStorageNode(str(path))

    assert logic.analysis(volume).calibration is None
    volume.SetSpacing(0.06, 0.06, 1)
    assert logic.analysis(volume).calibration.spacing_mm == (0.06, 0.06)


def test_rescaling_a_node_outdates_its_result_and_is_doubted_against_its_file(logic, sample, tmp_path):
    node = logic.open_clip(write_dicom(tmp_path / "still.dcm", sample.clip.frames[:1], (0.06, 0.06)))
    before, analysis = logic.analyze(node), logic.analysis(node)

    analysis.image.volume.SetAndObserveTransformNodeID(nodes.add_transform(scale=(1.1, 1.1, 1)).GetID())

    with pytest.raises(CimtError, match="Analyze"):
        logic.export(node, tmp_path)
    after = logic.analyze(node)
    assert after.status is Status.REVIEW
    assert after.imt_mean_mm == pytest.approx(1.1 * before.imt_mean_mm, abs=0.03)


def test_a_warped_or_sheared_clip_is_not_measured(logic, sample):
    volume, transform = nodes.add_volume(sample.clip.frames[:1], (0.06, 0.06)), nodes.add_transform()
    volume.SetAndObserveTransformNodeID(transform.GetID())
    logic.analyze(volume)

    slicer.util.updateTransformMatrixFromArray(transform, np.eye(4) + 0.2 * np.eye(4, k=1))
    with pytest.raises(CimtError, match="shearing"):
        logic.analyze(volume)
    transform.SetAndObserveTransformToParent(vtk.vtkThinPlateSplineTransform())
    with pytest.raises(CimtError, match="warping"):
        logic.analyze(volume)
