"""The places near a point, from R-tree answers that are kept for each tile.

Points are Earth-centred metres, so the poles and the 180th meridian need no special case. A tile is a leaf of a
balanced k-d tree over the catalogue, whose rows are in the tree's order: a tile's places are a run of rows.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from stream.arrays import Array, starts_of
from stream.geo.distance import EARTH_RADIUS_M

TILE_PLACES = 24  # at most, and more than half of that
REACH_M = 600.0  # beyond it, a place is found only as a landmark or by its name
MOST_TILES = 64  # near one point
MOST_NEIGHBOURS = 256  # of one tile
_RING_M = 10.0
RINGS = int(REACH_M / _RING_M) + 1

# For loops that allocate nothing: without reference counts, handing a tuple of arrays to a helper is free.
kernel = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)


class Tiles(NamedTuple):
    xyz: Array  # float64[3, places]
    split_axis: Array  # uint8[tiles]: node 1 is the root, and node i has children 2i and 2i + 1
    split_at: Array  # float64[tiles]
    starts: Array  # int64[tiles + 1]: each tile's rows
    boxes: Array  # float64[tiles, 6]: lowest and highest corner of its places
    neighbour_starts: Array  # int64[tiles + 1]
    neighbours: Array  # int32, ascending: the tiles that the R-tree found within reach, itself included


def earth_centred(lat: Array, lon: Array) -> Array:
    """float64[3, points]. Over a few kilometres, the straight line is the distance on the ground."""
    north, east = np.radians(lat), np.radians(lon)
    from_axis = EARTH_RADIUS_M * np.cos(north)
    return np.stack([from_axis * np.cos(east), from_axis * np.sin(east), EARTH_RADIUS_M * np.sin(north)])


def nearest_places(tiles: Tiles, lat: Array, lon: Array, count: int) -> tuple[Array, Array, Array]:
    """Up to `count` places within reach of each point, nearest first: `starts`, `rows` and `distance_m`."""
    rows, distance_m = _nearest(tiles, earth_centred(lat, lon), count)
    found = rows >= 0
    return starts_of(found.sum(axis=1)), rows[found], distance_m[found]


def tile_order(tiles: Tiles, lat: Array, lon: Array) -> Array:
    """An order of the points in which those near one another mostly come together."""
    return np.argsort(_tiles_of(tiles, earth_centred(lat, lon)))


@kernel
def squared_distance(xyz: Array, row: int, points: Array, point: int) -> float:
    x, y, z = xyz[0, row] - points[0, point], xyz[1, row] - points[1, point], xyz[2, row] - points[2, point]
    return x * x + y * y + z * z


@kernel
def tile_of(tiles: Tiles, points: Array, point: int) -> int:
    node, leaves = 1, len(tiles.boxes)
    while node < leaves:
        node = 2 * node + (points[tiles.split_axis[node], point] >= tiles.split_at[node])
    return node - leaves


@kernel
def close_tiles(tiles: Tiles, tile: int, points: Array, point: int, places: int, scratch: Array, out: Array) -> int:
    """Write to `out`, ascending, the nearest tiles that hold about `places` places, and return how many.

    `scratch` is int32[RINGS + MOST_NEIGHBOURS].
    """
    first, last = tiles.neighbour_starts[tile], tiles.neighbour_starts[tile + 1]
    for ring in range(RINGS):
        scratch[ring] = 0
    for index in range(first, last):
        other, squared = tiles.neighbours[index], 0.0
        for axis in range(3):
            at = points[axis, point]
            gap = max(tiles.boxes[other, axis] - at, at - tiles.boxes[other, axis + 3], 0.0)
            squared += gap * gap
        ring = int(min(np.sqrt(squared), REACH_M) / _RING_M)
        scratch[RINGS + index - first] = ring
        scratch[ring] += 1

    wanted = min(places * len(tiles.boxes) // tiles.xyz.shape[1] + 1, MOST_TILES)
    outermost = inside = 0
    while outermost < RINGS - 2 and inside + scratch[outermost] < wanted:
        inside += scratch[outermost]
        outermost += 1
    count, room = 0, MOST_TILES - inside
    for index in range(first, last):
        ring = scratch[RINGS + index - first]
        if ring < outermost or (ring == outermost and room > 0):
            room -= ring == outermost
            out[count] = tiles.neighbours[index]
            count += 1
    return count


@njit(cache=True, nogil=True)
def _tiles_of(tiles: Tiles, points: Array) -> Array:
    found = np.empty(points.shape[1], np.int32)
    for point in range(len(found)):
        found[point] = tile_of(tiles, points, point)
    return found


@njit(cache=True, nogil=True)
def _nearest(tiles: Tiles, points: Array, count: int) -> tuple[Array, Array]:
    rows = np.full((points.shape[1], count), -1, np.int32)
    distance_m = np.zeros((points.shape[1], count))
    scratch, close = np.empty(RINGS + MOST_NEIGHBOURS, np.int32), np.empty(MOST_TILES, np.int32)
    seen, squared = np.empty(MOST_TILES * TILE_PLACES, np.int32), np.empty(MOST_TILES * TILE_PLACES)
    for point in range(points.shape[1]):
        tile, size = tile_of(tiles, points, point), 0
        for other in close[: close_tiles(tiles, tile, points, point, 2 * count + 200, scratch, close)]:
            for row in range(tiles.starts[other], tiles.starts[other + 1]):
                seen[size], squared[size] = row, squared_distance(tiles.xyz, row, points, point)
                size += squared[size] <= REACH_M**2
        for rank, index in enumerate(np.argsort(squared[:size], kind="mergesort")[:count]):
            rows[point, rank], distance_m[point, rank] = seen[index], np.sqrt(squared[index])
    return rows, distance_m
