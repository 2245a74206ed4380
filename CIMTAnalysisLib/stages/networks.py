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
    _networks: dict[Stage, Any] = field(default_factory=dict, repr=False, init=False)

    def run(self, stage: Stage, batch: NDArray[np.floating]) -> NDArray[np.float32]:
        """The output of a stage's network for a batch shaped (sample, channel, row, column)."""
        if stage not in self._networks:
            path = self.folder / f"{stage}.onnx"
            try:
                # From bytes, since OpenCV cannot open non-ASCII paths on Windows.
                self._networks[stage] = cv2.dnn.readNetFromONNX(np.fromfile(path, np.uint8))
            except (OSError, cv2.error) as error:
                raise CimtError(f"The model set {self.name} has no readable {path.name}.", "models") from error
        network = self._networks[stage]
        network.setInput(np.ascontiguousarray(batch, np.float32))
        return network.forward().copy()

    def run_both_ways(self, stage: Stage, batch: NDArray[np.floating]) -> NDArray[np.float32]:
        """The mean of the maps for each picture and for its mirror image, so that the side cannot change a result."""
        maps = self.run(stage, np.concatenate([batch, batch[..., ::-1]]))
        return (maps[: len(batch)] + maps[len(batch) :, ..., ::-1]) / np.float32(2)
