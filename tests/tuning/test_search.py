import json
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import joblib
import numpy as np
import optuna
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.metrics import brier_score_loss

import glassnet as gn
from glassnet.cli import main
from glassnet.examples import IRIS
from glassnet.model.fitted import Model
from glassnet.model.problem import pose
from glassnet.model.recipe import Recipe
from glassnet.model.settings import Settings
from glassnet.model.target import Classes
from glassnet.tuning import folds, space
from glassnet.tuning.choosing import Lead
from glassnet.tuning.study import Trial

QUICK = {"epochs": 2, "members": 1, "width": 16, "random_state": 0}


def waves(rows=200):
    random = np.random.default_rng(0)
    x = pd.DataFrame({"a": random.normal(size=rows), "b": random.normal(size=rows)})
    return x, np.sin(2 * x["a"]) + x["b"] + 0.1 * random.normal(size=rows)


def search(trials, rows=200, **options):
    return gn.Search(gn.Regressor(**QUICK), trials=trials, **options).fit(*waves(rows))


def pretend(monkeypatch, loss):
    """Replace training by a known loss. Returns the jobs that get run."""
    jobs = []
    monkeypatch.setattr(folds.Folds, "loss", lambda self, job, progress=None: (jobs.append(job), loss(job))[1])
    return jobs


def test_a_search_mends_settings_that_learn_too_slowly(monkeypatch):
    choose = Recipe.choose
    monkeypatch.setattr(
        Recipe, "choose", lambda asked, *target, **table: choose(asked.over(Settings(rate=0.001)), *target, **table)
    )
    slow = gn.Regressor(**QUICK | {"epochs": 10}, depth=2, activation="relu", batch_size=8)
    found = gn.Search(slow, trials=10).fit(*waves())
    defaults = slow.fit(*waves()).model_.settings
    assert found.trials_[0]["settings"] == {name: value for name, value in vars(defaults).items() if value is not None}
    assert [trial["number"] for trial in found.trials_] == list(range(10))
    assert found.best_params_ != found.trials_[0]["settings"]
    assert found.metrics_["rmse"] < found.default_metrics_["rmse"]
    assert {(trial["settings"]["epochs"], trial["settings"]["width"]) for trial in found.trials_} == {(10, 16)}
    x, y = waves()
    for again in (clone(found.best_estimator_), gn.Regressor(**found.best_params_, random_state=0)):
        np.testing.assert_array_equal(again.fit(x, y).predict(x), found.predict(x))


def test_the_lead_is_paired_across_folds():
    lead = Lead.of(Trial(1, {}, [0.9, 1.7, 2.8]), Trial(0, {}, [1.0, 2.0, 3.0]))
    assert lead == pytest.approx((0.2 / 2, 0.1 / 3**0.5 / 2))


@pytest.mark.parametrize(
    ("in_search", "rechecked", "replaced"),
    [
        ([0.1] * 5, [0.3, -0.1, 0.3, -0.1, 0.1], True),  # a mean of 0.1 and a standard error of 0.089
        ([0.1] * 5, [0.35, -0.15, 0.35, -0.15, 0.1], False),  # a standard error of 0.112
        ([0.1] * 5, [np.nan] * 5, False),
        ([0.35, -0.15, 0.35, -0.15, 0.1], [0.1] * 5, False),
    ],
)
def test_a_winner_needs_more_than_one_standard_error(monkeypatch, in_search, rechecked, replaced):
    gains = {False: in_search, True: rechecked}
    pretend(monkeypatch, lambda job: 1 + job.fold - (job.point["rate_factor"] != 1) * gains[job.whole][job.fold])
    found = search(2)
    assert found.best_params_ == found.trials_[replaced]["settings"] != found.trials_[not replaced]["settings"]


def test_a_trial_that_diverges_is_recorded_and_the_search_goes_on(monkeypatch, tmp_path):
    honest = folds.settings_at

    def reckless(point, recipe):
        chosen = honest(point, recipe)
        return replace(chosen, optimizer="sgd", rate=1e30) if point["rate_factor"] > 1 else chosen

    monkeypatch.setattr(folds, "settings_at", reckless)
    found = search(12, study=tmp_path / "s.db")
    stored = optuna.load_study(study_name="glassnet", storage=f"sqlite:///{tmp_path / 's.db'}").trials
    assert [t.state.name for t in stored] == ["FAIL" if t.params["rate_factor"] > 1 else "COMPLETE" for t in stored]
    assert 0 < sum(trial["failed"] for trial in found.trials_) < 11 and len(stored) == 12
    monkeypatch.undo()
    with pytest.raises(gn.DivergedError, match="every trial"):
        gn.Search(gn.Regressor(**QUICK, optimizer="sgd", rate=1e30), trials=2).fit(*waves())


def test_a_folds_loss_is_the_brier_score(monkeypatch):
    x, y = waves()
    y, weights = (y > 0).to_numpy(), np.linspace(1, 3, 200)
    seen, outputs = [], Model.outputs
    monkeypatch.setattr(Model, "outputs", lambda m, rows, *a: seen.append((rows, p := outputs(m, rows, *a))) or p)
    loss = folds.Folds(pose(x, y, "classify", weights=weights), Settings(epochs=2), 0).loss(folds.Job({}, 1, True))
    ((rows, probabilities),) = seen
    assert loss == pytest.approx(
        2 * brier_score_loss(y[rows.index], probabilities[:, 1], sample_weight=weights[rows.index])
    )


@pytest.mark.parametrize("by", ["rows", "groups", "times"])
def test_splits_respect_groups_and_time_and_the_scored_rows_stay_unseen(monkeypatch, by):
    x, _ = waves(300)
    y = np.random.default_rng(1).permutation(300) + 0.5  # a row is known by its label
    options = {"rows": {}, "groups": {"groups": y // 10}, "times": {"times": y}}[by]
    pairs, scored = [], []

    def loss(self, job, progress=None):
        pairs.append([self.problem.truth[side, 0] for side in self._splits[job.whole][job.fold]])
        return 1 - 0.5 * (job.point["rate_factor"] != 1)

    outputs = Model.outputs
    monkeypatch.setattr(folds.Folds, "loss", loss)
    monkeypatch.setattr(Model, "outputs", lambda m, rows, *a: scored.append(y[rows.index]) or outputs(m, rows, *a))
    found = gn.Search(gn.Regressor(**QUICK), trials=2).fit(x, y, **options)
    searched = np.concatenate([side for pair in pairs for side in pair])
    assert len(pairs) == 20 and len(scored[0]) == found.best_estimator_.model_.score.rows >= 50
    for train, held_out in [*pairs, (searched, scored[0])]:
        assert not set(train) & set(held_out)
        assert by != "groups" or not set(train // 10) & set(held_out // 10)
        assert by != "times" or train.max() < held_out.min()
    assert found.best_estimator_.model_.rows == 300


def test_the_result_does_not_depend_on_cores_processes_or_interruptions(tmp_path):
    alone = search(11, n_jobs=1)
    study = tmp_path / "what? 100% 한글.db"
    search(5, study=study)
    assert search(11, study=study, n_jobs=2).trials_ == alone.trials_
    assert [path.name for path in tmp_path.iterdir()] == [study.name]
    with joblib.parallel_config(backend="loky", n_jobs=2):
        assert search(3).trials_ == alone.trials_[:3]


def test_a_study_runs_only_what_is_missing(monkeypatch, tmp_path):
    jobs = pretend(monkeypatch, lambda job: 1 - 0.5 * (job.point["rate_factor"] != 1))
    for total, finished, new_jobs in [(3, 3, 15 + 10), (5, 5, 10), (5, 5, 0), (2, 5, 0)]:
        jobs.clear()
        assert len(search(total, study=tmp_path / "s.db").trials_) == finished
        assert len(jobs) == new_jobs


def test_a_study_made_for_anything_else_is_refused(monkeypatch, tmp_path):
    pretend(monkeypatch, lambda job: 1.0)
    x, y = waves()
    search(1, study=tmp_path / "s.db")
    before = (tmp_path / "s.db").read_bytes()
    for options, arguments, cause in [
        ({}, (x, y.mask(y == y[7], 0)), "other data"),
        ({}, (x.mask(x == x["a"][7], 0), y), "other data"),
        ({}, (x[::-1], y[::-1]), "other data"),
        ({}, (x, y, np.arange(200) + 1), "other data"),
        ({"ignore": "b"}, (x, y), "other data"),
        ({"random_state": 1}, (x, y), "another seed"),
        ({"dropout": 0}, (x, y), "other fixed settings"),
    ]:
        with pytest.raises(gn.InputError, match=cause):
            gn.Search(gn.Regressor(**QUICK | options), trials=2, study=tmp_path / "s.db").fit(*arguments)
    assert (tmp_path / "s.db").read_bytes() == before


def test_a_file_that_is_no_study_is_left_alone(tmp_path):
    (tmp_path / "text").write_text("a,b\n1,2\n")
    (tmp_path / "byte").write_text("a")
    with closing(sqlite3.connect(tmp_path / "database")) as database:
        database.execute("CREATE TABLE customers (name)")
    optuna.create_study(storage=f"sqlite:///{tmp_path / 'optuna'}", study_name="theirs")
    for path in list(tmp_path.iterdir()):
        before = path.read_bytes()
        with pytest.raises(gn.InputError, match=path.name):
            search(1, study=path)
        assert path.read_bytes() == before


def test_a_time_budget_ends_the_search_but_the_defaults_always_run(monkeypatch):
    assert 1 <= len(search(None, seconds=1e-9, n_jobs=1).trials_) <= 4
    jobs = pretend(monkeypatch, lambda job: 1.0)
    monkeypatch.setattr("time.monotonic", lambda: len(jobs))  # each job takes a second
    assert 35 <= len(search(None, seconds=200, n_jobs=1).trials_) <= 44


@settings(max_examples=25, derandomize=True, deadline=None)
@given(seed=st.integers(0, 10**6), rows=st.integers(20, 10**6), inputs=st.integers(1, 300))
def test_every_point_is_a_valid_and_affordable_recipe(seed, rows, inputs):
    recipe = Recipe.choose(Settings(), Classes.learn([0, 1]), rows=rows, inputs=inputs, numbers=inputs // 2)
    area = space.Space(Settings(), recipe.settings)
    assert space.settings_at(area.origin, recipe) == recipe.settings
    point = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed)).ask(area.distributions).params
    changed = replace(recipe, settings=space.settings_at(point, recipe))
    old, new = (sum(each.network(style, 0).parameters.flat.size for style in each.styles) for each in (recipe, changed))
    assert new * (changed.settings.epochs - 1) <= 4 * old * recipe.settings.epochs


def test_it_is_a_scikit_learn_estimator(tmp_path):
    table = pd.read_csv(IRIS)
    x, y = table.iloc[:, :4], table.iloc[:, 4]
    estimator = gn.Classifier(hidden=(8,), epochs=5, class_weight="balanced", random_state=0)
    found = clone(gn.Search(estimator)).set_params(trials=3, estimator__activation="tanh")
    assert is_classifier(found) and is_regressor(gn.Search(gn.Regressor()))
    assert not hasattr(gn.Search(gn.Regressor()), "predict_proba")
    with pytest.raises(NotFittedError):
        found.predict(x)
    found.fit(x, y).save(tmp_path / "m")
    assert not hasattr(found.estimator, "model_") and found.best_estimator_.class_weight == "balanced"
    assert (found.best_params_["hidden"], found.best_params_["activation"]) == ((8,), "tanh")
    assert found.score(x, y) == np.mean(found.classes_[found.predict_proba(x).argmax(axis=1)] == y)
    np.testing.assert_array_equal(gn.load(tmp_path / "m").predict_proba(x), found.predict_proba(x))


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: search(0), "trials must be"),
        (lambda: search(2, seconds=-1), "seconds must be"),
        (lambda: search(2, rows=10), "too few"),
        (lambda: search(2, scheduler=""), "must be an address"),
        (lambda: gn.Search(gn.Regressor()).fit(*waves(), groups=np.arange(200) % 2), "too few groups"),
        (lambda: gn.Search(gn.Regressor).fit(*waves()), "estimator must be"),
        (lambda: gn.Search(gn.Regressor((4,), rate=1, epochs=1, dropout=0, activation="relu")).fit(*waves()), "fixed"),
    ],
)
def test_mistakes_are_named(attempt, cause):
    with pytest.raises(gn.InputError, match=cause):
        attempt()


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["tune", str(IRIS), "--target", "5", *map(str, arguments)])
    return ended.value.code, *capsys.readouterr()


def test_the_command_says_what_won(capsys, monkeypatch, tmp_path):
    pretend(monkeypatch, lambda job: 1 - 0.25 * (job.point["rate_factor"] != 1))
    status, printed, progress = run(capsys, "--trials", 2, "--out", tmp_path / "m")
    assert status == 0 and "25.0% (+/- 0.0%) lower" in printed and "of 2 trials done" in progress
    assert f"--rate {gn.load(tmp_path / 'm').rate}" in printed
    assert re.search(r"model +95% range +linear model +guessing +defaults", printed)


def test_the_command_protects_files_and_names_the_extra(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "distributed", None)
    for arguments, cause in [
        (["--study", "same", "--out", "./same"], "would replace the study"),
        (["--study", IRIS], "would replace the input"),
        (["--study", "no/folder.db"], "does not exist"),
        (["--scheduler", "tcp://127.0.0.1:0"], 'pip install ".[dask]"'),
    ]:
        status, _, message = run(capsys, *arguments)
        assert status == 2 and cause in message
    assert not list(tmp_path.iterdir())


def stored_trials(path):
    try:
        with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
            return database.execute(
                "SELECT * FROM trials JOIN trial_values USING (trial_id) ORDER BY number"
            ).fetchall()
    except sqlite3.OperationalError:
        return []


def test_a_killed_search_goes_on_with_no_finished_trial_lost(capsys, tmp_path):
    study, options = tmp_path / "s.db", ["--out", str(tmp_path / "m"), "--json"]
    command = [sys.executable, "-m", "glassnet", "tune", str(IRIS), "--target", "5", "--study", str(study), *options]
    with subprocess.Popen([*command, "--trials", "1000", "--jobs", "1"], stderr=subprocess.DEVNULL) as process:
        try:
            while len(before := stored_trials(study)) < 2:
                assert process.poll() is None
                time.sleep(0.05)
        finally:
            process.kill()
    total = len(before) + 3
    status, printed, _ = run(capsys, "--study", study, "--trials", total, *options)
    result, after = json.loads(printed), stored_trials(study)
    assert status == 0 and result["trials"] == len(after) == total and result["resumed"] >= len(before)
    assert after[: len(before)] == before
    assert result["metrics"]["accuracy"] > 0.8 and result["scored_rows"] == 30
    assert gn.load(tmp_path / "m").model_.settings == Settings(**result["best"])
