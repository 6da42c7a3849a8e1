"""Dummy places from a quadtree over the unrelated posts (§4.3), and the scatter of each place's posts (Eq. 1)."""

import heapq

import numpy as np
from scipy.spatial import KDTree

from offline.sbm.corpus import Corpus
from offline.sbm.settings import SbmSettings
from stream.arrays import Array
from stream.geo.distance import EARTH_RADIUS_M
from stream.places.catalogue import Catalogue
from stream.sbm.sites import Sites, positions

MAX_DEPTH = 21  # cells of 19 m; thousands of posts can share one point, so depth must end
MIN_SIGMA_M = 15.0  # check-ins sit exactly on the pin
DEFAULT_SIGMA_M = 50.0
POOLED_POSTS = 30  # the pooled variance counts for this many of a place's posts
MAX_SCATTER_M = 150.0  # a post further than this from its place counts as this far, so that strays do not set σ


def quadtree_leaves(lat: Array, lon: Array, limit: int, min_posts: int) -> list[Array]:
    """The posts of up to `limit` leaves, fullest first. There is always one, and any others hold `min_posts`."""
    column, row = (((degrees + 180) / 360 * (2**MAX_DEPTH - 1)).astype(np.int64) for degrees in (lon, lat))
    # The first post's number settles ties, as no two cells share it.
    cells, final, full = [(-len(lat), 0, 0, np.arange(len(lat)))], [], 1
    while cells and full < limit and -cells[0][0] >= 4 * min_posts:
        cell = _, _, depth, posts = heapq.heappop(cells)
        if depth == MAX_DEPTH:
            final.append(cell)
            continue
        bit = MAX_DEPTH - 1 - depth
        quadrant = (column[posts] >> bit & 1) * 2 + (row[posts] >> bit & 1)
        children = [child for corner in range(4) if len(child := posts[quadrant == corner]) >= min_posts]
        for child in children:
            heapq.heappush(cells, (-len(child), int(child[0]), depth + 1, child))
        full += len(children) - 1
    return [posts for *_, posts in sorted(cells + final)[:limit]]


def place_dummies(lat: Array, lon: Array, settings: SbmSettings) -> tuple[Array, Array]:
    """The dummy places' positions, and each post's dummy."""
    if len(lat) == 0:
        return np.empty((0, 3)), np.empty(0, np.int32)
    points, leaves = positions(lat, lon), quadtree_leaves(lat, lon, settings.max_dummies, settings.dummy_posts)
    centres = np.array([points[posts].mean(axis=0) for posts in leaves])
    centres *= EARTH_RADIUS_M / np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1.0)
    dummy = np.full(len(lat), -1, np.int32)
    for number, posts in enumerate(leaves):
        dummy[posts] = number
    dummy[dummy < 0] = KDTree(centres).query(points[dummy < 0])[1]
    return centres, dummy


def fit_sites(catalogue: Catalogue, corpus: Corpus, settings: SbmSettings) -> tuple[Sites, Array, Array]:
    """The sites; each post's site, real or dummy; and its distance from there in metres."""
    related, real = corpus.place >= 0, len(catalogue)
    centres, dummy = place_dummies(corpus.lat[~related], corpus.lon[~related], settings)
    position = np.vstack((positions(catalogue.lat, catalogue.lon), centres))
    site = corpus.place.astype(np.int32)
    site[~related] = real + dummy
    distance_m = np.linalg.norm(positions(corpus.lat, corpus.lon) - position[site], axis=1)

    per_axis = np.where(related, np.minimum(distance_m, MAX_SCATTER_M), distance_m) ** 2 / 2
    posts, scatter = np.bincount(site, minlength=len(position)), np.bincount(site, per_axis, len(position))
    pooled = (per_axis[related].sum() + POOLED_POSTS * DEFAULT_SIGMA_M**2) / (related.sum() + POOLED_POSTS)
    expected = pooled + catalogue.radius_m.astype(float) ** 2 / 4  # the variance of a uniform disc
    variance = np.concatenate(
        (
            (scatter[:real] + POOLED_POSTS * expected) / (posts[:real] + POOLED_POSTS),
            scatter[real:] / np.maximum(posts[real:] - 1, 1),
        )
    )
    sigma_m = np.maximum(np.sqrt(variance), MIN_SIGMA_M).astype(np.float32)
    return Sites(position, sigma_m, posts.astype(np.int32)), site, distance_m
