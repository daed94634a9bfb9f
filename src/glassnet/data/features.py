"""The kinds of column that a model can use. A new kind needs a line in each of the two lists here."""

from dataclasses import dataclass, field

from glassnet.data.kinds.category_column import CategoryColumn
from glassnet.data.kinds.column import Column
from glassnet.data.kinds.date_column import DateColumn
from glassnet.data.kinds.number_column import NumberColumn
from glassnet.data.kinds.text_column import TextColumn

KINDS: dict[str, type[Column]] = {
    "number": NumberColumn,
    "date": DateColumn,
    "category": CategoryColumn,
    "text": TextColumn,
}


@dataclass(frozen=True, kw_only=True)
class Features:
    """A model's columns, kind by kind."""

    number_columns: list[NumberColumn] = field(default_factory=list)
    date_columns: list[DateColumn] = field(default_factory=list)
    category_columns: list[CategoryColumn] = field(default_factory=list)
    text_columns: list[TextColumn] = field(default_factory=list)

    def by_kind(self) -> list[tuple[type[Column], list[Column]]]:
        return [(kind, columns) for name, kind in KINDS.items() if (columns := getattr(self, f"{name}_columns"))]
