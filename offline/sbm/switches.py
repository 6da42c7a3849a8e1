"""The word switches x (Eq. 4), for tips and for posts, and the language models that they leave."""

import math

import numpy as np
from numba import njit

from offline.sbm.corpus import Library, Texts
from offline.sbm.settings import SbmSettings
from stream.arrays import Array, starts_of
from stream.sbm.words import Words

MIN_LIFT = 0.05  # a posting that would move a score by less is dropped
MIN_BACKGROUND_USES = 2000  # with less text, the rest is left to unseen words, or every name would seem common


@njit(cache=True, nogil=True)
def sweep_switches(
    texts: Texts,
    pairs: Array,
    switches: Array,
    pair_counts: Array,
    place_totals: Array,
    background: Array,
    switch_prior: Array,
    residuals: Array,
    share_weight: float,
    variance: float,
    uniforms: Array,
    chances: Array,
    shares: Array,
) -> float:
    """Resample every switch once. Returns the log probability of each word given all the rest, summed.

    Per token: `pairs` (its place and word), `switches`, `uniforms`, and out, `chances` that it is a place word.
    Per text: `residuals`, y - ω·z without the term for the share of place words, and out, those `shares`.
    The counts, per pair, place and word, include their priors and are kept up to date.
    """
    starts, words, background_total, likelihood = texts.starts, texts.words, background.sum(), 0.0
    for text, place in enumerate(texts.place):
        length, on, product = starts[text + 1] - starts[text], np.int64(0), 1.0
        for token in range(starts[text], starts[text + 1]):
            on += switches[token]
        step, place_total = share_weight / max(length, 1), place_totals[place]
        for token in range(starts[text], starts[text + 1]):
            pair, word, was = pairs[token], words[token], np.int64(switches[token])
            on -= was
            from_place = (on + switch_prior[1]) * (pair_counts[pair] - was) / (place_total - was)
            from_background = (
                (length - 1 - on + switch_prior[0]) * (background[word] - (1 - was)) / (background_total - (1 - was))
            )
            product *= (from_place + from_background) / (length - 1 + switch_prior[0] + switch_prior[1])
            if product < 1e-200:
                likelihood += math.log(product)
                product = 1.0
            if step != 0:  # how much likelier the label is with one more place word
                from_place *= math.exp(step * (residuals[text] - step * (on + 0.5)) / variance)
            chances[token] = chance = from_place / (from_place + from_background)
            switches[token] = now = np.int64(uniforms[token] < chance)
            on += now
            pair_counts[pair] += now - was
            place_total += now - was
            background[word] -= now - was
            background_total -= now - was
        place_totals[place] = place_total
        shares[text] = on / length if length else switch_prior[1] / (switch_prior[0] + switch_prior[1])
        likelihood += math.log(product)
    return likelihood


class WordCounts:
    """Uses of each word by each place and by the background. Only pairs that occur are held."""

    def __init__(self, library: Library, place_count: int, settings: SbmSettings) -> None:
        self.settings, self.place_count, size = settings, place_count, len(library.hashes)
        sources = library.names, library.tips, library.posts
        keys = [texts.token_places().astype(np.int64) * size + texts.words for texts in sources]
        distinct, pairs = np.unique(np.concatenate(keys), return_inverse=True)
        self.places, self.words = (part.astype(np.int32) for part in np.divmod(distinct, max(size, 1)))
        name_pairs, self.tip_pairs, self.post_pairs = np.split(
            pairs.astype(np.int32), np.cumsum(list(map(len, keys[:2])))
        )

        uses = np.bincount(np.concatenate([texts.words for texts in sources]), minlength=size)
        frequency = uses / max(len(pairs), 1)
        self.pair_prior = settings.place_word_prior * frequency[self.words]
        self.pair_uses = float(settings.name_weight) * np.bincount(name_pairs, minlength=len(distinct))
        # Every switch starts at the background. Names stay there too: with no other text, they show what is common.
        self.background = float(settings.background_prior) + uses

    def add(self, texts: Texts, pairs: Array, chances: Array) -> None:
        """Move each token from the background to its place, by its chance."""
        self.pair_uses += np.bincount(pairs, chances, len(self.pair_uses))
        self.background -= np.bincount(texts.words, chances, len(self.background))

    def place_totals(self) -> Array:
        return np.bincount(self.places, self.pair_uses, self.place_count) + float(self.settings.place_word_prior)

    def freeze(self) -> Words:
        """Smoothing towards the background gives all the words that a place never used one ratio."""
        switch_prior = np.array(self.settings.switch_prior, float)
        share = switch_prior[1] / switch_prior.sum()
        background, totals = self.background / max(self.background.sum(), MIN_BACKGROUND_USES), self.place_totals()
        miss_ratio = self.settings.place_word_prior / totals
        miss_lift = np.log1p(share * (miss_ratio - 1))
        extra_ratio = self.pair_uses / totals[self.places] / background[self.words]
        extra_lift = np.log1p(share * (miss_ratio[self.places] + extra_ratio - 1)) - miss_lift[self.places]
        kept = np.flatnonzero(extra_lift >= MIN_LIFT)
        kept = kept[np.argsort(self.words[kept], kind="stable")]
        return Words(
            starts_of(np.bincount(self.words[kept], minlength=len(background))),
            self.places[kept],
            extra_ratio[kept].astype(np.float32),
            extra_lift[kept].astype(np.float32),
            miss_ratio.astype(np.float32),
            miss_lift.astype(np.float32),
            np.log(background).astype(np.float32),
            switch_prior,
        )


class SwitchSampler:
    """A Gibbs chain over the switches of some texts, with the counts so far as its prior."""

    def __init__(self, counts: WordCounts, texts: Texts, pairs: Array, rng: np.random.Generator) -> None:
        self.texts, self.pairs, self.rng = texts, pairs, rng
        self.switch_prior = np.array(counts.settings.switch_prior, float)
        self.switches = np.zeros(len(pairs), np.uint8)
        self.pair_counts = counts.pair_uses + counts.pair_prior
        self.place_totals = counts.place_totals()
        self.background = counts.background.copy()
        self.chances = np.zeros(len(pairs), np.float32)
        self.shares = np.zeros(len(texts.place))

    def sweep(self, residuals: Array | None = None, share_weight: float = 0.0, variance: float = 1.0) -> float:
        """Without a response, as for tips, the words alone decide."""
        counts = self.pair_counts, self.place_totals, self.background
        response = np.empty(0) if residuals is None else residuals, share_weight, variance
        uniforms = self.rng.random(len(self.pairs), np.float32)
        return sweep_switches(
            self.texts,
            self.pairs,
            self.switches,
            *counts,
            self.switch_prior,
            *response,
            uniforms,
            self.chances,
            self.shares,
        )
