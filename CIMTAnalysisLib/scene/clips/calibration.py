"""Where the millimetres of a node come from."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy.typing import ArrayLike
from slicer.i18n import tr as _

from CIMTAnalysisLib.clip import Clip, Spacing, whole_picture
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.scene.clips.clip_node import ClipNode
from CIMTAnalysisLib.scene.clips.header import SourceHeader

MIN_LINE_PX = 20
"""On a shorter calibration line, a click that is one pixel off changes every result by more than 5 %."""


class CalibrationSource(Enum):
    USER = auto()
    RULER = auto()
    FILE = auto()
    NODE = auto()


@dataclass(frozen=True)
class NodeCalibration:
    """The spacing in use, and the file's own spacing for comparison."""

    spacing_mm: Spacing
    source: CalibrationSource
    file_spacing_mm: Spacing | None

    @property
    def was_rescaled(self) -> bool:
        return self.source is CalibrationSource.NODE and self.file_spacing_mm is not None


def calibration_of(image: ClipNode, header: SourceHeader, typed_mm: Spacing | None) -> NodeCalibration | None:
    """The user's spacing comes first, then the node's if it was rescaled after loading, then the file's."""
    regions = header.fitted_to(image).regions
    file_mm = Clip(np.empty((0, 0, 0), np.uint8), regions=regions).spacing_mm
    node_mm = image.spacing_mm()
    if typed_mm is not None:
        return NodeCalibration(typed_mm, CalibrationSource.USER, file_mm)
    from_file = [region.spacing_mm for region in regions] + [header.print_spacing_mm]
    if whole_picture(image.size_px, node_mm) and not any(same_spacing(node_mm, other) for other in from_file):
        return NodeCalibration(node_mm, CalibrationSource.NODE, file_mm)
    return None if file_mm is None else NodeCalibration(file_mm, CalibrationSource.FILE, file_mm)


def spacing_from_line(ends_px: ArrayLike, length_mm: float, known: NodeCalibration | None) -> Spacing:
    """One line gives only one scale, so the pixels keep their known aspect ratio, or are taken as square."""
    step_px = np.diff(ends_px, axis=0)[0]
    if np.hypot(*step_px) < MIN_LINE_PX:
        raise CimtError(_("The line is too short to calibrate with. Draw one over more of the ruler."), "options")
    aspect = np.ones(2) if known is None else np.array(known.spacing_mm)
    x_mm, y_mm = (aspect * length_mm / np.hypot(*step_px * aspect)).round(6).tolist()
    return x_mm, y_mm


def same_spacing(first: Spacing | None, second: Spacing | None) -> bool:
    if first is None or second is None:
        return first == second
    return bool(np.allclose(first, second, rtol=1e-3, atol=0))
