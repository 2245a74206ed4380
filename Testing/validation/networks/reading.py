"""Running the two networks on one picture, and averaging what they trace."""

import numpy as np

from CIMTAnalysisLib.clip import Region
from CIMTAnalysisLib.stages.interfaces.snakes import settle
from CIMTAnalysisLib.stages.interfaces.strip import COLUMN_MM, Wall, cut_strip

MIN_SEEN_MM = 2.0


def find_artery(picture, spacing_mm, models):
    return models.method.find_artery(picture, Region(0, 0, *picture.shape[::-1], spacing_mm))


def trace_along(picture, guide_px, spacing_mm, models, wall=Wall.FAR):
    (maps,) = models.method.interface_maps([cut_strip(picture, guide_px, spacing_mm, wall)])
    return settle(maps).between(*guide_px[[0, -1], 0])


def trace_wall(picture, artery, models, wall):
    return trace_along(picture, artery.far_px if wall is Wall.FAR else artery.near_px, artery.spacing_mm, models, wall)


def mean_where(values, counted):
    """NaN, which stands for a refusal, if too little of the wall counts."""
    return float(values[counted].mean()) if counted.sum() * COLUMN_MM >= MIN_SEEN_MM else np.nan
