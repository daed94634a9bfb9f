"""Choosing rows, so that the work on a huge table stays small. The same rows are chosen every time."""

import numpy as np


def sample_rows(rows: int, most: int) -> np.ndarray:
    """Up to `most` row numbers, in rising order."""
    return np.arange(rows) if rows <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
