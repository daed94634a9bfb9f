"""The rows under a header that are no examples: units, totals, subtotals, remarks, and repeats of the header."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from glassnet.files.cells.conventions import MARKS
from glassnet.files.cells.parsing import as_numbers, repeats
from glassnet.files.layout import SAMPLE_ROWS, VALUE, CellRows, Layout
from glassnet.files.names import quoted
from glassnet.notes import Note, counted, doubt

_MOST_FOOTER_ROWS = 8
_LABEL_COLUMNS, _SUMMED_COLUMNS, _TRIAL_ROWS = 4, 30, 12

_TOTAL = re.compile(
    r"(?:(?:grand )?totals?|sum|summe|gesamt|합 *계|총 *합?계|合 *計|合计|总计|итого)(?: ?\(.*\))?:?", re.IGNORECASE
)
_AVERAGE = re.compile("(?:average|mean):?", re.IGNORECASE)
_REMARK = re.compile(r"#\s|```|\*|©|\x1a|(?:sources?|notes?)\s*:|\(\d+ rows", re.IGNORECASE)
# Words that make a row worth checking. Only its numbers can show that it is a total.
_SUMMING_WORD = (
    r"(?i)(?:^|[\s(_-])((?:sub|sous)?-?tota[a]?l[es]?|sum|(?:zwischen)?summe|(?:ins)?gesamt|(?:gesamt)?ergebnis|all|"
    r"overall|average|mean|итого|всего)(?:$|[\s:)_])|([소합총] *계|전체|요약|[小合総集总][計计]|汇总)"
)


class Asides:
    """Looks through a table's chunks, in order, and keeps count of what it finds."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._first = True
        self._empty = self._headers = 0
        self._totals: list[str] = []
        self._footer: list[Note] = []
        self._summing: dict[str, bool] = {}  # For each kind of label, whether its rows have proved to be totals.

    @property
    def notes(self) -> list[Note]:
        counts = {"empty row": self._empty, "repeated header row": self._headers}
        notes = [Note(f"Skipped {counted(count, kind)}.") for kind, count in counts.items() if count]
        if self._totals:
            labels = [*dict.fromkeys(filter(None, self._totals))]
            named = f": {quoted(labels)}" if labels else ""
            notes.append(doubt(f"Skipped {counted(len(self._totals))} of totals{named}."))
        return notes + self._footer

    def find(self, cells: pl.DataFrame, *, is_last: bool) -> tuple[np.ndarray, np.ndarray]:
        """Which rows of the next chunk are empty, and which others are no examples."""
        if cells.is_empty():
            return np.zeros(0, bool), np.zeros(0, bool)
        first, header, self._first = self._first, self._layout.header, False
        empty = _rows_equal_to(cells, [""] * cells.width)
        aside = _rows_equal_to(cells, header) if header and len(header) > 1 else np.zeros_like(empty)
        self._empty += int(empty[: len(empty) - int(empty[::-1].argmin()) if is_last else None].sum())
        self._headers += int(aside.sum())
        if first and self._layout.has_units:
            aside[empty.argmin()] = True
        aside |= self._find_totals(cells, empty | aside, first)
        if is_last:
            rows = np.flatnonzero(~aside)
            length, self._footer = _footer_length(cells.filter(~aside) if aside.any() else cells, whole=first)
            aside[rows[len(rows) - length :]] = True
        return empty, aside & ~empty

    def _find_totals(self, cells: pl.DataFrame, skipped: np.ndarray, first: bool) -> np.ndarray:
        """Rows with a label such as `East Total` or `All`, or with none, that sum up the rows beside them."""
        found = np.zeros_like(skipped)
        labels = self._suspects(cells, skipped)
        if not labels:
            return found
        kinds = defaultdict(list)
        for row, (kind, _) in labels.items():
            kinds[kind].append(row)
        numbers = _number_columns(cells)
        # Rows without a label are mostly examples, so they count towards the sums that test the others.
        labelled = [row for row, (kind, _) in labels.items() if kind]
        for kind, rows in sorted(kinds.items()):
            sums = _Sums(numbers, skipped | found, labelled if kind else sorted({*labels}))
            if kind not in self._summing:
                trial = rows[:_TRIAL_ROWS]
                proofs = sum(sums.adds_up(row, as_proof=True, or_mean=bool(kind)) for row in trial)
                is_summing = 2 * proofs >= len(trial) and (bool(kind) or proofs > 1)
                if is_summing or len(rows) >= _TRIAL_ROWS:
                    self._summing[kind] = is_summing
            if self._summing.get(kind):
                # A group that began in the chunk before cannot be added up here.
                found[rows] = [sums.adds_up(r, as_proof=False, or_mean=bool(kind)) for r in rows]
                found[rows[0]] |= bool(kind) and not first
            for row in rows:
                found[row] |= _is_plainly_subtotal(cells, row, labels[row][1])
        self._totals += [labels[row][1] for row in np.flatnonzero(found).tolist()]
        return found

    def _suspects(self, cells: pl.DataFrame, skipped: np.ndarray) -> dict[int, tuple[str, str]]:
        """For each row that may be a total, in order: the kind of its label ("" for none), and that label."""
        suspects: dict[int, tuple[str, str]] = {}
        texts = [column for column in cells[:, :_LABEL_COLUMNS] if column.dtype == pl.String]
        if texts and texts[0].name == cells.columns[0] and self._summing.get("", True):
            suspects = dict.fromkeys(texts[0].is_null().arg_true(), ("", ""))
        few = [pl.nth(cells.get_column_index(column.name)).unique() for column in texts if repeats(column)]
        plain = {each.name for each in cells.select(c.str.contains(_SUMMING_WORD).any() for c in few) if not each.any()}
        for column in (column for column in texts if column.name not in plain):
            short = column.set(~(column.str.len_bytes() < 80).fill_null(False), None)
            rows = short.str.contains(_SUMMING_WORD).arg_true()
            labels = column.gather(rows).str.strip_chars()
            words = labels.str.extract_groups(_SUMMING_WORD).struct.unnest().select(pl.coalesce(pl.all())).to_series()
            # `All` alone and `All Saints` are two kinds.
            kinds = f"{column.name} " + words.str.to_lowercase() + " " + (words == labels).cast(pl.String)
            live = ~kinds.is_in([kind for kind, is_summing in self._summing.items() if not is_summing])
            suspects |= {
                row: (kind, label)
                for row, kind, label in pl.DataFrame({"r": rows, "k": kinds, "l": labels}).filter(live).rows()
            }
        return {row: suspects[row] for row in sorted(suspects) if not skipped[row]}


class _Sums:
    """Tests whether a row holds the sums of the rows between it and another suspect, above it or below."""

    def __init__(self, numbers: np.ndarray, skipped: np.ndarray, suspects: list[int]) -> None:
        self._numbers, self._edges = numbers, np.array([0, *suspects, len(numbers)])
        counts = np.isfinite(numbers) & ~skipped[:, None]
        counts[suspects] = False
        addends = np.where(counts, numbers, 0)
        self._largest = abs(addends).max(axis=0)
        with np.errstate(over="ignore", invalid="ignore"):
            parts = np.stack([addends, addends**2, counts, addends != 0]).cumsum(axis=1)
        self._running = np.pad(parts, [(0, 0), (1, 0), (0, 0)])

    def adds_up(self, row: int, *, as_proof: bool, or_mean: bool) -> bool:
        """Whether it holds the sums of those rows, or their means. A proof is a match that chance hardly makes."""
        place = np.searchsorted(self._edges, row, side="right")
        ends = np.array([*self._edges[max(0, place - 60) : place + 1], 0, self._edges[-1]])
        own, side = self._numbers[row], np.sign(ends - row)[:, None]
        with np.errstate(all="ignore"):
            total, squares, count, nonzero = side * (self._running[:, ends] - self._running[:, row, None])
            miss, size = abs(own - total), np.sqrt(squares)
            is_sum = (miss <= 2e-3 * size) & (nonzero > 0)  # rounded figures are a little off their sum
            if as_proof:
                is_exact = (miss <= 1e-9 * size) & ((own % 1 != 0) | (abs(own) > 50))
                is_sum &= (nonzero > 1) & (is_exact | (abs(own) > 1.5 * self._largest))
            spread = np.sqrt(squares / count - (total / count) ** 2)
            is_mean = (abs(own - total / count) < 1e-3 * spread) & (count >= 3) & (own % 1 != 0) & or_mean
        # A total need not sum every column, such as a year or a rate. But one of many may match by chance.
        sums, matches, filled = is_sum.sum(axis=1), (is_sum | is_mean).sum(axis=1), np.isfinite(own).sum()
        enough = (matches > 2) | np.where(sums > 0, 4 * matches >= filled, matches == filled)
        return bool((enough & (matches > 0)).any())


def _number_columns(cells: pl.DataFrame) -> np.ndarray:
    """The last few columns that hold numbers, as a matrix with NaN in the gaps."""
    columns = []
    for column in cells[:, -_SUMMED_COLUMNS:]:
        if column.dtype.is_numeric():
            columns.append(column.cast(pl.Float64).to_numpy())
        elif column.dtype == pl.String and any(VALUE.fullmatch(c.strip()) for c in column.drop_nulls().head(5)):
            parsed = as_numbers(column)
            columns.append(parsed.values(parsed.shown or ".").cast(pl.Float64).to_numpy())
    return np.array(columns).reshape(len(columns), cells.height).T


def _is_plainly_subtotal(cells: pl.DataFrame, row: int, label: str) -> bool:
    """`East Total` under the rows of `East`, or `Subtotal` beside nothing but numbers, needs no arithmetic."""
    if not (found := re.fullmatch(r"(?i)(.*?)\s*\b(?:(sub-?)?total)\b:?\s*(.*)", label)) or not row:
        return False
    group, own = found[1] or found[3], [str(cell).strip() for cell in cells.row(row) if cell is not None]
    if any(cell and cell != label and not VALUE.fullmatch(cell) for cell in own):
        return False
    return group in cells.row(row - 1) if group else bool(found[2])


def _rows_equal_to(cells: pl.DataFrame, wanted: Sequence[str]) -> np.ndarray:
    same = np.ones(cells.height, bool)
    for column, cell in zip(cells, wanted, strict=True):  # nearly always, the first column settles it
        if column.dtype == pl.String:
            same &= (column.str.strip_chars(" \t\ufeff\xa0").fill_null("") == cell).to_numpy()
        else:
            same &= column.is_null().to_numpy() & (not cell)
        if not same.any():
            break
    return same


def _footer_length(cells: pl.DataFrame, *, whole: bool) -> tuple[int, list[Note]]:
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
            sums_up = _TOTAL.fullmatch(first) or (_AVERAGE.fullmatch(first) and VALUE.fullmatch(tail[0][index]))
            if sums_up and all(VALUE.fullmatch(c) or c.lower() in MARKS for _, c in filled[1:]):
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
    words = [cell for cell in last if cell and not VALUE.fullmatch(cell)]
    if len(above) < 5 or len(words) > 1 or (words and _TOTAL.fullmatch(words[0])):
        return False
    summing = pl.Series(words, dtype=pl.String).str.contains(_SUMMING_WORD).any()
    return summing or any(
        all(VALUE.fullmatch(row[at]) if cell else row[at] for row in above)
        for at, cell in enumerate(last)
        if not VALUE.fullmatch(cell)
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
