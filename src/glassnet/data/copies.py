"""Rows that are copies of one another. A held-out row whose copy was trained on is no test."""

from collections.abc import Callable, Iterable

import numpy as np

from glassnet.data.values import factorize

FEWEST_DIFFERENT = 20
MOST_DIFFERENT_SHARE = 0.99


def mix_in(digests: np.ndarray, bits: np.ndarray) -> None:
    """Stir one column's unsigned integers into each row's uint64 digest."""
    digests ^= bits
    digests *= np.uint64(0x9E3779B97F4A7C15)
    digests ^= digests >> np.uint64(29)


def copied_rows(columns: Callable[[], Iterable[np.ndarray]], rows: int) -> np.ndarray | None:
    """Group numbers that join the copies of each row. None if there are few, or if rows are alike only by chance.

    `columns` gives a number for each cell. It is called again if need be, so that only one column is held at a time.
    """
    digests = np.zeros(rows, np.uint64)
    for number, column in enumerate(columns()):
        mix_in(digests, np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64))
        if number.bit_count() <= 1 and _different(digests) > MOST_DIFFERENT_SHARE * rows:
            return None  # most tables show this in their first few columns
    if not FEWEST_DIFFERENT <= _different(digests) <= MOST_DIFFERENT_SHARE * rows:
        return None
    # How many rows would match one row, if the columns had nothing to do with each other.
    by_chance = rows * np.prod([np.sum((np.unique(each, return_counts=True)[1] / rows) ** 2) for each in columns()])
    codes = factorize(digests)[1]
    return np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes] if by_chance < 0.1 else None


def _different(digests: np.ndarray) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(digests))))
