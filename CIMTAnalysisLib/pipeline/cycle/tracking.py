"""Both walls of one piece of artery, traced on every frame.

Matching the echoes from frame to frame gives each wall's motion, which includes the pulse. The network then traces each
frame along a guide curve that moves with the wall. Only the interfaces' distances from that guide are smoothed in time,
so the smoothing cannot flatten the pulse.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from CIMTAnalysisLib.clip import Picture, Spacing
from CIMTAnalysisLib.geometry import Floats, at_columns, extended, fit_smooth
from CIMTAnalysisLib.pipeline.progress import Progress, part_of
from CIMTAnalysisLib.pipeline.wall.tracer import TracedWall, WallTracer
from CIMTAnalysisLib.stages.frames.echoes import follow_walls, outwards
from CIMTAnalysisLib.stages.frames.pulse import end_diastoles
from CIMTAnalysisLib.stages.interfaces.snakes import MIN_GAP_MM, Trace, settle
from CIMTAnalysisLib.stages.interfaces.steadying import steady
from CIMTAnalysisLib.stages.interfaces.strip import COLUMN_MM, cut_strip
from CIMTAnalysisLib.stages.roi.drift import SEARCH_MM, wall_drift_px
from CIMTAnalysisLib.stages.sites import Wall
from CIMTAnalysisLib.threads import in_threads

WALLS = (Wall.NEAR, Wall.FAR)
CONTEXT_MM = 1.2
"""This much wall is traced on either side of the ROI. An ROI of 10 mm then just fills a strip of 64 columns."""
GUIDE_SMOOTHING_MM = 1.5
GROUP_BEATS = 0.11
"""Frames within this share of a beat are averaged and traced once. Smoothing in time would merge them anyway."""
DRIFT_STRIDE = 3
"""The wall slides sideways only slowly, so its position is measured in every third frame."""
SUDDEN_DRIFT_MM = 0.2
"""A sideways step of more than this is too large to be a rounding error, so it is measured a second time."""
KEY_STRIDES = 8
"""A reference frame that has shown no drift for this many steps may have stopped matching, so it is replaced."""
MIN_VISIBLE_SHARE = 0.5
"""A frame is lost if it shows less than this share of the far wall that shows where the ROI was placed."""
USUAL_BEAT_FRAMES = 25


@dataclass(frozen=True, eq=False)
class Track:
    indices: NDArray[np.int_]
    """The frames on which the walls were followed."""
    x_px: Floats
    """Shaped (frame, point)."""
    y_px: Floats
    """Shaped (frame, wall, interface, point): the near wall, then the far; LI, then MA."""
    visible: Floats
    """Shaped (wall, point). It is the same for all frames, so that they are all measured at the same points."""
    spacing_mm: Spacing

    def walls(self, index: int) -> tuple[Trace, Trace]:
        """The near and the far wall of a frame that was followed."""
        row = np.searchsorted(self.indices, index)
        x_px = self.x_px[row]
        near, far = (
            Trace(np.column_stack([x_px, li]), np.column_stack([x_px, ma]), seen, 0.0 * seen, self.spacing_mm, wall)
            for (li, ma), seen, wall in zip(self.y_px[row], self.visible, WALLS, strict=True)
        )
        return near, far


def near_and_far(wall: Trace, opposite: Trace) -> tuple[Trace, Trace]:
    return (opposite, wall) if wall.wall is Wall.FAR else (wall, opposite)


def track(tracer: WallTracer, start: TracedWall, opposite: Trace, roi: Trace, progress: Progress) -> Track:
    """Follow the walls over the ROI of one frame through the whole clip."""
    frames, spacing_mm = tracer.clip.frames, start.region.spacing_mm
    near, far = near_and_far(start.trace, opposite)
    guides = wall_guide(near, roi), wall_guide(far, roi)
    sideways_px = _sideways_px(frames, start.index, guides[1], spacing_mm, part_of(progress, 0, 0.05))
    ends_px = follow_walls(frames, start.index, guides, spacing_mm, sideways_px, part_of(progress, 0.05, 0.15))
    ends_px[tracer.steady != tracer.steady[start.index]] = np.nan
    indices = np.flatnonzero(np.isfinite(ends_px[:, 0, 0]))
    beat_frames = _beat_frames(np.mean(guides[1] - guides[0], axis=0)[1] + np.diff(ends_px.mean(axis=2))[:, 0])

    def moved(index: int, x_px: Floats) -> Floats:
        """Both guides at the given columns, as they lie in a frame."""
        share = (x_px - guides[0][0, 0]) / np.ptp(guides[0][:, 0])
        y_px = [np.interp(x_px, *guide.T) for guide in guides] + ends_px[index] @ [1 - share, share]
        return np.stack(np.broadcast_arrays(x_px + sideways_px[index], y_px), axis=-1)

    size = max(round(GROUP_BEATS * beat_frames), 1)
    rest_px = np.array([moved(index, roi.x_px) for index in indices.tolist()])
    traced = np.empty((len(indices), 2, 4, len(roi.x_px)))

    def trace_group(first: int) -> Floats:
        group = {index: moved(index, guides[0][:, 0]) for index in indices[first : first + size].tolist()}
        return _traced(tracer, group, rest_px[first], spacing_mm)

    firsts = range(0, len(indices), size)
    for first, group in zip(firsts, in_threads(trace_group, firsts), strict=True):
        progress(0.15 + 0.85 * first / len(indices))
        traced[first : first + size] = group
    shown = traced[:, 1, 3].mean(axis=1)
    kept = shown >= MIN_VISIBLE_SHARE * shown[indices == start.index]
    offsets_mm = steady(traced[kept, :, :2], traced[kept, :, 2:3], beat_frames)
    offsets_mm[:, :, 0] = np.minimum(offsets_mm[:, :, 0], offsets_mm[:, :, 1] - MIN_GAP_MM)
    y_px = (
        rest_px[kept, :, None, :, 1]
        + offsets_mm * np.reshape([wall.direction for wall in WALLS], (2, 1, 1)) / spacing_mm[1]
    )
    return Track(indices[kept], rest_px[kept, 0, :, 0], y_px, traced[kept, :, 3].mean(axis=0), spacing_mm)


def _traced(tracer: WallTracer, guides_px: dict[int, Floats], rest_px: Floats, spacing_mm: Spacing) -> Floats:
    """Trace the mean of some frames. Each wall gives LI's and MA's distance from the guide, clarity and visibility."""
    strips = []
    for side, wall in enumerate(WALLS):
        cut = [cut_strip(tracer.clip.frames[index], both[side], spacing_mm, wall) for index, both in guides_px.items()]
        strips.append(replace(cut[0], pixels=np.mean([strip.pixels for strip in cut], axis=0).round().astype(np.uint8)))
    walls = []
    for maps, (x_px, y_px) in zip(tracer.method.interface_maps(strips, False), rest_px.swapaxes(1, 2), strict=True):
        trace = settle(maps).at(x_px)
        offsets_mm = (np.array([trace.li_px, trace.ma_px])[..., 1] - y_px) * maps.strip.wall.direction * spacing_mm[1]
        walls.append([*offsets_mm, trace.clarity, trace.visible])
    return np.array(walls)


def wall_guide(wall: Trace, roi: Trace) -> Floats:
    """A smooth curve along a wall's MA interface, a little longer than the ROI."""
    depth = fit_smooth(wall.ma_px[:, 1], wall.clarity + 0.01, GUIDE_SMOOTHING_MM / COLUMN_MM)
    context_px = CONTEXT_MM / wall.spacing_mm[0]
    left, right = roi.x_px[0] - context_px, roi.x_px[-1] + context_px
    curve = extended(np.column_stack([wall.x_px, depth]), min(left, wall.x_px[0]) - 1, max(right, wall.x_px[-1]) + 1)
    return at_columns(curve, np.linspace(left, right, len(roi.x_px)))


def _sideways_px(frames: Picture, start: int, wall_px: Floats, spacing_mm: Spacing, progress: Progress) -> Floats:
    """How far to the right the wall of frame `start` lies in each frame."""
    indices = np.arange(start % DRIFT_STRIDE, len(frames), DRIFT_STRIDE)
    first = start // DRIFT_STRIDE
    window_px = extended(wall_px, *(wall_px[[0, -1], 0] + np.array([-1, 1]) * SEARCH_MM / spacing_mm[0]))
    shifts_px = np.zeros((len(indices), 2))

    def seen_from(key: int, at: int) -> Floats:
        pair = frames[indices[key]], frames[indices[at]]
        return shifts_px[key] + wall_drift_px(*pair, window_px + shifts_px[key], spacing_mm)

    # The errors of steps from frame to frame would add up. So each frame is compared with one reference frame (`key`),
    # which is replaced only when its speckle pattern no longer matches.
    for done, (at, neighbour) in enumerate(outwards(first, len(indices))):
        progress(done / len(indices))
        if neighbour == first:
            key = first
        shifts_px[at] = seen_from(key, at)
        sudden = abs(shifts_px[at, 0] - shifts_px[neighbour, 0]) * spacing_mm[0] > SUDDEN_DRIFT_MM
        unmatched = np.array_equal(shifts_px[at], shifts_px[key])
        if sudden or (unmatched and abs(at - key) > KEY_STRIDES):
            stepped_px = seen_from(neighbour, at)
            if unmatched or abs(stepped_px[0] - shifts_px[at, 0]) * spacing_mm[0] > SUDDEN_DRIFT_MM:
                shifts_px[at], key = stepped_px, neighbour
    sideways_px = np.interp(np.arange(len(frames)), indices, median_filter(shifts_px[:, 0], 3, mode="nearest"))
    return sideways_px - sideways_px[start]


def _beat_frames(diameter: Floats) -> float:
    eufs = end_diastoles(diameter)
    return float(np.median(np.diff(eufs))) if len(eufs) > 1 else min(USUAL_BEAT_FRAMES, len(diameter))
