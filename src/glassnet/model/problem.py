"""A table made ready to learn from: its labelled rows, what each column is, and how rows may be split."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from glassnet.data.identifiers import as_groups, copied_rows
from glassnet.data.roles import Roles, choose_roles
from glassnet.data.table import Table, as_cells, as_table, to_numbers, to_seconds
from glassnet.data.values import UNKNOWN, Distinct, factorize
from glassnet.errors import InputError
from glassnet.files.cells.parsing import Conventions
from glassnet.files.names import find_column
from glassnet.model.splits import Splitter
from glassnet.model.target import Classes, Quantities, Target, Task, guess_task

if TYPE_CHECKING:
    from glassnet.files.reading import Source

Names = Sequence[str | int] | str | None


@dataclass(frozen=True)
class Problem:
    """Labelled rows only. Each array has one value for each of them."""

    table: Table
    roles: Roles
    target: Target
    truth: np.ndarray
    """Class numbers, or a (rows, targets) matrix in the target's units."""
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    group_name: str | None = None
    time_name: str | None = None
    grouped_by_copies: bool = False
    notes: list[str] = field(default_factory=list)
    """Plain sentences on what was decided, apart from the ignored columns, which are in `roles`."""

    def __len__(self) -> int:
        return len(self.table)

    @property
    def classify(self) -> bool:
        return isinstance(self.target, Classes)

    @property
    def source_rows(self) -> np.ndarray:
        """Where each row is in the table that the caller gave, counting from 0."""
        return np.asarray(self.table.index)

    @property
    def splitter(self) -> Splitter:
        return Splitter(len(self), self.truth if self.classify else None, self.groups, self.times)

    def subset(self, rows: np.ndarray) -> "Problem":
        """The same problem on some of its rows. The table is not copied."""
        weights, groups, times = (None if a is None else a[rows] for a in (self.weights, self.groups, self.times))
        table, truth = self.table.take(rows), self.truth[rows]
        return replace(self, table=table, truth=truth, weights=weights, groups=groups, times=times)


def pose(
    x: Any,
    y: Any,
    task: Task,
    *,
    weights: Any = None,
    class_weight: Any = None,
    groups: Any = None,
    times: Any = None,
    ignore: Names = None,
    categories: Names = None,
    keep: Names = None,
    classes: Any = None,
    more_to_come: bool = False,
    conventions: Conventions | None = None,
) -> Problem:
    """Check and understand inputs `x` and a target `y`.

    `groups` and `times` are a column's name or one value for each row. With `more_to_come`, these are only the
    first rows, and `classes` lists all the classes. `conventions` are given for a table whose reader has typed it.
    """
    table = as_table(x)
    if not len(table):
        raise InputError("The table has no rows to learn from.")
    name = y.name if isinstance(getattr(y, "name", None), str) and y.name else None
    target = Classes.learn(y if classes is None else classes, name) if task == "classify" else Quantities.learn(y, name)
    problem = labelled_rows(table, y, target, weights, conventions)
    if len(problem) < 2 and not more_to_come:
        raise InputError("There is only one labelled row (1 sample), and training needs at least two.")
    if isinstance(target, Classes):
        if not more_to_come and np.ptp(problem.truth) == 0:
            raise InputError("The rows that have any weight are all of one class. A classifier needs two or more.")
        class_weights = _weigh_classes(class_weight, target, problem.truth, problem.weights)
        problem = replace(problem, target=replace(target, weights=class_weights))
    elif class_weight is not None:
        raise InputError("Class weights need classes, but the target is a quantity.")

    ignored = dict.fromkeys(_find(ignore, table), "you asked for that")
    if groups is not None:
        group_name, cells = _column_or_values(groups, table, problem, "groups")
        problem = replace(problem, groups=as_groups(Distinct.of(cells).codes), group_name=group_name)
        if group_name is not None and group_name not in (*_find(keep, table), *_find(categories, table)):
            ignored[group_name] = "it names the groups whose rows stay together"
    if times is not None:
        time_name, cells = _column_or_values(times, table, problem, "times")
        problem = replace(problem, times=_read_times(cells, time_name or "times", conventions), time_name=time_name)

    roles = choose_roles(
        problem.table,
        classify=problem.classify,
        ignore=ignored,
        categories=_find(categories, table),
        keep=_find(keep, table),
        groups=problem.groups,
        answers=problem.truth.reshape(len(problem), -1)[:, 0].astype(np.float64),
        conventions=conventions,
        more_to_come=more_to_come,
    )
    if roles.group is not None:
        codes = Distinct.of(problem.table.cells(table.names.index(roles.group))).codes
        problem = replace(problem, groups=as_groups(codes), group_name=roles.group)
    return replace(problem, roles=roles, notes=problem.notes + roles.notes)


def pose_source(source: "Source", task: Task | None = None, **options: Any) -> Problem:
    """`pose` for a file that was read with `target=`. The task is guessed unless it is given."""
    assert source.target is not None and source.labels is not None
    column = source.table[source.target]
    for option in ("groups", "times", "ignore", "categories", "keep"):  # positions count the target column too
        if (given := options.get(option)) is not None:
            names = [find_column(name, source.table.columns) for name in ([given] if isinstance(given, str) else given)]
            if source.target in names and option != "categories":
                raise InputError(f'Column "{source.target}" is the target, so it cannot be used for {option} too.')
            options[option] = names[0] if option in ("groups", "times") else [n for n in names if n != source.target]
    if source.table.width == 1:
        raise InputError(f'The table has no column besides the target, "{source.target}", to learn from.')

    task = task or guess_task(column)
    typed_as_written = column.dtype.is_integer() and column.cast(pl.String).equals(source.labels)
    if task == "classify" and not typed_as_written:
        column = source.labels.alias(source.target)
    problem = pose(source.table.drop(source.target), column, task, conventions=source.conventions, **options)
    if problem.groups is not None or problem.times is not None:
        return problem
    # A held-out row whose copy was trained on is no test.
    inputs = source.table[[name for name, kind in problem.roles.kinds.items() if kind != "ignored"]]
    copies = copied_rows(inputs if len(problem) == len(inputs) else inputs[problem.source_rows])
    return replace(problem, groups=copies, grouped_by_copies=copies is not None)


def labelled_rows(
    table: Table, y: Any, target: Target, weights: Any = None, conventions: Conventions | None = None
) -> Problem:
    """The rows that have a label and some weight, for a target that is known already. No roles are chosen."""
    truth = target.read(y, conventions)
    if len(truth) != len(table):
        raise InputError(f"There are {len(table):,} rows of inputs but {len(truth):,} labels. Give one for each row.")
    if isinstance(target, Classes) and np.any(truth == UNKNOWN):
        row = int(np.argmax(truth == UNKNOWN))
        raise InputError(f"The label in row {row + 1} is not one of the model's classes, {target.labels[:20]}.")
    used = target.labelled(truth)
    if not used.any():
        raise InputError("No row has a label, so there is nothing to learn from.")
    unlabelled = int(np.sum(~used))
    notes = [f"{unlabelled:,} {'row has' if unlabelled == 1 else 'rows have'} no label, left out."] * bool(unlabelled)
    if weights is not None:
        weights = _read_weights(weights, len(table))
        used &= weights > 0
        if not used.any():
            raise InputError("The weight of every labelled row is zero, so there is nothing to learn from.")
    problem = Problem(table, Roles(), target, truth, weights, notes=notes)
    return problem if used.all() else problem.subset(np.flatnonzero(used))


def _weigh_classes(choice: Any, target: Classes, truth: np.ndarray, weights: np.ndarray | None) -> list[float] | None:
    """Each class's weight, from None, "balanced" or a dictionary of labels."""
    if choice is None:
        return None
    if isinstance(choice, str) and choice == "balanced":
        return (1 / (target.outputs * target.fitted_to(truth, weights).guess)).tolist()
    if not isinstance(choice, dict):
        raise InputError(f'class_weight must be "balanced" or a dictionary of labels and weights, not {choice!r}.')
    class_weights = np.ones(target.outputs)
    places = [target.lookup.find(label) for label in choice]
    for label, place, weight in zip(choice, places, _read_weights(list(choice.values()), len(choice)), strict=True):
        if place >= 0:
            class_weights[place] = weight
        elif len(set(places) - {place}) < target.outputs:  # a fold may lack a class, but this looks like a slip
            raise InputError(f"class_weight names {label!r}, which is not one of the classes, {target.labels[:20]}.")
    if not class_weights[truth].any():
        raise InputError("class_weight gives every row a weight of zero.")
    return class_weights.tolist()


def _read_weights(given: Any, rows: int) -> np.ndarray:
    cells = np.full(rows, given) if isinstance(given, int | float) else as_cells(given)
    if cells.shape != (rows,):
        raise InputError(f"There must be one weight for each of the {rows:,} rows, but their shape is {cells.shape}.")
    weights = to_numbers(cells, "weights")
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise InputError("Weights must be finite numbers, and not negative.")
    return weights


def _find(names: Names, table: Table) -> list[str]:
    """Columns given by name, or by position from 0 as in Python."""
    found = []
    for name in [] if names is None else [names] if isinstance(names, str) else names:
        if isinstance(name, str):
            found.append(find_column(name, table.names, by_position=False))
        elif -len(table.names) <= name < len(table.names):
            found.append(table.names[name])
        else:
            raise InputError(f"There is no column {name}: the table has {len(table.names)}, counted from 0.")
    return found


def _column_or_values(given: Any, table: Table, problem: Problem, what: str) -> tuple[str | None, np.ndarray]:
    if isinstance(given, str):
        name = find_column(given, table.names, by_position=False)
        return name, problem.table.cells(table.names.index(name))
    cells = as_cells(given)
    if cells.shape != (len(table),):
        raise InputError(f"{what} needs one value for each of the {len(table):,} rows, but its shape is {cells.shape}.")
    return None, cells if len(problem) == len(table) else cells[np.isin(table.index, problem.table.index)]


def _read_times(cells: np.ndarray, name: str, conventions: Conventions | None) -> np.ndarray:
    numeric = cells.dtype.kind in "fium" or (
        cells.dtype == object and all(isinstance(value, int | float) for value in factorize(cells)[0])
    )
    times = (to_numbers if numeric else to_seconds)(cells, name, conventions)
    if len(np.unique(times[~np.isnan(times)])) < 2:
        raise InputError(f'"{name}" cannot order the rows in time: it needs at least two different dates or numbers.')
    return np.where(np.isnan(times), -np.inf, times)  # a row of unknown time is never held out as a later one
