"""The same colour clip in each format. The files were just written, so they are read from memory."""

import struct
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import numpy as np
import pydicom
from gauges import CIMT, best_ms, show, watch_command
from inputs import FRAMES, SPACING_MM, cine, memory_limit_mb, simulated
from support.clip_files import IN_A_CHILD, WRITERS, write_encoded, write_picture, write_volume

from CIMTAnalysisLib import analyze, read_clip

LOSSLESS = ("rle.dcm", "lossless.dcm", "jpegls.dcm")
SLOW_TO_WRITE = ("packed.mha", "packed.nrrd", "jpeg2000.dcm", "jpegxl.dcm")
"""These get fewer frames."""
IN_GREY = {"grey.nrrd": write_volume, "grey.mha": write_volume}
TIFF_PAGES = 200


def write_folder(path, frames):
    path.mkdir()
    for index, frame in enumerate(frames):
        write_picture(path / f"{index}.jpg", [frame])
    return path


def write_rle(path, frames):
    """pydicom's own encoder would take minutes."""

    def encode(frame):
        planes = [
            imagecodecs.packbits_encode(np.ascontiguousarray(plane), axis=-1) for plane in np.moveaxis(frame, 2, 0)
        ]
        planes = [plane + bytes(len(plane) % 2) for plane in planes]
        offsets = np.cumsum([64, *map(len, planes[:-1])])
        return struct.pack("<4I48x", len(planes), *offsets) + b"".join(planes)

    return write_encoded(path, frames, pydicom.uid.RLELossless, encode)


def run(folder, seed, full):
    clip = simulated(seed)
    frames = np.array(list(map(clip.colour, range(FRAMES))))
    for name, write in (WRITERS | IN_GREY | {"rle.dcm": write_rle, "folder-of-jpegs": write_folder}).items():
        with TemporaryDirectory(dir=folder) as scratch:
            path = write(
                Path(scratch, name), clip.frames if name in IN_GREY else frames[: 10 if name in SLOW_TO_WRITE else None]
            )
            count = read_clip(path).frame_count
            show(f"{name}, {count} frames", *best_ms(lambda path=path: read_clip(path), rounds=2), "ms")
            if name in LOSSLESS:
                against_pydicom(path, cine(folder, seed))
            _, peak_mb = watch_command(*CIMT, "analyze", path, "--spacing", str(SPACING_MM[0]))
            show("  peak memory", peak_mb, "MB", memory_limit_mb(count, name in (*IN_A_CHILD, *IN_GREY)))
    long_tiff(folder, clip.frames[:, :150, :200])


def against_pydicom(path, jpeg_cine):
    ours_ms, unit_ms = best_ms(
        lambda: analyze(path, spacing_mm=SPACING_MM), lambda: pydicom.dcmread(jpeg_cine).pixel_array, rounds=3
    )
    show("  from file to IMT, against pydicom's decoding of the JPEG cine", ours_ms / unit_ms, "times", at_most=1)


def long_tiff(folder, frames):
    short, long = (
        write_picture(folder / f"{count}.tiff", np.resize(frames, (count, *frames.shape[1:])))
        for count in (TIFF_PAGES, 10 * TIFF_PAGES)
    )
    short_ms, long_ms = best_ms(lambda: read_clip(short), lambda: read_clip(long), rounds=3)
    show(f"a TIFF of {10 * TIFF_PAGES:,} pages against one of {TIFF_PAGES}", long_ms / short_ms, "times", at_most=10)
