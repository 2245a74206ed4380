"""One clip through the Python API and the command, against pydicom's decoding of the same file."""

import os
import sys
from functools import partial
from pathlib import Path

import pydicom
from gauges import CIMT, ROUNDS, Laps, best_ms, run_command, show, watch_command
from inputs import FRAMES, bifurcation, cine, faint_ecg_cine, handheld_cine, memory_limit_mb

from CIMTAnalysisLib import Analyzer, Corrections, analyze, read_clip
from CIMTAnalysisLib.pipeline import FrameSource, Interface, Landmark, Options, Pin, Roi, Segment, Wall

DECODE = (sys.executable, "-c", "import sys, pydicom; pydicom.dcmread(sys.argv[1]).pixel_array")
CORRECTION_MS = 100


def run(folder, seed, full):
    still, long = cine(folder, seed, 1), cine(folder, seed, 10 * FRAMES)
    for name, path, source, limit in (
        ("with an ECG", cine(folder, seed), FrameSource.ECG_TRACE, 0.18),
        ("without an ECG", cine(folder, seed, ecg=False), FrameSource.WALL_MOTION, 0.5),
        ("with a faint ECG over the tissue", faint_ecg_cine(folder, seed), FrameSource.ECG_TRACE, 0.5),
    ):
        assert analyze(path).frame_source is source
        print(f" {FRAMES} frames {name}")
        time_stages(path)
        against_pydicom(path, limit)
    time_handheld_loop(handheld_cine(folder, seed))
    time_all_sites(seed)
    print(" Corrections, through the Python API")
    time_corrections(cine(folder, seed))
    print(" Other lengths")
    still_ms, short_ms, long_ms = best_ms(
        *(lambda path=path: analyze(path) for path in (still, cine(folder, seed), long)), rounds=2
    )
    show("a still, file to IMT", still_ms, "ms")
    show(f"{10 * FRAMES} frames, file to IMT", long_ms, "ms")
    show(f"  against {FRAMES} frames", long_ms / short_ms, "times", at_most=10)
    for count, path in ((1, still), (10 * FRAMES, long)):
        show(f"peak memory at {count} frames", watch_command(*CIMT, "analyze", path)[1], "MB", memory_limit_mb(count))


def time_stages(path):
    laps = Laps()
    for _ in range(ROUNDS):
        analyzer = Analyzer(laps.time("reading", read_clip, path))
        laps.time("stage 1: frames", analyzer.select_frames)
        laps.time("stages 2 and 3: artery, bulb, ROI and far wall", analyzer.locate)
        laps.time("near wall, numbers and status", analyzer.run)
    laps.show()


def against_pydicom(path, limit):
    ours_ms, theirs_ms = best_ms(lambda: analyze(path), lambda: pydicom.dcmread(path).pixel_array)
    show("file to IMT, once imported", ours_ms, "ms", at_most=1000)
    show(f"  against pydicom's pixel_array, {theirs_ms:.0f} ms", ours_ms / theirs_ms, "times", at_most=limit)
    ours_ms, theirs_ms = best_ms(lambda: run_command(*CIMT, "analyze", path), lambda: run_command(*DECODE, path))
    show("the `cimt analyze` process", ours_ms, "ms")
    show(f"  against a process that only decodes, {theirs_ms:.0f} ms", ours_ms / theirs_ms, "times", at_most=0.9)
    show("  its peak memory", watch_command(*CIMT, "analyze", path)[1], "MB", memory_limit_mb(FRAMES))


def time_handheld_loop(path):
    clip = read_clip(path)
    assert len(Analyzer(clip).select_frames().indices) >= 11
    ours_ms, theirs_ms = best_ms(lambda: analyze(clip), lambda: pydicom.dcmread(path).pixel_array, rounds=3)
    print(" A handheld loop of a dozen beats, already read")
    show(f"against pydicom's pixel_array, {theirs_ms:.0f} ms", ours_ms / theirs_ms, "times", at_most=0.5)


def time_all_sites(seed):
    def all_sites(clip, options):
        analyzer = Analyzer(clip, options)
        return [analyzer.for_site(segment, wall).run() for segment in Segment for wall in Wall]

    print(" All six sites and plaque against one site, on a clip that is already read")
    clips = {f"{count} frames": (bifurcation(seed, count), Options()) for count in (1, FRAMES, 10 * FRAMES)}
    if (real := Path(os.environ.get("CIMT_DATA", "."), "loops/carotid")).is_dir():
        clips["the real loop"] = read_clip(real), Options((0.05, 0.05))
    for name, (clip, options) in clips.items():
        one_ms, all_ms = best_ms(lambda c=clip, o=options: Analyzer(c, o).run(), partial(all_sites, clip, options))
        show(f"{name}, where one site takes {one_ms:.0f} ms", all_ms / one_ms, "times", at_most=2)


def time_corrections(path):
    analyzer, laps = Analyzer(read_clip(path)), Laps()
    first, *others = analyzer.run().frames
    (x, y), (left, top, right, bottom) = first.ma_px[20], first.roi_px
    for step in range(1, ROUNDS + 1):
        corrections = {
            "pin a curve point": Corrections(pins=(Pin(first.index, Interface.MA, (x, y + step)),)),
            "move the bulb": Corrections(bulb=Landmark(first.index, (left - 80 + 4 * step, y))),
            "move the ROI": Corrections(roi=Roi(first.index, (left - 4 * step, top, right - 4 * step, bottom))),
            "move an EUF": Corrections(frames=(first.index + step, *(frame.index for frame in others))),
        }
        for name, correction in corrections.items():
            assert laps.time(name, analyzer.run, correction, at_most=CORRECTION_MS).frames
    laps.show()
