"""Stage 1's preprocessing: the piece of ECG that the black cursor restores around each frame, as binary patches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import center_of_mass

from CIMTAnalysisLib.clip import Clip, Picture
from CIMTAnalysisLib.geometry import Floats, runs
from CIMTAnalysisLib.stages.frames.ecg.colour import coloured_band
from CIMTAnalysisLib.stages.frames.ecg.cursor import read_cursor
from CIMTAnalysisLib.stages.frames.ecg.search import Frames, find_movers, rows_around

PATCH_PX = 32
MAX_SHIFT_PX = 2
ACCUMULATED = 3
# Fewer frames show no steady movement, and a smaller picture has no room for a trace.
_MIN_FRAMES = 5
_MIN_SIDE_PX = 64
_REACH_PX = 80
_LINE_PX = 7
"""Whatever is wider than this is tissue behind the trace."""
_NOISE_PX = 24
_TRACE_PX = 30
_WAVELET_PX = 18
"""Every scanner's ECG is scaled so that, in a patch, the trace has the height above and three frames this width."""
_MAX_ENLARGEMENT = 2.0


@dataclass(frozen=True, eq=False)
class Differences:
    """d^t = |I^t - I^(t+1)| over the columns that the cursor passed; it counts as zero elsewhere."""

    images: Sequence[Picture]
    lefts_px: NDArray[np.int_]
    """Each image's first column, counted along the cursor's path, which does not wrap."""
    present_px: Floats
    """The cursor's column on the screen, in each frame."""
    speed_px: float
    is_black: bool
    """False for a cursor that is drawn brighter than what it passes over."""
    lasting: float
    """The share of what appears at the cursor that is still there when it has moved on."""

    def accumulated(self, moment: int) -> NDArray[np.float32]:
        """D^t, the sum of d^t and the two before it. Those outside the clip are zero; t runs to the frame count."""
        return self._sum(range(max(moment - ACCUMULATED + 1, 0), min(moment + 1, len(self.images))))

    @cached_property
    def reconstructed_ecg(self) -> NDArray[np.float32]:
        """The mean of D^t over the frames; each d^t is part of three."""
        return self._sum(range(len(self.images))) * np.float32(ACCUMULATED / len(self.present_px))

    def patches(self, moment: int, shifts_px: ArrayLike) -> Picture:
        """Grey patches around D^t's weighted centroid, one for each [x, y] shift."""
        image = self.accumulated(moment)
        scale = np.minimum([_WAVELET_PX / ACCUMULATED / self.speed_px, _TRACE_PX / len(image)], _MAX_ENLARGEMENT)
        # Thickened first, or shrinking would drop parts of a thin line.
        thick = cv2.dilate(image, np.ones(np.ceil(1 / scale[::-1]).astype(int), np.uint8))
        side = PATCH_PX + 2 * MAX_SHIFT_PX
        move = np.column_stack([np.diag(scale), (side - 1) / 2 - scale * weighted_centroid(thick)])
        area = cv2.convertScaleAbs(cv2.warpAffine(thick, move, (side, side)))
        return np.array([area[y:, x:][:PATCH_PX, :PATCH_PX] for x, y in np.add(shifts_px, MAX_SHIFT_PX)])

    def _sum(self, moments: range) -> NDArray[np.float32]:
        lefts = self.lefts_px[moments] - self.lefts_px[moments].min()
        width = max(left + self.images[moment].shape[1] for moment, left in zip(moments, lefts, strict=True))
        total = np.zeros((len(self.images[0]), width), np.float32)
        for moment, left in zip(moments, lefts, strict=True):
            total[:, left : left + self.images[moment].shape[1]] += self.images[moment]
        return total


def cursor_differences(clip: Clip) -> Iterator[Differences]:
    """The differences behind everything that travels to the right. The paper instead knew where its ECG was."""
    if clip.frame_count < _MIN_FRAMES or min(clip.size_px) < _MIN_SIDE_PX:
        return
    coloured = clip.colour and coloured_band(clip.colour, range(clip.frame_count))
    for frames in filter(None, (list(clip.frames), coloured)):
        for mover in find_movers(frames):
            if mover.speed_px > 0:
                reading = read_cursor(frames, mover)
                rows = rows_around(reading.row_px, _REACH_PX)
                yield difference_images([frame[rows] for frame in frames], reading.present_px)


def difference_images(bands: Frames, present_px: Floats) -> Differences:
    steps = np.diff(present_px)
    speed_px = max(float(np.median(steps)), 0.5)
    # Behind the cursor the trace stands still, so a margin there only makes up for an error in its place.
    width = int(np.ceil(1.5 * speed_px)) + 3
    rights = np.rint(present_px[1:]).astype(int) + 1
    images = [_difference(pair, right, width) for pair, right in zip(pairwise(bands), rights, strict=True)]
    rows = _trace_rows(images)
    wrapped_px = np.cumsum(np.where(np.abs(steps - speed_px) > 3 * speed_px + 10, speed_px - steps, 0))
    lefts_px = rights - width + np.rint(wrapped_px).astype(int)
    bands, lag = [band[rows] for band in bands], min(int(np.ceil(_NOISE_PX / speed_px)), len(bands) // 2)
    is_black, lasting = _is_black(bands, present_px, lag), _lasting(bands, rights, width, lag)
    return Differences([image[rows] for image in images], lefts_px, present_px, speed_px, is_black, lasting)


def weighted_centroid(image: NDArray) -> Floats:
    """As [x, y]; the middle of an empty image."""
    return np.array(center_of_mass(image + 1e-9)[::-1])


def binarised(patches: Picture, threshold: float | str) -> Picture:
    """At a threshold between 0 and 1, at each patch's own by "otsu", or not at all for "none"."""
    if threshold == "none":
        return patches
    level, kind = (0.0, cv2.THRESH_OTSU) if threshold == "otsu" else (255 * float(threshold), cv2.THRESH_BINARY)
    return np.array([cv2.threshold(patch, level, 255, kind)[1] for patch in patches])


def _difference(pair: tuple[Picture, Picture], right: int, width: int) -> Picture:
    """Two frames' difference at the cursor, less the noise of live tissue, which would drag the centroid away."""
    difference = cv2.absdiff(*(_lines(band, right - width - _NOISE_PX, right) for band in pair))
    noise = cv2.blur(difference[:, :_NOISE_PX].max(axis=1, keepdims=True), (1, _LINE_PX))
    return np.asarray(cv2.subtract(difference[:, _NOISE_PX:], np.repeat(noise, width, axis=1), dtype=cv2.CV_8U))


def _is_black(bands: Frames, present_px: Floats, lag: int) -> bool:
    """Once a bright cursor has moved on, its place is darker."""
    changes = []
    for now, later, present in zip(bands, bands[lag:], present_px, strict=False):
        columns = np.clip(round(present) + np.arange(-1, 3), 0, now.shape[1] - 1)
        changes.append(later[:, columns].astype(float) - now[:, columns])
    rise, fall = (np.median((np.maximum(sign * np.array(changes), 0) ** 2).sum(axis=(1, 2))) for sign in (1, -1))
    return bool(fall <= 2 * rise)


def _lasting(bands: Frames, rights_px: NDArray[np.int_], width: int, lag: int) -> float:
    shares = []
    for before, after, later, right in zip(bands, bands[1:], bands[1 + lag :], rights_px, strict=False):
        columns = np.clip(np.arange(right - width, right), 0, before.shape[1] - 1)
        rise, kept = (band[:, columns].astype(float) - before[:, columns] for band in (after, later))
        weights = np.maximum(rise, 0) ** 3
        shares.append((weights * kept).sum() / ((weights * rise).sum() + 1))
    return float(np.median(shares))


def _trace_rows(images: Sequence[Picture]) -> slice:
    """The run of rows in which the cursor changes the picture most."""
    peaks = np.sort([image.max(axis=1) for image in images], axis=0).astype(np.float32)
    strongest = peaks[-2:].mean(axis=0)
    drawn = (strongest > 0.3 * np.sort(strongest)[-6]).astype(np.uint8)[:, None]
    candidates = runs(cv2.morphologyEx(drawn, cv2.MORPH_CLOSE, np.ones((5, 1), np.uint8))[:, 0] > 0)
    rows = max(candidates, key=lambda run: (peaks[:, run] ** 2).sum(), default=slice(0, len(drawn)))
    return slice(max(rows.start - 2, 0), rows.stop + 2)


def _lines(band: Picture, left: int, right: int) -> Picture:
    """The thin bright lines in some columns; the edge column goes on beyond the screen."""
    wide = band[:, np.clip(np.arange(left - _LINE_PX, right + _LINE_PX), 0, band.shape[1] - 1)]
    lines = cv2.morphologyEx(wide, cv2.MORPH_TOPHAT, np.ones((_LINE_PX, _LINE_PX), np.uint8))
    return np.asarray(lines[:, _LINE_PX:-_LINE_PX], np.uint8)
