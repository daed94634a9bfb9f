"""Dates as people write them: `2024-01-31`, `31/01/2024 14:30`, `Jan 31st, 2024`, `2024년 1월 31일`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from glassnet.files.cells.short_dates import likely_orders, with_centuries

DATETIME = pl.Datetime("us")
ORDERS = ("dmy", "mdy", "ymd")

_MONTH_NAMES = (
    "january jan janvier janv januar enero ene",
    "february feb février févr februar febrero",
    "march mar mars märz mär mrz marzo",
    "april apr avril avr abril abr",
    "may mai mayo",
    "june jun juin juni junio",
    "july jul juillet juil juli julio",
    "august aug août agosto ago",
    "september sep sept septembre septiembre",
    "october oct octobre oktober okt octubre",
    "november nov novembre noviembre",
    "december dec décembre déc dezember dez diciembre dic",
)
_MONTHS = {name: str(number) for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

_DATE_AND_TIME = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?P<date>.+?)"
    r"(?:(?:t|,? +(?:at )?)(?P<early>오전 |오후 )?(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9](?:[.,][0-9]+)?))? ?(?P<half>[ap]\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:(?P<east>[+-])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?$"
)
_DAY, _YEAR = r"(?P<d>[0-9]{1,2})(?:st|nd|rd|th|er)?", r"(?P<y>[0-9]{4}|[0-9]{2})"
_ONE_WAY = (
    r"^(?P<y>[0-9]{4})[-/.년年] ?(?P<m>[0-9]{1,2}|\p{Latin}+)[-/.월月] ?(?P<d>[0-9]{1,2})[.일日]?$",
    r"^(?P<y>[0-9]{2})[년年] ?(?P<m>[0-9]{1,2})[월月] ?(?P<d>[0-9]{1,2})[일日]$",
    rf"^{_DAY}\.?[-/ ]?(?:de |of )?(?P<m>\p{{Latin}}{{3,}})\.?,?[-/ ]?(?:de )?{_YEAR}$",
    rf"^(?P<m>\p{{Latin}}{{3,}})\.?[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}$",
    r"^(?P<m>\p{Latin}{3,})\.?[-/ ](?P<y>[0-9]{4})(?P<d>)$",
    r"^(?P<y>(?:19|20)[0-9]{2})(?:[-/]|[년年] ?)(?P<m>[0-9]{2}|[0-9][월月])[월月]?(?P<d>)$",
)
# With points and a short year, every part must have two digits: `1.2.10` is a version.
_ANY_WAY = r"^(?:[0-9]{1,2}[-/][0-9]{1,2}[-/](?:[0-9]{2}){1,2}|[0-9]{1,2}\. ?[0-9]{1,2}\. ?[0-9]{4}|[0-9]{2}(?:\.[0-9]{2}){2})$"  # noqa: E501
_DATE_NAME = r"^day$|(?<!to )\b(?:date|datum|fecha)$|^(?:date|datum|fecha)\b|날짜|일자$|日付|日期"
_ISO_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}


@dataclass(frozen=True)
class Dates:
    """A text column read in each order of day, month and year. A cell that cannot be read so is null there."""

    readings: dict[str, pl.Series]
    """Here, every short year is 20xx."""
    short: pl.Series | None = None
    """True where the year has two digits. None if it never has."""

    @cached_property
    def orders(self) -> list[str]:
        """The orders that the cells allow: those that read the most of them, or all but a slip of the keyboard."""
        return [order for order in ORDERS if order in self._reading_most(ORDERS) + self.likely]

    @cached_property
    def likely(self) -> list[str]:
        """Of those, the ones that the rows' sequence and span leave standing."""
        best = self._reading_most(ORDERS)
        # One `31/02/23` among hundreds of day-first dates is a slip, and no proof that the year comes first.
        enough = 0.98 * self.readings[best[0]].count()
        near = [order for order in ORDERS if self.readings[order].count() >= enough]
        orders = near if "ymd" in near else best
        if self.differ(orders).any():
            orders = likely_orders({order: self.values(order) for order in orders})
        return self._reading_most(orders)

    @property
    def order(self) -> str | None:
        """The order that the cells themselves show, if they allow only one."""
        return self.orders[0] if len(self.orders) == 1 else None

    @property
    def two_ways(self) -> pl.Series:
        """True where the order changes a cell's value, as in `03/04/2024` and `23-01-15`."""
        return self.differ(self.orders)

    def differ(self, orders: Sequence[str]) -> pl.Series:
        first, second, last = (self.readings[order] for order in (orders[0], orders[len(orders) // 2], orders[-1]))
        return ((first != second) | (first != last)).fill_null(False)

    def values(self, order: str | None, around: int | None = None) -> pl.Series:
        """Short years are those nearest to the year `around`, if it is given."""
        dates = self.readings[order or self.likely[0]]
        return dates if self.short is None else with_centuries(dates, self.short, around)

    def _reading_most(self, orders: Sequence[str]) -> list[str]:
        most = max(self.readings[order].count() for order in orders)
        return [order for order in orders if self.readings[order].count() == most]


def may_be_date(cell: str) -> bool:
    """A glance that spares most text the cost of parsing."""
    three_numbers, month_name = r"\d\D{1,12}\d+\D{1,2}\d", r"\d\W?[^\W\d]{3,}\W{0,2}\d|[a-z]\W\d+\D{1,4}\d"
    return bool(re.search(rf"{three_numbers}|{month_name}|[\s/-]\d{{4}}|\d{{4}}[-/년年]", cell))


def parse_dates(text: pl.Series) -> Dates:
    """Read trimmed cells as Datetime. A time with an offset becomes UTC."""
    first = text.drop_nulls().first()
    if isinstance(first, str) and first[:4].isdigit() and len(first) in _ISO_FORMATS:
        iso = text.str.to_datetime(_ISO_FORMATS[len(first)], strict=False, time_unit="us")
        if iso.null_count() == text.null_count() and text.str.contains("^[0-9]{4}").all():
            return Dates(dict.fromkeys(ORDERS, iso))

    spelled = text.str.normalize("NFKC").str.to_lowercase()
    parts = spelled.str.extract_groups(_DATE_AND_TIME).struct.unnest()
    days = _read_days(parts["date"].unique().drop_nulls())
    read = parts.join(days, on="date", how="left", maintain_order="left").select(pl.col(ORDERS) + _time_of_day())
    short = (~parts["date"].str.contains("[0-9]{4}")).fill_null(False)
    return Dates({order: read[order].rename(text.name) for order in ORDERS}, short if short.any() else None)


def _read_days(date: pl.Series) -> pl.DataFrame:
    def day(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
        full_year = pl.when(year.str.len_bytes() == 2).then(pl.lit("20") + year).otherwise(year)
        spelled = pl.concat_str(full_year, month, day, separator="-")
        read = spelled.str.to_datetime("%Y-%m-%d", strict=False, time_unit="us")
        return pl.when(spelled.str.contains("^[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}$")).then(read)

    def named(form: str) -> pl.Expr:
        found = pl.col("date").str.extract_groups(form).struct
        month = found["m"].str.strip_chars("월月").replace(_MONTHS)
        return day(found["y"], month, found["d"].replace("", "1"))

    numbers = pl.when(pl.col("date").str.contains(_ANY_WAY)).then(pl.col("date").str.extract_all("[0-9]+"))
    part = [numbers.list.get(place, null_on_oob=True) for place in range(3)]
    any_way = {order: day(*(part[order.index(letter)] for letter in "ymd")) for order in ORDERS}
    days = date.to_frame().with_columns(one_way=pl.coalesce(named(form) for form in _ONE_WAY), **any_way)
    return days.select("date", pl.col(ORDERS).fill_null(pl.col("one_way")))


def _time_of_day() -> pl.Expr:
    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)

    half = pl.coalesce("half", "early")
    hour = (number("hour") % 12 + 12 * half.str.contains("p|오후").cast(pl.Float64)).fill_null(number("hour"))
    zone = (60 * number("zone_hour") + number("zone_minute")) * pl.when(pl.col("east") == "-").then(-1).otherwise(1)
    seconds = 60 * (60 * hour + number("minute") - zone) + number("second")
    return pl.when(hour <= 24).then((seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us")))


def are_dates_by_name(numbers: pl.Series) -> bool:
    """Whether whole numbers under a name such as `order_date` are all `20240131`, or all a count of days."""
    name = " ".join(re.findall(r"[A-Z]?[a-z]+|[^\W_]+", numbers.name)).lower()
    if not (numbers.dtype.is_integer() and numbers.count() and re.search(_DATE_NAME, name)):
        return False
    if numbers.is_between(19_000_101, 21_001_231).all():
        return numbers_as_dates(numbers).count() == numbers.count()
    return numbers.is_between(20_000, 60_000).all()  # from 1954 to 2064


def numbers_as_dates(numbers: pl.Series) -> pl.Series:
    """Numbers in a column known to hold dates: `20240131`, or a spreadsheet's count of days (45322)."""
    number = pl.col(numbers.name).cast(pl.Float64)
    compact = (
        number.cast(pl.Int64, strict=False).cast(pl.String).str.to_datetime("%Y%m%d", strict=False, time_unit="us")
    )
    since_1970 = ((number - 25569) * 86400).round() * 1e6
    serial = since_1970.cast(pl.Int64, strict=False).cast(DATETIME)
    dates = pl.when(number.is_between(1e7, 3e7)).then(compact).when(number.is_between(1e4, 1e5)).then(serial)
    return numbers.to_frame().select(dates.alias(numbers.name)).to_series()
