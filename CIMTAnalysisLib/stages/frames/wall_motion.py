"""End-diastolic frames from the artery's own pulse, for a loop without an ECG."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from CIMTAnalysisLib.clip import Clip, Picture, Region
from CIMTAnalysisLib.geometry import Floats, runs
from CIMTAnalysisLib.stages.frames.echoes import follow_walls
from CIMTAnalysisLib.stages.frames.pulse import MIN_FRAMES, end_diastoles
from CIMTAnalysisLib.stages.roi.artery import Artery

FIELD_MM = (8.0, 130.0)
"""The longer side of a vascular scan is in this range. Outside it, the spacing is missing or wrong."""
GUESSED_FIELDS_MM = (50.0, 33.0, 75.0, 20.0)
"""Sizes to try without a spacing: the longer side of a screen at three depths, and of a cropped picture."""
START_SHARES = (0.5, 0.15, 0.85)
"""Where in the clip to look for the artery; the probe may be off it for a while."""
MIN_CONFIDENCE = 0.5
"""A quarter of the wall must reach this. At a wrong scale the network outlines other things, with less confidence."""
FOLLOWED_SHARE = 0.9
"""An artery that is held in this share of the frames would have shown its beats."""
MIN_STRETCH_MM = 7.0
"""A shorter stretch of wall has too few echoes to follow."""


def wall_motion_frames(
    clip: Clip, regions: tuple[Region, ...], find_artery: Callable[[Picture, Region], Artery | None]
) -> tuple[tuple[int, ...], Floats]:
    """Every end-diastolic frame, and how narrow the artery is in each frame (0 to 1). Both are empty without a beat."""
    starts = [int(share * clip.frame_count) for share in START_SHARES if clip.frame_count >= MIN_FRAMES]
    scaled = list(_scaled(regions or (Region(0, 0, *clip.size_px, (0.0, 0.0)),)))
    for start in starts:
        found = filter(None, (find_artery(clip.frames[start], region) for region in scaled))
        artery = max(found, key=lambda artery: artery.confidence.mean() * np.ptp(artery.far_px[:, 0]), default=None)
        if artery is None or np.quantile(artery.confidence, 0.75) < MIN_CONFIDENCE:
            continue
        stretch = _surest_stretch(artery)
        near_px, far_px = artery.near_px[stretch], artery.far_px[stretch]
        near, far = follow_walls(clip.frames, start, (near_px, far_px), artery.spacing_mm).mean(axis=2).T
        diameter = np.median((far_px - near_px)[:, 1]) + far - near
        if indices := end_diastoles(diameter):
            low, high = np.nanmin(diameter), np.nanmax(diameter)
            return indices, np.nan_to_num((high - diameter) / (high - low))
        # Looking again at an artery that was followed and has no beat could only find a false one.
        if np.isfinite(diameter).mean() > FOLLOWED_SHARE:
            break
    return (), np.empty(0)


def _surest_stretch(artery: Artery) -> slice:
    """The longest clear stretch of wall, or all of it if that is too short.

    The bulb counts half, since its sloping walls turn a sideways drift into a change of diameter.
    """
    trust = artery.confidence * (1 - artery.in_bulb / 2)
    longest = max(runs(trust >= 0.7 * np.quantile(trust, 0.75)), key=lambda run: run.stop - run.start)
    column_mm = (artery.far_px[1, 0] - artery.far_px[0, 0]) * artery.spacing_mm[0]
    return longest if (longest.stop - longest.start) * column_mm >= MIN_STRETCH_MM else slice(None)


def _scaled(regions: tuple[Region, ...]) -> Iterator[Region]:
    """Each region as it is if its spacing is plausible, or else once at each guessed spacing."""
    for region in regions:
        size_px = np.array([region.x1 - region.x0, region.y1 - region.y0])
        if FIELD_MM[0] <= (size_px * region.spacing_mm).max() <= FIELD_MM[1]:
            yield region
        else:
            yield from (replace(region, spacing_mm=(mm / size_px.max(),) * 2) for mm in GUESSED_FIELDS_MM)
