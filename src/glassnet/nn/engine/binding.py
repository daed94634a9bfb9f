"""Makes compiled steps out of a built-in method."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from glassnet.compute.callbacks import Callbacks
from glassnet.compute.formulas import Formula
from glassnet.compute.memory import View, scalar
from glassnet.compute.products import Products
from glassnet.compute.steps import Step, step
from glassnet.nn.component import Component, is_built_in, real_settings
from glassnet.nn.engine.kernels import kernels
from glassnet.nn.engine.recording import Kinds, formulas_of, kernel_name

Views = Mapping[str, View]


class Binder:
    """Steps hold only addresses, so the binder keeps alive all that they point to."""

    def __init__(self, dtype: np.dtype[Any], rows: int, widest: int, training: bool) -> None:
        self.kernels, self._training = kernels(dtype), training
        self.products = Products(self.kernels.code, dtype, rows, widest)
        self.callbacks = Callbacks()
        self._kept: list[Any] = []

    def bind(self, kinds: Kinds, job: str, views: Views, sparse: int = 0, multiplying: bool = False) -> list[Step]:
        """The steps that do `job` of these kinds on these views. The other arguments are those of `Products`."""
        self._kept.append(views)
        if self._training and f"{job} in training" in formulas_of(kinds):
            job += " in training"
        formula = formulas_of(kinds)[job]
        if not (product := formula.product):
            kernel = self.kernels.code.address(kernel_name(kinds, job))
            return [step(kernel, *[views[name].matrix for name in formula.operands])]
        left, right, result = (views[name].matrix for name in (product.left, product.right, product.result))
        if product.left_transposed:
            return self.products.over_rows(left, right, result, bool(sparse))
        start = views[product.start].matrix if product.start and product.start in views else None
        right = right.T if product.right_transposed else right
        return self.products.of_rows(left, right, start, result, sparse, multiplying)

    def bind_update(self, kinds: Kinds, job: str, gradient: Formula, views: Views) -> list[Step]:
        """An optimiser's `job`, on each tile of a gradient while it is still in registers."""
        self._kept.append(views)
        operands = [views[name].matrix for name in formulas_of(kinds)[job].operands if name != "g"]
        assert gradient.product
        left, right = views[gradient.product.left].matrix, views[gradient.product.right].matrix
        return self.products.updating(kernel_name(kinds, job), left, right, operands)


def settings(part: Component) -> dict[str, View]:
    """Where compiled formulas read the part's settings."""
    names = real_settings(type(part)) if is_built_in(part) else []
    return {f"self.{name}": scalar(getattr(part, name)) for name in names}
