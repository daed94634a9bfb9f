"""Explains each stage of a walk: a sentence, the formula, and that formula worked out with the real numbers."""
# ruff: noqa: RUF001 (the signs are meant for the page)

from typing import Any

import numpy as np

from glassnet.nn.losses import SoftmaxCrossEntropy
from glassnet.playground.steps import notation
from glassnet.playground.steps.derivations import derivation
from glassnet.playground.steps.norm_teller import NormTeller
from glassnet.playground.steps.probe import ABOUT_ZERO, Weight
from glassnet.playground.steps.telling import Line, Telling

_CURVE_SAMPLES = 81
_LISTED_INPUTS = 64


class Teller(NormTeller):
    """Has one method for each kind of stage."""

    def tell(self) -> Telling:
        return getattr(self, self.stage.kind)()

    def inputs(self) -> Telling:
        data, row, x = self.run.data, self.walk.row, self.walk.values[self.run.dense[0]]
        text, formula, numbers = derivation(self.run, row, self.unit)
        columns = [data.encoding.columns[entry.column] for entry in data.encoding.inputs[:_LISTED_INPUTS]]
        table = {"value": [column.spell(data.cells[column.name][row]) for column in columns]}
        if data.scaling == "layer":
            table |= {name: self.arrays[name].tolist() for name in ("mean", "deviation")}
        given = ", ".join(f"{name} = {number:.12g}" for name, number in numbers.items())
        return Telling(
            f"The right answer for row {data.row_number(row):,} is {data.answer(row)}, "
            f"but the network is given only its inputs. {text}",
            formula,
            f"For {self._name(0, self.unit)}: {given}" if given and data.scaling == "columns" else "",
            ["input", *table, "x"],
            self._each_unit(*table.values(), x),
            notation.source(self.layer, "forward") if data.scaling == "layer" else None,
            remarks=["Press Next, or →. At any stage, click a unit to have it worked out, or a line for its gradient."],
            picture=(127 * x).astype(np.int8) if data.picture_side else None,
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
            right = self.walk.target.argmax()
            rest, loss = np.delete(self.walk.predictions, right).sum(), self.walk.loss
            chance = f"1 − {rest:.4g}" if rest < 0.01 else f"{self.walk.predictions[right]:.4g}"
            worked = f"\n= −log({chance}) " + (f"= {loss:.4g}" if loss >= ABOUT_ZERO else "≈ 0")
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
        text = "A weight matters as much as the value that went in along it, times the gradient of the unit it feeds."
        formula, head = "∂L/∂w_{ij} = x_{i} δ_{j}", ["from", "value x", "× gradient δ", "= ∂L/∂w"]
        if self.walk.mixed and self.column < len(self.run.dense):
            text += " It also acted on the batch's other rows, and they on this one through the mean and the variance."
            formula, head = f"{formula} + Σ_{{other rows}} x_{{i}} δ_{{j}}", ["from", "x", "× δ", "+ others", head[-1]]
            for line in lines:
                whole = line.weight.value(self.walk.gradients, self.run) if line.weight else None
                line.cells[2:] = ["", ""] if whole is None else [whole - line.cells[2], whole]
        return Telling(
            text,
            formula,
            f"The weights into {self._name(self.column, self.unit)}",
            head,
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

        remarks = [f"This row's loss will go from {_small(walk.loss)} to {_small(walk.after_update.loss())}."]
        if walk.in_batch and rows == 1 and abs(own - gradient) > max(ABOUT_ZERO, 1e-3 * abs(own)):
            remarks.append("Training works in float32, which has rounded this small gradient.")
        if not walk.in_batch:
            why = "a test row" if run.data.test[walk.row] else "not in the next batch"
            remarks.append(f"It is {why}, so its own gradient has no part in this update.")
        elif walk.after_update.loss() > walk.loss and rows > 1:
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

    def outcome(self) -> Telling:
        """Told before the update, to be shown after it."""
        walk, after = self.walk, self.walk.after_update
        predictions = self.layer.predict(after.values()[-1][[after.at]])[0]
        held = " Its dropout and its batch are as they were, so only the weights differ."
        return Telling(
            f"Every weight has moved once. Here is row {self.run.data.row_number(walk.row):,} again, "
            f"whose right answer is {self.run.data.answer(walk.row)}.{held if walk.masks or walk.mixed else ''}",
            f"L: {_small(walk.loss)} → {_small(after.loss())}",
            f"Each {self._prediction_name}",
            ["", "target t", "before", "after"],
            self._each_unit(walk.target, walk.predictions, predictions),
            None,
            ("loss L", after.loss()),
        )

    @property
    def _prediction_name(self) -> str:
        return "probability p" if type(self.layer).__name__ in notation.PREDICTIONS else "output z"

    def _curve(self, slope: float | None) -> dict[str, Any]:
        """The activation's curve, with the place of the unit in focus."""
        z, a = (values[self.unit] for values in self.walk.values[self.place : self.place + 2])
        along = np.linspace(-1, 1, _CURVE_SAMPLES) * max(3, 1.25 * abs(z))
        heights = self.layer.forward(np.outer(along, np.ones(self.run.widths[self.column])), **self.arrays)
        return {"along": along, "heights": heights[:, self.unit], "x": z, "y": a, "slope": slope}


def _small(loss: float) -> str:
    return f"{loss:.4g}" if loss >= ABOUT_ZERO else "about 0"
