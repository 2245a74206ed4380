"""NRRD and MHA: their units, times and data files."""

import numpy as np
import pytest
import SimpleITK as sitk
from support.clip_files import SPACING_MM, smooth_frames, write_volume

from CIMTAnalysisLib.clip import files_of, read_clip, to_grey
from CIMTAnalysisLib.errors import CimtError


def test_dots_per_inch_that_a_converter_wrote_as_a_spacing_are_no_calibration(tmp_path):
    path = write_volume(tmp_path / "clip.nrrd", smooth_frames(), spacing_mm=(0.0847, 0.0847))
    assert read_clip(path).spacing_mm is None


def test_a_volume_is_calibrated_unless_its_spacing_is_one(tmp_path):
    assert read_clip(write_volume(tmp_path / "a.mha", smooth_frames())).spacing_mm == pytest.approx(SPACING_MM)
    assert read_clip(write_volume(tmp_path / "b.nrrd", smooth_frames(), spacing_mm=(1, 1))).spacing_mm is None


@pytest.mark.parametrize(
    ("colour", "list_first", "index_values", "rate_hz"),
    [(False, False, "0 0.04 0.08", 25), (True, False, "0 0.04 0.08", 25), (False, True, "0 1 2", None)],
)
def test_a_slicer_sequence_of_three_frames_is_not_taken_for_colour(tmp_path, colour, list_first, index_values, rate_hz):
    frames = smooth_frames(3, colour)
    axes = [
        ("64", "(0.06,0,0)", "domain", '""'),
        ("48", "(0,0.05,0)", "domain", '""'),
        ("1", "(0,0,1)", "domain", '""'),
    ]
    time = ("3", "none", "list", '"s"')
    axes = [time, *axes] if list_first else [("3", "none", "vector", '""')] * colour + [*axes, time]
    sizes, directions, kinds, units = map(" ".join, zip(*axes, strict=True))
    header = (
        f"NRRD0004\ntype: uint8\ndimension: {len(axes)}\nspace: left-posterior-superior\nsizes: {sizes}\n"
        f"space directions: {directions}\nkinds: {kinds}\nunits: {units}\nencoding: raw\n"
        f"axis {0 if list_first else 3} index values:={index_values}\n\n"
    )
    path = tmp_path / "clip.seq.nrrd"
    path.write_bytes(header.encode() + (np.moveaxis(frames, 0, -1) if list_first else frames).tobytes())
    if colour and sitk.__version__.startswith("2.5."):
        with pytest.raises(CimtError, match="Add Data"):
            read_clip(path)
        return
    clip = read_clip(path)
    assert np.array_equal(clip.frames, to_grey(frames))
    assert clip.spacing_mm == pytest.approx(SPACING_MM)
    assert clip.frame_rate_hz == pytest.approx(rate_hz)


@pytest.mark.parametrize(
    ("lines", "spacing_mm"),
    [
        ('space dimension: 2\nspace directions: (0.006,0) (0,0.005)\nspace units: "cm" "cm"', SPACING_MM),
        ('spacings: 60 0.00005\nunits: "µm" "m"', SPACING_MM),
        ('spacings: 0.06 0.05\nunits: "pixel" "pixel"', None),
    ],
)
def test_an_nrrd_files_unit_of_length_is_honoured(tmp_path, lines, spacing_mm):
    header = f"NRRD0005\ntype: uint8\ndimension: 2\nsizes: 64 48\n{lines}\nencoding: raw\n\n"
    (tmp_path / "still").write_bytes(header.encode() + smooth_frames(1).tobytes())
    assert read_clip(tmp_path / "still").spacing_mm == pytest.approx(spacing_mm)


def write_plus_recording(path, spacings, orientation="MFA"):
    lines = ["ObjectType = Image", "NDims = 3", "DimSize = 64 48 3", "ElementType = MET_UCHAR"]
    lines += [f"UltrasoundImageOrientation = {orientation}"]
    for index, spacing in enumerate(spacings):
        lines += [
            f"Seq_Frame000{index}_Timestamp = {100 + index / 20}",
            f"Seq_Frame000{index}_ElementSpacing = {spacing} 1",
        ]
    path.write_bytes("\n".join([*lines, "ElementDataFile = LOCAL\n"]).encode() + smooth_frames(3).tobytes())
    return path


def test_a_plus_recording_gives_its_times_its_spacing_and_which_way_is_up(tmp_path):
    clip = read_clip(write_plus_recording(tmp_path / "a.igs.mha", ["0.06 0.05"] * 3, "MN"))
    assert (clip.spacing_mm, clip.frame_rate_hz, clip.calibration_conflicts) == (SPACING_MM, pytest.approx(20), ())
    assert np.array_equal(clip.frames, smooth_frames(3)[:, ::-1])


def test_a_plus_recording_whose_depth_changes_has_no_one_spacing(tmp_path):
    clip = read_clip(write_plus_recording(tmp_path / "a.igs.mha", ["0.06 0.06", "0.06 0.06", "0.07 0.07"]))
    assert clip.spacing_mm is None
    assert "changes from frame to frame" in clip.calibration_conflicts[0]


@pytest.mark.parametrize("name", ["still.mhd", "Müller 1.mhd", "Müller 1.nhdr"])
def test_pixels_in_a_second_file_are_found_under_any_name(tmp_path, name):
    (folder := tmp_path / "étude").mkdir()
    path = write_volume(folder / name, smooth_frames())
    assert np.array_equal(read_clip(path).frames, smooth_frames())
    assert files_of(path) == [path, path.with_suffix(".raw")]
    path.with_suffix(".raw").unlink()
    with pytest.raises(CimtError, match="pixels are in a second file"):
        read_clip(path)
