"""The units that `read_table` took off its columns, for frames that were made from its own.

`table.drop("y")` has the numbers of `70 kg` but forgets the "kg". A model that is trained on it must still know the
unit, to accept `70 kg` and refuse `154 lb`. So the last few such columns are kept, and known again by name and values.
"""

from collections import deque

import numpy as np

_recent: deque[tuple[str, str, np.ndarray]] = deque(maxlen=200)
_MOST_VALUES = 100_000


def remember_unit(name: str, unit: str, values: np.ndarray) -> None:
    _recent.appendleft((name, unit, _distinct(values)[:_MOST_VALUES].copy()))


def remembered_names() -> set[str]:
    return {name for name, _, _ in _recent.copy()}


def recall_unit(name: str, values: np.ndarray) -> str | None:
    """The unit of the column that these values were taken from, if they were. A few may have been filled in."""
    distinct = _distinct(values)[: _MOST_VALUES // 2]
    for its_name, unit, its_values in _recent.copy():
        if its_name == name and np.isin(distinct, its_values).sum() > 0.9 * len(distinct):
            return unit
    return None


def _distinct(values: np.ndarray) -> np.ndarray:
    return np.unique(values[~np.isnan(values)])
