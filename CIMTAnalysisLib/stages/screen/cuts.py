"""Finding where a loop jumps to another picture: a change of depth or zoom, a cut, or another vessel.

A shot is all the frames that show one picture. The loop is first divided wherever it changes suddenly. The pulse, a
jerk of the probe and a change of gain do that too, so the pieces that still show the same picture are joined again.
"""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.clip import Picture

NO_SHOT = -1
"""The label of blank frames, and of the frames around a cut, which may blend the pictures on either side of it."""
STRIDE = 3
"""Every third frame is compared, which also catches a cut that the scanner's persistence spreads over two frames."""
THUMBNAIL_PX = 160
SUDDEN = 2.5
"""A change is sudden if it is this many times as large as the loop's calmer changes."""
NEVER_SUDDEN, ALWAYS_SUDDEN = 0.3, 0.5
"""Bounds on that, as shares of the picture's contrast: a loop may hardly move, or be too short for a calm moment."""
COMPARED_SAMPLES, COMPARED_SHOTS = 24, 6
"""A piece is compared with this many of the latest shots, in this many frames of each, to bound the time taken."""
CHANGED_GREY = 10
MIN_CHANGED_SHARE = 0.2
"""A change that covers less of the screen's width or height than this is text or an ECG."""
ZOOMS = (0.94, 0.97, 1.03, 1.06)
"""The small changes of scale that are tried. After a larger change, the pictures match at none of them."""
MIN_MATCH, MIN_HALF_MATCH = 0.55, 0.88
"""The same picture has the first correlation as a whole or, during a strong pulse, the second in each half."""
MIN_GAINS = (0.08, 0.005, 0.005)
"""A zoom must raise the correlation of the whole, and of each half, by this much. Half a pixel's shift gains less."""
BLANK_CONTRAST = 0.3
"""A picture with less than this share of another's contrast is blank or in shadow, rather than a different picture."""

Thumbnail = NDArray[np.float32]


def label_shots(frames: Picture) -> NDArray[np.int_]:
    """For each frame, the number of its shot. A picture that returns after an interruption keeps its number."""
    samples = np.unique(np.r_[0 : len(frames) : STRIDE, len(frames) - 1])
    labels = np.zeros(1, int) if len(samples) == 1 else _label(np.array([_thumbnail(frames[at]) for at in samples]))
    indices = np.arange(len(frames))
    before, after = labels[np.searchsorted(samples, indices, "right") - 1], labels[np.searchsorted(samples, indices)]
    return np.where(before == after, before, NO_SHOT)


def _label(thumbnails: Picture) -> NDArray[np.int_]:
    changes = np.array([cv2.norm(*pair) for pair in pairwise(thumbnails)])
    contrast = max(cv2.norm(_detail(thumbnail)) for thumbnail in thumbnails[:: len(thumbnails) // 3 + 1])
    sudden = np.clip(SUDDEN * np.quantile(changes, 0.25), NEVER_SUDDEN * contrast, ALWAYS_SUDDEN * contrast)
    first, *pieces = np.split(np.arange(len(thumbnails)), np.flatnonzero(changes > sudden) + 1)
    shots = [first]
    for piece in pieces:
        shots, others = shots[:-COMPARED_SHOTS], shots[-COMPARED_SHOTS:]
        for shot in reversed(others):
            one, other = _closest_pair(thumbnails, shot, piece)
            if cv2.norm(one, other) <= sudden or _same_picture(one, other):
                piece = np.union1d(shot, piece)
            else:
                shots.append(shot)
        shots.append(piece)

    labels = np.full(len(thumbnails), NO_SHOT)
    middles = [thumbnails[shot[len(shot) // 2]] for shot in shots]
    richest = max(middles, key=lambda thumbnail: _detail(thumbnail).std())
    for number, (shot, middle) in enumerate(zip(shots, middles, strict=True)):
        changed = _changed_area(middle, richest)
        if changed is None or changed[0].std() >= BLANK_CONTRAST * changed[1].std():
            labels[shot] = number
    return labels


def _thumbnail(frame: Picture) -> Picture:
    # Halving is the one reduction that OpenCV averages quickly, so a coarse first step brings the frame to that.
    scale = min(THUMBNAIL_PX / max(frame.shape), 0.5)
    size = [max(round(side * scale), 1) for side in frame.shape[::-1]]
    double = cv2.resize(frame, [2 * side for side in size], interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.blur(cv2.resize(double, size, interpolation=cv2.INTER_AREA), (3, 1)), np.uint8)


def _detail(thumbnail: Picture) -> Thumbnail:
    """The layers of tissue, without the slow change of brightness that all scans of an artery share."""
    return np.subtract(thumbnail, cv2.blur(thumbnail, (15, 15)), dtype=np.float32)


def _closest_pair(thumbnails: Picture, earlier: NDArray, later: NDArray) -> tuple[Picture, Picture]:
    """The two frames that are most alike, and so show the same phase of the pulse if the picture is the same."""
    pairs = ((thumbnails[a], thumbnails[b]) for a in earlier[-COMPARED_SAMPLES:] for b in later[:COMPARED_SAMPLES])
    return min(pairs, key=lambda pair: cv2.norm(*pair))


def _changed_area(first: Picture, second: Picture) -> tuple[Thumbnail, Thumbnail] | None:
    """Both pictures' detail where they differ. Text and rulers stay where they are, and would match anything."""
    changed = (cv2.absdiff(first, second) > CHANGED_GREY).astype(np.uint8)
    left, top, width, height = cv2.boundingRect(cv2.morphologyEx(changed, cv2.MORPH_OPEN, np.ones((2, 5), np.uint8)))
    if min(width / first.shape[1], height / first.shape[0]) < MIN_CHANGED_SHARE or min(width, height) < 8:
        return None
    area = np.s_[top : top + height, left : left + width]
    return _detail(first[area]), _detail(second[area])


def _same_picture(first: Picture, second: Picture) -> bool:
    changed = _changed_area(first, second)
    if changed is None:
        return True
    # The pulse pushes the upper and the lower half apart, which looks like a zoom. Only a zoom also stretches each.
    unzoomed = _matches(*changed, 1)
    is_zoomed = (np.all(_matches(*changed, zoom) > unzoomed + MIN_GAINS) for zoom in ZOOMS)
    return bool(unzoomed[0] >= MIN_MATCH or min(unzoomed[1:]) >= MIN_HALF_MATCH) and not any(is_zoomed)


def _matches(first: Thumbnail, second: Thumbnail, zoom: float) -> NDArray:
    """The best correlations of the enlarged first picture with the second: of the whole, and of each half."""
    height, width = first.shape
    # Interpolation blurs, which raises a correlation. The small shift makes a zoom of 1 as blurred as the others.
    enlarging = cv2.getRotationMatrix2D((width / 2, height / 2), 0, zoom) + np.array([0, 0, 0.25])
    middle = cv2.warpAffine(first, enlarging, (width, height))[height // 16 : -height // 16, width // 8 : -width // 8]
    parts = middle, *np.array_split(middle, 2)
    return np.array([cv2.matchTemplate(second, part, cv2.TM_CCOEFF_NORMED).max() for part in parts])
