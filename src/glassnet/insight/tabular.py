"""A fitted model and rows of a table, as a Subject."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glassnet.data.encoding import Encoding, Input
from glassnet.data.features import QUANTILES, CategoryColumn, Column, DateColumn
from glassnet.data.table import Table, as_table
from glassnet.errors import InputError
from glassnet.insight.sampling import sample_rows
from glassnet.insight.scored import Scored
from glassnet.insight.subject import MOST_CELLS, MOST_ROWS, Subject, Variable
from glassnet.model.fitted import Model
from glassnet.model.metrics import labelled_table
from glassnet.model.target import Classes


def model_subject(model: Model, x: Any = None, y: Any = None) -> Subject:
    if x is None:
        return _subject(model, made_up_rows(model.encoding, 0), None, 0)
    if y is None:
        table = as_table(x)
        return _subject(model, table.take(sample_rows(len(table), _most_rows(model))), None, len(table))
    table, truth = labelled_table(model, x, y)
    rows = _known_sample(model, truth)
    return _subject(model, table.take(rows), truth[rows], len(table))


def model_row(model: Model, x: Any, y: Any, choose: Callable[[int], np.ndarray]) -> Subject:
    """`choose` picks the row, given how many there are."""
    table = as_table(x)
    chosen = choose(len(table))
    if y is None:
        return _subject(model, table.take(chosen), None, 1)
    truth = model.truth(y)
    if (
        len(truth) != len(table)
        or not model.target.labelled(truth[chosen]).all()
        or not len(_known_sample(model, truth[chosen]))
    ):
        raise InputError(f"Give a label for each row. Row {chosen[0]} needs one that the model knows.")
    return _subject(model, table.take(chosen), truth[chosen], 1)


def scored_subject(scored: Scored) -> Subject:
    """The scored rows, with the outputs that they were scored by."""
    chosen = _known_sample(scored.model, scored.truth[scored.rows])
    rows = scored.rows[chosen]
    subject = _subject(scored.model, scored.table.take(rows), scored.truth[rows], len(scored.rows))
    return replace(subject, held_out=scored.outputs[chosen])


def made_up_rows(encoding: Encoding, count: int) -> Table:
    """Rows drawn from what the model remembers of each training column, one column at a time."""
    random = np.random.default_rng(0)
    cells = {}
    for name, column in encoding.columns.items():
        at = random.permutation((np.arange(count) + 0.5) / max(count, 1))
        if isinstance(column, CategoryColumn):
            values = np.searchsorted(np.cumsum(column.shares), at * column.shares.sum()).astype(np.float64)
        else:  # without the extremes, which may be wild
            quantiles = (column.trend if isinstance(column, DateColumn) else column).quantiles
            values = np.interp(at, QUANTILES[1:-1], quantiles[1:-1])
        cells[name] = _cells(column, np.where(random.random(count) < column.missing_share, np.nan, values))
    return _table(encoding, cells, count)


def _most_rows(model: Model) -> int:
    return min(MOST_ROWS, MOST_CELLS // max(model.encoding.width, model.target.outputs))


def _known_sample(model: Model, truth: np.ndarray) -> np.ndarray:
    """Rows of a class that the model does not know have no place in a picture of its classes."""
    known = np.flatnonzero(truth >= 0) if model.task == "classify" else np.arange(len(truth))
    return known[sample_rows(len(known), _most_rows(model))]


def _subject(model: Model, table: Table, truth: np.ndarray | None, total: int) -> Subject:
    encoding, target = model.encoding, model.target
    variables = {}
    for name, values in encoding.read(table).items():
        column: Any = encoding.columns[name]
        if isinstance(column, CategoryColumn):
            values = np.where(values < 0, np.nan, values)
        encode = partial(_encode_one, encoding, name)
        labels = getattr(column, "values", ())
        variables[name] = Variable(name, column.kind, encoding.places[name], values, encode, labels)
    return Subject(
        model.networks,
        [_input_name(entry) for entry in encoding.inputs],
        variables,
        encoding.encode(table),
        total,
        model.outputs_encoded,
        target.name or "y",
        [str(label) for label in target.labels] if isinstance(target, Classes) else [],
        target.positive if isinstance(target, Classes) else 0,
        None if truth is None else (truth, target.for_network(truth)),
    )


def _input_name(entry: Input) -> str:
    if entry.part == "value":
        return entry.column
    return f"{entry.column} = {entry.detail}" if entry.part == "is" else f"{entry.column} ({entry.part})"


def _cells(column: Column, values: np.ndarray) -> np.ndarray:
    """A Variable's values as the cells of a table."""
    if isinstance(column, CategoryColumn):
        places = np.nan_to_num(values, nan=len(column.values)).astype(np.intp)
        return np.array([*column.values, None], dtype=object)[places]
    return (values * 1e6).astype("datetime64[us]") if isinstance(column, DateColumn) else values


def _table(encoding: Encoding, cells: dict[str, np.ndarray], rows: int) -> Table:
    """These columns, with gaps in all the others."""
    gaps = np.full(rows, np.nan)
    return Table(encoding.names, encoding.named, [cells.get(name, gaps) for name in encoding.names], range(rows))


def _encode_one(encoding: Encoding, name: str, values: np.ndarray) -> np.ndarray:
    table = _table(encoding, {name: _cells(encoding.columns[name], values)}, len(values))
    return encoding.encode(table)[:, encoding.places[name]]
