"""The kernels against slow twins that read like the equations of Niu et al."""

import math
from collections import Counter, defaultdict
from statistics import mean

import h3
import numpy as np
import pytest

from stream.tags.communities import Clustering, choose_k
from stream.tags.distances import FLOOR, centroids_of, influence, kilometres, log_alpha, log_distances, profiles_of
from stream.tags.paper import paper_mixture
from stream.tags.settings import BASELINES, DISTANCES, PAPER_METHODS, TagSettings
from tests.support.tags import HOME, Post, batch_of, cell_at, districts, log_of

POSTS = districts(500)
LOG = log_of(POSTS)
COUNTS = LOG.count(LOG.all_rows)
CELLS = [h3.int_to_str(cell) for cell in LOG.grid.cells.tolist()]
TAGS = LOG.tag_names.to_pylist()

USES = defaultdict(lambda: defaultdict(list))  # cell, tag: posts
for post, tags in zip(POSTS, batch_of(POSTS).hashtags, strict=True):
    for tag in tags:
        USES[cell_at(post.spot)][tag].append(post)
SPAN = max(post.hour for post in POSTS) - min(post.hour for post in POSTS)


def frequencies(*cells):
    return sum((Counter({tag: len(posts) for tag, posts in USES[cell].items()}) for cell in cells), Counter())


def distribution(*cells):
    pooled = frequencies(*cells)
    return Counter({tag: count / pooled.total() for tag, count in pooled.items()})


def adoption_gaps(a, b):
    first = [{tag: min(post.hour for post in posts) / SPAN for tag, posts in USES[cell].items()} for cell in (a, b)]
    return [first[0][tag] - first[1][tag] for tag in first[0].keys() & first[1].keys()]


def slow_distance(a, b, distance):
    p, q = distribution(a), distribution(b)
    if distance == "temporal":
        return max(mean([abs(gap) for gap in adoption_gaps(a, b)] or [1]), FLOOR) / FLOOR
    if distance == "jaccard":
        return 1 / max((p & q).total() / (p | q).total(), FLOOR)
    return 1 / max(sum(p[tag] * q[tag] for tag in p) / math.hypot(*p.values()) / math.hypot(*q.values()), FLOOR)


def km_between(a, b):
    return h3.great_circle_distance(h3.cell_to_latlng(a), h3.cell_to_latlng(b))


def test_counts_are_exact():
    for row in COUNTS.occupied:
        pairs = slice(*COUNTS.starts[row : row + 2])
        counted = zip(COUNTS.tags[pairs], COUNTS.uses[pairs], COUNTS.users[pairs], strict=True)
        truth = USES[CELLS[row]]
        assert {TAGS[tag]: (uses, users) for tag, uses, users in counted} == {
            tag: (len(posts), len({post.user for post in posts})) for tag, posts in truth.items()
        }
        posts = {post for posts in truth.values() for post in posts}
        assert (COUNTS.cell_posts[row], COUNTS.cell_users[row]) == (len(posts), len({post.user for post in posts}))


def test_visits_count_a_voice_once_a_pane():
    burst, daily = [Post("#burst", 0)] * 24, [Post("#steady", 1 + hour) for hour in range(24)]
    log = log_of(burst + daily)
    counts = log.count(log.all_rows)
    assert counts.uses.tolist() == [24, 24]
    assert counts.visits.tolist() == np.bitwise_count(counts.pane_bits).tolist() == [1, 12]


@pytest.mark.parametrize("distance", DISTANCES)
def test_distances(distance):
    rows = COUNTS.occupied[::4]
    profiles = profiles_of(COUNTS, distance)[rows]
    slow = [[slow_distance(CELLS[a], CELLS[b], distance) for b in rows] for a in rows]
    assert np.exp(log_distances(profiles, profiles, distance)) == pytest.approx(np.array(slow), rel=1e-3)


def test_the_geographic_factor_is_alpha_to_the_haversine_distance():
    points = LOG.grid.points[[0, -1]]
    factor = np.exp(log_alpha(LOG.grid, TagSettings(alpha=1.01)) * kilometres(points, points))
    assert factor[0] == pytest.approx([1, 1.01 ** km_between(CELLS[0], CELLS[-1])])
    assert log_alpha(LOG.grid, TagSettings(alpha=1.01, geography=False)) == 0


def test_a_temporal_centroid_averages_over_the_cells_that_used_a_tag():
    log = log_of([Post("#a", 0), Post("#b", 10), Post("#a", 5, spot=(HOME[0] + 0.1, HOME[1]))])
    profiles = profiles_of(log.count(log.all_rows), "temporal")
    assert centroids_of(profiles, np.zeros(len(log.grid)), 1, "temporal").toarray()[0] - 1 == pytest.approx([0.25, 1])


def test_influence_is_the_signed_mean_gap():
    rows = COUNTS.occupied[::4]
    slow = [[mean(adoption_gaps(CELLS[a], CELLS[b]) or [np.nan]) for b in rows] for a in rows]
    assert influence(COUNTS, rows, rows)[0] == pytest.approx(np.array(slow), abs=1e-5, nan_ok=True)


def slow_estimate(cell, members, method, leave_out):
    everywhere = [other for other in CELLS if not (leave_out and other == cell)]
    community = distribution(*(other for other in everywhere if other in members))
    neighbours = distribution(*h3.grid_ring(cell, 1))
    if method.startswith("hybrid"):
        beta = 0.3 if method == "hybrid-fixed" else len(USES[cell]) / max(len(tags) for tags in USES.values())
        return {tag: beta * community[tag] + (1 - beta) * neighbours[tag] for tag in TAGS}
    return {
        "community": community,
        "neighbour": neighbours,
        "radius": distribution(*(other for other in CELLS if 0 < km_between(cell, other) <= 2)),
        "own": distribution(cell) or distribution(*everywhere),
        "overall": distribution(*everywhere),
    }[method]


@pytest.mark.parametrize(
    ("method", "leave_out"),
    [(name, False) for name in (*PAPER_METHODS, *BASELINES)] + [("hybrid", True), ("overall", True)],
)
def test_estimators(method, leave_out):
    settings = TagSettings(method, beta=0.3, radius_km=2)
    communities = Clustering(COUNTS, LOG.grid, settings).communities(3)
    mixture = paper_mixture(COUNTS, LOG.grid, communities, settings, leave_out)
    rows = np.arange(0, len(CELLS), 11)
    best, best_p, _ = mixture.top(rows, 5, np.zeros((len(rows), 0), np.int32))
    for index, row in enumerate(rows):
        members = {CELLS[other] for other in np.flatnonzero(communities == communities[row])}
        estimate = slow_estimate(CELLS[row], members, method, leave_out)
        slow = np.array([estimate[tag] for tag in TAGS])
        assert mixture.distribution(row) == pytest.approx(slow)
        listed = best[index] >= 0
        assert best_p[index, listed] == pytest.approx(np.sort(slow[slow > 0])[::-1][:5])
        assert best_p[index, listed] == pytest.approx(slow[best[index, listed]])


def district_of(log, rows):
    return [round((h3.cell_to_latlng(h3.int_to_str(int(cell)))[1] - HOME[1]) * 10) for cell in log.grid.cells[rows]]


@pytest.mark.parametrize(
    ("distance", "geography"),
    [("cosine", True), ("jaccard", True), ("temporal", True), ("cosine", False), ("jaccard", False)],
)
def test_planted_districts_are_found_and_empty_cells_join_the_nearest(distance, geography):
    log = log_of([post._replace(text=post.text.replace("#all", "")) for post in districts(3000)])
    counts = log.count(log.all_rows)
    communities = Clustering(counts, log.grid, TagSettings(distance=distance, geography=geography)).communities(3)
    assert len(set(communities)) == len(set(zip(communities, district_of(log, slice(None)), strict=True))) == 3


def test_k_is_chosen_to_fit_the_districts():
    log = log_of(districts(3000, count=4))
    early, late = map(log.count, log.split(log.all_rows, 0.5))
    assert choose_k(early, late, log.grid, TagSettings())[0] == 4
    assert choose_k(early, late, log.grid, TagSettings(communities=7))[0] == 7
