"""What labelled posts say about users, about times of day, and about words."""

from dataclasses import dataclass

import numpy as np

from offline.link.postings import key_set, list_of_each_entry, summed_postings
from offline.weak_labels import Labelled
from stream.arrays import Array
from stream.hashing import hash_strings
from stream.link.linker import word_postings
from stream.link.reading import hours_of
from stream.link.tables import BYTE_SCALE, CATEGORIES, HOURS, Users, Words
from stream.posts.tokens import Tokens
from stream.sbm.frozen import FrozenSbm

_FADES = 6.0  # the oldest visit counts exp(-this) as much as the newest
_PRIOR_VISITS = 10.0
_PRIOR_WORDS = 3.0
_MOST_CATEGORY_WORDS = 20_000
_LEAST_WORD_USES = 5
_CATEGORY_WORD_SHARE = 0.35


@dataclass(frozen=True)
class Visits:
    """The posts that are about a place, which come in time order."""

    place: Array
    user: Array  # uint64 hashes, 0 for none
    hour: Array  # -1 for none
    freshness: Array  # 1 for the newest

    @classmethod
    def of(cls, labelled: Labelled) -> "Visits":
        related, posts = labelled.place >= 0, labelled.posts
        age = np.linspace(1, 0, related.sum())  # by rank, so that a gap between two files does not matter
        hours = hours_of(posts.time_ms, posts.lon)
        return cls(
            labelled.place[related], hash_strings(posts.user_ids)[related], hours[related], np.exp(-_FADES * age)
        )


def fit_users(visits: Visits, category: Array) -> Users:
    known = visits.user > 0
    user, place, ones = visits.user[known], visits.place[known], np.ones(known.sum())
    places = summed_postings(user, place, ones, visits.freshness[known])
    totals = np.bincount(list_of_each_entry(places), places.values[:, 0], len(places.keys))

    kinds = summed_postings(user, category[place], ones)
    usual = np.bincount(category[place], minlength=CATEGORIES) / max(len(place), 1)
    expected = usual[kinds.rows] * totals[list_of_each_entry(kinds)]
    lift = np.log1p(kinds.values[:, 0] / (expected + 1)) * (kinds.rows > 0)
    return Users(
        places._replace(values=np.log1p(places.values)),
        kinds._replace(values=lift[:, None].astype(np.float32)),
        totals.astype(np.float32),
    )


def fit_hours(visits: Visits, category: Array) -> tuple[Array, Array]:
    """`Places.hours` and `Places.category_hours`."""
    timed = visits.hour >= 0
    visited, of_visit = np.unique(visits.place[timed], return_inverse=True)
    by_place, by_category = np.zeros((len(visited), HOURS)), np.zeros((CATEGORIES, HOURS))
    np.add.at(by_place, (of_visit, visits.hour[timed]), 1)
    np.add.at(by_category, category[visited], by_place)

    overall = _smoothed(by_category.sum(axis=0, keepdims=True), 1 / HOURS, HOURS)
    of_category = _smoothed(by_category, overall, 5 * _PRIOR_VISITS)
    usual = of_category[category[visited]]
    hours = np.zeros((len(category), HOURS), np.int8)
    hours[visited] = _as_bytes(np.log(_smoothed(by_place, usual, _PRIOR_VISITS) / usual))
    return hours, np.log(of_category / overall).astype(np.float32)


def fit_words(sbm: FrozenSbm | None, labelled: Labelled, others: list[tuple[Tokens, Array]], category: Array) -> Words:
    """`others` are further texts about places, such as tips and names, each with its catalogue rows."""
    no_categories = np.zeros((1, CATEGORIES), np.int8)
    if sbm is None:
        none = np.empty(0, np.uint64)
        return Words(key_set(none), np.empty(0, np.float32), np.empty(0, np.int16), no_categories)

    size, marked = len(sbm.word_index.hashes), labelled.marked
    post_of_token = np.repeat(np.arange(len(labelled.place)), np.diff(marked.tokens.starts))
    word = sbm.word_ids(marked.tokens.hashes)
    counted = marked.in_body & (word >= 0) & labelled.usable[post_of_token]
    word, place = word[counted], labelled.place[post_of_token[counted]]
    visit_odds = _log_odds(np.bincount(word[place >= 0], minlength=size), np.bincount(word[place < 0], minlength=size))

    words, places = [word[place >= 0]], [place[place >= 0]]
    for tokens, rows in others:
        words.append(sbm.word_ids(tokens.hashes))
        places.append(np.repeat(rows, np.diff(tokens.starts)))
    word, place = np.concatenate(words), np.concatenate(places)
    row_of_word, ratios = _category_ratios(word[word >= 0], category[place[word >= 0]], size)
    return Words(word_postings(sbm), visit_odds, row_of_word, np.vstack([no_categories, ratios]))


def _log_odds(related: Array, unrelated: Array) -> Array:
    """Against what each word's uses would be if they were shared out as all words' are; 0 if a side is empty."""
    share = related.sum() / max(related.sum() + unrelated.sum(), 1)
    if share in (0, 1):
        return np.zeros(len(related), np.float32)
    rarer = min(share, 1 - share)
    odds = (related * rarer / share + _PRIOR_WORDS) / (unrelated * rarer / (1 - share) + _PRIOR_WORDS)
    return np.log(odds).astype(np.float32)


def _category_ratios(word: Array, category: Array, size: int) -> tuple[Array, Array]:
    uses = np.bincount(word, minlength=size)
    common = np.argsort(-uses, kind="stable")[:_MOST_CATEGORY_WORDS]
    common = common[uses[common] >= _LEAST_WORD_USES]
    row_of_word = np.zeros(size, np.int16)
    row_of_word[common] = np.arange(1, len(common) + 1)
    cells = row_of_word[word].astype(np.int64) * CATEGORIES + category
    counts = np.bincount(cells, minlength=(len(common) + 1) * CATEGORIES).reshape(-1, CATEGORIES)
    expected = counts[1:].sum(axis=1, keepdims=True) * counts.sum(axis=0) / max(len(word), 1)
    ratios = (counts[1:] + 0.5) / (expected + 0.5)
    return row_of_word, _as_bytes(np.log(1 - _CATEGORY_WORD_SHARE + _CATEGORY_WORD_SHARE * ratios))


def _smoothed(counts: Array, usual: Array | float, strength: float) -> Array:
    return (counts + strength * usual) / (counts.sum(axis=1, keepdims=True) + strength)


def _as_bytes(log_ratios: Array) -> Array:
    return np.rint(log_ratios * BYTE_SCALE).clip(-127, 127).astype(np.int8)
