"""A fitted model and rows of a table, as a Subject."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glassnet.data.encoding import Encoding
from glassnet.data.kinds.date_column import CYCLES
from glassnet.data.kinds.text_column import as_texts
from glassnet.data.table import Table
from glassnet.errors import InputError
from glassnet.insight.sampling import sample_rows
from glassnet.insight.scored import Scored
from glassnet.insight.subject import MOST_CELLS, MOST_ROWS, Subject, Variable
from glassnet.model.fitted import Model
from glassnet.model.problem import Problem
from glassnet.model.scoring import rows_to_score


def model_subject(model: Model, x: Any = None, y: Any = None) -> Subject:
    if x is None:
        return _subject(model, made_up_rows(model.encoding, 0), None, 0)
    if y is None:
        table = model.encoding.settle(x)[0]
        return _subject(model, table.take(sample_rows(len(table), _most_rows(model))), None, len(table))
    return labelled_subject(model, rows_to_score(model, x, y))[0]


def labelled_subject(model: Model, labelled: Problem) -> tuple[Subject, np.ndarray]:
    """And which rows it holds. Those of a class that the model does not know have no place in a picture."""
    known = np.flatnonzero(model.target.known(labelled.truth))
    chosen = known[sample_rows(len(known), _most_rows(model))]
    return _subject(model, labelled.table.take(chosen), labelled.truth[chosen], len(known)), chosen


def model_row(model: Model, x: Any, y: Any, choose: Callable[[int], np.ndarray]) -> Subject:
    """`choose` picks the row, given how many there are."""
    table = model.encoding.settle(x)[0]
    chosen = choose(len(table))
    if y is None:
        return _subject(model, table.take(chosen), None, 1)
    truth = model.truth(y)
    if len(truth) != len(table) or not model.target.known(truth[chosen]).all():
        raise InputError(f"Give a label for each row. Row {chosen[0]} needs one that the model knows.")
    return _subject(model, table.take(chosen), truth[chosen], 1)


def scored_subject(scored: Scored) -> Subject:
    """The scored rows, with the outputs that they were scored by."""
    subject, chosen = labelled_subject(scored.model, scored.predicted)
    return replace(subject, held_out=scored.outputs[chosen])


def made_up_rows(encoding: Encoding, count: int) -> Table:
    """Rows drawn from what the model remembers of each training column, one column at a time."""
    random = np.random.default_rng(0)
    cells = {}
    for name, column in encoding.columns.items():
        values = column.typical(random.permutation((np.arange(count) + 0.5) / max(count, 1)))
        cells[name] = column.cells(np.where(random.random(count) < column.missing_share, np.nan, values))
    return _table(encoding, cells, count)


def _most_rows(model: Model) -> int:
    return min(MOST_ROWS, MOST_CELLS // max(model.encoding.width, model.target.outputs))


def _subject(model: Model, table: Table, truth: np.ndarray | None, total: int) -> Subject:
    encoding, target = model.encoding, model.target
    variables = {}
    for name, values in encoding.read(table).items():
        column, encode = encoding.columns[name], partial(_encode_one, encoding, name)
        variable = Variable(
            name, column.axis, encoding.places[name], column.shown(values), encode, column.choices(), column.spell
        )
        parts = [encoding.inputs[place].part for place in variable.places]
        cycles = [cycle for cycle in getattr(column, "cycles", ()) if cycle in CYCLES]
        variable = replace(variable, empty=column.gaps(values), parts=parts, cycles=cycles)
        if column.axis == "words":
            texts = as_texts(table.cells(encoding.locate(table)[name]))
            variable = replace(variable, labels=column.telling_words(), texts=texts)
        variables[name] = variable
    return Subject(
        model.networks,
        [entry.label for entry in encoding.inputs],
        variables,
        encoding.encode(table),
        total,
        model.outputs_encoded,
        target.name or "y",
        target.class_names,
        getattr(target, "positive", 0),
        None if truth is None else (truth, target.for_network(truth)),
        lines=model.lines,
    )


def _table(encoding: Encoding, cells: dict[str, np.ndarray], rows: int) -> Table:
    """These columns, with gaps in all the others."""
    gaps = np.full(rows, np.nan)
    return Table(encoding.names, encoding.named, [cells.get(name, gaps) for name in encoding.names], range(rows))


def _encode_one(encoding: Encoding, name: str, values: np.ndarray) -> np.ndarray:
    cells = values if values.dtype == object else encoding.columns[name].cells(values)
    table = _table(encoding, {name: cells}, len(values))
    return encoding.encode(table)[:, encoding.places[name]]
