"""Running trials: keep the workers supplied with jobs, and record each trial as soon as its folds are in."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from glassnet.model.splits import FOLDS
from glassnet.tuning.folds import Folds
from glassnet.tuning.space import Point
from glassnet.tuning.study import Study, Trial
from glassnet.tuning.workers import Workers

LEAST_AT_ONCE = 4
"""Trials under way. This many keep 10 cores busy, and up to there the result does not depend on their number."""

Watch = Callable[[int], None]
"""Called several times a second, with how many jobs the workers can run at once."""


class _UnderWay:
    """Trials whose jobs have been submitted. Leaving the block gives up those that have not finished."""

    def __init__(self, folds: Folds, workers: Workers) -> None:
        self._folds, self._workers = folds, workers
        self.trials: dict[int, tuple[Point, list[Future[float]]]] = {}

    def start(self, number: int, point: Point, whole: bool = False) -> None:
        self.trials[number] = point, [self._workers.submit(job) for job in self._folds.jobs(point, whole)]

    def finished(self) -> Iterator[Trial]:
        """Wait a moment, and give the trials that have ended."""
        running = [[future for future in futures if not future.done()] for _, futures in self.trials.values()]
        if all(running):
            wait([futures[-1] for futures in running], timeout=0.2, return_when=FIRST_COMPLETED)
        for number, (point, futures) in list(self.trials.items()):
            if all(future.done() for future in futures):
                losses = [future.result() for future in futures]
                del self.trials[number]
                yield Trial(number, point, losses if all(map(math.isfinite, losses)) else None)

    def __enter__(self) -> "_UnderWay":
        return self

    def __exit__(self, *_: object) -> None:
        for _point, futures in self.trials.values():
            for future in futures:
                future.cancel()


def run_trials(study: Study, folds: Folds, workers: Workers, total: int, deadline: float, watch: Watch) -> None:
    """Go on until the study has `total` trials, or has the defaults and `time.monotonic()` is past the deadline."""
    waiting = [number for number in range(total) if number not in study.trials][: max(0, total - len(study.trials))]
    if 0 not in study.trials and not waiting:
        waiting = [0]
    repeats = study.to_repeat()

    def unfinished() -> set[int]:
        return {*waiting, *under_way.trials}

    with _UnderWay(folds, workers) as under_way:
        for number in repeats:
            under_way.start(number, study.trials[number].point)
        while (waiting or under_way.trials) and (time.monotonic() < deadline or {0, *repeats} & unfinished()):
            slots = workers.slots()
            watch(slots)
            at_once = max(LEAST_AT_ONCE, math.ceil(2 * slots / FOLDS))
            while waiting and len(under_way.trials) < at_once:
                if {*repeats} & unfinished() or (point := study.propose(waiting[0], lag=at_once)) is None:
                    break
                under_way.start(waiting.pop(0), point)
            for trial in under_way.finished():
                study.add(trial)


def recheck(study: Study, folds: Folds, workers: Workers, numbers: list[int], watch: Watch) -> list[Trial]:
    """These trials again, as whole models, on fresh folds and with fresh seeds."""
    found = {number: trial for number in numbers if (trial := study.recheck_of(number))}
    with _UnderWay(folds, workers) as under_way:
        for number in numbers:
            if number not in found:
                under_way.start(number, study.trials[number].point, whole=True)
        while under_way.trials:
            watch(workers.slots())
            for trial in under_way.finished():
                study.add_recheck(trial)
                found[trial.number] = trial
    return [found[number] for number in numbers]
