"""Names the likely slip behind a wrong gradient, from the pattern in its errors."""

from collections.abc import Iterable

import numpy as np

from glassnet.compute.memory import Array
from glassnet.nn.checking.differences import TOLERANCE, Outcome

_ALIKE = 2e-3  # Live float32 weights are no more exact than this.
_CLOSE = 0.02


def likely_slip(
    outcomes: list[Outcome], claimed: Array, rows: int | None = None, others: Iterable[tuple[str, Array]] = ()
) -> str:
    """A sentence, or nothing. `others` are sentences, each with what the claim would be if that slip were mended."""
    if all(outcome.agrees for outcome in outcomes):
        return ""
    claims, truths = np.array([(outcome.claimed, outcome.numerical) for outcome in outcomes]).T
    if not np.isfinite([claims, truths]).all():
        return ""
    if not truths.any():
        return "Moving this array changes nothing. Is a copy of it used in its place?"
    if not claims.any():
        return "The claimed gradient is all zero."

    factor = float(claims @ truths / (truths @ truths))
    several = np.count_nonzero(np.abs(truths) > _ALIKE * np.abs(truths).max()) > 1  # One number is always a multiple.
    scaled = _gap(claims, factor * truths) < _ALIKE
    if scaled and abs(factor - 1) > _CLOSE and (slip := _factor(factor, rows, claimed.shape, bool(several))):
        return slip
    if claimed.ndim == 2 and len(claimed) == claimed.shape[1]:
        others = [("It is transposed: are the two sides of a product swapped?", claimed.T), *others]
    for slip, mended in others:
        along = np.array([np.sum(mended[outcome.probe.index] * outcome.probe.direction) for outcome in outcomes])
        if _gap(along, truths) < _ALIKE < _gap(claims, truths):
            return slip
    return _closeness(claims, truths, float(np.abs(claimed).max()))


def _gap(claims: Array, truths: Array) -> float:
    return float(np.linalg.norm(claims - truths) / (np.linalg.norm(truths) or 1))


def _factor(factor: float, rows: int | None, shape: tuple[int, ...], several: bool) -> str:
    if abs(factor + 1) < _ALIKE:
        return "The size is right and the sign is wrong: is a minus missing, or a subtraction the wrong way round?"
    times = max(abs(factor), 1 / abs(factor))
    whole = round(times) if abs(times - round(times)) < _ALIKE * times else None
    if not (several or whole):
        return ""
    large = abs(factor) > 1
    said = f"It is {whole or format(times, '.4g')} times too {'large' if large else 'small'}"
    said += ", and has the wrong sign." if factor < 0 else "."
    cause = "a 1/N is missing, or a mean became a sum" if large else "there is a 1/N too many, or a sum became a mean"
    if whole and whole == rows:
        return f"{said} That is the number of rows: {cause}. The network itself takes the mean over the rows."
    if whole == 2:
        return f"{said} Is the 2 from the derivative of a square, or a 1/2 before it, on one side only?"
    if whole and rows is None:
        return f"{said} If that is the number of rows, {cause}."
    if whole and shape[-1:] == (whole,):
        return f"{said} That is the number of columns: one side takes their mean, and the other their sum."
    return f"{said} A constant factor is on one side only."


def _closeness(claims: Array, truths: Array, largest: float) -> str:
    gap = _gap(claims, truths)
    if gap < _CLOSE:
        enough = 10.0 ** np.ceil(np.log10(2 * np.abs(claims - truths).max() / largest + 2 * TOLERANCE))
        return (
            f"It is close: in all, the two differ by {gap:.1g} of their size. An epsilon that the gradient leaves out, "
            f"as in log(y + 1e-7), would explain that. If it is meant, check with tolerance={min(enough, 0.1):g}."
        )
    if gap < 0.5:
        return (
            f"It is only roughly close: in all, the two differ by {gap:.0%}. Look for a missing term or a wrong case. "
            "An epsilon, as in log(y + 1e-7), would explain it only if some y is about that small."
        )
    return ""
