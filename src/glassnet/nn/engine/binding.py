"""Makes one step out of one method: a compiled step for built-in parts, a call back into Python for a user's own."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from glassnet.compute.callbacks import Callbacks
from glassnet.compute.memory import Array, View, scalar, zeros
from glassnet.compute.steps import Step, step
from glassnet.errors import InputError
from glassnet.nn.component import Component, is_built_in, real_settings
from glassnet.nn.engine.kernels import kernels
from glassnet.nn.engine.recording import catalogue

Views = Mapping[str, View]

_ROW_BY_ROW = {"x", "y", "dy", "dx", "noise", "scores", "target", "share", "losses", "dscores", "predictions"}


class Binder:
    """Steps hold only addresses, so the binder keeps alive all that they point to."""

    def __init__(self, dtype: np.dtype[Any], rows: int, widest: int) -> None:
        self.kernels = kernels(dtype)
        self._zeros, self._ones = View(zeros(widest, dtype)), View(np.ones((rows, 1), dtype))
        self.callbacks = Callbacks(dtype)
        self._kept: list[Any] = []

    def bind(self, part: Component | None, job: str, views: Views, name: str = "") -> Step:
        """A step that does `job` of `part` on these views. `name` says which part it is, in errors."""
        self._kept.append(views)
        if part is not None and not is_built_in(part):
            return self.callbacks.as_step(_in_numpy(part, job, views, f"{name} ({part.label})"))
        number, formula = catalogue()[type(part) if part else None, job]
        if formula.product is None:
            return step(self.kernels.evaluate.address, number, [views[name].matrix for name in formula.operands])
        left, right, start, result = formula.operands
        operands = views.get(left, self._ones), views[right], views.get(start, self._zeros), views[result]
        return step(self.kernels.multiply.address, formula.product, [view.matrix for view in operands])


def settings(part: Component) -> dict[str, View]:
    """Where compiled formulas read the part's settings."""
    names = real_settings(part) if is_built_in(part) else []
    return {f"self.{name}": scalar(getattr(part, name)) for name in names}


def _in_numpy(part: Any, job: str, views: Views, name: str) -> Callable[[int, int], None]:
    def run(first: int, last: int) -> None:
        at = {key: view.values[first:last] if key in _ROW_BY_ROW else view.values for key, view in views.items()}
        try:
            for target, values in _results(part, job, at):
                if np.shape(values) != target.shape:
                    raise InputError(f"{name}: {job} gave shape {np.shape(values)}, where {target.shape} is needed.")
                target[...] = values
        except Exception as error:
            error.add_note(f"While running {job} of {name}.")
            raise

    return run


def _results(part: Any, job: str, at: dict[str, Array]) -> list[tuple[Array, Any]]:
    """Call the user's method, and pair each result with where it goes. It gets copies, so it may change them."""
    if job == "update":
        scheduled = copy.copy(part)
        vars(scheduled)["rate"] = part.rate * float(at["schedule"][0] * at["rate_factor"][0])
        memory = {key: at[key].copy() for key in part.memory}
        updated = scheduled.update(at["w"].copy(), at["g"], float(at["t"][0]), **memory)
        return list(zip([at["w"], *[at[key] for key in memory]], updated, strict=True))
    if job == "predict":
        return [(at["predictions"], part.predict(at["scores"].copy()))]
    if job == "judge":
        losses = np.reshape(part.forward(at["scores"].copy(), at["target"].copy()), (-1, 1))
        dscores = part.backward(at["scores"].copy(), at["target"].copy())
        if losses.shape != at["share"].shape:
            return [(at["losses"], losses)]
        return [(at["dscores"], dscores), (at["dscores"], dscores * at["share"]), (at["losses"], losses * at["share"])]
    arrays = {key: array for key, array in at.items() if key not in ("x", "y", "dy", "dx", "gradient")}
    if job == "forward":
        return [(at["y"], part.forward(at["x"].copy(), **arrays))]
    if job == "backward":
        return [(at["dx"], part.backward(at["x"].copy(), at["dy"].copy(), **arrays))]
    wanted, gradients = job.removeprefix("gradient of "), part.gradients(at["x"].copy(), at["dy"].copy(), **arrays)
    if wanted not in gradients:
        raise InputError(f'{part.label}.gradients must return a dict that holds the gradient of "{wanted}".')
    return [(at["gradient"], gradients[wanted])]
