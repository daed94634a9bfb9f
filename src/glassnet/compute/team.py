"""How many threads to use, and how to run them. Threads last for one call, so forking is safe."""

import ctypes
import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from glassnet.compute.memory import Array, zeros

Result = TypeVar("Result")

MEMBERS, YIELD, RELEASED = 8, 9, 10
"""Places in a barrier. It starts with the count of arrivals, which has a cache line to itself."""

if sys.platform == "win32":
    _yield_core = ctypes.windll.kernel32.SwitchToThread
else:
    _yield_core = ctypes.CDLL(None).sched_yield

_LIMITS = ("GLASSNET_NUM_THREADS", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS")  # joblib sets the last two in its workers.
_CGROUP = Path("/sys/fs/cgroup")


def available_threads() -> int:
    """The cores that this process may use, or fewer if its container or the environment says so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = next((int(value) for name in _LIMITS if (value := os.environ.get(name, "")).isdigit()), cores)
    return max(1, min(cores, limit, _quota() or cores))


def _quota() -> int | None:
    """A container sees all its host's cores, but may be given only so many microseconds of them in each period."""
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroups 2, and 1
        with suppress(OSError, ValueError):  # no such file, or "max"
            time, period = map(int, " ".join((_CGROUP / name).read_text() for name in files).split())
            return math.ceil(time / period) if time > 0 else None
    return None


def new_barrier(members: int) -> Array:
    barrier = zeros(16, np.int64)
    barrier[MEMBERS], barrier[YIELD] = members, ctypes.cast(_yield_core, ctypes.c_void_p).value
    return barrier


def release(barrier: Array) -> None:
    """Let every waiting thread go, and tell it to stop."""
    barrier[RELEASED] = 1


def run_together(jobs: Sequence[Callable[[], Result]], release: Callable[[], None] = lambda: None) -> list[Result]:
    """Run each job on a thread of its own, the first on this one, and return their results.

    If one fails or is interrupted, `release` must free the others from waiting for it.
    """
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    threads: list[threading.Thread] = []

    def attempt(index: int, job: Callable[[], Result]) -> None:
        try:
            if not errors:  # A thread whose start was interrupted cannot be joined, so it must do nothing.
                results[index] = job()
        except BaseException as error:
            errors.append(error)
            release()

    def lead() -> Result:
        for index, job in enumerate(jobs[1:], 1):
            threads.append(threading.Thread(target=attempt, args=(index, job), daemon=True))
            threads[-1].start()
        return jobs[0]()

    attempt(0, lead)
    for thread in threads:
        if thread.is_alive():
            thread.join()
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(jobs))]


def share_out(job: Callable[[Result], None], items: Iterator[Result], threads: int) -> None:
    """Do the job for each item. A thread that comes free takes the next."""
    if threads == 1:
        for item in items:
            job(item)
        return
    taking, stopped = threading.Lock(), threading.Event()

    def work() -> None:
        while not stopped.is_set():
            with taking:
                taken = [*islice(items, 1)]
            if not taken:
                return
            job(*taken)

    run_together([work] * threads, stopped.set)
