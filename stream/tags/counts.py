"""From a window's uses to counts for each cell and tag, over any stretch of its time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit
from scipy.sparse import csr_array

from stream.arrays import Array
from stream.tags.grid import Grid
from stream.tags.timeline import PANES
from stream.tags.uses import KNOWN_USER
from stream.tags.window import WindowCounts

_USES, _USERS, _VOICES, _VISITS, _PANE_BITS = range(5)


@dataclass(frozen=True)
class Counts:
    """One entry for each (cell, tag) pair that was seen, in compressed-row order. All of it is exact."""

    shape: tuple[int, int]
    starts: Array  # [cells + 1]
    tags: Array
    uses: Array  # the paper's F(l, h)
    users: Array  # distinct user ids
    voices: Array  # distinct users, with anonymous posts told apart by their spot
    visits: Array  # distinct (voice, pane) pairs
    pane_bits: Array  # bit i is set if the tag was used in pane i
    first_use: Array  # the paper's τ(l, h), from 0 to 1 over the stretch
    cell_posts: Array
    cell_users: Array
    cell_voices: Array

    def matrix(self, values: Array) -> csr_array:
        """[cells, tags], from a value for each pair."""
        return csr_array((values.astype(np.float64, copy=False), self.tags, self.starts), self.shape)

    @cached_property
    def rows(self) -> Array:
        """Each pair's cell."""
        return np.repeat(np.arange(self.shape[0], dtype=np.int32), np.diff(self.starts))

    @cached_property
    def occupied(self) -> Array:
        return np.flatnonzero(np.diff(self.starts))

    @cached_property
    def cell_uses(self) -> Array:
        return self.by_cell(self.uses).astype(np.int64)

    @cached_property
    def cell_mentions(self) -> Array:
        """Distinct (voice, tag) pairs."""
        return self.by_cell(self.voices)

    def by_cell(self, values: Array) -> Array:
        return np.bincount(self.rows, values, self.shape[0]).astype(np.float64, copy=False)

    def by_tag(self, values: Array) -> Array:
        return np.bincount(self.tags, values, self.shape[1]).astype(np.float64, copy=False)


@dataclass(frozen=True)
class UseLog:
    """Uses in order of cell and tag, with both numbered in sorted order, so that arrival order leaves no trace."""

    grid: Grid
    tag_names: pa.Array
    cells: Array
    tags: Array
    voices: Array  # small numbers; odd ones are user ids
    time_ms: Array
    opens_post: Array

    @classmethod
    def of(cls, window: WindowCounts) -> tuple["UseLog", "UseLog"]:
        """The uses in the window, and those in the window before it, numbered alike."""
        table = window.uses
        in_window = np.ones(len(table), bool)
        if window.start_ms is not None:
            in_window = pc.greater_equal(table["time_ms"], window.start_ms).to_numpy()
        cell_ids, cells = _numbered(table["cell"])
        cell_ids = cell_ids.to_numpy()
        occupied = cell_ids[np.bincount(cells[in_window], minlength=len(cell_ids)) > 0]
        grid = Grid.around(occupied, cell_ids, window.resolution)
        cells = np.searchsorted(grid.cells, cell_ids).astype(np.int32)[cells]
        tag_names, tags = _numbered(table["tag"])
        voice_ids, voices = _numbered(table["voice"])
        voices = (2 * np.arange(len(voice_ids)) + (voice_ids.to_numpy() & KNOWN_USER)).astype(np.int32)[voices]

        def part(rows: Array) -> UseLog:
            order = _in_order(rows, cells, tags)
            time_ms, opens_post = (_copied(table[name])[order] for name in ("time_ms", "opens_post"))
            return cls(grid, tag_names, cells[order], tags[order], voices[order], time_ms, opens_post)

        return part(in_window), part(~in_window)

    @cached_property
    def all_rows(self) -> Array:
        return np.ones(len(self.tags), bool)

    def split(self, rows: Array, share: float) -> tuple[Array, Array]:
        """The earliest `share` of the chosen uses, and the rest. Uses at one instant stay together."""
        times = self.time_ms[rows]
        if not len(times):
            return rows, rows
        place = int(len(times) * share)
        cut = np.partition(times, place)[place]
        early = self.time_ms <= cut if cut == times.min() else self.time_ms < cut
        return rows & early, rows & ~early

    def count(self, rows: Array) -> Counts:
        """Counts for each cell, over the uses that the mask `rows` picks."""
        return self._count(rows, self.cells, len(self.grid), np.flatnonzero(rows).astype(np.int32))

    def count_groups(self, rows: Array, groups: Array) -> Counts:
        """Counts for groups of cells. A user who posts in two of a group's cells is one user."""
        cells = groups.astype(np.int32)[self.cells]
        return self._count(rows, cells, int(groups.max()) + 1, _in_order(rows, cells, self.tags))

    def _count(self, rows: Array, cells: Array, size: int, order: Array) -> Counts:
        times = np.sort(self.time_ms[rows]) if rows.any() else np.zeros(1, np.int64)
        edges = times[np.arange(1, PANES) * len(times) // PANES]  # equal shares of the uses, so no pane is idle
        columns = cells, self.tags, self.voices, self.time_ms, self.opens_post
        start, span = int(times[0]), max(float(times[-1] - times[0]), 1.0)
        del times
        starts, tags, pairs, first_use, totals = _count(order, *columns, edges, start, span, size)
        uses, users, voices, visits, pane_bits = pairs
        return Counts(
            (size, len(self.tag_names)), starts, tags, uses, users, voices, visits, pane_bits, first_use, *totals
        )


def _in_order(rows: Array, cells: Array, tags: Array) -> Array:
    """The rows that a mask picks, in order of cell and tag."""
    keys = cells[rows].astype(np.int64)
    keys <<= 32
    keys |= tags[rows]
    order = np.argsort(keys)
    del keys
    return np.flatnonzero(rows).astype(np.int32)[order]


def _copied(column: pa.ChunkedArray) -> Array:
    """Joined by numpy, since Arrow's pool would hold on to the memory."""
    return np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks] or [np.zeros(0, np.int64)])


def _numbered(column: pa.ChunkedArray) -> tuple[pa.Array, Array]:
    """The sorted distinct values, and each row's int32 place among them."""
    encoded = pc.dictionary_encode(column).combine_chunks()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    distinct, numbers = encoded.dictionary.take(order), places[encoded.indices.to_numpy()]
    del encoded
    pa.default_memory_pool().release_unused()  # numpy, which does the rest, cannot reuse what Arrow holds
    return distinct, numbers


@njit(cache=True, nogil=True)
def _count(
    order: Array, cells: Array, tags: Array, voices: Array, time_ms: Array, opens_post: Array,
    edges: Array, start_ms: int, span_ms: float, size: int,
) -> tuple[Array, Array, Array, Array, Array]:  # fmt: skip
    starts = np.zeros(size + 1, np.int32)
    cell, tag, last_voice = -1, -1, 0
    for row in order:
        starts[cells[row] + 1] += cells[row] != cell or tags[row] != tag
        cell, tag, last_voice = cells[row], tags[row], max(last_voice, voices[row])
    for row in range(size):
        starts[row + 1] += starts[row]

    pair_tags = np.empty(starts[-1], np.int32)
    pairs = np.zeros((5, starts[-1]), np.int32)
    first_use = np.ones(starts[-1], np.float32)
    totals = np.zeros((3, size), np.int64)
    last_seen = np.full((last_voice + 1, 3), -1, np.int32)  # a voice's last cell, last pair, and panes in that pair
    cell, tag, pair = -1, -1, -1
    for row in order:
        if cells[row] != cell or tags[row] != tag:
            cell, tag, pair = cells[row], tags[row], pair + 1
            pair_tags[pair] = tag
        voice = voices[row]
        bit = 1
        for edge in edges:
            bit <<= time_ms[row] >= edge
        totals[0, cell] += opens_post[row]
        if last_seen[voice, 0] != cell:
            last_seen[voice, 0] = cell
            totals[1, cell] += voice & 1
            totals[2, cell] += 1
        if last_seen[voice, 1] != pair:
            last_seen[voice, 1], last_seen[voice, 2] = pair, 0
            pairs[_USERS, pair] += voice & 1
            pairs[_VOICES, pair] += 1
        pairs[_USES, pair] += 1
        pairs[_VISITS, pair] += (last_seen[voice, 2] & bit) == 0
        pairs[_PANE_BITS, pair] |= bit
        last_seen[voice, 2] |= bit
        first_use[pair] = min(first_use[pair], (time_ms[row] - start_ms) / span_ms)
    return starts, pair_tags, pairs, first_use, totals
