"""For every row of a table, the columns that pushed its prediction most, in words."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl

from glassnet.compute.team import available_threads
from glassnet.data.encoding import warn_of_unseen
from glassnet.data.table import Table
from glassnet.errors import InputError
from glassnet.insight.explanation import explained_output, spell_push, spelled_cells
from glassnet.insight.racing import PushRace
from glassnet.insight.reference import AVERAGE_OF
from glassnet.insight.tabular import model_subject
from glassnet.model.fitted import Model
from glassnet.printing import figure

MOST_REASONS = 1000
_LONGEST_CELL = 60
_ROWS_AT_ONCE = 512


class Reasons:
    """Made once for a model, and then asked for any rows. `label` is as for `explain`."""

    def __init__(self, model: Model, count: int, label: Any = None) -> None:
        if not isinstance(count, int | np.integer) or not 1 <= count <= MOST_REASONS:
            raise InputError(f"The number of reasons must be a whole number from 1 to {MOST_REASONS:,}, not {count!r}.")
        if not model.encoding.columns:
            raise InputError("This model uses no column, so it has no reasons to give.")
        self._model, self._count, self._subject = model, count, model_subject(model)
        self._output = explained_output(self._subject, label, positive=True)
        self._race = PushRace(model)

    @property
    def meaning(self) -> str:
        """A sentence that says what the pushes are."""
        subject, output = self._subject, self._output
        if output is None:
            return f"Reasons are pushes on the predicted class's probability, from its average for {AVERAGE_OF}."
        if subject.classes:
            what = f'the probability of "{subject.classes[output]}"'
        else:
            what = "the prediction" if len(self._race.averages) == 1 else f"prediction_{output + 1}"
        return f"Reasons are pushes on {what}, from {figure(self._race.averages[output])} on average for {AVERAGE_OF}."

    def of(self, x: Any, unseen: Counter[str] | None = None) -> pl.DataFrame:
        """The columns `reason_1` and on. Those past the number of the model's columns are empty."""
        encoding, counts = self._model.encoding, Counter[str]() if unseen is None else unseen
        table = encoding.settle(x)[0]
        schema = {f"reason_{place + 1}": pl.String for place in range(self._count)}
        parts = [pl.DataFrame(schema=schema)]
        with ThreadPoolExecutor(available_threads()) as pool:
            for rows, matrix in encoding.encode_in_chunks(table, counts):
                blocks = np.split(matrix, range(_ROWS_AT_ONCE, len(matrix), _ROWS_AT_ONCE))
                pushes = np.vstack([*pool.map(self._pushes, blocks)])
                parts.append(pl.DataFrame(self._in_words(table, rows.start, pushes), schema))
        if unseen is None:
            warn_of_unseen(counts)
        return pl.concat(parts)

    def _pushes(self, matrix: np.ndarray) -> np.ndarray:
        outputs = self._model.outputs_encoded(matrix)
        output = outputs.argmax(axis=1) if self._output is None else np.full(len(matrix), self._output)
        return self._race.pushes(matrix, output, outputs[np.arange(len(matrix)), output], self._count)

    def _in_words(self, table: Table, first: int, pushes: np.ndarray) -> dict[str, list[str | None]]:
        ranked, largest = np.argsort(-np.abs(pushes), axis=1, kind="stable")[:, : self._count], np.abs(pushes).max(1)
        words: np.ndarray = np.empty((len(pushes), self._count), object)
        for number, name in enumerate(self._model.encoding.columns):
            rows, places = np.nonzero(ranked == number)
            cells = spelled_cells(self._model.encoding, table, name, first + rows, _LONGEST_CELL)
            words[rows, places] = [
                f"{name} = {cell} ({spell_push(pushes[row, number], largest[row], signed=True)})"
                for row, cell in zip(rows, cells, strict=True)
            ]
        return {f"reason_{place + 1}": column for place, column in enumerate(words.T.tolist())}
