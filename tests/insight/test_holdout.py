import numpy as np
import polars as pl
import pytest

from glassnet.insight import holdout
from glassnet.insight.holdout import train_and_score
from glassnet.insight.scored import Scored
from glassnet.model.problem import pose
from glassnet.model.settings import Settings

QUICK = Settings(members=2, epochs=15)


def test_shuffled_labels_score_as_chance():
    random = np.random.default_rng(0)
    x = {f"n{i}": random.normal(size=3000) for i in range(10)} | {
        "city": [f"c{n}" for n in random.integers(0, 900, 3000)]
    }
    score = train_and_score(pose(x, random.integers(0, 2, 3000), "classify"), QUICK).model.score
    assert score.metrics["auc"] == pytest.approx(0.5, abs=0.07)
    assert score.metrics["log_loss"] == pytest.approx(np.log(2), abs=0.02)
    assert score.guessing["log_loss"] == pytest.approx(np.log(2), abs=0.005)


def test_rows_of_one_customer_cannot_vouch_for_each_other():
    random = np.random.default_rng(0)
    customer = np.arange(1600) // 8
    x = {"customer_id": customer} | {f"trait{i}": random.normal(size=200)[customer] for i in range(12)}
    x["visit"] = random.normal(size=1600)  # so that the rows are not plain copies
    y = random.integers(0, 2, 200)[customer]
    grouped = train_and_score(pose(x, y, "classify"), QUICK).model.score
    by_row = train_and_score(pose(x, y, "classify", ignore="customer_id"), QUICK).model.score
    assert grouped.metrics["auc"] < 0.75 and by_row.metrics["auc"] > 0.9
    assert '"customer_id" kept together' in grouped.split


def test_time_holds_out_the_latest_rows_and_the_model_gets_them_all():
    day = np.random.default_rng(0).permutation(300)
    trained = train_and_score(pose({"day": day}, day * 2.0, "regress", times="day"), QUICK)
    assert sorted(day[trained.held_out]) == list(range(240, 300))
    assert trained.trials[0].model.encoding.columns["day"].quantiles[-1] == 239
    assert trained.model.rows == 300
    assert trained.model.score.split == 'the latest 60 rows by "day"'


def test_a_small_table_scores_every_labelled_row_once():
    x = np.random.default_rng(0).normal(size=(70, 2))
    y = np.where(np.arange(70) % 7 == 0, np.nan, x[:, 0])
    trained = train_and_score(pose(x, y, "regress"), QUICK)
    rows = trained.problem.source_rows[trained.held_out]
    assert sorted(rows) == [row for row in range(70) if row % 7]
    assert trained.model.score.metrics["rmse"] == pytest.approx(
        np.sqrt(np.mean((trained.outputs[:, 0] - y[rows]) ** 2))
    )


@pytest.mark.parametrize("many_rows", [600, 100_000])
def test_the_model_knows_its_training_table(monkeypatch, many_rows):
    monkeypatch.setattr(holdout, "MANY_ROWS", many_rows)
    monkeypatch.setattr(holdout, "FEW_HELD_OUT", 1)
    random = np.random.default_rng(0)
    table = pl.DataFrame(
        {"a": random.normal(size=600), "b": random.choice(["x", "y"], 600), "y": random.integers(0, 2, 600)}
    )
    model = train_and_score(pose(table.drop("y"), table["y"], "classify"), QUICK).model
    assert model.rows == 600
    reordered = table.reverse().select("y", "b", "a")
    assert Scored.of(model, reordered, reordered["y"]).origin != "other"
    assert Scored.of(model, table[1:], table["y"][1:]).origin == "other"
    assert Scored.of(model, table, reordered["y"]).origin == "other"
