"""The distinct values of a column, and which spellings are one value."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassnet.errors import InputError

MISSING = -1
UNKNOWN = -2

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
    folded = unicodedata.normalize("NFKC", text).casefold()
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
        places: dict[Any, int] = {}
        try:
            codes = np.array([places.setdefault(cell, len(places)) for cell in listed], dtype=np.intp)
        except TypeError:  # a list or a dictionary in a cell
            return factorize(np.array([None if is_missing(cell) else str(cell) for cell in listed], dtype=object))
        values = list(places)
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

    def merged_spellings(self) -> list[list[str]]:
        """The sets of spellings that were taken for one value."""
        by_place = defaultdict(list)
        for text, place in self.spellings.items():
            by_place[place].append(text)
        return [texts for texts in by_place.values() if len(texts) > 1]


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
            if sum(map(str.isalpha, folded)) <= 2 or (odd and folded not in ("yes", "true", "false")):
                coded.add(folded)
    return coded


class Lookup:
    """Finds a cell among known values: as spelled, else in another case, else as the same number."""

    def __init__(self, values: Sequence[str], spellings: dict[str, int] | None = None) -> None:
        self._exact = {text: place for place, text in enumerate(values)} | (spellings or {})
        self._loose: dict[str | float, int] = {}
        for text, place in self._exact.items():
            key = _loose_key(text)
            self._loose[key] = place if self._loose.get(key, place) == place else UNKNOWN
        self._has_codes = bool(_case_has_meaning(self._exact))

    def find(self, value: Any) -> int:
        """The place of one cell, or MISSING or UNKNOWN."""
        if type(value) is str and value in self._exact:
            return self._exact[value]
        if is_missing(value):
            return MISSING
        text = spell(value)
        if text in self._exact:
            return self._exact[text]
        if (
            self._has_codes and len(text) <= 2 and text.casefold() not in _SHORT_WORDS
        ):  # where `a` and `A` differ, `b` is not `B`
            return UNKNOWN
        return self._loose.get(_loose_key(text), UNKNOWN)

    def codes(self, cells: np.ndarray) -> np.ndarray:
        """The place of every cell of a column."""
        values, codes = factorize(cells)
        return np.array([*map(self.find, values), MISSING], dtype=np.intp)[codes]


def _loose_key(text: str) -> str | float:
    folded = fold(text)
    if len(text) <= 15 and re.fullmatch(r"[-+]?\d+([.,]\d{1,2})?|[-+]?\d*\.\d+", text):  # longer would lose digits
        return float(text.replace(",", "."))
    return {"true": 1.0, "false": 0.0}.get(folded, folded)
