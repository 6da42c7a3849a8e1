"""The cells that get an estimate, and which are near which. Works on the sphere, so it has no seams or poles."""

from dataclasses import dataclass

import numpy as np
from h3.api import basic_int as h3
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from stream.arrays import Array, starts_of
from stream.geo.distance import EARTH_RADIUS_M
from stream.tags.uses import cell_width_m


@dataclass(frozen=True, slots=True)
class Grid:
    cells: Array  # uint64, sorted; a cell's place here is its row everywhere else
    points: Array  # [cells, 3] centres as unit vectors
    borders: csr_array  # [cells, cells] 1 where the column is a cell with posts that touches the row
    width_km: float

    @classmethod
    def around(cls, occupied: Array, also: Array, resolution: int) -> "Grid":
        """The occupied cells, those that touch them, and `also`."""
        rings = [h3.grid_ring(cell, 1) for cell in occupied.tolist()]
        touching = np.array([cell for ring in rings for cell in ring], np.uint64)
        cells = np.unique(np.concatenate([occupied, touching, also]))
        columns = np.repeat(np.searchsorted(cells, occupied), [len(ring) for ring in rings])
        borders = csr_array((np.ones(len(columns)), (np.searchsorted(cells, touching), columns)), (len(cells),) * 2)
        lat, lon = np.radians(centres_of(cells))
        points = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
        return cls(cells, points, borders, cell_width_m(resolution) / 1000)

    def __len__(self) -> int:
        return len(self.cells)

    def nearest(self, among: Array, count: int, rows: Array | None = None, within_km: float = np.inf) -> csr_array:
        """[rows, cells]: the kilometres from each row to its `count` nearest cells of `among`, itself left out."""
        rows = np.arange(len(self)) if rows is None else rows
        chord = 2 * np.sin(min(within_km / _EARTH_RADIUS_KM, np.pi) / 2) + 1e-12
        wanted = np.arange(1, min(count + 1, max(len(among), 1)) + 1)
        chords, found = KDTree(self.points[among]).query(self.points[rows], wanted, distance_upper_bound=chord)
        keep = np.isfinite(chords) & (chords > 0)
        keep[:, count:] &= ~keep[:, :1]
        parts = arc_km(chords[keep]), among.astype(np.int32)[found[keep]], starts_of(keep.sum(axis=1)).astype(np.int32)
        return csr_array(parts, (len(rows), len(self)))


_EARTH_RADIUS_KM = EARTH_RADIUS_M / 1000


def centres_of(cells: Array) -> Array:
    """[2, cells]: latitudes, then longitudes."""
    return np.array([h3.cell_to_latlng(cell) for cell in cells.tolist()]).reshape(-1, 2).T


def arc_km(chords: Array) -> Array:
    """The haversine distance between unit vectors that are `chords` apart."""
    return 2 * _EARTH_RADIUS_KM * np.arcsin(np.minimum(chords / 2, 1))
