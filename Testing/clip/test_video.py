"""Video: its containers, its times and the shape of its pixels."""

import re
import struct

import cv2
import numpy as np
import pytest
from PIL import Image
from support.clip_files import smooth_frames, write_video

from CIMTAnalysisLib.clip import read_clip, read_header, to_grey
from CIMTAnalysisLib.errors import CimtError


def test_a_video_that_is_shown_stretched_has_oblong_pixels(tmp_path):
    path = write_video(tmp_path / "clip.mp4", smooth_frames(), "mp4v")
    data = bytearray(path.read_bytes())
    # The track's shown width comes 76 bytes into its header, in 16.16 fixed point.
    struct.pack_into(">H", data, data.rindex(b"tkhd") + 80, 2 * smooth_frames().shape[2])
    path.write_bytes(data)
    assert read_clip(path).pixel_aspect == 2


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


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.webm", "VP80"),
        ("a.mpg", "MPG2"),
        ("a.vob", "MPG2"),
        ("a.ts", "MPG2"),
        ("a.m2ts", "MPG2"),
        ("a.flv", "FLV1"),
        ("a.ogv", "VP80"),
        ("a.mxf", "MPG2"),
    ],
)
def test_each_container_is_read_whole_and_refused_when_cut_off(tmp_path, name, codec):
    frames = smooth_frames(30)
    clip = read_clip(path := write_video(tmp_path / name, frames, codec).rename(tmp_path / "clip"))
    assert np.abs(clip.frames - frames.astype(int)).mean() < 6
    assert clip.frame_rate_hz == pytest.approx(25)
    assert np.array_equal(to_grey([clip.colour(29), clip.colour(2)]), clip.frames[[29, 2]])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10 + 1])
    with pytest.raises(CimtError, match="cut off"):
        read_clip(path)


def test_a_video_that_stores_no_rate_of_the_recording_is_given_none(tmp_path):
    first, *others = map(Image.fromarray, smooth_frames())
    first.save(tmp_path / "a.gif", save_all=True, append_images=others)
    for path in (tmp_path / "a.gif", write_video(tmp_path / "a.m2v", smooth_frames(), "MPG2")):
        clip = read_clip(path)
        assert (clip.frame_count, clip.frame_rate_hz) == (6, None)


@pytest.mark.parametrize("stated", [0, 3, 9, 10**9])
def test_the_decoder_is_believed_over_the_headers_frame_count(tmp_path, stated):
    whole = read_clip(path := write_video(tmp_path / "clip.avi", smooth_frames())).frames
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.index(b"avih") + 24, stated)
    struct.pack_into("<I", content, content.index(b"strh") + 40, stated)
    path.write_bytes(content)
    clip = read_clip(path)
    assert np.array_equal(clip.frames, whole)
    assert clip.frame_rate_hz == pytest.approx(25)


def test_an_avi_that_was_written_to_a_pipe_is_read_unless_it_is_cut_off(tmp_path):
    content = bytearray((path := write_video(tmp_path / "clip.avi", smooth_frames())).read_bytes())
    for length in (4, content.index(b"movi") - 4):
        struct.pack_into("<i", content, length, -1)
    path.write_bytes(content[: content.rindex(b"idx1")])
    assert read_clip(path).frame_count == 6
    path.write_bytes(content[: content.rindex(b"idx1") - 50])
    with pytest.raises(CimtError, match="cut off"):
        read_clip(path)


@pytest.mark.parametrize(("name", "codec"), [("clip.avi", "MJPG"), ("clip.mp4", "mp4v"), ("clip.mkv", "mp4v")])
def test_bytes_after_a_video_are_ignored_but_an_unwritten_end_is_not(tmp_path, name, codec):
    content = (path := write_video(tmp_path / name, smooth_frames(30), codec)).read_bytes()
    for appended in (bytes(2000), b"Recorded with a frame grabber"):
        path.write_bytes(content + appended)
        assert read_clip(path).frame_count == 30
    path.write_bytes(content[: len(content) * 7 // 10].ljust(len(content), b"\0"))
    with pytest.raises(CimtError, match="damaged"):
        read_clip(path)


def test_a_rotated_video_is_turned_upright_with_the_shape_of_its_pixels(tmp_path):
    frames = smooth_frames()
    path = write_video(tmp_path / "clip.mp4", np.ascontiguousarray(np.rot90(frames, axes=(1, 2))), "mp4v")
    content = bytearray(path.read_bytes())
    # The track's matrix, in 16.16 fixed point, turns it clockwise; its shown width doubles the stored columns.
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, 0, 2**16, 0, -(2**16), 0)
    struct.pack_into(">H", content, content.rindex(b"tkhd") + 80, 2 * 48)
    path.write_bytes(content)
    clip = read_clip(path)
    assert np.abs(clip.frames - frames.astype(int)).mean() < 6
    assert (clip.pixel_aspect, clip.colour(0).shape) == (0.5, (48, 64, 3))


def test_a_frame_that_cannot_be_decoded_is_damage(tmp_path):
    content = bytearray((path := write_video(tmp_path / "clip.avi", smooth_frames())).read_bytes())
    third = [match.start() for match in re.finditer(b"\xff\xd8\xff", content)][2]
    content[third : third + 500] = bytes(500)
    path.write_bytes(content)
    with pytest.raises(CimtError, match="frame 2 cannot be decoded"):
        read_clip(path)


def test_a_codec_that_opencv_lacks_is_not_called_damage(tmp_path):
    path = write_video(tmp_path / "clip.avi", smooth_frames())
    path.write_bytes(path.read_bytes().replace(b"MJPG", b"QQQQ"))
    with pytest.raises(CimtError, match=f"OpenCV {cv2.__version__}") as refusal:
        read_clip(path)
    assert refusal.value.code == "unsupported"
