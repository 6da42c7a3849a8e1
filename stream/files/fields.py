"""Which column of a table holds which field."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from stream.errors import GeochirpError
from stream.tally import Dropped

POSITION_ALIASES = {
    "lat": "lat latitude geolat geolatitude locationlat locationlatitude venuelat venuelatitude pointy y",
    "lon": "lon lng long longitude geolon geolng geolong geolongitude locationlon locationlng locationlongitude "
    "venuelon venuelng venuelongitude pointx x",
    "latlon": "latlon latlng latlong",
    "lonlat": "lonlat lnglat longlat",
    "geometry": "geometry geom thegeom wkt wkb wkbgeometry",
}
POSITION = (("lat", "lon"), ("latlon",), ("lonlat",), ("geometry",))


@dataclass
class Table:
    """Some rows of a file, a column at a time."""

    names: tuple[str, ...]
    columns: Sequence[Sequence[Any]]
    rows: Sequence[int]
    broken: list[Dropped] = field(default_factory=list)  # rows among these that could not be split into cells


def _bare(name: str) -> str:
    """A column's name without its letter case, punctuation or unit: `Latitude (deg)` is `latitude`."""
    return re.sub(r"[(\[][^()\[\]]*[)\]]|[\W_]", "", name[:200].casefold())


class Fields:
    """The fields of one kind of row.

    `aliases` gives each field's usual column names, best first. Each of `needs` is a choice of sets of fields, one of
    which a table must have. `chosen` is the user's --column: `text` goes for any kind of row, `tips.text` for one.
    """

    def __init__(
        self,
        noun: str,
        aliases: Mapping[str, str],
        needs: Sequence[Sequence[Sequence[str]]],
        chosen: Mapping[str, str] | None = None,
    ) -> None:
        self.noun = noun
        self._aliases = {name: names.split() for name, names in aliases.items()}
        self._needs = needs
        given = chosen or {}
        self._chosen = {name: given[key] for name in aliases for key in (name, f"{noun}.{name}") if key in given}
        self.unmatched = {name: column for name, column in self._chosen.items() if column}
        self._find_cached = lru_cache(maxsize=1024)(self._find)

    def find(self, names: tuple[str, ...]) -> dict[str, int]:
        """The column of each field that is there. A column serves one field at most."""
        small = sum(map(len, names)) < 4096  # a worker must not hold on to the keys of huge records
        return self._find_cached(names) if small else self._find(names)

    def _find(self, names: tuple[str, ...]) -> dict[str, int]:
        free = dict(enumerate(map(_bare, names)))
        found = {}
        for name, column in self._chosen.items():
            matches = [at for at in free if names[at] == column] or [at for at in free if free[at] == _bare(column)]
            if column and matches:
                found[name] = matches[0]
                del free[matches[0]]
                self.unmatched.pop(name, None)
        # Among names that differ only in case or punctuation, the plainest wins, whatever their order: `id` over `_id`.
        by_name = {
            free[at]: at for at in sorted(free, key=lambda at: (len(names[at]), names[at].swapcase(), at), reverse=True)
        }
        for name, aliases in self._aliases.items():
            alias = next((alias for alias in aliases if alias in by_name), None)
            if alias and name not in found and self._chosen.get(name) != "":
                found[name] = by_name.pop(alias)
        return found

    def missing(self, names: tuple[str, ...]) -> list[str]:
        found = self.find(names).keys()
        unmet = [choices for choices in self._needs if not any(found >= set(choice) for choice in choices)]
        return [name for choices in unmet for name in choices[0] if name not in found]

    def require(self, names: tuple[str, ...], file: str) -> None:
        if missing := self.missing(names):
            raise GeochirpError(f"{file}: {self.describe_missing(missing, names)}")

    def describe_missing(self, missing: Sequence[str], names: Sequence[str]) -> str:
        listed = ", ".join(repr(name[:40]) for name in names[:20]) + (", ..." if len(names) > 20 else "")
        scope = "" if self.noun == "posts" else f"{self.noun}."
        cure = " ".join(f"--column {scope}{name}=NAME" for name in missing)
        return f"no column for {' and '.join(missing)} among {listed or 'none'}; say which with {cure}"

    def pick(self, table: Table) -> dict[str, Sequence[Any]]:
        return {name: table.columns[at] for name, at in self.find(table.names).items()}
