"""Using a saved model from the command line, and how every command ends."""

import csv
import io
import json
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import glassnet as gn
from glassnet.cli import main, terminal
from glassnet.examples import PENGUINS
from glassnet.files import textfile

TABLE = pl.read_csv(PENGUINS)
SPECIES = ["Adelie", "Chinstrap", "Gentoo"]


def exit_status(*arguments):
    with pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    return ended.value.code


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for target in ("species", "sex", "body_mass_g"):
        assert (
            exit_status("train", PENGUINS, "--target", target, "--hidden", 8, "--epochs", 20, "--out", folder / target)
            == 0
        )
    return folder


@pytest.fixture
def run(capsys, models):
    def run(command, target, file, *options, status=0):
        capsys.readouterr()
        assert exit_status(command, models / target, file, *options) == status
        return capsys.readouterr()

    return run


@pytest.fixture
def saved(tmp_path):
    def saved(table, **options):
        table.write_csv(tmp_path / "new.csv", **options)
        return tmp_path / "new.csv"

    return saved


def parsed(result):
    return pl.read_csv(result.out.encode())


def test_predict_keeps_the_cells_and_adds_the_models_answers(run, models, monkeypatch):
    monkeypatch.setattr(textfile, "SMALL_BLOCK_BYTES", 4096)
    result = run("predict", "species", PENGUINS)
    rows = list(csv.reader(io.StringIO(result.out)))
    assert [row[:8] for row in rows] == list(csv.reader(io.StringIO(PENGUINS.read_text())))
    assert rows[0][8:] == ["prediction", *(f"probability_{name}" for name in SPECIES)]
    model = gn.load(models / "species")
    assert [row[8] for row in rows[1:]] == list(model.predict(TABLE))
    np.testing.assert_allclose(parsed(result)[:, 9:], model.predict_proba(TABLE), atol=1e-6)
    assert result.err == ""


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (TABLE.select(reversed(TABLE.columns)).with_columns(extra=pl.lit("x")), {}),
        (TABLE.rename(str.upper), {"separator": ";", "decimal_comma": True, "null_value": "NA"}),
        (TABLE.drop("species"), {"include_header": False}),
        (TABLE.head(1), {"include_header": False}),
    ],
)
def test_the_same_rows_saved_another_way_get_the_same_answer(run, saved, table, options):
    expected = parsed(run("predict", "species", PENGUINS))["probability_Adelie"].head(table.height)
    answered = parsed(run("predict", "species", saved(table, **options)))["probability_Adelie"]
    np.testing.assert_allclose(answered, expected, atol=1e-6)


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.xlsx", "out.parquet"])
def test_every_output_format_holds_the_same_table(run, tmp_path, name):
    expected = parsed(run("predict", "body_mass_g", PENGUINS))
    assert run("predict", "body_mass_g", PENGUINS, "--out", tmp_path / name).out == ""
    written = gn.read_table(tmp_path / name)
    assert written.drop("prediction").rows() == TABLE.rows()
    np.testing.assert_allclose(written["prediction"], expected["prediction"])


def test_a_threshold_moves_the_decision(run):
    result = run("predict", "sex", PENGUINS, "--threshold", 0.2)
    table = parsed(result)
    assert '"female"' in result.err
    assert ((table["prediction"] == "female") == (table["probability_female"] >= 0.2)).all()
    assert table["probability_female"].is_between(0.2, 0.5).any()
    assert "two classes" in run("predict", "species", PENGUINS, "--threshold", 0.2, status=2).err
    assert "from 0 to 1" in run("predict", "sex", PENGUINS, "--threshold", 20, status=2).err


def test_new_categories_give_one_warning_with_their_count(run, saved, monkeypatch):
    monkeypatch.setattr(textfile, "SMALL_BLOCK_BYTES", 4096)
    [warning] = run("predict", "species", saved(TABLE.with_columns(island=pl.lit("Atlantis")))).err.splitlines()
    assert warning.startswith("Warning:") and '344 in "island"' in warning


def test_an_older_prediction_column_is_kept_under_another_name(run, saved):
    result = run("predict", "species", saved(TABLE.with_columns(prediction=pl.lit("old"))))
    assert parsed(result).select("prediction_2", "prediction").row(0) == ("old", "Adelie")
    assert '"prediction_2"' in result.err


def test_mistakes_end_in_a_message_and_harm_no_file(run, saved, models, tmp_path):
    new = saved(TABLE.rename({"bill_length_mm": "Bill length (mm)"}))
    before, older = new.read_bytes(), tmp_path / "older.csv"
    older.write_text("older")
    assert 'Did you mean "Bill length (mm)"?' in run("predict", "species", new, "--out", older, status=2).err
    assert "would replace the input" in run("predict", "species", new, "--out", new, status=2).err
    assert "would replace the input" in run("predict", "species", new, "--out", models / "species", status=2).err
    assert "absent.csv" in run("evaluate", "species", tmp_path / "absent.csv", status=2).err
    assert (new.read_bytes(), older.read_text()) == (before, "older")


def test_evaluate_agrees_with_scikit_learn(run, saved):
    new = saved(TABLE.gather_every(2))
    answers = parsed(run("predict", "sex", new)).drop_nulls("sex")
    result = run("evaluate", "sex", new, "--json")
    report = json.loads(result.out)
    assert (report["rows"], report["on_training_table"]) == (answers.height, True)
    assert report["metrics"]["accuracy"] == pytest.approx(metrics.accuracy_score(answers["sex"], answers["prediction"]))
    assert report["metrics"]["auc"] == pytest.approx(metrics.roc_auc_score(answers["sex"], answers["probability_male"]))
    assert f"Left out {172 - answers.height} rows without a label" in result.err


@pytest.mark.parametrize("target", ["species", "body_mass_g"])
def test_evaluate_knows_the_training_table_in_another_form(run, saved, target):
    new = saved(TABLE.reverse().rename({target: "answer"}), separator=";", decimal_comma=True)
    assert "was trained on" in run("evaluate", target, new, "--target", "answer").err
    assert f'"{target}" is missing' in run("evaluate", target, new, status=2).err


def test_evaluate_refuses_labels_that_are_all_foreign(run, saved):
    assert '"Emperor"' in run("evaluate", "species", saved(TABLE.with_columns(species=pl.lit("Emperor"))), status=2).err


def test_users_text_cannot_steer_the_terminal(capsys):
    terminal.say("[bold]$x <b> :smile: \x1b[2J")
    assert capsys.readouterr().out == "[bold]$x <b> :smile: \\x1b[2J\n"


def test_json_is_strict(capsys):
    terminal.print_json({"a": np.float32("nan"), "b": np.arange(2)})
    assert capsys.readouterr().out == '{"a": null, "b": [0, 1]}\n'


def python(*arguments, **options):
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options
    )


def test_a_narrow_console_and_a_closed_pipe_cause_no_traceback(models, saved):
    new = saved(pl.concat([TABLE] * 30).with_columns(종=pl.lit("수컷")))
    with python(
        "-m", "glassnet", "predict", models / "species", new, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    ) as job:
        header = job.stdout.readline().decode()
        job.stdout.close()
        assert header.startswith("species,") and ",종," in header
        assert job.stderr.read() == b""
    job = python(
        "-m", "glassnet", "evaluate", models / "species", "종.csv", env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert (job.communicate()[1].strip(), job.returncode) == (rb"Error: There is no file \uc885.csv.", 2)


def test_commands_import_only_what_they_need(models):
    def imported(*arguments):
        lines = python("-X", "importtime", "-m", "glassnet", *arguments).communicate()[1].decode().splitlines()
        return {line.rpartition("|")[2].strip() for line in lines}

    assert {"click", "numpy", "polars", "numba"} & imported("--help") == {"click"}
    assert {"polars", "sklearn", "pandas", "matplotlib"} & imported("evaluate", models / "sex", PENGUINS) == {"polars"}
