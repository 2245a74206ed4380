"""The seeded inputs. A file is written once, and shared by the parts that need it."""

import math
import sqlite3
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
from gauges import MB
from support.dicom_writer import write_dicom

from CIMTAnalysisLib.clip import to_rgb
from CIMTAnalysisLib.report import write_csv
from CIMTAnalysisLib.simulation import simulate_clip
from CIMTAnalysisLib.simulation.ecg import formula_ecg
from CIMTAnalysisLib.simulation.ecg_overlay import EcgStyle, draw_ecg

FRAMES = 100
SIZE_PX = (800, 600)
SPACING_MM = (0.06, 0.06)
JPEG_QUALITY = 90
CLIPS_A_SUBJECT = 4
LINKS_A_FILE = 1000
"""Windows allows 1,023."""


def simulated(seed, frame_count=FRAMES, ecg=True):
    """It has a bulb, so that there is one to drag."""
    return simulate_clip(seed, frame_count, SIZE_PX, SPACING_MM, ecg=ecg, bulb_side=-1).clip


def cine(folder, seed, frame_count=FRAMES, ecg=True, colour=True):
    """A JPEG DICOM file whose tissue region is the whole screen, which leaves the most to search."""
    path = folder / f"cine-{seed}-{frame_count}-{ecg}-{colour}.dcm"
    if not path.exists():
        clip = simulated(seed, frame_count, ecg)
        frames = clip.frames
        if colour:
            frames = list(map(clip.colour, range(frame_count)) if clip.colour else map(to_rgb, frames))
        write_dicom(path, frames, SPACING_MM, frame_rate_hz=clip.frame_rate_hz, jpeg_quality=JPEG_QUALITY)
    return path


def handheld_cine(folder, seed):
    """A dozen beats without an ECG, at the size and the frame rate of a handheld probe's app."""
    size_px, spacing_mm, path = (720, 886), (0.05, 0.05), folder / "handheld.dcm"
    clip = simulate_clip(seed, 200, size_px, spacing_mm, 20, ecg=False, heart_rate_bpm=72, bulb_side=-1).clip
    return write_dicom(path, list(map(to_rgb, clip.frames)), spacing_mm, frame_rate_hz=20, jpeg_quality=JPEG_QUALITY)


def bifurcation(seed, frame_count=FRAMES):
    """A clip that shows all three segments, and plaque."""
    anatomy = {"bulb_side": -1, "bulb_share": 0.55, "bulb_length_mm": 9, "scattered_plaques": 2}
    return simulate_clip(seed, frame_count, SIZE_PX, SPACING_MM, **anatomy).clip


def faint_ecg_cine(folder, seed):
    """The hardest kind: a trace as grey as the tissue behind it is found only by decoding every frame's colour."""
    scan = simulate_clip(seed, FRAMES, SIZE_PX, SPACING_MM, ecg=False, bulb_side=-1)
    frames, times_s = np.array(list(map(to_rgb, scan.clip.frames))), scan.clip.frame_times_s
    ecg = formula_ecg(times_s[list(scan.euf_indices)], times_s[-1])
    draw_ecg(frames, times_s, ecg, EcgStyle(box=(0.12, 0.1, 0.9, 0.22), colour=(0, 90, 0)))
    return write_dicom(folder / "faint.dcm", frames, SPACING_MM, jpeg_quality=JPEG_QUALITY)


def grey_mb(frame_count):
    return frame_count * math.prod(SIZE_PX) / MB


def memory_limit_mb(frame_count, needs_simpleitk=False):
    return 150 + 100 * needs_simpleitk + 1.5 * grey_mb(frame_count)


def linked_study(folder, originals, count):
    """The rows of a study whose files are hard links to a few cines, so that it needs no disk space."""
    folder.mkdir()
    rows = []
    for number in range(count):
        turn, at = divmod(number, len(originals))
        first = folder / f"{turn // LINKS_A_FILE * LINKS_A_FILE * len(originals) + at}.dcm"
        if turn % LINKS_A_FILE:
            (folder / f"{number}.dcm").hardlink_to(first)
        else:
            first.write_bytes(originals[at].read_bytes())
        rows.append({"file": f"{number}.dcm"} | labels(number))
    return rows


@contextmanager
def without_syncing():
    """For making up thousands of stored results, each of which would otherwise wait for the disk."""
    connect = sqlite3.connect

    def hasty(*arguments, **keywords):
        return connect(*arguments, **keywords).execute("PRAGMA synchronous = OFF").connection

    with patch("sqlite3.connect", hasty), patch("os.fsync"):
        yield


def labels(number):
    return {"subject": f"P{number // CLIPS_A_SUBJECT:05d}", "side": ("left", "right")[number % 2]}


def write_manifest(folder, rows):
    write_csv(folder / "list.csv", rows, list(rows[0]))
    return folder / "list.csv"
