import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

import glassnet as gn
from glassnet.model.file import checksum

FIXTURES = Path(__file__).with_name("fixtures")
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "size": np.where(RANDOM.random(400) < 0.1, np.nan, RANDOM.normal(size=400)),
        "색": RANDOM.choice(["red", "RED", "blue"], 400),
        "town": [f"town {n}" for n in RANDOM.integers(0, 90, 399)] + ["Lonely Hamlet"],
        "when": pd.date_range("2020-01-01", periods=400, freq="37h"),
    }
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.glassnet"
    model = gn.Classifier(members=2, epochs=2, random_state=0).fit(TABLE, np.where(TABLE["size"] > 0, "큰", "small"))
    model.save(path)
    return model, path


def parts(path):
    with safetensors.safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["glassnet"]), safetensors.numpy.load_file(path)


def write(path, description, arrays):
    """With a checksum that fits, as someone who edits a file on purpose would write it."""
    description = {key: value for key, value in description.items() if key != "checksum"}
    description["checksum"] = checksum(description, arrays)
    safetensors.numpy.save_file(arrays, path, {"glassnet": json.dumps(description)})
    return path


def test_a_classifier_comes_back_the_same(saved):
    model, path = saved
    loaded = gn.load(path)
    np.testing.assert_array_equal(loaded.predict_proba(TABLE), model.predict_proba(TABLE))
    np.testing.assert_array_equal(loaded.predict(TABLE), model.predict(TABLE), strict=True)
    assert loaded.get_params() == model.get_params()
    assert loaded.histories_ == model.histories_
    assert b"Lonely" not in path.read_bytes()


def test_a_regressor_comes_back_the_same(tmp_path):
    model = gn.Regressor(hidden=(4,), epochs=2).fit(TABLE, RANDOM.normal(size=(400, 2)))
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(gn.load(tmp_path / "model").predict(TABLE), model.predict(TABLE))


def test_a_network_comes_back_without_scikit_learn(tmp_path):
    network = gn.Network([gn.Standardize(), gn.Dense(3), gn.Tanh(), gn.Dense(1)], gn.Huber(), dtype="float64")
    network.fit(RANDOM.normal(5, 2, (20, 2)), RANDOM.normal(size=20), epochs=2)
    network.save(tmp_path / "net")
    code = "import sys, glassnet; print(glassnet.load(sys.argv[1]).predict([[4, 6]]).item(), 'sklearn' in sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code, tmp_path / "net"], capture_output=True, text=True).stdout
    assert printed.split() == [str(network.predict([[4, 6]]).item()), "False"]


def test_files_that_are_no_model_are_refused(saved, tmp_path):
    whole = saved[1].read_bytes()
    for contents, message in [
        (whole[:-10], "cut short"),
        (whole[:200], "cut short"),
        (b"", "not a glassnet model"),
        (b"a,b\n1,2\n", "not a glassnet model"),
        (pickle.dumps({"weights": [1]}), "not a glassnet model"),
        (safetensors.numpy.save({"weight": np.zeros(3)}), "not a glassnet model"),
    ]:
        (tmp_path / "bad").write_bytes(contents)
        with pytest.raises(gn.InputError, match=message):
            gn.load(tmp_path / "bad")
    with pytest.raises(gn.InputError, match="no model file"):
        gn.load(tmp_path / "absent")


def test_changed_bytes_are_refused_by_the_checksum(saved, tmp_path):
    whole = saved[1].read_bytes()
    kept = max(len(whole) // 4, 8 + int.from_bytes(whole[:8], "little"))
    one_bit = whole[:-50] + bytes([whole[-50] ^ 1]) + whole[-49:]
    for contents in [whole[:kept].ljust(len(whole), b"\0"), one_bit, whole.replace(b"blue", b"blux")]:
        (tmp_path / "bad").write_bytes(contents)
        with pytest.raises(gn.InputError, match=r"damaged.*checksum"):
            gn.load(tmp_path / "bad")


def test_a_newer_version_says_so(saved, tmp_path):
    description, arrays = parts(saved[1])
    with pytest.raises(gn.InputError, match="newer glassnet"):
        gn.load(write(tmp_path / "new", description | {"version": 3}, arrays))


def test_weights_that_are_not_finite_are_not_saved(tmp_path):
    network = gn.Network([gn.Dense(1)], gn.MeanSquaredError(), inputs=1)
    network.save(tmp_path / "net")
    before = (tmp_path / "net").read_bytes()
    network.parameters["0.weight"][:] = np.nan
    with pytest.raises(gn.InputError, match="not finite"):
        network.save(tmp_path / "net")
    assert (tmp_path / "net").read_bytes() == before


@pytest.mark.filterwarnings("ignore::glassnet.errors.DataWarning")
@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.data())
def test_a_damaged_description_is_refused_or_still_predicts(saved, data):
    description, arrays = parts(saved[1])
    parent, key = description, data.draw(st.sampled_from(sorted(description)))
    while isinstance(child := parent[key], dict | list) and child and data.draw(st.integers(0, 5)):
        parent, key = child, data.draw(st.sampled_from(sorted(child) if isinstance(child, dict) else range(len(child))))
    parent[key] = data.draw(st.sampled_from([None, -1, 0, 10**12, 0.5, "text", [], {}, [[1]], True]))
    try:
        model = gn.load(write(saved[1].with_name("damaged"), description, arrays))
    except gn.InputError:
        return
    assert np.isfinite(model.predict_proba(TABLE.head(3))).all()


def test_version_1_files_still_predict_as_they_did():
    model = gn.load(FIXTURES / "version-1-table.glassnet")
    rows = [
        {"island": "Dream", "bill_length_mm": 50.0, "sex": "male", "seen": "2008-03-04", "colony": "c3"},
        {"island": "Biscoe", "bill_length_mm": None, "sex": None, "seen": "2011-01-01", "colony": "c69"},
    ]
    np.testing.assert_allclose(
        model.predict_proba(rows), [[0.023455, 0.9711, 0.005445], [0.121381, 0.078451, 0.800168]], atol=1e-5
    )
    assert model.predict(rows).tolist() == ["Chinstrap", "Gentoo"]
    assert model.model_.score.rows == 344
    recipe = gn.load(FIXTURES / "version-1-recipe.glassnet")
    birds = {"species": ["Adelie", "Gentoo"], "bill_length_mm": [39.0, None], "flipper_length_mm": [190, 220]}
    np.testing.assert_allclose(recipe.predict(birds), [3721.38, 4968.12], atol=0.05)
    network = gn.load(FIXTURES / "version-1-network.glassnet")
    np.testing.assert_allclose(network.predict([[6, 3, 4.5, 1.5]]), [[0.013027, 0.816588, 0.170385]], atol=1e-5)


def test_the_documented_format_is_enough_to_predict():
    description, arrays = parts(FIXTURES / "version-1-table.glassnet")
    encoding = description["encoding"]
    (bill,), (seen,), (island, sex, colony) = (encoding[f"{kind}_columns"] for kind in ("number", "date", "category"))
    seconds = pd.Timestamp("2008-03-04").timestamp()
    z = np.array(
        [(50 - bill["center"]) / bill["spread"], (seconds - seen["trend"]["center"]) / seen["trend"]["spread"]]
    )
    assert abs(z).max() < 2.5  # so nothing is bent
    inputs = [*z]
    inputs += [wave(2 * np.pi * seconds / period) for period in seen["cycles"].values() for wave in (np.sin, np.cos)]
    inputs += [*arrays[colony["statistics"]][colony["values"].index("c3")], 0]  # the last is the bill's flag
    for column, cell in [(island, "Dream"), (sex, "male"), (colony, "c3")]:
        inputs += [value == cell for value in column["values"][: column["one_hot"]]] + [0] * (
            column["missing_share"] > 0
        )
    hidden = np.maximum(inputs @ arrays["networks.0.0.weight"] + arrays["networks.0.0.bias"], 0)
    powers = np.exp(hidden @ arrays["networks.0.2.weight"] + arrays["networks.0.2.bias"])
    np.testing.assert_allclose(powers / powers.sum(), [0.023455, 0.9711, 0.005445], atol=1e-5)
