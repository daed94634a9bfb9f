"""Each picture's numbers, on tables whose causes are known."""

import re

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import glassnet as gn
from glassnet.insight import effects, performance
from glassnet.insight.fair_importance import fair_importance
from glassnet.insight.holdout import train_and_score
from glassnet.insight.importance import importance
from glassnet.insight.scored import Scored
from glassnet.insight.subject import subject_of
from glassnet.insight.timeline import timeline
from glassnet.model.problem import pose
from glassnet.model.settings import Settings
from glassnet.plot.style import NOTE
from glassnet.report import listings


def draw(picture, *arguments, **named):
    return picture(*arguments, ax=Figure().subplots(), **named)


def note(ax):
    return next(text.get_label() for text in ax.texts if text.get_gid() == NOTE)


def ticks(axis):
    return [text.get_text() for text in axis.get_ticklabels()]


def linear(weights, loss=None):
    net = gn.Network([gn.Dense(1, bias=False)], loss or gn.MeanSquaredError(), inputs=len(weights), dtype="float64")
    net.parameters["0.weight"][:, 0] = weights
    return net


@pytest.mark.parametrize("route", ["train", "fit", "most of the table"])
def test_random_codes_are_noise_though_a_network_has_learned_them_by_heart(route):
    random = np.random.default_rng(0)
    real = random.normal(size=600)
    x = pl.DataFrame({"code": [f"K{at}" for at in random.integers(60, size=600)], "real": real})
    y, settings = real + random.normal(size=600), {"hidden": 64, "epochs": 60, "rate": 0.01}
    if route == "train":
        scored = Scored.of_training(train_and_score(pose(x, y, "regress"), Settings(**settings)))
    else:
        scored = Scored.of(gn.Regressor(**settings, random_state=0).fit(x, y).model_, x, y)
    if route == "most of the table":
        scored = Scored.of(scored.model, x := x[:550], y := y[:550])
    assert importance(subject_of(scored.model, x, y)).noise == []
    found = fair_importance(scored)
    assert (list(found.columns), found.noise, found.rows) == (["real", "code"], ["code"], len(y) // 5)
    ax = draw(gn.plot.importance, found) if route == "train" else draw(gn.plot.importance, scored.model, x, y)
    assert re.search(f"{len(y) // 5} (held-out rows|rows held out)", note(ax))
    assert [label.get_fontstyle() for label in ax.get_yticklabels()] == ["normal", "italic"]


def test_ranges_of_importance_hold_the_true_rise():
    """With noise of 1, the squared error is 1.09 from the stray weight, and shuffling the real column adds 2."""
    net, held, marked = linear([1, 0.3]), [], []
    for seed in range(200):
        random = np.random.default_rng(seed)
        x = random.normal(size=(150, 2))
        found = importance(subject_of(net, x, x[:, 0] + random.normal(size=150)))
        held.append(found.ranges["x0"][0] < 3.09**0.5 - 1.09**0.5 < found.ranges["x0"][1])
        marked.append(found.noise == ["x1"])
    assert np.mean(held) >= 0.9 and np.mean(marked) >= 0.95


def test_copies_of_a_row_are_no_more_evidence():
    x = np.random.default_rng(0).normal(size=(40, 2))
    once, often = (subject_of(linear([1, 0]), rows, rows.sum(axis=1)) for rows in (x, x.repeat(25, axis=0)))
    widths = [
        np.ptp(found.ranges["x0"])
        for found in (importance(once), importance(often, units=[np.arange(1000) // 25]), importance(often))
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.3) and widths[2] < widths[0] / 2


@pytest.fixture(scope="module")
def load():
    hours = np.arange(24 * 60)
    x = pl.DataFrame({"time": np.datetime64("2024-01-01", "us") + hours * np.timedelta64(1, "h")})  # from a Monday
    y = 500 + 150 * np.sin(hours / 24 * 2 * np.pi) - 80 * (hours // 24 % 7 >= 5)
    y = y + np.random.default_rng(0).normal(0, 10, len(y))
    return train_and_score(pose(x, y, "regress"), Settings(members=2)), x, y


def test_the_level_and_each_cycle_are_drawn_apart(load):
    trained, x, _ = load
    level = draw(gn.plot.effect, trained.model, x, "time").lines[0].get_ydata()
    assert np.ptp(level) < 15
    hours, by_hour = draw(gn.plot.effect, trained.model, x, "time", cycle="time of day").lines[0].get_data()
    assert by_hour - by_hour.mean() == pytest.approx(150 * np.sin(hours / 24 * 2 * np.pi), abs=10)
    ax = draw(gn.plot.effect, trained.model, x, "time", cycle="day of week")
    by_day = dict(zip(ticks(ax.xaxis), ax.lines[0].get_ydata() - ax.lines[0].get_ydata()[0], strict=True))
    assert by_day == pytest.approx({"Mon": 0, "Tue": 0, "Wed": 0, "Thu": 0, "Fri": 0, "Sat": -80, "Sun": -80}, abs=10)
    with pytest.raises(gn.InputError, match="It follows: 'time of day', 'day of week'"):
        draw(gn.plot.effect, trained.model, x, "time", cycle="time of year")


def test_a_season_is_told_from_a_trend():
    days = np.arange(1461)
    x = pl.DataFrame({"day": np.datetime64("2020-01-01") + days})
    y = days / 14.6 + 30 * np.cos(days / 365.25 * 2 * np.pi)
    subject = subject_of(gn.Regressor(members=2, random_state=0).fit(x, y), x)
    level, season = effects.effect(subject, "day"), effects.cycle_effect(subject, "day", "time of year")
    for found, expected in [(level, level.grid / 86_400 / 14.6), (season, 30 * np.cos(season.grid / 365 * 2 * np.pi))]:
        assert np.std(found.outputs.mean(axis=(1, 2)) - expected) < 3


def test_rows_in_time_are_drawn_in_order_with_their_ranges(load):
    trained, x, y = load
    found = timeline(Scored.of_training(trained))
    assert found.truth.tolist() == y[-len(found.truth) :].tolist()
    assert found.said[-288:].tolist() == trained.outputs[:, 0].tolist() and np.isnan(found.said[:-288]).all()
    assert np.mean((found.ranges[-288:, 0] < y[-288:]) & (y[-288:] < found.ranges[-288:, 1])) > 0.8
    true, said = draw(gn.plot.over_time, trained.model, x[99::-1], y[99::-1]).lines
    assert true.get_ydata().tolist() == y[:100].tolist()
    assert said.get_ydata() == pytest.approx(trained.model.outputs(x[:100])[:, 0])
    assert true.get_xdata()[[0, 24]].tolist() == [19_723, 19_724]
    ax = draw(gn.plot.over_time, trained.model, pl.concat([x[:50], x[:50]]), np.append(y[:50], y[:50] + 2))
    assert ax.lines[0].get_ydata() == pytest.approx(y[:50] + 1) and "the mean of each" in note(ax)
    assert not ax.collections


def test_classes_in_time_are_drawn_as_shares():
    x = pl.DataFrame({"step": np.arange(400.0), "other": np.random.default_rng(0).normal(size=400)})
    y = (np.arange(400) >= 200) & (np.arange(400) % 2 == 0)
    model = gn.Classifier(hidden=4, epochs=2, random_state=0).fit(x, y)
    assert draw(gn.plot.over_time, model, x, y, "step").lines[0].get_ydata().tolist() == [0] * 5 + [0.5] * 5
    with pytest.raises(gn.InputError, match="Give time="):
        draw(gn.plot.over_time, model, x, y)


@pytest.mark.parametrize("kind", ["number", "constant", "category"])
def test_the_empty_case_is_drawn_and_counted(kind):
    random = np.random.default_rng(0)
    empty, other = np.arange(500) % 5 == 0, random.normal(size=500)
    cells = {"number": random.normal(size=500), "constant": np.ones(500), "category": ["a", "b"] * 250}[kind]
    x = pl.DataFrame({"asked": pl.Series(cells).scatter(np.flatnonzero(empty), None), "other": other})
    y = 10 * empty + other
    model = gn.Regressor(members=2, random_state=0).fit(x, y)
    ax = draw(gn.plot.effect, model, x, "asked")
    said = np.concatenate([line.get_data()[kind != "category"] for line in ax.lines])
    assert said[-1] - said[:-1] == pytest.approx(10, abs=0.7)
    assert ticks(ax.yaxis if kind == "category" else ax.xaxis)[-1] == "(empty)"
    assert "empty in 100 of 500 rows" in note(ax)
    ax = draw(gn.plot.surface, model, x, y, ("asked", "other"))
    across, up = ax.collections[-1].get_offsets().T
    inside = np.sum((np.clip(across, *ax.get_xlim()) == across) & (np.clip(up, *ax.get_ylim()) == up))
    assert inside > 490 and f"{inside} " in note(ax)
    assert ticks(ax.xaxis)[-1] == "(empty)"
    assert np.nanmean(np.ma.filled(ax.images[0].get_array(), np.nan)[:, -1]) == pytest.approx(10, abs=1)


def test_of_many_categories_those_that_matter_are_drawn():
    city = np.arange(1380) % 46
    x = pl.DataFrame({"city": [f"city {at:02}" for at in city]})
    y = 5.0 * (city == 45) + 3 * (city == 30) - 4 * (city == 21) + np.random.default_rng(0).normal(0, 0.3, 1380)
    ax = draw(gn.plot.effect, gn.Regressor(members=2, random_state=0).fit(x, y), x, "city")
    assert np.take(ticks(ax.yaxis), [0, 1, -1]).tolist() == ["city 45", "city 30", "city 21"]
    assert ax.lines[0].get_xdata()[[0, 1, -1]] == pytest.approx([5, 3, -4], abs=0.4)
    assert "12 of its 46" in note(ax)


def test_a_rare_class_gets_axes_that_suit_it():
    random = np.random.default_rng(0)
    x, net = random.normal(size=(10_000, 2)), gn.Network([gn.Dense(1)], gn.BinaryCrossEntropy(), inputs=2)
    net.parameters["0.weight"][:, 0], net.parameters["0.bias"][:] = [0.8, 0], -4.2
    y = random.random(10_000) < net.predict(x)[:, 0]
    found = performance.calibration(subject_of(net, x, y))
    assert len(found.promised) == 10 and found.observed == pytest.approx(found.promised, rel=0.6)
    assert draw(gn.plot.calibration, net, x, y).get_xlim()[1] < 0.3
    ax = draw(gn.plot.surface, net, x, y)
    chances = ax.images[0].get_array()[0]
    assert np.array(chances) == pytest.approx(1 / (1 + np.exp(4.2 - 0.8 * np.linspace(*ax.get_xlim(), 320))), rel=0.01)
    assert len(ax.lines[1].get_xdata()) == 150 and 'more than its share of "1"' in note(ax)


def test_a_long_tail_is_spread_over_the_picture():
    random = np.random.default_rng(0)
    x = np.exp(2 * random.normal(size=(1000, 1)))
    y = x[:, 0] / 2 * np.exp(random.normal(0, 0.1, 1000))
    ax = draw(gn.plot.predictions, linear([1]), x, y)
    shares = (ax.transData - ax.transAxes).transform(ax.lines[1].get_xydata())
    assert np.ptp(np.quantile(shares, [0.1, 0.9], axis=0), axis=0).min() > 0.3
    ax = draw(gn.plot.errors, linear([1]), x, y)
    assert ax.get_xlabel() == "predicted over true y"
    assert max(ax.patches, key=lambda bar: bar.get_height()).get_x() == pytest.approx(2, rel=0.1)


def test_a_latitude_keeps_the_digits_in_which_it_differs():
    x = pl.DataFrame({"longitude": 126.97 + np.random.default_rng(0).normal(0, 0.003, 100)})
    y = 37.56 + (x["longitude"].to_numpy() - 126.97)
    model = gn.Regressor(hidden=4, epochs=1, random_state=0).fit(x, y).model_
    said = model.outputs(x)[:, 0]
    for row, *cells in listings.worst_rows(Scored.of(model, x, y), ["longitude"])[1:]:
        at = int(row) - 1
        expected = [y[at], said[at], said[at] - y[at], x["longitude"][at]]
        assert [*map(float, cells)] == pytest.approx(expected, abs=abs(expected[2]) / 10)


def test_the_settings_are_those_of_the_networks_as_built():
    x = np.random.default_rng(0).normal(size=(200, 2))
    model = gn.Classifier(members=4, epochs=2, random_state=0).fit(x, x.prod(axis=1) > 0).model_
    units = [row[1].split() for row in listings.layers(subject_of(model, x, x[:, 0] > 0))[1:-1]]
    line = listings.settings(model)
    assert f"of {' and '.join(count for count, _ in units)} {units[0][1]} units" in line.split(";")[0]
    assert sum(map(int, re.findall(r"(\d+) network", line))) == len(model.networks)
