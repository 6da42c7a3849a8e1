"""What labelled posts say about users, about times of day, and about words."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from offline.link.postings import key_set, list_of_each_entry, summed_postings
from offline.link.topics import fit_word_topics, place_topics, word_counts
from offline.weak_labels import Labelled
from stream.arrays import Array
from stream.hashing import hash_strings
from stream.link.linker import word_postings
from stream.link.reading import hours_of
from stream.link.tables import BYTE_SCALE, CATEGORIES, HOURS, TOPICS, UNIT_BYTE, Users, Words
from stream.posts.tokens import Tokens
from stream.sbm.frozen import FrozenSbm

_FADES = 6.0  # the oldest visit counts exp(-this) as much as the newest
_PRIOR_VISITS = 20.0
_PRIOR_WORDS = 3.0
_CATEGORY_WORD_SHARE = 0.35
_TASTE_SCALE = 5.0  # brings a taste's agreement with a place to about the size of a log ratio
_HOUR_BLUR = {0: 1.0, 1: 0.6, -1: 0.6, 2: 0.2, -2: 0.2}
_OTHER_DAY_SHARE = 0.3  # a weekday's visit also says something of that hour at the weekend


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


def fit_users(visits: Visits, topics: Array) -> tuple[Users, Array]:
    """Also, for each place, how much more active than usual its visitors are."""
    known = visits.user > 0
    places = summed_postings(visits.user[known], visits.place[known], np.ones(known.sum()), visits.freshness[known])
    user, breadth, entries = list_of_each_entry(places), np.diff(places.starts), max(len(places.rows), 1)

    visited = topics[places.rows] / np.float32(UNIT_BYTE)
    taste = np.zeros((len(breadth), TOPICS), np.float32)
    if len(breadth):
        taste = np.add.reduceat(visited - visited.mean(axis=0), places.starts[:-1]) / (breadth[:, None] + 2)

    activity = np.log1p(np.r_[breadth, 0])
    above_usual = activity[user] - activity[user].sum() / entries
    crowd = np.bincount(places.rows, above_usual, len(topics)) / (np.bincount(places.rows, minlength=len(topics)) + 3)
    users = Users(
        places._replace(values=np.log1p(places.values)),
        np.bincount(user, places.values[:, 0], len(breadth)).astype(np.float32),
        (activity - activity[user].sum() / entries).astype(np.float32),
        (_TASTE_SCALE * taste).astype(np.float32),
    )
    return users, crowd


def fit_hours(visits: Visits, category: Array) -> tuple[Array, Array, Array]:
    """`hours_row`, `hours` and `category_hours` of `Places`."""
    timed = visits.hour >= 0
    visited, of_visit = np.unique(visits.place[timed], return_inverse=True)
    counts = np.bincount(of_visit * HOURS + visits.hour[timed], minlength=len(visited) * HOURS).reshape(-1, 2, 24)
    blurred = np.sum([weight * np.roll(counts, shift, axis=2) for shift, weight in _HOUR_BLUR.items()], axis=0)
    by_place = (blurred + _OTHER_DAY_SHARE * blurred[:, ::-1]).reshape(-1, HOURS)
    by_category = np.zeros((CATEGORIES, HOURS))
    np.add.at(by_category, category[visited], by_place)

    overall = _smoothed(by_category.sum(axis=0, keepdims=True), 1 / HOURS, HOURS)
    of_category = _smoothed(by_category, overall, 10 * _PRIOR_VISITS)
    usual = of_category[category[visited]]
    hours_row = np.zeros(len(category), np.int32)
    hours_row[visited] = np.arange(1, len(visited) + 1)
    log_ratios = np.vstack([np.zeros(HOURS), np.log(_smoothed(by_place, usual, _PRIOR_VISITS) / usual)])
    return hours_row, _as_bytes(log_ratios), np.log(of_category / overall).astype(np.float32)


def fit_words(
    sbm: FrozenSbm, history: Labelled, others: list[tuple[Tokens, Array]], category: Array, earlier: Words | None
) -> tuple[Words, Array]:
    """Also each place's topics. `others` are further texts about places, each with its catalogue rows.

    The words' topics are those of `earlier`, if it is given.
    """
    size, marked = len(sbm.word_index.hashes), history.marked
    post_of_token = np.repeat(np.arange(len(history.place)), np.diff(marked.tokens.starts))
    word = sbm.word_ids(marked.tokens.hashes)
    counted = marked.in_body & (word >= 0) & history.usable[post_of_token]
    word, place = word[counted], history.place[post_of_token[counted]]
    visit_odds = _log_odds(np.bincount(word[place >= 0], minlength=size), np.bincount(word[place < 0], minlength=size))

    texts = [(np.repeat(rows, np.diff(tokens.starts)), sbm.word_ids(tokens.hashes)) for tokens, rows in others]
    counts = word_counts([(place, word), *texts], sbm.place_count, size)
    topic_row, vectors = (earlier.topic_row, earlier.topics) if earlier else fit_word_topics(counts)
    ratios = _category_ratios(counts, category, topic_row, len(vectors))
    return Words(word_postings(sbm), visit_odds, topic_row, vectors, ratios), place_topics(counts, topic_row, vectors)


def no_words(places: int) -> tuple[Words, Array]:
    """What `fit_words` would give with no text at all."""
    lists = key_set(np.empty(0, np.uint64))._replace(values=np.empty((0, 1), np.float32))
    rows = np.zeros((1, TOPICS), np.float32), np.zeros((1, CATEGORIES), np.int8)
    words = Words(lists, np.empty(0, np.float32), np.empty(0, np.int32), *rows)
    return words, np.zeros((places, TOPICS), np.int8)


def _log_odds(related: Array, unrelated: Array) -> Array:
    """Against what each word's uses would be if they were shared out as all words' are; 0 if a side is empty."""
    share = related.sum() / max(related.sum() + unrelated.sum(), 1)
    if share in (0, 1):
        return np.zeros(len(related), np.float32)
    rarer = min(share, 1 - share)
    odds = (related * rarer / share + _PRIOR_WORDS) / (unrelated * rarer / (1 - share) + _PRIOR_WORDS)
    return np.log(odds).astype(np.float32)


def _category_ratios(counts: sparse.csr_array, category: Array, row_of_word: Array, rows: int) -> Array:
    """Counts are damped, so that one famous place does not speak for its whole category."""
    cells = row_of_word[counts.indices].astype(np.int64) * CATEGORIES + np.repeat(category, np.diff(counts.indptr))
    uses = np.bincount(cells, counts.data, rows * CATEGORIES).reshape(rows, CATEGORIES)
    expected = uses.sum(axis=1, keepdims=True) * uses.sum(axis=0) / max(uses.sum(), 1)
    ratios = (uses + 0.5) / (expected + 0.5)
    return _as_bytes(np.log(1 - _CATEGORY_WORD_SHARE + _CATEGORY_WORD_SHARE * ratios))


def _as_bytes(log_ratios: Array) -> Array:
    return np.rint(log_ratios * BYTE_SCALE).clip(-127, 127).astype(np.int8)


def _smoothed(counts: Array, usual: Array | float, strength: float) -> Array:
    return (counts + strength * usual) / (counts.sum(axis=1, keepdims=True) + strength)
