"""Which kind of target a column is."""

import re

import numpy as np
import polars as pl

from glassnet.data.identifiers import are_whole
from glassnet.model.targets.classes import Classes
from glassnet.model.targets.quantities import Quantities
from glassnet.model.targets.target_kind import Task

TARGETS: dict[Task, type[Classes] | type[Quantities]] = {"classify": Classes, "regress": Quantities}


def guess_task(column: pl.Series) -> Task:
    """Classes are text, true and false, two numbers, or a few whole numbers that each come up often."""
    if not (column.dtype.is_numeric() or column.dtype.is_temporal()):
        return "classify"
    values = column.drop_nulls().to_numpy()
    if values.dtype.kind in "mM":
        return "regress"
    values = values[values == values]
    count = len(np.unique(values))
    says_class = re.search(r"class|label|categor|type|species|digit|cluster", column.name, re.IGNORECASE)
    few = count <= (100 if says_class else 10) and 3 * count <= len(values) and are_whole(values)
    return "classify" if count <= 2 or few else "regress"
