"""One forward and one backward pass, by the same kernels that train, with everything in between kept."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from glassnet.compute.memory import Array
from glassnet.compute.steps import table
from glassnet.nn.arrays import NamedArrays
from glassnet.nn.engine.evaluation import explain_overflow
from glassnet.nn.engine.examples import Examples
from glassnet.nn.engine.plan import Plan
from glassnet.nn.engine.running import run_once
from glassnet.nn.layers import Arrays
from glassnet.nn.stack import Stack

_GRADIENT_ROWS = 1024


class Passage(NamedTuple):
    """What went into one layer and came out, and the gradients of the loss with respect to both."""

    x: Array
    y: Array
    dx: Array
    dy: Array


@dataclass(frozen=True)
class Trace:
    """`outputs[i]` is layer i's output, and `gradients[i]` the gradient of `loss` with respect to that output.

    `passages` holds every layer by its name, with those inside a Residual: "2", "2.0", "2.1".
    """

    layers: list[str]
    inputs: Array
    outputs: list[Array]
    predictions: Array
    targets: Array
    loss: float
    gradients: list[Array]
    input_gradient: Array
    parameter_gradients: Arrays
    passages: dict[str, Passage] = field(default_factory=dict)

    def statistics(self) -> dict[str, Any]:
        """For each layer: the typical size of its outputs and of one row's gradient, and its share of dead units."""
        return {
            "activation": [_typical(output) for output in self.outputs],
            "gradient": [_typical(gradient) * len(gradient) for gradient in self.gradients],
            "dead": [float(np.mean(~output.any(axis=0))) for output in self.outputs],
        }

    def __repr__(self) -> str:
        names = [name if len(name) <= 60 else f"{name[:57]}..." for name in self.layers]
        width = max(map(len, names))
        lines = [f"Trace of {len(self.inputs)} row(s), loss {self.loss:.6g}; sizes are root mean squares"]
        for place, (name, output, gradient) in enumerate(zip(names, self.outputs, self.gradients, strict=True)):
            sizes = f"output {_typical(output):<9.3g} gradient {_typical(gradient):.3g}"
            lines.append(f"{place:>3}  {name:<{width}}  {output.shape!s:<12} {sizes}")
        return "\n".join(lines)


def _typical(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=np.float64))))


def read_trace(plan: Plan, inputs: Array, loss: float, gradients: NamedArrays) -> Trace:
    """Copy out what the plan's last batch left behind."""
    stack, rows = plan.stack, len(inputs)
    kept = {
        sheet: sheet.values[:rows].copy() for sheet in {s for sheets in plan.sheets.values() for s in sheets.values()}
    }
    passages = {name: Passage(*(kept[plan.sheets[name][key]] for key in Passage._fields)) for name in plan.nodes}
    if stack.scales_first:
        dx = stack.layers[0].backward(inputs, passages["0"].dy, **stack.arrays_of(0))
        passages["0"] = passages["0"]._replace(x=inputs, dx=dx)
    outer = [passages[node.name] for node in stack.nodes]
    return Trace(
        [layer.label for layer in stack.layers], inputs, [each.y for each in outer],
        stack.loss.predict(outer[-1].y.copy()), plan.target.values[:rows].copy(), loss, [each.dy for each in outer],
        outer[0].dx, dict(gradients), passages,
    )  # fmt: skip


def trace(stack: Stack, data: Examples, inputs: Array, training: bool = False) -> Trace:
    """Trace `data.rows` as one batch. `inputs` are all the rows as the caller gave them."""
    stack = stack.copy(stack.dtype) if training else stack
    plan, gradients = Plan(stack, len(data.rows), training), stack.parameters.filled(0)
    passes = table(plan.forward() + plan.judge() + plan.backward())
    run = partial(run_once, plan, data, data.rows, passes, table(plan.gradients(gradients)))
    loss = float(run()[0]) / len(data.rows)
    if not np.isfinite(loss):
        raise explain_overflow(stack, run)
    return read_trace(plan, inputs[data.rows], loss, gradients)


def mean_gradients(stack: Stack, data: Examples) -> Arrays:
    """The gradient of the mean loss, a batch at a time so that memory does not grow with the rows."""
    plan, gradients = Plan(stack, min(len(data.rows), _GRADIENT_ROWS)), stack.parameters.filled(0)
    passes, filling = table(plan.forward() + plan.judge() + plan.backward()), table(plan.gradients(gradients))
    total = np.zeros(len(gradients.flat))
    for start in range(0, len(data.rows), plan.rows):
        rows = data.rows[start : start + plan.rows]
        run = partial(run_once, plan, data, rows, passes, filling)
        if not (np.isfinite(run()[0]) and np.isfinite(gradients.flat).all()):
            raise explain_overflow(stack, run)
        total += gradients.flat * np.float64(len(rows) / len(data.rows))
    gradients.flat[:] = total
    return dict(gradients)
