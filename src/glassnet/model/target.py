"""Which kind of target a column is."""

import re

import numpy as np
import polars as pl

from glassnet.data.identifiers import are_whole, words_of
from glassnet.model.targets.amounts import Amounts
from glassnet.model.targets.classes import Classes
from glassnet.model.targets.quantities import Quantities
from glassnet.model.targets.target_kind import Target, Task

TARGETS: dict[Task, type[Classes] | type[Quantities]] = {"classify": Classes, "regress": Quantities}
TARGET_KINDS = {kind.kind: kind for kind in (Classes, Quantities, Amounts)}

_COUNTS = re.compile(
    r"\b(counts?|cnt|(n|num|number|no|nb) \w+|qty|quantity|anzahl|nombre|visits|claims|children|kids|orders|calls"
    r"|defects|accidents|purchases|goals|units|times|trips|tickets|errors|failures|complaints|admissions)\b"
    r"|횟수|건수|개수|수량|回数|件数"
)


def fit_target(target: Target, truth: np.ndarray, weights: np.ndarray | None, *, plain: bool) -> Target:
    """The target as these rows teach it. One `plain` network takes any quantity as it is."""
    fitted = target.fitted_to(truth, weights)
    return (isinstance(fitted, Quantities) and not plain and Amounts.suiting(fitted, truth)) or fitted


def guess_task(column: pl.Series) -> Task:
    """Classes are text, true and false, two numbers, or a few whole numbers that come up often and are not a count."""
    if not (column.dtype.is_numeric() or column.dtype.is_temporal()):
        return "classify"
    values = column.drop_nulls().to_numpy()
    if values.dtype.kind in "mM":
        return "regress"
    distinct, rows = np.unique(values[values == values], return_counts=True)
    says_class = re.search(r"class|label|categor|type|species|digit|cluster", column.name, re.IGNORECASE)
    few = len(distinct) <= (100 if says_class else 10) and 3 * len(distinct) <= rows.sum() and are_whole(distinct)
    is_count = few and not says_class and _is_count(column.name, distinct, rows)
    return "classify" if len(distinct) <= 2 or (few and not is_count) else "regress"


def _is_count(name: str, values: np.ndarray, rows: np.ndarray) -> bool:
    """A count is named as one; or it starts at 0 or 1, has its peak early, and thins out from there."""
    if values[0] < 0:
        return False
    if _COUNTS.search(" ".join(words_of(name))):
        return True
    tail = rows[rows.argmax() :]
    thins_out = len(tail) >= 4 and np.all(np.diff(tail) <= 3 * np.sqrt(tail[1:])) and 8 * tail[-1] <= tail[0]
    return bool(len(values) >= 5 and values[0] <= 1 and values[-1] <= 3 * len(values) and thins_out)
