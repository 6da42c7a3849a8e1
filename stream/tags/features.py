"""Signs that a tag will be used again. The learned default finds out what each is worth in the feed at hand.

Counts enter as logarithms, and times run from -0.5 to 0.5 over the window, so no feature has a unit.
"""

import numpy as np
from numba import njit

from stream.arrays import Array
from stream.tags.counts import Counts
from stream.tags.timeline import PANES

TAG_FEATURES = 11
PAIR_FEATURES = 9


def tag_features(counts: Counts, area: Counts) -> Array:
    """[tags, TAG_FEATURES]: how a tag behaved in the whole area. `area` counts the same uses as one cell."""
    sums = _pane_moments(counts.tags, counts.pane_bits, counts.shape[1])
    (sightings, squares, roots), moments = np.maximum(sums[:3], 1), sums[3]
    people, bits = np.ones(counts.shape[1]), np.ones(counts.shape[1], np.int32)
    people[area.tags], bits[area.tags] = area.voices, area.pane_bits
    panes, first, last = _panes_first_last(bits)
    # Two measures of how many panes a tag is spread over, each against as many sightings scattered at random.
    evenness = sightings**2 / squares / (sightings / (1 + (sightings - 1) / PANES))
    breadth = roots**2 / sightings / (PANES * (1 - (1 - 1 / PANES) ** sightings))
    return np.column_stack(
        [
            np.ones(len(bits)),
            np.log(np.maximum(counts.by_tag(counts.voices), 1)) / 2,
            np.log(people) / 2,
            people == 1,
            np.log(panes),
            panes == 1,
            np.log(evenness),
            np.log(breadth),
            last,
            last - first,
            (2 * moments / (PANES - 1) - sightings) / (sightings + 2),  # its mean time, shrunk to the middle
        ]
    )


def pair_features(counts: Counts, pairs: Array | slice) -> Array:
    """[pairs, PAIR_FEATURES]: how a tag behaved in one cell."""
    voices, visits, cells = counts.voices[pairs], counts.visits[pairs], counts.rows[pairs]
    panes, first, last = _panes_first_last(counts.pane_bits[pairs])
    return np.column_stack(
        [
            np.log(voices),
            np.log(visits / voices),  # people who came back to it
            np.log(counts.uses[pairs] / visits),  # repeats within one pane
            np.log(panes),
            panes > 1,
            last,
            last - first,
            np.log(counts.cell_voices[cells]) / 3,
            np.log(counts.cell_mentions[cells] / counts.cell_voices[cells]),  # tags a person
        ]
    )


def _panes_first_last(bits: Array) -> tuple[Array, Array, Array]:
    first, last = (np.frexp(value)[1] - 1 for value in (bits & -bits, bits))
    return np.bitwise_count(bits).astype(float), first / (PANES - 1) - 0.5, last / (PANES - 1) - 0.5


@njit(cache=True, nogil=True)
def _pane_moments(tags: Array, pane_bits: Array, size: int) -> Array:
    """[4, tags]: with n the number of cells that used a tag in pane i, the sums of n, n², √n and i·n."""
    cells = np.zeros((size, PANES), np.int32)
    for pair in range(len(tags)):
        for pane in range(PANES):
            cells[tags[pair], pane] += pane_bits[pair] >> pane & 1
    sums = np.zeros((4, size))
    for tag in range(size):
        for pane in range(PANES):
            n = float(cells[tag, pane])
            sums[0, tag] += n
            sums[1, tag] += n * n
            sums[2, tag] += np.sqrt(n)
            sums[3, tag] += pane * n
    return sums
