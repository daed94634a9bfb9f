"""What a learner takes home: the model file, and a script that repeats the run."""

import copy
import itertools
from typing import Any

import numpy as np

from glassnet.model.fitted import Model
from glassnet.model.scoring import score
from glassnet.model.settings import Settings
from glassnet.nn import component
from glassnet.nn.layers import Standardize
from glassnet.nn.network import Network
from glassnet.playground.run import Run

_STRETCH = 4  # Scores that aim at 0 and 1 lie too close together for any usual temperature.


def as_model(run: Run) -> Model:
    """A copy of the network as it is now, behind the column handling that turns a table's rows into its inputs."""
    data, choices = run.data, run.choices
    history = copy.deepcopy(run.training.history)
    history.validation_loss = history.validation_loss if run.test else []
    settings = Settings(
        choices.hidden, choices.activation, choices.dropout, type(run.training.optimizer).__name__,
        choices.rate, max(run.training.epochs_done, 1), choices.batch_size, choices.weight_decay, members=1,
    )  # fmt: skip
    model = Model(
        data.encoding, data.target, [_behind_encoding(run)], [history], settings, len(data.split.train),
        asked=settings, seed=choices.seed,
    )  # fmt: skip
    if run.one_hot:  # A saved classifier takes the softmax of scores that this loss never meant for one.
        stretched = _STRETCH * run.net.scores(run.train[0])
        model.temperature = data.target.temperature(stretched, data.y[data.split.train]) / _STRETCH
    return model


def scored_model(run: Run) -> Model:
    """`as_model`, with its score on the test rows, and the fingerprint that shows when it is scored on this table."""
    model, problem = as_model(run), run.data.problem
    model.remember(problem)
    if run.test:
        rows, outputs = problem.subset(run.data.split.held_out), model.from_scores(run.net.scores(run.test[0]), run.net)
        model.score = score(model.target, rows, outputs, f"the playground's {len(rows):,} test rows")
    return model


def as_network(run: Run) -> Network:
    """A copy of the network as it is now."""
    return Network.restore(run.net.describe() | {"layers": [*map(component.describe, run.layers)]}, run.net.arrays())


def _behind_encoding(run: Run) -> Network:
    """The network, made to take the encoding's matrix. Plain numbers need a first layer that undoes that encoding."""
    data, layers, arrays = run.data, run.layers, run.net.arrays()
    if data.scaling == "none":
        layers = [Standardize(), *layers]
        arrays = {f"{int(name.split('.')[0]) + 1}.{name.split('.')[1]}": array for name, array in arrays.items()}
    if data.scaling != "columns":
        center, spread = np.array([(column.center, column.spread) for column in data.encoding.number_columns]).T
        arrays["0.mean"] = (arrays.get("0.mean", 0) - center) / spread
        arrays["0.deviation"] = arrays.get("0.deviation", 1) / spread
    return Network.restore(run.net.describe() | {"layers": [*map(component.describe, layers)]}, arrays)


def as_script(run: Run) -> str:
    """Python that trains the same network in the same way, with any changes that were made on the way."""
    data, first = run.data, run.changes[0].choices
    options = f"seed={first.seed}" + (
        f', inputs={run.widths[0]}, dtype="float64"' if run.net.dtype == np.float64 else ""
    )
    lines = ["import numpy as np", "", "import glassnet as gn", data.code]
    if run.one_hot:
        lines.append(f"y = np.eye({len(data.classes)})[y]  # This loss wants a 0 or a 1 for each class.")
    lines += ["", "net = gn.Network(", "    ["]
    lines += [f"        {_typed(layer)}," for layer in first.make_layers(data)]
    lines += ["    ],", f"    loss={_typed(first.make_loss())},", f"    {options},", ")"]
    if first.starts_from_lesson(data):
        lines.append(f'net.parameters["0.weight"] = {data.weights}')
    return "\n".join([*lines, *_training(run), "", *_scoring(run)]) + "\n"


def _scoring(run: Run) -> list[str]:
    sides = '("training", ~test), ("test", test)' if run.test else '("training", ~test)'
    if run.data.classes:
        truth = "y[rows].argmax(axis=1)" if run.one_hot else "y[rows]"
        measure, shown = f"np.mean(net.predict(x[rows]).argmax(axis=1) == {truth})", "accuracy {score:.1%}"
    else:
        measure, shown = "1 - np.mean((net.predict(x[rows]) - y[rows]) ** 2) / np.var(y[rows])", "R squared {score:.3f}"
    return [
        f"for side, rows in [{sides}]:",
        f"    score = {measure}",
        f'    print(f"{{side}} {shown}, loss {{net.loss(x[rows], y[rows]):.5g}}")',
    ]


def _training(run: Run) -> list[str]:
    first = run.changes[0].choices
    start = f"x[~test], y[~test], {_typed(first.make_optimizer())}"
    rest = f"batch_size={first.batch_size}" + (", validation=(x[test], y[test])" if run.test else "")
    steps, done = [], 0
    for (_, before), (batch, after) in itertools.pairwise(run.changes):
        edits = [f"training.set_dropout({after.dropout})"] if after.dropout != before.dropout else []
        if after.make_optimizer() != before.make_optimizer():
            edits.append(f"training.optimizer = {_typed(after.make_optimizer())}")
        if edits:
            steps += ([f"training.advance({batch - done})"] if batch > done else []) + edits
            done = batch
    if not steps and run.batches and run.epochs.is_integer():
        return ["history = net.fit(", f"    {start}, epochs={run.training.epochs_done}, {rest}", ")"]
    if run.batches > done or not steps:
        steps.append(f"training.advance({run.batches - done})")
    return ["training = net.training(", f"    {start}, {rest}", ")  # It advances by a number of batches.", *steps]


def _typed(part: Any) -> str:
    return f"gn.{part.label}" + ("()" if not part.label.endswith(")") else "")
