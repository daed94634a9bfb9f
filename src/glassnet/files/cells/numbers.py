"""Numbers as people write them: `1,234.5`, `1 234,5`, `($12)`, `45%`, `3.2 kg`."""

import re
from dataclasses import dataclass

import polars as pl

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|KRW)"
# A lone letter straight after the digits is a code (`3A`) or a multiplier (`10k`), not a unit.
_UNIT = r" ?(?:%|\p{Sc}|°[CF]?|[a-z]{2,3}[23]?|[\p{Hangul}\p{Han}]{1,2})| \p{L}{1,10}[23]?(?:/\p{L}{1,5}[23]?)?"
_POWERS = {
    word: f"e{power}"
    for power, words in {
        3: "thousand thousands Thousand 천",
        4: "만 万 萬",
        5: "lakh lakhs",
        6: "million millions Million Millionen mio Mio mn",
        7: "crore crores",
        8: "억 億 亿",
        9: "billion billions Billion bn mrd Mrd",
        12: "trillion trillions",
    }.items()
    for word in words.split()
}
_SCALE = "|".join(sorted(_POWERS, key=len, reverse=True))
_LETTERS = {"kK": "thousand", "mM": "million", "bB": "billion"}
_NUMBER = (
    rf"^(?P<before>\(?[+-]? ?)(?P<currency>{_CURRENCY})? ?(?P<sign>[(+-]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:[eE][+-]?[0-9]+)?)"
    rf"(?: ?(?P<scale>{_SCALE}))?(?P<inner>[)-]?)(?P<unit>{_UNIT})?(?P<after>[)-]?)$"
)
_TELLING_POINT = r"\.(?:[0-9]{0,2}|[0-9]{4,})$|\..*[eE]|^[+-]?(?:0?|[0-9]{4,})\."


@dataclass(frozen=True)
class Numbers:
    """A text column read both ways. A cell that cannot be read one way is null there."""

    with_point: pl.Series
    with_comma: pl.Series
    units: list[str]
    """The different units and currencies that stand beside the digits; "" where a number has none."""
    unit: pl.Series
    """Each cell's."""
    scaled: bool
    """Whether any cell had a word such as `million`, which is part of its value."""

    @property
    def decimal(self) -> str | None:
        """The decimal mark that the cells themselves show, if they do."""
        points = (self.with_point.is_not_null() & self.with_comma.is_null()).sum()
        commas = (self.with_comma.is_not_null() & self.with_point.is_null()).sum()
        return None if points == commas == 0 else "." if points >= commas else ","

    @property
    def two_ways(self) -> pl.Series:
        """True where the decimal mark changes a cell's value, as in `1,037`."""
        return (self.with_point != self.with_comma).fill_null(False)

    def values(self, decimal: str | None) -> pl.Series:
        first, second = (self.with_comma, self.with_point) if decimal == "," else (self.with_point, self.with_comma)
        return first.fill_null(second) if first.has_nulls() else first


def parse_numbers(text: pl.Series) -> Numbers:
    """Read trimmed cells as Float64, once with a decimal point and once with a decimal comma."""
    spelled = pl.col("text").str.normalize("NFKC").str.replace_many(["\u2212", "\u2013", "\u2019"], ["-", "-", "'"])
    # After a currency, a letter can only be a multiplier.
    for letters, word in _LETTERS.items() if text.str.contains("[kKmMbB]$").any() else ():
        spelled = spelled.str.replace(rf"(\p{{Sc}} ?[0-9.,]+) ?[{letters}]$", f"${{1}} {word}")
    signs = pl.concat_str("before", "sign", "inner", "after").str.replace_all(" ", "", literal=True)
    sign = pl.when(signs.is_in(["", "+"])).then(1.0).when(signs.is_in(["-", "()"])).then(-1.0)
    unit = pl.concat_str("currency", "unit", ignore_nulls=True).str.strip_chars()
    has_digits = pl.col("digits").is_not_null()
    infinite = pl.col("text").cast(pl.Float64, strict=False)
    infinite = pl.when(infinite.is_infinite()).then(infinite)

    def read(decimal: str, thousands: str) -> pl.Expr:
        whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:[{thousands} '][0-9]{{3}})+|[1-9][0-9]?(?:[{thousands}][0-9]{{2}})+[{thousands}][0-9]{{3}}"  # noqa: E501
        digits = pl.col("digits")
        fits = digits.str.contains(rf"^(?:{whole})(?:[{decimal}][0-9]*)?(?:[eE].*)?$")
        bare = digits.str.replace_many([thousands, " ", "'", decimal], ["", "", "", "."])
        # Moving the exponent, unlike dividing by 100, gives the very number that `0.123` does.
        bare = bare + pl.when(unit == "%").then(pl.lit("e-2")).otherwise(pl.col("scale").replace(_POWERS).fill_null(""))
        return pl.when(fits).then(sign * bare.cast(pl.Float64, strict=False)).otherwise(infinite)

    parts = (
        text.rename("text")
        .to_frame()
        .with_columns(parts=spelled.str.extract_groups(_NUMBER))
        .unnest("parts")
        .select("scale", point=read(".", ","), comma=read(",", "."), unit=pl.when(has_digits).then(unit))
    )
    units = sorted(parts["unit"].unique().drop_nulls())
    point, comma = parts["point"].rename(text.name), parts["comma"].rename(text.name)
    return Numbers(point, comma, units, parts["unit"], parts["scale"].count() > 0)


def is_currency(unit: str) -> bool:
    return bool(pl.Series([unit]).str.contains(f"^(?:{_CURRENCY}|[원円元])$")[0])


def is_named_in(unit: str, name: str) -> bool:
    """Whether a column's name ends in the unit, as `mass_g` and `Weight (kg)` do."""
    return bool(re.search(rf"[\W_]{re.escape(unit)}\W?$", name))


def plain_numbers(text: pl.Series) -> pl.Series | None:
    """The column as Int64 or Float64 if every cell is a number as a program writes it, else None."""
    first = text.head(8)
    for dtype in (pl.Int64, pl.Float64):
        if first.cast(dtype, strict=False).null_count() == first.null_count():
            values = text.cast(dtype, strict=False)
            if values.null_count() == text.null_count():
                return None if dtype == pl.Float64 and values.is_nan().any() else values
    return None


def shows_decimal_point(text: pl.Series) -> bool:
    """Whether a column of plain numbers has a point that cannot be a thousands mark, as that of `1.037` could."""
    at_a_glance = any(cell and re.search(_TELLING_POINT, cell) for cell in text.head(8).to_list())
    return at_a_glance or bool(text.str.contains(_TELLING_POINT).any())


def are_codes(text: pl.Series) -> bool:
    """Whether whole numbers would lose something as numbers: the zeros of `007`, or digits past the 18th."""
    cell = pl.first().str
    suspects = text.to_frame().filter((cell.len_bytes() > 18) | (cell.starts_with("0") & (cell.len_bytes() > 1)))
    if suspects.is_empty() or not suspects.to_series().str.contains("^(?:0[0-9]+|[0-9]{19,})$").any():
        return False
    return not text.str.contains("[0-9][.,]").any()


def may_be_number(cell: str) -> bool:
    """A glance that spares most text the cost of parsing."""
    currency = r"\W{0,2}[A-Z]{3}|\W{0,2}[A-Z]{1,2}[$£¥]"
    return bool(re.fullmatch(rf"(?:{currency})?\W*\d[\d.,'\u2019\s]*(?:[eE].?\d+|\D*[23]?)", cell))
