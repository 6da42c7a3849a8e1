"""Latent semantic analysis of what is written about places.

It gives every place a kind, with or without a category, so that "latte" can speak for a café where nobody said it.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from stream.arrays import Array
from stream.link.tables import TOPICS, UNIT_BYTE

_LEAST_PLACES = 5  # that a word is used at
_MOST_FITTED_PLACES = 100_000
_PLACES_AT_ONCE = 500_000


def word_counts(texts: Sequence[tuple[Array, Array]], places: int, words: int) -> sparse.csr_array:
    """log(1 + uses) by place and word. Each of `texts` is tokens' places and their word ids, either -1 if unknown."""
    place, word = (np.concatenate(column) for column in zip(*texts, strict=True))
    known = (place >= 0) & (word >= 0)
    counts = sparse.csr_array((np.ones(known.sum(), np.float32), (place[known], word[known])), (places, words))
    return counts.log1p()


def fit_word_topics(counts: sparse.csr_array) -> tuple[Array, Array]:
    """Each word's row of the vectors, 0 if it is too rare for one; and float32[rows, TOPICS], weighted by rarity."""
    places_using = np.bincount(counts.indices, minlength=counts.shape[1])
    common = np.flatnonzero(places_using >= _LEAST_PLACES)
    row_of_word, vectors = np.zeros(counts.shape[1], np.int32), np.zeros((len(common) + 1, TOPICS), np.float32)
    if len(common) > TOPICS:
        row_of_word[common] = np.arange(1, len(common) + 1)
        rarity = np.log(counts.shape[0] / (places_using[common] + 1)).clip(0).astype(np.float32)
        wordiest = np.sort(np.argsort(-np.diff(counts.indptr), kind="stable")[:_MOST_FITTED_PLACES])
        weighted = counts[wordiest][:, common] @ sparse.diags_array(rarity)
        # Nearly to unit length: a famous place should count for a little more than others, not for a thousand.
        weighted = sparse.diags_array((np.sqrt((weighted**2).sum(axis=1)) + 5) ** -0.8) @ weighted
        basis = randomized_svd(weighted, TOPICS, n_iter=2, random_state=0)[2]
        vectors[1:, : len(basis)] = basis.T * rarity[:, None]
    return row_of_word, vectors


def place_topics(counts: sparse.csr_array, row_of_word: Array, vectors: Array) -> Array:
    """int8[places, TOPICS], of length UNIT_BYTE or zero."""
    by_row = sparse.csr_array(
        (counts.data, row_of_word[counts.indices], counts.indptr), (counts.shape[0], len(vectors))
    )
    topics = np.empty((counts.shape[0], TOPICS), np.int8)
    for first in range(0, len(topics), _PLACES_AT_ONCE):
        summed = by_row[first : first + _PLACES_AT_ONCE] @ vectors
        length = np.linalg.norm(summed, axis=1, keepdims=True) + 1e-9
        topics[first : first + _PLACES_AT_ONCE] = np.rint(summed * (UNIT_BYTE / length))
    return topics
