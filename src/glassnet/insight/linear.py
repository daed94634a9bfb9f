"""A linear model on the same columns: the bar that a network has to clear to be worth having."""

import numpy as np

from glassnet.insight.sampling import sample_rows
from glassnet.insight.scored import Scored
from glassnet.model.metrics import Metrics
from glassnet.model.scoring import score
from glassnet.model.splits import FOLDS, Split

FEWEST_ROWS = 30
_MOST_ROWS = 20_000
_WORK_A_STEP = 20_000_000  # rows x inputs x outputs, over all the folds


def linear_metrics(scored: Scored) -> Metrics | None:
    """Logistic or ridge regression, on the model's own splits if they are known, else cross-validated on the rows."""
    model, labelled = scored.model, scored.labelled
    # A category's target statistics were worked out from the training rows' answers, so they would leak.
    usable = [place for place, entry in enumerate(model.encoding.inputs) if entry.part != "statistic"]
    known = np.flatnonzero(model.target.known(labelled.truth))
    if len(known) < FEWEST_ROWS or not usable:
        return None
    splits = scored.splits or [
        Split(known[fold.train], known[fold.held_out])
        for fold in labelled.subset(known).splitter.cross_validation(FOLDS, 0)
    ]
    most = int(np.clip(_WORK_A_STEP // (len(usable) * model.target.outputs * len(splits)), 2000, _MOST_ROWS))

    held, outputs = [], []
    for split in splits:
        train = split.train[sample_rows(len(split.train), most)]
        held.append(split.held_out[sample_rows(len(split.held_out), max(most, _WORK_A_STEP // model.encoding.width))])
        x, new = (model.encoding.encode(labelled.table.take(rows))[:, usable] for rows in (train, held[-1]))
        outputs.append(model.target.linear_baseline(x, labelled.truth[train], new))
    return score(model.target, labelled.subset(np.concatenate(held)), np.concatenate(outputs)).metrics
