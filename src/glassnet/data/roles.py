"""Deciding what each column is: a number, a category, a date, or something to leave out."""

import datetime
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from glassnet.data import identifiers
from glassnet.data.table import Table, text_column, to_numbers, to_seconds
from glassnet.data.values import Distinct, factorize
from glassnet.errors import InputError
from glassnet.files.cells.parsing import Conventions, are_plainly_text, examine, guess
from glassnet.files.names import quoted
from glassnet.files.size_limits import check_columns

Kind = Literal["number", "category", "date", "ignored"]


@dataclass
class Roles:
    """What each column of a table is used as."""

    kinds: dict[str, Kind] = field(default_factory=dict)
    """Every input column, in the table's order."""
    reasons: dict[str, str] = field(default_factory=dict)
    """Why each ignored column is left out."""
    identifiers: list[str] = field(default_factory=list)
    """The ignored columns that were taken for identifiers."""
    group: str | None = None
    """A repeated identifier that was found: its rows must stay together."""
    conventions: Conventions | None = None
    """How text spells numbers and dates. One row alone may not show whether 03/04 is in March."""
    notes: list[str] = field(default_factory=list)

    def leave_out(self, name: str, reason: str, *, identifier: bool = False) -> None:
        self.kinds[name], self.reasons[name] = "ignored", reason
        if identifier:
            self.identifiers.append(name)


def choose_roles(
    table: Table,
    *,
    classify: bool,
    ignore: dict[str, str] | None = None,
    categories: Collection[str] = (),
    keep: Collection[str] = (),
    groups: np.ndarray | None = None,
    answers: np.ndarray | None = None,
    conventions: Conventions | None = None,
    more_to_come: bool = False,
) -> Roles:
    """Look at every column. `ignore` maps names to reasons; columns in `keep` or `categories` are never left out.

    With `conventions`, a reader has typed the table, and its text is text. With `more_to_come`, these are only the
    first rows, and a column that does not vary yet is kept. `answers`, a number for each row, help to show identifiers.
    """
    _check_shape(table)
    roles, ignore = Roles(conventions=conventions), ignore or {}
    repeated: dict[str, Distinct] = {}
    for place, (name, declared) in enumerate(zip(table.names, table.declares_categories(), strict=True)):
        if name in ignore:
            roles.leave_out(name, ignore[name])
            continue
        cells = table.cells(place)
        kind = "category" if declared or name in categories else _kind_of(cells, name, table, roles, bool(conventions))
        if kind == "number" and identifiers.names_postcode(name):
            kind = "category"
        roles.kinds[name] = kind
        if name in keep or name in categories:
            continue
        if kind == "category":
            distinct = Distinct.of(cells)
            _note_spellings(name, distinct, roles)
            filled, varies = int(distinct.counts.sum()), len(distinct.values) > 1
        else:
            numbers = (to_numbers if kind == "number" else to_seconds)(cells, name, roles.conventions)
            present = numbers[~np.isnan(numbers)]
            filled = len(present)
            varies = filled > 0 and (present.min() < present.max() or np.isinf(present[0]))

        if more_to_come and not varies:
            continue
        if not filled:
            roles.leave_out(name, "every cell is empty")
        elif not varies and filled == len(table):
            roles.leave_out(name, "every row has the same value")
        elif kind == "category":
            if identifiers.is_unique_text(name, distinct):
                roles.leave_out(name, "nearly every row has its own value, like an identifier", identifier=True)
            elif table.named and identifiers.may_repeat(distinct):
                repeated[name] = distinct
        elif kind == "number" and table.named and identifiers.are_whole(present):
            company = len(table.names) - len(ignore) > 1
            if identifiers.is_row_number(name, present, first=place == 0, classify=classify, company=company):
                roles.leave_out(name, "it is a row number or an identifier", identifier=True)
            elif (
                identifiers.names_identifier(name)
                or (answers is not None and identifiers.may_name_individuals(name, numbers, answers))
            ) and identifiers.may_repeat(distinct := Distinct.of(numbers)):
                repeated[name] = distinct

    if repeated:
        _leave_out_repeated(table, roles, repeated, groups, answers)
    if all(kind == "ignored" for kind in roles.kinds.values()):
        why = "; ".join(f'"{name}": {reason}' for name, reason in list(roles.reasons.items())[:5])
        raise InputError(f"No column is left to learn from ({why}). To use one anyway, name it in `keep`.")
    return roles


def _check_shape(table: Table) -> None:
    if not table.names:
        raise InputError(
            f"There is no input column: found 0 feature(s) (shape=({len(table)}, 0)) while a minimum of 1 is required."
        )
    check_columns(len(table.names), "The table")
    if len(set(table.names)) < len(table.names):
        twice = [name for name, count in Counter(table.names).items() if count > 1]
        raise InputError(f"Several columns are named {quoted(twice)}. Give each column its own name.")


def _kind_of(cells: np.ndarray, name: str, table: Table, roles: Roles, typed: bool) -> Kind:
    if cells.dtype.kind in "fium":
        return "number"
    if cells.dtype.kind in "bM":
        return "category" if cells.dtype == bool else "date"
    values, codes = factorize(cells)
    if all(isinstance(value, bool | np.bool_) for value in values):
        return "category"
    if all(isinstance(value, datetime.date | np.datetime64) for value in values):
        return "date"
    if all(isinstance(v, datetime.timedelta) or (hasattr(v, "__float__") and not isinstance(v, str)) for v in values):
        return "number"
    if typed or are_plainly_text([values[code] for code in codes[codes >= 0][:: 1 + len(codes) // 200]]):
        return "category"
    if table.named and all(_is_code(value) for value in values):  # the caller chose to hold these digits as text
        return "category"

    column = examine(text_column(name, [*map(str, values), None], codes))
    if column.kind not in ("number", "date"):
        return "category"
    if column.marks:
        roles.notes.append(
            f'In column "{name}", {column.marks.total():,} cells count as missing: {quoted([*column.marks])}.'
        )
    if choice := column.shown or (guess(column)[0] if column.two_ways else None):
        known = roles.conventions or Conventions()
        if column.kind == "number":
            roles.conventions = replace(known, decimal=known.decimal or choice)
        else:
            roles.conventions = replace(known, date_order=known.date_order or choice)
        if not column.shown and (doubt := guess(column)[1]) and roles.conventions != known:
            roles.notes.append(doubt.partition(" If that is wrong")[0])
    return "number" if column.kind == "number" else "date"


def _is_code(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch(r"\s*\d+\s*", value) is not None


def _note_spellings(name: str, distinct: Distinct, roles: Roles) -> None:
    if merged := distinct.merged_spellings():
        others = f", and likewise for {len(merged) - 1:,} more" if len(merged) > 1 else ""
        roles.notes.append(f'In column "{name}", {quoted(merged[0])} count as one value{others}.')


def _leave_out_repeated(
    table: Table, roles: Roles, candidates: dict[str, Distinct], groups: np.ndarray | None, answers: np.ndarray | None
) -> None:
    """Find the identifiers among columns with many repeated values, and choose the one to group rows by."""
    places = [place for place, name in enumerate(table.names) if roles.kinds[name] == "number"][:30]
    found = {}
    for name, distinct in candidates.items():
        others = (place for place in places if table.names[place] != name)
        measurements = (to_numbers(table.cells(place), table.names[place], roles.conventions) for place in others)
        if identifiers.is_repeated(name, distinct, measurements, answers):
            found[name] = distinct
    # Numbers that tell individuals apart may be a measurement too, such as an income. Only serial ones are left out.
    nameless = [name for name in found if roles.kinds[name] == "number" and not identifiers.names_identifier(name)]
    unsure = {name: found.pop(name) for name in nameless}
    if unsure and not found and groups is None:
        name = max(unsure, key=lambda name: (len(unsure[name].values), identifiers.are_serial(unsure[name])))
        if identifiers.are_serial(unsure[name]):
            found[name] = unsure[name]
        else:
            roles.group = name
    # People before things, then the coarsest: a customer's rows include those of each of their orders.
    for name in sorted(found, key=lambda name: (not identifiers.names_individual(name), len(found[name].values))):
        if groups is None:
            roles.group, groups = name, identifiers.as_groups(found[name].codes)
            roles.leave_out(name, "it is an identifier that repeats, so its rows stay together", identifier=True)
        elif identifiers.lies_within(found[name].codes, groups):
            roles.leave_out(name, "it is an identifier within the groups of rows", identifier=True)
        else:
            roles.kinds[name] = "category"
