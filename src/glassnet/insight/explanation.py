"""How much each column pushed one prediction away from the average prediction: its Shapley value.

Start from another row, and give it this row's cells one column at a time, in a random order. What the prediction
moves by at each step is put down to that column, and the steps are averaged over many rows and orders.
"""

import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassnet.errors import InputError
from glassnet.insight.sampling import sample_rows
from glassnet.insight.subject import Subject, Variable, fitted, network_subject, row_subject
from glassnet.nn.engine.examples import as_inputs
from glassnet.nn.network import Network
from glassnet.printing import html_table, listed, text_table

FEWEST_TO_AVERAGE = 20
_PREDICTIONS = 100_000
_MOST_WALKS = 2_000
_CELLS_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Explanation:
    """The `contributions`, largest first, sum to `value - average`."""

    prediction: Any
    explained: str
    """What `value` is: a class's probability, or the target."""
    value: float
    average: float
    average_of: str
    contributions: dict[str, float]
    cells: dict[str, str]
    """The row's cells, as text."""
    words: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each column of free text: how much higher `value` is with each word than without it, largest first."""

    def largest(self, most: int) -> list[tuple[str, str, float]]:
        """Each column's name, cell and push. Past `most` lines, the rest are summed in the last."""
        lines = [(name, self.cells[name], push) for name, push in self.contributions.items() if name in self.cells]
        if len(lines) <= most:
            return lines
        rest = lines[most - 1 :]
        return [*lines[: most - 1], (f"{len(rest):,} other columns", "", sum(push for *_, push in rest))]

    def spell(self, value: float, signed: bool = False) -> str:
        """A value or a push, to as many decimals as suit the largest push."""
        largest = max(map(abs, self.contributions.values()), default=0) or 1
        if not 1e-6 < largest < 1e12:
            return format(value, "+.3g" if signed else ".4g")
        return format(value, f"{'+' if signed else ''}z,.{max(2 - int(np.floor(np.log10(largest))), 0)}f")

    @property
    def on_words(self) -> list[str]:
        """A sentence for each column of free text."""
        sentences = []
        for name, pushes in self.words.items():
            if largest := [f'"{word}" ({self.spell(push, signed=True)})' for word, push in pushes.items()][:5]:
                sentences.append(f'In "{name}", the words that matter most are {listed(largest, 5)}.')
        return sentences

    @property
    def headline(self) -> str:
        return (
            f"The {self.explained} is {self.spell(self.value)} for this row, "
            f"against {self.spell(self.average)} on average for {self.average_of}."
        )

    def _rows(self) -> list[list[str]]:
        pushes = [[name, cell, self.spell(push, signed=True)] for name, cell, push in self.largest(20)]
        return [["column", "cell", "push"], *pushes]

    def __repr__(self) -> str:
        return text_table(self.headline, self._rows(), self.on_words)

    def _repr_html_(self) -> str:
        return html_table(self.headline, self._rows(), self.on_words)


def explain(
    model: Any, x: Any, row: int = 0, *, label: Any = None, background: Any = None, **naming: Any
) -> Explanation:
    """Explain the prediction for `x[row]`, counted from 0. `model` is a fitted estimator or a Network.

    For classes, this is the probability of the predicted class, or of `label`. With several targets, `label` is the
    target's position. The average is over `background`, or else over `x`; if `x` has under 20 rows, a fitted model
    makes up rows like its training rows.
    """
    own = row_subject(model, x, None, row, **naming)
    if isinstance(model, Network):
        rows = as_inputs(x if background is None else background, model.inputs)
        others, average_of = network_subject(model, rows), f"{len(rows):,} rows"
        means, ignored = others.predict(rows).mean(axis=0) if len(rows) else None, []
    else:
        others, means, average_of = _average_of_table(fitted(model), x, background)
        ignored = list(fitted(model).encoding.ignored)
    if means is None:
        raise InputError("The background has no rows to average.")

    outputs = own.outputs[0]
    if own.classes:
        best = int(outputs.argmax())
        output = best if label is None else own.class_number(label)
        explained = f'probability of "{own.classes[output]}"'
        prediction = own.classes[best] if isinstance(model, Network) else fitted(model).target.labels[best]
    else:
        if label not in (None, *range(len(outputs))):
            raise InputError(f"This model predicts {len(outputs)} number(s), so it has no class {label!r} to explain.")
        output = label or 0
        explained, prediction = f'predicted "{own.target}"', float(outputs[output])

    pushes = _shapley(others, own.matrix[0], output, outputs[output] - means[output])
    ranked = sorted(zip(own.variables, pushes.tolist(), strict=True), key=lambda pair: -abs(pair[1]))
    cells = {name: _cell(column) for name, column in own.variables.items()}
    words = {name: _words(own, column, output) for name, column in own.variables.items() if column.axis == "words"}
    contributions = dict(ranked) | dict.fromkeys(ignored, 0.0)
    return Explanation(
        prediction, explained, float(outputs[output]), float(means[output]), average_of, contributions, cells, words
    )


def _cell(variable: Variable) -> str:
    if variable.axis != "words":
        return variable.spell(variable.values[0])
    return textwrap.shorten(variable.texts[0], 200, placeholder="...") or "(empty)"


def _words(own: Subject, variable: Variable, output: int) -> dict[str, float]:
    from glassnet.insight.word_effects import word_effects

    return {each.word: each.push for each in word_effects(own, variable, output)[:20]}


def _average_of_table(model: Any, x: Any, background: Any) -> tuple[Subject, np.ndarray | None, str]:
    from collections import Counter

    from glassnet.data.table import as_table
    from glassnet.insight.tabular import made_up_rows, model_subject

    rows = as_table(x if background is None else background)
    average_of = f"{len(rows):,} rows"
    if background is None and len(rows) < FEWEST_TO_AVERAGE:
        rows, average_of = made_up_rows(model.encoding, 200), "rows made up to resemble the training rows"
    means = model.outputs(rows, Counter()).mean(axis=0) if len(rows) else None
    return model_subject(model, rows), means, average_of


def _shapley(others: Subject, own: np.ndarray, output: int, total: float) -> np.ndarray:
    """Each variable's push. They sum to `total`."""
    count, width = len(others.variables), len(own)
    if not count:
        return np.zeros(0)
    owner = np.empty(width, dtype=np.intp)
    for number, variable in enumerate(others.variables.values()):
        owner[variable.places] = number

    # Each order is also walked backwards, which makes the shares of two columns that act together exact.
    pairs = int(np.clip(_PREDICTIONS // (2 * count), 4, _MOST_WALKS))
    rows = sample_rows(len(others.matrix), pairs)
    rows = np.tile(rows, pairs // len(rows))
    turns = np.random.default_rng(0).permuted(np.tile(np.arange(count), (len(rows), 1)), axis=1)
    rows, turns = np.tile(rows, 2), np.vstack([turns, count - 1 - turns])

    said = np.empty(len(rows) * (count + 1))
    at_once = max(_CELLS_AT_ONCE // width, 1)
    for start in range(0, len(said), at_once):
        walk, step = np.divmod(np.arange(start, min(start + at_once, len(said))), count + 1)
        mixed = np.where((turns[walk] < step[:, None])[:, owner], own, others.matrix[rows[walk]])
        said[start : start + at_once] = others.predict(mixed)[:, output]
    steps = np.take_along_axis(np.diff(said.reshape(len(rows), -1), axis=1), turns, axis=1)

    # Rows that were not walked from leave a small remainder. It goes to the columns whose pushes are least sure.
    pushes, doubt = steps.mean(axis=0), (steps / (np.abs(steps).max() or 1)).var(axis=0)
    return pushes + (total - pushes.sum()) * (doubt / doubt.sum() if doubt.any() else 1 / count)
