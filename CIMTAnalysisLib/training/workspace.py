"""The worker processes of a training run, and the folder that holds its unfinished work."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import get_context, parent_process
from pathlib import Path
from threading import Thread
from typing import IO

import cv2
import torch

from CIMTAnalysisLib.processes import core_count


@dataclass(frozen=True)
class TrainingWorkspace:
    folder: Path
    """It holds the samples and the checkpoints. Whatever is already there is not made again."""
    workers: Executor

    def run_all(self, jobs: Iterable[Callable[[], None]]) -> None:
        for future in [self.workers.submit(job) for job in jobs]:
            future.result()


@contextmanager
def open_workspace(folder: Path, jobs: int | None) -> Iterator[TrainingWorkspace]:
    folder.mkdir(parents=True, exist_ok=True)
    level = logging.getLogger().level
    workers = ProcessPoolExecutor(jobs or core_count(), get_context("spawn"), _start_worker, (level,))
    try:
        yield TrainingWorkspace(folder, workers)
    finally:
        workers.shutdown(cancel_futures=True)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that gets its name only once it is complete, so that a kill never leaves half of one."""
    unfinished = path.with_suffix(".unfinished")
    with unfinished.open("wb") as file:
        yield file
    unfinished.replace(path)


def _start_worker(level: int) -> None:
    logging.basicConfig(level=level, format="%(asctime)s %(message)s", datefmt="%X")
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    # A CPU computes many times more slowly with numbers that are almost zero.
    torch.set_flush_denormal(True)
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """The workers of a killed run must not go on writing to the checkpoints that the resumed run uses."""
    if parent := parent_process():
        parent.join()
        os._exit(1)
