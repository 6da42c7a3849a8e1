"""From the hundreds of places around a post, pick the few that are worth a closer look.

The field is the nearest tiles, plus landmarks and places that the text names from farther off. It is a few runs of
rows, so each list of postings is merged with it in a few steps. A rough score then keeps the best.
"""

from typing import NamedTuple

import numpy as np

from stream.arrays import Array
from stream.geo import nearby
from stream.geo.nearby import MOST_TILES, TILE_PLACES, Tiles, close_tiles, kernel, squared_distance, tile_of
from stream.hashing import lookup
from stream.link import features as f
from stream.link.names import FIRST_AFFIXING_LETTER
from stream.link.postings import Postings, seek
from stream.link.reading import Reading, opening_key
from stream.link.tables import Places, Tables
from stream.posts.tokens import WORD

NAMED_REACH_M = 3000.0
MOST_WORDS = 128  # of a body that are weighed
# The size of the field and of the shortlist. A share or a known visit is often about a place that it gives little hint
# of. Any other post is linked only on a tag or a name, which also puts the place near the top of a rough ranking.
_WIDE, _NARROW = (300, f.SHORTLIST), (160, 10)
_LEAST_LANDMARK_SCORE = -14.0  # the rough score of a little-known place 250 m away
_GUESTS = 10  # landmarks and named places in the field
_LEAST_SPREAD_M = 12.0
_WORD_SHARE = 0.6  # words are not independent, so their sum overstates the case


class _Field(NamedTuple):
    """Scratch space for one post."""

    rings: Array
    tiles: Array  # int32[MOST_TILES]
    guests: Array  # int32[_GUESTS]: rows, best first
    guest_scores: Array  # float32[_GUESTS]
    runs: Array  # int64[runs, 3]: first row, end row, and what to add to a row for its position below
    rows: Array  # int32[positions]
    scores: Array  # float32[positions]
    found: Array  # float32[positions, 2]: the sum and the greatest of the words' weights
    kept: Array  # int32[SHORTLIST]: positions, best first
    kept_scores: Array  # float32[SHORTLIST]


def pick_shortlist(tables: Tables, reading: Reading) -> tuple[Array, Array]:
    """int32[posts, SHORTLIST] of rows, padded with -1, and their features with those for words filled in."""
    posts, positions = len(reading.user), MOST_TILES * TILE_PLACES + _GUESTS
    shortlist = np.full((posts, f.SHORTLIST), -1, np.int32)
    features = np.zeros((posts, len(f.PLACE_FEATURES), f.SHORTLIST), np.float32)
    field = _Field(
        rings=np.empty(nearby.RINGS + nearby.MOST_NEIGHBOURS, np.int32),
        tiles=np.empty(MOST_TILES, np.int32),
        guests=np.empty(_GUESTS, np.int32),
        guest_scores=np.empty(_GUESTS, np.float32),
        runs=np.empty((MOST_TILES + _GUESTS, 3), np.int64),
        rows=np.empty(positions, np.int32),
        scores=np.empty(positions, np.float32),
        found=np.empty((positions, 2), np.float32),
        kept=np.empty(f.SHORTLIST, np.int32),
        kept_scores=np.empty(f.SHORTLIST, np.float32),
    )
    lists = tables.names.openings, tables.words.places, tables.users.places
    _pick(tables.tiles, tables.places, *lists, tables.clients.spread_m, reading, field, shortlist, features)
    return shortlist, features


@kernel
def _rough_log(value: float) -> np.float32:
    """Within 0.06 of the logarithm, less a constant: a float's bits are nearly its logarithm to base 2."""
    return np.float32(np.float32(value).view(np.int32) - np.int32(0x3F800000)) * np.float32(np.log(2) / 2**23)


@kernel
def _rough_score(prior: float, size_m: float, squared_m: float, spread_m: float) -> np.float32:
    """Log popularity plus the log of a heavy-tailed density."""
    scale = np.float32(spread_m * spread_m) + np.float32(0.25) * size_m * size_m
    return prior + np.float32(0.7) * _rough_log(scale) - np.float32(1.7) * _rough_log(scale + np.float32(squared_m))


@kernel
def _keep_best(items: Array, scores: Array, capacity: int, count: int, item: int, score: float) -> int:
    """Insert into a list of fixed capacity that is sorted best first, and return its new length."""
    if count == capacity:
        if score <= scores[count - 1]:
            return count
        count -= 1
    at = count
    while at > 0 and scores[at - 1] < score:
        items[at], scores[at] = items[at - 1], scores[at - 1]
        at -= 1
    items[at], scores[at] = item, score
    return count + 1


@kernel
def _invite(field: _Field, count: int, row: int, score: float) -> int:
    """Add a guest, unless it is one already."""
    if count == _GUESTS and score <= field.guest_scores[count - 1]:
        return count
    for guest in range(count):
        if field.guests[guest] == row:
            return count
    return _keep_best(field.guests, field.guest_scores, _GUESTS, count, row, score)


@kernel
def _invite_named(
    tiles: Tiles, places: Places, openings: Postings, reading: Reading, post: int, tile: int, field: _Field
) -> int:
    """Make guests of the places whose name starts as some word of the post does; their score is the bonus for it."""
    marked, tokens = reading.marked, reading.marked.tokens
    first, count = tokens.starts[post], 0
    for token in range(marked.tag_end[post] - 1, first - 1, -1):
        in_tag = token >= marked.tag_start[post]
        # The postings already find a name in plain words, unless the script joins other words to it.
        plain = tokens.kinds[token] == WORD and tokens.letters[tokens.letter_starts[token]] < FIRST_AFFIXING_LETTER
        if not in_tag and (token >= min(marked.body_end[post], first + MOST_WORDS) or plain):
            continue
        end = tokens.letter_starts[marked.tag_end[post] if in_tag else token + 1]
        key = lookup(openings.table, openings.keys, opening_key(tokens.letters, tokens.letter_starts[token], end))
        if key < 0:
            key = lookup(openings.table, openings.keys, tokens.hashes[token])
        if key < 0:
            continue
        start, stop = openings.starts[key], openings.starts[key + 1]
        opens_tag = token <= marked.tag_start[post] + 1 and in_tag
        bonus, window = (9.0, 256) if opens_tag else (5.0, 32)
        bonus -= 0.5 * _rough_log(min(stop - start, 1000))
        middle = seek(openings.rows, start, stop, tiles.starts[tile])
        for entry in range(max(start, middle - window), min(stop, middle + window)):
            row = openings.rows[entry]
            squared = squared_distance(tiles.xyz, row, reading.point, post)
            if squared < NAMED_REACH_M**2:
                score = _rough_score(places.prior[row], places.size_m[row], squared, 60.0)
                count = _invite(field, count, row, score + bonus)
    return count


@kernel
def _lay_out(tiles: Tiles, field: _Field, close: int, guests: int) -> tuple[int, int]:
    """Merge the close tiles and the guests into ascending runs. Returns the numbers of runs and of positions."""
    runs = positions = next_tile = done = 0
    while True:
        first = end = tiles.xyz.shape[1]
        for guest in range(guests):
            if done <= field.guests[guest] < first:
                first, end = field.guests[guest], field.guests[guest] + 1
        if next_tile < close and tiles.starts[field.tiles[next_tile]] <= first:
            first, end = tiles.starts[field.tiles[next_tile]], tiles.starts[field.tiles[next_tile] + 1]
            next_tile += 1
        if first == end:
            return runs, positions
        if runs == 0 or first > done:
            field.runs[runs, 0], field.runs[runs, 2] = first, positions - first
            runs += 1
        field.runs[runs - 1, 1] = done = end
        positions += end - first


@kernel
def _add_list(postings: Postings, key: int, field: _Field, runs: int, share: float, is_word: bool) -> None:
    entry, stop = postings.starts[key], postings.starts[key + 1]
    if stop - entry > 8:
        entry = seek(postings.rows, entry, stop, field.runs[0, 0])
        stop = seek(postings.rows, entry, stop, field.runs[runs - 1, 1])
    for run in range(runs):
        if entry == stop:
            return
        first, end, shift = field.runs[run, 0], field.runs[run, 1], field.runs[run, 2]
        if postings.rows[entry] < first:
            entry = seek(postings.rows, entry, min(stop, entry + first - postings.rows[entry]), first)
        while entry < stop and postings.rows[entry] < end:
            position, weight = postings.rows[entry] + shift, postings.values[entry, 0]
            field.scores[position] += share * weight
            if is_word:
                field.found[position, 0] += weight
                field.found[position, 1] = max(field.found[position, 1], weight)
            entry += 1


@kernel
def _keep_highest(field: _Field, positions: int, size: int) -> int:
    """Fill `field.kept`. The weakest of as many groups' best scores is a floor that spares most of the sorting."""
    scores, best = field.scores, field.kept_scores
    for group in range(size):
        best[group] = -np.inf
    for first in range(0, positions - size + 1, size):
        for group in range(size):
            best[group] = max(best[group], scores[np.uint64(first + group)])
    floor = best[0]
    for group in range(size):
        floor = min(floor, best[group])
    kept = 0
    for position in range(positions):
        if scores[position] >= floor:
            kept = _keep_best(field.kept, best, size, kept, position, scores[position])
    return kept


@kernel
def _pick(
    tiles: Tiles,
    places: Places,
    openings: Postings,
    words: Postings,
    users: Postings,
    client_spread_m: Array,
    reading: Reading,
    field: _Field,
    shortlist: Array,
    features: Array,
) -> None:
    marked, point, xyz = reading.marked, reading.point, tiles.xyz
    for post in range(len(shortlist)):
        spread_m = max(client_spread_m[reading.client[post]], reading.extent_m[post] / 2, _LEAST_SPREAD_M)
        field_places, size = _WIDE if reading.situation[post] in (f.SHARED, f.VISIT) else _NARROW
        tile = tile_of(tiles, point, post)
        guests = _invite_named(tiles, places, openings, reading, post, tile, field)
        for entry in range(places.landmark_starts[tile], places.landmark_starts[tile + 1]):
            row = places.landmarks[entry]
            squared = squared_distance(xyz, row, point, post)
            score = _rough_score(places.prior[row], places.size_m[row], squared, 60.0)
            if squared > 100.0**2 and score > _LEAST_LANDMARK_SCORE:
                guests = _invite(field, guests, row, score)
        close = close_tiles(tiles, tile, point, post, field_places, field.rings, field.tiles)
        runs, positions = _lay_out(tiles, field, close, guests)
        if runs == 0:
            continue

        known_words = np.float32(min(reading.known_words[post], MOST_WORDS))
        for run in range(runs):
            shift = field.runs[run, 2]
            for row in range(np.uint64(field.runs[run, 0]), np.uint64(field.runs[run, 1])):
                slot = np.uint64(np.int64(row) + shift)
                squared = squared_distance(xyz, row, point, post)
                score = _rough_score(places.prior[row], places.size_m[row], squared, spread_m)
                field.scores[slot] = score + np.float32(_WORD_SHARE) * known_words * places.word_miss[row]
                field.rows[slot] = row
        for position in range(positions):
            field.found[position, 0] = field.found[position, 1] = 0
        for guest in range(guests):
            run = 0
            while field.runs[run, 1] <= field.guests[guest]:
                run += 1
            position = field.guests[guest] + field.runs[run, 2]
            field.scores[position] = max(field.scores[position], field.guest_scores[guest])

        counted = 0
        for token in range(marked.tokens.starts[post], marked.body_end[post]):
            if reading.word[token] >= 0 and counted < MOST_WORDS:
                _add_list(words, reading.word[token], field, runs, _WORD_SHARE, True)
                counted += 1
        for token in range(marked.tag_start[post], marked.tag_end[post]):
            if reading.word[token] >= 0:
                _add_list(words, reading.word[token], field, runs, 0.5, False)
        if reading.user[post] >= 0:
            _add_list(users, reading.user[post], field, runs, 3.0, False)

        kept = _keep_highest(field, positions, size)
        for rank in range(kept):
            position = field.kept[rank]
            row = shortlist[post, rank] = field.rows[position]
            features[post, f.WORDS, rank] = field.found[position, 0] + known_words * places.word_miss[row]
            features[post, f.BEST_WORD, rank] = field.found[position, 1]
