"""Training samples, which are cut once on all cores and kept in files."""

import logging
import zlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from CIMTAnalysisLib.training.workspace import TrainingWorkspace, replacing

Material = TypeVar("Material")
Samples = NDArray[np.void]
"""A structured array with one record for each sample. Its fields, such as pixels and labels, depend on the network."""
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SampleSource(Generic[Material]):
    """A picture or a clip, which a worker process loads or simulates. `load` gives None if it cannot be used."""

    subject: str
    name: str
    load: Callable[[], Material | None]


@dataclass(frozen=True)
class SamplePool:
    """One network's samples from one data set."""

    files: dict[Path, str]
    """The subject of each file."""

    def read(self, held_out: Collection[str] = ()) -> Samples:
        kept = (np.load(path) for path, subject in self.files.items() if subject not in held_out)
        parts = (part for part in kept if len(part))
        first = next(parts, np.empty(0))
        # Unlike concatenate, this never holds the samples in memory twice.
        return np.fromiter(chain(first, chain.from_iterable(parts)), first.dtype)


def make_samples(**fields: NDArray) -> Samples:
    """The first axis of each field counts the samples."""
    return np.rec.fromarrays(list(fields.values()), [(name, a.dtype, a.shape[1:]) for name, a in fields.items()])  # type: ignore[return-value]


def as_tensors(samples: Samples) -> list[torch.Tensor]:
    return [torch.from_numpy(samples[name].astype(np.float32)) for name in samples.dtype.names or ()]


def cut_samples(
    workspace: TrainingWorkspace,
    name: str,
    sources: Sequence[SampleSource[Material]],
    cut: Callable[[Material, np.random.Generator], list[Samples]],
    copies: int,
    seed: int,
) -> SamplePool:
    """Call `cut` on each source `copies` times. The samples do not depend on the number of processes."""
    folder = workspace.folder / name
    folder.mkdir(exist_ok=True)
    files = {folder / f"{number}.npy": source for number, source in enumerate(sources)}
    missing = {path: source for path, source in files.items() if not path.exists()}
    log.info("%s: cutting samples from %d of %d sources", name, len(missing), len(files))
    list(workspace.workers.map(partial(_write, cut, copies, seed), missing, missing.values(), chunksize=4))
    return SamplePool({path: source.subject for path, source in files.items()})


def _write(cut: Callable[..., list[Samples]], copies: int, seed: int, path: Path, source: SampleSource[Any]) -> None:
    rng, material = np.random.default_rng([seed, zlib.crc32(source.name.encode())]), source.load()
    parts = [] if material is None else [part for _ in range(copies) for part in cut(material, rng)]
    with replacing(path) as file:
        np.save(file, np.concatenate(parts) if parts else np.empty(0))
