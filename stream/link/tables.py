"""Everything that the default linker knows, as plain arrays."""

from typing import Any, NamedTuple, get_type_hints

import numpy as np

from stream.arrays import Array, Arrays, under_prefix, with_prefix
from stream.geo.nearby import Tiles
from stream.link.postings import Postings

CATEGORIES = 256  # 0 is unknown
HOURS = 48  # those of a weekday, then those of a weekend day
TOPICS = 32
UNIT_BYTE = 127  # the length of a unit vector kept in int8
BYTE_SCALE = 16  # a log ratio kept in an int8 is this many times its value
RINGS_PER_E = 2  # ring i of a distance profile starts at exp(i / RINGS_PER_E) - 1 metres
RINGS = 20
# The first rows of `Clients`; those before DEFAULT_PIN_CLIENT are by marker style, for clients with no row.
DEFAULT_PIN_CLIENT, NAMELESS_CLIENT, NAMED_CLIENTS = 3, 4, 5


class Names(NamedTuple):
    """Each place's name, aliases and handle, one a line, as tokens."""

    starts: Array  # int64[places + 1]: into the per-token arrays
    letter_starts: Array  # int64[places + 1]
    lengths: Array  # uint16[tokens]
    breaks: Array  # uint8[tokens]
    beginnings: Array  # uint16[tokens]: see `stream.link.names.beginning`
    weights: Array  # float32[tokens]: from near 0 for a word in many names to 1 for a word in one
    letters: Array  # uint16: the low half of each folded code point
    openings: Postings  # by the first letters of a name
    word_weights: Postings  # one entry for each word of a name: its weight
    areas: Postings  # keys only: the letters of names that stand for an area


class Places(NamedTuple):
    spots: Array  # float32[3, places]: `Tiles.xyz`, for rough scores
    prior: Array  # float32[places]: log popularity
    size_m: Array  # float32[places]
    traits: Array  # float32[places, 5]: listed popularity, visitors, recent visits, area entry, visitors' activity
    word_miss: Array  # float32[places]: log likelihood ratio of a word never seen at the place
    name_hash: Array  # uint64[places]
    category: Array  # uint8[places]
    topics: Array  # int8[places, TOPICS]
    hours_row: Array  # int32[places]: its row of `hours`, or 0
    hours: Array  # int8[rows, HOURS]: log ratio to its category's
    category_hours: Array  # float32[CATEGORIES, HOURS]: log ratio to all places'
    landmark_starts: Array  # int64[tiles + 1]
    landmarks: Array  # int32: large or popular places that reach each tile


class Words(NamedTuple):
    places: Postings  # what the word adds to `word_miss`
    visit_odds: Array  # float32[words]: log ratio of its use in posts about places to that in the others
    topic_row: Array  # int32[words]: its row of the next two, or 0
    topics: Array  # float32[rows, TOPICS]
    categories: Array  # int8[rows, CATEGORIES]: log likelihood ratio


class Users(NamedTuple):
    places: Postings  # visits, recency
    visits: Array  # float32[users]
    activity: Array  # float32[users + 1]: log places visited, less the usual; the last is for an unknown user
    taste: Array  # float32[users, TOPICS]: the mean of their places' topics, less everyone's


class Clients(NamedTuple):
    """How each posting app behaves."""

    sources: Postings  # keys only: row NAMED_CLIENTS + i is for key i
    density: Array  # float32[clients, RINGS]: density, per square metre, of a post's offset from its place
    spread_m: Array  # float32[clients]: the median offset
    tagging: Array  # float32[clients]: share of posts with a marker
    only_visits: Array  # bool[clients]: its training posts all came with a place
    pins: Postings  # by exact coordinates: visits
    default_pins: Postings  # keys only


class Weights(NamedTuple):
    hidden: Array  # float32[units, NETWORK_INPUTS + 1], the last being the bias
    output: Array  # float32[units]
    direct: Array  # float32[NETWORK_INPUTS]
    ranking: Array  # float32[situations, place features + 1], the last being for the network's score
    decision: Array  # float32[situations, place features + post features]


class Tables(NamedTuple):
    tiles: Tiles
    names: Names
    places: Places
    words: Words
    users: Users
    clients: Clients


def to_arrays(record: Any) -> Arrays:
    """The arrays of a named tuple and of those inside it."""
    arrays: Arrays = {}
    for name, value in record._asdict().items():
        arrays |= {name: value} if isinstance(value, np.ndarray) else with_prefix(name, to_arrays(value))
    return arrays


def from_arrays(kind: Any, arrays: Arrays) -> Any:
    """The reverse of `to_arrays`. Always read-only, as mapped files are, so that kernels compile once."""
    return kind(*(
        _read_only(arrays[name]) if part == Array else from_arrays(part, under_prefix(name, arrays))
        for name, part in get_type_hints(kind).items()
    ))  # fmt: skip


def frozen(record: Any) -> Any:
    return from_arrays(type(record), to_arrays(record))


def _read_only(array: Array) -> Array:
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
