"""The shape of an H3 cell on a flat map."""

from h3.api import basic_str as h3


def cell_outline(cell: str) -> list[tuple[float, float]]:
    """A closed GeoJSON ring of (lon, lat). At the 180th meridian it runs past ±180 rather than around the world."""
    corners = h3.cell_to_boundary(cell)
    first_lon = corners[0][1]
    return [(lon - 360 * round((lon - first_lon) / 360), lat) for lat, lon in (*corners, corners[0])]
