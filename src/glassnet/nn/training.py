"""A run of training that hands control back whenever it is asked to. `Network.fit` is one of its callers."""

import copy
import time
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from glassnet.compute.memory import Array
from glassnet.compute.steps import table
from glassnet.compute.team import available_threads
from glassnet.errors import DivergedError, InputError
from glassnet.nn.component import is_built_in, require_count
from glassnet.nn.engine.batch import Position, Work
from glassnet.nn.engine.by_rows import ByRows, count_row_shards
from glassnet.nn.engine.by_units import ByUnits, count_unit_shards
from glassnet.nn.engine.epochs import Epochs
from glassnet.nn.engine.evaluation import Evaluator, explain_overflow
from glassnet.nn.engine.examples import Examples
from glassnet.nn.engine.pacing import Pacer
from glassnet.nn.engine.plan import Plan
from glassnet.nn.engine.running import run_batches
from glassnet.nn.engine.sparsity import count_sparse
from glassnet.nn.engine.updating import Updater
from glassnet.nn.layers import Dropout
from glassnet.nn.optimizers import Optimizer
from glassnet.nn.options import Options
from glassnet.nn.own.not_finite import NotFiniteError
from glassnet.nn.own.optimizer_steps import require_usable
from glassnet.nn.stack import Stack
from glassnet.nn.trace import Trace, read_trace
from glassnet.nn.updates import Experience, needed_memory

_WORK_A_SECOND = 15 * 10**9  # Weights x rows: a first guess.
_WORK_A_THREAD = 2 * 10**5  # For each batch. With less, threads spend more on meeting than they save.
_ROWS_AN_UPDATE = 6  # Updating a weight costs about as much as passing this many rows through it.


class Training:
    """Made by `Network.training`. Between calls of `advance`, the optimiser and the dropout rate may change."""

    _optimizer: Optimizer
    _updater: Updater
    _sharing: ByRows | ByUnits

    def __init__(
        self, stack: Stack, evaluator: Evaluator, experience: Experience, inputs: Array,
        data: Examples, validation: Examples | None, optimizer: Optimizer, options: Options,
    ) -> None:  # fmt: skip
        self._stack, self._experience, self._options = stack, experience, options
        self._inputs, self._data, self._threads = inputs, data, options.threads
        self._epochs = Epochs(stack, evaluator, data, validation, options)
        self._order = data.rows.copy()
        self._start = stack.learned()
        self._batch_rows = min(options.batch_size, len(data.rows))
        # One row has no variance. Where layers take the batch's, a lone last row joins the batch before it.
        lone = int(stack.mixes_rows and len(data.rows) % self._batch_rows == 1)
        self._plan = Plan(stack, self._batch_rows + lone, training=True, hurried=True, sparse=count_sparse(data.x))
        self._start_optimizer(optimizer)

        self.history = self._epochs.history
        self.batches_per_epoch = -(-(len(data.rows) - lone) // self._batch_rows)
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
        alike = type(optimizer) is type(self._optimizer) and is_built_in(optimizer)
        if alike and needed_memory(optimizer) == needed_memory(self._optimizer):
            self._optimizer = optimizer
            self._updater.retune(optimizer)
        else:
            self._start_optimizer(optimizer)

    @property
    def optimizer_state(self) -> tuple[int, Mapping[str, Mapping[str, Array]]]:
        """How many updates this optimiser has made, and each of its memories, by parameter. The arrays are live."""
        return self._experience.updates, self._experience.memory

    def set_dropout(self, rate: float) -> None:
        """Use this rate in every Dropout layer for the rest of the run."""
        checked = Dropout(rate)
        for name, node in self._plan.nodes.items():
            if type(node.layer) is Dropout:
                self._plan.settings[name]["self.rate"].values[0] = checked.rate

    def set_threads(self, most: int) -> None:
        """Train on at most this many threads from now on. That changes no result."""
        if require_count("threads", most) != self._threads:
            self._threads = most
            self._start_pacing()

    def _start_optimizer(self, optimizer: Optimizer) -> None:
        factors = self._options.rate_factors or {}
        if not is_built_in(optimizer):
            require_usable(optimizer, scaled=bool(self._options.schedule or set(factors.values()) - {0, 1}))
        plan, self._optimizer, self._compiled = self._plan, optimizer, self._stack.compiled and is_built_in(optimizer)
        self._experience.adopt(optimizer, self._stack.parameters)
        unit_shards = count_unit_shards(plan) if self._compiled else 1
        row_shards = count_row_shards(plan) if self._compiled and unit_shards == 1 else 1
        self._updater = Updater(plan, optimizer, self._experience, factors, row_shards)
        self._sharing = ByUnits(plan, self._updater, unit_shards) if unit_shards > 1 else ByRows(plan, self._updater)
        self._start_pacing()

    def _start_pacing(self) -> None:
        work = (self._stack.size + 1000) * (self._plan.rows + _ROWS_AN_UPDATE)
        threads = work // _WORK_A_THREAD if self._compiled else 1
        threads = self._sharing.team(min(threads, self._threads or available_threads())) if threads > 1 else 1
        self._pacer = Pacer(threads, work / _WORK_A_SECOND if self._compiled else 1)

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
        works, schedule = self._sharing.works(threads), self._schedule(count)
        at = self._position(self._sharing.parts(threads))
        losses, began = np.empty(count), time.perf_counter()
        run = partial(run_batches, self._plan, self._data, self._order, works, schedule, losses, at)
        done = run() if self._compiled else self._run_own_code(run, losses)
        self._pacer.note(threads, count, time.perf_counter() - began)
        if done < count:
            raise self._diverged(self.batches_done + done)
        self._experience.steps += count
        self._experience.updates += count
        try:
            self._count(losses)
        except FloatingPointError as error:
            raise self._diverged(self.batches_done - 1, error.__cause__) from None

    def _run_own_code(self, run: Callable[[], int], losses: Array) -> int:
        """If numbers stop being finite, go back and run the same batches with care, to see whose doing it is."""
        stack, experience = self._stack, self._experience
        experience.adopt(self._optimizer, stack.parameters)  # Its settings may have been changed between slices.
        learned, order = stack.learned(), self._order.copy()
        memory, copies = copy.deepcopy(([arrays.flat for arrays in experience.memory.values()], experience.copies))
        try:
            done = run()
        except InputError:  # A refused method may have moved some weights already.
            stack.put_back(learned)
            raise
        if done == len(losses) and stack.finite:
            return done
        stack.put_back(learned)
        self._order[:], experience.copies, losses[:] = order, copies, np.nan
        for arrays, values in zip(experience.memory.values(), memory, strict=True):
            arrays.flat[:] = values
        try:
            with stack.taking_care(), np.errstate(all="ignore"):
                run()
        except NotFiniteError as error:
            raise self._diverged(self.batches_done + int(np.isfinite(losses).sum()), error) from None
        return min(done, len(losses) - 1)

    def _position(self, parts: int) -> Position:
        row = self.batches_done % self.batches_per_epoch * self._batch_rows
        steps, updates, shuffles = self._experience.steps, self._experience.updates, int(self._options.shuffle)
        return Position(row, steps, updates, self._experience.seed, shuffles, self._batch_rows, parts, 0, 1)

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

    def _diverged(self, batch: int, cause: BaseException | None = None) -> InputError:
        """Put the starting weights back, and say what went wrong."""
        self._stack.put_back(self._start)
        self._experience.forget(self._optimizer)
        if not self._stack.finite:
            return explain_overflow(self._stack)
        epoch, back = batch // self.batches_per_epoch + 1, "The weights are back as they were before this run."
        if isinstance(cause, NotFiniteError):
            grown = " If the numbers have only grown too large, try a lower rate." if batch else ""
            return DivergedError(f"Training stopped in epoch {epoch}. {cause}{grown} {back}")
        than = f" than {self._optimizer.rate:g}" if hasattr(self._optimizer, "rate") else ""
        message = f"Training diverged in epoch {epoch}: the loss is no longer finite. Try a lower rate{than}. {back}"
        for name, values in [("x", self._data.x), ("y", self._data.targets)]:
            if values.size and max(values.max(), -values.min()) > 1e4:
                row, column = np.unravel_index(np.abs(values).argmax(), values.shape)
                message += f" Values as large as {name}[{row}, {column}] = {values[row, column]:.3g} need scaling too."
        return DivergedError(message)

    def preview(self) -> tuple[Array, Trace]:
        """The rows of the next batch and its trace, with the dropout masks that it will have. Nothing is learned."""
        stack = self._stack if self._stack.compiled else self._stack.copy(self._stack.dtype)
        plan = Plan(stack, self._plan.rows, training=True, shared=self._plan.settings)
        at, gradients, losses = self._position(plan.parts(1)), stack.parameters.filled(0), np.zeros(1)
        passes = table(plan.forward() + plan.judge() + plan.backward())[None]
        work = Work(plan.batch, passes, table(plan.gradients(gradients)))
        if not run_batches(plan, self._data, self._order, [work], losses, losses, at):
            raise explain_overflow(self._stack)
        rows = self._order[at.row : None if self.batches_to_epoch_end == 1 else at.row + at.rows].copy()
        return rows, read_trace(plan, self._inputs[rows], float(losses[0]) / len(rows), gradients)
