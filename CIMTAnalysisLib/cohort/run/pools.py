"""Where tasks run: on this computer's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice

from CIMTAnalysisLib.cohort.run.task import ClipTask, grouped_by_clip
from CIMTAnalysisLib.cohort.run.workers import Workers
from CIMTAnalysisLib.cohort.storage.measurements import Outcome
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.processes import core_count

CONNECT_S = 10
TICK_S = 0.25
_CLUSTER_WORKERS = Workers()
"""The child processes of a Dask worker, which all of its tasks share."""


@dataclass(frozen=True)
class WorkerPool:
    submit: Callable[[list[ClipTask]], Future[list[Outcome]]]
    """Starts the tasks of one clip."""
    backlog: int
    """How many clips are handed over at a time: enough to keep every core busy, and no more, so memory stays flat."""

    def outcomes(self, tasks: Iterable[ClipTask], tick: Callable[[], None]) -> Iterator[Outcome]:
        """The outcomes in the order that they finish. `tick` is called often, and can cancel by raising."""
        waiting = iter(grouped_by_clip(tasks))
        running: set[Future[list[Outcome]]] = set()
        while running := running | set(map(self.submit, islice(waiting, self.backlog - len(running)))):
            done, running = wait(running, TICK_S, FIRST_COMPLETED)
            yield from (outcome for future in done for outcome in future.result())
            tick()


@contextmanager
def local_pool(jobs: int | None) -> Iterator[WorkerPool]:
    jobs = jobs or core_count()
    workers, threads = Workers(), ThreadPoolExecutor(jobs)
    try:
        yield WorkerPool(lambda tasks: threads.submit(workers.measure, tasks), 2 * jobs)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        workers.kill()
        threads.shutdown()
        workers.close_idle()


@contextmanager
def cluster_pool(address: str) -> Iterator[WorkerPool]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise CimtError("--scheduler needs Dask: pip install 'CIMTAnalysis[cluster]'.", "options") from None
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CimtError(f"No Dask scheduler answers at {address}. Check the address.", "cluster") from error
    with client:
        try:
            # The minimum leaves tasks for workers that have not joined yet.
            backlog = max(64, 4 * sum(client.nthreads().values()))
            yield WorkerPool(partial(client.get_executor(pure=False).submit, _measure_on_cluster), backlog)
        except (CancelledError, KilledWorker, ImportError, ConnectionError) as error:
            advice = "Check it, and that its workers have CIMTAnalysis; the same command resumes"
            raise CimtError(f"The cluster failed ({type(error).__name__}). {advice}.", "cluster") from error
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(_close_on_cluster, on_error="ignore")


def _measure_on_cluster(tasks: list[ClipTask]) -> list[Outcome]:
    return _CLUSTER_WORKERS.measure(tasks)


def _close_on_cluster() -> None:
    _CLUSTER_WORKERS.close_idle()
