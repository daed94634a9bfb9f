"""Learning what words say about the target: ridge regression on their TF-IDF, scored out of fold."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from glassnet.data import words

MOST_WEIGHTS = 4_000_000
MOST_TERMS = 60_000
"""Of words, of pairs and of pieces, each."""
_MOST_STEPS = 40


class Terms(NamedTuple):
    """Digests in rising order. Each one's row of `weights` adds to a cell's scores, and last to its length."""

    digests: np.ndarray
    weights: np.ndarray


class Vocabulary(NamedTuple):
    words: Terms
    """Each has the weights of its pieces in it already."""
    pairs: Terms
    pieces: Terms
    spellings: list[str]
    rows: np.ndarray
    """How many rows hold each word."""
    scores: np.ndarray
    """Each training row's, from the other folds."""


def learn_vocabulary(texts: Sequence[str], codes: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> Vocabulary:
    digests, rows, spellings = _all_words(texts, codes)
    if not len(digests):
        return _without_words(targets)
    most = min(MOST_TERMS, MOST_WEIGHTS // 3 // targets.shape[1])
    every, counts = _count(digests, rows, len(texts))
    pair_digests, firsts = words.find_pairs(digests, rows)
    pairs, pair_counts = _count(pair_digests, rows[firsts], len(texts))
    del digests, rows, pair_digests, firsts
    kept_pairs, pair_rarity = _common(_rows_holding(pair_counts), len(texts), most)
    pair_counts = pair_counts[:, kept_pairs]

    # A word's pieces are the same wherever it stands, so they are found once for each different word.
    listed = [spellings[digest] for digest in every.tolist()]
    stream = words.stream_of(listed, codes)[0]
    found = words.find_pieces(stream, words.find_words(stream), np.arange(len(listed)))
    piece_digests, owners = map(np.concatenate, zip(*found, strict=True))
    pieces, piece_counts = _count(piece_digests, owners, len(listed))
    holding, by_word, by_piece = _rows_holding(counts), counts.tocsc(), piece_counts.tocsc()
    first_row = by_word.indices[by_word.indptr[:-1]][by_piece.indices]
    one_row = np.minimum.reduceat(first_row, by_piece.indptr[:-1]) == np.maximum.reduceat(
        first_row, by_piece.indptr[:-1]
    )
    one_row &= np.maximum.reduceat(holding[by_piece.indices], by_piece.indptr[:-1]) == 1
    kept_pieces, piece_rarity = _common(
        np.where(one_row, 1, np.minimum(piece_counts.T @ holding, len(texts))), len(texts), most
    )
    kept_words, word_rarity = _common(holding, len(texts), most)
    pair_rarity, piece_rarity = 0.7 * pair_rarity, 0.35 * piece_rarity  # They repeat what the words say.

    own = sparse.csr_array((word_rarity, (kept_words, np.arange(len(kept_words)))), (len(listed), len(kept_words)))
    of_words = sparse.hstack([own, piece_counts[:, kept_pieces] * piece_rarity], "csr", np.float32)
    terms = sparse.block_diag([of_words, sparse.diags_array(pair_rarity)], "csr", np.float32)
    squares = (terms * terms).sum(axis=1)
    cells = sparse.hstack([counts, pair_counts], "csr", np.float32)
    cells = sparse.diags_array(1 / np.sqrt(cells @ squares + words.SHORTEST)).astype(np.float32) @ cells
    weights, scores = _ridge(cells, terms, targets, folds)
    if not weights.any():
        return _without_words(targets)

    totals = np.column_stack([terms @ weights, squares]).astype(np.float32)
    of_pieces = weights[len(kept_words) : of_words.shape[1]] * piece_rarity[:, None]
    return Vocabulary(
        Terms(every[kept_words], totals[kept_words]),
        Terms(pairs[kept_pairs], totals[len(listed) :]),
        Terms(pieces[kept_pieces], np.column_stack([of_pieces, piece_rarity**2]).astype(np.float32)),
        [listed[at] for at in kept_words],
        holding[kept_words],
        scores,
    )


def _without_words(targets: np.ndarray) -> Vocabulary:
    """Words that say nothing about the target, as people's names do, are not kept."""
    none = [Terms(np.zeros(0, np.int64), np.zeros((0, targets.shape[1] + 1), np.float32)) for _ in range(3)]
    return Vocabulary(none[0], none[1], none[2], [], np.zeros(0, np.int64), np.zeros(targets.shape))


def _all_words(texts: Sequence[str], codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
    """Every word's digest and row, in order, and how each digest is spelled."""
    digests, rows, spellings = [], [], dict[int, str]()
    for chunk in words.in_chunks(texts):
        stream, beginnings = words.stream_of(texts[chunk], codes)
        found = words.find_words(stream)
        digests.append(found.digests)
        rows.append((chunk.start - 1 + np.searchsorted(beginnings, found.starts, "right")).astype(np.int32))
        plain = words.as_letters(stream)
        different, first = np.unique(found.digests, return_index=True)
        spans = zip(different.tolist(), found.starts[first].tolist(), found.ends[first].tolist(), strict=True)
        spellings |= {digest: plain[start:end] for digest, start, end in spans if digest not in spellings}
    return np.concatenate(digests), np.concatenate(rows), spellings


def _count(digests: np.ndarray, rows: np.ndarray, height: int) -> tuple[np.ndarray, Any]:
    """The different digests, and a sparse matrix of how often each row holds each."""
    different, places = np.unique(digests, return_inverse=True)
    return different, sparse.csr_array((np.ones(len(rows), np.float32), (rows, places)), (height, len(different)))


def _rows_holding(counts: Any) -> np.ndarray:
    return np.bincount(counts.indices, minlength=counts.shape[1])


def _common(holding: np.ndarray, rows: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The commonest terms that two rows or more hold, and how rare each is. One row's word could name a person."""
    kept = np.sort(np.argsort(-holding, kind="stable")[: min(most, np.count_nonzero(holding > 1))])
    return kept, 1 + np.log((1 + rows) / (1 + holding[kept]))


def _ridge(cells: Any, terms: Any, targets: np.ndarray, folds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights for all the rows, and each row's scores from the other folds.

    Conjugate gradients solve every fold at once, and stop when the held-out scores stop getting better.
    """
    rows, count = targets.shape
    numbers, fold_of = np.unique(folds, return_inverse=True)
    teaches = (fold_of[:, None] != np.arange(len(numbers) + 1)).repeat(count, axis=1).astype(np.float32)
    own = np.arange(rows)[:, None], fold_of[:, None] * count + np.arange(count)
    shared = np.asarray(terms.T @ cells.mean(axis=0), np.float32)  # Centring the terms leaves the mean to no word.

    def back(errors: np.ndarray) -> np.ndarray:
        return terms.T @ (cells.T @ errors) - np.outer(shared, errors.sum(axis=0))

    direction = residual = back(np.tile(targets.astype(np.float32), len(numbers) + 1) * teaches)
    weights, scores = np.zeros_like(residual), np.zeros(teaches.shape, np.float32)
    best = np.mean(targets**2), weights[:, -count:], scores[own]
    for _ in range(_MOST_STEPS):
        moved = cells @ (terms @ direction) - shared @ direction
        curved, before = back(moved * teaches) + direction, (residual**2).sum(axis=0)
        step = before / np.maximum((direction * curved).sum(axis=0), 1e-30)
        weights, scores, residual = weights + step * direction, scores + step * moved, residual - step * curved
        direction = residual + (residual**2).sum(axis=0) / np.maximum(before, 1e-30) * direction
        said = scores[own]
        fit = np.maximum((said * targets).mean(axis=0), 0) ** 2 / np.maximum((said**2).mean(axis=0), 1e-30)
        if (loss := np.mean(targets**2) - fit.mean()) > best[0] * (1 - 1e-4):
            break
        best = loss, weights[:, -count:], said
    beyond_chance = np.mean(targets**2) - best[0] > 4 / rows
    return best[1] if beyond_chance else 0 * best[1], best[2] + shared @ best[1]
