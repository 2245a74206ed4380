"""From the paper's two locations, the bulb and the ROI, to the artery that the pipeline needs."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Picture, Region
from CIMTAnalysisLib.geometry import Floats, fit_smooth
from CIMTAnalysisLib.stages.networks import Networks
from CIMTAnalysisLib.stages.roi.artery import MIN_LENGTH_MM, Artery
from CIMTAnalysisLib.stages.shin2016 import roi
from CIMTAnalysisLib.stages.shin2016.settings import Settings

MIN_BULB_CONFIDENCE = 0.9
BULB_TO_ROI_MM = (6.0, 14.0)
"""A bulb whose ROI lies nearer or further than this is false: it has wall on both sides, or lies on another wall."""
WALL_SMOOTHING_MM = 1.5
ARTERY_BELOW_MM = 9.0
_LUMEN_SEARCH_MM = 14.0
_PROFILE_STEP_MM = 0.1


@dataclass(frozen=True, eq=False)
class ArteryWithRoi(Artery):
    """The paper's network also finds the ROI's centre. It finds no near wall, so that is drawn parallel to the far."""

    roi_x_px: float


def locate_artery(picture: Picture, region: Region, networks: Networks) -> Artery | None:
    settings = Settings.of(networks)
    overview = roi.make_overview(picture, region, settings.roi_patch_mm)
    maps = roi.location_maps(overview, region, networks)
    bulb_mm, centre_mm = locate(maps, settings.bulb_radius_mm)
    if centre_mm is None:
        return None
    # Both classes lie on the far wall, so together they give its course, along which the ROI is cut out.
    on_wall = maps.roi + maps.bulb
    wall = roi.largest_component(on_wall, np.linalg.norm(maps.points_mm - centre_mm, axis=-1) < MIN_LENGTH_MM / 2)
    columns = wall.any(axis=0)
    x_px, weights = overview.x_px[columns], (on_wall * wall)[:, columns]
    column_mm = (overview.x_px[1] - overview.x_px[0]) * region.spacing_mm[0]
    if len(x_px) * column_mm < MIN_LENGTH_MM:
        return None
    confidence = weights.max(axis=0).astype(float)
    depth_px = overview.y_px @ weights**2 / (weights**2).sum(axis=0)
    far_px = np.column_stack([x_px, fit_smooth(depth_px, confidence**2, WALL_SMOOTHING_MM / column_mm)])

    # A vein's far wall looks much like the artery's, but has the artery's below it.
    below_mm = (overview.y_px[:, None] - far_px[:, 1]) * region.spacing_mm[1]
    rival = (maps.roi[:, columns] * (np.abs(below_mm - ARTERY_BELOW_MM) < ARTERY_BELOW_MM / 2)).max(axis=0)
    confidence *= 1 - np.median(rival) ** 2 / 2

    centre_px = float(centre_mm[0] / region.spacing_mm[0])
    bulb_px = None if bulb_mm is None else float(bulb_mm[0] / region.spacing_mm[0])
    side = 0 if bulb_px is None else int(np.sign(bulb_px - centre_px))
    in_bulb = (maps.bulb * wall)[:, columns].max(axis=0).astype(float)
    height_mm = lumen_height_mm(picture, far_px[np.abs(x_px - centre_px) * region.spacing_mm[0] < 8], region)
    near_px = far_px - (0, height_mm / region.spacing_mm[1])
    return ArteryWithRoi(region, far_px, near_px, confidence, in_bulb, bulb_px, side, upside_down=0, roi_x_px=centre_px)


def locate(maps: roi.LocationMaps, radius_mm: float) -> tuple[Floats | None, Floats | None]:
    """The bulb and the ROI by Eq. 1. The paper's clips all show a bulb; without one the ROI is unconstrained."""
    bulb_mm = roi.locate_bulb(maps)
    if bulb_mm is not None and maps.bulb[roi.largest_component(maps.bulb)].max() >= MIN_BULB_CONFIDENCE:
        centre_mm = roi.locate_constrained(maps, bulb_mm, radius_mm)
        if centre_mm is not None and BULB_TO_ROI_MM[0] <= np.linalg.norm(centre_mm - bulb_mm) <= BULB_TO_ROI_MM[1]:
            return bulb_mm, centre_mm
    return None, roi.locate_unconstrained(maps)


def lumen_height_mm(picture: Picture, far_px: Floats, region: Region) -> float:
    """From the far wall straight up to the first bright layer. It is only good enough to reveal a wrong spacing."""
    heights_mm = np.arange(-1, _LUMEN_SEARCH_MM, _PROFILE_STEP_MM)
    x_px = np.linspace(far_px[0, 0], far_px[-1, 0], 100)
    y_px = np.interp(x_px, *far_px.T) - heights_mm[:, None] / region.spacing_mm[1]
    x, y = (np.broadcast_to(values, y_px.shape).astype(np.float32) for values in (x_px, y_px))
    profile: NDArray = cv2.blur(cv2.remap(picture, x, y, cv2.INTER_LINEAR), (1, 3)).mean(axis=1)
    darkest = int(np.where((heights_mm > 1) & (heights_mm < 4), profile, np.inf).argmin())
    bright = profile[darkest] + 0.4 * (min(profile[:darkest].max(), profile[darkest:].max()) - profile[darkest])
    return float(heights_mm[darkest + (profile[darkest:] > bright).argmax()])
