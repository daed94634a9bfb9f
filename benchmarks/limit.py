"""The processor's own limit: multiply-adds on registers, with no memory in the way."""

from functools import partial

import numba
from numba.extending import intrinsic

from benchmarks.timing import best_seconds
from glassnet.compute.compiler.vectors import INT, INT32, Vectors
from glassnet.compute.processor import VECTOR_BYTES
from glassnet.compute.team import available_threads, run_together

CHAINS, ROUNDS = 12, 20_000_000


@intrinsic
def _spin(_, factor):
    def build(context, builder, signature, arguments):
        v = Vectors(builder, 32)
        spread = v.spread(arguments[0])
        totals = [v.variable(v.constant(chain)) for chain in range(CHAINS)]
        with v.loop(INT(0), INT(ROUNDS)):
            for total in totals:
                builder.store(v.multiply_add(builder.load(total), spread, spread), total)
        result = spread
        for total in totals:
            result = v.apply("add", result, builder.load(total))
        return builder.extract_element(v.across_lanes(partial(v.apply, "add"), result), INT32(0))

    return numba.float32(numba.float32), build


def flops_limit() -> float:
    """float32 operations a second, on all the cores that this process may use."""
    spin, threads = numba.njit(lambda factor: _spin(factor), nogil=True), available_threads()
    seconds = best_seconds(lambda: run_together([partial(spin, 0.5)] * threads))
    return threads * ROUNDS * CHAINS * 2 * (VECTOR_BYTES // 4) / seconds
