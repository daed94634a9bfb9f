"""Column handling: learned once from the training rows, then applied to any rows, matched by column name."""

import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from glassnet.data.features import CategoryColumn, Column, DateColumn, NumberColumn, cycle_angle, scale_numbers
from glassnet.data.roles import Roles
from glassnet.data.table import Table, as_table, to_numbers, to_seconds
from glassnet.data.values import MISSING, UNKNOWN
from glassnet.errors import DataWarning, InputError
from glassnet.files.cells.parsing import Conventions
from glassnet.files.names import missing_column, name_key, positional_name

MOST_INPUTS = 50_000
_CELLS_AT_ONCE = 1 << 19


class Input(NamedTuple):
    """One column of the encoded matrix."""

    column: str
    part: Literal["value", "sine", "cosine", "statistic", "missing", "is"]
    detail: str = ""
    """The cycle of a sine or cosine, the number of a statistic, or the category of an `is`."""


@dataclass(frozen=True)
class Encoding:
    """Turns rows into one float32 matrix. Its first `numbers` columns are continuous, and the rest are 0 or 1."""

    names: list[str]
    """Every input column of the training table, in order, used or not."""
    named: bool
    number_columns: list[NumberColumn]
    date_columns: list[DateColumn]
    category_columns: list[CategoryColumn]
    ignored: dict[str, str]
    """The columns that were left out, and why."""
    conventions: Conventions | None = None
    """How the training file spelled numbers and dates."""

    def __post_init__(self) -> None:
        used = [column.name for column in self._used]
        if sorted([*used, *self.ignored]) != sorted(set(self.names)) or len(set(self.names)) < len(self.names):
            raise ValueError("the columns do not match their names")

    @cached_property
    def columns(self) -> dict[str, Column]:
        """The used columns by name, in the table's order."""
        by_name = {column.name: column for column in self._used}
        return {name: by_name[name] for name in self.names if name in by_name}

    @property
    def kinds(self) -> dict[str, Any]:
        """Each input column's kind: number, category, date or ignored."""
        return {name: self.columns[name].kind if name in self.columns else "ignored" for name in self.names}

    @cached_property
    def scaled(self) -> list[NumberColumn]:
        """What the first inputs come from: the number columns, then each date's trend."""
        return [*self.number_columns, *(column.trend for column in self.date_columns)]

    @cached_property
    def inputs(self) -> list[Input]:
        """What each column of the matrix holds, in order."""
        inputs = [Input(column.name, "value") for column in self.scaled]
        for date in self.date_columns:
            for cycle in date.cycles:
                inputs += [Input(date.name, "sine", cycle), Input(date.name, "cosine", cycle)]
        for column in self.category_columns:
            inputs += [Input(column.name, "statistic", str(place)) for place in range(column.statistics.shape[1])]
        inputs += [Input(column.name, "missing") for column in self.scaled if column.missing_share]
        for column in self.category_columns:
            inputs += [Input(column.name, "is", value) for value in column.values[: column.one_hot]]
            inputs += [Input(column.name, "missing")] * bool(column.missing_share)
        return inputs

    @property
    def width(self) -> int:
        return len(self.inputs)

    @cached_property
    def numbers(self) -> int:
        return sum(entry.part not in ("missing", "is") for entry in self.inputs)

    @cached_property
    def places(self) -> dict[str, np.ndarray]:
        """For each used column, the columns of the matrix that come from it."""
        places: dict[str, list[int]] = {name: [] for name in self.columns}
        for place, entry in enumerate(self.inputs):
            places[entry.column].append(place)
        return {name: np.array(found, dtype=np.intp) for name, found in places.items()}

    @property
    def chunk_rows(self) -> int:
        """How many rows to encode at a time, so that memory does not grow with the table."""
        return max(256, _CELLS_AT_ONCE // max(self.width, 64))

    def locate(self, table: Table, where: str = "the table") -> dict[str, int]:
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
        times_named = Counter(table.names)
        others = defaultdict(list)
        if not self.columns.keys() <= place_of.keys():
            for name in place_of.keys() - set(self.names):
                others[name_key(name)].append(name)
        found = {}
        for name in self.columns:
            matches = [name] if name in place_of else others.pop(name_key(name), [])
            if not matches:
                raise missing_column(name, table.names, where, taken=set(self.names))
            if len(matches) > 1 or times_named[matches[0]] > 1:
                raise InputError(f'Several columns of {where} could be "{name}". Keep one of them.')
            found[name] = place_of[matches[0]]
        return found

    def read(self, x: Any) -> dict[str, np.ndarray]:
        """Each used column before scaling: numbers and Unix seconds with NaN in the gaps, or a category's codes.

        A code is a place in the column's `values`, or MISSING or UNKNOWN.
        """
        table = as_table(x)
        places = self.locate(table)
        read = dict(zip((column.name for column in self.scaled), self._read_scaled(table, places).T, strict=True))
        read |= {column.name: column.lookup.codes(table.cells(places[column.name])) for column in self.category_columns}
        return {name: read[name] for name in self.columns}

    def encode(self, x: Any, unseen: Counter[str] | None = None) -> np.ndarray:
        """Rows as the network's inputs. `unseen` gains each column's count of values that training never met."""
        table = as_table(x)
        places = self.locate(table)
        matrix = np.zeros((len(table), self.width), dtype=np.float32)
        for rows, chunk in table.chunks(self.chunk_rows):
            self._fill(matrix[rows], chunk, places, unseen)
        return matrix

    @property
    def _used(self) -> list[Column]:
        return [*self.number_columns, *self.date_columns, *self.category_columns]

    @cached_property
    def _own_places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names) if name in self.columns}

    @cached_property
    def _scaling(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The centres, the spreads, and which of the scaled columns have a flag."""
        center, spread, missing = np.reshape([(c.center, c.spread, c.missing_share) for c in self.scaled], (-1, 3)).T
        return center.copy(), spread.copy(), np.flatnonzero(missing)

    def _read_scaled(self, table: Table, places: dict[str, int]) -> np.ndarray:
        values = table.numbers([places[column.name] for column in self.number_columns], self.conventions)
        if self.date_columns:
            dates = [to_seconds(table.cells(places[c.name]), c.name, self.conventions) for c in self.date_columns]
            values = np.column_stack([values, *dates])
        if np.isinf(values).any():
            row, place = np.argwhere(np.isinf(values))[0]
            raise _infinite(self.scaled[place].name, table.row_number(row))
        return values

    def _fill(self, out: np.ndarray, table: Table, places: dict[str, int], unseen: Counter[str] | None) -> None:
        center, spread, flagged = self._scaling
        values = self._read_scaled(table, places)
        gaps = np.isnan(values)
        np.copyto(values, center, where=gaps)
        with np.errstate(over="ignore"):
            out[:, : len(center)] = scale_numbers(values, center, spread)
        out[:, self.numbers : self.numbers + len(flagged)] = gaps[:, flagged]

        at = len(center)
        for place, date in enumerate(self.date_columns, start=len(self.number_columns)):
            for period in date.cycles.values():
                angle = cycle_angle(values[:, place], period)
                out[:, at], out[:, at + 1] = np.sin(angle), np.cos(angle)
                at += 2

        hot = self.numbers + len(flagged)
        for column in self.category_columns:
            cells = table.cells(places[column.name])
            flag = bool(column.missing_share)
            if len(cells) == 1:  # serving one row: plain Python is ten times quicker than array calls
                codes: Any = column.lookup.find(cells[0])
                if 0 <= codes < column.one_hot or (flag and codes == MISSING):
                    out[0, hot + codes % (column.one_hot + 1)] = 1
                unknown = cells[: int(codes == UNKNOWN)]
            else:
                codes = column.lookup.codes(cells)
                rows = np.flatnonzero(((codes >= 0) & (codes < column.one_hot)) | (flag & (codes == MISSING)))
                out[rows, hot + codes[rows] % (column.one_hot + 1)] = 1
                unknown = cells[codes == UNKNOWN]
            hot += column.one_hot + flag
            if count := column.statistics.shape[1]:
                out[:, at : at + count] = column.statistics[codes]
                at += count
            if unseen is not None and len(unknown) and (count := column.count_unseen(unknown)):
                unseen[column.name] += count


def learn_encoding(table: Table, roles: Roles, targets: np.ndarray, folds: np.ndarray) -> tuple[Encoding, np.ndarray]:
    """Learn the handling of each column, and encode these training rows.

    `targets` (rows, k) are standardised, and `folds` numbers each row's fold: both are for target statistics.
    """
    conventions = roles.conventions
    numbers, dates, categories, crossed = [], [], [], {}
    for place, name in enumerate(table.names):
        kind = roles.kinds[name]
        if kind == "number":
            values = to_numbers(table.cells(place), name, conventions)
            if np.isinf(values).any():
                raise _infinite(name, table.row_number(int(np.isinf(values).argmax())))
            numbers.append(NumberColumn.learn(name, values))
        elif kind == "date":
            dates.append(DateColumn.learn(name, to_seconds(table.cells(place), name, conventions)))
        elif kind == "category":
            column, statistics = CategoryColumn.learn(name, table.cells(place), targets, folds)
            categories.append(column)
            crossed[name] = statistics.astype(np.float32)
    encoding = Encoding(table.names, table.named, numbers, dates, categories, dict(roles.reasons), conventions)
    if encoding.width > MOST_INPUTS:
        raise InputError(
            f"The columns make {encoding.width:,} inputs, and the limit is {MOST_INPUTS:,}. Leave some columns out."
        )
    matrix = encoding.encode(table)
    for name, statistics in crossed.items():
        matrix[:, encoding.places[name][: statistics.shape[1]]] = statistics
    return encoding, matrix


def warn_of_unseen(unseen: Counter[str]) -> None:
    """Give one warning for all the values that `Encoding.encode` counted."""
    if unseen:
        counts = ", ".join(f'{count:,} in "{name}"' for name, count in unseen.most_common(5))
        more = f" and others in {len(unseen) - 5} more columns" if len(unseen) > 5 else ""
        message = f"Cells with a category that training never saw: {counts}{more}. Their rows still get a prediction."
        warnings.warn(message, DataWarning, stacklevel=4)


def _infinite(name: str, row: int) -> InputError:
    return InputError(f'Column "{name}" holds infinity in row {row}. Put a number there, or leave the cell empty.')
