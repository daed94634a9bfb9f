import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import glassnet as gn
from glassnet.cli import main
from glassnet.examples import PENGUINS

QUICK = ["--members", "2", "--epochs", "40"]


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def command(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert ended.value.code == status, err
        return json.loads(out) if "--json" in arguments else out, err

    return command


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "penguins.glassnet"
    with pytest.raises(SystemExit):
        main(["train", str(PENGUINS), "--target", "species", "--out", str(path), *QUICK])
    return path


def test_explain_counts_rows_from_one_and_its_pushes_add_up(run, saved):
    chances = gn.load(saved).predict_proba(gn.read_table(PENGUINS))[:, 1]
    found, _ = run("explain", saved, PENGUINS, "--row", 344, "--json")
    assert found["prediction"] == "Chinstrap"
    assert sum(found["contributions"].values()) == pytest.approx(chances[-1] - found["average"], abs=1e-6)
    assert found["average"] == gn.load(saved).explain(gn.read_table(PENGUINS)[343]).average
    out, _ = run("explain", saved, PENGUINS, "--row", 1, "--class", "Gentoo")
    assert 'probability of "Gentoo"' in out and "Torgersen" in out and "39.1" in out
    for row in (0, 345):
        assert "344 rows" in run("explain", saved, PENGUINS, "--row", row, status=2)[1]


def test_check_passes_and_fails_when_nothing_can_be_shown(run, saved):
    found, _ = run("check", saved, PENGUINS, "--json")
    assert found["passed"] is True and len(found["networks"]) == 2
    x, y = pl.DataFrame({"a": [0.5, 1.5, 4.0]}), pl.Series("y", [7.0, 7.0, 7.0])
    silent = gn.Regressor(hidden=2, epochs=1).fit(x, y)
    silent.networks_[0].parameters.flat[:] = 0
    silent.save("silent.glassnet")
    x.with_columns(y).write_csv("rows.csv")
    assert "every gradient is zero" in run("check", "silent.glassnet", "rows.csv", status=1)[0]


def test_a_report_on_the_training_table_gives_the_held_out_score(run, saved):
    found, _ = run("report", saved, PENGUINS, "--out", "report.html", "--json")
    assert found["findings"] == [] and found["on_training_table"]
    assert found["metrics"] == gn.load(saved).model_.score.metrics
    assert "These show training rows" in Path("report.html").read_text("utf-8")


def test_a_report_never_replaces_an_input_or_the_model(run, saved):
    assert "would replace" in run("report", saved, PENGUINS, "--out", saved, status=2)[1]
    assert "both" in run("train", PENGUINS, "--target", "species", "--out", "a", "--report", "./a", status=2)[1]


def test_train_prints_a_leak_and_writes_it_in_its_report(run):
    gn.read_table(PENGUINS).with_columns(pl.col("species").str.head(3).alias("[red]code")).write_csv("leaky.csv")
    out, _ = run("train", "leaky.csv", "--target", "species", "--report", "report.html", *QUICK)
    assert 'Column "[red]code" gives the answer away.' in out
    page = Path("report.html").read_text("utf-8")
    assert "gives the answer away" in page and "accuracy on held-out rows" in page


def test_train_finds_no_signal_in_noise(run):
    pl.DataFrame(np.random.default_rng(0).normal(size=(600, 4))).write_csv("noise.csv")
    found, _ = run("train", "noise.csv", "--target", "4", "--json", *QUICK)
    assert "no-signal" in [finding["kind"] for finding in found["findings"]]


def test_predict_warns_of_drift_only_when_there_is_some(run, saved):
    assert run("predict", saved, PENGUINS)[1] == ""
    gn.read_table(PENGUINS).drop("species").with_columns(pl.col("body_mass_g") / 1000).write_csv("kilos.csv")
    out, err = run("predict", saved, "kilos.csv")
    assert len(out.splitlines()) == 345
    assert err.count("Warning") == 1 and "drift" in err and '"body_mass_g"' in err
