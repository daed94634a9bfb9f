"""Finds which of a user's methods first gave NaN or infinity."""

from collections.abc import Sequence

import numpy as np

from glassnet.compute.memory import Array
from glassnet.errors import InputError

_RUNAWAY = 1e9  # Numbers this large have already diverged, and no method is to blame for them.


class NotFiniteError(InputError):
    """`place` is that of the layer to blame, if it is a layer."""

    place: int | None = None


def require_finite_result(method: str, result: Array, given: Sequence[Array], place: int | None = None) -> None:
    if np.isfinite(result).all():
        return
    largest = np.max([np.abs(array).max(initial=0) for array in given])
    if largest < _RUNAWAY:
        error = NotFiniteError(
            f"{method} gave {'NaN' if np.isnan(result).any() else 'infinity'} from finite numbers, of sizes up to "
            f"{largest:.3g}. Look for the log or root of a number that is not positive, a division by 0, or an exp "
            "that overflows."
        )
        error.place = place
        raise error
