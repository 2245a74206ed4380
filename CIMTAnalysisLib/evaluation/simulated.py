"""Cases from the simulator, whose truth is exact."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from CIMTAnalysisLib.evaluation.beats import Beats
from CIMTAnalysisLib.evaluation.cases import GroundTruth, KnownCase
from CIMTAnalysisLib.evaluation.walls import WallCurves
from CIMTAnalysisLib.geometry import Floats, arc_length
from CIMTAnalysisLib.pipeline import Protocol
from CIMTAnalysisLib.simulation import Anatomy, Scanner, Simulated, simulate_clip
from CIMTAnalysisLib.simulation.ecg_clips import ecg_test_clips

IMT_RANGE_MM = (0.4, 1.5)
SPACING_RANGE_MM = (0.045, 0.085)
CLIP_FRAMES = 90
"""Three beats at a resting heart rate."""
_STREAM = 2016
"""Training seeds its generators with two numbers. This third one ensures that evaluation draws other arteries."""


def simulated_cases(count: int, seed: int, stills: bool, protocol: Protocol) -> Iterator[KnownCase]:
    """Cases alternate between `ordinary` scans and `varied` ones, whose anatomy, scanner and pixel size are random."""
    for number in range(count):
        rng = np.random.default_rng((seed, number, _STREAM))
        settings: dict[str, Any] = {}
        if varied := number % 2:
            spacing_mm = rng.uniform(*SPACING_RANGE_MM)
            settings = asdict(Anatomy.random(rng)) | {"scanner": Scanner.random(rng), "spacing_mm": (spacing_mm,) * 2}
        settings["imt_mm"] = rng.uniform(*IMT_RANGE_MM)
        simulated = simulate_clip(int(rng.integers(2**32, 2**62)), 1 if stills else CLIP_FRAMES, **settings)
        # The pipeline moves its ROI away from plaque and shadows, so with those the ROI has no true position.
        placed = None if settings.get("plaque") or settings.get("shadow") else protocol
        left, _, right = _protocol_segment(simulated, 0, protocol)[0][:, 0].tolist()
        yield KnownCase(
            id=f"simulated-{seed}-{number}",
            subject=f"simulated-{seed}-{number}",
            clip=simulated.clip,
            truth=partial(_truth, simulated, placed),
            columns_px=(left, right),
            beats=None if stills else Beats(simulated.euf_indices),
            group="varied" if varied else "ordinary",
        )


def overlay_cases(mitbih: Path, count: int, seed: int) -> Iterator[KnownCase]:
    """Real ECGs from the records that training leaves out, drawn over a picture in each scanner style."""
    for number, drawn in enumerate(ecg_test_clips(mitbih, count, seed)):
        beats = Beats(drawn.r_frames, drawn.optional_frames)
        yield KnownCase(
            f"overlay-{seed}-{number}", f"mitbih-{drawn.record}", drawn.clip, beats=beats, group=drawn.style_name
        )


def _truth(simulated: Simulated, protocol: Protocol | None, index: int) -> GroundTruth:
    wall, centre_px = simulated.wall(index), None
    if protocol is not None:
        (_, (x, y), _), by_protocol = _protocol_segment(simulated, index, protocol)
        centre_px = (x, y) if by_protocol else None
    return GroundTruth(WallCurves(wall.li_px, wall.ma_px), wall.bulb_px is not None, wall.bulb_px, centre_px)


def _protocol_segment(simulated: Simulated, index: int, protocol: Protocol) -> tuple[Floats, bool]:
    """The left end, centre and right end on MA of the segment to measure, and whether it follows the protocol.

    If the protocol's segment is not in view, a segment of the same length in the middle of the wall is returned.
    """
    wall, region = simulated.wall(index), simulated.clip.regions[0]
    along_mm = arc_length(wall.ma_px * region.spacing_mm)

    def around(centre_mm: float) -> Floats:
        at_mm = centre_mm + protocol.length_mm * np.array([-0.5, 0, 0.5])
        return np.column_stack([np.interp(at_mm, along_mm, values) for values in wall.ma_px.T])

    if wall.bulb_px is not None:
        origin_mm = float(np.interp(wall.bulb_px[0], wall.ma_px[:, 0], along_mm))
        centre_mm = origin_mm - wall.bulb_side * (protocol.offset_mm + protocol.length_mm / 2)
        points_px = around(centre_mm)
        fits = abs(centre_mm - along_mm[-1] / 2) <= (along_mm[-1] - protocol.length_mm) / 2
        if fits and points_px[:, 1].max() < region.y1:
            return points_px, True
    return around(along_mm[-1] / 2), False
