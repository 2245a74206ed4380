"""Training samples, made once on all cores and kept as arrays."""

import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.augment import augmented, with_marks
from CIMTAnalysisLib.training.examples import Example
from CIMTAnalysisLib.training.interface_task import interface_samples
from CIMTAnalysisLib.training.roi_task import roi_samples

Teach = Callable[[Example], Example]
_SAMPLERS = {Stage.ROI: roi_samples, Stage.INTERFACES: interface_samples}


@dataclass(frozen=True)
class Source:
    subject: str
    """What folds are split by."""
    name: str
    load: Callable[[], Example | None]


@dataclass(frozen=True)
class Pool:
    """One stage's samples from one kind of source."""

    file: Path

    def arrays(self, held_out: Sequence[str] = ()) -> tuple[np.ndarray, np.ndarray]:
        """Pixels and labels, without those of some subjects."""
        with np.load(self.file) as stored:
            kept = ~np.isin(stored["subjects"], held_out)
            return stored["pixels"][kept], stored["labels"][kept]


def build_pools(
    sources: Sequence[Source], copies: int, seed: int, folder: Path, workers: Executor, teach: Teach | None = None
) -> dict[Stage, Pool]:
    """`copies` augmentations of each source, cut into samples by each stage's own preprocessing."""
    make = partial(_samples, copies=copies, seed=seed, teach=teach)
    made = list(workers.map(make, sources, chunksize=max(len(sources) // 200, 1)))
    folder.mkdir(parents=True, exist_ok=True)
    pools = {}
    for stage in _SAMPLERS:
        rows = [
            (*sample, source.subject)
            for source, samples in zip(sources, made, strict=True)
            for sample in samples[stage]
        ]
        if rows:
            pixels, labels, subjects = map(np.array, zip(*rows, strict=True))
            pools[stage] = Pool(folder / f"{stage}.npz")
            np.savez(pools[stage].file, pixels=pixels, labels=labels, subjects=subjects)
    return pools


def _samples(source: Source, copies: int, seed: int, teach: Teach | None) -> dict[Stage, list]:
    cv2.setNumThreads(1)
    rng = np.random.default_rng([seed, zlib.crc32(source.name.encode())])
    samples: dict[Stage, list] = {stage: [] for stage in _SAMPLERS}
    original = source.load()
    if original is None:
        return samples
    if teach is not None:
        original = teach(original)
    for _ in range(copies):
        example = augmented(original, rng)
        marked = with_marks(example, rng)
        for stage, sampler in _SAMPLERS.items():
            samples[stage] += sampler(example, marked, rng)
    return samples
