"""Plain language models (§3.2): a place's words are those of its name, its tips and its posts."""

import numpy as np
from numba import njit
from scipy import sparse

from offline.baselines.task import Queries, Task
from stream.arrays import Array
from stream.sbm.words import sum_postings


def count_pairs(keys: Array, places: Array, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each key occurs with each place. Pairs with a negative part are left out."""
    known = (keys >= 0) & (places >= 0)
    return sparse.csr_array((np.ones(known.sum(), np.float32), (keys[known], places[known])), shape)


def sum_rows(table: sparse.csr_array, key_starts: Array, keys: Array, queries: Queries) -> Array:
    """For each candidate, the sum of its entries in the rows of its post's keys."""
    postings = table.indptr.astype(np.int64), table.indices.astype(np.int32), table.data.astype(np.float32)
    return _sum_rows(*postings, key_starts, keys.astype(np.int32), queries.starts, queries.candidates)


@njit(cache=True, nogil=True)
def _sum_rows(
    row_starts: Array, places: Array, values: Array, key_starts: Array, keys: Array, starts: Array, candidates: Array
) -> Array:
    sums = np.zeros(len(candidates), np.float32)
    for post in range(len(starts) - 1):
        first, last, own = starts[post], starts[post + 1], keys[key_starts[post] : key_starts[post + 1]]
        sum_postings(row_starts, places, values, own, candidates[first:last], sums[first:last])
    return sums


class LanguageModels:
    """Likelihoods are logs of ratios to the word frequencies of all the text, towards which each model is smoothed."""

    def __init__(self, task: Task, rows: Array) -> None:
        """Of the corpus's posts, only `rows` are counted for their places."""
        library, size = task.library, len(task.library.hashes)
        sources = library.names, library.tips, library.posts.take(rows)
        words = np.concatenate([texts.words for texts in sources])
        places = np.concatenate([texts.token_places() for texts in sources])
        self.counts = count_pairs(words, places, (size, len(task.catalogue)))
        self.totals = self.counts.sum(axis=0)
        uses = np.bincount(np.concatenate((library.names.words, library.tips.words, library.posts.words)))
        self.frequency = uses / uses.sum()
        self.unrelated = np.bincount(library.posts.words[library.posts.token_places() < 0], minlength=size)

    def at_candidates(self, queries: Queries, smoothing: float) -> Array:
        """Π P(w | l) with a Dirichlet prior of `smoothing` words."""
        lifts = self.counts.copy()
        lifts.data = np.log1p(lifts.data / np.repeat(smoothing * self.frequency, np.diff(lifts.indptr)))
        known = _sum_by_post(queries, np.ones(len(self.frequency))).astype(np.float32)
        missing = queries.spread(known) * -np.log1p(self.totals / smoothing)[queries.candidates]
        return missing + sum_rows(lifts, queries.word_starts, queries.words, queries)

    def at_no_place(self, queries: Queries, smoothing: float) -> Array:
        """The same for RANK's "Non-POI", whose words are those of all unrelated posts."""
        ratios = (self.unrelated / self.frequency + smoothing) / (self.unrelated.sum() + smoothing)
        return _sum_by_post(queries, np.log(ratios))


def _sum_by_post(queries: Queries, by_word: Array) -> Array:
    posts, known = np.repeat(np.arange(len(queries.lat)), np.diff(queries.word_starts)), queries.words >= 0
    return np.bincount(posts[known], by_word[queries.words[known]], len(queries.lat))
