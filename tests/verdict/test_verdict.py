"""What `train`, `evaluate`, the report and a notebook say."""

import datetime
import html
import json

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, log_loss, precision_score, r2_score, recall_score

import glassnet as gn
from glassnet.insight.decisions import decisions_for
from glassnet.insight.holdout import train_and_score
from glassnet.insight.naive import naive_forecasts
from glassnet.insight.scored import Scored
from glassnet.insight.verdict import judge
from glassnet.model.problem import pose
from glassnet.model.settings import Settings
from glassnet.model.splits import Split
from glassnet.notes import on_command_line


def verdict_of(x, y, task="regress", **chosen):
    trained = train_and_score(pose(x, y, task), Settings(**chosen if "hidden" in chosen else {"members": 2} | chosen))
    return judge(Scored.of_training(trained)), trained


def kinds(verdict):
    return [finding.kind for finding in verdict.checkup.findings]


def days(count):
    return [datetime.date(2022, 1, 1) + datetime.timedelta(each) for each in range(count)]


def test_a_random_walk_is_scored_on_its_latest_rows():
    walk = np.random.default_rng(3).normal(size=700).cumsum()
    verdict = verdict_of({"date": days(700)}, walk)[0]
    assert verdict.score.split == 'the latest 140 rows by "date"' and verdict.score.metrics["r2"] < 0.3
    assert verdict.score.rivals["last value"]["r2"] == pytest.approx(r2_score(walk[560:], [walk[559]] * 140))
    assert kinds(verdict) and "leak" not in kinds(verdict)


def test_a_column_that_only_grows_with_time_is_no_leak():
    random = np.random.default_rng(0)
    x = {"date": days(400), "people": random.random(400).cumsum()}
    assert "leak" not in kinds(verdict_of(x, random.normal(size=400).cumsum().cumsum(), epochs=2)[0])
    assert "leak" in kinds(verdict_of(x, 3 * x["people"], epochs=2)[0])


def test_each_series_has_its_own_last_value_and_week_before():
    shop, day = np.divmod(np.arange(200), 100)
    y = 1000.0 * shop + 10 * (day % 7) + day / 100
    problem = pose({"date": days(100) * 2, "shop": np.array(["a", "b"])[shop]}, y, "regress")
    found = naive_forecasts(problem, Split(np.flatnonzero(day < 80), np.flatnonzero(day >= 80)))
    assert found["last value"][:, 0].tolist() == [y[79]] * 20 + [y[179]] * 20
    assert found["week before"][:, 0].tolist() == [*np.resize(y[73:80], 20), *np.resize(y[173:180], 20)]


def test_a_shift_in_level_is_named_with_its_date():
    random = np.random.default_rng(0)
    a, noise = random.normal(size=(2, 1000))
    level = np.where(np.arange(1000) < 850, 100, 150)
    verdict = verdict_of({"date": days(1000), "a": a}, level + 5 * a + 5 * noise)[0]
    assert kinds(verdict)[0] == "shift" and "overfitting" not in kinds(verdict)
    assert str(days(1000)[850]) in verdict.checkup.findings[0].evidence
    assert kinds(verdict_of({"date": days(1000), "a": a}, 100 + 5 * a + 5 * noise)[0]) == []


@pytest.mark.parametrize("task", ["regress", "classify"])
def test_the_linear_rival_is_as_good_as_a_one_hot_model_and_is_said_to_win(task):
    random = np.random.default_rng(0)
    code, a = random.integers(400, size=6000), random.normal(size=6000)
    y = 3 * random.normal(size=400)[code] + a + random.normal(size=6000)
    y = y if task == "regress" else y > 0
    verdict, trained = verdict_of({"postcode": code, "a": a}, y, task, hidden=(2,), epochs=1, rate=1e-4)
    x, (train, held) = np.column_stack([np.eye(400)[code], a]), trained.trials[0].split
    linear = verdict.score.rivals["linear model"]
    if task == "regress":
        assert linear["r2"] == pytest.approx(Ridge().fit(x[train], y[train]).score(x[held], y[held]), abs=0.01)
    else:
        theirs = log_loss(y[held], LogisticRegression().fit(x[train], y[train]).predict_proba(x[held]))
        assert 0.7 * theirs < linear["log_loss"] < 1.01 * theirs
    assert "outdone" in kinds(verdict)


def test_what_could_not_be_tested_is_named():
    x = np.random.default_rng(0).normal(size=(18, 4))
    verdict = verdict_of(x[:, :3], x[:, 3])[0]
    assert {"leak", "no-signal"} <= {*verdict.checkup.unchecked} and "leak" not in verdict.checkup.clear
    assert "a leak" not in " ".join(verdict.on_checks)


def test_a_plain_network_that_ranks_well_but_is_too_sure_is_overfitting():
    random = np.random.default_rng(0)
    x = random.normal(size=(600, 12))
    verdict = verdict_of(x, x[:, 0] + 0.7 * random.normal(size=600) > 0, "classify", hidden=(64, 64), epochs=200)[0]
    assert kinds(verdict)[0] == "overfitting" and "no-signal" not in kinds(verdict)
    assert "leave out --hidden" in verdict.checkup.findings[0].remedy.worded(on_command_line)


def test_a_count_taken_as_classes_is_told_to_regress():
    random = np.random.default_rng(0)
    x = random.normal(size=(1500, 3))
    findings = verdict_of(x, random.poisson(np.exp(0.25 * x[:, 0])), "classify")[0].checkup.findings
    (found,) = (each for each in findings if each.kind == "ignored-class")
    assert "--task regress" in found.remedy.worded(on_command_line) and "gn.Regressor" in found.advice


@pytest.mark.parametrize("bend", [1, 20])
def test_the_table_of_decisions_counts_rightly(bend):
    random = np.random.default_rng(0)
    chances = random.beta(0.5, 8, 5000)
    positive, chances = random.random(5000) < chances, bend * chances / (1 + (bend - 1) * chances)
    found = decisions_for("bad", positive, chances)
    for each in found.by_threshold:
        assert each.describe()["recall"] == pytest.approx(recall_score(positive, chances >= each.threshold))
    assert found.by_share[0.1][1:3] == (500, positive[np.argsort(-chances)[:500]].sum())
    best = max(f1_score(positive, chances >= each) for each in np.quantile(chances, np.linspace(0.5, 0.99, 20)))
    assert f1_score(positive, chances >= found.suggested) > 0.9 * best


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 3000))
    bad = np.where(a + random.normal(size=3000) > 2.4, "bad", "good")
    return pl.DataFrame({"a": a, "b": b, "y": bad}), tmp_path_factory.mktemp("loans")


def test_the_terminal_the_report_and_evaluate_agree(loans, glassnet):
    table, folder = loans
    table[:2000].with_columns(y=pl.when(pl.int_range(2000) >= 240).then("y")).write_csv(old := folder / "old.csv")
    options = ["--target", "y", "--members", "2", "--out", model := folder / "m", "--report", folder / "r.html"]
    printed, found = glassnet("train", old, *options).out, json.loads(glassnet("train", old, *options, "--json").out)
    page = html.unescape((folder / "r.html").read_text())
    for words in ("go by AUC and lift", "(suggested)", "linear model", "95% range"):
        assert words in printed and words in page
    assert "240 rows have no label" in page
    for key, (low, high) in found["uncertainty"].items():  # The truth is linear, so the two models must be close.
        assert low < found["metrics"][key] < high and low < found["linear"][key] < high
    assert np.ptp(found["uncertainty"]["lift"]) > 1 and found["unchecked"] == []

    for rows, seen in [(table[240:2020], True), (table[1800:], True), (table[1980:], False)]:
        rows.write_csv(new := folder / "new.csv")
        scored = json.loads(glassnet("evaluate", model, new, "--threshold", "0.2", "--json").out)
        assert scored["on_training_table"] == seen
    flagged = gn.load(model).predict_proba(rows)[:, 0] >= 0.2
    assert scored["at_threshold"]["precision"] == pytest.approx(precision_score(rows["y"] == "bad", flagged))

    report = gn.load(model).report(rows, rows["y"], folder / "new.html")
    assert "(suggested)" in report._repr_html_() and "Few or none of them" in repr(report)
