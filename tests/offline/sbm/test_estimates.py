"""What is estimated outside the samplers: dummy places, scatter, region Gaussians and the response."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from offline.sbm.gaussians import FLOOR_DENSITY, contour, densities, fit_gaussians
from offline.sbm.response import MIN_VARIANCE, fit_response
from offline.sbm.settings import SbmSettings
from offline.sbm.sites import DEFAULT_SIGMA_M, MIN_SIGMA_M, fit_sites, place_dummies, quadtree_leaves
from stream.geo.distance import METRES_PER_DEGREE
from stream.places.catalogue import Catalogue, Place
from stream.sbm.sites import positions
from tests.support.sbm import corpus_of, wrap


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def density_at(gaussians, points):
    out = np.empty((len(points), len(gaussians)))
    for point, row in zip(points, out, strict=True):
        densities(gaussians, point, row)
    return out


@pytest.mark.parametrize("limit", [1, 5, 40, 10_000])
def test_quadtree_leaves_are_few_full_and_apart(rng, limit):
    lat, lon = rng.normal(40, 0.05, (2, 5000))
    leaves = quadtree_leaves(lat, lon, limit, 20)
    sizes = [len(posts) for posts in leaves]
    assert len(np.unique(np.concatenate(leaves))) == sum(sizes)
    assert sizes == sorted(sizes, reverse=True)
    assert min(sizes) >= 20
    assert len(leaves) == limit if limit < 10_000 else max(sizes) < 80


def test_posts_on_one_point_make_one_dummy_and_strays_join_the_nearest():
    lat, lon = np.repeat([1.0, 50.0, 49.0], [5000, 100, 1]), np.zeros(5101)
    centres, dummy = place_dummies(lat, lon, SbmSettings())
    np.testing.assert_allclose(centres, positions([1, 50], [0, 0]), atol=0.01)
    assert np.bincount(dummy).tolist() == [5000, 101]


def scatter(places, lat, place):
    corpus = corpus_of([""] * len(lat), [None] * len(lat), lat, np.zeros(len(lat)), place)
    return fit_sites(Catalogue.of(places), corpus, SbmSettings())[0].sigma_m


def test_scatter_is_a_places_own_given_many_posts_and_pooled_given_none(rng):
    places = [Place(str(row), "", row, 0) for row in range(3)]
    place = np.repeat([0, 1], 3000)
    sigma = scatter(places, place + np.where(place, 80, 30) * np.sqrt(2) / METRES_PER_DEGREE, place)
    np.testing.assert_allclose(sigma, [30, 80, np.sqrt((30**2 + 80**2) / 2)], rtol=0.03)


def test_scatter_has_a_floor_a_default_and_grows_with_a_places_size():
    places = [Place("kiosk", "", 0, 0), Place("park", "", 1, 0, radius_m=1000)]
    assert scatter(places, np.zeros(500), np.zeros(500))[0] == MIN_SIGMA_M
    np.testing.assert_allclose(scatter(places, [], []), [DEFAULT_SIGMA_M, 500], rtol=0.01)


@pytest.mark.parametrize(("lat", "lon"), [(0, 0), (40.7, -74), (-17, 180)])
def test_a_small_region_is_the_plane_gaussian_of_equations_7_and_8(rng, lat, lon):
    plane = rng.multivariate_normal([0, 0], [[4e6, 1.5e6], [1.5e6, 1e6]], 300)
    east, north = plane.T / METRES_PER_DEGREE
    points = positions(lat + north, wrap(lon + east / np.cos(np.radians(lat))))
    gaussians = fit_gaussians(points, np.zeros(300, np.int32), 2)
    expected = multivariate_normal(plane.mean(axis=0), np.cov(plane.T, bias=True))

    found = density_at(gaussians, points)
    np.testing.assert_allclose(found[:, 0] - FLOOR_DENSITY, expected.pdf(plane), rtol=0.02)
    assert (found[:, 1] == FLOOR_DENSITY).all()
    edge = density_at(gaussians, positions(*contour(gaussians[0])))[:, 0] - FLOOR_DENSITY
    np.testing.assert_allclose(edge, 0.05 * expected.pdf(expected.mean), rtol=0.01)
    assert density_at(gaussians, -points.mean(axis=0, keepdims=True))[0, 0] == FLOOR_DENSITY


def test_a_region_the_size_of_a_continent_round_the_pole_has_unit_mass(rng):
    points = positions(rng.uniform(60, 90, 500), rng.uniform(-180, 180, 500))
    globe = positions(np.degrees(np.arcsin(np.linspace(-1, 1, 5000))), np.arange(5000) * 137.508)
    density = density_at(fit_gaussians(points, np.zeros(500, np.int32), 1), globe) - FLOOR_DENSITY
    assert density.mean() * 5.1e14 == pytest.approx(1, abs=0.01)


def test_the_response_is_the_least_squares_line_of_equations_9_and_10(rng):
    size = 20_000
    shares, distances, region = rng.random(size), rng.exponential(2, size), rng.integers(3, size=size, dtype=np.int32)
    labels = np.sign(shares - 0.1 * distances - 0.2 * region + rng.normal(0, 0.5, size))
    related_share = [np.mean(labels[region == number] > 0) for number in range(3)]
    z = np.column_stack((np.ones(size), shares, distances, np.eye(3)[region] * related_share))
    expected = z @ np.linalg.lstsq(z, labels)[0]

    weights, by_region, variance = fit_response(labels, shares, distances, region, 4)
    np.testing.assert_allclose(z[:, :3] @ weights + by_region[region], expected, atol=0.005)
    assert variance[0] == pytest.approx(np.mean((labels - expected) ** 2), rel=1e-4)
    assert fit_response(np.sign(shares - 0.5), shares.round(), distances, region, 4).variance[0] == MIN_VARIANCE
