"""Text as words, pairs of words and pieces of words, each known by a digest. It needs no dictionary of any language.

The formulas here take a *stream*: the codes of all the cells' letters in one vector, with 0 between words. They use
only what both a NumPy array and `export.streams.Stream` can do, so ONNX runs the same lines.
"""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

ALONE = 1 << 18
"""Added to the code of a character that is a word by itself, such as a Chinese one or an emoji."""
PIECE_SIZES = (2, 3, 4)
SHORTEST = 20.0
"""Added to a cell's squared length, so that one word alone does not speak as loudly as a sentence."""
_CHARACTERS_AT_ONCE = 1 << 20
_PRIME, _BASE = 2**40 - 87, 1_000_003
_WEIGHTS = np.array([pow(_BASE, place + 1, _PRIME) for place in range(40)])
_CODES = 0x20000  # No letter that matters lies past the first two planes.


class Words(NamedTuple):
    starts: Any
    """Where each word begins in the stream."""
    ends: Any
    digests: Any


@functools.cache
def letter_codes() -> np.ndarray:
    """For each character: the code of its plain lower-case letter or digit, or 0 if it only divides words."""
    codes = np.zeros(_CODES + 1, np.int32)
    for code in range(_CODES):
        kind = unicodedata.category(character := chr(code))
        if kind[0] in "LM" or kind == "Nd":
            plain = unicodedata.normalize("NFKC", character).casefold()[0]
            if plain < "\u0250":  # Latin letters lose their accents, which people often leave off.
                plain = unicodedata.normalize("NFD", plain)[0]
            spaceless = "\u3040" <= plain <= "\u30ff" or "\u3400" <= plain <= "\u9fff"
            codes[code] = 0 if plain.isspace() else ord(plain) + (ALONE if spaceless else 0)
        elif kind == "So" and code > 0x2600:
            codes[code] = code + ALONE
    return codes


def in_chunks(texts: Sequence[str]) -> list[slice]:
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1) // _CHARACTERS_AT_ONCE
    cuts = [0, *(np.flatnonzero(np.diff(ends)) + 1).tolist(), len(texts)]
    return [*map(slice, cuts[:-1], cuts[1:])]


def stream_of(texts: Sequence[str], codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stream of these cells, and where each begins in it. It starts with a 0 and ends with three."""
    characters = np.frombuffer(f" {' '.join(texts)}   ".encode("utf-32-le", "replace"), np.uint32)
    lengths = np.fromiter(map(len, texts), np.int64, len(texts)) + 1
    return codes[np.minimum(characters, _CODES)].astype(np.int64), 1 + np.cumsum(lengths) - lengths


def as_letters(stream: np.ndarray) -> str:
    return (stream % ALONE).astype(np.uint32).tobytes().decode("utf-32-le")


def find_words(stream: Any) -> Words:
    here, before, after = stream[1:-1], stream[:-2], stream[2:]
    begins = (here > 0) & ((before < 1) | (before > ALONE) | (here > ALONE))
    starts = begins.nonzero()[0] + 1
    ends = ((here > 0) & ((after < 1) | (after > ALONE) | (here > ALONE))).nonzero()[0] + 2
    letters = (here > 0).nonzero()[0]
    place = letters + 1 - starts[begins.cumsum()[letters] - 1]
    terms = here[letters] * _take(_WEIGHTS, place % len(_WEIGHTS)) % _PRIME
    sums, last = terms.cumsum(), (ends - starts).cumsum() - 1
    first = last + 1 - (ends - starts)
    return Words(starts, ends, (sums[last] - sums[first] + terms[first]) % _PRIME)


def find_pairs(digests: Any, rows: Any) -> tuple[Any, Any]:
    """The digests of neighbouring words of one cell, and the place of each pair's first word."""
    firsts = (rows[1:] == rows[:-1]).nonzero()[0]
    return (digests[firsts] * _BASE + digests[firsts + 1]) % _PRIME, firsts


def find_pieces(stream: Any, words: Words, chosen: Any) -> list[tuple[Any, Any]]:
    """For each size: the digests of the `chosen` words' pieces, with the word's edges as letters; and whose each is."""
    starts, lengths = words.starts[chosen], words.ends[chosen] - words.starts[chosen]
    owner = _repeat_places(lengths + 1)
    offset = (owner * 0 + 1).cumsum() - 2 - ((lengths + 1).cumsum() - lengths - 1)[owner]  # From -1, the left edge.
    start, length = starts[owner], lengths[owner]
    found, digest = [], offset * 0
    for step in range(max(PIECE_SIZES)):
        inside = (offset + step > -1) & (offset + step < length)
        digest = (digest + (stream[start + offset + step] * inside + 1) * int(_WEIGHTS[step])) % _PRIME
        if step + 1 in PIECE_SIZES:
            fits = (offset + step < length + 1).nonzero()[0]
            found.append((digest[fits], chosen[owner[fits]]))
    return found


def _take(table: np.ndarray, places: Any) -> Any:
    return table[places] if isinstance(places, np.ndarray) else places.among(table)


def _repeat_places(counts: Any) -> Any:
    """0 as often as the first count says, then 1 as often as the second, and so on."""
    return np.repeat(np.arange(len(counts)), counts) if isinstance(counts, np.ndarray) else counts.repeat_places()


def holds_words(values: Sequence[Any]) -> bool:
    """Whether different cells are made of words that recur among them, unlike codes, addresses and single names."""
    sample = [value for value in values[:: 1 + len(values) // 2000] if isinstance(value, str)]
    phrases = sum(
        bool(re.search(r"\S[\s|,;/+]+\S|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{4}", text))
        and "://" not in text[:9]
        for text in sample
    )
    if not sample or phrases < len(sample) / 2:
        return False
    cells = [
        {
            *re.findall(
                r"[\u3040-\u30ff\u3400-\u9fff]|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{3}|(?<!\w)[^\W\d_]{2,}(?!\w)",
                text[:1000].casefold(),
            )
        }
        for text in sample
    ]
    rows = Counter(word for cell in cells for word in cell)
    telling = {word for word, count in rows.items() if 1 < count < 0.9 * len(cells)}
    return len(telling) >= 4 and sum(bool(cell & telling) for cell in cells) >= len(cells) / 2
