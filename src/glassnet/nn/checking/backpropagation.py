"""Checks a network's backpropagation against finite differences, on the kernels that training uses.

Each layer is first checked alone, with a random incoming gradient, so a fault is blamed on that layer and not on
those that inherit it. Then the loss is, and then the whole network. All this runs in float64, with the dropout masks
held fixed. A float32 network's kernels are different machine code, so they are compared with the float64 ones.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from glassnet.compute.callbacks import run_from_python
from glassnet.compute.memory import Array
from glassnet.compute.steps import Step, table
from glassnet.nn.checking.differences import Differences, Function, choose_probes, entry, not_finite, summarise
from glassnet.nn.checking.result import Check, Comparison
from glassnet.nn.engine.evaluation import explain_overflow
from glassnet.nn.engine.examples import Examples, ready
from glassnet.nn.engine.plan import Plan
from glassnet.nn.engine.running import run_once
from glassnet.nn.stack import Stack

_WORK_A_PASS = 2 * 10**7  # Multiplications. They set how many rows are used.
_WORK_IN_ALL = 10**9  # They set how many entries of each array are probed.
_ENTRIES_ALONE = 12
_NUDGES = 3


@dataclass
class _Subject:
    """A function of some live arrays, with its claimed gradients."""

    name: str
    place: int | None
    arrays: Mapping[str, Array]
    value: Function
    claims: Callable[[], dict[str, Array]]


class _Bench:
    """A private copy of the network, with one batch in its scratch memory."""

    def __init__(self, stack: Stack, data: Examples, dtype: str) -> None:
        self.stack = stack = stack.copy(np.dtype(dtype))
        self.plan, self.gradients = Plan(stack, len(data.rows), dropout=True), stack.parameters.filled(0)
        self.data = ready(stack, data._replace(targets=data.targets.astype(dtype)))
        self._forward = table(self.plan.forward() + self.plan.judge())
        self.loss()

    def loss(self) -> float:
        return float(run_once(self.plan, self.data, self.data.rows, self._forward)[0]) / self.plan.rows

    def run(self, steps: list[Step]) -> None:
        self.plan.binder.callbacks.around(run_from_python, steps, self.plan.rows, self.stack.dtype)

    def layer(self, place: int, dy: Array) -> _Subject:
        """The sum of `dy` times the layer's output. Its gradients are what the layer's backward pass claims."""
        plan = self.plan
        forward, backward = plan.forward([place]), plan.backward([place]) + plan.gradients(self.gradients, place)

        def value() -> float:
            self.run(forward)
            return float(np.einsum("ij,ij->", plan.values[place + 1].values, dy))

        def claims() -> dict[str, Array]:
            plan.slopes[place + 1].values[:] = dy
            self.run(forward + backward)
            return {"input": plan.slopes[place].values, **self.gradients.of_layer(place)}

        arrays = {"input": plan.values[place].values, **self.stack.parameters.of_layer(place)}
        return _Subject(f"layer {place} ({self.stack.layers[place].label}) ", place, arrays, value, claims)

    def loss_function(self) -> _Subject:
        plan, judge = self.plan, self.plan.judge()

        def value() -> float:
            self.run(judge)
            return float(plan.batch.losses.sum())

        def claims() -> dict[str, Array]:
            self.run(judge)
            return {"input": plan.slopes[-1].values}

        return _Subject(f"the loss ({self.stack.loss.label}) ", None, {"input": plan.values[-1].values}, value, claims)

    def whole(self) -> _Subject:
        backward = self.plan.backward() + self.plan.gradients(self.gradients)

        def claims() -> dict[str, Array]:
            self.loss()
            self.run(backward)
            return dict(self.gradients)

        return _Subject("the whole network: ", None, self.stack.parameters, self.loss, claims)


def check_network(stack: Stack, data: Examples) -> Check:
    rng = np.random.default_rng(0)
    rows = int(np.clip(_WORK_A_PASS // (stack.size + 1), 8, 256))
    notes = []
    if len(data.rows) > rows:
        notes.append(f"Checked on a sample of {rows} of the {len(data.rows):,} rows.")
        data = data._replace(rows=np.sort(rng.choice(data.rows, rows, replace=False)))
    x, labels, targets, weights = (array[data.rows] if len(array) else array for array in data[:4])
    data = Examples(x, labels, targets, weights, np.arange(len(x)))
    exact = _Bench(stack, data, "float64")
    if not np.isfinite(exact.loss()):
        return Check([], doubt=f"the loss is not finite. {explain_overflow(exact.stack)}")
    single = _Bench(stack, data, "float32") if stack.dtype == np.float32 else None

    comparisons: list[Comparison] = []
    for place in exact.plan.active():
        dy = rng.standard_normal(exact.plan.values[place + 1].values.shape, np.float32).astype(np.float64)
        exact.loss()  # Checking the layer before this one left its output changed.
        subject = exact.layer(place, dy)
        if subject.value() != subject.value():
            advice = "For randomness, set `noisy = True` and use the `noise` argument, which the check holds fixed."
            return Check(comparisons, [advice], f"{subject.name}gives another output each time for the same input.")
        try:
            subject.claims()
        except Exception as error:  # Such as a missing transpose, on a matrix that is not square.
            comparisons.append(Comparison(subject.name + "input", 1, "its backward pass", np.nan, np.nan, False, place))
            notes.append(f"In {subject.name}the backward pass raised {type(error).__name__}: {error}")
            continue
        comparisons += _compare_alone(subject, single.layer(place, dy) if single else None, rng)
    exact.loss()
    comparisons += _compare_alone(exact.loss_function(), single.loss_function() if single else None, rng)
    if any(np.isnan(comparison.claimed) for comparison in comparisons):
        return Check(comparisons, notes)

    whole = exact.whole()
    silent = stack.size > 0 and not any(claim.any() for claim in whole.claims().values())
    entries = _WORK_IN_ALL // (len(data.rows) * (stack.size + 1000) * max(1, len(stack.parameters)))
    comparisons += [_compare(whole, name, int(np.clip(entries, 8, 1000)), rng) for name in whole.arrays]
    doubt = "every gradient is zero, which would hide any fault. Are the units dead, or the weights all zero?"
    return Check(comparisons, notes, doubt if silent else "")


def _compare_alone(subject: _Subject, single: _Subject | None, rng: np.random.Generator) -> list[Comparison]:
    comparisons = [_compare(subject, name, _ENTRIES_ALONE, rng) for name in subject.arrays]
    if single and all(comparison.agrees for comparison in comparisons):
        comparisons += _compare_precisions(subject, single, rng)
    return comparisons


def _nudged(subject: _Subject, rng: np.random.Generator, attempt: Callable[[], bool]) -> None:
    """Repeat a failed attempt with the arrays slightly moved. A fault follows them, but a kink is left behind."""
    originals = {name: array.copy() for name, array in subject.arrays.items()}
    for _ in range(_NUDGES):
        for name, array in subject.arrays.items():
            sizes = np.abs(originals[name])
            array[...] = originals[name] + 1e-3 * rng.standard_normal(array.shape) * (sizes + max(0.1, sizes.mean()))
        if attempt():
            break
    for name, array in subject.arrays.items():
        array[...] = originals[name]


def _compare(subject: _Subject, name: str, entries: int, rng: np.random.Generator) -> Comparison:
    array, claimed = subject.arrays[name], subject.claims()[name].copy()
    if failure := not_finite(subject.name + name, claimed, subject.place):
        return failure
    differences = Differences(subject.value, array, rng)
    outcomes = [differences.judge(probe, claimed) for probe in choose_probes(array, claimed, entries, rng)]

    def retry() -> bool:
        claimed, differences = subject.claims()[name].copy(), Differences(subject.value, array, rng)
        for index, outcome in enumerate(outcomes):
            if not outcome.agrees and (again := differences.judge(outcome.probe, claimed)).agrees:
                outcomes[index] = again
        return all(outcome.agrees for outcome in outcomes)

    if not all(outcome.agrees for outcome in outcomes):
        _nudged(subject, rng, retry)
    return summarise(subject.name + name, outcomes, subject.place)


def _compare_precisions(exact: _Subject, single: _Subject, rng: np.random.Generator) -> list[Comparison]:
    """Give both precisions the very same numbers. Only a disagreement earns a row in the table."""
    failures: list[Comparison] = []
    originals = {name: array.copy() for name, array in exact.arrays.items()}

    def attempt() -> bool:
        failures.clear()
        for name, array in exact.arrays.items():
            with np.errstate(over="ignore"):
                single.arrays[name][...] = array
            array[...] = single.arrays[name]
        claims = single.claims()
        for name, wanted in exact.claims().items():
            gaps = np.nan_to_num(np.abs(claims[name] - wanted), nan=np.inf)
            if gaps.max() > 1e-3 * max(1, np.abs(wanted).max()):
                at = np.unravel_index(gaps.argmax(), gaps.shape)
                title = f"{exact.name}{name}, float32 against float64"
                values = float(claims[name][at]), float(wanted[at])
                failures.append(Comparison(title, 1, entry(at).name, *values, False, exact.place))
        return not failures

    if not attempt():
        _nudged(exact, rng, attempt)
    for name, array in exact.arrays.items():
        array[...] = originals[name]
    return failures
