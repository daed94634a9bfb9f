"""Explains each stage of a walk: a sentence, the formula, and that formula worked out with the real numbers."""
# ruff: noqa: RUF001 (the signs are meant for the page)

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassnet.compute.memory import Array
from glassnet.nn.losses import SoftmaxCrossEntropy
from glassnet.playground.limits import SHOWN_UNITS
from glassnet.playground.steps import notation
from glassnet.playground.steps.probe import Weight
from glassnet.playground.steps.stages import Stage
from glassnet.playground.steps.walk import Walk

_LISTED_TERMS = 8
_CURVE_SAMPLES = 81


@dataclass
class Line:
    """A row of a worked table. Picking it puts its `unit` in focus, or its `weight` under the glass."""

    label: str
    cells: list[Any]
    unit: int | None = None
    weight: Weight | None = None


@dataclass
class Telling:
    text: str
    formula: str
    caption: str
    head: list[str]
    lines: list[Line]
    code: dict[str, str] | None
    total: tuple[str, float] | None = None
    curve: dict[str, Any] | None = None
    remarks: list[str] = field(default_factory=list)


class Teller:
    """Has one method for each kind of stage. `unit` is the one in focus, in the stage's column."""

    def __init__(self, walk: Walk, stage: Stage, unit: int, weight: Weight) -> None:
        self.walk, self.run, self.stage, self.unit, self.weight = walk, walk.run, stage, unit, weight
        self.column, self.place = stage.column, stage.place
        self.layer: Any = [*walk.layers, walk.run.net.loss_function][stage.place]
        self.arrays = walk.run.arrays_of(stage.place)

    def tell(self) -> Telling:
        return getattr(self, self.stage.kind)()

    def inputs(self) -> Telling:
        data, row = self.run.data, self.walk.row
        text, formula = {
            "layer": (
                "Each is standardised, by the training rows' mean and deviation.",
                "x = (value − mean) / deviation",
            ),
            "columns": (
                "Numbers are scaled as the training rows taught, and softly clipped. A category becomes 0s and a 1.",
                notation.SCALING,
            ),
            "none": ("Here they go in just as they are.", "x = value"),
        }[data.scaling]
        columns = [data.encoding.columns[entry.column] for entry in data.encoding.inputs[:SHOWN_UNITS]]
        written = [column.spell(data.cells[column.name][row]) for column in columns]
        return Telling(
            f"The right answer for row {data.row_number(row):,} is {data.answer(row)}, "
            f"but the network is given only its inputs. {text}",
            formula,
            "",
            ["input", "value", "x"],
            self._each_unit(written, self.walk.values[self.run.dense[0]]),
            notation.source(self.layer, "forward") if data.scaling == "layer" else None,
            remarks=["Press Next, or →. At any stage, click a unit to have it worked out, or a line for its gradient."],
        )

    def weighted_sum(self) -> Telling:
        x, weights = self.walk.values[self.place], self.arrays["weight"][:, self.unit]
        lines = self._terms(self.column - 1, x, weights, lambda i: Weight(self.column - 1, i, self.unit))
        if biased := "bias" in self.arrays:
            bias = float(self.arrays["bias"][self.unit])
            lines.append(Line("bias", ["", "", bias], weight=Weight(self.column - 1, -1, self.unit)))
        return Telling(
            "Each unit multiplies every incoming value by a weight, and adds them up"
            + (" with its bias." if biased else "."),
            "z_{j} = Σ_{i} x_{i} w_{ij}" + (" + b_{j}" if biased else ""),
            f"Worked out for {self._name(self.column, self.unit)}",
            ["from", "value x", "× weight w", "="],
            lines,
            notation.source(self.layer, "forward"),
            ("z", self.walk.values[self.place + 1][self.unit]),
        )

    def activation(self) -> Telling:
        return Telling(
            f"{notation.summary(self.layer)} Without such a bend, any number of layers could only draw straight lines.",
            f"a = {notation.forward(self.layer)}",
            "",
            ["", "sum z", "value a"],
            self._each_unit(*self.walk.values[self.place : self.place + 2]),
            notation.source(self.layer, "forward"),
            curve=self._curve(slope=None),
        )

    def dropout(self) -> Telling:
        before, after = self.walk.values[self.place : self.place + 2]
        return Telling(
            f"For this row only, each unit is silenced with a chance of {self.layer.rate:g}. "
            "The others are scaled up, so that predicting needs no correction.",
            f"a ← 0 if dropped, else a / (1 − {self.layer.rate:g})",
            "",
            ["", "value a", "× mask", "="],
            self._each_unit(before, self.walk.masks[self.place], after),
            notation.source(self.layer, "forward"),
        )

    def probabilities(self) -> Telling:
        guess = self._name(self.column, int(self.walk.predictions.argmax()))
        return Telling(
            f"A score can be any number. This turns each into a probability, and the network's guess is {guess}.",
            notation.PREDICTIONS[type(self.layer).__name__],
            "",
            ["class", "score z", "probability p"],
            self._each_unit(self.walk.values[-1], self.walk.predictions),
            notation.source(self.layer, "predict"),
        )

    def loss(self) -> Telling:
        data = self.run.data
        scaled = (
            " The target is standardised for the network." if data.scaling == "columns" and not data.classes else ""
        )
        worked = ""
        if isinstance(self.layer, SoftmaxCrossEntropy):
            worked = f"\n= −log({self.walk.predictions[self.walk.target.argmax()]:.4g}) = {self.walk.loss:.4g}"
        return Telling(
            f"The right answer is {data.answer(self.walk.row)}.{scaled} "
            "The loss is one number for how far the output is from it, and all of training is to make that smaller.",
            f"L = {notation.forward(self.layer)}{worked}",
            "",
            ["", "target t", self._prediction_name],
            self._each_unit(self.walk.target, self.walk.predictions),
            notation.source(self.layer, "forward"),
            ("loss L", self.walk.loss),
        )

    def score_gradients(self) -> Telling:
        return Telling(
            "Now backward. A gradient says how fast the loss would rise if one number rose. "
            "A score with a negative gradient was too low, and one with a positive gradient too high.",
            f"δ_{{j}} = ∂L/∂z_{{j}} = {notation.backward(self.layer)}",
            "",
            ["", self._prediction_name, "target t", "gradient δ"],
            self._each_unit(self.walk.predictions, self.walk.target, self.walk.slopes[-1]),
            notation.source(self.layer, "backward"),
        )

    def weight_gradients(self) -> Telling:
        x, delta = self.walk.values[self.place], self.walk.slopes[self.place + 1][self.unit]
        lines = self._terms(
            self.column - 1, x, np.full(len(x), delta), lambda i: Weight(self.column - 1, i, self.unit), summed=False
        )
        if "bias" in self.arrays:
            lines.append(Line("bias", [1.0, delta, delta], weight=Weight(self.column - 1, -1, self.unit)))
        return Telling(
            "A weight matters as much as the value that went in along it, times the gradient of the unit it feeds.",
            "∂L/∂w_{ij} = x_{i} δ_{j}",
            f"The weights into {self._name(self.column, self.unit)}",
            ["from", "value x", "× gradient δ", "= ∂L/∂w"],
            lines,
            notation.source(self.layer, "gradients"),
        )

    def pass_back(self) -> Telling:
        deltas, weights = self.walk.slopes[self.place + 1], self.arrays["weight"][self.unit]
        return Telling(
            "This is the chain rule. A unit fed every unit after it, so it collects their gradients, "
            "through the same weights that carried its value forward.",
            "∂L/∂a_{i} = Σ_{j} δ_{j} w_{ij}",
            f"Worked out for {self._name(self.column, self.unit)}",
            ["from", "gradient δ", "× weight w", "="],
            self._terms(self.column + 1, deltas, weights, lambda j: Weight(self.column, self.unit, j)),
            notation.source(self.layer, "backward"),
            ("∂L/∂a", self.walk.slopes[self.place][self.unit]),
        )

    def dropout_back(self) -> Telling:
        before, after = self.walk.slopes[self.place + 1], self.walk.slopes[self.place]
        return Telling(
            "A silenced unit had no effect on the loss, so no gradient reaches it. The mask is the forward pass's.",
            f"∂L/∂a ← 0 if dropped, else (∂L/∂a) / (1 − {self.layer.rate:g})",
            "",
            ["", "∂L/∂a", "× mask", "="],
            self._each_unit(before, self.walk.masks[self.place], after),
            notation.source(self.layer, "backward"),
        )

    def activation_back(self) -> Telling:
        z = self.walk.values[self.place][None]
        slopes = self.layer.backward(z, np.ones_like(z), **self.arrays)[0]
        return Telling(
            "Each gradient is multiplied by the curve's slope at that unit's sum. Where the curve is flat, it fades.",
            f"δ = ∂L/∂a · slope\nslope = {notation.backward(self.layer)}",
            "",
            ["", "∂L/∂a", "× slope", "= δ"],
            self._each_unit(self.walk.slopes[self.place + 1], slopes, self.walk.slopes[self.place]),
            notation.source(self.layer, "backward"),
            curve=self._curve(float(slopes[self.unit])),
        )

    def update(self) -> Telling:
        walk, run, choices, weight = self.walk, self.run, self.run.choices, self.weight
        sources = run.net.parameters, walk.update.weights, walk.gradients, walk.batch_trace.parameter_gradients
        (before, after, own, gradient), rows = (weight.value(arrays, run) for arrays in sources), len(walk.batch)
        lines = [Line("this row's gradient", ["", "", own])] if rows > 1 or not walk.in_batch else []
        lines.append(Line(f"g, the mean of {rows:,} rows" if rows > 1 else "gradient g", ["", "", gradient]))
        if choices.optimizer != "SGD":
            for name, (old, new) in walk.update.memory.items():
                lines.append(Line(name, [weight.value(old, run), "→", weight.value(new, run)]))
        lines.append(Line("w", [before, "→", after]))

        remarks = [f"This row's loss will go from {walk.loss:.4g} to {walk.loss_after_update:.4g}."]
        if not walk.in_batch:
            why = "a test row" if run.data.test[walk.row] else "not in the next batch"
            remarks.append(f"It is {why}, so its own gradient has no part in this update.")
        elif walk.loss_after_update > walk.loss and rows > 1:
            remarks.append("It can rise: the step serves the whole batch, not one row.")
        source = "The bias of" if weight.source < 0 else f"The weight from {self._name(weight.layer, weight.source)} to"
        return Telling(
            f"{choices.optimizer} moves each weight against its gradient g, the mean over the batch's rows. "
            f"The rate is {choices.rate:g}, and this is update t\u00a0=\u00a0{walk.update.number:,}.",
            notation.update(choices.optimizer, choices.weight_decay),
            f"{source} {self._name(weight.layer + 1, weight.unit)}",
            [""] * 4,
            lines,
            notation.source(run.training.optimizer, "update"),
            ("change", after - before),
            remarks=remarks,
        )

    @property
    def _prediction_name(self) -> str:
        return "probability p" if type(self.layer).__name__ in notation.PREDICTIONS else "output z"

    def _name(self, column: int, unit: int) -> str:
        if column == 0:
            return self.run.data.input_names[unit]
        return self.run.data.output_names[unit] if column == len(self.run.dense) else f"unit {column}.{unit + 1}"

    def _each_unit(self, *columns: Sequence[Any] | Array) -> list[Line]:
        units = range(min(len(cells) for cells in columns))
        return [Line(self._name(self.column, unit), [cells[unit] for cells in columns], unit=unit) for unit in units]

    def _terms(self, column: int, left: Array, right: Array, weight_of: Any, summed: bool = True) -> list[Line]:
        """A product for each unit of a column. Of many, the largest are listed, and the rest are summed up."""
        products = left * right
        chosen = np.array([weight_of(unit) == self.weight for unit in range(len(products))])
        listed = np.sort(np.lexsort((-np.abs(products), ~chosen))[:_LISTED_TERMS]).tolist()
        lines = [Line(self._name(column, i), [left[i], right[i], products[i]], weight=weight_of(i)) for i in listed]
        if others := len(products) - len(listed):
            rest = np.delete(products, listed).sum() if summed else ""
            lines.append(Line(f"{others:,} more", ["", "", rest]))
        return lines

    def _curve(self, slope: float | None) -> dict[str, Any]:
        """The activation's curve, with the place of the unit in focus."""
        z, a = (values[self.unit] for values in self.walk.values[self.place : self.place + 2])
        along = np.linspace(-1, 1, _CURVE_SAMPLES) * max(3, 1.25 * abs(z))
        heights = self.layer.forward(np.outer(along, np.ones(self.run.widths[self.column])), **self.arrays)
        return {"along": along, "heights": heights[:, self.unit], "x": z, "y": a, "slope": slope}
