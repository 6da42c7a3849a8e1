"""Which places get a closer look."""

import numpy as np
import pytest

from offline.link.examples import examples_of
from stream.geo.distance import haversine_m
from stream.geo.nearby import REACH_M, tiles_of
from stream.link import features as f
from stream.link.guests import invite_guests
from stream.link.rough import rough_score
from tests.support.linking import LINK, bystanders, model_of, place, posts_of


def shortlists_of(model, posts):
    shortlists = examples_of(model.linker, posts, [[]] * len(posts)).shortlist
    return [rows[rows >= 0].tolist() for rows in shortlists]


def weights_in(postings, keys, places):
    weights = np.zeros(places)
    for key in keys[keys >= 0]:
        entries = slice(*postings.starts[key : key + 2])
        real = postings.rows[entries] < places
        weights[postings.rows[entries][real]] += postings.values[entries, 0][real]
    return weights


def slow_rough_scores(tables, reading, post, guests):
    """For every place, with minus infinity for those outside the field."""
    tiles, places, marked, point = tables.tiles, tables.places, reading.marked, reading.point[:, post]
    count, tile = len(places.prior), tiles_of(tiles, reading.point)[post]
    near = tiles.neighbours[tiles.neighbour_starts[tile] : tiles.neighbour_starts[tile + 1]]
    gap_m = np.linalg.norm(point - point.clip(tiles.boxes[near, :3], tiles.boxes[near, 3:]), axis=1)
    nearest = np.argsort(gap_m, kind="stable")[: reading.effort.field[post] * len(tiles.boxes) // count + 1]
    field = [row for at in near[nearest[gap_m[nearest] < REACH_M]] for row in range(*tiles.starts[at : at + 2])]

    body = reading.telling_word[marked.tokens.starts[post] : marked.body_end[post]]
    spread_m = max(tables.clients.spread_m[reading.client[post]], reading.extent_m[post] / 2, 12.0)
    scores = np.full(count, -np.inf)
    for row in [*field, *guests]:
        squared_m = np.float32(((places.spots[:, row] - point.astype(np.float32)) ** 2).sum())
        scores[row] = rough_score(places.prior[row], places.size_m[row], squared_m, spread_m)
        scores[row] = max(scores[row] + 0.6 * (body >= 0).sum() * places.word_miss[row], guests.get(row, -np.inf))
    tag = reading.telling_word[marked.tag_start[post] : marked.tag_end[post]]
    scores += 0.6 * weights_in(tables.words.places, body, count) + 0.5 * weights_in(tables.words.places, tag, count)
    return scores + 3 * weights_in(tables.users.places, reading.user[post : post + 1], count)


def test_it_is_the_best_of_the_field_by_a_slow_twin(model, later):
    tables, (reading, lists) = model.linker.tables, model.linker.examine(later, slice(0, 300))
    guests = invite_guests(tables, reading, lists.posts, tiles_of(tables.tiles, reading.point))
    assert guests.counts.any()
    for visit, post in enumerate(lists.posts):
        invited = dict(zip(guests.rows[visit, : guests.counts[visit]].tolist(), guests.scores[visit], strict=False))
        scores = slow_rough_scores(tables, reading, post, invited)
        best = np.sort(scores[np.isfinite(scores)])[-reading.effort.shortlist[post] :]
        rows = lists.rows[lists.starts[visit] : lists.starts[visit + 1]]
        np.testing.assert_allclose(np.sort(scores[rows]), best, atol=1e-3)


@pytest.mark.parametrize(("text", "size"), [("", 6), ("@ Unheard Of", 10), (f"unheard of… {LINK}", f.SHORTLIST)])
def test_with_nothing_but_distance_to_go_on_it_is_the_nearest_places(text, size):
    model = model_of(bystanders(3000, 1500))
    posts = posts_of([(text, *spot) for spot in np.random.default_rng(1).uniform(-700, 700, (100, 2))])
    for lat, lon, rows in zip(posts.lat, posts.lon, shortlists_of(model, posts), strict=True):
        distance_m = haversine_m(lat, lon, model.catalogue.lat, model.catalogue.lon)
        np.testing.assert_allclose(np.sort(distance_m[rows]), np.sort(distance_m)[:size], atol=1)


@pytest.mark.parametrize(("text", "details"), [("#ZenithHall", {}), ("@ Zenith Hall", {}), ("", {"popularity": 1})])
def test_a_named_or_famous_place_is_shortlisted_past_hundreds_of_nearer_ones(text, details):
    model = model_of([*bystanders(3000, 1000), place("hall", "Zenith Hall", 250, **details)])
    assert model.catalogue.row_of["hall"] in shortlists_of(model, posts_of([(text, 0, 0)]))[0]


def test_it_holds_the_true_place_and_no_place_twice(city, model, later, later_rows):
    shortlists = shortlists_of(model, later)
    assert all(len(set(rows)) == len(rows) for rows in shortlists)
    truth = [
        (city.catalogue.ids[row], rows)
        for row, rows in zip(city.true_place[later_rows], shortlists, strict=True)
        if row >= 0
    ]
    assert np.mean([model.catalogue.row_of[place_id] in rows for place_id, rows in truth]) > 0.97


def test_a_common_word_counts_only_where_the_search_is_widest():
    others = bystanders(20_000)
    model = model_of([*(other._replace(name=f"{other.name} Cafe") for other in others[:1100]), *others[1100:]])
    posts = posts_of([("cafe", 0, 0), (f"cafe… {LINK}", 0, 0), (f"{others[0].name} cafe", 0, 0)])
    reading = model.linker.examine(posts, slice(0, 3)).reading
    assert (reading.known_words.tolist(), reading.telling_words.tolist()) == ([1, 1, 2], [0, 1, 1])
