"""How a table's cells are written: the marks for a missing cell, and what one file taught."""

from dataclasses import dataclass, field

from glassnet.pickling import Lasting

# All in lower case. Among numbers or dates each means "missing"; among text it may be a value.
SPREADSHEET_ERRORS = frozenset(["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#spill!"])
SYMBOL_MARKS = frozenset(["na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "null", "(null)", "<na>", "\\n", "?", "??"])
DASH_MARKS = frozenset(["-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "*"])
WORD_MARKS = frozenset(["none", "nil", "missing", "unknown", "nd", "n.d.", "n/d", "k.a.", "tbd", "0000-00-00"])
SIGN_MARKS = SPREADSHEET_ERRORS | SYMBOL_MARKS | DASH_MARKS
MARKS = SIGN_MARKS | WORD_MARKS

CONVENTIONS = "glassnet_conventions"
"""The attribute in which a frame from `read_table` remembers its file. Frames that are made from it do not."""


@dataclass(frozen=True)
class Conventions(Lasting):
    """What a file showed of how it is written. A model keeps this, to read later rows alike. None is "not known"."""

    decimal: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    missing: list[str] = field(default_factory=list)
    """The marks that the user named."""
    units: dict[str, str] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    """Every column in the file's order, for later files that have no header."""
    header: bool | None = None
    readings: dict[str, str] = field(default_factory=dict)
    """The decimal mark or date order of each column that has another than the file's."""
    assumed: list[str] = field(default_factory=list)
    """The columns whose reading nothing showed, so that the usual one was taken."""
    blanked: dict[str, list[str]] = field(default_factory=dict)
    """For columns of text, the marks that counted as missing because the file's numbers use them too."""
    short_years: list[str] = field(default_factory=list)
    """The columns of dates whose century was worked out."""
    units_known: bool = False
    """For a table that came from no file: whether a column that is not in `units` is known to have had none."""

    def reading(self, name: str, kind: str) -> str | None:
        """The decimal mark of a "number" column, or the order of a "date" column."""
        return self.readings.get(name) or (self.decimal if kind == "number" else self.date_order)
