import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glassnet as gn
from glassnet.examples import PENGUINS
from glassnet.insight.findings import rules
from glassnet.insight.findings.drift import DriftWatch, find_drift
from glassnet.insight.findings.leaks import leak
from glassnet.insight.scored import Scored
from glassnet.insight.verdict import model_findings
from glassnet.lessons.iris import load
from glassnet.model.fitting import fit_model
from glassnet.model.problem import pose
from glassnet.model.settings import Settings
from glassnet.playground import shapes


def rows(count, seed, noise=0.5):
    random = np.random.default_rng(seed)
    x = random.normal(size=(count, 4))
    return pl.DataFrame(x, schema=list("abcd")), x[:, 0] + x[:, 1] + noise * random.normal(size=count)


def fit(x, y, class_weight=None, **chosen):
    task = "regress" if np.asarray(y).dtype.kind == "f" else "classify"
    chosen = chosen if "hidden" in chosen else {"members": 2} | chosen
    return fit_model(pose(x, y, task, class_weight=class_weight), Settings(**chosen), n_jobs=1)


def kinds(findings):
    return [finding.kind for finding in findings]


@pytest.fixture(scope="module")
def healthy():
    return fit(*rows(800, 0))


def test_healthy_models_have_no_findings(healthy):
    assert model_findings(healthy, *rows(400, 1)) == model_findings(healthy, *rows(800, 0)) == []
    penguins = gn.read_table(PENGUINS)
    x, y = penguins.drop("species"), penguins["species"]
    assert model_findings(fit(x[::2], y[::2]), x[1::2], y[1::2]) == []


def test_a_healthy_network_has_no_findings():
    x, y, _ = load()
    net = gn.Network([gn.Standardize(), gn.Dense(16), gn.ReLU(), gn.Dense(3)], gn.SoftmaxCrossEntropy())
    history = net.fit(x[::2], y[::2], gn.Adam(0.003), 150, 16, validation=(x[1::2], y[1::2]))
    assert gn.network_findings(net, history, x[::2], np.eye(3)[y[::2]], (x[1::2], y[1::2])) == []


@pytest.mark.parametrize("form", ["copy", "category", "gaps", "rare"])
def test_a_leak_names_its_column(form):
    x, value = rows(600, 0)
    y = value > (2.6 if form == "rare" else 0)
    column = {
        "category": np.where(y, "closed", "open"),
        "gaps": np.where(y, np.nan, np.random.default_rng(1).normal(size=600)),
    }.get(form, value)
    x = x.with_columns(pl.Series("$later<b>", column))
    found = model_findings(fit(x, y, epochs=3), x, y)[0]
    assert (found.kind, found.columns) == ("leak", ["$later<b>"])
    assert ("is empty" in found.evidence) == (form == "gaps")


def test_a_copy_of_a_skewed_quantity_is_a_leak():
    target = np.exp(3 * np.random.default_rng(0).normal(size=(300, 1)))
    assert leak({"tax": 0.2 * target[:, 0]}, target).columns == ["tax"]


def test_a_merely_strong_column_is_no_leak():
    x, y, _ = load()
    assert leak({str(at): column for at, column in enumerate(x.T)}, y) is None  # petal width alone gets 96% right
    random = np.random.default_rng(0)
    strong = random.normal(size=2000)
    assert leak({"strong": strong}, (strong + 0.25 * random.normal(size=2000))[:, None]) is None


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(50, 400), st.integers(1, 400), st.floats(0.02, 0.5), st.integers(0, 99))
def test_noise_is_no_leak_even_in_a_file_sorted_by_class(count, values, share, seed):
    random = np.random.default_rng(seed)
    noise = np.where(random.random(count) < 0.2, np.nan, random.integers(values, size=count))
    labels = (np.arange(count) < share * count).astype(int)
    assert leak({"number": noise, "code": noise}, labels, {"code"}) is None


@pytest.mark.parametrize("classify", [False, True])
def test_no_signal_is_found_on_new_rows_and_from_the_training_table(classify):
    (x, _), (new, _) = rows(600, 0), rows(300, 1)
    y, truth = (rows(count, seed)[1] for count, seed in [(600, 2), (300, 3)])
    y, truth = (y > 0, truth > 0) if classify else (y, truth)
    model = fit(x, y)
    assert "no-signal" in kinds(model_findings(model, new, truth))
    assert "no-signal" in kinds(model_findings(model, x, y))
    model.out_of_fold = None  # as when it is loaded from a file
    assert "no-signal" in kinds(model_findings(model, x, y))


def test_class_weights_are_not_mistaken_for_no_signal():
    (x, value), (new, later) = rows(2000, 0, noise=2), rows(1500, 1, noise=2)
    assert "no-signal" not in kinds(model_findings(fit(x, value > 3.5, "balanced", epochs=10), new, later > 3.5))


def test_overfitting_is_found_with_or_without_a_validation_curve():
    (x, y), (new, truth) = rows(80, 0, noise=1.5), rows(200, 1, noise=1.5)
    assert "overfitting" in kinds(model_findings(fit(x, y, hidden=(64, 64), epochs=300, rate=0.01), new, truth))
    net = gn.Network([gn.Dense(64), gn.ReLU(), gn.Dense(64), gn.ReLU(), gn.Dense(1)], gn.MeanSquaredError())
    history = net.fit(x, y, gn.Adam(0.01), 300, validation=(new, truth))
    (found,) = gn.network_findings(net, history, x, y)
    assert found.kind == "overfitting"
    assert f"epoch {np.argmin(history.validation_loss) + 1}" in found.evidence


@pytest.mark.parametrize(
    "chosen", [{"epochs": 1}, {"hidden": (16,), "epochs": 4}, {"hidden": (16,), "epochs": 60, "rate": 1e-5}]
)
def test_undertrained(chosen):
    assert "undertrained" in kinds(model_findings(fit(*rows(500, 0), **chosen), *rows(200, 1)))


def test_dead_units_are_counted():
    x, y = rows(200, 0)
    net = gn.Network([gn.Dense(10), gn.ReLU(), gn.Dense(1)], gn.MeanSquaredError(), inputs=4)
    net.parameters["0.bias"][:4] = -100
    assert gn.network_findings(net, None, x, y) == []
    net.parameters["0.bias"][:7] = -100
    (found,) = gn.network_findings(net, None, x, y)
    assert found.kind == "dead-units"
    assert "7 of 10 in hidden 1" in found.evidence


def test_too_high_a_rate_kills_a_models_units():
    assert "dead-units" in kinds(model_findings(fit(*rows(300, 0), hidden=(32, 32), rate=1, epochs=20), *rows(99, 1)))


@pytest.mark.parametrize(("activation", "vanishes"), [("sigmoid", True), ("relu", False)])
def test_gradients_vanish_through_sigmoids(activation, vanishes):
    model = fit(*rows(300, 0), hidden=(16,) * 8, activation=activation, optimizer="sgd", epochs=5)
    assert ("vanishing-gradients" in kinds(model_findings(model, *rows(100, 1)))) == vanishes


def test_an_ignored_class_is_named():
    def labelled(count, seed):
        x, value = rows(count, seed)
        return x, np.where(np.arange(count) % 25 == 0, "희귀", np.where(value > 0, "high", "low"))

    (found,) = model_findings(fit(*labelled(1500, 0)), *labelled(500, 1))
    assert found.kind == "ignored-class"
    assert found.evidence == 'Of 500 rows, 20 are "희귀", and it predicted that class for 0 rows.'


def test_drift_needs_no_labels_and_is_the_same_in_pieces(healthy):
    new = rows(300, 1)[0].with_columns(pl.col("c") * 100)
    (found,) = model_findings(healthy, new)
    assert (found.kind, found.columns) == ("drift", ["c"])
    unlike, truth = rows(300, 1)
    found_with_labels = kinds(model_findings(healthy, unlike.with_columns(pl.col("a") + 50), truth))
    assert found_with_labels == ["drift", "no-signal"]  # the loss is high, but not from overfitting
    watch = DriftWatch(healthy)
    for piece in new.iter_slices(70):
        watch.add(piece)
    assert watch.finding() == found
    assert find_drift(healthy, new.head(1).with_columns(c=500.0)).columns == ["c"]
    assert find_drift(healthy, rows(300, 1)[0].with_columns(d=None)).columns == ["d"]


def test_a_stray_outlier_and_a_later_date_are_no_drift_but_new_categories_are():
    x, y = rows(300, 0)
    days = pl.Series("day", [datetime.date(2024, 1, 1) + datetime.timedelta(day % 90) for day in range(300)])
    x = x.with_columns(days, shop=pl.Series(["north", "south"] * 150))
    model = fit(x, y, epochs=1)
    later = x.with_columns(pl.col("day").dt.offset_by("3y"), x["a"].clone().scatter(0, 1e6))
    assert find_drift(model, later) is None
    assert find_drift(model, later.with_columns(shop=pl.lit("west"))).columns == ["shop"]


def test_remembered_outputs_are_only_used_for_rows_in_their_order(healthy):
    x, y = rows(800, 0)
    assert Scored.of(healthy, x, y).origin == "validation"
    assert Scored.of(healthy, x.reverse(), y[::-1]).origin == "training"
    assert Scored.of(healthy, *rows(50, 1)).origin == "other"


def spiral_findings(count, noise, optimizer, epochs, activation=gn.Tanh, depth=2, **start):
    x, y = shapes.spiral(count, noise)
    test = np.arange(count) % 4 == 3
    hidden = [gn.Dense(8, **start), activation()] * depth
    net = gn.Network([gn.Standardize(), *hidden, gn.Dense(2, **start)], gn.SoftmaxCrossEntropy())
    history = net.fit(x[~test], y[~test], optimizer, epochs, 32, validation=(x[test], y[test]))
    return gn.network_findings(net, history, x[~test], y[~test], (x[test], y[test]))


@pytest.mark.parametrize(("count", "noise", "epochs"), [(40, 0.1, 1000), (100, 1.0, 2000), (400, 0.4, 3000)])
def test_rows_learned_by_heart_are_overfitting_and_nothing_else(count, noise, epochs):
    assert kinds(spiral_findings(count, noise, gn.Adam(0.01), epochs)) == ["overfitting"]


@pytest.mark.parametrize("optimizer", [gn.Adam(100), gn.SGD(100), gn.Adam(3)])
def test_a_loss_that_rises_is_diverging_first(optimizer):
    found = spiral_findings(400, 0.1, optimizer, 100)
    assert found[0].kind == "diverging"
    assert set(kinds(found)) <= {"diverging", "dead-units"}


def test_a_good_ranking_with_a_poor_loss_is_overfitting():
    truth = np.arange(200) % 2
    scores = truth + np.random.default_rng(0).normal(0, 0.8, (2, 200)) * [[1], [1000]]
    ranked, shuffled = (rules.clear_ranking(truth, np.column_stack([-each, each])) for each in scores)
    assert ranked == pytest.approx(np.mean(scores[0, 1::2, None] > scores[0, ::2]))
    assert shuffled is None
    held = rules.HeldOut(0.75, 0.69, 200, True, ranked)
    assert rules.no_signal(held) is None
    assert "too sure" in rules.overfitting(gn.History([0.6, 0.45]), 0.69, held).evidence


def test_advice_fits_the_networks_own_layers():
    (sigmoid,) = spiral_findings(400, 0.1, gn.SGD(0.01), 20, gn.Sigmoid, 8)
    assert "in place of Sigmoid," in sigmoid.advice
    (small,) = spiral_findings(400, 0.1, gn.SGD(0.01), 20, gn.LeakyReLU, 5, init="normal")
    assert small.advice.startswith("Start from larger weights")
    assert "all zero" in spiral_findings(400, 0.1, gn.SGD(0.01), 5, init="normal", deviation=0.0)[0].advice
