"""A user's table as a dataset, read and encoded just as `glassnet train` does it."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from glassnet.data.table import as_table
from glassnet.errors import InputError
from glassnet.files.names import find_column, match_column
from glassnet.files.reading import read_source
from glassnet.model.preparing import prepare
from glassnet.model.problem import Problem, pose, pose_source
from glassnet.model.settings import Settings
from glassnet.model.splits import Split
from glassnet.model.target import guess_task
from glassnet.model.targets.target_kind import Task
from glassnet.notes import Note
from glassnet.playground import limits
from glassnet.playground.tables.dataset import Dataset

_TARGET_NAME = re.compile(r"target|label|class|species|outcome|y", re.IGNORECASE)
_GUESSES = 4


def read_dataset(
    path: Any,
    target: str,
    task: Task | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    categories: Sequence[str] = (),
    **reading: Any,
) -> Dataset:
    """Read a file or a data frame, hold a quarter of its rows out, and learn the column handling from the others."""
    lists = {"ignore": ignore, "keep": keep, "categories": categories}
    roles: dict[str, Any] = {
        role: [name for name in names if not match_column(name, [target])] for role, names in lists.items() if names
    }
    if is_path(path):
        source = read_source(path, target=target, categories=categories, ignore=ignore, **reading)
        _require_small(source.table.height, source.table.width)
        name, columns, notes = Path(path).name, source.table.columns, [*source.notes]
        problem = pose_source(source, task, **roles)
    else:
        table = as_table(path)
        if [*getattr(table.frame, "columns", ())] != table.names:  # Only a frame's own names can give the target.
            listed = {name: table.cells(place).tolist() for place, name in enumerate(table.names)}
            table = as_table(pl.DataFrame(listed, strict=False))
        _require_small(len(table), len(table.names))
        name, columns, notes = "Your table", [*table.names], []
        target = find_column(target, columns)
        cells = pl.Series(target, table.cells(columns.index(target)).tolist(), strict=False)
        problem = pose(table, target, task or guess_task(cells), **roles)
    _require_at_most(problem.target.outputs, limits.MOST_CLASSES, f'classes in "{problem.target.name}"')

    split = _hold_out(problem)
    model, training = prepare(problem.subset(split.train), Settings(hidden=()), seed=0)
    encoding = model.encoding
    _require_at_most(encoding.width, limits.MOST_INPUTS, "inputs, counting each category")
    _require_at_most(encoding.width * len(problem), limits.MOST_CELLS, "input values")
    x = np.empty((len(problem), encoding.width), np.float32)
    x[split.train], x[split.held_out] = training.x, encoding.encode(problem.table.take(split.held_out))

    notes += problem.notes
    others = {name: reason for name, reason in encoding.ignored.items() if name not in problem.roles.identifiers}
    notes += [Note(f'Column "{name}" is left out: {reason}.') for name, reason in others.items()]
    if not len(split.held_out):
        notes.append(Note("There are too few rows to hold any out, so nothing here is a test score."))
    return Dataset(name, problem, split, x, model.target, encoding, "columns", "", notes, columns=columns)


def is_path(table: Any) -> bool:
    return isinstance(table, str | os.PathLike)


def _require_small(rows: int, columns: int) -> None:
    _require_at_most(rows, limits.MOST_ROWS, "rows")
    _require_at_most(columns - 1, limits.MOST_INPUTS, "input columns")


def _hold_out(problem: Problem) -> Split:
    split = problem.splitter.hold_out(0.25, seed=0)
    if len(problem) < 8 or len(split.train) < 2:
        return Split(np.arange(len(problem)), np.arange(0))
    return split


def _require_at_most(count: int, most: int, what: str) -> None:
    if count > most:
        raise InputError(
            f"This table has {count:,} {what}, and the playground takes up to {most:,}. `glassnet train` takes more."
        )


@dataclass(frozen=True, eq=False)
class TableFile:
    """A table that the page may open."""

    contents: Any
    """A path, or a data frame."""
    name: str
    """What the user calls it. An upload is kept under another name."""
    in_script: str
    """The Python expression by which a script finds it."""

    def open(self, target: str | None, task: Task | None, options: Mapping[str, Any]) -> Dataset:
        """Without a target, the likeliest column that can be one is taken. `options` are those of `read_dataset`."""
        if is_path(self.contents) and (path := Path(self.contents)).exists() and not (path.is_file() or path.is_dir()):
            raise InputError(f"{path} can be read only once, but each target needs a new reading. Save it first.")
        errors = []
        for name in [target] if target else self._likely_targets(options):
            try:
                data = read_dataset(self.contents, name, task, name=self.name, **options)
            except InputError as error:
                errors.append(error)
                continue
            return replace(data, name=self.name, code=self._code(data, options))
        raise errors[0]

    def _likely_targets(self, options: Mapping[str, Any]) -> list[str]:
        if is_path(self.contents):
            reading = {option: value for option, value in options.items() if option != "keep"}
            columns = read_source(self.contents, name=self.name, **reading).table.columns
        else:
            columns = [*as_table(self.contents).names]
        columns = [name for name in columns if name not in options.get("ignore", ())] or columns
        named = [name for name in columns if _TARGET_NAME.fullmatch(name)]
        return [*dict.fromkeys([*named, columns[-1], columns[0], *columns[::-1]])][:_GUESSES]

    def _code(self, data: Dataset, given: Mapping[str, Any]) -> str:
        options = {"target": data.target.name, "task": "classify" if data.classes else "regress", **given}
        arguments = ", ".join(f"{name}={value!r}" for name, value in options.items())
        imports = "from glassnet import examples\n" if self.in_script.startswith("examples.") else ""
        return (
            f"{imports}from glassnet.playground.tables import read_dataset\n\n"
            "# Scaling and categories are learned from the training rows alone.\n"
            f"data = read_dataset({self.in_script}, {arguments})\n"
            "x, y, test = data.x, data.y, data.test"
        )
