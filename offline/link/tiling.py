"""Cut a catalogue into tiles, and ask an R-tree once for what lies near each."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from rtree.index import Index, Property

from stream.arrays import Array, Strings, starts_of
from stream.geo.distance import EARTH_RADIUS_M
from stream.geo.nearby import MOST_NEIGHBOURS, REACH_M, TILE_PLACES, Tiles, earth_centred
from stream.hashing import hash_strings
from stream.link.guests import MOST_LANDMARKS
from stream.places.catalogue import Catalogue

_LEAST_REACH_M = 200.0
_QUERIES_AT_ONCE = 8192


@dataclass(frozen=True)
class Tiling:
    catalogue: Catalogue  # in tile order
    new_row: Array  # for each row of the catalogue as it was given
    tiles: Tiles
    regions: Array  # float64[tiles, 6]: the space that leads to each tile; together they cover the globe

    def landmarks(self, reach_m: Array) -> tuple[Array, Array]:
        """For each tile, the farthest-reaching places that reach it: `starts` and `rows`."""
        rows = np.flatnonzero(reach_m > _LEAST_REACH_M / 2)
        centres, margin = self.tiles.xyz[:, rows].T, reach_m[rows, None]
        spheres = np.hstack([centres - margin, centres + margin])

        def preference(tile: Array, found: Array) -> Array:
            return _gap(self.regions[tile], np.tile(centres[found], 2)) / reach_m[rows[found]]

        starts, found = _overlaps(spheres, self.regions, preference, MOST_LANDMARKS)
        return starts, rows[found].astype(np.int32)


def tile_catalogue(catalogue: Catalogue) -> Tiling:
    # Sorted first, so that the order of the file does not matter.
    order = np.lexsort((hash_strings(catalogue.ids.tolist()), catalogue.lon, catalogue.lat))
    xyz = earth_centred(catalogue.lat[order], catalogue.lon[order])
    leaves = 1 << int(max(np.ceil(np.log2(len(catalogue) / TILE_PLACES)), 0))
    starts = np.arange(leaves + 1) * len(catalogue) // leaves
    split_axis, split_at = np.zeros(leaves, np.uint8), np.zeros(leaves)
    regions = np.tile(np.repeat([-2 * EARTH_RADIUS_M, 2 * EARTH_RADIUS_M], 3), (2 * leaves, 1))
    for node in range(1, leaves):
        width = leaves >> (node.bit_length() - 1)
        first, middle, last = starts[node * width - leaves + np.array([0, width // 2, width])]
        axis = split_axis[node] = np.ptp(xyz[:, first:last], axis=1).argmax()
        moved = np.argpartition(xyz[axis, first:last], middle - first)
        order[first:last], xyz[:, first:last] = order[first:last][moved], xyz[:, first:last][:, moved]
        regions[2 * node] = regions[2 * node + 1] = regions[node]
        split_at[node] = regions[2 * node, axis + 3] = regions[2 * node + 1, axis] = xyz[axis, middle]
    regions = regions[leaves:]

    boxes = np.vstack([extreme.reduceat(xyz, starts[:-1], axis=1) for extreme in (np.minimum, np.maximum)]).T.copy()
    # Where places are packed tightly, a short reach already holds more than a post can use.
    reach_m = np.clip(3 * np.linalg.norm(boxes[:, 3:] - boxes[:, :3], axis=1), _LEAST_REACH_M, REACH_M)[:, None]
    reached = regions + np.hstack([-reach_m] * 3 + [reach_m] * 3)
    neighbours = _overlaps(boxes, reached, lambda tile, found: _gap(regions[tile], boxes[found]), MOST_NEIGHBOURS)
    tiles = Tiles(xyz, split_axis, split_at, starts, boxes, *neighbours)
    return Tiling(_reordered(catalogue, order), np.argsort(order).astype(np.int32), tiles, regions)


def _overlaps(boxes: Array, queries: Array, preference: Any, most: int) -> tuple[Array, Array]:
    """The boxes that each query meets, ascending; past `most`, those that `preference` scores lowest."""
    if not len(boxes):
        return np.zeros(len(queries) + 1, np.int64), np.zeros(0, np.int32)
    index = Index((np.arange(len(boxes)), boxes[:, :3].copy(), boxes[:, 3:].copy()), properties=Property(dimension=3))
    kept, kept_counts = [], []
    for first in range(0, len(queries), _QUERIES_AT_ONCE):
        part = queries[first : first + _QUERIES_AT_ONCE]
        found, counts = index.intersection_v(part[:, :3].copy(), part[:, 3:].copy())
        counts = counts.astype(np.int64)
        query = np.repeat(np.arange(len(part)), counts)
        if counts.max() > most:
            best_first = np.lexsort((found, preference(first + query, found), query))
            keep = best_first[np.arange(len(found)) - starts_of(counts)[query] < most]
            query, found = query[keep], found[keep]
        kept.append((np.sort(query * len(boxes) + found) % len(boxes)).astype(np.int32))
        kept_counts.append(np.minimum(counts, most))
    return starts_of(np.concatenate(kept_counts)), np.concatenate(kept)


def _gap(boxes: Array, others: Array) -> Array:
    apart = np.maximum(boxes[:, :3] - others[:, 3:], others[:, :3] - boxes[:, 3:])
    return np.linalg.norm(np.maximum(apart, 0), axis=1)


def _reordered(catalogue: Catalogue, order: Array) -> Catalogue:
    columns = [getattr(catalogue, field.name) for field in fields(catalogue)]
    taken: list[Any] = [Strings.of(c.take(order)) if isinstance(c, Strings) else c[order] for c in columns]
    return Catalogue(*taken)
