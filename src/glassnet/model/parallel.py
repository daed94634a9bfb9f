"""Running a model's members side by side, on threads unless `joblib.parallel_config` says otherwise."""

import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from numbers import Integral
from typing import Any, TypeVar

from glassnet.compute.team import available_threads
from glassnet.errors import InputError

Result = TypeVar("Result")
Progress = Callable[[float], None]
Pulse = Callable[[float], int]
"""A job tells what fraction it has done, and hears how many threads it may use now."""


class _StoppedError(Exception):
    """Ends a job because another has failed, or the user has pressed Ctrl-C."""


def run_jobs(
    jobs: Sequence[Callable[..., Result]], n_jobs: int | None = None, progress: Progress | None = None
) -> list[Result]:
    """Call each job as `job(threads=, pulse=)`, within `n_jobs` cores in all, and return the results in order."""
    cores, elsewhere = choose_cores(n_jobs)
    if elsewhere and len(jobs) > 1:
        import joblib

        results = joblib.Parallel(n_jobs=cores)(joblib.delayed(job)(threads=1, pulse=None) for job in jobs)
        if progress is not None:
            progress(1.0)
        return list(results)

    workers = min(cores, len(jobs))
    stop = threading.Event()
    done, unfinished = [0.0] * len(jobs), set(range(len(jobs)))

    def run(place: int) -> Result:
        def report(fraction: float) -> int:
            if stop.is_set():
                raise _StoppedError
            done[place] = fraction
            if progress is not None and workers == 1:
                progress(sum(done) / len(done))
            return cores // min(workers, len(unfinished))

        result = jobs[place](threads=cores // workers, pulse=report)
        unfinished.remove(place)
        return result

    if workers <= 1:
        return [run(place) for place in range(len(jobs))]
    pool = ThreadPoolExecutor(workers, thread_name_prefix="glassnet")
    try:
        futures = [pool.submit(run, place) for place in range(len(jobs))]
        while True:
            finished, waiting = wait(futures, timeout=0.1, return_when=FIRST_EXCEPTION)
            for future in finished:
                future.result()
            if progress is not None:
                progress(sum(done) / len(done))
            if not waiting:
                return [future.result() for future in futures]
    finally:
        stop.set()
        pool.shutdown(wait=False, cancel_futures=True)


def choose_cores(n_jobs: Any) -> tuple[int, bool]:
    """How many cores to use, and whether joblib has been told to run work in other processes."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a whole number other than 0, or None, not {n_jobs!r}.")
    available = available_threads()
    if "joblib" in sys.modules:  # if it was never imported, nobody has configured it
        from joblib.parallel import get_active_backend

        backend, configured = get_active_backend()
        n_jobs = configured if n_jobs is None else n_jobs
        if backend.nesting_level:  # inside a parallel search, which has the cores already
            n_jobs = n_jobs or 1
        elif not getattr(get_active_backend(prefer="threads")[0], "uses_threads", False) and n_jobs != 1:
            return int(n_jobs or -1), True
        elif type(backend).__name__ == "SequentialBackend":
            return 1, False
    if n_jobs is None:
        return available, False
    return max(1, min(int(n_jobs), available) if n_jobs > 0 else available + 1 + int(n_jobs)), False


def part_of(progress: Progress | None, start: float, end: float) -> Progress | None:
    """The progress of a stage that takes the whole from `start` to `end`."""
    return progress and (lambda fraction: progress(start + fraction * (end - start)))
