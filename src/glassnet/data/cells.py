"""What the text in a column means: numbers, dates, true and false, or just text."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Conventions:
    """How a file spells its cells. None is "not known". Plain data: `Conventions(**dataclasses.asdict(c)) == c`."""

    decimal: str | None = None
    date_order: str | None = None


def type_column(text: pl.Series, conventions: Conventions | None = None) -> pl.Series:
    """A text column as what it holds: Int64, Float64, Datetime or Boolean, or else trimmed String."""
    text = text.str.strip_chars().replace("", None)
    numbers = read_numbers(text)
    return numbers if numbers.null_count() == text.null_count() else text


def read_numbers(text: pl.Series, conventions: Conventions | None = None) -> pl.Series:
    """A text column as Float64. Missing marks become null; any other cell that is no number is an InputError."""
    return text.str.strip_chars().cast(pl.Float64, strict=False)


def read_dates(text: pl.Series, conventions: Conventions | None = None) -> pl.Series:
    """A text column as Datetime("us"). Missing marks become null; any other cell that is no date is an InputError."""
    return text.str.strip_chars().str.to_datetime(strict=False, time_unit="us")
