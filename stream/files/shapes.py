"""Geometries in GeoJSON, WKT or WKB. Deep nesting crashes the parsers of GEOS, so it is refused first."""

import re
import struct
import warnings
from typing import Any

import numpy as np
import orjson
import shapely

from stream.files.json_files import parse
from stream.files.options import MAX_NESTING
from stream.files.values import TOO_DEEP, Fault, plain, shown

_POINT, _LINE, _POLYGON, _COLLECTION = 1, 2, 3, 7
_HAS_Z, _HAS_M, _HAS_SRID = 1 << 31, 1 << 30, 1 << 29


def locate_shape(cell: Any) -> tuple[float, float, Any] | None:
    """The latitude and longitude of a geometry's centre, and its shape unless it is a point. None if it is empty."""
    try:
        with warnings.catch_warnings(action="ignore"):
            shape = _read(cell.strip() if isinstance(cell, str) else cell)
            if shape.is_empty:
                return None
            centre = shape.centroid
            return centre.y, centre.x, None if shape.geom_type == "Point" else shape
    except Fault:
        raise
    except (shapely.errors.ShapelyError, NotImplementedError, ValueError, struct.error):
        raise Fault("bad_coordinates", f"{shown(cell)} is not a geometry in GeoJSON, WKT or WKB") from None


def _read(cell: Any) -> Any:
    if isinstance(cell, str) and cell.startswith("{"):
        cell = parse(cell.encode())
    if not isinstance(cell, str):
        return shapely.from_geojson(orjson.dumps(plain(cell)))
    if cell.startswith("0"):
        wkb = bytes.fromhex(cell)
        _end_of_wkb(wkb, 0, 0)
        return shapely.from_wkb(wkb)
    characters = np.frombuffer(cell.encode(), np.uint8)
    brackets = characters[(characters == ord("(")) | (characters == ord(")"))]
    if np.where(brackets == ord("("), 1, -1).cumsum().max(initial=0) > MAX_NESTING:
        raise Fault("too_deep", TOO_DEEP)
    return shapely.from_wkt(re.sub(r"^SRID=\d+;", "", cell))


def _end_of_wkb(wkb: bytes, at: int, depth: int) -> int:
    if depth > MAX_NESTING:
        raise Fault("too_deep", TOO_DEEP)
    (order,) = struct.unpack_from("B", wkb, at)
    integer = struct.Struct("<I" if order else ">I")
    (code,) = integer.unpack_from(wkb, at + 1)
    iso_axes, kind = divmod(code & 0xFFFF, 1000)
    if order > 1 or iso_axes > 3 or not _POINT <= kind <= _COLLECTION:
        raise ValueError("not a plain geometry")
    point_bytes = 8 * (2 + bool(code & _HAS_Z or iso_axes & 1) + bool(code & _HAS_M or iso_axes & 2))
    at += 9 if code & _HAS_SRID else 5
    if kind == _POINT:
        return at + point_bytes
    (count,) = integer.unpack_from(wkb, at)
    at += 4
    if kind == _LINE:
        return at + count * point_bytes
    for _ in range(count):
        at = (
            at + 4 + integer.unpack_from(wkb, at)[0] * point_bytes
            if kind == _POLYGON
            else _end_of_wkb(wkb, at, depth + 1)
        )
    return at
