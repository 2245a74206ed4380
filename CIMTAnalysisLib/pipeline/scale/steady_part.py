"""Choosing the frames of a loop that show one picture at one scale."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.geometry import middle_of, runs
from CIMTAnalysisLib.pipeline.findings import Doubt, Finding
from CIMTAnalysisLib.pipeline.options import Options
from CIMTAnalysisLib.pipeline.scale.calibration import calibrate
from CIMTAnalysisLib.pipeline.scale.rulers import TOLERANCE, RulerReader, agrees
from CIMTAnalysisLib.stages.screen.cuts import NO_SHOT, label_shots

MAX_SHOTS = 4
"""A loop that shows more pictures than this goes to review, without a look at their rulers."""


@dataclass(frozen=True, eq=False)
class SteadyPart:
    holds: NDArray[np.bool_]
    """For each frame of the clip, whether it belongs to the part."""
    finding: Finding | None = None
    """None when the part is the whole clip."""

    @property
    def middle_frame(self) -> int:
        return middle_of(self.holds)


def choose_steady_part(clip: Clip, options: Options, rulers: RulerReader) -> SteadyPart:
    """The shot that holds the user's frames, or whose ruler fits the calibration, or else the longest."""
    labels = label_shots(clip.frames)
    shots = sorted((labels == label for label in np.unique(labels[labels != NO_SHOT])), key=np.sum, reverse=True)
    if len(shots) < 2:
        return SteadyPart(np.ones(clip.frame_count, bool))
    fitting = _with_a_known_scale(clip, options, rulers, shots) if len(shots) <= MAX_SHOTS else []
    asked = [shot for shot in shots if options.frames and np.isin(options.frames, np.flatnonzero(shot)).all()]
    chosen = (asked or fitting or shots)[0]

    frames = ", ".join(f"{run.start} to {run.stop - 1}" for run in runs(chosen))
    # A picture that opens and closes the loop was only interrupted, as when the probe is lifted for a moment.
    if any(chosen is shot for shot in fitting) or (chosen[0] and chosen[-1] and chosen is shots[0]):
        message = f"The picture changes during the loop, so only frames {frames} were used."
        return SteadyPart(chosen, Finding("part_of_loop", message, Doubt.NOTHING))
    message = (
        f"The depth, the zoom or the vessel changes during the loop. Frames {frames} were used. "
        "Check that they show the right artery and that the spacing is theirs."
    )
    return SteadyPart(chosen, Finding("picture_changes", message))


def _with_a_known_scale(clip: Clip, options: Options, rulers: RulerReader, shots: list[NDArray]) -> list[NDArray]:
    """The shots whose scale their rulers settle. There are none unless each shot has a ruler unlike the others'.

    Two shots with the same ruler differ in something else, perhaps in the vessel, and only a reader can choose.
    """
    found = [rulers.on(middle_of(shot)) for shot in shots]
    ticks_px = sorted(on_shot[0].tick_px for on_shot in found if len(on_shot) == 1)
    if len(ticks_px) < len(shots) or any(map(_alike, ticks_px, ticks_px[1:])):
        return []
    stated = calibrate(clip, options, ())
    if not stated.regions:
        return shots if options.tick_mm else []
    fitting = [
        shot
        for shot, (ruler,) in zip(shots, found, strict=True)
        if any(agrees(ruler, region.spacing_mm) for region in stated.regions)
    ]
    return fitting if len(fitting) == 1 else []


def _alike(tick_px: float, other_px: float) -> bool:
    return math.isclose(tick_px, other_px, rel_tol=TOLERANCE)
