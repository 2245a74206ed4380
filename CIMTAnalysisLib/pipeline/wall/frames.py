"""Choosing the frames to measure."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from CIMTAnalysisLib.clip import Clip, Region
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.geometry import runs
from CIMTAnalysisLib.pipeline.progress import Progress
from CIMTAnalysisLib.pipeline.wall.tracer import WallTracer
from CIMTAnalysisLib.stages.frames.selection import FrameSelection, FrameSource
from CIMTAnalysisLib.stages.method import Method
from CIMTAnalysisLib.threads import in_threads

BEATS = 3
"""The number of end-diastolic frames that are measured, as in the paper."""
MAX_CANDIDATES = 40
"""Of a longer recording, only this many evenly spread beats are considered."""
ENOUGH_CANDIDATES = 14
"""After this many beats, the search stops as soon as the best three are clear. More would only cost time."""
END_FRAME_WEIGHT = 0.85
"""A beat on the clip's first or last frame ranks lower, because its timing is less certain."""


def users_frames(clip: Clip, indices: tuple[int, ...], end_diastole: bool) -> FrameSelection:
    """Naming a still's only frame says nothing about its phase. Declaring it end-diastolic does."""
    if not indices:
        raise CimtError("No frame is chosen. Add an end-diastolic frame.", "no_frames")
    if min(indices) < 0 or max(indices) >= clip.frame_count:
        raise CimtError(f"This clip has frames 0 to {clip.frame_count - 1}. Choose among those.", "no_such_frame")
    is_choice = clip.frame_count > 1 or end_diastole
    return FrameSelection(FrameSource.USER if is_choice else FrameSource.SINGLE_IMAGE, tuple(sorted(set(indices))))


def find_frames(clip: Clip, regions: tuple[Region, ...], method: Method) -> FrameSelection:
    """A loop's end-diastolic frames, from the file's own tags if it has any, and otherwise from its pictures."""
    if clip.r_wave_frames:
        return FrameSelection(FrameSource.DICOM_R_WAVE, clip.r_wave_frames)
    return method.find_frames(clip, regions)


def steady_frames(tracer: WallTracer, selection: FrameSelection) -> FrameSelection:
    """The end-diastolic frames of the loop's steady part."""
    if tracer.steady.all() or selection.frame_source is FrameSource.USER:
        return selection
    if selection.frame_source in (FrameSource.WALL_MOTION, FrameSource.NONE):
        # The pulse cannot be followed across a cut, so it is looked for again in the part alone.
        run = max(runs(tracer.steady), key=lambda run: run.stop - run.start)
        selection = tracer.method.find_frames(Clip(tracer.clip.frames[run]), tracer.regions)
        selection = replace(selection, indices=tuple(index + run.start for index in selection.indices))
    indices = tuple(index for index in selection.indices if tracer.steady[index])
    return FrameSelection(selection.frame_source if indices else FrameSource.NONE, indices)


def clearest_frames(tracer: WallTracer, selection: FrameSelection, progress: Progress) -> Sequence[int]:
    """All of the user's frames, or the three clearest beats. Without a known phase, the clearest of three frames."""
    frame_count = tracer.clip.frame_count
    pool = selection.indices or np.flatnonzero(tracer.steady).tolist()
    wanted, tried = (BEATS, MAX_CANDIDATES) if selection.indices else (1, BEATS)
    if selection.frame_source is FrameSource.USER:
        wanted = tried = len(pool)
    candidates = [pool[at] for at in np.unique(np.linspace(0, len(pool) - 1, tried).round().astype(int))]
    clear_mm: dict[int, float] = {}
    # Every third candidate comes first, so that a search that stops early has still covered the whole clip.
    candidates = candidates[::3] + candidates[1::3] + candidates[2::3]
    progress(0.0)
    for done, (index, wall) in enumerate(zip(candidates, in_threads(tracer.far_wall, candidates), strict=True)):
        progress((done + 1) / len(candidates))
        weight = END_FRAME_WEIGHT if index in (0, frame_count - 1) else 1
        clear_mm[index] = wall.clear_length_mm * weight if wall else 0.0
        best = sorted(clear_mm, key=lambda index: (-clear_mm[index], index))[:wanted]
        if done + 1 >= ENOUGH_CANDIDATES and sum(wall.is_clear for wall in tracer.walls(best)) == wanted:
            break
    return sorted(best)
