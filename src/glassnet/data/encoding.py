"""Column handling: learned once from the training rows, then applied to any rows, matched by column name."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from glassnet.data.cells import require_read_alike, settle_table
from glassnet.data.features import KINDS, Features
from glassnet.data.kinds.column import Column, Hindsight, Input, Parts, in_order
from glassnet.data.roles import Roles
from glassnet.data.table import Table, as_table
from glassnet.errors import InputError, warn_of
from glassnet.files.cells.conventions import Conventions
from glassnet.files.cells.learned import Learned
from glassnet.files.names import match_columns, positional_name
from glassnet.notes import doubt
from glassnet.pickling import Lasting

MOST_INPUTS = 50_000
_CELLS_AT_ONCE = 1 << 19


@dataclass(frozen=True)
class Encoding(Features, Lasting):
    """Turns rows into one float32 matrix. Its first `numbers` columns are continuous, and 0/1 inputs follow."""

    names: list[str]
    """Every input column of the training table, in order, used or not."""
    named: bool
    ignored: dict[str, str]
    """The columns that were left out, and why."""
    conventions: Conventions = field(default_factory=Conventions)

    def __post_init__(self) -> None:
        used = [column.name for _, columns in self.by_kind() for column in columns]
        if sorted([*used, *self.ignored]) != sorted(set(self.names)) or len(set(self.names)) < len(self.names):
            raise ValueError("the columns do not match their names")

    @cached_property
    def columns(self) -> dict[str, Column]:
        """The used columns by name, in the table's order."""
        by_name = {column.name: column for _, columns in self.by_kind() for column in columns}
        return {name: by_name[name] for name in self.names if name in by_name}

    @property
    def kinds(self) -> dict[str, str]:
        """Each input column's kind, or "ignored"."""
        return {name: self.columns[name].kind if name in self.columns else "ignored" for name in self.names}

    @cached_property
    def inputs(self) -> list[Input]:
        """What each column of the matrix holds, in order."""
        named = (
            {part: [Input(column.name, part, label) for label in labels] for part, labels in column.labels().items()}
            for _, columns in self.by_kind()
            for column in columns
        )
        return [entry for _, entries in in_order(named) for entry in entries]

    @property
    def width(self) -> int:
        return len(self.inputs)

    @cached_property
    def numbers(self) -> int:
        return sum(entry.part not in ("missing", "is", "straight") for entry in self.inputs)

    @cached_property
    def straight(self) -> int:
        """How many of the last inputs are for linear members only."""
        return sum(entry.part == "straight" for entry in self.inputs)

    @cached_property
    def places(self) -> dict[str, np.ndarray]:
        """For each used column, the columns of the matrix that come from it."""
        places: dict[str, list[int]] = {name: [] for name in self.columns}
        for place, entry in enumerate(self.inputs):
            places[entry.column].append(place)
        return {name: np.array(found, dtype=np.intp) for name, found in places.items()}

    @cached_property
    def learned(self) -> Learned:
        """What settles the text of new rows."""
        ranges = {name: found for name, column in self.columns.items() if (found := column.size_range())}
        return Learned(self.conventions, ranges)

    @property
    def chunk_rows(self) -> int:
        """How many rows to encode at a time, so that memory does not grow with the table."""
        return max(256, _CELLS_AT_ONCE // max(self.width, 64))

    def with_column(self, column: Column) -> "Encoding":
        """The encoding with another column in the place of the one of that name."""
        kind = f"{column.kind}_columns"
        changed: Any = {kind: [column if each.name == column.name else each for each in getattr(self, kind)]}
        return replace(self, **changed)

    def locate(self, table: Table) -> dict[str, int]:
        """Where each used column is in a new table: by name, or by position if either side has no names."""
        if table.names == self.names:
            return self._own_places
        # A pandas frame whose columns are numbered other than 0, 1, 2 has numbers for names.
        numbered = not table.named and table.names != [positional_name(place) for place in range(len(table.names))]
        subset = table.frame is not None and self.columns.keys() <= set(table.names)
        if not (table.named if self.named else numbered or subset):
            if len(table.names) != len(self.names):
                raise InputError(
                    f"X has {len(table.names)} features, but glassnet is expecting {len(self.names)} features as "
                    "input. Without column names, give the columns of training, in the same order."
                )
            return self._own_places
        place_of = {name: place for place, name in enumerate(table.names)}
        found = match_columns([*self.columns], table.names, self.names, "the table")
        return {name: place_of[there] for name, there in found.items()}

    def settle(self, x: Any) -> tuple[Table, dict[str, int]]:
        """New rows with their text read as in training, and where each used column is."""
        places = self.locate(table := as_table(x))
        if table.conventions is not None and table.conventions is not self.conventions:
            known = {table.names[places[name]]: column for name, column in self.columns.items()}
            require_read_alike(table, self.learned, known)
        kinds = {place: self.columns[name].holds for name, place in places.items()}
        table, notes = settle_table(table, kinds, self.learned, {place: name for name, place in places.items()})
        warn_of(notes)
        return table, places

    def read(self, x: Any) -> dict[str, np.ndarray]:
        """Each used column's values."""
        table, places = self.settle(x)
        return {name: column.read(table.cells(places[name]), self.conventions) for name, column in self.columns.items()}

    def encode(self, x: Any, unseen: Counter[str] | None = None) -> np.ndarray:
        """Rows as the network's inputs. `unseen` gains each column's count of values that training never met."""
        matrix = np.empty((len(table := as_table(x)), self.width), dtype=np.float32)
        for rows, chunk in self.encode_in_chunks(table, Counter() if unseen is None else unseen):
            matrix[rows] = chunk
        return matrix

    def encode_in_chunks(
        self, table: Table, unseen: Counter[str], hands: int = 1
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """The chunks come out even among this many `hands`."""
        table, places = self.settle(table)
        count = hands * math.ceil(len(table) / hands / self.chunk_rows)
        chunks = table.chunks(math.ceil(len(table) / count) if count else 1)
        return ((rows, self._encode_settled(chunk, places, unseen)) for rows, chunk in chunks)

    def _encode_settled(self, table: Table, places: dict[str, int], unseen: Counter[str]) -> np.ndarray:
        parts = [
            each
            for kind, columns in self.by_kind()
            for each in kind.encode_all(columns, table, places, self.conventions, unseen)
        ]
        return np.concatenate([block for _, block in in_order(parts)], axis=1, dtype=np.float32)

    @cached_property
    def _own_places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names) if name in self.columns}


def learn_encoding(table: Table, roles: Roles, hindsight: Hindsight) -> tuple[Encoding, np.ndarray]:
    """Learn the handling of each column of a settled table, and encode its rows."""
    by_kind: dict[str, Any] = {f"{kind}_columns": [] for kind in KINDS}
    crossed: dict[str, Parts] = {}
    for place, name in enumerate(table.names):
        if kind := KINDS.get(roles.kinds[name]):
            column, crossed[name] = kind.learn(name, table.cells(place), hindsight)
            by_kind[f"{kind.kind}_columns"].append(column)
    encoding = Encoding(table.names, table.named, dict(roles.reasons), table.conventions or Conventions(), **by_kind)
    if encoding.width > MOST_INPUTS:
        raise InputError(
            f"The columns make {encoding.width:,} inputs, and the limit is {MOST_INPUTS:,}. Leave some columns out."
        )
    matrix = encoding.encode(table)
    for name, parts in crossed.items():
        for part, inputs in parts.items():
            matrix[:, [place for place in encoding.places[name] if encoding.inputs[place].part == part]] = inputs
    return encoding, matrix


def warn_of_unseen(unseen: Counter[str]) -> None:
    """Give one warning for all the values that `Encoding.encode` counted."""
    if unseen:
        counts = ", ".join(f'{count:,} in "{name}"' for name, count in unseen.most_common(5))
        more = f" and others in {len(unseen) - 5} more columns" if len(unseen) > 5 else ""
        text = f"Cells with a category that training never saw: {counts}{more}. Their rows still get a prediction."
        warn_of([doubt(text)])
