"""How a search scales: two workers against one, on threads and on a Dask cluster, and what a trial costs.

    python -m benchmarks.tuning [--rows N] [--trials N] [--no-dask]

A search's trials do not depend on its workers, so each run does the same work. Starting the workers is not timed.
The cluster's scheduler runs in this process, whose CPU time is therefore all the work that workers cannot share.
"""

import argparse
import math
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from glassnet.model.preparing import prepare
from glassnet.model.problem import Problem, pose
from glassnet.model.settings import Settings
from glassnet.tuning.folds import Folds
from glassnet.tuning.space import Space
from glassnet.tuning.study import open_study
from glassnet.tuning.trials import run_trials
from glassnet.tuning.workers import open_workers


class Cost(NamedTuple):
    """Of one trial, in seconds."""

    wall: float
    own_cpu: float


def make_problem(rows: int) -> Problem:
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 20))
    scores = np.tanh(x @ random.normal(size=(20, 8)) / 2) @ random.normal(size=(8, 3))
    return pose(x, (scores + random.gumbel(size=scores.shape) / 4).argmax(axis=1), "classify")


def measure(problem: Problem, trials: int, n_jobs: int | None = None, scheduler: Any = None) -> Cost:
    space = Space(Settings(), prepare(problem, Settings(), 0)[0].settings)
    folds = Folds(problem, Settings(), seed=0)
    with (
        tempfile.TemporaryDirectory() as folder,
        open_study(
            Path(folder) / "study.db", space, 0, {key: [""] for key in ("data", "seed", "settings", "recipe")}
        ) as study,
        open_workers(folds, n_jobs, scheduler) as workers,
    ):
        for future in [workers.submit(job) for job in folds.jobs(space.origin)]:  # loads the compiled code
            future.result()
        wall, cpu = time.perf_counter(), time.process_time()
        run_trials(study, folds, workers, trials, math.inf, lambda slots: None)
        return Cost((time.perf_counter() - wall) / trials, (time.process_time() - cpu) / trials)


def measure_on_cluster(problem: Problem, trials: int, workers: int) -> Cost:
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=workers, threads_per_worker=1, **local) as cluster:
        return measure(problem, trials, scheduler=cluster.scheduler_address)


def show(where: str, one: Cost, two: Cost) -> None:
    rates = f"{60 / two.wall:.1f} against {60 / one.wall:.1f} a minute"
    print(f"{one.wall / two.wall:5.2f}x  trials finished by two {where} against one: {rates}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=4000)
    parser.add_argument("--trials", type=int, default=16)
    parser.add_argument("--no-dask", action="store_true")
    options = parser.parse_args()
    problem = make_problem(options.rows)
    show("threads", *(measure(problem, options.trials, n_jobs) for n_jobs in (1, 2)))
    if not options.no_dask:
        one, two = (measure_on_cluster(problem, options.trials, workers) for workers in (1, 2))
        show("Dask workers", one, two)
        print(
            f"A trial on {options.rows:,} rows takes {one.wall:.2f} s of a worker, and {two.own_cpu * 1e3:.0f} ms of "
            f"the search and the scheduler, which can so keep about {one.wall / two.own_cpu:.0f} workers busy."
        )


if __name__ == "__main__":
    main()
