"""What a DICOM header says about its frames, with their times and R waves (PS3.3 C.7.6.5, C.7.6.16 and C.8.5.6)."""

import numpy as np
from pydicom import Dataset
from pydicom.valuerep import DT

from CIMTAnalysisLib.clip.dicom_calibration import calibration_of, pixel_aspect
from CIMTAnalysisLib.clip.dicom_file import numbers_of, values_of
from CIMTAnalysisLib.clip.model import Header, Picture
from CIMTAnalysisLib.clip.subject import age_years, other_vessel_in
from CIMTAnalysisLib.geometry import Floats

FRAME_TIME_TAG = 0x00181063
# This is shorter than one QRS complex. R waves that all lie so close together were written in seconds by mistake.
MIN_PEAK_SPAN_S = 0.06
# A Frame Time Vector that rises this many times in a row holds running times, not the intervals between frames.
MAX_RISING_INTERVALS = 8


def header_of(tags: Dataset, count: int, frame: Picture | None = None) -> Header:
    """`count` is the number of frames that the file holds. If a frame is given, the regions are checked against it."""
    size_px = (int(tags.Columns), int(tags.Rows)) if frame is None else (frame.shape[1], frame.shape[0])
    regions, conflicts = calibration_of(tags, size_px, frame)
    times_s = _frame_times_s(tags, count)
    maker, model, probe = (_text(tags, name) for name in ("Manufacturer", "ManufacturerModelName", "TransducerData"))
    return Header(
        count,
        size_px,
        regions,
        times_s,
        _r_wave_frames(tags, count, times_s),
        scanner=f"{maker} {model}".strip() or None,
        probe=probe or _text(tags, "TransducerType") or None,
        pixel_aspect=pixel_aspect(tags),
        calibration_conflicts=conflicts,
        age_years=age_years(tags),
        other_vessel=other_vessel_in(tags),
    )


def _text(tags: Dataset, keyword: str) -> str:
    return "".join(map(str, values_of(tags, keyword)[:1])).strip()


def _frame_times_s(tags: Dataset, count: int) -> Floats | None:
    """The times from the first attribute that is valid. A recommended display rate is not a frame rate."""
    if count < 2:
        return None
    steps_ms = [_vector_steps_ms(tags), np.repeat(numbers_of(tags, "FrameTime")[:1], count - 1)]
    if FRAME_TIME_TAG in values_of(tags, "FrameIncrementPointer"):
        steps_ms.reverse()
    rate_hz = numbers_of(tags, "CineRate")[:1]
    steps_ms += [_stamp_steps_ms(tags), np.repeat(1000 / rate_hz[rate_hz > 0], count - 1)]
    for steps in steps_ms:
        # A header that miscounts its frames lists an interval too many or too few. The missing one is the mean.
        if abs(len(steps) - (count - 1)) <= 1 and (steps >= 0).all() and steps[: count - 1].any():
            return np.cumsum([0.0, *steps, steps.mean()])[:count] / 1000
    return None


def _vector_steps_ms(tags: Dataset) -> Floats:
    """The intervals from Frame Time Vector. Some scanners wrongly fill it with running times."""
    vector = numbers_of(tags, "FrameTimeVector")
    holds_times = len(vector) > MAX_RISING_INTERVALS and (np.diff(vector) > 0).all()
    return np.diff(vector) if holds_times else vector[1:]


def _stamp_steps_ms(tags: Dataset) -> Floats:
    """The intervals from the time stamp that an enhanced multi-frame file gives each frame."""
    groups = tags.get("PerFrameFunctionalGroupsSequence") or ()
    contents = [content for group in groups for content in group.get("FrameContentSequence") or ()]
    stamps = [DT(item.get("FrameReferenceDateTime") or item.get("FrameAcquisitionDateTime")) for item in contents]
    if not all(stamps):
        return np.empty(0)
    return np.diff([1000 * (stamp - stamps[0]).total_seconds() for stamp in stamps])


def _r_wave_frames(tags: Dataset, count: int, times_s: Floats | None) -> tuple[int, ...]:
    """The time vector counts milliseconds from the first frame; the pointer counts frames from 1."""
    frames = numbers_of(tags, "RWavePointer") - 1
    peaks_s = numbers_of(tags, "RWaveTimeVector") / 1000
    # A vector of zeros may be a placeholder, so it is ignored. The frame is then found from the ECG or the wall.
    if times_s is not None and peaks_s.any() and not 0 < np.ptp(peaks_s) < MIN_PEAK_SPAN_S:
        inside = (peaks_s > -times_s[1]) & (peaks_s < 2 * times_s[-1] - times_s[-2])
        frames = np.rint(np.interp(peaks_s[inside], times_s, np.arange(count)))
    return tuple(sorted({int(frame) for frame in frames if 0 <= frame < count}))
