"""Turns a matrix product into steps. All that the shapes decide is decided here, once, and not for every batch.

An entry is summed in the same order wherever it lies, so a row's prediction does not depend on its neighbours, and
no result depends on the number of threads.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from glassnet.compute.machine_code import MachineCode
from glassnet.compute.memory import CACHE_LINE, Matrix, Sheet, zeros
from glassnet.compute.processor import TILE_ROWS, TILE_VECTORS, VECTOR_BYTES
from glassnet.compute.steps import Step, step

WIDTHS = (8, 4, 3, 2, 1)
"""How many vectors wide a tile can be. The widest are for one or two rows."""
PANEL_DEPTH = 256 if VECTOR_BYTES < 64 else 128
"""A panel of the right matrix, this deep and one tile wide, stays in the first-level cache."""
DOT_DEPTH = 512
FEW_ROWS = 4

_STREAM_DEPTH = 16  # With few rows nothing is reused, so a large right matrix is read nearly in memory order.
_CACHED_BYTES = 1 << 18


class Tiling(NamedTuple):
    over_batch: int
    """Whether the batch's rows are what is summed over. Otherwise they are the result's rows."""
    depth: int
    packed: int
    """Whether each panel is copied before it is used."""
    multiplying: int
    """Whether the product multiplies what the result holds, instead of replacing it."""


class Products:
    """`rows` is how many a batch usually has. Any fewer work too."""

    def __init__(self, code: MachineCode, dtype: np.dtype[Any], rows: int, widest: int) -> None:
        self._code, self._dtype, self._rows, self._size = code, dtype, rows, dtype.itemsize
        self.lanes = VECTOR_BYTES // dtype.itemsize
        self._kept: list[Any] = [zeros(widest, dtype)]
        self._zeros = Matrix(self._kept[0].ctypes.data, 1, widest, 0, 1, 0)

    def of_rows(
        self, left: Matrix, right: Matrix, start: Matrix | None, result: Matrix, sparse: int = 0, multiplying: int = 0
    ) -> list[Step]:
        """`result = left @ right + start`, where `start` is one row. The last `sparse` of `left` are mostly zeros."""
        start = (start or self._zeros)._replace(rows=result.rows, columns=result.columns, row_step=0)
        if right.column_step != 1:
            if self._rows <= FEW_ROWS and left.columns >= 2 * self.lanes:  # Not worth transposing.
                return self._dots(right.T, left.T, start.T, result.T, 1, multiplying)
        elif self._is_narrow(right):
            return self._dots(left, right, start, result, 0, multiplying)
        if not sparse:
            return self._tiles(left, right, start, result, self._rows, 0, multiplying)
        dense, rest = self._cut(left, sparse)
        top, bottom = self._cut(right.T, sparse)
        scattered = step(self._code.address("nonzeros"), [0], rest, bottom.T, result)
        return [*self._tiles(dense, top.T, start, result, self._rows, 0, 0), scattered]

    def over_rows(self, left: Matrix, right: Matrix, result: Matrix, sparse: bool = False) -> list[Step]:
        """`result = left.T @ right`."""
        if sparse:
            return [step(self._code.address("nonzeros"), [1], left, right, result)]
        if not self._is_narrow(result):
            edge = result.rows - math.ceil(self.lanes / result.columns)
            if result.room >= self.lanes or edge < TILE_ROWS or self._rows > PANEL_DEPTH // 2:
                return self._over_rows(left, right, result)
            # Storing part of a vector is slow. So these rows spill into the next, which are then written over.
            top, bottom = (part.T._replace(room=result.room) for part in self._cut(result.T, result.rows - edge))
            upper, lower = self._cut(left, result.rows - edge)
            return self._over_rows(upper, right, top._replace(room=self.lanes)) + self._over_rows(lower, right, bottom)
        self._kept.append(turned := Sheet(result.columns, result.rows, self._dtype))
        return [*self._over_rows(right, left, turned.matrix), step(self._code.address("turn"), turned.matrix, result)]

    def updating(self, kernel: str, left: Matrix, right: Matrix, operands: Sequence[Matrix]) -> list[Step]:
        """A formula of `left.T @ right`, which is never stored. Its operands are numbers, or as wide as `right`."""
        steps = []
        for vectors, start, stop in self._runs(right.columns, TILE_VECTORS):
            cut = [each.between(start, stop, self._size) if each.columns > 1 else each for each in (right, *operands)]
            steps.append(step(self._code.address(f"{kernel} of {vectors}"), left.T, *cut))
        return steps

    def _over_rows(self, left: Matrix, right: Matrix, result: Matrix) -> list[Step]:
        start = self._zeros._replace(rows=result.rows, columns=result.columns)
        return self._tiles(left.T, right, start, result, result.rows, 1, 0)

    def _is_narrow(self, weights: Matrix) -> bool:
        """Whether vectors along the few outputs would be so empty that they had better run along the inputs."""
        return weights.columns * (weights.rows / self.lanes + 5) < 0.7 * weights.rows

    def _cut(self, matrix: Matrix, last: int) -> tuple[Matrix, Matrix]:
        edge = matrix.columns - last
        return matrix.between(0, edge, self._size), matrix.between(edge, matrix.columns, self._size)

    def _dots(
        self, left: Matrix, right: Matrix, start: Matrix, result: Matrix, turned: int, multiplying: int
    ) -> list[Step]:
        steps = []
        for top in range(0, left.columns, DOT_DEPTH):
            cut = top, min(top + DOT_DEPTH, left.columns), self._size
            operands = left.between(*cut), right.T.between(*cut), result if top else start, result
            steps.append(step(self._code.address("dots"), [turned, multiplying], *operands))
        return steps

    def _tiles(
        self, left: Matrix, right: Matrix, start: Matrix, result: Matrix, rows: int, over_batch: int, multiplying: int
    ) -> list[Step]:
        # A transposed left side takes a cache line for each step of the depth, and so needs half of the cache.
        depth, row_bytes = min(left.columns, PANEL_DEPTH // (1 + over_batch)), right.row_step * self._size
        depth = math.ceil(left.columns / math.ceil(left.columns / depth))
        # Rows that lie a power of two apart evict each other from the cache, and unaligned ones take twice the room.
        awkward = row_bytes % (4 * CACHE_LINE) == 0 or row_bytes % CACHE_LINE != 0
        packed = right.column_step != 1 or (awkward and rows * min(left.columns, PANEL_DEPTH) > 32 * PANEL_DEPTH)
        if not (packed or over_batch) and rows <= TILE_ROWS and right.rows * row_bytes > _CACHED_BYTES:
            depth = _STREAM_DEPTH
        widest = TILE_VECTORS if packed or rows > 2 else 8 // rows
        tiling, steps = Tiling(over_batch, depth, packed, multiplying), []
        for vectors, first, stop in self._runs(result.columns, widest):
            operands = [each.between(first, stop, self._size) for each in (right, start, result)]
            steps.append(step(self._code.address(f"tiles of {vectors}"), tiling, left, *operands))
        return steps

    def _runs(self, columns: int, widest: int) -> Iterator[tuple[int, int, int]]:
        """Ranges of columns, each with the width of its tiles. No vector is left to make a tile alone."""
        start = 0
        for vectors in (2, 3, 1) if widest == 2 else WIDTHS[WIDTHS.index(widest) :]:
            count, left_over = divmod(math.ceil((columns - start) / self.lanes), vectors)
            if (count := count - (left_over == 1)) > 0:
                yield vectors, start, (start := min(start + count * vectors * self.lanes, columns))
