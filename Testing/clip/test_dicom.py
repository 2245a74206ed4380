"""Timing and pixels of DICOM files."""

import tempfile
import tracemalloc
import zlib
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames
from pydicom.pixels import apply_color_lut
from support.clip_files import SPACING_MM, WRITERS, edit_dicom, item, smooth_frames, write_encoded, write_video_dicom
from support.dicom_writer import write_dicom

from CIMTAnalysisLib.clip import Region, read_clip, read_header, to_grey
from CIMTAnalysisLib.errors import CimtError


@pytest.fixture
def write(tmp_path):
    return lambda *arguments, **options: write_dicom(tmp_path / "clip.dcm", smooth_frames(), *arguments, **options)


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
    assert (clip.frame_count, clip.calibration_conflicts, clip.other_vessel) == (count, (), None)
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


@pytest.mark.parametrize("name", ["jpeg.dcm", "jpegls.dcm", "jpeg2000.dcm"])
def test_frames_split_into_fragments_without_an_offset_table_are_joined(tmp_path, name):
    whole = read_clip(path := WRITERS[name](tmp_path / name, smooth_frames())).frames
    frames = list(generate_frames(pydicom.dcmread(path).PixelData, number_of_frames=6))
    edit_dicom(path, PixelData=encapsulate(frames, fragments_per_frame=3, has_bot=False))
    assert np.array_equal(read_clip(path).frames, whole)


def test_compressed_pixel_data_with_a_length_in_place_of_an_end_mark_are_read(write):
    whole = read_clip(path := write(tags={"NumberOfFrames": 7})).frames
    head, _, items = path.read_bytes()[:-8].partition(b"OB\x00\x00\xff\xff\xff\xff")
    path.write_bytes(head + b"OB\x00\x00" + len(items).to_bytes(4, "little") + items)
    assert np.array_equal(read_clip(path).frames, whole)


@pytest.mark.parametrize("jpeg_quality", [95, None])
@pytest.mark.parametrize("tags", [{"Columns": 60}, {"Rows": 50}, {"Rows": 46}])
def test_a_header_that_disagrees_with_the_size_of_the_frames_is_refused(write, tags, jpeg_quality):
    with pytest.raises(CimtError, match="damaged"):
        read_clip(write(jpeg_quality=jpeg_quality, tags=tags))


@pytest.mark.parametrize("name", ["jpeg.dcm", "raw.dcm", "rle.dcm", "deflated.dcm", "video.dcm"])
@pytest.mark.parametrize("stated", [5, 7, None])
def test_complete_pixel_data_decide_the_number_of_frames(tmp_path, name, stated):
    whole = read_clip(path := WRITERS[name](tmp_path / name, smooth_frames())).frames
    clip = read_clip(edit_dicom(path, NumberOfFrames=stated, FrameTime=50))
    assert np.array_equal(clip.frames, whole)
    assert (clip.frame_rate_hz, read_header(path).frame_count) == (pytest.approx(20), 6)


def test_a_file_that_is_cut_between_two_frames_is_refused(write):
    content = (path := write()).read_bytes()
    path.write_bytes(content[: content.rindex(b"\xfe\xff\x00\xe0")])
    with pytest.raises(CimtError, match="ends after 5 of its 6 frames"):
        read_clip(path)


@pytest.mark.parametrize("padding", [bytes(1024), bytes(2 * 64 * 48), b"\xcd" * 1000], ids=["zeros", "frames", "other"])
def test_padding_after_the_pixels_is_ignored(write, padding):
    path = write(jpeg_quality=None, tags={"PixelData": smooth_frames().tobytes() + padding})
    assert np.array_equal(read_clip(path).frames, smooth_frames())


def screen():
    """Grey frames with one red patch, in RGB and in YCbCr."""
    rgb = np.repeat(smooth_frames(2)[..., None], 3, axis=-1)
    rgb[:, :16, :16] = 200, 30, 30
    return rgb, np.array([Image.fromarray(frame).convert("YCbCr") for frame in rgb])


def unmarked_jpeg(frame):
    """The three channels as they are, with nothing in the stream to say what they mean."""
    Image.frombytes("YCbCr", frame.shape[1::-1], frame.tobytes()).save(
        file := BytesIO(), "JPEG", quality=98, subsampling=0
    )
    content = file.getvalue()
    return content[:2] + content[content.index(b"\xff\xdb") :]


def lossless_jpeg(frame):
    return imagecodecs.jpeg8_encode(frame, lossless=True, colorspace="RGB", outcolorspace="RGB")


@pytest.mark.parametrize("stored", ["RGB", "YCbCr"])
@pytest.mark.parametrize("tagged", ["RGB", "YBR_FULL", "YBR_FULL_422"])
@pytest.mark.parametrize(
    "encoding", [None, (uid.JPEGBaseline8Bit, unmarked_jpeg), (uid.JPEGLosslessSV1, lossless_jpeg)]
)
def test_the_pixels_decide_the_colour_model_whatever_the_header_says(tmp_path, stored, tagged, encoding):
    rgb, ycbcr = screen()
    frames, path = rgb if stored == "RGB" else ycbcr, tmp_path / "clip.dcm"
    if encoding:
        write_encoded(path, frames, *encoding, PhotometricInterpretation=tagged)
    else:
        write_dicom(path, frames, jpeg_quality=None, tags={"PhotometricInterpretation": tagged})
    clip = read_clip(path)
    assert np.abs(clip.frames - to_grey(rgb).astype(int)).mean() < 1
    assert np.abs(clip.colour(1) - rgb[1].astype(int)).mean() < 1.5


@pytest.mark.parametrize("is_true", [True, False])
def test_the_partial_range_is_stretched_if_the_pixels_keep_to_it(tmp_path, is_true):
    grey = smooth_frames(2)
    grey[:, :8] = 0
    luma = np.rint(16 + grey / 255 * 219).astype(np.uint8) if is_true else grey
    frames = np.stack([luma, *[np.full_like(luma, 128)] * 2], axis=-1)
    tags = {"PhotometricInterpretation": "YBR_PARTIAL_422"}
    clip = read_clip(write_encoded(tmp_path / "clip.dcm", frames, uid.JPEGBaseline8Bit, unmarked_jpeg, **tags))
    assert np.abs(clip.frames - grey.astype(int)).mean() < 1
    assert np.abs(clip.colour(0)[..., 1] - grey[0].astype(int)).mean() < 1


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless])
@pytest.mark.parametrize("kind", ["12 bits", "signed", "planar"])
def test_compressed_pixels_of_other_layouts_give_the_same_grey_as_uncompressed(tmp_path, syntax, kind):
    frames = smooth_frames(colour=kind == "planar")
    wide = {"BitsAllocated": 16, "BitsStored": 12, "HighBit": 11}
    tags = {
        "12 bits": wide | {"PixelData": (frames.astype("<u2") << 4).tobytes()},
        "signed": wide | {"PixelRepresentation": 1, "PixelData": ((frames.astype("<i2") << 4) - 2048).tobytes()},
        "planar": {"PlanarConfiguration": 1, "PixelData": np.moveaxis(frames, -1, 1).tobytes()},
    }[kind]
    plain = read_clip(path := write_dicom(tmp_path / "clip.dcm", frames, jpeg_quality=None, tags=tags))
    dataset = pydicom.dcmread(path)
    dataset.compress(syntax, np.ascontiguousarray(dataset.pixel_array) if syntax == uid.RLELossless else None)
    dataset.save_as(path)
    assert np.array_equal(read_clip(path).frames, plain.frames)


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        ("1.2.840.10008.1.2.1.98", np.ndarray.tobytes),
        ("1.2.840.10008.1.2.8.1", lambda frame: zlib.compress(frame, wbits=-15)),
    ],
)
def test_frames_that_are_encapsulated_plain_or_deflated_are_read(tmp_path, syntax, encode):
    frames = smooth_frames(colour=True)
    assert np.array_equal(read_clip(write_encoded(tmp_path / "clip.dcm", frames, syntax, encode)).colour(5), frames[5])


def test_video_in_dicom_has_the_headers_calibration_and_leaves_no_file_behind(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    clip = read_clip(write_video_dicom(tmp_path / "clip.dcm", smooth_frames(), FrameTime=20))
    assert (clip.spacing_mm, clip.frame_rate_hz) == (pytest.approx(SPACING_MM), pytest.approx(50))
    assert clip.colour(3).shape == (48, 64, 3)
    del clip
    assert not list(scratch.iterdir())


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
