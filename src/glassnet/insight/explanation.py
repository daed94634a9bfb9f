"""How much each column pushed one prediction away from the average prediction: its Shapley value.

Start from another row, and give it this row's cells one column at a time, in a random order. What the prediction
moves by at each step is put down to that column, and the steps are averaged over many rows and orders.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from glassnet.errors import InputError
from glassnet.insight.sampling import sample_rows
from glassnet.insight.subject import Subject, Variable, fitted, network_subject, row_subject
from glassnet.nn.engine.examples import as_inputs
from glassnet.nn.network import Network
from glassnet.printing import html_table, listed, text_table

if TYPE_CHECKING:
    from glassnet.data.encoding import Encoding
    from glassnet.data.table import Table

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
        return spell_push(value, max(map(abs, self.contributions.values()), default=0), signed)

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


def spell_push(value: float, largest: float, signed: bool) -> str:
    """A value or a push, to as many decimals as suit the largest push."""
    largest = largest or 1
    if not 1e-6 < largest < 1e12:
        return format(value, "+.3g" if signed else ".4g")
    return format(value, f"{'+' if signed else ''}z,.{max(2 - math.floor(math.log10(largest)), 0)}f")


def explain(
    model: Any, x: Any, row: int = 0, *, label: Any = None, background: Any = None, **naming: Any
) -> Explanation:
    """Explain the prediction for `x[row]`, counted from 0. `model` is a fitted estimator or a Network.

    A fitted model compares the row with rows made up to resemble its training rows, so the other rows of `x` play no
    part. Of two classes it explains the positive one, and of more the predicted one. A Network remembers no rows, so it
    compares with all of `x`, and explains the predicted class.

    `background` gives other rows to compare with. `label` is another class, or the position of one of several targets.
    """
    if not isinstance(model, Network):
        x = fitted(model).encoding.settle(x)[0]
    own = row_subject(model, x, None, row, **naming)
    if isinstance(model, Network):
        others, means, average_of = _average_of_inputs(model, x if background is None else background)
        cells, ignored = {name: each.spell(each.values[0]) for name, each in own.variables.items()}, []
    else:
        others, means, average_of = _average_of_table(fitted(model), background)
        cells, ignored = _cells_of_row(fitted(model).encoding, x, row), list(fitted(model).encoding.ignored)
    if means is None:
        raise InputError("The background has no rows to average.")

    outputs, output = own.outputs[0], explained_output(own, label, positive=not isinstance(model, Network))
    best = int(outputs.argmax())
    output = best if output is None else output
    if own.classes:
        explained = f'probability of "{own.classes[output]}"'
        prediction = own.classes[best] if isinstance(model, Network) else fitted(model).target.labels[best]
    else:
        explained, prediction = f'predicted "{own.target}"', float(outputs[output])

    walks = _random_walks if isinstance(model, Network) or background is not None else _even_walks
    pushes = _shapley(own, others, walks, output, outputs[output] - means[output])
    ranked = sorted(zip(own.variables, pushes.tolist(), strict=True), key=lambda pair: -abs(pair[1]))
    words = {name: _words(own, column, output) for name, column in own.variables.items() if column.axis == "words"}
    contributions = dict(ranked) | dict.fromkeys(ignored, 0.0)
    return Explanation(
        prediction, explained, float(outputs[output]), float(means[output]), average_of, contributions, cells, words
    )


def explained_output(subject: Subject, label: Any, *, positive: bool) -> int | None:
    """Which output to explain. None stands for the predicted class; of two, `positive` asks for that one instead."""
    if not subject.classes:
        count = subject.networks[0].widths[-1]
        if label not in (None, *range(count)):
            raise InputError(f"This model predicts {count} number(s), so it has no class {label!r} to explain.")
        return int(label or 0)
    if label is not None:
        return subject.class_number(label)
    return subject.positive if positive and len(subject.classes) == 2 else None


def spelled_cells(encoding: "Encoding", table: "Table", name: str, rows: np.ndarray, longest: int) -> list[str]:
    """Some cells of one column of a settled table, each as one line of text."""
    from glassnet.data.kinds.text_column import as_texts

    column, cells = encoding.columns[name], table.cells(encoding.locate(table)[name])[rows]
    if column.holds != "text":
        return [column.spell(value) for value in column.read(cells, encoding.conventions).tolist()]
    lines = (" ".join(text.split()) or "(empty)" for text in as_texts(cells))
    return [line if len(line) <= longest else f"{line[: longest - 3]}..." for line in lines]


def _cells_of_row(encoding: "Encoding", table: "Table", row: int) -> dict[str, str]:
    return {name: spelled_cells(encoding, table, name, np.array([row]), 200)[0] for name in encoding.columns}


def _words(own: Subject, variable: Variable, output: int) -> dict[str, float]:
    from glassnet.insight.word_effects import word_effects

    return {each.word: each.push for each in word_effects(own, variable, output)[:20]}


def _average_of_inputs(network: Network, x: Any) -> tuple[np.ndarray, np.ndarray | None, str]:
    """The rows to walk from, the mean outputs, and words for what they are the mean of."""
    others = network_subject(network, rows := as_inputs(x, network.inputs))
    return others.matrix, others.predict(rows).mean(axis=0) if len(rows) else None, f"{len(rows):,} rows"


def _average_of_table(model: Any, background: Any) -> tuple[np.ndarray, np.ndarray | None, str]:
    from glassnet.data.table import as_table
    from glassnet.insight.reference import AVERAGE_OF, reference_rows
    from glassnet.insight.tabular import model_subject

    if background is None:
        matrix = reference_rows(model.encoding)
        return matrix, model.outputs_encoded(matrix).mean(axis=0), AVERAGE_OF
    rows = as_table(background)
    means = model.outputs(rows, Counter()).mean(axis=0) if len(rows) else None
    return model_subject(model, rows).matrix, means, f"{len(rows):,} rows"


def owners(places: Sequence[np.ndarray]) -> np.ndarray:
    """For each input, the number of the column that it comes from, given each column's places among the inputs."""
    owner = np.empty(sum(map(len, places)), dtype=np.intp)
    for number, own in enumerate(places):
        owner[own] = number
    return owner


def share_out(pushes: np.ndarray, total: Any, doubt: np.ndarray) -> np.ndarray:
    """Sampling leaves the pushes a little short of their total. The rest goes to the columns that are least sure."""
    doubt = np.where(doubt.any(axis=-1, keepdims=True), doubt, 1)
    return pushes + (total - pushes.sum(axis=-1))[..., None] * (doubt / doubt.sum(axis=-1, keepdims=True))


def _random_walks(rows: int, columns: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The row that each walk starts from, and each column's turn in it."""
    starts = sample_rows(rows, most)
    starts = np.tile(starts, most // len(starts))
    return starts, np.random.default_rng(0).permuted(np.tile(np.arange(columns), (len(starts), 1)), axis=1)


def _even_walks(rows: int, columns: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The same for the reference rows, whose first 8, 16, 32 and so on are spread more evenly than by chance."""
    from glassnet.insight.reference import reference_turns

    count = min(2 ** math.ceil(math.log2(most)), rows)
    return np.arange(count), reference_turns(columns)[:count]


def _shapley(subject: Subject, others: np.ndarray, walks: Callable[..., Any], output: int, total: float) -> np.ndarray:
    """Each variable's push. They sum to `total`."""
    own, count = subject.matrix[0], len(subject.variables)
    if not count:
        return np.zeros(0)
    owner = owners([variable.places for variable in subject.variables.values()])

    # Each order is also walked backwards, which makes the shares of two columns that act together exact.
    rows, turns = walks(len(others), count, int(np.clip(_PREDICTIONS // (2 * count), 4, _MOST_WALKS)))
    rows, turns = np.tile(rows, 2), np.vstack([turns, count - 1 - turns])

    said = np.empty(len(rows) * (count + 1))
    at_once = max(_CELLS_AT_ONCE // len(own), 1)
    for start in range(0, len(said), at_once):
        walk, step = np.divmod(np.arange(start, min(start + at_once, len(said))), count + 1)
        mixed = np.where((turns[walk] < step[:, None])[:, owner], own, others[rows[walk]])
        said[start : start + at_once] = subject.predict(mixed)[:, output]
    steps = np.take_along_axis(np.diff(said.reshape(len(rows), -1), axis=1), turns, axis=1)
    return share_out(steps.mean(axis=0), total, (steps / (np.abs(steps).max() or 1)).var(axis=0))
