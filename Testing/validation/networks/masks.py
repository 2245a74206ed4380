"""Plaque, walls and segments on the plaque pictures, against their masks and their model-labelled landmarks."""

import numpy as np
from skimage.draw import polygon2mask
from validation.networks.reading import MIN_SEEN_MM, find_artery, mean_where, trace_wall

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.geometry import depth_within
from CIMTAnalysisLib.pipeline import Analyzer, Options, analyze
from CIMTAnalysisLib.stages.interfaces.strip import COLUMN_MM, Wall
from CIMTAnalysisLib.training.real_examples import mask_edges

SEGMENT_MM = 10.0
IN_VIEW_MM = 5.0
SAME_WALL_MM = 1.5


def score_picture(example, models):
    """Pairs of a table's name and a row for it. A picture that is refused misses everything."""
    analyzer = Analyzer(Clip(example.picture[None]), Options(example.spacing_mm, models=str(models.folder)))
    result, artery = analyzer.run(), find_artery(example.picture, example.spacing_mm, models)
    yield "plaque", plaque_row(example, [np.array(plaque.outline_px) for plaque in result.plaques])
    for row in wall_rows(example, artery, models):
        yield "mask_walls", row
    for row in segment_rows(example, analyzer):
        yield "segments", row
    if example.bulb_side is not None:
        side, error_mm = artery.bulb_side if artery else 0, np.nan
        if side and side == example.bulb_side:
            error_mm = abs(artery.bulb_x_px - example.bulb_px[0, 0]) * example.spacing_mm[0]
        yield "bulbs", {"labelled_side": example.bulb_side, "side": side, "error_mm": error_mm}
    turned = analyze(Clip(example.picture[None, ::-1].copy()), example.spacing_mm, models=models.folder)
    yield "statuses", {"status": result.status, "reasons": " ".join(result.reason_codes), "upside_down": turned.status}


def plaque_row(example, outlines_px):
    mask, found = example.plaque > 0, np.zeros(example.plaque.shape, bool)
    for outline_px in outlines_px:
        found |= polygon2mask(mask.shape, outline_px[:, ::-1])
    x_px = np.arange(mask.shape[1], dtype=float)
    return {
        "mask_mm": max(mask_edges(example, wall, x_px)[1].max() for wall in Wall),
        "reported": found.any(),
        "found": (found & mask).any(),
        "dice": 2 * (found & mask).sum() / max(found.sum() + mask.sum(), 1),
    }


def wall_rows(example, artery, models):
    """The traced thickness less the mask's, wherever a mask outlines the near wall, or the far wall in each segment."""
    x_px = np.arange(0, example.picture.shape[1], COLUMN_MM / example.spacing_mm[0])
    segments = labelled_segments(example, x_px)
    sites = {"near wall": (Wall.NEAR, True), "bulb": (Wall.FAR, segments["bulb"]), "cca": (Wall.FAR, segments["cca"])}
    traces = {
        wall: trace_wall(example.picture, artery, models, wall) for wall in Wall if artery and example.plaque.any()
    }
    for site, (wall, columns) in sites.items():
        mask, _ = mask_edges(example, wall, x_px)
        outlined = mask.known & columns
        if outlined.sum() * COLUMN_MM < MIN_SEEN_MM:
            continue
        li_mm = ma_mm = clarity = np.nan
        if artery:
            trace = traces[wall]
            li, ma = (depth_within(curve, x_px) for curve in (trace.li_px, trace.ma_px))
            counted, outwards_mm = (
                outlined & np.isfinite(li) & trace.at(x_px).seen,
                wall.direction * example.spacing_mm[1],
            )
            li_mm, ma_mm = (
                mean_where((y - edge[:, 1]) * outwards_mm, counted) for y, edge in ((li, mask.li_px), (ma, mask.ma_px))
            )
            clarity = mean_where(trace.at(x_px).clarity, counted)
        yield {"site": site, "error_mm": ma_mm - li_mm, "li_mm": li_mm, "ma_mm": ma_mm, "clarity": clarity}


def labelled_segments(example, x_px):
    """The columns that are labelled as each segment."""
    on_wall, in_ica = (
        np.isfinite(depth_within(example.far_px, x_px)),
        np.interp(x_px, range(len(example.in_ica)), example.in_ica),
    )
    past_mm = np.full_like(x_px, -np.inf if example.bulb_side == 0 else np.nan)
    if example.bulb_side:
        past_mm = (x_px - example.bulb_px[0, 0]) * example.bulb_side * example.spacing_mm[0]
    in_bulb = (past_mm > 0) & np.where(np.isnan(in_ica), past_mm < SEGMENT_MM, in_ica < 0.5)
    return {"cca": on_wall & (past_mm < 0), "bulb": on_wall & in_bulb, "ica": on_wall & (in_ica > 0.5)}


def segments_in_view(example):
    segments = labelled_segments(example, np.arange(example.picture.shape[1], dtype=float))
    return [
        (name, columns) for name, columns in segments.items() if columns.sum() * example.spacing_mm[0] >= IN_VIEW_MM
    ]


def is_in_segment(example, labelled, roi_px):
    """An ROI is right if its middle lies in the labelled columns, and on the labelled far wall."""
    if not len(roi_px):
        return False
    x_px, y_px = roi_px[len(roi_px) // 2]
    return (
        labelled[round(x_px)] and abs(y_px - np.interp(x_px, *example.far_px.T)) * example.spacing_mm[1] < SAME_WALL_MM
    )


def segment_rows(example, analyzer):
    for segment, labelled in segments_in_view(example):
        result = analyzer.for_site(segment, Wall.FAR).run()
        roi_px = np.array(result.frames[0].ma_px if result.frames else [])
        yield {"segment": segment, "right": is_in_segment(example, labelled, roi_px), "status": result.status}
