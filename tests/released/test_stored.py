"""What each release stored still opens. Those releases wrote the folders beside this file: never remake them."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import optuna
import pytest

import glassnet as gn
from glassnet.tuning.folds import Folds

RELEASE = Path(__file__).with_name("0.1.0")
EXPECTED = json.loads((RELEASE / "expected.json").read_text())
pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")


def outputs(name, model):
    if "network" in name:
        return model.predict(np.linspace(-1, 1, 120).reshape(40, 3) ** [1, 2, 3])
    rows = gn.read_table(RELEASE / "shops.csv").head(20)
    return model.predict(rows) if "regressor" in name else model.predict_proba(rows)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_predicts_as_it_did_and_can_be_stored_again(name, tmp_path):
    model = pickle.loads((RELEASE / name).read_bytes()) if name.endswith("pickle") else gn.load(RELEASE / name)
    model.save(tmp_path / "again")
    for each in (model, gn.load(tmp_path / "again"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(outputs(name, each), EXPECTED[name], rtol=1e-4, atol=1e-5)


def test_a_stored_model_still_knows_its_training_table(glassnet):
    assert glassnet("evaluate", RELEASE / "regressor.glassnet", RELEASE / "shops.csv", "--json").json[
        "on_training_table"
    ]


def test_a_pickle_may_name_the_conventions_where_they_were():
    old = pickle.loads(b"cglassnet.data.cells\nConventions\n)\x81}Vdecimal\nV,\nsb.")
    assert (old.decimal, old.readings) == (",", {})


def test_a_stored_study_goes_on_and_its_leader_is_checked_again(glassnet, tmp_path, monkeypatch):
    study, jobs = shutil.copyfile(RELEASE / "study.db", tmp_path / "s.db"), []
    monkeypatch.setattr(Folds, "loss", lambda self, job, progress=None: jobs.append(job) or 9.0)
    command = ["tune", RELEASE / "shops.csv", "--target", "busy", "--ignore", "takings", "--study", study, "--json"]
    old = optuna.load_study(study_name="glassnet", storage=f"sqlite:///{study}")
    count, leader = len(old.trials), old.best_trial
    result = glassnet(*command, "--trials", count + 1).json
    assert (result["resumed"], result["trials"]) == (count, count + 1)
    assert leader.params in [job.point for job in jobs]
    # The old losses are far lower than these pretended ones, and still no old trial wins by them.
    assert result["kept_defaults"]
    assert {trial["number"] for trial in result["history"] if not trial["outdated"]} == {
        0,
        leader.user_attrs["number"],
        count,
    }

    jobs.clear()
    assert glassnet(*command, "--trials", count + 1).json["trials"] == count + 1 and not jobs
    assert "other data" in glassnet(*command, "--ignore", "size").err
