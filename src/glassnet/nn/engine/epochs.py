"""What happens between epochs: measuring, recording, averaging the weights and stopping early."""

import numpy as np

from glassnet.nn.engine.evaluation import Evaluator, explain_overflow
from glassnet.nn.engine.examples import Examples, classifies
from glassnet.nn.history import History
from glassnet.nn.options import Options
from glassnet.nn.stack import Snapshot, Stack
from glassnet.nn.trace import trace

_RECORDED_ROWS = 256
_RECORDS = 100


class Epochs:
    """Keeps a run's history. A loss that is not finite raises FloatingPointError, from the error that explains it."""

    def __init__(
        self, stack: Stack, evaluator: Evaluator, data: Examples, validation: Examples | None, options: Options
    ) -> None:
        self._stack, self._evaluator, self._options = stack, evaluator, options
        self._data, self._validation = data, validation
        self._counting = validation is not None and classifies(stack, validation) and classifies(stack, data)
        self._average = stack.learned().buffers if options.average > 1 else None
        self._kept: Snapshot | None = None
        self._lowest = np.inf
        self.history = History()
        self.finished = False
        self.watches_weights = bool(validation or options.record or options.patience or options.average > 1)

    def close(self, mean_batch_loss: float) -> None:
        """Note an epoch that has just ended."""
        self.history.train_loss.append(mean_batch_loss)
        if self._average is not None:
            live = self._stack.learned()
            for average, values in zip(self._average, live.buffers, strict=True):
                average += (values - average) / min(self._options.average, len(self.history.train_loss))
            self._stack.put_back(live._replace(buffers=self._average))
            self._watch()
            self._stack.put_back(live)
        elif self.watches_weights:
            self._watch()

    def finish_if_due(self) -> None:
        """At the end of the run, leave the network with the weights that are to be kept."""
        epoch, patience = len(self.history.train_loss), self._options.patience
        stalled = patience is not None and epoch - (self.history.best_epoch or 0) >= patience
        if not self.finished and (stalled or epoch >= self._options.epochs):
            self.finished = True
            self._require_health()
            if self._kept:
                self._stack.put_back(self._kept)
            elif self._average:
                self._stack.put_back(self._stack.learned()._replace(buffers=self._average))

    def _watch(self) -> None:
        history, options = self.history, self._options
        epoch = len(history.train_loss)
        if self._validation is not None:
            if options.remeasure:
                history.train_loss[-1] = self._loss(self._data, history.train_accuracy)
            history.validation_loss.append(self._loss(self._validation, history.validation_accuracy))
        if options.record and (epoch - 1) % (1 + options.epochs // _RECORDS) == 0:
            sample = self._data._replace(rows=self._data.rows[:: 1 + len(self._data.rows) // _RECORDED_ROWS].copy())
            self._loss(sample)
            history.statistics.append({"epoch": epoch} | trace(self._stack, sample, sample.x).statistics())
        if options.patience and (loss := (history.validation_loss or history.train_loss)[-1]) < self._lowest:
            self._kept, self._lowest, history.best_epoch = self._stack.learned(), loss, epoch

    def _loss(self, data: Examples, accuracies: list[float] | None = None) -> float:
        loss, accuracy = self._evaluator.score(data, self._counting, self._options.threads)
        if not np.isfinite(loss):
            raise FloatingPointError from explain_overflow(self._stack, lambda: self._evaluator.loss(data))
        if self._counting and accuracies is not None:
            accuracies.append(accuracy)
        return loss

    def _require_health(self) -> None:
        """Catch a divergence in the very last update, which no later batch would notice."""
        if not self._stack.finite:
            raise FloatingPointError
        if self._stack.compiled:  # A user's layer is shown no rows beyond those of the run.
            self._loss(self._data._replace(rows=self._data.rows[:8]))
