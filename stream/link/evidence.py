"""The evidence for each shortlisted place: where it is, how popular, of what kind, and who goes there."""

import numpy as np
from numba import njit

from stream.arrays import Array
from stream.geo.nearby import kernel, squared_distance
from stream.link import features as f
from stream.link.postings import Postings, seek
from stream.link.reading import Reading
from stream.link.shortlist import MOST_WORDS
from stream.link.tables import BYTE_SCALE, RINGS, RINGS_PER_E, Clients, Places, Tables, Users, Words
from stream.sbm.regions import MAX_REGIONS, Regions, region_lift, user_affinity

TYPICAL_DENSITY = np.exp(-10.0)  # per square metre: that of a point somewhere within 85 m
WORDS_RANGE = (-8.0, 12.0)  # words are not independent, so a long post must not outvote all else
LEAST_SIZE_M = 20.0


def gather_evidence(tables: Tables, reading: Reading, shortlist: Array, features: Array) -> None:
    """Fill in all of `features`, float32[posts, place features, SHORTLIST], that is not about names or regions."""
    _place_evidence(tables.tiles.xyz, tables.places, tables.clients, reading, shortlist, features)
    _taste_evidence(tables.places.category, tables.words, tables.users, reading, shortlist, features)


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
                features[post, f.PLACE_TIME, rank] = places.hours[row, hour] / BYTE_SCALE


@kernel
def _taste_evidence(
    categories: Array, words: Words, users: Users, reading: Reading, shortlist: Array, features: Array
) -> None:
    for post in range(len(shortlist)):
        listed = 0
        while listed < f.SHORTLIST and shortlist[post, listed] >= 0:
            listed += 1

        first = reading.marked.tokens.starts[post]
        for token in range(first, min(reading.marked.body_end[post], first + MOST_WORDS)):
            word_row = words.category_row[reading.word[token]] if reading.word[token] >= 0 else 0
            if word_row > 0:
                for rank in range(listed):
                    ratio = words.categories[word_row, categories[shortlist[post, rank]]]
                    features[post, f.CATEGORY_WORDS, rank] += ratio / BYTE_SCALE

        user = reading.user[post]
        user_total = np.log1p(users.visits[user]) if user >= 0 else 0.0
        for rank in range(listed if user >= 0 else 0):
            row = shortlist[post, rank]
            features[post, f.USER_TOTAL, rank] = user_total
            entry = _entry(users.places, user, row)
            if entry >= 0:
                features[post, f.USER_VISITS, rank] = log_visits = users.places.values[entry, 0]
                features[post, f.USER_SHARE, rank] = np.expm1(log_visits) / (users.visits[user] + 2)
                features[post, f.USER_RECENCY, rank] = users.places.values[entry, 1]
            entry = _entry(users.categories, user, categories[row])
            if entry >= 0:
                features[post, f.USER_CATEGORY, rank] = users.categories.values[entry, 0]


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
