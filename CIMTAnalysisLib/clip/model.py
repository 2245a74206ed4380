"""A clip in memory, whatever it was read from."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.errors import CimtError

Picture = NDArray[np.uint8]
Spacing = tuple[float, float]
"""Millimetres per pixel, as (x, y)."""
SPACING_CHANGES = "The file's spacing changes from frame to frame, so the depth or zoom was changed during the loop."
# Two statements of one scale may differ by this share, because they are rounded.
SCALE_TOLERANCE = 0.02
# No carotid is scanned at a coarser spacing.
_COARSE_MM = 0.15
# Converters turn a picture's dots per inch into a spacing, to four decimal places.
_PRINT_SPACINGS_MM = tuple(25.4 / dpi for dpi in (72, 96, 120, 144, 150, 200, 240, 300, 400, 600))


@dataclass(frozen=True)
class Region:
    """A calibrated rectangle of tissue, inside the picture; `x1` and `y1` are exclusive."""

    x0: int
    y0: int
    x1: int
    y1: int
    spacing_mm: Spacing

    @property
    def area_px(self) -> int:
        return (self.x1 - self.x0) * (self.y1 - self.y0)


def same_scale(first: Spacing, second: Spacing) -> bool:
    return all(math.isclose(one, other, rel_tol=SCALE_TOLERANCE) for one, other in zip(first, second, strict=True))


def whole_picture(size_px: tuple[int, int], spacing_mm: Spacing, from_scanner: bool = False) -> tuple[Region, ...]:
    """One region that covers the picture, or none if the spacing is a placeholder and not a calibration.

    Programs write 1.0 when they know no spacing. A spacing that equals a usual print resolution is believed only
    `from_scanner`, and then only if it is fine enough for a carotid scan.
    """
    placeholders_mm = [1.0, *(value for value in _PRINT_SPACINGS_MM if not from_scanner or value > _COARSE_MM)]
    is_placeholder = any(math.isclose(value, other, abs_tol=5e-5) for value in spacing_mm for other in placeholders_mm)
    if is_placeholder or not all(0 < value < math.inf for value in spacing_mm):
        return ()
    return (Region(0, 0, *size_px, spacing_mm),)


@dataclass(frozen=True, eq=False)
class Clip:
    """An ultrasound still or loop, with what its file says about it. It holds nothing that identifies the patient.

    `read_clip` makes one from a file. Make one yourself to measure frames that are already in memory.

    Parameters
    ----------
    frames : numpy.ndarray
        The luminance, of type uint8 and shaped (frame, row, column). `to_grey` converts other arrays.
    source : str, optional
        The name under which results list the clip.
    regions : tuple of Region, optional
        The calibrated rectangles of tissue. Each has one scale throughout, and two overlap only if they have the
        same. There are none if the clip is uncalibrated.
    frame_times_s : numpy.ndarray, optional
        The time of each frame, in seconds.
    r_wave_frames : tuple of int, optional
        The frames, counted from 0, that the scanner marked as lying on an R wave.
    colour : callable, optional
        Takes a frame's index and returns that frame as RGB, shaped (row, column, 3). None for a grey clip.
    scanner, probe : str, optional
        The names of the scanner and the probe.
    pixel_aspect : float, optional
        A pixel's width divided by its height, if the file states that separately from any spacing.
    colour_in_order : bool, optional
        True if `colour` is fast only for rising indices, as in a video, which is decoded from a key frame onwards.
    calibration_conflicts : tuple of str, optional
        A sentence for each way in which the file contradicts its own calibration.
    age_years : float, optional
        The subject's age at the scan.
    other_vessel : str, optional
        A word such as "femoral" if the header says that the scan is of something other than the carotid.

    Examples
    --------
    >>> clip = Clip(to_grey(rgb_frames), frame_times_s=np.arange(len(rgb_frames)) / 30)
    >>> result = analyze(clip, spacing_mm=0.06)
    """

    frames: Picture
    source: str = ""
    regions: tuple[Region, ...] = ()
    frame_times_s: NDArray[np.float64] | None = None
    r_wave_frames: tuple[int, ...] = ()
    colour: Callable[[int], Picture] | None = None
    scanner: str | None = None
    probe: str | None = None
    pixel_aspect: float | None = None
    colour_in_order: bool = False
    calibration_conflicts: tuple[str, ...] = ()
    age_years: float | None = None
    other_vessel: str | None = None

    def __post_init__(self) -> None:
        if self.frames.ndim != 3 or self.frames.dtype != np.uint8:
            message = "A Clip's frames are 8-bit grey, shaped (frame, row, column). Use Clip(to_grey(frames))."
            raise CimtError(message, "options")

    @property
    def frame_count(self) -> int:
        return len(self.frames)

    @property
    def size_px(self) -> tuple[int, int]:
        """Width and height."""
        return self.frames.shape[2], self.frames.shape[1]

    @property
    def spacing_mm(self) -> Spacing | None:
        """The spacing of the largest tissue region."""
        if not self.regions:
            return None
        return max(self.regions, key=lambda r: r.area_px).spacing_mm

    @property
    def frame_rate_hz(self) -> float | None:
        """The mean frame rate, or None if the file gives no times."""
        if self.frame_times_s is None or self.frame_count < 2:
            return None
        return (self.frame_count - 1) / float(self.frame_times_s[-1] - self.frame_times_s[0])


@dataclass(frozen=True, eq=False)
class Header:
    """What a DICOM file says about its frames, without them. The fields are those of `Clip`."""

    frame_count: int
    size_px: tuple[int, int]
    regions: tuple[Region, ...]
    frame_times_s: NDArray[np.float64] | None
    r_wave_frames: tuple[int, ...]
    scanner: str | None
    probe: str | None
    pixel_aspect: float | None = None
    calibration_conflicts: tuple[str, ...] = ()
    age_years: float | None = None
    other_vessel: str | None = None

    def clip(self, frames: Picture, source: str = "", colour: Callable[[int], Picture] | None = None) -> Clip:
        stated = {name: value for name, value in vars(self).items() if name not in ("frame_count", "size_px")}
        return Clip(frames, source, colour=colour, **stated)
