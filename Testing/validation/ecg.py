"""R-peaks on simulated clips of the held-out MIT-BIH records, and on decoys that show no live ECG.

CIMT_DATA=DATA python Testing/validation/ecg.py [--count 270] [--decoys 70] [--seed 505]
"""

import argparse
import os
from collections import Counter
from pathlib import Path

import numpy as np

from CIMTAnalysisLib.evaluation.beats import Beats
from CIMTAnalysisLib.simulation.ecg import mitbih_records
from CIMTAnalysisLib.simulation.ecg_clips import Decoy, ecg_clip, ecg_test_clips
from CIMTAnalysisLib.simulation.ecg_overlay import STYLES
from CIMTAnalysisLib.stages.frames.ecg.r_peaks import ecg_signal
from CIMTAnalysisLib.stages.frames.peaks import peak_frames
from CIMTAnalysisLib.stages.models import load_models


def r_peaks(made):
    signal = ecg_signal(made.clip, load_models().method.networks)
    return () if signal is None else peak_frames(signal)


def decoy_clips(folder, count, seed):
    """Each kind of decoy in each style in turn."""
    records, decoys, styles = mitbih_records(folder, held_out=True), list(Decoy), list(STYLES)
    for index in range(count):
        rng, decoy = np.random.default_rng([seed, index, 1]), decoys[index % len(decoys)]
        yield decoy, ecg_clip(rng, styles[index % len(styles)], (folder, str(rng.choice(records))), decoy=decoy)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=270)
    parser.add_argument("--decoys", type=int, default=70)
    parser.add_argument("--seed", type=int, default=505)
    arguments, folder = parser.parse_args(), Path(os.environ["CIMT_DATA"]) / "mitbih"
    rows = {name: Counter() for name in [*STYLES, "all"]}
    for made in ecg_test_clips(folder, arguments.count, arguments.seed):
        verdicts = list(Beats(made.r_frames, made.optional_frames).judge(r_peaks(made)).values())
        for name in (made.style_name, "all"):
            rows[name].update(beats=len(made.r_frames), found=verdicts.count(True), false=verdicts.count(False))
    for name, row in rows.items():
        print(f"{name}: {row['found']} of {row['beats']} R-peaks found, {row['false']} false frames", flush=True)
    fooled = [str(decoy) for decoy, made in decoy_clips(folder, arguments.decoys, arguments.seed) if r_peaks(made)]
    print(f"{len(fooled)} of {arguments.decoys} decoys gave a frame", *fooled, sep="; ")


if __name__ == "__main__":
    main()
