"""Where the jobs run: on threads, on joblib's processes or on a Dask cluster. Each is a standard executor."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from glassnet.errors import require_extra
from glassnet.model.parallel import choose_cores
from glassnet.tuning.folds import Folds, Job


@dataclass(frozen=True)
class Workers:
    submit: Callable[[Job], Future[float]]
    slots: Callable[[], int]
    """How many jobs can run at once, just now."""


@contextmanager
def open_workers(folds: Folds, n_jobs: int | None, scheduler: Any) -> Iterator[Workers]:
    """`scheduler` is an address or a Dask client. Without one, `joblib.parallel_config` is followed."""
    cores, elsewhere = choose_cores(n_jobs)
    if scheduler is None and elsewhere:
        import joblib

        scheduler = getattr(joblib.parallel.get_active_backend()[0], "client", None)
    if scheduler is not None:
        require_extra("distributed", "dask", "A search on a cluster")
        from glassnet.tuning.cluster import on_cluster

        with on_cluster(folds, scheduler) as (submit, slots):
            yield Workers(submit, slots)
    else:
        with (_on_processes if elsewhere else _on_threads)(folds, cores) as workers:
            yield workers


@contextmanager
def _on_threads(folds: Folds, cores: int) -> Iterator[Workers]:
    """Training releases the interpreter's lock, so threads use every core, and share the encoded folds."""
    stop = threading.Event()

    def check(_: float) -> None:
        if stop.is_set():
            raise CancelledError

    pool = ThreadPoolExecutor(cores, thread_name_prefix="glassnet")
    try:
        yield Workers(lambda job: pool.submit(folds.loss, job, check), lambda: cores)
    finally:
        stop.set()
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _on_processes(folds: Folds, n_jobs: int) -> Iterator[Workers]:
    import joblib
    from joblib.externals.loky import ProcessPoolExecutor

    cores = joblib.effective_n_jobs(n_jobs)
    pool = ProcessPoolExecutor(cores, initializer=_keep, initargs=(folds,))
    try:
        yield Workers(lambda job: pool.submit(_loss, job), lambda: cores)
    finally:
        pool.shutdown(kill_workers=True)


_folds_of_this_process: list[Folds] = []


def _keep(folds: Folds) -> None:
    _folds_of_this_process.append(folds)


def _loss(job: Job) -> float:
    return _folds_of_this_process[0].loss(job)
