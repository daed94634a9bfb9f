"""Timing, and printing results as ratios."""

import math
import multiprocessing
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple


class Result(NamedTuple):
    what: str
    seconds: float
    peers: dict[str, float]
    note: str = ""

    @property
    def ratio(self) -> float:
        """How many times faster than the fastest peer."""
        return min(self.peers.values()) / self.seconds


def best_seconds(job: Callable[[], Any], calls: int = 1, budget: float = 1.5) -> float:
    """The best of several timings of `calls` calls, after one call to warm up. A slow job is timed twice."""
    job()
    timings: list[float] = []
    while len(timings) < 2 or (sum(timings) < budget and len(timings) < 7):
        start = time.perf_counter()
        for _ in range(calls):
            job()
        timings.append(time.perf_counter() - start)
    return min(timings) / calls


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that one library's idle threads cannot slow another's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def geometric_mean(values: Iterable[float]) -> float:
    logs = [math.log(value) for value in values]
    return math.exp(sum(logs) / len(logs))


def show(results: Iterable[Result]) -> None:
    for result in sorted(results, key=lambda result: result.ratio):
        peer = min(result.peers, key=result.peers.__getitem__)
        times = f"{result.seconds * 1e3:.4g} ms against {result.peers[peer] * 1e3:.4g} ({peer})"
        print(f"{result.ratio:7.2f}x  {result.what:<62} {times}  {result.note}".rstrip(), flush=True)
