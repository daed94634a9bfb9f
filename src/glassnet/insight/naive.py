"""The forecasts that need no model: the last value, and the value of the same period before."""

import numpy as np

from glassnet.data.calendar import DAY, YEAR
from glassnet.data.values import Distinct
from glassnet.model.problem import Problem
from glassnet.model.splits import Split

_PERIODS = [("day before", DAY), ("week before", 7 * DAY), ("year before", 364 * DAY), ("year before", YEAR)]
_PERIODS_IN_STEPS = (4, 7, 12, 24, 52)


def naive_forecasts(problem: Problem, split: Split) -> dict[str, np.ndarray]:
    """Outputs for the held-out rows. Like the model, they know only the training rows. The best period is used."""
    if problem.times is None or problem.target.class_names:
        return {}
    dated = split.train[np.isfinite(problem.times[split.train])]
    moments = np.unique(problem.times[dated])
    if len(moments) < 2:
        return {}
    series, later, truth = _series(problem), problem.times[split.held_out], problem.truth[split.held_out]
    # One key orders the training rows by series, and then by time.
    keys, codes = np.unique(
        series[dated] * len(moments) + np.searchsorted(moments, problem.times[dated]), return_inverse=True
    )
    means = np.column_stack([np.bincount(codes, each) for each in problem.truth[dated].T]) / np.bincount(codes)[:, None]
    step = float(np.median(np.diff(moments)))

    def value_at(times: np.ndarray) -> np.ndarray:
        """Each row's own series, as it last stood. A new series gets the mean."""
        moment = np.maximum(np.searchsorted(moments, times + step / 2, "right") - 1, 0)
        found = np.searchsorted(keys, series[split.held_out] * len(moments) + moment, "right") - 1
        own = keys[found] // len(moments) == series[split.held_out]
        return np.where(own[:, None], means[found], means.mean(axis=0))

    in_seconds = problem.roles.kinds.get(problem.time_name or "") == "date" or moments[0] > 1e8
    periods = _PERIODS if in_seconds else [(f"{steps} steps before", steps * step) for steps in _PERIODS_IN_STEPS]
    seasonal = [
        (name, value_at(later - period * np.ceil((later - moments[-1] - step / 2) / period)))
        for name, period in periods
        if 1.5 * step < period <= np.ptp(moments) + step
    ]
    best = sorted(seasonal, key=lambda each: np.abs(each[1] - truth).mean())[:1]
    return {"last value": value_at(later), **dict(best)}


def _series(problem: Problem) -> np.ndarray:
    """A number for each row's series, such as its shop: the categories that tell one moment's rows apart."""
    assert problem.times is not None
    moments = np.unique(problem.times, return_inverse=True)[1]
    series, apart = np.zeros(len(problem), np.int64), moments.max() + 1
    for place, (name, kind) in enumerate(problem.roles.kinds.items()):
        if apart < 0.9 * len(problem) and (kind == "category" or name == problem.group_name):
            codes = Distinct.of(problem.table.cells(place)).codes + 1
            finer = np.unique(series * (codes.max() + 1) + codes, return_inverse=True)[1]
            count = len(np.unique(finer * (moments.max() + 1) + moments))
            if count > 1.5 * apart and finer.max() < len(problem) / 5:
                series, apart = finer, count
    return series
