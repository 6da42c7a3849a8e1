"""Where rows are: from latitude and longitude, or from a geometry."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from stream.arrays import Array
from stream.files.values import Fault, Faults, each, is_blank, shown, to_degrees, to_degrees_column

_NOWHERE = (math.nan, math.nan, None)
_WKT_POINT = re.compile(r"POINT ?\(([-\d.]+) ([-\d.]+)\)")


class Positions(NamedTuple):
    lat: Array  # NaN where there is none
    lon: Array
    shapes: dict[int, Any]  # by row, the shapely geometries that are more than a point


def positions_of(columns: Mapping[str, Sequence[Any]], size: int, faults: Faults) -> Positions:
    """Latitude and longitude win over a geometry, which serves the rows that lack them."""
    lat, lon = np.full(size, np.nan), np.full(size, np.nan)
    if "lat" in columns and "lon" in columns:
        lat, lon = to_degrees_column(columns["lat"], faults), to_degrees_column(columns["lon"], faults)
    elif "latlon" in columns:
        lat, lon = np.array(each(_pair, columns["latlon"], faults, _NOWHERE[:2])).reshape(size, 2).T.copy()
    elif "lonlat" in columns:
        lon, lat = np.array(each(_pair, columns["lonlat"], faults, _NOWHERE[:2])).reshape(size, 2).T.copy()
    shapes = {}
    if "geometry" in columns and (lacking := np.isnan(lat)).any():
        cells = [cell if lacks else None for cell, lacks in zip(columns["geometry"], lacking.tolist(), strict=True)]
        located = each(_locate, cells, faults, _NOWHERE)
        lat = np.where(lacking, [position[0] for position in located], lat)
        lon = np.where(lacking, [position[1] for position in located], lon)
        shapes = {row: position[2] for row, position in enumerate(located) if position[2] is not None}
    return Positions(lat, lon, shapes)


def check_positions(lat: Array, lon: Array, faults: Faults, noun: str, missing: str) -> None:
    """Note the rows that are off the globe, and with the reason `missing` those that have no position or 0, 0."""
    sound = (np.abs(lat) <= 90) & (np.abs(lon) <= 180) & ((lat != 0) | (lon != 0))
    if sound.all():
        return
    rows = np.flatnonzero(~sound)
    for row, north, east in zip(rows.tolist(), lat[rows].tolist(), lon[rows].tolist(), strict=True):
        if math.isnan(north) or math.isnan(east) or north == east == 0:
            fault = missing, ""
        elif abs(east) <= 90 and abs(north) <= 180:
            cure = f"use --column {noun}.lat=lon --column {noun}.lon=lat, with the file's own column names"
            fault = (
                "swapped_coordinates",
                f"latitude {north} is past 90, so latitude and longitude look swapped; {cure}",
            )
        else:
            fault = "bad_coordinates", f"{north}, {east} is not a latitude and longitude in degrees (WGS 84)"
        faults.setdefault(row, fault)


def _pair(cell: Any) -> tuple[float, float]:
    if is_blank(cell):
        return math.nan, math.nan
    parts = re.split(r"[,;]? +|[,;]", cell.strip("()[] ")) if isinstance(cell, str) else cell
    if not isinstance(parts, list) or len(parts) != 2:
        raise Fault("bad_coordinates", f"{shown(cell)} is not a pair of coordinates")
    return to_degrees(parts[0]), to_degrees(parts[1])


def _locate(cell: Any) -> tuple[float, float, Any]:
    """The centre of a geometry in GeoJSON, WKT or hexadecimal WKB, and its shape unless it is a point."""
    if is_blank(cell):
        return _NOWHERE
    if isinstance(cell, dict) and cell.get("type") == "Point" and isinstance(cell.get("coordinates"), list):
        lon, lat = _pair(cell["coordinates"][:2] or None)
        return lat, lon, None
    if isinstance(cell, str) and (point := _WKT_POINT.fullmatch(cell)):
        return to_degrees(point[2]), to_degrees(point[1]), None
    if isinstance(cell, str) and re.fullmatch("0101000000[0-9a-f]{32}", cell):  # a point, as Overture has millions
        lon, lat = np.frombuffer(bytes.fromhex(cell), "<f8", 2, 5).tolist()
        return lat, lon, None
    from stream.files.shapes import locate_shape  # which loads shapely

    return locate_shape(cell) or _NOWHERE
