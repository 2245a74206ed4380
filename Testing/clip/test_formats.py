"""Every format gives back the frames that were saved."""

import os
import sys

import cv2
import numpy as np
import pytest
from PIL import Image, TiffImagePlugin
from support.clip_files import LOSSY, WRITERS, smooth_frames, write_picture
from support.dicom_writer import write_dicom

from CIMTAnalysisLib.clip import read_clip, to_grey
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.processes import python_executable


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize("name", WRITERS)
def test_colour_frames_come_back_in_order_under_any_file_name(tmp_path, name):
    frames = smooth_frames(colour=True)[: 1 if name.startswith("still") else None]
    path = WRITERS[name](tmp_path / name, frames).rename(tmp_path / "Müller 左 %d")
    clip = read_clip(path)
    tolerance = 6 if name in LOSSY else 0
    assert clip.source == str(path)
    assert difference(clip.frames, to_grey(frames)) <= tolerance
    for index in reversed(range(len(frames))):
        assert difference(clip.colour(index), frames[index]) <= tolerance


@pytest.mark.parametrize("name", ["jpeg.dcm", "raw.dcm", "rle.dcm", "lossless.dcm", "pages.tiff", "packed.mha"])
def test_grey_frames_come_back_without_colour(tmp_path, name):
    clip = read_clip(WRITERS[name](tmp_path / name, smooth_frames()))
    assert difference(clip.frames, smooth_frames()) <= (1 if name in LOSSY else 0)
    assert clip.colour is None


@pytest.mark.parametrize(
    "widen",
    [
        lambda frames: frames.astype(np.int32),
        lambda frames: frames.astype(np.uint16) * 257,
        lambda frames: frames.astype(np.uint16) << 4,
        lambda frames: frames / 255,
        lambda frames: frames.astype(np.float32),
        lambda frames: np.stack([frames] * 3 + [np.full_like(frames, 255)], axis=-1),
        lambda frames: list(frames[..., None]),
    ],
)
def test_a_wider_type_gives_the_same_grey(widen):
    frames = smooth_frames()
    frames[0] //= 8
    assert np.array_equal(to_grey(widen(frames)), frames)


def test_values_that_are_not_numbers_become_black():
    assert to_grey([np.array([[np.nan, np.inf, -np.inf, 200.0]])]).tolist() == [[[0, 0, 0, 200]]]


def test_signed_values_keep_their_contrast():
    assert to_grey([np.array([[-128, 0, 127]], np.int8)]).tolist() == [[[0, 128, 255]]]


def test_sixteen_bit_palette_and_transparent_pictures_give_the_same_grey(tmp_path):
    frame = smooth_frames()[0]
    plain = Image.fromarray(frame)
    for picture in (Image.fromarray(frame.astype(np.uint16) * 257), *map(plain.convert, ("P", "LA", "RGBA"))):
        picture.save(tmp_path / "still.png", dpi=(300, 300))
        clip = read_clip(tmp_path / "still.png")
        assert np.array_equal(clip.frames[0], frame)
        assert (clip.spacing_mm, clip.frame_rate_hz) == (None, None)


@pytest.mark.parametrize("name", ["still.png", "still.tif"])
@pytest.mark.parametrize("factor", [1, 16, 257])
def test_sixteen_bit_colour_keeps_every_level(tmp_path, name, factor):
    frames = smooth_frames(1, colour=True)
    cv2.imwrite(str(tmp_path / name), frames[0, ..., ::-1].astype(np.uint16) * factor)
    assert np.array_equal(read_clip(tmp_path / name).colour(0), frames[0])


@pytest.mark.parametrize("name", ["still.png", "still.tif"])
def test_a_picture_stored_on_its_side_is_turned_upright(tmp_path, name):
    frame, exif = smooth_frames()[0], Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(frame)).save(tmp_path / name, exif=exif)
    assert np.array_equal(read_clip(tmp_path / name).frames, [frame])


@pytest.mark.parametrize("name", ["still.png", "still.tif", "still.jpg", "still.bmp"])
def test_a_resolution_that_differs_between_the_axes_gives_the_pixels_shape(tmp_path, name):
    Image.fromarray(smooth_frames()[0]).save(tmp_path / name, dpi=(200, 250))
    clip = read_clip(tmp_path / name)
    assert (clip.pixel_aspect, clip.spacing_mm) == (pytest.approx(1.25, abs=0.001), None)


def test_a_tiffs_thumbnail_is_no_frame(tmp_path):
    picture = Image.fromarray(smooth_frames()[0])
    picture.save(tmp_path / "still.tif", save_all=True, append_images=[picture.reduce(4)])
    assert np.array_equal(read_clip(tmp_path / "still.tif").frames, smooth_frames()[:1])


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_a_long_tiff_is_walked_once_and_not_once_for_each_page(tmp_path, monkeypatch, compression):
    frames = smooth_frames(100, colour=True)
    first, *others = map(Image.fromarray, frames)
    first.save(tmp_path / "pages.tif", save_all=True, append_images=others, compression=compression)
    directories, load = [], TiffImagePlugin.ImageFileDirectory_v2.load
    monkeypatch.setattr(TiffImagePlugin.ImageFileDirectory_v2, "load", lambda *both: directories.append(load(*both)))
    clip = read_clip(tmp_path / "pages.tif")
    assert np.array_equal(clip.frames, to_grey(frames))
    assert all(np.array_equal(clip.colour(index), frames[index]) for index in (*range(100), 3, 3, 99))
    assert len(directories) < 25 * len(frames)


def test_frames_named_by_their_time_are_one_series(tmp_path):
    frames = smooth_frames(6)
    for number, frame in enumerate(frames):
        write_picture(tmp_path / f"12-00-0{number // 2}-{number % 2 * 500:03}.png", [frame])
    assert np.array_equal(read_clip(tmp_path).frames, frames)


def test_a_folder_is_read_in_numeric_order_past_its_litter(tmp_path):
    frames = smooth_frames(12)
    for number, frame in enumerate(frames, 1):
        write_picture(tmp_path / f"scan 3 frame {number}.PNG", [frame])
    for litter in ("._scan 3 frame 1.PNG", "Thumbs.db", "notes 1.txt", "preview.png", "scan 3 frame 1 - Copy.PNG"):
        (tmp_path / litter).write_text("litter")
    clip = read_clip(tmp_path)
    assert np.array_equal(clip.frames, frames)
    assert clip.frame_rate_hz is None


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["left1.png", "left2.png", "right1.png"], "not one numbered series"),
        ([f"clip{clip}_{frame}.png" for clip in (1, 2) for frame in (1, 2, 3)], "not one numbered series"),
        (["left.png", "right.png"], "no numbered pictures"),
        (["IM1", "IM2"], "separate clips"),
    ],
)
def test_a_folder_of_unrelated_files_is_never_stacked(tmp_path, names, words):
    for name in names:
        (write_picture if "." in name else write_dicom)(tmp_path / name, smooth_frames(1))
    with pytest.raises(CimtError, match=words):
        read_clip(tmp_path)


def test_a_folder_with_a_frame_of_another_size_is_refused(tmp_path):
    write_picture(tmp_path / "1.png", smooth_frames(1))
    write_picture(tmp_path / "2.png", smooth_frames(1)[:, :40])
    with pytest.raises(CimtError, match="frame 1 differs"):
        read_clip(tmp_path)


@pytest.mark.parametrize("name", ["clip.avi", "raw.mha"])
def test_a_name_in_an_old_encoding_is_read(tmp_path, name):
    if sys.platform != "linux":
        pytest.skip("only Linux allows such a name")
    path = WRITERS[name](tmp_path / name, smooth_frames()).rename(tmp_path / os.fsdecode(b"M\xfcller"))
    assert read_clip(path).frame_count == 6


def test_inside_slicer_the_child_is_its_interpreter_and_not_the_application(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/Slicer/bin/SlicerApp-real")
    monkeypatch.setattr("shutil.which", lambda name: f"/Slicer/bin/{name}")
    assert python_executable() == "/Slicer/bin/PythonSlicer"


def test_the_real_loops_are_read_whole(data):
    assert read_clip(data / "loops/carotid").frame_count == 100
    video = read_clip(data / "loops/brachial.mov")
    assert (video.frame_count, video.frame_rate_hz) == (450, pytest.approx(29.97, abs=0.01))
