"""Formulas as a textbook prints them. `_{i}` is a subscript, and `^{2}` a superscript.

A layer, loss or optimiser that is not listed here still works: its own source is shown beside every formula.
"""
# ruff: noqa: RUF001 (the signs are meant for the page)

import inspect
import textwrap
from typing import Any

# For an activation: the function, and its slope. For a loss: the loss, and its gradient for each score.
_FORWARD_AND_BACKWARD = {
    "ReLU": ("max(z, 0)", "1 if z > 0, else 0"),
    "LeakyReLU": ("z if z > 0, else 0.01 z", "1 if z > 0, else 0.01"),
    "PReLU": ("z if z > 0, else s_{j} z", "1 if z > 0, else s_{j}"),
    "Tanh": ("tanh(z)", "1 − tanh(z)^{2}"),
    "Sigmoid": ("1 / (1 + e^{−z})", "a (1 − a)"),
    "GELU": ("z Φ(z)", "Φ(z) + z φ(z)"),
    "SiLU": ("z σ(z)", "σ(z) (1 + z (1 − σ(z)))"),
    "SoftmaxCrossEntropy": ("−log(p of the right class)", "p_{j} − t_{j}"),
    "BinaryCrossEntropy": ("mean of −t log p − (1 − t) log(1 − p)", "(p_{j} − t_{j}) / outputs"),
    "MeanSquaredError": ("mean of (z_{j} − t_{j})^{2}", "2 (z_{j} − t_{j}) / outputs"),
    "Huber": ("mean of ½ e^{2} if |e| < 1, else |e| − ½;  e = z − t", "clip(z_{j} − t_{j}, −1, 1) / outputs"),
}
PREDICTIONS = {
    "SoftmaxCrossEntropy": "p_{j} = exp(z_{j}) / Σ_{k} exp(z_{k})",
    "BinaryCrossEntropy": "p_{j} = 1 / (1 + exp(−z_{j}))",
}
_UPDATES = {
    "SGD": "w ← w − rate · g",
    "Momentum": "velocity ← 0.9 velocity + g\nw ← w − rate · velocity",
    "AdaGrad": "h ← h + g^{2}\nw ← w − rate · g / √h",
    "RMSProp": "square ← 0.99 square + 0.01 g^{2}\nw ← w − rate · g / √square",
    "Adam": "mean ← 0.9 mean + 0.1 g\nsquare ← 0.999 square + 0.001 g^{2}\n"
    "w ← w − rate · c_{t} · mean / √square\nc_{t} = √(1 − 0.999^{t}) / (1 − 0.9^{t})",
}


def forward(part: Any) -> str:
    name = type(part).__name__
    return _FORWARD_AND_BACKWARD[name][0] if name in _FORWARD_AND_BACKWARD else f"{name}(z)"


def backward(part: Any) -> str:
    name = type(part).__name__
    return _FORWARD_AND_BACKWARD[name][1] if name in _FORWARD_AND_BACKWARD else f"{name}′(z)"


def update(optimizer: str, weight_decay: float) -> str:
    return ("w ← w (1 − rate · decay)\n" if weight_decay else "") + _UPDATES.get(optimizer, f"w ← {optimizer}(w, g)")


def summary(part: Any) -> str:
    """The first paragraph of a component's docstring."""
    return " ".join((inspect.getdoc(type(part)) or "").split("\n\n")[0].replace("`", "").split())


def source(part: Any, method: str) -> dict[str, str] | None:
    """The body of the method that the engine compiled, if its source is installed."""
    try:
        _, _, body = inspect.getsource(getattr(type(part), method)).partition(":\n")
    except OSError:
        return None
    lines = [line.partition("  #")[0] for line in textwrap.dedent(body).splitlines() if not line.startswith("#")]
    return {"name": f"{type(part).__name__}.{method}", "text": "\n".join(lines)}
