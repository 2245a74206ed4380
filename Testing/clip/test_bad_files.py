"""Seeded properties: a bad file is refused with its reason, soon and in little memory, and is never shortened."""

import json
import os
import re
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from support import capped_reader
from support.clip_files import IN_A_CHILD, WRITERS, edit_dicom, smooth_frames, write_jpeg_xl, write_video

from CIMTAnalysisLib.clip import read_clip
from CIMTAnalysisLib.errors import CimtError

# Guards against a hang; it is far above what a slow machine needs.
TIMEOUT_S = 300


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    return {name: write(folder / name, smooth_frames()).read_bytes() for name, write in WRITERS.items()}


@pytest.fixture
def read_capped(tmp_path):
    def read(files):
        (folder := tmp_path / "files").mkdir()
        for name, content in files.items():
            (folder / name).write_bytes(content)
        command = [sys.executable, capped_reader.__file__, folder, tmp_path / "outcomes"]
        paths = os.pathsep.join(sys.path)
        environment = {**os.environ, "PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
        subprocess.run(command, env=environment, check=True, timeout=TIMEOUT_S)
        return json.loads((tmp_path / "outcomes").read_bytes())

    return read


def test_a_truncated_file_is_refused_unless_every_pixel_is_there(sound, read_capped):
    random, files = np.random.default_rng(1), dict(sound)
    for name, content in sound.items():
        for end in [len(content) * 9 // 10, *random.integers(1, len(content), 0 if name in IN_A_CHILD else 30)]:
            files[f"{name} {end}"] = content[:end]
    outcomes = read_capped(files)
    assert all("digest" in outcomes[name] for name in sound)
    for name, outcome in outcomes.items():
        assert outcome.get("code") in ("damaged", "not_an_image") or outcome == outcomes[name.split()[0]], name


def test_a_file_with_stray_bytes_is_refused_or_keeps_its_length(sound, read_capped):
    random, files = np.random.default_rng(2), {}
    for name, content in sound.items():
        for number in range(1 if name in IN_A_CHILD else 45):
            changed = np.frombuffer(content, np.uint8).copy()
            # Headers lie at a file's ends.
            reach = min(len(content), 1200)
            changed[random.integers(-reach // 2, reach, 3)] = random.integers(0, 256, 3)
            files[f"{name} {number}"] = changed.tobytes()
    outcomes = read_capped(files)
    assert 0.1 < np.mean(["code" in outcome for outcome in outcomes.values()]) < 0.9
    for name, outcome in outcomes.items():
        # A TIFF states no page count, so one with a broken link to its next page is a sound, shorter file.
        # A video that loses frames in this way cannot be told from a sound one whose header counts too many.
        if "code" not in outcome and name.startswith(("pages.tiff", "clip.", "video.dcm")):
            assert outcome["frame_count"] <= 6, name
        elif "code" not in outcome:
            assert outcome["frame_count"] == (1 if name.startswith("still") else 6), name


def test_a_header_past_the_limits_is_refused_before_decoding(sound, read_capped, tmp_path):
    def dicom(name, **tags):
        (tmp_path / name).write_bytes(sound[name])
        return edit_dicom(tmp_path / name, **tags).read_bytes()

    def png(side):
        chunk = b"IHDR" + struct.pack(">II", side, side) + sound["still.png"][24:29]
        return sound["still.png"][:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + sound["still.png"][33:]

    files = {
        "frames": dicom("jpeg.dcm", NumberOfFrames=10_001),
        "side": dicom("raw.dcm", Columns=4097),
        "bytes": dicom("rle.dcm", Rows=4096, Columns=4096, NumberOfFrames=257),
        "lossless": dicom("lossless.dcm", Rows=60_000, Columns=60_000),
        "deflated": dicom("deflated.dcm", Rows=5000),
        "jpeg xl": write_jpeg_xl(tmp_path / "wide.jxl", np.zeros((1, 8, 5000), np.uint8)).read_bytes(),
        "png": png(5000),
        "huge png": png(100_000),
        "nrrd": re.sub(rb"sizes: .*", b"sizes: 4000 4000 9000", sound["packed.nrrd"], count=1),
        "mha": re.sub(rb"DimSize = .*", b"DimSize = 64 48 20000", sound["raw.mha"], count=1),
        "video": write_video(tmp_path / "long.avi", np.zeros((10_001, 8, 8), np.uint8)).read_bytes(),
    }
    for name, outcome in read_capped(files).items():
        assert outcome["code"] == "too_large", name
        assert "the limit is" in outcome["message"], name


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (None, "missing"),
        (b"", "empty"),
        (b"subject,imt\n1,0.6\n", "not_an_image"),
        (b"BMI of each subject, in a table\n", "not_an_image"),
        (b"#EXTM3U\n#EXTINF:1,\nother.ts\n", "not_an_image"),
        (b"\x00\x00\x00\x10ftypheic" + bytes(100), "not_an_image"),
        (bytes(128) + b"DICM" + bytes(10**6), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_clip_is_refused_by_its_cause(tmp_path, content, code):
    if content is not None:
        (tmp_path / "clip.mp4").write_bytes(content)
    with pytest.raises(CimtError) as refusal:
        read_clip(tmp_path / "clip.mp4")
    assert refusal.value.code == code


def test_a_crash_of_the_decoding_process_is_a_refusal(sound, tmp_path, monkeypatch):
    (tmp_path / "SimpleITK.py").write_text("import os; os._exit(139)")
    (tmp_path / "clip.mha").write_bytes(sound["raw.mha"])
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(CimtError, match="SimpleITK stopped"):
        read_clip(tmp_path / "clip.mha")
