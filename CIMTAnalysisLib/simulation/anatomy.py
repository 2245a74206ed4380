"""The shape of a simulated artery, in millimetres, with y growing downwards."""

from dataclasses import dataclass

import numpy as np

from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.simulation.noise import bump, wander


@dataclass(frozen=True)
class Anatomy:
    imt_mm: float = 0.65
    lumen_mm: float = 6.2
    depth: float = 0.5
    """The depth of the artery's centre, as a share of the picture's depth."""
    tilt_deg: float = 0.0
    sag_mm: float = 0.0
    """How far the artery bends from straight, 20 mm from the middle."""
    bulb_side: int = -1
    """-1 for a bulb on the left, 1 on the right, 0 for none."""
    bulb_share: float = 0.3
    """The share of the picture's width that lies beyond the bulb's origin."""
    vein: bool = False
    plaque: bool = False
    plaque_at: float = 0.5
    """The place of the plaque's centre, as a share of the picture's width."""
    shadow: bool = False
    fading: float = 0.0
    """0 for an intima that shows all along the wall, 1 for one that is lost in long stretches."""
    distension_mm: float = 0.5

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Anatomy":
        return cls(
            imt_mm=rng.uniform(0.4, 1.1) if rng.random() < 0.6 else rng.uniform(0.3, rng.choice([1.6, 2.0])),
            lumen_mm=rng.uniform(4.3, 8.5),
            depth=rng.uniform(0.33, 0.66),
            tilt_deg=rng.uniform(-32, 32) if rng.random() < 0.3 else rng.normal(0, 5),
            sag_mm=rng.normal(0, rng.choice([0.6, 2.2])),
            bulb_side=int(rng.choice([-1, 0, 1])),
            bulb_share=rng.uniform(0.17, 0.6),
            vein=rng.random() < 0.45,
            plaque=rng.random() < 0.25,
            plaque_at=rng.uniform(0.1, 0.9),
            shadow=rng.random() < 0.2,
            fading=rng.random() ** 2,
            distension_mm=rng.uniform(0.25, 0.8),
        )


@dataclass(frozen=True)
class Walls:
    """The depth of the four interfaces at each `x_mm`, from the top down."""

    x_mm: Floats
    near_ma: Floats
    near_li: Floats
    li: Floats
    ma: Floats
    plaque: Floats
    """How much of the far wall's thickness is plaque."""
    beyond_bulb_mm: Floats
    """The distance past the bulb's origin; 0 in the common carotid artery."""
    bulb_x_mm: float | None


def build_walls(anatomy: Anatomy, x_mm: Floats, depth_mm: float, rng: np.random.Generator) -> Walls:
    width_mm = x_mm[-1]
    from_middle = x_mm - width_mm / 2
    centre = (
        anatomy.depth * depth_mm
        + np.tan(np.radians(anatomy.tilt_deg)) * from_middle
        + anatomy.sag_mm * (from_middle / 20) ** 2
        + rng.uniform(0, 0.2) * wander(rng, x_mm, 35)
    )
    bulb_x_mm, beyond = None, np.zeros_like(x_mm)
    if anatomy.bulb_side:
        bulb_x_mm = width_mm * (0.5 + anatomy.bulb_side * (0.5 - anatomy.bulb_share))
        beyond = np.maximum((x_mm - bulb_x_mm) * anatomy.bulb_side, 0)
    swell = 1 - np.exp(-((beyond / rng.uniform(3, 6)) ** 1.5))
    swell *= 1 - rng.uniform(0, 0.9) * (1 - np.exp(-((beyond / rng.uniform(13, 22)) ** 4)))
    widening, far_share = anatomy.lumen_mm * rng.uniform(0.3, 0.8) * swell, rng.uniform(0.1, 0.9)
    centre = centre + rng.normal(0, 0.004) * beyond**2

    # Thickness is set across the wall, and a column cuts a tilted wall obliquely.
    half = (anatomy.lumen_mm / 2 + anatomy.imt_mm + 0.04 * wander(rng, x_mm, 25)) * _obliquity(centre, x_mm)
    ma, near_ma = centre + half + far_share * widening, centre - half - (1 - far_share) * widening

    def thickness() -> Floats:
        ripple = rng.uniform(0.01, 0.06) * wander(rng, x_mm, 14) + rng.uniform(0, 0.025) * wander(rng, x_mm, 4)
        return anatomy.imt_mm + min(anatomy.imt_mm, 0.9) * (ripple + rng.uniform(0, 0.35) * swell)

    plaque, near_plaque = np.zeros((2, len(x_mm)))
    if anatomy.plaque:
        lumps = 1 + 0.12 * wander(rng, x_mm, 4)
        plaque = rng.uniform(0.8, 2.3) * bump(x_mm, anatomy.plaque_at * width_mm, rng.uniform(5, 14)) * lumps
        near_plaque = max(rng.uniform(-1.5, 1.5), 0) * bump(x_mm, rng.uniform(0, width_mm), rng.uniform(5, 14))
    li = ma - thickness() * _obliquity(ma, x_mm) - plaque
    near_li = near_ma + thickness() * _obliquity(near_ma, x_mm) + near_plaque
    return Walls(x_mm, near_ma, near_li, li, ma, plaque, beyond, bulb_x_mm)


def _obliquity(y_mm: Floats, x_mm: Floats) -> Floats:
    return np.hypot(1, np.gradient(y_mm, x_mm))
