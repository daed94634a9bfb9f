"""Checks a network's backpropagation against finite differences, on the kernels that training uses.

Each layer is first checked alone, with a random incoming gradient, so a fault is blamed on that layer and not on
those that inherit it. Then the loss is, and then the whole network. All this runs in float64, with the dropout masks
held fixed. A float32 network's kernels are different machine code, so they are compared with the float64 ones.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from glassnet.compute.callbacks import run_from_python
from glassnet.compute.memory import Array
from glassnet.compute.steps import Step, table
from glassnet.errors import InputError
from glassnet.nn.checking.differences import Differences, Function, choose_probes, entry, not_finite, summarise
from glassnet.nn.checking.result import Check, Comparison
from glassnet.nn.checking.slips import likely_slip
from glassnet.nn.component import is_built_in, require_number
from glassnet.nn.embedding import Embedding
from glassnet.nn.engine.evaluation import explain_overflow
from glassnet.nn.engine.examples import Examples, ready
from glassnet.nn.engine.plan import Plan
from glassnet.nn.engine.running import run_once
from glassnet.nn.nodes import every
from glassnet.nn.own.calling import writes
from glassnet.nn.own.not_finite import NotFiniteError
from glassnet.nn.stack import Stack

_WORK_A_PASS = 2 * 10**7  # Multiplications. They set how many rows are used.
_WORK_IN_ALL = 10**9  # They set how many entries of each array are probed.
_ENTRIES_ALONE = 12
_NUDGES = 3
_FLOAT32_OVERFLOWS = 1e30  # On the way to a gradient this large it may, and that is no fault of the formula.


@dataclass
class _Subject:
    """A function of some live arrays, with its claimed gradients."""

    name: str
    place: int | None
    arrays: Mapping[str, Array]
    value: Function
    claims: Callable[[], dict[str, Array]]
    rows: int
    own: str = ""  # The user's class, if it is theirs.
    dy: Array | None = None


class _Bench:
    """A private copy of the network, with one batch in its scratch memory."""

    def __init__(self, stack: Stack, data: Examples, dtype: str, training: bool = True) -> None:
        self.stack = stack = stack.copy(np.dtype(dtype))
        self.plan, self.gradients = Plan(stack, len(data.rows), training), stack.parameters.filled(0)
        self.data = ready(stack, data._replace(targets=data.targets.astype(dtype)))
        self._forward = table(self.plan.forward() + self.plan.judge())
        self.loss()

    def loss(self) -> float:
        return float(run_once(self.plan, self.data, self.data.rows, self._forward)[0]) / self.plan.rows

    def run(self, steps: list[Step]) -> None:
        self.plan.binder.callbacks.around(run_from_python, steps, self.plan.rows)

    def layer(self, name: str, dy: Array) -> _Subject:
        """The sum of `dy` times the layer's output. Its gradients are what the layer's backward pass claims."""
        plan, node, sheets = self.plan, self.plan.nodes[name], self.plan.sheets[name]
        # Codes cannot take a small step, and a first layer needs no `backward`.
        moves = not isinstance(node.layer, Embedding) and (bool(node.inner) or writes(node.layer, "backward"))
        moves = moves or any(int(key.partition(".")[0]) < node.place for key in self.stack.parameters)
        forward, backward = plan.forward([node]), plan.backward([node], moves) + plan.gradients(self.gradients, node)

        def value() -> float:
            self.run(forward)
            return float(np.einsum("ij,ij->", sheets["y"].values, dy))

        def claims() -> dict[str, Array]:
            sheets["dy"].values[:] = dy
            self.run(forward + backward)
            return ({"input": sheets["dx"].values} if moves else {}) | self.gradients.of_layer(name)

        arrays = ({"input": sheets["x"].values} if moves else {}) | self.stack.parameters.of_layer(name)
        own = type(node.layer).__name__ if node.is_own else ""
        return _Subject(f"{node.title} ", node.place, arrays, value, claims, plan.rows, own, dy)

    def loss_function(self) -> _Subject:
        plan, judge, loss = self.plan, self.plan.judge(), self.stack.loss

        def value() -> float:
            self.run(judge)
            return float(plan.batch.losses.sum())

        def claims() -> dict[str, Array]:
            self.run(judge)
            return {"input": plan.dscores.values}

        arrays, own = {"input": plan.scores.values}, "" if is_built_in(loss) else loss.label
        return _Subject(f"the loss ({loss.label}) ", None, arrays, value, claims, plan.rows, own)

    def whole(self) -> _Subject:
        """Its gradients come by the fused steps that `fit` takes."""
        plan = Plan(self.stack, self.plan.rows, True, True) if self.plan.training and self.stack.compiled else self.plan
        forward = table(plan.forward() + plan.judge())
        backward = plan.backward(to_input=False) + plan.gradients(self.gradients)

        def claims() -> dict[str, Array]:
            run_once(plan, self.data, self.data.rows, forward)
            plan.binder.callbacks.around(run_from_python, backward, plan.rows)
            return dict(self.gradients)

        return _Subject("the whole network: ", None, self.stack.parameters, self.loss, claims, self.plan.rows)


def check_network(stack: Stack, data: Examples, tolerance: float) -> Check:
    require_number("tolerance", tolerance, zero=False, below=1)
    if stack.faults():
        return Check([], faults=[*stack.faults()])
    if stack.mixes_rows and len(data.rows) < 3:
        return Check([], doubt="batch normalisation leaves almost no gradient in fewer than 3 rows. Give it more.")
    rng = np.random.default_rng(0)
    rows = int(np.clip(_WORK_A_PASS // (stack.size + 1), 8, 256))
    notes = []
    if len(data.rows) > rows:
        notes.append(f"Checked on a sample of {rows} of the {len(data.rows):,} rows.")
        data = data._replace(rows=np.sort(rng.choice(data.rows, rows, replace=False)))
    x, labels, targets, weights = (array[data.rows] if len(array) else array for array in data[:4])
    data = Examples(x, labels, targets, weights, np.arange(len(x)))
    try:
        exact = _Bench(stack, data, "float64")
    except InputError as error:  # A user's method returned the wrong thing.
        return Check([], notes, faults=[(None, str(error))])
    if not np.isfinite(exact.loss()):
        cause = explain_overflow(exact.stack, exact.loss)
        if isinstance(cause, NotFiniteError):
            return Check([], notes, faults=[(cause.place, str(cause))])
        return Check([], doubt=f"the loss is not finite. {cause}")
    single = _Bench(stack, data, "float32") if stack.dtype == np.float32 else None

    comparisons: list[Comparison] = []
    faults: list[tuple[int | None, str]] = []
    # A Residual only adds, so it is left to the check of the whole. The layers inside it are checked alone.
    for node in exact.plan.active(node for node in exact.plan.nodes.values() if not node.inner):
        dy = rng.standard_normal((len(data.rows), node.outputs), np.float32).astype(np.float64)
        exact.loss()  # Checking the layer before this one left its output changed.
        subject = exact.layer(node.name, dy)
        if subject.value() != subject.value():
            advice = "For randomness, set `noisy = True` and use the `noise` argument, which the check holds fixed."
            return Check(comparisons, [advice], f"{subject.name}gives another output each time for the same input.")
        try:
            subject.claims()
        except Exception as error:  # Such as a missing transpose, on a matrix that is not square.
            faults.append((node.place, _explain(error, node.title)))
            continue
        comparisons += _compare_alone(subject, single.layer(node.name, dy) if single else None, rng, tolerance)
    exact.loss()
    comparisons += _compare_alone(exact.loss_function(), single.loss_function() if single else None, rng, tolerance)
    if faults or any(np.isnan(comparison.claimed) for comparison in comparisons):
        return Check(comparisons, notes, faults=faults)

    whole = exact.whole()
    silent = stack.size > 0 and not any(claim.any() for claim in whole.claims().values())
    entries = _WORK_IN_ALL // (len(data.rows) * (stack.size + 1000) * max(1, len(stack.parameters)))
    comparisons += [_compare(whole, name, int(np.clip(entries, 8, 1000)), rng, tolerance) for name in whole.arrays]
    if all(comparison.agrees for comparison in comparisons):
        notes += _notes_on_predicting(stack, data, rng, tolerance)
    doubt = "every gradient is zero, which would hide any fault. Are the units dead, or the weights all zero?"
    return Check(comparisons, notes, doubt if silent else "")


def _notes_on_predicting(stack: Stack, data: Examples, rng: np.random.Generator, tolerance: float) -> Iterator[str]:
    """A user's batch normalisation may have a backward pass for training alone, which is all that `fit` needs."""
    for node in (node for node in every(stack.nodes) if node.is_own and node.ways.mixes_rows):
        subject = _Bench(stack, data, "float64", False).layer(
            node.name, rng.standard_normal((len(data.rows), node.outputs))
        )
        try:
            right = all(comparison.agrees for comparison in _compare_alone(subject, None, rng, tolerance))
        except Exception:
            right = False
        if not right:
            yield (
                f"The gradients of {node.title} are right in training, but not when `training` is false. "
                "fit does not mind. net.gradients, net.trace and the pictures of gradients will be wrong."
            )


def _explain(error: Exception, title: str) -> str:
    if isinstance(error, InputError):
        return str(error)
    where = getattr(error, "__notes__", [f"In {title}."])[-1].removesuffix(".")
    product = any(word in str(error) for word in ("matmul", "not aligned"))
    slip = " The shapes in a product do not fit: is a transpose, `.T`, missing?" if product else ""
    return f"{where}, it raised {type(error).__name__}: {str(error).rstrip('. ')}.{slip}"


def _compare_alone(
    subject: _Subject, single: _Subject | None, rng: np.random.Generator, tolerance: float
) -> list[Comparison]:
    comparisons = [_compare(subject, name, _ENTRIES_ALONE, rng, tolerance) for name in subject.arrays]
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


def _compare(subject: _Subject, name: str, entries: int, rng: np.random.Generator, tolerance: float) -> Comparison:
    array, claimed = subject.arrays[name], subject.claims()[name].copy()
    if failure := not_finite(subject.name + name, claimed, subject.place):
        return _signed(failure, subject, name)
    differences = Differences(subject.value, array, rng, tolerance)
    outcomes = [differences.judge(probe, claimed) for probe in choose_probes(array, claimed, entries, rng)]

    def retry() -> bool:
        claimed, differences = subject.claims()[name].copy(), Differences(subject.value, array, rng, tolerance)
        for index, outcome in enumerate(outcomes):
            if not outcome.agrees and (again := differences.judge(outcome.probe, claimed)).agrees:
                outcomes[index] = again
        return all(outcome.agrees for outcome in outcomes)

    if all(outcome.agrees for outcome in outcomes):
        return summarise(subject.name + name, outcomes, subject.place)
    slip = _ignores_dy(subject, name, claimed) or likely_slip(outcomes, claimed, subject.rows, _mended(subject, name))
    _nudged(subject, rng, retry)
    return _signed(summarise(subject.name + name, outcomes, subject.place, slip), subject, name)


def _signed(comparison: Comparison, subject: _Subject, name: str) -> Comparison:
    """Say which of the user's methods made the claim."""
    if comparison.agrees:
        return replace(comparison, slip="")
    method = f"That comes from {subject.own}.{'backward' if name == 'input' else 'gradients'}. " if subject.own else ""
    return replace(comparison, slip=(method + comparison.slip).strip())


def _mended(subject: _Subject, name: str) -> Iterator[tuple[str, Array]]:
    """What the layer would claim if it used each square parameter the other way round."""
    for key, array in subject.arrays.items() if subject.own else ():
        if key != "input" and array.ndim == 2 and len(array) == array.shape[1]:
            array[...] = array.T.copy()
            claim = subject.claims()[name].copy()
            array[...] = array.T.copy()
            yield f"It would be right with {key} transposed: is a `.T` missing?", claim


def _ignores_dy(subject: _Subject, name: str, claimed: Array) -> str:
    if subject.dy is None or not claimed.any():
        return ""
    np.negative(subject.dy, subject.dy)
    same = np.array_equal(subject.claims()[name], claimed)
    np.negative(subject.dy, subject.dy)
    return "It does not depend on dy. By the chain rule, the layer's own slope is multiplied by dy." if same else ""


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
            largest = np.abs(wanted).max()
            if largest < _FLOAT32_OVERFLOWS and gaps.max() > 1e-3 * max(1, largest):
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
