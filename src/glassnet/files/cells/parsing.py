"""What the text in a column means: numbers, dates, true and false, or just text."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from glassnet.errors import DataWarning, InputError
from glassnet.files.cells.dates import DATETIME, Dates, may_be_date, numbers_as_dates, parse_dates
from glassnet.files.cells.numbers import (
    Numbers,
    are_codes,
    may_be_number,
    parse_numbers,
    plain_numbers,
    shows_decimal_point,
)
from glassnet.files.names import quoted

# All in lower case. Among numbers or dates each means "missing"; among text it may be a value.
SPREADSHEET_ERRORS = frozenset(["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#spill!"])
SYMBOL_MARKS = frozenset(["na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "null", "(null)", "<na>", "\\n", "?", "??"])
DASH_MARKS = frozenset(["-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "*"])
WORD_MARKS = frozenset(["none", "nil", "missing", "unknown", "nd", "n.d.", "n/d", "k.a.", "tbd", "0000-00-00"])
MARKS = SPREADSHEET_ERRORS | SYMBOL_MARKS | DASH_MARKS | WORD_MARKS

# A column of numbers or dates may hold this share of other text, if it has enough values to leave no doubt.
_STRAY_SHARE = 0.05
VALUES_BEYOND_DOUBT = 10
_STOCK_PHRASES = 3
_SAMPLE = 200

CellType = Literal["number", "date", "boolean", "text"]


class Doubt(str):
    """A note on a decision that changed cells or could have gone another way. It is worth a warning."""


def as_python_advice(note: str) -> str:
    """A note with its advice in Python's terms: `--date-order dmy` becomes `date_order="dmy"`."""

    def keyword(option: re.Match[str]) -> str:
        value = f'["{option[2]}"]'.replace('""', "") if option[1] == "missing" else f'"{option[2]}"'
        return f"give {option[1].replace('-', '_')}={value}."

    return re.sub(r'give --([a-z-]+) "?(.*?)"?\.$', keyword, note)


@dataclass(frozen=True)
class Conventions:
    """How a file spells its table. None is "not known". Plain data: `Conventions(**dataclasses.asdict(c)) == c`."""

    decimal: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    missing: list[str] = field(default_factory=list)
    """The marks that the user named."""
    units: dict[str, str] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    """Every column in the file's order, for later files that have no header."""
    header: bool | None = None


@dataclass
class Parsed:
    """A text column, parsed but for the choices that the rest of its file may settle."""

    text: pl.Series
    """Trimmed. For numbers and dates, the missing marks are null."""
    kind: CellType
    parsed: pl.Series | Numbers | Dates | None = None
    marks: Counter[str] = field(default_factory=Counter)
    decimal: str | None = None
    """The decimal mark of numbers that were parsed one way only."""

    @property
    def shown(self) -> str | None:
        """The decimal mark or date order that the column's own cells show."""
        if isinstance(self.parsed, pl.Series):
            return self.decimal
        if isinstance(self.parsed, Numbers):
            return self.parsed.decimal
        return None if self.parsed is None else self.parsed.order

    @property
    def two_ways(self) -> str | None:
        """A cell whose value depends on that choice, if there is one."""
        if not isinstance(self.parsed, Numbers | Dates):
            return None
        return next(iter(self.text.filter(self.parsed.two_ways).head(1)), None)

    @property
    def units(self) -> list[str]:
        return [unit for unit in self.parsed.units if unit] if isinstance(self.parsed, Numbers) else []

    def values(self, choice: str | None = None) -> pl.Series:
        """The typed column, given a decimal mark or date order."""
        if self.kind == "boolean":
            return self.text.str.to_lowercase() == "true"
        if self.parsed is None or isinstance(self.parsed, pl.Series):
            return self.text if self.parsed is None else self.parsed
        return self.parsed.values(choice)

    def strays(self, values: pl.Series) -> pl.Series:
        """The cells that held something and yet have no value."""
        if values.null_count() == self.text.null_count():
            return self.text.clear()
        return self.text.filter(values.is_null()).drop_nulls()


def trim(text: pl.Series, missing: Sequence[str] = ()) -> pl.Series:
    """Cells without the space around them. Empty ones, and those among `missing`, are null."""
    cell = pl.first().cast(pl.String).str.strip_chars().str.strip_chars("\u200b\ufeff")
    return text.to_frame().select(pl.when(~cell.is_in(["", *missing])).then(cell)).to_series().rename(text.name)


def without_marks(text: pl.Series, marks: Iterable[str]) -> tuple[pl.Series, Counter[str]]:
    """The column with those marks (in any case) made null, and how often each spelling was found."""
    marked = text.str.to_lowercase().is_in(list(marks)).fill_null(False)
    if not marked.any():
        return text, Counter()
    return text.set(marked, None), Counter(dict(sorted(text.filter(marked).value_counts(name=f"{text.name}#").rows())))


def as_numbers(text: pl.Series, missing: Sequence[str] = ()) -> Parsed:
    """Parse a column that is taken to hold numbers."""
    if not missing and (column := _one_way(text, Counter())):
        return column
    text, marks = without_marks(trim(text, missing), MARKS)
    return _one_way(text, marks) or Parsed(text, "number", parse_numbers(text), marks)


def _one_way(text: pl.Series, marks: Counter[str]) -> Parsed | None:
    """The quick way, for numbers of digits and one decimal mark that leave no doubt."""
    decimal, pointed, plain = ".", text, plain_numbers(text)
    if plain is not None and plain.dtype.is_integer():
        return Parsed(text, "number", plain, marks)
    if plain is None and not text.str.contains(".", literal=True).any():
        decimal, pointed = ",", text.str.replace(",", ".", literal=True)
        plain = plain_numbers(pointed)
    return Parsed(text, "number", plain, marks, decimal) if plain is not None and shows_decimal_point(pointed) else None


def as_dates(text: pl.Series, missing: Sequence[str] = ()) -> Parsed:
    """Parse a column that is taken to hold dates."""
    text, marks = without_marks(trim(text, missing), MARKS)
    if (numbers := plain_numbers(text)) is not None:
        return Parsed(text, "date", numbers_as_dates(numbers), marks)
    return Parsed(text, "date", parse_dates(text), marks)


def examine(text: pl.Series, missing: Sequence[str] = ()) -> Parsed:
    """Work out which kind of column this is."""
    if text.null_count() < len(text) and plain_numbers(text.head(_SAMPLE)) is not None:
        column = as_numbers(text, missing)
        if _holds(column):
            return column

    text = trim(text, missing)
    spread = text.drop_nulls().gather_every(1 + text.count() // _SAMPLE)
    sample = [cell[:80] for cell in spread.to_list() if cell.lower() not in MARKS]
    if sample and all(cell.lower() in ("true", "false") for cell in sample):
        bare, marks = without_marks(text, MARKS - WORD_MARKS)
        if are_booleans(bare):
            return Parsed(bare, "boolean", marks=marks)
    # Parsing is the slow part, so most of a sample must pass a glance, and then a trial.
    for may_be, parse in ((may_be_number, as_numbers), (may_be_date, as_dates)):
        if not text.count() or 2 * sum(map(may_be, sample)) < len(sample):
            continue
        if len(text) > 20 * _SAMPLE and 2 * parse(pl.Series(sample, dtype=pl.String)).values().count() < len(sample):
            continue
        column = parse(text)
        if _holds(column) and not (column.kind == "date" and isinstance(column.parsed, pl.Series)):
            return column
    return Parsed(text, "text")


def are_plainly_text(cells: Sequence[object]) -> bool:
    """A glance at some of a column's cells, which needs no Polars. If true, `examine` would find text."""
    sample = [text for cell in cells if (text := str(cell).strip()[:80]).lower() not in MARKS]
    return 4 * sum(may_be_number(text) or may_be_date(text) for text in sample) < len(sample)


def are_booleans(text: pl.Series) -> bool:
    return bool(text.str.to_lowercase().is_in(["true", "false"]).all())


def _holds(column: Parsed) -> bool:
    """Whether a column really is of the kind that it was parsed as."""
    values = column.values()
    strays = column.text.count() - values.count()
    if not values.count() or len(column.units) > 1:
        return False
    if isinstance(column.parsed, Numbers) and len(column.parsed.units) > 1 and column.units[0] in ("k", "K", "M", "B"):
        return False
    if column.kind == "number" and column.decimal is None and are_codes(column.text):
        return False
    if strays and not _excuses_strays(column, values, strays):
        return False
    # Beside `none` or `unknown`, a lone number is one of a few answers.
    return not (any(mark.lower() in WORD_MARKS for mark in column.marks) and values.drop_nulls().n_unique() < 2)


def _excuses_strays(column: Parsed, values: pl.Series, strays: int) -> bool:
    """Whether the other cells are few, or are a stock phrase or two, such as `pending`, among many measurements."""
    if strays <= max(1, _STRAY_SHARE * len(values)):
        return values.n_unique() > VALUES_BEYOND_DOUBT
    fractions = values.dtype.is_float() and (values % 1 != 0).any()
    many = values.n_unique() > (2 if fractions else 5) * VALUES_BEYOND_DOUBT
    return many and strays < values.count() and column.strays(values).n_unique() <= _STOCK_PHRASES


def guess(column: Parsed, *, semicolons: bool = False) -> tuple[str, Doubt | None]:
    """The likelier reading of a column that nothing settles. Semicolons between cells hint at European habits."""
    name, cell = column.text.name, column.two_ways or ""
    if isinstance(column.parsed, Dates):
        if "." in cell.split()[0]:
            return "dmy", None
        # Monthly figures fall on one day of the month.
        monthly = [o for o in ("dmy", "mdy") if column.values(o).dt.day().drop_nulls().n_unique() == 1]
        order = monthly[0] if len(monthly) == 1 else "dmy" if semicolons else "mdy"
        first, other = ("day", "mdy") if order == "dmy" else ("month", "dmy")
        return order, Doubt(
            f'Column "{name}" can be read two ways: "{cell}" was read with the {first} first. '
            f"If that is wrong, give --date-order {other}."
        )
    if "," not in cell and not semicolons:
        return ".", None
    decimal, other = (",", ".") if semicolons else (".", ",")
    value = parse_numbers(pl.Series([cell])).values(decimal)[0]
    return decimal, Doubt(
        f'Column "{name}" can be read two ways: "{cell}" was read as {value:g}. '
        f'If that is wrong, give --decimal "{other}".'
    )


def stray_note(name: str, kind: str, count: int, examples: Sequence[str]) -> Doubt:
    cells = f"1 cell that is not a {kind}" if count == 1 else f"{count:,} cells that are not {kind}s"
    return Doubt(f'Column "{name}" has {cells}, counted as missing: {quoted(list(dict.fromkeys(examples)), 3)}.')


def require_kind(column: Parsed, values: pl.Series, where: str = "") -> None:
    """Refuse a column in which most cells are not of the kind that is needed, or whose units differ."""
    name = f'Column "{column.text.name}"' + (f" of {where}" if where else "")
    if len(strays := column.strays(values)) > values.count():
        examples = quoted(strays.unique(maintain_order=True).head(3).to_list())
        raise InputError(f"{name} should hold {column.kind}s, but it holds {examples}.")
    if len(column.units) > 1:
        raise InputError(f"{name} mixes the units {quoted(column.units)}. Convert its numbers to one unit.")


def type_column(text: pl.Series, conventions: Conventions | None = None) -> pl.Series:
    """A text column as what it holds: Int64, Float64, Datetime or Boolean, or else trimmed String."""
    conventions = conventions or Conventions()
    return _alone(examine(text.cast(pl.String), conventions.missing), conventions)


def read_numbers(text: pl.Series, conventions: Conventions | None = None) -> pl.Series:
    """A text column as Float64. Missing marks become null, and so do a few other cells, with a warning.

    Raises an InputError if most of the cells are not numbers.
    """
    conventions = conventions or Conventions()
    return _alone(as_numbers(text.cast(pl.String), conventions.missing), conventions).cast(pl.Float64)


def read_dates(text: pl.Series, conventions: Conventions | None = None) -> pl.Series:
    """A text column as Datetime("us"), in the way of `read_numbers`."""
    conventions = conventions or Conventions()
    return _alone(as_dates(text.cast(pl.String), conventions.missing), conventions).cast(DATETIME)


def _alone(column: Parsed, conventions: Conventions) -> pl.Series:
    """Finish a column that has no file around it."""
    choice = column.shown or (conventions.date_order if column.kind == "date" else conventions.decimal)
    doubts = []
    if choice is None and column.two_ways:
        choice, doubt = guess(column)
        doubts += [doubt.partition(" If that is wrong")[0]] if doubt else []
    values = column.values(choice)
    require_kind(column, values)
    if len(strays := column.strays(values)):
        doubts.append(stray_note(values.name, column.kind, len(strays), strays.head(3).to_list()))
    for doubt_text in doubts:
        warnings.warn(str(doubt_text), DataWarning, stacklevel=3)
    return values
