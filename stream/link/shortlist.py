"""From the hundreds of places around a post, pick the few that are worth a closer look.

The field is the nearest tiles and the guests. It is a few runs of rows, so each list of postings is merged with it in
a few steps. A rough score then keeps the best.
"""

from typing import NamedTuple

import numpy as np

from stream.arrays import Array
from stream.geo.nearby import MOST_NEIGHBOURS, MOST_TILES, TILE_PLACES, Tiles, close_tiles, tiles_of
from stream.kernels import kernel
from stream.link import features as f
from stream.link.effort import MOST_GUESTS
from stream.link.guests import Guests, invite_guests
from stream.link.postings import Postings, around, expect
from stream.link.reading import MOST_WORDS, Reading
from stream.link.rough import Point, rough_point, rough_score, rough_squared_m
from stream.link.tables import Places, Tables
from stream.selection import SLACK, highest, seek

_LEAST_SPREAD_M = 12.0
_WORD_SHARE = 0.6  # words are not independent, so their sum overstates the case
_TAG_SHARE, _USER_SHARE = 0.5, 3.0
_LEAST_SCORE = -200.0
_LONG_SPAN = 48  # entries; a longer span is narrowed by searching
_MOST_RUNS = MOST_TILES + MOST_GUESTS
_POSITIONS = MOST_TILES * TILE_PLACES + MOST_GUESTS


class Shortlists(NamedTuple):
    """The candidates of post `posts[i]` are `starts[i]:starts[i + 1]`."""

    posts: Array  # int64[posts]
    starts: Array  # int64[posts + 1]
    rows: Array  # int32[candidates]: of the catalogue
    features: Array  # float32[place features, candidates]

    def rows_at(self, candidates: Array) -> Array:
        """The catalogue rows of some candidates, with -1 for -1."""
        return np.append(self.rows, np.int32(-1))[candidates]


class _Field(NamedTuple):
    """Scratch space for one post. A place's position is its row plus its run's shift."""

    gaps: Array  # float32[neighbours]
    chosen: Array  # int32: tiles, and later positions
    runs: Array  # int64[runs, 3]: first row, end row, and shift
    spans: Array  # int64[spans, 3]: first entry, end entry, and run
    rows: Array  # int32[positions]
    scores: Array  # float32[positions]
    found: Array  # float32[positions, 2]: the sum and the greatest of the body's words' weights


def pick_shortlists(tables: Tables, reading: Reading) -> Shortlists:
    """Only the features for words are filled in."""
    tile = tiles_of(tables.tiles, reading.point)
    order = np.argsort(tile)  # neighbouring posts read the same places and postings, which then stay in the cache
    room = int(reading.effort.shortlist.sum())
    features = np.zeros((len(f.PLACE_FEATURES), room), np.float32)
    lists = Shortlists(order, np.zeros(len(order) + 1, np.int64), np.empty(room, np.int32), features)
    field = _Field(
        gaps=np.empty(MOST_NEIGHBOURS + SLACK, np.float32),
        chosen=np.empty(_POSITIONS + 1, np.int32),
        runs=np.empty((_MOST_RUNS, 3), np.int64),
        spans=np.empty((MOST_WORDS * _MOST_RUNS + 1, 3), np.int64),
        rows=np.empty(_POSITIONS, np.int32),
        scores=np.zeros(_POSITIONS + SLACK, np.float32),
        found=np.zeros((_POSITIONS + 1, 2), np.float32),
    )
    spread_m = np.maximum(np.maximum(tables.clients.spread_m[reading.client], reading.extent_m / 2), _LEAST_SPREAD_M)
    guests = invite_guests(tables, reading, order, tile)
    postings = tables.words.places, tables.users.places
    _pick(tables.tiles, tables.places, *postings, reading, tile, spread_m, guests, field, lists)
    return lists._replace(rows=lists.rows[: lists.starts[-1]])


@kernel
def _lay_out_tiles(tiles: Tiles, field: _Field, close: int) -> tuple[int, int]:
    """Make runs of the chosen tiles. Returns the numbers of runs and of positions."""
    runs = positions = first = 0
    end = -1
    for tile in field.chosen[:close]:
        opens = tiles.starts[tile] != end
        runs += opens
        first, end = tiles.starts[tile] if opens else first, tiles.starts[tile + 1]
        positions += end - tiles.starts[tile]
        field.runs[runs - 1, 0], field.runs[runs - 1, 1], field.runs[runs - 1, 2] = first, end, positions - end
    return runs, positions


@kernel
def _score_run(places: Places, point: Point, spread_m: float, missed: float, field: _Field, run: int) -> None:
    first, size = np.uint64(field.runs[run, 0]), field.runs[run, 1] - field.runs[run, 0]
    position = np.uint64(field.runs[run, 0] + field.runs[run, 2])
    for step in range(np.uint64(size)):
        row = first + step
        score = rough_score(places.prior[row], places.size_m[row], rough_squared_m(places.spots, row, point), spread_m)
        field.scores[position + step] = score + missed * places.word_miss[row]
    for step in range(np.uint64(size)):
        field.rows[position + step] = first + step


@kernel
def _add_lists(postings: Postings, keys: Array, field: _Field, runs: int, share: float, in_body: bool) -> None:
    """Finding every span of entries before reading any lets the processor wait for their memory all at once."""
    spans, rows, count = field.spans, postings.rows, np.uint64(0)
    for key in keys:
        for run in range(runs if key >= 0 else 0):
            first, end = around(postings, key, field.runs[run, 0], field.runs[run, 1] - 1)
            spans[count, 0], spans[count, 1], spans[count, 2] = first, end, run
            count += np.uint64(first < end)
    kept = np.uint64(0)
    for span in range(count):
        first, end, run = spans[span, 0], spans[span, 1], spans[span, 2]
        spans[kept, 0], spans[kept, 1], spans[kept, 2] = first, end, run
        meets = (rows[np.uint64(first)] < field.runs[run, 1]) & (rows[np.uint64(end - 1)] >= field.runs[run, 0])
        kept += np.uint64(meets)
    for span in range(kept):
        first, end, run = spans[span, 0], spans[span, 1], spans[span, 2]
        low, high, shift = field.runs[run, 0], field.runs[run, 1], field.runs[run, 2]
        if end - first > _LONG_SPAN:
            first, end = seek(rows, first, end, low), seek(rows, first, end, high)
        for entry in range(np.uint64(first), np.uint64(end)):
            inside = np.uint64(rows[entry] - low) < np.uint64(high - low)
            position, weight = np.uint64(rows[entry] + shift if inside else _POSITIONS), postings.values[entry, 0]
            field.scores[position] += np.float32(share) * weight
            if in_body:
                field.found[position, 0] += weight
                field.found[position, 1] = max(field.found[position, 1], weight)


@kernel
def _pick(
    tiles: Tiles,
    places: Places,
    words: Postings,
    users: Postings,
    reading: Reading,
    tile: Array,
    spread_m: Array,
    guests: Guests,
    field: _Field,
    lists: Shortlists,
) -> None:
    marked, effort, found, candidate = reading.marked, reading.effort, field.found.reshape(-1), 0
    for visit in range(len(lists.posts)):
        post = lists.posts[visit]
        point = rough_point(reading.point, post)
        telling_words = np.float32(reading.telling_words[post])
        missed = np.float32(_WORD_SHARE) * telling_words
        expect(words, reading.telling_word[marked.tokens.starts[post] : marked.tag_end[post]], tiles.starts[tile[post]])
        expect(users, reading.user[post : post + 1], tiles.starts[tile[post]])
        close = close_tiles(tiles, tile[post], reading.point, post, effort.field[post], field.gaps, field.chosen)
        tile_runs, positions = _lay_out_tiles(tiles, field, close)
        for run in range(tile_runs):
            _score_run(places, point, spread_m[post], missed, field, run)

        runs = tile_runs
        for guest in range(guests.counts[visit]):
            row, position = guests.rows[visit, guest], positions
            for run in range(tile_runs):
                inside = (field.runs[run, 0] <= row) & (row < field.runs[run, 1])
                position = row + field.runs[run, 2] if inside else position
            if position == positions:
                field.runs[runs, 0], field.runs[runs, 1], field.runs[runs, 2] = row, row + 1, position - row
                _score_run(places, point, spread_m[post], missed, field, runs)
                runs, positions = runs + 1, positions + 1
            field.scores[position] = max(field.scores[position], guests.scores[visit, guest])

        for slot in range(2 * positions):
            found[slot] = 0
        first = marked.tokens.starts[post]
        body = reading.telling_word[first : min(marked.body_end[post], first + MOST_WORDS)]
        _add_lists(words, body, field, runs, _WORD_SHARE, True)
        _add_lists(
            words, reading.telling_word[marked.tag_start[post] : marked.tag_end[post]], field, runs, _TAG_SHARE, False
        )
        _add_lists(users, reading.user[post : post + 1], field, runs, _USER_SHARE, False)

        kept = highest(field.scores, positions, effort.shortlist[post], _LEAST_SCORE, field.chosen)
        for position in field.chosen[:kept]:
            row = lists.rows[candidate] = field.rows[position]
            lists.features[f.WORDS, candidate] = field.found[position, 0] + telling_words * places.word_miss[row]
            lists.features[f.BEST_WORD, candidate] = field.found[position, 1]
            candidate += 1
        lists.starts[visit + 1] = candidate
