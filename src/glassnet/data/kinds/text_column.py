"""A column of free text. A linear model on its words gives a score for each target, and those are its inputs."""

import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from glassnet.data import words
from glassnet.data.kinds.category_column import CategoryColumn, gap_marks
from glassnet.data.kinds.column import Column, Hindsight, Parts
from glassnet.data.kinds.number_column import scale_numbers
from glassnet.data.table import Table
from glassnet.data.values import UNKNOWN, factorize, spell
from glassnet.files.cells.conventions import Conventions
from glassnet.notes import counted

if TYPE_CHECKING:
    from glassnet.export.inputs import TableGraph


_REPEATING = 0.7  # At most this share of the cells are different.


@dataclass(frozen=True)
class TextColumn(Column):
    """Its values are checksums of the cells, which tell only whether two are alike."""

    kind = holds = "text"
    axis = "words"

    name: str
    missing_share: float
    alphabet: str
    """The letters that two rows or more hold. Any other divides words."""
    words: list[str]
    word_rows: np.ndarray
    """How many training rows held each word."""
    digests: list[np.ndarray]
    weights: list[np.ndarray]
    """The `Terms` of the words, of their pairs, and of their pieces."""
    center: np.ndarray
    spread: np.ndarray
    """Of each score, and then of the logarithm of the number of words."""
    whole: CategoryColumn | None = None
    """The cells as categories too, if many of them repeat, as job titles do."""

    def __post_init__(self) -> None:
        shapes = [(len(digests), len(self.center)) for digests in self.digests]
        fits = (
            len(shapes) == 3
            and shapes == [each.shape for each in self.weights]
            and self.center.shape == self.spread.shape
        )
        if not (fits and len(self.words) == len(self.word_rows) == shapes[0][0] and self.spread.min() > 0):
            raise ValueError(f'the words of column "{self.name}" do not match their tables')

    @classmethod
    def learn(cls, name: str, cells: np.ndarray, hindsight: Hindsight) -> tuple[Self, Parts]:
        from glassnet.data.vocabulary import learn_vocabulary  # SciPy is slow to load, and only training needs it.

        texts = as_texts(cells)
        alphabet = _shared_letters(texts)
        found = learn_vocabulary(texts, _codes_of(alphabet), hindsight.targets, hindsight.folds)
        digests, weights = map(list, zip(found.words, found.pairs, found.pieces, strict=True))
        ones = np.ones(hindsight.targets.shape[1] + 1)
        missing_share = texts.count("") / len(texts)
        draft = cls(name, missing_share, alphabet, found.spellings, found.rows, digests, weights, ones, ones)
        count = draft.sums(texts)[:, -1:]
        raw = np.hstack([found.scores, np.log(np.maximum(count, 1))])
        usual = raw[count[:, 0] > 0] if count.any() else raw
        least = [*[0.05] * found.scores.shape[1], 0.7]  # Where all cells are equally long, another length is no shock.
        column = replace(draft, center=usual.mean(axis=0), spread=np.maximum(1.35 * usual.std(axis=0), least))
        crossed: Parts = {"statistic": np.where(count > 0, scale_numbers(raw, column.center, column.spread), 0)}
        if len({*texts}) > _REPEATING * len(texts):
            return column, crossed
        whole, its_crossed = CategoryColumn.learn(name, cells, hindsight, repeated=True)
        return replace(column, whole=whole), joined(crossed, its_crossed, np.hstack)

    @cached_property
    def codes(self) -> np.ndarray:
        return _codes_of(self.alphabet)

    def add_up(self, stream: Any, row_of: Any, arrays: Any) -> Any:
        """For each kind of term, what it adds to `sums`. ONNX runs these lines too.

        `row_of` tells the cell of each place in the stream, and `arrays` has `find` and `add_rows`.
        """
        found = words.find_words(stream)
        rows = row_of(found.starts)
        places = arrays.find(found.digests, self.digests[0])
        pairs, firsts = words.find_pairs(found.digests, rows)
        terms = [(0, places, rows), (1, arrays.find(pairs, self.digests[1]), rows[firsts])]
        for pieces, owners in words.find_pieces(stream, found, (places < 0).nonzero()[0]):
            terms.append((2, arrays.find(pieces, self.digests[2]), rows[owners]))
        tables = [
            np.pad(each, ((0, 1), (0, 1))).astype(np.float64) for each in self.weights
        ]  # The last row is for none.
        tables[0][:, -1] = 1
        return [arrays.add_rows(tables[table], places, rows) for table, places, rows in terms]

    def sums(self, texts: Sequence[str]) -> np.ndarray:
        """For each cell: the sums of its terms' weights, and last its number of words."""
        sums = np.zeros((len(texts), len(self.center) + 1))
        for chunk in words.in_chunks(texts):
            stream, starts = words.stream_of(texts[chunk], self.codes)
            sums[chunk] = sum(self.add_up(stream, partial(_row_of, starts), _InNumPy(len(starts))))
        return sums

    def encode(self, values: Any) -> Parts:
        """`values` are what `sums` gives."""
        count = len(self.center) - 1
        scores, squares, number = values[:, :count], values[:, count : count + 1], values[:, count + 1 :]
        raw = np.hstack([scores / np.sqrt(squares + words.SHORTEST), np.log(np.maximum(number, 1.0))])
        parts: Parts = {"statistic": np.where(number > 0, scale_numbers(raw, self.center, self.spread), 0.0)}
        return parts | {"missing": number < 1} if self.missing_share else parts

    @classmethod
    def encode_all(
        cls,
        columns: Sequence[Self],
        table: Table,
        places: Mapping[str, int],
        conventions: Conventions,
        unseen: Counter[str],
    ) -> list[Parts]:
        encoded = []
        for column in columns:
            cells = table.cells(places[column.name])
            encoded.append(column.encode(column.sums(as_texts(cells, conventions.missing))))
            if column.whole:
                encoded.append(column.whole.encode(column.whole.read(cells, conventions)))
        return encoded

    def export(self, graph: "TableGraph") -> Parts:
        parts = graph.parts(self.encode, graph.words(self))
        return joined(parts, self.whole.export(graph), graph.as_inputs) if self.whole else parts

    def read(self, cells: np.ndarray, conventions: Conventions) -> np.ndarray:
        values, codes = factorize(cells)
        return np.array([*(zlib.crc32(spell(value).encode()) for value in values), np.nan])[codes]

    def labels(self) -> Parts:
        scores = [f"{self.name}: word score {at}" for at in range(1, len(self.center))]
        parts: Parts = {"statistic": [*scores, f"{self.name}: length"]}
        parts |= {"missing": [f"{self.name} has no words"]} if self.missing_share else {}
        return joined(parts, self.whole.labels(), lambda both: [*both[0], *both[1]]) if self.whole else parts

    def cells(self, values: np.ndarray) -> np.ndarray:
        return np.array([*self.words, None], object)[np.nan_to_num(values, nan=-1).astype(np.intp)]

    def spell(self, value: float) -> str:
        return "(text)"

    def typical(self, shares: np.ndarray) -> np.ndarray:
        return np.full(
            len(shares), np.argmax(self.word_rows) if self.words else np.nan
        )  # The commonest word says least.

    def telling_words(self) -> list[str]:
        says = np.abs(self.weights[0][:, :-1]).max(axis=1, initial=0) * np.sqrt(self.word_rows)
        return [self.words[at] for at in np.argsort(-says)[:100]]

    def summary(self) -> str:
        return f"{counted(len(self.words), 'word')} that two rows or more hold" if self.words else "no telling words"

    def shown(self, values: np.ndarray) -> np.ndarray:
        return np.full(len(values), np.nan)

    def is_far(self, values: np.ndarray) -> np.ndarray:
        return np.zeros(len(values), bool)

    def drift(self, share: float, example: float, rows: int, trained_rows: int) -> str | None:
        return None


@dataclass
class _InNumPy:
    rows: int

    def find(self, digests: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Each digest's place among the sorted ones, or -1."""
        places = np.searchsorted(among, digests)
        return np.where(np.append(among, -1)[places] == digests, places, -1)

    def add_rows(self, table: np.ndarray, places: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(rows, column[places], self.rows) for column in table.T])


def joined(first: Parts, second: Parts, join: Callable[[list[Any]], Any]) -> Parts:
    return first | second | {part: join([first[part], second[part]]) for part in first.keys() & second.keys()}


def as_texts(cells: np.ndarray, named_marks: Sequence[str] = ()) -> list[str]:
    """A gap, or a mark such as `NA`, is the empty text."""
    (values, codes), marks = factorize(cells), gap_marks(named_marks)
    texts = [*(_composed(value) if marks.find(value) == UNKNOWN else "" for value in values), ""]
    return [texts[code] for code in codes.tolist()]


def _composed(value: Any) -> str:
    """macOS stores a Korean syllable, or a letter with an accent, as several characters. NFC makes them one."""
    text = value if isinstance(value, str) else spell(value)
    return min(text, unicodedata.normalize("NFC", text), key=len)


def _shared_letters(texts: Sequence[str]) -> str:
    rows = Counter(character for text in texts[:: 1 + len(texts) // 20_000] for character in set(text))
    codes = words.letter_codes()
    return "".join(
        sorted(
            {chr(codes[ord(c)] % words.ALONE) for c, count in rows.items() if count > 1 and ord(c) < len(codes)}
            - {"\0"}
        )
    )


def _codes_of(alphabet: str) -> np.ndarray:
    codes = words.letter_codes()
    return np.where(np.isin(codes % words.ALONE, [*map(ord, alphabet)]), codes, 0)


def _row_of(starts: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.searchsorted(starts, places, "right") - 1
