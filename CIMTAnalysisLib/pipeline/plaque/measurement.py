"""From a plaque's outline to its size and its grey-scale median."""

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.geometry import Floats, grey_at
from CIMTAnalysisLib.pipeline.corrections import Outline
from CIMTAnalysisLib.pipeline.result import Plaque
from CIMTAnalysisLib.pipeline.wall.measurement import rounded
from CIMTAnalysisLib.pipeline.wall.tracer import TracedWall, WallTracer
from CIMTAnalysisLib.stages.interfaces.snakes import Trace
from CIMTAnalysisLib.stages.sites import Wall

ADVENTITIA_GREY = 190
"""The grey-scale median is taken after the picture is scaled so that blood is 0 and the adventitia has this level."""
ADVENTITIA_MM = (0.1, 0.5)
"""The adventitia is sampled this far behind the far wall's MA interface."""
BLOOD_MM = (1.0, 3.0)
"""The blood is sampled this far in front of the far wall's LI interface."""
MIN_CONTRAST_GREY = 10
SLOPE_MM = 1.0
"""The wall's direction is taken over this distance on either side of a point."""


def measure_plaque(tracer: WallTracer, wall: TracedWall, outline: Outline) -> Plaque:
    """The thickness is taken square to the wall, and the length along it."""
    polygon_px = np.reshape(outline.points_px, (-1, 2))
    if len(polygon_px) < 3 or not 0 <= outline.frame < tracer.clip.frame_count:
        raise CimtError("A plaque's outline needs at least three points, on one of the clip's frames.", "bad_outline")
    x_px, (x_mm, y_mm) = polygon_px[:, 0], wall.region.spacing_mm
    before, after = (np.interp(x_px + step / x_mm, *wall.trace.ma_px.T) for step in (-SLOPE_MM, SLOPE_MM))
    slope = (after - before) * y_mm / (2 * SLOPE_MM)
    far = wall if wall.trace.wall is Wall.FAR else tracer.opposite(wall)
    return Plaque(
        columns_px=(round(float(x_px.min()), 1), round(float(x_px.max()), 1)),
        thickness_mm=rounded(np.max(_heights_px(polygon_px) * y_mm / np.hypot(1, slope))),
        in_roi=False,
        wall=wall.trace.wall,
        frame=outline.frame,
        outline_px=outline.points_px,
        area_mm2=round(cv2.contourArea(polygon_px.astype(np.float32)) * x_mm * y_mm, 2),
        length_mm=round(wall.position_mm(x_px.max()) - wall.position_mm(x_px.min()), 2),
        gsm=_grey_scale_median(tracer.clip.frames[outline.frame], polygon_px, far.trace) if far else None,
    )


def _heights_px(polygon: Floats) -> Floats:
    """From the polygon's top to its bottom, in the column of each of its points."""
    (x, y), (next_x, next_y) = polygon.T, np.roll(polygon, -1, axis=0).T
    along = (x[:, None] - x) / np.where(next_x == x, 1e-9, next_x - x)
    crossings = np.where((along >= 0) & (along <= 1), y + along * (next_y - y), np.nan)
    return np.nanmax(crossings, axis=1) - np.nanmin(crossings, axis=1)


def _grey_scale_median(picture: Picture, polygon_px: Floats, far: Trace) -> float | None:
    """None if the far wall's adventitia cannot be seen anywhere, so that the picture cannot be scaled."""
    inside = cv2.fillPoly(np.zeros_like(picture), [polygon_px.round().astype(np.int32)], 1).view(bool)
    if not inside.any() or not far.seen.any():
        return None
    x_px, row_mm = far.x_px[far.seen], far.spacing_mm[1]
    in_front_px, behind_px = (np.linspace(*range_mm, 9)[:, None] / row_mm for range_mm in (BLOOD_MM, ADVENTITIA_MM))
    # As a reader would, take blood that is free of noise and the brighter stretches of adventitia.
    blood = np.quantile(grey_at(picture, x_px, far.li_px[far.seen, 1] - in_front_px).mean(axis=0), 0.25)
    adventitia = np.quantile(grey_at(picture, x_px, far.ma_px[far.seen, 1] + behind_px).mean(axis=0), 0.75)
    if adventitia - blood < MIN_CONTRAST_GREY:
        return None
    return round(
        float(np.clip((np.median(picture[inside]) - blood) * ADVENTITIA_GREY / (adventitia - blood), 0, 255)), 1
    )
