"""Rows of places from any catalogue, by the names that Overture, Foursquare and people give their columns."""

import hashlib
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from stream.files.fields import POSITION, POSITION_ALIASES, Fields, Table
from stream.files.json_files import parse
from stream.files.options import MAX_NAME_CHARACTERS
from stream.files.positions import check_positions, positions_of
from stream.files.values import Fault, Faults, each, is_blank, shown, to_ids, to_text
from stream.geo.distance import METRES_PER_DEGREE
from stream.places.catalogue import Place
from stream.tally import Dropped

_ALIAS_FIELDS = ("aliases", "alt_name", "short_name", "official_name")
PLACE_ALIASES = POSITION_ALIASES | {
    "id": "id poiid placeid fsqplaceid fsqid venueid businessid locationid featureid objectid fid",
    "name": "name namesprimary names primaryname placename poiname venuename businessname featurename title venue",
    "category": "category categories categoriesprimary fsqcategorylabels categoryname venuecategory amenity fclass",
    "basic_category": "basiccategory taxonomyprimary taxonomy",
    "twitter": "twitter twitterhandle handle contacttwitter socials",
    "popularity": "popularity checkins checkincount checkinscount visits reviewcount",
    "aliases": "aliases alias altnames alternatenames othernames",
    "alt_name": "altname",
    "short_name": "shortname",
    "official_name": "officialname",
    "status": "operatingstatus businessstatus status",
    "date_closed": "dateclosed",
}
_CLOSED = ("closed", "permanently_closed", "closed_permanently", "permanently closed")
_UNWANTED = dict.fromkeys(_CLOSED, "closed") | {"not_a_venue": "not_a_venue"}  # by status
_HANDLE = re.compile(
    r"@?(\w{1,30})|(?:https?://)?(?:www\.|mobile\.)?(?:twitter|x)\.com/(?:#!/)?@?(\w{1,30})(?:[/?].*)?"
)


def place_fields(chosen: Mapping[str, str]) -> Fields:
    return Fields("places", PLACE_ALIASES, [POSITION, [("name",)]], chosen)


def places_of(table: Table, fields: Fields) -> tuple[list[Place], list[Dropped]]:
    columns = fields.pick(table)
    size = len(table.rows)
    faults: Faults = {}

    def column(name: str, convert: Callable[[Any], Any], otherwise: Any) -> list[Any]:
        return each(convert, columns[name], faults, otherwise) if name in columns else [otherwise] * size

    names = column("name", _name, "")
    _note_unwanted(names, columns, faults)
    positions = positions_of(columns, size, faults)
    check_positions(positions.lat, positions.lon, faults, "places", missing="no_position")
    lats, lons = positions.lat.tolist(), positions.lon.tolist()
    if "popularity" in columns:
        columns["popularity"] = list(zip(columns["popularity"], columns.get("lat", lats), strict=True))
    ids = to_ids(columns["id"], faults) if "id" in columns else [None] * size
    categories, basic_categories = column("category", _category, ""), column("basic_category", _category, "")
    handles, popularity = column("twitter", _handle, ""), column("popularity", _popularity, 0.0)
    aliases = _aliases(names, columns)
    places = [
        Place(
            id=ids[row] or _derived_id(names[row], lats[row], lons[row]),
            name=names[row],
            lat=lats[row],
            lon=lons[row],
            category=categories[row] or basic_categories[row],
            handle=handles[row],
            aliases=aliases[row],
            popularity=popularity[row],
            radius_m=_radius_m(positions.shapes[row], lats[row]) if row in positions.shapes else 0.0,
        )
        for row in range(size)
        if row not in faults
    ]
    return places, [Dropped(table.rows[row], *faults[row]) for row in sorted(faults)]


def _note_unwanted(names: list[str], columns: Mapping[str, Sequence[Any]], faults: Faults) -> None:
    for row, name in enumerate(names):
        if not name:
            faults.setdefault(row, ("unnamed", ""))
    for row, status in enumerate(columns.get("status", ())):
        if status and (reason := _UNWANTED.get(str(status).strip().lower())):
            faults.setdefault(row, (reason, ""))
    for row, date in enumerate(columns.get("date_closed", ())):
        if not is_blank(date):
            faults.setdefault(row, ("closed", ""))


def _aliases(names: list[str], columns: Mapping[str, Sequence[Any]]) -> list[tuple[str, ...]]:
    sources = [columns[name] for name in _ALIAS_FIELDS if name in columns]
    if dict in set(map(type, columns.get("name", ()))):
        sources.append([cell if isinstance(cell, dict) else None for cell in columns["name"]])
    if not sources:
        return [()] * len(names)
    return [
        tuple(dict.fromkeys(alias for cell in cells for alias in _other_names(cell) if alias != name))
        for name, *cells in zip(names, *sources, strict=True)
    ]


def _name(cell: Any) -> str:
    if isinstance(cell, str) and cell.startswith('{"'):  # Overture's names, saved in a cell
        cell = parse(cell.encode())
    name = " ".join(to_text(cell.get("primary") if isinstance(cell, dict) else cell).split())
    if len(name) > MAX_NAME_CHARACTERS:
        raise Fault("too_large", f"a name is longer than the limit of {MAX_NAME_CHARACTERS:,} characters")
    return name


def _other_names(cell: Any) -> Sequence[str]:
    if isinstance(cell, dict):  # Overture: translations as a map, which Parquet gives as pairs, and variants as rules
        common, rules = cell.get("common"), cell.get("rules")
        pairs = common.items() if isinstance(common, dict) else common if isinstance(common, list) else ()
        cell = [pair[-1] for pair in pairs if isinstance(pair, list | tuple) and pair]
        cell += [rule.get("value") for rule in rules if isinstance(rule, dict)] if isinstance(rules, list) else []
    listed = cell if isinstance(cell, list) else re.split(r"[;|\n]", cell) if isinstance(cell, str) else ()
    return [
        " ".join(name.split())
        for name in listed
        if isinstance(name, str) and not is_blank(name) and len(name) <= MAX_NAME_CHARACTERS
    ]


def _category(cell: Any) -> str:
    if isinstance(cell, dict):
        cell = cell.get("primary")
    if isinstance(cell, str) and cell.startswith("["):  # a list, saved in a cell
        cell = re.split(r"""['"], ?['"]""", cell)[0].strip("[]'\"")
    if isinstance(cell, list):
        cell = cell[0] if cell else None
    if is_blank(cell) or isinstance(cell, list | dict):
        return ""
    return _name(str(cell).rpartition(" > ")[2].replace("_", " "))  # Foursquare gives the whole path to it


def _handle(cell: Any) -> str:
    for account in cell if isinstance(cell, list) else [cell]:
        if isinstance(account, str) and not is_blank(account) and (match := _HANDLE.fullmatch(account.strip())):
            return match[1] or match[2]
    return ""


def _popularity(cells: tuple[Any, Any]) -> float:
    """Whether 1.200 and 1,200 mean 1200 or 1.2 shows in how the same row writes its latitude."""
    cell, lat = cells
    if is_blank(cell):
        return 0.0
    separator = "." if isinstance(lat, str) and "," in lat else ","
    text = re.sub(r"[\s']", "", str(cell))
    if isinstance(cell, str) and re.fullmatch(rf"[1-9]\d{{,2}}([{separator}]\d{{3}})+([.,]\d+)?", text):
        text = text.replace(separator, "")
    try:
        popularity = float(text.replace(",", "."))
    except ValueError:
        popularity = math.nan
    if not abs(popularity) < 1e30:
        raise Fault("bad_popularity", f"{shown(cell)} is not a number; to ignore the column, use --column popularity=")
    return max(popularity, 0.0)


def _radius_m(shape: Any, lat: float) -> float:
    radius_m = math.sqrt(abs(shape.area * math.cos(math.radians(lat))) / math.pi) * METRES_PER_DEGREE
    return radius_m if radius_m < 2e7 else 0.0


def _derived_id(name: str, lat: float, lon: float) -> str:
    return "derived-" + hashlib.blake2b(f"{name}\n{lat:.7f}\n{lon:.7f}".encode(), digest_size=8).hexdigest()
