"""exp, log, tanh and erf as polynomials, since processors have no vector instructions for them.

Each takes a symbol and the precision, and is exact to within a few units in that precision's last place.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glassnet.compute.symbols import record

_LN2_HIGH = 0.693359375  # So few bits that multiplying it by an exponent is exact.
_LN2_LOW = -2.1219444005469057e-4


def _polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    total: Any = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def exp(x: Any, real: np.finfo[Any]) -> Any:
    """exp(x) = 2^n exp(r), where n is whole and r is small. At the limits, 2^n is 0 or infinity."""
    x = np.clip(x, (real.minexp - 1) * math.log(2), real.maxexp * math.log(2))
    n = np.rint(x * (1 / math.log(2)))
    r = x - n * _LN2_HIGH - n * _LN2_LOW
    terms = 7 if real.bits == 32 else 14
    return _polynomial(r, [1 / math.factorial(k) for k in range(terms)]) * record("two_to_the", n)


def log(x: Any, real: np.finfo[Any]) -> Any:
    """log(x) = n log(2) + 2 atanh((m - 1) / (m + 1)), where x = 2^n m is positive and m is near 1."""
    n = record("exponent", x * math.sqrt(2))
    m = x * record("two_to_the", -n)
    s = (m - 1) / (m + 1)
    terms = 4 if real.bits == 32 else 10
    return n * math.log(2) + s * _polynomial(s * s, [2 / (2 * k + 1) for k in range(terms)])


def log1p(x: Any, real: np.finfo[Any]) -> Any:
    rounded = 1 + x
    return np.log(rounded) + (x - (rounded - 1)) / rounded


def tanh(x: Any, real: np.finfo[Any]) -> Any:
    decay = np.exp(-2 * np.abs(x))
    far = np.copysign((1 - decay) / (1 + decay), x)
    near = x * _polynomial(x * x, [1, -1 / 3, 2 / 15, -17 / 315])  # Near 0, 1 - decay would cancel.
    return np.where(np.abs(x) < float(real.eps) ** (1 / 8), near, far)


def erf(x: Any, real: np.finfo[Any]) -> Any:
    """In float32, a ratio of polynomials that was fitted on [0, 4]. Beyond that it is over 1."""
    if real.bits == 64:
        return _long_erf(x)
    x = np.clip(x, -6, 6)
    above = _polynomial(x * x, [1.12837914, 0.193546093, 0.0531018877, 3.88339067e-3, 2.84567382e-4, 1.98677957e-6])
    below = _polynomial(x * x, [1, 0.504858314, 0.115350432, 0.0152073429, 1.18558334e-3, 3.74202246e-5])
    return np.clip(x * above / below, -1, 1)


def _long_erf(x: Any) -> Any:
    """erf(x) = 1 - exp(-x^2) p(u), where u = (8 / 3) / (1 + x / 2) - 5 / 3 squeezes [0, 6] into [-1, 1]."""

    def smooth_part(nodes: Any) -> Any:
        return np.array([math.erfc(z) * math.exp(z * z) for z in 16 / (3 * nodes + 5) - 2])

    fitted = np.polynomial.chebyshev.cheb2poly(np.polynomial.chebyshev.chebinterpolate(smooth_part, 18))
    u = (16 / 3) / (2 + np.abs(x)) - 5 / 3
    return np.copysign(1 - np.exp(-x * x) * _polynomial(u, fitted.tolist()), x)


APPROXIMATIONS: dict[str, Callable[[Any, np.finfo[Any]], Any]] = {f.__name__: f for f in (exp, log, log1p, tanh, erf)}
