"""Notices that the target's level has moved: from some time on, the model misses on one side."""

import numpy as np

from glassnet.insight.findings.finding import Finding
from glassnet.model.fitted import Model
from glassnet.model.problem import Problem
from glassnet.notes import Note
from glassnet.printing import figure

FEWEST_ROWS = 20
LEAST_OF_NOISE = 0.6
LEAST_OF_SPREAD = 0.2
"""A shift counts if it is this large beside the usual error, and beside the target's own deviation."""
LEAST_OF_SHARE = 0.3
"""Or, for a class, beside its share of the rows."""
_STANDARD_ERRORS = 4.5  # Many starting points are tried, so the usual two would not do.


def find_shift(model: Model, rows: Problem, outputs: np.ndarray, refitted: bool) -> Finding | None:
    """`outputs` are from a fit to other rows. If `refitted`, the saved model has since learned these rows too."""
    target = model.target
    truth = target.linear_aims(rows.truth) if target.class_names else rows.truth
    moments, codes = np.unique(np.zeros(len(rows)) if rows.times is None else rows.times, return_inverse=True)
    later = np.cumsum(np.bincount(codes)[::-1])[::-1]  # How many rows there are from each moment on.
    output = getattr(target, "positive", 0) if target.outputs <= 2 else np.abs((truth - outputs).mean(axis=0)).argmax()
    unit = np.abs(truth[:, output]).max() or 1.0
    truth, said = truth[:, output] / unit, outputs[:, output] / unit
    gaps = np.cumsum(np.bincount(codes, truth - said)[::-1])[::-1] / later
    start = int(np.argmax(np.where(later >= max(FEWEST_ROWS / 2, len(rows) / 20), gaps**2 * later, 0)))
    since, gap = codes >= start, gaps[start]
    noise = np.std(truth - said - gap * since)
    if target.class_names:
        share = said[since].mean()
        noise = max(noise, np.sqrt(np.mean(said[since] * (1 - said[since]))), np.std((truth - said)[since]))
        least = (
            max(LEAST_OF_SHARE * min(share, 1 - share), 0.01) if getattr(target, "weights", None) is None else np.inf
        )
    else:
        least = max(LEAST_OF_NOISE * noise, LEAST_OF_SPREAD * truth.std())
    separate = later[start] if rows.groups is None else len(np.unique(rows.groups[since]))
    if abs(gap) <= max(least, _STANDARD_ERRORS * noise / separate**0.5):
        return None

    time = model.encoding.columns.get(rows.time_name or "")
    which = f"In the last {later[start]:,} of these rows" if start else f"In these {len(rows):,} rows"
    if start and time:
        which += f" (from {time.spell(moments[start])} on)"
    true, predicted = truth[since].mean() * unit, said[since].mean() * unit
    if target.class_names:
        evidence = f'{which}, {true:.1%} are "{target.class_names[output]}", where the model expected {predicted:.1%}.'
    else:
        evidence = f"{which}, the true values average {figure(true)}, and the predictions {figure(predicted)}."
    remedy = "The saved model has learned these rows too" if refitted else "Train again with these rows"
    return Finding(
        "shift",
        f"The target's level has shifted {'up' if gap > 0 else 'down'}, for a reason that the model did not foresee.",
        evidence,
        Note(f"{remedy}. The level may move again, so train as new rows come, or add a column for what changed."),
        [rows.time_name] if rows.time_name else [],
    )
