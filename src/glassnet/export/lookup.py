"""Finding text among known values in ONNX, exactly as `Lookup.find` does.

ONNX cannot normalise text, but it can split it into characters and look each one up. So every character becomes the
random marks of its plain form, and a cell becomes one whole number: the sum of each mark times its position's weight.
"""

import functools
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from glassnet.data.values import MISSING, NUMBER, UNKNOWN, Lookup, fold
from glassnet.export.graph import Graph, Tensor, whole

_SPACE, _FOREIGN = 1, 2  # Places in the table of characters, whose first row is for none.
_BITS = 20  # Sums of products then stay exact even in float64, and two texts match by chance about once in 10^12.


def find_codes(graph: Graph, text: Tensor, lookup: Lookup, marks: Lookup) -> Tensor:
    """What `lookup.codes(text, marks)` gives."""
    exact, folded = (
        _Digest(graph, text, plain, [key for table in tables for key in table])
        for plain, tables in [(_decomposed, (lookup.exact, marks.exact)), (_folded, (lookup.folded, marks.folded))]
    )
    is_number = graph.node("RegexFullMatch", [text], bool, None, pattern=rf"\s*{NUMBER}\s*")
    number = graph.cast(graph.node("Where", [is_number, text, np.array(["-1e15"], object)], object, None), np.float64)
    scaled = graph.node("Round", [graph.node("Mul", [number, 1000.0], np.float64, None)], np.float64, None)
    thousandths = graph.cast(scaled, np.int64)

    codes = None
    for each in (lookup, marks):
        with_stop = {f"{key}.": place for key, place in each.folded.items() if key[-1:].isalpha()}
        for keys, table in [
            (exact.tensor, exact.of(each.exact | {"": MISSING})),
            (thousandths, each.numbers),
            (folded.tensor, folded.of(each.folded | with_stop)),
        ]:
            if table:
                places = [MISSING if each is marks and place != UNKNOWN else place for place in table.values()]
                found = graph.look_up(keys, dict(zip(table, places, strict=True)), UNKNOWN)
                codes = found if codes is None else graph.choose(graph.equal(codes, UNKNOWN), found, codes)
    assert codes is not None
    return codes


class _Digest:
    """A number for each cell, that is the same where `plain` and the tidying of spaces make the text the same."""

    def __init__(self, graph: Graph, text: Tensor, plain: Callable[[str], str], keys: Sequence[str]) -> None:
        self._plain, random = plain, np.random.default_rng(0)
        alphabet = sorted({*plain("".join(keys)), " ", "."})
        self._marks = dict(
            zip(alphabet, (1 + random.choice(2**_BITS, len(alphabet), replace=False)).tolist(), strict=True)
        )
        self._weights = random.integers(1, 2**_BITS, max(map(len, map(plain, keys))) + 3)

        forms = {c: form for c, form in _changed_characters(plain).items() if self._marks.keys() >= set(form)}
        forms |= {c: c for c in alphabet if plain(c) == c}
        rows = [[], [self._marks[" "]], [2**_BITS + 1], *([self._marks[c] for c in form] for form in forms.values())]
        longest = max(map(len, rows))
        table = np.array([row + [0] * (longest - len(row)) for row in rows], np.int64)
        places = {c: place for place, c in enumerate(forms, start=3)} | dict.fromkeys(_spaces(), _SPACE)

        characters = _without_spare_spaces(graph, graph.look_up(graph.characters(text), places, _FOREIGN))
        marks = graph.node("Flatten", [graph.node("Gather", [table, characters], np.int64, 0)], np.int64, 0)
        position = graph.node(
            "Min", [graph.count(graph.node("Greater", [marks, 0], bool, 0)), len(self._weights) - 1], np.int64, 0
        )
        products = graph.node("Mul", [marks, graph.node("Gather", [self._weights, position], np.int64, 0)], np.int64, 0)
        sums = graph.node("ReduceSum", [products, whole(1)], np.int64, None, keepdims=0)
        self.tensor = graph.without_first(sums)

    def of(self, table: dict[str, int]) -> dict[int, int]:
        """The table with digests for keys."""
        weights = self._weights[1:].tolist()
        return {
            sum(map(int.__mul__, map(self._marks.__getitem__, self._plain(key)), weights)): at
            for key, at in table.items()
        }


def _without_spare_spaces(graph: Graph, characters: Tensor) -> Tensor:
    """A space stays only just after a word, and only if another word follows."""
    space = graph.equal(characters, _SPACE)
    word = graph.node("Not", [space], bool, 0)
    after_word = graph.node("Pad", [word, whole(0, 1, 0, -1)], bool, 0)
    more = graph.node("Greater", [graph.count(word, reverse=1), 0], bool, 0)
    kept = graph.node("Or", [word, graph.node("And", [after_word, more], bool, 0)], bool, 0)
    return graph.choose(kept, characters, 0)


def _decomposed(text: str) -> str:
    return unicodedata.normalize("NFD", text)


def _folded(text: str) -> str:
    return _decomposed(fold(f"{text}0")[:-1])  # with a 0 at the end, a full stop stays


@functools.cache
def _changed_characters(plain: Callable[[str], str]) -> dict[str, str]:
    return {c: form for c in _characters() if (form := plain(c)) != c}


@functools.cache
def _spaces() -> list[str]:
    return [c for c in _characters() if c.isspace()]


def _characters() -> Iterable[str]:
    """All that can have another form: none lies past the third plane."""
    return map(chr, [*range(0xD800), *range(0xE000, 0x30000)])
