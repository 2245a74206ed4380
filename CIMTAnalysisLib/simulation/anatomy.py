"""The shape of a simulated artery, in millimetres, with y growing downwards."""

from dataclasses import dataclass, replace

import numpy as np

from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.simulation.bifurcation import Bifurcation, draw_bifurcation
from CIMTAnalysisLib.simulation.noise import bump, wander

MIN_LUMEN_MM = 1.5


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
    near_imt_mm: float | None = None
    """The near wall's thickness, if it differs from `imt_mm`."""
    bulb_imt_mm: float | None = None
    """The thickness of both walls in the bulb and the ICA. Without it, they are up to a third thicker there."""
    bulb_length_mm: float | None = None
    """The distance from the bulb's origin to the start of the ICA. Without it, the artery widens but does not end."""
    eca_side: int = 0
    """-1 if the ECA lies above the ICA, 1 if it lies below, and 0 if it and the flow divider are out of view."""
    scattered_plaques: int = 0
    """The number of further plaques. They are irregular, lie on either wall, and favour the bulb."""
    calcified: bool = False
    """Whether the plaques hold bright calcium, which casts shadows."""
    clutter_db: float | None = None
    """The strength of the streaks that reverberation lays over the whole picture, the lumen included."""

    @classmethod
    def random_carotid(cls, rng: np.random.Generator) -> "Anatomy":
        """Any view of a carotid artery, with the bifurcation and the disease that `random` leaves out."""
        common = cls.random(rng)
        if rng.random() < 0.2:
            return common
        return replace(
            common,
            bulb_side=int(rng.choice([-1, 0, 1], p=[0.38, 0.24, 0.38])),
            bulb_share=rng.uniform(0.2, rng.choice([0.7, 0.7, 1.05])),
            near_imt_mm=float(np.clip(common.imt_mm * rng.uniform(0.7, 1.4), 0.4, 2.0)),
            bulb_imt_mm=min(common.imt_mm * rng.uniform(0.9, 1.3) + rng.exponential(0.25), 2.4),
            bulb_length_mm=rng.uniform(6, 16),
            eca_side=int(rng.choice([-1, 0, 1], p=[0.4, 0.4, 0.2])),
            plaque=False,
            scattered_plaques=int(rng.choice([0, 0, 0, 1, 2, 3])),
            calcified=rng.random() < 0.4,
            clutter_db=rng.uniform(-40, -21) if rng.random() < 0.5 else None,
        )

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Anatomy":
        """A common carotid artery, perhaps with the start of its bulb."""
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
    """The depth of the four interfaces at each `x_mm`, from the top down. Past a flow divider they follow the ICA."""

    x_mm: Floats
    near_ma: Floats
    near_li: Floats
    li: Floats
    ma: Floats
    plaque: Floats
    """How much of the far wall's thickness is plaque."""
    near_plaque: Floats
    beyond_bulb_mm: Floats
    """The distance past the bulb's origin; 0 in the common carotid artery."""
    bulb_x_mm: float | None
    eca: "Walls | None" = None
    """The same walls, but following the ECA."""
    divider: Floats | None = None
    """The depth of the flow divider's middle. It is NaN before the tip."""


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
    near_out, far_out, fork = (1 - far_share) * widening, far_share * widening, None
    if anatomy.bulb_length_mm and anatomy.bulb_side:
        outer_mm = anatomy.lumen_mm + 2 * anatomy.imt_mm
        fork = draw_bifurcation(outer_mm, anatomy.bulb_length_mm, anatomy.eca_side, beyond, rng)
        near_out, far_out = fork.near_mm, fork.far_mm
    ma, near_ma = centre + half + far_out, centre - half - near_out

    def thickness(imt_mm: float) -> Floats:
        ripple = rng.uniform(0.01, 0.06) * wander(rng, x_mm, 14) + rng.uniform(0, 0.025) * wander(rng, x_mm, 4)
        if anatomy.bulb_imt_mm is None:
            return imt_mm + min(imt_mm, 0.9) * (ripple + rng.uniform(0, 0.35) * swell)
        in_bulb_mm = anatomy.bulb_imt_mm * (1 + 0.1 * wander(rng, x_mm, 14))
        return imt_mm + min(imt_mm, 0.9) * ripple + (in_bulb_mm - imt_mm) * np.tanh(beyond / 4) ** 2

    plaque, near_plaque = _plaques(anatomy, x_mm, beyond, rng)
    li = ma - thickness(anatomy.imt_mm) * _obliquity(ma, x_mm) - plaque
    near_li = near_ma + thickness(anatomy.near_imt_mm or anatomy.imt_mm) * _obliquity(near_ma, x_mm) + near_plaque
    walls = Walls(x_mm, near_ma, near_li, li, ma, plaque, near_plaque, beyond, bulb_x_mm)
    if fork and anatomy.eca_side and fork.past_tip_mm.any():
        return _divided(walls, fork, centre, thickness(anatomy.imt_mm), anatomy.eca_side)
    return _kept_open(walls) if fork or anatomy.scattered_plaques else walls


def _plaques(anatomy: Anatomy, x_mm: Floats, beyond_mm: Floats, rng: np.random.Generator) -> Floats:
    """The height of plaque on the far wall and on the near wall."""
    heights = np.zeros((2, len(x_mm)))
    if anatomy.plaque:
        lumps = 1 + 0.12 * wander(rng, x_mm, 4)
        heights[0] = rng.uniform(0.8, 2.3) * bump(x_mm, anatomy.plaque_at * x_mm[-1], rng.uniform(5, 14)) * lumps
        heights[1] = max(rng.uniform(-1.5, 1.5), 0) * bump(x_mm, rng.uniform(0, x_mm[-1]), rng.uniform(5, 14))
    odds = 1 + 4 * bump(beyond_mm, 8, 20) * (beyond_mm > 0)
    for _ in range(anatomy.scattered_plaques):
        shape = bump(x_mm, rng.choice(x_mm, p=odds / odds.sum()), rng.uniform(6, 24)) ** rng.uniform(0.7, 1.5)
        lumps = 1 + rng.uniform(0.03, 0.2) * wander(rng, x_mm, rng.uniform(3, 8))
        wall = int(rng.random() < 0.45)
        heights[wall] = np.maximum(heights[wall], rng.uniform(0.5, 2.6) * shape * lumps)
    return heights


def _divided(outer: Walls, fork: Bifurcation, centre: Floats, imt_mm: Floats, eca_side: int) -> Walls:
    """Split the artery in two. The flow divider is the far wall of one branch and the near wall of the other."""
    past, middle = fork.past_tip_mm > 0, centre + fork.divider_mm
    top, bottom = middle - fork.divider_half_mm, middle + fork.divider_half_mm
    # The two intimas meet in a rounded tip.
    imt_mm = imt_mm * np.sqrt(1 - np.exp(-fork.past_tip_mm / 0.7))
    upper = replace(
        outer,
        li=np.where(past, top - imt_mm * _obliquity(top, outer.x_mm), outer.li),
        ma=np.where(past, top, outer.ma),
        plaque=outer.plaque * ~past,
    )
    lower = replace(
        outer,
        near_li=np.where(past, bottom + imt_mm * _obliquity(bottom, outer.x_mm), outer.near_li),
        near_ma=np.where(past, bottom, outer.near_ma),
        near_plaque=outer.near_plaque * ~past,
    )
    ica, eca = (lower, upper) if eca_side < 0 else (upper, lower)
    return replace(_kept_open(ica), eca=_kept_open(eca), divider=np.where(past, middle, np.nan))


def _kept_open(walls: Walls) -> Walls:
    """Thin both walls alike wherever they would leave less than the smallest lumen."""
    far_mm, near_mm = walls.ma - walls.li, walls.near_li - walls.near_ma
    share = np.clip((walls.ma - walls.near_ma - MIN_LUMEN_MM) / (far_mm + near_mm), 0.1, 1)
    return replace(
        walls,
        li=walls.ma - share * far_mm,
        near_li=walls.near_ma + share * near_mm,
        plaque=share * walls.plaque,
        near_plaque=share * walls.near_plaque,
    )


def _obliquity(y_mm: Floats, x_mm: Floats) -> Floats:
    return np.hypot(1, np.gradient(y_mm, x_mm))
