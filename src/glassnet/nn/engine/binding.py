"""Makes one compiled step out of one built-in method."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from glassnet.compute.callbacks import Callbacks
from glassnet.compute.memory import View, scalar, zeros
from glassnet.compute.steps import Step, step
from glassnet.nn.component import Component, is_built_in, real_settings
from glassnet.nn.engine.kernels import kernels
from glassnet.nn.engine.recording import catalogue

Views = Mapping[str, View]


class Binder:
    """Steps hold only addresses, so the binder keeps alive all that they point to."""

    def __init__(self, dtype: np.dtype[Any], rows: int, widest: int, training: bool) -> None:
        self.kernels, self._training = kernels(dtype), training
        self._zeros, self._ones = View(zeros(widest, dtype)), View(np.ones((rows, 1), dtype))
        self.callbacks = Callbacks(dtype)
        self._kept: list[Any] = []

    def bind(self, kind: type | None, job: str, views: Views) -> Step:
        """A step that does `job` of this kind of layer, loss or optimiser on these views."""
        self._kept.append(views)
        formulas = catalogue()
        number, formula = (self._training and formulas.get((kind, f"{job} in training"))) or formulas[kind, job]
        if formula.product is None:
            return step(self.kernels.evaluate.address, number, [views[name].matrix for name in formula.operands])
        left, right, start, result = formula.operands
        operands = views.get(left, self._ones), views[right], views.get(start, self._zeros), views[result]
        return step(self.kernels.multiply.address, formula.product, [view.matrix for view in operands])


def settings(part: Component) -> dict[str, View]:
    """Where compiled formulas read the part's settings."""
    names = real_settings(type(part)) if is_built_in(part) else []
    return {f"self.{name}": scalar(getattr(part, name)) for name in names}
