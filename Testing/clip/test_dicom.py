"""Calibration, timing and pixels of DICOM files."""

import tracemalloc
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import Dataset
from pydicom.encaps import encapsulate, generate_frames
from pydicom.pixels import apply_color_lut
from support.clip_files import SPACING_MM, edit_dicom, smooth_frames
from support.dicom_writer import write_dicom

from CIMTAnalysisLib.clip import Region, read_clip, read_header, to_grey
from CIMTAnalysisLib.errors import CimtError


@pytest.fixture
def write(tmp_path):
    return lambda *arguments, **options: write_dicom(tmp_path / "clip.dcm", smooth_frames(), *arguments, **options)


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


@pytest.mark.parametrize(
    ("name", "count", "spacing_mm", "rate_hz"),
    [
        ("dicom/palette-rle-two-regions.dcm", 2, (0.2623, 0.2623), None),
        ("dicom/palette-16bit-split-screen.dcm", 1, (0.3827, 0.3827), None),
        ("dicom/jpeg-lossless.dcm", 1, (0.2548, 0.2548), None),
        ("dicom/jpeg2000-uncalibrated.dcm", 1, None, None),
        ("dicom/resized-after-calibration.dcm", 30, None, 30.0),
        ("dicom/ybr422-linear-probe.dcm", 1, (0.0616, 0.0616), None),
        ("dicom/jpegls-frozen-ecg.dcm", 10, None, 13.16),
        ("dicom/BIGENDIAN", 1, None, None),
        ("dicom/negative-delta-time-vector.dcm", 10, (0.3628, 0.3628), 25.0),
        ("dicom/duplex.dcm", 1, (1.0828, 1.0828), None),
        ("ecg-loops/hp-1.dcm", 34, (0.2857, 0.2286), 33.33),
    ],
)
def test_real_scanners_files_are_read_correctly(data, name, count, spacing_mm, rate_hz):
    clip = read_clip(data / name)
    assert clip.frame_count == count
    assert clip.spacing_mm == pytest.approx(spacing_mm, abs=1e-4)
    assert clip.frame_rate_hz == pytest.approx(rate_hz, abs=0.01)
    if name == "dicom/jpeg-lossless.dcm":
        assert clip.size_px == (1024, 768)
        assert clip.frames.std() > 10
        return
    dataset = pydicom.dcmread(data / name)
    expected = dataset.pixel_array if count == 1 else dataset.pixel_array[-1]
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        expected = apply_color_lut(expected, dataset) >> 8
    assert np.abs(clip.colour(count - 1).astype(int) - expected).max() <= 1
    assert np.abs(clip.frames[-1].astype(int) - to_grey([expected])[0]).mean() < 0.2


def test_the_header_alone_gives_the_tissue_region_the_times_and_the_r_waves(write):
    tags = {"TransducerData": ["L12-3", "serial 77"]}
    regions = {"tissue_px": (4, 2, 60, 40), "ecg_px": (0, 40, 64, 48)}
    path = write(SPACING_MM, frame_rate_hz=25, r_wave_frames=(1, 4), tags=tags, **regions)
    path.write_bytes(path.read_bytes()[:-500])
    header = read_header(path)
    assert header.regions == (Region(4, 2, 60, 40, pytest.approx(SPACING_MM)),)
    assert header.frame_times_s == pytest.approx(np.arange(6) / 25)
    assert (header.r_wave_frames, header.scanner, header.probe) == ((1, 4), "CIMTAnalysis Simulator", "L12-3")


@pytest.mark.parametrize(
    ("tags", "times_ms"),
    [
        ({"FrameTimeVector": [0, 10, 20, 30, 40, 50]}, [0, 10, 30, 60, 100, 150]),
        ({"FrameTimeVector": [0, 10, 20], "FrameTime": 20}, range(0, 120, 20)),
        ({"FrameTimeVector": [0] + [9] * 5, "FrameTime": 20, "FrameIncrementPointer": 0x181063}, range(0, 120, 20)),
        ({"FrameTime": 0, "CineRate": 50}, range(0, 120, 20)),
        ({"FrameTime": None, "RecommendedDisplayFrameRate": 30}, None),
    ],
)
def test_frame_times_come_from_the_first_sound_attribute_and_are_never_invented(write, tags, times_ms):
    assert read_header(write(tags=tags)).frame_times_s == pytest.approx(times_ms and np.divide(times_ms, 1000))


@pytest.mark.parametrize(
    ("tags", "frames"),
    [
        ({"FrameTime": 40, "RWaveTimeVector": [-700.0, 45.0, 150.0, 900.0]}, (1, 4)),
        ({"FrameTime": 40, "RWaveTimeVector": [0.0, 230.0]}, (0, 5)),
        ({"FrameTime": 40, "RWaveTimeVector": 80.0}, (2,)),
        ({"FrameTimeVector": [0, 10, 20, 30, 40, 50], "RWaveTimeVector": 95.0}, (4,)),
        ({"FrameTime": 40, "RWaveTimeVector": 0.0}, ()),
        ({"RWaveTimeVector": 80.0}, ()),
        ({"FrameTime": 40, "RWaveTimeVector": [0.2, 1.1, 2.0]}, ()),
        ({"RWavePointer": [1, 5, 99]}, (0, 4)),
    ],
)
def test_r_waves_fall_on_their_nearest_frames(write, tags, frames):
    assert read_header(write(tags=tags)).r_wave_frames == frames


def test_a_time_vector_of_running_times_puts_the_r_waves_on_the_same_frames(tmp_path):
    tags = {"FrameTimeVector": list(range(0, 800, 40)), "RWaveTimeVector": [80.0, 680.0]}
    header = read_header(write_dicom(tmp_path / "clip.dcm", smooth_frames(20), tags=tags))
    assert header.r_wave_frames == (2, 17)


def test_the_pixels_shape_is_width_over_height(write):
    assert read_clip(write(tags={"PixelAspectRatio": [4, 5]})).pixel_aspect == 1.25


def test_pixel_spacing_lists_rows_first_and_gives_way_to_regions(write):
    assert read_clip(write(tags={"PixelSpacing": [0.05, 0.06]})).spacing_mm == (0.06, 0.05)
    assert read_clip(write(tags={"PixelSpacing": [1, 1]})).spacing_mm is None
    assert read_clip(write(SPACING_MM, tags={"PixelSpacing": [0.3, 0.3]})).spacing_mm == pytest.approx(SPACING_MM)


def test_a_picture_that_was_shrunk_after_calibration_has_none(write):
    assert read_clip(write(SPACING_MM, tissue_px=(0, 0, 65, 48))).regions[0].x1 == 64
    assert read_clip(write(SPACING_MM, tissue_px=(0, 0, 80, 60), tags={"PixelSpacing": [0.05, 0.06]})).regions == ()


def test_an_enhanced_file_gives_its_spacing_and_times_through_functional_groups(write):
    stamps = [item(FrameContentSequence=[item(FrameReferenceDateTime=f"20240101120000.{4 * i:02d}")]) for i in range(6)]
    shared = [item(PixelMeasuresSequence=[item(PixelSpacing=[0.05, 0.06])])]
    clip = read_clip(write(tags={"SharedFunctionalGroupsSequence": shared, "PerFrameFunctionalGroupsSequence": stamps}))
    assert (clip.spacing_mm, clip.frame_rate_hz) == ((0.06, 0.05), pytest.approx(25))


@pytest.mark.parametrize(
    "tags",
    [
        {"PhotometricInterpretation": "MONOCHROME1", "PixelData": (255 - smooth_frames()).tobytes()},
        {"BitsAllocated": 16, "BitsStored": 12, "PixelData": (smooth_frames().astype("<u2") << 4).tobytes()},
    ],
)
def test_inverted_and_twelve_bit_pixels_give_the_same_grey(write, tags):
    assert np.array_equal(read_clip(write(jpeg_quality=None, tags=tags)).frames, smooth_frames())


@pytest.mark.parametrize("keep_meta", [True, False])
def test_a_file_without_its_preamble_is_read(write, keep_meta):
    dataset = pydicom.dcmread(path := write(SPACING_MM, jpeg_quality=None))
    dataset.preamble = None
    if not keep_meta:
        del dataset.file_meta
    pydicom.dcmwrite(path, dataset, implicit_vr=not keep_meta, little_endian=True)
    assert b"DICM" not in path.read_bytes()
    assert np.array_equal(read_clip(path).frames, smooth_frames())


def test_twelve_bit_jpeg_is_read():
    clip = read_clip(Path(pydicom.__file__).parent / "data/test_files/JPGExtended.dcm")
    assert clip.size_px == (256, 1024)
    assert clip.frames.max() > 127 > clip.frames.mean()


def test_frames_split_into_fragments_without_an_offset_table_are_joined(write):
    whole = read_clip(path := write()).frames
    frames = list(generate_frames(pydicom.dcmread(path).PixelData, number_of_frames=6))
    edit_dicom(path, PixelData=encapsulate(frames, fragments_per_frame=3, has_bot=False))
    assert np.array_equal(read_clip(path).frames, whole)


@pytest.mark.parametrize("jpeg_quality", [95, None])
@pytest.mark.parametrize("tags", [{"NumberOfFrames": 5}, {"NumberOfFrames": 7}, {"Columns": 60}, {"Rows": 50}])
def test_a_header_that_disagrees_with_the_pixels_is_refused(write, tags, jpeg_quality):
    with pytest.raises(CimtError, match="damaged"):
        read_clip(write(jpeg_quality=jpeg_quality, tags=tags))


def test_a_file_whose_end_was_never_filled_in_is_refused(write):
    (path := write()).write_bytes(path.read_bytes()[:-200] + bytes(200))
    with pytest.raises(CimtError, match="damaged"):
        read_clip(path)


def test_a_report_is_refused_as_no_image(tmp_path):
    report = item(SOPClassUID=pydicom.uid.ComprehensiveSRStorage, SOPInstanceUID="1.2.3")
    report.save_as(tmp_path / "report", implicit_vr=True, enforce_file_format=True)
    with pytest.raises(CimtError, match="holds no image"):
        read_clip(tmp_path / "report")


@pytest.mark.parametrize("jpeg_quality", [95, None])
def test_reading_holds_neither_the_file_nor_the_colour(tmp_path, jpeg_quality):
    frames = np.random.default_rng(0).integers(0, 256, (300, 120, 160, 3), np.uint8)
    read_clip(path := write_dicom(tmp_path / "clip.dcm", frames, jpeg_quality=jpeg_quality))
    tracemalloc.start()
    clip = read_clip(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.4 * clip.frames.nbytes
