"""The learned default: a blend of a cell's own tags, its surroundings, its community and the whole area.

    rate(c, h) = Σ over the parts j of  gate_j(c) · share_j(c, h)
    p(c, h)    = rate(c, h) / (Σ over h of rate(c, h) + gate_new(c))

In a share, each sighting of a tag is multiplied by exp(features · weights). The gates depend on how much the cell and
its surroundings have to go on. The last gate is for tags that nobody has used yet, so p sums to less than 1 over the
known ones. Every part but the first leaves the cell itself out.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, hstack

from stream.arrays import Array
from stream.tags.counts import Counts, UseLog
from stream.tags.features import PAIR_FEATURES, TAG_FEATURES, pair_features, tag_features
from stream.tags.mixture import Mixture
from stream.tags.sparse import diagonal, group_sums, reciprocal, scale_rows, with_values

OWN, CLOSE, WIDE, COMMUNITY, AREA, NEW = range(6)  # the parts

_NEAREST_CELLS = 48
_DISTANCE_POWERS = {CLOSE: 3.0, WIDE: 1.0}
_BLOCK_PAIRS = 250_000


@dataclass(frozen=True, slots=True)
class Weights:
    """What is learned. All zeros is a sensible blend, which is what a window too small to learn from gets."""

    pair: Array  # [2, PAIR_FEATURES]: for the cell itself, and its surroundings
    tag: Array  # [3, TAG_FEATURES]: for those two, and for the community and area
    gate: Array  # [2, parts]
    own_gate: Array  # [1]: how much faster than the square root of its evidence a cell comes to trust itself

    SIZE = 2 * PAIR_FEATURES + 3 * TAG_FEATURES + 2 * (NEW + 1) + 1

    @classmethod
    def of(cls, flat: Array) -> "Weights":
        pair, tag, gate, own_gate = np.split(flat, np.cumsum([2 * PAIR_FEATURES, 3 * TAG_FEATURES, 2 * (NEW + 1)]))
        return cls(pair.reshape(2, -1), tag.reshape(3, -1), gate.reshape(2, -1), own_gate)

    def flat(self) -> Array:
        return np.concatenate([self.pair.ravel(), self.tag.ravel(), self.gate.ravel(), self.own_gate])


class Blend:
    """The parts' shares and features for one stretch of time, before any weight is applied."""

    def __init__(self, log: UseLog, rows: Array, counts: Counts, communities: Array) -> None:
        self.counts, self.communities = counts, communities
        self.tag_features = tag_features(counts, log.count_groups(rows, np.zeros(len(communities))))
        mentions = counts.cell_mentions
        # Pooling by the square root of a cell's size keeps one busy cell from speaking for all the rest.
        sizes, damping = np.sqrt(mentions), np.sqrt(reciprocal(mentions))

        self.links = {OWN: diagonal(reciprocal(mentions))}  # [cells, cells]: whose voices make up a part's share
        distances = log.grid.nearest(counts.occupied, _NEAREST_CELLS)
        widths = distances.data / log.grid.width_km
        for part, power in _DISTANCE_POWERS.items():
            kernel = with_values(distances, widths**-power * damping[distances.indices])
            self.links[part] = scale_rows(kernel, reciprocal(kernel @ mentions))

        self.broad = counts.matrix(np.sqrt(counts.voices) * damping[counts.rows])
        self.pooled = group_sums(self.broad, communities, communities.max() + 1).sorted_indices()
        self.overall = counts.by_tag(self.broad.data)
        self.community_scale = reciprocal(np.bincount(communities, sizes)[communities] - sizes)
        self.area_scale = reciprocal(sizes.sum() - sizes)

        self.own_gate_feature = (np.log1p(mentions) - 3) / 2
        nearby = np.log1p(with_values(distances, widths**-2.0) @ mentions)
        self.gate_features = np.column_stack([np.ones(len(mentions)), nearby / 2 - 2])

    @cached_property
    def _twice(self) -> tuple[Array, Array]:
        """The columns and starts of two cell-by-tag matrices, one above the other. Mixtures share them."""
        tags, starts = self.counts.tags, self.counts.starts
        return np.tile(tags, 2), np.concatenate([starts, starts[1:] + starts[-1]])

    def gates(self, weights: Weights, cells: Array | slice = slice(None)) -> Array:
        """[cells, parts]"""
        gates = np.exp(self.gate_features[cells] @ weights.gate)
        gates[:, OWN] *= np.sqrt(self.counts.cell_mentions[cells]) * np.exp(
            weights.own_gate * self.own_gate_feature[cells]
        )
        return gates

    def mixture(self, weights: Weights) -> Mixture:
        counts, gates = self.counts, self.gates(weights)
        own_factor, near_factor, broad_factor = np.exp(weights.tag @ self.tag_features.T)
        community_weight, area_weight = gates[:, COMMUNITY] * self.community_scale, gates[:, AREA] * self.area_scale
        own_weight = gates[:, OWN] * reciprocal(counts.cell_mentions)
        values = np.empty((2, len(counts.tags)))
        own, near = values
        for start in range(0, len(own), _BLOCK_PAIRS):
            block = slice(start, start + _BLOCK_PAIRS)
            cells, tags = counts.rows[block], counts.tags[block]
            own_evidence, near_evidence = counts.voices[block] * np.exp(weights.pair @ pair_features(counts, block).T)
            near[block] = near_evidence * near_factor[tags]
            left_out = self.broad.data[block] * broad_factor[tags] * (community_weight[cells] + area_weight[cells])
            own[block] = own_evidence * own_factor[tags] * own_weight[cells] - left_out
        sources = csr_array((values.ravel(), *self._twice), (2 * len(gates), counts.shape[1]))
        close, wide = (scale_rows(self.links[part], gates[:, part]) for part in (CLOSE, WIDE))
        links = hstack([diagonal(np.ones(len(gates))), close + wide], format="csr")
        pooled = with_values(self.pooled, self.pooled.data * broad_factor[self.pooled.indices])
        overall = self.overall * broad_factor

        known = links @ sources.sum(axis=1) + community_weight * pooled.sum(axis=1)[self.communities]
        scale = 1 / (known + area_weight * overall.sum() + gates[:, NEW])
        return Mixture(
            scale_rows(links, scale), sources, self.communities, community_weight * scale, pooled,
            area_weight * scale, overall,
        )  # fmt: skip
