"""The evidence for each shortlisted place: where it is, how popular, of what kind, and who goes there."""

import numpy as np
from numba import njit

from stream.arrays import Array
from stream.geo.nearby import kernel, squared_distance
from stream.link import features as f
from stream.link.postings import Postings, seek
from stream.link.reading import Reading
from stream.link.shortlist import MOST_WORDS
from stream.link.tables import BYTE_SCALE, RINGS, RINGS_PER_E, TOPICS, UNIT_BYTE, Clients, Places, Tables, Users, Words
from stream.sbm.regions import MAX_REGIONS, Regions, region_lift, user_affinity

TYPICAL_DENSITY = np.exp(-10.0)  # per square metre: that of a point somewhere within 85 m
WORDS_RANGE = (-8.0, 12.0)  # words are not independent, so a long post must not outvote all else
LEAST_SIZE_M = 20.0


def gather_evidence(tables: Tables, reading: Reading, shortlist: Array, features: Array) -> None:
    """Fill in all of `features`, float32[posts, place features, SHORTLIST], that is not about names or regions."""
    _place_evidence(tables.tiles.xyz, tables.places, tables.clients, reading, shortlist, features)
    _topic_evidence(tables.places.topics, tables.words, reading, shortlist, np.empty((1, TOPICS), np.float32), features)
    _category_evidence(
        tables.places.category, tables.words, reading, shortlist, np.empty(f.SHORTLIST, np.uint8), features
    )
    _user_evidence(tables.places, tables.users, reading, shortlist, features)


@kernel
def spread_density(squared_m: float, scale_m: float) -> float:
    """Per square metre, of a two-dimensional Cauchy distribution: position errors have a very heavy tail."""
    width = scale_m * scale_m + squared_m
    return scale_m / (2 * np.pi * width * np.sqrt(width))


@kernel
def _entry(postings: Postings, key: int, row: int) -> int:
    """Where the list `key` holds `row`, or -1."""
    if key < 0:
        return -1
    stop = postings.starts[key + 1]
    entry = seek(postings.rows, postings.starts[key], stop, row)
    return entry if entry < stop and postings.rows[entry] == row else -1


@kernel
def _place_evidence(
    xyz: Array, places: Places, clients: Clients, reading: Reading, shortlist: Array, features: Array
) -> None:
    for post in range(len(shortlist)):
        client, hour, vague_m = reading.client[post], reading.hour[post], reading.extent_m[post] / 2
        client_spread = np.log(clients.spread_m[client] / LEAST_SIZE_M)
        for rank in range(f.SHORTLIST):
            row = shortlist[post, rank]
            if row < 0:
                break
            squared = squared_distance(xyz, row, reading.point, post)
            log_distance = np.log(np.float32(1 + np.sqrt(squared)))
            density = np.float64(clients.density[client, min(int(log_distance * RINGS_PER_E), RINGS - 1)])
            size_m = max(places.size_m[row], vague_m)
            if size_m > LEAST_SIZE_M:
                density = (density + spread_density(squared, size_m)) / 2
                features[post, f.SIZE, rank] = np.log(np.float32(size_m / LEAST_SIZE_M))
            features[post, f.DENSITY, rank] = np.log(np.float32(density / TYPICAL_DENSITY))
            features[post, f.CLOSENESS, rank] = 4 - log_distance
            features[post, f.CLIENT_SPREAD, rank] = client_spread
            entry = _entry(clients.pins, reading.pin[post], row)
            if entry >= 0:
                features[post, f.PIN_VISITS, rank] = clients.pins.values[entry, 0]

            features[post, f.POPULARITY, rank] = places.prior[row]
            features[post, f.LISTED_POPULARITY, rank] = places.traits[row, 0]
            features[post, f.VISITORS, rank] = places.traits[row, 1]
            features[post, f.RECENT_VISITS, rank] = places.traits[row, 2]
            features[post, f.AREA_ENTRY, rank] = places.traits[row, 3]
            features[post, f.WORDS, rank] = min(max(features[post, f.WORDS, rank], WORDS_RANGE[0]), WORDS_RANGE[1])
            if hour >= 0:
                features[post, f.CATEGORY_TIME, rank] = places.category_hours[places.category[row], hour]
                features[post, f.PLACE_TIME, rank] = places.hours[places.hours_row[row], hour] / BYTE_SCALE


# Free to reorder the sum, which vectorises it. Every term is finite.
@njit(cache=True, nogil=True, _nrt=False, fastmath={"reassoc", "contract"})
def _along(vectors: Array, vector: int, topics: Array, row: int) -> np.float32:
    total = np.float32(0)
    for topic in range(topics.shape[1]):
        total += vectors[vector, topic] * np.float32(topics[np.uint64(row), topic])
    return total * np.float32(1 / UNIT_BYTE)


@kernel
def _topic_evidence(
    topics: Array, words: Words, reading: Reading, shortlist: Array, summed: Array, features: Array
) -> None:
    for post in range(len(shortlist)):
        for topic in range(TOPICS):
            summed[0, topic] = 0
        first = reading.marked.tokens.starts[post]
        for token in range(first, min(reading.marked.body_end[post], first + MOST_WORDS)):
            word_row = words.topic_row[reading.word[token]] if reading.word[token] >= 0 else 0
            for topic in range(summed.shape[1] if word_row > 0 else 0):
                summed[0, topic] += words.topics[np.uint64(word_row), topic]
        squared = 0.0
        for topic in range(TOPICS):
            squared += summed[0, topic] ** 2
        scale, body_length = 1 / np.sqrt(np.sqrt(squared) + 0.3), np.log1p(min(reading.words[post], MOST_WORDS))
        for rank in range(f.SHORTLIST):
            if shortlist[post, rank] >= 0:
                features[post, f.TOPIC, rank] = scale * _along(summed, 0, topics, shortlist[post, rank])
                features[post, f.BODY_LENGTH, rank] = body_length


@kernel
def _category_evidence(
    categories: Array, words: Words, reading: Reading, shortlist: Array, listed: Array, features: Array
) -> None:
    for post in range(len(shortlist)):
        size = 0
        while size < f.SHORTLIST and shortlist[post, size] >= 0:
            listed[size] = categories[shortlist[post, size]]
            size += 1
        first = reading.marked.tokens.starts[post]
        for token in range(first, min(reading.marked.body_end[post], first + MOST_WORDS)):
            word_row = words.topic_row[reading.word[token]] if reading.word[token] >= 0 else 0
            for rank in range(size if word_row > 0 else 0):
                ratio = words.categories[np.uint64(word_row), listed[rank]]
                features[post, f.CATEGORY_WORDS, rank] += np.float32(ratio) * np.float32(1 / BYTE_SCALE)


@kernel
def _user_evidence(places: Places, users: Users, reading: Reading, shortlist: Array, features: Array) -> None:
    for post in range(len(shortlist)):
        user = reading.user[post]
        user_total = np.log1p(users.visits[user]) if user >= 0 else 0.0
        for rank in range(f.SHORTLIST):
            row = shortlist[post, rank]
            if row < 0:
                break
            features[post, f.USER_CROWD, rank] = users.activity[user] * places.traits[row, 4]
            if user < 0:
                continue
            features[post, f.USER_TOTAL, rank] = user_total
            features[post, f.USER_TASTE, rank] = _along(users.taste, user, places.topics, row)
            entry = _entry(users.places, user, row)
            if entry >= 0:
                features[post, f.USER_VISITS, rank] = log_visits = users.places.values[entry, 0]
                features[post, f.USER_SHARE, rank] = np.expm1(log_visits) / (users.visits[user] + 2)
                features[post, f.USER_RECENCY, rank] = users.places.values[entry, 1]


@njit(cache=True, nogil=True)
def region_evidence(regions: Regions, user_rows: Array, shortlist: Array, features: Array) -> None:
    """The sBM's view of which parts of town each user favours."""
    affinity = np.empty(MAX_REGIONS, np.float32)
    for post, user in enumerate(user_rows):
        if user >= 0:
            user_affinity(regions, user, affinity)
            for rank in range(f.SHORTLIST):
                if shortlist[post, rank] >= 0:
                    lift = region_lift(regions, affinity, shortlist[post, rank])
                    features[post, f.REGION, rank] = np.log(np.float32(lift))
