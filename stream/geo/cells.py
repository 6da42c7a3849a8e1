"""H3 cells, held as uint64 and written as text only at the edges."""

from itertools import repeat

import numpy as np
from h3.api import basic_int as h3

from stream.arrays import Array


def cells_of(lat: Array, lon: Array, resolution: int) -> Array:
    return np.fromiter(map(h3.latlng_to_cell, lat.tolist(), lon.tolist(), repeat(resolution)), np.uint64, len(lat))


def cell_name(cell: int) -> str:
    return format(cell, "x")
