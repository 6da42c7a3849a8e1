"""The tags that set a place apart, and those that are growing. Both count voices, so repeating a tag gains nothing.

A tag's score is seen · ln((seen + 1) / (expected + 1)): it grows with the number of people and with the surprise,
and the added 1 keeps a tag that one person made up from being very surprising.
"""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable
from scipy.sparse import csr_array

from stream.arrays import Array
from stream.tags.best import offer, top_of_rows
from stream.tags.counts import Counts
from stream.tags.grid import Grid
from stream.tags.sparse import diagonal, parts, reciprocal, scale_rows, with_values

_BORROWED_VOICES = 1.0  # what the bordering cells together add to a cell
_AREA_VOICES = 5.0  # what the whole area adds, for rising tags
_LEAST_SCORE = 1e-6


def distinctive_tags(now: Counts, grid: Grid, cells: Array, size: int) -> tuple[Array, Array]:
    """[cells, size] twice: tags and scores. Expected is what as many people anywhere else would have said."""
    voices, weights = now.matrix(now.voices), _cell_and_borders(now, grid)
    # Elsewhere is everything less the cell's own voices, scaled to the number of people heard here.
    scale = (weights @ now.cell_voices) * reciprocal(now.cell_voices.sum() - now.cell_voices)
    seen = (*parts(weights), *parts(voices), np.zeros(len(grid)), np.zeros(now.shape[1]))
    expected = (*parts(diagonal(-scale)), *parts(voices), scale, now.by_tag(now.voices))
    return _most_surprising(cells, seen, expected, np.zeros(0, np.int32), size)


def rising_tags(
    now: Counts, past: Counts, past_scale: float, grid: Grid, cells: Array, size: int
) -> tuple[Array, Array]:
    """[cells, size] twice: tags and scores. Expected is what the same cells said in the past, times `past_scale`."""
    weights = _cell_and_borders(now, grid)
    area_weight = np.full(len(grid), _AREA_VOICES / now.cell_voices.sum())
    area_now, area_past = now.by_tag(now.voices), past_scale * past.by_tag(past.voices)
    area_risers, _ = top_of_rows(csr_array(np.maximum(area_now - area_past, 0)[None]), 2 * size)
    seen = (*parts(weights), *parts(now.matrix(now.voices)), area_weight, area_now)
    expected = (*parts(weights), *parts(past.matrix(past_scale * past.voices)), area_weight, area_past)
    return _most_surprising(cells, seen, expected, area_risers[0], size)


def distinctive_in_groups(voices: csr_array, group_voices: Array, size: int) -> tuple[Array, Array]:
    """[groups, size] twice: tags and scores, from each group's voices for each tag and in all."""
    elsewhere = with_values(voices, voices.sum(axis=0)[voices.indices] - voices.data)
    expected = scale_rows(elsewhere, group_voices * reciprocal(group_voices.sum() - group_voices))
    return top_of_rows(with_values(voices, surprise(voices.data, expected.data)), size)


def _cell_and_borders(now: Counts, grid: Grid) -> csr_array:
    borrowed = scale_rows(grid.borders, _BORROWED_VOICES / np.maximum(grid.borders @ now.cell_voices, 2))
    return diagonal(np.ones(len(grid))) + borrowed


@register_jitable
def surprise(seen: Any, expected: Any) -> Any:
    return seen * np.log((seen + 1) / (expected + 1))


@njit(cache=True, nogil=True)
def _most_surprising(
    cells: Array, seen: tuple[Array, ...], expected: tuple[Array, ...], also: Array, size: int
) -> tuple[Array, Array]:
    """A side is the parts of weights [cells, cells] and voices [cells, tags], then the area's weights and voices."""
    tag_count = len(seen[7])
    best_tags = np.full((len(cells), size), -1, np.int32)
    best = np.full((len(cells), size), _LEAST_SCORE)
    sums = np.zeros((tag_count, 2))
    seen_by = np.full(tag_count, -1, np.int32)
    touched = np.empty(tag_count, np.int32)
    for row, cell in enumerate(cells):
        count = 0
        for tag in also:
            if tag >= 0:
                sums[tag, 0], sums[tag, 1] = 0, 0
                seen_by[tag], touched[count], count = row, tag, count + 1
        for side in range(2):
            weight_starts, sources, weights, starts, tags, voices, _, _ = expected if side else seen
            for link in range(weight_starts[cell], weight_starts[cell + 1]):
                for entry in range(starts[sources[link]], starts[sources[link] + 1]):
                    tag = tags[entry]
                    if side == 0 and seen_by[tag] != row:
                        sums[tag, 0], sums[tag, 1] = 0, 0
                        seen_by[tag], touched[count], count = row, tag, count + 1
                    sums[tag, side] += weights[link] * voices[entry]
        for tag in touched[:count]:
            score = surprise(
                sums[tag, 0] + seen[6][cell] * seen[7][tag], sums[tag, 1] + expected[6][cell] * expected[7][tag]
            )
            if score >= best[row, -1]:
                offer(best_tags[row], best[row], tag, score)
    return best_tags, best
