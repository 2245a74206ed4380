"""Sharp interfaces for real pictures, from a teacher network that was trained on simulation only."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from CIMTAnalysisLib.geometry import Floats, arc_length, at_columns, depth_within, fit_smooth
from CIMTAnalysisLib.stages.interfaces.snakes import Trace, settle
from CIMTAnalysisLib.stages.interfaces.strip import COLUMN_MM, Wall, cut_strip
from CIMTAnalysisLib.stages.models import ModelSet
from CIMTAnalysisLib.stages.roi.plaque import plaque_mask
from CIMTAnalysisLib.training.examples import Example, Truth

MIN_CLARITY = 0.7
LABEL_TOLERANCE_MM = 0.9
"""The model-labelled walls are about this good."""
MASK_TOLERANCE_MM = 0.7
SAME_EDGE_MM = 0.4
"""A reader who is further than this from the teacher has chosen another edge."""
MIN_SHARED_POINTS = 10
OWN_SHARE, MAX_OWN_MM = 0.5, 0.2
"""How much of a tracing's departure from the reader's habit is believed. Learnt in full, it is learnt by heart."""
MA_SHARE = 0.7
"""Of a difference in thickness between reader and teacher, most lies at MA."""


def self_taught(example: Example, teacher: ModelSet, habit_mm: float = 0.0) -> Example:
    """Where the teacher is sure and agrees with the labels, its curves sharpen and extend them.

    A traced picture keeps the teacher's shape and moves towards the reader's thickness; `habit_mm` is the usual
    `reader_excess_mm`. Where the two have too little in common, the tracing stands as it is.
    """
    if example.far_px is None or example.near_px is None:
        return example
    far, sure = _trace(example, example.far_px, Wall.FAR, teacher)
    sure &= ~_against_mask(example, far)
    near, near_sure = _trace(example, example.near_px, Wall.NEAR, teacher)
    example = replace(
        example,
        far_px=_snapped(example.far_px, far, sure),
        near_px=_snapped(example.near_px, near, near_sure),
        near_li_px=_where(near.li_px, near_sure),
    )
    thicker_px = 0.0
    if example.truth is Truth.TRACED:
        sure, excess_mm = _against_reader(example, far, sure)
        if np.isnan(excess_mm):
            return replace(example, near_li_px=None)
        own_mm = OWN_SHARE * np.clip(excess_mm - habit_mm, -MAX_OWN_MM, MAX_OWN_MM)
        thicker_px = (habit_mm + own_mm) / example.spacing_mm[1]
    li_px = _where(far.li_px, sure) - (0, (1 - MA_SHARE) * thicker_px)
    ma_px = _where(far.ma_px, sure) + np.array([0, MA_SHARE * thicker_px])
    return replace(example, truth=Truth.SELF_TAUGHT, li_px=li_px, ma_px=ma_px)


def reader_excess_mm(example: Example, teacher: ModelSet) -> float:
    """How much thicker a traced wall is than the teacher finds it; NaN if they do not trace the same edges."""
    assert example.far_px is not None
    return _against_reader(example, *_trace(example, example.far_px, Wall.FAR, teacher))[1]


def _against_mask(example: Example, trace: Trace) -> np.ndarray:
    """Where the teacher has made a plaque of noise in the lumen, or has cut through a real one."""
    if example.far_plaque_px is None:
        return np.zeros_like(trace.seen)
    masked_mm = depth_within(example.far_plaque_px, trace.x_px) * example.spacing_mm[1]
    found = plaque_mask(arc_length(trace.ma_px * example.spacing_mm), trace.thickness_mm, trace.seen)
    return (found & (masked_mm == 0)) | (masked_mm - trace.thickness_mm > MASK_TOLERANCE_MM)


def _against_reader(example: Example, trace: Trace, sure: np.ndarray) -> tuple[np.ndarray, float]:
    """The sure points that the reader does not contradict, and the reader's excess over them."""
    assert example.li_px is not None and example.ma_px is not None
    below_mm = example.spacing_mm[1] * np.array(
        [
            depth_within(read, trace.x_px) - taught[:, 1]
            for read, taught in ((example.li_px, trace.li_px), (example.ma_px, trace.ma_px))
        ]
    )
    sure = sure & ~(np.abs(below_mm) > SAME_EDGE_MM).any(axis=0)
    excess_mm = (below_mm[1] - below_mm[0])[sure & np.isfinite(below_mm).all(axis=0)]
    return sure, float(excess_mm.mean()) if len(excess_mm) >= MIN_SHARED_POINTS else np.nan


def _trace(example: Example, guide_px: Floats, wall: Wall, teacher: ModelSet) -> tuple[Trace, np.ndarray]:
    strip = cut_strip(example.picture, guide_px, example.spacing_mm, wall)
    trace = settle(teacher.method.interface_maps([strip])[0]).between(*guide_px[[0, -1], 0])
    off_mm = np.abs(trace.ma_px - at_columns(guide_px, trace.x_px))[:, 1] * example.spacing_mm[1]
    return trace, median_filter((trace.clarity > MIN_CLARITY) & (off_mm < LABEL_TOLERANCE_MM), 11, mode="nearest")


def _where(curve_px: Floats, known: np.ndarray) -> Floats:
    return np.column_stack([curve_px[:, 0], np.where(known, curve_px[:, 1], np.nan)])


def _snapped(course_px: Floats, trace: Trace, sure: np.ndarray) -> Floats:
    course = at_columns(course_px, trace.x_px)
    course[:, 1] += fit_smooth((trace.ma_px - course)[:, 1] * sure, sure + 0.01, 1 / COLUMN_MM)
    return course
