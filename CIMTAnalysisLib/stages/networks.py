"""The three ONNX networks of a model set, run by OpenCV."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.errors import CimtError


class Stage(StrEnum):
    FRAMES = "frames"
    ROI = "roi"
    INTERFACES = "interfaces"


@dataclass(frozen=True, eq=False)
class Networks:
    """Each network is read from its file when it is first used."""

    folder: Path
    name: str
    parameters: dict[str, Any]
    """Settings that were chosen with the weights, such as patch sizes."""
    _idle: dict[Stage, list[Any]] = field(
        default_factory=lambda: {stage: [] for stage in Stage}, repr=False, init=False
    )

    def run(self, stage: Stage, batch: NDArray[np.floating]) -> NDArray[np.float32]:
        """The output of a stage's network for a batch shaped (sample, channel, row, column)."""
        # A network runs one batch at a time, so each thread takes one that is idle, or reads its own.
        try:
            network = self._idle[stage].pop()
        except IndexError:
            network = self._read(stage)
        network.setInput(np.ascontiguousarray(batch, np.float32))
        output = network.forward().copy()
        self._idle[stage].append(network)
        return output

    def run_on_pictures(self, stage: Stage, batch: NDArray[np.floating], both_ways: bool) -> NDArray[np.float32]:
        """Maps that are mirrored when their picture is, so that the side of the screen cannot change a result.

        `both_ways` averages the maps of a picture and of its mirror image, which is a little more precise and takes
        twice as long. Otherwise the network is shown whichever of the two is brighter on the right.
        """
        if both_ways:
            return (self.run(stage, batch) + self.run(stage, batch[..., ::-1])[..., ::-1]) / np.float32(2)
        is_left_brighter = batch.sum(axis=(1, 2)) @ np.linspace(-1, 1, batch.shape[3]) < 0

        def turned(pictures: NDArray) -> NDArray:
            return np.where(is_left_brighter[:, None, None, None], pictures[..., ::-1], pictures)

        return turned(self.run(stage, turned(batch)))

    def _read(self, stage: Stage) -> Any:
        path = self.folder / f"{stage}.onnx"
        try:
            # From bytes, since OpenCV cannot open non-ASCII paths on Windows.
            return cv2.dnn.readNetFromONNX(np.fromfile(path, np.uint8))
        except (OSError, cv2.error) as error:
            raise CimtError(f"The model set {self.name} has no readable {path.name}.", "models") from error
