"""The distribution of the IMT at one site."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

BIN_MM = 0.05
# The axis always covers this range, so that reports can be compared. It grows to hold values outside it.
_LEAST_RANGE_MM = (0.3, 1.2)
_MAX_MM = 3.0


@dataclass(frozen=True)
class Bar:
    bin: int
    used_count: int
    unused_count: int

    @property
    def count(self) -> int:
        return self.used_count + self.unused_count

    @property
    def low_mm(self) -> float:
        return self.bin * BIN_MM

    @property
    def span(self) -> str:
        if self.bin == bin_of(_MAX_MM):
            return f"{self.low_mm:.2f} mm or more"
        return f"{self.low_mm:.2f} to under {self.low_mm + BIN_MM:.2f} mm"


@dataclass(frozen=True)
class Histogram:
    used_mm: Sequence[float]
    unused_mm: Sequence[float]

    def bars(self) -> list[Bar]:
        used, unused = (Counter(bin_of(values_mm).tolist()) for values_mm in (self.used_mm, self.unused_mm))
        bins = [*used, *unused, *bin_of(_LEAST_RANGE_MM).tolist()]
        return [Bar(index, used[index], unused[index]) for index in range(min(bins), max(bins) + 1)]

    def summary(self) -> str:
        if not self.used_mm:
            return "No value is used."
        low, median, high = np.percentile(self.used_mm, [25, 50, 75])
        spread = f" (SD {np.std(self.used_mm, ddof=1):.3f})" if len(self.used_mm) > 1 else ""
        return (
            f"Values used: {len(self.used_mm):,}. Mean {np.mean(self.used_mm):.3f} mm{spread}, "
            f"median {median:.3f} mm (quartiles {low:.3f} and {high:.3f})."
        )


def bin_of(imt_mm: ArrayLike) -> NDArray[np.int_]:
    """Values above 3 mm count in the last bin."""
    # Rounding first puts 0.6, which divides to 11.999..., into the bin that starts there.
    return np.round(np.minimum(imt_mm, _MAX_MM) / BIN_MM, 6).astype(int)
