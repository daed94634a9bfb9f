"""Which words matter: each is taken out of a text, to see how far the prediction moves."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from glassnet.data import words
from glassnet.insight.subject import Subject, Variable

_ROWS_A_WORD = 25
_MOST_ROWS = 3000
_MOST_WORDS_A_ROW = 300


class WordEffect(NamedTuple):
    word: str
    push: float
    """How much higher the prediction is with the word than without it, on average."""
    output: int
    rows: int


def word_effects(
    subject: Subject, variable: Variable, output: int | None, only: Collection[str] | None = None
) -> list[WordEffect]:
    """Largest first. Without an `output`, each word is judged by the one that it raises most."""
    holders: dict[str, list[tuple[int, str]]] = defaultdict(list)
    counts: dict[str, int] = defaultdict(int)
    for row, text in enumerate(variable.texts[:_MOST_ROWS]):
        for word, spans in [*_spans(text).items()][:_MOST_WORDS_A_ROW]:
            if only is None or word in only:
                counts[word] += 1
                if counts[word] <= _ROWS_A_WORD:
                    holders[word].append((row, _without(text, spans)))
    if not holders:
        return []
    rows, texts = map(list, zip(*(each for pairs in holders.values() for each in pairs), strict=True))
    matrix = subject.matrix[rows]
    before = subject.predict(matrix)
    matrix[:, variable.places] = variable.encode(np.array(texts, object))
    moves = np.split(before - subject.predict(matrix), np.cumsum([*map(len, holders.values())])[:-1])
    found = []
    for word, move in zip(holders, moves, strict=True):
        which = int(move.mean(axis=0).argmax()) if output is None else output
        found.append(WordEffect(word, float(move[:, which].mean()), which, counts[word]))
    return sorted(found, key=lambda each: -abs(each.push) * min(each.rows, _ROWS_A_WORD) ** 0.5)


def _spans(text: str) -> dict[str, list[tuple[int, int]]]:
    stream = words.stream_of([text], words.letter_codes())[0]
    found, plain, spans = words.find_words(stream), words.as_letters(stream), defaultdict(list)
    for start, end in zip(found.starts.tolist(), found.ends.tolist(), strict=True):
        spans[plain[start:end]].append((start - 1, end - 1))
    return spans


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    for start, end in reversed(spans):
        text = text[:start] + text[end:]
    return text
