"""A table made ready to learn from: its labelled rows, what each column is, and how rows may be split."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from glassnet.data.cells import cell_type, settle_column
from glassnet.data.copies import copied_rows
from glassnet.data.features import KINDS
from glassnet.data.identifiers import as_groups, has_one_answer, names_identifier, names_individual
from glassnet.data.roles import Roles, choose_roles, type_columns
from glassnet.data.subjects import find_subjects
from glassnet.data.table import Table, as_cells, as_floats, as_table
from glassnet.data.times import find_clock, find_dates
from glassnet.data.values import Distinct
from glassnet.errors import InputError
from glassnet.files.cells.conventions import Conventions
from glassnet.files.names import find_column, quoted
from glassnet.files.reading import Source
from glassnet.model.mistyped import mistyped_rows
from glassnet.model.splits import Splitter
from glassnet.model.target import TARGETS, guess_task
from glassnet.model.targets.target_kind import Target, Task
from glassnet.notes import Advice, Note, counted, doubt
from glassnet.printing import listed, spell_number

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
    groups_go_on: bool = False
    """The groups may well come again, as firms do. They are kept apart to score, but the model may learn each one."""
    unlabelled: int = 0
    """How many of the rows that were given had no label."""
    notes: list[Note] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def source_rows(self) -> np.ndarray:
        """Where each row is in the table that the caller gave, counting from 0."""
        return np.asarray(self.table.index)

    @property
    def splitter(self) -> Splitter:
        return Splitter(len(self), self.target.strata(self.truth), self.groups, self.times)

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
    text: Names = None,
    classes: Any = None,
    more_to_come: bool = False,
) -> Problem:
    """Check and understand inputs `x` and a target `y`, which is one label for each row or a column's name.

    `groups` and `times` are a column's name or one value for each row, or False to look for none. With
    `more_to_come`, these are only the first rows, and `classes` lists all the classes.
    """
    table, y = split_target(x, y)
    if not len(table):
        raise InputError("The table has no rows to learn from.")
    conventions = table.conventions or Conventions()
    name = y.name if isinstance(getattr(y, "name", None), str) and y.name else None
    problem = labelled_rows(
        table, y, TARGETS[task].learn(y if classes is None else classes, name), weights, conventions
    )
    require_known_labels(problem)
    if problem.target.class_names:
        problem.notes.extend(Distinct.of(as_cells(y).ravel()).notes(name or "y"))
    strata = problem.target.strata(problem.truth)
    if len(problem) < 2 and not more_to_come:
        raise InputError("There is only one labelled row (1 sample), and training needs at least two.")
    if strata is not None and np.ptp(strata) == 0 and not more_to_come:
        raise InputError("The rows that have any weight are all of one class. A classifier needs two or more.")
    if class_weight is not None:
        problem = replace(problem, target=problem.target.weighed(class_weight, problem.truth, problem.weights))

    ignored = dict.fromkeys(_find(ignore, table), "you asked for that")
    kept, as_categories = _find([each for each in _listed(keep) if each != name], table), _find(categories, table)
    if groups is not None and groups is not False:
        group_name, cells = _column_or_values(groups, table, problem, "groups")
        problem = replace(problem, groups=as_groups(Distinct.of(cells).codes), group_name=group_name)
        if group_name is not None and group_name not in (*kept, *as_categories):
            ignored[group_name] = "it names the groups whose rows stay together"
    settled, roles = type_columns(problem.table, ignored, as_categories, _find(text, table))
    problem = replace(problem, table=settled, roles=roles)
    if times is not None and times is not False:
        time_name, cells = _column_or_values(times, table, problem, "times")
        problem = replace(problem, times=_read_times(cells, time_name or "times", conventions), time_name=time_name)

    answers = problem.truth.reshape(len(problem), -1)[:, 0].astype(np.float64)
    choose_roles(
        settled, roles, classify=strata is not None, keep=kept, categories=as_categories,
        groups=problem.groups, answers=answers,
        more_to_come=more_to_come,
    )  # fmt: skip
    if times is None and not more_to_come:
        problem = _in_time(problem, find_dates(settled, roles), conventions)
    if roles.group in roles.identifiers and _names_series(problem, roles.group, answers):
        roles.take_back(roles.group)
    problem = replace(problem, notes=problem.notes + roles.notes)
    if groups is None:
        problem = _with_found_groups(problem, answers, look=not more_to_come, fixed=(*kept, *as_categories))
    if times is None and not more_to_come and problem.times is None and problem.group_name is None:
        problem = _in_time(problem, find_clock(settled, roles), conventions)
    return problem if strata is not None or name in _listed(keep) else _without_mistyped(problem)


def _without_mistyped(problem: Problem) -> Problem:
    rows = np.unique(np.concatenate([mistyped_rows(values, _used_columns(problem)) for values in problem.truth.T]))
    if not len(rows):
        return problem
    found = [
        f"{spell_number(max(problem.truth[row], key=abs))} in row {problem.table.row_number(row):,}" for row in rows
    ]
    name = problem.target.name
    note = doubt(
        f"Set aside {counted(len(rows))} whose target is so far from the rest that it looks mistyped: {listed(found)}.",
        Advice("If that is real, give {}.", "keep", (name,)) if name else None,
    )
    return replace(problem.subset(np.delete(np.arange(len(problem)), rows)), notes=[*problem.notes, note])


def _used_columns(problem: Problem) -> Iterator[np.ndarray]:
    """A number for each cell, one column at a time."""
    for place, kind in enumerate(problem.roles.kinds.values()):
        if kind != "ignored":
            cells = problem.table.cells(place)
            yield Distinct.of(cells).codes if KINDS[kind].holds == "text" else as_floats(cells)


def _in_time(problem: Problem, name: str | None, conventions: Conventions) -> Problem:
    if name is None:
        return problem
    cells = problem.table.cells(problem.table.names.index(name))
    note = Note(
        f'The rows are recorded over time, by "{name}", so the latest ones are the test.',
        Advice("To test on rows at random, which only shows how well gaps are filled, give {}.", "times", (False,)),
    )
    return replace(problem, times=_read_times(cells, name, conventions), time_name=name, notes=[*problem.notes, note])


def _names_series(problem: Problem, name: str, answers: np.ndarray) -> bool:
    """Whether an identifier is of things that go on through time, such as shops. Their future is what is asked for."""
    if problem.times is None or names_individual(name):
        return False
    codes = Distinct.of(problem.table.cells(problem.table.names.index(name))).codes
    late = problem.times > np.quantile(problem.times, 0.8, method="lower")
    return bool(late.any() and np.isin(codes[late], codes[~late]).mean() > 0.8) and not has_one_answer(answers, codes)


def _with_found_groups(problem: Problem, answers: np.ndarray, *, look: bool, fixed: Collection[str]) -> Problem:
    """Rows stay together if they share a repeated identifier or a subject, or if they are copies of one another."""
    table, roles = problem.table, problem.roles
    name = roles.group
    if (
        look
        and name is None
        and problem.times is None
        and table.named
        and (name := find_subjects(table, roles, answers))
    ):
        note = Note(
            f'The rows measure each "{name}" again and again, so the test is on ones that the model has not met.',
            Advice("To test on rows at random, give {}.", "groups", (False,)),
        )
        problem = replace(
            problem, notes=[*problem.notes, note], groups_go_on=name in fixed or not names_identifier(name)
        )
        if not problem.groups_go_on:
            roles.leave_out(name, "it names the subjects whose rows stay together")
        elif name not in fixed:
            roles.kinds[name] = "category"
            advice = Advice("If it will only meet new ones, give {}.", "groups", (name,))
            problem.notes.append(Note(f'The model learns each "{name}" that it is trained on.', advice))
    if name is not None:
        codes = Distinct.of(table.cells(table.names.index(name))).codes
        return replace(problem, groups=as_groups(codes), group_name=name)
    copies = copied_rows(lambda: _used_columns(problem), len(problem))
    return replace(problem, groups=copies, grouped_by_copies=copies is not None)


def pose_source(source: Source, task: Task | None = None, **options: Any) -> Problem:
    """`pose` for a file that was read with `target=`. Columns count from 1, and the task is guessed if not given."""
    assert source.target is not None and source.labels is not None
    column = source.table[source.target]
    for option in ("groups", "times", "ignore", "categories", "keep", "text"):  # positions count the target column too
        if (given := options.get(option)) not in (None, False):
            names = [find_column(name, source.table.columns) for name in ([given] if isinstance(given, str) else given)]
            if source.target in names and option not in ("categories", "keep"):
                raise InputError(f'Column "{source.target}" is the target, so it cannot be used for {option} too.')
            options[option] = (
                names[0]
                if option in ("groups", "times")
                else [n for n in names if n != source.target or option == "keep"]
            )
    if source.table.width == 1:
        raise InputError(f'The table has no column besides the target, "{source.target}", to learn from.')

    chosen = task or guess_task(column)
    typed_as_written = column.dtype.is_integer() and column.cast(pl.String).equals(source.labels)
    if chosen == "classify" and not typed_as_written:
        column = source.labels.alias(source.target)
    inputs = replace(as_table(source.table.drop(source.target)), conventions=source.conventions)
    problem = pose(inputs, column, chosen, **options)
    if task is None and len(classes := problem.target.class_names) > max(20, 0.8 * len(problem)):
        raise InputError(
            f'The target "{source.target}" is text with {len(classes):,} different values in {len(problem):,} rows, '
            f"such as {quoted(classes[:3])}. If it should hold numbers, correct its other cells.",
            Advice("If these really are classes, give {}.", "task", ("classify",)),
        )
    return problem


def split_target(x: Any, y: Any) -> tuple[Table, Any]:
    """The inputs and the labels. `y` may name a column of `x`."""
    table = as_table(x)
    if not isinstance(y, str):
        return table, y
    name = find_column(y, table.names, by_position=False)
    if not isinstance(table.frame, pl.DataFrame) and not hasattr(table.frame, "iloc"):
        raise InputError("The target can be given by name only in a data frame. Give one label for each row.")
    others = table.frame.drop(name) if isinstance(table.frame, pl.DataFrame) else table.frame.drop(columns=name)
    return replace(as_table(others), conventions=table.conventions), table.frame[name]


def labelled_rows(table: Table, y: Any, target: Target, weights: Any, conventions: Conventions) -> Problem:
    """The rows that have a label and some weight, for a target that is known already. No roles are chosen."""
    truth = target.read(y, conventions)
    if len(truth) != len(table):
        raise InputError(f"There are {len(table):,} rows of inputs but {len(truth):,} labels. Give one for each row.")
    used = target.labelled(truth)
    if not used.any():
        raise InputError("No row has a label, so there is nothing to learn from or to score.")
    unlabelled = int(np.sum(~used))
    notes = (
        [doubt(f"{counted(unlabelled)} {'has' if unlabelled == 1 else 'have'} no label, left out.")]
        if unlabelled
        else []
    )
    if weights is not None:
        weights = _read_weights(weights, len(table))
        used &= weights > 0
        if not used.any():
            raise InputError("The weight of every labelled row is zero, so there is nothing to learn from.")
    problem = Problem(table, Roles(), target, truth, weights, unlabelled=unlabelled, notes=notes)
    return problem if used.all() else problem.subset(np.flatnonzero(used))


def require_known_labels(problem: Problem) -> None:
    if not (known := problem.target.known(problem.truth)).all():
        row, classes = problem.table.row_number(int(known.argmin())), quoted(problem.target.class_names, 20)
        raise InputError(f"The label in row {row} is not one of the model's classes, {classes}.")


def _read_weights(given: Any, rows: int) -> np.ndarray:
    cells = np.full(rows, given) if isinstance(given, int | float) else as_cells(given)
    if cells.shape != (rows,):
        raise InputError(f"There must be one weight for each of the {rows:,} rows, but their shape is {cells.shape}.")
    weights = settle_column(cells, "weights", "number", Conventions())[0]
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise InputError("Weights must be finite numbers, and not negative.")
    return weights


def _listed(names: Names) -> list[str | int]:
    return [] if names is None else [names] if isinstance(names, str) else [*names]


def _find(names: Names, table: Table) -> list[str]:
    """Columns given by name, or by position from 0 as in Python."""
    found = []
    for name in _listed(names):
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


def _read_times(cells: np.ndarray, name: str, conventions: Conventions) -> np.ndarray:
    kind = "number" if cell_type(Table([name], True, [cells], range(len(cells))), 0) == "number" else "date"
    times = settle_column(cells, name, kind, conventions)[0]
    if len(np.unique(times[~np.isnan(times)])) < 2:
        raise InputError(f'"{name}" cannot order the rows in time: it needs at least two different dates or numbers.')
    return np.where(np.isnan(times), -np.inf, times)  # a row of unknown time is never held out as a later one
