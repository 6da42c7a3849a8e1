"""All that can be said of a post before any place is looked at."""

from typing import NamedTuple

import numpy as np

from stream.arrays import Array
from stream.geo.nearby import earth_centred
from stream.hashing import hash_span, hash_strings, lookup
from stream.kernels import kernel
from stream.link import features as f
from stream.link.effort import Effort, effort_for
from stream.link.markers import CHECK_IN, JOINED, NO_MARKER, SHARE, Marked, read_markers
from stream.link.postings import Postings
from stream.link.tables import DEFAULT_PIN_CLIENT, NAMED_CLIENTS, NAMELESS_CLIENT, Clients, Tables, Words
from stream.posts.batch import NO_TIME, PostBatch
from stream.posts.tokens import HANDLE, HASHTAG, tokenize

MOST_WORDS = 128  # of a body that are weighed
OPENING_LETTERS = 7
_FIRST_DENSE_LETTER = 0x2E80  # one Chinese or Japanese character says as much as three letters
_TAGGING_CLIENT_SHARE = 0.25
_HANDLE_WEIGHT = 0.1
_COMMON_PLACES, _COMMON_ONE_IN = 1000, 64  # a word is common if it was used at more places than both
_HOUR_MS = 3_600_000

# As hashtags, these mark a job advert. As plain words they are everyday talk.
_ADVERT_TAGS = np.sort(tokenize([
    "jobs hiring nowhiring wearehiring careerarc tweetmyjobs vacancy vacancies jobalert jobopening "
    "empleo empleos ofertadeempleo vacante emploi recrutement offredemploi stellenangebot stellenanzeige "
    "vacature vagas emprego offertedilavoro işilanı lowongan loker вакансия вакансии وظائف 求人 招聘 채용"
]).hashes)  # fmt: skip
_JOB = tokenize(["job"]).hashes[0]  # too common to count unless it comes with a link or among other hashtags


class Reading(NamedTuple):
    marked: Marked
    word: Array  # int32[tokens]: the list in `Words.places`, or -1
    telling_word: Array  # int32[tokens]: the same, less the common words if the situation skips them
    topic_row: Array  # int32[tokens]: its row of `Words.topics`, or 0
    tag_weight: Array  # float32[tokens]: for those of a tag
    point: Array  # float64[3, posts]
    extent_m: Array  # float64[posts]
    hour: Array  # int64[posts], or -1
    user_hash: Array  # uint64[posts]
    user: Array  # int32[posts]: the list in `Users`, or -1
    pin: Array  # int32[posts]: the list in `Clients.pins`, or -1
    client: Array  # int64[posts]
    situation: Array  # int64[posts]
    effort: Effort
    words: Array  # int32[posts]: in the body
    known_words: Array  # int32[posts]
    telling_words: Array  # int32[posts]: in the body
    features: Array  # float32[posts, post features]


def read_batch(tables: Tables, posts: PostBatch, rows: slice, widest: bool = False) -> Reading:
    marked = read_markers(posts.texts[rows], posts.place_names[rows])
    lat, lon, clients = posts.lat[rows], posts.lon[rows], tables.clients
    user_hash, pins = hash_strings(posts.user_ids[rows]), pin_keys(lat, lon)
    client = client_rows(clients, hash_strings(posts.sources[rows]), posting_style(marked))
    features = np.zeros((len(lat), len(f.POST_FEATURES)), np.float32)
    features[:, f.CONSTANT] = 1
    features[:, f.TAGGING_CLIENT] = tagging = clients.tagging[client]
    features[:, f.HAS_LINK], features[:, f.CUT_OFF] = marked.has_link, marked.cut_off
    features[:, f.DEFAULT_PIN] = on_default_pin = clients.default_pins.find(pins) >= 0

    situation = np.where(marked.cut_off | (marked.has_link & (tagging > _TAGGING_CLIENT_SHARE)), f.SHARED, f.PLAIN)
    situation[clients.only_visits[client]] = f.VISIT
    situation[marked.style != NO_MARKER] = f.TAGGED
    situation[marked.style == CHECK_IN] = f.CHECKED_IN
    client[on_default_pin] = DEFAULT_PIN_CLIENT

    reading = Reading(
        marked=marked,
        word=tables.words.places.find(marked.tokens.hashes),
        telling_word=np.empty(len(marked.in_body), np.int32),
        topic_row=np.zeros(len(marked.in_body), np.int32),
        tag_weight=np.zeros(len(marked.in_body), np.float32),
        point=earth_centred(lat, lon),
        extent_m=np.array(posts.extent_m[rows], np.float64),
        hour=hours_of(posts.time_ms[rows], lon),
        user_hash=user_hash,
        user=tables.users.places.find(user_hash),
        pin=clients.pins.find(pins),
        client=client,
        situation=situation,
        effort=effort_for(situation, widest),
        words=np.zeros(len(lat), np.int32),
        known_words=np.zeros(len(lat), np.int32),
        telling_words=np.zeros(len(lat), np.int32),
        features=features,
    )
    common = max(_COMMON_PLACES, len(tables.places.prior) // _COMMON_ONE_IN)
    _look_up_words(tables.words, np.where(reading.effort.common_words, np.inf, common), reading)
    _read_text(reading, tables.words.visit_odds, tables.names.word_weights, tables.names.areas)
    return reading


def posting_style(marked: Marked) -> Array:
    """A post that an app cut short is a share, even though its marker was lost."""
    return np.where(marked.cut_off & (marked.style == NO_MARKER), SHARE, marked.style)


def client_rows(clients: Clients, sources: Array, style: Array) -> Array:
    named = clients.sources.find(sources).astype(np.int64)
    return np.where(named >= 0, NAMED_CLIENTS + named, np.where((sources == 0) & (style == 0), NAMELESS_CLIENT, style))


def pin_keys(lat: Array, lon: Array) -> Array:
    """Coordinates to about a metre, as uint64."""
    return (np.rint((lat + 90) * 1e5) * 2**26 + np.rint((lon + 180) * 1e5)).astype(np.uint64)


def hours_of(time_ms: Array, lon: Array) -> Array:
    """The hour of a weekday or weekend by the sun, which needs no time zones. A day starts at 3 in the morning."""
    local_hours = (time_ms + (lon * (_HOUR_MS / 15)).astype(np.int64)) // _HOUR_MS - 3
    weekend = (local_hours // 24 + 3) % 7 >= 5  # the epoch began on a Thursday
    return np.where(time_ms == NO_TIME, -1, local_hours % 24 + 24 * weekend)


@kernel
def opening_key(letters: Array, start: int, end: int) -> np.uint64:
    """The hash of the first few letters of `letters[start:end]`."""
    at, worth = start, 0
    while at < end and worth < OPENING_LETTERS:
        worth += 3 if letters[at] >= _FIRST_DENSE_LETTER else 1
        at += 1
    return hash_span(letters, start, at)


@kernel
def _names_area(marked: Marked, post: int, areas: Postings) -> bool:
    """Whether the tag's first part is an area, with or without a short suffix such as a state's code."""
    tokens, first = marked.tokens, marked.tag_start[post]
    last = first + 1
    while last < marked.tag_end[post] and marked.breaks[last] == JOINED:
        last += 1
    start, end, before_suffix = tokens.letter_starts[first], tokens.letter_starts[last], tokens.letter_starts[last - 1]
    if lookup(areas.table, areas.keys, hash_span(tokens.letters, start, end)) >= 0:
        return True
    is_code = last - first > 1 and end - before_suffix == 2 and tokens.letters[before_suffix] < 128
    return is_code and lookup(areas.table, areas.keys, hash_span(tokens.letters, start, before_suffix)) >= 0


@kernel
def _look_up_words(words: Words, most_places: Array, reading: Reading) -> None:
    starts, lists = reading.marked.tokens.starts, words.places.starts
    for post in range(len(most_places)):
        for token in range(starts[post], starts[post + 1]):
            word = reading.telling_word[token] = reading.word[token]
            if word >= 0:
                reading.topic_row[token] = words.topic_row[word]
                reading.telling_word[token] = -1 if lists[word + 1] - lists[word] > most_places[post] else word


@kernel
def _read_text(reading: Reading, visit_odds: Array, name_words: Postings, areas: Postings) -> None:
    marked, tokens, features = reading.marked, reading.marked.tokens, reading.features
    for post in range(len(features)):
        first, last = tokens.starts[post], marked.body_end[post]
        known, odds, hashtags, says_job = 0, 0.0, 0, False
        for token in range(first, last):
            if reading.word[token] >= 0:
                known += 1
                odds += visit_odds[reading.word[token]]
                reading.telling_words[post] += (reading.telling_word[token] >= 0) & (token < first + MOST_WORDS)
            if tokens.kinds[token] == HASHTAG:
                hashtags += 1
                says_job |= tokens.hashes[token] == _JOB
                for tag in _ADVERT_TAGS:
                    if tokens.hashes[token] == tag:
                        features[post, f.ADVERT] = 1
        if says_job and (marked.has_link[post] or hashtags > 2):
            features[post, f.ADVERT] = 1
        reading.words[post], reading.known_words[post] = last - first, known
        features[post, f.VISIT_WORDS] = odds / np.sqrt(known + 1)
        features[post, f.REPLY] = first < last and tokens.kinds[first] == HANDLE and tokens.begin[first] == 1
        if marked.style[post] == NO_MARKER:
            continue

        total = 0.0
        for token in range(marked.tag_start[post], marked.tag_end[post]):
            word = lookup(name_words.table, name_words.keys, tokens.hashes[token])
            weight = name_words.values[word, 0] if word >= 0 else 1.0
            reading.tag_weight[token] = _HANDLE_WEIGHT if word < 0 and tokens.kinds[token] == HANDLE else weight
            total += reading.tag_weight[token]
        features[post, f.TAG_WEIGHT] = min(total, 1.0)
        features[post, f.HANDLE_TAG] = tokens.kinds[marked.tag_start[post]] == HANDLE
        features[post, f.AREA_TAG] = _names_area(marked, post, areas)
