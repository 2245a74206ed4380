"""Training the default model set: first on simulation alone, then with the real pictures."""

import logging
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import torch

from CIMTAnalysisLib.evaluation.cubs import read_cubs
from CIMTAnalysisLib.stages.models import load_models, write_description
from CIMTAnalysisLib.stages.networks import Stage
from CIMTAnalysisLib.training.examples import Example, plaque_example, read_labels, simulated_example, traced_example
from CIMTAnalysisLib.training.fitting import Schedule, fit
from CIMTAnalysisLib.training.pools import Pool, Source, Teach, build_pools
from CIMTAnalysisLib.training.self_teaching import reader_excess_mm, self_taught

WALL_STAGES = (Stage.ROI, Stage.INTERFACES)
log = logging.getLogger(__name__)


@contextmanager
def workspace(jobs: int) -> Iterator[tuple[Executor, Path]]:
    """Worker processes, and a scratch folder for their pools."""
    workers = ProcessPoolExecutor(jobs, get_context("spawn"), _start_worker, (logging.getLogger().level,))
    with tempfile.TemporaryDirectory() as scratch, workers:
        yield workers, Path(scratch)


def simulated_sources(count: int, seed: int) -> list[Source]:
    return [Source("simulated", str(number), partial(simulated_example, (seed, number))) for number in range(count)]


def real_sources(data: Path) -> dict[str, list[Source]]:
    cyprus, plaque, second_pass = map(read_labels, ("cyprus", "plaque", "plaque_second_pass"))
    return {
        "cyprus": [
            Source(traced.subject, traced.id, partial(traced_example, traced, cyprus.get(traced.id)))
            for traced in read_cubs(data / "cyprus").pictures
        ],
        "plaque": [
            Source(label["subject"], name, partial(plaque_example, data / "plaque", label, second_pass[name]))
            for name, label in plaque.items()
        ],
    }


def train_wall_stages(
    recipe: dict[str, Any], data: Path, sets: dict[Path, Sequence[str]], base: Path, jobs: int
) -> None:
    """Train one model set into each folder of `sets`, without the subjects listed for it.

    All start from, and are taught by, a set in `base` that sees no real picture.
    """
    seed, samples = recipe["seed"], recipe["samples"]
    real = {name: sources[: samples.get("real_pictures")] for name, sources in real_sources(data).items()}
    with workspace(jobs) as (workers, scratch):

        def pooled(name: str, sources: Sequence[Source], teach: Teach | None = None) -> dict[Stage, Pool]:
            return build_pools(sources, samples[name], seed, Path(tempfile.mkdtemp(dir=scratch)), workers, teach)

        def fit_all(phase: str, pools_by_set: dict[Path, dict[str, dict[Stage, Pool]]], start: Path | None) -> None:
            fits = []
            for (out, pools), stage in product(pools_by_set.items(), WALL_STAGES):
                schedule, held_out = Schedule(**recipe[stage][phase]), sets.get(out, ())
                fits.append(workers.submit(fit, stage, schedule, of_stage(pools, stage), out, start, held_out, seed))
            for running in fits:
                running.result()

        log.info("Simulating %d pictures", samples["simulated_pictures"])
        pools = {"simulated": pooled("simulated", simulated_sources(samples["simulated_pictures"], seed))}
        fit_all("simulated", {base: pools}, None)
        write_description(base, base.name, "default")

        log.info("Augmenting the real pictures")
        pools["plaque"] = pooled("plaque", real["plaque"], partial(_taught, base, 0.0))
        excess_mm = dict(
            zip(real["cyprus"], workers.map(partial(_reader_excess_mm, base), real["cyprus"]), strict=True)
        )
        pools_by_set = {}
        for out, held_out in sets.items():
            # Even the reader's habit is taken from a fold's own training subjects.
            known = [source for source in real["cyprus"] if source.subject not in held_out]
            habit_mm = float(np.median([excess_mm[s] for s in known if np.isfinite(excess_mm[s])] or [0]))
            pools_by_set[out] = pools | {"cyprus": pooled("cyprus", known, partial(_taught, base, habit_mm))}
        fit_all("mixed", pools_by_set, base)
    subjects = {source.subject for sources in real.values() for source in sources}
    for out, held_out in sets.items():
        write_description(out, out.name, "default", {"trained_on": sorted(subjects - set(held_out))})


def of_stage(pools: dict[str, dict[Stage, Pool]], stage: Stage) -> dict[str, Pool]:
    return {name: by_stage[stage] for name, by_stage in pools.items() if stage in by_stage}


def copy_stage(stage: Stage, source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for path in source.glob(f"{stage}.*"):
        shutil.copyfile(path, target / path.name)


def _start_worker(level: int) -> None:
    logging.basicConfig(level=level, format="%(asctime)s %(message)s", datefmt="%X")
    torch.set_num_threads(1)
    torch.backends.cudnn.benchmark = True


def _taught(teacher: Path, habit_mm: float, example: Example) -> Example:
    return self_taught(example, load_models(teacher), habit_mm)


def _reader_excess_mm(teacher: Path, source: Source) -> float:
    example = source.load()
    return np.nan if example is None else reader_excess_mm(example, load_models(teacher))
