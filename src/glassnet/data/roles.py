"""Deciding what each column is: a number, a category, a date, or something to leave out."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from glassnet.data import identifiers
from glassnet.data.cells import cell_type, settle_table
from glassnet.data.kinds.category_column import MOST_ONE_HOT
from glassnet.data.table import Table, as_floats
from glassnet.data.values import Distinct
from glassnet.data.words import holds_words
from glassnet.errors import InputError
from glassnet.files.names import quoted
from glassnet.files.size_limits import check_columns
from glassnet.notes import Advice, Note, doubt


@dataclass
class Roles:
    """What each column of a table is used as."""

    kinds: dict[str, str] = field(default_factory=dict)
    """Every input column, in the table's order: one of `features.KINDS`, or "ignored"."""
    reasons: dict[str, str] = field(default_factory=dict)
    """Why each ignored column is left out."""
    identifiers: list[str] = field(default_factory=list)
    """The ignored columns that were taken for identifiers."""
    group: str | None = None
    """A repeated identifier that was found: its rows must stay together."""
    notes: list[Note] = field(default_factory=list)

    def leave_out(self, name: str, reason: str, *, identifier: bool = False) -> None:
        self.kinds[name], self.reasons[name] = "ignored", reason
        if identifier:
            self.identifiers.append(name)
            self.notes.append(
                doubt(f'Column "{name}" is left out: {reason}.', Advice("To use it, give {}.", "keep", (name,)))
            )

    def take_back(self, name: str) -> None:
        """Use a column as a category, though it was left out as the identifier of the groups."""
        self.kinds[name], self.group = "category", None
        self.identifiers.remove(name)
        self.notes = [note for note in self.notes if not (note.advice and note.advice.values == (name,))]
        del self.reasons[name]


def type_columns(
    table: Table, ignore: Mapping[str, str] = {}, categories: Collection[str] = (), text: Collection[str] = ()
) -> tuple[Table, Roles]:
    """Each column's kind by what it holds, and the table with its text settled. `ignore` maps names to reasons."""
    _check_shape(table)
    roles = Roles()
    for place, (name, declared) in enumerate(zip(table.names, table.declares_categories(), strict=True)):
        if name in ignore:
            roles.leave_out(name, ignore[name])
            continue
        holds = "text" if declared or name in categories or name in text else cell_type(table, place)
        is_category = holds == "text" or (holds == "number" and identifiers.names_postcode(name))
        roles.kinds[name] = "category" if is_category and name not in text else holds
    table, roles.notes = settle_table(table, dict(enumerate(roles.kinds.values())))
    return table, roles


def choose_roles(
    table: Table,
    roles: Roles,
    *,
    classify: bool,
    keep: Collection[str] = (),
    categories: Collection[str] = (),
    groups: np.ndarray | None = None,
    answers: np.ndarray | None = None,
    more_to_come: bool = False,
) -> None:
    """Leave out the columns that would teach nothing or mislead, unless they are in `keep` or `categories`.

    With `more_to_come`, these are only the first rows, and a column that does not vary yet is kept. `answers`, a
    number for each row, help to show identifiers.
    """
    company, declared = len(table.names) - len(roles.reasons) > 1, table.declares_categories()
    repeated: dict[str, Distinct] = {}
    for place, (name, kind) in enumerate(roles.kinds.items()):
        if kind in ("ignored", "text") or name in categories:
            continue
        cells = table.cells(place)
        if kind == "category":
            distinct = Distinct.of(cells)
            if _is_free_text(name, distinct, declared[place]):
                roles.kinds[name] = "text"
            else:
                roles.notes += distinct.notes(name)
            filled, varies = int(distinct.counts.sum()), len(distinct.values) > 1
        else:
            numbers = as_floats(cells)
            present = numbers[~np.isnan(numbers)]
            filled = len(present)
            varies = filled > 0 and (present.min() < present.max() or np.isinf(present[0]))

        if name in keep or (more_to_come and not varies):
            continue
        if not filled:
            roles.leave_out(name, "every cell is empty")
        elif not varies and filled == len(table):
            roles.leave_out(name, "every row has the same value")
        elif kind == "category":
            if identifiers.is_unique_text(name, distinct):
                if roles.kinds[name] != "text":
                    roles.leave_out(name, "nearly every row has its own value, like an identifier", identifier=True)
            elif table.named and identifiers.may_repeat(distinct):
                repeated[name] = distinct
        elif kind == "number" and table.named and identifiers.are_whole(present):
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
        raise InputError(f"No column is left to learn from ({why}).", Advice("To use one anyway, give {}.", "keep"))


def _check_shape(table: Table) -> None:
    if not table.names:
        raise InputError(
            f"There is no input column: found 0 feature(s) (shape=({len(table)}, 0)) while a minimum of 1 is required."
        )
    check_columns(len(table.names), "The table")
    if len(set(table.names)) < len(table.names):
        twice = [name for name, count in Counter(table.names).items() if count > 1]
        raise InputError(f"Several columns are named {quoted(twice)}. Give each column its own name.")


def _is_free_text(name: str, distinct: Distinct, declared_category: bool) -> bool:
    many = identifiers.is_unique_text(name, distinct) or (len(distinct.values) > MOST_ONE_HOT and not declared_category)
    return many and not identifiers.names_identifier(name) and holds_words(distinct.values)


def _leave_out_repeated(
    table: Table, roles: Roles, candidates: dict[str, Distinct], groups: np.ndarray | None, answers: np.ndarray | None
) -> None:
    """Find the identifiers among columns with many repeated values, and choose the one to group rows by."""
    places = [place for place, name in enumerate(table.names) if roles.kinds[name] == "number"][:30]
    found = {}
    for name, distinct in candidates.items():
        others = (place for place in places if table.names[place] != name)
        measurements = (as_floats(table.cells(place)) for place in others)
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
