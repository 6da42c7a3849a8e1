"""The geo-filter: the ground on which posts are wanted."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import orjson
from rtree.index import Index

from stream.arrays import Array, Arrays
from stream.errors import GeochirpError
from stream.geo.distance import METRES_PER_DEGREE

_TILE_DEGREES = 1 / 64  # about 1.7 km of latitude, and exact in binary
_COLUMNS = round(360 / _TILE_DEGREES)
_ROWS = round(180 / _TILE_DEGREES)
_MARGIN_M = 1500
_MOST_TILES_OF_REACH = 64
_MOST_REMEMBERED_TILES = 500_000
_OUTSIDE, _INSIDE, _ON_EDGE = range(3)
_POLYGON = 3  # shapely's type id


class Area:
    """An R-tree of boxes, each either wholly inside or the bounds of a polygon.

    The tree is asked once for each tile of a fixed grid; only points in a tile that an outline crosses are tested
    one by one. Safe to share between threads.
    """

    def __init__(self, boxes: Array, polygons: Sequence[Any] = ()) -> None:
        self._boxes = boxes  # float64[n, 4]: west, south, east, north
        self._polygons = polygons
        self._tree = Index((np.arange(len(boxes)), boxes[:, :2].copy(), boxes[:, 2:].copy()))
        self._verdicts: dict[int, int] = {}
        self._lock = Lock()

    @classmethod
    def around(cls, lat: Array, lon: Array, radius_m: Array | None = None) -> "Area":
        """The tiles within about 1.5 km of one of these places, or of its extent."""
        rows, columns = _tile_of(lat, lon)
        reach_tiles = (_MARGIN_M + (0 if radius_m is None else radius_m)) / (METRES_PER_DEGREE * _TILE_DEGREES)
        north, east = (
            np.broadcast_to(np.minimum(np.ceil(reach), _MOST_TILES_OF_REACH), rows.shape).astype(np.int64)
            for reach in (reach_tiles, reach_tiles / np.cos(np.radians(lat)))
        )
        shapes = north * (_MOST_TILES_OF_REACH + 1) + east
        tiles = []
        for shape in np.unique(shapes).tolist():
            up, across = (np.arange(-steps, steps + 1) for steps in divmod(shape, _MOST_TILES_OF_REACH + 1))
            held_rows, held_columns = np.divmod(np.unique((rows * _COLUMNS + columns)[shapes == shape]), _COLUMNS)
            near_rows = np.clip(held_rows[:, None, None] + up[:, None], 0, _ROWS - 1)
            tiles.append((near_rows * _COLUMNS + (held_columns[:, None, None] + across) % _COLUMNS).ravel())
        return cls(_runs_as_boxes(np.unique(np.concatenate(tiles))))

    @classmethod
    def from_geojson(cls, path: Path) -> "Area":
        import shapely  # only those who give an area pay for the import

        try:
            parts = shapely.get_parts(shapely.from_geojson(orjson.dumps(orjson.loads(path.read_text("utf-8-sig")))))
        except (ValueError, shapely.errors.GEOSException) as error:
            raise GeochirpError(f"{path}: not a GeoJSON area: {error}") from error
        parts = shapely.get_parts(shapely.make_valid(shapely.get_parts(parts), method="structure"))
        polygons = parts[(shapely.get_type_id(parts) == _POLYGON) & ~shapely.is_empty(parts)]
        if not len(polygons):
            raise GeochirpError(f"{path}: an area needs at least one polygon, and this has none")
        boxes = shapely.bounds(polygons)
        if (np.abs(boxes) > (180.001, 90.001, 180.001, 90.001)).any():
            raise GeochirpError(
                f"{path}: coordinates must be longitude, latitude in degrees (WGS 84), split at the 180th meridian"
            )
        shapely.prepare(polygons)
        return cls(boxes, polygons)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Area":
        return cls(arrays["boxes"])

    def to_arrays(self) -> Arrays:
        """For an area made by `around`; polygons stay in the user's file."""
        return {"boxes": self._boxes}

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        west, south, east, north = self._tree.bounds
        return west, south, east, north

    def contains(self, lat: Array, lon: Array) -> Array:
        rows, columns = _tile_of(lat, lon)
        tiles, tile_of_point = np.unique(rows * _COLUMNS + columns, return_inverse=True)
        with self._lock:
            verdicts = self._verdicts_for(tiles.tolist())[tile_of_point]
            inside = verdicts == _INSIDE
            if len(doubtful := np.flatnonzero(verdicts == _ON_EDGE)):
                inside[doubtful] = self._in_polygons(lat[doubtful], lon[doubtful])
        return inside

    def _verdicts_for(self, tiles: list[int]) -> Array:
        if len(self._verdicts) > _MOST_REMEMBERED_TILES:
            self._verdicts.clear()
        if new := [tile for tile in tiles if tile not in self._verdicts]:
            self._verdicts.update(zip(new, self._judge(_tile_boxes(np.array(new))).tolist(), strict=True))
        return np.array([self._verdicts[tile] for tile in tiles], np.uint8)

    def _judge(self, tiles: Array) -> Array:
        if not len(self._polygons):  # the boxes are whole tiles, so a tile's centre speaks for it
            centres = (tiles[:, :2] + tiles[:, 2:]) / 2
            return np.where(self._tree.intersection_v(centres, centres)[1] > 0, _INSIDE, _OUTSIDE)

        import shapely

        tile, polygons = self._meeting(tiles[:, :2], tiles[:, 2:])
        outlines = shapely.box(*tiles[tile].T)
        verdicts = np.full(len(tiles), _OUTSIDE)
        verdicts[tile[shapely.intersects(polygons, outlines)]] = _ON_EDGE
        verdicts[tile[shapely.covers(polygons, outlines)]] = _INSIDE
        return verdicts

    def _in_polygons(self, lat: Array, lon: Array) -> Array:
        import shapely

        points = np.column_stack([lon, lat])
        point, polygons = self._meeting(points, points)
        inside = np.zeros(len(points), bool)
        inside[point[shapely.intersects_xy(polygons, lon[point], lat[point])]] = True
        return inside

    def _meeting(self, lows: Array, highs: Array) -> tuple[Array, Array]:
        """Every pair of a query box's row and a polygon whose bounds meet it."""
        found, counts = self._tree.intersection_v(lows.copy(), highs.copy())
        return np.repeat(np.arange(len(lows)), counts.astype(np.int64)), np.asarray(self._polygons)[found]


def _tile_of(lat: Array, lon: Array) -> tuple[Array, Array]:
    rows = np.minimum(((lat + 90) / _TILE_DEGREES).astype(np.int64), _ROWS - 1)
    return rows, np.minimum(((lon + 180) / _TILE_DEGREES).astype(np.int64), _COLUMNS - 1)


def _tile_boxes(tiles: Array) -> Array:
    rows, columns = np.divmod(tiles, _COLUMNS)
    return np.column_stack([columns, rows, columns + 1, rows + 1]) * _TILE_DEGREES - (180, 90, 180, 90)


def _runs_as_boxes(tiles: Array) -> Array:
    """One box for each run of sorted tiles that lie side by side."""
    opens = np.r_[True, (np.diff(tiles) > 1) | (tiles[1:] % _COLUMNS == 0)]
    closes = np.r_[opens[1:], True]
    return np.hstack([_tile_boxes(tiles[opens])[:, :2], _tile_boxes(tiles[closes])[:, 2:]])
