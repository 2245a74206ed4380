"""The sizes that a carotid artery can have at each age. Other sizes point to a wrong scale or vessel."""

from collections.abc import Iterator

import numpy as np

from CIMTAnalysisLib.geometry import Floats, at_columns, point_distances
from CIMTAnalysisLib.pipeline.findings import Finding
from CIMTAnalysisLib.stages.roi.artery import Artery
from CIMTAnalysisLib.stages.sites import Segment

ADULT_YEARS = 18
_AGES_YEARS = (0, 2, 6, 12, ADULT_YEARS)
_LUMEN_MM = ((1.8, 2.4, 2.9, 3.3, 3.8), (5.0, 6.0, 7.2, 8.2, 9.5))
_IMT_MM = ((0.2, 0.2, 0.22, 0.25, 0.28), (0.9, 0.9, 1.0, 1.3, 2.2))
"""The lower and upper limits at those ages. They are wide on purpose, and are not a range of normal values.

An adult's lumen is about 6 mm wide, with an SD below 1 mm. The networks were trained on walls of 0.3 to 2 mm.
"""
_LUMEN_FACTORS = {Segment.CCA: (1.0, 1.0), Segment.BULB: (0.9, 1.35), Segment.ICA: (0.65, 1.0)}
"""The limits above are the common carotid artery's. The bulb is wider, and the internal carotid artery narrower."""
MAX_WITH_PLAQUE_MM = 3.5
"""In the bulb and beyond, plaque is part of the thickness. The networks see no more of a wall than this."""


def lumen_range_mm(segment: Segment, age_years: float | None) -> tuple[float, float]:
    low, high = np.multiply(_at_age(_LUMEN_MM, age_years), _LUMEN_FACTORS[segment]).tolist()
    return low, high


def size_doubts(lumen_mm: float | None, imt_mm: float, segment: Segment, age_years: float | None) -> Iterator[Finding]:
    """Without an age, the subject is taken to be an adult."""
    is_child = age_years is not None and age_years < ADULT_YEARS
    (narrowest, widest), (thinnest, thickest) = lumen_range_mm(segment, age_years), _at_age(_IMT_MM, age_years)
    if segment is not Segment.CCA and not is_child:
        thickest = MAX_WITH_PLAQUE_MM
    if lumen_mm is not None and not narrowest <= lumen_mm <= widest:
        advice = "Check the spacing and the age." if is_child else "Check the spacing."
        if age_years is None and lumen_mm < narrowest:
            advice += " For a child, give the age (--age)."
        yield Finding("implausible_lumen", f"A lumen of {lumen_mm:.1f} mm is implausible for a carotid. {advice}")
    if not thinnest <= imt_mm <= thickest:
        message = f"The thickness is outside the plausible {thinnest:.1f} to {thickest:.1f} mm."
        yield Finding("implausible_imt", f"{message} Check the curves and the spacing.")


def rough_lumen_mm(artery: Artery, x_px: Floats, imt_mm: float) -> float:
    """The lumen's diameter at some columns, from the rough walls of stage 2."""
    far_mm = at_columns(artery.far_px, x_px) * artery.spacing_mm
    return max(float(np.median(point_distances(far_mm, artery.near_px * artery.spacing_mm))) - 2 * imt_mm, 0)


def _at_age(limits: tuple[tuple[float, ...], ...], age_years: float | None) -> tuple[float, float]:
    low, high = (float(np.interp(ADULT_YEARS if age_years is None else age_years, _AGES_YEARS, row)) for row in limits)
    return low, high
