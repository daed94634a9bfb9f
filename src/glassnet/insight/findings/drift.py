"""Notices new rows that lie far outside what training saw. It needs no labels, and takes rows a piece at a time."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from glassnet.data.features import CategoryColumn, Column, DateColumn, NumberColumn
from glassnet.data.table import as_table
from glassnet.data.values import MISSING, UNKNOWN
from glassnet.insight.findings.finding import Finding, figure, listed
from glassnet.insight.sampling import sample_rows
from glassnet.model.fitted import Model

MARGIN = 0.25
"""A value is far once it is past the training range by this share of the width of the middle 98% of that range."""
OUTLIER_MARGIN = 10
"""Or once it is this many widths past the middle 98%, so that one wild training value hides nothing."""
FAR_SHARE = 0.05
NEW_CATEGORY_SHARE = 0.25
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
            if isinstance(column, CategoryColumn):
                far, gaps = (values == UNKNOWN) & self._categories, values == MISSING
            else:
                low, high = _limits(column)
                far, gaps = (values < low) | (values > high), np.isnan(values)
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
            "Predictions for them are guesses. Check the file's units and source, or train on rows like these.",
            list(found),
        )

    def _evidence(self, column: Column) -> str | None:
        far, gaps = self._far[column.name] / self._rows, self._gaps[column.name] / self._rows
        start = f'In "{column.name}", {far:.0%} of the values are'
        enough = self._rows >= FEWEST_FOR_SHARES
        if enough and gaps - column.missing_share >= NEW_GAP_SHARE:
            return (
                f'"{column.name}" is empty in {gaps:.0%} of the rows, against {column.missing_share:.0%} in training.'
            )
        if isinstance(column, CategoryColumn):
            rare = 1 - float(column.shares.sum()) - column.missing_share
            return f"{start} new categories." if enough and far - rare >= NEW_CATEGORY_SHARE else None
        # After few training rows, a new row lies outside their range fairly often by chance.
        if far < min(max(FAR_SHARE, 5 / self._model.rows), 1):
            return None
        if isinstance(column, DateColumn):
            return f"{start} dates long before the first one in training."
        least, *_, most = column.quantiles
        example = figure(self._example[column.name])
        return f"{start} far out, such as {example}; training ran from {figure(least)} to {figure(most)}."


def find_drift(model: Model, x: Any) -> Finding | None:
    watch = DriftWatch(model)
    watch.add(x)
    return watch.finding()


def _limits(column: NumberColumn | DateColumn) -> tuple[float, float]:
    least, low, *_, high, most = (column.trend if isinstance(column, DateColumn) else column).quantiles
    width = (high - low) or (most - least)
    lowest = max(least - MARGIN * width, low - OUTLIER_MARGIN * width)
    if isinstance(column, DateColumn):  # time goes on, so a later date is no drift
        return lowest, np.inf
    return lowest, min(most + MARGIN * width, high + OUTLIER_MARGIN * width)
