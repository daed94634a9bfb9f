"""What a prediction is compared with: rows made up from what the model remembers of each training column.

They come from the model alone, so an explanation is the same in any file, and the model need hold no training row.
"""

from collections import Counter
from statistics import NormalDist
from typing import Any

import numpy as np

from glassnet.data.encoding import Encoding
from glassnet.data.kinds.column import Column
from glassnet.data.kinds.text_column import TextColumn
from glassnet.data.table import Table

AVERAGE_OF = "rows made up to resemble the training rows"
ROWS = 1024
_FEWEST = 8


def even_shares(columns: int, seed: int) -> np.ndarray:
    """(ROWS, columns) of random shares. A column's first 8 lie evenly from 0 to 1, as do its first 16, and so on."""
    random = np.random.default_rng(seed)
    slots = random.permuted(np.tile(np.arange(_FEWEST), (columns, 1)), axis=1)
    while slots.shape[1] < ROWS:  # Halve each slot. Its row keeps one half, and a new row gets the other.
        kept = 2 * slots + random.integers(2, size=slots.shape)
        slots = np.hstack([kept, random.permuted(kept ^ 1, axis=1)])
    return (slots.T + 0.5) / ROWS


def reference_turns(columns: int) -> np.ndarray:
    """An order of the columns for each reference row, as each column's turn. Each comes early as often as late."""
    return even_shares(columns, 2).argsort(axis=1).argsort(axis=1).astype(np.int32)


def reference_rows(encoding: Encoding) -> np.ndarray:
    """ROWS encoded rows. Each column is drawn apart from the others."""
    shares = dict(zip(encoding.names, even_shares(len(encoding.names), 0).T, strict=True))
    cells: list[Any] = [
        _cells(encoding.columns[name], shares[name]) if name in encoding.columns else np.full(ROWS, np.nan)
        for name in encoding.names
    ]
    matrix = encoding.encode(Table(encoding.names, encoding.named, cells, range(ROWS)), Counter())
    for name, column in encoding.columns.items():
        if isinstance(column, TextColumn) and not column.whole:
            filled = shares[name] >= column.missing_share
            matrix[np.ix_(filled, encoding.places[name][: len(column.center)])] = _word_scores(column)[filled]
    return matrix


def _cells(column: Column, shares: np.ndarray) -> np.ndarray:
    if isinstance(column, TextColumn) and column.whole:
        column = column.whole
    gaps = column.missing_share
    values = column.typical(np.maximum(shares - gaps, 0) / (1 - gaps or 1))
    return column.cells(np.where(shares < gaps, np.nan, values))


def _word_scores(column: TextColumn) -> np.ndarray:
    """No text can be made up, but its inputs can: scores that vary as in training, and the usual length."""
    scores = np.vectorize(NormalDist(0, 1 / 1.35).inv_cdf)(even_shares(len(column.center) - 1, 1))
    return np.column_stack([scores, np.zeros(ROWS)])
