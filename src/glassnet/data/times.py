"""Which column, if any, says when the rows were recorded. A birth date is no such time."""

import re

import numpy as np

from glassnet.data.calendar import YEAR
from glassnet.data.identifiers import names_clock, words_of
from glassnet.data.roles import Roles
from glassnet.data.table import Table, as_floats

FEWEST_MOMENTS = 20
FEWEST_YEARS = 8
_NOT_A_RECORD = re.compile(
    r"\b(birth\w*|\w*birth|born|dob|bday|geb\w*|naiss\w*|nac\w*|nasc\w*|expir\w*|due|matur\w*|built|founded)\b|생년|생일|出生|生年|誕生|рожд"
)


def find_dates(table: Table, roles: Roles) -> str | None:
    """Of the date columns that read as a record of events, the one that the rows follow most closely."""
    merits = {}
    for place, (name, kind) in enumerate(roles.kinds.items()):
        if kind != "date" or _NOT_A_RECORD.search(" ".join(words_of(name))):
            continue
        seconds = as_floats(table.cells(place))
        moments = np.unique(present := seconds[~np.isnan(seconds)])
        if len(moments) < FEWEST_MOMENTS or len(present) < 0.9 * len(seconds):
            continue
        steps = np.sign(np.diff(present))
        in_order = abs(steps.sum()) / np.count_nonzero(steps)
        gaps, span = np.diff(moments), np.ptp(np.quantile(present, [0.05, 0.95]))
        # Birth dates are scattered over decades, in no order. A record is sorted, or evenly spaced, or short.
        regular = (
            np.mean(gaps < 1.15 * gaps.min()) > 0.75 and np.bincount(np.searchsorted(moments, present)).std() < 0.5
        )
        if in_order > 0.8 or regular or span < 8 * YEAR:
            merits[name] = (in_order > 0.8, np.median(present))
    return max(merits, key=merits.__getitem__, default=None)


def find_clock(table: Table, roles: Roles) -> str | None:
    """A number such as `year` or `day` that the rows are sorted by."""
    for place, (name, kind) in enumerate(roles.kinds.items()):
        if kind == "number" and names_clock(name) and not _NOT_A_RECORD.search(" ".join(words_of(name))):
            values = as_floats(table.cells(place))
            steps = np.diff(values)
            fewest = FEWEST_YEARS if 1800 < values[0] < 2200 else FEWEST_MOMENTS
            moves = np.abs(steps[steps != 0])
            # A clock ticks evenly. A table may also be sorted by a duration, which does not.
            ticks = len(moves) + 1 >= fewest and np.mean(moves < 1.15 * np.median(moves)) > 0.75
            if ticks and (np.all(steps >= 0) or np.all(steps <= 0)):
                return name
    return None
