"""Stage 2 for a clip: one piece of wall, chosen over all its frames and followed from one to the next."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from CIMTAnalysisLib.pipeline.options import MANNHEIM, Bulb, Protocol
from CIMTAnalysisLib.pipeline.views import View, Views
from CIMTAnalysisLib.stages.roi.placement import Departure, Profile, around, clearest, from_bulb

SAME_BULB_MM = 10.0
"""A bulb that the user puts this close to the one found lies on the same side."""
WIDER_MM = 0.3


@dataclass(frozen=True)
class Origin:
    frame: int
    x_px: float
    side: int
    placed: bool = False
    """By the user."""


@dataclass(frozen=True)
class Stretch:
    """An ROI's ends on one frame."""

    frame: int
    columns_px: tuple[float, float]
    from_bulb: bool
    departure: Departure | None


def found_origin(views: Views, frames: Sequence[View]) -> Origin | None:
    """The bulb's origin that most of the frames agree on."""
    first = frames[0].index
    for side in (-1, 1):
        x_px = [
            view.artery.bulb_x_px - views.drift_px(first, view.index)[0]
            for view in frames
            if view.artery and view.artery.bulb_side == side
        ]
        if len(x_px) > len(frames) / 2:
            return Origin(first, float(np.median(x_px)), side)
    return None


def placed_origin(views: Views, bulb: Bulb, view: View, found: Origin | None) -> Origin | None:
    """The user's origin; the bulb lies towards the wider side of it, or failing that the nearer edge."""
    if bulb.point_px is None:
        return None
    x_mm = view.region.spacing_mm[0]
    x_px = bulb.point_px[0] + views.drift_px(bulb.frame, view.index)[0]
    side = -1 if x_px < view.trace.x_px.mean() else 1
    if found is not None and abs(found.x_px - x_px) * x_mm < SAME_BULB_MM:
        side = found.side
    elif view.artery is not None and view.artery.near_px is not None:
        from_origin_mm = (view.artery.far_px[:, 0] - x_px) * x_mm
        diameter_mm = (view.artery.far_px - view.artery.near_px)[:, 1] * view.region.spacing_mm[1]
        left, right = (diameter_mm[np.abs(from_origin_mm - at_mm) < 4] for at_mm in (-5, 5))
        if len(left) and len(right) and abs(right.mean() - left.mean()) > WIDER_MM:
            side = 1 if right.mean() > left.mean() else -1
    return Origin(bulb.frame, bulb.point_px[0], side, placed=True)


def choose_stretch(views: Views, frames: Sequence[View], origin: Origin | None, protocol: Protocol) -> Stretch:
    first = frames[0]
    x_px = first.trace.x_px

    def shared(values: Sequence[np.ndarray]) -> np.ndarray:
        shifted = (view.trace.x_px - views.drift_px(first.index, view.index)[0] for view in frames)
        return np.mean([np.interp(x_px, x, value, 0, 0) for x, value in zip(shifted, values, strict=True)], axis=0)

    clarity, plaque = shared([view.clarity for view in frames]), shared([view.plaque for view in frames]) >= 0.5
    profile = Profile(first.along_mm, clarity, plaque)
    span, centre_mm = None, _own_centre_mm(views, frames, origin)
    if origin is not None:
        origin_px = origin.x_px + views.drift_px(origin.frame, first.index)[0]
        origin_mm = along_wall_mm(first, origin_px)
        offset_mm = protocol.offset_mm
        # The paper's ROI is this protocol's; any other is measured out from the bulb.
        if centre_mm is not None and protocol == MANNHEIM:
            offset_mm = max(abs(centre_mm - origin_mm) - protocol.length_mm / 2, 0)
        span = from_bulb(profile, origin_mm, origin.side, offset_mm, protocol.length_mm, protocol.plaque_free)
        if span is not None and profile.hides(span):
            span = None
    placed_by_bulb = span is not None
    if span is None and centre_mm is not None:
        span = around(profile, centre_mm, protocol.length_mm)
    if span is None:
        in_common = 1 - 0.6 * np.interp(x_px, first.artery.far_px[:, 0], first.artery.in_bulb) if first.artery else 1
        span = clearest(Profile(first.along_mm, clarity * in_common, plaque), protocol.length_mm, protocol.plaque_free)
    left, right = np.interp([span.start_mm, span.end_mm], first.along_mm, x_px).tolist()
    return Stretch(first.index, (left, right), placed_by_bulb, span.departure)


def _own_centre_mm(views: Views, frames: Sequence[View], origin: Origin | None) -> float | None:
    """Along the first frame's wall, the ROI's centre if the method places it, on the frames that share the bulb."""
    x_px = [
        view.artery.roi_x_px - views.drift_px(frames[0].index, view.index)[0]
        for view in frames
        if view.artery and view.artery.roi_x_px is not None and (not origin or view.artery.bulb_side == origin.side)
    ]
    return along_wall_mm(frames[0], float(np.median(x_px))) if x_px and not (origin and origin.placed) else None


def along_wall_mm(view: View, x_px: float) -> float:
    """The distance along the wall from its left end to a column, which may lie beyond either end."""
    x = view.trace.x_px
    return float(np.interp(x_px, x, view.along_mm) + (x_px - np.clip(x_px, x[0], x[-1])) * view.region.spacing_mm[0])
