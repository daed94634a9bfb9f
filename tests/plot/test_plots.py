import datetime
import io
import itertools
import subprocess
import sys
from functools import partial

import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

import glassnet as gn
from glassnet.lessons.iris import load
from glassnet.plot.svg import as_svg

ANY_TASK = ["network", "flow", "separation", "slope", "surface", "importance"]
CLASSES = ["confusion", "recall", "roc", "precision_recall", "calibration"]


@pytest.fixture(autouse=True)
def pyplot():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    yield pyplot
    pyplot.close("all")


@pytest.fixture(scope="module")
def iris():
    x, y, _ = load()
    layers = [gn.Standardize(), gn.Dense(9), gn.ReLU(), gn.Dropout(0.1), gn.Dense(6), gn.Tanh(), gn.Dense(3)]
    net = gn.Network(layers, gn.SoftmaxCrossEntropy())
    history = net.fit(x[::2], y[::2], gn.Adam(0.02), 40, validation=(x[1::2], y[1::2]), patience=40, record=True)
    return net, history, x, y


@pytest.fixture(scope="module")
def awkward():
    random = np.random.default_rng(0)
    x = pl.DataFrame(
        {
            "$a$ & <b>": random.normal(size=200) * 1e6,
            "_kind": random.choice(["$x^$", "_y"], 200),
            "day": [datetime.date(2024, 1, 1) + datetime.timedelta(int(day)) for day in random.integers(700, size=200)],
        }
    )
    y = pl.Series("$price$", x["$a$ & <b>"] + 1e6 * (x["_kind"] == "_y"))
    return gn.Regressor(members=2, epochs=5, random_state=0).fit(x, y), x, y


def assert_readable(ax):
    """No text is cut off by the figure's edge, and no two texts overlap."""
    drawn, draw = [], Text.draw
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", lambda text, renderer: (drawn.append(text), draw(text, renderer)))
        FigureCanvasAgg(ax.figure).draw()
    boxes = [(text.get_text(), text.get_window_extent()) for text in drawn if text.get_text() and text.get_visible()]
    page = ax.figure.bbox.padded(1)
    assert [text for text, box in boxes if not (page.contains(*box.min) and page.contains(*box.max))] == []
    pairs = itertools.combinations(boxes, 2)
    assert [(a, b) for (a, one), (b, other) in pairs if one.padded(-1).overlaps(other.padded(-1))] == []
    assert ax.get_title("left")
    return [text for text, _ in boxes]


@pytest.mark.parametrize("name", ANY_TASK + CLASSES)
def test_pictures_of_a_network(iris, name):
    net, _, x, y = iris
    ax = getattr(gn.plot, name)(net, x, y)
    assert_readable(ax)
    assert name in ("network", "flow") or (ax.get_xlabel() and ax.get_ylabel())


@pytest.mark.parametrize("name", [*ANY_TASK, "predictions", "errors"])
def test_pictures_of_an_estimator(awkward, name):
    assert_readable(getattr(gn.plot, name)(*awkward))


@pytest.mark.parametrize("column", ["$a$ & <b>", "_kind", "day"])
def test_names_appear_as_typed_for_every_kind_of_column(awkward, column):
    model, x, y = awkward
    assert {column, "predicted $price$"} <= set(assert_readable(gn.plot.effect(model, x, column)))
    other = "day" if column != "day" else "_kind"
    svg = as_svg(partial(gn.plot.surface, model, x, y, (column, other)), (6, 5)).svg
    assert f">{column.replace('&', '&amp;').replace('<b>', '&lt;b&gt;')}</text>" in svg
    assert ">$price$ (dots are true)</text>" in svg


def test_long_names_are_whole_in_every_picture():
    random = np.random.default_rng(0)
    names = [f"avg_monthly_spend_{what}_last_12m" for what in ("grocery", "travel")]
    question = "How satisfied were you with the {} of the staff who handled your most recent request for support?"
    names += [question.format(what) for what in ("speed", "manners")]
    answers = [f"I would {how} recommend this to a friend or a colleague" for how in ("never", "perhaps", "surely")]
    x = pl.DataFrame(random.normal(size=(150, 3)), names[:3]).with_columns(pl.Series(names[3], answers * 50))
    y = pl.Series(question.format("skill"), random.choice(answers, 150))
    model = gn.Classifier(hidden=4, epochs=2, random_state=0).fit(x, y)
    for ax, wanted in [
        (gn.plot.importance(model, x), names), (gn.plot.explanation(model, x), names), (gn.plot.network(model), names),
        (gn.plot.effect(model, x, names[2]), [names[2], *answers]),
        (gn.plot.effect(model, x, names[3]), [names[3], *answers]),
        (gn.plot.surface(model, x, y, names[2:]), names[2:] + answers),
        (gn.plot.surface(model, x, y, names[:1:-1]), names[2:] + answers),
        (gn.plot.confusion(model, x, y), answers), (gn.plot.recall(model, x, y), answers),
        (gn.plot.roc(model, x, y), answers),
    ]:  # fmt: skip
        drawn = "".join("".join(assert_readable(ax)).split())
        assert [name for name in wanted if name.replace(" ", "") not in drawn] == []


def test_an_explanations_bars_are_its_pushes(awkward):
    found = gn.explain(awkward[0], awkward[1], 3)
    ax = gn.plot.explanation(found)
    assert [bar.get_width() for bar in ax.patches] == list(found.contributions.values())
    assert_readable(ax)


def test_the_curves_are_the_history_and_the_kept_epoch_is_marked(iris):
    net, history, *_ = iris
    ax = Figure().subplots()
    assert gn.plot.losses(history, ax=ax) is ax
    training, validation, kept = (line.get_xydata() for line in ax.lines)
    assert (training[:, 1].tolist(), validation[:, 1].tolist()) == (history.train_loss, history.validation_loss)
    assert kept.tolist() == [[np.argmin(history.validation_loss) + 1, min(history.validation_loss)]]
    for name, measure, place in [
        ("activations", "activation", 2),
        ("gradients", "gradient", 1),
        ("dead_units", "dead", 2),
    ]:
        ax = getattr(gn.plot, name)(net, history)
        assert ax.lines[0].get_ydata().tolist() == [entry[measure][place] for entry in history.statistics]
        assert_readable(ax)


def test_thirty_classes_and_three_hundred_columns_are_summarised():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(900, 300)), np.arange(900) % 30
    net = gn.Network([gn.Dense(40), gn.ReLU(), gn.Dense(30)], gn.SoftmaxCrossEntropy())
    classes = [f"a long class name {number}" for number in range(30)]
    for name, says in [
        ("network", "heat map"), ("confusion", "900 rows"), ("roc", "weakest of 30"), ("importance", "15 of 300"),
        ("separation", "24 other classes"),
    ]:  # fmt: skip
        assert says in " ".join(assert_readable(getattr(gn.plot, name)(net, x, y, classes=classes)))


def test_many_rows_are_sampled_and_that_is_said():
    x = np.random.default_rng(0).normal(size=(1_000_000, 2))
    net = gn.Network([gn.Dense(1)], gn.BinaryCrossEntropy())
    assert "a sample of 600 of 1,000,000 rows" in assert_readable(gn.plot.surface(net, x, x[:, 0] > 0))


def test_korean_needs_no_font_in_an_svg_and_the_users_settings_stay(iris, recwarn):
    net, _, x, y = iris
    before = dict(matplotlib.rcParams)
    assert (
        ">부채붓꽃</text>" in as_svg(partial(gn.plot.confusion, net, x, y, classes=["부채붓꽃", "b", "c"]), (5, 4)).svg
    )
    assert not recwarn and dict(matplotlib.rcParams) == before


def test_a_dollar_is_no_formula_on_the_users_own_axes(iris):
    net, _, x, y = iris
    ax = gn.plot.surface(net, x, y, (0, 1), names=["$\\oops$", "b", "c", "d"], ax=Figure().subplots())
    ax = gn.plot.confusion(net, x, y, classes=["$\\oops$", "b", "c"], ax=ax.figure.add_subplot())
    ax.figure.savefig(io.BytesIO())
    assert ax.get_yticklabels()[0].get_text() == "$\\oops$"


def test_mistakes_are_explained(iris, awkward):
    net, _, x, y = iris
    for call, words in [
        (lambda: gn.plot.losses(net), "History"),
        (lambda: gn.plot.activations(net, x), r"History.*histograms\(net, x\)"),
        (lambda: gn.plot.accuracy(gn.History([1.0])), "validation="),
        (lambda: gn.plot.weights(net, (8, 8)), "the 4 inputs"),
        (lambda: gn.plot.mistakes(net, x, y[:5]), "150 rows"),
        (lambda: gn.plot.gradients(awkward[0]), "record=True"),
        (lambda: gn.plot.confusion(*awkward), "predicts numbers"),
        (lambda: gn.plot.confusion(net, x), "give x and y"),
        (lambda: gn.plot.confusion(net, x, y[:5]), "150 rows"),
        (lambda: gn.plot.surface(net, x, y, ("x0", "petal")), "no column 'petal'"),
        (lambda: gn.plot.slope(net, x, y, "1.weight", (9, 9)), "no entry"),
        (lambda: gn.plot.network(gn.Classifier()), "Was fit called"),
    ]:
        with pytest.raises(gn.InputError, match=words):
            call()


def test_drawing_a_network_imports_nothing_heavy():
    code = """
import sys, glassnet as gn
from matplotlib.figure import Figure
net, x, y = gn.Network([gn.Dense(2)], gn.SoftmaxCrossEntropy()), [[0, 1], [1, 0]], [0, 1]
gn.plot.losses(net.fit(x, y), ax=Figure().subplots())
gn.plot.roc(net, x, y, ax=Figure().subplots())
print([name for name in ("matplotlib.pyplot", "polars", "sklearn") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


class Softsign(gn.Layer):
    def forward(self, x):
        return x / (1 + abs(x))

    def backward(self, x, dy):
        return dy / (1 + abs(x)) ** 2


class Affine(gn.Layer):
    """Its matrix is (outputs, inputs), as in PyTorch."""

    def __init__(self, width):
        self.width = width

    def start(self, inputs, rng):
        return {"W": rng.standard_normal((self.width, inputs)) / inputs**0.5}

    def forward(self, x, W):
        return x @ W.T

    def backward(self, x, dy, W):
        return dy @ W

    def gradients(self, x, dy, W):
        return {"W": dy.T @ x}


class Halves(gn.Layer):
    def forward(self, x):
        return x[:, ::2] + x[:, 1::2]

    def backward(self, x, dy):
        return dy.repeat(2, axis=1)


UNUSUAL = {
    "Softsign": [gn.Dense(8), Softsign(), gn.ReLU(), gn.Dense(3)],
    "Affine": [gn.Dense(8), gn.ReLU(), Affine(3)],
    "Halves": [Affine(4), gn.BatchNorm(), Halves(), Affine(3)],
    "Residual": [
        gn.Dense(5),
        gn.Residual([gn.Dense(4), gn.Residual([gn.Dense(4), gn.Tanh()]), gn.Dense(5)]),
        gn.Dense(3),
    ],
    "Embedding": [gn.Embedding(8, 2), gn.Dense(3)],
}


@pytest.mark.parametrize("kind", UNUSUAL)
def test_every_picture_draws_blocks_and_a_users_own_layers(iris, kind):
    x, y = np.floor(iris[2]), iris[3]
    net = gn.Network(UNUSUAL[kind], gn.SoftmaxCrossEntropy())
    history = net.fit(x, y, epochs=3, record=True)
    diagrams = [gn.plot.network(net), gn.plot.network(net, x, y, color="gradient"), gn.plot.flow(net, x, y)]
    for ax in diagrams:
        texts = " ".join(assert_readable(ax))
        assert {"Residual": "+ x"}.get(kind, kind) in texts
        assert "output\n3" in texts
    for ax in [
        gn.plot.histograms(net, x), gn.plot.separation(net, x, y), gn.plot.activations(net, history),
        gn.plot.gradients(net, history),
    ]:  # fmt: skip
        assert kind in " ".join(assert_readable(ax))
    for ax in (gn.plot.slope(net, x, y), gn.plot.dead_units(net, history)):
        assert_readable(ax)


def test_several_runs_each_have_a_name_and_a_colour():
    histories = [
        gn.History([3.0, 2.0 + run], [4.0, 2.5 + run], None, [], [0.1, 0.5], [0.1, run / 5]) for run in range(5)
    ]
    for draw, measure in [(gn.plot.losses, "loss"), (gn.plot.accuracy, "accuracy")]:
        ax = None
        for run, history in enumerate(histories):
            ax = draw(history, ax=ax, label="_last $one$" if run == 4 else None)
        together = draw(dict(zip("abcde", histories, strict=True)))
        for chart, names in [(ax, ["run 1", "run 2", "run 3", "run 4", "_last $one$"]), (together, [*"abcde"])]:
            assert [text.get_text() for text in chart.get_legend().get_texts()] == names
            assert len({line.get_color() for line in chart.lines}) == 5
            expected = [
                getattr(history, f"{kind}_{measure}") for history in histories for kind in ("train", "validation")
            ]
            assert [line.get_ydata().tolist() for line in chart.lines] == expected
            assert_readable(chart)
        ax.clear()
        assert len(draw(histories[0], ax=ax).lines) == 2


def test_histograms_at_the_start_are_what_training_will_see():
    x = np.random.default_rng(0).normal(50, 20, (500, 30))
    layers = [gn.Standardize(), gn.Dense(40, init="normal", deviation=3), gn.Tanh(), gn.Dense(9), gn.BatchNorm()]
    net = gn.Network(layers, gn.MeanSquaredError())
    ax = gn.plot.histograms(net, x)
    hidden = np.tanh((x - x.mean(0)) / x.std(0) @ net.parameters["1.weight"] + net.parameters["1.bias"])
    assert ax.child_axes[0].patches[0].get_data().values.tolist() == np.histogram(hidden, 31, (-1, 1))[0].tolist()
    assert "4: BatchNorm\ndeviation 1" in assert_readable(ax)
    assert not net.measured and not net.arrays()["0.mean"].any()


@pytest.mark.parametrize("first", [gn.Dense(6), Affine(6), Affine(70)], ids=["Dense", "square", "wide"])
def test_each_picture_of_weights_is_one_unit(first):
    net = gn.Network([first, gn.Dense(2)], gn.SoftmaxCrossEntropy(), inputs=6)
    ax = gn.plot.weights(net, shape=(2, 3))
    drawn = [image.get_array().ravel() for image in ax.images]
    np.testing.assert_allclose(drawn, net[:1].predict(np.eye(6)).T[:64])
    assert_readable(ax)


def test_the_gallery_holds_the_mistakes_with_the_surest_first():
    x, y = np.array([[1.0, 0, 0, 0], [0, 2, 0, 0], [0, 0, 5, 0], [0, 0, 0, 1]]), [0, 0, 1, 3]
    net = gn.Network([gn.Scale()], gn.SoftmaxCrossEntropy())
    for answers in (y, np.eye(4)[y]):
        ax = gn.plot.mistakes(net, x, answers, shape=(2, 2), classes="abcd")
        assert [image.get_array().ravel().tolist() for image in ax.images] == x[[2, 1]].tolist()
        assert {"is b\nsaid c\n98% sure", "2 of 4 rows are wrong"} <= set(assert_readable(ax))
    assert "No mistakes" in assert_readable(gn.plot.mistakes(net, x, range(4)))
