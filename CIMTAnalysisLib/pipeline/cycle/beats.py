"""From the diameter over time to distension and stiffness, beat by beat."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.pipeline.result import Beat, TrackedFrame

KPA_PER_MMHG = 0.133322
MAX_BEAT_RATIO = 1.7
"""A span that is this many times as long as the usual beat holds a missed R-peak, and is left out."""
MAX_LOST_SHARE = 0.2
LEAD_BEATS = 0.07
"""The search for a beat's extremes starts this early, since the smallest diameter may come just before its R-peak."""
MIN_FALL_SHARE = 0.4
"""A beat that the clip's end cuts off still gives a distension, once the diameter has fallen this far from its peak."""

FrameRange = tuple[int, int]
"""The first and last frame of a beat."""


def followed_beats(eufs: Sequence[int], lumen_mm: Floats) -> list[tuple[FrameRange, float]]:
    """Each beat that was followed past its peak, with its distension. Lost frames are NaN."""
    usual = np.median(np.diff(eufs)) if len(eufs) > 1 else len(lumen_mm)
    lead = math.ceil(LEAD_BEATS * usual)
    beats: list[tuple[FrameRange, float]] = []
    for start, stop in pairwise([*eufs, len(lumen_mm) + lead]):
        wave, end = lumen_mm[max(start - lead, 0) : stop - lead], min(stop, len(lumen_mm) - 1)
        if not lead < end - start <= MAX_BEAT_RATIO * usual or np.isnan(lumen_mm[start]):
            continue
        if np.isnan(wave).mean() > MAX_LOST_SHARE or _hides_an_extreme(wave):
            continue
        pulse_mm = beats[-1][1] if beats else np.nanmax(lumen_mm) - np.nanmin(lumen_mm)
        if stop == end or np.nanmax(wave) - np.nanmin(wave[np.nanargmax(wave) :]) > MIN_FALL_SHARE * pulse_mm:
            beats.append(((start, end), float(np.nanmax(wave) - np.nanmin(wave))))
    return beats


def _hides_an_extreme(wave: Floats) -> bool:
    beside_a_gap = np.convolve(np.isnan(wave), np.ones(3))[1:-1] > 0
    return bool(beside_a_gap[[np.nanargmin(wave), np.nanargmax(wave)]].any())


def measure_beat(
    span: FrameRange,
    distension_mm: float,
    frames: Mapping[int, TrackedFrame],
    pressure_mmhg: tuple[float, float] | None,
) -> Beat:
    first = frames[span[0]]
    values = _elasticity(first.lumen_diameter_mm, distension_mm, pressure_mmhg)
    return Beat(*span, first.lumen_diameter_mm, first.interadventitial_diameter_mm, **values)


def beat_means(beats: Sequence[Beat]) -> dict[str, Any]:
    """The fields of a `Result` that sum up its beats."""
    rows = [beat.to_dict() for beat in beats]
    names = [name for name, value in rows[0].items() if isinstance(value, float)] if rows else []
    return {name: _significant(np.mean([row[name] for row in rows])) for name in names}


def _elasticity(diameter_mm: float, distension_mm: float, pressure_mmhg: tuple[float, float] | None) -> dict[str, Any]:
    values = {"distension_mm": distension_mm, "strain": distension_mm / diameter_mm}
    if pressure_mmhg is not None and distension_mm > 0:
        systolic, diastolic = pressure_mmhg
        area_mm2, widest_mm2 = (math.pi / 4 * d**2 for d in (diameter_mm, diameter_mm + distension_mm))
        compliance = (widest_mm2 - area_mm2) / ((systolic - diastolic) * KPA_PER_MMHG)
        values |= {
            "compliance_mm2_per_kpa": compliance,
            "distensibility_per_kpa": compliance / area_mm2,
            "beta": math.log(systolic / diastolic) / values["strain"],
        }
    return {name: _significant(value) for name, value in values.items()}


def _significant(value: Any) -> float:
    return float(f"{value:.5g}")
