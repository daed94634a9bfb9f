"""A real scheduler and real worker processes, on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace

import distributed
import joblib
import numpy as np
import pytest

import glassnet as gn
from glassnet.cli import main
from glassnet.examples import IRIS, PENGUINS
from glassnet.model.problem import pose
from glassnet.model.settings import Settings
from glassnet.tuning import cluster as on_dask
from glassnet.tuning.choosing import tune
from glassnet.tuning.folds import Folds

TABLE = gn.read_table(PENGUINS)
X, Y = TABLE.drop("species"), TABLE["species"]
QUICK = {"epochs": 10, "members": 2, "width": 16}
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def until(condition):
    for _ in range(2400):
        if found := condition():
            return found
        time.sleep(0.05)
    pytest.fail("It never happened.")


def start_cluster(stack, folder, workers):
    def start(*arguments):
        command = [sys.executable, "-m", *arguments]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        stack.callback(process.wait)
        stack.callback(process.kill)
        return process

    def add_worker():
        return start("dask", "worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", ".", *LOCAL)

    scheduler = start("dask", "scheduler", "--port", "0", "--scheduler-file", "about.json", *LOCAL)
    about = folder / "about.json"
    until(lambda: about.exists() and about.read_text().rstrip().endswith("}"))
    address = json.loads(about.read_text())["address"]
    processes = [add_worker() for _ in range(workers)]
    return SimpleNamespace(address=address, scheduler=scheduler, workers=processes, start=start, add_worker=add_worker)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        started = start_cluster(stack, tmp_path_factory.mktemp("cluster"), workers=2)
        started.client = stack.enter_context(distributed.Client(started.address, set_as_default=False))
        started.client.wait_for_workers(2, timeout=120)
        yield started


def tables_held(client):
    held = client.run(lambda dask_worker: [name for name in dask_worker.plugins if name.startswith("glassnet")])
    kept = client.run_on_scheduler(lambda dask_scheduler: [*dask_scheduler.worker_plugins, *dask_scheduler.plugins])
    return sum(map(len, held.values())) + sum(name.startswith("glassnet") for name in kept)


def test_members_and_folds_follow_joblib(cluster):
    model = gn.Classifier(**QUICK, random_state=0)
    here = gn.Search(model, trials=2).fit(X, Y)
    with joblib.parallel_config(backend="dask", client=cluster.client):
        with distributed.get_task_stream(cluster.client) as members:
            np.testing.assert_array_equal(
                model.fit(X, Y).predict_proba(X),
                gn.Classifier(**QUICK, random_state=0, n_jobs=1).fit(X, Y).predict_proba(X),
            )
        with distributed.get_task_stream(cluster.client) as folds:
            assert gn.Search(model, trials=2).fit(X, Y).trials_ == here.trials_
    assert members.data and sum(str(task["key"]).startswith("_loss") for task in folds.data) >= 10
    assert cluster.client.status == "running" and not tables_held(cluster.client)


def test_a_workers_address_or_another_version_is_named(cluster, monkeypatch):
    search = gn.Search(gn.Classifier(), scheduler=next(iter(cluster.client.nthreads())))
    with pytest.raises(gn.InputError, match="Cannot reach a Dask scheduler"):
        search.fit(X, Y)
    monkeypatch.setattr(gn, "__version__", "0.0.0")
    with pytest.raises(gn.InputError, match=r"every worker need glassnet 0\.0\.0"):
        search.set_params(scheduler=cluster.address).fit(X, Y)
    assert not tables_held(cluster.client)


def test_a_killed_search_leaves_no_table_on_the_cluster(cluster):
    process = cluster.start(
        "glassnet", "tune", str(IRIS), "--target", "5", "--trials", "999", "--scheduler", cluster.address
    )
    until(lambda: tables_held(cluster.client) == 4)
    process.kill()
    until(lambda: not tables_held(cluster.client))


def test_every_trial_finishes_though_a_worker_is_killed(cluster, monkeypatch):
    problem, sent, pack = pose(X, Y, "classify"), [], Folds.__getstate__
    monkeypatch.setattr(Folds, "__getstate__", lambda self: sent.append(1) or pack(self))
    victim = cluster.workers[0]
    (address,) = [address for address, pid in cluster.client.run(os.getpid).items() if pid == victim.pid]

    def kill_in_mid_search(fraction, doing):
        if victim.poll() is None and "trials done" in doing and fraction > 0 and cluster.client.processing()[address]:
            victim.kill()
            victim.wait()

    there = tune(problem, Settings(**QUICK), trials=12, scheduler=cluster.address, report=kill_in_mid_search)
    assert victim.poll() is not None and len(cluster.client.nthreads()) == 1
    assert len(sent) == 1
    assert there.choice.trials == tune(problem, Settings(**QUICK), trials=12, n_jobs=2).choice.trials
    assert [trial.number for trial in there.choice.trials if trial.losses] == list(range(12))


def test_a_cluster_with_no_worker_or_that_goes_away(tmp_path, monkeypatch):
    problem = pose(X, Y, "classify")
    with ExitStack() as stack:
        empty = start_cluster(stack, tmp_path, workers=0)
        with monkeypatch.context() as patch, pytest.raises(gn.InputError, match="dask worker tcp://"):
            patch.setattr(on_dask, "WORKER_SECONDS", 0.1)
            tune(problem, scheduler=empty.address)
        with pytest.raises(gn.InputError, match="was lost"):
            tune(problem, scheduler=empty.address, report=lambda *_: empty.scheduler.kill())


@pytest.mark.parametrize("kind", ["closed", "silent", "misspelled"])
def test_an_unreachable_scheduler_is_named(capsys, monkeypatch, tmp_path, kind):
    monkeypatch.setattr(on_dask, "CONNECT_SECONDS", 0.5)
    with socket.socket() as port, pytest.raises(SystemExit) as ended:
        port.bind(("127.0.0.1", 0))
        if kind == "silent":
            port.listen()
        address = f"{'http' if kind == 'misspelled' else 'tcp'}://127.0.0.1:{port.getsockname()[1]}"
        main(["tune", str(IRIS), "--target", "5", "--scheduler", address, "--out", str(tmp_path / "m")])
    message = capsys.readouterr().err
    assert ended.value.code == 2 and f"Cannot reach a Dask scheduler at {address}" in message
    assert "Traceback" not in message and not list(tmp_path.iterdir())
