"""A user's table as a dataset, read and encoded just as `glassnet train` does it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.errors import InputError
from glassnet.files.atomic import PathLike
from glassnet.files.cellfile import ReadingOptions
from glassnet.files.names import match_column
from glassnet.files.reading import read_source
from glassnet.model.preparing import prepare
from glassnet.model.problem import Problem, pose_source
from glassnet.model.settings import Settings
from glassnet.model.splits import Split
from glassnet.model.targets.target_kind import Task
from glassnet.notes import on_command_line
from glassnet.playground import limits
from glassnet.playground.tables.dataset import Dataset

_TARGET_NAME = re.compile(r"target|label|class|species|outcome|y", re.IGNORECASE)
_GUESSES = 4


def on_the_page(option: str, value: Any) -> str | None:
    """The page has no control for these options, but its command takes some of them."""
    if option == "ignore" or option in ReadingOptions.__annotations__:
        return f"{on_command_line(option, value)} to `glassnet play FILE`"
    return None


def read_dataset(
    path: PathLike, target: str, task: Task | None = None, ignore: Sequence[str] = (), **reading: Any
) -> Dataset:
    """Read a table, hold a quarter of its rows out, and learn the column handling from the others."""
    source = read_source(path, target=target, **reading)
    _require_at_most(source.table.height, limits.MOST_ROWS, "rows")
    _require_at_most(source.table.width - 1, limits.MOST_INPUTS, "input columns")
    problem = pose_source(
        source, task, ignore=[name for name in ignore if not match_column(name, [str(source.target)])]
    )
    _require_at_most(problem.target.outputs, limits.MOST_CLASSES, f'classes in "{source.target}"')

    split = _hold_out(problem)
    model, training = prepare(problem.subset(split.train), Settings(hidden=()), seed=0)
    encoding = model.encoding
    _require_at_most(encoding.width, limits.MOST_INPUTS, "inputs, counting each category")
    _require_at_most(encoding.width * len(problem), limits.MOST_CELLS, "input values")
    x = np.empty((len(problem), encoding.width), np.float32)
    x[split.train], x[split.held_out] = training.x, encoding.encode(problem.table.take(split.held_out))

    notes = [note.worded(on_the_page) for note in (*source.notes, *problem.notes)]
    others = {name: reason for name, reason in encoding.ignored.items() if name not in problem.roles.identifiers}
    notes += [f'Column "{name}" is left out: {reason}.' for name, reason in others.items()]
    if not len(split.held_out):
        notes.append("There are too few rows to hold any out, so nothing here is a test score.")
    return Dataset(Path(path).name, problem, split, x, model.target, encoding, "columns", "", notes)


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


@dataclass(frozen=True)
class TableFile:
    """A file that the page may open."""

    path: Path
    name: str
    """What the user calls it. An upload is kept under another name."""
    in_script: str
    """The Python expression by which a script finds it."""
    reading: Mapping[str, Any] = field(default_factory=dict)
    ignore: Sequence[str] = ()

    @cached_property
    def columns(self) -> list[str]:
        if self.path.exists() and not (self.path.is_file() or self.path.is_dir()):
            raise InputError(f"{self.path} can be read only once, but each target needs a new reading. Save it first.")
        return read_source(self.path, name=self.name, **self.reading).table.columns

    def open(self, target: str | None = None, task: Task | None = None) -> Dataset:
        """Without a target, the likeliest column that can be one is taken."""
        errors, likely = [], self._likely_targets()
        for name in [target] if target else likely:
            try:
                data = read_dataset(self.path, name, task, self.ignore, name=self.name, **self.reading)
            except InputError as error:
                errors.append(error)
                continue
            return replace(data, name=self.name, code=self._code(data))
        raise errors[0]

    def _likely_targets(self) -> list[str]:
        named = [name for name in self.columns if _TARGET_NAME.fullmatch(name)]
        return [*dict.fromkeys([*named, self.columns[-1], self.columns[0], *self.columns[::-1]])][:_GUESSES]

    def _code(self, data: Dataset) -> str:
        options = {"target": data.target.name, "task": "classify" if data.classes else "regress", **self.reading}
        options |= {"ignore": [*self.ignore]} if self.ignore else {}
        arguments = ", ".join(f"{name}={value!r}" for name, value in options.items())
        imports = "from glassnet import examples\n" if self.in_script.startswith("examples.") else ""
        return (
            f"{imports}from glassnet.playground.tables import read_dataset\n\n"
            "# Scaling and categories are learned from the training rows alone.\n"
            f"data = read_dataset({self.in_script}, {arguments})\n"
            "x, y, test = data.x, data.y, data.test"
        )
