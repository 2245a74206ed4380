"""The bulb, and the internal (ICA) and external (ECA) carotid arteries that leave it. Lengths are in millimetres."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from CIMTAnalysisLib.geometry import Floats


@dataclass(frozen=True)
class Bifurcation:
    """Each array has a value for each column. Depths are measured from the course of the common carotid artery."""

    near_mm: Floats
    """How far the uppermost wall has moved outwards from that of the common carotid artery."""
    far_mm: Floats
    """The same for the lowest wall."""
    divider_mm: Floats
    """The depth of the flow divider's middle."""
    divider_half_mm: Floats
    """Half of the flow divider's height between its two media-adventitia interfaces."""
    past_tip_mm: Floats
    """The distance past the flow divider's tip. It is 0 before the tip."""


def draw_bifurcation(
    width_mm: float, length_mm: float, eca_side: int, beyond_mm: Floats, rng: np.random.Generator
) -> Bifurcation:
    """`width_mm` is that of the common carotid artery with its walls, and `beyond_mm` the distance past the origin."""
    past = np.maximum(beyond_mm - length_mm, 0)
    swell = 1 - np.exp(-((beyond_mm / (length_mm * rng.uniform(0.35, 0.7))) ** rng.uniform(1.3, 2)))
    # The branches often dive away from the skin, and the ICA narrows as it leaves the sinus.
    course = rng.normal(0.1, 0.22) * np.logaddexp(0, beyond_mm - length_mm * rng.uniform(0.4, 1)) * swell
    narrow_ica = width_mm * rng.uniform(0.6, 0.85)
    if not eca_side:
        narrowed = expit((beyond_mm - length_mm + 1.5) / rng.uniform(0.8, 2.2)) * swell
        wider = width_mm * rng.uniform(0.2, 0.65) * swell * (1 - narrowed) + (narrow_ica - width_mm) * narrowed
        far_share = rng.uniform(0.1, 0.9)
        return Bifurcation((1 - far_share) * wider - course, far_share * wider + course, course, 0 * past, past)
    wide_ica = width_mm * rng.uniform(0.72, 1.1)
    ica = narrow_ica + (wide_ica - narrow_ica) * np.exp(-((past / rng.uniform(7, 16)) ** 2))
    eca = wide_ica * rng.uniform(0.5, 0.8) * (0.85 + 0.15 * np.exp(-past / 6))
    reach = rng.uniform(3, 14)
    half = rng.uniform(0.06, 0.45) * reach * np.tanh(np.maximum(past - 0.4, 0) / reach)
    middle = course + eca_side * (wide_ica - eca.max()) / 2 + rng.normal(0, 0.8)
    above, below = (eca, ica) if eca_side < 0 else (ica, eca)
    near, far = (swell * (branch + half + side * middle - width_mm / 2) for branch, side in ((above, -1), (below, 1)))
    return Bifurcation(near, far, middle, half, past)
