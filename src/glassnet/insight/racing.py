"""The largest pushes of many rows: the Shapley values of `explanation.py`, at a small part of the work.

A *walk* goes from a reference row to the explained row, one column at a time, in some order and then in its reverse.
Three things save work:
- The model is an average of networks, so each walk asks only one of them.
- A few walks measure every column. Only columns that might be the largest are measured again, until one clearly is.
- What a walk's own reference row and order add to every row's steps is measured once, and taken off.

Every row takes the same walks, and its own steps alone decide how many, so other rows change nothing.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from glassnet.insight.explanation import owners, share_out
from glassnet.insight.reference import reference_rows, reference_turns
from glassnet.model.fitted import Model

_FIRST_WALKS = 12
_WALKS_TO_BE_SHOWN = 24
_MOST_WALKS = 384
_FEWEST_SHOWN = 3  # So that asking for one, two or three reasons gives the same first one.
_DOUBT = 0.7  # Two pushes are too close to call if they overlap within this many standard errors each.
_MOST_PROBES, _FEWEST_PROBES, _PROBE_CELLS = 32, 4, 640
_CELLS_AT_ONCE = 1 << 19


class PushRace:
    def __init__(self, model: Model) -> None:
        self.columns = len(model.encoding.columns)
        self._starts = reference_rows(model.encoding)
        outputs = model.outputs_encoded(self._starts)
        self.averages = outputs.mean(axis=0)
        self._unit = np.abs(outputs).max() or 1.0  # Steps are counted in this, so that their squares cannot overflow.
        self._voters = [replace(model, networks=[network]) for network in model.networks]
        turns = reference_turns(self.columns)[:_MOST_WALKS]
        self._turns = np.stack([turns, self.columns - 1 - turns], axis=1)
        """(walks, both ways, columns): the step at which a column gets the explained row's cell."""
        self._input_turns = np.ascontiguousarray(self._turns[:, :, owners([*model.encoding.places.values()])])
        self._luck = self._measure_luck()

    def pushes(self, matrix: np.ndarray, output: np.ndarray, values: np.ndarray, shown: int) -> np.ndarray:
        """(rows, columns), for each row's own `output`. They sum to `values` less the average."""
        steps = np.empty((len(matrix), _FIRST_WALKS, self.columns))
        for rows, walks, found in self._whole_walks(matrix, np.arange(_FIRST_WALKS)):
            steps[rows, walks] = _chosen(found - self._luck[walks], output[rows])
        sums, squares, counts = steps.sum(axis=1), (steps**2).sum(axis=1), np.full(steps[:, 0].shape, _FIRST_WALKS)
        while True:
            pushes = sums / counts
            errors = np.sqrt(np.maximum(squares / counts - pushes**2, 0) / counts)
            wanted = _worth_more_walks(np.abs(pushes), errors, counts, max(shown, _FEWEST_SHOWN))
            if not wanted.any():
                return share_out(pushes * self._unit, values - self.averages[output], errors**2)
            for count in np.unique(counts[wanted]):
                at = np.nonzero(wanted & (counts == count))
                more = self._single_steps(matrix, output, at[0], at[1], np.arange(count, 2 * count))
                sums[at] += more.sum(axis=1)
                squares[at] += (more**2).sum(axis=1)
            counts[wanted] *= 2

    def _measure_luck(self) -> np.ndarray:
        """(walks, columns, outputs): how far each walk's steps lie from those of all walks, for some typical rows."""
        luck = np.zeros((_MOST_WALKS, self.columns, len(self.averages)))
        probes = min(_MOST_PROBES, _PROBE_CELLS // self.columns)
        if probes >= _FEWEST_PROBES:  # In a very wide table, this would take longer than it saves.
            for _, walks, steps in self._whole_walks(self._starts[-probes:], np.arange(_MOST_WALKS)):
                luck[walks] += steps.sum(axis=0) / probes
        return luck - luck.mean(axis=0)

    def _whole_walks(self, matrix: np.ndarray, walks: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Some rows and some walks at a time, with their steps: (rows, walks, columns, outputs)."""
        stops = np.arange(self.columns + 1, dtype=np.int32)
        for rows, some, voter in self._batches(len(matrix), walks, len(stops)):
            moves = np.diff(self._said(voter, matrix[rows], some, stops), axis=3)
            each, turns = np.arange(len(some))[:, None], self._turns[some]
            yield rows, some, (moves[:, each, 0, turns[:, 0]] + moves[:, each, 1, turns[:, 1]]) / 2

    def _single_steps(
        self, matrix: np.ndarray, output: np.ndarray, rows: np.ndarray, columns: np.ndarray, walks: np.ndarray
    ) -> np.ndarray:
        """(pairs, walks): for pairs of a row and a column, only that column's step."""
        steps = np.empty((len(rows), len(walks)))
        for pairs, some, voter in self._batches(len(rows), walks, 2):
            turns = self._turns[some][:, :, columns[pairs]].transpose(2, 0, 1)
            own = output[rows[pairs]]
            said = _chosen(self._said(voter, matrix[rows[pairs]], some, np.stack([turns, turns + 1], axis=3)), own)
            moves = said[..., 1] - said[..., 0]
            luck = self._luck[some, columns[pairs, None], own[:, None]]
            steps[pairs, some - walks[0]] = (moves[..., 0] + moves[..., 1]) / 2 - luck
        return steps

    def _batches(self, rows: int, walks: np.ndarray, stops: int) -> Iterator[tuple[slice, np.ndarray, Model]]:
        """Rows and walks that are few enough to predict at once, and the one network that those walks ask."""
        at_once = max(_CELLS_AT_ONCE // (2 * stops * max(self._starts.shape[1], len(self.averages), 32)), 1)
        for number, voter in enumerate(self._voters):
            own = walks[walks % len(self._voters) == number]
            for first in range(0, len(own), at_once):
                some = own[first : first + at_once]
                for start in range(0, rows, size := at_once // len(some)):
                    yield slice(start, start + size), some, voter

    def _said(self, voter: Model, matrix: np.ndarray, walks: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """(rows, walks, both ways, stops, outputs): the outputs after these numbers of steps."""
        taken = self._input_turns[walks][:, :, None] < stops[..., None]
        mixed = np.where(taken, matrix[:, None, None, None], self._starts[walks][:, None, None])
        rows = mixed.reshape(-1, mixed.shape[-1])
        # NumPy is far quicker across a few classes when each class's scores lie together.
        said = voter.mix([member.scores(rows, 1).astype(np.float64, order="F") for member in voter.members])
        return np.reshape(said / self._unit, (*mixed.shape[:-1], -1))


def _chosen(outputs: np.ndarray, output: np.ndarray) -> np.ndarray:
    """Of the last axis, each row's own output."""
    return outputs[np.arange(len(output)), ..., output]


def _worth_more_walks(sizes: np.ndarray, errors: np.ndarray, counts: np.ndarray, shown: int) -> np.ndarray:
    leader = sizes.argmax(axis=1, keepdims=True)
    close = sizes + _DOUBT * errors > np.take_along_axis(sizes - _DOUBT * errors, leader, axis=1)
    contested = close & (close.sum(axis=1, keepdims=True) > 1)
    leading = np.argsort(-sizes, axis=1, kind="stable").argsort(axis=1) < shown
    return (contested & (counts < _MOST_WALKS)) | (leading & (counts < _WALKS_TO_BE_SHOWN))
