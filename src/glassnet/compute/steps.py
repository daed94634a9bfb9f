"""A step is one row of integers: the address of a kernel, and then its operands' places and sizes.

Work is a table of steps, so new work needs a new table, never new machine code. A kernel is called as
`kernel(step, first, last)` for those rows of the batch, and returns 1 once it has done its work.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from glassnet.compute.memory import Array

Step = list[int]

KERNEL = 0
MEET = 0
"""In place of a kernel: wait here for the other threads."""


def step(kernel: int, *operands: Sequence[int]) -> Step:
    return [kernel, *chain.from_iterable(operands)]


def table(steps: Sequence[Step]) -> Array:
    rows = np.zeros((len(steps), max(map(len, steps), default=1)), np.int64)
    for row, entries in zip(rows, steps, strict=True):
        row[: len(entries)] = entries
    return rows
