"""Runs one part of the benchmark. Libraries load here, in the part's own process, so the parent stays small."""

import time
from pathlib import Path

from benchmarks import commands
from benchmarks.timing import Result


def measure(part: str, folder: Path, shapes: int, seed: int) -> list[Result]:
    from benchmarks import course, estimators, features, networks
    from benchmarks.limit import flops_limit
    from benchmarks.workloads import STANDARD, random_work

    if part == "estimators":
        return estimators.estimators() + estimators.reading(folder)
    if part == "features":
        return features.text(folder) + features.numbers()
    if part == "layers":
        return course.blocks(time.perf_counter) + course.blocks(time.perf_counter, width=512, epochs=2)
    if part == "commands":
        return commands.commands(folder)
    if part == "check":
        return networks.checking()
    limit = flops_limit()
    print(f"The processor's limit is {limit / 1e9:.0f} GFLOPS.", flush=True)
    if part == "predict":
        return networks.predicting(limit)
    works = STANDARD if part == "standard" else {str(work): work for work in random_work(shapes, seed)}
    return networks.training(works, limit)
