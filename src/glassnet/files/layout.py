"""Where the table is among a file's rows: under which title, with or without names, above which total."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from glassnet.errors import InputError
from glassnet.files.cells.conventions import MARKS
from glassnet.files.cells.parsing import as_numbers
from glassnet.files.names import name_key, quoted, unique_names
from glassnet.files.size_limits import check_columns
from glassnet.notes import Advice, Note, counted, doubt

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 60
_MOST_FOOTER_ROWS = 8

# A glance at whether a cell is a number, a date or true or false. A name seldom looks like one.
_VALUE = re.compile(
    r"[-+\u2212(]?[$€£¥₩]? ?-?[.,]?\d[\d.,:/'\s+TZ-]*(?:[eE][+-]?\d+|[%€)]| [^\W\d]{1,3})?"
    r"|\d\d?[ -][a-z]{3,9}[ -]\d{2,4}|[a-z]{3,9} \d\d?, \d{4}|true|false|-?inf",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"(?:(?:grand )?totals?|sum|summe|gesamt|합 *계|총 *합?계|合 *計|合计|总计|итого)(?: ?\(.*\))?:?", re.IGNORECASE
)
_AVERAGE = re.compile("(?:average|mean):?", re.IGNORECASE)
_REMARK = re.compile(r"#\s|```|\*|©|\x1a|(?:sources?|notes?)\s*:|\(\d+ rows", re.IGNORECASE)

CellRows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: list[str] | None
    """The header's own cells, or None if the file has none."""
    start: int
    """How many rows come before the first row of data."""
    notes: list[Note]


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
    if len(below) > 1 and sample.is_units(below[0]):
        start = below[0] + 1
        units = quoted([*filter(None, sample.rows[below[0]])], 3)
        notes.append(Note(f"Skipped a row of units under the names: {units}."))
    if repeated := [name for name, count in Counter(filter(None, cells)).items() if count > 1]:
        notes.append(doubt(f"More than one column is named {quoted(repeated)}, so the later ones are numbered."))
    return Layout(unique_names(cells), cells, start, notes)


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
            if 2 * sum(bool(_VALUE.fullmatch(cell)) for cell in present) > len(present):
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
        cells = [cell for cell in self.rows[place] if cell]
        if self._values(place) or not self._words(place) or self._recurs(place):
            return False
        only_above_values = self._words(place) == len([cell for cell in cells if cell.lower() not in MARKS])
        return self._words(place) > 1 or only_above_values or all(cell[0] in "([" for cell in cells)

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
        return sum(bool(_VALUE.fullmatch(cell)) for cell in self._in_value_columns(place))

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


def footer_length(cells: pl.DataFrame, *, whole: bool) -> tuple[int, list[Note]]:
    """How many of the last rows are totals, remarks or empty, and a note for each that was not empty.

    `cells` are the `whole` table, or only its last rows.
    """
    tail = [[str(cell).strip() if cell is not None else "" for cell in row] for row in cells.tail(SAMPLE_ROWS).rows()]
    end, notes = len(tail), list[Note]()
    while end > 1 and len(notes) < _MOST_FOOTER_ROWS:
        filled = [(index, cell) for index, cell in enumerate(tail[end - 1]) if cell]
        if filled:
            index, first = filled[0]
            above = cells.head(cells.height - len(tail) + end)
            if _stands_out(tail[:end]) and any(_adds_up(above.to_series(at), whole) for at, _ in filled[-20:]):
                notes.append(doubt("Skipped a row of totals under the table."))
                end -= 1
                continue
            if any(row[index] == first for row in tail[: end - 1]):
                break
            # "Average" can be a category too, but not under numbers or dates.
            sums_up = _TOTAL.fullmatch(first) or (_AVERAGE.fullmatch(first) and _VALUE.fullmatch(tail[0][index]))
            if sums_up and all(_VALUE.fullmatch(c) or c.lower() in MARKS for _, c in filled[1:]):
                notes.append(doubt(f'Skipped the "{first}" row under the table.'))
            elif len(filled) == 1 < cells.width and (_REMARK.match(first) or (" " in first and not any(tail[end - 2]))):
                notes.append(Note(f"Skipped a remark under the table: {quoted([first])}."))
            else:
                break
        end -= 1
    return len(tail) - end, notes


def _stands_out(rows: CellRows) -> bool:
    """Whether the last row is mostly numbers, with a gap or a word where every row above has something else."""
    *above, last = [row for row in rows if any(row)]
    words = [cell for cell in last if cell and not _VALUE.fullmatch(cell)]
    if len(above) < 5 or len(words) > 1 or (words and _TOTAL.fullmatch(words[0])):
        return False
    return any(_TOTAL.match(word) for word in words) or any(
        all(_VALUE.fullmatch(row[at]) if cell else row[at] for row in above)
        for at, cell in enumerate(last)
        if not _VALUE.fullmatch(cell)
    )


def _adds_up(column: pl.Series, whole: bool) -> bool:
    """Whether the last cell is the sum of those above it, or at least their sum if there are more of them."""
    parsed = as_numbers(column.cast(pl.String))
    numbers = parsed.values(parsed.shown or ".").cast(pl.Float64)
    last, above = numbers[-1], numbers[:-1].drop_nulls()
    if not last or (above != 0).sum() < 5:
        return False
    total = above.sum()
    return abs(last - total) <= 0.001 * abs(last) if whole else bool((above >= 0).all() and last >= total)


def filler_rows(cells: pl.DataFrame, header: Sequence[str] | None) -> tuple[pl.Series | None, pl.Series | None]:
    """Which rows are empty, and which repeat the header. None where no row does."""

    def rows_equal_to(wanted: Sequence[str]) -> pl.Series | None:
        same = None
        for column, cell in zip(cells, wanted, strict=True):  # nearly always, the first column settles it
            if column.dtype == pl.String:
                here = column.str.strip_chars(" \t\ufeff\xa0").fill_null("") == cell
            elif cell:
                return None
            else:
                here = column.is_null()
            same = here if same is None else same & here
            if not same.any():
                return None
        return same

    return rows_equal_to([""] * cells.width), rows_equal_to(header) if header and len(header) > 1 else None
