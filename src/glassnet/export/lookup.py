"""Finding text among a column's known values in ONNX, as nearly like `Lookup.find` as its operators allow.

ONNX can look strings up, split them at spaces and lower their ASCII letters. Any other likely spelling is listed
beforehand, and `Lookup.find` says what each one means.
"""

import unicodedata
from contextlib import suppress

import numpy as np

from glassnet.data.features import CategoryColumn
from glassnet.data.values import MISSING, UNKNOWN, spell
from glassnet.export.graph import Graph, Tensor, whole

MOST_WORDS = 12
"""A longer value is found only with its spaces as they were in training."""

_STRINGIFIED_GAPS = ("None", "nan", "<NA>")
"""What ONNX Runtime's Python interface makes of a gap in an array of objects."""
_TRUTH_VALUES = ("true", "false", "True", "False", "TRUE", "FALSE", "1", "0", "1.0", "0.0")
_EMPTY, _SPACE = np.array([""], object), np.array([" "], object)


def category_codes(graph: Graph, column: CategoryColumn, text: Tensor) -> Tensor:
    """Each cell's place in `column.values`, or MISSING or UNKNOWN."""
    find = column.lookup.find
    known = [*column.values, *column.spellings]
    likely = [*known, *_TRUTH_VALUES, *(other for each in known for other in _other_spellings(each)), ""]
    exact = {spelling: code for spelling in likely if (code := find(spelling)) != UNKNOWN}
    any_case = {
        _lower(spelling): code
        for spelling, code in exact.items()
        if find(_lower(spelling)) == code == find(spelling.encode().upper().decode())
    }
    words = min(max(len(spelling.split(" ")) for spelling in exact), MOST_WORDS) + 1

    def respaced(table: dict[str, int]) -> dict[str, int]:
        lengths = {key: len(key.split(" ")) for key in table}
        return {key + " " * (words - length): table[key] for key, length in lengths.items() if length < words}

    def look_up(cells: Tensor, table: dict[str, int]) -> Tensor:
        settings = {"keys_strings": list(table), "values_int64s": list(table.values()), "default_int64": UNKNOWN}
        return graph.node("LabelEncoder", [cells], np.int64, None, **settings)

    # A first cell is added and later dropped, since the string operators fail on no rows or no words.
    cells = graph.node("Concat", [np.array(["x"], object), text], object, None, axis=0)
    tidy = _respace(graph, cells, words)
    # Every system has the C locale. With the default one, a model fails to load where that is not installed.
    lowered = graph.node("StringNormalizer", [tidy], object, None, case_change_action="LOWER", locale="C")
    codes = look_up(cells, {gap: MISSING for gap in _STRINGIFIED_GAPS if find(gap) == UNKNOWN} | exact)
    for attempt in (look_up(tidy, respaced(exact)), look_up(lowered, respaced(any_case))):
        unknown = graph.node("Equal", [codes, whole(UNKNOWN)], bool, None)
        codes = graph.node("Where", [unknown, attempt, codes], np.int64, None)
    return graph.node("Slice", [codes, whole(1), whole(np.iinfo(np.int64).max)], np.int64, None)


def _respace(graph: Graph, cells: Tensor, words: int) -> Tensor:
    """Each cell as exactly `words` words, the last ones empty, with one space between each two."""
    split = graph.node("StringSplit", [cells], object, 0, maxsplit=words - 1)
    rows = graph.node("Shape", [cells], np.int64, None)
    shape = graph.node("Concat", [rows, whole(words)], np.int64, None, axis=0)
    padded = graph.beside([split, graph.node("Expand", [_EMPTY, shape], object, words)])
    joined = graph.take(padded, 0)
    for place in range(1, words):
        spaced = graph.node("StringConcat", [joined, _SPACE], object, None)
        joined = graph.node("StringConcat", [spaced, graph.take(padded, place)], object, None)
    return joined


def _other_spellings(text: str) -> list[str]:
    """Candidates for the same value that lowering ASCII letters would not find."""
    if not text.isascii():
        cased = [text, text.lower(), text.upper(), text.title(), text.capitalize(), text.casefold()]
        return [*cased, *(unicodedata.normalize("NFD", each) for each in cased)]
    with suppress(ValueError):
        number = float(text)
        return [spell(number), f"{text}.0", f"{number:.1f}", f"{number:.2f}"]
    return []


def _lower(text: str) -> str:
    """Only the ASCII letters, as the C locale does."""
    return text.encode().lower().decode()
