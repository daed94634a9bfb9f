"""Explains batch normalisation's stages, for the unit in focus."""
# ruff: noqa: RUF001 (the signs are meant for the page)

from functools import cached_property

import numpy as np

from glassnet.compute.memory import Array
from glassnet.playground.steps import notation
from glassnet.playground.steps.telling import LISTED_TERMS, AtStage, Line, Telling


class NormTeller(AtStage):
    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        """Each unit's mean and variance: the batch's in training, or else the running ones."""
        sums = self.walk.batch_values[self.place]
        return (
            (sums.mean(axis=0), sums.var(axis=0)) if self.walk.mixed else (self.arrays["mean"], self.arrays["variance"])
        )

    @cached_property
    def _deviation(self) -> Array:
        return np.sqrt(self._moments[1] + self.layer.epsilon)

    @cached_property
    def _standard(self) -> Array:
        return (self.walk.batch_values[self.place] - self._moments[0]) / self._deviation

    def batch_statistics(self) -> Telling:
        mean, variance = self._moments
        if not self.walk.mixed:
            return Telling(
                "This row is not in the next batch, so it is treated as in predicting: "
                "each unit's mean and variance are running averages of the earlier batches' own.",
                f"after each batch:\nμ ← μ + {self.layer.momentum:g} (the batch's μ − μ)",
                "",
                ["", "mean μ", "variance v"],
                self._each_unit(mean, variance),
                notation.source(self.layer, "remember"),
            )
        sums, rows = self.walk.batch_values[self.place][:, self.unit], len(self.walk.rows)
        lines = self._each_row(sums, (sums - mean[self.unit]) ** 2)
        return Telling(
            "Batch norm looks at the whole batch at once. It takes the mean and variance of each unit's sums.",
            "μ = mean of z\nv = mean of (z − μ)^{2}",
            f"Worked out for {self._name(self.column, self.unit)}",
            ["", "sum z", "(z − μ)²"],
            [*lines, Line(f"÷ {rows:,} rows: μ, v", [mean[self.unit], variance[self.unit]])],
            notation.source(self.layer, "_normalise"),
        )

    def normalise(self) -> Telling:
        before, after = self.walk.values[self.place : self.place + 2]
        return Telling(
            "Each sum is brought to mean 0 and deviation 1, where the activation is not flat. "
            "A learned gain and bias can then move it again.",
            f"σ = √(v + {self.layer.epsilon:.5f})\nn = (z − μ) / σ\nz ← gain · n + bias",
            "",
            ["", "z", "μ", "σ", "gain", "bias", "new z"],
            self._each_unit(before, self._moments[0], self._deviation, self.arrays["gain"], self.arrays["bias"], after),
            notation.source(self.layer, "forward"),
        )

    def norm_gradients(self) -> Telling:
        delta, standard = self.walk.batch_slopes[self.place + 1][:, self.unit], self._standard[:, self.unit]
        gain, bias = (self.walk.gradients[f"{self.place}.{name}"][self.unit] for name in ("gain", "bias"))
        return Telling(
            "The gain and the bias are learned like any weight. Each collects a gradient from every row that has one.",
            "∂L/∂bias = Σ_{rows} δ\n∂L/∂gain = Σ_{rows} δ n",
            f"Worked out for {self._name(self.column, self.unit)}",
            ["", "δ", "n", "δ n"],
            [*self._each_row(delta, standard, delta * standard), Line("∂L/∂bias", [bias, "", ""])],
            notation.source(self.layer, "gradients"),
            ("∂L/∂gain", gain),
        )

    def norm_back(self) -> Telling:
        deltas, at = self.walk.batch_slopes[self.place + 1], self.walk.exact.at
        text, formula = "The running mean and variance are fixed numbers, so the gradient is only scaled.", "δ"
        table = {"δ": deltas[at]}
        if self.walk.mixed:
            text = (
                "This row's sum also moved the batch's mean and variance, so those two ways are taken off its gradient."
            )
            formula = "(δ − mean of δ − n · mean of δ n)"
            table |= {"mean δ": deltas.mean(axis=0), "n": self._standard[at]}
            table |= {"mean δn": (deltas * self._standard).mean(axis=0)}
        table |= {"gain / σ": self.arrays["gain"] / self._deviation, "new δ": self.walk.slopes[self.place]}
        return Telling(
            text,
            f"δ ← {formula} · gain / σ",
            "",
            ["", *table],
            self._each_unit(*table.values()),
            notation.source(self.layer, "backward"),
        )

    def _each_row(self, *columns: Array) -> list[Line]:
        """This row first. Of a large batch, the rest are summed up."""
        walk = self.walk
        order = sorted(range(len(walk.rows)), key=lambda at: at != walk.exact.at)
        lines = [
            Line(f"row {self.run.data.row_number(walk.rows[at]):,}", [cells[at] for cells in columns])
            for at in order[:LISTED_TERMS]
        ]
        if rest := order[LISTED_TERMS:]:
            lines.append(Line(f"{len(rest):,} more, summed", [cells[rest].sum() for cells in columns]))
        return lines
