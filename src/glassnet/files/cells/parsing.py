"""What the text in a column means: numbers, dates, true and false, or just text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from glassnet.files.cells.conventions import MARKS, WORD_MARKS
from glassnet.files.cells.dates import Dates, may_be_date, numbers_as_dates, parse_dates
from glassnet.files.cells.numbers import (
    Numbers,
    are_codes,
    may_be_number,
    parse_numbers,
    plain_numbers,
    shows_decimal_point,
)

# A column of numbers or dates may hold this share of other text, if it has enough values to leave no doubt.
_STRAY_SHARE = 0.05
VALUES_BEYOND_DOUBT = 10
_STOCK_PHRASES = 3
_SAMPLE = 200

CellType = Literal["number", "date", "boolean", "text"]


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
    distinct: pl.Series | None = None
    """The different cells of a text, if they are known already."""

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
    def likely(self) -> str | None:
        """What is `shown`, or else the one date order that the rows' sequence and span leave."""
        return self.parsed.likely[0] if isinstance(self.parsed, Dates) and len(self.parsed.likely) == 1 else self.shown

    def in_doubt(self, choice: str) -> pl.Series:
        """The values of the cells that can be read two ways, read in one of them."""
        assert isinstance(self.parsed, Numbers | Dates)
        return self.values(choice).filter(self.parsed.two_ways)

    @property
    def units(self) -> list[str]:
        return [unit for unit in self.parsed.units if unit] if isinstance(self.parsed, Numbers) else []

    def values(self, choice: str | None = None, around: int | None = None) -> pl.Series:
        """The typed column, given a decimal mark or date order, and the year that short years lie around."""
        if isinstance(self.parsed, Dates):
            return self.parsed.values(choice, around)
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


def repeats(text: pl.Series) -> bool:
    """Whether a long column of text has so few distinct cells that it is quicker to look at those."""
    return len(text) > 20 * _SAMPLE and text.dtype == pl.String and text.head(5 * _SAMPLE).n_unique() < _SAMPLE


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


def parse(text: pl.Series, kind: str, missing: Sequence[str] = ()) -> Parsed:
    """Parse a column that is known to hold numbers, or dates. Among numbers, true is 1 and false is 0."""
    if kind == "date":
        return as_dates(text, missing)
    column = as_numbers(text, missing)
    if isinstance(column.parsed, Numbers) and are_booleans(column.text):
        column.parsed = (column.text.str.to_lowercase() == "true").cast(pl.Float64)
    return column


def examine(text: pl.Series, missing: Sequence[str] = ()) -> Parsed:
    """Work out which kind of column this is."""
    if text.null_count() < len(text) and plain_numbers(text.head(_SAMPLE)) is not None:
        column = as_numbers(text, missing)
        if _holds(column):
            return column

    distinct = text.unique().drop_nulls() if repeats(text) else None
    if distinct is None or not distinct.equals(trim(distinct, missing)):
        text, distinct = trim(text, missing), None
    spread = text.drop_nulls().gather_every(1 + text.count() // _SAMPLE)
    sample = [cell[:80] for cell in spread.to_list() if cell.lower() not in MARKS]
    if sample and all(cell.lower() in ("true", "false") for cell in sample):
        bare, marks = without_marks(text, MARKS - WORD_MARKS)
        if are_booleans(bare):
            return Parsed(bare, "boolean", marks=marks)
    # Parsing is the slow part, so most of a sample must pass a glance, and then a trial.
    for may_be, attempt in ((may_be_number, as_numbers), (may_be_date, as_dates)):
        if not text.count() or 2 * sum(map(may_be, sample)) < len(sample):
            continue
        if len(text) > 20 * _SAMPLE and 2 * attempt(pl.Series(sample, dtype=pl.String)).values().count() < len(sample):
            continue
        column = attempt(text)
        if _holds(column) and not (column.kind == "date" and isinstance(column.parsed, pl.Series)):
            return column
    return Parsed(text, "text", distinct=distinct)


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
    if not values.count() or (len(column.units) > 1 and not _is_mostly_one_unit(column, values)):
        return False
    if column.units and column.units[0] in ("k", "K", "M", "B") and not _is_mostly_one_unit(column, values):
        return False
    if column.kind == "number" and column.decimal is None and are_codes(column.text):
        return False
    if strays and not _excuses_strays(column, values, strays):
        return False
    # Beside `none` or `unknown`, a lone number is one of a few answers.
    return not (any(mark.lower() in WORD_MARKS for mark in column.marks) and values.drop_nulls().n_unique() < 2)


def _is_mostly_one_unit(column: Parsed, values: pl.Series) -> bool:
    """Whether these are measurements, though a few may be in another unit, and not answers such as `2 years`."""
    assert isinstance(column.parsed, Numbers)
    share = column.parsed.unit.drop_nulls().unique_counts().sort()[-1] / column.parsed.unit.count()
    return share == 1 or (share >= 0.8 and values.n_unique() > VALUES_BEYOND_DOUBT)


def _excuses_strays(column: Parsed, values: pl.Series, strays: int) -> bool:
    """Whether the other cells are few, or are a stock phrase or two, such as `pending`, among many measurements."""
    if strays <= max(1, _STRAY_SHARE * len(values)):
        return values.n_unique() > VALUES_BEYOND_DOUBT
    fractions = values.dtype.is_float() and (values % 1 != 0).any()
    many = values.n_unique() > (2 if fractions else 5) * VALUES_BEYOND_DOUBT
    return many and strays < values.count() and column.strays(values).n_unique() <= _STOCK_PHRASES
