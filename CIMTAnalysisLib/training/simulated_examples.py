"""Simulated pictures with exact labels."""

from dataclasses import replace

import numpy as np

from CIMTAnalysisLib.clip import Picture, Spacing
from CIMTAnalysisLib.geometry import arc_length, point_distances
from CIMTAnalysisLib.simulation import Anatomy, Scanner, WallTruth
from CIMTAnalysisLib.simulation.negatives import Negative, simulate_negative
from CIMTAnalysisLib.simulation.still import simulate_still
from CIMTAnalysisLib.stages.interfaces.strip import Wall
from CIMTAnalysisLib.stages.roi.plaque import plaque_mask
from CIMTAnalysisLib.training.examples import LabelKind, LabelledPicture, WallLabel, ica_columns

NEGATIVE_SHARE = 0.15
PULSES_IN_A_WALL = 5.5
"""A wall that is thinner than this many rise widths of the pulse merges into one echo."""
DIVIDER_TIP_MM = 1.5
"""This close to the flow divider's tip, the wall that it carries has no definite thickness."""
SURE_BULB_MM = 7.0
"""A simulated bulb without an end is known not to be the ICA for only this far past its origin."""


def simulated_picture(seed: tuple[int, ...], close_up: bool = False, trailing_edges: bool = True) -> LabelledPicture:
    """A random artery, or at times a picture without one.

    A `close_up` shows less of the surroundings and comes with a second scanner's picture. Without `trailing_edges`,
    the near wall is labelled where its echoes begin, as the networks of release 0.1.0 read it.
    """
    rng = np.random.default_rng(seed)
    depth_mm = rng.uniform(0.03, 0.13) if rng.random() < 0.4 else rng.uniform(0.045, 0.085)
    spacing_mm = float(np.clip(depth_mm * rng.choice([1, 1, 1, rng.uniform(0.6, 1.7)]), 0.03, 0.14)), depth_mm
    width_mm, height_mm = rng.uniform((22, 18), (30, 24)) if close_up else rng.uniform((26, 22), (46, 36))
    size_px = round(width_mm / spacing_mm[0]), round(height_mm / spacing_mm[1])
    if rng.random() < NEGATIVE_SHARE:
        kind = rng.choice([*Negative, Negative.TRANSVERSE, Negative.CHAMBERS, Negative.MUSCLE])
        return LabelledPicture(simulate_negative(rng, Negative(kind), size_px, spacing_mm), spacing_mm, True)
    anatomy = Anatomy.random_carotid(rng)
    scanners = [scanner_for(anatomy, rng) for _ in range(1 + close_up)]
    pictures, truth = simulate_still(rng, anatomy, scanners, size_px, spacing_mm)
    scans = [
        _labelled(
            picture, spacing_mm, anatomy, truth.at_trailing_edges(scanner, spacing_mm) if trailing_edges else truth
        )
        for picture, scanner in zip(pictures, scanners, strict=True)
    ]
    return replace(scans[0], other_scan=scans[1]) if close_up else replace(scans[0], plaque=_plaque(scans[0]))


def scanner_for(anatomy: Anatomy, rng: np.random.Generator) -> Scanner:
    """A random scanner whose pulse is short enough to show the wall's two echoes."""
    scanner = Scanner.random(rng)
    shorter = min(anatomy.imt_mm / PULSES_IN_A_WALL / scanner.rise_mm, 1)
    return replace(scanner, rise_mm=scanner.rise_mm * shorter, tail_mm=scanner.tail_mm * shorter)


def _labelled(picture: Picture, spacing_mm: Spacing, anatomy: Anatomy, truth: WallTruth) -> LabelledPicture:
    x_mm, side = np.arange(picture.shape[1], dtype=float) * spacing_mm[0], truth.bulb_side
    curves = {Wall.FAR: np.array([truth.li_px, truth.ma_px]), Wall.NEAR: np.array([truth.near_li_px, truth.near_ma_px])}
    in_ica, divider_px = np.zeros_like(x_mm), None
    if truth.bulb_end_px is not None:
        end_mm = truth.bulb_end_px[0] * spacing_mm[0]
        in_ica = ica_columns(x_mm, end_mm, side, anatomy.eca_side != 0)
        if anatomy.eca_side:
            divider_px = np.array([truth.bulb_end_px])
            on_divider = curves[Wall.FAR if anatomy.eca_side > 0 else Wall.NEAR]
            on_divider[:, np.abs(x_mm - end_mm) < DIVIDER_TIP_MM, 1] = np.nan
    elif truth.bulb_px is not None:
        in_ica[(x_mm - truth.bulb_px[0] * spacing_mm[0]) * side > SURE_BULB_MM] = np.nan
    walls = {wall: WallLabel(li_px, ma_px, LabelKind.EXACT) for wall, (li_px, ma_px) in curves.items()}
    bulb_px = None if truth.bulb_px is None else np.array([truth.bulb_px])
    return LabelledPicture(
        picture, spacing_mm, True, truth.ma_px, truth.near_ma_px, walls, side, bulb_px, in_ica, divider_px
    )


def _plaque(example: LabelledPicture) -> Picture:
    """The mask of whatever meets the Mannheim definition."""
    mask, rows = np.zeros(example.picture.shape, bool), np.arange(len(example.picture))[:, None]
    for label in example.walls.values():
        li_mm, ma_mm = (curve[label.known][::4] * example.spacing_mm for curve in (label.li_px, label.ma_px))
        is_plaque = plaque_mask(arc_length(ma_mm), point_distances(li_mm, ma_mm), np.ones(len(li_mm), bool))
        columns = np.interp(label.li_px[:, 0] * example.spacing_mm[0], li_mm[:, 0], is_plaque) > 0.5
        mask |= columns & ((rows - label.li_px[:, 1]) * (rows - label.ma_px[:, 1]) < 0)
    return mask * np.uint8(255)
