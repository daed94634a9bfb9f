import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import glassnet as gn
from glassnet.cli import main
from glassnet.examples import PENGUINS

QUICK = ["--members", "1", "--epochs", "20"]


@pytest.fixture
def train(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(table, target, *options, status=0):
        if isinstance(table, pl.DataFrame):
            table.write_csv("table.csv")
            table = "table.csv"
        with pytest.raises(SystemExit) as ended:
            main(["train", str(table), "--target", target, *QUICK, *options])
        out, err = capsys.readouterr()
        assert ended.value.code == status, err
        return json.loads(out) if "--json" in options else out, err

    return run


def test_it_says_what_it_understood_and_never_replaces_a_file(train, tmp_path):
    (tmp_path / "penguins.glassnet").write_text("mine")
    out, _ = train(PENGUINS, "Species")
    for words in ("344 rows", "utf-8", 'classify "species"', "cross-validation", "44", "Saved penguins-2.glassnet"):
        assert words in out
    assert (tmp_path / "penguins.glassnet").read_text() == "mine"
    table = gn.read_table(PENGUINS)
    assert gn.load("penguins-2.glassnet").score(table, table["species"]) > 0.95


def test_json_with_an_identifier_and_unlabelled_rows(train):
    result, err = train(pl.read_csv(PENGUINS).with_row_index("n", 1), "body_mass_g", "--json", "--category", "year")
    assert (result["task"], result["rows"], result["unlabelled_rows"]) == ("regress", 342, 2)
    assert [result["columns"][name] for name in ("n", "year", "bill_depth_mm")] == ["ignored", "category", "number"]
    assert result["metrics"]["r2"] > 0.75 and result["guessing"]["r2"] == pytest.approx(0, abs=1e-9)
    assert "2 rows have no label" in err and '"n" is left out' in err


@pytest.mark.parametrize("labels", [["007", "7", "70"], ["None", "Some", "[red]"], [3, 900, 20]])
def test_labels_are_kept_as_typed(train, labels):
    result, _ = train(pl.DataFrame({"a": [0.5, 1.5, 2.5] * 20, "y": labels * 20}), "y", "--json", "--out", "model")
    assert result["classes"] == sorted(labels) == gn.load("model").classes_.tolist()


def test_rare_positives_lead_with_auc_and_lift(train):
    a = np.random.default_rng(0).normal(size=1000)
    out, _ = train(pl.DataFrame({"a": a, "y": np.where(a > 1.75, "fraud", "ok")}), "y")
    assert out.index("  AUC") < out.index("  lift") < out.index("  accuracy")


def test_groups_and_time_are_named(train):
    result, _ = train(PENGUINS, "sex", "--group", "island", "--json")
    assert '"island" kept together' in result["split"] and result["columns"]["island"] == "ignored"
    result, _ = train(PENGUINS, "sex", "--time", "year", "--json")
    latest = pl.read_csv(PENGUINS).drop_nulls("sex").filter(year=2009).height
    assert result["split"] == f'the latest {latest} rows by "year"'


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["specis"], 'Did you mean "species"?'),
        (["species", "--task", "regress"], "should hold numbers"),
        (["species", "--ignore", "species"], "is the target"),
        (["species", "--time", "island"], "should hold dates"),
        (["species", "--hidden", "wide"], "as in 25,25"),
        (["species", "--dropout", "2"], "dropout"),
        (["species", "--out", "table.csv"], "would replace the input"),
        (["body_mass_g", "--class-weight", "balanced"], "need classes"),
        (["body_mass_g", "--hidden", "9,9", "--optimizer", "sgd", "--rate", "1e6"], "epoch"),
    ],
)
def test_mistakes_end_in_a_message_and_no_file(train, tmp_path, arguments, message):
    _, err = train(pl.read_csv(PENGUINS), *arguments, status=2)
    assert message in err
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


def test_it_imports_no_heavy_library(tmp_path):
    code = (
        "import atexit, sys; from glassnet.cli import main;"
        "atexit.register(lambda: print({'sklearn', 'pandas', 'matplotlib', 'joblib'} & set(sys.modules))); main()"
    )
    command = [sys.executable, "-c", code, "train", PENGUINS, "--target", "species", *QUICK]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.endswith("set()\n")


def test_copies_of_a_row_are_never_on_both_sides(train):
    random = np.random.default_rng(0)
    noise = pl.DataFrame(random.normal(size=(100, 6))).with_columns(y=random.integers(2, size=100))
    result, _ = train(pl.concat([noise] * 3).with_row_index("id"), "y", "--json")
    assert result["metrics"]["auc"] < 0.65 and "copies of each repeated row" in result["split"]
    assert "leak" not in [finding["kind"] for finding in result["findings"]]


def test_rows_that_are_alike_by_chance_are_split_as_usual(train):
    a, b = np.random.default_rng(0).integers(6, size=(2, 300))
    result, _ = train(pl.DataFrame({"a": a, "b": b, "y": a > b}), "y", "--json")
    assert "stratified" in result["split"]


def test_free_text_is_not_taken_for_classes(train):
    _, err = train(pl.DataFrame({"a": [0.5, 1.5] * 20, "y": [f"note {row}" for row in range(40)]}), "y", status=2)
    assert "40 different values" in err
