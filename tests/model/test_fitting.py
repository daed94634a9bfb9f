import threading
import time

import joblib
import numpy as np
import polars as pl
import pytest

from glassnet.files.cells.conventions import Conventions
from glassnet.model import parallel
from glassnet.model.parallel import run_jobs
from glassnet.model.target import Classes, guess_task
from glassnet.model.targets.temperature import fit_temperature, soften


def test_the_temperature_undoes_overconfidence():
    random = np.random.default_rng(0)
    scores = random.normal(size=(8000, 3)) * 1.5
    truth = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    for factor in (0.7, 1, 3):
        assert fit_temperature(factor * scores, truth) == pytest.approx(factor, rel=0.06)


def test_perfectly_separated_rows_do_not_make_the_model_certain():
    scores = np.array([[2.0, 0], [0, 2]] * 5)
    assert soften(scores, fit_temperature(scores, np.array([0, 1] * 5))).max() < 0.95


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (["a", "b"] * 20, "classify"),
        ([3, 900] * 20, "classify"),
        ([1.0, 2.0, 3.0] * 20, "classify"),
        ([0.5, 1.5, 2.25] * 20, "regress"),
        (list(range(40)), "regress"),
    ],
)
def test_guessing_the_task(values, task):
    assert guess_task(pl.Series("y", values)) == task


@pytest.mark.parametrize(("labels", "positive"), [(["ok", "fraud"], "fraud"), ([1, 0], 1), (["yes", "no"], "yes")])
def test_the_positive_class_is_yes_or_the_rarer(labels, positive):
    y = [labels[0]] * 9 + [labels[1]]
    target = Classes.learn(y)
    target = target.fitted_to(target.read(y, Conventions()))
    assert target.labels[target.positive] == positive


def test_jobs_share_the_cores(monkeypatch):
    monkeypatch.setattr(parallel, "available_threads", lambda: 8)

    def job(threads, pulse):
        return threads

    assert run_jobs([job] * 4) == [2] * 4
    assert run_jobs([job]) == [8]
    assert run_jobs([job] * 2, n_jobs=100) == [4] * 2
    assert run_jobs([job] * 4, n_jobs=1) == [1] * 4
    with joblib.parallel_config(n_jobs=2):
        assert run_jobs([job]) == [2]
    inside_a_search = joblib.Parallel(2, backend="threading")(joblib.delayed(run_jobs)([job]) for _ in range(2))
    assert inside_a_search == [[1], [1]]


def test_the_last_job_is_offered_the_cores_that_come_free(monkeypatch):
    monkeypatch.setattr(parallel, "available_threads", lambda: 2)

    def patient(threads, pulse):
        deadline = time.monotonic() + 10
        while pulse(0.5) == 1 and time.monotonic() < deadline:
            time.sleep(0.001)
        return threads, pulse(1)

    assert run_jobs([patient, lambda threads, pulse: threads]) == [(1, 2), 1]


def test_an_interrupt_stops_every_job(monkeypatch):
    monkeypatch.setattr(parallel, "available_threads", lambda: 2)
    started, ended = [], threading.Semaphore(0)

    def endless(threads, pulse):
        started.append(1)
        try:
            for _ in range(3000):
                pulse(0.5)
                time.sleep(0.01)
        finally:
            ended.release()

    def interrupt(fraction):
        if len(started) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_jobs([endless] * 5, progress=interrupt)
    assert ended.acquire(timeout=10) and ended.acquire(timeout=10)
    assert len(started) == 2
