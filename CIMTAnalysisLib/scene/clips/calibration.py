"""Where the millimetres of a node come from, and the calibrated clip that the pipeline is given."""

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np
from numpy.typing import ArrayLike
from slicer.i18n import tr as _

from CIMTAnalysisLib.clip import Clip, Spacing, check_limits, to_grey, to_rgb, whole_picture
from CIMTAnalysisLib.clip.grey import is_colour
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.scene.clips.clip_node import ClipNode
from CIMTAnalysisLib.scene.clips.header import CLIP_FIELDS, SourceHeader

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


def read_pixels(image: ClipNode) -> Clip:
    """The node's frames, without calibration or times."""
    check_limits(image.frame_count, image.size_px)
    frames = image.pixels()
    return Clip(to_grey(frames), colour=(lambda index: to_rgb(frames[index])) if is_colour(frames[0]) else None)


def calibrated_clip(pixels: Clip, image: ClipNode, header: SourceHeader) -> Clip:
    """The frames, with all that the header and the node say about them."""
    header = header.fitted_to(image)
    calibration = calibration_of(image, header, None)
    return replace(
        pixels,
        source=header.source or image.name,
        regions=header.regions or (whole_picture(image.size_px, calibration.spacing_mm) if calibration else ()),
        frame_times_s=image.frame_times_s() if header.frame_times_s is None else np.array(header.frame_times_s),
        **{name: getattr(header, name) for name in CLIP_FIELDS},
    )
