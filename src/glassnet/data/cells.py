"""Cells held in memory as plain numbers and dates. Text among them is settled as it would be in a file."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from glassnet.data.kinds.column import Column
from glassnet.data.table import Table, as_floats
from glassnet.data.values import factorize, spell
from glassnet.errors import InputError
from glassnet.files.cells.conventions import Conventions
from glassnet.files.cells.learned import FAR, Learned
from glassnet.files.cells.origins import recall_unit, remembered_names
from glassnet.files.cells.parsing import Parsed, are_plainly_text, examine, parse
from glassnet.files.cells.settling import Settler
from glassnet.files.cells.stored import numbers_among
from glassnet.files.forking import require_polars
from glassnet.files.names import quoted
from glassnet.notes import Note, counted, doubt

_GAPS = {"number": np.float64("nan"), "date": np.datetime64("NaT", "us")}


def cell_type(table: Table, place: int) -> str:
    """What a column holds: "number", "date" or "text". Text is taken at its word if a reader has typed the table."""
    cells = table.cells(place)
    if cells.dtype.kind in "fiumMb":
        return {"M": "date", "b": "text"}.get(cells.dtype.kind, "number")
    values, codes = factorize(cells)
    if all(isinstance(value, bool | np.bool_) for value in values):
        return "text"
    for kind in ("date", "number"):
        if all(_plain(value, kind) is not None for value in values):
            return kind
    if table.conventions or are_plainly_text([values[code] for code in codes[codes >= 0][:: 1 + len(codes) // 200]]):
        return "text"
    if table.named and all(isinstance(value, str) and value.strip().isdecimal() for value in values):
        return "text"  # the caller chose to hold these digits as text
    found = examine(_text_column(table.names[place], [*map(str, values), None], codes)).kind
    return found if found in _GAPS else "text"


def settle_table(
    table: Table, kinds: Mapping[int, str], learned: Learned | None = None, names: Mapping[int, str] | None = None
) -> tuple[Table, list[Note]]:
    """The table with plain values at the places that `kinds` calls "number" or "date", and notes on its text.

    Without `learned`, its `conventions` are what that text taught. `names` are the model's for those places.
    """
    known = learned.conventions if learned else table.conventions or Conventions()
    new: dict[int, np.ndarray] = {}
    texts: dict[int, Parsed] = {}
    for kind in _GAPS:
        places = [place for place, its_kind in kinds.items() if its_kind == kind]
        for place in () if table.has_plain(kind, places) else places:
            if not table.has_plain(kind, [place]):
                new[place], text = _plain_and_text(table.cells(place), (names or table.names)[place], kind)
                if text is not None:
                    texts[place] = parse(text, kind, known.missing)
        for place in places if (marks := marked_values(known, kind)) else ():
            cells = new[place] if place in new else table.cells(place)
            if (marked := np.isin(as_floats(cells), marks)).any():
                new[place] = np.where(marked, _GAPS[kind], cells if kind == "date" else as_floats(cells))
    if not texts and (learned or table.conventions):
        return table.with_columns(new) if new else table, []

    settler, notes = Settler(texts.values, None, Conventions(missing=known.missing), learned), []
    for place, column in texts.items():
        values = settler.settle(column).to_numpy()
        new[place] = np.where(np.isnan(values), new[place], values)
        if column.marks and not learned:
            found = f"{counted(column.marks.total(), 'cell')} counted as missing: {quoted([*column.marks])}"
            notes.append(doubt(f'In column "{column.text.name}", {found}.'))
    table = table.with_columns(new) if new else table
    if not (learned or table.conventions):
        units = _units_once_read(table, kinds) | settler.conventions.units
        table = replace(table, conventions=replace(settler.conventions, units=units, units_known=True))
    return table, notes + settler.notes


def _units_once_read(table: Table, kinds: Mapping[int, str]) -> dict[str, str]:
    """The units of the columns that came from `read_table` by way of another frame."""
    names = remembered_names()
    places = {name: place for place, name in enumerate(table.names) if name in names and kinds.get(place) == "number"}
    return {name: unit for name, at in places.items() if (unit := recall_unit(name, as_floats(table.cells(at))))}


def settle_column(cells: np.ndarray, name: str, kind: str, conventions: Conventions) -> tuple[np.ndarray, list[Note]]:
    """One column that stands apart from the table, such as the target, as `as_floats` gives it."""
    table, notes = settle_table(Table([name], True, [cells], range(len(cells))), {0: kind}, Learned(conventions))
    return as_floats(table.cells(0)), notes


def marked_values(conventions: Conventions, kind: str) -> list[float]:
    """The numbers, or the Unix seconds, that the user said mean "missing"."""
    if kind == "number" or not conventions.missing:
        return numbers_among(conventions.missing)
    marks = _text_column("marks", conventions.missing, np.arange(len(conventions.missing)))
    dates = parse(marks.filter(marks.str.contains("[0-9][-/.].*[-/.]")), kind).values(conventions.date_order)
    return as_floats(dates.drop_nulls().to_numpy()).tolist()


def require_read_alike(table: Table, learned: Learned, columns: Mapping[str, Column]) -> None:
    """Refuse a frame that `read_table` typed otherwise than the model would. `columns` has the frame's names."""
    read = table.conventions or Conventions()
    for name, column in columns.items():
        blanked = sorted(set(read.blanked[name]).intersection(column.choices())) if name in read.blanked else []
        if blanked or (read.columns and not _is_read_alike(table, name, learned, column)):
            how = f"with {quoted(blanked)} as missing" if blanked else f"with its {column.holds}s written the usual way"
            raise InputError(
                f'Column "{name}" was read {how}, unlike in training. Read it with gn.read_table(path, like=model).'
            )


def _is_read_alike(table: Table, name: str, learned: Learned, column: Column) -> bool:
    """Whether the model would have made the choices that the frame's file left open. It raises for another unit."""
    read, kind = table.conventions, column.holds
    assert read is not None
    if kind == "text" or not isinstance(table.frame, pl.DataFrame):
        return True
    if name in read.assumed and learned.conventions.reading(column.name, kind) not in (None, read.reading(name, kind)):
        return False
    if name in read.short_years and kind == "date" and (middle := learned.middle_year(column.name)):
        return ((table.frame[name].dt.year() - middle).abs() <= 50).all()
    has_unit = name in read.units or learned.conventions.units.get(column.name) == "%"
    if kind != "number" or not (has_unit or name in read.assumed) or not table.frame[name].dtype.is_numeric():
        return True
    values = table.frame[name].alias(column.name)
    learned.check_unit(values, read.units.get(name, ""), "the table")
    return name not in read.assumed or learned.excess(values) < FAR * learned.excess(values * 1000)


def _plain(value: Any, kind: str) -> Any:
    """A cell as a float or a datetime without a zone, or None if it has to be read as text."""
    if kind == "date":
        if isinstance(value, datetime.datetime) and value.tzinfo is not None:
            return value.astimezone(datetime.UTC).replace(tzinfo=None)
        return value if isinstance(value, datetime.date | np.datetime64) else None
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    return float(value) if hasattr(value, "__float__") and not isinstance(value, str | np.datetime64) else None


def _plain_and_text(cells: np.ndarray, name: str, kind: str) -> tuple[np.ndarray, pl.Series | None]:
    """The cells that are values already, with gaps for the others; and those others as text, if there are any."""
    values, codes = factorize(cells)
    plain = np.full(len(values) + 1, _GAPS[kind])
    texts: list[str | None] = [None] * len(plain)
    for place, value in enumerate(values):
        if (found := _plain(value, kind)) is None:
            texts[place] = value if isinstance(value, str) else spell(value)
        else:
            plain[place] = found
    return plain[codes], _text_column(name, texts, codes) if any(texts) else None


def _text_column(name: str, texts: Sequence[str | None], codes: np.ndarray) -> pl.Series:
    """The column whose cells are `texts[codes]`."""
    require_polars(f'Reading the text of column "{name}"')
    return pl.Series(name, texts, dtype=pl.String).gather(codes % len(texts))
