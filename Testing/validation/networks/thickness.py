"""IMT on simulated sites and on the Cyprus pictures, and how a scanner's look or a wider media changes it."""

from dataclasses import replace
from io import BytesIO
from itertools import product

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import exposure, filters, restoration
from validation.networks.reading import find_artery, mean_where, trace_along, trace_wall

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.evaluation.walls import WallCurves, compare_walls
from CIMTAnalysisLib.geometry import at_columns, extended, point_distances
from CIMTAnalysisLib.pipeline import Analyzer, Options, Segment
from CIMTAnalysisLib.simulation import Anatomy, Scanner
from CIMTAnalysisLib.simulation.still import simulate_still
from CIMTAnalysisLib.stages.interfaces.strip import Wall
from CIMTAnalysisLib.training.simulated_examples import scanner_for

SPACING_MM = (0.06, 0.06)
WIDENING_MM = 0.05
CLEAR = 0.8
_STREAM = 14
"""A third word in the seed keeps these arteries apart from those of training, which are drawn from two."""
SCANNERS = {
    "ordinary": Scanner(),
    "sharp": Scanner(rise_mm=0.032, tail_mm=0.045, beam_mm=0.12, looks=1, smoothing_mm=0.03),
    "long pulse": Scanner(rise_mm=0.08, tail_mm=0.13, beam_mm=0.35, looks=1),
    "smoothed": Scanner(looks=4, smoothing_mm=0.45, sharpening=0.6),
    "high gain": Scanner(white_db=0, range_db=65, gamma=1.1, noise_db=-45),
    "low gain": Scanner(white_db=10, range_db=50, gamma=2.0),
}


def _through_pillow(grey, scale, quality):
    image, file = Image.fromarray((255 * grey).round().astype(np.uint8)), BytesIO()
    image.resize([round(side * scale) for side in image.size], Image.Resampling.LANCZOS).save(
        file, "JPEG", quality=quality
    )
    return np.asarray(Image.open(file).resize(image.size, Image.Resampling.BICUBIC)) / 255


# They take grey levels from 0 to 1. None of them shares code with the augmentation in training.
LOOKS = {
    "original": lambda grey: grey,
    "gamma 0.7": lambda grey: grey**0.7,
    "gamma 1.4": lambda grey: grey**1.4,
    "contrast": lambda grey: exposure.adjust_sigmoid(grey, 0.4, 6),
    "blurred": lambda grey: filters.gaussian(grey, (1.2, 2.0)),
    "sharpened": lambda grey: filters.unsharp_mask(grey, 2, 1),
    "despeckled": lambda grey: restoration.denoise_tv_chambolle(grey, 0.05, max_num_iter=15),
    "speckled": lambda grey: (
        grey * (1 + 0.6 * filters.gaussian(np.random.default_rng(0).normal(size=grey.shape), (0.8, 2)))
    ),
    "small JPEG": lambda grey: _through_pillow(grey, 0.7, 60),
}


def simulated_sites(number, models):
    """Both walls in each segment of one bifurcation. Every second one has any anatomy and scanner."""
    rng, varied = np.random.default_rng((1, number, _STREAM)), number % 2
    anatomy = Anatomy.random_carotid(rng) if varied else Anatomy(rng.uniform(0.5, 1), tilt_deg=rng.normal(0, 5))
    anatomy = replace(
        anatomy,
        bulb_side=int(rng.choice([-1, 1])),
        bulb_share=0.58,
        bulb_length_mm=rng.uniform(8, 13),
        bulb_imt_mm=rng.uniform(0.6, 1.6),
        near_imt_mm=rng.uniform(0.5, 1.1),
        eca_side=int(rng.choice([-1, 0, 1])),
    )
    scanner = scanner_for(anatomy, rng) if varied else Scanner()
    (picture,), truth = simulate_still(rng, anatomy, [scanner], (700, 560), SPACING_MM)
    truth = truth.at_trailing_edges(scanner, SPACING_MM)
    analyzer = Analyzer(Clip(picture[None]), Options(SPACING_MM, models=str(models.folder)))
    curves = {Wall.FAR: (truth.li_px, truth.ma_px), Wall.NEAR: (truth.near_li_px, truth.near_ma_px)}
    for wall, segment in product(Wall, Segment):
        result, error_mm = analyzer.for_site(segment, wall).run(), np.nan
        for frame in result.frames:
            li, ma = (at_columns(curve, np.array(frame.ma_px)[:, 0]) * SPACING_MM for curve in curves[wall])
            true_mm = (point_distances(li, ma) + point_distances(ma, li)) / 2
            error_mm = frame.imt_mean_mm - true_mm[list(frame.seen)].mean()
        row = {"group": "varied" if varied else "ordinary", "site": f"{wall} {segment}", "status": result.status}
        yield row | {"error_mm": error_mm, "quality": result.quality}


def simulated_looks(number, models):
    """One common carotid artery under each of `SCANNERS`."""
    rng = np.random.default_rng((2, number, _STREAM))
    anatomy = Anatomy(rng.uniform(0.5, 1.2), tilt_deg=rng.normal(0, 5), bulb_side=0)
    pictures, truth = simulate_still(rng, anatomy, list(SCANNERS.values()), (360, 300), SPACING_MM)
    for look, picture in zip(SCANNERS, pictures, strict=True):
        trace = trace_along(picture, truth.ma_px, SPACING_MM, models)
        yield {"look": look, "imt_mm": mean_where(trace.thickness_mm, trace.seen)}


def traced_wall(picture, traced, models):
    """The row of a picture that a reader traced, with the ends given, and the trace between those ends."""
    reference, artery = traced.reference, find_artery(picture, traced.spacing_mm, models)
    if artery is None:
        return {"error_mm": np.nan, "clarity": np.nan}, None
    (left, right), (first, last) = reference.columns_px, artery.far_px[[0, -1], 0]
    guide_px = extended(artery.far_px, min(left, first - 1), max(right, last + 1))
    trace = trace_along(picture, guide_px, traced.spacing_mm, models).between(left, right)
    values = compare_walls(WallCurves(trace.li_px, trace.ma_px), reference, traced.spacing_mm)
    return {"error_mm": values["imt_mm"] - values["reference_mm"], "clarity": trace.clarity.mean()}, trace


def clearest_wall(picture, spacing_mm, models):
    """The clearest 10 mm of far wall, or None if no such piece is clear."""
    if (artery := find_artery(picture, spacing_mm, models)) is None:
        return None
    trace = trace_wall(picture, artery, models, Wall.FAR)
    clarity = ndimage.uniform_filter1d(trace.clarity, 50, mode="constant")
    middle_px, reach_px = trace.x_px[clarity.argmax()], 5 / spacing_mm[0]
    return trace.between(middle_px - reach_px, middle_px + reach_px) if clarity.max() > CLEAR else None


def changed_wall(picture, trace, models):
    """Pairs of a table's name and a row, for one real wall under each of `LOOKS` and with its media widened."""
    spacing_mm, (left, right) = trace.spacing_mm, trace.x_px[[0, -1]]
    top = max(int(trace.li_px[:, 1].min() - 6 / spacing_mm[1]), 0)
    grey = picture[top : int(trace.ma_px[:, 1].max() + 4 / spacing_mm[1])] / 255
    guide_px = extended(trace.ma_px, left - 3 / spacing_mm[0], right + 3 / spacing_mm[0]) - (0, top)
    guide_px[1:-1, 1] = np.polyval(np.polyfit(*guide_px[1:-1].T, 2), guide_px[1:-1, 0])

    def imt_mm(changed):
        pixels = (255 * changed.clip(0, 1)).round().astype(np.uint8)
        again = trace_along(pixels, guide_px, spacing_mm, models).between(left, right)
        return mean_where(again.thickness_mm, trace.seen)

    for look, change in LOOKS.items():
        yield "real_looks", {"look": look, "imt_mm": imt_mm(change(grey))}
    rows, columns = np.indices(grey.shape)
    li, ma = (np.interp(columns[0], *curve.T) - top for curve in (trace.li_px, trace.ma_px))
    down_px = WIDENING_MM / spacing_mm[1] * np.clip(((rows - li) / (ma - li) - 0.45) / 0.35, 0, 1)
    widened = ndimage.map_coordinates(grey, [rows - down_px, columns], mode="nearest")
    yield "widening", {"change_mm": imt_mm(widened) - imt_mm(grey)}
