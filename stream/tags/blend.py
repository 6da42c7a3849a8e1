"""The learned default: a blend of a cell's own tags, its surroundings, its community and the whole area.

    rate(c, h) = Σ over the parts j of  gate_j(c) · share_j(c, h) · exp(features · weights_j)
    p(c, h)    = rate(c, h) / (Σ over h of rate(c, h) + gate_new(c))

The gates depend on how much the cell and its surroundings have to go on. The last of them is for tags that nobody has
used yet, so p sums to less than 1 over the known ones. Every part but the first leaves the cell itself out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from stream.arrays import Array
from stream.tags.counts import Counts, UseLog
from stream.tags.features import PAIR_FEATURES, TAG_FEATURES, pair_features, tag_features
from stream.tags.mixture import Mixture
from stream.tags.sparse import diagonal, group_sums, reciprocal, scale_rows, with_values

OWN, CLOSE, WIDE, COMMUNITY, AREA, NEW = range(6)  # the parts

_NEAREST_CELLS = 48
_DISTANCE_POWERS = (3.0, 1.0)  # of CLOSE and WIDE
_BLOCK_PAIRS = 250_000


@dataclass(frozen=True, slots=True)
class Weights:
    """What is learned. All zeros is a sensible blend, which is what a window too small to learn from gets."""

    own_pair: Array  # [PAIR_FEATURES]
    tag: Array  # [TAG_FEATURES, 3]: for the cell itself, its surroundings, and the community and area
    gate: Array  # [2, parts]
    own_gate: Array  # [1]: how much faster than the square root of its evidence a cell comes to trust itself

    SIZE = PAIR_FEATURES + 3 * TAG_FEATURES + 2 * (NEW + 1) + 1

    @classmethod
    def of(cls, flat: Array) -> "Weights":
        own_pair, tag, gate, own_gate = np.split(flat, np.cumsum([PAIR_FEATURES, 3 * TAG_FEATURES, 2 * (NEW + 1)]))
        return cls(own_pair, tag.reshape(TAG_FEATURES, 3), gate.reshape(2, NEW + 1), own_gate)

    def flat(self) -> Array:
        return np.concatenate([self.own_pair, self.tag.ravel(), self.gate.ravel(), self.own_gate])


class Blend:
    """The parts' shares and features for one stretch of time, before any weight is applied."""

    def __init__(self, log: UseLog, rows: Array, counts: Counts, communities: Array) -> None:
        self.counts, self.communities = counts, communities
        self.tag_features = tag_features(counts, log.count_groups(rows, np.zeros(len(communities))))
        mentions = counts.cell_mentions
        self.own_scale = reciprocal(mentions)

        # Pooling by the square root of a cell's size keeps one busy cell from speaking for all the rest.
        damping = np.sqrt(self.own_scale)
        distances = log.grid.nearest(counts.occupied, _NEAREST_CELLS)
        widths = distances.data / log.grid.width_km
        kernels = (with_values(distances, widths**-power * damping[distances.indices]) for power in _DISTANCE_POWERS)
        self.kernels = [scale_rows(kernel, reciprocal(kernel @ mentions)) for kernel in kernels]
        self.near = counts.matrix(np.bitwise_count(counts.pane_bits))

        self.broad = counts.matrix(np.sqrt(counts.voices) * damping[counts.rows])
        self.pooled = group_sums(self.broad, communities, communities.max() + 1).sorted_indices()
        self.overall = counts.by_tag(self.broad.data)
        sizes = np.sqrt(mentions)
        self.community_scale = reciprocal(np.bincount(communities, sizes)[communities] - sizes)
        self.area_scale = reciprocal(sizes.sum() - sizes)

        self.own_evidence = np.log1p(mentions)
        nearby_evidence = np.log1p(with_values(distances, widths**-2.0) @ mentions)
        self.gate_features = np.column_stack([np.ones(len(mentions)), nearby_evidence / 2 - 2])

    def gates(self, weights: Weights, cells: Array | slice = slice(None)) -> Array:
        """[cells, parts]"""
        log_gates = self.gate_features[cells] @ weights.gate
        log_gates[:, OWN] += self.own_evidence[cells] / 2 + weights.own_gate * self.own_gate_feature(cells)
        return np.exp(log_gates)

    def own_gate_feature(self, cells: Array | slice) -> Array:
        return (self.own_evidence[cells] - 3) / 2

    def mixture(self, weights: Weights) -> Mixture:
        counts, gates = self.counts, self.gates(weights)
        own_factor, near_factor, broad_factor = np.exp(self.tag_features @ weights.tag).T
        blocks = (slice(start, start + _BLOCK_PAIRS) for start in range(0, len(counts.tags), _BLOCK_PAIRS))
        own = np.concatenate([np.exp(pair_features(counts, block) @ weights.own_pair) for block in blocks])
        own *= counts.voices * own_factor[counts.tags] * (gates[:, OWN] * self.own_scale)[counts.rows]

        community_weight, area_weight = gates[:, COMMUNITY] * self.community_scale, gates[:, AREA] * self.area_scale
        own -= self.broad.data * broad_factor[counts.tags] * (community_weight + area_weight)[counts.rows]
        close, wide = (scale_rows(self.kernels[part - CLOSE], gates[:, part]) for part in (CLOSE, WIDE))
        links = hstack([diagonal(np.ones(len(gates))), close + wide], format="csr")
        sources = vstack([counts.matrix(own), counts.matrix(self.near.data * near_factor[counts.tags])], format="csr")
        pooled = with_values(self.pooled, self.pooled.data * broad_factor[self.pooled.indices])
        overall = self.overall * broad_factor

        known = links @ sources.sum(axis=1) + community_weight * pooled.sum(axis=1)[self.communities]
        scale = 1 / (known + area_weight * overall.sum() + gates[:, NEW])
        return Mixture(
            scale_rows(links, scale), sources, self.communities, community_weight * scale, pooled,
            area_weight * scale, overall,
        )  # fmt: skip

    def borrowed_parts(self, cells: Array) -> list[tuple[csr_array, dict[int, csr_array]]]:
        """For the surroundings, then for the wider world: sources [n, tags], and each part's links [cells, n]."""
        size, groups = len(self.communities), self.pooled.shape[0]
        broad = vstack([self.broad, self.pooled, csr_array(self.overall[None])], format="csr")

        def others_in(pool: Array, scale: Array) -> csr_array:
            columns, values = np.column_stack([cells, pool]).ravel(), np.outer(scale[cells], [-1, 1]).ravel()
            return csr_array((values, columns, np.arange(len(cells) + 1) * 2), (len(cells), size + groups + 1))

        community = others_in(size + self.communities[cells], self.community_scale)
        area = others_in(np.full(len(cells), size + groups), self.area_scale)
        return [
            (self.near, {CLOSE: self.kernels[0][cells], WIDE: self.kernels[1][cells]}),
            (broad, {COMMUNITY: community, AREA: area}),
        ]
