"""ECG signals with known R-peaks: from a formula, or from the MIT-BIH Arrhythmia Database."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.errors import CimtError

RATE_HZ = 360
"""MIT-BIH's sampling rate, which `formula_ecg` uses too."""
MARGIN_S = 12.0
"""A screen shows the trace before and after the clip, so a signal runs this much longer at each end."""
# WFDB's codes for beats; the other annotations mark rhythms, noise and comments.
_BEAT_SYMBOLS = list("NLRBAaJSVrFejnE/fQ?")
# P, Q, R, S and T of a normal lead II: delay from the R-peak (s), width (s), height (mV).
_WAVES = np.array([(-0.17, 0.025, 0.12), (-0.03, 0.009, -0.1), (0, 0.012, 1), (0.03, 0.01, -0.22), (0.26, 0.045, 0.27)])


@dataclass(frozen=True, eq=False)
class Ecg:
    """A signal and its R-peaks. Time 0 is the clip's first frame."""

    times_s: NDArray[np.float64]
    millivolts: NDArray[np.float64]
    r_times_s: NDArray[np.float64]
    """The R-peaks within the clip's duration."""
    all_r_times_s: NDArray[np.float64]
    """The R-peaks of the whole signal, margins included."""


def formula_ecg(r_times_s: Sequence[float] | NDArray, duration_s: float, rng: np.random.Generator | None = None) -> Ecg:
    """A sum of Gaussian waves around each R-peak. With `rng`, their shapes vary as between leads and people."""
    given = np.asarray(r_times_s, float)
    period_s = float(np.median(np.diff(given))) if len(given) > 1 else 1.0
    steps = period_s * np.arange(1, (duration_s + MARGIN_S) / period_s + 1)
    continued = np.concatenate([given[0] - steps[::-1], given[-1] + steps]) if len(given) else given
    beats = np.sort(np.concatenate([given, continued[(continued < 0) | (continued > duration_s)]]))
    waves = _WAVES.copy()
    waves[[0, 4], :2] *= np.sqrt(period_s)  # By Bazett's formula, P and T close in as the heart speeds up.
    if rng is not None:
        waves[:, :2] *= rng.uniform(0.8, 1.25, (5, 1))
        waves[1:4, :2] *= rng.uniform(0.7, 1.9)
        waves[:, 2] *= rng.uniform((0, 0, 1, 0, -1.2), (2, 2, 1, 3.5, 2.5))
    times_s = _sample_times(duration_s)
    millivolts = np.zeros_like(times_s)
    for beat_s in beats:
        near = slice(*np.searchsorted(times_s, (beat_s - 0.5, beat_s + 0.8)))
        millivolts[near] += (
            np.exp(-0.5 * ((times_s[near, None] - beat_s - waves[:, 0]) / waves[:, 1]) ** 2) @ waves[:, 2]
        )
    return _ecg(times_s, millivolts, beats, duration_s)


def mitbih_ecg(folder: Path, record: str, start_s: float, duration_s: float, lead: int = 0) -> Ecg:
    """A stretch of a record with its cardiologists' beat labels. Beyond the record's ends the trace is flat."""
    leads, beats_s = _read_record(Path(folder), record)
    times_s = _sample_times(duration_s)
    millivolts = np.interp((times_s + start_s) * RATE_HZ, np.arange(len(leads)), leads[:, lead])
    # Scanners filter out the wander of the baseline.
    millivolts -= np.convolve(millivolts, np.full(RATE_HZ, 1 / RATE_HZ), "same")
    return _ecg(times_s, millivolts, beats_s - start_s, duration_s)


def mitbih_records(folder: Path, held_out: bool) -> list[str]:
    """The records for training, or the quarter that no model may train on."""
    records = sorted(path.stem for path in Path(folder).glob("*.hea"))
    if not records:
        raise CimtError(f"There are no MIT-BIH records (.hea, .dat, .atr) in {folder}.", "data")
    # Records 201 and 202 come from the same person. Holding out every fourth record keeps both in training.
    return [record for index, record in enumerate(records) if (index % 4 == 2) == held_out]


def _sample_times(duration_s: float) -> NDArray[np.float64]:
    return np.arange(-MARGIN_S * RATE_HZ, (duration_s + MARGIN_S) * RATE_HZ) / RATE_HZ


def _ecg(times_s: NDArray, millivolts: NDArray, beats_s: NDArray, duration_s: float) -> Ecg:
    shown = beats_s[(beats_s >= times_s[0]) & (beats_s <= times_s[-1])]
    return Ecg(times_s, millivolts, shown[(shown >= 0) & (shown <= duration_s)], shown)


@lru_cache(maxsize=48)
def _read_record(folder: Path, record: str) -> tuple[NDArray, NDArray]:
    import wfdb

    labels = wfdb.read_annotations(folder / record, annotator="atr")
    leads = wfdb.read_record(folder / record, layout="uniform", resolution=32).signals.values
    return leads, labels.sample[np.isin(labels.symbol, _BEAT_SYMBOLS)] / RATE_HZ
