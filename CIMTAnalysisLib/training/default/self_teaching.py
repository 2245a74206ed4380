"""Sharp interfaces for real pictures, from a teacher network that was trained on simulation only."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from CIMTAnalysisLib.geometry import Floats, arc_length, at_columns, depth_within, fit_smooth
from CIMTAnalysisLib.stages.interfaces.snakes import Trace, settle
from CIMTAnalysisLib.stages.interfaces.strip import COLUMN_MM, Wall, cut_strip
from CIMTAnalysisLib.stages.models import ModelSet
from CIMTAnalysisLib.stages.roi.plaque import plaque_mask
from CIMTAnalysisLib.training.examples import LabelKind, LabelledPicture

MIN_CLARITY = 0.7
LABEL_TOLERANCE_MM = 0.9
"""The model-labelled walls are about this good."""
MASK_TOLERANCE_MM = 0.7


def self_taught(example: LabelledPicture, teacher: ModelSet) -> LabelledPicture:
    """Where the teacher is sure and agrees with the labels, its curves sharpen and extend them."""
    if example.far_px is None or example.near_px is None or example.kind is LabelKind.TRACED:
        return example
    far, sure = _trace(example, example.far_px, Wall.FAR, teacher)
    sure &= ~_against_mask(example, far)
    near, near_sure = _trace(example, example.near_px, Wall.NEAR, teacher)
    return replace(
        example,
        far_px=_snapped(example.far_px, far, sure),
        near_px=_snapped(example.near_px, near, near_sure),
        li_px=_where(far.li_px, sure),
        ma_px=_where(far.ma_px, sure),
        near_li_px=_where(near.li_px, near_sure),
    )


def _against_mask(example: LabelledPicture, trace: Trace) -> np.ndarray:
    """Where the teacher has made a plaque of noise in the lumen, or has cut through a real one."""
    if example.far_plaque_px is None:
        return np.zeros_like(trace.seen)
    masked_mm = depth_within(example.far_plaque_px, trace.x_px) * example.spacing_mm[1]
    found = plaque_mask(arc_length(trace.ma_px * example.spacing_mm), trace.thickness_mm, trace.seen)
    return (found & (masked_mm == 0)) | (masked_mm - trace.thickness_mm > MASK_TOLERANCE_MM)


def _trace(example: LabelledPicture, guide_px: Floats, wall: Wall, teacher: ModelSet) -> tuple[Trace, np.ndarray]:
    strip = cut_strip(example.picture, guide_px, example.spacing_mm, wall)
    trace = settle(teacher.method.interface_maps([strip])[0]).between(*guide_px[[0, -1], 0])
    off_mm = np.abs(trace.ma_px - at_columns(guide_px, trace.x_px))[:, 1] * example.spacing_mm[1]
    return trace, median_filter(
        (trace.clarity > MIN_CLARITY) & (off_mm < LABEL_TOLERANCE_MM), 2 * 5 + 1, mode="nearest"
    )


def _where(curve_px: Floats, known: np.ndarray) -> Floats:
    return np.column_stack([curve_px[:, 0], np.where(known, curve_px[:, 1], np.nan)])


def _snapped(course_px: Floats, trace: Trace, sure: np.ndarray) -> Floats:
    course = at_columns(course_px, trace.x_px)
    course[:, 1] += fit_smooth((trace.ma_px - course)[:, 1] * sure, sure + 0.01, 1 / COLUMN_MM)
    return course
