"""Tells what share of a table's rows a model was trained on, with a Bloom filter. No cell can be read back from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from glassnet.pickling import Lasting

NOTABLE_SHARE = 0.1
_BITS_A_ROW, _MARKS = 10, 4


@dataclass(frozen=True)
class SeenRows(Lasting):
    bits: np.ndarray
    """Each training row's digest sets a few of these, packed eight to a byte."""
    repeated: float
    """The share of training rows that equal another: how often a fresh row is like one of them by chance."""

    def __post_init__(self) -> None:
        if self.bits.dtype != np.uint8 or self.bits.ndim != 1 or not len(self.bits) or not 0 <= self.repeated <= 1:
            raise ValueError("its record of the training rows is impossible")

    @classmethod
    def of(cls, digests: np.ndarray) -> Self:
        bits = np.zeros(8 * max(_BITS_A_ROW * len(digests) // 8, 256), bool)
        bits[_marks(digests, len(bits))] = True
        counts = np.unique(digests, return_counts=True)[1]
        return cls(np.packbits(bits), float(counts[counts > 1].sum() / len(digests)))

    def share(self, digests: np.ndarray) -> float | None:
        """None if chance alone would match most rows, as in a table of a few categories."""
        bits = np.unpackbits(self.bits)
        chance = 1 - (1 - self.repeated) * (1 - float(bits.mean()) ** _MARKS)
        if chance > 0.5:
            return None
        extra = float(bits[_marks(digests, len(bits))].all(axis=0).mean()) - chance
        return extra / (1 - chance) if extra > 4 * (chance * (1 - chance) / len(digests)) ** 0.5 else 0.0


def _marks(digests: np.ndarray, size: int) -> np.ndarray:
    start, step = digests >> np.uint64(32), digests & np.uint64(0xFFFFFFFF)
    return (start + step * np.arange(_MARKS, dtype=np.uint64)[:, None]) % np.uint64(size)
