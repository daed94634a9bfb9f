"""The distinct values of a column, and which spellings are one value."""

import functools
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassnet.errors import InputError
from glassnet.files.cells.conventions import SIGN_MARKS
from glassnet.files.names import quoted
from glassnet.notes import Note, doubt

MISSING = -1
UNKNOWN = -2

NUMBER = r"[-+]?(?:0*[0-9]{1,15}(?:\.[0-9]{1,3}0*)?|\.[0-9]{1,3}0*)"
_FEW_CELLS = 8  # Up to here, plain Python is quicker than array calls.
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9]\d*))\.0+")
_SHORT_WORDS = {"no", "ok", "ja", "si", "sí", "да"}


def is_missing(value: Any) -> bool:
    """Whether a cell is None, NaN, NaT, pandas' NA or blank text."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or type(value).__name__ == "NAType" or (value != value) is True or _is_numpy_gap(value)


def _is_numpy_gap(value: Any) -> bool:
    return isinstance(value, np.generic) and bool(value != value)


def spell(value: Any) -> str:
    """A value as text, so that `1`, `1.0` and `" 1.0"` are all `1`, while `007` stays `007`."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    text = str(value) if isinstance(value, str) or not _is_whole_float(value) else str(int(value))
    text = " ".join(unicodedata.normalize("NFC", text).split())
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def fold(text: str) -> str:
    """What the spellings of one value share: not case, the width of the letters, or a full stop after a word."""
    folded = unicodedata.normalize("NFC", unicodedata.normalize("NFKC", text).casefold())
    return folded[:-1] if folded.endswith(".") and folded[-2:-1].isalpha() else folded


def _is_whole_float(value: Any) -> bool:
    return isinstance(value, float | np.floating) and float(value).is_integer()


def factorize(cells: np.ndarray) -> tuple[list[Any], np.ndarray]:
    """The distinct cells, in order of appearance, and each row's place among them, or MISSING."""
    if cells.dtype.kind in "fiub" and len(cells) > 1000:
        distinct, first, codes = np.unique(cells, return_index=True, return_inverse=True)
        order = np.argsort(first)
        values, codes = distinct[order].tolist(), np.argsort(order)[codes]
    else:
        listed = (cells.astype("datetime64[us]") if cells.dtype.kind == "M" else cells).tolist()
        try:
            places = dict(zip(dict.fromkeys(listed), itertools.count()))
        except TypeError:  # a list or a dictionary in a cell
            return factorize(np.array([None if is_missing(cell) else str(cell) for cell in listed], dtype=object))
        values, codes = list(places), np.fromiter(map(places.__getitem__, listed), np.intp, len(listed))
        _require_whole_characters(values)
    present = [not is_missing(value) for value in values]
    if all(present):
        return values, codes
    renumbered = np.where(present, np.cumsum(present) - 1, MISSING)
    return [value for value, kept in zip(values, present, strict=True) if kept], renumbered[codes]


def _require_whole_characters(values: list[Any]) -> None:
    """Text that was read in the wrong encoding can hold halves of characters, which no file can store."""
    try:
        "".join([value for value in values if isinstance(value, str)]).encode()
    except UnicodeEncodeError as error:
        near = error.object[max(0, error.start - 10) : error.end + 10]
        raise InputError(
            f"Some text holds a broken character, near {near!a}. Read its file again in the right encoding."
        ) from None


@dataclass(frozen=True)
class Distinct:
    """A column's values, commonest first, with the spellings of one value brought together."""

    values: list[Any]
    """Each value in its commonest spelling."""
    counts: np.ndarray
    codes: np.ndarray
    """Each row's place in `values`, or MISSING."""
    spellings: dict[str, int]
    """Every spelling that was met, and its place in `values`."""

    @classmethod
    def of(cls, cells: np.ndarray) -> "Distinct":
        raw, codes = factorize(cells)
        raw_counts = np.bincount(codes + 1, minlength=len(raw) + 1)[1:]
        texts = [spell(value) for value in raw]
        coded = _case_has_meaning(texts)
        first_of: dict[str, int] = {}
        keys = [text if folded in coded else folded for text, folded in zip(texts, map(fold, texts), strict=True)]
        merged = np.array([first_of.setdefault(key, len(first_of)) for key in keys], dtype=np.intp)
        counts = np.bincount(merged, raw_counts, len(first_of)).astype(np.int64)
        order = np.argsort(-counts, kind="stable")  # ties go by appearance, so translating a table changes nothing
        places = np.argsort(order)[merged]
        values: list[Any] = [None] * len(order)
        for index in np.argsort(-raw_counts, kind="stable")[::-1].tolist():
            values[places[index]] = raw[index].strip() if isinstance(raw[index], str) else raw[index]
        spellings = dict(zip(texts, places.tolist(), strict=True))
        return cls(values, counts[order], np.append(places, MISSING)[codes], spellings)

    def notes(self, name: str) -> list[Note]:
        """Which spellings were taken for one value, if any were."""
        by_place = defaultdict(list)
        for text, place in self.spellings.items():
            by_place[place].append(text)
        if not (merged := [texts for texts in by_place.values() if len(texts) > 1]):
            return []
        others = f", and likewise for {len(merged) - 1:,} more" if len(merged) > 1 else ""
        return [doubt(f'In column "{name}", {quoted(merged[0])} count as one value{others}.')]


def _case_has_meaning(texts: Iterable[str]) -> set[str]:
    """The folded texts that stand for several short codes, as `a` and `A` do, or `mPa` and `MPa`."""
    alike = defaultdict(set)
    for text in texts:
        if len(text) <= 6:
            alike[fold(text)].add(text)
    coded = set()
    for folded, spellings in alike.items():
        if len(spellings) > 1 and folded not in _SHORT_WORDS:
            odd = any(text not in (text.lower(), text.upper(), text.title(), text.capitalize()) for text in spellings)
            if _is_code(folded) or (odd and folded not in ("yes", "true", "false")):
                coded.add(folded)
    return coded


def _is_code(folded: str) -> bool:
    """Whether text is too short for a word, or is doubled letters, like the rating `AAA` and the genotype `AaBb`."""
    letters = "".join(filter(str.isalpha, folded))
    return len(letters) <= 2 or bool(re.fullmatch(r"(?:(.)\1+)+", letters))


class Lookup:
    """Finds a cell among known values: as spelled, else as the same number, else in another case or width.

    ONNX is given these three tables, so it finds the same.
    """

    def __init__(self, values: Sequence[str], spellings: dict[str, int] | None = None) -> None:
        self.exact = {text: place for place, text in enumerate(values)} | (spellings or {})
        self.numbers: dict[int, int] = {}
        self.folded: dict[str, int] = {}
        has_codes = bool(_case_has_meaning(self.exact))
        for text, place in self.exact.items():
            folded = fold(text)
            number = {"true": 1000, "false": 0}.get(folded, thousandths(re.sub(r",(?=\d\d?$)", ".", text)))
            if number is not None:
                plain = self.exact.get(spell(number / 1000))
                _claim(self.numbers, number, place if plain is None else plain)
                for other in (f"{number / 1000:.1f}", f"{number / 1000:.2f}"):
                    if thousandths(other) == number:
                        _claim(self.folded, other.replace(".", ","), self.numbers[number])
            if number in (0, 1000):
                _claim(self.folded, "true" if number else "false", self.numbers[number])
            if not (has_codes and len(folded) <= 2 and folded not in _SHORT_WORDS):  # if `a` is not `A`, `b` is not `B`
                _claim(self.folded, folded, place)

    def find(self, value: Any) -> int:
        """The place of one cell, or MISSING or UNKNOWN."""
        if type(value) is str and value in self.exact:
            return self.exact[value]
        if is_missing(value):
            return MISSING
        if (text := spell(value)) in self.exact:
            return self.exact[text]
        number = thousandths(text)
        found = UNKNOWN if number is None else self.numbers.get(number, UNKNOWN)
        return self.folded.get(fold(text), UNKNOWN) if found == UNKNOWN else found

    def codes(self, cells: np.ndarray, marks: "Lookup | None" = None) -> np.ndarray:
        """The place of every cell of a column. One that is not found here, but among `marks`, is MISSING."""
        few = len(cells) <= _FEW_CELLS and cells.dtype == object
        values, codes = (cells.tolist(), slice(-1)) if few else factorize(cells)
        places = [self.find(value) for value in values]
        if marks and UNKNOWN in places:
            places = [
                MISSING if place == UNKNOWN != marks.find(value) else place
                for place, value in zip(places, values, strict=True)
            ]
        return np.array([*places, MISSING], dtype=np.intp)[codes]


@functools.lru_cache(maxsize=16)
def missing_marks(*named: str) -> Lookup:
    """What means "missing" among text that a model has not met: signs such as `NA` and `?`, and the marks named."""
    return Lookup(sorted({*map(fold, SIGN_MARKS), *(fold(spell(mark)) for mark in named)} - {""}))


def thousandths(text: str) -> int | None:
    """What the spellings of one number share. A longer number would lose digits."""
    return round(float(text) * 1000) if re.fullmatch(NUMBER, text) else None


def _claim(table: dict[Any, int], key: Any, place: int) -> None:
    """A key that two values claim finds neither."""
    table[key] = place if table.get(key, place) == place else UNKNOWN
