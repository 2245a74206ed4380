"""Choosing the frames to measure."""

from collections.abc import Sequence

import numpy as np

from CIMTAnalysisLib.clip import Clip, Region
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline.progress import Progress
from CIMTAnalysisLib.pipeline.wall.tracer import WallTracer
from CIMTAnalysisLib.stages.frames.selection import FrameSelection, FrameSource
from CIMTAnalysisLib.stages.method import Method

BEATS = 3
"""The number of end-diastolic frames that are measured, as in the paper."""
MAX_CANDIDATES = 40
"""Of a longer recording, only this many evenly spread beats are considered."""
ENOUGH_CANDIDATES = 14
"""After this many beats, the search stops as soon as the best three are clear. More would only cost time."""
END_FRAME_WEIGHT = 0.85
"""A beat on the clip's first or last frame ranks lower, because its timing is less certain."""


def users_frames(clip: Clip, indices: tuple[int, ...]) -> FrameSelection:
    if not indices:
        raise CimtError("No frame is chosen. Add an end-diastolic frame.", "no_frames")
    if min(indices) < 0 or max(indices) >= clip.frame_count:
        raise CimtError(f"This clip has frames 0 to {clip.frame_count - 1}. Choose among those.", "no_such_frame")
    return FrameSelection(FrameSource.USER, tuple(sorted(set(indices))))


def find_frames(clip: Clip, regions: tuple[Region, ...], method: Method) -> FrameSelection:
    """Every end-diastolic frame, from the file's own tags if it has any, and otherwise from its pictures."""
    if clip.frame_count == 1:
        return FrameSelection(FrameSource.SINGLE_IMAGE, (0,))
    if clip.r_wave_frames:
        return FrameSelection(FrameSource.DICOM_R_WAVE, clip.r_wave_frames)
    return method.find_frames(clip, regions)


def clearest_frames(tracer: WallTracer, selection: FrameSelection, progress: Progress) -> Sequence[int]:
    """All of the user's frames, or the three clearest beats. Without a known phase, the clearest of three frames."""
    frame_count = tracer.clip.frame_count
    pool = selection.indices or range(frame_count)
    wanted, tried = (BEATS, MAX_CANDIDATES) if selection.indices else (1, BEATS)
    if selection.frame_source is FrameSource.USER:
        wanted = tried = len(pool)
    candidates = [pool[at] for at in np.unique(np.linspace(0, len(pool) - 1, tried).round().astype(int))]
    clear_mm: dict[int, float] = {}
    # Every third candidate comes first, so that a search that stops early has still covered the whole clip.
    for done, index in enumerate(candidates[::3] + candidates[1::3] + candidates[2::3]):
        progress(done / len(candidates))
        wall = tracer.far_wall(index)
        weight = END_FRAME_WEIGHT if index in (0, frame_count - 1) else 1
        clear_mm[index] = wall.clear_length_mm * weight if wall else 0.0
        best = sorted(clear_mm, key=lambda index: (-clear_mm[index], index))[:wanted]
        if done + 1 >= ENOUGH_CANDIDATES and sum(wall.is_clear for wall in tracer.far_walls(best)) == wanted:
            break
    return sorted(best)
