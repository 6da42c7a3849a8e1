"""The evidence for each shortlisted place: where it is, how popular, of what kind, and who goes there."""

import numpy as np

from stream.arrays import Array
from stream.geo.nearby import squared_distance
from stream.kernels import kernel, vector_kernel
from stream.link import features as f
from stream.link.postings import entry_of
from stream.link.reading import MOST_WORDS, Reading
from stream.link.shortlist import Shortlists
from stream.link.tables import BYTE_SCALE, RINGS, RINGS_PER_E, TOPICS, UNIT_BYTE, Clients, Places, Tables, Users, Words
from stream.sbm.frozen import FrozenSbm
from stream.sbm.regions import MAX_REGIONS, Regions, region_lift, user_affinity

TYPICAL_DENSITY = np.exp(-10.0)  # per square metre: that of a point somewhere within 85 m
WORDS_RANGE = (-8.0, 12.0)  # words are not independent, so a long post must not outvote all else
LEAST_SIZE_M = 20.0


def gather_evidence(tables: Tables, sbm: FrozenSbm | None, reading: Reading, lists: Shortlists) -> None:
    """Fill in all the features that are not about names."""
    _place_traits(tables.places, lists)
    _place_evidence(tables.tiles.xyz, tables.places, tables.clients, reading, lists)
    scratch = np.empty(TOPICS, np.float32), np.empty(MOST_WORDS + 1, np.uint32)
    _word_evidence(tables.places, tables.words, reading, *scratch, lists)
    _user_evidence(tables.places, tables.users, reading, lists)
    if sbm:
        _region_evidence(sbm.regions, sbm.user_rows(reading.user_hash), np.empty(MAX_REGIONS, np.float32), lists)


@kernel
def spread_density(squared_m: float, scale_m: float) -> float:
    """Per square metre, of a two-dimensional Cauchy distribution: position errors have a very heavy tail."""
    width = scale_m * scale_m + squared_m
    return scale_m / (2 * np.pi * width * np.sqrt(width))


@kernel
def _place_traits(places: Places, lists: Shortlists) -> None:
    features, least, most = lists.features, np.float32(WORDS_RANGE[0]), np.float32(WORDS_RANGE[1])
    for candidate in range(len(lists.rows)):
        row = np.uint64(lists.rows[candidate])
        features[f.POPULARITY, candidate] = places.prior[row]
        features[f.LISTED_POPULARITY, candidate] = places.traits[row, 0]
        features[f.VISITORS, candidate] = places.traits[row, 1]
        features[f.RECENT_VISITS, candidate] = places.traits[row, 2]
        features[f.AREA_ENTRY, candidate] = places.traits[row, 3]
        features[f.WORDS, candidate] = min(max(features[f.WORDS, candidate], least), most)


@kernel
def _place_evidence(xyz: Array, places: Places, clients: Clients, reading: Reading, lists: Shortlists) -> None:
    features = lists.features
    for visit in range(len(lists.posts)):
        post = np.uint64(lists.posts[visit])
        client, hour, vague_m = np.uint64(reading.client[post]), reading.hour[post], reading.extent_m[post] / 2
        client_spread, pin = np.log(np.float32(clients.spread_m[client] / LEAST_SIZE_M)), reading.pin[post]
        for candidate in range(np.uint64(lists.starts[visit]), np.uint64(lists.starts[visit + 1])):
            row = np.uint64(lists.rows[candidate])
            squared = squared_distance(xyz, row, reading.point, post)
            log_distance = np.log(np.float32(1 + np.sqrt(squared)))
            density = np.float64(clients.density[client, min(int(log_distance * RINGS_PER_E), RINGS - 1)])
            size_m = max(places.size_m[row], vague_m)
            if size_m > LEAST_SIZE_M:
                density = (density + spread_density(squared, size_m)) / 2
                features[f.SIZE, candidate] = np.log(np.float32(size_m / LEAST_SIZE_M))
            features[f.DENSITY, candidate] = np.log(np.float32(density * (1 / TYPICAL_DENSITY)))
            features[f.CLOSENESS, candidate] = 4 - log_distance
            features[f.CLIENT_SPREAD, candidate] = client_spread
            entry = entry_of(clients.pins, pin, lists.rows[candidate]) if pin >= 0 else -1
            if entry >= 0:
                features[f.PIN_VISITS, candidate] = clients.pins.values[entry, 0]
        for candidate in range(np.uint64(lists.starts[visit]), np.uint64(lists.starts[visit + (hour >= 0)])):
            row = np.uint64(lists.rows[candidate])
            features[f.CATEGORY_TIME, candidate] = places.category_hours[places.category[row], hour]
            features[f.PLACE_TIME, candidate] = places.hours[places.hours_row[row], hour] * np.float32(1 / BYTE_SCALE)


@vector_kernel
def _dot(vector: Array, other: Array) -> np.float32:
    total = np.float32(0)
    for topic in range(len(vector)):
        total += vector[topic] * np.float32(other[topic])
    return total


@kernel
def _word_evidence(
    places: Places, words: Words, reading: Reading, summed: Array, word_rows: Array, lists: Shortlists
) -> None:
    features = lists.features
    for visit in range(len(lists.posts)):
        post = lists.posts[visit]
        first, known = reading.marked.tokens.starts[post], np.uint64(0)
        for token in range(first, min(reading.marked.body_end[post], first + MOST_WORDS)):
            word_rows[known] = reading.topic_row[token]
            known += np.uint64(word_rows[known] > 0)
        summed[:] = 0
        for word in range(known):
            vector = words.topics[word_rows[word]]
            for topic in range(len(summed)):
                summed[topic] += vector[topic]
        scale = np.float32(1 / (UNIT_BYTE * np.sqrt(np.sqrt(_dot(summed, summed)) + 0.3)))
        body_length = np.log(np.float32(1 + min(reading.words[post], MOST_WORDS)))
        for candidate in range(np.uint64(lists.starts[visit]), np.uint64(lists.starts[visit + 1])):
            row = np.uint64(lists.rows[candidate])
            category, ratio = places.category[row], 0
            for word in range(known):
                ratio += words.categories[word_rows[word], category]
            features[f.CATEGORY_WORDS, candidate] = np.float32(ratio) * np.float32(1 / BYTE_SCALE)
            features[f.TOPIC, candidate] = scale * _dot(summed, places.topics[row])
            features[f.BODY_LENGTH, candidate] = body_length


@kernel
def _user_evidence(places: Places, users: Users, reading: Reading, lists: Shortlists) -> None:
    features = lists.features
    for visit in range(len(lists.posts)):
        user = reading.user[lists.posts[visit]]
        first, end = np.uint64(lists.starts[visit]), np.uint64(lists.starts[visit + 1])
        for candidate in range(first, end):
            features[f.USER_CROWD, candidate] = users.activity[user] * places.traits[lists.rows[candidate], 4]
        if user < 0:
            continue
        user_total, taste = np.log(np.float32(1 + users.visits[user])), users.taste[user]
        for candidate in range(first, end):
            row = lists.rows[candidate]
            features[f.USER_TOTAL, candidate] = user_total
            features[f.USER_TASTE, candidate] = _dot(taste, places.topics[row]) * np.float32(1 / UNIT_BYTE)
            entry = entry_of(users.places, user, row)
            if entry >= 0:
                features[f.USER_VISITS, candidate] = log_visits = users.places.values[entry, 0]
                features[f.USER_SHARE, candidate] = (np.exp(log_visits) - 1) / (users.visits[user] + 2)
                features[f.USER_RECENCY, candidate] = users.places.values[entry, 1]


@kernel
def _region_evidence(regions: Regions, user_rows: Array, affinity: Array, lists: Shortlists) -> None:
    """The sBM's view of which parts of town each user favours."""
    for visit in range(len(lists.posts)):
        user = user_rows[lists.posts[visit]]
        if user >= 0:
            user_affinity(regions, user, affinity)
            for candidate in range(np.uint64(lists.starts[visit]), np.uint64(lists.starts[visit + 1])):
                lift = region_lift(regions, affinity, np.uint64(lists.rows[candidate]))
                lists.features[f.REGION, candidate] = np.log(np.float32(lift))
