"""A run of training that hands control back whenever it is asked to. `Network.fit` is one of its callers."""

import time
from collections.abc import Mapping

import numpy as np

from glassnet.compute.memory import Array
from glassnet.compute.steps import table
from glassnet.compute.team import available_threads
from glassnet.errors import DivergedError, InputError
from glassnet.nn.component import is_built_in, require_count
from glassnet.nn.engine.epochs import Epochs
from glassnet.nn.engine.evaluation import Evaluator, explain_overflow
from glassnet.nn.engine.examples import Examples
from glassnet.nn.engine.loop import Position
from glassnet.nn.engine.pacing import Pacer
from glassnet.nn.engine.plan import Plan
from glassnet.nn.engine.running import run_batches
from glassnet.nn.engine.sharing import Updates
from glassnet.nn.layers import Dropout
from glassnet.nn.optimizers import Optimizer
from glassnet.nn.options import Options
from glassnet.nn.stack import Stack
from glassnet.nn.trace import Trace, read_trace
from glassnet.nn.updates import Experience

_WORK_A_SECOND = 15 * 10**9  # Weights x rows: a first guess.
_WORK_A_THREAD = 2 * 10**5  # For each batch. With less, threads spend more on meeting than they save.
_ROWS_AN_UPDATE = 6  # Updating a weight costs about as much as passing this many rows through it.


class Training:
    """Made by `Network.training`. Between calls of `advance`, the optimiser and the dropout rate may change."""

    _optimizer: Optimizer
    _updates: Updates

    def __init__(
        self, stack: Stack, evaluator: Evaluator, experience: Experience, inputs: Array,
        data: Examples, validation: Examples | None, optimizer: Optimizer, options: Options,
    ) -> None:  # fmt: skip
        self._stack, self._experience, self._options = stack, experience, options
        self._inputs, self._data = inputs, data
        self._epochs = Epochs(stack, evaluator, data, validation, options)
        self._order = data.rows.copy()
        self._start = stack.parameters.flat.copy()
        self._plan = plan = Plan(stack, min(options.batch_size, len(data.rows)), dropout=True)
        self._start_optimizer(optimizer)

        self.history = self._epochs.history
        self.batches_per_epoch = -(-len(data.rows) // plan.rows)
        self.total_batches = options.epochs * self.batches_per_epoch
        self.batches_done = 0
        self._open_epoch = np.empty(0)

    @property
    def epochs_done(self) -> int:
        return self.batches_done // self.batches_per_epoch

    @property
    def batches_to_epoch_end(self) -> int:
        return self.batches_per_epoch - self.batches_done % self.batches_per_epoch

    @property
    def finished(self) -> bool:
        """Whether the last epoch is done, or patience has run out."""
        return self._epochs.finished

    @property
    def optimizer(self) -> Optimizer:
        return self._optimizer

    @optimizer.setter
    def optimizer(self, optimizer: Optimizer) -> None:
        if type(optimizer) is type(self._optimizer) and is_built_in(optimizer):
            self._optimizer = optimizer
            self._updates.retune(optimizer)
        else:
            self._start_optimizer(optimizer)

    @property
    def optimizer_state(self) -> tuple[int, Mapping[str, Mapping[str, Array]]]:
        """How many updates this optimiser has made, and each of its memories, by parameter. The arrays are live."""
        return self._experience.updates, self._updates.memory

    def set_dropout(self, rate: float) -> None:
        """Use this rate in every Dropout layer for the rest of the run."""
        checked = Dropout(rate)
        for layer, views in zip(self._stack.layers, self._plan.views, strict=True):
            if type(layer) is Dropout:
                views["self.rate"].values[0] = checked.rate

    def _start_optimizer(self, optimizer: Optimizer) -> None:
        self._optimizer = optimizer
        self._updates = Updates(self._plan, optimizer, self._experience, self._options.rate_factors or {})
        work = (self._stack.size + 1000) * (self._plan.rows + _ROWS_AN_UPDATE)
        threads = min(work // _WORK_A_THREAD, self._updates.most_threads) if self._updates.compiled else 1
        threads = min(threads, self._options.threads or available_threads()) if threads > 1 else 1
        self._pacer = Pacer(threads, work / _WORK_A_SECOND if self._updates.compiled else 1)

    def advance(self, batches: int | None = None) -> None:
        """Train on this many more batches, or by default for about a tenth of a second or up to a measurement."""
        if batches is None:
            self._run_slice(max(self.total_batches - self.batches_done, self.batches_to_epoch_end))
            return
        goal = self.batches_done + require_count("batches", batches, least=0)
        while self.batches_done < goal:
            self._run_slice(goal - self.batches_done)

    def finish_epoch(self) -> None:
        self.advance(self.batches_to_epoch_end)

    def _run_slice(self, most: int) -> None:
        threads, count = self._pacer.next(
            min(most, self.batches_to_epoch_end) if self._epochs.watches_weights else most
        )
        passes, tables, schedule = self._updates.passes, self._updates.tables(threads), self._schedule(count)
        at = self._position(parts=len(passes) if len(passes) > 1 else self._plan.parts(threads))
        losses, began = np.empty(count), time.perf_counter()
        done = run_batches(self._plan, self._data, self._order, passes, tables, schedule, losses, at)
        self._pacer.note(threads, count, time.perf_counter() - began)
        if done < count:
            raise self._diverged(self.batches_done + done)
        self._experience.steps += count
        self._experience.updates += count
        try:
            self._count(losses)
        except FloatingPointError:
            raise self._diverged(self.batches_done - 1) from None

    def _position(self, parts: int) -> Position:
        row = self.batches_done % self.batches_per_epoch * self._plan.rows
        steps, updates, shuffles = self._experience.steps, self._experience.updates, int(self._options.shuffle)
        return Position(row, steps, updates, self._experience.seed, shuffles, parts, 0, 1)

    def _schedule(self, count: int) -> Array:
        schedule = self._options.schedule
        if schedule is None:
            return np.ones(count)
        steps = range(self.batches_done, self.batches_done + count)
        factors = np.array([schedule(min(step / self.total_batches, 1)) for step in steps], np.float64)
        if factors.shape != (count,) or not 0 <= factors.min() <= factors.max() < np.inf:
            raise InputError("A schedule must return one finite number that is not negative.")
        return factors

    def _count(self, losses: Array) -> None:
        """Add the batches' summed losses to their epochs, and close each epoch that they complete."""
        self.batches_done += len(losses)
        losses = np.concatenate([self._open_epoch, losses])
        whole = len(losses) - len(losses) % self.batches_per_epoch
        self._open_epoch = losses[whole:]
        for total in losses[:whole].reshape(-1, self.batches_per_epoch).sum(axis=1).tolist():
            self._epochs.close(total / len(self._order))
        self._epochs.finish_if_due()

    def _diverged(self, batch: int) -> InputError:
        """Put the starting weights back, and say what went wrong."""
        self._stack.parameters.flat[:] = self._start
        for name, start in self._optimizer.memory.items():
            self._updates.memory[name].flat[:] = start
        self._experience.updates = 0
        if not np.isfinite(self._start).all():
            return explain_overflow(self._stack)
        message = (
            f"Training diverged in epoch {batch // self.batches_per_epoch + 1}: the loss is no longer finite. "
            f"Try a lower rate than {self._optimizer.rate:g}. The weights are back as they were before this run."
        )
        for name, values in [("x", self._data.x), ("y", self._data.targets)]:
            if values.size and max(values.max(), -values.min()) > 1e4:
                row, column = np.unravel_index(np.abs(values).argmax(), values.shape)
                message += f" Values as large as {name}[{row}, {column}] = {values[row, column]:.3g} need scaling too."
        return DivergedError(message)

    def preview(self) -> tuple[Array, Trace]:
        """The rows of the next batch and its trace, with the dropout masks that it will have. Nothing is learned."""
        plan, gradients = Plan(self._stack, self._plan.rows, dropout=True), self._stack.parameters.filled(0)
        at = self._position(plan.parts(1))
        for views, current in zip(plan.views, self._plan.views, strict=True):
            if "self.rate" in views:
                views["self.rate"].values[:] = current["self.rate"].values
        passes, losses = table(plan.forward() + plan.judge() + plan.backward())[None], np.zeros(1)
        if not run_batches(
            plan, self._data, self._order, passes, [table(plan.gradients(gradients))], losses, losses, at
        ):
            raise explain_overflow(self._stack)
        rows = self._order[at.row : at.row + plan.rows].copy()
        return rows, read_trace(plan, self._inputs[rows], float(losses[0]) / len(rows), gradients)
