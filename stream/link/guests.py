"""Places that are considered although they are not among the nearest: landmarks, and those that the text names."""

from typing import NamedTuple

import numpy as np

from stream.arrays import Array
from stream.hashing import lookup
from stream.kernels import kernel
from stream.link.effort import MOST_GUESTS
from stream.link.names import FIRST_AFFIXING_LETTER
from stream.link.postings import Postings, around
from stream.link.reading import MOST_WORDS, Reading, opening_key
from stream.link.rough import rough_log, rough_point, rough_score, rough_squared_m
from stream.link.tables import Places, Tables
from stream.posts.tokens import WORD
from stream.selection import SLACK, highest, keep_best, seek

NAMED_REACH_M = 3000.0
MOST_LANDMARKS = 64  # of one tile
_SPREAD_M = 60.0
_LEAST_LANDMARK_M = 100.0
_LEAST_LANDMARK_SCORE = -14.0  # the rough score of a little-known place 250 m away


class Guests(NamedTuple):
    """A row for each post, in the order in which they were visited."""

    room: Array  # int64[posts]
    counts: Array  # int64[posts]
    rows: Array  # int32[posts, MOST_GUESTS], best first
    scores: Array  # float32[posts, MOST_GUESTS]: rough, with a bonus for being named


def invite_guests(tables: Tables, reading: Reading, order: Array, tile: Array) -> Guests:
    room, shape = reading.effort.guests[order], (len(order), MOST_GUESTS)
    guests = Guests(room, np.zeros(len(order), np.int64), np.full(shape, -1, np.int32), np.empty(shape, np.float32))
    _invite_named(tables.places, tables.names.openings, reading, order, tables.tiles.starts[tile], guests)
    scratch = np.empty(MOST_LANDMARKS + SLACK, np.float32), np.empty(MOST_LANDMARKS + 1, np.int32)
    _invite_landmarks(tables.places, reading.point, order, tile, *scratch, guests)
    return guests


@kernel
def _to_beat(guests: Guests, visit: int, least: float) -> float:
    room = guests.room[visit]
    return max(least, guests.scores[visit, room - 1]) if guests.counts[visit] == room else least


@kernel
def _invite(guests: Guests, visit: int, row: int, score: float) -> None:
    """Add a guest, unless it is one already."""
    rows, count, is_new = guests.rows[visit, : guests.room[visit]], guests.counts[visit], True
    for guest in range(MOST_GUESTS):
        is_new &= guests.rows[visit, guest] != row
    if is_new:
        guests.counts[visit] = keep_best(rows, guests.scores[visit], count, row, score)


@kernel
def _invite_named(
    places: Places, openings: Postings, reading: Reading, order: Array, near_row: Array, guests: Guests
) -> None:
    """The places whose name starts as some word of the post does."""
    marked, tokens = reading.marked, reading.marked.tokens
    for visit in range(len(order)):
        post = order[visit]
        first, point, here = tokens.starts[post], rough_point(reading.point, post), near_row[post]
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
            bonus -= 0.5 * rough_log(min(stop - start, 1000))
            low, high = around(openings, key, here, here)
            middle = seek(openings.rows, low, high, here)
            to_beat = _to_beat(guests, visit, -np.inf)
            for entry in range(max(start, middle - window), min(stop, middle + window)):
                row = np.uint64(openings.rows[entry])
                squared = rough_squared_m(places.spots, row, point)
                score = rough_score(places.prior[row], places.size_m[row], squared, _SPREAD_M) + np.float32(bonus)
                if (squared < NAMED_REACH_M**2) & (score > to_beat):
                    _invite(guests, visit, np.int32(row), score)
                    to_beat = _to_beat(guests, visit, -np.inf)


@kernel
def _invite_landmarks(
    places: Places, points: Array, order: Array, tile: Array, scores: Array, chosen: Array, guests: Guests
) -> None:
    for visit in range(len(order)):
        post = order[visit]
        point = rough_point(points, post)
        rows = places.landmarks[places.landmark_starts[tile[post]] : places.landmark_starts[tile[post] + 1]]
        for index in range(len(rows)):
            row = np.uint64(rows[index])
            squared = rough_squared_m(places.spots, row, point)
            score = rough_score(places.prior[row], places.size_m[row], squared, _SPREAD_M)
            scores[index] = score if squared > _LEAST_LANDMARK_M**2 else _LEAST_LANDMARK_SCORE
        to_beat = _to_beat(guests, visit, _LEAST_LANDMARK_SCORE)
        for index in chosen[: highest(scores, len(rows), guests.room[visit], to_beat, chosen)]:
            _invite(guests, visit, rows[index], scores[index])
