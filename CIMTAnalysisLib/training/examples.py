"""Labelled pictures from the simulator, from traced folders and from the model-labelled sets."""

import json
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np

from CIMTAnalysisLib.clip import Picture, Spacing, read_clip
from CIMTAnalysisLib.evaluation.cubs import TracedPicture
from CIMTAnalysisLib.geometry import Floats, arc_length, at_columns, fit_smooth, point_distances
from CIMTAnalysisLib.simulation.anatomy import Anatomy
from CIMTAnalysisLib.simulation.negatives import Negative, simulate_negative
from CIMTAnalysisLib.simulation.scanner import Scanner
from CIMTAnalysisLib.simulation.still import simulate_still
from CIMTAnalysisLib.stages.roi.plaque import plaque_mask

LABELS = Path(__file__).parent / "labels"
PLAQUE_DEPTH_MM = 40.0
"""The set has no calibration; pictures this deep give its arteries a usual lumen."""
NEGATIVE_SHARE = 0.15
BULB_AGREEMENT_MM = 4.0
PULSES_IN_A_WALL = 5.5
"""A wall thinner than this many rise widths merges into one echo."""


class LabelKind(IntEnum):
    """How far an example's LI and MA can be trusted."""

    EXACT = 0
    TRACED = 1
    """By a person: the thickness is right on average, but each point is a pixel or two off."""
    SELF_TAUGHT = 2
    """By a network that was trained on simulation only, where it was sure."""


@dataclass(frozen=True, eq=False)
class LabelledPicture:
    """Curves are [x, y] pixels, left to right; a y is NaN where it is not known. Without `far_px` no artery shows."""

    picture: Picture
    spacing_mm: Spacing
    kind: LabelKind = LabelKind.EXACT
    far_px: Floats | None = None
    near_px: Floats | None = None
    li_px: Floats | None = None
    ma_px: Floats | None = None
    near_li_px: Floats | None = None
    bulb_side: int | None = None
    """-1, 1, 0 for an artery without a bulb in view, or None when that is not known."""
    bulb_px: Floats | None = None
    far_plaque_px: Floats | None = None
    """[x, height], with a height of 0 on ordinary wall. Past its ends nothing is known."""
    near_plaque_px: Floats | None = None


def simulated_picture(seed: tuple[int, ...]) -> LabelledPicture:
    rng = np.random.default_rng(seed)
    depth_mm = rng.uniform(0.03, 0.13) if rng.random() < 0.4 else rng.uniform(0.045, 0.085)
    spacing_mm = float(np.clip(depth_mm * rng.choice([1, 1, 1, rng.uniform(0.6, 1.7)]), 0.03, 0.14)), depth_mm
    size_px = round(rng.uniform(26, 46) / spacing_mm[0]), round(rng.uniform(22, 36) / spacing_mm[1])
    if rng.random() < NEGATIVE_SHARE:
        kind = rng.choice([*Negative, Negative.TRANSVERSE, Negative.CHAMBERS, Negative.MUSCLE])
        return LabelledPicture(simulate_negative(rng, Negative(kind), size_px, spacing_mm), spacing_mm)
    anatomy, scanner = Anatomy.random(rng), Scanner.random(rng)
    shorter = min(anatomy.imt_mm / PULSES_IN_A_WALL / scanner.rise_mm, 1)
    scanner = replace(scanner, rise_mm=scanner.rise_mm * shorter, tail_mm=scanner.tail_mm * shorter)
    (picture,), wall = simulate_still(rng, anatomy, scanner, size_px, spacing_mm)
    bulb_px = None if wall.bulb_px is None else np.array([wall.bulb_px])
    curves = wall.ma_px, wall.near_ma_px, wall.li_px, wall.ma_px, wall.near_li_px
    far_plaque = _true_plaque(wall.li_px, wall.ma_px, spacing_mm)
    near_plaque = _true_plaque(wall.near_li_px, wall.near_ma_px, spacing_mm)
    return LabelledPicture(
        picture, spacing_mm, LabelKind.EXACT, *curves, wall.bulb_side, bulb_px, far_plaque, near_plaque
    )


def _true_plaque(li_px: Floats, ma_px: Floats, spacing_mm: Spacing) -> Floats:
    li_px, ma_px = li_px[::4], ma_px[::4]
    li_mm, ma_mm = li_px * spacing_mm, ma_px * spacing_mm
    is_plaque = plaque_mask(arc_length(ma_mm), point_distances(li_mm, ma_mm), np.ones(len(li_mm), bool))
    return np.column_stack([li_px[:, 0], np.abs(ma_px - li_px)[:, 1] * is_plaque])


def read_labels(name: str) -> dict[str, dict[str, Any]]:
    lines = (LABELS / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return {label["id"]: label for label in map(json.loads, lines)}


def traced_picture(traced: TracedPicture, label: dict[str, Any] | None = None) -> LabelledPicture:
    """A picture with a reader's far wall, and with both walls' course if they were model-labelled."""
    picture, wall = read_clip(traced.path).frames[0], traced.reference
    example = LabelledPicture(picture, traced.spacing_mm, LabelKind.TRACED, wall.ma_px, None, wall.li_px, wall.ma_px)
    if label is None or label["view"] != "long":
        return example
    # Only the Cyprus pictures have labels, and their traced stretches count as free of plaque.
    return replace(_with_walls(example, label), far_plaque_px=wall.ma_px * (1, 0))


def plaque_picture(folder: Path, label: dict[str, Any], second_pass: dict[str, Any]) -> LabelledPicture | None:
    """None for a picture that could not be made out. A bulb counts only where both label passes agree on it."""
    picture = read_clip(folder / "images" / f"{label['id']}.jpg").frames[0]
    example = LabelledPicture(picture, (PLAQUE_DEPTH_MM / len(picture),) * 2, LabelKind.SELF_TAUGHT)
    if label["view"] != "long":
        return example if label["view"] == second_pass["view"] != "unclear" else None
    if label["bulb"] != second_pass.get("bulb"):
        label = label | {"bulb": "unsure"}
    elif label["bulb"] in ("left", "right"):
        apart_mm = abs(label["bulb_x"] - second_pass["bulb_x"]) * example.spacing_mm[0]
        agreed = {"bulb_x": (label["bulb_x"] + second_pass["bulb_x"]) / 2}
        label = label | (agreed if apart_mm <= BULB_AGREEMENT_MM else {"bulb": "unsure"})
    return _with_plaque(_with_walls(example, label), read_clip(folder / "masks" / f"{label['id']}.png").frames[0] > 0)


def _with_plaque(example: LabelledPicture, mask: np.ndarray) -> LabelledPicture:
    assert example.far_px is not None and example.near_px is not None
    x_px = np.arange(mask.shape[1])
    middle_px = (at_columns(example.far_px, x_px) + at_columns(example.near_px, x_px))[:, 1] / 2
    is_far = np.arange(len(mask))[:, None] > middle_px
    far, near = (np.column_stack([x_px, (mask & half).sum(axis=0)]).astype(float) for half in (is_far, ~is_far))
    return replace(example, far_plaque_px=far, near_plaque_px=near)


def _with_walls(example: LabelledPicture, label: dict[str, Any]) -> LabelledPicture:
    far_px, near_px = (_rounded_off(np.array(label[wall], float)) for wall in ("far", "near"))
    side = {"left": -1, "right": 1, "none": 0}.get(label["bulb"])
    bulb_px = at_columns(far_px, [label["bulb_x"]]) if side else None
    return replace(example, far_px=far_px, near_px=near_px, bulb_side=side, bulb_px=bulb_px)


def _rounded_off(corners_px: Floats) -> Floats:
    curve = at_columns(corners_px, np.linspace(corners_px[0, 0], corners_px[-1, 0], 60))
    return np.column_stack([curve[:, 0], fit_smooth(curve[:, 1], np.ones(len(curve)), 2)])
