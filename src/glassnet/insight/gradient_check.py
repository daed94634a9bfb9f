"""The gradient check of a fitted model, on real rows."""

from collections.abc import Iterator

from glassnet.insight.sampling import sample_rows
from glassnet.insight.subject import Subject
from glassnet.nn.checking.result import Check

CHECKED_ROWS = 32


def check_networks(subject: Subject) -> Iterator[Check]:
    """One result for each network, worked out as it is asked for."""
    rows = sample_rows(len(subject.matrix), CHECKED_ROWS)
    return (
        network.check(subject.matrix[rows], subject.answers[rows]) for network in (*subject.networks, *subject.lines)
    )
