"""Predicting and scoring, on as many threads as pay, and in slices short enough to interrupt."""

import struct
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from glassnet.compute.memory import Array, View, zeros
from glassnet.compute.steps import table
from glassnet.compute.team import available_threads, run_together
from glassnet.errors import InputError
from glassnet.nn.component import require_count
from glassnet.nn.engine.examples import Examples, require_codes, require_finite
from glassnet.nn.engine.plan import Plan
from glassnet.nn.engine.running import ALONE, run_once
from glassnet.nn.engine.sparsity import count_sparse
from glassnet.nn.losses import BinaryCrossEntropy
from glassnet.nn.own.not_finite import NotFiniteError
from glassnet.nn.stack import Stack

_SHEET_ROWS = 96
_WORTH_A_GLANCE = 500  # Rows. For fewer, looking for sparse inputs costs more than it saves.
_TWO, _FOUR = struct.Struct("2q"), struct.Struct("4q")
_WORK_A_THREAD = 10**7  # Multiplications. Less is done before a thread has started.
_WORK_A_SLICE = 2 * 10**9  # A small fraction of a second, after which Python can notice Ctrl-C.
_WORK_A_ROW = 1000  # What moving a row through the layers costs, even if they are tiny.


def explain_overflow(stack: Stack, again: Callable[[], object] | None = None) -> InputError:
    """The error for a result that is not finite although the input is. `again` repeats the work, to see why."""
    if again and not stack.compiled:
        try:
            with stack.taking_care():
                again()
        except NotFiniteError as error:
            return error
    for name, array in stack.parameters.items():
        if not np.isfinite(array).all():
            return InputError(f'parameters["{name}"] holds NaN or infinity.')
    return InputError(
        f"The network's values are not finite in {stack.dtype}, although its inputs and weights are. "
        'Very large inputs or weights overflow: start the network with gn.Standardize(), or use dtype="float64".'
    )


class _Desk:
    """A plan with its tables for predicting and for scoring. One thread uses it at a time."""

    def __init__(self, stack: Stack, rows: int, sparse: int) -> None:
        self.plan = plan = Plan(stack, rows, hurried=True, sparse=sparse)
        self._forward = forward = plan.forward()
        self.right = zeros(rows, stack.dtype)  # How many right answers each row of the sheet has held.
        self._loop = plan.binder.kernels.predict_rows
        if not stack.compiled:
            self._loop = partial(plan.binder.callbacks.around, self._loop)
        self._scores = plan.batch.inputs, plan.scores.padded, table(forward), ALONE
        self._predictions = plan.batch.inputs, plan.target.padded, table(forward + plan.predict()), ALONE
        self._packed = [_FOUR.pack(*map(id, arrays)) for arrays in (self._predictions, self._scores)]

    @cached_property
    def loss(self) -> Array:
        return table(self._forward + self.plan.judge())

    @cached_property
    def loss_and_accuracy(self) -> Array:
        plan, stack = self.plan, self.plan.stack
        classes = zeros(stack.widths[-1], stack.dtype)
        classes[:] = np.arange(len(classes))
        views = {"scores": plan.scores, "target": plan.target, "classes": View(classes)}
        job = "sides" if isinstance(stack.loss, BinaryCrossEntropy) else "likeliest"
        count = plan.binder.bind((), job, views | {"right": View(self.right[:, None])})
        return table([*self._forward, *plan.judge(), *count])

    def predict(self, x: Array, out: Array, raw: bool) -> bool:
        return bool(self._loop(_TWO.pack(id(x), id(out)) + self._packed[raw]))


class Evaluator:
    """Predicts and scores with dropout off. Any number of threads may call it at once."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._free: dict[tuple[int, int], list[_Desk]] = defaultdict(list)
        work = stack.size + _WORK_A_ROW
        self._rows_a_thread = 1 + _WORK_A_THREAD // work
        self._rows_a_slice = _SHEET_ROWS * (1 + _WORK_A_SLICE // work // _SHEET_ROWS)

    def _desk(self, x: Array, rows: int) -> tuple[_Desk, list[_Desk]]:
        """A desk that suits this many rows of `x`, and where to put it back."""
        kind = (1, 0) if rows == 1 else (_SHEET_ROWS, count_sparse(x) if rows >= _WORTH_A_GLANCE else 0)
        free = self._free[kind]
        try:
            return free.pop(), free
        except IndexError:
            return _Desk(self._stack, *kind), free

    def _slices(self, rows: int, threads: int | None) -> list[list[slice]]:
        """Rounds of row ranges. The ranges of a round run side by side, and all start at a whole sheet."""
        members = 1
        if self._stack.compiled and rows >= 2 * self._rows_a_thread:
            most = available_threads() if threads is None else require_count("threads", threads)
            members = min(most, rows // self._rows_a_thread)
        size = min(self._rows_a_slice, _SHEET_ROWS * -(-rows // (members * _SHEET_ROWS)))
        ranges = [slice(start, start + size) for start in range(0, rows, size)]
        return [ranges[first : first + members] for first in range(0, len(ranges), members)]

    def predict(self, given: Array, raw: bool, threads: int | None) -> Array:
        require_codes(self._stack, given)
        x = self._stack.for_kernels(given)
        out = np.empty((len(x), self._stack.widths[-1]), x.dtype)
        if len(x) <= self._rows_a_thread:
            finite = self._predict(x, out, raw)
        else:
            finite = all(
                all(run_together([partial(self._predict, x[rows], out[rows], raw) for rows in ranges]))
                for ranges in self._slices(len(x), threads)
            )
        if not finite:
            require_finite("x", x, given)
            raise explain_overflow(self._stack, partial(self._predict, x, out, raw))
        return out

    def _predict(self, x: Array, out: Array, raw: bool) -> bool:
        desk, free = self._desk(x, len(x))
        finite = desk.predict(x, out, raw)
        free.append(desk)
        return finite

    def loss(self, data: Examples, threads: int | None = None) -> float:
        """The mean loss, or NaN if it is not finite."""
        return self.score(data, False, threads)[0]

    def score(self, data: Examples, counting: bool, threads: int | None = None) -> tuple[float, float]:
        """The mean loss and, if `counting`, the share of the answers that are right."""
        if len(data.rows) <= self._rows_a_thread:
            losses, right = self._score(data, data.rows, counting)
        else:
            parts = [
                part
                for ranges in self._slices(len(data.rows), threads)
                for part in run_together([partial(self._score, data, data.rows[rows], counting) for rows in ranges])
            ]
            losses, right = np.concatenate([part[0] for part in parts]), sum(part[1] for part in parts)
        answers = self._stack.widths[-1] if isinstance(self._stack.loss, BinaryCrossEntropy) else 1
        return float(losses.sum()) / len(data.rows), right / (len(data.rows) * answers)

    def _score(self, data: Examples, rows: Array, counting: bool) -> tuple[Array, float]:
        (desk, free), right = self._desk(data.x, len(rows)), 0.0
        losses = run_once(desk.plan, data, rows, desk.loss_and_accuracy if counting else desk.loss)
        if counting:
            right = sum(desk.right.tolist())
            desk.right[:] = 0
        free.append(desk)
        return losses, right
