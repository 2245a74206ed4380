"""Stage 1's answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from numpy.typing import NDArray

from CIMTAnalysisLib.records import Record


class FrameSource(StrEnum):
    """How the end-diastolic frames were found."""

    USER = "user"
    DICOM_R_WAVE = "dicom_r_wave"
    ECG_TRACE = "ecg_trace"
    WALL_MOTION = "wall_motion"
    SINGLE_IMAGE = "single_image"
    NONE = "none"

    @property
    def knows_phase(self) -> bool:
        return self not in (FrameSource.NONE, FrameSource.SINGLE_IMAGE)


@dataclass(frozen=True)
class FrameSelection(Record):
    """A clip's end-diastolic frames."""

    frame_source: FrameSource
    indices: tuple[int, ...]
    """Every end-diastolic frame; the pipeline measures up to three of them."""
    signal: tuple[float, ...] = ()
    """For each frame, 0 to 1, how much it looks like end-diastole. Empty when the source gives no signal."""

    @classmethod
    def from_signal(cls, source: FrameSource, indices: Sequence[int], signal: NDArray) -> "FrameSelection":
        """The source becomes `none` if it found no frame."""
        return cls(source if len(indices) else FrameSource.NONE, tuple(map(int, indices)), tuple(signal.tolist()))
