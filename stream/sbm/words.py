"""Each place's language model, held as ratios to the background in one postings list a word."""

from typing import NamedTuple

import numpy as np
from numba import njit

from stream.arrays import Array


class Words(NamedTuple):
    """A word's ratio at a place is η_lw / η_0w. Its lift is log(1 - κ + κ·ratio) at the prior mean of κ."""

    starts: Array  # int64[words + 1] into the postings
    places: Array  # int32[postings], ascending within a word
    ratio: Array  # float32[postings]
    extra_lift: Array  # float32[postings], over the place's `miss_lift`
    miss_ratio: Array  # float32[places], of any word with no posting for the place
    miss_lift: Array  # float32[places]
    log_background: Array  # float32[words], log η_0
    switch_prior: Array  # float64[2], ρ for the background and for the place


@njit(cache=True, nogil=True, inline="always")
def _seek(ascending: Array, start: int, end: int, wanted: int) -> int:
    """The first index after `start` that holds at least `wanted`, or `end`. It gallops, as most answers are near."""
    step = 1
    while start + step < end and ascending[np.uint64(start + step)] < wanted:
        start += step
        step *= 4
    span = min(step, end - start)
    while span > 1:
        half = span >> 1
        start += half if ascending[np.uint64(start + half)] < wanted else 0
        span -= half
    return start + 1


@njit(cache=True, nogil=True, inline="always")
def next_match(places: Array, posting: int, end: int, candidates: Array, slot: int) -> tuple[int, int]:
    """Advance both cursors to the next place that the lists share. The posting is `end` if there is none."""
    while posting < end and slot < len(candidates):
        place, candidate = places[np.uint64(posting)], candidates[np.uint64(slot)]
        if place == candidate:
            return posting, slot
        if place < candidate:
            posting = _seek(places, posting, end, candidate)
        else:
            slot = _seek(candidates, slot, len(candidates), place)
    return end, slot


@njit(cache=True, nogil=True)
def word_evidence(words: Words, word_ids: Array, candidates: Array, out: Array) -> None:
    """Set `out[j]` to the log likelihood ratio of a post's words at `candidates[j]` against the background.

    Candidates are ascending rows. Negative word ids are skipped.
    """
    starts, places, extra_lift, miss_lift = words.starts, words.places, words.extra_lift, words.miss_lift
    known = 0
    for word in word_ids:
        known += word >= 0
    for slot in range(len(candidates)):
        out[slot] = np.float32(known) * miss_lift[np.uint64(candidates[slot])]
    for word in word_ids:
        if word < 0:
            continue
        posting, end, slot = starts[word], starts[word + 1], 0
        while True:
            posting, slot = next_match(places, posting, end, candidates, slot)
            if posting == end:
                break
            out[slot] += extra_lift[posting]
            posting, slot = posting + 1, slot + 1


@njit(cache=True, nogil=True)
def word_ratios(words: Words, word_ids: Array, candidates: Array) -> Array:
    """float64[candidates, words]: the ratio of each known word at each of the ascending candidates."""
    ratios = np.empty((len(candidates), len(word_ids)))
    for slot in range(len(candidates)):
        ratios[slot] = words.miss_ratio[candidates[slot]]
    for position, word in enumerate(word_ids):
        posting, end, slot = words.starts[word], words.starts[word + 1], 0
        while True:
            posting, slot = next_match(words.places, posting, end, candidates, slot)
            if posting == end:
                break
            ratios[slot, position] = words.ratio[posting]
            posting, slot = posting + 1, slot + 1
    return ratios


@njit(cache=True, nogil=True)
def pattern_priors(length: int, switch_prior: Array) -> Array:
    """For each k, the relative prior of any one setting of `length` switches that has k place words."""
    priors = np.ones(length + 1)
    for count in range(length):
        priors[count + 1] = priors[count] * (count + switch_prior[1]) / (length - count - 1 + switch_prior[0])
    return priors


@njit(cache=True, nogil=True)
def expected_place_words(ratios: Array, priors: Array, scratch: Array) -> float:
    """The mean number of place words that the sampler of Eq. 11 tends to, computed exactly.

    `scratch[k]` sums the likelihood over all settings with k place words, a word at a time.
    """
    scratch[0] = 1.0
    for seen, ratio in enumerate(ratios):
        off = 1 / (1 + ratio)  # scaling each word's two terms to sum to 1 prevents overflow
        on = ratio * off
        scratch[seen + 1] = 0.0
        for count in range(seen + 1, 0, -1):
            scratch[count] = scratch[count] * off + scratch[count - 1] * on
        scratch[0] *= off
    total = weighted = 0.0
    for count in range(len(ratios) + 1):
        total += scratch[count] * priors[count]
        weighted += count * scratch[count] * priors[count]
    return weighted / total
