"""Notices new rows that lie far outside what training saw. It needs no labels, and takes rows a piece at a time."""

from collections import Counter
from typing import Any

import polars as pl

from glassnet.data.kinds.column import Column
from glassnet.data.table import as_table
from glassnet.insight.findings.finding import Finding
from glassnet.insight.sampling import sample_rows
from glassnet.model.fitted import Model
from glassnet.notes import Note
from glassnet.printing import listed

NEW_GAP_SHARE = 0.5
FEWEST_FOR_SHARES = 20
_SAMPLE = 2000


class DriftWatch:
    """Call `add` with each piece of a table, and then `finding`."""

    def __init__(self, model: Model, *, categories: bool = True) -> None:
        """Without `categories`, unseen categories are left to the warning that predicting gives of them."""
        self._model, self._categories = model, categories
        self._rows = 0
        self._far: Counter[str] = Counter()
        self._gaps: Counter[str] = Counter()
        self._example: dict[str, float] = {}

    def add(self, x: Any) -> None:
        """A large piece is judged by a sample, which stands for all its rows."""
        encoding, table = self._model.encoding, as_table(x)
        rows = sample_rows(len(table), _SAMPLE)
        sample = x[rows] if isinstance(x, pl.DataFrame) else table.take(rows)  # Polars then converts only those cells
        self._rows += len(table)
        for name, values in encoding.read(sample).items() if len(rows) else ():
            column = encoding.columns[name]
            far, gaps = column.is_far(values) & (self._categories or not column.choices()), column.gaps(values)
            self._far[name] += round(far.mean() * len(table))
            self._gaps[name] += round(gaps.mean() * len(table))
            if name not in self._example and far.any():
                self._example[name] = float(values[far.argmax()])

    def finding(self) -> Finding | None:
        columns = sorted(self._model.encoding.columns.values(), key=lambda column: -self._far[column.name])
        found = {column.name: words for column in columns if self._rows and (words := self._evidence(column))}
        if not found:
            return None
        names = listed([f'"{name}"' for name in found])
        return Finding(
            "drift",
            f"These rows are unlike the training rows in {names}.",
            " ".join(list(found.values())[:3]),
            Note("Predictions for them are guesses. Check the file's units and source, or train on rows like these."),
            list(found),
        )

    def _evidence(self, column: Column) -> str | None:
        far, gaps = self._far[column.name] / self._rows, self._gaps[column.name] / self._rows
        if self._rows >= FEWEST_FOR_SHARES and gaps - column.missing_share >= NEW_GAP_SHARE:
            return (
                f'"{column.name}" is empty in {gaps:.0%} of the rows, against {column.missing_share:.0%} in training.'
            )
        words = far and column.drift(far, self._example[column.name], self._rows, self._model.rows)
        return f'In "{column.name}", {far:.0%} of the values are {words}.' if words else None


def find_drift(model: Model, x: Any) -> Finding | None:
    watch = DriftWatch(model)
    watch.add(x)
    return watch.finding()
