import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import glassnet as gn
from glassnet.examples import PENGUINS

X = np.random.default_rng(0).normal(size=(300, 3))
SIDE = X[:, 0] + X[:, 1] > 0


def classifier(**settings):
    return gn.Classifier(**{"members": 2, "epochs": 20, "random_state": 0} | settings)


def regressor(**settings):
    return gn.Regressor(**{"members": 2, "random_state": 0} | settings)


@pytest.fixture(scope="module")
def penguins():
    table = pd.read_csv(PENGUINS)
    return table, gn.Classifier(random_state=0).fit(table.drop(columns="species"), table["species"])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [gn.Classifier, gn.Regressor])
def test_scikit_learns_own_checks(kind):
    # Only version 1.6 gives sparse data to an estimator whose tags say that it takes none.
    unfair = {"check_sample_weight_equivalence_on_sparse_data": "takes no sparse data"}
    results = check_estimator(kind(members=2, epochs=30), on_fail=None, expected_failed_checks=unfair)
    assert [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"] == []


def test_grid_search_over_a_pipeline():
    search = GridSearchCV(make_pipeline(StandardScaler(), classifier()), {"classifier__rate": [1e-8, 0.01]}, cv=2)
    assert search.fit(X, SIDE).best_params_ == {"classifier__rate": 0.01}
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("labels", [["None", "007"], [False, True], [3, 900], [0.5, 1.5]])
def test_labels_come_back_in_their_own_type(labels):
    y = np.array(labels)[SIDE.astype(int)]
    predictions = classifier().fit(X, y).predict(X)
    assert predictions.dtype == y.dtype
    assert np.mean(predictions == y) > 0.9


def test_spellings_of_a_label_are_one_class():
    y = np.where(SIDE, np.resize(["Yes", "Yes", "yes ", "YES"], 300), "No")
    model = classifier().fit(X, y)
    assert model.classes_.tolist() == ["No", "Yes"]
    assert model.score(X, y) > 0.9


def test_renaming_the_classes_changes_nothing():
    first, second = (classifier().fit(X, np.where(SIDE, *names)).predict_proba(X) for names in ("ab", "ba"))
    np.testing.assert_allclose(first, second[:, ::-1], atol=1e-3)


def test_a_column_target_is_a_vector():
    np.testing.assert_array_equal(
        regressor().fit(X, X[:, :1]).predict(X), regressor().fit(X, X[:, 0]).predict(X), strict=True
    )


def test_several_targets():
    y = pd.DataFrame({"small": X[:, 0] / 1e3, "large": X[:, 1] * 1e3})
    model = regressor().fit(X, y)
    assert model.predict(X).shape == (300, 2)
    assert model.score(X, y) > 0.95


def test_rows_sorted_by_class():
    order = np.argsort(SIDE[:200])
    assert classifier().fit(X[order], SIDE[order]).score(X[200:], SIDE[200:]) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_xor_in_four_rows(seed):
    x = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert gn.Classifier(random_state=seed).fit(x, [0, 1, 1, 0]).predict(x).tolist() == [0, 1, 1, 0]


def test_a_class_with_one_row_is_learned():
    x, y = np.vstack([X[:64], [[9, -9, 9]]]), [*SIDE[:64].astype(int), 2]
    assert gn.Classifier(random_state=0).fit(x, y).predict(x[-1:]).tolist() == [2]


def test_rare_positives_stay_calibrated():
    random = np.random.default_rng(0)
    x = random.normal(size=(8000, 3))
    chance = 1 / (1 + np.exp(3.8 - 1.2 * x[:, 0]))
    probabilities = classifier().fit(x[:4000], random.random(4000) < chance[:4000]).predict_proba(x[4000:])[:, 1]
    assert probabilities.mean() == pytest.approx(chance.mean(), abs=0.012)
    assert np.abs(probabilities - chance[4000:]).mean() < 0.02


def test_weights_move_the_answer():
    x, y = np.resize([[0.0], [1.0]], (400, 1)), np.arange(400) % 10 < 2
    for model, share in [
        (classifier().fit(x, y), 0.2),
        (classifier(class_weight="balanced").fit(x, y), 0.5),
        (classifier(class_weight={True: 16}).fit(x, y), 0.8),
        (classifier().fit(x, y, sample_weight=np.where(y, 1.6, 0.1)), 0.8),
    ]:
        assert model.predict_proba(x)[:, 1].mean() == pytest.approx(share, abs=0.08)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.zeros(300), {}, "only one class"),
        (SIDE[:-1], {}, "300 rows of inputs but 299 labels"),
        ([None] * 300, {}, "No row has a label"),
        (X[:, 0], {}, "continuous"),
        (SIDE, {"sample_weight": -np.ones(300)}, "not negative"),
        (SIDE, {"groups": [1, 2]}, "one value for each"),
        (SIDE, {"validation": X}, "validation must be"),
        (SIDE, {"validation": (X, ["other"] * 300)}, "not one of the model's classes"),
    ],
)
def test_mistakes_are_named(y, options, message):
    with pytest.raises(gn.InputError, match=message):
        classifier().fit(X, y, **options)


def test_too_many_classes_are_refused():
    with pytest.raises(gn.InputError, match="limit is 2,000"):
        classifier().fit(np.arange(2001)[:, None], np.arange(2001))


def test_divergence_leaves_no_model():
    model = gn.Regressor(hidden=(20, 20), optimizer="sgd", rate=1e6, random_state=0)
    with pytest.raises(gn.DivergedError, match=r"epoch \d"):
        model.fit(X, X[:, 0])
    assert not hasattr(model, "model_")


def test_the_targets_unit_does_not_matter():
    plain = regressor().fit(X, X[:, 0]).predict(X)
    for unit in (1e-6, 1e6):
        np.testing.assert_allclose(regressor().fit(X, (X[:, 0] + 1e4) * unit).predict(X) / unit - 1e4, plain, atol=0.05)


def test_a_trend_goes_on():
    x = np.linspace(0, 10, 300)[:, None]
    at_10, at_11, at_12 = regressor().fit(x, 3 * x[:, 0]).predict([[10], [11], [12]])
    assert at_10 + 1 < at_11 < at_12 - 1


def test_next_months_dates():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=330)})
    sales = 100 + 0.05 * np.arange(330) + 20 * (days["day"].dt.day_of_week >= 5)
    assert np.abs(regressor().fit(days[:300], sales[:300]).predict(days[300:]) - sales[300:]).mean() < 4


def test_unlabelled_rows_are_left_out_and_counted():
    y = pl.Series(SIDE.astype(int)).scatter([0, 1, 2], None)
    with pytest.warns(gn.DataWarning, match="3 rows have no label"):
        model = classifier().fit(X, y)
    assert model.classes_.dtype.kind == "i"
    np.testing.assert_array_equal(model.predict_proba(X), classifier().fit(X[3:], SIDE[3:]).predict_proba(X))


def test_an_identifier_is_left_out_and_not_needed_again():
    with pytest.warns(gn.DataWarning, match='"id" is left out'):
        model = classifier().fit({"id": np.arange(300), "a": X[:, 0]}, SIDE)
    assert model.columns_ == {"id": "ignored", "a": "number"}
    assert model.predict({"a": [-3, 3]}).tolist() == [False, True]


def test_hidden_is_the_textbook_network():
    model = gn.Classifier(hidden=(5, 4), activation="tanh", dropout=0.5, epochs=7).fit(
        X, SIDE, validation=(X[:9], SIDE[:9])
    )
    (network,) = model.networks_
    assert [type(layer).__name__ for layer in network.layers] == ["Dense", "Tanh", "Dropout"] * 2 + ["Dense"]
    assert len(model.loss_curve_) == len(model.validation_loss_curve_) == 7
    encoded = model.model_.encoding.encode(X)
    np.testing.assert_allclose(model.predict_proba(X), network.predict(encoded), atol=1e-6)
    assert model.validation_loss_curve_[-1] == pytest.approx(network.loss(encoded[:9], SIDE[:9].astype(int)), rel=1e-4)


def test_the_best_epoch_is_kept():
    noise = np.random.default_rng(1).normal(size=300)
    model = regressor(members=1, epochs=150).fit(X[:100], noise[:100], validation=(X[100:], noise[100:]))
    curve = model.validation_loss_curve_
    kept = np.mean((model.predict(X[100:]) - noise[100:]) ** 2) / noise[:100].var()
    assert kept == pytest.approx(min(curve), rel=1e-3)
    assert kept < curve[-1]


def test_partial_fit_learns_from_batches():
    model = classifier()
    for _ in range(15):
        for start in range(0, 300, 100):
            model.partial_fit(X[start : start + 100], SIDE[start : start + 100], classes=[False, True])
    assert model.score(X, SIDE) > 0.9
    assert len(model.loss_curve_) == 45


def test_partial_fit_may_start_from_one_row():
    model = gn.Regressor(hidden=(16,), rate=0.02, random_state=0).partial_fit(X[:1], X[:1, 0])
    for _ in range(20):
        model.partial_fit(X, X[:, 0])
    assert model.score(X, X[:, 0]) > 0.9


def test_copies_train_on_and_leave_the_original(tmp_path):
    model = classifier().fit(X, SIDE)
    before = model.predict_proba(X)
    model.save(tmp_path / "model")
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model), gn.load(tmp_path / "model")):
        np.testing.assert_array_equal(twin.predict_proba(X), before)
        for _ in range(30):
            twin.partial_fit(X, ~SIDE)
        assert twin.score(X, ~SIDE) > 0.7
    np.testing.assert_array_equal(model.predict_proba(X), before)


def test_one_seed_gives_one_model_however_it_is_run():
    def fit(jobs):
        return classifier(n_jobs=jobs, members=3).fit(X, SIDE).predict_proba(X)

    state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    with ThreadPoolExecutor(2) as pool:
        results = [fit(1), fit(2), *pool.map(fit, [1, None])]
    with joblib.parallel_config("loky", n_jobs=2):
        results.append(fit(None))
    classifier(random_state=None).fit(X, SIDE)
    assert all(np.array_equal(result, results[0]) for result in results)
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002


def test_any_layout_of_array_is_accepted_and_left_alone():
    whole = (X * 10).astype(np.int16)
    expected = classifier().fit(whole.astype(float), SIDE).predict_proba(whole)
    for x in (whole, np.asfortranarray(whole, dtype=float), np.repeat(whole, 2, axis=1)[:, ::2]):
        x.flags.writeable = False
        np.testing.assert_array_equal(classifier().fit(x, SIDE).predict_proba(x), expected)


def test_one_row_alone_is_that_row_in_a_batch(penguins):
    table, model = penguins
    batch = model.predict_proba(table)
    for row in (0, 3, 200):
        np.testing.assert_allclose(model.predict_proba(table.iloc[[row], ::-1]), batch[[row]], atol=1e-7)
        np.testing.assert_allclose(model.predict_proba(pl.read_csv(PENGUINS)[row]), batch[[row]], atol=1e-7)


def test_new_categories_give_one_warning_and_new_gaps_none(penguins):
    table, model = penguins
    with pytest.warns(gn.DataWarning, match='5 in "island", 5 in "sex"') as caught:
        probabilities = model.predict_proba(table.head(5).assign(island="Ross", sex="other", year=np.nan))
    assert len(caught) == 1
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
