"""The patch classifier slid over a picture: literally, and densely with the same result."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import softmax

from CIMTAnalysisLib.clip import Picture
from CIMTAnalysisLib.stages.networks import Networks, Stage

PATCH_PX = 35
"""With Table 1's 32 pixels, a patch's edge cuts the last pooling window, and neighbours could not share their work."""
STRIDE_PX = 4
"""The step of the two pooling layers together."""
_BATCH = 256
_PIECE_PX = 256
"""The columns of windows in one pass. It bounds the memory that 64 feature maps take."""


def network_input(pixels: Any) -> Any:
    """Grey levels as all three networks take them; training passes tensors."""
    return (pixels - 64) / 24


def windows(picture: Picture) -> Picture:
    """The patch around each pixel, shaped (row, column, patch row, patch column), as a view."""
    return sliding_window_view(_padded(picture), (PATCH_PX, PATCH_PX))


def classify(patches: Picture, networks: Networks, stage: Stage) -> NDArray[np.float32]:
    """Class probabilities of each patch, shaped (patch, class)."""
    batches = (patches[start : start + _BATCH] for start in range(0, len(patches), _BATCH))
    return np.concatenate([_probabilities(batch, networks, stage)[..., 0, 0] for batch in batches])


def classify_densely(
    picture: Picture, networks: Networks, stage: Stage, steps_px: tuple[int, int] = (1, 1)
) -> NDArray[np.float32]:
    """What `classify` gives for `windows(picture)[::row step, ::column step]`, shaped (class, row, column).

    One pass over the whole picture answers for every fourth window. Shifted passes fill in the others, so a step is
    1, 2 or 4.
    """
    padded = _padded(picture)
    starts = range(0, picture.shape[1], _PIECE_PX)
    pieces = (padded[:, start : start + _PIECE_PX + PATCH_PX - 1] for start in starts)
    return np.concatenate([_stitched(piece, networks, stage, steps_px) for piece in pieces], axis=2)


def _stitched(padded: Picture, networks: Networks, stage: Stage, steps_px: tuple[int, int]) -> NDArray[np.float32]:
    height, width = (side - PATCH_PX + 1 for side in padded.shape)
    rows, columns = (range(0, STRIDE_PX, step) for step in steps_px)
    roomy = np.pad(padded, (0, STRIDE_PX))
    shifted = np.array([roomy[y:, x:][: padded.shape[0], : padded.shape[1]] for y in rows for x in columns])
    passes = _probabilities(shifted, networks, stage)
    by_shift = passes.reshape(len(rows), len(columns), *passes.shape[1:]).transpose(2, 3, 0, 4, 1)
    stitched = by_shift.reshape(len(by_shift), passes.shape[2] * len(rows), -1)
    return stitched[:, : -(-height // steps_px[0]), : -(-width // steps_px[1])]


def _probabilities(pictures: Picture, networks: Networks, stage: Stage) -> NDArray[np.float32]:
    logits = networks.run(stage, network_input(pictures[:, None].astype(np.float32)))
    return softmax(logits, axis=1)


def _padded(picture: Picture) -> Picture:
    return np.pad(picture, PATCH_PX // 2)
