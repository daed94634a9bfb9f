"""Reading the rows of a table by their codes, and adding to them. Like `@`, both have loops of their own."""

from typing import Any

import numpy as np

from glassnet.compute.symbols import Symbol, record


def look_up(table: Any, codes: Any) -> Any:
    """Put each code's row of the table in its place: (rows, columns) becomes (rows, columns x the table's width)."""
    if isinstance(codes, Symbol):
        return record("look_up", table, codes)
    return table[codes.astype(int)].reshape(len(codes), codes.shape[1] * table.shape[1])


def sum_by_code(table: Any, codes: Any, values: Any) -> Any:
    """The way back: an array like the table, whose every row is the sum of the values in its code's places."""
    if isinstance(codes, Symbol):
        return record("sum_by_code", table, codes, values, rows=False)
    sums = np.zeros_like(table)
    np.add.at(sums, codes.astype(int), values.reshape(*codes.shape, -1))
    return sums
