"""Sharp interfaces for real pictures, from a teacher network that was trained on simulation only."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from CIMTAnalysisLib.geometry import Floats, arc_length, at_columns, fit_smooth
from CIMTAnalysisLib.stages.interfaces.snakes import settle
from CIMTAnalysisLib.stages.interfaces.strip import COLUMN_MM, Wall, cut_strip
from CIMTAnalysisLib.stages.models import ModelSet
from CIMTAnalysisLib.stages.roi.plaque import plaque_mask
from CIMTAnalysisLib.training.examples import LabelKind, LabelledPicture, WallLabel
from CIMTAnalysisLib.training.real_examples import mask_edges

MIN_CLARITY = 0.7
LABEL_TOLERANCE_MM = 0.9
"""The model-labelled walls are about this accurate."""
SAME_EDGE_MM, OTHER_EDGE_MM = 0.35, 0.6
"""A mask and the teacher agree within the first distance. Beyond the second, the teacher is on the wrong echo."""


def self_taught(example: LabelledPicture, teacher: ModelSet) -> LabelledPicture:
    """Label both walls by the teacher where it is sure and the plaque mask allows it, and elsewhere by the mask."""
    if example.far_px is None or example.near_px is None or example.plaque is None:
        return example
    courses = {Wall.FAR: example.far_px, Wall.NEAR: example.near_px}
    walls = {wall: _taught_wall(example, wall, course, teacher) for wall, course in courses.items()}
    far_px, near_px = (_snapped(course, walls[wall]) for wall, course in courses.items())
    return replace(example, far_px=far_px, near_px=near_px, walls=walls)


def _taught_wall(example: LabelledPicture, wall: Wall, course_px: Floats, teacher: ModelSet) -> WallLabel:
    strip, y_mm = cut_strip(example.picture, course_px, example.spacing_mm, wall), example.spacing_mm[1]
    (maps,) = teacher.method.interface_maps([strip])
    # A label must be surer than a measurement, so no allowance is made for the breadth of the teacher's maps.
    trace = settle(replace(maps, broadness=1.0)).between(*course_px[[0, -1], 0])
    off_mm = np.abs(trace.ma_px - at_columns(course_px, trace.x_px))[:, 1] * y_mm
    sure = median_filter((trace.clarity > MIN_CLARITY) & (off_mm < LABEL_TOLERANCE_MM), 11, mode="nearest")

    mask, height_mm = mask_edges(example, wall, trace.x_px)
    taught, outlined = np.array([trace.li_px, trace.ma_px]), np.array([mask.li_px, mask.ma_px])
    apart_mm = np.abs(taught - outlined).max(axis=(0, 2)) * y_mm
    # Where the mask is empty, a plaque that the teacher finds is noise in the lumen.
    invented = plaque_mask(arc_length(trace.ma_px * example.spacing_mm), trace.thickness_mm, trace.seen)
    by_teacher = sure & np.where(height_mm > 0, apart_mm < SAME_EDGE_MM, ~invented)
    by_mask = mask.known & (~sure | (apart_mm > OTHER_EDGE_MM))
    li_px, ma_px = np.where(by_teacher[:, None], taught, outlined)
    li_px[~(by_teacher | by_mask), 1] = ma_px[~(by_teacher | by_mask), 1] = np.nan
    return WallLabel(li_px, ma_px, np.where(by_teacher, LabelKind.SELF_TAUGHT, LabelKind.OUTLINED))


def _snapped(course_px: Floats, label: WallLabel) -> Floats:
    """The rough course, moved on to MA wherever that is known."""
    course = at_columns(course_px, label.ma_px[:, 0])
    course[:, 1] += fit_smooth(np.nan_to_num((label.ma_px - course)[:, 1]), label.known + 0.01, 1 / COLUMN_MM)
    return course
