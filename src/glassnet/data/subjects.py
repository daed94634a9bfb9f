"""Which column, if any, names subjects that were measured again and again. The rows show it, whatever its name."""

import numpy as np

from glassnet.data.identifiers import are_rough, are_whole, names_clock, names_measurement, share_between
from glassnet.data.roles import Roles
from glassnet.data.table import Table, as_floats
from glassnet.data.values import Distinct

FEWEST_SUBJECTS = 5
LEAST_OWN_SHARE = 0.1
"""If subjects differ by less of the target's variance than this, mixing their rows flatters nothing."""
_MOST_COLUMNS = 30


def find_subjects(table: Table, roles: Roles, answers: np.ndarray) -> str | None:
    """A column whose values each run through one clock, or each fill a block of rows and keep their traits."""
    used = [(name, table.cells(place)) for place, name in enumerate(table.names) if roles.kinds[name] != "ignored"]
    numbers = {name: as_floats(cells) for name, cells in used[:_MOST_COLUMNS] if roles.kinds[name] == "number"}
    merits = {}
    for name, cells in used[:_MOST_COLUMNS]:
        if name in numbers:
            if names_measurement(name) or not are_whole(numbers[name]):
                continue
            codes = np.unique(numbers[name], return_inverse=True)[1]
        elif roles.kinds[name] != "category" or (codes := Distinct.of(cells).codes).min() < 0:
            continue
        sizes = np.bincount(codes)
        if len(sizes) < FEWEST_SUBJECTS or np.median(sizes) < 2:
            continue
        in_blocks = int(np.count_nonzero(np.diff(codes))) < 1.1 * len(sizes)
        even = np.mean(sizes == np.median(sizes)) > 0.7
        if not (in_blocks or even or sizes.max() < 1.5 * sizes.mean()):
            continue
        others = {other: values for other, values in numbers.items() if other != name and not np.isnan(values).any()}
        clocks = [other for other, values in others.items() if _is_clock(values, codes, in_blocks)]
        traits = sum(_is_trait(values, codes, len(sizes)) for values in others.values())
        if not clocks and traits < (1 if even else 2 if in_blocks else np.inf):
            continue
        # What the clock explains is no subject's own.
        moments = np.unique(others[clocks[0]], return_inverse=True)[1] if clocks else np.zeros(len(codes), int)
        if moments.max() >= len(codes) / 3:
            moments = moments * 10 // (moments.max() + 1)
        own = answers - (np.bincount(moments, answers) / np.bincount(moments))[moments]
        named_clock = any(map(names_clock, clocks))
        # Neighbouring values of a measurement have like answers, as on a grid. Neighbouring subjects do not.
        if share_between(own, codes) > LEAST_OWN_SHARE and (
            name not in numbers or named_clock or are_rough(own, codes)
        ):
            merits[name] = (named_clock, name not in numbers, in_blocks, len(sizes))
    return max(merits, key=merits.__getitem__, default=None)


def _is_clock(values: np.ndarray, codes: np.ndarray, in_blocks: bool) -> bool:
    """Whether it starts again for each subject, and never repeats within one."""
    if in_blocks:
        steps, same = np.diff(values), np.diff(codes) == 0
        if same.sum() >= 20 and np.mean(steps[same] > 0) > 0.98 and np.mean(steps[~same] < 0) > 0.8:
            return True
    moments, counts = np.unique(values, return_inverse=True, return_counts=True)[1:]
    sizes = np.bincount(codes)
    repeats_by_chance = np.sum(sizes * (sizes - 1) / 2) * np.sum(counts * (counts - 1.0)) / len(codes) ** 2
    return bool(repeats_by_chance > 8) and len(np.unique(codes * len(counts) + moments)) == len(codes)


def _is_trait(values: np.ndarray, codes: np.ndarray, subjects: int) -> bool:
    """Whether it is fixed for each subject, and tells most of them apart, as a weight does."""
    return share_between(values, codes) > 0.999 and len(np.unique(values)) > subjects / 2
