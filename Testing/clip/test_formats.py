"""Every format gives back the frames that were saved."""

import os
import re
import struct
import sys

import cv2
import numpy as np
import pytest
from PIL import Image
from support.clip_files import LOSSY, SPACING_MM, WRITERS, smooth_frames, write_picture, write_video, write_volume
from support.dicom_writer import write_dicom

from CIMTAnalysisLib.clip import read_clip, read_header, to_grey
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


def test_a_tiffs_thumbnail_is_no_frame(tmp_path):
    picture = Image.fromarray(smooth_frames()[0])
    picture.save(tmp_path / "still.tif", save_all=True, append_images=[picture.reduce(4)])
    assert np.array_equal(read_clip(tmp_path / "still.tif").frames, smooth_frames()[:1])


def test_dots_per_inch_that_a_converter_wrote_as_a_spacing_are_no_calibration(tmp_path):
    path = write_volume(tmp_path / "clip.nrrd", smooth_frames(), spacing_mm=(0.0847, 0.0847))
    assert read_clip(path).spacing_mm is None


def test_a_video_that_is_shown_stretched_has_oblong_pixels(tmp_path):
    path = write_video(tmp_path / "clip.mp4", smooth_frames(), "mp4v")
    data = bytearray(path.read_bytes())
    # The track's shown width comes 76 bytes into its header, in 16.16 fixed point.
    struct.pack_into(">H", data, data.rindex(b"tkhd") + 80, 2 * smooth_frames().shape[2])
    path.write_bytes(data)
    assert read_clip(path).pixel_aspect == 2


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


@pytest.mark.parametrize(("name", "codec"), [("clip.avi", "XVID"), ("clip.mp4", "mp4v")])
def test_a_video_gives_its_rate_and_any_frame_in_colour(tmp_path, name, codec):
    clip = read_clip(write_video(tmp_path / name, smooth_frames(90, colour=True), codec, rate_hz=20))
    assert clip.frame_rate_hz == pytest.approx(20)
    for index in (0, 1, 80, 13, 13, 89):
        assert np.array_equal(to_grey([clip.colour(index)])[0], clip.frames[index])
    assert read_header(tmp_path / name) is None


def test_a_video_that_was_trimmed_without_encoding_shows_its_remaining_frames(tmp_path):
    whole = read_clip(path := write_video(tmp_path / "clip.mp4", smooth_frames(25), "mp4v", rate_hz=25)).frames
    content = bytearray(path.read_bytes())
    # Play 600 of its 1000 ms, starting at frame 10.
    (ticks_per_s,) = struct.unpack_from(">I", content, content.rindex(b"mdhd") + 16)
    struct.pack_into(">II", content, content.rindex(b"elst") + 12, 600, ticks_per_s * 10 // 25)
    struct.pack_into(">I", content, content.rindex(b"tkhd") + 24, 600)
    path.write_bytes(content)
    assert np.array_equal(read_clip(path).frames, whole[10:])


def test_an_avi_with_a_dropped_frame_keeps_the_times_of_the_others(tmp_path):
    content = bytearray(write_video(tmp_path / "clip.avi", smooth_frames(), rate_hz=25).read_bytes())
    chunks = [match.start() for match in re.finditer(b"00dc", content[: content.rindex(b"idx1")])][-6:]
    # A recorder marks a dropped frame by a chunk without content.
    content[chunks[2] + 4 : chunks[2] + 16] = struct.pack("<I4sI", 0, b"JUNK", chunks[3] - chunks[2] - 16)
    struct.pack_into("<I", content, content.rindex(b"idx1") + 8 + 2 * 16 + 12, 0)
    (tmp_path / "clip.avi").write_bytes(content)
    assert read_clip(tmp_path / "clip.avi").frame_times_s == pytest.approx([0, 0.04, 0.12, 0.16, 0.2])


@pytest.mark.parametrize("name", ["clip.avi", "raw.mha"])
def test_a_name_in_an_old_encoding_is_read(tmp_path, name):
    if sys.platform != "linux":
        pytest.skip("only Linux allows such a name")
    path = WRITERS[name](tmp_path / name, smooth_frames()).rename(tmp_path / os.fsdecode(b"M\xfcller"))
    assert read_clip(path).frame_count == 6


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
    clip = read_clip(path)
    assert np.array_equal(clip.frames, to_grey(frames))
    assert clip.spacing_mm == pytest.approx(SPACING_MM)
    assert clip.frame_rate_hz == pytest.approx(rate_hz)


def test_inside_slicer_the_child_is_its_interpreter_and_not_the_application(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/Slicer/bin/SlicerApp-real")
    monkeypatch.setattr("shutil.which", lambda name: f"/Slicer/bin/{name}")
    assert python_executable() == "/Slicer/bin/PythonSlicer"


def test_the_real_loops_are_read_whole(data):
    assert read_clip(data / "loops/carotid").frame_count == 100
    video = read_clip(data / "loops/brachial.mov")
    assert (video.frame_count, video.frame_rate_hz) == (450, pytest.approx(29.97, abs=0.01))
