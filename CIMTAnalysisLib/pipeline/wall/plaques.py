"""The plaques that most of a clip's measured frames show, in the first frame's pixels."""

from collections.abc import Sequence

import numpy as np

from CIMTAnalysisLib.geometry import Floats, runs
from CIMTAnalysisLib.pipeline.result import Plaque, PlaqueWall
from CIMTAnalysisLib.pipeline.wall.measurement import rounded
from CIMTAnalysisLib.pipeline.wall.roi import TracedRoi
from CIMTAnalysisLib.stages.roi.plaque import SURE_MAPPED_MM, PlaqueEvidence, far_plaque, mapped_plaque

MAP_ERROR_MM = 0.5
"""If the mapped plaque is higher than the curves by more than this, the curves have missed its top."""
FOOT_POINTS = 3
"""An ROI that has moved off a plaque may still share this many points with the plaque's foot."""


def find_plaques(rois: Sequence[TracedRoi]) -> tuple[Plaque, ...]:
    first = rois[0]
    x_px, along_mm = first.wall.trace.x_px, first.wall.along_mm
    followed = [(roi, x_px + roi.trace.x_px[0] - first.trace.x_px[0]) for roi in rois]
    far = PlaqueEvidence(*np.median([_far_wall(*each) for each in followed], axis=0))
    near_mm = np.median([_near_wall(*each) for each in followed], axis=0)
    in_roi = (first.trace.x_px[0] < x_px) & (x_px < first.trace.x_px[-1])

    def ends(run: slice) -> tuple[float, float]:
        return round(float(x_px[run.start]), 1), round(float(x_px[run.stop - 1]), 1)

    return (
        *(
            Plaque(ends(run), _thickness_mm(far, run), int(in_roi[run].sum()) > FOOT_POINTS)
            for run in runs(far_plaque(along_mm, far))
        ),
        *(Plaque(ends(run), None, False, PlaqueWall.NEAR) for run in runs(mapped_plaque(along_mm, near_mm))),
    )


def _thickness_mm(wall: PlaqueEvidence, run: slice) -> float | None:
    """A plaque's largest thickness, or None if the curves miss its highest point."""
    traced_mm = wall.thickness_mm[run].max(where=wall.seen[run], initial=0)
    top = run.start + wall.mapped_mm[run].argmax()
    is_hidden = wall.mapped_mm[top] > SURE_MAPPED_MM and not wall.seen[top]
    return None if is_hidden or not traced_mm or wall.mapped_mm[top] > traced_mm + MAP_ERROR_MM else rounded(traced_mm)


def _far_wall(roi: TracedRoi, x_px: Floats) -> Floats:
    """The evidence at the given columns, with the corrected curves inside the ROI."""
    inside, whole = (
        [np.interp(x_px, trace.x_px, values) for values in roi.wall.plaque_evidence(trace, vouched)]
        for trace, vouched in ((roi.trace, roi.is_corrected), (roi.wall.trace, False))
    )
    return np.where((roi.trace.x_px[0] <= x_px) & (x_px <= roi.trace.x_px[-1]), inside, whole)


def _near_wall(roi: TracedRoi, x_px: Floats) -> Floats:
    artery = roi.wall.artery
    return np.zeros_like(x_px) if artery is None else artery.near_plaque_mm(x_px)
