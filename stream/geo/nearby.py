"""The places near a point, from R-tree answers that are kept for each tile.

Points are Earth-centred metres, so the poles and the 180th meridian need no special case. A tile is a leaf of a
balanced k-d tree over the catalogue, whose rows are in the tree's order: a tile's places are a run of rows.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from stream.arrays import Array, starts_of
from stream.geo.distance import EARTH_RADIUS_M
from stream.kernels import kernel
from stream.selection import SLACK, highest

TILE_PLACES = 24  # at most, and more than half of that
REACH_M = 600.0  # beyond it, a place is found only as a landmark or by its name
MOST_TILES = 64  # near one point
MOST_NEIGHBOURS = 256  # of one tile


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
def close_tiles(tiles: Tiles, tile: int, points: Array, point: int, places: int, gaps: Array, out: Array) -> int:
    """Write to `out`, ascending, the nearest tiles that hold about `places` places, and return how many.

    `gaps` is float32[MOST_NEIGHBOURS + SLACK] of scratch space, and `out` is as long.
    """
    neighbours, boxes = tiles.neighbours[tiles.neighbour_starts[tile] : tiles.neighbour_starts[tile + 1]], tiles.boxes
    x, y, z = points[0, point], points[1, point], points[2, point]
    for index in range(len(neighbours)):
        box = boxes[np.uint64(neighbours[index])]
        gaps[index] = (
            _outside(x, box[0], box[3]) ** 2 + _outside(y, box[1], box[4]) ** 2 + _outside(z, box[2], box[5]) ** 2
        )
    for index in range(len(neighbours)):
        gaps[index] = -np.sqrt(gaps[index])
    wanted = min(places * len(boxes) // tiles.xyz.shape[1] + 1, MOST_TILES)
    count = highest(gaps, len(neighbours), wanted, -REACH_M, out)
    for index in range(count):
        out[index] = neighbours[out[index]]
    return count


@kernel
def _outside(at: float, low: float, high: float) -> float:
    return (abs(at - low) + abs(at - high) - (high - low)) / 2


@njit(cache=True, nogil=True)
def tiles_of(tiles: Tiles, points: Array) -> Array:
    found = np.empty(points.shape[1], np.int32)
    for point in range(len(found)):
        found[point] = tile_of(tiles, points, point)
    return found


@njit(cache=True, nogil=True)
def _nearest(tiles: Tiles, points: Array, count: int) -> tuple[Array, Array]:
    rows = np.full((points.shape[1], count), -1, np.int32)
    distance_m = np.zeros((points.shape[1], count))
    gaps, close = np.empty(MOST_NEIGHBOURS + SLACK, np.float32), np.empty(MOST_NEIGHBOURS + SLACK, np.int32)
    seen, squared = np.empty(MOST_TILES * TILE_PLACES, np.int32), np.empty(MOST_TILES * TILE_PLACES)
    for point in range(points.shape[1]):
        tile, size = tile_of(tiles, points, point), 0
        for other in close[: close_tiles(tiles, tile, points, point, 2 * count + 200, gaps, close)]:
            for row in range(tiles.starts[other], tiles.starts[other + 1]):
                seen[size], squared[size] = row, squared_distance(tiles.xyz, row, points, point)
                size += squared[size] <= REACH_M**2
        for rank, index in enumerate(np.argsort(squared[:size], kind="mergesort")[:count]):
            rows[point, rank], distance_m[point, rank] = seen[index], np.sqrt(squared[index])
    return rows, distance_m
