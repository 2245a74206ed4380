"""The plaques that most of a clip's measured frames show, in the first frame's pixels."""

from collections.abc import Sequence

import numpy as np

from CIMTAnalysisLib.geometry import Floats, runs
from CIMTAnalysisLib.pipeline.measurement import rounded
from CIMTAnalysisLib.pipeline.result import Plaque, PlaqueWall
from CIMTAnalysisLib.pipeline.sites import Site
from CIMTAnalysisLib.stages.roi.plaque import SURE_MAPPED_MM, Evidence, far_plaque, mapped_plaque

MAP_ERROR_MM = 0.5
FOOT_POINTS = 3
"""The ROI may end on the foot of a plaque that it has moved away from."""


def find_plaques(sites: Sequence[Site]) -> tuple[Plaque, ...]:
    first = sites[0]
    x_px, along_mm = first.view.trace.x_px, first.view.along_mm
    followed = [(site, x_px + site.trace.x_px[0] - first.trace.x_px[0]) for site in sites]
    far = Evidence(*np.median([_far_wall(*each) for each in followed], axis=0))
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


def _thickness_mm(wall: Evidence, run: slice) -> float | None:
    """None if the curves miss the plaque's highest point."""
    traced_mm = wall.thickness_mm[run].max(where=wall.seen[run], initial=0)
    top = run.start + wall.mapped_mm[run].argmax()
    is_hidden = wall.mapped_mm[top] > SURE_MAPPED_MM and not wall.seen[top]
    return None if is_hidden or not traced_mm or wall.mapped_mm[top] > traced_mm + MAP_ERROR_MM else rounded(traced_mm)


def _far_wall(site: Site, x_px: Floats) -> Floats:
    """The evidence at the given columns, with the corrected curves inside the ROI."""
    roi, whole = (
        [np.interp(x_px, trace.x_px, values) for values in site.view.plaque_evidence(trace, vouched)]
        for trace, vouched in ((site.trace, site.is_corrected), (site.view.trace, False))
    )
    return np.where((site.trace.x_px[0] <= x_px) & (x_px <= site.trace.x_px[-1]), roi, whole)


def _near_wall(site: Site, x_px: Floats) -> Floats:
    artery = site.view.artery
    if artery is None or artery.near_plaque_mm is None:
        return np.zeros_like(x_px)
    return np.interp(x_px, artery.far_px[:, 0], artery.near_plaque_mm)
