"""Each place's language model, held as ratios to the background in one postings list a word."""

from typing import NamedTuple

import numpy as np
from numba import njit

from stream.arrays import Array
from stream.selection import seek

RUN_ROWS = 1024  # the longest run of catalogue rows scanned at once
RUN_GAP = 64  # rows between candidates that are cheaper to scan than to skip


class Words(NamedTuple):
    """A word's ratio at a place is η_lw / η_0w. Its lift is log(1 - κ + κ·ratio) at the prior mean of κ."""

    starts: Array  # int64[words + 1] into the postings
    places: Array  # int32[postings], ascending within a word
    extra_ratio: Array  # float32[postings], over the place's `miss_ratio`
    extra_lift: Array  # float32[postings], over the place's `miss_lift`
    miss_ratio: Array  # float32[places], of any word with no posting for the place
    miss_lift: Array  # float32[places]
    log_background: Array  # float32[words], log η_0
    switch_prior: Array  # float64[2], ρ for the background and for the place


@njit(cache=True, nogil=True)
def sum_postings(starts: Array, places: Array, values: Array, word_ids: Array, candidates: Array, out: Array) -> None:
    """Add to `out[j]` the values of these words' postings at `candidates[j]`.

    In a catalogue sorted along a space-filling curve, nearby places form a few runs of rows. Each word costs one
    search a run, and then a scan with no test of which rows are candidates.
    """
    cursors = np.empty(len(word_ids), np.int64)
    for position, word in enumerate(word_ids):
        cursors[position] = starts[word] if word >= 0 else 0
    sums, first = np.empty(RUN_ROWS, np.float32), 0
    while first < len(candidates):
        low, last = np.int64(candidates[first]), first + 1
        while last < len(candidates) and candidates[np.uint64(last)] < low + RUN_ROWS:
            if candidates[np.uint64(last)] > candidates[np.uint64(last - 1)] + RUN_GAP:
                break
            last += 1
        high = candidates[last - 1]
        sums[: high - low + 1] = 0
        for position, word in enumerate(word_ids):
            end = starts[word + 1] if word >= 0 else 0
            posting = cursors[position]
            if posting < end and places[posting] < low:  # each posting is at least a row further on
                posting = seek(places, posting, min(end, posting + low - places[posting]), low)
            while posting < end and places[np.uint64(posting)] <= high:
                sums[np.uint64(places[np.uint64(posting)] - low)] += values[np.uint64(posting)]
                posting += 1
            cursors[position] = posting
        for slot in range(first, last):
            out[np.uint64(slot)] += sums[np.uint64(candidates[np.uint64(slot)] - low)]
        first = last


@njit(cache=True, nogil=True)
def word_ratios(words: Words, word_ids: Array, candidates: Array) -> Array:
    """float32[words, candidates]: the ratio of each known word at each of the ascending candidates."""
    ratios = np.empty((len(word_ids), len(candidates)), np.float32)
    for position in range(len(word_ids)):
        for slot, candidate in enumerate(candidates):
            ratios[position, slot] = words.miss_ratio[candidate]
        word = word_ids[position : position + 1]
        sum_postings(words.starts, words.places, words.extra_ratio, word, candidates, ratios[position])
    return ratios


@njit(cache=True, nogil=True, error_model="numpy")
def expected_place_words(ratios: Array, switch_prior: Array) -> Array:
    """For each candidate, the mean number of place words that the sampler of Eq. 11 tends to, computed exactly.

    `patterns[k]` sums the likelihood over all settings of the switches with k place words, a word at a time.
    """
    length, size = ratios.shape
    patterns, off = np.zeros((length + 1, size)), np.empty(size)
    patterns[0] = 1.0
    for position in range(length):
        for slot in range(size):
            off[slot] = 1 / (1.0 + ratios[position, slot])  # a word's two terms sum to 1, so nothing overflows
        for count in range(position, -1, -1):
            fewer, more = patterns[count], patterns[count + 1]
            for slot in range(size):
                more[slot] += fewer[slot] * (1 - off[slot])
                fewer[slot] *= off[slot]
    total, weighted, prior = np.zeros(size), np.zeros(size), 1.0
    for count in range(length + 1):
        for slot in range(size):
            total[slot] += prior * patterns[count, slot]
            weighted[slot] += count * prior * patterns[count, slot]
        prior *= (count + switch_prior[1]) / (length - count - 1 + switch_prior[0])  # the beta-binomial's next term
    for slot in range(size):
        weighted[slot] /= total[slot]
    return weighted
