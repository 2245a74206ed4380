"""Real pictures with a person's tracings or masks, and with the labels on which two blind passes by models agree."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import binary_erosion

from CIMTAnalysisLib.clip import read_clip
from CIMTAnalysisLib.evaluation.cubs import TracedPicture
from CIMTAnalysisLib.geometry import Floats, at_columns, depth_within, fit_smooth
from CIMTAnalysisLib.stages.interfaces.strip import COLUMN_MM, Wall
from CIMTAnalysisLib.training.examples import PLAQUE_DEPTH_MM, LabelKind, LabelledPicture, WallLabel, ica_columns

Labels = dict[str, Any]
"""One line of a label file."""

BULB_AGREEMENT_MM = 4.0
TIP_AGREEMENT_MM = 2.5
ICA_AGREEMENT_MM = 1.2
MASK_MARGINS_MM = {Wall.FAR: (0.17, 0.0), Wall.NEAR: (0.05, 0.05)}
"""How far the plaque masks usually reach past LI into the lumen, and past MA into the adventitia."""
MASK_END_MM = 0.8
"""A mask is rounded off over this length at each end, so that its edges are not the interfaces there."""
MASK_ON_WALL_MM = 1.3
"""A mask whose outer edge is further than this from the labelled wall lies on another wall."""


def traced_picture(traced: TracedPicture, label: Labels | None = None) -> LabelledPicture:
    """A picture with a reader's far wall, and with the course of both walls if they were model-labelled."""
    picture, wall = read_clip(traced.path).frames[0], traced.reference
    walls = {Wall.FAR: WallLabel(wall.li_px, wall.ma_px, LabelKind.TRACED)}
    example = LabelledPicture(picture, traced.spacing_mm, far_px=wall.ma_px, walls=walls)
    return example if label is None or label["view"] != "long" else _with_walls(example, label)


def plaque_picture(
    folder: Path, passes: tuple[Labels, Labels], divider_passes: tuple[Labels, Labels]
) -> LabelledPicture | None:
    """None for a picture that could not be made out."""
    label, second = passes
    picture = read_clip(folder / "images" / f"{label['id']}.jpg").frames[0]
    example = LabelledPicture(picture, (PLAQUE_DEPTH_MM / len(picture),) * 2)
    if label["view"] != "long":
        return example if label["view"] == second["view"] != "unclear" else None
    if label["bulb"] != second.get("bulb"):
        label = label | {"bulb": "unsure"}
    elif label["bulb"] in ("left", "right"):
        apart_mm = abs(label["bulb_x"] - second["bulb_x"]) * example.spacing_mm[0]
        agreed = {"bulb_x": (label["bulb_x"] + second["bulb_x"]) / 2}
        label = label | (agreed if apart_mm <= BULB_AGREEMENT_MM else {"bulb": "unsure"})
    mask = read_clip(folder / "masks" / f"{label['id']}.png").frames[0] > 0
    return _with_divider(replace(_with_walls(example, label), plaque=mask * np.uint8(255)), *divider_passes)


def mask_edges(example: LabelledPicture, wall: Wall, x_px: Floats) -> tuple[WallLabel, Floats]:
    """A wall's interfaces by the plaque mask, less its usual margins, and the mask's height in millimetres."""
    assert example.plaque is not None and example.far_px is not None and example.near_px is not None
    y_mm, rows = example.spacing_mm[1], np.arange(len(example.plaque))[:, None]
    far, near = (at_columns(curve, x_px)[:, 1] for curve in (example.far_px, example.near_px))
    columns = np.clip(x_px.round().astype(int), 0, example.plaque.shape[1] - 1)
    mask = (example.plaque[:, columns] > 127) & ((2 * rows - far - near) * wall.direction > 0)
    top, bottom, height = mask.argmax(axis=0) - 0.5, len(mask) - 0.5 - mask[::-1].argmax(axis=0), mask.sum(axis=0)
    inner, outer, course = (top, bottom, far) if wall is Wall.FAR else (bottom, top, near)
    usable = binary_erosion(height > 0, iterations=round(MASK_END_MM / COLUMN_MM))
    usable &= (bottom - top < height + 2) & (np.abs(outer - course) * y_mm < MASK_ON_WALL_MM)
    in_lumen, in_adventitia = np.multiply(MASK_MARGINS_MM[wall], wall.direction / y_mm)
    li_px, ma_px = (
        np.column_stack([x_px, np.where(usable, y, np.nan)]) for y in (inner + in_lumen, outer - in_adventitia)
    )
    return WallLabel(li_px, ma_px, LabelKind.OUTLINED), height * y_mm


def agreed_tip_px(first: Labels, second: Labels, mm_per_px: float) -> Floats | None:
    """The end of the bulb, if both passes found it in the same way and in the same place."""
    if "tip" not in first or first["divider"] != second["divider"]:
        return None
    tips_px = np.array([first["tip"], second["tip"]])
    return tips_px.mean(axis=0) if np.linalg.norm(tips_px[0] - tips_px[1]) * mm_per_px <= TIP_AGREEMENT_MM else None


def agreed_ica_px(first: Labels, second: Labels, mm_per_px: float) -> list[Floats] | None:
    """The ICA's far and near wall, over the columns that both passes drew, if they drew the same walls."""
    walls = []
    for key in ("ica_far", "ica_near"):
        curves = [np.array(sorted(label.get(key) or []), float) for label in (first, second)]
        if min(map(len, curves)) < 2:
            return None
        x_px = np.linspace(max(c[0, 0] for c in curves), min(c[-1, 0] for c in curves), 8)
        depths = np.array([depth_within(curve, x_px) for curve in curves])
        if not np.ptp(depths, axis=0).mean() * mm_per_px <= ICA_AGREEMENT_MM:
            return None
        walls.append(np.column_stack([x_px, depths.mean(axis=0)]))
    return walls


def _with_walls(example: LabelledPicture, label: Labels) -> LabelledPicture:
    far_px, near_px = (_rounded_off(np.array(label[wall], float)) for wall in ("far", "near"))
    side = {"left": -1, "right": 1, "none": 0}.get(label["bulb"])
    bulb_px = at_columns(far_px, [label["bulb_x"]]) if side else None
    return replace(example, far_px=far_px, near_px=near_px, bulb_side=side, bulb_px=bulb_px)


def _with_divider(example: LabelledPicture, first: Labels, second: Labels) -> LabelledPicture:
    assert example.far_px is not None and example.near_px is not None
    mm_per_px, x_px = example.spacing_mm[0], np.arange(example.picture.shape[1], dtype=float)
    tip_px = agreed_tip_px(first, second, mm_per_px)
    if tip_px is None:
        in_ica = np.full_like(x_px, 0 if first["divider"] == second["divider"] == "none" else np.nan)
        if example.bulb_px is not None and example.bulb_side:
            in_ica[(x_px - example.bulb_px[0, 0]) * example.bulb_side < 0] = 0
        return replace(example, in_ica=in_ica)
    ica, is_seen = agreed_ica_px(first, second, mm_per_px), first["divider"] == "seen"
    # The walls were labelled along the common carotid artery, so most of their length lies on its side of the tip.
    side = example.bulb_side or int(
        np.sign(ica[0][:, 0].mean() - tip_px[0] if ica else tip_px[0] - example.far_px[:, 0].mean())
    )
    walls = [example.far_px, example.near_px]
    if ica or is_seen:
        walls = [curve[(curve[:, 0] - tip_px[0]) * side < 0] for curve in walls]
    if ica:
        walls = [
            np.unique(np.vstack([curve, on[(on[:, 0] - tip_px[0]) * side > 0]]), axis=0)
            for curve, on in zip(walls, ica, strict=True)
        ]
        walls = [at_columns(curve, np.linspace(curve[0, 0], curve[-1, 0], 100)) for curve in walls]
    return replace(
        example,
        far_px=walls[0],
        near_px=walls[1],
        # A picture that shows the end of a bulb cannot be one without a bulb.
        bulb_side=example.bulb_side or None,
        in_ica=ica_columns(x_px * mm_per_px, tip_px[0] * mm_per_px, side, is_seen),
        divider_px=tip_px[None] if is_seen else None,
    )


def _rounded_off(corners_px: Floats) -> Floats:
    curve = at_columns(corners_px, np.linspace(corners_px[0, 0], corners_px[-1, 0], 60))
    return np.column_stack([curve[:, 0], fit_smooth(curve[:, 1], np.ones(len(curve)), 2)])
