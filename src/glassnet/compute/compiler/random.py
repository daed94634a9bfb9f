"""Random numbers as a hash of a seed and a counter: no state to share, so any thread draws the same ones."""

from typing import Any

import numpy as np
from llvmlite import ir

from glassnet.compute.compiler.entries import helper
from glassnet.compute.compiler.vectors import INT32, Vectors
from glassnet.compute.memory import Array


@helper
def random_bits(seed: Any, counter: int) -> Any:
    """64 random bits, by SplitMix64."""
    bits = np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def shuffle(source: Array, shuffled: Array, seed: Any) -> None:
    """Fill `shuffled` with `source` in a random order, by Fisher and Yates."""
    for i in range(len(source)):
        j = (random_bits(seed, i) >> np.uint64(32)) * np.uint64(i + 1) >> np.uint64(32)
        shuffled[i] = shuffled[j]
        shuffled[j] = source[i]


def write_uniform(v: Vectors, key: Any, offset: Any, column: Any) -> Any:
    build, words = v.builder, ir.VectorType(INT32, v.lanes)
    start = build.add(key, build.fptoui(offset, INT32))
    bits = build.add(v.spread(start), v.lane_numbers(column))
    for shift, factor in [(16, 0x7FEB352D), (15, 0x846CA68B)]:
        bits = build.mul(build.xor(bits, build.lshr(bits, words([shift] * v.lanes))), words([factor] * v.lanes))
    top_bits = build.lshr(bits, words([8] * v.lanes))  # 24 bits, which both precisions hold exactly.
    return build.fmul(build.sitofp(top_bits, v.type), v.constant(2.0**-24))
