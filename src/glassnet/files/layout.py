"""Where the table is among a file's rows: under which title, and with or without names."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from glassnet.errors import InputError
from glassnet.files.cells.conventions import MARKS
from glassnet.files.names import name_key, quoted, unique_names
from glassnet.files.size_limits import check_columns
from glassnet.notes import Advice, Note, counted, doubt

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 60

# A glance at whether a cell is a number, a date or true or false. A name seldom looks like one.
VALUE = re.compile(
    r"[-+\u2212(]?[$€£¥₩]? ?-?[.,]?\d[\d.,:/'\s+TZ-]*(?:[eE][+-]?\d+|[%€)]| [^\W\d]{1,3})?"
    r"|\d\d?[ -][a-z]{3,9}[ -]\d{2,4}|[a-z]{3,9} \d\d?, \d{4}|true|false|-?inf",
    re.IGNORECASE,
)
# A unit is in brackets, or is one short word such as `mm`, `°C`, `km/h` or `m2`.
_UNIT = re.compile(r"[(\[].*[)\]]|[^\s\d<>]{1,8}[23]?(?: ?/ ?\S{1,6})?")
_BESIDE_UNITS = re.compile(
    r"[(\[].*[)\]]|#? ?units?:?|einheit|unité|단위|単位|text|string|name|category", re.IGNORECASE
)

CellRows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: list[str] | None
    """The header's own cells, or None if the file has none."""
    start: int
    """How many rows come before those under the header."""
    notes: list[Note]
    has_units: bool = False
    """Whether the first of those holds the columns' units."""


@dataclass(frozen=True)
class Hints:
    """What a file is likely to hold. A hint settles only what the file leaves open."""

    names: Collection[str] = ()
    encoding: str | None = None
    header: bool | None = None


def find_layout(rows: CellRows, where: str, header: bool | None, header_row: int | None, hints: Hints) -> Layout:
    """Find the names and the first row of data among a file's first rows."""
    check_columns(max(map(len, rows), default=0), where)
    sample = _Sample(rows)
    if not sample.filled:
        raise InputError(f"{where} is empty.")
    guessed = header is None
    if header_row is not None:
        if header_row - 1 not in sample.filled:
            raise InputError(f"Row {header_row} of {where} is empty, so it cannot hold the column names.")
        top, header = header_row - 1, header is not False
    elif header is not False and (named := sample.row_naming(hints.names)) is not None:
        top, header = named, True
    else:
        top = sample.first_row() if header is False else sample.likeliest_header()
        header = sample.is_header(top, hints.header is not False) if header is None else header

    notes: list[Note] = []
    if titles := [next(filter(None, sample.rows[place])) for place in sample.filled if place < top]:
        notes.append(Note(f"Skipped {counted(len(titles))} above the table: {quoted(titles, 2)}."))
    below = [place for place in sample.filled if place > top]
    if not header:
        width = Counter(len(rows[place]) for place in [top, *below]).most_common(1)[0][0]
        if guessed:
            advice = Advice("If it holds names, give {}.", "header", (True,))
            notes.append(Note("The first row looks like data, so columns are named by position.", advice))
        return Layout(unique_names([""] * width), None, top, notes)

    cells, start = list(sample.rows[top]), top + 1
    if below and all(len(rows[place]) == len(cells) + 1 for place in below) and sample.counts_rows(below):
        cells.insert(0, "")  # R writes no name above its row names
    elif top and len(above := sample.rows[top - 1]) == len(cells) and sum(map(bool, above)) > 1:
        # A name in a cell merged over two rows sits in the upper one.
        cells = [cell or upper for cell, upper in zip(cells, above, strict=True)]
    if has_units := len(below) > 1 and sample.is_units(below[0]):
        units = quoted([*filter(None, sample.rows[below[0]])], 3)
        notes.append(Note(f"Skipped a row of units under the names: {units}."))
    if repeated := [name for name, count in Counter(filter(None, cells)).items() if count > 1]:
        notes.append(doubt(f"More than one column is named {quoted(repeated)}, so the later ones are numbered."))
    return Layout(unique_names(cells), cells, start, notes, has_units)


class _Sample:
    """A file's first rows, and which of their columns hold values rather than words."""

    def __init__(self, rows: CellRows) -> None:
        self.rows = [[cell.strip() for cell in row] for row in rows]
        self.filled = [place for place, row in enumerate(self.rows) if any(row)]
        lower = self.filled[len(self.filled) // 2 :][-25:]
        columns = list(itertools.zip_longest(*(self.rows[place] for place in lower), fillvalue=""))
        self.width = max(map(self._cells, lower), default=0)
        self.value_columns = set()
        for index, cells in enumerate(columns):
            present = [cell for cell in cells if cell and cell.lower() not in MARKS]
            if 2 * sum(bool(VALUE.fullmatch(cell)) for cell in present) > len(present):
                self.value_columns.add(index)

    def row_naming(self, expected: Collection[str]) -> int | None:
        """The row that holds the most of these names, if one holds enough of them to be no accident."""
        keys = {name_key(name) for name in expected}
        if not keys:
            return None
        wide = [place for place in self.filled[:_MOST_TITLE_ROWS] if self._is_wide(place)]
        found = {place: (len(keys & set(map(name_key, self.rows[place]))), self._cells(place)) for place in wide}
        best = max(found, key=found.__getitem__, default=None)
        return best if best is not None and 2 * found[best][0] > len(keys) else None

    def first_row(self) -> int:
        """The first row that is not a title. A row with many gaps is data too, if it is like the rows below."""
        for place in self.filled[:_MOST_TITLE_ROWS]:
            if self._is_wide(place) or self._recurs(place) or (self._values(place) and not self._words(place)):
                return place
        return self.filled[0]

    def likeliest_header(self) -> int:
        """Of the rows above the data, the first with the most different cells."""
        above = []
        for place in self.filled[:_MOST_TITLE_ROWS]:
            cells = self._cells(place)
            is_data = self._values(place) > self._words(place) or self._recurs(place)
            if is_data and self._is_wide(place) and (cells > 2 or not self._precedes_gap(place)):
                break
            if self._is_wide(place) and (self._words(place) or not self.value_columns):
                above.append(place)
                if not self.value_columns and cells >= self.width:
                    break
        different = {place: len(set(filter(None, self.rows[place]))) for place in above[:3]}
        if not different:
            return self.first_row()
        best = max(different, key=different.__getitem__)
        # A header may lack a name or two, and still be the header: a fuller row below it is then units or data.
        return next(p for p in different if p == best or (different[p] > 2 and different[p] >= 0.8 * different[best]))

    def is_header(self, place: int, if_unsure: bool) -> bool:
        if self._words(place):
            if not if_unsure and (self._values(place) or not all(self.rows[place])):
                return False
            return self._words(place) >= self._values(place) or not self._recurs(place)
        if not self._values(place):
            has_marks = any(cell.lower() in MARKS for cell in self.rows[place] if self.value_columns)
            return if_unsure and not has_marks and not self._recurs(place)
        # Names can be numbers: years, wavelengths, or the 0, 1, 2 of a data frame that had none.
        numbers, below = self._rising_numbers(place), self._below(place)[:3]
        if not (numbers and below and if_unsure) or self._recurs(place) or any(map(self._rising_numbers, below)):
            return False
        even = len({b - a for a, b in itertools.pairwise(numbers)}) == 1
        years = 1900 <= numbers[0] <= numbers[-1] <= 2100
        return years or (even and (numbers[:2] == [0, 1] or len(numbers) > 4)) or len(numbers) > 8

    def is_units(self, place: int) -> bool:
        """Whether a row describes the columns. `Ann,not asked,refused` and `S1,<0.5,<0.1` are examples."""
        words = self._in_value_columns(place)
        if self._values(place) or not words or self._recurs(place) or any(word[0] in "<>≤≥" for word in words):
            return False
        others = [cell for at, cell in enumerate(self.rows[place]) if at not in self.value_columns]
        named = [cell for cell in others if cell and cell.lower() not in MARKS and not _BESIDE_UNITS.fullmatch(cell)]
        if not named and all(map(_UNIT.fullmatch, words)):
            return True
        # A survey's export has each question under its name.
        return len(set(words)) == len(self.value_columns) > 3 and all(self.rows[place])

    def counts_rows(self, places: list[int]) -> bool:
        """Whether these rows start with names of their own and do not merely end in a spare delimiter."""
        firsts = {self.rows[place][0] for place in places}
        return len(firsts) == len(places) > 1 and any(self.rows[place][-1] for place in places)

    def _below(self, place: int) -> list[int]:
        return [other for other in self.filled if other > place]

    def _cells(self, place: int) -> int:
        return sum(map(bool, self.rows[place]))

    def _is_wide(self, place: int) -> bool:
        cells = self._cells(place)
        # With two columns, a lone name above the second is a header whose first column is the row number.
        return 2 * cells > self.width or (self.width == 2 and not self.rows[place][0])

    def _precedes_gap(self, place: int) -> bool:
        """Whether an empty row and then words follow, as after the details of an export."""
        return any(
            other - 1 not in self.filled and self._words(other) and not self._values(other)
            for other in self._below(place)[:10]
        )

    def _in_value_columns(self, place: int) -> list[str]:
        cells = (cell for index, cell in enumerate(self.rows[place]) if index in self.value_columns)
        return [cell for cell in cells if cell and cell.lower() not in MARKS]

    def _values(self, place: int) -> int:
        return sum(bool(VALUE.fullmatch(cell)) for cell in self._in_value_columns(place))

    def _words(self, place: int) -> int:
        """How many cells of the row are words where the rows below have values."""
        return len(self._in_value_columns(place)) - self._values(place)

    def _recurs(self, place: int) -> bool:
        """Whether most of the row's text turns up again lower in the same columns, as a name would not."""
        row = self.rows[place]
        others = [self.rows[other] for other in self._below(place)]
        if self._words(place):
            others = [other for other in others if other != row]  # joined files repeat their header
        texts = [(index, cell) for index, cell in enumerate(row) if cell and index not in self.value_columns]
        again = sum(any(other[index : index + 1] == [cell] for other in others) for index, cell in texts)
        return 2 * again > len(texts) or (2 * again == len(texts) > 0 and bool(self.value_columns))

    def _rising_numbers(self, place: int) -> list[float]:
        try:
            numbers = [float(cell) for cell in self._in_value_columns(place)]
        except ValueError:
            return []
        return numbers if len(numbers) > 1 and all(a < b for a, b in itertools.pairwise(numbers)) else []
