"""A network's confidence maps for the two interfaces of a wall."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from CIMTAnalysisLib.stages.interfaces.strip import Strip


@dataclass(frozen=True, eq=False)
class ConfidenceMaps:
    strip: Strip
    probability: NDArray[np.float32]
    """LI and MA, shaped (interface, row, column); each column sums to 1."""
    visible: NDArray[np.float32]
    """For each column, the probability that it shows both interfaces of an artery's wall."""
    broadness: float = 1.0
    """How many times wider this network's maps are than the limits on clarity assume, on an equally clear wall."""
