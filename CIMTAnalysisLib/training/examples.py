"""A picture with all that is known about it, and the label files that come with the package."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Picture, Spacing
from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.stages.interfaces.strip import Wall

LABELS = Path(__file__).parent / "labels"
PLAQUE_DEPTH_MM = 40.0
"""The plaque pictures have no calibration. Taking them to be this deep gives their arteries a usual lumen."""


class LabelKind(IntEnum):
    """Where a label of LI and MA comes from, which decides how far it is trusted."""

    EXACT = 0
    TRACED = 1
    """A person traced it. The thickness is right on average, but each point is a pixel or two off."""
    SELF_TAUGHT = 2
    """A network that was trained on simulation alone traced it, and was sure."""
    OUTLINED = 3
    """It is the edge of a plaque mask. It says which echo is the interface, but not exactly where that echo begins."""


@dataclass(frozen=True, eq=False)
class WallLabel:
    """A wall's two interfaces as [x, y] pixels. They share their x, and a y is NaN where it is not known."""

    li_px: Floats
    ma_px: Floats
    kind: LabelKind | NDArray[np.int_]
    """One kind for the whole wall, or one for each point."""

    @property
    def known(self) -> NDArray[np.bool_]:
        return np.isfinite(self.li_px[:, 1] + self.ma_px[:, 1])


@dataclass(frozen=True, eq=False)
class LabelledPicture:
    """Curves are [x, y] pixels from left to right. Past a flow divider they follow the ICA."""

    picture: Picture
    spacing_mm: Spacing
    is_simulated: bool = False
    far_px: Floats | None = None
    """The rough course of the far wall's MA. Without it, the picture shows no artery lengthwise."""
    near_px: Floats | None = None
    walls: Mapping[Wall, WallLabel] = field(default_factory=dict)
    bulb_side: int | None = None
    """-1 for a bulb on the left, 1 on the right, 0 for an artery without a bulb, and None if that is not known."""
    bulb_px: Floats | None = None
    """The bulb's origin, as a curve of one point."""
    in_ica: Floats | None = None
    """For each column, the probability that it lies past the end of the bulb. It is NaN where that is not known."""
    divider_px: Floats | None = None
    """The flow divider's tip, as a curve of one point, if both branches are in view."""
    plaque: Picture | None = None
    """A mask that is 255 on plaque."""
    other_scan: "LabelledPicture | None" = None
    """The same simulated artery, as another scanner shows it."""

    def course_px(self, wall: Wall) -> Floats | None:
        return self.far_px if wall is Wall.FAR else self.near_px


def read_labels(name: str) -> dict[str, dict[str, Any]]:
    lines = (LABELS / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return {label["id"]: label for label in map(json.loads, lines)}


def ica_columns(x_mm: Floats, start_mm: float, bulb_side: int, is_divider_seen: bool) -> Floats:
    """Without a flow divider the bulb narrows gradually, so the start of the ICA is less definite."""
    return 0.5 + 0.5 * np.tanh((x_mm - start_mm) * bulb_side / (0.8 if is_divider_seen else 2.0))
