"""OpenStreetMap's elements and tags, as rows of places."""

from collections.abc import Mapping
from typing import Any

# The first of these keys that an element has says what kind of place it is.
_KIND_KEYS = (
    "amenity", "shop", "tourism", "leisure", "historic", "craft", "office", "healthcare", "club", "aeroway", "railway",
    "public_transport", "natural", "man_made", "building", "landuse",
)  # fmt: skip
_TELLTALE_KEYS = {"@id", "amenity", "shop", "tourism", "leisure", "highway", "railway", "waterway", "boundary", "route"}
_ALIAS_KEYS = ("alt_name", "short_name", "official_name", "loc_name", "int_name", "nickname", "name:en")
_STOPS = ("bus_stop", "services", "rest_area", "station", "halt", "tram_stop", "subway_entrance")
_PAST = ("disused", "abandoned", "demolished", "razed", "removed", "was")
_SQUARES = ("square", "island", "islet")  # the other values of `place` are towns and districts


class Elements:
    """Turns the elements of one Overpass answer into rows."""

    def __init__(self) -> None:
        self._nodes: dict[Any, tuple[Any, Any]] = {}

    def row(self, element: dict[str, Any]) -> dict[str, Any]:
        tags = element.get("tags")
        row = _tagged_row(tags if isinstance(tags, dict) else {}) | {"id": f"{element['type']}/{element.get('id')}"}
        point = element.get("center") or element
        if isinstance(point, dict) and "lat" in point:
            if element["type"] == "node":
                self._nodes[str(element.get("id"))] = point["lat"], point.get("lon")
            return row | {"lat": point["lat"], "lon": point.get("lon")}
        return row | {"geometry": self._outline(element)}

    def _outline(self, element: dict[str, Any]) -> dict[str, Any] | None:
        try:
            if element.get("geometry"):
                ring = [[corner["lon"], corner["lat"]] for corner in element["geometry"] if corner]
            elif box := element.get("bounds"):
                lons, lats = (box["minlon"], box["maxlon"]), (box["minlat"], box["maxlat"])
                ring = [[lons[x], lats[y]] for x, y in ((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))]
            else:
                ring = [list(self._nodes[str(node)][::-1]) for node in element["nodes"]]
        except (KeyError, TypeError):
            return None
        if len(ring) > 3 and ring[0] == ring[-1]:
            return {"type": "Polygon", "coordinates": [ring]}
        return {"type": "LineString", "coordinates": ring}


def is_element(record: Mapping[str, Any]) -> bool:
    return record.get("type") in ("node", "way", "relation", "area", "count") and "name" not in record


def needs_nodes(element: Mapping[str, Any]) -> bool:
    return "nodes" in element and "tags" in element and not element.get("center") and "geometry" not in element


def is_exported(properties: Mapping[str, Any]) -> bool:
    """Whether a GeoJSON feature's properties are tags, as osmium and Overpass Turbo write them."""
    return not _TELLTALE_KEYS.isdisjoint(properties)


def exported_row(properties: Mapping[str, Any]) -> dict[str, Any]:
    row = {key: properties[key] for key in ("id", "feature_id", "geometry", "popularity") if key in properties}
    if "@id" in properties:
        row["id"] = f"{properties['@type']}/{properties['@id']}" if "@type" in properties else properties["@id"]
    return _tagged_row(properties) | row


def _tagged_row(given: Mapping[str, Any]) -> dict[str, Any]:
    tags = {key: value for key, value in given.items() if isinstance(value, str) and value != "no"}
    kind = next((key for key in _KIND_KEYS if key in tags), None)
    category = tags.get("category") if kind is None else kind if tags[kind] == "yes" else tags[kind]
    return {
        "name": tags.get("name") or tags.get("brand"),
        "category": category,
        "aliases": ";".join(tags[key] for key in _ALIAS_KEYS if key in tags),
        "twitter": tags.get("contact:twitter") or tags.get("twitter"),
        "status": _status(tags, kind),
    }


def _status(tags: Mapping[str, str], kind: str | None) -> str | None:
    in_use = kind not in (None, "building", "landuse")
    if tags.get("shop") == "vacant" or "yes" in (tags.get("disused"), tags.get("abandoned")):
        return None if kind in ("tourism", "historic") else "closed"
    if not in_use and any(key.partition(":")[0] in _PAST for key in tags):
        return "closed"
    if "route" in tags or tags.get("type") in ("route", "route_master", "network", "associatedStreet"):
        return "not_a_venue"
    if (in_use and kind != "railway") or tags.get("place") in _SQUARES:
        return None  # a park may also be a boundary, and a square a pedestrian street
    line = tags.get("railway") or tags.get("highway") or tags.get("waterway")
    return "not_a_venue" if (line and line not in _STOPS) or "boundary" in tags or "place" in tags else None
